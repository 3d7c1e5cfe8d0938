"""Finding the columns that hold the output of a model that exists already. The rules are this project's own.

A *scorecard* gives a score in points, as a credit bureau does, and not a probability.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.data import Table, label_key
from report.dataset.columns import has_more_values_than
from report.dataset.headers import header_matches, header_words
from report.errors import InputError

_OUTPUT_WORDS = {"p", "pred", "prob", "proba", "probability", "score", "yhat", "forecast", "propensity", "confidence"}
_OUTPUT_WORD_PREFIXES = ("predic", "previs", "probab", "puntuaci")
# These output words do not suggest a predicted quantity.
_SCORE_ONLY_WORDS = {"p", "score", "confidence"}
_MODEL_WORDS = {"model", "logistic", "logit", "knn", "tree", "forest", "svm", "xgb", "xgboost", "lgbm", "lightgbm"}
_SCORECARD_NAME = r"score|\bpoints\b|\bpunt(s|os|uaci)|\bfico\b"

# The thresholds are judgements. Looser ones would find more outputs, and take more features for outputs.
# A column must correlate this much with a class for its values to suggest a model.
_MIN_CORRELATION = 0.3
# Less is enough if the column's name suggests a score already.
_MIN_CORRELATION_IF_NAMED = _MIN_CORRELATION / 2
# A scorecard counts as a model only if the table has at most this many ordinary columns.
_MAX_COLUMNS_BESIDE_SCORECARD = 2
# Probabilities that were rounded on export may miss a sum of 1 by this much.
_SUM_TOLERANCE = 0.03


@dataclass(frozen=True)
class ScoreColumns:
    """The columns that seem to hold a model's output, by how they can be used."""

    single: list[str]
    """The columns that are each one model's whole output, to judge by both their names and their values."""
    by_class: dict[str, dict[str, str]]
    """The models that have a column for each class: by the prefix of the columns' names, and then by class."""
    possible: list[str]
    """The columns that may be outputs, but on weaker evidence. They stay features."""
    doubtful: dict[str, str]
    """The outputs that may not be the score of the positive class, each with the reason."""
    reversed_scorecards: Sequence[str] = ()
    """The scores in points that are lower for the positive class."""

    @property
    def usable(self) -> list[str]:
        """Return the columns that can be evaluated as models."""
        class_columns = [name for columns in self.by_class.values() for name in columns.values()]
        return [*self.single, *class_columns]

    @property
    def all_outputs(self) -> list[str]:
        """Return the columns that must not be features, whether they are usable or not."""
        return [*self.usable, *self.doubtful]


@dataclass(frozen=True)
class _Candidates:
    """The columns of a table, grouped by what can be told without knowing the positive class."""

    probability_lists: list[str]
    by_class: dict[str, dict[str, str]]
    remaining: list[str]
    """The columns that are in neither of the above. The fields below are drawn from these."""
    predictions: list[str]
    """The columns that are named like an output, and hold the target's labels or, like it, quantities."""
    probabilities: list[str]
    """The columns whose values could be probabilities."""
    named_probabilities: list[str]
    """The probabilities that are also named like an output."""


def find_score_columns(
    table: Table, columns: dict[str, pd.Series], class_indicators: dict[str, pd.Series], positive: str | None
) -> ScoreColumns:
    """Return those of `columns` that seem to hold a model's output.

    `class_indicators` has, for each class, a column of 1 in its rows and 0 in the others. It is empty for a quantity.
    """
    classes = list(class_indicators)
    candidates = _group_candidates(table, columns, class_indicators)
    if not classes:
        return ScoreColumns(single=candidates.predictions, by_class={}, possible=[], doubtful={})

    evident_outputs = candidates.predictions + candidates.probability_lists
    possible_predictions = [
        name
        for name in candidates.remaining
        if name not in candidates.predictions and _repeats_class_labels(table, name, classes)
    ]
    if positive is None or len(classes) > 2:
        doubtful = dict.fromkeys(candidates.named_probabilities, "is one score, and there are several classes")
        return ScoreColumns(evident_outputs, candidates.by_class, possible=possible_predictions, doubtful=doubtful)

    is_positive = class_indicators[positive]
    return _binary_score_columns(table, columns, candidates, possible_predictions, is_positive)


def holds_probability_lists(table: Table, name: str, n_classes: int) -> bool:
    """Return whether each cell of a column lists a probability for each class."""
    with suppress(InputError):
        values = table.number_lists(name)
        if values is not None and values.shape[1] == n_classes:
            return bool(np.nanmin(values) >= 0 and np.nanmax(np.abs(values.sum(axis=1) - 1)) < _SUM_TOLERANCE)
    return False


def _group_candidates(
    table: Table, columns: dict[str, pd.Series], class_indicators: dict[str, pd.Series]
) -> _Candidates:
    classes = list(class_indicators)
    probability_lists = [name for name in columns if holds_probability_lists(table, name, len(classes))]
    by_class = _find_class_score_sets(columns, class_indicators)
    classified = set(probability_lists)
    for column_by_class in by_class.values():
        classified.update(column_by_class.values())
    remaining = [name for name in columns if name not in classified]
    named_like_output = list(filter(_is_named_like_output, remaining))
    probabilities = [name for name in remaining if _holds_probabilities(columns[name])]
    return _Candidates(
        probability_lists=probability_lists,
        by_class=by_class,
        remaining=remaining,
        predictions=[name for name in named_like_output if _holds_values_like_target(table, name, classes)],
        probabilities=probabilities,
        named_probabilities=list(filter(_is_named_like_output, probabilities)),
    )


def _binary_score_columns(
    table: Table,
    columns: dict[str, pd.Series],
    candidates: _Candidates,
    possible_predictions: list[str],
    is_positive: pd.Series,
) -> ScoreColumns:
    """Return the score columns for two classes, where a score can be tested against the positive class."""
    named_scores = list(candidates.named_probabilities)
    possible = list(possible_predictions)
    for name in candidates.probabilities:
        if name not in named_scores and _correlation(columns[name], is_positive) >= _MIN_CORRELATION:
            if _MODEL_WORDS.intersection(header_words(name)):
                named_scores.append(name)
            else:
                possible.append(name)

    single = candidates.predictions + candidates.probability_lists
    doubtful = {}
    predicted_labels = [pd.Series(table.labels(name)) for name in candidates.predictions]
    for name in named_scores:
        if doubt := _reason_to_doubt(name, columns[name], is_positive, predicted_labels):
            doubtful[name] = doubt
        else:
            single.append(name)

    unexplained = {
        name: columns[name] for name in candidates.remaining if name not in (*candidates.probabilities, *single)
    }
    scorecards = _scorecard_correlations(table, unexplained, is_positive)
    # Among many other columns, a credit bureau's score is a feature like the rest.
    n_ordinary_columns = len(candidates.remaining) - len(single) - len(scorecards)
    if n_ordinary_columns <= _MAX_COLUMNS_BESIDE_SCORECARD:
        single.extend(scorecards)
    else:
        possible.extend(scorecards)
    reversed_scorecards = [name for name, correlation in scorecards.items() if correlation < 0]
    return ScoreColumns(single, candidates.by_class, possible, doubtful, reversed_scorecards)


def _scorecard_correlations(table: Table, columns: dict[str, pd.Series], is_positive: pd.Series) -> dict[str, float]:
    """Return the columns that seem to be scores in points, each with its correlation with the positive class."""
    correlations = {}
    for name, column in columns.items():
        if header_matches(name, _SCORECARD_NAME) and table.kind(name) == "number":
            correlation = _correlation(column, is_positive)
            if abs(correlation) >= _MIN_CORRELATION_IF_NAMED:
                correlations[name] = correlation
    return correlations


def _reason_to_doubt(
    name: str, scores: pd.Series, is_positive: pd.Series, predicted_labels: list[pd.Series]
) -> str | None:
    """Return why a column of probabilities may not be that of the positive class, or None if it seems to be."""
    correlation = _correlation(scores, is_positive)
    if scores.min() >= 0.5 and _looks_like_confidence(name, scores, correlation, predicted_labels):
        return "is never under 0.5, so it seems to be the confidence in the predicted label, whichever that is"
    # The correlation of a score with no skill has a standard error of about 1 / sqrt(n).
    three_standard_errors = 3 / np.sqrt(scores.count())
    if correlation < -max(_MIN_CORRELATION_IF_NAMED, three_standard_errors):
        return "is lower for the positive class, so it seems to be the other class's probability"
    return None


def _looks_like_confidence(name: str, scores: pd.Series, correlation: float, predicted_labels: list[pd.Series]) -> bool:
    """Return whether scores that are never under 0.5 seem to be the confidence in whichever label was predicted.

    A confidence is high under both labels, so its two ranges overlap, whereas a threshold separates a probability's.
    Without a column of predicted labels, the name and the correlation with the positive class decide.
    """
    overlaps = []
    for labels in predicted_labels:
        ranges = scores.groupby(labels, observed=True).agg(["min", "max"])
        if len(ranges) == 2:
            overlaps.append(ranges["min"].max() < ranges["max"].min())
    if overlaps:
        return all(overlaps)
    follows_positive_class = correlation >= _MIN_CORRELATION  # It is false for NaN.
    return "confidence" in header_words(name) or not follows_positive_class


def _find_class_score_sets(
    columns: dict[str, pd.Series], class_indicators: dict[str, pd.Series]
) -> dict[str, dict[str, str]]:
    """Return the sets of columns that hold one model's score for every class, by their prefix and then by class."""
    classes = list(class_indicators)
    sets_by_prefix: dict[str, dict[str, str]] = {}
    for name, column in columns.items():
        if not _is_continuous(column):
            continue
        if match := _split_prefix_and_class(name, classes):
            prefix, label = match
            sets_by_prefix.setdefault(prefix, {})[label] = name

    models = {}
    for prefix, column_by_class in sets_by_prefix.items():
        scores_by_class = {label: columns[name] for label, name in column_by_class.items()}
        if len(column_by_class) == len(classes) and _is_one_models_scores(prefix, scores_by_class, class_indicators):
            models[prefix] = column_by_class
    return models


def _split_prefix_and_class(name: str, classes: list[str]) -> tuple[str, str] | None:
    """Return the prefix of a column's name and the class that it ends in, or None if it ends in none.

    `bad`, `p_bad` and `.pred_bad` are all named after the class `bad`. If several classes fit, the longest wins.
    """
    for label in classes:
        if label_key(label) == label_key(name):
            return "", label
    name_words = header_words(name)
    suffixes = [label for label in classes if name_words[-len(header_words(label)) :] == header_words(label)]
    if not suffixes:
        return None
    label = max(suffixes, key=len)
    return "_".join(name_words[: -len(header_words(label))]), label


def _is_one_models_scores(
    prefix: str, scores_by_class: dict[str, pd.Series], class_indicators: dict[str, pd.Series]
) -> bool:
    """Return whether columns that are named after the classes are probabilities, or else each follow their class."""
    has_output_prefix = _is_named_like_output(prefix)
    if (has_output_prefix or not prefix) and all(map(_holds_probabilities, scores_by_class.values())):
        return True
    classes_are_numbers = all(label.isdigit() for label in scores_by_class)
    if classes_are_numbers and not (has_output_prefix or prefix in _MODEL_WORDS):
        return False  # Features are often numbered too.
    return all(
        _correlation(scores, class_indicators[label]) >= _MIN_CORRELATION for label, scores in scores_by_class.items()
    )


def _is_named_like_output(name: str) -> bool:
    return any(word in _OUTPUT_WORDS or word.startswith(_OUTPUT_WORD_PREFIXES) for word in header_words(name))


def _holds_values_like_target(table: Table, name: str, classes: list[str]) -> bool:
    """Return whether a column holds only the target's labels or, if the target has no classes, quantities."""
    if not classes:
        return table.kind(name) == "number" and _SCORE_ONLY_WORDS.isdisjoint(header_words(name))
    labels = table.labels(name).categories
    return len(labels) <= len(classes) and set(map(label_key, labels)) <= set(map(label_key, classes))


def _repeats_class_labels(table: Table, name: str, classes: list[str]) -> bool:
    """Return whether a text column holds the target's own labels, which makes it likely to be a guess at the target."""
    # Any question can be answered with yes or no, so those labels are no sign.
    if any(word in ("no", "n") for label in classes for word in header_words(label)):
        return False
    return table.kind(name) == "text" and _holds_values_like_target(table, name, classes)


def _is_continuous(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and has_more_values_than(column, 2)


def _holds_probabilities(column: pd.Series) -> bool:
    return bool(_is_continuous(column) and column.min() >= 0 and column.max() <= 1)


def _correlation(column: pd.Series, class_indicator: pd.Series) -> float:
    """Return Pearson's correlation, or NaN if either side is constant or there are fewer than three pairs."""
    with np.errstate(all="ignore"):
        return float(column.corr(class_indicator, min_periods=3))
