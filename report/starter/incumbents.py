"""Finding the columns by which the decision may be made today, such as an existing score, estimate or tariff.

The *incumbent* is the option in use today. Its values give it away if they predict the target as they stand, on the
target's own scale, which an ordinary feature seldom does. The rules are this project's own.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from report.data import Table
from report.data.expression import referenced_columns
from report.dataset.columns import has_more_values_than
from report.starter.rates import RateColumns
from report.starter.scores import ScoreColumns
from report.stats.arrays import Floats

# The thresholds are judgements. Looser ones would find more incumbents, and take more features for incumbents.
# Skill is R² without a fit: the share of the squared error of the target's mean that the column removes as it stands.
# Two classes and claims are mostly chance, so even a good prediction of them has little skill.
_MIN_SKILL = {"quantity": 0.3, "probability": 0.05, "rate": 0.01}
# The skill must also be this many standard errors above zero, because many columns are tried.
_MIN_Z_SCORE = 3
# A tariff may be up to this many times the claims, for expenses and a margin. That is divided out first.
_MAX_LOADING = 2
# A calibrated prediction has a slope and a mean that are right to within this many standard errors.
_MAX_CALIBRATION_Z_SCORE = 3
# Its slope is near 1 however few the rows are, and a large table is allowed a small error that is not chance.
_MAX_SLOPE_ERROR = 0.25
_NEGLIGIBLE_ERROR = 0.03
# Its standard deviation is at most this share of the target's.
_MAX_SPREAD = 0.95
# A score or a label that is named like a model's output must correlate this much with the positive class.
_MIN_CORRELATION_IF_NAMED = 0.15

_Scale = Literal["quantity", "probability", "rate"]


@dataclass(frozen=True)
class Incumbent:
    """A way in which the decision is, or may be, made today."""

    key: Literal["column", "rule"]
    """The key of the config that takes `text`."""
    text: str
    """A column's name or an expression."""
    columns: tuple[str, ...] = ()
    """The columns that hold its output, and so are no features. A rule has none: what it reads stays a feature."""
    is_evident: bool = False
    """The table shows well enough that it is an existing prediction, so `init` takes it without being told to."""
    is_score: bool = False
    """It ranks the rows, and needs a threshold to decide them."""
    is_reversed: bool = False
    """A low score means a positive."""
    threshold: float | None = None

    @property
    def lacks_threshold(self) -> bool:
        """Whether it is a score with no known threshold, which can be a baseline but not the config's `incumbent`."""
        return self.is_score and self.threshold is None


def find_incumbents(
    table: Table,
    truth: Floats | None,
    *,
    n_classes: int,
    features: Collection[str],
    scores: ScoreColumns,
    rates: RateColumns | None,
    suspects: Collection[str],
) -> list[Incumbent]:
    """Return the columns that may be the incumbent, the evident ones first.

    `truth` holds the target's numbers or, for two classes, 1 for a positive and 0 for a negative. It is None for more
    classes. The `suspects` may follow the target because they are measured with it, so they are never evident.
    """
    candidates: dict[str, Incumbent] = {}
    if rates and rates.tariff:
        columns = tuple(name for name in referenced_columns(table, rates.tariff) if name != rates.exposure)
        candidates[columns[0]] = Incumbent("column", rates.tariff, columns, is_evident=True)

    for name in (*scores.single, *scores.possible):
        is_usable = name in scores.single and _is_complete(table, name)
        is_evident = is_usable and truth is not None and _follows_target(table, name, truth, n_classes)
        candidates.setdefault(name, _column_incumbent(table, name, scores, n_classes, is_evident=is_evident))

    if truth is not None:
        scale: _Scale = "probability" if n_classes else "rate" if rates else "quantity"
        exposure = table.numbers(rates.exposure) if rates and rates.exposure else np.ones(len(table))
        for name in features:
            predicted = _as_prediction(table, name, scale, exposure)
            if predicted is None or not _has_skill(predicted, truth, exposure, scale):
                continue
            is_evident = name not in suspects and _is_complete(table, name) and _is_calibrated(predicted, truth)
            candidate = candidates.get(name) or _column_incumbent(table, name, scores, n_classes, is_evident=False)
            candidates[name] = replace(candidate, is_evident=candidate.is_evident or is_evident)
    return sorted(candidates.values(), key=lambda candidate: not candidate.is_evident)


def _column_incumbent(table: Table, name: str, scores: ScoreColumns, n_classes: int, *, is_evident: bool) -> Incumbent:
    holds_labels = table.feature(name).nunique() <= n_classes
    return Incumbent(
        "column",
        name,
        columns=(name,),
        is_evident=is_evident,
        is_score=n_classes == 2 and not holds_labels,
        is_reversed=name in scores.reversed_scorecards,
    )


def _is_complete(table: Table, name: str) -> bool:
    """Return whether no cell is empty. A study leaves out the rows on which a baseline has no answer."""
    return not table.feature(name).isna().any()


def _follows_target(table: Table, name: str, truth: Floats, n_classes: int) -> bool:
    """Return whether a column that is named like a model's output seems to predict this target, and not another.

    A prediction of something else would be a poor incumbent, against which any model would seem to save a lot.
    """
    column = table.feature(name)
    if not n_classes:
        return bool(np.nanmean((truth - column.to_numpy()) ** 2) < np.nanvar(truth))
    values = column if table.kind(name) == "number" else pd.Series(pd.factorize(column)[0])
    with np.errstate(all="ignore"):
        return bool(abs(values.corr(pd.Series(truth), min_periods=3)) >= _MIN_CORRELATION_IF_NAMED)


def _as_prediction(table: Table, name: str, scale: _Scale, exposure: Floats) -> Floats | None:
    """Return what a column would predict for each row, or None if its values cannot be predictions on this scale."""
    if table.kind(name) != "number":
        return None
    column = table.feature(name)
    if not has_more_values_than(column, 2):
        return None
    if scale == "probability" and not (column.min() >= 0 and column.max() <= 1):
        return None
    if scale == "rate" and column.min() <= 0:
        return None
    return np.asarray(column.to_numpy() * exposure)


def _has_skill(predicted: Floats, truth: Floats, exposure: Floats, scale: _Scale) -> bool:
    """Return whether the predictions, as they stand, have clearly less squared error than the target's mean has."""
    is_known = np.isfinite(predicted) & np.isfinite(truth)
    if not is_known.any():
        return False
    truth = truth[is_known]
    exposure = exposure[is_known]
    predicted = predicted[is_known]
    if scale == "rate" and truth.sum() < predicted.sum() < _MAX_LOADING * truth.sum():
        predicted = predicted * truth.sum() / predicted.sum()
    baseline_errors = (truth - exposure * truth.sum() / exposure.sum()) ** 2
    gains = baseline_errors - (truth - predicted) ** 2
    standard_error = gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() > max(_MIN_SKILL[scale] * baseline_errors.mean(), _MIN_Z_SCORE * standard_error))


def _is_calibrated(predicted: Floats, truth: Floats) -> bool:
    """Return whether the target averages what was predicted, both overall and where the predictions are high or low.

    An earlier measurement of the same quantity, such as last year's sales, is a feature and usually fails this. It
    varies as much as the target does, so the target regresses from it towards the mean. A prediction varies less.
    """
    is_known = np.isfinite(predicted) & np.isfinite(truth)
    predicted = predicted[is_known]
    truth = truth[is_known]
    if not np.ptp(predicted):
        return False
    spread = predicted.std() / truth.std()
    slope_error = abs(np.polyfit(predicted, truth, 1)[0] - 1)
    if spread > _MAX_SPREAD or slope_error > min(_MAX_SLOPE_ERROR, (1 - spread) / 2):
        return False
    errors = truth - predicted
    bias_by_chance = _MAX_CALIBRATION_Z_SCORE * errors.std() / np.sqrt(len(errors))
    has_right_mean = abs(errors.mean()) <= max(bias_by_chance, _NEGLIGIBLE_ERROR * truth.std())
    has_right_slope = slope_error <= max(bias_by_chance / predicted.std(), _NEGLIGIBLE_ERROR)
    return bool(has_right_mean and has_right_slope)
