"""One interface for every family of models. An adapter reads what a model declares, and calls it as its library does.

`base.Adapter` documents the interface, and each other module adapts one library. An adapter holds no state, so it is
made wherever it is needed and is never pickled. No module imports its library until it has met one of its models.
"""

from typing import Any

from report.models.adapters.base import Adapter, FunctionAdapter
from report.models.adapters.catboost import CatBoostAdapter
from report.models.adapters.lightgbm import LightGBMAdapter
from report.models.adapters.mlflow import MlflowModel, PyfuncAdapter, is_generic_model, unwrap_generic_model
from report.models.adapters.scikit_learn import ScikitLearnAdapter
from report.models.adapters.statsmodels import StatsmodelsAdapter
from report.models.adapters.xgboost import XGBoostAdapter

_BOOSTER_ADAPTERS = {"lightgbm": LightGBMAdapter, "xgboost": XGBoostAdapter, "catboost": CatBoostAdapter}
_MODEL_METHODS = ("fit", "predict", "predict_proba", "decision_function")


def adapter_for(model: Any) -> Adapter:
    """Return the adapter of a model's family."""
    if isinstance(model, MlflowModel):
        model = model.load()
    model = unwrap_generic_model(model)
    libraries = [base.__module__.partition(".")[0] for base in type(model).__mro__]
    for library, adapter in _BOOSTER_ADAPTERS.items():
        if library in libraries:
            return adapter(model, adapter_for)
    if is_generic_model(model):
        return PyfuncAdapter(model, adapter_for)
    if "statsmodels" in libraries and hasattr(model, "model"):
        return StatsmodelsAdapter(model, adapter_for)
    if hasattr(model, "fit") and hasattr(model, "get_params"):
        return ScikitLearnAdapter(model, adapter_for)
    if callable(model) and not any(hasattr(model, method) for method in _MODEL_METHODS):
        return FunctionAdapter(model, adapter_for)
    return Adapter(model, adapter_for)
