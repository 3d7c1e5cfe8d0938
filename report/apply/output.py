"""The decisions as a file: CSV, Parquet or a workbook."""

import csv
import io
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from filelock import FileLock

from report.apply.decide import Applied
from report.archive import layout, publish
from report.data.cells import as_text, is_text
from report.errors import InputError, listing

_SHEET_ROWS, _CELL_LENGTH, _SHEET_DIGITS = 1_048_575, 32_767, 15
_SCRATCH, _LOCK = ".model-report-", ".lock"
_FORMULA = r"^\s*[=+\-@]"
# Signed amounts and telephone numbers, which can call no function.
_FIGURE = r"^\s*[+-][\d .,()%€$£-]*([eE][+-]?\d+)?$"


def check_destination(file: Path, data: Path) -> None:
    if file.exists() and data.exists() and file.samefile(data):
        raise InputError(f"--output {file} is the data itself, which would be lost. Name another file.")
    if data.resolve() in file.resolve().parents:
        raise InputError(f"--output {file} is inside the data's folder, and would be read as data. Name another file.")
    if file.suffix.lower() not in _WRITERS or file.is_dir():
        raise InputError(f"--output is {str(file)!r}. Name a file that ends in one of {listing(_WRITERS)}.")
    layout.refuse_inside_build(file)


def write(applied: Applied, file: Path) -> list[str]:
    """All at once, so that nobody reads half a list. Returns what the user should know."""
    kept = {name: _plain(applied.table.written(header)) for name, header in applied.kept.items()}
    table = pa.table(kept | {name: pa.array(values, from_pandas=True) for name, values in applied.columns.items()})
    writer, file = _WRITERS[file.suffix.lower()], file.resolve()
    with publish.writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        with _scratch(file.parent) as scratch:
            notes = writer(table, draft := Path(scratch, file.name))
            publish.flush(draft)
            if file.exists():
                shutil.copymode(file, draft)
            draft.replace(file)
    return notes


@contextmanager
def _scratch(folder: Path) -> Iterator[str]:
    """A hidden folder. Those of runs that were killed go first, since they hold their lists."""
    for lock in folder.glob(f"{_SCRATCH}*/{_LOCK}"):
        with suppress(OSError):  # Its run is still at work, or is another user's.
            FileLock(lock).acquire(timeout=0).lock.release()
            shutil.rmtree(lock.parent)
    with TemporaryDirectory(prefix=_SCRATCH, dir=folder) as scratch, FileLock(Path(scratch, _LOCK)):
        yield scratch


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without what the readers do to save memory."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_nan(cells), None, cells)
    return cells.cast(pa.int64()) if cells.type == pa.int8() else cells


def _spelled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(cells.type):
        # A workbook's whole numbers arrive as floats, and a long one must not turn into 1.2e+11.
        whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**63))
        return cells.cast(pa.int64(), safe=False) if pc.all(whole).as_py() else cells
    if is_text(cells.type) or pa.types.is_integer(cells.type):
        return cells
    return pa.chunked_array([[as_text(value) for value in cells.to_pylist()]], pa.string())


def _inert(texts: pa.ChunkedArray) -> tuple[pa.ChunkedArray, int]:
    """With an apostrophe before those that a spreadsheet would run, and how many they are."""
    texts = texts.cast(pa.string())
    runs = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _FIGURE))
    count = pc.sum(runs).as_py() or 0
    return pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts) if count else texts, count


def _csv(table: pa.Table, file: Path) -> list[str]:
    names, marked = _inert(pa.chunked_array([table.column_names]))
    columns, quotes = [], False
    for cells in map(_spelled, table.columns):
        own, count = _inert(cells) if is_text(cells.type) else (cells, 0)
        quotes = quotes or (is_text(own.type) and bool(pc.any(pc.match_substring_regex(own, '[",;\t\r\n]')).as_py()))
        columns.append(own)
        marked += count
    csv.writer(header := io.StringIO(), lineterminator="\n").writerow(names.to_pylist())
    with file.open("wb") as stream:
        stream.write(header.getvalue().encode())
        options = pa.csv.WriteOptions(include_header=False, quoting_style="needed" if quotes else "none")
        pa.csv.write_csv(pa.table(columns, names=table.column_names), stream, options)
    note = f"Cells that start like a formula got an apostrophe in front: {marked:,}. Parquet and xlsx need none."
    return [note] if marked else []


def _parquet(table: pa.Table, file: Path) -> list[str]:
    pq.write_table(table, file)
    return []


def _workbook(table: pa.Table, file: Path) -> list[str]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if len(table) > _SHEET_ROWS:
        raise InputError(f"a sheet holds {_SHEET_ROWS:,} rows, and there are {len(table):,}. Write CSV or Parquet.")
    try:
        with Workbook(file, {"constant_memory": True, "remove_timezone": True, "tmpdir": file.parent}) as book:
            sheet, bold = book.add_worksheet("decisions"), book.add_format({"bold": True})
            day, moment = (book.add_format({"num_format": shown}) for shown in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
            sheet.set_column(0, table.num_columns - 1, 20)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(table), table.num_columns - 1)
            for place, name in enumerate(table.column_names):
                sheet.write_string(0, place, name, bold)
            for row, cells in enumerate(zip(*(column.to_pylist() for column in table.columns), strict=True), 1):
                for place, cell in enumerate(cells):
                    if isinstance(cell, int | float) and abs(cell) < 10**_SHEET_DIGITS:
                        sheet.write(row, place, cell)
                    elif isinstance(cell, date):
                        sheet.write_datetime(row, place, cell, day if type(cell) is date else moment)
                    elif len(text := as_text(cell)) > _CELL_LENGTH:
                        column = table.column_names[place]
                        raise InputError(f"{column!r} has a text too long for a sheet's cell. Write CSV or Parquet.")
                    elif text:
                        sheet.write_string(row, place, text)
    except FileCreateError as error:
        raise error.args[0] from None
    return []


_WRITERS: dict[str, Callable[[pa.Table, Path], list[str]]] = {".csv": _csv, ".parquet": _parquet, ".xlsx": _workbook}
