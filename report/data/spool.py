"""Temporary storage on disk, for values that would not all fit in memory."""

import io
import pickle
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import IO, Any, TypeVar

from report.errors import ReportError

_Value = TypeVar("_Value")


class _Pickler(pickle.Pickler):
    """A pickler that stores a `memoryview` as bytes, since some database drivers return binary cells as views."""

    dispatch_table = {memoryview: lambda view: (bytes, (bytes(view),))}


class Spool:
    """A store that pickles values into a temporary file, which has no name and disappears with the process.

    The first `n_in_memory` values are not written, so that a small job needs no file.
    """

    def __init__(self, *, n_in_memory: int = 1) -> None:
        self._free_memory_slots = n_in_memory
        self._lock = Lock()
        self._file: IO[bytes] | None = None

    def put(self, value: _Value) -> Callable[[], _Value]:
        """Store a value, and return a function that loads it again."""
        if self._free_memory_slots:
            self._free_memory_slots -= 1
            return lambda: value
        try:
            offset = self._append(value)
        except OSError as error:
            raise ReportError(
                f"the temporary folder {tempfile.gettempdir()} cannot hold the rows ({error.strerror}). "
                "Set TMPDIR to a folder with more free space."
            ) from None
        return partial(self._load, offset)

    def _append(self, value: object) -> int:
        """Write a value at the end of the file, and return the offset at which it starts."""
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        with self._lock:
            offset = self._file.seek(0, io.SEEK_END)
            _Pickler(self._file, pickle.HIGHEST_PROTOCOL).dump(value)
            self._file.flush()
        return offset

    def _load(self, offset: int) -> Any:
        assert self._file is not None
        with self._lock:
            self._file.seek(offset)
            return pickle.load(self._file)
