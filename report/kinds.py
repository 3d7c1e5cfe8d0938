"""The kinds of study. Each is declared here, and shared code asks it and never tests for it.

A kind's behaviour is named by import path, so that reading a config loads no library that it does not need.
"""

import pkgutil
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from report.config.experiment import Experiment
from report.config.forecast import Forecast
from report.config.study import Classification, Regression, StudyKeys

if TYPE_CHECKING:
    from report.apply.kinds import Applying
    from report.choose.rules import Rules
    from report.judge.kinds import Scoring
    from report.plan.evaluation import Planner
    from report.render.telling import Telling


@dataclass(frozen=True, kw_only=True)
class Stages:
    """The import path of what answers to each stage's protocol."""

    plan: str
    choose: str
    judge: str
    render: str
    apply: str | None = None
    """None where its policies cannot be applied to new rows."""


@dataclass(frozen=True, kw_only=True)
class Kind:
    name: str
    """As the results have it."""
    asked_as: str
    """The config's `kind`. Where several kinds share one, their planner lets the data tell which it is."""
    keys: type[StudyKeys]
    reserved: tuple[str, ...]
    """Ids of built-in baselines that a config may not use; `*` stands for any text."""
    metrics: tuple[str, ...]
    """What a gate may name."""
    headline_metrics: tuple[str, ...]
    """The few that stand beside the costs."""
    fold_metric: str
    sections: tuple[str, ...]
    """Of its chapter, in order."""
    acts: bool = False
    """Its policies pass a row, send it to review or act on it."""
    classifies: bool = False
    """Its options predict the class of the target."""
    randomised: bool = False
    """Its costs are estimates from rows that were acted on at random, and an option may have none."""
    cost_ratio: tuple[str, str] | None = None
    """The cost that is varied to see whether the lead lasts, and the one that it is a multiple of."""
    stages: Stages

    @property
    def planner(self) -> "Planner":
        return cast("Planner", pkgutil.resolve_name(self.stages.plan))

    @property
    def telling(self) -> "Telling":
        return cast("Telling", pkgutil.resolve_name(self.stages.render))

    @property
    def rules(self) -> "Rules":
        return cast("Rules", pkgutil.resolve_name(self.stages.choose))

    @property
    def applying(self) -> "Applying | None":
        return cast("Applying", pkgutil.resolve_name(self.stages.apply)) if self.stages.apply else None

    @property
    def scoring(self) -> "Scoring":
        return cast("Scoring", pkgutil.resolve_name(self.stages.judge))


def _chapter(*own: str) -> tuple[str, ...]:
    return (
        "options",
        "history",
        "periods",
        "change",
        *own,
        "importance",
        "what_if",
        "segments",
        "profile",
        "checks",
        "method",
    )


_TWO_CLASSES = Kind(
    name="two_classes",
    asked_as="classification",
    keys=Classification,
    reserved=("flag_none", "flag_all", "review_all", "blind"),
    metrics=(
        *("cost", "cost_per_row", "accuracy", "precision", "recall", "specificity", "f1", "macro_f1", "weighted_f1"),
        *("mcc", "auc", "gini", "ks", "average_precision", "brier", "log_loss"),
        *("tp", "fp", "fn", "tn", "reviewed", "reviewed_positive"),
    ),
    headline_metrics=("accuracy", "precision", "recall", "auc"),
    fold_metric="auc",
    sections=_chapter("policy", "errors", "scores"),
    acts=True,
    classifies=True,
    cost_ratio=("false_negative", "false_positive"),
    stages=Stages(
        plan="report.plan.tabular:classification",
        choose="report.choose.two_classes",
        judge="report.judge.kinds.two_classes",
        render="report.render.kinds.two_classes:TELLING",
        apply="report.apply.kinds:TWO_CLASSES",
    ),
)
_SEVERAL_CLASSES = Kind(
    name="several_classes",
    asked_as="classification",
    keys=Classification,
    reserved=("always_*",),
    metrics=("cost", "cost_per_row", "accuracy", "macro_f1", "weighted_f1", "mcc", "auc", "log_loss", "reviewed"),
    headline_metrics=("accuracy", "macro_f1", "mcc", "auc"),
    fold_metric="accuracy",
    sections=_chapter("errors"),
    classifies=True,
    stages=Stages(
        plan="report.plan.tabular:classification",
        choose="report.choose.several_classes",
        judge="report.judge.kinds.several_classes",
        render="report.render.kinds.several_classes:TELLING",
        apply="report.apply.kinds:SEVERAL_CLASSES",
    ),
)
_REGRESSION = Kind(
    name="regression",
    asked_as="regression",
    keys=Regression,
    reserved=("mean", "median"),
    metrics=("cost", "cost_per_row", "mae", "rmse", "r2", "bias", "max_error", "wape", "mape"),
    headline_metrics=("mae", "rmse", "bias", "r2"),
    fold_metric="mae",
    sections=_chapter("errors", "margin"),
    cost_ratio=("under", "over"),
    stages=Stages(
        plan="report.plan.tabular:regression",
        choose="report.choose.regression",
        judge="report.judge.kinds.numbers",
        render="report.render.kinds.regression:TELLING",
        apply="report.apply.kinds:NUMBERS",
    ),
)
_FORECAST = replace(
    _REGRESSION,
    name="forecast",
    asked_as="forecast",
    keys=Forecast,
    reserved=("last", "mean", "recent_mean", "drift", "seasonal", "seasonal_trend"),
    metrics=(*_REGRESSION.metrics, "mase"),
    headline_metrics=("mae", "rmse", "bias", "mase"),
    sections=_chapter("forecast", "errors", "margin"),
    stages=Stages(
        plan="report.plan.forecast:plan",
        choose="report.choose.numbers",
        judge="report.judge.kinds.forecast",
        render="report.render.kinds.forecast:TELLING",
    ),
)

_EXPERIMENT = Kind(
    name="experiment",
    asked_as="experiment",
    keys=Experiment,
    reserved=("flag_none", "flag_all", "blind"),
    metrics=("cost", "cost_per_row", "flagged"),
    headline_metrics=("flagged",),
    fold_metric="flagged",
    sections=_chapter("effect"),
    acts=True,
    randomised=True,
    stages=Stages(
        plan="report.plan.tabular:experiment",
        choose="report.choose.experiment",
        judge="report.judge.kinds.experiment",
        render="report.render.kinds.experiment:TELLING",
        apply="report.apply.kinds:EXPERIMENT",
    ),
)
KINDS = {kind.name: kind for kind in (_TWO_CLASSES, _SEVERAL_CLASSES, _REGRESSION, _FORECAST, _EXPERIMENT)}


def kinds_for(asked: str) -> list[Kind]:
    """Those that a config's `kind` may turn out to be."""
    return [kind for kind in KINDS.values() if kind.asked_as == asked]


def section_keys() -> list[str]:
    """Those of every kind."""
    return list(dict.fromkeys(key for kind in KINDS.values() for key in kind.sections))
