"""Training one estimator on some rows, with the default preprocessing, the weights and any search around it."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from report.dataset.split import SplitConstraints
from report.errors import InputError
from report.models.predicting import adapt_frame
from report.models.recipes import Recipe
from report.models.search import make_grid_search
from report.stats.arrays import Array

if TYPE_CHECKING:
    from report.models.preprocess import InputForm

# A larger matrix is not kept for the next model. This many numbers take 80 MB, and a kept matrix is in memory twice.
_MAX_SHARED_CELLS = 10_000_000


@dataclass
class SharedPreprocessing:
    """The default preprocessing that was fitted last, which the next model on the same rows can use again.

    It is a mere cache: a copy of it is empty, and it adds nothing to a hash.
    """

    key: object = None
    preprocessor: Any = None
    matrix: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedPreprocessing, ()

    def fit_transform(
        self, key: object, make: Callable[[], Any], frame: pd.DataFrame, target: Array
    ) -> tuple[Any, Any]:
        """Return the preprocessor from `make`, fitted, and its output. `key` identifies both it and the rows."""
        if key != self.key:
            self.key = self.preprocessor = self.matrix = None  # Free the last matrix before the next is made.
            preprocessor = make()
            matrix = preprocessor.fit_transform(frame, target)
            if matrix.size > _MAX_SHARED_CELLS:
                return preprocessor, matrix
            self.key, self.preprocessor, self.matrix = key, preprocessor, matrix
        return self.preprocessor, self.matrix.copy()  # An estimator may overwrite its input.


def fit_estimator(
    recipe: Recipe,
    frame: pd.DataFrame,
    truth: Array,
    constraints: SplitConstraints,
    shared: SharedPreprocessing | None = None,
    *,
    threaded: bool = False,
) -> tuple[Any, dict[str, Any]]:
    """Return the recipe's estimator fitted on these rows, and the hyperparameters that its search chose.

    The estimator includes its preprocessing. A saved model is returned as it is. `constraints` holds the rows' weights,
    and the groups and times that the folds of a search must respect. `shared` may only be given to fits on one table,
    whose rows `frame.index` identifies. `threaded` lets a forest grow its trees on every core.
    """
    # A build of scored columns is spared these imports.
    from joblib import parallel_config
    from sklearn import config_context

    estimator = pickle.loads(recipe.pickled)
    if recipe.fitted:
        return estimator, {}
    _refuse_too_few_rows(recipe, truth)
    with config_context(enable_metadata_routing=False):  # The user's setting would not reach a worker.
        fit = _Fit.start(recipe, estimator, frame, truth, constraints)
        if recipe.search:
            return _fit_with_search(fit, constraints)
        # Predictions stay outside this block, since threads would add up the trees' votes in any order.
        with parallel_config("threading", n_jobs=-1) if threaded else nullcontext():
            return _fit_directly(fit, shared or SharedPreprocessing()), {}


@dataclass(frozen=True)
class _Fit:
    """An untrained estimator that is ready for its training rows, but not yet behind its preprocessing."""

    recipe: Recipe
    estimator: Any
    frame: pd.DataFrame
    target: Array
    form: "InputForm | None"
    """The form of the default preprocessing, if there is any."""
    fit_params: dict[str, Array]
    param_prefix: str
    """The way from `estimator` to the parameters of the user's own estimator."""

    @classmethod
    def start(
        cls, recipe: Recipe, estimator: Any, frame: pd.DataFrame, truth: Array, constraints: SplitConstraints
    ) -> "_Fit":
        """Tell the estimator of its categories, and find how it takes the rows' weights."""
        from report.models.preprocess import input_form, native_category_positions
        from report.models.weights import WeightRouter, with_weight_parameter

        if recipe.hidden_columns:
            frame = frame.drop(columns=list(recipe.hidden_columns))
        form = input_form(estimator, frame) if recipe.preprocess else None
        if form == "native":
            estimator.set_params(categorical_features=native_category_positions(frame))
        fit_params = {}
        if constraints.weights is not None:
            estimator, weight_parameter = with_weight_parameter(estimator)
            if weight_parameter:
                # Penalties and minimum leaf weights are set against the sum of the weights, so only ratios may count.
                fit_params[weight_parameter] = constraints.weights / constraints.weights.mean()
        param_prefix = "estimator__" if isinstance(estimator, WeightRouter) else ""
        target = truth.astype(np.int64 if recipe.classes else float)
        return cls(replace(recipe, hidden_columns=()), estimator, frame, target, form, fit_params, param_prefix)

    def make_preprocessor(self) -> Any:
        """Return the unfitted default preprocessing."""
        from report.models.preprocess import make_preprocessor

        assert self.form is not None
        return make_preprocessor(self.frame, self.form, n_classes=len(self.recipe.classes), seed=self.recipe.seed)

    def coded(self, estimator: Any) -> Any:
        """Return a classifier inside `Coded`, which passes the arguments of `fit` straight on."""
        from report.models.preprocess import Coded

        return Coded(estimator, self.recipe.classes) if self.recipe.classes else estimator


def _fit_directly(fit: _Fit, shared: SharedPreprocessing) -> Any:
    """Return the fitted estimator, behind its preprocessing if it has any."""
    from sklearn.pipeline import Pipeline

    estimator = fit.coded(fit.estimator)
    if fit.form is None:
        estimator.fit(adapt_frame(fit.recipe, estimator, fit.frame), fit.target, **fit.fit_params)
        return estimator
    rows_hash = hashlib.sha1(fit.frame.index.to_numpy().tobytes(), usedforsecurity=False).digest()
    key = (rows_hash, tuple(fit.frame.columns), fit.form, fit.recipe.classes)
    preprocessor, matrix = shared.fit_transform(key, fit.make_preprocessor, fit.frame, fit.target)
    estimator.fit(matrix, fit.target, **fit.fit_params)
    return Pipeline([("prepare", preprocessor), ("model", estimator)])


def _fit_with_search(fit: _Fit, constraints: SplitConstraints) -> tuple[Any, dict[str, Any]]:
    """Return the best estimator of the search and its parameters. The preprocessing is fitted inside each fold."""
    from sklearn.pipeline import Pipeline

    estimator = fit.estimator
    param_prefix = fit.param_prefix
    fit_params = fit.fit_params
    if fit.form is not None:
        estimator = Pipeline([("prepare", fit.make_preprocessor()), ("model", estimator)])
        param_prefix = f"model__{param_prefix}"
        fit_params = {f"model__{name}": weights for name, weights in fit_params.items()}
    if fit.recipe.classes:
        param_prefix = f"estimator__{param_prefix}"
    estimator = fit.coded(estimator)

    rows = adapt_frame(fit.recipe, estimator, fit.frame)
    search = make_grid_search(fit.recipe, estimator, param_prefix, rows, fit.target, constraints)
    search.fit(rows, fit.target, **fit_params)
    best_params = {name.removeprefix(param_prefix): value for name, value in search.best_params_.items()}
    return search.best_estimator_, best_params


def _refuse_too_few_rows(recipe: Recipe, truth: Array) -> None:
    if len(truth) < 2 or (recipe.classes and truth.min() == truth.max()):
        class_remark = ", all of one class" if recipe.classes else ""
        raise InputError(
            f"{recipe.key}: one fold has only {len(truth):,} training rows{class_remark}. "
            "Use fewer folds, a smaller gap or more rows."
        )
