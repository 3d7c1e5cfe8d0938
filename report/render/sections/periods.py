"""Cost and saving period by period."""

from report.render.charts.palette import in_use, pens
from report.render.charts.plots import Plot, Series
from report.render.parts import Chart, Column, ReportTable, Row, Section, joined, number_of, paired, paragraph, section
from report.render.sections.common import cost_axis, keys_of, labelled_axis
from report.render.voice import Voice, kind_of
from report.render.wording.metrics import metric_column
from report.render.wording.verdict import roughly
from report.results.base import Figure, Figures
from report.results.insight import PeriodFigures
from report.results.study import Study

_SKELETONS = {"month": "yMMM", "quarter": "yQQQ", "year": "y"}


def by_period(study: Study, say: Voice) -> Section | None:
    if not study.periods or not study.periods_against:
        return None
    # What is in use matters more from month to month than a challenger does.
    focus = in_use(study) or study.subject
    labels = [say.moment(period.start, _SKELETONS.get(study.every or "", "yMMMd")) for period in study.periods]
    names = {"model": say.name(focus), "baseline": say.name(study.periods_against)}
    return section(
        say("Period by period"),
        *(paired(*_charts(focus, labels, names, study, say)) if len(labels) > 1 else ()),
        _table(focus, labels, names, study, say),
        paragraph(_retuning(focus, study, say)),
        _every_option(study, say),
    )


def _of(option: str, period: PeriodFigures) -> Figures:
    return period.models.get(option) or period.baselines.get(option) or {}


def _charts(focus: str, labels: list[str], names: dict[str, str], study: Study, say: Voice) -> list[Chart]:
    pen, places, x = pens(study), range(len(labels)), labelled_axis("", labels, most=4)
    savings = [_of(focus, period).get("saving") for period in study.periods]
    values = [number_of(saving) for saving in savings]
    ranges = [(saving.low, saving.high) if isinstance(saving, Figure) else (None, None) for saving in savings]
    each = Chart(
        say(
            "{model} beat {baseline} in {won} of {total} periods",
            won=sum((v or 0) > 0 for v in values),
            total=len(values),
            **names,
        ),
        Plot(x, cost_axis(say("Saving"), say), [Series(places, values, pen[focus], say.label(focus), "dots", ranges)]),
        say("The saving in each period; below zero is a loss. Lines show likely ranges."),
    )
    totals = {
        name: [number_of(_of(name, period).get("cumulative_saving")) for period in study.periods]
        for name in dict.fromkeys([focus, study.subject])
    }
    total = totals[focus][-1] or 0
    amount = say.amount(abs(total), 0 if abs(total) >= 100 else None)
    title = (
        say("In all, {model} is {amount} ahead of {baseline}", amount=amount, **names)
        if total >= 0
        else say("In all, {model} is {amount} behind {baseline}", amount=amount, **names)
    )
    series = [Series(places, line, pen[name], say.label(name)) for name, line in totals.items()]
    plot = Plot(x, cost_axis(say("Cumulative saving"), say), series)
    return [each, Chart(title, plot, say("The savings of the periods, added up."))]


def _table(focus: str, labels: list[str], names: dict[str, str], study: Study, say: Voice) -> ReportTable:
    keys = (*kind_of(study).headline_metrics[-3:], "cost", "saving", "cumulative_saving")
    columns = [Column(say("Period")), Column(say("{Units}"), "count")]
    columns += [metric_column(key, say, interval=key == "saving") for key in keys]
    rows = [
        Row([label, period.rows, *map(_of(focus, period).get, keys)])
        for label, period in zip(labels, study.periods, strict=True)
    ]
    title = say("{model} against {baseline}, period by period", **names)
    return ReportTable(title, columns, rows, say("A negative saving is a loss."), most=13, latest=True)


def _every_option(study: Study, say: Voice) -> ReportTable:
    lines = [(period, name, _of(name, period)) for period in study.periods for name in study.options]
    keys = keys_of(figures for _, _, figures in lines)
    columns = [Column(say("From"), "moment"), Column(say("To"), "moment"), Column(say("Option"))]
    rows = [Row([period.start, period.end, say.label(name), *map(found.get, keys)]) for period, name, found in lines]
    return ReportTable(
        say("Every option in every period"), columns + [metric_column(key, say) for key in keys], rows, most=0
    )


def _retuning(focus: str, study: Study, say: Voice) -> str | None:
    retuning = study.retuning
    if not retuning:
        return None
    model = say.name(focus)
    if not retuning.pays:
        return say("Retuning {model} on the earlier periods would not have clearly paid in the latest.", model=model)
    saving, low, high = roughly(retuning.saving, say)
    return joined(
        say(
            "Retuning {model} on the earlier periods would have saved about {saving} in the latest "
            "(likely range: {low} to {high}). The retuned policy is as follows.",
            model=model,
            saving=saving,
            low=low,
            high=high,
        ),
        kind_of(study).telling.rule(study.options[focus].model_copy(update={"policy": retuning.policy}), say),
    )
