"""Two classes: a policy that passes, reviews or acts."""

from report.render.parts import Section, joined, number_of
from report.render.sections import classes, policy, scores
from report.render.sections.classes import Decision
from report.render.sections.common import rivals
from report.render.telling import Telling
from report.render.voice import Voice, later
from report.render.wording.assumptions import positive, prices
from report.render.wording.operations import rule, workload
from report.results.study import Study

_TERMS = (
    (later("Score"), later("The number that a model gives each case: the higher, the likelier a positive.")),
    (later("Policy"), later("The thresholds that turn a score into a decision: let pass, send to review or act.")),
    (
        later("False alarm"),
        later("A negative that is acted on. The false-alarm rate is the share of negatives flagged."),
    ),
    (later("Miss"), later("A positive that is let through. The miss rate is the share of positives not flagged.")),
)


def _errors(study: Study, say: Voice) -> Section | None:
    decisions = [
        Decision(say(policy.ZONES[zone]), int(zone != "pass"), optional=zone == "review") for zone in policy.ZONES
    ]
    note = say("Reviewed {units} count as flagged.") if "review" in study.assumptions.costs else None
    return classes.errors(study, say, decisions=decisions, printed=rivals(study), note=note)


def _costs(study: Study, say: Voice) -> str:
    given, priced = study.assumptions, prices(study, say)
    sentences = [
        say(
            "Each false alarm costs {false_positive}, and each missed case of {positive} costs {false_negative}.",
            positive=positive(study, say),
            **priced,
        )
    ]
    others = {
        "action": later("Every action costs {cost} on top, needed or not."),
        "true_positive": later("Acting on a real case costs {cost}."),
        "true_negative": later("Rightly letting one pass costs {cost}."),
    }
    sentences += [
        say(text, cost=priced[key]) for key, text in others.items() if key in priced and given.costs[key].mean
    ]
    if given.success_rate < 1:
        sentences.append(say("Acting avoids the loss {share} of the time.", share=say.share(given.success_rate)))
    else:
        sentences.append(say("Acting is taken to avoid the loss every time."))
    if given.acted:
        sentences.append(say("Counts, costs and metrics include the cases that it is estimated to have prevented."))
    if "review" in priced:
        accuracy = say.share(given.review_accuracy)
        sentences.append(
            say("A review costs {cost} and is right {share} of the time.", cost=priced["review"], share=accuracy)
        )
    return joined(*sentences)


def _shares(study: Study) -> dict[str, float]:
    given = study.assumptions
    review = {"review_accuracy": given.review_accuracy} if "review" in given.costs else {}
    return {"success_rate": given.success_rate} | review


def _accuracy(study: Study, say: Voice) -> str | None:
    """The argument for judging by cost, in this study's own figures."""
    if not say.priced or "flag_none" not in study.baselines:
        return None
    if study.subject_verdict.outcome == "keep_baseline":  # Set beside doing nothing, a loser would look good.
        return None
    if not study.options[study.subject].within_limits:
        return None
    ours, idle = study.options[study.subject].test, study.baselines["flag_none"].test
    right, idle_right, cost, idle_cost = (number_of(f.get(key)) for key in ("accuracy", "cost") for f in (ours, idle))
    if right is None or idle_right is None or cost is None or idle_cost is None:
        return None
    return say(
        "Cost decides, not accuracy: in the test, doing nothing is right {idle_right} of the time and costs "
        "{idle_cost}, while {model} is right {right} of the time and costs {cost}.",
        model=say.name(study.subject),
        right=say.share(right),
        idle_right=say.share(idle_right),
        cost=say.total(cost),
        idle_cost=say.total(idle_cost),
    )


def _tuning(study: Study, say: Voice) -> str | None:
    if any(option.policy.origin == "tuned" and option.policy.on == "score" for option in study.options.values()):
        return say("Thresholds come from a smoothed cost curve, since its raw minimum is noisy.")
    return None


TELLING = Telling(
    sections={"policy": policy.policy, "errors": _errors, "scores": scores.scores},
    baselines={
        "flag_none": later("Do nothing"),
        "flag_all": later("Act on every {unit}"),
        "review_all": later("Review every {unit}"),
        "blind": later("Pick at random"),
        "by_stake": later("Go by the amount at stake"),
        "incumbent_retuned": later("Today’s model, retuned"),
    },
    glossary=_TERMS,
    work=workload,
    rule=rule,
    costs=_costs,
    shares=_shares,
    cost_ratio=later("The cost ratio, a miss to a false alarm, is assumed to be {ratio}."),
    argument=_accuracy,
    tuning=_tuning,
)
