"""The decision page: what to do, what that is worth and how sure it is, on one page for a manager."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from report.language import Translator, join_sentences
from report.predictions import LAST_VALUE
from report.render.cards import build_cards
from report.render.comparison_table import ComparisonTable, build_comparison_table
from report.render.presenter import Card, Rule
from report.render.titles import study_title
from report.render.wording.alerts import Alert, study_alerts
from report.render.wording.assumptions import describe_costs, describe_reservations
from report.render.wording.break_even import break_even_clauses
from report.render.wording.caveats import advice_caveats
from report.render.wording.findings import reported_finding_codes
from report.render.wording.gates import describe_uncompared_gates
from report.render.wording.over_time import describe_saving_over_time
from report.render.wording.reasons import advice_reason
from report.render.wording.reliance import RelianceNote, describe_reliance
from report.render.wording.testing import describe_testing
from report.render.wording.verdict import Tone, advice_headline, advice_label, advice_tone, rejects_model
from report.results import GateResult, Results, Study
from report.results.scale import scale_study_to_headline

# decision.css has a class for each step.
_MAX_COMPACTNESS = 2


@dataclass(frozen=True)
class DecisionPage:
    """The texts of one study's decision page, in the order in which they are read."""

    title: str
    tone: Tone
    badge: str
    """The advice in a word or two."""
    headline: str
    alerts: list[Alert]
    lead: str = ""
    """The reason for the advice, and what the option achieves apart from money."""
    cards: list[Card] = field(default_factory=list)
    reliance: RelianceNote | None = None
    """The columns that an adopted model needs, without which the cards do not hold."""
    rule: Rule | None = None
    table: ComparisonTable | None = None
    conditions: list[str] = field(default_factory=list)
    """The ranges in which the assumed costs must lie, as clauses that complete "The advice holds as long as"."""
    caveats: list[str] = field(default_factory=list)
    """Other things that could change the advice."""
    testing: list[str] = field(default_factory=list)
    """The sentences on how the options were tested, and on what was assumed."""
    notes: list[str] = field(default_factory=list)
    """The sentences on what the report leaves out."""
    compactness: int = 0
    """By how many steps its type is reduced, to fit a sheet of paper."""

    def lists(self, say: Translator) -> Iterator[tuple[str, list[str]]]:
        """Yield the heading and the items of each list that has any."""
        if self.conditions:
            clauses = [clause + ";" for clause in self.conditions[:-1]]
            yield say("The advice holds as long as"), [*clauses, self.conditions[-1] + "."]
        if self.caveats:
            yield say("Also worth knowing"), self.caveats

    def shorter(self) -> "DecisionPage | None":
        """Return a version that takes less room on paper, or None if there is none.

        The table's further rows move to the chapter, and then the type gets smaller. Nothing else is ever left out.
        """
        if self.table and (shorter_table := self.table.without_last_further_row()):
            return replace(self, table=shorter_table)
        if self.compactness < _MAX_COMPACTNESS:
            return replace(self, compactness=self.compactness + 1)
        return None


def build_decision_page(study_id: str, results: Results, say: Translator) -> DecisionPage:
    """Return the decision page of one study."""
    study = scale_study_to_headline(results.studies[study_id])
    advice = study.advice
    gates = [gate for gate in results.gates if gate.study == study_id]
    page = DecisionPage(
        title=study_title(study_id, study, say),
        tone=advice_tone(advice),
        badge=advice_label(advice, say),
        headline=advice_headline(study, say),
        alerts=study_alerts(study_id, results, say),
        testing=describe_testing(study, say),
        notes=list(_omissions(study, results, gates, say)),
    )
    # The advice `mend` means that the figures cannot be trusted, so its page shows none.
    if advice.action == "mend":
        return replace(
            page,
            lead=say("Until this is fixed, no saving can be given. Change nothing on the strength of this report."),
        )

    judged_options = {advice.option, None if rejects_model(advice) else study.deciding_verdict.model}
    conditions = break_even_clauses(study, say)
    # The conditions give the costs that were assumed, and so does an experiment's account of its test. Where numbers
    # are predicted without prices, the lead says what is counted.
    is_unpriced_number = not say.has_prices and not say.task.predicts_classes
    has_priced_conditions = conditions and say.has_prices
    has_stated_costs = has_priced_conditions or say.task.is_randomised or is_unpriced_number or study.assumptions.loss
    costs = [] if has_stated_costs else [describe_costs(study, say)]
    over_time = describe_saving_over_time(study, say)
    return replace(
        page,
        lead=join_sentences(advice_reason(study, say), say.presenter.lead(study, say)),
        cards=build_cards(study, say),
        reliance=describe_reliance(study, say),
        rule=_advised_rule(study, say),
        table=build_comparison_table(study, say),
        conditions=conditions,
        caveats=advice_caveats(study, say),
        testing=page.testing + over_time + costs + describe_reservations(study, say, option_names=judged_options),
    )


def _advised_rule(study: Study, say: Translator) -> Rule | None:
    """Return how the advised option decides, and what becomes of the rows that it cannot answer."""
    name = study.advice.option
    if name not in study.options:
        return None
    rule = say.presenter.rule(name, study, say) or Rule()
    fallback = study.options[name].fallback  # The rule of the last value names its fallback itself.
    if fallback and fallback.rows and not (name == LAST_VALUE and study.method.entity):
        fallback_sentence = say(
            "For {share} of the {units} there is no answer. Decide those by {baseline}.",
            share=say.share(fallback.share),
            baseline=say.quoted_label(fallback.baseline),
        )
        rule = replace(rule, text=join_sentences(rule.text, fallback_sentence))
    if not rule.text and not rule.boxes:
        return None
    return replace(rule, title=rule.title or say("What to do with each {unit}"))


def _omissions(study: Study, results: Results, gates: list[GateResult], say: Translator) -> Iterator[str]:
    """Yield the notes on conditions that could not be checked, and on findings that the report leaves out."""
    yield from describe_uncompared_gates(gates, say)
    if not results.style.shows("checks"):
        n_findings = len(reported_finding_codes(study, say))
        if n_findings:
            yield say.plural(
                "This report leaves out {n} finding, which is in results.json.",
                "This report leaves out {n} findings, which are in results.json.",
                n_findings,
            )
