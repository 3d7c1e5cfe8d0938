"""What a column holds, judged on all of its cells."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from report.data import dates, numerals
from report.data.cells import from_values, is_text
from report.data.labels import distinct_texts, keys_of, tally
from report.data.numerals import LARGEST_EXACT, matches, widened
from report.data.spelling import ALWAYS_MISSING, BOOLEANS, MISSING, label_key
from report.data.zones import Times, in_zone, of_stamps
from report.results import ColumnType, Reading

_FEW_LEVELS = 12
_MOST_SLOTS = 100
_LARGEST_SCORE = 1024
# From 1982 to 2064.
SERIALS = (30_000, 60_000)
_STAND_INS = np.array(["1899-12-30", "1899-12-31", "1900-01-01", "2099-12-31", "2262-04-11"], "datetime64[D]")
_DURATION = r"^(-?\d{1,4} days?,? \+?)?\d{1,5}:[0-5]\d:[0-5]\d(\.\d+)?$"
_SECONDS = "its durations are in seconds"
_ANSWERS = [{"yes", "no"}, {"sí", "no"}, {"si", "no"}, {"y", "n"}]
_CODE = r"^\S*(\pL\S*\d|\d\S*\pL)\S*$"
# Digits and letters as East Asian keyboards type them.
_FULL_WIDTH = "^[ -~]*[！-～][ -~！-～\u3000]*$"


@dataclass(frozen=True)
class Conventions:
    """How the source writes numbers and dates, as far as the config or its other columns say."""

    decimal: str | None = None
    date_format: str | None = None
    sample: Sequence[pa.Array] = ()
    missing: Sequence[str] = ()
    timezone: str | None = None
    earlier: Reading | None = None
    """Of the table that these rows follow."""

    @cached_property
    def marks(self) -> set[str]:
        return numerals.marks_in(self.sample)

    @cached_property
    def orders(self) -> set[str]:
        return dates.orders_in(self.sample) or set(self.earlier.orders if self.earlier else ())


@dataclass(frozen=True)
class Fault:
    """The first cell that stands in the way, and the end of a sentence about it."""

    position: int
    reason: str


@dataclass(frozen=True)
class Typed:
    kind: ColumnType
    values: np.ndarray
    """Numbers or moments; for text, codes into `texts`, with -1 for missing."""
    texts: pa.Array | None = None
    fault: Fault | None = None
    """Why this text is taken for numbers or dates gone wrong. It can still serve as labels."""
    note: str | None = None
    """What was decided about the column, as the end of a sentence for `check`."""
    offsets: np.ndarray | None = None
    """Of moments, from UTC."""


def infer(cells: pa.ChunkedArray, conventions: Conventions) -> Typed:
    if cells.null_count == len(cells):
        return Typed("empty", np.full(len(cells), np.nan))
    if is_text(cells.type):
        return _from_text(cells, conventions)
    if pa.types.is_dictionary(cells.type):
        return infer(cells.cast(cells.type.value_type), conventions)
    if pa.types.is_boolean(cells.type):
        return Typed("boolean", _to_numpy(cells.cast(pa.int8())))
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        return _dated(of_stamps(cells.to_pandas()), conventions)
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _dated(Times(_to_numpy(cells.cast(pa.timestamp("us"), safe=False))), conventions)
    if pa.types.is_duration(cells.type):
        return Typed("number", cells.to_pandas().dt.total_seconds().to_numpy(), note=_SECONDS)
    if pa.types.is_decimal(cells.type):
        return _from_text(cells.cast(pa.string()), Conventions(decimal="."))
    if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        return infer(from_values(cells.to_pylist()), conventions)
    whole = pa.types.is_integer(cells.type)
    if re.fullmatch(r"(%[YmdHMS]){2,}", conventions.date_format or ""):
        spelled = _from_text(cells.cast(pa.string()), conventions)
        if spelled.kind == "date":
            return spelled
    if whole and max(map(abs, pc.min_max(cells).as_py().values())) >= LARGEST_EXACT:
        return _from_text(cells.cast(pa.string()), conventions)
    values = _to_numpy(cells) if whole else _as_printed(widened(_to_numpy(cells)))
    return Typed("empty" if np.isnan(values[0]) and np.isnan(values).all() else "number", values)


def conformed(typed: Typed, cells: pa.ChunkedArray, kind: ColumnType, conventions: Conventions) -> Typed:
    """As the `kind` that the column had in an earlier table. A few rows may look like another."""
    if kind == "empty" or (typed.kind == kind and not typed.fault):
        return typed
    if kind == "text":
        encoded = cells.cast(pa.large_string()).dictionary_encode().combine_chunks()
        texts = _trimmed(encoded.dictionary, np.asarray(encoded.indices.fill_null(-1)))
        assert texts.texts is not None
        return _without(texts, _among(keys_of(texts.texts), [label_key(word) for word in conventions.missing]))
    if typed.fault:
        return typed
    if kind == "date" and (serial := from_serials(typed)).kind == "date":
        return serial
    forced = force_numbers(typed, conventions) if typed.kind == "text" else typed
    if isinstance(forced, Fault):
        position = forced.position
    elif (blank := np.isnan(forced.values)).all():
        return Typed(kind, np.full(len(cells), np.datetime64("NaT", "us") if kind == "date" else np.nan))
    elif "date" not in (kind, forced.kind):
        return replace(forced, kind=kind)
    else:
        position = int(blank.argmin())
    return replace(typed, fault=Fault(position, f"is not a {kind}, as the column was in the build. Correct the cell."))


def _to_numpy(cells: pa.ChunkedArray) -> np.ndarray:
    return np.asarray((cells.chunk(0) if cells.num_chunks == 1 else cells).to_numpy(zero_copy_only=False))


def _from_text(cells: pa.ChunkedArray, conventions: Conventions) -> Typed:
    if pa.types.is_dictionary(cells.type):
        distinct, codes = distinct_texts(cells)
        if len(distinct) and (plain := _as_programs_write(pa.chunked_array([distinct]), conventions)):
            return _for_rows(plain, codes)
    else:
        cells = cells if cells.type == pa.string() else cells.cast(pa.large_string())
        if plain := _as_programs_write(cells, conventions):
            return plain
        encoded = cells.cast(pa.large_string()).dictionary_encode().combine_chunks()
        distinct, codes = encoded.dictionary, np.asarray(encoded.indices.fill_null(-1))
    column = _trimmed(distinct, codes)
    assert column.texts is not None
    if not len(column.texts):
        return Typed("empty", np.full(len(cells), np.nan))
    known = _without(column, _among(pc.utf8_lower(column.texts), MISSING))
    assert known.texts is not None
    if not len(known.texts):
        return column
    if len(known.texts) <= _FEW_LEVELS:
        keys = keys_of(known.texts).to_pylist()
        if set(keys) <= set(BOOLEANS.values()):
            return Typed("boolean", _spread(np.array([key == "true" for key in keys], float), known.values))
        if set(keys) in _ANSWERS:
            return known
    typed = _as_dates(known.texts, known.values, conventions) or _as_numbers(known.texts, known.values, conventions)
    typed = typed or _as_durations(known.texts, known.values)
    return replace(column, fault=typed) if isinstance(typed, Fault) else typed or column


def _as_programs_write(cells: pa.ChunkedArray, conventions: Conventions) -> Typed | None:
    if conventions.date_format:
        return None
    if conventions.decimal != "," and (values := numerals.plain_numbers(cells)) is not None:
        return Typed("number", _as_printed(values))
    return None if (times := dates.iso_dates(cells)) is None else _dated(times, conventions)


def _dated(times: Times, conventions: Conventions, order: str | None = None) -> Typed:
    times = in_zone(times, conventions.timezone)
    notes = filter(None, (order and f"the {order} comes first", times.note))
    return Typed("date", times.local, offsets=times.offsets, note="; ".join(notes) or None)


def _for_rows(distinct: Typed, codes: np.ndarray) -> Typed:
    offsets = None if distinct.offsets is None else _spread(distinct.offsets, codes)
    return replace(distinct, values=_spread(distinct.values, codes), offsets=offsets)


def _trimmed(texts: pa.Array, codes: np.ndarray) -> Typed:
    texts = pc.utf8_trim(pc.utf8_trim_whitespace(texts), "\u200b\ufeff")
    if (wide := matches(texts, _FULL_WIDTH)).any():
        texts = pc.replace_with_mask(texts, wide, pc.utf8_normalize(texts.filter(wide), "NFKC"))
    return _without(Typed("text", codes, texts), _among(texts, ALWAYS_MISSING))


def _among(texts: pa.Array, words: Sequence[str]) -> np.ndarray:
    return np.asarray(pc.is_in(texts, pa.array(words, texts.type)))


def _without(column: Typed, missing: np.ndarray) -> Typed:
    assert column.texts is not None
    if not missing.any():
        return column
    recode = np.append(np.where(missing, -1, np.cumsum(~missing) - 1), -1).astype(column.values.dtype)
    return Typed("text", recode[column.values], column.texts.filter(~missing))


def _spread(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """From a value for each distinct text to one for each row."""
    return np.asarray(np.append(values, np.array("NaT", values.dtype) if values.dtype.kind in "Mm" else np.nan)[codes])


def _first(flagged: np.ndarray, codes: np.ndarray, reason: str) -> Fault:
    return Fault(int(np.append(flagged, False)[codes].argmax()), reason)


def _as_dates(texts: pa.Array, codes: np.ndarray, conventions: Conventions) -> Typed | Fault | None:
    stated = conventions.date_format or ""
    if stated and not np.isnat(dates.formatted_dates(texts[:200], stated).local).all():
        times = dates.formatted_dates(texts, stated)
        if not np.isnat(moments := times.local).any():
            return _for_rows(_dated(times, conventions), codes)
        if not dates.seem_dates(texts) and _are_few(np.isnat(moments), codes):
            return _first(np.isnat(moments), codes, f"does not fit date_format = {stated!r}. Correct the cell.")
    if not dates.seem_dates(texts):
        return None
    read = dates.read_dates(texts)
    if (bad := np.isnat(read.either)).any():
        reason = "is not a date, as the other cells are. Correct the cell, or leave it empty."
        if matches(texts.filter(bad), r"(?i)w53").all():
            reason = "is a week that its year lacks in the ISO calendar. Give each week as the date of its first day."
        return _first(bad, codes, reason) if _are_few(bad, codes) else None
    if (left := dates.half_converted(texts, read)).any():
        reason = (
            "is written unlike the dates up to the 12th, as when a spreadsheet converts those with day and month "
            "swapped and leaves the rest as text. Use the original export, or import it again with this column as text."
        )
        return _first(left, codes, reason)

    if order := re.match(r"%([dm]).%[dm]", stated):
        orders = {"day" if order[1] == "d" else "month"}
    elif matches(texts, r"^\d\d-(0\d|1[0-2])-([0-2]\d|3[01])\b").all():
        return _first(~bad, codes, 'may start or end with the year. Say which, as in date_format = "%y-%m-%d".')
    else:
        orders = read.orders or (conventions.orders if read.ambiguous.any() else {"day"})
    if len(orders) != 1 and not read.orders:
        return _first(
            read.ambiguous,
            codes,
            'may have the day or the month first. Add date_format = "%d/%m/%Y" or "%m/%d/%Y" beside the data\'s path.',
        )
    moments = min((read.day_first, read.month_first), key=lambda moments: np.isnat(moments).sum())
    if len(orders) == 1:
        moments = read.day_first if orders == {"day"} else read.month_first
    if np.isnat(moments).any():
        against = f"date_format = {stated!r}" if order else "the other cells"
        return _first(np.isnat(moments), codes, f"has day and month the other way round from {against}. Correct one.")
    chosen = min(orders) if read.ambiguous.any() else None
    return _for_rows(_dated(Times(moments, read.offsets), conventions, chosen), codes)


def _as_durations(texts: pa.Array, codes: np.ndarray) -> Typed | None:
    """A few times of day, such as those of shifts, stay labels."""
    many = len(texts) > min(_MOST_SLOTS, max(_FEW_LEVELS, np.count_nonzero(codes >= 0) / 2))
    if not many or not matches(texts[:200], _DURATION).all() or not matches(texts, _DURATION).all():
        return None
    seconds = pd.to_timedelta(texts.to_pandas()).dt.total_seconds().to_numpy()
    return Typed("number", _spread(seconds, codes), note=_SECONDS)


def _as_printed(values: np.ndarray) -> np.ndarray:
    """Scores in single precision that a database or an export has widened: 0.699999988079071 was 0.7."""
    for part in (values[:100], values):
        if not np.fmax.reduce(np.abs(part), initial=0) <= _LARGEST_SCORE:
            return values
        if not np.array_equal(part, part.astype(np.float32), equal_nan=True):
            return values
    return widened(values.astype(np.float32))


def from_serials(typed: Typed) -> Typed:
    """Spreadsheets count days from the end of 1899. Other numbers stay as they are."""
    values = typed.values
    if typed.kind != "number" or not SERIALS[0] <= np.nanmin(values) <= np.nanmax(values) <= SERIALS[1]:
        return typed
    moments = np.datetime64("1899-12-30", "us") + np.rint(values * 86_400).astype("timedelta64[s]")
    return Typed("date", moments, note="its numbers are a spreadsheet's dates")


def without_stand_ins(moments: np.ndarray) -> np.ndarray:
    """Warehouses write a far date where there is none."""
    days = moments.astype("datetime64[D]")
    far = (days >= np.datetime64("2999-01-01")) | (days <= np.datetime64("1753-01-01")) | np.isin(days, _STAND_INS)
    return np.where(far, dates.NAT, moments) if far.any() else moments


def _are_few(bad: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the odd texts are slips among the rest, and not values in their own right."""
    counts = tally(codes, len(bad))
    return bool(10 * bad.sum() <= len(bad) or (counts[bad].sum() <= 2 and counts[bad].sum() < counts[~bad].sum()))


def _as_numbers(texts: pa.Array, codes: np.ndarray, conventions: Conventions) -> Typed | Fault | None:
    if np.isnan(numerals.read_numerals(texts[:200]).either).all():
        return None
    read = numerals.read_numerals(texts)
    values, digits = read.either, np.asarray(pc.ascii_is_decimal(texts))
    bad = np.isnan(values)
    whole = bool((values[~bad] == np.trunc(values[~bad])).all())
    if whole and (matches(texts, numerals.PADDED).any() or (np.abs(values[digits]) >= LARGEST_EXACT).any()):
        return None
    if bad.any():
        are_codes = matches(texts.filter(bad), _CODE).sum() > 2
        # 1, 2, 3 and "other" are levels. Among measurements even a frequent word is a fault.
        are_measures = (~bad).sum() > max(_FEW_LEVELS if whole else 0, 2 * bad.sum())
        if are_codes or not (are_measures or _are_few(bad, codes)):
            return None
        return _first(bad, codes, "is not a number, as the other cells are. Correct the cell, or leave it empty.")
    return _measure(read, codes, conventions)


def _measure(read: numerals.Numerals, codes: np.ndarray, conventions: Conventions) -> Typed | Fault:
    """Settle the unit and the decimal mark of texts that are all numbers."""
    values = read.either
    units = set(read.units[values != 0])
    if len(units - {""}) > 1 or ("%" in units and len(units) > 1):
        rare = min(sorted(units - {""} if "%" not in units else units), key=lambda unit: (read.units == unit).sum())
        reason = "is in another unit than the other cells. Write them all in one."
        return _first((read.units == rare) & (values != 0), codes, reason)
    if read.ambiguous.any():
        marks = {conventions.decimal} if conventions.decimal else read.marks or conventions.marks
        if len(marks) != 1:
            reason = 'may have decimals or thousands. Add decimal = "." or decimal = "," beside the data\'s path.'
            return _first(read.ambiguous, codes, reason)
        values = read.point if marks == {"."} else read.comma
        if np.isnan(values).any():
            return _first(np.isnan(values), codes, f"does not fit decimal = {conventions.decimal!r}. Correct one.")
    return Typed("number", _spread(values, codes))


def force_numbers(column: Typed, conventions: Conventions) -> Typed | Fault:
    """Read text as numbers because they are asked for: `01` to `52` will do, and a word will not."""
    assert column.texts is not None
    known = _without(column, _among(pc.utf8_lower(column.texts), MISSING))
    assert known.texts is not None
    read = numerals.read_numerals(known.texts)
    if (bad := np.isnan(read.either)).any():
        return _first(bad, known.values, "is not a number. Correct the cell, or name a column of numbers.")
    if (long := np.abs(read.either) >= LARGEST_EXACT).any():
        return _first(long, known.values, "has too many digits to compute with. Name a column of numbers.")
    return _measure(read, known.values, conventions)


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
