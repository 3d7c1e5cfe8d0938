"""The `Table` of typed columns, which is all that the rest of the program sees of a source."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from report import limits
from report.data.as_pandas import PandasSource, read_as_pandas
from report.data.cells import is_text_type
from report.data.inference import (
    blank_out_placeholder_dates,
    convert_serial_dates,
    convert_timestamps,
    infer_type,
    type_column,
)
from report.data.labels import labels_from_texts, labels_from_values, take_labels
from report.data.number_lists import read_nested_lists, read_text_lists
from report.data.row_origins import RowOrigins
from report.data.spelling import header_key, tidy_text
from report.data.text_inference import force_numbers
from report.data.timestamps import TimestampUnit, expected_timestamp_unit
from report.data.typed_column import Conventions, InvalidCell, TypedColumn
from report.data.zones import ZonedTimes
from report.errors import InputError, quote_names, suggest_name
from report.results import ColumnType, ParseSettings


@dataclass(frozen=True)
class Origin:
    """One file, query or DataFrame that was read."""

    name: str
    sha256: str
    n_rows: int | None
    """The number of its rows, or None if it was only hashed."""


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A selection of the rows of a source, with access to its columns as numbers, labels or dates.

    A column is typed on first use, and always on all of the source's rows, so its type does not depend on the
    selection. Methods accept any spelling of a column's name that `resolve` does, and raise an `InputError` that names
    the first cell they cannot read. Arrays may be views of the table's own memory, and are then read-only.
    """

    names: tuple[str, ...]
    """The headers of all the source's columns, loaded or not."""
    inputs: tuple[Origin, ...]
    n_blank_rows: int
    """The number of blank rows that the readers skipped."""
    _cells: dict[str, pa.ChunkedArray | str]
    """The raw cells of each loaded column or, if it cannot be used, the end of a sentence that says why."""
    _row_numbers: Sequence[range | np.ndarray]
    """The numbers of the rows within each of the `inputs`."""
    _conventions: Conventions
    _notes: Sequence[str] = ()
    _pandas_sources: Sequence[PandasSource] = ()
    _selection: np.ndarray | None = None
    """The positions of this table's rows among the source's, or None if it has them all."""
    _weights: np.ndarray | None = None
    _timestamp_units: Mapping[str, TimestampUnit] = field(default_factory=dict)
    """The columns of Unix timestamps whose `times` are dates. For every other purpose they stay numbers."""
    # The caches cover all of the source's rows, and are shared with the tables that `take` returns.
    _typed_cache: dict[str, TypedColumn] = field(default_factory=dict)
    _lists_cache: dict[str, np.ndarray | InvalidCell | None] = field(default_factory=dict)
    _labels_cache: dict[str, pd.Categorical] = field(default_factory=dict)
    _timestamps_cache: dict[str, TypedColumn] = field(default_factory=dict)

    def __len__(self) -> int:
        if self._selection is None:
            return sum(map(len, self._row_numbers))
        return len(self._selection)

    # Names of columns

    @property
    def loaded_names(self) -> tuple[str, ...]:
        """The names of the columns whose cells were read."""
        return tuple(name for name in self.names if name in self._cells)

    def resolve(self, name: str) -> str:
        """Return the header that the user means: the exact one, or the only one that differs in case or spacing."""
        if tidy_text(name) in self.names:
            return tidy_text(name)
        candidates = [header for header in self.names if header_key(header) == header_key(name)]
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            raise InputError(f"column {name!r} could be any of {quote_names(candidates)}. Spell it exactly.")
        raise InputError(f"column {name!r} is not in {self.inputs[0].name}. {suggest_name(name, self.names)}")

    def resolve_existing(self, names: Iterable[str]) -> set[str]:
        """Return the headers of the names that resolve. The others are left for the code that reads them to report."""
        resolved = set()
        for name in names:
            with suppress(InputError):
                resolved.add(self.resolve(name))
        return resolved

    # Rows

    def take(self, rows: Any) -> "Table":
        """Return a table of the rows that a mask or an array of positions selects. No cells are copied."""
        selector = np.asarray(rows)
        if selector.dtype == bool:
            if selector.shape != (len(self),):
                raise ValueError(f"a mask of {len(selector)} for {len(self)} rows")
            if selector.all():
                return self
            selector = np.flatnonzero(selector)
        positions = selector.astype(np.intp, copy=False)
        return replace(self, _selection=positions if self._selection is None else self._selection[positions])

    def all_rows(self) -> "Table":
        """Return a table of all the source's rows, undoing every `take`."""
        return replace(self, _selection=None)

    def source_positions(self) -> np.ndarray:
        """Return each row's position among all the source's rows."""
        return np.arange(len(self)) if self._selection is None else self._selection

    def row_number(self, position: int) -> int:
        """Return the number that a spreadsheet would show for a row, in the file that it came from."""
        _, number = self._locate(self._source_position(position))
        return number

    @property
    def origins(self) -> RowOrigins:
        """The file and the `row_number` of every row."""
        return RowOrigins(self._row_numbers, self._selection)

    @property
    def weights(self) -> np.ndarray | None:
        """The number of cases that each row stands for, or None if the rows are not weighted."""
        return None if self._weights is None else self._select(self._weights)

    # Changed copies

    def with_weights(self, weights: np.ndarray) -> "Table":
        """Return the table with these weights. Rows of the source that it has not selected get a weight of 0."""
        if self._selection is None:
            return replace(self, _weights=weights)
        source_weights = np.zeros(len(self.all_rows()))
        source_weights[self._selection] = weights
        return replace(self, _weights=source_weights)

    def with_column(self, name: str, cells: pa.Array) -> "Table":
        """Return the table with a column added or replaced. `cells` must cover all of the source's rows."""
        header = tidy_text(name)
        names = tuple(dict.fromkeys((*self.names, header)))
        return replace(self, names=names, _cells=self._cells | {header: pa.chunked_array([cells])})

    def with_rows_doubled(self) -> "Table":
        """Return an unweighted table in which each row of the source occurs twice in succession.

        A row that counts both negative and positive cases can then become one row for each class.
        """
        repeated = np.arange(len(self.all_rows())).repeat(2)
        columns = {
            name: cells if isinstance(cells, str) else cells.take(repeated) for name, cells in self._cells.items()
        }
        selection = None
        if self._selection is not None:
            selection = (2 * self._selection[:, None] + [0, 1]).ravel()
        return Table(
            names=self.names,
            inputs=self.inputs,
            n_blank_rows=self.n_blank_rows,
            _cells=columns,
            _row_numbers=[np.repeat(numbers, 2) for numbers in self._row_numbers],
            _conventions=self._conventions,
            _notes=self._notes,
            _pandas_sources=[source.with_rows_doubled() for source in self._pandas_sources],
            _selection=selection,
            _timestamp_units=self._timestamp_units,
        )

    def with_numbers_as_dates(self, names: Iterable[str]) -> "Table":
        """Return the table with dates as the `times` of these columns, where they hold serial dates or timestamps.

        This is for columns that must hold dates. Serial dates become the column's type, and timestamps do not.
        """
        table = self
        for header in self.resolve_existing(names):
            with suppress(InputError):  # The code that reads the column reports what is wrong with it.
                if header in self._timestamp_units or self.kind(header) not in ("number", "text"):
                    continue
                numbers = self.all_rows().times_as_written(header)
                serial_dates = convert_serial_dates(TypedColumn("number", numbers))
                if serial_dates.kind == "date":
                    table = table._with_typed_columns({header: serial_dates})
                elif unit := expected_timestamp_unit(numbers):
                    table = table.with_timestamps(header, unit)
        return table

    def with_timestamps(self, name: str, unit: TimestampUnit) -> "Table":
        """Return the table with the `times` of a column of numbers read as Unix timestamps in this unit."""
        return replace(self, _timestamp_units={**self._timestamp_units, self.resolve(name): unit})

    def with_labels_renamed(self, name: str, renamed: Mapping[str, str], blank: str | None = None) -> "Table":
        """Return the table with some labels of a column `renamed`, and with its blank cells read as `blank`."""
        labels = self.all_rows().labels(name)
        new_labels = [renamed.get(label, label) for label in labels.categories]
        codes = np.where(labels.codes < 0, len(new_labels), labels.codes)
        cells = pa.array([*new_labels, blank], pa.string()).take(codes)
        return self._with_typed_columns({self.resolve(name): infer_type(pa.chunked_array([cells]), Conventions())})

    def _with_typed_columns(self, columns: dict[str, TypedColumn]) -> "Table":
        """Return a table with caches of its own, so that the tables which share this one's are not affected."""
        labels_cache = {name: labels for name, labels in self._labels_cache.items() if name not in columns}
        return replace(self, _typed_cache=self._typed_cache | columns, _labels_cache=labels_cache)

    def free_texts_of_numbers(self, names: Iterable[str]) -> None:
        """Free the texts from which these columns' numbers were read, which take more memory than the numbers.

        The numbers become the raw cells, as they are in a Parquet file, in all tables that share this one's source.
        `as_pandas` then no longer shows how they were written.
        """
        for header in self.resolve_existing(names):
            column = self._typed_cache.get(header)
            if column and column.kind == "number" and is_text_type(self.raw_cells(header).type):
                self._cells[header] = pa.chunked_array([column.values])
        pa.default_memory_pool().release_unused()

    # How the table was read

    def describe_reading(self) -> ParseSettings:
        """Return a record of the source's conventions, and of the type of each column that has been used so far."""
        conventions = self._conventions
        return ParseSettings(
            kinds={name: column.kind for name, column in self._typed_cache.items()},
            decimal=conventions.decimal,
            date_format=conventions.date_format,
            missing=list(conventions.missing),
            timezone=conventions.timezone,
            marks=sorted(conventions.decimal_marks),
            orders=sorted(conventions.date_orders),
            stand_ins=True,  # `feature` takes placeholder dates for missing.
        )

    def as_new_rows(self, build_reading: ParseSettings) -> "Table":
        """Return the table as new rows for a build, to be read with the types and conventions of the build's table."""
        # The decimal mark that the build's table showed holds, unless these rows show one themselves.
        inherited_mark = None
        if len(build_reading.marks) == 1 and not self._conventions.decimal_marks:
            inherited_mark = build_reading.marks[0]
        conventions = Conventions(
            decimal=build_reading.decimal or inherited_mark,
            date_format=build_reading.date_format,
            text_sample=self._conventions.text_sample,
            missing=build_reading.missing,
            timezone=build_reading.timezone,
            build_reading=build_reading,
        )
        return replace(
            self, _conventions=conventions, _typed_cache={}, _lists_cache={}, _labels_cache={}, _timestamps_cache={}
        )

    @property
    def holds_new_rows(self) -> bool:
        """Whether these are new rows for an earlier build, which may well lack one of its categories."""
        return self._conventions.build_reading is not None

    def reading_notes(self) -> list[str]:
        """Return notes on what was decided in reading the files and each column that has been used so far."""
        notes = list(self._notes)
        for name in self.names:
            for column in (self._typed_cache.get(name), self._timestamps_cache.get(name)):
                if column is not None and column.note:
                    notes.append(f"column {name!r}: {column.note}")
        return notes

    # Columns of any type

    def raw_cells(self, name: str) -> pa.ChunkedArray:
        """Return a column's cells as the reader gave them, for all of the source's rows."""
        header = self.resolve(name)
        if header not in self._cells:
            raise LookupError(f"column {header!r} was not among those that were read")
        cells = self._cells[header]
        if isinstance(cells, str):
            raise InputError(f"column {header!r} {cells}")
        return cells

    def kind(self, name: str) -> ColumnType:
        """Return a column's type.

        It raises for numbers or dates that are ambiguous or mixed with a word, so that they never pass for text.
        """
        column = self._typed_column(name)
        if column.invalid_cell:
            self._refuse(name, column.invalid_cell)
        return column.kind

    def column(self, name: str) -> "pd.Series[Any]":
        """Return a column as `category` for text, `datetime64[us]` for dates, and float64 for any other type."""
        kind = self.kind(name)
        values: np.ndarray | pd.Categorical
        if kind == "text":
            values = self.labels(name)
        elif kind == "date":
            values = self.times(name)
        else:
            values = self.numbers(name)
        return pd.Series(values, name=self.resolve(name), copy=False)

    def feature(self, name: str) -> "pd.Series[Any]":
        """Return a column as `column` does, but with infinities and placeholder dates such as 9999-12-31 missing."""
        build_reading = self._conventions.build_reading
        # New rows keep their placeholder dates if the build's model was trained with them.
        if self.kind(name) == "date" and (build_reading is None or build_reading.stand_ins):
            return pd.Series(blank_out_placeholder_dates(self.times(name)), name=self.resolve(name), copy=False)
        if not self.count_infinite(name):
            return self.column(name)
        values = self._select(self._typed_column(name).values)
        finite_values = np.where(np.isinf(values), np.nan, values)
        self._refuse_huge_numbers(name, finite_values)
        return pd.Series(finite_values, name=self.resolve(name))

    def as_pandas(self, name: str, **options: Any) -> "pd.Series[Any]":
        """Return a column uncleaned, as pandas would read it. A text file is read with these options of `read_csv`."""
        header = self.resolve(name)
        values = read_as_pandas(self._pandas_sources, header, self._cells[header], options)
        if self._selection is None:
            return values
        return values.iloc[self._selection].reset_index(drop=True)

    def labels(self, name: str) -> pd.Categorical:
        """Return any column as sorted categories of text, with only the categories that occur in these rows."""
        header = self.resolve(name)
        column = self._typed_column(name)
        if header not in self._labels_cache:
            if column.texts is None:
                self._labels_cache[header] = labels_from_values(column.values, is_boolean=column.kind == "boolean")
            else:
                self._labels_cache[header] = labels_from_texts(column.texts, column.values)
        source_labels = self._labels_cache[header]
        labels = source_labels.copy() if self._selection is None else take_labels(source_labels, self._selection)
        if len(labels.categories) > limits.MAX_CATEGORIES:
            raise InputError(
                f"column {header!r} has {len(labels.categories):,} different values, and the limit is "
                f"{limits.MAX_CATEGORIES:,}. Exclude it, or use a coarser column."
            )
        return labels

    # Numbers

    def numbers(self, name: str, *, allow_infinite: bool = False) -> np.ndarray:
        """Return a column as float64, with NaN for a missing value."""
        kind = self.kind(name)
        column = self._typed_column(name)
        if kind == "date":
            first_filled = int(np.isnat(column.values).argmin())
            self._refuse(name, InvalidCell(first_filled, "is a date, not a number. Name a column of numbers."))
        converted = force_numbers(column, self._conventions)
        if isinstance(converted, InvalidCell):
            self._refuse(name, converted)
        values = self._select(converted.values).astype(np.float64, copy=False)
        if not allow_infinite:
            self._refuse_huge_numbers(name, values)
        return values

    def count_infinite(self, name: str) -> int:
        """Return how many of a column's values are infinite."""
        if self.kind(name) != "number":
            return 0
        return int(np.isinf(self._select(self._typed_column(name).values)).sum())

    def number_lists(self, name: str) -> np.ndarray | None:
        """Return a column of cells such as `[0.2, 0.8]` as a 2-D array, or None if it is another kind of column.

        An empty cell becomes a row of NaN.
        """
        header = self.resolve(name)
        if header not in self._lists_cache:
            cells = self.raw_cells(header)
            if pa.types.is_nested(cells.type):
                self._lists_cache[header] = read_nested_lists(cells)
            else:
                self._lists_cache[header] = read_text_lists(self._typed_column(header))
        values = self._lists_cache[header]
        if isinstance(values, InvalidCell):
            self._refuse(header, values)
        return None if values is None else self._select(values)

    def _refuse_huge_numbers(self, name: str, values: np.ndarray) -> None:
        largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
        if largest >= limits.MAX_MAGNITUDE:
            position = int((np.abs(values) >= limits.MAX_MAGNITUDE).argmax())
            problem = "infinite" if np.isinf(values[position]) else "too large to compute with"
            reason = f"is {problem}. Correct the cell, or leave it empty."
            self._refuse(name, InvalidCell(self._source_position(position), reason))

    # Times

    def holds_dates(self, name: str) -> bool:
        """Return whether a column's `times` are dates."""
        return self.kind(name) == "date" or self.resolve(name) in self._timestamp_units

    def times(self, name: str) -> np.ndarray:
        """Return a column of dates as `datetime64[us]` on the data's own wall clock, or one of numbers as float64."""
        timestamps = self._timestamps_as_dates(name)
        return self.times_as_written(name) if timestamps is None else self._select(timestamps.values)

    def times_as_written(self, name: str) -> np.ndarray:
        """Return a column's `times`, except that Unix timestamps stay numbers in their own unit."""
        kind = self.kind(name)
        column = self._typed_column(name)
        if kind == "date":
            return self._select(column.values)
        reason = (
            "is neither a date nor a number. "
            'If the dates have an unusual format, add date_format = "..." next to path in the config.'
        )
        if kind == "boolean":
            first_filled = int(np.isnan(column.values).argmin())
            self._refuse(name, InvalidCell(first_filled, reason))
        # A float holds a timestamp in nanoseconds to within a microsecond.
        converted = force_numbers(column, self._conventions, allow_rounding=True)
        if isinstance(converted, InvalidCell):
            self._refuse(name, InvalidCell(converted.position, reason))
        numbers = self._select(converted.values).astype(np.float64, copy=False)
        self._refuse_huge_numbers(name, numbers)
        return numbers

    def dates(self, name: str) -> np.ndarray:
        """Return a column's `times` where only dates will do. Numbers must be serial dates or Unix timestamps."""
        times = self.with_numbers_as_dates([name]).times(name)
        if times.dtype.kind != "M":
            example = np.fmin.reduce(self.all_rows().times(name))
            raise InputError(
                f"{name!r} holds numbers, such as {example:.15g}. Name a column of dates or of Unix timestamps. "
                'For dates such as 20260131, add date_format = "%Y%m%d" next to path in the config.'
            )
        return times

    def zoned_times(self, name: str) -> ZonedTimes:
        """Return a column's `times`, together with their offsets from UTC and their zone, as far as those are known."""
        local = self.times(name)
        offsets = (self._timestamps_as_dates(name) or self._typed_column(name)).offsets
        zone = self._conventions.timezone if local.dtype.kind == "M" else None
        if offsets is None:
            return ZonedTimes(local, None, zone)
        times = ZonedTimes(local, self._select(offsets), zone)
        if zone is None and times.lacks_offset.any() and len(times.distinct_offsets) > 1:
            position = self._source_position(int(times.lacks_offset.argmax()))
            reason = (
                "has no offset from UTC, while the other cells have several different ones. "
                'Add timezone = "..." next to path in the config.'
            )
            self._refuse(name, InvalidCell(position, reason))
        return times

    def instants(self, name: str) -> np.ndarray:
        """Return a column's `times` for order and spacing, which means in UTC if its cells have a zone or offsets."""
        times = self.zoned_times(name)
        return times.local if times.offsets is None else times.instants()

    # Helpers

    def _typed_column(self, name: str) -> TypedColumn:
        """Return a column for all of the source's rows, inferring its type on first use."""
        header = self.resolve(name)
        if header not in self._typed_cache:
            column = type_column(header, self.raw_cells(header), self._conventions)
            column.values.flags.writeable = False
            self._typed_cache[header] = column
        return self._typed_cache[header]

    def _timestamps_as_dates(self, name: str) -> TypedColumn | None:
        """Return a column that was declared by `with_timestamps` as dates, and None for any other."""
        header = self.resolve(name)
        if header not in self._timestamp_units:
            return None
        if header not in self._timestamps_cache:
            numbers = self.all_rows().times_as_written(header)
            column = convert_timestamps(numbers, self._timestamp_units[header], self._conventions)
            column.values.flags.writeable = False
            self._timestamps_cache[header] = column
        column = self._timestamps_cache[header]
        if column.invalid_cell:
            self._refuse(header, column.invalid_cell)
        return column

    def _select(self, source_values: np.ndarray) -> np.ndarray:
        """Return the values of this table's rows, given those of all the source's rows."""
        return source_values if self._selection is None else source_values[self._selection]

    def _source_position(self, position: int) -> int:
        return position if self._selection is None else int(self._selection[position])

    def _locate(self, source_position: int) -> tuple[str, int]:
        """Return the name of the file that a row came from, and the row's number there."""
        position = source_position
        for origin, numbers in zip(self.inputs, self._row_numbers, strict=True):
            if position < len(numbers):
                return origin.name, int(numbers[position])
            position -= len(numbers)
        raise IndexError("no such row")

    def _refuse(self, name: str, invalid_cell: InvalidCell) -> NoReturn:
        """Raise an error that gives the cell's column, row, file and value."""
        header = self.resolve(name)
        file_name, number = self._locate(invalid_cell.position)
        value = str(self._cells[header][invalid_cell.position]).strip()[:80]
        raise InputError(f"column {header!r}, row {number} of {file_name}: {value!r} {invalid_cell.reason}")
