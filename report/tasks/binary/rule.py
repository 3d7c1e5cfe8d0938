"""The advised option's policy for the decision page, stated so that someone could apply it by hand."""

import math

from report.language import N_, Translator, join_sentences
from report.predictions import RETUNED
from report.render.presenter import Rule, RuleBox
from report.render.wording.assumptions import cost_name
from report.results import GainPolicy, Option, RandomPolicy, Study, ThresholdPolicy
from report.tasks.binary.gain_zones import Decision, ExampleCase, Zone, example_cases, stake_zones
from report.tasks.binary.instructions import describe_ties, flagged_share, format_event_time, numeric_cuts
from report.tasks.binary.policies import DECISION_NAMES
from report.tasks.classification.workload import format_workload, limit_instructions, round_together


def binary_rule(name: str, study: Study, say: Translator) -> Rule | None:
    """Return how an option decides, or None if it is a built-in baseline that treats all rows alike."""
    option = study.options[name]
    policy = option.policy
    # The retuned incumbent has a policy of its own, but the incumbent's scores.
    scorer = study.incumbent_id if name == RETUNED and study.incumbent_id else name
    if isinstance(policy, RandomPolicy):
        return _random_rule(option, study, say)
    if isinstance(policy, GainPolicy) and policy.constant is not None:
        rule = _stake_rule(option, policy, study, say)
    elif isinstance(policy, GainPolicy):
        rule = _gain_rule(option, policy, scorer, study, say)
    elif not isinstance(policy, ThresholdPolicy) or study.options[scorer].source == "builtin":
        return None
    elif option.output == "label":
        rule = _label_rule(name, study, say)
    else:
        rule = Rule(
            _describe_score(scorer, study, say), _zone_boxes(_score_conditions(policy, say), option, study, say)
        )
    text = join_sentences(
        _describe_change(option, study, say) if name == RETUNED else None,
        rule.text,
        *_capacity_sentences(option, study, say),
        _describe_pause(study, say),
        say("The counts include the {units} that get no answer.") if option.fallback and option.fallback.rows else None,
    )
    return Rule(text, rule.boxes, say("When to act") if study.method.events else "")


# Zones


def _printed_shares(option: Option, study: Study) -> dict[Decision, float]:
    """Return the share of each decision, rounded so that acting and reviewing add up to what the table has flagged."""
    decisions = DECISION_NAMES[::-1]
    shares = round_together([option.zones[decision].share for decision in decisions], study)
    return dict(zip(decisions, shares, strict=True))


def _zone_boxes(conditions: dict[Decision, str], option: Option, study: Study, say: Translator) -> tuple[RuleBox, ...]:
    """Return a box for each decision that has a condition or occurs, with the number of rows that get it."""
    conditions = dict(conditions)
    if study.assumptions.batches or option.policy.thinning:  # The rows that find no place are counted as passed.
        if "pass" in conditions:
            conditions["pass"] = say("{condition}, or over the limit", condition=conditions["pass"])
        else:
            conditions["pass"] = say("Over the limit")
    shares = _printed_shares(option, study)
    boxes = []
    for decision in DECISION_NAMES:
        if decision in conditions or shares[decision]:
            # Only a fallback can make a decision for which the policy has no condition.
            condition = conditions.get(decision) or say("Some {units} without an answer")
            boxes.append(_zone_box(condition, decision, shares[decision], study, say))
    return tuple(boxes)


def _zone_box(condition: str, decision: Decision, share: float, study: Study, say: Translator) -> RuleBox:
    if not study.method.events or study.unit or decision == "review":
        return RuleBox(condition, say.capitalised_verb(decision), format_workload(share, study, say))
    # With `events` a row is a stretch of time, which is counted here only as a number of alarms.
    if decision == "pass":
        return RuleBox(condition, say("No alarm"))
    if not study.assumptions.volume:
        return RuleBox(condition, say("Raise an alarm"))
    alarms = say("(about {amount})", amount=format_workload(share, study, say))
    return RuleBox(condition, say("Raise an alarm"), alarms)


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
        source = say("The score is {column} in your data.", column=say.quote(option.definition))
    elif option.output == "probability":
        source = say("{model} gives each {unit} a score from 0 to 1.", model=say.quoted_label(name))
    else:
        source = say("{model} gives each {unit} a score.", model=say.quoted_label(name))
    if option.reversed:
        return join_sentences(source, say("Low scores point to {positives}."))
    return join_sentences(source, say("High scores point to {positives}."))


def _label_rule(name: str, study: Study, say: Translator) -> Rule:
    option = study.options[name]
    conditions: dict[Decision, str]
    if option.source == "rule" and option.definition:
        text = say("The rule is {condition}.", condition=say.quote(option.definition))
        conditions = {"pass": say("Does not meet the rule"), "act": say("Meets the rule")}
    else:
        text = say("{model} answers yes or no for each {unit}.", model=say.quoted_label(name))
        conditions = {"pass": say("The answer is no"), "act": say("The answer is yes")}
    return Rule(text, _zone_boxes(conditions, option, study, say))


def _random_rule(option: Option, study: Study, say: Translator) -> Rule | None:
    if not flagged_share(option):
        return None
    boxes = [
        _zone_box(say("Not picked") if decision == "pass" else say("Picked at random"), decision, share, study, say)
        for decision, share in reversed(_printed_shares(option, study).items())
        if share
    ]
    return Rule(join_sentences(*_limits(option, study, say)), tuple(boxes))


# Rules by gain


def _stake_rule(option: Option, policy: GainPolicy, study: Study, say: Translator) -> Rule:
    """Return the rule of the baseline that gives every row the same risk, and so goes by its costs alone."""
    zones = stake_zones(policy, study.assumptions)
    if len(zones) < 2:
        assumption = say(
            "Use no model, and assume that {share} of all {units} are {positives}, whatever their size.",
            share=say.share(policy.constant or 0),
        )
        text = join_sentences(assumption, _gain_sentence(policy, say))
        return Rule(text, _workload_boxes(option, study, say))

    is_gain = zones[1].start < 0
    ends = [*(zone.start for zone in zones[1:]), math.inf]
    conditions = {}
    for zone, end in zip(zones, ends, strict=True):
        low, high = (-end, -zone.start) if is_gain else (zone.start, end)
        conditions[zone.decision] = _describe_stake_range(low, high, say)
    (expression,) = study.assumptions.expressions
    text = say("Go by the money at stake in each {unit}, which is {formula}.", formula=say.quote(expression))
    return Rule(text, _zone_boxes(conditions, option, study, say))


def _describe_stake_range(low: float, high: float, say: Translator) -> str:
    if low == -math.inf:
        return say("Under {amount} at stake", amount=say.cost(high))
    if high == math.inf:
        return say("Over {amount} at stake", amount=say.cost(low))
    return say("From {low} to {high} at stake", low=say.cost(low), high=say.cost(high))


def _gain_rule(option: Option, policy: GainPolicy, scorer: str, study: Study, say: Translator) -> Rule:
    """Return the principle of deciding by gain, with the thresholds that it comes to for two example cases."""
    is_reversed = study.options[scorer].reversed
    cases = example_cases(policy, study.assumptions)
    sentences = [_gain_sentence(policy, say)]
    if expressions := study.assumptions.expressions:
        stakes = say.join_list(map(say.quote, expressions))
        sentences.append(say("So the threshold depends on what is at stake in each {unit}: {stakes}.", stakes=stakes))
    sentences.append(_describe_score(scorer, study, say))
    examples = [
        RuleBox(_describe_case(case, study, say), *_case_instruction(case.zones, say, is_reversed=is_reversed))
        for case in cases
    ]
    return Rule(join_sentences(*sentences), (*examples, *_workload_boxes(option, study, say)))


def _gain_sentence(policy: GainPolicy, say: Translator) -> str:
    if policy.low is None and not policy.high:
        return say("{Verb} the {units} for which the expected benefit is more than the cost.")
    if policy.low is None:
        return say(
            "{Verb} the {units} for which the expected benefit is at least {amount} more than the cost.",
            amount=say.cost(policy.high),
        )
    if not policy.low and not policy.high:
        return say("{Verb} or review the {units} for which the expected benefit is more than the cost.")
    return say("{Verb} or review the {units} for which the expected benefit exceeds the cost by most.")


def _describe_case(case: ExampleCase, study: Study, say: Translator) -> str:
    """Return what sets an example case apart, which is its costs."""
    if not case.costs:
        return say("Every {unit}")
    if case.costs.keys() == {"false_negative"}:
        return say("Example: a missed {positive} would cost {amount}", amount=say.cost(case.costs["false_negative"]))
    if case.costs.keys() == {"true_positive"} and case.costs["true_positive"] < 0:
        return say("Example: each {positive} would earn {amount}", amount=say.cost(-case.costs["true_positive"]))
    costs = [f"{cost_name(key, say)} {say.cost(amount)}" for key, amount in case.costs.items()]
    return say("Example costs: {costs}", costs="; ".join(costs))


def _case_instruction(zones: list[Zone], say: Translator, *, is_reversed: bool) -> tuple[str, str]:
    """Return the first decision that flags an example case, and the words that follow it, with the scores."""

    def scores_from(start: float) -> str:
        if is_reversed:
            return say("{score} or less", score=say.exact(-start))
        return say("{score} or more", score=say.exact(start))

    flagged_zones = [zone for zone in zones if zone.decision != "pass"]
    first = flagged_zones[0] if flagged_zones else zones[0]
    if len(zones) == 1:
        return say.capitalised_verb(first.decision), say("all such {units}, whatever their score")
    last = flagged_zones[-1]
    if first is last:
        return say.capitalised_verb(last.decision), say("those that score {scores}", scores=scores_from(last.start))
    if first.start == -math.inf:
        detail = say("those that score {scores}, and review the others", scores=scores_from(last.start))
    else:
        detail = say(
            "those that score {scores}, and review others that score {review_scores}",
            scores=scores_from(last.start),
            review_scores=scores_from(first.start),
        )
    return say.capitalised_verb("act"), detail


def _workload_boxes(option: Option, study: Study, say: Translator) -> tuple[RuleBox, ...]:
    """Return one box with the numbers of rows that an option acts on and reviews, or none if it flags nothing."""
    shares = _printed_shares(option, study)
    acted = shares["act"]
    reviewed = shares["review"]
    if not acted and not reviewed:
        return ()
    detail = format_workload(acted or reviewed, study, say)
    if acted and reviewed:
        detail = say("{acted}, and review {reviewed}", acted=detail, reviewed=format_workload(reviewed, study, say))
    return (RuleBox(say("In total"), say.capitalised_verb("act" if acted else "review"), detail),)


# Further sentences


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
        return [*limits, say("If there are more, start with the largest expected benefit."), *ties]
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
