"""The decider, put together."""

from report.core import Decider, Metrics
from report.deciders.labels.checks import CHECKS as ON_LABELS
from report.deciders.threshold import checks, figures, instructions, policies, protected, target, telling
from report.deciders.threshold.expecting import expects
from report.judge.trial import Scoring
from report.render.telling import Telling
from report.words import Naming, later

_METRICS = Metrics(
    names=(
        *("accuracy", "precision", "recall", "specificity", "f1", "macro_f1", "weighted_f1", "mcc"),
        *("auc", "gini", "ks", "average_precision", "brier", "log_loss"),
        *("tp", "fp", "fn", "tn", "reviewed", "reviewed_positive"),
    ),
    headline=["accuracy", "precision", "recall", "auc"],
    by_fold="auc",
)
_SCORING = Scoring(
    figures=figures.figures,
    tallies=figures.tallies,
    rates=("success_rate",),
    of_option=(figures.option_details,),
    of_study=(figures.study_details,),
    discreet=(figures.with_round_examples,),
)
_NAMES = Naming(
    baselines={
        "flag_none": later("Do nothing"),
        "flag_all": later("Act on every {unit}"),
        "review_all": later("Review every {unit}"),
        "blind": later("Pick at random"),
        "by_stake": later("Go by the amount at stake"),
        "incumbent_retuned": later("Today’s model, retuned"),
    }
)
_INSTRUCTIONS = Telling(
    work=instructions.workload,
    use=later("Act on the {units} that {model} picks."),
    rule=instructions.short_rule,
    beside=instructions.flagged,
    idle=instructions.idle,
    policy_cells=instructions.policy_cells,
)

THRESHOLD = Decider(
    policies=policies.policies,
    decide=policies.decide,
    price=policies.price,
    acts=True,
    classifies=True,
    baselines=tuple(_NAMES.baselines),
    offers=(_NAMES, _INSTRUCTIONS, target.APPLYING, Scoring(expects=expects), *protected.OFFERS),
    on_truth=(_METRICS, _SCORING, ON_LABELS, checks.CHECKS, telling.TELLING),
)
