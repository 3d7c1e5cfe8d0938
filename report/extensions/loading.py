"""Loading a study's extensions before any model is fitted, so that their faults are reported with the config's."""

from collections.abc import Iterator
from dataclasses import dataclass

from report.config.gates import QUANTILE_METRICS, Gates
from report.config.study import StudyKeys
from report.errors import Problems
from report.evaluation.attention import OTHER_ATTENTION_CODES
from report.extensions.functions import OwnFunction, load_function
from report.extensions.metrics import MetricFunction, load_metric
from report.render.wording.metrics import METRICS
from report.results.scale import TOTAL_METRICS
from report.tasks.registry import all_tasks, finding_codes


@dataclass(frozen=True)
class Extensions:
    """The functions of a study's own metrics, checks and exhibits."""

    metrics: dict[str, MetricFunction]
    """The metrics, by name."""
    checks: dict[str, OwnFunction]
    """The checks, by the code of their finding."""
    exhibits: list[OwnFunction]


def load_extensions(study_config: StudyKeys) -> Extensions:
    """Return a study's extensions. Raise one `InputError` with all their faults, each after its config key."""
    extensions = Extensions(metrics={}, checks={}, exhibits=[])
    problems = Problems()
    problems.messages += _name_problems(study_config)
    for name, metric_keys in study_config.metrics.items():
        with problems.collect():
            extensions.metrics[name] = load_metric(name, metric_keys)
    for position, code in enumerate(study_config.own_check_codes):
        with problems.collect():
            extensions.checks[code] = load_function(f"checks.{position}", study_config.checks[position], ("rows",))
    for position, exhibit_keys in enumerate(study_config.exhibits):
        with problems.collect():
            extensions.exhibits.append(load_function(f"exhibits.{position}", exhibit_keys, ("rows",)))
    problems.raise_if_any()
    return extensions


def _name_problems(study_config: StudyKeys) -> Iterator[str]:
    """Yield a problem for each metric or check whose name the results or the gates already use for something else."""
    task_metrics = [metric for task in all_tasks() for metric in task.metric_names]
    taken_names = {*METRICS, *task_metrics, *TOTAL_METRICS, *Gates.model_fields, "model", "policy"}
    if not any(option.quantiles for option in study_config.options.values()):
        taken_names -= set(QUANTILE_METRICS)
    for name in study_config.metrics:
        if name in taken_names:
            yield f"metrics.{name}: a built-in figure has this name. Give yours another, such as 'my_{name}'."

    taken_codes = {*finding_codes(), *OTHER_ATTENTION_CODES, "any"}
    for position, code in enumerate(study_config.own_check_codes):
        if code in taken_codes:
            yield (
                f"checks.{position}: the code {code!r} is already in use. "
                'Rename the function, or write { function = ..., name = "<code>" }.'
            )
        taken_codes.add(code)
