"""The grid search over an estimator's hyperparameters.

It runs inside every fit, on that fit's training rows alone. This is nested cross-validation, which keeps the choice
from flattering the held-out results; see Cawley and Talbot (2010), and scikit-learn's example "Nested versus non-nested
cross-validation".
"""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from report.dataset.split import SplitConstraints, assign_folds, trainable_mask
from report.errors import InputError
from report.models.predicting import predict_adapted
from report.models.recipes import Recipe
from report.stats.arrays import Array, weighted_mean
from report.stats.losses import deviance, find_invalid_predictions, pinball_losses
from report.stats.ranking import Ranking, log_losses

# A judgement: more folds would choose more steadily, but every fit of the study repeats the whole search.
_N_FOLDS = 3
# It loses to every real score, and is finite so that the search can still average it.
_WORST_SCORE = -1e300


def count_search_fits(recipe: Recipe) -> int:
    """Return how many fits one search takes, besides the final one with the best parameters."""
    if not recipe.search:
        return 0
    return _N_FOLDS * math.prod(len(values) for values in recipe.search.values())


def make_grid_search(
    recipe: Recipe, estimator: Any, param_prefix: str, frame: pd.DataFrame, truth: Array, constraints: SplitConstraints
) -> Any:
    """Return an unfitted `GridSearchCV` over the recipe's grid, for the training rows in `frame`.

    `param_prefix` leads from `estimator` to the user's estimator inside it, as in `model__`.
    """
    from sklearn.model_selection import GridSearchCV

    row_weights = None if constraints.weights is None else pd.Series(constraints.weights, frame.index)
    return GridSearchCV(
        estimator,
        {param_prefix + name: values for name, values in recipe.search.items()},
        scoring=partial(_score_candidate, recipe, row_weights),
        cv=_search_folds(recipe, truth, constraints),
        error_score="raise",
    )


def _search_folds(recipe: Recipe, truth: Array, constraints: SplitConstraints) -> list[tuple[Array, Array]]:
    """Return the training and held-out positions of each usable fold. The folds respect the rows' groups and times."""
    fold_of_row = assign_folds(constraints, _N_FOLDS, np.random.default_rng(recipe.seed))
    folds = []
    for fold in np.unique(fold_of_row[fold_of_row >= 0]):
        is_held_out = fold_of_row == fold
        is_training = trainable_mask(constraints, is_held_out)
        if is_training.sum() < 2:
            continue
        if recipe.classes and (np.ptp(truth[is_training]) == 0 or np.ptp(truth[is_held_out]) == 0):
            continue  # One side has a single class.
        folds.append((np.flatnonzero(is_training), np.flatnonzero(is_held_out)))
    if not folds:
        raise InputError(
            f"{recipe.key}.search: a fold has too few rows, or only one class, "
            "so the search cannot be cross-validated. Remove search, and set the values under params."
        )
    return folds


def _score_candidate(
    recipe: Recipe, row_weights: "pd.Series[float] | None", estimator: Any, frame: pd.DataFrame, truth: Array
) -> float:
    """Return how well a fitted candidate predicts held-out rows. Higher is better.

    The score is the negated deviance if the study names a loss, the negated mean absolute error for other regressions,
    and the AUC for two classes. For more classes it is the negated log loss or, without probabilities, the accuracy.
    It ignores the study's costs, so that new costs force no refit. The exception is a model that takes its quantile
    from them, which is scored by the pinball loss.
    """
    output = predict_adapted(recipe, estimator, frame)
    if recipe.reversed:
        output = -output
    weights = None if row_weights is None else np.asarray(row_weights[frame.index], float)
    if recipe.loss:
        is_outside_domain = find_invalid_predictions(recipe.loss, output)[0]
        if is_outside_domain.any():
            return _WORST_SCORE
        return -weighted_mean(deviance(recipe.loss, truth, output), weights)
    if recipe.quantile is not None:
        return -weighted_mean(pinball_losses(truth - output, recipe.quantile), weights)
    if not recipe.classes:
        return -weighted_mean(np.abs(output - truth), weights)
    if len(recipe.classes) == 2:
        return Ranking.from_scores(output, truth, weights).auc
    if recipe.output == "probability":
        true_class_probabilities = output[np.arange(len(truth)), truth]
        return -weighted_mean(log_losses(true_class_probabilities), weights)
    predicted_codes = output if output.ndim == 1 else output.argmax(axis=1)
    return weighted_mean(predicted_codes == truth, weights)
