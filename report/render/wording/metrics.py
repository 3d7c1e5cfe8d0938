"""The name of each metric, the question that it answers, and the reasons why one may have no value."""

from dataclasses import dataclass

from report.language import N_, Notation, Translator
from report.render.parts import Column
from report.results import UndefinedReason


@dataclass(frozen=True)
class MetricWording:
    """How a metric is presented. Its texts are translated where they are used."""

    name: str
    style: Notation
    """How its values are formatted."""
    question: str = ""
    """The question that it answers. Only metrics that have one appear in the table that explains them."""


METRICS = {
    "accuracy": MetricWording(N_("Accuracy"), "share", N_("What share of the {units} is classified correctly?")),
    "precision": MetricWording(N_("Precision"), "share", N_("What share of the flagged {units} are positives?")),
    "recall": MetricWording(N_("Recall"), "share", N_("What share of the positives is flagged?")),
    "specificity": MetricWording(N_("Specificity"), "share", N_("What share of the negatives is not flagged?")),
    "f1": MetricWording(
        N_("F1"), "ratio", N_("Are precision and recall both high? It is their harmonic mean, and 1 is perfect.")
    ),
    "macro_f1": MetricWording(
        N_("Macro F1"), "ratio", N_("Are precision and recall both high, on average over the classes? 1 is perfect.")
    ),
    "weighted_f1": MetricWording(
        N_("Weighted F1"),
        "ratio",
        N_("Are precision and recall both high, if larger classes count for more? 1 is perfect."),
    ),
    "mcc": MetricWording(
        N_("MCC"),
        "ratio",
        N_("How well do predicted and true classes correlate? 0 is chance, and 1 is perfect."),
    ),
    "auc": MetricWording(
        N_("ROC AUC"), "ratio", N_("How often is a positive ranked above a negative? 0.5 is chance, and 1 is perfect.")
    ),
    "auc_difference": MetricWording(
        N_("ROC AUC gain"), "ratio", N_("How much higher is its ROC AUC than the incumbent’s?")
    ),
    "gini": MetricWording(
        N_("Gini (2 × AUC − 1)"),
        "ratio",
        N_("How well do the predictions rank the {units}? 0 is chance, and higher is better."),
    ),
    "ks": MetricWording(
        N_("KS statistic"),
        "ratio",
        N_("How well does the best threshold separate the classes? 1 is perfect."),
    ),
    "average_precision": MetricWording(
        N_("Average precision"), "ratio", N_("What is the area under the precision-recall curve? 1 is perfect.")
    ),
    "brier": MetricWording(
        N_("Brier score"), "ratio", N_("What is the mean squared error of the probabilities? 0 is perfect.")
    ),
    "log_loss": MetricWording(
        N_("Log loss"), "ratio", N_("How wrong are the probabilities, if confident mistakes count most? 0 is perfect.")
    ),
    # These three have a table of their own, beside the decision curve.
    "calibration_slope": MetricWording(N_("Calibration slope"), "ratio"),
    "calibration_intercept": MetricWording(N_("Calibration intercept"), "ratio"),
    "net_benefit": MetricWording(N_("Net benefit"), "ratio"),
    "mae": MetricWording(N_("MAE"), "number", N_("How far off is a prediction, on average (mean absolute error)?")),
    "rmse": MetricWording(
        N_("RMSE"),
        "number",
        N_("How far off is a prediction, if large errors count for more (root mean squared error)?"),
    ),
    "r2": MetricWording(
        N_("R²"),
        "ratio",
        N_("What share of the variance is explained? Always predicting the mean gives 0, and 1 is perfect."),
    ),
    "bias": MetricWording(
        N_("Bias"), "number", N_("Are the predictions too high (above 0) or too low (below 0), on average?")
    ),
    "max_error": MetricWording(N_("Largest error"), "number", N_("How far off is the worst prediction?")),
    "wape": MetricWording(
        N_("WAPE"), "share", N_("How large is the sum of the absolute errors, as a share of the actual total?")
    ),
    "mape": MetricWording(N_("MAPE"), "share", N_("How large is an error as a share of its actual value, on average?")),
    "mase": MetricWording(
        N_("MASE"),
        "ratio",
        N_("How large is the MAE, compared with that of repeating last season in the history? Below 1 is better."),
    ),
    "actual_to_expected": MetricWording(
        N_("Actual ÷ expected"), "ratio", N_("Is the predicted total right? Above 1, the predictions are too low.")
    ),
    "coverage": MetricWording(N_("Interval coverage"), "share"),
    "pinball": MetricWording(N_("Mean pinball loss"), "number"),
    "mean_loss": MetricWording(
        N_("Mean loss"),
        "number",
        N_("How far are the predictions from the outcomes, by the study’s loss function? Lower is better."),
    ),
    "top_tenth": MetricWording(
        N_("Share in the top 10%"),
        "share",
        N_("What share of the actual total falls in the 10% with the highest predictions?"),
    ),
    "cost": MetricWording(N_("Cost"), "cost"),
    "cost_per_row": MetricWording(N_("Cost per {unit}"), "price"),
    "cost_ratio": MetricWording(N_("Cost ratio"), "ratio"),
    "saving": MetricWording(N_("Saving"), "cost"),
    "cumulative_cost": MetricWording(N_("Cumulative cost"), "cost"),
    "cumulative_saving": MetricWording(N_("Cumulative saving"), "cost"),
    "effect": MetricWording(N_("Effect"), "number"),
    "flagged": MetricWording(N_("Share flagged"), "share"),
    "false_alarm_rate": MetricWording(N_("False-alarm rate"), "share"),
    "miss_rate": MetricWording(N_("Miss rate"), "share"),
    "error_rate": MetricWording(N_("Error rate"), "share"),
    "tp": MetricWording(N_("True positives"), "count"),
    "fp": MetricWording(N_("False positives"), "count"),
    "fn": MetricWording(N_("False negatives"), "count"),
    "tn": MetricWording(N_("True negatives"), "count"),
    "reviewed": MetricWording(N_("Reviewed"), "count"),
    "reviewed_positive": MetricWording(N_("Positives reviewed"), "count"),
}

# These names replace the usual ones in a study that is judged by a statistical loss instead of money.
_NAMES_UNDER_LOSS = {
    "cost": N_("Loss"),
    "cost_per_row": N_("Loss per {unit}"),
    "saving": N_("Loss avoided"),
    "gini": N_("Gini index (Lorenz curve)"),
}
# These replace the usual names where only the top few of each batch are flagged.
_NAMES_AT_K = {"precision": N_("Precision at {k}"), "recall": N_("Recall at {k}")}
# These title a column of costs that is printed negated, in a study whose options earn more than they cost.
_NAMES_AS_INCOME = {"cost": N_("Net income"), "cost_per_row": N_("Net income per {unit}")}
_UNDEFINED_REASONS: dict[UndefinedReason, str] = {
    "nothing_flagged": N_("Undefined, because nothing is flagged or predicted as this class."),
    "no_positives": N_("Undefined, because the class never occurs."),
    "no_negatives": N_("Undefined, because there are no negatives."),
    "one_class": N_("Undefined, because all the decisions, or all the outcomes, are the same."),
    "no_scores": N_("Undefined, because this option gives no scores."),
    "not_probabilities": N_("Undefined, because the scores are not probabilities."),
    "no_harm_ratio": N_("Undefined, because the costs do not weigh a miss against a false alarm by one fixed ratio."),
    "no_overlap": N_("Undefined, because the probabilities are all the same, or separate the classes completely."),
    "constant_target": N_("Undefined, because the actual value never changes."),
    "zero_in_target": N_("Undefined, because it would divide by an actual value of zero."),
    "flat_history": N_("Undefined, because the history is flat or covers at most one season."),
    "summed": N_("Undefined for forecasts of totals."),
    "nothing_expected": N_("Undefined, because the predicted total is zero."),
    "arm_missing": N_("Unknown, because the experiment never tried this decision on some {units}."),
    "no_value": N_("Undefined, because the author’s function gives no value here."),
    "finding_failed": N_("Not to be trusted"),
    "no_rows": N_("Undefined, because there are no {units} to compute it on."),
}


def places_in_batch(say: Translator) -> int | None:
    """Return how many rows of each batch may be flagged, if the study's limit is such a count."""
    batches = say.study.assumptions.batches if say.study else None
    return batches.places.get("flagged") if batches else None


def _is_users_own(key: str, say: Translator) -> bool:
    """Return whether the metric is the user's. It may have the name of a built-in one that this study lacks."""
    return say.study is not None and key in say.study.own_metrics


def metric_name(key: str, say: Translator) -> str:
    """Return the name that a reader sees for a metric. An unknown key is returned as it is."""
    if _is_users_own(key, say):
        return key
    if key in _NAMES_UNDER_LOSS and say.study and say.study.assumptions.loss:
        return say(_NAMES_UNDER_LOSS[key])
    if key in _NAMES_AT_K and (k := places_in_batch(say)):
        return say(_NAMES_AT_K[key], k=say.count(k))
    return say(METRICS[key].name) if key in METRICS else key


def metric_style(key: str) -> Notation:
    """Return how a metric's values are formatted. An unknown metric is a plain number."""
    return METRICS[key].style if key in METRICS else "number"


def metric_column(key: str, say: Translator, *, interval: bool = False, printed: bool = True) -> Column:
    """Return the table column for a metric.

    With `interval`, its confidence intervals are printed beside it. Without `printed`, only the workbook has it.
    """
    income_title = say(_NAMES_AS_INCOME[key]) if key in _NAMES_AS_INCOME else ""
    style = "number" if _is_users_own(key, say) else metric_style(key)
    return Column(metric_name(key, say), style, interval, printed, income_title)


def plain_metric_column(key: str, say: Translator, *, printed: bool = True) -> Column:
    """Return the column for a metric that is not that of an option's decisions, such as recall at some threshold."""
    return Column(say(METRICS[key].name), metric_style(key), is_printed=printed)


def why_undefined(reason: UndefinedReason, say: Translator) -> str:
    """Return the note that explains why a metric has no value."""
    return say(_UNDEFINED_REASONS[reason])


def format_whole_percent(value: float | None, say: Translator) -> str:
    """Return a share as a whole percentage, or a dash for None. Under 1% and over 99%, decimals are allowed."""
    if value is None:
        return "–"
    if 0.01 <= value <= 0.99:
        return say.share(value, 0)
    # Without decimals, it could read as none or all.
    return say.share(value)
