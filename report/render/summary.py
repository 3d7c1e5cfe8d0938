"""Page one: for each study, what a manager needs in order to decide. The mail's summary is made of the same."""

from dataclasses import dataclass

from report.render.charts.plots import Bar, Bars, by_cost, fills
from report.render.environment import environment
from report.render.parts import Chart
from report.render.sections import change, periods
from report.render.telling import telling
from report.render.wording import reasons
from report.render.wording import verdict as wording
from report.render.wording.assumptions import assumed
from report.render.wording.caveats import main_caveat, what_if
from report.render.wording.gates import unmet
from report.render.wording.reasons import operations, takes_up
from report.results import Language, Results, Study
from report.results.scale import on_one_scale
from report.words import NBSP, KindOf, Voice, joined, one_line, places, printable, supported_places
from report.words.voice import later


@dataclass(frozen=True)
class KeyFigure:
    title: str
    value: str
    caption: str


@dataclass(frozen=True)
class Summary:
    title: str
    covers: str
    tone: str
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
    cases, method = say.cases(study.rows.test), study.method
    parts = [say("Tested on {cases}", cases=cases)]
    if method.split.endswith("time") and method.test_span and isinstance(method.test_span.first, str):
        parts = [say("Tested on the latest {cases}: {span}", cases=cases, span=say.span(method.test_span))]
    elif study.covers:
        numbered = not isinstance(study.covers.first, str)
        parts.append(
            say(later("Data: periods {span}") if numbered else later("Data: {span}"), span=say.span(study.covers))
        )
    if method.split.startswith("group"):
        parts.append(say("Each {column} on one side", column=say.quote(method.group or "")))
    return " · ".join(parts)


def told(study: Study) -> Study:
    """As the documents have it."""
    return on_one_scale(study.compared)


def summary(study_id: str, study: Study, results: Results, say: Voice) -> Summary:
    caveat = main_caveat(study, say, checks_shown=results.style.shows("checks"))
    fallen = change.of_decline(study)
    # The costs over the whole test would hide the fall that the headline is about.
    leads = study.deciding is (study.incumbent or study.verdict)
    notes = [
        (say("Latest period"), periods.latest(study, say)),
        (say("Why it changed"), change.in_words(fallen, study, say) if fallen else ""),
        (say("In practice"), operations(study, say)),
        (
            say("Examples"),
            telling(say).examples(study.options[str(study.deciding.model)], say) if takes_up(study) else "",
        ),
        (say("Not compared"), reasons.not_compared(say)),
        (say("What if"), what_if(study, say)),
        (say("Main caveat"), caveat),
    ]
    notes.append((say("Needs attention"), unmet([gate for gate in results.gates if gate.study == study_id], say)))
    return Summary(
        title=study_title(study_id, study, say),
        covers=covered(study, say),
        tone=wording.tone(study.advice),
        badge=wording.badge(study.advice, say),
        headline=wording.headline(study, say),
        answers=telling(say).answers(study, say) + reasons.questions(study, say),
        figures=_key_figures(study, say) if len(results.studies) == 1 else [],
        notes=[(title, text) for title, text in notes if text] + [(say("Assumptions"), assumed(study, say))],
        chart=change.chart(fallen, study, say)
        if fallen and leads
        else _saving_chart(study, say, alone=len(results.studies) == 1),
    )


def _key_figures(study: Study, say: Voice) -> list[KeyFigure]:
    """What follows from the headline's saving. Only one that is proven, and has not fallen since, is in large type."""
    advice, verdict, volume, figures = study.advice, study.deciding, study.assumptions.volume, []
    if verdict.standing != "adopt" or advice.action == "mend" or advice.since or not say.priced:
        return []
    if volume and volume.per != "year" and advice.per_year:
        value, low, high = wording.roughly(advice.per_year, say)
        title = say("Saving after running costs") if verdict.payback else say("Saving")
        figures.append(
            KeyFigure(title, say.rate(value, "year"), say("Likely range: {low} to {high}", low=low, high=high))
        )
    if (
        verdict.relative
        and verdict.relative <= 1
        and not verdict.payback
        and study.present == "cost"
        and advice.against == verdict.against
    ):
        share = say.share(verdict.relative, 0 if 0.03 < verdict.relative < 0.99 else None)
        against = say("Against {baseline}", baseline=say.name(verdict.against))
        figures.append(KeyFigure(say("Fall in cost"), share, against))
    return figures


def _shown_options(study: Study, most: int) -> list[str]:
    """Those that the verdicts name, then the cheapest baselines and models in turn."""
    verdicts = [verdict for verdict in (study.deciding, study.verdict, study.incumbent) if verdict]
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


def _saving_chart(study: Study, say: Voice, *, alone: bool) -> Chart:
    verdict, options, colours = study.deciding, study.options, fills(study)
    shown = _shown_options(study, 8 if alone else 5)
    profit = study.present == "profit" and all(options[option].profit for option in shown)
    zero = "flag_none" if profit else study.set_against

    def cost(name: str) -> float:
        return options[name].full_cost

    values = {name: cost(zero) - cost(name) for name in sorted(shown, key=cost)}
    saving = verdict.net
    # As fine as the headline, but with a digit for a bar that is smaller than its last.
    digits = supported_places(saving) if saving.value else places(max(map(abs, values.values())), 2)
    # A solid bar would read as a proven saving.
    proven = [v.model for v in (verdict, study.verdict, study.incumbent) if v and v.standing == "adopt"]
    judged = {*study.models, verdict.model} if study.verdict.standing != "adopt" else set()
    unproven = judged.intersection(shown).difference(proven)
    bars = []
    for option, value in values.items():
        own = max(digits, places(value, 1)) if abs(value) > 1e-9 * abs(cost(zero)) else 0
        text = say.cost(round(value, own), 2 if own == 1 and say.priced else max(0, own))
        strong = option == (study.advice.option or verdict.against)
        label = say("{option} (in use)", option=say.label(option)) if option == study.in_use else say.label(option)
        bars.append(Bar(label, value, text, colours[option], strong, hollow=option in unproven))
    title = (
        say("Net gain of each option, in {scale}", scale=say.money_unit)
        if profit
        else say("Saving against {baseline}, in {scale}", baseline=say.name(zero), scale=say.money_unit)
    )
    description = joined(
        say("Below zero is a loss."),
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


@dataclass(frozen=True)
class Brief:
    subject: str
    """One line, with the advice."""
    text: str
    html: str
    """A fragment with inline styles and no image."""


def brief(results: Results, kind_of: KindOf, language: Language | None = None) -> Brief:
    say = Voice.of(results, language)
    title, studies = (
        report_title(results, say),
        [
            summary(key, told(study), results, say.about(study, kind_of(study)))
            for key, study in results.studies.items()
        ],
    )
    mark = one_line(say.text(results.style.confidentiality))
    byline = " · ".join(filter(None, (one_line(say.text(results.style.organisation)), stamp(results, say), mark)))
    verdicts = [study.badge if len(studies) == 1 else f"{study.title}: {study.badge}" for study in studies[:4]]
    if len(studies) > len(verdicts):
        verdicts.append(say("{n} more", n=len(studies) - len(verdicts)))
    if not all(gate.passed for gate in results.gates):
        verdicts.insert(0, say("Needs attention"))
    text = "\n\n".join([f"{title}\n{byline}", *map(_plain, studies)])
    template = environment().get_template("brief.html")
    return Brief(
        subject=one_line(f"{title} – {'; '.join(verdicts)}"),
        text=printable(text).replace(NBSP, " ") + "\n",
        html=printable(template.render(title=title, byline=byline, summaries=studies, say=say)),
    )


def _plain(study: Summary) -> str:
    lines = [f"{study.title} ({study.covers})", study.headline, *(joined(*answer) for answer in study.answers)]
    return "\n".join(lines + [f"{title}: {text}" for title, text in study.notes])
