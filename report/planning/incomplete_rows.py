"""Setting aside the rows that cannot be evaluated, because they lack an outcome, a prediction, a cost or a time.

A row is *pending* if it is too recent to have an outcome yet. Any other row is *due*, and a due row without an outcome
is *unlabelled*, although the record `UnlabelledRows` holds both kinds. Pending rows distort nothing, but the dropping
of due rows may, so the checks are told about it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from report.config.rows import RowStudyKeys
from report.data import Table
from report.dataset import periods
from report.dataset.pending_rows import UnlabelledRows
from report.dataset.profile import MissingTargetTiming, locate_missing_targets
from report.dataset.row_filter import RowFilter
from report.errors import Problems
from report.planning.draft import Draft
from report.planning.source_rows import SourceRows, class_of_blank_target
from report.predictions import Rows, StudySpec
from report.stats.arrays import Array, Floats, is_missing
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, normal_sf

# A judgement of how much larger the errors on the dropped rows must be to deserve a mention. The check `segment_burden`
# uses the same ratio.
_MIN_ERROR_RATIO = 1.25


@dataclass(frozen=True, kw_only=True)
class MissingOutcomes:
    """The rows whose outcome is not known, in the forms that later steps need."""

    is_due: Array
    """For each row of the draft, whether its outcome should be known by now."""
    pending_table: Table
    """All pending rows, including those that `period.label_delay` kept out of the draft."""
    rows_without_outcome: UnlabelledRows | None
    """The pending and the unlabelled rows together, if there are any."""
    rows_with_unlabelled: Rows | None
    """All due rows, if some of them are unlabelled."""
    late_outcomes: MissingTargetTiming | None
    """How far the unlabelled rows are the newest ones, which would suggest that outcomes arrive late."""


@dataclass(frozen=True)
class CompleteRows:
    """The rows that can be evaluated, and an account of those that were dropped."""

    draft: Draft
    n_dropped_by_reason: dict[Any, int]
    """The number of due rows that were dropped, by the first thing that each lacked."""
    dropped_error_ratio: float | None
    """How many times larger the errors are on the rows that lacked a prediction, if they are clearly larger."""


def find_missing_outcomes(source: SourceRows, draft: Draft, study_config: RowStudyKeys) -> MissingOutcomes:
    """Return which rows are pending, and which are due but unlabelled."""
    rows = draft.rows
    is_past_delay = ~source.is_within_delay  # These are the rows of the draft.
    lacks_outcome = is_missing(rows.truth)
    is_blank = lacks_outcome
    if class_of_blank_target(study_config) is not None and not study_config.time_to_event_keys:
        # A blank stands for a class, but the rows after the last filled-in outcome are pending all the same.
        is_blank = source.with_raw_target.take(is_past_delay).labels(study_config.target).codes < 0
    is_due = ~periods.after_last_label_mask(rows.time, is_blank)
    is_unlabelled = is_due & lacks_outcome

    # These two masks are over `source.with_pending`, which also has the rows within the label delay.
    is_pending = source.is_within_delay.copy()
    is_pending[is_past_delay] = ~is_due
    is_unknown = source.is_within_delay.copy()
    is_unknown[is_past_delay] = lacks_outcome | ~is_due

    date_column = study_config.period.column if study_config.period else draft.split_rule.time
    rows_without_outcome = None
    if is_unknown.any():
        rows_without_outcome = UnlabelledRows(source.with_pending.take(is_unknown), is_pending[is_unknown], date_column)
    late_outcomes = None
    if date_column and rows.time is not None:
        late_outcomes = locate_missing_targets(date_column, rows.time[is_due], is_unlabelled[is_due])
    return MissingOutcomes(
        is_due=is_due,
        pending_table=source.with_pending.take(is_pending),
        rows_without_outcome=rows_without_outcome,
        rows_with_unlabelled=rows.take(is_due) if is_unlabelled.any() else None,
        late_outcomes=late_outcomes,
    )


def drop_incomplete_rows(
    source: SourceRows, draft: Draft, is_due: Array, spec: StudySpec, study_config: RowStudyKeys, problems: Problems
) -> CompleteRows:
    """Return the due rows that have an outcome, every prediction that has no fallback, their costs and their times."""
    row_filter = RowFilter(is_due, weights=source.sampling_weights(draft.table))
    time_columns = [times for times in (draft.split_columns.time, draft.split_columns.period_date) if times is not None]
    with problems.collect():
        row_filter.drop_incomplete(draft.rows, study_config, *time_columns)
    is_kept = row_filter.is_kept
    error_ratio = _dropped_error_ratio(draft.rows, spec, is_kept) if "prediction" in row_filter.dropped else None
    # If no row is left, that is among the problems. All rows then stay, so that later steps can add their own.
    if is_kept.any() and not is_kept.all():
        draft = draft.filter_rows(is_kept)
    return CompleteRows(draft, row_filter.dropped, error_ratio)


def _dropped_error_ratio(rows: Rows, spec: StudySpec, is_kept: Array) -> float | None:
    """Return how many times harder to predict the rows are that were dropped for lack of a prediction.

    A model that skips the hard rows looks better than it is. Difficulty is measured by the errors of a constant, and of
    each option that answers on all these rows. The result is the largest ratio of mean errors, dropped to kept, that is
    both large and significant after a Bonferroni correction. It is None if there is no such ratio.
    """
    unanswered = [is_missing(output) for name, output in rows.outputs.items() if not spec.fallback(name)]
    is_dropped = ~is_kept & ~is_missing(rows.truth) & np.any(unanswered, axis=0)
    if np.count_nonzero(is_dropped) < 2 or not is_kept.any():
        return None
    reference_errors = _reference_errors(rows, spec, is_kept, is_dropped)
    significance_level = SIGNIFICANCE_LEVEL / len(reference_errors)
    ratios = []
    for errors in reference_errors:
        dropped_errors = errors[is_dropped]
        kept_errors = errors[is_kept]
        is_significant = _has_higher_mean(dropped_errors, kept_errors, significance_level)
        if is_significant and dropped_errors.mean() >= _MIN_ERROR_RATIO * kept_errors.mean() > 0:
            ratios.append(float(dropped_errors.mean() / kept_errors.mean()))
    return max(ratios, default=None)


def _reference_errors(rows: Rows, spec: StudySpec, is_kept: Array, is_dropped: Array) -> list[Floats]:
    """Return the rows' errors under the best constant, and under each option that answers on both sets of rows."""
    kept_truth = rows.truth[is_kept]
    constant = np.bincount(kept_truth).argmax() if spec.classes else np.median(kept_truth)
    errors = [_row_errors(np.broadcast_to(constant, len(rows)), rows, spec)]
    for name, output in rows.outputs.items():
        # A raw score is not on the scale of the outcome, so it has no error.
        if spec.options[name].output != "score" and not is_missing(output)[is_dropped | is_kept].any():
            errors.append(_row_errors(output, rows, spec))
    return errors


def _row_errors(output: Array, rows: Rows, spec: StudySpec) -> Floats:
    """Return each row's absolute error or, with more than two classes, 1 for a wrong class and 0 for the right one."""
    if len(spec.classes) > 2:
        predicted_codes = output.argmax(axis=1) if output.ndim > 1 else output
        return np.asarray(predicted_codes != rows.truth, dtype=float)
    return np.asarray(np.abs(output - rows.truth.astype(float)))


def _has_higher_mean(first: Floats, second: Floats, significance_level: float) -> bool:
    """Return whether a one-sided two-sample z-test finds the mean of `first` above that of `second`.

    The test is that of statsmodels' `ztest`, with one cautious change that is this project's own: the larger of the two
    variances serves for both samples. Two constant samples pass, and the caller compares their means.
    """
    variance = max(first.var(), second.var())
    standard_error = np.sqrt(variance * (1 / len(first) + 1 / len(second)))
    if not standard_error:
        return True
    return normal_sf(float((first.mean() - second.mean()) / standard_error)) < significance_level
