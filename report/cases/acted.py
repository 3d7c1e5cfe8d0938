"""The rows that were acted on before their outcome was recorded."""

import numpy as np

from report.data import Table, parse
from report.errors import InputError
from report.measure.arrays import Array


def read_acted(table: Table, acted: str, target: str, *, known: bool = False) -> Array:
    """`acted` is a column of yes and no, or a condition. A row that leaves it unknown was not acted on, unless it
    has to be `known`.
    """
    condition = parse(acted) if acted not in table.names else parse(f"`{acted}`")
    if table.resolve(target) in map(table.resolve, condition.columns):
        raise InputError(f"{acted!r} uses the target, which came after the action. Name what records the action.")
    if known and (unknown := ~(condition.mask(table) | parse(f"not ({condition.text})").mask(table))).any():
        row = table.row_number(int(unknown.argmax()))
        raise InputError(f"{acted!r} is empty in row {row}. Fill it in, or leave such rows out with where.")
    return np.asarray(condition.mask(table), dtype=bool)
