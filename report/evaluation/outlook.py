"""The outlook, which describes rows that have scores but no outcome yet, and how earlier outlooks turned out.

An outlook assumes that the scores still mean what they did on the labelled rows. It therefore proves nothing, and no
verdict depends on it.

All rows without an outcome are *unlabelled*. They are *pending* if they are too recent to have one; the others lost it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from report.dataset.periods import to_period_starts
from report.dataset.small_periods import merged_period_starts
from report.evaluation.base import Evaluation
from report.predictions import Rows, StudySpec, estimate_saving
from report.results import Advice, Estimate, Finding, Study
from report.results.periods import Outlook, RealisedOutlook
from report.stats.arrays import (
    MAX_CURVE_POINTS,
    Array,
    Floats,
    evenly_spaced_indices,
    indices_by_code,
    is_missing,
    round_if_whole,
)
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, population_stability_index, quantile_bins
from report.stats.rounding import MIN_PUBLISHED_ROWS

# Scores are compared on at most this many rows a side. It is a judgement: ample for ten bins, and quick to sort.
_MAX_SAMPLE_ROWS = 50_000
# The range of the labelled scores is taken between these quantiles, so that a few outliers do not stretch it.
_RANGE_QUANTILES = (0.001, 0.999)
# The expected saving is withheld if a greater share of a period's scores is out of range, plus a few rows of grace
# for small periods. These are judgements that trade extrapolating against having nothing to say.
_MAX_SHARE_OUT_OF_RANGE = 0.05
_N_GRACE_ROWS = 2
# The population stability index is taken over deciles, by convention.
_N_PSI_BINS = 10
# The conventional index of a major shift.
_MAJOR_SHIFT_PSI = 0.25


@dataclass(frozen=True)
class _UnlabelledRows:
    """The rows without an outcome, and what the advised option is expected to do on each."""

    rows: Rows
    option: str
    """The advised option."""
    baseline: str | None
    """The option that the expected saving is against."""
    scorer: str
    """The option whose scores are examined."""
    flag_probabilities: Floats | None
    expected_savings: Floats | None


def outlook_by_period(evaluation: Evaluation, advice: Advice) -> list[Outlook]:
    """Return, for each period of the rows without an outcome, what the advised option is expected to do there.

    Each entry has the share of the rows that are flagged, the drift of the scores from those of the labelled rows, and
    the saving to expect. Rows without dates count as one period. Periods with too few rows are left out.
    """
    unlabelled = _predict_unlabelled_rows(evaluation, advice)
    if unlabelled is None:
        return []
    labelled_rows = _labelled_sample(evaluation, unlabelled.scorer)
    latest_periods = _positions_by_period(unlabelled.rows)[-MAX_CURVE_POINTS:]
    return [
        _period_outlook(unlabelled, labelled_rows, start, positions)
        for start, positions in latest_periods
        if len(positions) >= evaluation.spec.min_published_rows
    ]


def _predict_unlabelled_rows(evaluation: Evaluation, advice: Advice) -> _UnlabelledRows | None:
    """Apply the advised option to the rows without an outcome. Return None if it can decide none of them."""
    spec = evaluation.spec
    unlabelled_rows = evaluation.predictions.without_outcome
    option = advice.option or evaluation.subject
    # A built-in baseline has no scores, so the subject's are examined in their place.
    has_scores = spec.output_source(option) in spec.options
    scorer = spec.output_source(option if has_scores else evaluation.subject)
    if unlabelled_rows is None or scorer not in unlabelled_rows.outputs or option not in evaluation.policies:
        return None

    baseline = advice.against
    # The advice "mend" means that a check has failed, so no saving can be trusted.
    if advice.action == "mend" or baseline == option:
        baseline = None
    needed_outputs = _outputs_needed_by(option, spec)
    if baseline:
        needed_outputs |= _outputs_needed_by(baseline, spec)
    if not needed_outputs <= unlabelled_rows.outputs.keys():
        baseline = None
    rows = _drop_unscored(unlabelled_rows, needed_outputs | {scorer}, spec)
    if not len(rows):
        return None

    task = evaluation.task
    flag_probabilities, expected_savings = task.expected_before_outcomes(evaluation, rows, option, baseline)
    if spec.output_source(option) != scorer:
        # The share that is flagged goes with the scores, so it is the subject's too.
        flag_probabilities, _ = task.expected_before_outcomes(evaluation, rows, evaluation.subject, None)
    return _UnlabelledRows(rows, option, baseline, scorer, flag_probabilities, expected_savings)


def _outputs_needed_by(name: str, spec: StudySpec) -> set[str]:
    """Return the options whose output columns `name` needs in order to decide: its own, and its fallbacks'."""
    return {option for option in spec.fallback_chain(name) if option in spec.options}


def _drop_unscored(rows: Rows, options: set[str], spec: StudySpec) -> Rows:
    """Return the rows without those on which one of the options has a missing output and no fallback."""
    is_unscored = np.zeros(len(rows), dtype=bool)
    for option in options:
        if option in rows.outputs and not spec.fallback(option):
            is_unscored |= is_missing(rows.outputs[option])
    return rows.take(~is_unscored)


def _labelled_sample(evaluation: Evaluation, scorer: str) -> Rows:
    """Return a sample of the labelled rows whose scores the new scores are compared with."""
    description = evaluation.context.descriptions.get(scorer)
    was_fitted_here = description is not None and description.source == "estimator"
    # The development rows of a model that was fitted here are scored by the folds' fits, and not by the final one.
    rows = evaluation.test if was_fitted_here else evaluation.predictions.select_options(scorer).distinct_rows
    return rows.select_options(scorer).take(evenly_spaced_indices(len(rows), _MAX_SAMPLE_ROWS))


def _positions_by_period(rows: Rows) -> list[tuple[str | None, Array]]:
    """Return each period's first day and the positions of its rows, oldest first. Undated rows have no first day."""
    if rows.period is None:
        return [(None, np.arange(len(rows)))]
    starts, period_codes = np.unique(rows.period, return_inverse=True)
    dates = [str(start.astype("datetime64[D]")) for start in starts]
    return list(zip(dates, indices_by_code(period_codes, len(starts)), strict=True))


def _period_outlook(unlabelled: _UnlabelledRows, labelled_rows: Rows, start: str | None, positions: Array) -> Outlook:
    """Return the outlook for the period that consists of the unlabelled rows at `positions`."""
    scorer = unlabelled.scorer
    rows = unlabelled.rows.select_options(scorer).take(positions)

    share_flagged = None
    if unlabelled.flag_probabilities is not None:
        share_flagged = rows.mean(unlabelled.flag_probabilities[positions])

    expected_saving = None
    is_withheld = False
    if unlabelled.expected_savings is not None:
        share_outside = _share_out_of_range(labelled_rows.outputs[scorer], rows.outputs[scorer])
        is_withheld = share_outside > _MAX_SHARE_OUT_OF_RANGE + _N_GRACE_ROWS / len(rows)
        if not is_withheld:
            expected_saving = rows.mean(unlabelled.expected_savings[positions]) * rows.n_cases

    return Outlook(
        start=start,
        rows=round_if_whole(rows.n_cases),
        pending=bool(rows["pending"].any()),
        flagged=share_flagged,
        psi=_score_drift(labelled_rows, rows.take(evenly_spaced_indices(len(rows), _MAX_SAMPLE_ROWS)), scorer),
        saving=expected_saving,
        withheld=is_withheld,
        option=unlabelled.option,
        against=unlabelled.baseline,
    )


def _share_out_of_range(labelled_scores: Array, new_scores: Array) -> float:
    """Return the share of the new scores outside the range of the labelled ones. It is 0 for scores by class."""
    if labelled_scores.ndim > 1 or is_missing(labelled_scores).all():
        return 0.0
    low, high = np.quantile(labelled_scores[~is_missing(labelled_scores)], _RANGE_QUANTILES, method="nearest")
    is_outside = (new_scores < low) | (new_scores > high)
    return float(np.mean(~is_missing(new_scores) & is_outside))


def _score_drift(labelled_rows: Rows, new_rows: Rows, scorer: str) -> float:
    """Return the population stability index of an option's output on the new rows against the labelled rows.

    Numbers are binned by the deciles of the labelled rows. Labels, and scores by class, are binned by predicted class.
    """
    n_labelled = len(labelled_rows)
    outputs = np.concatenate([labelled_rows.outputs[scorer], new_rows.outputs[scorer]])
    if outputs.ndim > 1:
        outputs = np.where(is_missing(outputs), -1, outputs.argmax(axis=1))
    if outputs.dtype.kind == "f":
        bins = quantile_bins(outputs, _N_PSI_BINS, reference_rows=slice(n_labelled))
    else:
        bins = outputs.astype(np.intp) + 1  # A missing label is −1, which becomes bin 0.
    psi, _ = population_stability_index(bins[:n_labelled], bins[n_labelled:], (labelled_rows.weight, new_rows.weight))
    return psi


def withhold_untrusted_savings(outlook: list[Outlook], findings: Mapping[str, Finding]) -> list[Outlook]:
    """Return the outlook without the expected saving of each period whose scores cannot be trusted.

    The saving takes the scores at their word. If a broken feed leaves them all low, it concludes that there are hardly
    any positives, so that flagging nothing saves all that the baseline spends. Such scores can stay within their usual
    range. So the saving is withheld from the start of a break that the check on drift has found, and also in any period
    whose own scores show a major shift, such as the one in which the break began.
    """
    drift = findings["drift"].measured if "drift" in findings else {}
    # A break that could not be dated covers every pending period.
    break_start = drift.get("since") or ""

    def is_untrusted(period: Outlook) -> bool:
        is_in_break = drift.get("broken") and period.pending and (period.start or break_start) >= break_start
        return bool(is_in_break) or _has_major_shift(period, n_periods=len(outlook))

    return [
        period.replace(saving=None, withheld=True) if period.saving is not None and is_untrusted(period) else period
        for period in outlook
    ]


def _has_major_shift(period: Outlook, *, n_periods: int) -> bool:
    """Return whether the population stability index of a period's scores is both large and significant.

    Without any shift, the index times the number of rows is about chi-squared. See Yurdakul and Naranjo (2020),
    "Statistical properties of the population stability index". The level has a Bonferroni correction over the periods.
    """
    p_value = chdtrc(_N_PSI_BINS - 1, period.psi * period.rows)
    return bool(period.psi >= _MAJOR_SHIFT_PSI and p_value < SIGNIFICANCE_LEVEL / n_periods)


def review_earlier_outlooks(
    evaluation: Evaluation, past: Sequence[Study], current_outlook: list[Outlook]
) -> list[RealisedOutlook]:
    """Return the expected and the actual saving of each period that had an outlook and now has its outcomes.

    `past` holds the study's results in earlier builds. A period that is pending in `current_outlook` is left out.
    """
    times = evaluation.test.time
    if times is None or times.dtype.kind != "M":
        return []
    every = evaluation.context.every or "month"
    earlier_outlooks = _fullest_outlooks(past, every)
    still_pending = {period.start for period in current_outlook if period.pending}
    # Small periods are merged as in the table of periods, or the difference between the two would reveal a small one.
    period_starts = merged_period_starts(to_period_starts(times, every))

    comparisons = []
    for start in sorted(earlier_outlooks.keys() - still_pending)[-MAX_CURVE_POINTS:]:
        earlier = earlier_outlooks[start]
        positions = np.flatnonzero(period_starts == np.datetime64(start))
        if len(positions) < MIN_PUBLISHED_ROWS or not earlier.against:
            continue
        if earlier.option in evaluation.policies and earlier.against in evaluation.policies:
            per_case = _net_saving_per_case(evaluation, earlier.option, earlier.against, positions)
            actual = per_case.times(earlier.rows)
            comparisons.append(RealisedOutlook(start=start, rows=earlier.rows, expected=earlier.saving, came=actual))
    return comparisons


def _fullest_outlooks(past: Sequence[Study], every: str) -> dict[str, Outlook]:
    """Return, by the first day of each period, the earlier outlook with an expected saving that saw the most rows."""
    candidates = []
    for study in past:
        if (study.every or "month") == every:
            candidates += [period for period in study.outlook if period.pending]
    fullest = {}
    for period in sorted(candidates, key=lambda period: period.rows):
        if period.start and period.saving is not None:
            fullest[period.start] = period
    return fullest


def _net_saving_per_case(evaluation: Evaluation, option: str, baseline: str, positions: Array) -> Estimate:
    """Return the saving per case on the test rows at `positions`, after running costs."""
    total = estimate_saving(
        evaluation.ledger(option).take(positions),
        evaluation.ledger(baseline).take(positions),
        evaluation.dependence.take(positions),
    )
    n_cases = evaluation.test.select_options().take(positions).n_cases
    running_saving = (evaluation.running_cost(baseline) - evaluation.running_cost(option)) / evaluation.test.n_cases
    return total.times(1 / n_cases).plus(running_saving)
