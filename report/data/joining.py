"""Joining of the raw tables of a source's files, one below the other, into a single `Table`."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from report.config.source import Source
from report.data.as_pandas import PandasSource
from report.data.cells import RawTable, concatenate_columns
from report.data.spelling import header_key
from report.data.table import Origin, Table
from report.data.typed_column import Conventions
from report.errors import InputError, quote_names

_CellsByFile = dict[str, pa.ChunkedArray | str]
"""One column's cells by the name of their file. A text in place of the cells says why they cannot be used."""


class LoadedFile(NamedTuple):
    """A file, query or DataFrame, and the cells that were read from it."""

    origin: Origin
    raw: RawTable


def join_files(files: Sequence[LoadedFile], source: Source) -> Table:
    """Return one table of all the files' rows. Their columns are matched by header, and may come in any order."""
    filled_files = [file for file in files if file.origin.n_rows]
    if not filled_files:
        problem = "has no rows" if files[0].raw.headers else "is empty"
        raise InputError(f"{files[0].origin.name}: it {problem}. Export the table again.")

    names: list[str] = []
    cells_by_name: dict[str, _CellsByFile] = {}
    pandas_sources = []
    for file in filled_files:
        name_of_header = _match_headers(file.raw.headers, names)
        names = list(dict.fromkeys([*names, *name_of_header.values()]))
        name_at_position = {position: name_of_header[file.raw.headers[position]] for position in file.raw.columns}
        for position, name in name_at_position.items():
            _add_column(cells_by_name.setdefault(name, {}), file, position)
        pandas_sources.append(_pandas_source(file.raw, name_at_position))

    file_names = [file.origin.name for file in filled_files]
    return Table(
        names=tuple(names),
        inputs=tuple(file.origin for file in files),
        n_blank_rows=sum(file.raw.n_blank_rows for file in files),
        _cells={name: _join_column(cells_by_file, file_names) for name, cells_by_file in cells_by_name.items()},
        _row_numbers=[file.raw.row_numbers for file in files],
        _conventions=_conventions(files, source),
        _notes=_collect_notes(files),
        _pandas_sources=pandas_sources,
    )


def _match_headers(headers: Sequence[str], earlier_names: Sequence[str]) -> dict[str, str]:
    """Map each header of a file to its spelling in the earlier files, or to itself if it is new."""
    exact_names = set(earlier_names)
    name_of_key = {header_key(name): name for name in earlier_names}
    return {
        header: header if header in exact_names else name_of_key.get(header_key(header), header)
        for header in headers
        if header
    }


def _add_column(cells_by_file: _CellsByFile, file: LoadedFile, position: int) -> None:
    """Add one file's cells to a column, or mark them unusable if the file has two different columns of that name."""
    file_name = file.origin.name
    cells = file.raw.columns[position]
    if file_name not in cells_by_file:
        cells_by_file[file_name] = file.raw.unusable_reasons.get(position, cells)
        return
    # An identical copy does no harm, and is common, since a join in SQL repeats its key.
    earlier_cells = cells_by_file[file_name]
    if not isinstance(earlier_cells, str) and earlier_cells is not cells and not cells.equals(earlier_cells):
        cells_by_file[file_name] = f"is in {file_name} more than once. Rename all but one."


def _join_column(cells_by_file: _CellsByFile, file_names: Sequence[str]) -> pa.ChunkedArray | str:
    """Return a column's cells from all the files, or the end of a sentence on why it cannot be used."""
    for file_name in file_names:
        if file_name not in cells_by_file:
            present_in = next(iter(cells_by_file))
            return (
                f"is in {present_in}, but not in {file_name}. "
                "Add it to that file, leave the column out of the study, or make path match fewer files."
            )
    for cells in cells_by_file.values():
        if isinstance(cells, str):
            return cells
    return concatenate_columns(list(cells_by_file.values()))


def _pandas_source(raw: RawTable, name_at_position: dict[int, str]) -> PandasSource:
    column_positions = {name: position for position, name in name_at_position.items()}
    return PandasSource(column_positions, raw.n_rows, raw.pandas_reader, raw.has_delimiter_only_rows)


def _conventions(files: Sequence[LoadedFile], source: Source) -> Conventions:
    return Conventions(
        decimal=source.decimal,
        date_format=source.date_format,
        text_sample=[texts for file in files for texts in file.raw.text_sample],
        missing=source.missing,
        timezone=source.timezone,
    )


def _collect_notes(files: Sequence[LoadedFile]) -> list[str]:
    notes = [f"{file.origin.name}: {note}" for file in files for note in file.raw.notes]
    empty_files = [file.origin.name for file in files if not file.origin.n_rows]
    if empty_files:
        notes.append(f"these files have no rows and were skipped: {quote_names(empty_files)}")
    return notes
