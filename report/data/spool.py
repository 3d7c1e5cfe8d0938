"""Values that are put by on disk, in a file that has no name and goes with the process."""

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
    # Some database drivers give binary cells so.
    dispatch_table = {memoryview: lambda view: (bytes, (bytes(view),))}


class Spool:
    def __init__(self, *, held: int = 1) -> None:
        """The first `held` values stay in memory, so that a small job needs no file."""
        self._room, self._lock = held, Lock()
        self._file: IO[bytes] | None = None

    def put(self, value: _Value) -> Callable[[], _Value]:
        """Returns what fetches it."""
        if self._room:
            self._room -= 1
            return lambda: value
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            with self._lock:
                start = self._file.seek(0, io.SEEK_END)
                _Pickler(self._file, pickle.HIGHEST_PROTOCOL).dump(value)
                self._file.flush()
        except OSError as error:
            raise ReportError(
                f"{tempfile.gettempdir()} cannot hold the rows ({error.strerror}). Name a larger folder in TMPDIR."
            ) from None
        return partial(self._fetched, start)

    def _fetched(self, start: int) -> Any:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return pickle.load(self._file)
