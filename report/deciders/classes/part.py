"""The decider, put together."""

from report.core import Decider, Metrics
from report.deciders.classes import checks, figures, policies, target, telling
from report.deciders.labels.checks import CHECKS
from report.judge.trial import Scoring
from report.words import Naming, later

_METRICS = Metrics(
    names=("accuracy", "macro_f1", "weighted_f1", "mcc", "auc", "log_loss", "reviewed"),
    headline=["accuracy", "macro_f1", "mcc", "auc"],
    by_fold="accuracy",
)
_SCORING = Scoring(figures=figures.figures, tallies=figures.tallies, of_option=(figures.option_details,))
_NAMES = Naming(
    baselines={
        "always_*": later("Always {label}"),
        "review_all": later("Review every {unit}"),
        "blind": later("One class, with random reviews"),
        "by_stake": later("Go by the amount at stake"),
        "incumbent_retuned": later("Today’s model, retuned"),
    }
)

CLASSES = Decider(
    policies=policies.policies,
    decide=policies.decide,
    price=policies.price,
    classifies=True,
    baselines=tuple(_NAMES.baselines),
    offers=(_NAMES, target.APPLYING),
    on_truth=(_METRICS, _SCORING, CHECKS, checks.CHECKS, telling.TELLING),
)
