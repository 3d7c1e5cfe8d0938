"""The section on the outlook: the saving to expect on rows that have scores but no outcome yet.

It also shows how the outlooks of earlier reports turned out, once their outcomes were known.
"""

from report.language import Translator, join_sentences
from report.render.parts import Column, ReportTable, Row, Section, Value, make_paragraph, make_section
from report.render.sections.periods import MAX_PRINTED_PERIODS, period_name
from report.results import Study


def outlook_section(study: Study, say: Translator) -> Section | None:
    """Return the section on the periods whose outcomes are still to come, and on earlier expectations."""
    return make_section(
        say("Before the outcomes"),
        make_paragraph(_describe_expected_saving(study, say)),
        _outlook_table(study, say),
        _past_expectations_table(study, say),
    )


def _describe_expected_saving(study: Study, say: Translator) -> str | None:
    """Return what the expected saving assumes and cannot show, or None if no period has or withholds one."""
    any_expected = any(period.saving is not None for period in study.outlook)
    any_withheld = any(period.withheld for period in study.outlook)
    if not any_expected and not any_withheld:
        return None
    first_period = study.outlook[0]
    sentences = [
        say(
            "The saving to expect is that of {model} against {baseline}, if a score means what it did where the "
            "outcome is known. It follows a change in the mix of {units}, cannot see a change in what the scores mean, "
            "and proves nothing.",
            model=say.quoted_label(first_period.option),
            baseline=say.quoted_label(first_period.against or ""),
        )
    ]
    if any_withheld:
        sentences.append(say("It is withheld where the scores have left the range that it was learnt on."))
    return join_sentences(*sentences)


def _period_label(start: str | None, study: Study, say: Translator) -> str:
    """Return the name of the period that begins on the ISO date `start`. A study without periods goes by months."""
    if start is None:
        return say("Undated")
    if study.every:
        return period_name(start, study, say)
    return say.moment(start, "yMMM")


def _outlook_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the share flagged, the drift of the scores and the expected saving of each period without outcomes."""
    if not study.outlook:
        return None
    columns = [
        Column(say("Period")),
        Column(say("{Units}"), "count"),
        Column(say("Flagged"), "share"),
        Column(say("Stability index"), "ratio"),
        Column(say("Saving to expect on them"), "price"),
    ]
    rows = []
    for period in study.outlook:
        saving: Value = say("Withheld") if period.withheld else period.saving
        rows.append(Row([_period_label(period.start, study, say), period.rows, period.flagged, period.psi, saving]))
    note = say("The index sets the scores against those of the {units} with an outcome. From 0.25 they are far apart.")
    title = say("With no outcome yet")
    return ReportTable(title, columns, rows, note, max_rows=MAX_PRINTED_PERIODS, keep_last_rows=True)


def _past_expectations_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the savings that earlier reports expected, beside those that the outcomes have since shown."""
    if not study.expected:
        return None
    columns = [
        Column(say("Period")),
        Column(say("{Units}"), "count"),
        Column(say("Expected"), "price"),
        Column(say("What came"), "price", show_interval=True),
    ]
    rows = [
        Row([_period_label(period.start, study, say), period.rows, period.expected, period.came])
        for period in study.expected
    ]
    title = say("The saving that earlier reports expected, and what came")
    return ReportTable(
        title, columns, rows, max_rows=MAX_PRINTED_PERIODS, keep_last_rows=True, sheet_name=say("What came")
    )
