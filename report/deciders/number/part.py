"""The decider, put together."""

from report.core import Decider, Metrics
from report.deciders.number import checks, figures, policies, target, telling
from report.judge.trial import Scoring
from report.words import Naming, later

_METRICS = Metrics(
    names=("mae", "rmse", "r2", "bias", "max_error", "wape", "mape", "actual_to_expected"),
    headline=["mae", "rmse", "bias", "r2"],
    by_fold="mae",
)
_SCORING = Scoring(
    figures=figures.figures,
    tallies=figures.tallies,
    of_option=(figures.option_details,),
    of_study=(figures.study_details,),
    discreet=(figures.without_rows,),
)
_NAMES = Naming(baselines={"mean": later("Always the average"), "median": later("Always the median")})

NUMBER = Decider(
    policies=policies.policies,
    decide=policies.decide,
    price=policies.price,
    baselines=tuple(_NAMES.baselines),
    offers=(_NAMES, target.APPLYING),
    on_truth=(_METRICS, _SCORING, checks.CHECKS, telling.TELLING),
)
