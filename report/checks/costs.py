"""Checks on what the costs cover, and on how much the advice depends on them."""

from typing import Literal

from report.checks.base import MAX_NAMED, NOT_APPLICABLE, Check, Criterion, Evidence, FindingText
from report.language import N_, Translator
from report.results import Finding, Study

_MIN_REGRET_SHARE = 0.05
"""The share by which another choice must be cheaper in a scenario. It is a judgement: less is not worth a warning."""

_MIN_DROPPED_SHARE_FOR_CAVEAT = 0.05
"""The share of dropped rows that the decision page mentions. It is a judgement, which keeps that page short."""

ScenarioChange = Literal["verdict", "model", "policy"]
"""What a scenario changes: the verdict, the cheapest model, or only that model's cheapest policy."""

_SCENARIO_SENTENCES = {
    "verdict": N_("In the scenario {scenario}, the answer to whether the model pays is different."),
    "model": N_("In the scenario {scenario}, another model would be clearly cheaper."),
    "policy": N_("In the scenario {scenario}, the same model would be clearly cheaper with another decision rule."),
}

DROPPED_ROWS_SENTENCES = {
    "target": N_("Rows without an outcome: {n}."),
    "prediction": N_("Rows without a prediction: {n}."),
    "cost": N_("Rows without a cost: {n}."),
    "time": N_("Rows without a date: {n}."),
    "history": N_("Rows without enough history before them: {n}."),
}
"""The sentence that counts the dropped rows, by what those rows lack."""


class NoCosts(Check):
    """Warns if the config gives neither costs nor a harm ratio. It does not apply if `loss` is set."""

    code = "no_costs"
    title = N_("missing costs")
    limit = Criterion(N_("The study gives no costs."))
    severity = "qualifies"
    consequence = N_(
        "All errors count the same, so the option with the least error may not be the cheapest in practice."
    )
    remedy = N_(
        "Add a costs table to the study, with what each kind of error costs. Rough figures are better than none."
    )
    caveat = N_("No costs were given, so the options are compared by their errors and not by money.")

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        assumptions = evidence.study.assumptions
        if assumptions.loss:
            return NOT_APPLICABLE
        return cls().warn_if(not assumptions.priced and assumptions.harm_basis != "stated")

    def describe(self, study: Study, say: Translator) -> FindingText:
        if study.assumptions.harm_ratio is None:
            return super().describe(study, say)
        return FindingText(
            cause=self.describe_cause(study, say),
            consequence=say("The weight of a miss was assumed. With another, the best threshold or option may differ."),
            remedy=say(
                "Write how many false alarms are as bad as one miss, as in harm_ratio = <number>, or add a costs table."
            ),
            caveat=say("No costs were given, so the advice rests on an assumption about how bad a miss is."),
        )

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say("The study does not say what an error costs.")


class CostSensitive(Check):
    """Warns if the advice would differ under one of the config's scenarios, which are alternative sets of costs.

    A scenario counts if it changes the verdict, or if its regret is proven and large enough. The regret is how much
    more the recommended policy costs in the scenario than the one that would have been chosen for that scenario.
    """

    code = "cost_sensitive"
    title = N_("sensitivity to the costs")
    limit = Criterion(N_("A scenario changes the verdict, the best model or its decision rule."))
    severity = "qualifies"
    depends_on_subject = True

    scenarios: dict[str, ScenarioChange]
    """The scenarios that change something, by name."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        study = evidence.study
        if not study.scenarios:
            return NOT_APPLICABLE
        changes: dict[str, ScenarioChange] = {}
        for name, scenario in study.scenarios.items():
            # Other capacity limits are a choice that is open to the business, and not a doubt about the costs.
            changes_only_limits = scenario.limits is not None and not scenario.costs
            if changes_only_limits:
                continue
            regret = scenario.regret
            if scenario.outcome != study.subject_verdict.outcome:
                changes[name] = "verdict"
            elif regret.is_proven and regret.number >= _MIN_REGRET_SHARE * abs(scenario.best_cost.number):
                changes[name] = "policy" if scenario.best_model == study.subject else "model"
        return cls(scenarios=changes).warn_if(changes, len(changes))

    def describe(self, study: Study, say: Translator) -> FindingText:
        sentences = []
        caveat = ""
        for name, change in list(self.scenarios.items())[:MAX_NAMED]:
            sentence = say(_SCENARIO_SENTENCES[change], scenario=say.quote(name))
            sentences.append(sentence)
            # A changed verdict needs no caveat, because the decision page reports it with its amounts.
            if not caveat and change != "verdict":
                caveat = sentence
        return FindingText(
            cause=" ".join(sentences),
            consequence=say("The advice depends on which set of costs is the true one."),
            remedy=say("Before deciding, agree on the costs with the people who bear them."),
            caveat=caveat,
        )


class RowsDropped(Check):
    """Warns if any rows were left out of the evaluation because they lack something, such as a target or a cost."""

    code = "rows_dropped"
    title = N_("dropped rows")
    limit = Criterion(N_("Any row is left out because it is incomplete."))
    severity = "qualifies"
    value_field = "rows"

    rows: int
    """The number of dropped rows."""
    share: float
    """Their share of all rows."""
    harder: float | None = None
    """How many times as much the other options err on the rows without a prediction, if that is clearly more."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        counts = evidence.study.rows
        n_retained = counts.combined or counts.total
        share = counts.dropped / (counts.dropped + n_retained)
        return cls(rows=counts.dropped, share=share, harder=counts.harder).warn_if(counts.dropped)

    def describe(self, study: Study, say: Translator) -> FindingText:
        share = say.share(self.share)
        sentences = [
            say.plural(
                "{n} incomplete row ({share} of the table) was left out of the evaluation.",
                "{n} incomplete rows ({share} of the table) were left out of the evaluation.",
                self.rows,
                share=share,
            )
        ]
        for reason, n_rows in study.rows.dropped_for.items():
            sentences.append(say(DROPPED_ROWS_SENTENCES[reason], n=say.count(n_rows)))

        if self.harder:
            sentences.append(
                say(
                    "The rows without a prediction are harder than the rest: the error of the other options is {n} "
                    "times as high there.",
                    n=say.number(self.harder, 1),
                )
            )
            return FindingText(
                cause=" ".join(sentences),
                consequence=say("A model that is tested only on the easy rows looks better than it will be in use."),
                remedy=say(
                    'Name the baseline that decides those rows, by adding fallback = "<baseline>" to the model.'
                ),
                caveat=say(
                    "{share} of the {units} were left out of the test, and they are harder than the rest, so real "
                    "results may be worse.",
                    share=share,
                ),
                next_step=say("Ask for a test that includes the {units} for which the model has no answer."),
            )

        caveat = ""
        if self.share >= _MIN_DROPPED_SHARE_FOR_CAVEAT:
            caveat = say("{share} of the {units} were left out because their data is incomplete.", share=share)
        return FindingText(
            cause=" ".join(sentences),
            consequence=say("If those rows differ from the rest, the results do not apply to them."),
            remedy=say('Fill in the missing values, or leave those rows out on purpose with where = "<condition>".'),
            caveat=caveat,
        )
