"""The decider, put together. It decides and prices as that of numbers does."""

from dataclasses import replace

from report.core import Metrics
from report.deciders.estimate import figures, target, telling
from report.deciders.number.checks import CHECKS
from report.deciders.number.part import NUMBER
from report.judge.trial import Scoring
from report.words import Naming, later

_METRICS = Metrics(
    names=("mean_loss", "actual_to_expected", "gini", "top_tenth", "mae"),
    headline=["actual_to_expected", "gini"],
    by_fold="mean_loss",
)
_SCORING = Scoring(
    figures=figures.figures,
    of_a_group=figures.of_a_group,
    of_option=(figures.option_details,),
    of_study=(figures.study_details,),
)

ESTIMATE = replace(
    NUMBER,
    baselines=("mean",),
    offers=(Naming(baselines={"mean": later("One rate for all")}), target.APPLYING),
    on_truth=(_METRICS, _SCORING, CHECKS, telling.TELLING),
)
