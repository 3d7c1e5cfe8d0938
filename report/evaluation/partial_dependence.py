"""How the subject's most important features act on its predictions: their partial dependence curves."""

from typing import Any

import numpy as np
import pandas as pd

from report.data.spelling import header_key
from report.dataset.headers import named_like_identifier
from report.errors import InputError
from report.evaluation.base import Evaluation
from report.models.fitting import FoldFit
from report.models.partial_dependence import choose_grid, holds_numbers, predict_on_grids
from report.planning.records import FittedStudy
from report.predictions import StudySpec
from report.results.analyses import Importance
from report.results.curves import PartialDependence
from report.stats.arrays import Array, Floats
from report.stats.rounding import round_significant

# These are judgements. Four panels fill the width of a page, and four lines can be told apart in one.
_MAX_FEATURES = 4
_MAX_CLASSES = 4
# Features further down than this are not tried in place of those that have no curve.
_MAX_CANDIDATES = 8
# Each point is a mean over this many rows. They are spread over the predictions, so few are enough.
_N_AVERAGED_ROWS = 100
_SIGNIFICANT_DIGITS = 7


def measure_partial_dependence(
    evaluation: Evaluation, fitted_study: FittedStudy, importance: Importance
) -> dict[str, PartialDependence]:
    """Return the curves of the subject's most important features, leaving out any that the model does not react to.

    They come from the model of the last fold, which has the most training rows where the split is by time.
    """
    name = evaluation.subject
    fold_fits = fitted_study.fold_fits[name]
    frame = pd.concat([fit.frame for fit in fold_fits], ignore_index=True)
    grids = _grids_of_main_features(frame, importance, fitted_study)
    if not grids:
        return {}
    rows = frame.iloc[_representative_rows(evaluation, fold_fits)]
    try:
        outputs = predict_on_grids(fold_fits[-1], rows, grids)
    except InputError:  # The study is sound, so a model that refuses a made-up combination must not stop it.
        return {}

    means = {feature: _mean_outputs(output, evaluation.spec, name) for feature, output in outputs.items()}
    means = {feature: mean for feature, mean in means.items() if np.ptp(mean, axis=0).any()}
    classes = _classes_that_move_most(list(means.values()), evaluation.spec)
    return {feature: _make_curve(grids[feature], mean, classes) for feature, mean in means.items()}


def _grids_of_main_features(
    frame: pd.DataFrame, importance: Importance, fitted_study: FittedStudy
) -> dict[str, "pd.Series[Any]"]:
    """Return the grids of the most important features that have two values or more that may be published."""
    grids = {}
    for feature in list(importance.features)[:_MAX_CANDIDATES]:
        if not _identifies_someone(feature, fitted_study) and len(grid := choose_grid(frame[feature])) > 1:
            grids[feature] = grid
        if len(grids) == _MAX_FEATURES:
            break
    return grids


def _identifies_someone(feature: str, fitted_study: FittedStudy) -> bool:
    """Return whether a feature is an identifier, or names the rows' groups or series. Its values are never shown."""
    profile = fitted_study.profile.columns.get(feature)
    if (profile and profile.withheld) or named_like_identifier(feature):
        return True
    naming_columns = [fitted_study.method.group or "", *fitted_study.predictions.spec.series_columns]
    return header_key(feature) in map(header_key, naming_columns)


def _representative_rows(evaluation: Evaluation, fold_fits: list[FoldFit]) -> Array:
    """Return a systematic sample of the folds' rows, in the order of their predictions and in proportion to weight.

    A plain mean over it is much nearer to the weighted mean over all the rows than that of a random sample would be.
    """
    positions = np.concatenate([fit.positions for fit in fold_fits])
    rows = evaluation.predictions.tuning_rows
    if rows.weight is None and len(positions) <= _N_AVERAGED_ROWS:
        return np.arange(len(positions))
    outputs = rows.outputs[evaluation.subject][positions]
    if outputs.ndim == 1:
        order = np.argsort(outputs, kind="stable")
    else:
        order = np.lexsort((outputs.max(axis=1), outputs.argmax(axis=1)))
    weights = np.ones(len(positions)) if rows.weight is None else rows.weight[positions]
    cumulative_weights = np.cumsum(weights[order])
    midpoints = (np.arange(_N_AVERAGED_ROWS) + 0.5) / _N_AVERAGED_ROWS * cumulative_weights[-1]
    return np.asarray(order[np.searchsorted(cumulative_weights, midpoints)])


def _mean_outputs(outputs: Array, spec: StudySpec, name: str) -> Floats:
    """Return the mean output at each value of a grid, on the model's own scale. Labels give each class's share."""
    if spec.options[name].output == "label" and len(spec.classes) > 2:
        outputs = outputs[..., np.newaxis] == np.arange(len(spec.classes))
    return np.asarray(spec.sign(name) * outputs.mean(axis=1))


def _classes_that_move_most(means: list[Floats], spec: StudySpec) -> dict[str, int]:
    """Return the column of each class or arm that gets a curve, by its label. With a single output there are none."""
    if not means or means[0].ndim == 1:
        return {}
    movement = np.sum([np.ptp(mean, axis=0) for mean in means], axis=0)
    # An experiment's outputs are effects against its first arm, which has none itself.
    labels = (spec.arms or spec.classes)[-len(movement) :]
    columns = np.sort(np.argsort(-movement, kind="stable")[:_MAX_CLASSES])
    return {labels[column]: int(column) for column in columns}


def _make_curve(grid: "pd.Series[Any]", means: Floats, classes: dict[str, int]) -> PartialDependence:
    by_class = {label: _rounded(means[:, column]) for label, column in classes.items()}
    y = max(by_class.values(), key=lambda curve: max(curve) - min(curve)) if by_class else _rounded(means)
    if holds_numbers(grid):
        # Going through text keeps 0.1 from turning into 0.10000000149 where the column has 32 bits.
        numbers = [float(str(value)) for value in grid.to_numpy()]
        return PartialDependence(type="number", x=numbers, y=y, by_class=by_class)
    if grid.dtype.kind == "M":
        return PartialDependence(
            type="date", x=[pd.Timestamp(day).date().isoformat() for day in grid], y=y, by_class=by_class
        )
    return PartialDependence(type="text", x=[str(value) for value in grid], y=y, by_class=by_class)


def _rounded(values: Floats) -> list[float]:
    return [round_significant(value, _SIGNIFICANT_DIGITS) for value in values]
