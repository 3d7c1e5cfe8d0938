"""The decisions as a file: CSV, Parquet or a workbook."""

import csv
import io
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from itertools import chain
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


def named(headers: Sequence[str], taken: Sequence[str]) -> dict[str, str]:
    """The header of each kept column, by its name in the output."""
    names = {}
    for header in dict.fromkeys(headers):
        name = header
        while name in taken or (name != header and name in headers):
            name = f"input_{name}"
        names[name] = header
    return names


def write(applied: Applied, file: Path) -> list[str]:
    """All at once, so that nobody reads half a list. Returns what the user should know."""
    writer, file = _WRITERS[file.suffix.lower()], file.resolve()
    with publish.writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        with _scratch(file.parent) as scratch:
            notes = writer(_tables(applied), draft := Path(scratch, file.name))
            publish.flush(draft)
            if file.exists():
                shutil.copymode(file, draft)
            draft.replace(file)
    return notes


def _tables(applied: Applied) -> Iterator[pa.Table]:
    for cells, columns in applied.parts:
        by_header = dict(zip(applied.kept, map(_plain, cells), strict=True))
        kept = {name: by_header[header] for name, header in named(applied.kept, list(columns)).items()}
        yield pa.table(kept | {name: pa.array(values, from_pandas=True) for name, values in columns.items()})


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


def _csv(tables: Iterator[pa.Table], file: Path) -> list[str]:
    marked = 0
    with file.open("wb") as stream:
        for table in tables:
            if not stream.tell():
                names, marked = _inert(pa.chunked_array([table.column_names]))
                csv.writer(header := io.StringIO(), lineterminator="\n").writerow(names.to_pylist())
                stream.write(header.getvalue().encode())
            columns, counts = zip(
                *(_inert(c) if is_text(c.type) else (c, 0) for c in map(_spelled, table.columns)), strict=True
            )
            quotes = any(
                is_text(c.type) and pc.any(pc.match_substring_regex(c, '[",;\t\r\n]')).as_py() for c in columns
            )
            options = pa.csv.WriteOptions(include_header=False, quoting_style="needed" if quotes else "none")
            pa.csv.write_csv(pa.table(list(columns), names=table.column_names), stream, options)
            marked += sum(counts)
    note = f"Cells that start like a formula got an apostrophe in front: {marked:,}. Parquet and xlsx need none."
    return [note] if marked else []


def _parquet(tables: Iterator[pa.Table], file: Path) -> list[str]:
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            try:
                writer.write_table(table.cast(first.schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise InputError(f"a kept column's type differs between the files ({error}). Write CSV.") from None
    return []


def _workbook(tables: Iterator[pa.Table], file: Path) -> list[str]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    parts: list[pa.Table] = []
    for table in tables:
        parts.append(table)
        if (count := sum(map(len, parts))) > _SHEET_ROWS:
            raise InputError(f"a sheet holds {_SHEET_ROWS:,} rows, and there are more. Write CSV or Parquet.")
    rows = (row for own in parts for row in zip(*(column.to_pylist() for column in own.columns), strict=True))
    try:
        with Workbook(file, {"constant_memory": True, "remove_timezone": True, "tmpdir": file.parent}) as book:
            sheet, bold = book.add_worksheet("decisions"), book.add_format({"bold": True})
            day, moment = (book.add_format({"num_format": shown}) for shown in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
            sheet.set_column(0, table.num_columns - 1, 20)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, count, table.num_columns - 1)
            for place, name in enumerate(table.column_names):
                sheet.write_string(0, place, name, bold)
            for row, cells in enumerate(rows, 1):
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


_WRITERS: dict[str, Callable[[Iterator[pa.Table], Path], list[str]]] = {
    ".csv": _csv,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}
