"""Write numbers, money, dates and the user's own texts in the manner of one language."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Literal, TypeVar

from babel import Locale
from babel.dates import format_date, format_skeleton
from babel.lists import format_list
from babel.numbers import format_decimal, get_currency_precision, get_currency_symbol
from babel.units import format_unit

from report.language.catalogues import base_language
from report.results import TimeSpan
from report.results.base import Estimate, Language, Text, TimePoint, TimeUnit

_T = TypeVar("_T")

NBSP = "\u00a0"
"""The no-break space."""

Notation = Literal["text", "count", "cost", "price", "share", "ratio", "number", "exact", "moment"]
"""The ways to write a value.

A "cost" is a total on the headline's scale, and a "price" is any other money. A "share" is written as a percentage,
an "exact" number with every digit, and a "moment" as a date or as a period's number.
"""

# The English of the documents is British, and so are its dates and lists.
_PROSE_LOCALES = {"en": "en-GB"}
# The CLDR skeleton of a date such as "31 Jan 2026".
_DAY_SKELETON = "yMMMd"

# These limits are judgements of when further digits are more clutter than information.
_MAX_PLAIN_EXPONENT = 17
_MAX_PLAIN_DECIMAL_PLACES = 12
_MAX_PERCENT_DECIMAL_PLACES = 6
_MIN_AMOUNT_WITHOUT_CENTS = 1000


def join_sentences(*sentences: str | None) -> str:
    """Return the sentences that are not empty or None, with a space between them."""
    return " ".join(sentence for sentence in sentences if sentence)


def capitalise(text: str) -> str:
    """Return the text with a capital first letter. Unlike `str.capitalize`, this leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def decimal_places(value: float, significant: int = 3) -> int:
    """Return the decimal places that show so many significant digits. As for `round`, -1 means tens.

    >>> decimal_places(0.01234), decimal_places(12345)
    (4, -2)
    """
    if not value:
        return 0
    return significant - 1 - math.floor(math.log10(abs(value)))


def supported_decimal_places(estimate: Estimate) -> int:
    """Return the decimal places that an estimate's interval supports: the last is at most a tenth of its width.

    An estimate without an interval gets two significant digits. Both rules are this project's own.
    """
    if estimate.low is None or estimate.high is None or estimate.high <= estimate.low:
        return decimal_places(estimate.number, 2)
    return decimal_places((estimate.high - estimate.low) / 10, 1)


def round_estimate(estimate: Estimate) -> Estimate:
    """Return the estimate rounded to the places that its interval supports.

    The ends of the interval are rounded outwards, and nothing is rounded to zero.
    """
    digits = supported_decimal_places(estimate)
    return Estimate(
        value=_round_with(round, estimate.value, digits),
        low=_round_with(math.floor, estimate.low, digits),
        high=_round_with(math.ceil, estimate.high, digits),
    )


def _round_with(to_integer: Callable[[float], int], value: float | None, min_digits: int) -> float | None:
    """Round to `min_digits` places, or more to keep one significant digit, in the direction of `to_integer`."""
    if not value:
        return value
    digits = max(min_digits, decimal_places(value, 1))
    factor = 10.0**digits
    # Without the inner rounding, an error in the last bit could move a floor or a ceiling by a whole step.
    steps = to_integer(round(value * factor, 9))
    return round(steps / factor, digits)


def _percent_places(percent: float) -> int:
    """Return the decimal places for a percentage: one, or more to tell it from 0 or 100, or none if they are zeros.

    >>> _percent_places(12.34), _percent_places(99.996), _percent_places(50.02)
    (1, 3, 0)
    """
    distance_to_bound = min(abs(percent), abs(100 - percent))
    digits = 0
    if distance_to_bound > 1e-9:
        digits = min(_MAX_PERCENT_DECIMAL_PLACES, max(1, decimal_places(distance_to_bound, 1)))
    if round(percent, digits) == round(percent):
        return 0
    return digits


@dataclass(frozen=True)
class Formats:
    """Writes values as text for one language and currency. `digits` is always a number of decimal places."""

    language: Language
    currency: str
    """The ISO 4217 code, such as "EUR"."""
    display_names: Mapping[str, Text] = field(default_factory=dict)
    """The user's names for columns, values, segments and scenarios."""

    @cached_property
    def _number_locale(self) -> Locale:
        return Locale.parse(self.language, sep="-")

    @cached_property
    def _prose_locale(self) -> Locale:
        return Locale.parse(_PROSE_LOCALES.get(self.language, self.language), sep="-")

    # Numbers

    def number(self, value: float, digits: int | None = None) -> str:
        """Return a number, by default with at least three significant digits and no trailing zeros."""
        if digits is None:
            digits = max(0, decimal_places(value))
            pattern = "#,##0." + "#" * digits
        else:
            pattern = "#,##0." + "0" * digits
        # Adding zero turns −0.0 into 0.0.
        decimal = Decimal(repr(float(round(value, digits)) + 0.0))
        if decimal.adjusted() > _MAX_PLAIN_EXPONENT or digits > _MAX_PLAIN_DECIMAL_PLACES:
            return self.exact(float(f"{value:.3g}"))  # Huge and tiny numbers come out in scientific notation.
        return format_decimal(decimal, pattern.rstrip("."), self._number_locale).replace("-", "−")

    def count(self, value: float) -> str:
        """Return a number with no decimal places."""
        return self.number(value, 0)

    def exact(self, value: float) -> str:
        """Return a number with every digit, so that a threshold typed from the page gives the counts on the page."""
        decimal_mark = self._number_locale.number_symbols["latn"]["decimal"]
        text = repr(float(value) + 0.0).removesuffix(".0")
        return text.replace(".", decimal_mark).replace("-", "−")

    def share(self, value: float, digits: int | None = None) -> str:
        """Return a fraction as a percentage. By default it reads 0% or 100% only if it is, to six decimal places."""
        percent = value * 100
        if digits is None:
            digits = _percent_places(percent)
        # Some languages put a space before the sign, and some put the sign first.
        pattern = self._number_locale.percent_formats[None]
        return f"{pattern.prefix[0]}{self.number(percent, digits)}{pattern.suffix[0]}"

    # Money

    @cached_property
    def currency_symbol(self) -> str:
        """The symbol, such as "€", or the code of a currency that has none in this language."""
        return get_currency_symbol(self.currency, self._number_locale)

    @cached_property
    def symbol_comes_first(self) -> bool:
        """Whether this language writes the currency's symbol before the number."""
        return bool(self._number_locale.currency_formats["standard"].pattern.startswith("¤"))

    @cached_property
    def fraction_places(self) -> int:
        """The decimal places of an amount that is not whole: 2, or 3 in a currency that has thousandths."""
        return max(2, get_currency_precision(self.currency))

    def money(self, value: float, digits: int | None = None) -> str:
        """Return an amount with the currency's symbol, such as "€1,205" or "1.205 €"."""
        if digits is None:
            digits = self._money_places(value)
        number = self.number(value, digits)
        symbol = self.currency_symbol
        if not self.symbol_comes_first:
            return f"{number}{NBSP}{symbol}"
        sign = "−" if number.startswith("−") else ""
        space = NBSP if symbol[-1].isalpha() else ""
        return f"{sign}{symbol}{space}{number.removeprefix('−')}"

    def _money_places(self, value: float) -> int:
        """Return 0 for a whole or large amount, or else the currency's places, or more to show two significant digits.

        Places beyond `fraction_places` are dropped if they are all zeros.
        """
        if abs(value) >= _MIN_AMOUNT_WITHOUT_CENTS or round(value, 9) == round(value):
            return 0
        digits = max(get_currency_precision(self.currency), decimal_places(value, 2))
        if digits > self.fraction_places and round(value, self.fraction_places) == round(value, digits):
            return self.fraction_places
        return digits

    # Time

    def long_date(self, value: date) -> str:
        """Return a date in full, such as "31 January 2026"."""
        return format_date(value, "long", self._prose_locale)

    def duration(self, count: int, unit: TimeUnit | Literal["second", "minute"]) -> str:
        """Return a length of time, such as "3 weeks"."""
        return format_unit(count, f"duration-{unit}", locale=self._prose_locale)

    def moment(self, value: TimePoint, skeleton: str = _DAY_SKELETON) -> str:
        """Return an ISO date in short form, or a period's number as it is.

        `skeleton` names the fields to show, as in Babel's `format_skeleton`. The default adds any time of day.
        """
        if not isinstance(value, str):
            return self.exact(value)
        timestamp = datetime.fromisoformat(value)
        text = format_skeleton(skeleton, timestamp.replace(tzinfo=None), locale=self._prose_locale)
        if skeleton == _DAY_SKELETON and (timestamp.hour or timestamp.minute):
            return f"{text} {timestamp:%H:%M}"
        return text

    def span(self, span: TimeSpan, skeleton: str = _DAY_SKELETON) -> str:
        """Return a range of dates or of periods, or just one if both ends read the same. See `moment`."""
        first = self.moment(span.first, skeleton).replace(" ", NBSP)
        last = self.moment(span.last, skeleton).replace(" ", NBSP)
        if first == last:
            return first
        # Dates are long, so a line may break after the dash between them.
        space = " " if isinstance(span.first, str) else NBSP
        return f"{first}{NBSP}–{space}{last}"

    # The user's words

    def _in_this_language(self, values: Mapping[Language, _T]) -> _T | None:
        """Return the value for this locale, or else for its language without a region, or None."""
        return values.get(self.language) or values.get(base_language(self.language))

    def user_text(self, text: Text | None) -> str:
        """Return a text of the config in this language, or else in the first language that it is given in."""
        if isinstance(text, dict):
            return self._in_this_language(text) or next(iter(text.values()), "")
        return text or ""

    def display_name(self, name: str) -> str:
        """Return the user's name for a column, value, segment or scenario, or `name` itself if there is none."""
        return self.user_text(self.display_names.get(name)) or name

    def join_list(self, items: Iterable[str]) -> str:
        """Return the items as "a, b and c"."""
        return format_list(list(items), locale=self._prose_locale)

    def join_alternatives(self, items: Iterable[str]) -> str:
        """Return the items as "a, b or c"."""
        return format_list(list(items), "or", locale=self._prose_locale)
