"""Since the last report."""

from report.render.charts.palette import SUBJECT
from report.render.charts.plots import Plot, Series
from report.render.parts import Chart, Column, ReportTable, Row, Section, joined, paragraph, section
from report.render.sections.common import cost_axis, labelled_axis
from report.render.voice import Voice, later
from report.render.wording.findings import finding_title
from report.render.wording.history import changed_assumptions, past_saving
from report.render.wording.verdict import outcome_name
from report.results.base import Figure
from report.results.report import History, PastBuild, PastVerdict
from report.results.study import Study

_CHANGES = {
    "data": later("The data has changed."),
    "config": later("The configuration has changed."),
    "verdict": later("The verdict has changed."),
    "incumbent": later("The verdict on the option in use has changed."),
    "model": later("A different model is chosen."),
    "policy": later("The policy has changed."),
}


def since_last_report(history: History | None, study: Study, say: Voice) -> Section | None:
    if not history or len(history.builds) < 2:
        return None
    new, cleared = (
        say.listing(say.quote(finding_title(code, say)) for code in codes)
        for codes in (history.new_findings, history.cleared_findings)
    )
    return section(
        say("Since the last report"),
        paragraph(
            say("The last report is dated {date}.", date=say.day(history.builds[-2].built.date())),
            *(
                [say(_CHANGES[change]) for change in history.changed]
                or [say("The data, configuration and verdict are the same.")]
            ),
            changed_assumptions(history.builds[-2], history.builds[-1], say),
            say("Newly raised: {checks}.", checks=new) if new else None,
            say("No longer raised: {checks}.", checks=cleared) if cleared else None,
        ),
        _chart(history, study, say),
        _table(history, study, say),
    )


def _followed(build: PastBuild, study: Study) -> PastVerdict | None:
    """The verdict that is followed over time: the incumbent's, where the study has one now."""
    return build.incumbent if study.incumbent else build.verdict


def _chart(history: History, study: Study, say: Voice) -> Chart | None:
    verdicts = [_followed(build, study) for build in history.builds]
    # Money in another unit has no place on this axis.
    savings = [
        verdict.per_row.times(study.rows.test * say.scale())
        if verdict and verdict.per_row and build.unit == history.builds[-1].unit
        else Figure(value=None)
        for build, verdict in zip(history.builds, verdicts, strict=True)
    ]
    before, now = savings[-2].value, savings[-1].value
    if before is None or now is None or len({saving.value for saving in savings}) < 2:
        return None
    title = say(
        "The saving was {before} and is now {now}",
        before=say.total(before / say.scale()),
        now=say.total(now / say.scale()),
    )
    x = labelled_axis("", [say.moment(build.built.date().isoformat()) for build in history.builds], most=6)
    ranges = [(saving.low, saving.high) for saving in savings]
    series = Series(range(len(savings)), [saving.value for saving in savings], SUBJECT, "", "dots", ranges)
    description = say(
        "Each report’s saving against its cheapest baseline; below zero is a loss. Lines show likely ranges."
    )
    description = joined(description, say("All are scaled to this report’s number of {units}."))
    return Chart(title, Plot(x, cost_axis(say("Saving"), say), [series]), description)


def _table(history: History, study: Study, say: Voice) -> ReportTable:
    columns = [
        Column(say("Report"), "moment"),
        Column(say("Data up to"), "moment"),
        Column(say("Model")),
        Column(say("Verdict")),
        Column(say("Saving, as it was reported")),
        Column(say("Saving per {unit}"), "number", printed=False),
        Column(say("Unit"), printed=False),
        Column(say("Challenger")),
        Column(say("Conditions")),
        Column(say("Build"), printed=False),
    ]
    rows = []
    for build in history.builds:
        verdict, challenged = _followed(build, study), study.incumbent and build.verdict.model
        values = [
            build.built.date().isoformat(),
            build.covers.last if build.covers else None,
            say.label(verdict.model) if verdict and verdict.model else None,
            outcome_name(verdict.standing, say, incumbent=bool(study.incumbent)) if verdict else None,
            past_saving(build, verdict, say) if verdict else None,
            verdict.per_row if verdict else None,
            build.unit,
            outcome_name(build.verdict.standing, say) if challenged else None,
            None if build.gates_passed else say("Not met"),
            build.build,
        ]
        rows.append(Row(values, strong=build is history.builds[-1]))
    return ReportTable(say("The reports so far"), columns, rows, most=12, latest=True)
