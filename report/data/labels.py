"""Conversion of any column to labels: sorted categories of text, and a small integer code for each row.

A code is a position in an array of distinct values, or -1 for a missing value. Appending one entry to a lookup array
therefore gives the missing rows that entry.
"""

from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from report.data.numerals import MAX_EXACT_INTEGER, matches
from report.data.spelling import BOOLEANS, display_label, label_key

# Only these texts go through Python. All that `label_key` does to any other is to lower its case, which Arrow does
# far faster.
_NEEDS_NORMALISING = rf"[^ -~]|  |^ | $|^-?\d+\.\d*$|^-0$|^(?i:{'|'.join(BOOLEANS)})$"
_NUMBER = r"^-?\d+(\.\d+)?$"
_COUNTING_BLOCK_SIZE = 1 << 20  # A judgement: it keeps the temporary copy of the codes to 8 MiB.


def label_keys(texts: pa.Array) -> pa.Array:
    """Return the `label_key` of each text."""
    needs_normalising = matches(texts, _NEEDS_NORMALISING)
    keys = pa.array([label_key(text) for text in texts.filter(needs_normalising).to_pylist()], texts.type)
    return pc.replace_with_mask(pc.ascii_lower(texts), needs_normalising, keys)


def category_keys(labels: pd.Categorical) -> pa.Array:
    """Return the `label_key` of each category."""
    return label_keys(pa.array(labels.categories.to_numpy(), pa.large_string()))


def _display_labels(texts: pa.Array) -> pa.Array:
    needs_normalising = matches(texts, _NEEDS_NORMALISING)
    labels = pa.array([display_label(text) for text in texts.filter(needs_normalising).to_pylist()], texts.type)
    return pc.replace_with_mask(texts, needs_normalising, labels)


def encode_texts(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct cells of a column as text, and the code of each row."""
    encoded = cells.cast(pa.large_string()).dictionary_encode().combine_chunks()
    return encoded.dictionary, np.asarray(encoded.indices.fill_null(-1))


def merge_dictionaries(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the texts that occur in a column whose chunks each have a dictionary, and the code of each row."""
    dictionaries = [chunk.dictionary.cast(pa.large_string()) for chunk in cells.chunks]
    merged = pa.concat_arrays(dictionaries).dictionary_encode()
    texts = merged.dictionary
    dictionary_ends = np.cumsum([len(dictionary) for dictionary in dictionaries])
    merged_codes_by_chunk = np.split(np.asarray(merged.indices.fill_null(-1)), dictionary_ends)

    codes = np.empty(len(cells), _narrowest_code_dtype(len(texts)))
    start = 0
    for chunk, merged_codes in zip(cells.chunks, merged_codes_by_chunk, strict=False):
        chunk_codes = np.asarray(chunk.indices.cast(pa.int32()).fill_null(-1))
        codes[start : start + len(chunk)] = np.append(merged_codes, -1)[chunk_codes]
        start += len(chunk)

    occurs = count_codes(codes, len(texts)) > 0
    if occurs.all():
        return texts, codes
    new_codes = np.append(np.cumsum(occurs) - 1, -1).astype(codes.dtype)
    return texts.filter(occurs), new_codes[codes]


def labels_from_texts(texts: pa.Array, codes: np.ndarray) -> pd.Categorical:
    """Return the labels of a text column, given its distinct texts and each row's code.

    A spelling is a text's `display_label`. Spellings with the same `label_key` become one category, which is named by
    the commonest of them.
    """
    encoded = _display_labels(texts).dictionary_encode()
    spellings = encoded.dictionary
    spelling_of_text = np.asarray(encoded.indices)
    counts = np.bincount(spelling_of_text, weights=count_codes(codes, len(texts)), minlength=len(spellings))
    keys = label_keys(spellings)

    order = _sort_spellings(spellings, keys, counts)
    category_in_order = np.asarray(keys.take(order).dictionary_encode().indices)
    category_of_spelling = np.full(len(keys), -1)
    category_of_spelling[order] = category_in_order
    starts_category = np.diff(category_in_order, prepend=-1) > 0
    names = spellings.take(order[starts_category])
    return _make_categorical(category_of_spelling[spelling_of_text], codes, names)


def _sort_spellings(spellings: pa.Array, keys: pa.Array, counts: np.ndarray) -> np.ndarray:
    """Return the positions of the spellings that occur, sorted by key, with the commonest first within each key."""
    numbers = pc.if_else(matches(keys, _NUMBER), keys, None).cast(pa.float64())
    # Numbers come first, by value, because nulls sort last.
    criteria = pa.table({"number": numbers, "key": keys, "rarity": -counts, "spelling": spellings})
    order = np.asarray(pc.sort_indices(criteria, [(name, "ascending") for name in criteria.column_names]))
    return np.asarray(order[counts[order] > 0])


def labels_from_values(values: np.ndarray, *, is_boolean: bool = False) -> pd.Categorical:
    """Return the labels of a column of numbers, booleans or dates, with the categories sorted by value."""
    codes: np.ndarray
    if values.dtype == np.int8:
        # Each byte serves as its own code, which saves an array of eight bytes a row.
        codes = values.view(np.uint8)
        distinct = np.sort(np.flatnonzero(count_codes(codes, 256)).astype(np.int8))
        category_of_code = np.full(256, -1)
        category_of_code[distinct.view(np.uint8)] = np.arange(len(distinct))
    else:
        codes, distinct = pd.factorize(values, sort=True)
        category_of_code = np.arange(len(distinct))
    names = pa.array(distinct != 0).cast(pa.string()) if is_boolean else _format_values(distinct)
    return _make_categorical(category_of_code, codes, names)


def _format_values(values: np.ndarray) -> pa.Array:
    """Return numbers or dates as text, with no more decimals or time fields than they need."""
    if values.dtype.kind == "M":
        dtypes = ("datetime64[D]", "datetime64[s]", "datetime64[us]")
        coarsest_exact = next(dtype for dtype in dtypes if (values.astype(dtype) == values).all())
        return pa.array(values.astype(coarsest_exact).astype(str), pa.string())
    if values.dtype.kind != "f":
        return pa.array(values).cast(pa.string())
    if (np.abs(values) < MAX_EXACT_INTEGER).all() and (values == np.trunc(values)).all():
        return _format_values(values.astype(np.int64))
    # Adding 0.0 turns -0.0 into 0.0.
    return pa.array([np.format_float_positional(value + 0.0, trim="-") for value in values], pa.string())


def count_codes(codes: np.ndarray, n_distinct: int) -> np.ndarray:
    """Return how often each code from 0 to `n_distinct - 1` occurs. Missing values are not counted."""
    counts = np.zeros(n_distinct + 1, np.int64)
    # The codes are counted in blocks, because `bincount` first widens its input to eight bytes.
    block_size = max(_COUNTING_BLOCK_SIZE, n_distinct)
    for start in range(0, len(codes), block_size):
        counts += np.bincount(codes[start : start + block_size].astype(np.intp) + 1, minlength=n_distinct + 1)
    return counts[1:]


def take_labels(labels: pd.Categorical, rows: np.ndarray) -> pd.Categorical:
    """Return the labels of some rows, with only the categories that occur in those."""
    codes = labels.codes[rows]
    occurs = count_codes(codes, len(labels.categories)) > 0
    return _make_categorical(np.cumsum(occurs) - 1, codes, pa.array(labels.categories[occurs], pa.large_string()))


def _make_categorical(category_of_code: np.ndarray, codes: np.ndarray, names: pa.Array) -> pd.Categorical:
    """Return the labels `names[category_of_code[codes]]`, where a code of -1 stays missing."""
    lookup = np.append(category_of_code, -1).astype(_narrowest_code_dtype(len(names)))
    categories = pd.Index(names.cast(pa.large_string()).to_pandas())
    labels = pd.Categorical.from_codes(lookup[codes], dtype=pd.CategoricalDtype(categories), validate=False)
    return cast(pd.Categorical, labels)


def _narrowest_code_dtype(n_distinct: int) -> np.dtype:
    return np.min_scalar_type(-n_distinct - 2)
