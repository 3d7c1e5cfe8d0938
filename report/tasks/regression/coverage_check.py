"""The check that predicted quantiles hold about the share of the true values that their levels promise."""

import numpy as np

from report.checks.base import NOT_APPLICABLE, PASSED, Check, Criterion, Evidence
from report.evaluation.advice import add_advice
from report.evaluation.base import Evaluation
from report.language import N_, Translator
from report.render.wording.metrics import format_whole_percent
from report.results import Finding, Study
from report.stats.coverage import binomial_p_value, cohens_h
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL
from report.tasks.regression.coverage import PredictionInterval, effective_test_rows, predicted_levels

# A true value is within this distance of a quantile that rounds to it.
_SLACK_FOR_WHOLE_NUMBERS = 0.5


class QuantileCoverage(Check):
    """Warns if a quantile, or the interval between two, holds clearly more or fewer true values than it should.

    It examines the advised option and then the subject. The predicted number may still be good, so it never fails.
    """

    code = "quantile_coverage"
    title = N_("prediction intervals with the wrong coverage")
    # This is Cohen's small effect. An 80% interval passes from 72% to 87%, and a 95% interval from 90% to 98%.
    limit = Criterion(
        N_("The coverage of a quantile or an interval differs from its level by a Cohen’s h of {effect} or more."),
        effect=0.2,
    )
    value_field = "effect"
    value_notation = "ratio"
    severity = "qualifies"
    depends_on_subject = True
    consequence = N_(
        "Stock, staff or promises that are planned from these quantiles will fall short more often than intended, or "
        "be larger than needed. The saving of the predicted number itself is not affected."
    )
    remedy = N_(
        "Check that each column under quantiles has the level that the config gives it. Then recalibrate the quantiles "
        "on rows that the model was not trained on, for example by conformal prediction."
    )
    next_step = N_("Do not plan with these ranges until your analyst has corrected them.")

    option: str
    lower_level: float | None
    """The level of the interval's lower end, or None if the finding is about the single quantile at `upper_level`."""
    upper_level: float
    coverage: float
    effect: float
    """Cohen's h between the coverage and what it should be, with values that tie with an end counted favourably."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        evaluation = evidence.evaluation
        if not any(predicted_levels(evaluation.spec, name) for name in evaluation.policies):
            return NOT_APPLICABLE
        advised = add_advice(evidence.study, randomised=False).advice.option
        names = dict.fromkeys([advised or evaluation.subject, evaluation.subject])
        candidates = [(name, *levels) for name in names for levels in _ends_to_test(evaluation, name)]

        is_any_tested = False
        for name, lower_level, upper_level in candidates:
            interval = PredictionInterval.between(lower_level, upper_level, evaluation.test, name)
            if interval.is_empty:
                continue
            is_any_tested = True
            coverage = _most_favourable_coverage(interval)
            effect = cohens_h(coverage, interval.nominal_coverage)
            if effect < cls.limit["effect"]:
                continue
            alpha = SIGNIFICANCE_LEVEL / len(candidates)
            n_rows = effective_test_rows(interval, evaluation, name, level=1 - alpha)
            if binomial_p_value(coverage, interval.nominal_coverage, n_rows) < alpha:
                ends = {"lower_level": lower_level, "upper_level": upper_level}
                finding = cls(option=name, coverage=interval.coverage(), effect=effect, **ends)
                return finding.warn_if(True, options=[name])
        return PASSED if is_any_tested else NOT_APPLICABLE

    def describe_cause(self, study: Study, say: Translator) -> str:
        nominal = self.upper_level - (self.lower_level or 0)
        if self.lower_level is None:
            message = N_(
                "Actual values should be at or below the {nominal} quantile of {model} {nominal} of the time, but in "
                "the test they were {coverage} of the time."
            )
        elif self.coverage < nominal:
            message = N_(
                "The ranges that {model} predicts should hold {nominal} of the actual values, but in the test they "
                "held only {coverage}."
            )
        else:
            message = N_(
                "The ranges that {model} predicts are too wide: they should hold {nominal} of the actual values, and "
                "in the test they held {coverage}."
            )
        return say(
            message,
            model=say.quoted_label(self.option),
            nominal=say.share(round(nominal, 9)),
            coverage=format_whole_percent(self.coverage, say),
        )


def _ends_to_test(evaluation: Evaluation, name: str) -> list[tuple[float | None, float]]:
    """Return the levels at the ends of an option's intervals, from the widest inwards, and then of each quantile."""
    levels = predicted_levels(evaluation.spec, name)
    nested = [(levels[depth], levels[-1 - depth]) for depth in range(len(levels) // 2)]
    return [*nested, *((None, level) for level in levels)]


def _most_favourable_coverage(interval: PredictionInterval) -> float:
    """Return the coverage nearest to the nominal one, if a value that ties with an end may count as in or out.

    No quantile of a count has exactly its level: if 60% of the days sell nothing, the true 10% quantile is 0 and covers
    60%. So ties get the benefit of the doubt, and a whole number ties with a quantile that rounds to it.
    """
    is_whole = np.array_equal(interval.truth, interval.truth.round())
    rounding_error = float(np.spacing(np.abs(interval.truth).max()))
    slack = _SLACK_FOR_WHOLE_NUMBERS if is_whole else rounding_error
    return float(np.clip(interval.nominal_coverage, interval.coverage(-slack), interval.coverage(slack)))
