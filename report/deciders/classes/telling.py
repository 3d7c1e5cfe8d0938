"""Several classes: each decision is a class, priced by a matrix."""

from report.deciders.labels import sections as classes
from report.deciders.labels.sections import ZONES, Decision
from report.render.parts import Section, SumLine, number_of
from report.render.telling import Telling
from report.render.wording.assumptions import price
from report.results import ByClass, Option, Study, Verdict
from report.words import Voice, joined


def _reviewed(option: Option) -> float:
    return number_of(option.test.get("reviewed")) or 0


def _errors(study: Study, say: Voice) -> Section | None:
    decisions = [Decision(label, index) for index, label in enumerate(study.classes)]
    decisions += [Decision(say(ZONES["review"]), None, optional=True)] * ("review" in study.assumptions.costs)
    note = joined(say("Columns are the predicted classes."), _left_out(study, say))
    return classes.errors(
        study, say, decisions=decisions, printed=[study.subject], note=note, left_out=_left_out(study, say)
    )


def _left_out(study: Study, say: Voice) -> str | None:
    if not any(map(_reviewed, study.options.values())):
        return None
    return say(
        "Accuracy, precision, recall, F1 and MCC leave out the {units} that go to review; the cost includes them."
    )


def _work(model: str, verdict: Verdict, study: Study, say: Voice) -> str | None:
    ours, theirs = (number_of(study.options[option].test.get("accuracy")) for option in (model, verdict.against))
    if any(_reviewed(study.options[option]) for option in (model, verdict.against)):
        return joined(*(_sharing(option, study, say) for option in (model, verdict.against) if option != "review_all"))
    if ours is None or theirs is None:
        return None
    return say(
        "{model} picks the right class for {ours} of the {units}, and {baseline} for {theirs}.",
        model=say.name(model),
        baseline=say.name(verdict.against),
        ours=say.share(ours),
        theirs=say.share(theirs),
    )


def _sharing(name: str, study: Study, say: Voice) -> str:
    """How an option shares the work with the reviewers."""
    option, model = study.options[name], say.name(name)
    if (right := number_of(option.test.get("accuracy"))) is None:
        return say("{model} sends every {unit} to review.", model=model)
    if not _reviewed(option):
        return say("{model} picks the right class for {right} of the {units}.", model=model, right=say.share(right))
    return say(
        "{model} sends {share} of the {units} to review, and picks the right class for {right} of the rest.",
        model=model,
        share=say.share(_reviewed(option) / study.rows.test),
        right=say.share(right),
    )


def _rule(option: Option, say: Voice) -> str | None:
    policy, review = option.policy, None
    if not isinstance(policy, ByClass):
        return None
    if policy.on == "gain" and isinstance(policy.low, float) and policy.low > 0:
        review = say("Review where that is expected to save more than {amount}.", amount=say.cost(policy.low))
    elif policy.on == "gain":
        review = say("Review where a person is expected to cost less than the errors, largest saving first.")
    recalibrated = policy.recalibration and policy.recalibration.shifts
    return joined(review, say("Use its probabilities as recalibrated here, not raw.") if recalibrated else None) or None


def _argument(study: Study, say: Voice) -> str | None:
    option, raw = study.options[study.subject], None
    if option.at_default:
        before, after = (number_of(figures["cost"]) or 0 for figures in (option.at_default, option.test))
        raw = say(
            "The probabilities of {model} were recalibrated on the development data, where that was cheaper. "
            "In the test it costs {after} that way, and {before} with the raw ones.",
            model=say.name(study.subject),
            before=say.total(before),
            after=say.total(after),
        )
    return joined(raw, _left_out(study, say)) or None


def _costs(study: Study, say: Voice) -> str:
    means = [cost.mean for i, row in enumerate(study.assumptions.matrix or ()) for j, cost in enumerate(row) if i != j]
    low, high = say.cost(min(means)), say.cost(max(means))
    given, review = study.assumptions, None
    if "review" in given.costs:
        cost, share = price(given.costs["review"], say), say.share(given.review_accuracy)
        review = say("A review costs {cost} and is right {share} of the time.", cost=cost, share=share)
    if low == high:
        return joined(say("Each wrong class costs {cost}.", cost=low), review)
    spread = say("A wrong class costs from {low} to {high}, by which is taken for which.", low=low, high=high)
    return joined(spread, review)


def _shares(study: Study) -> dict[str, float]:
    return {"review_accuracy": study.assumptions.review_accuracy} if "review" in study.assumptions.costs else {}


def _sums(option: Option, study: Study, say: Voice) -> list[SumLine]:
    return [line for *_, line in classes.cells(option, [*study.classes, say(ZONES["review"])], study, say)]


TELLING = Telling(
    sections={"errors": _errors},
    work=_work,
    rule=_rule,
    assumptions=(_costs,),
    sums=_sums,
    shares=_shares,
    argument=_argument,
)
