"""The user's own words for a missing value."""

from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from report.data.cells import is_text
from report.data.inference import Conventions, Typed, infer
from report.data.labels import keys_of
from report.data.spelling import label_key


def infer_without(cells: pa.ChunkedArray, conventions: Conventions) -> Typed:
    """`infer`, where the words match text as labels do, and numbers and dates by value: -999 is also -999,00."""
    if not conventions.missing:
        return infer(cells, conventions)
    before = cells.null_count
    if is_text(cells.type):
        cells = cells.cast(pa.large_string())
        texts = cells.unique().drop_null()
        keys = pa.array(map(label_key, conventions.missing), texts.type)
        cells = pc.if_else(pc.is_in(cells, texts.filter(pc.is_in(keys_of(texts), keys))), None, cells)
    typed, count = infer(cells, conventions), cells.null_count - before
    for word in conventions.missing if typed.kind in ("number", "date") else ():
        with suppress(ValueError):  # The word is no number, or no date.
            value, nothing = (
                (float(word), np.nan) if typed.kind == "number" else (_day(word), np.datetime64("NaT", "us"))
            )
            if (found := typed.values == value).any():
                typed, count = replace(typed, values=np.where(found, nothing, typed.values)), count + int(found.sum())
    if typed.kind in ("number", "date") and np.isnan(typed.values).all():
        typed = Typed("empty", np.full(len(cells), np.nan))
    note = f"data.missing empties {count:,} of its cells"
    return replace(typed, note="; ".join(filter(None, (typed.note, note)))) if count else typed


def _day(word: str) -> np.datetime64:
    return np.datetime64(date.fromisoformat(word), "us")
