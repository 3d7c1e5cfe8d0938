"""The check of whether the decisions that were already in use hid some outcomes.

A declined loan never shows whether it would have been repaid, so the labels cannot say what another policy would cost.
"""

from collections.abc import Iterator

import numpy as np

from report.checks.base import (
    NOT_APPLICABLE,
    Check,
    Criterion,
    Evidence,
    passed_with_value,
)
from report.data.expression import parse_expression
from report.evaluation.base import Evaluation
from report.language import N_, Translator
from report.predictions import Rows
from report.results import Finding, Study, thresholds_are_money
from report.stats.arrays import Array, evenly_spaced_indices, is_missing
from report.stats.hypothesis_tests import (
    higher_rate_p_value,
    quantile_bins,
)
from report.stats.prices import PASS
from report.stats.sampling_error import design_effect
from report.tasks.binary.outcome_checks import FAILURE_LEVEL, MAX_ROWS, fixed_thresholds, labelled_rows

# The values below are judgements. Each trades missed faults against failing a sound study.
# Outcomes are mostly missing on one side if they are missing this many times as often as on the other.
_MIN_MISSING_RATIO = 3
# Missing outcomes are compared within this many bins of time. More follow a trend better, but hold fewer rows.
_TIME_BINS = 10
# Scores near a threshold are counted in windows of at least this many rows.
_MIN_WINDOW_ROWS = 40
# A table with fewer rows than this may lack flagged ones by chance.
_MIN_ROWS_FOR_TRUNCATION = 3 * _MIN_WINDOW_ROWS
# Scores count as thinning out if a window is over this many times as wide as the one before.
_MAX_WINDOW_WIDENING = 1.5
# An incumbent that cannot be run on the rows without an outcome is suspected if they are this share of the table.
_MIN_MISSING_SHARE = 0.01


class OutcomesUnseen(Check):
    """Fails where outcomes are missing mostly on one side of an option's decision, or where that side has no rows.

    The rules that detect this are the project's own.
    """

    code = "outcomes_unseen"
    title = N_("outcomes hidden by the decision")
    # A judgement: on a large table, a smaller gap can be significant and still matter little.
    limit = Criterion(
        N_(
            "Outcomes are missing {gap:points} percentage points more often on one side of a decision, or that side "
            "has almost no rows."
        ),
        gap=0.15,
    )
    value_notation = "share"
    consequence = N_(
        "The decision seems to determine whose outcome is ever seen, as with a declined loan. The remaining rows "
        "cannot show what the others would have cost, under any option."
    )
    remedy = N_(
        'Decide a small share of the cases at random, and evaluate them with kind = "experiment". If some were '
        'already let through whatever their score, keep only those with where = "<condition>".'
    )
    next_step = N_("Ask for a trial in which a small share of the {units} is decided at random.")

    option: str
    flagged: float
    """The share of missing outcomes among the rows that the option flags."""
    passed: float
    """The share of missing outcomes among the rows that it passes."""
    absent: bool = False
    """The table lacks the rows that it flags altogether."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        evaluation = evidence.evaluation
        spec = evaluation.spec
        truncations = [cls(option=name, flagged=1, passed=0, absent=True) for name in _truncating_options(evaluation)]
        all_rows = evidence.fitted_study.rows_with_unlabelled
        if all_rows is None:  # Every row has its outcome.
            return truncations[0].fail(spec.options) if truncations else passed_with_value(0)

        rows = all_rows.take(evenly_spaced_indices(len(all_rows), MAX_ROWS))
        names = sorted(rows.outputs, key=lambda name: name != spec.incumbent)
        suspects = []
        for name in names:
            level = FAILURE_LEVEL / (2 * len(names))  # Bonferroni's correction, for two sides of each option.
            suspects.append(_test_one_sided_missingness(evaluation, rows, name, level))
        suspects.append(_test_uniform_incumbent(evaluation, rows))
        for measured in (*suspects, *truncations):
            if measured is not None:
                return measured.fail(spec.options)
        return passed_with_value(float(is_missing(rows.truth).mean())) if names else NOT_APPLICABLE

    def describe_cause(self, study: Study, say: Translator) -> str:
        model = say.quoted_label(self.option)
        if self.absent:
            return say(
                "The data has almost none of the {units} that {model} flags, so it cannot show whether flagging them "
                "is right.",
                model=model,
            )
        return say(
            "Past decisions seem to have hidden many outcomes, so the options cannot be compared fairly. The outcome "
            "is missing for {flagged} of the {units} that {model} flags, and for {passed} of the others.",
            flagged=say.share(self.flagged),
            passed=say.share(self.passed),
            model=model,
        )

    @property
    def displayed_value(self) -> float | None:
        return max(self.flagged, self.passed)


def _truncating_options(evaluation: Evaluation) -> Iterator[str]:
    """Yield the options whose flagged rows were left out of the table, as a table of approved loans lacks the rest."""
    spec = evaluation.spec
    for name, cut in fixed_thresholds(evaluation):
        if spec.gives_probabilities(name) and cut >= 1:  # No probability can lie beyond it.
            continue
        scores = spec.answered_rows(name, labelled_rows(evaluation, name)).outputs[name]
        if _scores_end_at_cut(np.sort(scores), cut, is_incumbent=name == spec.incumbent):
            yield name
    if spec.incumbent and _labels_never_flag(evaluation, spec.incumbent):
        yield spec.incumbent


def _scores_end_at_cut(scores: Array, cut: float, *, is_incumbent: bool) -> bool:
    """Return whether the ascending `scores` stop abruptly at a threshold.

    A natural tail thins out on its way to the threshold. A truncated one stays dense up to it, and is nearly empty
    beyond. The incumbent may have a few flagged rows all the same, since people override it.
    """
    n_below = int(np.searchsorted(scores, cut))
    n_flagged = len(scores) - n_below
    window_rows = max(_MIN_WINDOW_ROWS, len(scores) // 50)
    if n_below < 3 * window_rows:
        return False

    # Take the last two windows of rows before the cut, and see how wide a range of scores each covers.
    last_window_start = scores[n_below - window_rows]
    last_width = cut - last_window_start
    previous_width = last_window_start - scores[n_below - 2 * window_rows]
    stays_dense = last_width <= _MAX_WINDOW_WIDENING * previous_width
    n_just_beyond = np.count_nonzero(scores[n_below:] < cut + last_width)
    max_flagged = window_rows if is_incumbent else 0
    if stays_dense and n_just_beyond <= window_rows / 10 and n_flagged <= max_flagged:
        return True

    # Scores in a few steps show no such shape. An incumbent is still suspect if it comes close, yet flags nothing.
    if is_incumbent and n_flagged == 0:
        return bool(cut - scores[-1] <= scores[-1] - np.median(scores))
    return False


def _labels_never_flag(evaluation: Evaluation, name: str) -> bool:
    """Return whether an option gives labels that depend on the data, and yet flags no row of a sizeable table."""
    if evaluation.spec.options[name].output != "label" or len(evaluation.test) < _MIN_ROWS_FOR_TRUNCATION:
        return False
    description = evaluation.context.descriptions[name]
    if description.source == "rule":
        reads_data = bool(parse_expression(str(description.definition)).columns)
    else:
        reads_data = description.source == "column"
    return reads_data and not (labelled_rows(evaluation, name).outputs[name] > 0).any()


def _test_one_sided_missingness(evaluation: Evaluation, rows: Rows, name: str, level: float) -> OutcomesUnseen | None:
    """Return the measurements if outcomes are missing mostly among the rows that an option flags, or that it passes."""
    policy = evaluation.policies[name].replace(thinning=None)
    policy_inputs = [rows.outputs[name]]
    if thresholds_are_money(policy):
        policy_inputs.extend(rows.costs.values())
    undecidable = np.any([is_missing(column) for column in policy_inputs], axis=0)
    rows = rows.select_options(name).take(~undecidable)

    decisions = evaluation.spec.task.decide(rows, evaluation.spec, name, policy)
    flagged = decisions.mixes[decisions.codes, PASS] < 1
    if flagged.all() or not flagged.any():
        return None
    missing = is_missing(rows.truth)
    time_bins = _time_bins(rows)
    variance_inflation = design_effect(missing.astype(float), rows.group)
    for side in (flagged, ~flagged):
        if _is_mostly_missing(side, missing, time_bins, variance_inflation, level):
            return OutcomesUnseen(option=name, flagged=missing[flagged].mean(), passed=missing[~flagged].mean())
    return None


def _time_bins(rows: Rows) -> Array:
    """Return the code of each row's bin of time. Rows without times share one bin."""
    if rows.time is None:
        return np.zeros(len(rows), dtype=np.intp)
    times = np.where(np.isnan(rows.time), np.nan, rows.time.astype(float))
    return quantile_bins(times, _TIME_BINS)


def _is_mostly_missing(side: Array, missing: Array, time_bins: Array, variance_inflation: float, level: float) -> bool:
    """Return whether the rows in the mask `side` lack their outcome far more often than the others, beyond chance.

    Late outcomes are missing on both sides alike, so each row is compared with the other side's rows of the same time.
    """
    # `quantile_bins` may give each heavily tied time a bin, and adds one for missing times.
    n_bins = 2 * _TIME_BINS + 2
    side_rows = np.bincount(time_bins[side], minlength=n_bins)
    side_missing = np.bincount(time_bins[side], missing[side], n_bins)
    other_rows = np.bincount(time_bins[~side], minlength=n_bins)
    other_missing = np.bincount(time_bins[~side], missing[~side], n_bins)
    n_side = side_rows.sum()
    n_other = other_rows.sum()

    # A bin without rows of the other side is compared with itself, and so is no evidence.
    side_rates = side_missing / np.maximum(side_rows, 1)
    other_rates = other_missing / np.maximum(other_rows, 1)
    reference_rates = np.where(other_rows > 0, other_rates, side_rates)
    missing_share = side_missing.sum() / n_side
    expected_share = side_rows @ reference_rates / n_side

    far_more_missing = missing_share >= _MIN_MISSING_RATIO * expected_share
    half_as_many_seen = 1 - missing_share <= (1 - expected_share) / 2
    wide_gap = missing_share - expected_share >= OutcomesUnseen.limit["gap"]
    p_value = higher_rate_p_value(
        side_missing.sum(), n_side, expected_share * n_other, n_other, design_effect=variance_inflation
    )
    return bool((far_more_missing or half_as_many_seen) and wide_gap and p_value < level)


def _test_uniform_incumbent(evaluation: Evaluation, rows: Rows) -> OutcomesUnseen | None:
    """Return the measurements if a saved incumbent makes the same decision on every test row, and others lack outcomes.

    A saved model is not run on the rows without an outcome. They are then taken to be those that it decided otherwise.
    """
    name = evaluation.spec.incumbent
    if name is None or name in rows.outputs or is_missing(rows.truth).mean() < _MIN_MISSING_SHARE:
        return None

    def decides_like(baseline: str) -> bool:
        return baseline in evaluation.policies and evaluation.ledger(name).has_same_decisions(
            evaluation.ledger(baseline)
        )

    if decides_like("flag_none"):
        return OutcomesUnseen(option=name, flagged=1, passed=0)
    if decides_like("flag_all"):
        return OutcomesUnseen(option=name, flagged=0, passed=1)
    return None
