"""Several classes: each decision is a class, priced by a matrix."""

from report.render.parts import Section, number_of
from report.render.sections import classes
from report.render.sections.classes import Decision
from report.render.telling import Telling
from report.render.voice import Voice, later
from report.results.study import Study
from report.results.verdict import Verdict


def _errors(study: Study, say: Voice) -> Section | None:
    decisions = [Decision(label, index) for index, label in enumerate(study.classes)]
    note = say("Columns are the predicted classes.")
    return classes.errors(study, say, decisions=decisions, printed=[study.subject], note=note)


def _work(model: str, verdict: Verdict, study: Study, say: Voice) -> str | None:
    ours, theirs = (number_of(study.options[option].test.get("accuracy")) for option in (model, verdict.against))
    if ours is None or theirs is None:
        return None
    return say(
        "{model} picks the right class for {ours} of the {units}, and {baseline} for {theirs}.",
        model=say.name(model),
        baseline=say.name(verdict.against),
        ours=say.share(ours),
        theirs=say.share(theirs),
    )


def _costs(study: Study, say: Voice) -> str:
    means = [cost.mean for i, row in enumerate(study.assumptions.matrix or ()) for j, cost in enumerate(row) if i != j]
    low, high = say.cost(min(means)), say.cost(max(means))
    if low == high:
        return say("Each wrong class costs {cost}.", cost=low)
    return say("A wrong class costs from {low} to {high}, by which is taken for which.", low=low, high=high)


TELLING = Telling(
    sections={"errors": _errors}, baselines={"always_*": later("Always {label}")}, work=_work, costs=_costs
)
