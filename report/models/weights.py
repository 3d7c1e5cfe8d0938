"""Giving the rows' weights to an estimator's `fit`, however deep inside it the model that learns is.

Most composite estimators pass on an argument with the right name. The others need scikit-learn's metadata routing,
which is then switched on for that one fit. So the result never depends on the user's global setting.
"""

import inspect
import warnings
from copy import deepcopy
from typing import Any, Self

from sklearn import config_context
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.metrics import get_scorer
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from report.models.adapters.scikit_learn import class_names
from report.models.pickling import find_nested_objects
from report.stats.arrays import Floats

_SAMPLE_WEIGHT = "sample_weight"
# These hand the arguments of `fit` to the model inside them, under the same names.
_PASSING_ON_ARGUMENTS = {"BaseSearchCV", "TransformedTargetRegressor", "RFE"}


def with_weight_parameter(estimator: Any) -> tuple[Any, str | None]:
    """Return the estimator, wrapped if it needs metadata routing, and the name under which its `fit` takes weights.

    The name is None if no part of it takes weights. There is a warning for each part that learns without them.
    """
    for learner in _learners(estimator):
        if not _takes_weights(learner.fit):
            subject = "its fit method" if learner is estimator else f"its {type(learner).__name__}"
            warnings.warn(
                f"{subject} takes no sample_weight, so it is trained without the rows' weights.", stacklevel=1
            )
    if not any(_takes_weights(learner.fit) for learner in _learners(estimator)):
        return estimator, None
    parameter = _parameter_without_routing(estimator)
    has_own_requests = any(map(_has_weight_request, find_nested_objects(estimator, "_metadata_request")))
    if parameter is None or has_own_requests:
        return WeightRouter(estimator), _SAMPLE_WEIGHT
    return estimator, parameter


def _takes_weights(method: Any) -> bool:
    return _SAMPLE_WEIGHT in inspect.signature(method).parameters


def _has_weight_request(part: Any) -> bool:
    """Return whether the user has said, with `set_fit_request`, if this part is to get the weights."""
    return hasattr(part, "fit") and part._metadata_request.fit.requests.get(_SAMPLE_WEIGHT) is not None


def _inner_models(estimator: Any) -> list[Any]:
    """Return the models that a composite estimator fits to the target. A pipeline's transformers are not among them."""
    classes = class_names(estimator)
    if "Pipeline" in classes:
        return [estimator.steps[-1][1]]
    if "BaseEnsemble" in classes:  # Forests, bagging and AdaBoost apply the weights themselves.
        return []
    attributes = vars(estimator)
    named_models = [model for _, model in attributes.get("estimators") or ()]
    candidates = [*named_models, *(attributes.get(name) for name in ("estimator", "regressor", "final_estimator"))]
    return [model for model in candidates if hasattr(model, "fit")]


def _learners(estimator: Any) -> list[Any]:
    """Return the innermost models of an estimator, or the estimator itself."""
    inner_models = _inner_models(estimator)
    if not inner_models or "FrozenEstimator" in class_names(estimator):
        return [estimator]
    return [learner for model in inner_models for learner in _learners(model)]


def _parameter_without_routing(estimator: Any) -> str | None:
    """Return the argument of `fit` that reaches all the estimator's models without routing, or None if none does."""
    classes = class_names(estimator)
    inner_parameters = [_parameter_without_routing(model) for model in _inner_models(estimator)]
    if "Pipeline" in classes:
        step_name, _ = estimator.steps[-1]
        return inner_parameters[0] and f"{step_name}__{inner_parameters[0]}"
    if classes & _PASSING_ON_ARGUMENTS and inner_parameters:
        return inner_parameters[0]
    passes_weights_on = _takes_weights(estimator.fit) or "_BaseHeterogeneousEnsemble" in classes
    if passes_weights_on and all(parameter == _SAMPLE_WEIGHT for parameter in inner_parameters):
        return _SAMPLE_WEIGHT
    return None


def _inner_has(method: str) -> Any:
    return available_if(lambda router: hasattr(getattr(router, "estimator_", router.estimator), method))


class WeightRouter(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A wrapper that fits an estimator with metadata routing. Archived pickles hold this class; see `report.kept`.

    The models and the scorers inside it get the weights, and its transformers do not, unless the user asked otherwise.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, frame: Any, truth: Any, sample_weight: Floats) -> Self:
        """Fit a copy of the estimator."""
        with config_context(enable_metadata_routing=True):
            estimator = deepcopy(self.estimator)
            _request_weights(estimator)
            self.estimator_ = estimator.fit(frame, truth, sample_weight=sample_weight)
        return self

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    @property
    def classes_(self) -> Any:
        """The labels of the fitted classifier."""
        return self.estimator_.classes_

    def predict(self, frame: Any) -> Any:
        """Return what the fitted estimator's `predict` does."""
        return self.estimator_.predict(frame)

    @_inner_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, frame: Any) -> Any:
        """Return what the fitted estimator's `predict_proba` does."""
        return self.estimator_.predict_proba(frame)

    @_inner_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, frame: Any) -> Any:
        """Return what the fitted estimator's `decision_function` does."""
        return self.estimator_.decision_function(frame)


def _request_weights(estimator: Any) -> None:
    """Say for each part of the estimator whether it gets the weights, as routing demands. The user's choices stay."""
    for part in [estimator, *estimator.get_params(deep=True).values()]:
        if not hasattr(part, "fit") or isinstance(part, type):
            continue
        if hasattr(part, "set_fit_request") and _takes_weights(part.fit):
            is_chosen = hasattr(part, "_metadata_request") and _has_weight_request(part)
            if not is_chosen:
                part.set_fit_request(sample_weight=hasattr(part, "predict"))
        if hasattr(part, "set_score_request") and _takes_weights(part.score):
            part.set_score_request(sample_weight=True)
        scoring = vars(part).get("scoring")
        if isinstance(scoring, str) or hasattr(scoring, "set_score_request"):
            scorer = get_scorer(scoring)
            part.scoring = scorer.set_score_request(sample_weight=_takes_weights(scorer._score_func))
