"""Each study's plan, whatever its kind."""

from collections.abc import Callable
from typing import Any

from report.config import checks
from report.config.report import Config, home
from report.errors import Problems
from report.predict import tabular
from report.predict.evaluation import Plan
from report.predict.forecast import plan as forecast
from report.progress import Progress

_PLANNERS: dict[str, Callable[[Any, Any, int], Plan]] = {
    "classification": tabular.plan,
    "regression": tabular.plan,
    "forecast": forecast.plan,
}


def plans(config: Config, problems: Problems, progress: Progress) -> dict[str, Plan]:
    """Of the studies that are sound. The faults of the others are added to `problems`."""
    made: dict[str, Plan] = {}
    for name, study in config.studies.items():
        progress.step(f"Reading the data of {name}")
        faults = [f"studies.{name}.{fault}" for fault in checks.faults(study)]
        problems.found += faults
        with problems.noted(f"studies.{name}."):
            plan = _PLANNERS[study.kind](study, home(config), config.seed)
            made |= {} if faults else {name: plan}
    return made
