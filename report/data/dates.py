"""Parsing of dates as people write them. A month, quarter or week stands for its first day."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from babel.dates import get_month_names

from report.data.numerals import FAST_PATH_PROBE_ROWS, matches
from report.data.zones import DATETIME_DTYPE, NAT, TIMEDELTA_DTYPE, ZonedTimes, times_from_pandas

PROBE_TEXTS = 200
"""The distinct texts that show whether a column is worth parsing in full. A judgement: more are surer, and slower."""

# If this many different days of the month all lie after the 12th, it is taken as no coincidence. A judgement: fewer
# would refuse some sound columns, and more would miss the damage in short ones.
_MIN_DAYS_TO_RULE_OUT_CHANCE = 10
_MICROSECONDS_PER_MINUTE = 60_000_000
_TWO_DIGIT_YEAR_PIVOT = 69  # As in strptime, 68 is 2068 and 69 is 1969.

_DAY_AND_TIME = r"(?s)^(?P<day>.*?)(?:(?:t|:|,? +)(?P<time>\d{1,2}:\d\d.*))?$"
_TIME = re.compile(
    r"(?P<hours>[01]?\d|2[0-3]):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r"\s?(?:(?P<am_pm>[ap])\.?\s?m\.?)?"
    r"\s?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<offset_hours>[01]\d):?(?P<offset_minutes>[0-5]\d)?)?"
)
_ZONE_SPELLING = r"[+-]\d\d:?\d\d|[+-]\d\d$|[A-Za-z/_]+"

_YEAR = r"(?P<year>\d{4})"
_LONG_OR_SHORT_YEAR = r"(?P<year>\d{4}|\d\d)"
_RECENT_YEAR = r"(?P<year>(?:19|20)\d\d)"
_QUARTER = r"(?P<quarter>[1-4])"
_MONTH = r"(?P<month>\d\d?)"
_MONTH_NAME = r"(?P<month_name>[^\W\d]{3,})\.?"
_DAY = r"(?P<day>\d\d?)"
_ORDINAL_DAY = rf"{_DAY}(?:st|nd|rd|th)?"
_OPTIONAL_WEEKDAY = r"(?:[^\W\d]+,? )?"
# The patterns are tried in this order, on text in lower case.
_DAY_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        # 2026-03-31
        rf"{_YEAR}(?P<separator>[-/.]){_MONTH}(?P=separator){_DAY}",
        # 31/03/2026 or 03/31/26
        rf"(?P<first>\d\d?)(?P<separator>[-/])(?P<second>\d\d?)(?P=separator){_LONG_OR_SHORT_YEAR}",
        # 31.3.2026 and 31.03.26. Nobody who writes dots puts the month first.
        rf"{_DAY}\.{_MONTH}\.{_YEAR}",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        # 31st march 2026 or 31 de marzo de 2026
        rf"{_OPTIONAL_WEEKDAY}{_ORDINAL_DAY}[-/ ]?(?:de |d['’])?{_MONTH_NAME},?[-/ ]?(?:del? )?{_LONG_OR_SHORT_YEAR}",
        # march 31, 2026
        rf"{_OPTIONAL_WEEKDAY}{_MONTH_NAME}[- ]{_ORDINAL_DAY},?[- ]{_YEAR}",
        # march 2026
        rf"{_MONTH_NAME}(?:[-/ ]| del? ){_YEAR}",
        # mar-26, which is how Excel writes a month
        rf"{_MONTH_NAME}-(?P<year>\d\d)",
        # 2026-mar or 2026-mar-31
        rf"{_YEAR}[-/ ]{_MONTH_NAME}(?:[-/ ]{_DAY})?",
        # 2026-03, 2026m03 and 03/2026
        rf"{_RECENT_YEAR}(?:[-/]|[- ]?m){_MONTH}",
        rf"{_MONTH}[-/]{_RECENT_YEAR}",
        # 2026-q1, q1 2026 and 1q2026, or with t for trimestre
        rf"{_YEAR}[-/ ]?[qt]{_QUARTER}",
        rf"[qt]{_QUARTER}[-/ ]{_YEAR}",
        rf"{_QUARTER}[qt][-/ ]?{_YEAR}",
        # 2026-w14 or 2026-w14-2
        rf"{_YEAR}[-/ ]?w(?P<week>\d\d?)(?:-(?P<weekday>[1-7]))?",
    )
]


@dataclass(frozen=True)
class ParsedDates:
    """The wall-clock time of each text under both orders of day and month. It is NaT where that order is invalid."""

    day_first: np.ndarray
    month_first: np.ndarray
    offsets: np.ndarray | None
    """Each text's offset from UTC, or None if no text states one."""

    @property
    def in_either_order(self) -> np.ndarray:
        """The time with the day first where that is valid, and otherwise with the month first."""
        return np.where(np.isnat(self.day_first), self.month_first, self.day_first)

    @property
    def is_ambiguous(self) -> np.ndarray:
        """A mask of the texts, such as `03/04/2026`, that are different dates under the two orders."""
        # Unlike `!=`, these are false for NaT.
        return np.asarray((self.day_first < self.month_first) | (self.day_first > self.month_first))

    @property
    def evident_orders(self) -> set[str]:
        """The orders, `day` first or `month` first, for which some text is a date under that order alone."""
        fits_day_first = ~np.isnat(self.day_first)
        fits_month_first = ~np.isnat(self.month_first)
        orders = set()
        if (fits_day_first & ~fits_month_first).any():
            orders.add("day")
        if (fits_month_first & ~fits_day_first).any():
            orders.add("month")
        return orders


def parse_dates(texts: pa.Array) -> ParsedDates:
    """Parse each text as a date with an optional time, once with the day first and once with the month first."""
    # Days and times of day are parsed separately, since a million timestamps hold few distinct ones of each.
    groups = pc.extract_regex(pc.utf8_lower(pc.utf8_trim_whitespace(texts)), _DAY_AND_TIME)
    times_of_day = _parse_distinct(groups.field("time"), _parse_time_of_day, TIMEDELTA_DTYPE)
    offsets = _parse_distinct(groups.field("time"), _parse_utc_offset, TIMEDELTA_DTYPE)
    day_first = _parse_distinct(groups.field("day"), partial(_parse_day, day_first=True), DATETIME_DTYPE)
    day_first += times_of_day
    month_first = _parse_distinct(groups.field("day"), partial(_parse_day, day_first=False), DATETIME_DTYPE)
    month_first += times_of_day
    return ParsedDates(day_first, month_first, None if np.isnat(offsets).all() else offsets)


def find_unconverted_dates(texts: pa.Array, parsed: ParsedDates) -> np.ndarray:
    """Return a mask of the texts that a spreadsheet seems to have left alone while it garbled the others.

    A spreadsheet that expects the other order of day and month converts the days up to the 12th, wrongly, and leaves
    the later ones as text. The column then mixes two formats. The mask is all false if there is no sign of that.
    """
    year_months = parsed.in_either_order.astype("datetime64[M]")
    days = (parsed.in_either_order.astype("datetime64[D]") - year_months).astype(int) + 1
    months = year_months.astype(int) % 12 + 1
    for separator in ("[-/]", r"\."):
        is_unconverted = matches(texts, rf"^\d\d?{separator}\d\d?{separator}\d\d")
        if not is_unconverted.any() or not (days[is_unconverted] > 12).all():
            continue
        # A converted date has a day up to 12, and has come to harm only if its day and month differ.
        may_be_swapped = ~is_unconverted & ~parsed.is_ambiguous & (days <= 12) & (days != months)
        splits_at_twelfth = (days[~is_unconverted] <= 12).all()
        # Sound dates in the other format may blur that split. Many texts, all after the 12th, are then proof enough.
        has_many_late_days = len(np.unique(days[is_unconverted])) >= _MIN_DAYS_TO_RULE_OUT_CHANCE
        if may_be_swapped.any() and (splits_at_twelfth or has_many_late_days):
            return is_unconverted
    return np.zeros(len(texts), dtype=bool)


def look_like_dates(texts: pa.Array) -> bool:
    """Return whether at least half of the first texts are dates. This spares identifiers a full parse."""
    head = texts[:PROBE_TEXTS]
    if len(head) == 0:
        return False
    n_invalid = np.isnat(parse_dates(head).in_either_order).sum()
    return bool(2 * n_invalid <= len(head))


def detect_date_orders(columns: Iterable[pa.Array]) -> set[str]:
    """Return the orders, `day` first or `month` first, that are evident in the columns that look like dates."""
    orders: set[str] = set()
    for column in columns:
        texts = column.drop_null().unique()
        if look_like_dates(texts):
            orders |= parse_dates(texts).evident_orders
    return orders


def parse_iso_dates(texts: pa.ChunkedArray) -> ZonedTimes | None:
    """Return a column of ISO 8601 dates, quickly, or None unless all have an offset or all have none."""
    naive_type = pa.timestamp("us")
    utc_type = pa.timestamp("us", "UTC")
    with suppress(pa.ArrowInvalid):
        texts[:FAST_PATH_PROBE_ROWS].cast(naive_type)
        return ZonedTimes(np.asarray(texts.cast(naive_type)))
    with suppress(pa.ArrowInvalid):
        texts[:FAST_PATH_PROBE_ROWS].cast(utc_type)
        instants = np.asarray(texts.cast(utc_type).cast(naive_type))
        without_offsets = pc.replace_substring_regex(texts, r"(Z|[-+]\d\d:?(\d\d)?)$", "")
        local = np.asarray(without_offsets.cast(naive_type))
        return ZonedTimes(local, local - instants)
    return None


def parse_formatted_dates(texts: pa.Array, date_format: str) -> ZonedTimes:
    """Parse texts with a `strptime` format. A text that does not fit it becomes NaT."""
    times = _parse_with_pandas(texts, date_format)
    # pandas 2 reads only the years 1677 to 2262, and so no placeholder such as 9999-12-31. Python reads them all.
    n_misfits = 0
    for position in np.flatnonzero(np.isnat(times.local)):
        try:
            time = datetime.strptime(texts[position].as_py(), date_format)
        except ValueError:
            n_misfits += 1
            if n_misfits == PROBE_TEXTS:  # These are not dates, and Python is slow.
                break
            continue
        times.local[position] = time.replace(tzinfo=None)
        if times.offsets is not None:
            times.offsets[position] = time.utcoffset()
    return times


def _parse_with_pandas(texts: pa.Array, date_format: str) -> ZonedTimes:
    """Return the times that pandas reads with a `strptime` format, in arrays that can be written to."""
    cells = texts.to_pandas()
    if "%z" not in date_format.lower():
        return ZonedTimes(pd.to_datetime(cells, format=date_format, errors="coerce").to_numpy(DATETIME_DTYPE).copy())
    local = np.full(len(cells), NAT)
    offsets = np.full(len(cells), "NaT", TIMEDELTA_DTYPE)
    # pandas keeps the wall clock only of texts that share their zone, so each zone is parsed separately.
    zone_spellings = cells.str.findall(_ZONE_SPELLING).str.join("")
    for _, zone_cells in cells.groupby(zone_spellings):
        times = times_from_pandas(pd.to_datetime(zone_cells, format=date_format, errors="coerce"))
        if times.offsets is not None:
            local[zone_cells.index] = times.local
            offsets[zone_cells.index] = times.offsets
    return ZonedTimes(local, offsets)


def _parse_distinct(texts: pa.Array, parse_text: Callable[[str], Any], dtype: str) -> np.ndarray:
    """Return `parse_text` of each text, calling it only once for each distinct one."""
    encoded = texts.dictionary_encode()
    values = np.array([parse_text(text) for text in encoded.dictionary.to_pylist()], dtype)
    return np.asarray(values[np.asarray(encoded.indices)])


def _parse_time_of_day(text: str) -> int | None:
    """Return the microseconds since midnight, which are 0 for an empty text, or None if the text is no time."""
    match = _TIME.fullmatch(text or "0:00")
    if match is None:
        return None
    hours = int(match["hours"])
    if match["am_pm"]:
        hours %= 12
    if match["am_pm"] == "p":
        hours += 12
    minutes = hours * 60 + int(match["minutes"])
    seconds = float((match["seconds"] or "0").replace(",", "."))
    return minutes * _MICROSECONDS_PER_MINUTE + round(seconds * 1e6)


def _parse_utc_offset(text: str) -> int | None:
    """Return the microseconds by which a time of day says that it is ahead of UTC, or None if it does not say."""
    match = _TIME.fullmatch(text)
    if match is None or not (match["utc"] or match["sign"]):
        return None
    minutes = int(match["offset_hours"] or 0) * 60 + int(match["offset_minutes"] or 0)
    sign = -1 if match["sign"] == "-" else 1
    return sign * minutes * _MICROSECONDS_PER_MINUTE


def _parse_day(text: str, *, day_first: bool) -> date | None:
    """Return the date by the first pattern that fits the text, or None if none fits or there is no such day."""
    for pattern in _DAY_PATTERNS:
        match = pattern.fullmatch(text)
        if match:
            try:
                return _build_date(match.groupdict(), day_first=day_first)
            except (KeyError, ValueError):  # The month's name is unknown, or a number is out of range.
                return None
    return None


def _build_date(groups: dict[str, Any], *, day_first: bool) -> date:
    """Return the date that the named groups of one of `_DAY_PATTERNS` describe."""
    year = int(groups["year"])
    if len(groups["year"]) == 2:
        year += 2000 if year < _TWO_DIGIT_YEAR_PIVOT else 1900
    if "week" in groups:
        return date.fromisocalendar(year, int(groups["week"]), int(groups["weekday"] or 1))
    if "quarter" in groups:
        return date(year, 3 * int(groups["quarter"]) - 2, 1)
    if "first" in groups:
        if day_first:
            return date(year, month=int(groups["second"]), day=int(groups["first"]))
        return date(year, month=int(groups["first"]), day=int(groups["second"]))
    month = _month_numbers()[groups["month_name"]] if "month_name" in groups else int(groups["month"])
    return date(year, month, int(groups.get("day") or 1))


@cache
def _month_numbers() -> dict[str, int]:
    """Return each month's number by its Catalan, Spanish or English name, in full or cut to three or four letters."""
    numbers: dict[str, int] = {}
    for locale in ("ca", "es", "en"):
        for number, name in get_month_names("wide", "stand-alone", locale).items():
            lower_name = name.lower()
            numbers |= dict.fromkeys((lower_name, lower_name[:3], lower_name[:4]), number)
    return numbers
