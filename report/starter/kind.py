"""Inferring the `kind` of a study that is given to the Python API without one."""

import json
import pkgutil
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from report.config.source import Source, SourceOrShorthand
from report.data.sources import read_preview
from report.errors import prefix_errors
from report.starter.rates import detect_rate_columns
from report.starter.survey import count_classes
from report.tasks.classification.config import ClassCosts
from report.tasks.regression.config import ErrorCosts

_CLASSIFIER_KEYS = {"classes", "threshold", "band"}
# Importing a path in these libraries runs none of the user's code.
_KNOWN_LIBRARIES = ("sklearn", "lightgbm", "xgboost")
_KIND_BY_ESTIMATOR_TYPE = {
    "classifier": "classification",
    "outlier_detector": "classification",
    "regressor": "regression",
}
_KIND_BY_MIXIN = {"ClassifierMixin": "classification", "OutlierMixin": "classification", "RegressorMixin": "regression"}
# The other objectives tell nothing. XGBoost's default, the squared error, is also what it records for a custom loss.
_KIND_BY_OBJECTIVE = {
    r"binary|multi": "classification",
    r"regression|reg:(?!logistic|squarederror)|count:|poisson|gamma|tweedie|quantile|huber|fair|mape": "regression",
}


def infer_study_kind(study_config: Mapping[str, Any]) -> str:
    """Return the kind that a study's keys imply, or else its models, or else the values of its target.

    `study_config` has not been validated yet.
    """
    return _kind_from_keys(study_config) or _kind_from_options(study_config) or _kind_from_target(study_config)


def _kind_from_keys(study_config: Mapping[str, Any]) -> str | None:
    costs = study_config.get("costs")
    cost_keys = set(costs) if isinstance(costs, Mapping) else set()
    # An experiment has an `action` cost too, so that one does not point to classes.
    has_class_costs = bool((cost_keys - {"action"}) & ClassCosts.model_fields.keys())
    if study_config.keys() & {"horizon", "time", "forecasts"}:
        return "forecast"
    if isinstance(study_config.get("target"), Mapping):  # Only classification takes a target that is a table.
        return "classification"
    if "acted" in study_config and not has_class_costs:
        return "experiment"
    if has_class_costs or "positive" in study_config or study_config.get("loss") in ("log", "brier"):
        return "classification"
    if cost_keys & ErrorCosts.model_fields.keys() or "loss" in study_config or "exposure" in study_config:
        return "regression"
    return None


def _kind_from_options(study_config: Mapping[str, Any]) -> str | None:
    """Return the kind on which the models agree, as far as they tell one, or else that of the baselines."""
    for group in ("models", "baselines"):
        options = study_config.get(group)
        if isinstance(options, Mapping) and (kinds := set(map(_kind_of_option, options.values())) - {None}):
            return kinds.pop() if len(kinds) == 1 else None
    return None


def _kind_of_option(option: Any) -> str | None:
    """Return the kind that a model's keys or the model itself declare. A plain function or a column declares none."""
    if not isinstance(option, Mapping):
        return _kind_of_model(option)
    if option.keys() & _CLASSIFIER_KEYS or isinstance(option.get("column"), Mapping):
        return "classification"
    if "quantiles" in option:
        return "regression"
    return _kind_of_model(option.get("estimator"))


def _kind_of_model(model: Any) -> str | None:
    """Return the kind of an estimator, a `Booster` or an estimator's class or import path, if it declares one."""
    with suppress(Exception):  # This is the user's object. If it is faulty, the build says so under its key.
        if isinstance(model, str) and model.partition(".")[0] in _KNOWN_LIBRARIES:
            model = pkgutil.resolve_name(model)
        if isinstance(model, type):
            base_names = {base.__name__ for base in model.__mro__}
            return next((kind for mixin, kind in _KIND_BY_MIXIN.items() if mixin in base_names), None)
        if type(model).__name__ == "Booster":
            objective = _booster_objective(model)
            return next((kind for pattern, kind in _KIND_BY_OBJECTIVE.items() if re.match(pattern, objective)), None)
        if hasattr(model, "__sklearn_tags__"):
            return _KIND_BY_ESTIMATOR_TYPE.get(model.__sklearn_tags__().estimator_type)
        if hasattr(model, "predict_proba"):
            return "classification"
        return _KIND_BY_ESTIMATOR_TYPE.get(getattr(model, "_estimator_type", ""))
    return None


def _booster_objective(booster: Any) -> str:
    """Return the name of the objective of a `Booster` of XGBoost or of LightGBM."""
    if hasattr(booster, "save_config"):
        return str(json.loads(booster.save_config())["learner"]["objective"]["name"])
    return str(booster.dump_model(num_iteration=1)["objective"])


def _kind_from_target(study_config: Mapping[str, Any]) -> str:
    """Read the data, and tell classes from quantities by the same rules as `init`."""
    try:
        source: Source = TypeAdapter(SourceOrShorthand).validate_python(study_config["data"])
    except ValidationError:  # Any kind will do, since validating the config reports the fault.
        return "classification"
    target = study_config["target"]
    with prefix_errors("data"):
        table = read_preview(source)
    with prefix_errors("target"):
        column = table.resolve(target)
        if source.frame is not None and pa.types.is_dictionary(table.raw_cells(column).type):  # It is categorical.
            return "classification"
        if detect_rate_columns(table, column):
            return "regression"
        return "classification" if count_classes(table, column, None) else "regression"
