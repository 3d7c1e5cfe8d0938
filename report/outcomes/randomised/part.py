"""The outcomes, put together."""

from report.checks.base import Checks
from report.core import Metrics, Outcomes
from report.judge.trial import Scoring
from report.outcomes.randomised import figures, prices, target, telling
from report.outcomes.randomised.checks import NotRandom, OutcomesEmpty

_METRICS = Metrics(names=("flagged",), headline=["flagged"], by_fold="flagged")
_SCORING = Scoring(
    figures=figures.figures,
    tallies=figures.tallies,
    of_option=(figures.option_details,),
    of_study=(figures.study_details,),
)

RANDOMISED = Outcomes(
    observed=False,
    price=prices.price,
    barred=prices.barred,
    worth=prices.worth,
    offers=(_METRICS, _SCORING, Checks((OutcomesEmpty, NotRandom)), telling.TELLING, target.APPLYING),
)
