"""Checks on the rows and on how they were split."""

from report.judge.findings.evidence import NOT_APPLICABLE, PASSED, Evidence, check, fails, warns_if
from report.measure.evidence import LEVEL, higher_rate
from report.results.findings import (
    DuplicateRows,
    FewCases,
    GroupOverlap,
    LabelsLate,
    PeriodsMissing,
    RowsDropped,
    ShuffledTime,
    TimeIgnored,
)
from report.results.verdict import Finding

_REPEATED_SHARE = 0.02
# Features that go together repeat more often than shuffled ones do, with no row copied.
_TIMES_CHANCE = 3
_ABSENT_SHARE = 0.05
_OVERLAP_SHARE = 0.05
_FEWEST_TEST_ROWS = 100
_FEWEST_IN_A_CLASS = 30
_FEWEST_WINDOWS = 3
_TIMES_THE_OLDER = 2


@check("duplicate_rows")
def duplicate_rows(evidence: Evidence) -> Finding:
    repeats = evidence.evaluation.profile.repeats
    if repeats is None:
        return NOT_APPLICABLE
    excess = (repeats.repeated - repeats.by_chance) / repeats.rows
    raised = excess >= _REPEATED_SHARE and repeats.repeated > _TIMES_CHANCE * (repeats.by_chance + 1)
    return warns_if(
        raised, DuplicateRows(share=repeats.repeated / repeats.rows, by_chance=repeats.by_chance / repeats.rows)
    )


@check("group_overlap")
def group_overlap(evidence: Evidence) -> Finding:
    overlaps = evidence.evaluation.profile.overlaps
    if evidence.study.method.group or not overlaps:
        return NOT_APPLICABLE
    column = max(overlaps, key=overlaps.__getitem__)
    return warns_if(overlaps[column] >= _OVERLAP_SHARE, GroupOverlap(column=column, share=overlaps[column]))


@check("time_ignored")
def time_ignored(evidence: Evidence) -> Finding:
    study, history, dates = evidence.study, evidence.evaluation.history, evidence.evaluation.profile.dates
    if history and study.subject in history.shuffled:
        shuffled = float(history.shuffled[study.subject].held.mean())
        return warns_if(False, ShuffledTime(shuffled_mae=shuffled, mae=evidence.figure(study.subject, "mae").number))
    if study.method.time:
        return PASSED
    if not dates or study.method.split in ("all", "expression"):
        return NOT_APPLICABLE
    return warns_if(True, TimeIgnored(columns=dates[:10]))


@check("few_cases")
def few_cases(evidence: Evidence) -> Finding:
    study = evidence.study
    if study.forecast:
        windows = study.forecast.test_windows
        return warns_if(
            windows < _FEWEST_WINDOWS or study.subject_verdict.saving.low is None, FewCases(windows=windows)
        )
    sizes = evidence.class_sizes
    rarest = min(sizes, key=sizes.__getitem__, default=None)
    return warns_if(
        study.rows.test < _FEWEST_TEST_ROWS or (rarest is not None and sizes[rarest] < _FEWEST_IN_A_CLASS),
        FewCases(
            rows=study.rows.test,
            rarest=rarest,
            rarest_rows=None if rarest is None else sizes[rarest],
            cross_helps=study.rows.development > 0 and not study.method.time,
        ),
    )


@check("rows_dropped")
def rows_dropped(evidence: Evidence) -> Finding:
    rows = evidence.study.rows
    share = rows.dropped / (rows.dropped + rows.total)
    return warns_if(rows.dropped, RowsDropped(rows=rows.dropped, share=share, harder=rows.harder))


@check("labels_late")
def labels_late(evidence: Evidence) -> Finding:
    late = evidence.evaluation.profile.lateness
    if late is None:
        return NOT_APPLICABLE
    older, older_missing = late.rows - late.newest, late.missing - late.newest_missing
    share, older_share = late.newest_missing / late.newest, older_missing / max(older, 1)
    raised = (
        late.newest_missing > older_missing
        and share >= _TIMES_THE_OLDER * older_share
        and higher_rate(late.newest_missing, late.newest, older_missing, older) < LEVEL
    )
    return warns_if(raised, LabelsLate(column=late.column, newest=late.newest, share=share, older_share=older_share))


@check("periods_missing")
def periods_missing(evidence: Evidence) -> Finding:
    history, frame = evidence.evaluation.history, evidence.evaluation.forecast
    if history is None or frame is None:
        return NOT_APPLICABLE
    measured = PeriodsMissing(share=history.absent)
    if frame.missing is None and history.absent > _ABSENT_SHARE:
        return fails(measured, options=evidence.trial.terms.entries)
    return warns_if(False, measured)
