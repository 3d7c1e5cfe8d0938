"""Page one: for each study, what a manager needs in order to decide. The mail's summary is made of the same."""

from dataclasses import dataclass

from report.render.charts.palette import by_cost, fills
from report.render.charts.plots import Bar, Bars
from report.render.formats import one_line, places, rounded, supported_places
from report.render.parts import Chart, joined
from report.render.sections import change, periods
from report.render.voice import Voice, kind_of
from report.render.wording import reasons
from report.render.wording import verdict as wording
from report.render.wording.assumptions import assumed, main_caveat
from report.render.wording.gates import unmet
from report.render.wording.operations import examples, operations
from report.results.base import Figure
from report.results.codes import Outcome
from report.results.option import Option
from report.results.report import Results
from report.results.study import Study


@dataclass(frozen=True)
class KeyFigure:
    title: str
    value: str
    caption: str


@dataclass(frozen=True)
class Summary:
    title: str
    covers: str
    outcome: Outcome
    badge: str
    headline: str
    answers: list[tuple[str, str]]
    """The reasons for the decision, each after its question where there are two."""
    figures: list[KeyFigure]
    notes: list[tuple[str, str]]
    """Headed paragraphs: operations, the caveat, any failed gates and the assumptions."""
    chart: Chart


def report_title(results: Results, say: Voice) -> str:
    return one_line(say.text(results.title)) or say("Model evaluation: {name}", name=results.name)


def stamp(results: Results, say: Voice) -> str:
    return say("{date} · Build {build}", date=say.day(results.built.date()), build=results.build)


def study_title(study_id: str, study: Study, say: Voice) -> str:
    return one_line(say.text(study.title)) or study_id


def covered(study: Study, say: Voice) -> str:
    cases = say.cases(study.rows.test)
    if study.covers is None:
        return say("Tested on {cases} · Undated data", cases=cases)
    if isinstance(study.covers.first, str):
        return say("Tested on {cases} · Data: {span}", cases=cases, span=say.span(study.covers))
    return say("Tested on {cases} · Data: periods {span}", cases=cases, span=say.span(study.covers))


def summaries(results: Results, say: Voice) -> list[Summary]:
    return [_summary(study_id, results, say.about(study)) for study_id, study in results.studies.items()]


def _summary(study_id: str, results: Results, say: Voice) -> Summary:
    study, telling = results.studies[study_id].compared, kind_of(results.studies[study_id]).telling
    caveat = main_caveat(study.as_advised, say, checks_shown=results.style.shows("checks"))
    fallen = change.of_decline(study)
    # The costs over the whole test would hide the fall that the headline is about.
    leads = wording.deciding(study) is (study.incumbent or study.verdict)
    notes = [
        (say("Latest period"), periods.latest(study, say)),
        (say("Why it changed"), change.in_words(fallen, study, say) if fallen else ""),
        (say("In practice"), operations(study, say)),
        (say("Examples"), examples(study, say)),
        (say("Not compared"), reasons.not_compared(say)),
        (say("Main caveat"), caveat),
    ]
    notes.append((say("Needs attention"), unmet([gate for gate in results.gates if gate.study == study_id], say)))
    return Summary(
        title=study_title(study_id, study, say),
        covers=covered(study, say),
        outcome=wording.deciding(study).standing,
        badge=wording.badge(study, say),
        headline=wording.headline(study, say),
        answers=telling.answers(study, say) + reasons.questions(study, say),
        figures=_key_figures(study, say),
        notes=[(title, text) for title, text in notes if text] + [(say("Assumptions"), assumed(study, say))],
        chart=change.chart(fallen, study, say)
        if fallen and leads
        else _cost_chart(study, say, alone=len(results.studies) == 1),
    )


def _key_figures(study: Study, say: Voice) -> list[KeyFigure]:
    """Only a saving that is proven, and has not fallen since, is set in large type."""
    verdict = wording.deciding(study)
    if verdict.standing != "adopt" or verdict.decline or not say.priced:
        return []
    volume = study.assumptions.volume
    scales = [(verdict.at_volume, volume.per) if volume else (verdict.saving, None)]
    title = say("Saving") if volume else say("Saving on the {cases} tested", cases=say.cases(study.rows.test))
    if verdict.payback:
        title = say("Saving after running costs") if volume else title
        scales = [(verdict.payback.net, volume.per) if volume else (verdict.payback.net, None)]
    elif volume and volume.per != "year":
        scales.append((verdict.per_year, "year"))
    figures = []
    for figure, per in scales:
        if figure:
            value, low, high = wording.roughly(figure, say)
            shown = say.rate(value, per) if per else value
            figures.append(KeyFigure(title, shown, say("Likely range: {low} to {high}", low=low, high=high)))
    if verdict.relative and verdict.relative <= 1 and not verdict.payback and study.present == "cost":
        share = say.share(verdict.relative, 0 if 0.03 < verdict.relative < 0.99 else None)
        against = say("Against {baseline}", baseline=say.name(verdict.against))
        figures.append(KeyFigure(say("Fall in cost"), share, against))
    return figures


def _shown_options(study: Study, most: int) -> list[str]:
    """Those that the verdicts name, then the cheapest baselines and models in turn."""
    verdicts = [verdict for verdict in (wording.deciding(study), study.verdict, study.incumbent) if verdict]
    named = [
        option
        for verdict in verdicts
        for option in (verdict.model, verdict.against, verdict.obstacle)
        if option in study.options
    ]
    ranks = {
        option: rank
        for group in (study.baselines, study.models)
        for rank, option in enumerate(by_cost(study, list(group)))
    }
    return list(dict.fromkeys(named + sorted(ranks, key=ranks.__getitem__)))[:most]


def _cost_chart(study: Study, say: Voice, *, alone: bool) -> Chart:
    verdict, options, colours = wording.deciding(study), study.options, fills(study)
    volume = study.assumptions.volume if verdict.at_volume else None
    shown = _shown_options(study, 9 if alone else 8)
    profit = study.present == "profit" and all(options[option].profit for option in shown)

    def height(option: Option) -> float:
        extra = option.surcharge(study.rows.test) * (volume.count / study.rows.test if volume else 1)
        if profit and option.profit:
            return ((option.profit.gain_at_volume or 0) if volume else option.profit.gain.number) - extra
        cost = option.test["cost"]
        return extra + ((option.cost_at_volume or 0) if volume else cost if isinstance(cost, int) else cost.number)

    shown.sort(key=lambda option: height(options[option]), reverse=profit)
    values = {option: height(options[option]) for option in shown}
    saving = verdict.payback.net if verdict.payback else verdict.at_volume or verdict.saving
    # As fine as the saving, so that the bars' difference is the saving; but two to four digits for a typical bar.
    typical = sorted(map(abs, values.values()))[len(values) // 2]
    saving = Figure(value=0) if saving.value is None else saving
    digits = min(max(supported_places(saving), places(typical, 2)), places(typical, 4))
    if verdict.model and verdict.model in values:
        ends = [round(values[option], digits) for option in (verdict.model, verdict.against)]
        stated = abs(rounded(saving).number)
        digits += abs(ends[0] - ends[1]) > stated + 1e-9  # Rounded apart, they would show more than was saved.
    # A short solid bar would read as a saving.
    proven = [v.model for v in (verdict, study.verdict, study.incumbent) if v and v.standing == "adopt"]
    judged = {*study.models, verdict.model} if study.verdict.standing != "adopt" else set()
    unproven = judged.intersection(shown).difference(proven)
    bars = []
    for option, value in values.items():
        text = say.cost(round(value, digits), 2 if digits == 1 and say.priced else max(0, digits))
        strong = option == (verdict.model if verdict.standing == "adopt" else verdict.against)
        label = say("{option} (in use)", option=say.label(option)) if option == study.in_use else say.label(option)
        bars.append(Bar(label, value, text, colours[option], strong, hollow=option in unproven))
    unit = say.symbol if say.priced else say("errors") if kind_of(study).classifies else say("units of error")
    scale = wording.at_scale(unit, study, say, at_volume=bool(volume))
    title = (
        say("Net gain of each option, in {scale}", scale=scale)
        if profit
        else say("Cost of each option, in {scale}", scale=scale)
    )
    description = joined(
        say("Longer is better.") if profit else say("Shorter is better."),
        say("Grey bars need no new model.") if study.models else None,
        say("Hollow bars have no proven advantage.") if unproven else None,
        say("Running costs are included.") if any(options[option].running for option in shown) else None,
        say("No option is credited with work beyond a limit.")
        if any(options[option].cost_within_limits is not None for option in shown)
        else None,
        say("{shown} of the {total} options are shown.", shown=len(shown), total=len(options))
        if len(shown) < len(options)
        else None,
    )
    return Chart(title, Bars(bars, roomy=alone), description)
