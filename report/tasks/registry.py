"""The tasks that exist, and how a study's config and table lead to one of them.

A study's `kind` in the config is coarser than its task. The kind "classification" turns out to be binary or multiclass
only once the target is read. To add a kind, add an entry to `STUDY_KINDS`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator
from pydantic.json_schema import SkipJsonSchema

from report.checks.base import checks_by_code
from report.config.base import Keys
from report.config.rows import ClassCountKeys, RowStudyKeys
from report.config.study import StudyKeys, TimeToEventKeys
from report.data.pieces import JobRunner
from report.data.table import Table
from report.dataset.option_inputs import read_acted
from report.dataset.targets import Target
from report.errors import InputError, NewerVersionError, prefix_errors, quote_names
from report.planning import plan as table_planning
from report.planning.records import Plan
from report.results.study import StudyMetrics
from report.tasks.base import Task
from report.tasks.binary.config import PreventionKeys
from report.tasks.binary.target import read_binary_target
from report.tasks.binary.task import Binary, BinaryWithPrevention
from report.tasks.classification.target import read_class_labels
from report.tasks.experiment.config import ExperimentKeys
from report.tasks.experiment.target import read_multi_arm_target, read_two_arm_target
from report.tasks.experiment.task import MultiArmExperiment, TwoArmExperiment
from report.tasks.forecast import plan as forecast_planning
from report.tasks.forecast.config import ForecastKeys
from report.tasks.forecast.task import Forecast
from report.tasks.multiclass.target import read_multiclass_target
from report.tasks.multiclass.task import Multiclass
from report.tasks.rates.target import read_probability_target, read_rate_target
from report.tasks.rates.task import Rates
from report.tasks.regression.config import RegressionKeys
from report.tasks.regression.target import read_numeric_target
from report.tasks.regression.task import Regression

BINARY = Binary()
BINARY_WITH_PREVENTION = BinaryWithPrevention()
MULTICLASS = Multiclass()
REGRESSION = Regression()
RATES = Rates()
FORECAST = Forecast()
TWO_ARM_EXPERIMENT = TwoArmExperiment()
MULTI_ARM_EXPERIMENT = MultiArmExperiment()


class _TimeToEventTarget(Keys):
    """The key `target` on its own, so that its faults are reported under that name."""

    target: TimeToEventKeys


class ClassificationStudy(PreventionKeys, RowStudyKeys):
    """A study that predicts each row's class. See docs/guides/threshold.md and docs/guides/classes.md."""

    kind: Literal["classification"]
    """The kind of study."""
    # The validator changes nothing. It only tells the JSON Schema that two kinds of table are accepted too.
    target: Annotated[
        str, BeforeValidator(lambda name: name, json_schema_input_type=str | ClassCountKeys | TimeToEventKeys)
    ]
    """The column to predict. It may also be two columns of counts, or an event within some time."""
    time_to_event: SkipJsonSchema[TimeToEventKeys | None] = None
    """The table that the config gives as its `target`, if that is an event within some time."""

    @model_validator(mode="before")
    @classmethod
    def _expand_target_table(cls, keys: Any) -> Any:
        """Move a target that is a table to `time_to_event` or `count`, and name it after the positives' column."""
        if not isinstance(keys, dict) or not isinstance(keys.get("target"), dict):
            return keys
        if keys["target"].keys() & TimeToEventKeys.model_fields.keys():
            time_to_event = _TimeToEventTarget(target=keys["target"]).target
            return keys | {"target": time_to_event.event, "time_to_event": time_to_event}
        count_columns = keys["target"]
        if set(count_columns) != {"positive", "negative"} or keys.get("count") or keys.get("positive"):
            raise ValueError(
                'write a target of counts as { positive = "<column>", negative = "<column>" }, '
                "and leave out the study's keys count and positive"
            )
        return keys | {"target": count_columns["positive"], "count": count_columns}

    @property
    def time_to_event_keys(self) -> TimeToEventKeys | None:
        return self.time_to_event

    def find_faults(self) -> Iterator[str]:
        yield from super().find_faults()
        if self.time_to_event is None:
            return
        conflicts = [
            ("prevalence", self.prevalence, "the risk is estimated from the follow-up. Give the sampling as weight"),
            ("case", self.case, "each case needs one duration. Export one row for each case"),
            ("events", self.events, "each case needs one duration. Export one row for each case"),
            ("limits.batch", self.limits.batch, "censored cases compete for a batch's places too. Remove batch"),
        ]
        for key, value, reason in conflicts:
            if value:
                yield f"{key}: it cannot go with a target that has a duration, because {reason}."


class RegressionStudy(RegressionKeys, RowStudyKeys):
    """A study that predicts a number for each row. See docs/guides/regression.md."""

    kind: Literal["regression"]
    """The kind of study."""
    exposure: str | None = None
    """A column or an expression with each row's exposure, such as the years insured. The target is then a row's total,
    and every prediction is a rate for one unit of exposure. It needs `loss`."""

    @property
    def role_expressions(self) -> dict[str, str]:
        if self.exposure:
            return super().role_expressions | {"exposure": self.exposure}
        return super().role_expressions

    def find_faults(self) -> Iterator[str]:
        yield from super().find_faults()
        if self.exposure and not self.loss:
            yield (
                "exposure: a study of rates needs the key loss. "
                'Add loss = "poisson" for counts, or loss = { tweedie = 1.5 } for amounts.'
            )
        if self.exposure and self.case:
            yield "exposure: it cannot go with case. Remove case, and export one row for each case."


class ForecastStudy(RegressionKeys, ForecastKeys):
    """A study that predicts the future values of time series. See docs/guides/forecast.md."""

    kind: Literal["forecast"]
    """The kind of study."""


class ExperimentStudy(ExperimentKeys, RowStudyKeys):
    """A study that finds whom to treat, from rows that were assigned a treatment at random.

    See docs/guides/experiment.md.
    """

    kind: Literal["experiment"]
    """The kind of study."""


def _read_classification_target(table: Table, study_config: ClassificationStudy) -> tuple[Task, Target]:
    """Return the task that a classification turns out to be, and its target as that task reads it."""
    classes = read_class_labels(table, study_config)
    if len(classes) > 2:
        if study_config.time_to_event:
            raise InputError(
                f"target.event: {study_config.target!r} has the values {quote_names(classes)}. "
                "Name a column with two: one for the event, and one for a case that has not had it."
            )
        if study_config.loss:
            raise InputError(f"loss: it only applies to two classes, and the target has {len(classes)}. Remove it.")
        return MULTICLASS, read_multiclass_target(table, study_config, classes)
    if study_config.loss:
        return RATES, read_probability_target(table, study_config)
    if study_config.acted is None:
        return BINARY, read_binary_target(table, study_config)
    # Some rows were acted on before their outcome was recorded, which may have prevented it.
    with prefix_errors("acted"):
        acted = read_acted(table, study_config.acted, study_config.target)
    return BINARY_WITH_PREVENTION, read_binary_target(table, study_config, acted=acted)


def _read_regression_target(table: Table, study_config: RegressionStudy) -> tuple[Task, Target]:
    """Return a regression's task and target. A study with the key `loss` is judged by that in place of costs."""
    if study_config.loss:
        return RATES, read_rate_target(table, study_config)
    return REGRESSION, read_numeric_target(table, study_config)


def _read_experiment_target(table: Table, study_config: ExperimentStudy) -> tuple[Task, Target]:
    """Return an experiment's task and target. A study with the key `control` may have more than two arms."""
    if study_config.control is None:
        return TWO_ARM_EXPERIMENT, read_two_arm_target(table, study_config)
    return MULTI_ARM_EXPERIMENT, read_multi_arm_target(table, study_config)


@dataclass(frozen=True)
class StudyKind:
    """What one value of a study's `kind` stands for."""

    config_class: type[StudyKeys]
    """The class that validates the study's keys."""
    plan: Callable[[Any, Path, int, JobRunner], Plan]
    """The function that reads, checks and splits the study's table.

    It takes the study's config, the config's folder, the seed, and what spreads a long table's reading over workers.
    """
    tasks: tuple[Task, ...]
    """The tasks that such a study may turn out to have."""


STUDY_KINDS = {
    "classification": StudyKind(
        ClassificationStudy,
        partial(table_planning.plan_study, _read_classification_target),
        (BINARY, BINARY_WITH_PREVENTION, MULTICLASS, RATES),
    ),
    "regression": StudyKind(
        RegressionStudy,
        partial(table_planning.plan_study, _read_regression_target),
        (REGRESSION, RATES),
    ),
    "forecast": StudyKind(
        ForecastStudy,
        partial(forecast_planning.plan_forecast, FORECAST),
        (FORECAST,),
    ),
    "experiment": StudyKind(
        ExperimentStudy,
        partial(table_planning.plan_study, _read_experiment_target),
        (TWO_ARM_EXPERIMENT, MULTI_ARM_EXPERIMENT),
    ),
}
"""The kinds of study, by the value of `kind` in the config."""


def all_tasks() -> list[Task]:
    """Return the tasks of every kind of study. A task that serves two kinds is listed twice."""
    return [task for study_kind in STUDY_KINDS.values() for task in study_kind.tasks]


def finding_codes() -> list[str]:
    """Return the code of every check that any task runs, each once."""
    return list(dict.fromkeys(code for task in all_tasks() for code in checks_by_code(task)))


def task_of(study: StudyMetrics) -> Task:
    """Return the task that produced a study's results."""
    # The two binary tasks have the same name in the results.
    if study.kind == BINARY_WITH_PREVENTION.name and study.assumptions.acted:
        return BINARY_WITH_PREVENTION
    for task in all_tasks():
        if task.name == study.kind:
            return task
    raise NewerVersionError(f"this version does not know the kind of study {study.kind!r}")
