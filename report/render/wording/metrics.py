"""Each figure's name and the question that it answers, and why one may have no value."""

from dataclasses import dataclass

from report.render.parts import Column
from report.results import Undefined
from report.words import Notation, Voice, later


@dataclass(frozen=True)
class Metric:
    name: str
    style: Notation
    question: str = ""


METRICS = {
    "accuracy": Metric(later("Accuracy"), "share", later("What share of the decisions is right?")),
    "precision": Metric(later("Precision"), "share", later("Of the {units} flagged, how many are positive?")),
    "recall": Metric(later("Recall"), "share", later("Of the positive {units}, how many are flagged?")),
    "specificity": Metric(later("Specificity"), "share", later("Of the negative {units}, how many pass?")),
    "f1": Metric(later("F1"), "ratio", later("Are precision and recall both high? 1 is perfect.")),
    "macro_f1": Metric(later("Macro F1"), "ratio", later("How good is F1 when every class counts alike?")),
    "weighted_f1": Metric(later("Weighted F1"), "ratio", later("How good is F1 when each class counts by its size?")),
    "mcc": Metric(later("MCC"), "ratio", later("Do decisions follow outcomes? 0 is chance and 1 is perfect.")),
    "auc": Metric(later("AUC"), "ratio", later("How often does a positive outscore a negative? 0.5 is chance.")),
    "auc_difference": Metric(later("AUC over the option in use"), "ratio", later("By how much does it rank better?")),
    "gini": Metric(later("Gini"), "ratio", later("How far is the ranking from chance (0) towards perfect (1)?")),
    "ks": Metric(later("KS"), "ratio", later("How far apart are the scores of the two classes? 1 is fully.")),
    "average_precision": Metric(
        later("Average precision"), "ratio", later("How high is precision over all thresholds?")
    ),
    "brier": Metric(
        later("Brier score"), "ratio", later("How far are the probabilities from the outcomes? 0 is best.")
    ),
    "log_loss": Metric(later("Log loss"), "ratio", later("How much is it wrong while being sure? 0 is best.")),
    "mae": Metric(later("MAE"), "number", later("How large is the error, on average?")),
    "rmse": Metric(later("RMSE"), "number", later("How large is it when big errors count for more?")),
    "r2": Metric(later("R²"), "ratio", later("What share of the variation is explained? 1 is all of it.")),
    "bias": Metric(later("Bias"), "number", later("Does it run too high (positive) or too low (negative)?")),
    "max_error": Metric(later("Largest error"), "number", later("How bad is the worst error?")),
    "wape": Metric(later("WAPE"), "share", later("How large are all the errors, as a share of the true total?")),
    "mape": Metric(later("MAPE"), "share", later("How large is each error as a share of its true value, on average?")),
    "mase": Metric(later("MASE"), "ratio", later("How large is the error beside the usual change in a season?")),
    "actual_to_expected": Metric(
        later("Actual ÷ expected"), "ratio", later("Is the total right? Above 1, too little is expected.")
    ),
    "mean_loss": Metric(later("Mean loss"), "number", later("How far are the estimates from the outcomes? 0 is best.")),
    "top_tenth": Metric(later("In the top tenth"), "share", later("How much of the total lies where it expects most?")),
    "cost": Metric(later("Cost"), "cost"),
    "cost_per_row": Metric(later("Cost per {unit}"), "price"),
    "saving": Metric(later("Saving"), "cost"),
    "cumulative_cost": Metric(later("Cumulative cost"), "cost"),
    "cumulative_saving": Metric(later("Cumulative saving"), "cost"),
    "effect": Metric(later("Effect"), "number"),
    "flagged": Metric(later("Flagged"), "share"),
    "false_alarm_rate": Metric(later("False-alarm rate"), "share"),
    "miss_rate": Metric(later("Miss rate"), "share"),
    "error_rate": Metric(later("Error rate"), "share"),
    "tp": Metric(later("Caught"), "count"),
    "fp": Metric(later("False alarms"), "count"),
    "fn": Metric(later("Misses"), "count"),
    "tn": Metric(later("Rightly passed"), "count"),
    "reviewed": Metric(later("Reviewed"), "count"),
    "reviewed_positive": Metric(later("Positives reviewed"), "count"),
}

_OF_A_LOSS = {"cost": later("Loss"), "cost_per_row": later("Loss per {unit}"), "saving": later("Loss avoided")}
_UNDEFINED: dict[Undefined, str] = {
    "nothing_flagged": later("Undefined: nothing is flagged."),
    "no_positives": later("Undefined: the class never occurs."),
    "no_negatives": later("Undefined: there are no negatives."),
    "one_class": later("Undefined: the outcomes, or the decisions, are all the same."),
    "no_scores": later("Undefined: this option gives decisions, not scores."),
    "not_probabilities": later("Undefined: the scores are not probabilities."),
    "constant_target": later("Undefined: the true value never changes."),
    "zero_in_target": later("Undefined: it would divide by a true value of zero."),
    "flat_history": later("Undefined: the history is flat, or no longer than a season."),
    "summed": later("Undefined for sums."),
    "nothing_expected": later("Undefined: nothing is expected."),
    "arm_missing": later("Undefined: the experiment never tried this on some {units}."),
    "finding_failed": later("Not to be trusted"),
    "no_rows": later("Undefined: there are no {units}."),
}


def metric_name(key: str, say: Voice) -> str:
    if key in _OF_A_LOSS and say.study and say.study.assumptions.loss:
        return say(_OF_A_LOSS[key])
    return say(METRICS[key].name) if key in METRICS else key


def metric_column(key: str, say: Voice, *, interval: bool = False, printed: bool = True) -> Column:
    income = {"cost": say("Net income"), "cost_per_row": say("Net income per {unit}")}.get(key, "")
    return Column(metric_name(key, say), METRICS[key].style if key in METRICS else "number", interval, printed, income)


def why_undefined(reason: Undefined, say: Voice) -> str:
    return say(_UNDEFINED[reason])


def whole_share(value: float | None, say: Voice) -> str:
    """Without decimals, unless it would then read as all or none."""
    return "–" if value is None else say.share(value, 0 if 0.01 <= value <= 0.99 else None)
