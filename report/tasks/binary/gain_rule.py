"""The rule of a policy that decides by expected gain, stated by the stake of a row and with example cases."""

import math

from report.language import N_, Translator, join_sentences
from report.render.presenter import Rule, RuleBox
from report.render.wording.assumptions import cost_name
from report.render.wording.verdict import has_broken_data
from report.results import GainPolicy, Option, Study
from report.stats.rounding import round_significant
from report.tasks.binary.gain_zones import ExampleCase, Zone, example_cases, stake_zones
from report.tasks.binary.stakes import Stake, cost_columns, find_stake
from report.tasks.binary.zone_boxes import printed_shares, zone_boxes
from report.tasks.classification.workload import (
    format_workload_with_noun,
)

# The digits of a column's value at which the decision changes. A judgement: few rows lie within the rounding.
_STAKE_DIGITS = 4


def stake_rule(option: Option, policy: GainPolicy, study: Study, say: Translator) -> Rule:
    """Return the rule of the baseline that gives every row the same risk, and so goes by its costs alone."""
    zones = stake_zones(policy, study.assumptions)
    if len(zones) < 2:
        principle = say(
            "Use no model. Your analyst can list the {units} to flag from {columns} alone, treating all as equally "
            "risky.",
            columns=_quoted_cost_columns(study, say),
        )
        return Rule(join_sentences(principle, _describe_total(option, study, say)))

    stake = find_stake(study.assumptions)
    ends = [*(zone.start for zone in zones[1:]), math.inf]
    conditions = {
        zone.decision: _describe_stake_range(zone.start, end, stake, say) for zone, end in zip(zones, ends, strict=True)
    }
    if stake.column:
        text = say("Go by each {unit}’s {column} alone.", column=say.quote(stake.column))
    else:
        formula = say.quote(study.assumptions.expressions[0])
        text = say("First work out the money at stake in each {unit}, by the formula {formula}.", formula=formula)
    return Rule(text, zone_boxes(conditions, option, study, say))


def _describe_stake_range(low: float, high: float, stake: Stake, say: Translator) -> str:
    def format_end(value: float) -> str:
        if math.isinf(value):
            return ""
        return _format_column_value(value, say) if stake.column else say.cost(value)

    if low == -math.inf:
        message = N_("{column} under {high}") if stake.column else N_("Formula gives under {high}")
    elif high == math.inf:
        message = N_("{column} over {low}") if stake.column else N_("Formula gives over {low}")
    else:
        message = N_("{column} from {low} to {high}") if stake.column else N_("Formula gives {low} to {high}")
    return say(message, column=say.quote(stake.column or ""), low=format_end(low), high=format_end(high))


def _format_column_value(value: float, say: Translator) -> str:
    """Return a value of the stake's column. It has no currency, since the column may hold a weight or a count."""
    rounded = round_significant(value, _STAKE_DIGITS)
    return say.count(rounded) if rounded == round(rounded) else say.exact(rounded)


def _quoted_cost_columns(study: Study, say: Translator) -> str:
    return say.short_list(map(say.quote, cost_columns(study.assumptions)))


def gain_rule(option: Option, policy: GainPolicy, scorer: str, study: Study, say: Translator) -> Rule:
    """Return the thresholds that deciding by gain comes to for a few example cases, and what they depend on."""
    is_reversed = study.options[scorer].reversed
    stake = find_stake(study.assumptions)
    sentences: list[str] = []
    if stake.column:
        column = say.quote(stake.column)
        sentences.append(say("The threshold depends on each {unit}’s {column}, as in these examples.", column=column))
    elif study.assumptions.expressions:
        sentences.append(
            say(
                "The threshold depends on the money at stake in each {unit}, which is worked out from {columns}.",
                columns=_quoted_cost_columns(study, say),
            )
        )
    if study.assumptions.expressions:
        sentences.append(say("Your analyst can list the exact decision for every {unit}."))
    examples = tuple(
        RuleBox(_describe_case(case, stake, say), *_case_instruction(case.zones, say, is_reversed=is_reversed))
        for case in example_cases(policy, study)
    )
    return Rule(join_sentences(*sentences, _describe_total(option, study, say)), examples)


def _describe_case(case: ExampleCase, stake: Stake, say: Translator) -> str:
    """Return what sets an example case apart: its value in the stake's column, or else its costs."""
    if stake.column:
        return say(
            "If {column} is {value}", column=say.quote(stake.column), value=_format_column_value(case.stake, say)
        )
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


def _describe_total(option: Option, study: Study, say: Translator) -> str | None:
    """Return how many rows an option acts on and reviews, or None if it flags none or the counts are out of date."""
    shares = printed_shares(option, study)
    if has_broken_data(study.advice) or not (shares["act"] or shares["review"]):
        return None
    if not shares["review"]:
        message = N_("In all, you {verb} about {acted}.")
    elif not shares["act"]:
        message = N_("In all, you review about {reviewed}.")
    else:
        message = N_("In all, you {verb} about {acted} and review {reviewed}.")
    return say(
        message,
        acted=format_workload_with_noun(shares["act"], study, say),
        reviewed=format_workload_with_noun(shares["review"], study, say),
    )
