"""What the action does: in all, by how many are acted on, and by segment."""

from report.render.charts.palette import BANDS, INK, SUBJECT
from report.render.charts.plots import Pen, Plot, Series
from report.render.formats import rounded, supported_places
from report.render.parts import Chart, Column, ReportTable, Row, Section, joined, paragraph, section
from report.render.sections.common import cost_axis, share_axis
from report.render.sections.segments import group_name
from report.render.voice import Voice, kind_of
from report.render.wording.assumptions import positive
from report.render.wording.metrics import metric_column, metric_name
from report.results.experiment import ExperimentDetails
from report.results.findings import NotRandom
from report.results.study import Study


def of_the_action(study: Study, say: Voice) -> Section | None:
    if not (details := study.experiment):
        return None
    arms = say(
        "{cases} could get either arm, and {acted} of them got the action.",
        cases=say.cases(details.rows),
        acted=say.count(details.acted_rows),
    )
    rule = kind_of(study).telling.rule(study.options[study.subject], say)
    return section(
        say("What the action does"),
        paragraph(arms, in_words(study, say)),
        paragraph(rule, lead=say("The policy of {model}.", model=say.name(study.subject))),
        _gains(details, study, say),
        _balance(study, say),
    )


def in_words(study: Study, say: Voice) -> str:
    assert study.effect
    assert study.experiment
    effect = study.effect.times(100 if study.classes else 1)
    short, digits = rounded(effect), max(supported_places(effect), 0)
    value, low, high = (
        "+" * ((end or 0) > 0) + say.number(end or 0, digits) for end in (short.value, short.low, short.high)
    )
    if study.classes:
        base = say.share(study.experiment.without)
        told = say(
            "Acting changes the rate of {target} by {value} points, from {base}.",
            target=positive(study, say),
            value=value,
            base=base,
        )
    else:
        base = say.number(study.experiment.without)
        told = say(
            "Acting changes {target} by {value} per {unit}, from {base}.",
            target=say.quote(study.target),
            value=value,
            base=base,
        )
    return joined(told, None if effect.low is None else say("Likely range: {low} to {high}", low=low, high=high) + ".")


def _gains(details: ExperimentDetails, study: Study, say: Voice) -> Chart:
    shares, gains, chosen = (
        [point.share for point in details.gains],
        [point.gain.times(say.scale()) for point in details.gains],
        details.chosen,
    )
    series = [
        Series([chosen.share], [chosen.gain.number * say.scale()], Pen(INK), say("Policy"), "dots"),
        Series(shares, [gain.value for gain in gains], SUBJECT, say.label(study.subject)),
        Series(shares, [], Pen(BANDS[0], width=5), say("Likely range"), "band", [(g.low, g.high) for g in gains]),
    ]
    return Chart(
        say(
            "{model} acts on {share} of those open to the draw",
            model=say.name(study.subject),
            share=say.share(chosen.share),
        ),
        Plot(share_axis(say("Share acted on"), say), cost_axis(say("Net gain"), say), series, tall=True),
        say("The net gain over doing nothing, in the test, from acting on those that it ranks first."),
    )


def _balance(study: Study, say: Voice) -> ReportTable | None:
    if not (finding := study.findings.get("not_random")) or not finding.measured:
        return None
    found = NotRandom.model_validate(finding.measured)
    rows = [
        Row([own.name, own.difference, say("Beyond chance") if own.off else say("Within chance")], strong=own.off)
        for own in found.columns
    ]
    columns = [Column(say("Column")), Column(say("Difference between the arms"), "ratio"), Column(say("Outcome"))]
    note = joined(
        say(
            "{observed} were acted on, where the design says {expected}.",
            observed=say.share(found.observed),
            expected=say.share(found.expected),
        ),
        say("Differences are in standard deviations, the largest first."),
    )
    return ReportTable(say("The balance of the arms"), columns, rows, note, most=8) if rows else None


def by_segment(study: Study, say: Voice) -> Section | None:
    if not study.experiment or not study.experiment.effects:
        return None
    effect = Column(metric_name("effect", say), "share" if study.classes else "number", interval=True)
    columns = [Column(say("Group")), Column(say("{Units}"), "count"), effect]
    columns += [metric_column("flagged", say), metric_column("saving", say)]
    tables = []
    for name, groups in study.experiment.effects.items():
        tested = {(group.kind, group.label, group.low): group.figures for group in study.segments.get(name, ())}
        rows = []
        for group in groups:
            figures = tested.get((group.kind, group.label, group.low), {})
            rows.append(
                Row(
                    [
                        group_name(group, say),
                        group.rows,
                        group.figures["effect"],
                        *map(figures.get, ("flagged", "saving")),
                    ]
                )
            )
        tables.append(ReportTable(say("The effect by {segment}", segment=say.quote(name)), columns, rows, most=12))
    caution = say("Among many groups, one will stand out by luck. Test a rule that is drawn from them on fresh data.")
    return section(say("The effect by segment"), paragraph(caution), *tables)
