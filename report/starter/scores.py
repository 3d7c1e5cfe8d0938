"""Columns that hold the output of a model that exists already."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.cases.columns import words
from report.data import Table, label_key

_WORDS = {"p", "pred", "prob", "proba", "probability", "score", "yhat", "forecast", "propensity"}
_FAMILIES = {"model", "logistic", "logit", "knn", "tree", "forest", "svm", "xgb", "xgboost", "lgbm", "lightgbm"}
_STEMS = ("predic", "previs", "probab", "puntuaci")
_CORRELATION = 0.3


@dataclass(frozen=True)
class Scores:
    single: list[str]
    """By their names and their values."""
    by_class: dict[str, str]
    """A probability for each class, which together are one model."""
    possible: list[str]
    """By their values alone, so they stay features."""

    @property
    def columns(self) -> list[str]:
        return [*self.single, *self.by_class.values()]


def scores(table: Table, columns: dict[str, pd.Series], classes: list[str], positives: pd.Series | None) -> Scores:
    """`positives` is the target as 0 and 1, where it has two classes."""
    shares = [name for name, column in columns.items() if _holds_shares(column)]
    own = {label: [name for name in shares if _named_after(name, label)] for label in classes}
    by_class = {label: names[0] for label, names in own.items()} if all(len(n) == 1 for n in own.values()) else {}
    others = [name for name in columns if name not in by_class.values()]
    single = [name for name in others if _named_like_output(name) and _holds_the_like(table, name, classes)]
    if positives is None:
        return Scores(single, by_class, [])
    shares = [name for name in shares if name in others]
    following = [name for name in shares if _follows(columns[name], positives)]
    single += [
        name for name in shares if _named_like_output(name) or (name in following and _FAMILIES & set(words(name)))
    ]
    return Scores(single, by_class, [name for name in following if name not in single])


def _named_like_output(name: str) -> bool:
    return any(word in _WORDS or word.startswith(_STEMS) for word in words(name))


def _named_after(name: str, label: str) -> bool:
    """`bad`, `p_bad` and `.pred_bad` are all named after the class `bad`."""
    ending = words(label)
    return label_key(name) == label_key(label) or (_named_like_output(name) and words(name)[-len(ending) :] == ending)


def _holds_the_like(table: Table, name: str, classes: list[str]) -> bool:
    """Whether the column holds what the target does: its labels, or quantities."""
    if not classes:
        return table.kind(name) == "number" and not {"p", "score"} & set(words(name))
    labels = table.labels(name).categories
    return len(labels) <= len(classes) and set(map(label_key, labels)) <= set(map(label_key, classes))


def _holds_shares(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "f" and column.min() >= 0 and column.max() <= 1 and column.nunique() > 2)


def _follows(column: pd.Series, positives: pd.Series) -> bool:
    with np.errstate(all="ignore"):
        return bool(column.corr(positives, min_periods=3) >= _CORRELATION)
