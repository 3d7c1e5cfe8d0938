"""The decision page: what to do, what that is worth and how sure it is, on one page for a manager."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from report.language import Translator, join_sentences
from report.render.comparison_table import ComparisonTable, build_comparison_table
from report.render.presenter import Card, Rule
from report.render.sections.change import describe_main_cause
from report.render.titles import describe_coverage, study_title
from report.render.wording.assumptions import describe_reservations
from report.render.wording.caveats import advice_caveats, broken_data_warning
from report.render.wording.findings import causes_and_remedies, reported_finding_codes
from report.render.wording.gates import describe_gate_failures, describe_uncompared_gates
from report.render.wording.headline_saving import describe_headline_saving
from report.render.wording.reasons import advice_reason
from report.render.wording.verdict import (
    Tone,
    advice_headline,
    advice_label,
    advice_tone,
    format_estimate,
    rejects_model,
)
from report.results import Results, Study


@dataclass(frozen=True)
class DecisionPage:
    """The texts of one study's decision page."""

    title: str
    tone: Tone
    badge: str
    """The advice in a word or two."""
    headline: str
    alerts: list[str]
    """A sentence for each gate that failed."""
    repairs: list[tuple[str, str]]
    """The cause and the remedy of each fault that withholds the figures."""
    notes: list[str]
    """The small print."""
    reason: str = ""
    cards: list[Card] = field(default_factory=list)
    rule: Rule | None = None
    """The advised option's policy, as an instruction."""
    table: ComparisonTable | None = None
    changes: list[str] = field(default_factory=list)
    """The things that would change the advice."""

    def shorter(self) -> "DecisionPage | None":
        """Return the page without the last optional row of its table, or None if there is no such row."""
        if not self.table:
            return None
        optional_rows = [row for row in self.table.rows if not row.is_essential]
        if not optional_rows:
            return None
        rows = [row for row in self.table.rows if row is not optional_rows[-1]]
        return replace(self, table=replace(self.table, rows=rows))


def build_decision_page(study_id: str, study: Study, results: Results, say: Translator) -> DecisionPage:
    """Return the decision page of a study whose totals are on the headline's scale."""
    advice = study.advice
    gates = [gate for gate in results.gates if gate.study == study_id]
    page = DecisionPage(
        title=study_title(study_id, study, say),
        tone=advice_tone(advice),
        badge=advice_label(advice, say),
        headline=advice_headline(study, say),
        alerts=describe_gate_failures(gates, say),
        repairs=[
            (cause, say("For the analyst: {remedy}", remedy=remedy))
            for cause, remedy in causes_and_remedies(study, say)
        ],
        notes=[*_scope_notes(study, results, say), *describe_uncompared_gates(gates, say)],
    )
    # The advice `mend` means that the figures cannot be trusted, so its page shows none.
    if advice.action != "mend":
        page = _add_evidence(page, study, say)
    if breakage_warning := broken_data_warning(study, say):
        # The newest rows look broken, which the outcomes cannot show yet. That comes before the advice.
        former_advice = join_sentences(say("On the outcomes known so far:"), page.headline, page.reason)
        page = replace(page, headline=breakage_warning, reason=former_advice)
    return page


def _add_evidence(page: DecisionPage, study: Study, say: Translator) -> DecisionPage:
    """Return the page with the reason for the advice, its figures and its reservations."""
    advice = study.advice
    judged_options = {advice.option, None if rejects_model(advice) else study.deciding_verdict.model}
    cards = _saving_cards(study, say)
    return replace(
        page,
        reason=join_sentences(
            advice_reason(study, say), describe_main_cause(study, say), say.presenter.lead(study, say)
        ),
        cards=cards,
        rule=_advised_rule(study, say),
        table=build_comparison_table(study, say),
        changes=advice_caveats(study, say),
        notes=[*filter(None, say.presenter.test_sentences(study, say)), *page.notes]
        + describe_reservations(study, say, option_names=judged_options),
    )


def _saving_cards(study: Study, say: Translator) -> list[Card]:
    """Return the cards of the headline saving and of its interval, or one card that says that there is no saving."""
    saving = describe_headline_saving(study, say)
    if not saving:
        value = say("Nothing") if study.deciding_verdict.because == "same_decisions" else say("Not known")
        return [Card(say("Saving"), value)]

    volume = study.assumptions.volume
    scale = saving.scale
    if saving.proven and volume and volume.per != "year" and study.advice.per_year:
        yearly_amount = format_estimate(study.advice.per_year, say)[0]
        scale = say.per_period(yearly_amount, "year")
    caption = ", ".join(phrase for phrase in (scale, saving.against) if phrase)
    certainty = say("Proven beyond chance") if saving.proven else say("Not proven")
    return [
        Card(saving.title, saving.amount, caption),
        Card(say("Likely range"), saving.range or say("Not known"), certainty, saving.gauge),
    ]


def _advised_rule(study: Study, say: Translator) -> Rule | None:
    name = study.advice.option
    return say.presenter.rule(name, study, say) if name else None


def _scope_notes(study: Study, results: Results, say: Translator) -> Iterator[str]:
    """Yield the notes on which rows the study covers, and on which findings the report leaves out."""
    yield describe_coverage(study, say) + "."
    if study.rows.pending and study.covers and say.task.has_independent_rows:
        yield say(
            "The outcomes reach {date}; {cases} since have none yet.",
            date=say.moment(study.covers.last),
            cases=say.row_count(study.rows.pending),
        )
    if not results.style.shows("checks"):
        n_findings = len(reported_finding_codes(study, say))
        if n_findings:
            yield say.plural(
                "This report leaves out {n} finding; see results.json.",
                "This report leaves out {n} findings; see results.json.",
                n_findings,
            )
