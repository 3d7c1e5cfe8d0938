"""The check of whether a binary policy leaves savings unused.

The other checks of this task are in `fairness_check.py`, `outcome_checks.py` and `unseen_outcome_checks.py`.
"""

from report.checks.base import NOT_APPLICABLE, Check, Criterion, Evidence, FindingText
from report.evaluation.base import Evaluation
from report.evaluation.selection import answered_rows_and_spec
from report.language import N_, Translator, decimal_places
from report.predictions import estimate_saving
from report.results import Estimate, Finding, Study, thresholds_are_money
from report.tasks.binary import policies


class MoneyLeft(Check):
    """Warns where costs vary by row, and deciding by expected gain is proven cheaper than a threshold on the score."""

    code = "money_left"
    title = N_("savings left unused")
    limit = Criterion(N_("Deciding by expected gain is proven cheaper than one threshold on the score."))
    value_notation = "cost"
    severity = "qualifies"
    depends_on_subject = True

    saving: float
    """What deciding by gain would save, scaled to the number of test rows."""
    low: float
    """The lower end of that saving's interval."""
    at_volume: float | None
    """The same saving at the config's `volume`."""
    fixed: bool
    """The config fixes the threshold, which would have to go."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        evaluation = evidence.evaluation
        spec = evaluation.spec
        name = evidence.study.subject
        policy = evaluation.policies[name]
        thresholds_a_score = name in spec.scoring_options and not thresholds_are_money(policy)
        if not thresholds_a_score or not spec.expressions or not len(evaluation.predictions.development):
            return NOT_APPLICABLE
        per_row = _saving_per_row_by_gain(evaluation, name)
        measured = cls(
            saving=per_row.number * evaluation.test.n_cases,
            low=(per_row.low or 0) * evaluation.test.n_cases,
            at_volume=per_row.number * spec.volume.count if spec.volume else None,
            fixed=policy.origin == "fixed",
        )
        return measured.warn_if(per_row.is_proven)

    def describe(self, study: Study, say: Translator) -> FindingText:
        unused_saving = self.displayed_value or 0
        amount = say.with_equivalent_unit(say.amount(round(unused_saving, decimal_places(unused_saving, 2))))
        cause = say(
            "Taking into account the money at stake in each {unit}, as well as its score, would save about {amount} "
            "more.",
            amount=amount,
        )
        if self.fixed:
            remedy = say("Remove the model’s fixed threshold, so that each row is decided by its expected gain.")
        else:
            remedy = say('Write decide = "gain", so that each row is decided by its expected gain.')
        return FindingText(
            cause=cause,
            consequence=say(
                "One threshold on the score treats all {units} alike, whether an error on them is cheap or costly."
            ),
            remedy=remedy,
            caveat=cause,
        )

    @property
    def displayed_value(self) -> float | None:
        return self.saving if self.at_volume is None else self.at_volume


def _saving_per_row_by_gain(evaluation: Evaluation, name: str) -> Estimate:
    """Return what an option would save on each tuning row if it decided by expected gain, and not by its thresholds."""
    threshold_policy = evaluation.policies[name]
    # Only the first repeat of the cross-validation is used, so that each row counts once in the interval.
    spec = evaluation.spec.replace(repeats=1)
    rows = evaluation.predictions.tuning_rows.select_options(*spec.fallback_chain(name)).first_repeat
    answered_rows, answered_spec = answered_rows_and_spec(rows, spec, name, threshold_policy.fallback)
    gain_policy = policies.choose_gain_policy(answered_rows, answered_spec, name, tune=True)
    gain_ledger = policies.policy_ledger(rows, spec, name, gain_policy.replace(fallback=threshold_policy.fallback))
    threshold_ledger = policies.policy_ledger(rows, spec, name, threshold_policy)
    return estimate_saving(gain_ledger, threshold_ledger, evaluation.dependence_among(rows)).times(1 / rows.n_cases)
