"""A JSON object on each line."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from report.data.cells import SAMPLE_ROWS, Cells, Wanted, from_values, positions, sample_of
from report.data.spelling import tidy
from report.errors import InputError


def read_json_lines(data: bytes, wanted: Wanted) -> Cells:
    """A key that a line lacks is missing there, and the keys of an inner object are named `outer.inner`."""
    rows, numbers = [], []
    for number, line in enumerate(data.splitlines(), 1):
        if line.strip():
            try:
                rows.append(dict(_flat(json.loads(line))))
            except (ValueError, AttributeError, RecursionError):
                raise InputError(
                    f"line {number} is not a whole JSON object. Export JSON lines, with one row on each line."
                ) from None
            numbers.append(number)
    if len(rows) == 1:
        raise InputError("it holds one JSON object, not a table. Export JSON lines, with one row on each line.")
    names = list(dict.fromkeys(name for row in rows for name in row))
    headers = list(map(tidy, names))
    return Cells(
        headers,
        {at: from_values([row.get(names[at]) for row in rows]) for at in positions(headers, wanted)},
        np.array(numbers),
        sample=sample_of([from_values([row.get(name) for row in rows[:SAMPLE_ROWS]]) for name in names]),
        native=lambda at: pd.Series([row.get(names[at]) for row in rows]),
    )


def _flat(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        yield from _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
