"""Regression: errors are too high or too low, and a margin may pay."""

from report.render.parts import number_of
from report.render.sections import numbers
from report.render.telling import Telling
from report.render.voice import Voice, later
from report.render.wording.assumptions import prices
from report.render.wording.operations import in_units
from report.results.option import Option
from report.results.study import Study
from report.results.verdict import Verdict


def _work(model: str, verdict: Verdict, study: Study, say: Voice) -> str | None:
    ours, theirs = (number_of(study.options[option].test.get("mae")) for option in (model, verdict.against))
    if ours is None or theirs is None:
        return None
    return say(
        "{model} is off by {ours} on average, and {baseline} by {theirs}.",
        model=say.name(model),
        baseline=say.name(verdict.against),
        ours=in_units(ours, study, say),
        theirs=in_units(theirs, study, say),
    )


def _margin(option: Option, say: Voice) -> str | None:
    if option.ordering and option.ordering.gain.number > (number_of((option.margin or {}).get("gain")) or 0):
        return numbers.ordering(option, say)
    if not option.policy.margin or not option.margin or (number_of(option.margin.get("gain")) or 0) <= 0:
        return None
    margin = say.number(abs(option.policy.margin))
    if option.policy.margin > 0:
        return say("Adding a safety margin of {margin} to each prediction cost less still in the test.", margin=margin)
    return say("Taking a safety margin of {margin} off each prediction cost less still in the test.", margin=margin)


def _costs(study: Study, say: Voice) -> str:
    if formula := study.assumptions.formula:
        return say("The cost of each {unit} is {formula}.", formula=say.quote(formula))
    return say("Each unit too high costs {over}, and each unit too low {under}.", **prices(study, say))


TELLING = Telling(
    sections={"errors": numbers.errors, "margin": numbers.margins},
    baselines={"mean": later("Always the average"), "median": later("Always the median")},
    work=_work,
    rule=_margin,
    costs=_costs,
    cost_ratio=later("The cost ratio, a unit too low to a unit too high, is assumed to be {ratio}."),
)
