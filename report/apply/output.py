"""Writing the decisions to a file: CSV, Parquet or a workbook."""

import csv
import io
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from filelock import FileLock

from report.apply.decide import AppliedPolicy
from report.archive import layout, publish
from report.data.cells import format_cell, is_text_type
from report.errors import InputError, quote_names
from report.portability import replace_path

# These are Excel's limits: the rows below a header, the characters in a cell, and the digits that a number keeps.
_MAX_SHEET_ROWS = 1_048_575
_MAX_CELL_LENGTH = 32_767
_MAX_SHEET_DIGITS = 15
# This is wide enough for a date with its time.
_COLUMN_WIDTH = 20

_SCRATCH_PREFIX = ".model-report-"
_LOCK_FILE = ".lock"

_STARTS_LIKE_FORMULA = r"^\s*[=+\-@]"
# Signed amounts and telephone numbers start like formulas, but can call no function.
_HARMLESS_NUMBER = r"^\s*[+-][\d .,()%€$£-]*([eE][+-]?\d+)?$"
_NEEDS_QUOTES = '[",;\t\r\n]'


def check_destination(file: Path, data: Path) -> None:
    """Raise `InputError` unless `file` has a known format, and writing it harms neither the `data` nor a build."""
    if file.exists() and data.exists() and file.samefile(data):
        raise InputError(f"--output {file} is the data file itself, which would be overwritten. Name another file.")
    if data.resolve() in file.resolve().parents:
        raise InputError(f"--output {file} is inside the data's folder, and would be read as data. Name another file.")
    if file.suffix.lower() not in _WRITERS or file.is_dir():
        raise InputError(f"--output is {str(file)!r}. Name a file that ends in one of {quote_names(_WRITERS)}.")
    layout.refuse_inside_build(file)


def name_kept_columns(headers: Sequence[str], reserved_names: Sequence[str]) -> dict[str, str]:
    """Return the input header of each copied column, by its name in the output.

    A header that is among `reserved_names`, such as `score`, gets the prefix `input_` until it clashes with nothing.
    """
    header_by_name = {}
    for header in dict.fromkeys(headers):
        name = header
        while name in reserved_names or (name != header and name in headers):
            name = f"input_{name}"
        header_by_name[name] = header
    return header_by_name


def write_decisions(applied: AppliedPolicy, file: Path) -> list[str]:
    """Write the decisions in the format of the file's suffix, and return any notes for the user.

    The file is replaced atomically, so that nobody reads half a list.
    """
    write_format = _WRITERS[file.suffix.lower()]
    destination = file.resolve()
    with publish.explain_write_errors(destination):
        destination.parent.mkdir(parents=True, exist_ok=True)
        with _scratch_folder(destination.parent) as scratch:
            temporary = scratch / destination.name
            notes = write_format(_output_tables(applied), temporary)
            publish.flush_to_disk(temporary)
            if destination.exists():
                shutil.copymode(destination, temporary)
            replace_path(temporary, destination)
    return notes


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden temporary folder, which is locked while it is in use.

    The folders that killed runs have left are deleted first, since they hold those runs' decisions.
    """
    for lock_file in parent.glob(f"{_SCRATCH_PREFIX}*/{_LOCK_FILE}"):
        with suppress(OSError):  # Its run is still at work, or is another user's.
            lock = FileLock(lock_file)
            lock.acquire(timeout=0)
            lock.release()
            shutil.rmtree(lock_file.parent)
    with TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=parent) as scratch, FileLock(Path(scratch, _LOCK_FILE)):
        yield Path(scratch)


def _output_tables(applied: AppliedPolicy) -> Iterator[pa.Table]:
    """Yield an Arrow table for each chunk, with the copied columns and then those of the decisions."""
    for chunk in applied.chunks:
        kept_by_header = dict(zip(applied.kept_headers, map(_to_plain_type, chunk.kept_columns), strict=True))
        header_by_name = name_kept_columns(applied.kept_headers, list(chunk.decision_columns))
        columns = {name: kept_by_header[header] for name, header in header_by_name.items()}
        for name, values in chunk.decision_columns.items():
            columns[name] = pa.array(values, from_pandas=True)
        yield pa.table(columns)


def _to_plain_type(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undo what the readers do to save memory: dictionary encoding, NaN for a missing value, and 8-bit integers."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column)
    if column.type == pa.int8():
        return column.cast(pa.int64())
    return column


# CSV


def _write_csv(tables: Iterator[pa.Table], file: Path) -> list[str]:
    n_escaped = 0
    with file.open("wb") as stream:
        for index, table in enumerate(tables):
            if index == 0:
                n_escaped += _write_csv_header(table.column_names, stream)
            n_escaped += _write_csv_rows(table, stream)
    if not n_escaped:
        return []
    return [
        f"Cells that a spreadsheet would run as a formula now start with an apostrophe: {n_escaped:,}. "
        "Write Parquet or xlsx to keep them unchanged."
    ]


def _write_csv_header(column_names: list[str], stream: io.BufferedWriter) -> int:
    """Write the header, and return how many of its names had to be escaped."""
    names, n_escaped = _escape_formulas(pa.chunked_array([column_names]))
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(names.to_pylist())
    stream.write(line.getvalue().encode())
    return n_escaped


def _write_csv_rows(table: pa.Table, stream: io.BufferedWriter) -> int:
    """Write a table's rows, and return how many cells had to be escaped. If any text needs quotes, all get them."""
    columns = []
    n_escaped = 0
    needs_quotes = False
    for column in map(_format_for_csv, table.columns):
        if is_text_type(column.type):
            column, n_in_column = _escape_formulas(column)
            n_escaped += n_in_column
            if not needs_quotes:
                needs_quotes = bool(pc.any(pc.match_substring_regex(column, _NEEDS_QUOTES)).as_py())
        columns.append(column)
    # Despite its name, Arrow's style "needed" quotes every text.
    options = pa.csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")
    pa.csv.write_csv(pa.table(columns, names=table.column_names), stream, options)
    return n_escaped


def _format_for_csv(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column as numbers or as text, in the form in which CSV should show it."""
    if pa.types.is_floating(column.type):
        # A workbook's whole numbers arrive as floats, and a long one must not turn into 1.2e+11.
        is_whole = pc.equal(pc.floor(column), column)
        fits_int64 = pc.less(pc.abs(column), 2.0**63)
        if pc.all(pc.and_(is_whole, fits_int64)).as_py():
            return column.cast(pa.int64(), safe=False)
        return column
    if is_text_type(column.type) or pa.types.is_integer(column.type):
        return column
    return pa.chunked_array([[format_cell(value) for value in column.to_pylist()]], pa.string())


def _escape_formulas(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, int]:
    """Return the texts with an apostrophe before each that a spreadsheet would run as a formula, and their number."""
    texts = column.cast(pa.string())
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, _STARTS_LIKE_FORMULA), pc.match_substring_regex(texts, _HARMLESS_NUMBER)
    )
    n_formulas = pc.sum(is_formula).as_py()
    if not n_formulas:
        return texts, 0
    escaped = pc.binary_join_element_wise("'", texts, "")  # The last argument is the separator.
    return pc.if_else(is_formula, escaped, texts), n_formulas


# Parquet


def _write_parquet(tables: Iterator[pa.Table], file: Path) -> list[str]:
    first_table = next(tables)
    with pq.ParquetWriter(file, first_table.schema) as writer:
        for table in chain([first_table], tables):
            try:
                writer.write_table(table.cast(first_table.schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise InputError(
                    f"a column that --keep copies has different types in different files ({error}). "
                    "Write a .csv file instead."
                ) from None
    return []


# Workbooks


def _write_workbook(tables: Iterator[pa.Table], file: Path) -> list[str]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    sheet_tables = []
    n_rows = 0
    for table in tables:
        sheet_tables.append(table)
        n_rows += len(table)
        if n_rows > _MAX_SHEET_ROWS:
            raise InputError(
                f"an Excel sheet holds at most {_MAX_SHEET_ROWS:,} rows, and the data has more. "
                "Write a .csv or .parquet file instead."
            )
    try:
        with Workbook(file, {"constant_memory": True, "remove_timezone": True, "tmpdir": file.parent}) as workbook:
            sheet = _add_sheet(workbook, sheet_tables[-1].column_names, n_rows)
            _write_sheet_rows(workbook, sheet, sheet_tables)
    except FileCreateError as error:
        raise error.args[0] from None  # This is the `OSError` behind it, which the caller explains to the user.
    return []


def _add_sheet(workbook: Any, column_names: list[str], n_rows: int) -> Any:
    """Return a new sheet that has a bold, frozen header with filters."""
    sheet = workbook.add_worksheet("decisions")
    bold = workbook.add_format({"bold": True})
    last_column = len(column_names) - 1
    sheet.set_column(0, last_column, _COLUMN_WIDTH)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, n_rows, last_column)
    for column_index, name in enumerate(column_names):
        sheet.write_string(0, column_index, name, bold)
    return sheet


def _write_sheet_rows(workbook: Any, sheet: Any, tables: Sequence[pa.Table]) -> None:
    """Write the rows below the header. A number with more digits than a sheet keeps is written as text."""
    date_format = workbook.add_format({"num_format": "yyyy-mm-dd"})
    datetime_format = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    for row_index, row in enumerate(_python_rows(tables), 1):
        for column_index, value in enumerate(row):
            if isinstance(value, int | float) and abs(value) < 10**_MAX_SHEET_DIGITS:
                sheet.write(row_index, column_index, value)
            elif isinstance(value, date):  # A `datetime` is a `date` too.
                cell_format = date_format if type(value) is date else datetime_format
                sheet.write_datetime(row_index, column_index, value, cell_format)
            else:
                text = format_cell(value)
                if len(text) > _MAX_CELL_LENGTH:
                    name = tables[-1].column_names[column_index]
                    raise InputError(
                        f"column {name!r} has a text that is too long for an Excel cell. "
                        "Write a .csv or .parquet file instead."
                    )
                if text:
                    sheet.write_string(row_index, column_index, text)


def _python_rows(tables: Sequence[pa.Table]) -> Iterator[tuple[Any, ...]]:
    """Yield each row of the tables as a tuple of Python values."""
    for table in tables:
        yield from zip(*(column.to_pylist() for column in table.columns), strict=True)


# Each writer takes the tables and a file, and returns notes for the user.
_WRITERS: dict[str, Callable[[Iterator[pa.Table], Path], list[str]]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
