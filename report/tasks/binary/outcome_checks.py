"""Checks of whether the decisions that were already in use changed the recorded outcomes.

A retention call turns a leaver into a stayer, so the labels no longer say what another policy would have cost.
`unseen_outcome_checks.py` has the check for outcomes that were hidden, and uses the helpers here.
"""

import re
from typing import NamedTuple

from report.checks.base import (
    NOT_APPLICABLE,
    PASSED,
    Check,
    Criterion,
    Evidence,
    FindingText,
    config_line,
    passed_with_value,
)
from report.evaluation.base import Evaluation
from report.language import N_, Translator, join_sentences
from report.predictions import Rows
from report.results import Finding, Study
from report.stats.arrays import evenly_spaced_indices
from report.stats.discontinuity import BANDWIDTHS, Jump, regression_discontinuity
from report.stats.hypothesis_tests import (
    SIGNIFICANCE_LEVEL,
    g_test_p_value,
)
from report.stats.sampling_error import design_effect

# A failure withholds the verdict, so the two findings share the one chance in a hundred of failing wrongly.
FAILURE_LEVEL = SIGNIFICANCE_LEVEL / 2
# A larger table is sampled. A judgement between time and the power to see a small fault.
MAX_ROWS = 500_000

_EXPERIMENT_REMEDY = N_(
    "To measure the action’s effect, withhold it from a random sample, and evaluate that trial with "
    'kind = "experiment".'
)
_EXPERIMENT_NEXT_STEP = N_(
    "Ask for a trial that leaves a random sample of {units} alone, to measure how often the action works."
)


def labelled_rows(evaluation: Evaluation, *names: str) -> Rows:
    """Return a sample of all labelled rows, with the outputs of the named options.

    These checks choose nothing, so the development rows are evidence too.
    """
    rows = evaluation.predictions.select_options(*names).distinct_rows
    return rows.take(evenly_spaced_indices(len(rows), MAX_ROWS))


def fixed_thresholds(evaluation: Evaluation) -> list[tuple[str, float]]:
    """Return the option and the value of each fixed threshold that may have been in use, the incumbent's first.

    Any column of scores or saved model may have been, whether or not the config calls it the incumbent. A model that
    is fitted in this build was not.
    """
    spec = evaluation.spec
    descriptions = evaluation.context.descriptions
    names = [
        name
        for name in spec.scoring_options
        if name == spec.incumbent or descriptions[name].source in ("column", "file")
    ]
    names.sort(key=lambda name: name != spec.incumbent)
    return [(name, cut) for name in names for cut in sorted(set(spec.options[name].fixed or ()))]


class _Discontinuity(NamedTuple):
    """The step in the rate of positives at one fixed threshold of an option."""

    option: str
    cut: float
    jump: Jump


class OutcomesChanged(Check):
    """Fails where the rate of positives drops just at an option's fixed threshold, as it does if acting prevents them.

    This is a regression discontinuity test. See Imbens and Lemieux (2008), Regression discontinuity designs: a guide
    to practice.
    """

    code = "outcomes_changed"
    title = N_("outcomes changed by the action")
    # A judgement: on a large table, a smaller drop can be significant and still matter little.
    limit = Criterion(
        N_("At a fixed threshold, the odds of a positive drop to {odds} times their value or less."), odds=0.8
    )
    value_notation = "ratio"

    option: str | None = None
    threshold: float | None = None
    below: float = 0
    """The rate of positives just below the threshold. With `acted`, it includes the prevented ones."""
    above: float = 0
    """The same rate just above the threshold."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        return cls._test_discontinuities(evidence.evaluation, directions=(-1,)) or NOT_APPLICABLE

    @classmethod
    def _test_discontinuities(cls, evaluation: Evaluation, directions: tuple[int, ...]) -> Finding | None:
        """Return a finding that fails if the rate of positives steps at a fixed threshold. None if none can be tested.

        `directions` holds −1 to look for a drop, and 1 to look for a rise.
        """
        spec = evaluation.spec
        thresholds = fixed_thresholds(evaluation)
        steps = [step for name, cut in thresholds for step in _measure_discontinuities(evaluation, name, cut)]
        if not steps:
            return None
        steps.sort(key=lambda step: -abs(step.jump.z))
        level = FAILURE_LEVEL / (len(thresholds) * len(BANDWIDTHS) * len(directions))  # Bonferroni's correction.
        for name, cut, jump in steps:
            for direction in directions:
                p_value = jump.p_value(direction)
                # A rise is inverted, so that one limit on the odds ratio serves both directions.
                if p_value < level and jump.odds_ratio**-direction <= cls.limit["odds"]:
                    measured = cls(
                        option=name, threshold=spec.sign(name) * cut, below=jump.rate_below, above=jump.rate_above
                    )
                    return measured.fail(spec.options)
        return passed_with_value(steps[0].jump.odds_ratio)

    def describe(self, study: Study, say: Translator) -> FindingText:
        name = self.option or study.incumbent_id
        assert name
        assert self.threshold is not None
        cause = say(
            "Your past actions seem to have distorted the test: wherever acting worked, the {unit} now looks like a "
            "false alarm. The share of {positives} drops from {below} to {above} just where {model} starts to flag.",
            below=say.share(self.below),
            above=say.share(self.above),
            model=say.quoted_label(name),
        )
        return FindingText(
            cause=cause,
            consequence=say(
                "A positive that was prevented is recorded as a negative, and counts as a false positive. So the "
                "better the action works, the worse the model looks."
            ),
            remedy=join_sentences(
                say(
                    "Name the rows that were acted on, as in {line}, and set costs.success_rate to the share of "
                    "actions that work, which must be under 1.",
                    line=_suggest_acted_line(study, name, self.threshold),
                ),
                say(_EXPERIMENT_REMEDY),
            ),
            caveat=cause,
            next_step=say(_EXPERIMENT_NEXT_STEP),
        )


def _measure_discontinuities(evaluation: Evaluation, name: str, cut: float) -> list[_Discontinuity]:
    """Return the step in the rate of positives at a threshold, once for each bandwidth that has enough rows."""
    spec = evaluation.spec
    rows = spec.answered_rows(name, labelled_rows(evaluation, name))
    prevented = spec.task.prevented_outcomes(rows, spec)
    positives = rows.truth + (prevented.prevented_per_row(rows.truth) if prevented else 0.0)
    estimates = regression_discontinuity(rows.outputs[name], positives, cut, rows.group, rows.weight)
    return [_Discontinuity(name, cut, jump) for jump in estimates]


def _suggest_acted_line(study: Study, name: str, threshold: float) -> str:
    """Return the config line that marks the rows which an option flags as acted on, or a placeholder for it."""
    option = study.options[name]
    if option.source != "column" or not option.definition or "," in option.definition:
        return 'acted = "<column>"'
    is_formula = re.search(r" [-+*/] ", option.definition)
    score = option.definition if option.definition.isidentifier() or is_formula else f"`{option.definition}`"
    comparison = "<=" if option.reversed else ">="
    return config_line("acted", f"{score} {comparison} {threshold:.15g}")


class SuccessRateMismatch(OutcomesChanged):
    """Tests the assumed `success_rate`. It replaces `OutcomesChanged` where the config names the rows acted on.

    It fails if more positives remain among those rows than the success rate allows. It warns if the corrected rate of
    positives still steps at a fixed threshold.
    """

    title = N_("a wrong success rate")
    limit = Criterion(
        N_(
            "More positives remain than the success rate allows, or their corrected odds change at a fixed threshold "
            "by a factor of {odds} or its inverse."
        ),
        **OutcomesChanged.limit,
    )

    among_acted: float | None = None
    """The recorded rate of positives among the rows acted on, if it is too high."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        evaluation = evidence.evaluation
        recorded_rate = _impossible_positive_rate(labelled_rows(evaluation), evaluation.spec.success_rate)
        if recorded_rate is not None:
            return cls(among_acted=recorded_rate).fail(evaluation.spec.options)
        # A corrected rate should run on smoothly. One that steps either way speaks against the assumed success rate.
        finding = cls._test_discontinuities(evaluation, directions=(-1, 1)) or PASSED
        if finding.status == "failed":
            return finding.replace(status="warning", options=[])
        return finding

    def describe(self, study: Study, say: Translator) -> FindingText:
        assumed_rate = say.share(study.assumptions.success_rate)
        if self.among_acted is not None:
            cause = say(
                "The action cannot work {assumed} of the time, as was assumed: {share} of the {units} that got it "
                "still ended up as {positives}.",
                share=say.share(self.among_acted),
                assumed=assumed_rate,
            )
        else:
            cause = say(
                "If the action worked {assumed} of the time, the corrected rate of positives would be the same on "
                "both sides of the threshold. It jumps from {below} to {above}.",
                assumed=assumed_rate,
                below=say.share(self.below),
                above=say.share(self.above),
            )
        assumed_too_low = self.among_acted is None and self.above < self.below
        if assumed_too_low:
            consequence = say("Too few outcomes are counted as prevented, which understates the saving.")
            remedy = say("Check that the config’s “acted” picks the right rows, and raise costs.success_rate.")
            caveat = say(
                "The action seems to work more often than the {assumed} that was assumed, so the saving may be larger.",
                assumed=assumed_rate,
            )
        else:
            consequence = say("Too many outcomes are counted as prevented, which overstates the saving.")
            remedy = say("Check that the config’s “acted” picks the right rows, and lower costs.success_rate.")
            caveat = say(
                "The action seems to work less often than the {assumed} that was assumed, so the saving may be much "
                "smaller.",
                assumed=assumed_rate,
            )
        return FindingText(
            cause=cause,
            consequence=consequence,
            remedy=join_sentences(remedy, say(_EXPERIMENT_REMEDY)),
            caveat=caveat,
            next_step=say(_EXPERIMENT_NEXT_STEP),
        )


def _impossible_positive_rate(rows: Rows, success_rate: float) -> float | None:
    """Return the rate of positives among the rows acted on, if it is significantly above 1 − `success_rate`.

    That bound is what the action would leave even if all those rows had been positives. The test is a G-test.
    """
    acted_rows = rows.take(rows["acted"])
    if not len(acted_rows):
        return None
    recorded_rate = acted_rows.mean(acted_rows.truth)
    max_rate = 1 - success_rate
    if recorded_rate <= max_rate:
        return None
    n_cases = acted_rows.n_cases
    variance_inflation = design_effect(acted_rows.truth, acted_rows.group, acted_rows.weight)
    p_value = g_test_p_value(recorded_rate * n_cases, n_cases, max_rate * n_cases, design_effect=variance_inflation)
    return recorded_rate if p_value < FAILURE_LEVEL else None
