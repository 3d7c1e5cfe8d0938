"""The reader of JSON lines, which have one object on each line."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from report.data.cells import (
    SAMPLE_ROWS,
    ColumnFilter,
    RawTable,
    column_from_values,
    sample_text_columns,
    wanted_positions,
)
from report.data.spelling import tidy_text
from report.errors import InputError

KeyPath = tuple[str, ...]
"""The keys that lead from a line's object to one value."""

_EMAIL_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+")
# These limits are judgements, which trade printing somebody's name as a column against losing a sparse column.
# A key is rare if fewer lines than this have it, and under this share of the lines that have its object.
_RARE_KEY_LINES = 20
_RARE_KEY_SHARE = 0.1
# An object with more rare keys than this is a map from names or ids to values.
_MAX_RARE_KEYS = 20


def read_json_lines(content: bytes, is_wanted: ColumnFilter) -> RawTable:
    """Read JSON lines. A key that a line lacks is missing there, and an inner object's keys are named `outer.inner`.

    A column's name is printed in the report, so keys that are data themselves do not become columns.
    """
    rows: list[dict[KeyPath, Any]] = []
    line_numbers = []
    for line_number, line in enumerate(content.splitlines(), 1):
        if line.strip():
            rows.append(_parse_line(line, line_number))
            line_numbers.append(line_number)
    if len(rows) == 1:
        raise InputError("it holds one JSON object, not a table. Export JSON lines, with one row on each line.")

    private_paths = _paths_with_data_as_keys(rows)
    notes = []
    if private_paths:
        notes.append(
            f"{len(private_paths):,} keys look like e-mail addresses, names or ids, and not like column names, "
            "so they are left out"
        )
    records = [{".".join(path): value for path, value in row.items() if path not in private_paths} for row in rows]
    return _to_raw_table(records, line_numbers, is_wanted, notes)


def _parse_line(line: bytes, line_number: int) -> dict[KeyPath, Any]:
    try:
        return dict(_flatten(json.loads(line)))
    except (ValueError, AttributeError, RecursionError):
        raise InputError(
            f"line {line_number} is not a whole JSON object. Export JSON lines, with one row on each line."
        ) from None


def _flatten(json_object: dict[str, Any], outer_path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the path and the value of everything in an object that is not an object itself."""
    for key, value in json_object.items():
        path = (*outer_path, key)
        if isinstance(value, dict):
            yield from _flatten(value, path)
        else:
            yield path, value


def _to_raw_table(
    records: list[dict[str, Any]], line_numbers: list[int], is_wanted: ColumnFilter, notes: list[str]
) -> RawTable:
    names = list(dict.fromkeys(name for record in records for name in record))
    headers = [tidy_text(name) for name in names]

    def values_at(position: int) -> list[Any]:
        return [record.get(names[position]) for record in records]

    columns = {position: column_from_values(values_at(position)) for position in wanted_positions(headers, is_wanted)}
    head_columns = [column_from_values([record.get(name) for record in records[:SAMPLE_ROWS]]) for name in names]
    return RawTable(
        headers=headers,
        columns=columns,
        row_numbers=np.array(line_numbers),
        text_sample=sample_text_columns(head_columns),
        notes=notes,
        pandas_reader=lambda position: pd.Series(values_at(position)),
    )


def _paths_with_data_as_keys(rows: list[dict[KeyPath, Any]]) -> set[KeyPath]:
    """Return the paths that lead through an e-mail address, or through a rare key of an object that has many."""
    # A row's shape is the tuple of its paths. Most rows share theirs, so each shape is examined only once.
    n_lines_by_shape = Counter(tuple(row) for row in rows)
    n_lines_by_path: Counter[KeyPath] = Counter()
    for shape, n_lines in n_lines_by_shape.items():
        n_lines_by_path.update({prefix: n_lines for path in shape for prefix in _prefixes(path)})

    email_keys = {path for path in n_lines_by_path if path and _EMAIL_ADDRESS.search(path[-1])}
    data_keys = email_keys | _rare_keys_of_maps(n_lines_by_path)
    value_paths = {path for shape in n_lines_by_shape for path in shape}
    return {path for path in value_paths if not data_keys.isdisjoint(_prefixes(path))}


def _rare_keys_of_maps(n_lines_by_path: Counter[KeyPath]) -> set[KeyPath]:
    """Return the paths of the rare keys, in the objects that have too many of those to be records."""
    rare_keys_by_object = defaultdict(list)
    for path, n_lines in n_lines_by_path.items():
        object_path = path[:-1]
        if path and n_lines < min(_RARE_KEY_LINES, _RARE_KEY_SHARE * n_lines_by_path[object_path]):
            rare_keys_by_object[object_path].append(path)
    return {path for paths in rare_keys_by_object.values() if len(paths) > _MAX_RARE_KEYS for path in paths}


def _prefixes(path: KeyPath) -> list[KeyPath]:
    """Return every start of a path, from the empty one to the path itself."""
    return [path[:length] for length in range(len(path) + 1)]
