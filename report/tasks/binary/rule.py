"""The advised option's policy for the decision page, stated so that someone could apply it by hand."""

import math
from dataclasses import replace

from report.data import parse_expression
from report.errors import InputError
from report.language import N_, Translator, join_sentences
from report.predictions import RETUNED
from report.render.presenter import Rule
from report.results import GainPolicy, Option, RandomPolicy, Study, ThresholdPolicy
from report.tasks.binary.gain_rule import gain_rule, stake_rule
from report.tasks.binary.gain_zones import Decision
from report.tasks.binary.instructions import describe_ties, flagged_share, format_event_time, numeric_cuts
from report.tasks.binary.zone_boxes import printed_shares, zone_box, zone_boxes
from report.tasks.classification.workload import (
    limit_instructions,
)


def binary_rule(name: str, study: Study, say: Translator) -> Rule | None:
    """Return how an option decides, or None if it is a built-in baseline that treats all rows alike."""
    option = study.options[name]
    policy = option.policy
    # The retuned incumbent has a policy of its own, but the incumbent's scores.
    scorer = study.incumbent_id if name == RETUNED and study.incumbent_id else name
    if isinstance(policy, RandomPolicy):
        return _random_rule(option, study, say)
    if isinstance(policy, GainPolicy) and policy.constant is not None:
        rule = stake_rule(option, policy, study, say)
    elif isinstance(policy, GainPolicy):
        rule = gain_rule(option, policy, scorer, study, say)
        rule = replace(rule, text=join_sentences(_describe_score(scorer, study, say), rule.text))
    elif not isinstance(policy, ThresholdPolicy) or study.options[scorer].source == "builtin":
        return None
    elif option.output == "label":
        rule = _label_rule(name, study, say)
    else:
        rule = Rule(_describe_score(scorer, study, say), zone_boxes(_score_conditions(policy, say), option, study, say))
    text = join_sentences(
        _describe_change(option, study, say) if name == RETUNED else None,
        rule.text,
        *_capacity_sentences(option, study, say),
        _describe_pause(study, say),
        _describe_review(option, say),
    )
    return Rule(text, rule.boxes, say("When to act") if study.method.events else "")


# Zones


def _score_conditions(policy: ThresholdPolicy, say: Translator) -> dict[Decision, str]:
    """Return the range of scores of each decision that the thresholds leave room for."""
    low, high = policy.bounds
    ranges: dict[Decision, tuple[float, float]] = {
        "pass": (-math.inf, low),
        "review": (low, high),
        "act": (high, math.inf),
    }
    return {
        decision: _describe_score_range(start, end, say, is_reversed=bool(policy.reversed))
        for decision, (start, end) in ranges.items()
        if start < end
    }


def _describe_score_range(start: float, end: float, say: Translator, *, is_reversed: bool) -> str:
    """Return the scores from `start` to just under `end`. For a reversed score, both are given negated."""
    if start == -math.inf and end == math.inf:
        return say("Any score")
    if start == -math.inf:
        message = N_("Score over {end}") if is_reversed else N_("Score under {end}")
    elif end == math.inf:
        message = N_("Score of {start} or less") if is_reversed else N_("Score of {start} or more")
    else:
        message = N_("Score over {end}, up to {start}") if is_reversed else N_("Score from {start} to under {end}")
    sign = -1 if is_reversed else 1
    return say(message, start=say.exact(sign * start), end=say.exact(sign * end))


def _describe_score(name: str, study: Study, say: Translator) -> str:
    """Return where an option's score comes from, and which end of it points to a positive."""
    option = study.options[name]
    if option.source == "column" and option.definition:
        if _is_formula(option.definition):
            message = N_("The score of {model} is worked out from your data as {definition}.")
        else:
            message = N_("The score of {model} is in your data, in the column {definition}.")
        source = say(message, model=say.quoted_label(name), definition=say.quote(option.definition))
    elif option.output == "probability":
        source = say("{model} gives each {unit} a score from 0 to 1.", model=say.quoted_label(name))
    else:
        source = say("{model} gives each {unit} a score.", model=say.quoted_label(name))
    if option.reversed:
        return join_sentences(source, say("Low scores point to {positives}."))
    return join_sentences(source, say("High scores point to {positives}."))


def _is_formula(definition: str) -> bool:
    try:
        return parse_expression(definition).root.operator != "column"
    except InputError:  # A header may hold any text.
        return False


def _label_rule(name: str, study: Study, say: Translator) -> Rule:
    option = study.options[name]
    conditions: dict[Decision, str]
    if option.source == "rule" and option.definition:
        text = say("The rule is {condition}.", condition=say.quote(option.definition))
        conditions = {"pass": say("Does not meet the rule"), "act": say("Meets the rule")}
    else:
        text = say("{model} answers yes or no for each {unit}.", model=say.quoted_label(name))
        conditions = {"pass": say("The answer is no"), "act": say("The answer is yes")}
    return Rule(text, zone_boxes(conditions, option, study, say))


def _random_rule(option: Option, study: Study, say: Translator) -> Rule | None:
    if not flagged_share(option):
        return None
    boxes = [
        zone_box(say("Not picked") if decision == "pass" else say("Picked at random"), decision, option, study, say)
        for decision, share in reversed(printed_shares(option, study).items())
        if share
    ]
    text = join_sentences(
        say("Pick as many {units} as your capacity allows, at random."),
        *(_limits(option, study, say) if study.assumptions.batches else ()),
        _describe_review(option, say),
    )
    return Rule(text, tuple(boxes))


# Further sentences


def _describe_review(option: Option, say: Translator) -> str | None:
    if not option.zones["review"].share:
        return None
    return say("In a review, a person checks the {unit} and makes the decision.")


def _describe_change(retuned: Option, study: Study, say: Translator) -> str | None:
    """Return today's thresholds, and the new one if it is a single score too."""
    old_cuts = numeric_cuts(study.options[study.incumbent_id or ""].policy)
    new_cuts = numeric_cuts(retuned.policy)
    old = say.join_list(map(say.exact, old_cuts))
    if len(old_cuts) == len(new_cuts) == 1 and not retuned.zones["review"].share:
        return say("Move the threshold from {old} to {new}.", old=old, new=say.exact(new_cuts[0]))
    if not old_cuts:
        return None
    return say.plural(
        "This replaces today’s threshold of {old}.",
        "This replaces today’s thresholds of {old}.",
        len(old_cuts),
        old=old,
    )


def _limits(option: Option, study: Study, say: Translator) -> list[str]:
    if not option.zones["review"].share:
        return limit_instructions(study, say, kinds=("flagged",))
    return limit_instructions(study, say, kinds=("flagged", "reviewed"))


def _capacity_sentences(option: Option, study: Study, say: Translator) -> list[str]:
    """Return the limits, and how to choose among the rows where there are too many."""
    policy = option.policy
    limits = _limits(option, study, say)
    if not limits:
        return []
    if policy.thinning or option.output == "label":
        return [*limits, say("If there are more, pick among them at random.")]
    if isinstance(policy, GainPolicy):
        ties = [describe_ties(policy.ties, say)] if policy.ties else []
        return [*limits, say("If there are more, start with those that are expected to save most."), *ties]
    if isinstance(policy, ThresholdPolicy) and policy.reversed:
        return [*limits, say("If there are more, start with the lowest scores.")]
    return [*limits, say("If there are more, start with the highest scores.")]


def _describe_pause(study: Study, say: Translator) -> str | None:
    """Return how long to wait after an alarm, in a study of events."""
    events = study.method.events
    if not events:
        return None
    time = format_event_time(events.every, events, say)
    if events.by:
        return say(
            "After an alarm, raise no other for the same {owner} for {time}.", owner=say.quote(events.by), time=time
        )
    return say("After an alarm, raise no other for {time}.", time=time)
