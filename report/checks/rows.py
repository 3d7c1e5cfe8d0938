"""Checks on the rows: whether each is one case, and whether the newest have their outcomes yet.

A case is the thing that gets one decision and has one cost, such as an order or a patient's visit.
"""

from collections.abc import Iterable

from report.checks.base import NOT_APPLICABLE, PASSED, Check, Criterion, Evidence, config_line
from report.checks.censoring import CensoringUneven
from report.checks.immature_outcomes import OutcomesImmature
from report.checks.split import DuplicateRows, FewCases, GroupOverlap, TimeIgnored
from report.dataset.case_costs import MIN_DIFFERING_CASE_SHARE
from report.language import N_, Translator
from report.language.formats import join_sentences
from report.results import Finding, Study
from report.results.assumptions import CaseAggregation
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, higher_rate_p_value

_MIN_MISSING_RATE_RATIO = 2
"""How many times as often the newest rows must lack their outcome. It is a judgement, which lets mild trends pass."""

_MIN_LATE_SHARE_TO_FAIL = 0.01
"""A smaller share of late rows only warns. It is a judgement: so few cannot move a result far."""

_SENTENCES_BY_MISSING_KEY = {
    "weight": N_(
        "The data looks like a sample that kept more of one outcome. The column {column} seems to correct for that, "
        "but was not used."
    ),
    "count": N_(
        "Each row seems to stand for several {units}, as many as the column {column} says, but was counted as one."
    ),
    "case": N_("Rows with the same {column} seem to be copies of one {unit}, but each was counted separately."),
    "events": N_(
        "One event seems to last for several rows with the same {column}, but its cost was counted in every row."
    ),
}


class RowsNotCases(Check):
    """Fails if the table shows signs that a row is not one case, and the config does not say what it is.

    The signs are a column of sample weights or of counts, a case that a join has repeated, and an event that runs over
    several rows. `report.dataset.row_meaning` looks for them when the data is read, and this check reports the result.
    """

    code = "rows_not_cases"
    title = N_("miscounted cases")
    limit = Criterion(
        N_("The table seems to hold weights, counts, repeated cases or events, and the config does not say so.")
    )
    consequence = N_(
        "Every row was counted as one case. If that is wrong, so are the rates, the threshold and the costs."
    )
    remedy = N_('Write {line}. If each row really is one case, write accept.rows_not_cases = "<reason>".')
    next_step = N_("Ask the analyst to confirm that each row is one {unit}, since every amount depends on it.")

    key: str
    """The config key that seems to be missing: "weight", "count", "case" or "events"."""
    column: str
    """The column that shows the sign."""
    line: str
    """The config line that sets the key."""
    max_rows: int | None = None
    """The `max_rows` to set as well, if the table was sampled and the key needs every row."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        sign = evidence.fitted_study.missing_row_key
        if sign is None:
            return PASSED
        check = cls(key=sign.key, column=sign.column, line=config_line(sign.key, sign.value))
        if sign.max_rows:
            check = check.replace(max_rows=sign.max_rows)
        return check.fail(evidence.evaluation.spec.options)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say(_SENTENCES_BY_MISSING_KEY[self.key], column=say.quote(self.column))

    def describe_remedy(self, study: Study, say: Translator) -> str:
        remedy = say(self.remedy, line=self.line)
        if not self.max_rows:
            return remedy
        line = config_line("max_rows", self.max_rows)
        addition = say(
            "The key {key} needs the whole table, so also write {line} beside the data’s path.", key=self.key, line=line
        )
        return join_sentences(remedy, addition)


class CaseCostsUnclear(Check):
    """Fails if it is unclear whether a cost column holds a case's total on every row, or parts to add up.

    That is so if the column differs between the rows of some cases, but of too few for it to be clearly made of parts.
    `report.dataset.case_costs` finds such columns when it combines each case's rows.
    """

    code = "case_costs_unclear"
    title = N_("ambiguous costs per case")
    limit = Criterion(
        N_("A cost differs between the rows of some cases, but of fewer than {share:%} of them."),
        share=MIN_DIFFERING_CASE_SHARE,
    )
    value_notation = "share"
    consequence = N_(
        "The rows may hold parts to add up, or repeat one total with some mistakes. The two readings give different "
        "costs."
    )
    remedy = N_("Write {once} to count the highest value once, or {summed} to add the rows up.")
    next_step = N_("Ask the owner of the data whether the rows of one {unit} should be added up.")

    shares: dict[str, float]
    """The share of the cases with several rows in which the column differs, for each unclear column."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        if not evidence.study.assumptions.case_costs:
            return NOT_APPLICABLE
        shares = evidence.fitted_study.profile.unclear_costs
        if not shares:
            return PASSED
        return cls(shares=shares).fail(evidence.evaluation.spec.options)

    def describe_cause(self, study: Study, say: Translator) -> str:
        causes = [
            say(
                "It is unclear whether the amounts in {column} should be added up. Where one {unit} has several rows, "
                "they usually repeat the same amount, but {share} of the time they differ.",
                column=say.quote(column),
                share=say.share(share),
            )
            for column, share in self.shares.items()
        ]
        return join_sentences(*causes)

    def describe_remedy(self, study: Study, say: Translator) -> str:
        return say(self.remedy, once=case_costs_line(self.shares, "once"), summed=case_costs_line(self.shares, "sum"))

    @property
    def displayed_value(self) -> float | None:
        return min(self.shares.values())


def case_costs_line(columns: Iterable[str], reading: CaseAggregation) -> str:
    """Return the `case_costs` line of a config that combines a case's rows in the same way for all these columns."""
    return config_line("case_costs", dict.fromkeys(columns, reading))


class LabelsLate(Check):
    """Fails if the outcome is missing mostly in the newest rows, which suggests that it takes time to become known.

    The newest rows must hold most of the missing outcomes, and lack theirs at twice the rate of the older rows and
    significantly more often. If those are a very small share of the table, the check only warns.
    """

    code = "labels_late"
    title = N_("late outcomes")
    limit = Criterion(
        N_("Most missing outcomes are in the newest rows, which lack theirs at least twice as often as the older ones.")
    )
    value_notation = "share"
    value_field = "share"
    consequence = N_(
        "Among the newest rows, only the outcomes that arrive quickly are known. They are not typical, so they bias "
        "the results."
    )
    remedy = N_("Set period.label_delay to the time that it takes for an outcome to be known.")
    next_step = N_("Ask for a test that leaves out the {units} that are too recent to have an outcome.")

    column: str
    """The column that orders the rows in time."""
    newest: int
    """The number of rows that count as the newest."""
    share: float
    """The share of the newest rows that lack their outcome."""
    older_share: float
    """The same share among the other rows."""
    days: int | None = None
    """The `label_delay` to suggest, if the column holds dates."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        lateness = evidence.fitted_study.profile.missing_target_timing
        if lateness is None or not lateness.n_missing:
            return NOT_APPLICABLE
        n_older = lateness.n_rows - lateness.n_newest
        n_older_missing = lateness.n_missing - lateness.n_newest_missing
        newest_share = lateness.n_newest_missing / lateness.n_newest
        older_share = n_older_missing / max(n_older, 1)
        is_late = (
            lateness.n_newest_missing > n_older_missing
            and newest_share >= _MIN_MISSING_RATE_RATIO * older_share
            and higher_rate_p_value(lateness.n_newest_missing, lateness.n_newest, n_older_missing, n_older)
            < SIGNIFICANCE_LEVEL
        )
        check = cls(
            column=lateness.column,
            newest=lateness.n_newest,
            share=newest_share,
            older_share=older_share,
            days=lateness.delay_days,
        )
        if is_late and lateness.n_newest_missing >= _MIN_LATE_SHARE_TO_FAIL * lateness.n_rows:
            return check.fail(evidence.evaluation.spec.options)
        return check.warn_if(is_late)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say(
            "Outcomes seem to arrive late, which distorts the recent results. The outcome is missing for {share} of "
            "the newest {units} by {column}, against {older} of the older ones.",
            share=say.share(self.share),
            column=say.quote(self.column),
            older=say.share(self.older_share),
        )

    def describe_remedy(self, study: Study, say: Translator) -> str:
        if not self.days:
            return say(self.remedy)
        line = config_line("period", {"column": self.column, "label_delay": f"{self.days}d"})
        return join_sentences(say(self.remedy), say("The data suggests {line}.", line=line))


ROW_CHECKS = (
    FewCases,
    TimeIgnored,
    GroupOverlap,
    DuplicateRows,
    CensoringUneven,
    OutcomesImmature,
    LabelsLate,
    CaseCostsUnclear,
    RowsNotCases,
)
"""The checks on the rows and on their split, for every task whose rows are separate cases."""
