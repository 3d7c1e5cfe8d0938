"""The alerts of a study: each thing in `Advice.attention`, in words and with a next step."""

from dataclasses import dataclass
from datetime import date

from report.language import Translator, join_sentences
from report.render.sections.change import describe_main_cause
from report.render.wording.findings import finding_text
from report.render.wording.gates import describe_gate_failures
from report.results import GateResult, Results, Study
from report.results.scale import scale_study_to_headline

_GATES_ON_THE_JUDGED_MODEL = {"challenger", "metrics", "latest_period", "verdict"}


@dataclass(frozen=True)
class Alert:
    """Something that a reader must not miss."""

    text: str
    next_step: str
    is_grave: bool = False
    """Whether it is a failure, and not a warning."""


def study_alerts(study_id: str, results: Results, say: Translator) -> list[Alert]:
    """Return a study's alerts, the gravest first."""
    study = results.studies[study_id]
    attention = study.advice.attention
    alerts = []
    for code in attention:
        if code == "gate":
            gates = [gate for gate in results.gates if gate.study == study_id]
            alerts.append(_gate_alert(gates, study, say))
        elif code == "decline":
            alerts.append(_decline_alert(scale_study_to_headline(study), say))
        elif code == "broken_data":
            # Broken data is a sharp drift, which the check on drift describes.
            alerts.append(_finding_alert("drift", study, say))
        elif code != "drift" or "broken_data" not in attention:
            alerts.append(_finding_alert(code, study, say))
    return alerts


def _gate_alert(gates: list[GateResult], study: Study, say: Translator) -> Alert:
    """Return the alert on failed gates. The advice to keep the incumbent stands if only its challenger failed them."""
    challenger = study.verdict.model
    is_challenger_unused = study.advice.action == "keep" and challenger != study.advice.option
    only_challenger_fails = all(gate.passed or _examines_judged_model(gate, study) for gate in gates)
    if challenger and is_challenger_unused and only_challenger_fails:
        next_step = say("This concerns {model}, so the advice above stands.", model=say.quoted_label(challenger))
    else:
        next_step = say("The advice above is on hold until your analyst has explained this.")
    return Alert(join_sentences(*describe_gate_failures(gates, say)), next_step, is_grave=True)


def _examines_judged_model(gate: GateResult, study: Study) -> bool:
    """Return whether a failed gate is about the judged model alone. The user's own checks get that model's rows."""
    first_key = gate.key.partition(".")[0]
    if first_key == "findings":
        return isinstance(gate.found, list) and set(gate.found) <= set(study.own_checks)
    return first_key in _GATES_ON_THE_JUDGED_MODEL


def _finding_alert(code: str, study: Study, say: Translator) -> Alert:
    text = finding_text(code, study, say)
    if study.findings[code].status == "failed":
        return Alert(text.cause, say("Pass this on to your analyst: {remedy}", remedy=text.remedy), is_grave=True)
    next_step = text.next_step or say("Pass this on to your analyst: {remedy}", remedy=text.remedy)
    return Alert(text.caveat or text.cause, next_step)


def _decline_alert(study: Study, say: Translator) -> Alert:
    """Return the alert on a fall in the saving. Under `retune` it may be the incumbent's that has fallen."""
    verdict = study.deciding_verdict if study.deciding_verdict.decline else study.incumbent
    assert verdict, "the advice names a decline"
    assert verdict.decline
    model = say.quoted_label(verdict.model or "")
    since = say.long_date(date.fromisoformat(verdict.decline.since))
    if verdict.decline.pays:
        fall = say("{model} has saved much less since {date}.", model=model, date=since)
    elif not study.advice.since or study.advice.action != "use_baseline":
        fall = say("{model} used to pay, but has shown no clear gain since {date}.", model=model, date=since)
    else:
        fall = say("{model} used to pay, but not since {date}.", model=model, date=since)
    next_step = say("Find out what changed at that time, and whether it needs to be trained again.")
    return Alert(join_sentences(fall, describe_main_cause(study, say)), next_step)
