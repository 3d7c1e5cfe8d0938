"""Reading format 1's files other than the results: the metadata of the predictions, the models and the config."""

import io
import pickle
from collections.abc import Mapping
from typing import Any

from report.predictions import Predictions, reweight_to_prevalence
from report.results import Assumptions, ParseSettings, Price, Study

# Format 1's pickles name these modules, which no longer exist. `report.kept` knows where their classes are.
_MOVED_MODULES = (
    *(f"report.fit.{name}" for name in ("whole", "recipes", "labels", "preprocess", "estimator")),
    "report.results.reading",
)


def upgrade_spec(spec_keys: dict[str, Any], study: Study) -> dict[str, Any]:
    """Return the metadata of a predictions file as the fields of the current `StudySpec`. This alters `spec_keys`.

    Format 1 nests the costs and rates in a record of their own, lists a scenario's other changes under `what_ifs`, and
    holds the volume only in the results.
    """
    n_classes = len(spec_keys.get("classes", ()))
    what_ifs = spec_keys.pop("what_ifs", {})
    spec_keys |= {"volume": study.assumptions.volume, "cost_sources": study.assumptions.cost_sources}
    study_assumptions = {key: value for key, value in spec_keys.items() if key in Assumptions.model_fields}

    scenarios = {}
    for name, cost_record in spec_keys.get("scenarios", {}).items():
        what_if = what_ifs.get(name, {})
        scenario = study_assumptions | _upgrade_costs(cost_record, n_classes)
        if what_if.get("limits") is not None:
            scenario["limits"] = what_if["limits"]
            scenario["batches"] = what_if["batches"]
        scenario["extra_cost"] = what_if.get("extra", 0)
        scenarios[name] = scenario
    return spec_keys | _upgrade_costs(spec_keys["costs"], n_classes) | {"scenarios": scenarios}


def _upgrade_costs(cost_record: dict[str, Any], n_classes: int) -> dict[str, Any]:
    """Return a record of costs and rates as fields of `Assumptions`: its `amounts` become `costs` and `matrix`."""
    costs = {key: Price.from_amount(amount) for key, amount in cost_record.pop("amounts").items()}
    matrix = None
    if "0,0" in costs:
        indices = range(n_classes)
        matrix = [[costs.pop(f"{true},{predicted}") for predicted in indices] for true in indices]
    return cost_record | {"costs": costs, "matrix": matrix}


def upgrade_predictions(predictions: Predictions) -> Predictions:
    """Return the predictions with the weights of any `prevalence`, which format 1 does not store."""
    prevalence = predictions.spec.prevalence
    development = reweight_to_prevalence(predictions.development, prevalence)
    return Predictions(predictions.spec, development, reweight_to_prevalence(predictions.test, prevalence))


class _Unpickler(pickle.Unpickler):
    """An unpickler that finds this project's classes where they are in the current version."""

    def find_class(self, module: str, name: str) -> Any:
        from report.kept import part

        if module in _MOVED_MODULES:
            return part(name)
        return super().find_class(module, name)


def load_model(content: bytes) -> Any:
    """Unpickle a model that `keep_model` saved. This runs whatever code is in it."""
    return _Unpickler(io.BytesIO(content)).load()


def reading_from_config(data_config: Mapping[str, Any]) -> ParseSettings:
    """Return how to parse new rows, as far as a study's `data` keys say it."""
    return ParseSettings(**{key: data_config[key] for key in ("decimal", "date_format") if key in data_config})
