"""The codes that results hold in place of sentences."""

from typing import Literal

Outcome = Literal["adopt", "not_proven", "keep_baseline"]
Status = Literal["passed", "warning", "failed", "not_applicable", "accepted"]

FindingCode = Literal[
    "target_leak",
    "unknown_to_model",
    "outcomes_changed",
    "outcomes_unseen",
    "periods_missing",
    "not_random",
    "duplicate_rows",
    "group_overlap",
    "time_ignored",
    "accuracy_misleads",
    "overfit",
    "unstable",
    "few_cases",
    "score_inverted",
    "calibration",
    "drift",
    "segment_burden",
    "cost_sensitive",
    "money_left",
    "hindsight",
    "test_reused",
    "rows_dropped",
    "labels_late",
    "no_costs",
]

# Why a figure has no value.
Undefined = Literal[
    "nothing_flagged",  # precision
    "no_positives",  # recall and its kin; for a class, it never occurs
    "no_negatives",
    "one_class",  # AUC and MCC
    "no_scores",  # the option gives decisions only
    "not_probabilities",
    "constant_target",  # R²
    "zero_in_target",  # MAPE, and WAPE where all are zero
    "flat_history",  # MASE of flat or short series
    "no_rows",
    "arm_missing",  # the option needs an arm of the experiment that some rows could not get
]

# Why a verdict is what it is.
Because = Literal[
    "proven",  # adopt: the saving's lower bound is above zero against every baseline
    "no_better",  # keep_baseline: its upper bound is at or below zero against `obstacle`
    "same_decisions",  # keep_baseline: the model decides just as `obstacle` does
    "no_challenger",  # keep_baseline: the study has an incumbent and no model
    "running_cost",  # keep_baseline or not_proven: the saving does not, or may not, cover the running cost
    "uncertain",  # not_proven: the interval against `obstacle` holds zero
    "no_interval",  # not_proven: too few test windows, groups or rows for an interval
    "not_comparable",  # not_proven: the model, or every baseline, has no cost in this experiment
    "margin",  # not_proven: the lead is not proven once every option has its margin
    "over_limit",  # not_proven: the policy passes a capacity limit on the test rows, beyond chance
    "finding_failed",  # not_proven: a failed finding says that the figures cannot be trusted
]
