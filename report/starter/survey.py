"""What a table seems to hold: the kind of study, the class to act on, and the columns that are not plain features."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.data import Table, label_key
from report.errors import InputError, keyed
from report.predict.columns import is_identifier, named_like_identifier, words
from report.predict.forecast.calendar import Calendar, calendar_of

_AFFIRMATIVE = {"1", "true", "yes", "y", "sí", "si"}
_PERIOD_WORDS = {"day", "week", "month", "quarter", "year", "period", "setmana", "semana", "mes", "trimestre"}
_SERIES_WORDS = {"series", "store", "shop", "item", "sku", "product", "site", "dept"}
_PREDICTION_WORDS = {"p", "pred", "prob", "proba", "probability", "score", "yhat", "forecast", "propensity"}
_PREDICTION_STEMS = ("predic", "previs", "probab", "puntuaci")
# Whole numbers with no more values than this are grades, such as stars.
_MOST_GRADES = 10
_FEWEST_PERIODS = 24
_SCORE_CORRELATION = 0.3


@dataclass(frozen=True)
class Timeline:
    """One row for each period of each series."""

    time: str
    series: list[str]
    calendar: Calendar
    periods: int


@dataclass(frozen=True)
class Survey:
    target: str
    rows: int
    classes: dict[str, int]
    """The rows of each class; empty where the target is a quantity."""
    positive: str | None
    identifiers: list[str]
    groups: list[str]
    dates: list[str]
    predictions: list[str]
    """By their names and their values, another model's output."""
    possible_scores: list[str]
    """By their values alone."""
    unreadable: dict[str, str]
    features: list[str]
    timeline: Timeline | None


def survey(table: Table, target: str, *, kind: str | None, positive: str | None) -> Survey:
    with keyed("target"):
        target = table.resolve(target)
        classes = _classes(table, target, kind)
    if positive is None and len(classes) == 2:
        positive = min(classes, key=lambda label: (label_key(label) not in _AFFIRMATIVE, classes[label]))
    columns, unreadable = {}, {}
    for name in (name for name in table.names if name != target):
        try:
            if table.kind(name) != "empty":
                columns[name] = table.column(name)
        except InputError as error:
            unreadable[name] = str(error)

    identifiers = [name for name, column in columns.items() if is_identifier(name, column)]
    named = [name for name in columns if _named_like_prediction(name) and name not in identifiers]
    if positive is None:
        predictions, scores = [name for name in named if _holds_the_like(table, name, classes)], []
    else:
        truth = pd.Series(table.labels(target)).map(lambda label: label_key(label) == label_key(positive), "ignore")
        shares = [name for name, column in columns.items() if _holds_shares(column)]
        predictions = [name for name in named if name in shares or _holds_the_like(table, name, classes)]
        scores = [name for name in shares if name not in named and _follows(columns[name], truth.astype(float))]
    return Survey(
        target=target,
        rows=len(table),
        classes=classes,
        positive=positive,
        identifiers=identifiers,
        groups=[name for name, column in columns.items() if _holds_groups(name, column)],
        dates=[name for name in columns if table.kind(name) == "date"],
        predictions=predictions,
        possible_scores=scores,
        unreadable=unreadable,
        features=[name for name in columns if name not in identifiers and name not in predictions],
        timeline=None if classes or kind == "regression" else _timeline(table, columns),
    )


def _classes(table: Table, target: str, kind: str | None) -> dict[str, int]:
    if kind in ("regression", "forecast"):
        table.numbers(target)
        return {}
    if kind is None and table.kind(target) == "date":
        raise InputError(f"{target!r} holds dates. Name the column that a model should predict.")
    if kind is None and table.kind(target) == "number":
        distinct = table.column(target).dropna().unique()
        are_grades = len(distinct) <= min(_MOST_GRADES, len(table) / 10) and not (distinct % 1).any()
        if len(distinct) > 2 and not are_grades:
            return {}
    counts = pd.Series(table.labels(target)).value_counts(sort=False)
    if len(counts) < 2:
        found = f"only the value {counts.index[0]!r}" if len(counts) else "no values"
        raise InputError(f"{target!r} has {found}. Name a column whose values differ, or export more rows.")
    return {str(label): int(count) for label, count in counts.items()}


def _named_like_prediction(name: str) -> bool:
    return any(word in _PREDICTION_WORDS or word.startswith(_PREDICTION_STEMS) for word in words(name))


def _holds_the_like(table: Table, name: str, classes: dict[str, int]) -> bool:
    """Whether the column holds what the target does: its labels, or quantities."""
    if not classes:
        return table.kind(name) == "number" and not {"p", "score"} & set(words(name))
    labels = table.labels(name).categories
    return len(labels) <= len(classes) and set(map(label_key, labels)) <= set(map(label_key, classes))


def _holds_shares(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "f" and column.min() >= 0 and column.max() <= 1 and column.nunique() > 2)


def _follows(column: pd.Series, truth: pd.Series) -> bool:
    with np.errstate(all="ignore"):
        return bool(column.corr(truth, min_periods=3) >= _SCORE_CORRELATION)


def _holds_groups(name: str, column: pd.Series) -> bool:
    """Many values, each of which may come back: customers, and not orders."""
    is_text, distinct = isinstance(column.dtype, pd.CategoricalDtype), column.nunique()
    names_things = named_like_identifier(name) or (is_text and distinct >= max(100, column.count() / 20))
    return bool(names_things and 20 <= distinct <= 0.95 * column.count())


def _timeline(table: Table, columns: dict[str, pd.Series]) -> Timeline | None:
    times = [name for name in columns if table.kind(name) == "date"]
    times += [name for name in columns if table.kind(name) == "number" and _PERIOD_WORDS & set(words(name))]
    keys = [
        name
        for name in columns
        if table.kind(name) == "text" or named_like_identifier(name) or name.lower() in _SERIES_WORDS
    ]
    frame = pd.DataFrame(columns, copy=False)
    for time in times:
        dated, series = frame[frame[time].notna()], [name for name in keys if name != time]
        if dated.duplicated([time, *series]).any():
            continue
        for name in sorted(series, key=lambda name: -dated[name].nunique()):
            fewer = [other for other in series if other != name]
            series = series if dated.duplicated([time, *fewer]).any() else fewer
        codes = dated.groupby(series, dropna=False).ngroup().to_numpy() if series else np.zeros(len(dated), dtype=int)
        order = np.lexsort((dated[time].to_numpy(), codes))
        moments, codes, periods = dated[time].to_numpy()[order], codes[order], int(np.median(np.bincount(codes)))
        with suppress(InputError):  # The times are not evenly spaced.
            calendar = calendar_of(moments, codes)
            steps = np.diff(calendar.positions(moments))[np.diff(codes) == 0]
            if periods >= _FEWEST_PERIODS and np.mean(steps == 1) >= 0.9:
                return Timeline(time, series, calendar, periods)
    return None
