"""An experiment: does the action work, does it pay, and does choosing whom pay more?"""

from report.render.kinds import two_classes
from report.render.parts import joined
from report.render.sections import effect
from report.render.telling import Telling
from report.render.voice import Voice, later
from report.render.wording import operations
from report.render.wording.assumptions import positive, price
from report.render.wording.gain import bar
from report.render.wording.verdict import roughly
from report.results.base import Figure
from report.results.option import Option
from report.results.study import Study


def _answers(study: Study, say: Voice) -> list[tuple[str, str]]:
    if study.findings.get("not_random") and study.findings["not_random"].status == "failed":
        return []
    return [(say("Does the action work?"), _works(study, say)), (say("Does it pay?"), _pays(study, say))]


def _answer(figure: Figure, sign: float, say: Voice) -> str:
    if figure.low is None or figure.high is None or figure.low <= 0 <= figure.high:
        return say("Not proven.")
    return say("Yes.") if sign * figure.number > 0 else say("No.")


def _works(study: Study, say: Voice) -> str:
    assert study.effect
    assert study.experiment
    needed, rate, wanted = study.experiment.rows_needed, study.success_rate, -study.assumptions.costs["outcome"].mean
    measured = None
    if rate and rate.low is not None and rate.high is not None and rate.low > 0:
        shares = {
            key: say.share(getattr(rate, key), 0 if rate.low > 0.03 else None) for key in ("value", "low", "high")
        }
        measured = say("That is a success rate of {value} ({low} to {high}).", **shares)
    return joined(
        _answer(study.effect, wanted, say) if say.priced else None,
        effect.in_words(study, say),
        measured,
        say("An experiment on about {cases} would settle it.", cases=say.cases(needed)) if needed else None,
    )


def _pays(study: Study, say: Voice) -> str:
    assert study.experiment
    everyone, chosen = study.experiment.gain_of_all, study.experiment.chosen
    only_chosen = (everyone.low or 0) <= 0 < (chosen.gain.low or 0)
    volume = study.assumptions.volume
    scaled = everyone.times(volume.count / study.rows.test) if volume else everyone
    size = say.at_scale(roughly(scaled, say)[0])
    return joined(
        say("Yes, for those that {model} picks.", model=say.name(study.subject))
        if only_chosen
        else _answer(everyone, 1, say),
        say("Over the whole experiment, not just its test rows, acting on all gains about {amount}.", amount=size)
        if everyone.number >= 0
        else say("Over the whole experiment, not just its test rows, acting on all loses about {amount}.", amount=size),
        say("That may be chance.") if (everyone.low or 0) <= 0 <= (everyone.high or 0) else None,
    )


def _rule(option: Option, say: Voice) -> str:
    policy = option.policy
    if policy.on != "gain" or not isinstance(policy.high, float):
        return operations.rule(option.model_copy(update={"policy": policy.model_copy(update={"on": "score"})}), say)
    return joined(
        say("Act where the predicted gain is {amount} or more.", amount=bar(policy.high, say)),
        operations.in_each_batch(option, say),
    )


def _costs(study: Study, say: Voice) -> str:
    action, outcome = (study.assumptions.costs[key] for key in ("action", "outcome"))
    amount = price(outcome.model_copy(update={"mean": abs(outcome.mean)}), say)
    target = positive(study, say) if study.classes else say.quote(study.target)
    return joined(
        say("Each action costs {cost}.", cost=price(action, say)),
        say("Each unit of {target} costs {amount}.", target=target, amount=amount)
        if outcome.mean >= 0
        else say("Each unit of {target} earns {amount}.", target=target, amount=amount),
    )


def _method(study: Study, say: Voice) -> list[tuple[str, str]]:
    given = study.assumptions
    chance = (
        say.share(given.probability) if isinstance(given.probability, float) else say.quote(given.probability or "")
    )
    text = joined(
        say("The action was taken where {acted} holds.", acted=say.quote(given.acted or "")),
        say("Its probability is taken to be the observed share, for all alike.")
        if given.probability is None
        else say("Its probability was {probability}, by design.", probability=chance),
        say(
            "Costs are doubly robust estimates: each outcome is weighted by the chance of its arm, after taking out "
            "what the features would lead one to expect."
        ),
    )
    return [(say("Experiment"), text)]


TELLING = Telling(
    sections={"effect": effect.of_the_action, "segments": effect.by_segment},
    baselines=two_classes.TELLING.baselines,
    glossary=((later("Arm"), later("One side of an experiment: those who got the action, or those held out.")),),
    answers=_answers,
    question=later("Does choosing whom beat acting on all or none?"),
    work=operations.workload,
    rule=_rule,
    costs=_costs,
    method=_method,
)
