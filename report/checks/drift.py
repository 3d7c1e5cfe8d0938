"""The check for drift: a change in the distribution of the target, a score or a feature.

A `Contrast` is a pair of samples to compare, `before` and `after`. A study has up to four, under these keys:

- "test": the development rows against the test rows.
- "period": the earlier periods against the latest complete one.
- "pending": the rows with an outcome against the pending rows, whose outcome is not known yet.
- "newest": the rows with an outcome against the latest period of the pending rows, or the latest few if it is small.
"""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import numpy as np

from report.checks.base import MAX_NAMED, NOT_APPLICABLE, Check, Criterion, Evidence, FindingText
from report.checks.drift_by_period import find_shift_onset, is_usual_shift
from report.checks.drift_columns import ShiftedColumn
from report.dataset.profile import Contrast, Profile, RowSample, summarise_values
from report.evaluation.base import Evaluation
from report.language import N_, Translator, join_sentences
from report.predictions import LAST_VALUE, RETUNED
from report.results import ColumnContents, ColumnProfile, Finding, Study
from report.stats.arrays import is_missing
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, population_stability_index

_CONTRASTS_NEWEST_FIRST = ("newest", "pending", "period", "test")
_PENDING_CONTRASTS = ("newest", "pending")

_MIN_RELATIVE_RATE_CHANGE = 0.25
"""The relative change in the rarer class's rate that counts as drift, whatever the PSI. Its size is a judgement.

The PSI hardly moves when a rare class doubles, though the costs do."""

_MIN_BREAK_PSI = 0.25
"""The conventional PSI of a major shift, as 0.1 is that of a moderate one."""

_MAX_STORED_COLUMNS = 10
"""The most columns that a finding lists. It is a judgement, which keeps the results of a wide table small."""

_MAX_COLUMNS_IN_CAVEAT = 2
"""The most columns that the decision page names. It is a judgement, which keeps the sentence short."""


@dataclass(frozen=True)
class _ShiftTest:
    """A column's shift, with the p-value of the hypothesis that both sides have the same distribution."""

    column: ShiftedColumn
    p_value: float


class Drift(Check):
    """Warns if the target, a score, a feature or the share flagged differs between earlier and later rows.

    A column has drifted if its shift is both significant and large. Significance is by a likelihood-ratio test, with a
    Bonferroni correction over all contrasts. Size is by the population stability index (PSI), with the conventional
    limit of 0.1, or by the relative change in a rate. See Yurdakul and Naranjo (2020), "Statistical properties of the
    population stability index".

    The finding is about one contrast: the newest with a break, or else the newest with any drift. A break is a very
    large change in the pending rows, such as a broken data feed causes, that also moves a score or the share flagged.
    """

    code = "drift"
    title = N_("data drift")
    limit = Criterion(
        N_(
            "A feature, a score or the target has a population stability index (PSI) of {psi} or more, or the rate of "
            "positives or the share flagged changes by a quarter."
        ),
        psi=0.1,
    )
    value_notation = "ratio"
    severity = "qualifies"

    between: str
    """The key of the contrast that the finding is about."""
    since: str | None = None
    """The first day of the pending rows that differ."""
    broken: bool = False
    """Whether the change is a break, so that the newest scores cannot be trusted."""
    count: int = 0
    """The number of columns that drifted."""
    columns: list[ShiftedColumn] = []
    """The most important of those columns."""
    psi: float | None = None
    """The largest PSI, if nothing drifted."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        contrasts = evidence.fitted_study.profile.contrasts
        if not contrasts:
            return NOT_APPLICABLE
        keys = sorted(contrasts, key=_CONTRASTS_NEWEST_FIRST.index)
        tests = {key: _test_columns(contrasts[key], evidence, is_pending=key in _PENDING_CONTRASTS) for key in keys}

        drifts = []
        for key in keys:
            drift = cls._measure_drift(contrasts, key, tests[key])
            if drift is not None:
                drifts.append(drift)
        if drifts:
            newest_break = next((drift for drift in drifts if drift.broken), None)
            return (newest_break or drifts[0]).warn_if(True)

        # Nothing drifted. Report the largest PSI of the newest contrast, preferring one that has outcomes.
        shown_key = next((key for key in keys if key not in _PENDING_CONTRASTS), keys[0])
        unused_columns = contrasts[shown_key].unused_columns
        psis = [test.column.psi for test in tests[shown_key] if test.column.name not in unused_columns]
        return cls(between=shown_key, psi=max(psis, default=0)).warn_if(False)

    @classmethod
    def _measure_drift(cls, contrasts: dict[str, Contrast], key: str, tests: list[_ShiftTest]) -> "Drift | None":
        """Return the drift that the tests of the contrast `key` show, or None if there is none to report."""
        alpha = _bonferroni_alpha(contrasts)
        is_pending = key in _PENDING_CONTRASTS
        significant = [test.column for test in tests if test.p_value < alpha]
        drifted = _select_drifted_columns(contrasts[key], significant, is_pending=is_pending)
        if not drifted:
            return None
        drift = cls(between=key, count=len(drifted), columns=drifted[:_MAX_STORED_COLUMNS])
        if not is_pending:
            return drift

        leading = drift.columns[0]
        since = None
        if leading.role != "flagged":
            since = find_shift_onset(contrasts["pending"], leading.name, is_score=leading.role == "score")
        # A break needs a significant shift in a score or in the share flagged, though that shift need not be large.
        reaches_scores = any(column.role != "feature" for column in significant)
        is_broken = reaches_scores and any(_is_break(column) for column in drift.columns)
        return drift.replace(since=since, broken=is_broken)

    def describe(self, study: Study, say: Translator) -> FindingText:
        if self.broken:
            consequence = say(
                "So large a change often means that a data feed has broken. The results cannot show it yet, because "
                "they come from the earlier rows, which have outcomes."
            )
            remedy = say(
                "Check how these columns are produced. If the change is real, train and tune again once the new rows "
                "have outcomes."
            )
        else:
            consequence = say(
                "A model and a threshold that were chosen on earlier data may no longer be the best, and the results "
                "may keep changing."
            )
            remedy = say("Find out what changed. If it will last, train and tune again on recent data.")
        return FindingText(
            cause=self.describe_cause(study, say),
            consequence=consequence,
            remedy=remedy,
            caveat=self.describe_caveat(study, say),
            next_step=self._describe_next_step(study, say),
        )

    def describe_cause(self, study: Study, say: Translator) -> str:
        phrases = [column.describe(study, self.between, say) for column in self.columns]
        # The columns that were not stored still count towards "and 5 more".
        phrases += [""] * (self.count - len(phrases))
        columns = say.short_list(phrases, max_items=MAX_NAMED + 1)

        if self.between == "test":
            cause = say("The test data differs from the training data in {columns}.", columns=columns)
        elif self.between == "period":
            cause = say("The latest period differs from the earlier ones in {columns}.", columns=columns)
        elif self.since:
            cause = say(
                "Since {date}, the {units} that have no outcome yet have differed from the earlier ones in {columns}.",
                date=say.long_date(date.fromisoformat(self.since)),
                columns=columns,
            )
        else:
            cause = say(
                "The newest {units}, which have no outcome yet, differ from the earlier ones in {columns}.",
                columns=columns,
            )

        named_columns = self.columns[: MAX_NAMED + 1]
        if all(column.plain_change(study, self.between) for column in named_columns):
            return cause
        return join_sentences(
            cause, say("PSI is the population stability index: 0.1 is a moderate change, and 0.25 a large one.")
        )

    def describe_caveat(self, study: Study, say: Translator) -> str:
        """Return where and when the data changed, and then one change that a manager can picture, if any."""
        # A changed feature is the likely cause of a changed score, so it is the one to name.
        features = [column for column in self.columns if column.role == "feature"]
        others = [column for column in self.columns if column.role != "flagged"]
        names = [column.label(study, say) for column in features or others or self.columns]
        summary = say(
            self._summary_message(),
            columns=say.join_list(names[:_MAX_COLUMNS_IN_CAVEAT]),
            date=say.long_date(date.fromisoformat(self.since)) if self.since else "",
        )
        for column in self.columns:
            if change := column.plain_change(study, self.between):
                return join_sentences(summary, change.as_sentence(column.label(study, say), say))
        return summary

    def _summary_message(self) -> str:
        if self.broken and self.since:
            return N_("The data may be broken: there has been a sharp change in {columns} since {date}.")
        if self.broken:
            return N_("The data may be broken: the newest {units} show a sharp change in {columns}.")
        if self.between == "test":
            return N_("The {units} tested differ from those used for training, most of all in {columns}.")
        if self.between == "period":
            return N_("The data changed in the latest period, most of all in {columns}.")
        if self.since:
            return N_("The data has changed since {date}, most of all in {columns}.")
        return N_("The data has changed in the newest {units}, most of all in {columns}.")

    def _describe_next_step(self, study: Study, say: Translator) -> str:
        if self.broken:
            return join_sentences(
                say("Have the data checked, and the decisions that were made with it."),
                _describe_stopgap(study, say),
                say("This report’s figures come from earlier {units}, so they do not show the problem."),
            )
        if self.between == "test":
            return say("The results already include this change. Ask what caused it, since the data may change again.")
        if self.between == "period":
            return say("Ask what changed. If it is lasting, past results may not hold.")
        return say(
            "Ask what changed. This report’s figures come from earlier {units}, and may not hold for the new ones."
        )

    @property
    def displayed_value(self) -> float | None:
        return max((column.psi for column in self.columns), default=self.psi)


def _describe_stopgap(study: Study, say: Translator) -> str | None:
    """Return a sentence that names the cheapest baseline that reads no column, which broken data cannot mislead."""
    costs = {
        name: option.cost_per_row
        for name, option in study.baselines.items()
        if option.source == "builtin"
        and name not in (RETUNED, LAST_VALUE, "by_stake")
        and not option.control
        and option.within_limits
        and option.cost_per_row is not None
    }
    if not costs:
        return None
    return say(
        "Until then, the best stopgap that does not need this data is {option}.",
        option=say.quoted_label(min(costs, key=lambda name: costs[name])),
    )


def _test_columns(contrast: Contrast, evidence: Evidence, *, is_pending: bool) -> list[_ShiftTest]:
    """Test the target, each score and each feature for a shift.

    Pending rows have no target, so the share flagged is tested in its place.
    """
    tests = []
    if not is_pending:
        tests.append(_test_target(contrast, is_binary=len(evidence.study.classes) == 2))
    for name, earlier_scores in contrast.before.rows.outputs.items():
        psi, p_value = contrast.measure_drift(earlier_scores, contrast.after.rows.outputs[name])
        tests.append(_ShiftTest(ShiftedColumn(role="score", name=name, psi=psi), p_value))
    for name, (psi, p_value) in contrast.feature_drift.items():
        tests.append(_ShiftTest(ShiftedColumn(role="feature", name=name, psi=psi), p_value))
    if is_pending:
        flagged_test = _test_share_flagged(contrast, evidence.evaluation)
        if flagged_test is not None:
            tests.append(flagged_test)
    return tests


def _test_target(contrast: Contrast, *, is_binary: bool) -> _ShiftTest:
    """Test the target for a shift. A binary target also gets its rate of positives on each side."""
    before = contrast.before.rows
    after = contrast.after.rows
    psi, p_value = contrast.measure_drift(before.truth, after.truth)
    if is_binary:
        column = ShiftedColumn(
            role="target", name="", psi=psi, before=before.mean(before.truth), after=after.mean(after.truth)
        )
    else:
        column = ShiftedColumn(role="target", name="", psi=psi)
    return _ShiftTest(column, p_value)


def _test_share_flagged(contrast: Contrast, evaluation: Evaluation) -> _ShiftTest | None:
    """Test for a shift in the share of rows that the incumbent flags, or the subject if there is no incumbent.

    Return None if the task flags no rows, or if the samples lack the outputs that the option decides by.
    """
    spec = evaluation.spec
    option = evaluation.incumbent or evaluation.subject
    required_outputs = [name for name in spec.fallback_chain(option) if name in spec.options]
    if not set(required_outputs) <= contrast.before.rows.outputs.keys():
        return None

    # A sample holds only a part of each batch, so it is decided without the batches.
    before = replace(contrast.before.rows, batch=None)
    after = replace(contrast.after.rows, batch=None)
    if required_outputs and not spec.fallback(option):  # Nothing decides the rows on which the option has no output.
        before = before.take(~is_missing(before.outputs[required_outputs[-1]]))
        after = after.take(~is_missing(after.outputs[required_outputs[-1]]))
    if not len(before) or not len(after):
        return None

    # Each array has the probability that the option flags each row.
    flagged_before, _ = evaluation.task.expected_before_outcomes(evaluation, before, option, None)
    flagged_after, _ = evaluation.task.expected_before_outcomes(evaluation, after, option, None)
    if flagged_before is None or flagged_after is None:
        return None
    psi, p_value = population_stability_index(
        (flagged_before > 0.5).astype(np.intp),
        (flagged_after > 0.5).astype(np.intp),
        [before.weight, after.weight],
        design_effect=contrast.design_effect,
    )
    column = ShiftedColumn(
        role="flagged", name=option, psi=psi, before=before.mean(flagged_before), after=after.mean(flagged_after)
    )
    return _ShiftTest(column, p_value)


def _bonferroni_alpha(contrasts: dict[str, Contrast]) -> float:
    """Return the significance level of one test, given that each contrast tests its target, scores and features."""
    n_tests = sum(
        1 + len(contrast.before.rows.outputs) + len(contrast.feature_drift) for contrast in contrasts.values()
    )
    return SIGNIFICANCE_LEVEL / n_tests


def _select_drifted_columns(
    contrast: Contrast, significant: list[ShiftedColumn], *, is_pending: bool
) -> list[ShiftedColumn]:
    """Return the significant shifts that are worth reporting.

    The target comes first and the share flagged last. The others are ordered by falling PSI.
    """
    drifted = [column for column in significant if _is_large_shift(column)]
    if is_pending:
        seasonal = _select_seasonal_columns(contrast, significant)
        drifted = [column for column in drifted if column not in seasonal]
    # A column that no model is known to read matters only as the possible cause of a change in the scores.
    if not any(column.role in ("score", "flagged") for column in drifted):
        drifted = [column for column in drifted if column.name not in contrast.unused_columns]
    return sorted(drifted, key=lambda column: (column.role != "target", column.role == "flagged", -column.psi))


def _select_seasonal_columns(contrast: Contrast, columns: list[ShiftedColumn]) -> list[ShiftedColumn]:
    """Return the columns whose shift in the pending rows is like their usual change from period to period."""
    seasonal = [
        column
        for column in columns
        if column.role != "flagged"
        and is_usual_shift(contrast, column.name, column.psi, is_score=column.role == "score")
    ]
    # The share flagged follows the option's score, so it is seasonal if the score is, unless its change is extreme.
    seasonal_options = {column.name for column in seasonal if column.role == "score"}
    for column in columns:
        if column.role == "flagged" and column.name in seasonal_options and not _is_break(column):
            seasonal.append(column)
    return seasonal


def _is_large_shift(column: ShiftedColumn) -> bool:
    """Return whether the PSI reaches the limit, or the column's rate changed by a large part of the rarer class."""
    if column.psi >= Drift.limit["psi"]:
        return True
    if column.before is None or column.after is None:
        return False
    rarer_rate = min(column.before, 1 - column.before)
    return abs(column.after - column.before) >= _MIN_RELATIVE_RATE_CHANGE * rarer_rate


def _is_break(column: ShiftedColumn) -> bool:
    """Return whether the PSI shows a major shift, or the column's rate has halved or doubled."""
    if column.psi >= _MIN_BREAK_PSI:
        return True
    if column.before is None or column.after is None:
        return False
    return not column.before / 2 < column.after < 2 * column.before


def profiled_contrast_key(profile: Profile) -> Literal["period", "test"] | None:
    """Return the key of the contrast that the features' profiles describe: the newest one that has outcomes."""
    if "period" in profile.contrasts:
        return "period"
    if "test" in profile.contrasts:
        return "test"
    return None


def column_profiles_with_drift(profile: Profile) -> dict[str, ColumnProfile]:
    """Return each feature's profile with its PSI, and whether it has drifted by the limits of `Drift`.

    A feature that has drifted also gets a summary of its values before and after.
    """
    columns = dict(profile.columns)
    key = profiled_contrast_key(profile)
    if key is None:
        return columns
    contrast = profile.contrasts[key]
    alpha = _bonferroni_alpha(profile.contrasts)
    for name, (psi, p_value) in contrast.feature_drift.items():
        has_drifted = p_value < alpha and psi >= Drift.limit["psi"]
        column = columns[name].replace(psi=psi, moved=has_drifted)
        if has_drifted:
            column = column.replace(
                before=_summarise_feature(contrast.before, name, is_private=column.withheld),
                after=_summarise_feature(contrast.after, name, is_private=column.withheld),
            )
        columns[name] = column
    return columns


def _summarise_feature(sample: RowSample, name: str, *, is_private: bool) -> ColumnContents:
    """Return a summary of a feature's values. A private feature shows only its share of empty cells."""
    feature = sample.features[name]
    summary = summarise_values(feature.values, feature.labels)
    return ColumnContents(missing=summary.missing) if is_private else summary
