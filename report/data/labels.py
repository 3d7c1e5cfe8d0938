"""Any column as labels: sorted categories, and a small integer code for each row."""

from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from report.data.numerals import matches
from report.data.spelling import BOOLEANS, label_key, label_text

# All that `label_key` does to any other text is to lower its case, which Arrow does far faster.
_NEEDS_CARE = rf"[^ -~]|  |^ | $|^-?\d+\.\d*$|^-0$|^(?i:{'|'.join(BOOLEANS)})$"
_NUMBER = r"^-?\d+(\.\d+)?$"
_BLOCK = 1 << 20


def keys_of(texts: pa.Array) -> pa.Array:
    """`label_key` of each text."""
    special = matches(texts, _NEEDS_CARE)
    keys = pa.array([label_key(text) for text in texts.filter(special).to_pylist()], texts.type)
    return pc.replace_with_mask(pc.ascii_lower(texts), special, keys)


def distinct_texts(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The texts that occur in chunks with a dictionary each, and the narrowest code for each row; -1 for missing."""
    entries = [chunk.dictionary.cast(pa.large_string()) for chunk in cells.chunks]
    merged = pa.concat_arrays(entries).dictionary_encode()
    kind = np.min_scalar_type(-len(merged.dictionary) - 2)
    recodes = np.split(np.asarray(merged.indices.fill_null(-1)), np.cumsum([len(own) for own in entries]))
    codes, start = np.empty(len(cells), kind), 0
    for chunk, recode in zip(cells.chunks, recodes, strict=False):
        own = np.asarray(chunk.indices.cast(pa.int32()).fill_null(-1))
        codes[start : start + len(chunk)] = np.append(recode, -1)[own]
        start += len(chunk)
    used = tally(codes, len(merged.dictionary)) > 0
    if used.all():
        return merged.dictionary, codes
    return merged.dictionary.filter(used), np.append(np.cumsum(used) - 1, -1).astype(kind)[codes]


def text_labels(texts: pa.Array, codes: np.ndarray) -> pd.Categorical:
    """Merge the spellings of a label into the commonest. `codes` point into the distinct `texts`, or are -1."""
    special = matches(texts, _NEEDS_CARE)
    shown = pa.array([label_text(text) for text in texts.filter(special).to_pylist()], texts.type)
    spellings = pc.replace_with_mask(texts, special, shown).dictionary_encode()
    counts = np.bincount(np.asarray(spellings.indices), tally(codes, len(texts)), len(spellings.dictionary))
    keys = keys_of(spellings.dictionary)
    values = pc.if_else(matches(keys, _NUMBER), keys, None).cast(pa.float64())
    # Numbers come first, by value, because nulls sort last.
    ranking = pa.table({"value": values, "key": keys, "rarity": -counts, "text": spellings.dictionary})
    order = np.asarray(pc.sort_indices(ranking, [(name, "ascending") for name in ranking.column_names]))
    order = order[counts[order] > 0]
    groups = np.asarray(keys.take(order).dictionary_encode().indices)
    recode = np.full(len(keys), -1)
    recode[order] = groups
    leaders = order[np.diff(groups, prepend=-1) > 0]
    return categorical(recode[np.asarray(spellings.indices)], codes, spellings.dictionary.take(leaders))


def value_labels(values: np.ndarray, *, boolean: bool = False) -> pd.Categorical:
    """Labels for numbers or dates."""
    codes: np.ndarray
    if values.dtype == np.int8:
        codes = values.view(np.uint8)
        distinct = np.sort(np.flatnonzero(tally(codes, 256)).astype(np.int8))
        recode = np.full(256, -1)
        recode[distinct.view(np.uint8)] = np.arange(len(distinct))
    else:
        codes, distinct = pd.factorize(values, sort=True)
        recode = np.arange(len(distinct))
    return categorical(recode, codes, pa.array(distinct != 0).cast(pa.string()) if boolean else _spell(distinct))


def _spell(values: np.ndarray) -> pa.Array:
    if values.dtype.kind == "M":
        exact = (unit for unit in ("D", "s", "us") if (values.astype(f"datetime64[{unit}]") == values).all())
        return pa.array(values.astype(f"datetime64[{next(exact)}]").astype(str), pa.string())
    if values.dtype.kind != "f":
        return pa.array(values).cast(pa.string())
    if (np.abs(values) < 2**53).all() and (values == np.trunc(values)).all():
        return _spell(values.astype(np.int64))
    return pa.array([np.format_float_positional(value + 0.0, trim="-") for value in values], pa.string())


def tally(codes: np.ndarray, size: int) -> np.ndarray:
    """How often each code occurs. In blocks, because `bincount` first widens its input to eight bytes."""
    counts, step = np.zeros(size + 1, np.int64), max(_BLOCK, size)
    for start in range(0, len(codes), step):
        counts += np.bincount(codes[start : start + step].astype(np.intp) + 1, minlength=size + 1)
    return counts[1:]


def categorical(recode: np.ndarray, codes: np.ndarray, names: pa.Array) -> pd.Categorical:
    """The labels `names[recode[codes]]`, where a code of -1 stays missing."""
    narrow = np.append(recode, -1).astype(np.min_scalar_type(-len(names) - 2))
    categories = pd.Index(pd.array(names.cast(pa.large_string()), dtype="str"))
    labels = pd.Categorical.from_codes(narrow[codes], dtype=pd.CategoricalDtype(categories), validate=False)
    return cast(pd.Categorical, labels)


def select(labels: pd.Categorical, rows: np.ndarray) -> pd.Categorical:
    """Some of the rows, with only the categories that occur in them."""
    codes = labels.codes[rows]
    used = tally(codes, len(labels.categories)) > 0
    return categorical(np.cumsum(used) - 1, codes, pa.array(labels.categories[used], pa.large_string()))
