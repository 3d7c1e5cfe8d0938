"""The end of the report: the glossary, the facts that an auditor asks for, and the statement that is signed."""

from collections.abc import Mapping, Sequence

from report.language import N_, Translator, join_sentences
from report.render.overview import OverviewLine, overview_line
from report.render.parts import Column, Facts, Paragraph, ReportTable, Row, Section
from report.render.titles import study_title
from report.render.wording.break_even import break_even_conditions
from report.render.wording.confidence import stricter_levels
from report.render.wording.findings import finding_title, reported_finding_codes
from report.render.wording.gates import describe_uncompared_gates, gate_outcome_sentences
from report.results import GateResult, Results, Study

_GLOSSARY = (
    (
        N_("Baseline"),
        N_("An alternative that a model must beat, such as doing nothing, a manual rule or the incumbent."),
    ),
    (N_("Option"), N_("Any of the models and baselines that the report compares.")),
    (N_("Policy"), N_("The rule that turns a model’s output into a decision, such as a threshold on its score.")),
    (N_("Training data"), N_("The data on which models are trained, and on which models and thresholds are chosen.")),
    (N_("Test data"), N_("The data that is held out and used once, after every choice is made. It gives the verdict.")),
    (
        N_("Validation fold"),
        N_(
            "One of the parts into which cross-validation splits the training data. "
            "Each is held out in turn, to score a model that was trained without it."
        ),
    ),
    (
        N_("Saving"),
        N_(
            "The cost of a baseline minus the cost of the model, on the same cases. "
            "Where the options earn money, it is the model’s extra income."
        ),
    ),
    (
        N_("Confidence interval"),
        N_(
            "The range in which the true value very likely lies, here with 95% confidence. It allows for chance in "
            "the test data, but not for wrong costs or for changes after the test."
        ),
    ),
    (
        N_("Verdict"),
        N_("Whether an option is proven cheaper than every baseline. The advice follows from it and from the checks."),
    ),
    (
        N_("Proven"),
        N_(
            "A saving is proven if its whole confidence interval is above zero. "
            "One that is not proven may still be real, but the data cannot rule out chance."
        ),
    ),
)
_INCUMBENT_ENTRY = (N_("Incumbent"), N_("The option in use today, whether that is a model or a manual rule."))
# A judgement that keeps the appendix short. The workbook lists every input.
_MAX_PRINTED_INPUTS = 8


def glossary_section(translators: Mapping[str, Translator], say: Translator) -> Section:
    """Return the glossary, with the terms that the studies' tasks add.

    `translators` has each study's translator by id.
    """
    entries = list(_GLOSSARY)
    for study_say in translators.values():
        entries += study_say.presenter.glossary
        if study_say.study and study_say.study.incumbent:
            entries.append(_INCUMBENT_ENTRY)
    definitions = {say(term): say(definition) for term, definition in entries}

    stricter_studies = _studies_with_stricter_levels(translators, say)
    if stricter_studies:
        definitions[say("Confidence interval")] += " " + say(
            "A change needs stronger proof in {studies}, so the interval of its saving is at that higher level.",
            studies=say.join_list(stricter_studies),
        )
    return Section(say("Glossary"), [Facts(sorted(definitions.items()))])


def _studies_with_stricter_levels(translators: Mapping[str, Translator], say: Translator) -> list[str]:
    """Return an entry such as "Returns (99%)" for each study that has a verdict above the usual confidence level."""
    entries = []
    for study_id, study_say in translators.items():
        study = study_say.study
        if not study:
            continue
        levels = stricter_levels(study)
        if levels:
            levels_text = ", ".join(map(say.share, levels))
            entries.append(f"{study_title(study_id, study, say)} ({levels_text})")
    return entries


def audit_section(results: Results, say: Translator) -> Section:
    """Return the section for the auditor: who owns the report, what it is for, and what it was built from."""
    study_titles = {study_id: study_title(study_id, study, say) for study_id, study in results.studies.items()}
    introduction = say(
        "This report gives evidence, and does not certify that a model meets any regulation or standard. "
        "All its figures are in the file results.json, which is attached to the PDF. The command “model-report verify” "
        "checks that the archived files are unchanged, and recomputes the costs and savings."
    )
    parts: list[Paragraph | Facts | ReportTable] = [Paragraph(introduction), _audit_facts(results, study_titles, say)]
    inputs_table = _inputs_table(results, study_titles, say)
    if inputs_table:
        parts.append(inputs_table)
    return Section(say("For the auditor"), parts)


def _audit_facts(results: Results, study_titles: Mapping[str, str], say: Translator) -> Facts:
    """Return what the config says under `audit`, followed by the name, version and seed of the build."""
    audit_record = results.audit
    data_origins = [say.user_text(audit_record.data_origin)]
    for study_id, study in results.studies.items():
        if study.data_origin:
            data_origins.append(f"{study_titles[study_id]}: {say.user_text(study.data_origin)}")
    statements = [
        (say("Owner"), say.user_text(audit_record.owner)),
        (say("Purpose"), say.user_text(audit_record.purpose)),
        (say("Intended use"), say.user_text(audit_record.intended_use)),
        (say("Known limitations"), say.user_text(audit_record.limits)),
        (say("Origin of the data"), " · ".join(filter(None, data_origins))),
    ]
    entries = [(term, text or say("not provided")) for term, text in statements]
    build_description = say(
        "{build}, made with model-report {version} and seed {seed}.",
        build=f"{results.name}/{results.build}",
        version=results.version,
        seed=results.seed,
    )
    entries.append((say("Build"), build_description))
    return Facts(entries)


def _inputs_table(results: Results, study_titles: Mapping[str, str], say: Translator) -> ReportTable | None:
    """Return the tables and saved models that the studies read, each with its checksum."""
    rows = [
        Row([study_titles.get(study_id, study_id), source.name, source.rows, source.sha256])
        for study_id, sources in results.inputs.items()
        for source in sources
    ]
    if not rows:
        return None
    columns = [Column(say("Study")), Column(say("Input")), Column(say("Rows"), "count"), Column("SHA-256")]
    return ReportTable(
        say("Input data and models, with their checksums"),
        columns,
        rows,
        max_rows=_MAX_PRINTED_INPUTS,
        sheet_name=say("Inputs"),
    )


def sign_off_facts(results: Results, translators: Mapping[str, Translator], say: Translator) -> Facts:
    """Return what the signatories agree to: each study's advice and alerts, any conditions, and the next review."""
    entries = []
    for study_id, study in results.studies.items():
        gates = [gate for gate in results.gates if gate.study == study_id]
        line = overview_line(study_id, results, translators[study_id])
        entries.append((line.title, _sign_off_statement(line, study, gates, translators[study_id])))
        alert_term = say("Alert on {study}", study=say.quote(line.title)) if len(results.studies) > 1 else say("Alert")
        entries.extend((alert_term, join_sentences(alert.text, alert.next_step)) for alert in line.alerts)
    if results.audit.conditions:
        entries.append((say("Conditions"), say.user_text(results.audit.conditions)))
    entries.append((say("Next review"), say.user_text(results.audit.next_review) or say("not provided")))
    return Facts(entries)


def _sign_off_statement(line: OverviewLine, study: Study, gates: Sequence[GateResult], say: Translator) -> str:
    """Return a study's advice, the conditions that it rests on, and the findings that are not alerts."""
    sentences = [line.advice, line.worth_sentences, *break_even_conditions(study, say)]
    if all(gate.passed for gate in gates):  # A failed gate is an alert.
        sentences += gate_outcome_sentences(gates, say)
    else:
        sentences += describe_uncompared_gates(gates, say)
    open_titles = [
        finding_title(code, say)
        for code in reported_finding_codes(study, say)
        if study.findings[code].status != "accepted" and code not in study.advice.attention
    ]
    if open_titles:
        sentences.append(say("These checks gave a warning: {checks}.", checks="; ".join(open_titles)))
    for code in study.accepted_codes:
        sentences.append(
            say(
                "The author has accepted the finding {check}, with the reason {reason}.",
                check=say.quote(finding_title(code, say)),
                reason=say.quote(str(study.findings[code].accepted)),
            )
        )
    return join_sentences(*sentences)
