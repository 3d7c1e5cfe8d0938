"""Finding likely leaks: features that seem to be known only once the outcome is.

Only the user can tell whether they are, so they are pointed out and stay in the study.
"""

import numpy as np
import pandas as pd

from report.checks.leak import find_leaky_features
from report.dataset.headers import header_words
from report.dataset.profile import RowSample, sample_rows_with_features
from report.predictions import Rows
from report.stats.arrays import Floats

# Ten rows for each coefficient are the usual rule of thumb. With too few rows, any target is an exact sum.
_MIN_ROWS_PER_TERM = 10
# This is a judgement that keeps the fit quick, at the price of not searching very wide tables.
_MAX_TERMS = 200
# A residual or a coefficient below this many standard deviations is taken for rounding error.
_TOLERANCE = 1e-6


def find_likely_leaks(features: pd.DataFrame, target: pd.Series, *, is_time_series: bool) -> dict[str, str]:
    """Return each suspect feature with the reason for suspecting it. `target` is categorical if it holds classes."""
    has_classes = isinstance(target.dtype, pd.CategoricalDtype) and len(target.cat.categories) > 0
    truth = target.cat.codes if has_classes else target
    labelled_positions = np.flatnonzero(target.notna().to_numpy())
    sample = sample_rows_with_features(Rows(truth.to_numpy()), features, 0, labelled_positions)

    reasons: dict[str, str] = {}
    if not has_classes:
        reasons |= dict.fromkeys(_terms_of_target(sample), "is a term of a sum that equals the target")
    # Any two things that grow over time go together, so in a series a strong predictor is no sign of a leak.
    if not is_time_series:
        reasons |= _near_perfect_predictors(sample, has_classes=has_classes)
    return reasons


def _near_perfect_predictors(sample: RowSample, *, has_classes: bool) -> dict[str, str]:
    """Return, with reasons, the features that predict the target almost alone and those whose names extend theirs."""
    predictors = [leak.feature for leak in find_leaky_features(sample, is_classification=has_classes)]
    reasons = dict.fromkeys(predictors, "gives the target away almost alone")
    for predictor in predictors:
        prefix = header_words(predictor)
        for name in sample.features:
            if prefix and header_words(name)[: len(prefix)] == prefix:
                reasons.setdefault(name, "is named after a column that gives the target away")
    return reasons


def _terms_of_target(sample: RowSample) -> list[str]:
    """Return the columns of which the target is an exact weighted sum, as a total is of its parts.

    The rule is this project's own: fit ordinary least squares, and see whether any residual is left.
    """
    candidates = {
        name: feature.values
        for name, feature in sample.features.items()
        if feature.kind == "number" and np.isfinite(feature.values).all() and np.ptp(feature.values)
    }
    truth = sample.rows.truth
    max_terms = min(len(truth) / _MIN_ROWS_PER_TERM, _MAX_TERMS)
    if not 0 < len(candidates) <= max_terms or not np.ptp(truth):
        return []
    x = np.column_stack([_standardise(values) for values in candidates.values()])
    y = _standardise(truth)
    coefficients = np.linalg.lstsq(x, y)[0]
    if np.std(y - x @ coefficients) > _TOLERANCE:
        return []
    return [name for name, coefficient in zip(candidates, coefficients, strict=True) if abs(coefficient) > _TOLERANCE]


def _standardise(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / values.std())
