"""The chapter's sections on confusion matrices and on protected groups. The longer sections have their own files."""

from report.language import Translator, join_sentences
from report.render.parts import Column, ReportTable, Row, Section, make_paragraph, make_section
from report.render.sections.common import subject_and_baseline
from report.render.sections.segments import group_name
from report.render.wording.metrics import metric_column
from report.results import Study
from report.results.classification import ProtectedGroup
from report.tasks.binary.checks import UnequalTreatment
from report.tasks.classification.sections import ZONE_TITLES, DecisionColumn, build_confusion_section, options_to_print

# The workbook has every group. A judgement between the length of the page and showing them all.
_MAX_PRINTED_GROUPS = 12


def confusion_section(study: Study, say: Translator) -> Section | None:
    """Return the section with the confusion matrices of the leading options and of the verdict's baseline."""
    decisions = [
        DecisionColumn(say(ZONE_TITLES["pass"]), right_for=0),
        DecisionColumn(say(ZONE_TITLES["review"]), right_for=1, omit_if_empty=True),
        DecisionColumn(say(ZONE_TITLES["act"]), right_for=1),
    ]
    review_note = None
    if "review" in study.assumptions.costs:
        review_note = say("{Units} that are sent to review count as flagged, which is a prediction of positive.")
    _, baseline = subject_and_baseline(study)
    printed_options = list(dict.fromkeys([*options_to_print(study), baseline]))
    return build_confusion_section(
        study, say, decisions=decisions, printed_options=printed_options, review_note=review_note
    )


def protected_section(study: Study, say: Translator) -> Section | None:
    """Return the section with a table for each protected column, about the option that `UnequalTreatment` checked."""
    finding = study.findings.get(UnequalTreatment.code)
    checked_option = finding.measured.get("option") if finding else None
    name = checked_option or study.subject
    tables = [_groups_table(name, column, groups, say) for column, groups in study.options[name].treatment.items()]
    if not tables:
        return None
    if study.method.favourable == "act":
        favourable = say("Acting is the favourable decision.")
    else:
        favourable = say("Letting pass is the favourable decision.")
    how_to_read = say("Where actual ÷ expected is under 1, the scores overstate that group’s risk.")
    return make_section(say("Protected groups"), make_paragraph(join_sentences(favourable, how_to_read)), *tables)


def _groups_table(name: str, protected_column: str, groups: list[ProtectedGroup], say: Translator) -> ReportTable:
    """Return the table of how an option treats the groups of one column, the least favoured first."""
    columns = [
        Column(say("Group")),
        Column(say("{Units} tested"), "count"),
        Column(say("Favourable"), "share"),
        Column(say("Against the best group"), "ratio", show_interval=True),
        metric_column("actual_to_expected", say, interval=True),
    ]
    rows = [
        Row([group_name(group, say), group.rows, group.favourable, group.ratio, group.actual_to_expected])
        for group in sorted(groups, key=lambda group: group.favourable.number)
    ]
    title = say(
        "The decisions of {model} by {column}", model=say.quoted_label(name), column=say.quote(protected_column)
    )
    return ReportTable(title, columns, rows, max_rows=_MAX_PRINTED_GROUPS)
