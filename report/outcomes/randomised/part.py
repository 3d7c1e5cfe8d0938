"""The outcomes, put together."""

from dataclasses import replace

from report.checks.base import Checks
from report.core import Metrics, Outcomes
from report.judge.trial import Scoring
from report.outcomes.randomised import figures, prices, several, several_telling, target, telling
from report.outcomes.randomised.checks import NotRandom, OutcomesEmpty

_METRICS = Metrics(names=("flagged",), headline=["flagged"], by_fold="flagged")
_SHARED = (
    _METRICS,
    Scoring(figures=figures.figures, tallies=figures.tallies, of_option=(figures.option_details,)),
    Checks((OutcomesEmpty, NotRandom)),
)

RANDOMISED = Outcomes(
    observed=False,
    price=prices.price,
    barred=prices.barred,
    worth=prices.worth,
    offers=(*_SHARED, Scoring(of_study=(figures.study_details,)), telling.TELLING, target.APPLYING),
)
AMONG_ARMS = replace(
    RANDOMISED, offers=(*_SHARED, Scoring(of_study=(figures.arms_details,)), several_telling.TELLING, several.APPLYING)
)
