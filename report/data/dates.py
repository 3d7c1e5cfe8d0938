"""Dates as people write them. A month, quarter or week stands for its first day."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from babel.dates import get_month_names

from report.data.numerals import matches
from report.data.zones import MOMENT, OFFSET, Times, of_stamps

NAT = np.datetime64("NaT", "us")

_DAY_AND_TIME = r"^(?P<day>.*?)(?:(?:t|:|,? +)(?P<time>\d{1,2}:\d\d.*))?$"
_TIME = re.compile(
    r"(?P<h>[01]?\d|2[0-3]):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))?\s?(?:(?P<half>[ap])\.?\s?m\.?)?"
    r"\s?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_h>[01]\d):?(?P<zone_m>[0-5]\d)?)?"
)
_ZONE_WORDS = r"[+-]\d\d:?\d\d|[+-]\d\d$|[A-Za-z/_]+"
_FEWEST_TELLING_DAYS = 10
_YEAR, _NAME = r"(?P<y>\d{4})", r"(?P<name>[^\W\d]{3,})\.?"
_ANY_YEAR = r"(?P<y>\d{4}|\d\d)"
_DAYS = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)",
        rf"(?P<a>\d\d?)(?P<mark>[-/])(?P<b>\d\d?)(?P=mark){_ANY_YEAR}",
        rf"(?P<d>\d\d?)\.(?P<m>\d\d?)\.{_YEAR}",  # Nobody who writes dots puts the month first.
        r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)",
        rf"(?:[^\W\d]+,? )?(?P<d>\d\d?)(?:st|nd|rd|th)?[-/ ]?(?:de |d['’])?{_NAME},?[-/ ]?(?:del? )?{_ANY_YEAR}",
        rf"(?:[^\W\d]+,? )?{_NAME}[- ](?P<d>\d\d?)(?:st|nd|rd|th)?,?[- ]{_YEAR}",
        rf"{_NAME}(?:[-/ ]| del? ){_YEAR}",
        rf"{_NAME}-(?P<y>\d\d)",  # Excel's way with months.
        rf"{_YEAR}[-/ ]{_NAME}(?:[-/ ](?P<d>\d\d?))?",
        r"(?P<y>(?:19|20)\d\d)(?:[-/]|[- ]?m)(?P<m>\d\d?)",
        r"(?P<m>\d\d?)[-/](?P<y>(?:19|20)\d\d)",
        rf"{_YEAR}[-/ ]?[qt](?P<q>[1-4])",
        rf"[qt](?P<q>[1-4])[-/ ]{_YEAR}",
        rf"(?P<q>[1-4])[qt][-/ ]?{_YEAR}",
        rf"{_YEAR}[-/ ]?w(?P<w>\d\d?)(?:-(?P<weekday>[1-7]))?",
    )
]


@dataclass(frozen=True)
class Dates:
    """Each text's wall clock under either order of day and month, NaT where it has none."""

    day_first: np.ndarray
    month_first: np.ndarray
    offsets: np.ndarray | None

    @property
    def either(self) -> np.ndarray:
        return np.where(np.isnat(self.day_first), self.month_first, self.day_first)

    @property
    def ambiguous(self) -> np.ndarray:
        return np.asarray((self.day_first < self.month_first) | (self.day_first > self.month_first))

    @property
    def orders(self) -> set[str]:
        """`day` or `month` where some text can only be read with that one first."""
        day, month = ~np.isnat(self.day_first), ~np.isnat(self.month_first)
        return {order for order, only in (("day", day & ~month), ("month", month & ~day)) if only.any()}


def read_dates(texts: pa.Array) -> Dates:
    """Days and times are read apart, since a million moments hold few distinct ones of each."""
    parts = pc.extract_regex(pc.utf8_lower(pc.utf8_trim_whitespace(texts)), "(?s)" + _DAY_AND_TIME)
    times = _each(parts.field("time"), _time, OFFSET)
    offsets = _each(parts.field("time"), _offset, OFFSET)
    return Dates(
        _each(parts.field("day"), lambda text: _day(text, day_first=True), MOMENT) + times,
        _each(parts.field("day"), lambda text: _day(text, day_first=False), MOMENT) + times,
        None if np.isnat(offsets).all() else offsets,
    )


def half_converted(texts: pa.Array, read: Dates) -> np.ndarray:
    """Which texts a spreadsheet seems to have left alone while it swapped day and month in the others.

    One that expects the other order converts the days up to 12, wrongly, and can make nothing of the rest.
    """
    days, months = read.either.astype("datetime64[D]"), read.either.astype("datetime64[M]")
    day, month = (days - months).astype(int) + 1, months.astype(int) % 12 + 1
    for mark in ("[-/]", r"\."):
        left = matches(texts, rf"^\d\d?{mark}\d\d?{mark}\d\d")
        swappable = ~left & ~read.ambiguous & (day <= 12) & (day != month)
        # Sound dates may stand beside the converted ones, but so many texts do not all pass the 12th by chance.
        telling = (day[~left] <= 12).all() or len(np.unique(day[left])) >= _FEWEST_TELLING_DAYS
        if left.any() and (day[left] > 12).all() and swappable.any() and telling:
            return left
    return np.zeros(len(texts), dtype=bool)


def seem_dates(texts: pa.Array) -> bool:
    """Whether half of the first few are dates: spares a column of identifiers the full reading."""
    head = texts[:200]
    return len(head) > 0 and bool(2 * np.isnat(read_dates(head).either).sum() <= len(head))


def orders_in(columns: Iterable[pa.Array]) -> set[str]:
    distinct = (texts.drop_null().unique() for texts in columns)
    return {order for texts in distinct if seem_dates(texts) for order in read_dates(texts).orders}


def iso_dates(texts: pa.ChunkedArray) -> Times | None:
    """The quick way for dates as programs write them."""
    plain, zoned = pa.timestamp("us"), pa.timestamp("us", "UTC")
    with suppress(pa.ArrowInvalid):
        texts[:1000].cast(plain)
        return Times(np.asarray(texts.cast(plain)))
    with suppress(pa.ArrowInvalid):
        texts[:1000].cast(zoned)
        instants = np.asarray(texts.cast(zoned).cast(plain))
        local = np.asarray(pc.replace_substring_regex(texts, r"(Z|[-+]\d\d:?(\d\d)?)$", "").cast(plain))
        return Times(local, local - instants)
    return None


def formatted_dates(texts: pa.Array, date_format: str) -> Times:
    cells = texts.to_pandas()
    if "%z" not in date_format.lower():
        return of_stamps(pd.to_datetime(cells, format=date_format, errors="coerce"))
    local, offsets = np.full(len(cells), NAT), np.full(len(cells), "NaT", OFFSET)
    # pandas keeps the wall clock only of texts that share their zone.
    for _, alike in cells.groupby(cells.str.findall(_ZONE_WORDS).str.join("")):
        own = of_stamps(pd.to_datetime(alike, format=date_format, errors="coerce"))
        if own.offsets is not None:
            local[alike.index], offsets[alike.index] = own.local, own.offsets
    return Times(local, offsets)


def _each(texts: pa.Array, read: Callable[[str], Any], dtype: str) -> np.ndarray:
    encoded = texts.dictionary_encode()
    values = np.array([read(text) for text in encoded.dictionary.to_pylist()], dtype)
    return np.asarray(values[np.asarray(encoded.indices)])


def _time(text: str) -> int | None:
    """Microseconds from midnight."""
    if not (time := _TIME.fullmatch(text or "0:00")):
        return None
    hours = int(time["h"]) % 12 + 12 * (time["half"] == "p") if time["half"] else int(time["h"])
    return (hours * 60 + int(time["m"])) * 60_000_000 + round(float((time["s"] or "0").replace(",", ".")) * 1e6)


def _offset(text: str) -> int | None:
    """Microseconds ahead of UTC."""
    if not (time := _TIME.fullmatch(text)) or not (time["utc"] or time["sign"]):
        return None
    minutes = int(time["zone_h"] or 0) * 60 + int(time["zone_m"] or 0)
    return (-minutes if time["sign"] == "-" else minutes) * 60_000_000


def _day(text: str, *, day_first: bool) -> date | None:
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DAYS)), None)
    if match is None:
        return None
    part = match.groupdict()
    year = int(part["y"])
    if len(part["y"]) == 2:
        year += 2000 if year < 69 else 1900  # As strptime has it.
    if "a" in part:
        part["d"], part["m"] = (part["a"], part["b"]) if day_first else (part["b"], part["a"])
    try:
        if "w" in part:
            return date.fromisocalendar(year, int(part["w"]), int(part["weekday"] or 1))
        if "q" in part:
            return date(year, 3 * int(part["q"]) - 2, 1)
        return date(year, _months()[part["name"]] if "name" in part else int(part["m"]), int(part.get("d") or 1))
    except (KeyError, ValueError):
        return None


@cache
def _months() -> dict[str, int]:
    months: dict[str, int] = {}
    for locale in ("ca", "es", "en"):
        for number, name in get_month_names("wide", "stand-alone", locale).items():
            months |= dict.fromkeys((name.lower(), name.lower()[:3], name.lower()[:4]), number)
    return months
