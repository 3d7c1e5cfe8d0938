"""Type inference for columns of text, which may really hold booleans, dates, numbers or durations.

The rules are this project's own heuristics. They work on a column's distinct `texts`, and `codes` gives the position
of each row's text among those, or -1 for a missing value. A function named `_try_...` returns the typed column, or
None if the texts are not of its type, or an `InvalidCell` if they seem meant to be and a cell stands in the way.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from report.data.dates import (
    PROBE_TEXTS,
    ParsedDates,
    find_unconverted_dates,
    look_like_dates,
    parse_dates,
    parse_formatted_dates,
    parse_iso_dates,
)
from report.data.labels import count_codes, encode_texts, label_keys, merge_dictionaries
from report.data.numerals import (
    MAX_EXACT_INTEGER,
    ZERO_PADDED,
    ParsedNumbers,
    matches,
    parse_numbers,
    parse_plain_numbers,
    widen_floats,
)
from report.data.spelling import ALWAYS_MISSING, BOOLEANS, MISSING_UNLESS_TEXT, label_key
from report.data.typed_column import Conventions, InvalidCell, TypedColumn, empty_column, first_invalid_cell
from report.data.zones import ZonedTimes, convert_to_zone

DURATION_NOTE = "its durations are read as seconds"

# The limits below are judgements. Each trades a category that is misread as a quantity against the reverse.
# So few distinct texts may be the levels of a category, such as the points of a rating scale.
_MAX_LEVELS = 12
# So few distinct times may be time slots, such as the 96 quarter hours of a day.
_MAX_TIME_SLOTS = 100
# So few rows with a word among numbers or dates are typos, however short the column.
_MAX_TYPO_ROWS = 2
# So few distinct texts such as A17 among numbers do not make the column one of identifiers.
_MAX_STRAY_IDENTIFIERS = 2
# Larger numbers are not taken for a model's scores, and are never rounded as if they had been float32.
_MAX_SCORE = 1024

_DURATION = r"^(-?\d{1,4} days?,? \+?)?\d{1,5}:[0-5]\d:[0-5]\d(\.\d+)?$"
_YES_NO_PAIRS = [{"yes", "no"}, {"sí", "no"}, {"si", "no"}, {"y", "n"}]
# One word with both letters and digits, such as A17.
_IDENTIFIER = r"^\S*(\pL\S*\d|\d\S*\pL)\S*$"
# Digits and letters as East Asian keyboards type them.
_FULL_WIDTH = "^[ -~]*[！-～][ -~！-～\u3000]*$"
# A date such as 26-03-15, which is valid as year-month-day too.
_MAY_START_WITH_SHORT_YEAR = r"^\d\d-(0\d|1[0-2])-([0-2]\d|3[01])\b"


def infer_from_text(cells: pa.ChunkedArray, conventions: Conventions) -> TypedColumn:
    """Return a column of text as booleans, dates or numbers if all its cells are such, and otherwise as text."""
    if pa.types.is_dictionary(cells.type):
        texts, codes = merge_dictionaries(cells)
        if len(texts):
            typed_texts = _try_machine_formats(pa.chunked_array([texts]), conventions)
            if typed_texts is not None:
                return _expand_column(typed_texts, codes)
    else:
        if cells.type != pa.string():
            cells = cells.cast(pa.large_string())
        typed = _try_machine_formats(cells, conventions)
        if typed is not None:
            return typed
        texts, codes = encode_texts(cells)
    return _infer_from_human_formats(_clean_text_column(texts, codes), conventions)


def force_text(cells: pa.ChunkedArray, conventions: Conventions) -> TypedColumn:
    """Return a column as text, even if its cells look like numbers or dates."""
    column = _clean_text_column(*encode_texts(cells))
    missing_keys = [label_key(word) for word in conventions.missing]
    return _mark_missing(column, _is_among(label_keys(column.texts), missing_keys))


def force_numbers(
    column: TypedColumn, conventions: Conventions, *, allow_rounding: bool = False
) -> TypedColumn | InvalidCell:
    """Return a text column as numbers, because numbers are asked for: `01` to `52` will do, and a word will not.

    A column of any other type is returned as it is. `allow_rounding` accepts integers that are too long for a float.
    """
    if column.kind != "text":
        return column
    present = _without_missing_words(column)
    codes = present.values
    parsed = parse_numbers(present.texts)
    is_invalid = np.isnan(parsed.with_either_mark)
    if is_invalid.any():
        return first_invalid_cell(is_invalid, codes, "is not a number. Correct the cell, or name a column of numbers.")
    is_too_long = np.abs(parsed.with_either_mark) >= MAX_EXACT_INTEGER
    if is_too_long.any() and not allow_rounding:
        return first_invalid_cell(is_too_long, codes, "has too many digits to compute with. Name a column of numbers.")
    return _make_number_column(parsed, codes, conventions)


def _try_machine_formats(cells: pa.ChunkedArray, conventions: Conventions) -> TypedColumn | None:
    """Try the fast conversions, for numbers and dates as programs write them."""
    if conventions.date_format:
        return None
    if conventions.decimal != ",":
        numbers = parse_plain_numbers(cells)
        if numbers is not None:
            return TypedColumn("number", restore_float32_decimals(numbers))
    times = parse_iso_dates(cells)
    return None if times is None else make_date_column(times, conventions)


def _infer_from_human_formats(column: TypedColumn, conventions: Conventions) -> TypedColumn:
    """Return a cleaned text column as the first type that fits it, or else as text."""
    assert column.texts is not None
    if not len(column.texts):
        return empty_column(len(column.values))
    present = _without_missing_words(column)
    assert present.texts is not None
    if not len(present.texts):
        return column
    inferred = (
        _try_booleans(present)
        or _try_dates(present.texts, present.values, conventions)
        or _try_numbers(present.texts, present.values, conventions)
        or _try_durations(present.texts, present.values)
    )
    if inferred is None:
        return column
    if isinstance(inferred, InvalidCell):
        return replace(column, invalid_cell=inferred)
    return inferred


# Cleaning, and going from distinct texts back to rows


def _clean_text_column(texts: pa.Array, codes: np.ndarray) -> TypedColumn:
    """Return a text column with trimmed texts, ASCII for full-width characters, and `NULL` and the like missing."""
    texts = pc.utf8_trim(pc.utf8_trim_whitespace(texts), "\u200b\ufeff")
    is_full_width = matches(texts, _FULL_WIDTH)
    if is_full_width.any():
        texts = pc.replace_with_mask(texts, is_full_width, pc.utf8_normalize(texts.filter(is_full_width), "NFKC"))
    return _mark_missing(TypedColumn("text", codes, texts), _is_among(texts, ALWAYS_MISSING))


def _without_missing_words(column: TypedColumn) -> TypedColumn:
    """Return a text column in which words such as `NA` and `-` are missing, as they are among numbers and dates."""
    return _mark_missing(column, _is_among(pc.utf8_lower(column.texts), MISSING_UNLESS_TEXT))


def _mark_missing(column: TypedColumn, is_missing: np.ndarray) -> TypedColumn:
    """Return a text column without the distinct texts that a mask selects. Their rows become missing."""
    assert column.texts is not None
    if not is_missing.any():
        return column
    new_codes = np.where(is_missing, -1, np.cumsum(~is_missing) - 1)
    lookup = np.append(new_codes, -1).astype(column.values.dtype)
    return TypedColumn("text", lookup[column.values], column.texts.filter(~is_missing))


def _is_among(texts: pa.Array, words: Sequence[str]) -> np.ndarray:
    return np.asarray(pc.is_in(texts, pa.array(words, texts.type)))


def _expand_values(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return a value for each row, given one for each distinct text. A missing row gets NaN or NaT."""
    missing = np.array("NaT", values.dtype) if values.dtype.kind in "Mm" else np.nan
    return np.asarray(np.append(values, missing)[codes])


def _expand_column(typed_texts: TypedColumn, codes: np.ndarray) -> TypedColumn:
    """Return a column with an entry for each row, given one with an entry for each distinct text."""
    offsets = None if typed_texts.offsets is None else _expand_values(typed_texts.offsets, codes)
    return replace(typed_texts, values=_expand_values(typed_texts.values, codes), offsets=offsets)


def _are_typos(is_invalid: np.ndarray, codes: np.ndarray) -> bool:
    """Return whether the invalid texts are rare enough to be mistakes, and not values in their own right.

    They are if they make up at most a tenth of the distinct texts, or a minority of just a row or two.
    """
    if 10 * is_invalid.sum() <= len(is_invalid):
        return True
    counts = count_codes(codes, len(is_invalid))
    n_invalid_rows = counts[is_invalid].sum()
    return bool(n_invalid_rows <= _MAX_TYPO_ROWS and n_invalid_rows < counts[~is_invalid].sum())


# Booleans and durations


def _try_booleans(column: TypedColumn) -> TypedColumn | None:
    """Try true and false. Yes and no stay text, but like booleans they have `NA` and the like as missing values."""
    assert column.texts is not None
    if len(column.texts) > _MAX_LEVELS:
        return None
    keys = label_keys(column.texts).to_pylist()
    if set(keys) <= set(BOOLEANS.values()):
        is_true = np.array([key == "true" for key in keys], float)
        return TypedColumn("boolean", _expand_values(is_true, column.values))
    return column if set(keys) in _YES_NO_PAIRS else None


def _try_durations(texts: pa.Array, codes: np.ndarray) -> TypedColumn | None:
    """Try durations such as `1:30:00`, as seconds. A few recurring times of day, as of shifts, stay labels."""
    n_filled_rows = np.count_nonzero(codes >= 0)
    max_labels = min(_MAX_TIME_SLOTS, max(_MAX_LEVELS, n_filled_rows / 2))
    if len(texts) <= max_labels:
        return None
    if not matches(texts[:PROBE_TEXTS], _DURATION).all() or not matches(texts, _DURATION).all():
        return None
    seconds = pd.to_timedelta(texts.to_pandas()).dt.total_seconds().to_numpy()
    return TypedColumn("number", _expand_values(seconds, codes), note=DURATION_NOTE)


# Dates


def make_date_column(times: ZonedTimes, conventions: Conventions, chosen_order: str | None = None) -> TypedColumn:
    """Return a column of dates in the source's time zone.

    `chosen_order` is `day` or `month` where the reader had to decide which of them comes first.
    """
    times = convert_to_zone(times, conventions.timezone)
    notes = []
    if chosen_order:
        notes.append(f"its dates are read with the {chosen_order} first")
    zone_note = times.note
    if zone_note:
        notes.append(zone_note)
    return TypedColumn("date", times.local, offsets=times.offsets, note="; ".join(notes) or None)


def _try_dates(texts: pa.Array, codes: np.ndarray, conventions: Conventions) -> TypedColumn | InvalidCell | None:
    """Try the config's `date_format`, and then all the usual ways to write a date."""
    by_format = _try_date_format(texts, codes, conventions)
    if by_format is not None:
        return by_format
    if not look_like_dates(texts):
        return None

    parsed = parse_dates(texts)
    is_invalid = np.isnat(parsed.in_either_order)
    if is_invalid.any():
        if not _are_typos(is_invalid, codes):
            return None
        reason = "is not a date, although the other cells are. Correct the cell, or leave it empty."
        if matches(texts.filter(is_invalid), r"(?i)w53").all():
            reason = (
                "is week 53 of a year that has only 52 weeks in the ISO calendar. "
                "Give each week as the date of its first day."
            )
        return first_invalid_cell(is_invalid, codes, reason)

    is_unconverted = find_unconverted_dates(texts, parsed)
    if is_unconverted.any():
        reason = (
            "is written differently from the dates whose day is 12 or less. "
            "A spreadsheet has probably converted those with day and month swapped, and left the rest as text. "
            "Use the original export, or import it again with this column as text."
        )
        return first_invalid_cell(is_unconverted, codes, reason)

    if _configured_order(conventions) is None and matches(texts, _MAY_START_WITH_SHORT_YEAR).all():
        reason = (
            "is ambiguous: the year could come first or last. "
            'Add date_format = "<format>" next to path in the config. '
            "Write %y for the year, %m for the month and %d for the day, just as the cells have them."
        )
        return first_invalid_cell(np.ones(len(texts), bool), codes, reason)
    return _resolve_date_order(parsed, codes, conventions)


def _try_date_format(texts: pa.Array, codes: np.ndarray, conventions: Conventions) -> TypedColumn | InvalidCell | None:
    """Try the config's `date_format`. It is set for the whole source, so a column need not follow it."""
    date_format = conventions.date_format
    if not date_format or np.isnat(parse_formatted_dates(texts[:PROBE_TEXTS], date_format).local).all():
        return None
    times = parse_formatted_dates(texts, date_format)
    is_invalid = np.isnat(times.local)
    if not is_invalid.any():
        return _expand_column(make_date_column(times, conventions), codes)
    if not look_like_dates(texts) and _are_typos(is_invalid, codes):
        return first_invalid_cell(is_invalid, codes, f"does not fit date_format = {date_format!r}. Correct the cell.")
    return None


def _configured_order(conventions: Conventions) -> str | None:
    """Return `day` or `month` if the config's `date_format` starts with that one and then the other, or else None."""
    match = re.match(r"%([dm]).%[dm]", conventions.date_format or "")
    if match is None:
        return None
    return "day" if match[1] == "d" else "month"


def _candidate_orders(parsed: ParsedDates, conventions: Conventions) -> set[str]:
    """Return which of `day` and `month` may come first, by the config, the column, or else the whole source."""
    configured_order = _configured_order(conventions)
    if configured_order:
        return {configured_order}
    if parsed.evident_orders:
        return parsed.evident_orders
    if parsed.is_ambiguous.any():
        return conventions.date_orders
    return {"day"}  # Both orders give the same dates.


def _resolve_date_order(parsed: ParsedDates, codes: np.ndarray, conventions: Conventions) -> TypedColumn | InvalidCell:
    """Settle whether the day or the month comes first, for texts that are all dates under one order or the other."""
    orders = _candidate_orders(parsed, conventions)
    if orders == {"day"}:
        local = parsed.day_first
    elif orders == {"month"}:
        local = parsed.month_first
    elif parsed.evident_orders:
        # The column has both orders, so the cells of the rarer one are reported below.
        local = min(parsed.day_first, parsed.month_first, key=lambda times: np.isnat(times).sum())
    else:
        reason = (
            "is ambiguous: it may have the day or the month first. "
            'Add date_format = "%d/%m/%Y" if the day is first, or "%m/%d/%Y" if the month is, '
            "next to path in the config."
        )
        return first_invalid_cell(parsed.is_ambiguous, codes, reason)

    is_invalid = np.isnat(local)
    if is_invalid.any():
        evidence = "the other cells"
        if _configured_order(conventions):
            evidence = f"date_format = {conventions.date_format!r}"
        reason = f"has day and month the other way round from {evidence}. Make them agree."
        return first_invalid_cell(is_invalid, codes, reason)
    chosen_order = min(orders) if parsed.is_ambiguous.any() else None
    return _expand_column(make_date_column(ZonedTimes(local, parsed.offsets), conventions, chosen_order), codes)


# Numbers


def restore_float32_decimals(values: np.ndarray) -> np.ndarray:
    """Undo the noise in float32 scores that a database or an export has widened: 0.699999988079071 was 0.7.

    The values are returned as they are unless all of them are small and exactly equal to a float32.
    """
    for probe in (values[:100], values):  # The first few rule out most columns cheaply.
        if np.fmax.reduce(np.abs(probe), initial=0) > _MAX_SCORE:
            return values
        if not np.array_equal(probe, probe.astype(np.float32), equal_nan=True):
            return values
    return widen_floats(values.astype(np.float32))


def _try_numbers(texts: pa.Array, codes: np.ndarray, conventions: Conventions) -> TypedColumn | InvalidCell | None:
    """Try numbers. Integers that are zero-padded or too long for a float are identifiers, and stay text."""
    if np.isnan(parse_numbers(texts[:PROBE_TEXTS]).with_either_mark).all():
        return None
    parsed = parse_numbers(texts)
    values = parsed.with_either_mark
    is_invalid = np.isnan(values)
    valid_values = values[~is_invalid]
    are_integers = bool((valid_values == np.trunc(valid_values)).all())
    if are_integers and _has_numeric_identifiers(texts, values):
        return None
    if not is_invalid.any():
        return _make_number_column(parsed, codes, conventions)

    if matches(texts.filter(is_invalid), _IDENTIFIER).sum() > _MAX_STRAY_IDENTIFIERS:
        return None  # The column holds identifiers such as A17, of which some happen to have no letter.
    # A few integers and a word, such as 1, 2, 3 and "other", are levels of a category, unless the word is rare enough
    # to be a typo. Fractions or many integers are measurements, among which even a frequent word is a mistake.
    max_levels = _MAX_LEVELS if are_integers else 0
    are_measurements = len(valid_values) > max(max_levels, 2 * is_invalid.sum())
    if are_measurements or _are_typos(is_invalid, codes):
        reason = "is not a number, although the other cells are. Correct the cell, or leave it empty."
        return first_invalid_cell(is_invalid, codes, reason)
    return None


def _has_numeric_identifiers(texts: pa.Array, values: np.ndarray) -> bool:
    if matches(texts, ZERO_PADDED).any():
        return True
    is_digits_only = np.asarray(pc.ascii_is_decimal(texts))
    return bool((np.abs(values[is_digits_only]) >= MAX_EXACT_INTEGER).any())


def _make_number_column(
    parsed: ParsedNumbers, codes: np.ndarray, conventions: Conventions
) -> TypedColumn | InvalidCell:
    """Check the unit and settle the decimal mark, for texts that are all numbers under one mark or the other."""
    in_other_unit = _find_other_unit(parsed)
    if in_other_unit is not None:
        reason = "is in a different unit from the other cells. Write them all in the same unit."
        return first_invalid_cell(in_other_unit, codes, reason)
    if not parsed.is_ambiguous.any():
        return TypedColumn("number", _expand_values(parsed.with_either_mark, codes))

    marks = _candidate_decimal_marks(parsed, conventions)
    if len(marks) != 1:
        reason = (
            "is ambiguous: its separator may mark decimals or thousands. "
            'Add decimal = "." or decimal = "," next to path in the config.'
        )
        return first_invalid_cell(parsed.is_ambiguous, codes, reason)
    values = parsed.with_point if marks == {"."} else parsed.with_comma
    is_invalid = np.isnan(values)
    if is_invalid.any():
        return first_invalid_cell(
            is_invalid, codes, f"does not fit decimal = {conventions.decimal!r}. Correct the cell or that key."
        )
    return TypedColumn("number", _expand_values(values, codes))


def _candidate_decimal_marks(parsed: ParsedNumbers, conventions: Conventions) -> set[str]:
    """Return the decimal marks that the best evidence supports: the config, the column, or else the whole source."""
    if conventions.decimal:
        return {conventions.decimal}
    return parsed.evident_marks or conventions.decimal_marks


def _find_other_unit(parsed: ParsedNumbers) -> np.ndarray | None:
    """Return a mask of the texts in the rarest of several conflicting units, or None if the units agree.

    A bare number agrees with a currency, but not with a percentage. Zero is the same in every unit.
    """
    is_nonzero = parsed.with_either_mark != 0
    units = set(parsed.units[is_nonzero])
    if "%" not in units:
        units.discard("")
    if len(units) <= 1:
        return None
    rarest_unit = min(sorted(units), key=lambda unit: (parsed.units == unit).sum())
    return np.asarray((parsed.units == rarest_unit) & is_nonzero)
