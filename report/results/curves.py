"""The curves that explain one model: how its main features act, and how it gains from more training rows."""

from typing import Literal

from report.results.base import CaseCount, Estimate, Record, Total


class PartialDependence(Record):
    """The subject's mean prediction when one feature is set to each of a few values, and the others are left alone."""

    type: Literal["number", "text", "date"]
    """The type of the feature."""
    x: list[float] | list[str]
    """The feature's values: numbers or ISO dates in ascending order, or the commonest categories. None is the value of
    a single row."""
    y: list[float]
    """The mean prediction at each value. With several classes or arms, it is that of the one that moves most."""
    by_class: dict[str, list[float]] = {}
    """With several classes or arms, the mean predictions of up to four, by label. Every feature has the same ones."""


class LearningPoint(Record):
    """What a model costs when it is fitted on some of the training rows, scaled to the number of test rows."""

    rows: CaseCount
    """The number of rows that it was fitted on, as a mean over the folds."""
    training_cost: Total[float]
    """Its cost on those rows."""
    validation_cost: Total[float]
    """Its cost on the rows that the folds hold out, which are the same at every size."""
    gain: Total[Estimate | None] = None
    """The fall in `validation_cost` from the point before, which has half the rows, with its 95% interval."""
