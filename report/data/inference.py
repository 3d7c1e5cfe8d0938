"""Inference of a column's type from all of its cells. Columns of text are passed on to `text_inference`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from report.data.cells import column_from_values, is_text_type
from report.data.labels import label_keys
from report.data.numerals import MAX_EXACT_INTEGER, widen_floats
from report.data.spelling import header_key, label_key
from report.data.text_inference import (
    DURATION_NOTE,
    force_numbers,
    force_text,
    infer_from_text,
    make_date_column,
    restore_float32_decimals,
)
from report.data.timestamps import TimestampUnit, expected_timestamp_unit
from report.data.typed_column import Conventions, InvalidCell, TypedColumn, empty_column
from report.data.zones import NAT, ZonedTimes, times_from_pandas
from report.results import ColumnType, ParseSettings

SERIAL_DATE_RANGE = (30_000, 60_000)
"""The range of numbers that may be serial dates, which are a spreadsheet's count of days. It spans 1982 to 2064.

The range is a judgement: a wider one would take more ordinary numbers for dates.
"""
_SERIAL_DATE_EPOCH = np.datetime64("1899-12-30", "us")
_SECONDS_PER_DAY = 86_400
# A few texts show whether a column is worth parsing as long integers.
_N_TEXTS_TO_SCREEN = 20

_DATE_HEADER = re.compile(r"(?i)(\b|_)(date|fecha|data|d[ií]a|day)(\b|_)|(?-i:[a-z]Date)|_(at|on)$")
_TIME_HEADER = re.compile(r"(?i)time|epoch|(\b|_)(ts|dt|ds)(\b|_)|(?-i:[a-z]At$)")
_DIGITS_ONLY_DATE_FORMAT = re.compile(r"(%[YmdHMS]){2,}")

# Programs write these where there is no date: the zero of a spreadsheet or a database, a customary far date, and the
# last day that nanosecond timestamps can hold.
_PLACEHOLDER_DAYS = np.array(["1899-12-30", "1899-12-31", "1900-01-01", "2099-12-31", "2262-04-11"], "datetime64[D]")
_FAR_PAST = np.datetime64("1753-01-01")  # The first day of SQL Server's `datetime`.
_FAR_FUTURE = np.datetime64("2999-01-01")


def type_column(name: str, cells: pa.ChunkedArray, conventions: Conventions) -> TypedColumn:
    """Return a table's column with its type inferred from its cells, its header and the source's conventions.

    New rows keep the type that the column had in the build. Otherwise, numbers under a header that suggests a date
    are read as serial dates if they can be. Unix timestamps stay numbers.
    """
    column = _infer_with_missing_words(cells, conventions)
    kind_in_build = _kind_in_build(name, conventions.build_reading)
    if kind_in_build:
        return _conform_to_kind(column, cells, kind_in_build, conventions)
    has_date_header = _DATE_HEADER.search(name)
    if column.kind == "text" and (has_date_header or _TIME_HEADER.search(name)):
        return _nanoseconds_as_numbers(column, conventions)
    return convert_serial_dates(column) if has_date_header else column


def infer_type(cells: pa.ChunkedArray, conventions: Conventions) -> TypedColumn:
    """Return a column of any Arrow type as numbers, booleans, dates or text, judging by its cells alone."""
    arrow_type = cells.type
    if cells.null_count == len(cells):
        return empty_column(len(cells))
    if is_text_type(arrow_type):
        return infer_from_text(cells, conventions)
    if pa.types.is_dictionary(arrow_type):
        return infer_type(cells.cast(arrow_type.value_type), conventions)
    if pa.types.is_boolean(arrow_type):
        return TypedColumn("boolean", _to_numpy(cells.cast(pa.int8())))
    if pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type):
        return make_date_column(_times_from_arrow(cells), conventions)
    if pa.types.is_duration(arrow_type):
        return TypedColumn("number", cells.to_pandas().dt.total_seconds().to_numpy(), note=DURATION_NOTE)
    if pa.types.is_decimal(arrow_type):
        return infer_from_text(cells.cast(pa.string()), Conventions(decimal="."))
    if pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type):
        return _infer_from_numbers(cells, conventions)
    return infer_type(column_from_values(cells.to_pylist()), conventions)


def _times_from_arrow(cells: pa.ChunkedArray) -> ZonedTimes:
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        return times_from_pandas(cells.to_pandas())
    return ZonedTimes(_to_numpy(cells.cast(pa.timestamp("us"), safe=False)))


def _infer_from_numbers(cells: pa.ChunkedArray, conventions: Conventions) -> TypedColumn:
    """Return a numeric column as numbers, unless it holds dates such as 20260331 or very long identifiers."""
    if _DIGITS_ONLY_DATE_FORMAT.fullmatch(conventions.date_format or ""):
        column = infer_from_text(cells.cast(pa.string()), conventions)
        if column.kind == "date":
            return column
    if pa.types.is_integer(cells.type):
        lowest, highest = pc.min_max(cells).as_py().values()
        if max(abs(lowest), abs(highest)) >= MAX_EXACT_INTEGER:
            return infer_from_text(cells.cast(pa.string()), conventions)
        values = _to_numpy(cells)
    else:
        values = restore_float32_decimals(widen_floats(_to_numpy(cells)))
    is_empty = np.isnan(values[0]) and np.isnan(values).all()  # The first test spares most columns the second.
    return TypedColumn("empty" if is_empty else "number", values)


def _to_numpy(cells: pa.ChunkedArray) -> np.ndarray:
    """Return the cells as an array, which is a view where they lie in one chunk and none is null."""
    array = cells.chunk(0) if cells.num_chunks == 1 else cells
    return np.asarray(array.to_numpy(zero_copy_only=False))


# The config's own words for a missing value


def _infer_with_missing_words(cells: pa.ChunkedArray, conventions: Conventions) -> TypedColumn:
    """Infer the type of a column in which the words of the config's `missing` are missing values.

    The words match text as labels do, and match numbers and dates by value, so -999 is also -999,00.
    """
    if not conventions.missing:
        return infer_type(cells, conventions)
    n_null_before = cells.null_count
    if is_text_type(cells.type):
        cells = _blank_out_texts(cells, conventions.missing)
    n_emptied = cells.null_count - n_null_before

    column = infer_type(cells, conventions)
    if column.kind in ("number", "date"):
        column, n_emptied_by_value = _blank_out_values(column, conventions.missing)
        n_emptied += n_emptied_by_value
        if np.isnan(column.values).all():
            column = empty_column(len(cells))
    if not n_emptied:
        return column
    note = f"data.missing marks {n_emptied:,} of its cells as missing"
    return replace(column, note=f"{column.note}; {note}" if column.note else note)


def _blank_out_texts(cells: pa.ChunkedArray, words: Sequence[str]) -> pa.ChunkedArray:
    """Return the cells with a null for each text that has the `label_key` of one of the words."""
    cells = cells.cast(pa.large_string())
    texts = cells.unique().drop_null()
    missing_keys = pa.array(map(label_key, words), texts.type)
    missing_texts = texts.filter(pc.is_in(label_keys(texts), missing_keys))
    return pc.if_else(pc.is_in(cells, missing_texts), None, cells)


def _blank_out_values(column: TypedColumn, words: Sequence[str]) -> tuple[TypedColumn, int]:
    """Return a column of numbers or dates without the values that the words spell, and the number of cells emptied."""
    n_emptied = 0
    for word in words:
        try:
            value = float(word) if column.kind == "number" else np.datetime64(date.fromisoformat(word), "us")
        except ValueError:  # The word is no number, or no date.
            continue
        is_match = column.values == value
        if is_match.any():
            column = replace(column, values=np.where(is_match, _missing_value(column.kind), column.values))
            n_emptied += int(is_match.sum())
    return column, n_emptied


def _missing_value(kind: ColumnType) -> np.datetime64 | float:
    return NAT if kind == "date" else np.nan


# New rows for an earlier build


def _kind_in_build(name: str, reading: ParseSettings | None) -> ColumnType | None:
    """Return the type that a column had in the build, whose header may be spelled differently, or None if unknown."""
    if reading is None:
        return None
    if name in reading.kinds:
        return reading.kinds[name]
    kinds_by_key = {header_key(header): kind for header, kind in reading.kinds.items()}
    return kinds_by_key.get(header_key(name))


def _conform_to_kind(
    column: TypedColumn, cells: pa.ChunkedArray, kind: ColumnType, conventions: Conventions
) -> TypedColumn:
    """Return a column as the `kind` that it had in the build, since a few new rows may look like another type.

    If it cannot be converted, it is returned with an `invalid_cell`.
    """
    if kind == "empty" or (column.kind == kind and not column.invalid_cell):
        return column
    if kind == "text":
        return force_text(cells, conventions)
    if column.invalid_cell:
        return column
    if kind == "date" and (dates := _numbers_as_dates(column, conventions)):
        return dates

    converted = force_numbers(_nanoseconds_as_numbers(column, conventions), conventions)
    if isinstance(converted, InvalidCell):
        return _with_wrong_kind(column, converted.position, kind)
    is_missing = np.isnan(converted.values)
    if is_missing.all():
        return TypedColumn(kind, np.full(len(cells), _missing_value(kind)))
    if "date" in (kind, converted.kind):
        first_filled = int(is_missing.argmin())
        return _with_wrong_kind(column, first_filled, kind)
    return replace(converted, kind=kind)  # Numbers and booleans are stored alike.


def _with_wrong_kind(column: TypedColumn, position: int, kind: ColumnType) -> TypedColumn:
    reason = f"is not a {kind}, although this column held that type in the build. Correct the cell."
    return replace(column, invalid_cell=InvalidCell(position, reason))


# Numbers that are dates, and dates that are none


def convert_serial_dates(column: TypedColumn) -> TypedColumn:
    """Return a column as dates if all its numbers may be a spreadsheet's serial dates, and otherwise unchanged."""
    if column.kind != "number":
        return column
    lowest, highest = SERIAL_DATE_RANGE
    if not lowest <= np.nanmin(column.values) <= np.nanmax(column.values) <= highest:
        return column
    elapsed = np.rint(column.values * _SECONDS_PER_DAY).astype("timedelta64[s]")
    return TypedColumn(
        "date", _SERIAL_DATE_EPOCH + elapsed, note="its numbers are read as a spreadsheet's serial dates"
    )


def convert_timestamps(numbers: np.ndarray, unit: TimestampUnit, conventions: Conventions) -> TypedColumn:
    """Return a column of Unix timestamps as dates in the source's time zone, or with its first `invalid_cell`."""
    is_invalid = unit.is_out_of_range(numbers)
    if is_invalid.any():
        reason = (
            f"is not a date, although the other cells are {unit.description}. "
            "Correct the cell or, if it stands for no date, list it under data.missing."
        )
        return TypedColumn("number", numbers, invalid_cell=InvalidCell(int(is_invalid.argmax()), reason))
    times = unit.to_times(numbers, conventions.timezone)
    note = f"its numbers are read as {unit.description}, "
    if conventions.timezone:
        note += f"and converted to {conventions.timezone}"
    else:
        note += "and days are those of UTC. Set timezone to use another zone"
    return TypedColumn("date", times.local, offsets=times.offsets, note=note)


def _numbers_as_dates(column: TypedColumn, conventions: Conventions) -> TypedColumn | None:
    """Return a column that must hold dates as such, if it has serial dates or timestamps, and otherwise None."""
    column = _nanoseconds_as_numbers(column, conventions)
    serial_dates = convert_serial_dates(column)
    if serial_dates.kind == "date":
        return serial_dates
    unit = expected_timestamp_unit(column.values) if column.kind == "number" else None
    return convert_timestamps(column.values, unit, conventions) if unit else None


def _nanoseconds_as_numbers(column: TypedColumn, conventions: Conventions) -> TypedColumn:
    """Return a column as numbers if it holds timestamps in nanoseconds, and otherwise unchanged.

    So long an integer is first read as text, since it may be an identifier that a float would round.
    """
    if column.texts is None or column.invalid_cell:
        return column
    if not pc.any(pc.match_substring_regex(column.texts[:_N_TEXTS_TO_SCREEN], r"^\d{18,19}$")).as_py():
        return column
    numbers = force_numbers(column, conventions, allow_rounding=True)
    if isinstance(numbers, InvalidCell) or not expected_timestamp_unit(numbers.values):
        return column
    return numbers


def blank_out_placeholder_dates(times: np.ndarray) -> np.ndarray:
    """Return the times with NaT for dates such as 9999-12-31, which warehouses write where there is no date."""
    days = times.astype("datetime64[D]")
    is_placeholder = (days >= _FAR_FUTURE) | (days <= _FAR_PAST) | np.isin(days, _PLACEHOLDER_DAYS)
    return np.where(is_placeholder, NAT, times) if is_placeholder.any() else times
