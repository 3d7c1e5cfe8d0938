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
        say("{Units} with no outcome yet"),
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
            "The expected saving compares {model} with {baseline} on {units} whose outcome is not known. It is "
            "estimated from their scores, assuming that each score means the same as it did before, so it is no "
            "proof.",
            model=say.quoted_label(first_period.option),
            baseline=say.quoted_label(first_period.against or ""),
        )
    ]
    if any_withheld:
        sentences.append(
            say(
                "No saving is given for a period whose scores have changed too much to be trusted, as they do when a "
                "data feed breaks."
            )
        )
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
        Column(say("Drift of the scores (PSI)"), "ratio"),
        Column(say("Expected saving on these {units}"), "price"),
    ]
    rows = []
    for period in study.outlook:
        saving: Value = say("Not given") if period.withheld else period.saving
        # An index of exactly 0 means that the period has too few rows to fill two bins, and not that nothing changed.
        psi = period.psi or None
        rows.append(Row([_period_label(period.start, study, say), period.rows, period.flagged, psi, saving]))
    note = say(
        "The population stability index (PSI) compares the scores with those of the {units} that have an outcome. A "
        "value of 0.25 or more is a large change."
    )
    title = say("What to expect in each period")
    return ReportTable(title, columns, rows, note, max_rows=MAX_PRINTED_PERIODS, keep_last_rows=True)


def _past_expectations_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the savings that earlier reports expected, beside those that the outcomes have since shown."""
    if not study.expected:
        return None
    columns = [
        Column(say("Period")),
        Column(say("{Units}"), "count"),
        Column(say("Expected saving"), "price"),
        Column(say("Actual saving"), "price", show_interval=True),
    ]
    rows = [
        Row([_period_label(period.start, study, say), period.rows, period.expected, period.came])
        for period in study.expected
    ]
    title = say("The saving that earlier reports expected, and the actual saving")
    return ReportTable(
        title, columns, rows, max_rows=MAX_PRINTED_PERIODS, keep_last_rows=True, sheet_name=say("Expected and actual")
    )
