"""Finding the columns that hold the quarter, the month and the day of a date whose year has a column of its own."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from report.data.grammar import RESERVED_WORDS
from report.dataset.headers import header_words, named_like_period

_MONTH_WORDS = {"month", "mnth", "mon", "mo", "mm", "mes"}
_DAY_WORDS = {"day", "dd", "dom", "dia"}
# These are judgements. Where its header does not say what it is, a part lies within this many columns of the year, and
# each of its possible values has at least this fraction of an equal share of the rows. A count or a rank thins out.
_MAX_DISTANCE = 3
_MIN_FRACTION_OF_EQUAL_SHARE = 0.25


def date_expressions(columns: Mapping[str, pd.Series], year: str, year_expression: str | None = None) -> Iterator[str]:
    """Yield the `date(year, month, day)` expressions that may date the rows, the likeliest first.

    One may still fail to evaluate, because its month is some other text or its day is not in the month.
    `year_expression` gives the full year, if the column `year` does not.
    """
    full_year = year_expression or quote_header(year)
    for month in _parts(columns, year, 12, lambda words: bool(words & _MONTH_WORDS) and not words & _DAY_WORDS):
        for day in _parts(columns, month, 31, lambda words: bool(words & _DAY_WORDS) and "week" not in words):
            if columns[day].dtype.kind == "f" and columns[day].max() > 7:  # Otherwise it is the day of the week.
                yield f"date({full_year}, {quote_header(month)}, {quote_header(day)})"
        yield f"date({full_year}, {quote_header(month)}, 1)"


def quarter_expressions(columns: Mapping[str, pd.Series], year: str, year_expression: str) -> Iterator[str]:
    """Yield the expressions that may give the first day of each row's quarter, from a number or a text such as `Q3`."""
    for quarter in _parts(columns, year, 4, lambda words: named_like_period(" ".join(words))):
        if columns[quarter].nunique() == 4:
            month = f"3 * {quote_header(quarter)} - 2" if columns[quarter].dtype.kind == "f" else quote_header(quarter)
            yield f"date({year_expression}, {month}, 1)"


def _parts(
    columns: Mapping[str, pd.Series], anchor: str, n_values: int, is_named_so: Callable[[set[str]], bool]
) -> list[str]:
    """Return the two likeliest columns to hold a part of a date that runs from 1 to `n_values`, near `anchor`."""
    anchor_position = list(columns).index(anchor)
    ranked = []
    for position, (name, column) in enumerate(columns.items()):
        distance = abs(position - anchor_position)
        is_named = is_named_so(set(header_words(name)))
        if not distance or not (is_named or distance <= _MAX_DISTANCE):
            continue
        shares = column.value_counts(normalize=True)
        if column.dtype.kind == "M" or not 0 < len(shares) <= n_values:
            continue
        if column.dtype.kind == "f" and not shares.index.isin(range(1, n_values + 1)).all():
            continue
        if is_named or (len(shares) == n_values and shares.min() >= _MIN_FRACTION_OF_EQUAL_SHARE / n_values):
            ranked.append((not is_named, distance, name))
    return [name for *_, name in sorted(ranked)[:2]]


def quote_header(header: str) -> str:
    """Return a header as an expression must spell it."""
    is_plain = header.isidentifier() and header.lower() not in RESERVED_WORDS
    return header if is_plain else f"`{header}`"
