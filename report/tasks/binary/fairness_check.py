"""The check of whether a binary policy treats protected groups alike."""

from typing import NamedTuple

from report.checks.base import NOT_APPLICABLE, Check, Criterion, Evidence, Measurement, config_line
from report.evaluation.advice import add_advice
from report.language import N_, Translator, join_sentences
from report.render.sections.segments import group_name
from report.results import Finding, Study
from report.results.classification import ProtectedGroup
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL
from report.tasks.binary.protected import Decision, Treatment, treatment_by_decision


class GroupGap(Measurement):
    """How much less often one protected group gets a decision than the group that gets it most."""

    decision: Decision
    column: str
    group: str
    ratio: float
    """The group's rate of that decision over the highest rate."""


class _GapTest(NamedTuple):
    """A gap, and whether it is both under the limit and significant."""

    gap: GroupGap
    breaks_rule: bool


class UnequalTreatment(Check):
    """Warns where a protected group gets the favourable decision under four fifths as often as the best group.

    The gap must also be statistically significant. The limit is the four-fifths rule of the US Uniform Guidelines on
    Employee Selection Procedures (1978).

    Unless the config says which decision is favourable, the rule is applied to both. Neither the data nor the costs can
    tell: admitting the best tenth of the applicants and blocking the riskiest tenth of the payments look the same.
    """

    code = "unequal_treatment"
    title = N_("unequal treatment of protected groups")
    limit = Criterion(
        N_(
            "A protected group gets the favourable decision less than {ratio:%} as often as the group that gets it "
            "most."
        ),
        ratio=0.8,
    )
    value_notation = "share"
    value_field = "ratio"
    consequence = N_(
        "A gap of this size is commonly taken as a sign of discrimination, and may have to be justified in law."
    )
    remedy = N_(
        "Check whether the model is less well calibrated for that group, and look for a model or threshold that "
        "narrows the gap."
    )
    next_step = N_("So large a gap can count as discrimination. Ask for it to be justified or reduced.")

    option: str
    column: str
    group: str
    """The least favoured of the groups that break the rule, or of all groups if none does."""
    ratio: float
    decision: Decision | None = None
    """The decision that the ratio is about. Older builds lack it, and `method.favourable` then names it."""
    also: GroupGap | None = None
    """The gap in acting, if both decisions were checked and both break the rule. The other fields are about passing."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        name = _option_to_audit(evidence)
        treatments = treatment_by_decision(evidence.study.options[name], evidence.study.method.favourable)
        tests = [cls._test_widest_gap(decision, treatment) for decision, treatment in treatments.items()]
        gaps = [test.gap for test in tests if test]
        if not gaps:
            return NOT_APPLICABLE
        violations = [test.gap for test in tests if test and test.breaks_rule]
        reported = violations[0] if violations else min(gaps, key=lambda gap: gap.ratio)
        check = cls(option=name, **dict(reported))
        if len(violations) > 1:
            check = check.replace(also=violations[1])
        return check.warn_if(violations, options=[name])

    @classmethod
    def _test_widest_gap(cls, decision: Decision, treatment: Treatment) -> _GapTest | None:
        """Return the widest gap that breaks the rule, or else the widest of all. None if no groups compare."""
        # The best group is picked after the fact, so the Bonferroni correction counts every ordered pair of groups.
        # That covers both decisions, since the group that is passed less often is the one that is flagged more often.
        n_pairs = sum(len(groups) * (len(groups) - 1) for groups in treatment.values())
        if not n_pairs:
            return None
        tests = []
        for column, groups in treatment.items():
            for group in groups:
                if group.ratio:
                    gap = GroupGap(decision=decision, column=column, group=_group_key(group), ratio=group.ratio.number)
                    is_significant = group.chance < SIGNIFICANCE_LEVEL / n_pairs
                    tests.append(_GapTest(gap, gap.ratio < cls.limit["ratio"] and is_significant))
        if len(tests) < 2:
            return None
        return min(tests, key=lambda test: (not test.breaks_rule, test.gap.ratio))

    def describe_remedy(self, study: Study, say: Translator) -> str:
        remedy = say(self.remedy)
        if not self._depends_on_unstated_decision(study):
            return remedy
        decision = self._gap(study).decision
        other_decision: Decision = "pass" if decision == "act" else "act"
        narrowing = say(
            "If {decision} is the decision that people would rather get, write {line}, and the rule is applied to "
            "that one alone.",
            decision=decision_name(other_decision, study, say),
            line=config_line("favourable", other_decision),
        )
        return join_sentences(remedy, narrowing)

    def describe_cause(self, study: Study, say: Translator) -> str:
        return self._describe_violation(self.describe_gaps(study, say), study, say)

    def describe_caveat(self, study: Study, say: Translator) -> str:
        # Within one column, the two gaps are two sides of the same difference.
        if self.also and self.also.column == self.column:
            return self._describe_violation(self._describe_gap(self.also, study, say), study, say)
        return self.describe_cause(study, say)

    def _describe_violation(self, gaps: str | None, study: Study, say: Translator) -> str:
        """Return the facts in `gaps`, and then which decision the rule counted as favourable."""
        if self.also:
            message = N_("This fails the four-fifths rule of fairness, whichever decision counts as favourable.")
        elif self._depends_on_unstated_decision(study):
            message = N_(
                "The lower rate is under four fifths of the higher one. Nobody has said which decision is favourable, "
                "so both were checked, and the gap is in {decision}."
            )
        else:
            message = N_(
                "This fails the four-fifths rule of fairness, with {decision} counted as the favourable decision."
            )
        return join_sentences(
            say("{model} treats groups unequally.", model=say.quoted_label(self.option)),
            gaps,
            say(message, decision=decision_name(self._gap(study).decision, study, say)),
        )

    def describe_gaps(self, study: Study, say: Translator) -> str:
        """Return a sentence for each gap that was recorded, with the rates of both groups."""
        gaps = filter(None, (self._gap(study), self.also))
        return join_sentences(*(self._describe_gap(gap, study, say) for gap in gaps))

    def _describe_gap(self, gap: GroupGap, study: Study, say: Translator) -> str | None:
        """Return how often the group and the best group get the decision, or None if they get it equally often."""
        treatments = treatment_by_decision(study.options[self.option], study.method.favourable)
        groups = [group for group in treatments[gap.decision][gap.column] if group.ratio]
        lowest = next(group for group in groups if _group_key(group) == gap.group)
        highest = max(groups, key=lambda group: group.favourable.number)
        if lowest is highest:
            return None
        return say(
            "Split by {column}, the decision is {decision} for {low_rate} of the {units} in the group {low_group}, but "
            "for {high_rate} in the group {high_group}.",
            decision=decision_name(gap.decision, study, say),
            column=say.quote(gap.column),
            low_rate=say.share(lowest.favourable.number),
            low_group=say.quote(group_name(lowest, say)),
            high_rate=say.share(highest.favourable.number),
            high_group=say.quote(group_name(highest, say)),
        )

    def _gap(self, study: Study) -> GroupGap:
        """Return the gap that the check's own fields describe."""
        decision = self.decision or ("act" if study.method.favourable == "act" else "pass")
        return GroupGap(decision=decision, column=self.column, group=self.group, ratio=self.ratio)

    def _depends_on_unstated_decision(self, study: Study) -> bool:
        """Return whether only one decision breaks the rule, and the config does not say which one is favourable."""
        return study.method.favourable == "either" and self.also is None


def decision_name(decision: Decision, study: Study, say: Translator) -> str:
    """Return a decision in quotation marks, in the config's verb for it if there is one."""
    default_name = say("act") if decision == "act" else say("do not act")
    return say.quote(say.user_text(study.actions.get(decision)) or default_name)


def _group_key(group: ProtectedGroup) -> str:
    """Return the text by which a finding names a group: its value, or its range of numbers."""
    return group.label or f"{group.low:g}–{group.high:g}"


def _option_to_audit(evidence: Evidence) -> str:
    """Return the advised option, or the study's subject if the advice is a built-in baseline or names no option."""
    study = evidence.study
    evaluation = evidence.evaluation
    name = add_advice(study, randomised=evidence.task.is_randomised).advice.option
    if name in study.options and (name in evaluation.spec.options or name == evaluation.retuned):
        return name
    return study.subject
