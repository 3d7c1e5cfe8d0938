"""What if the costs are wrong?"""

import math

from report.render.charts.palette import INK, SUBJECT
from report.render.charts.plots import Axis, Guide, Pen, Plot, Series
from report.render.parts import Chart, Column, Notation, ReportTable, Row, Section, Styled, paragraph, section
from report.render.sections.common import cost_axis, policy_columns, policy_values, scaled
from report.render.voice import Voice, kind_of
from report.render.wording.assumptions import SHARES, price
from report.render.wording.caveats import assumed_value, cost_name
from report.render.wording.metrics import metric_column
from report.render.wording.verdict import outcome_name
from report.results.insight import Scenario, Sensitivity
from report.results.study import Study


def other_costs(study: Study, say: Voice) -> Section | None:
    found = None if study.break_even else study.sensitivity
    return section(
        say("What if the costs are wrong?"),
        _break_even(study, say),
        paragraph(_ratio(found, study, say), _range(found, study, say)) if found else None,
        _chart(found, study, say) if found else None,
        *(_scenarios(study, say) if study.scenarios else ()),
    )


def _break_even(study: Study, say: Voice) -> ReportTable | None:
    rows = []
    for key, ends in study.break_even.items():
        value = assumed_value(key, study)
        style: Notation = "share" if key in SHARES else "price"
        bounds = [say("no end") if end is None else Styled(end, style) for end in (ends.low, ends.high)]
        rows += [Row([cost_name(key, say), Styled(value, style), *bounds])] * bool(value)
    columns = [
        Column(say("Assumption")),
        *(Column(title, "number") for title in (say("Value"), say("From"), say("To"))),
    ]
    title = say("Between which values {model} beats every baseline", model=say.name(study.subject))
    note = say(
        "One at a time, with the decisions unchanged. That leaves chance aside, so the lead is unsure near an end."
    )
    return ReportTable(title, columns, rows, note, most=10, sheet=say("Break-even values")) if rows else None


def _ratio(found: Sensitivity, study: Study, say: Voice) -> str:
    return say(kind_of(study).telling.cost_ratio, ratio=say.number(found.ratio))


def _range(found: Sensitivity, study: Study, say: Voice) -> str:
    model = say.name(study.subject)
    if not found.wins:
        return say("At that ratio {model} does not beat the cheapest baseline.", model=model)
    if found.low is None and found.high is None:
        return say("In the test, {model} beats the baselines at every cost ratio tried", model=model) + "."
    low, high = say.number(found.low or 0), say.number(found.high or 0)
    bounds = say("under {high}", high=high) if found.low is None else say("over {low}", low=low)
    return say(
        "In the test, {model} costs less than every baseline at any ratio {bounds}. "
        "That leaves chance aside, so the lead is unsure near the point where it ends.",
        model=model,
        bounds=say("between {low} and {high}", low=low, high=high) if found.low and found.high else bounds,
    )


def _chart(found: Sensitivity, study: Study, say: Voice) -> Chart | None:
    points = [(math.log10(x), y) for x, y in zip(found.saving.x, found.saving.y, strict=True) if x > 0]
    if len(points) < 2 or found.ratio <= 0:
        return None
    # The sums at extreme ratios would flatten all the rest, so the chart stops soon after the lead does.
    shown = [found.ratio / 3, found.ratio * 3, (found.low or found.ratio) / 1.5, (found.high or found.ratio) * 1.5]
    x, y = zip(*(point for point in points if min(shown) <= 10 ** point[0] <= max(shown)), strict=True)
    ticks = [math.log10(step) + power for power in range(math.floor(x[0]), math.ceil(x[-1]) + 1) for step in (1, 2, 5)]
    model = say.name(study.subject)
    if not found.wins:
        title = say("{model} has no lead at the assumed costs", model=model)
    elif found.low is not None and found.high is not None:
        low, high = say.number(found.low), say.number(found.high)
        title = say(
            "In the test, {model} beats the baselines at cost ratios from {low} to {high}",
            model=model,
            low=low,
            high=high,
        )
    elif found.low is not None:
        ratio = say.number(found.low)
        title = say("In the test, the lead of {model} ends below a cost ratio of {ratio}", model=model, ratio=ratio)
    elif found.high is not None:
        ratio = say.number(found.high)
        title = say("In the test, the lead of {model} ends above a cost ratio of {ratio}", model=model, ratio=ratio)
    else:
        title = say("In the test, {model} beats the baselines at every cost ratio tried", model=model)
    plot = Plot(
        Axis(say("Cost ratio (logarithmic scale)"), lambda tick: say.number(10**tick), ticks=ticks),
        cost_axis(say("Saving"), say),
        [Series(x, scaled(y, say), SUBJECT, say.label(study.subject))],
        [Guide("x", math.log10(found.ratio), Pen(INK, "dotted"), say("Assumed ratio"))],
    )
    return Chart(
        title, plot, say("The saving against the baseline that is cheapest at each ratio, with nothing retuned.")
    )


def _changes(scenario: Scenario, say: Voice) -> str:
    costs = {key: say.share(cost.mean) if key in SHARES else price(cost, say) for key, cost in scenario.costs.items()}
    costs |= {f"limits.{key}": say.share(share) for key, share in (scenario.limits or {}).items()}
    costs |= {"extra_cost": say.total(scenario.extra_cost)} if scenario.extra_cost else {}
    return "; ".join(f"{cost_name(key, say)}: {cost}" for key, cost in costs.items())


def _scenarios(study: Study, say: Voice) -> list[ReportTable]:
    incumbent = study.subject_verdict is study.incumbent
    kept = [
        Row(
            [
                name,
                _changes(s, say),
                s.cost,
                say.label(s.against),
                s.saving,
                outcome_name(s.outcome, say, incumbent=incumbent),
            ]
        )
        for name, s in study.scenarios.items()
    ]
    kept_columns = [Column(say("Scenario")), Column(say("What changes")), metric_column("cost", say)]
    kept_columns += [Column(say("Against")), metric_column("saving", say, interval=True), Column(say("Verdict"))]
    afresh = [
        Row([name, say.label(s.best_model), *policy_values(s.best_policy, study, say), s.best_cost, s.regret])
        for name, s in study.scenarios.items()
    ]
    afresh_columns = [Column(say("Scenario")), Column(say("Model")), *policy_columns(study, say)]
    afresh_columns += [metric_column("cost", say), Column(say("Gain from choosing afresh"), "cost", interval=True)]
    note = say("Its policy is unchanged, unless the limits change. The verdict counts any extra cost.")
    return [
        ReportTable(say("{model} in each scenario", model=say.name(study.subject)), kept_columns, kept, note),
        ReportTable(say("Choosing afresh for each scenario"), afresh_columns, afresh),
    ]
