"""Where each row of a table came from: its file, and its number there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class RowOrigins:
    """The origins of a table's rows. They hold none of its cells, so they can outlive it at little cost."""

    numbers_by_file: Sequence[range | np.ndarray]
    """The ascending numbers of the rows that were read from each file."""
    selection: np.ndarray | None = None
    """The positions of the table's rows among all that were read, or None if it has them all."""

    def take(self, positions: np.ndarray) -> "RowOrigins":
        """Return the origins of the rows at these positions."""
        return replace(self, selection=positions if self.selection is None else self.selection[positions])

    def row_numbers(self) -> np.ndarray:
        """Return each row's number in its file, in four bytes unless a file is too long for that."""
        largest = max((int(numbers[-1]) for numbers in self.numbers_by_file if len(numbers)), default=0)
        dtype = np.int32 if largest <= np.iinfo(np.int32).max else np.int64
        return self._select(np.concatenate([_as_array(numbers, dtype) for numbers in self.numbers_by_file]))

    def file_codes(self) -> np.ndarray | None:
        """Return the position of each row's file among the files, or None if there is only one."""
        n_files = len(self.numbers_by_file)
        if n_files == 1:
            return None
        codes = np.arange(n_files, dtype=np.min_scalar_type(n_files))
        return self._select(codes.repeat([len(numbers) for numbers in self.numbers_by_file]))

    def locate(self, row_numbers: np.ndarray, file_codes: np.ndarray | None) -> np.ndarray:
        """Return the positions, among all the rows that were read, of those with these numbers and files."""
        all_rows = replace(self, selection=None)
        keys = all_rows.row_numbers().astype(np.int64)
        wanted_keys = row_numbers.astype(np.int64)
        all_codes = all_rows.file_codes()
        if all_codes is not None and file_codes is not None:
            # With these offsets, the numbers ascend through all the files.
            keys_per_file = keys.max() + 1
            keys += keys_per_file * all_codes.astype(np.int64)
            wanted_keys += keys_per_file * file_codes.astype(np.int64)
        return np.searchsorted(keys, wanted_keys)

    def _select(self, values: np.ndarray) -> np.ndarray:
        return values if self.selection is None else values[self.selection]


def _as_array(numbers: range | np.ndarray, dtype: type[np.integer[Any]]) -> np.ndarray:
    """Return row numbers as an array. NumPy would convert a range one number at a time."""
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop, numbers.step, dtype=dtype)
    return numbers.astype(dtype, copy=False)
