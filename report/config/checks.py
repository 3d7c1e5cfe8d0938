"""Faults that lie between a study's keys."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from report.config.study import StudyKeys
from report.errors import suggestion
from report.kinds import kinds_for


def faults(study: StudyKeys) -> Iterator[str]:
    """Each starts with its key, relative to the study."""
    if not study.models and study.incumbent is None:
        yield 'models: there is none. Add one, such as models.logistic = { estimator = "..." } or { column = "score" }.'
    if study.incumbent is not None and study.incumbent not in study.baselines:
        remedy = suggestion(study.incumbent, study.baselines) if study.baselines else "Define it under baselines."
        yield f"incumbent: {study.incumbent!r} is not among this study's baselines. {remedy}"
    for name in study.models.keys() & study.baselines.keys():
        yield f"baselines.{name}: a model has the same id. Rename one."
    for name, model in study.options.items():
        key = study.key_of(name)
        if any(fnmatchcase(name, pattern) for kind in kinds_for(study.kind) for pattern in kind.reserved):
            yield f"{key}: this id belongs to a built-in baseline. Rename it."
        if _falls_back_on_itself(study, name):
            yield f"{key}.fallback: {model.fallback!r} leads back to {name!r}. Name a baseline that always answers."
        if model.running_cost and model.running_cost.per == "row" and not study.costs:
            yield f"{key}.running_cost: it is set against the cost of the errors. Add costs."
        elif model.running_cost and model.running_cost.per != "row" and not (study.volume and study.costs):
            yield f"{key}.running_cost: it is set against the saving at a volume. Add volume and costs."
    for name, scenario in study.scenarios.items():
        if scenario.extra_cost and not (study.costs and (study.volume or scenario.extra_cost.per == "row")):
            yield f"scenarios.{name}.extra_cost: it is set against the saving at a volume. Add volume and costs."
    yield from study.faults()


def _falls_back_on_itself(study: StudyKeys, name: str) -> bool:
    options, reached = study.options, name
    for _ in options:
        if reached not in options:
            break
        if (reached := options[reached].fallback or "") == name:
            return True
    return False
