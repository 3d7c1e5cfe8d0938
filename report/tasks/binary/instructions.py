"""A policy as an instruction for the chapter, and as the cells of a table. Experiments use these too.

A threshold on the expected gain is an amount of money, and is never written as if it were a score.
"""

from report.language import N_, Translator, decimal_places, join_sentences
from report.render.parts import Value
from report.render.wording.assumptions import batch_phrase
from report.render.wording.waiting import format_event_duration
from report.results import GainPolicy, Option, Policy, Study, ThresholdPolicy, ThresholdValue, thresholds_are_money
from report.results.method import EventDefinition
from report.tasks.classification.workload import format_workload_cell

# The policy as an instruction


def policy_instruction(option: Option, say: Translator) -> str:
    """Return an option's policy as a full instruction. It is empty for a policy that picks rows at random."""
    policy = option.policy
    if isinstance(policy, GainPolicy):
        instruction = _gain_instruction(policy, say)
    elif not isinstance(policy, ThresholdPolicy):
        return ""
    elif policy.on == "gain" and isinstance(policy.high, float):
        instruction = say(
            "{Verb} the {units} whose predicted gain is {amount} or more.", amount=_format_gain(policy.high, say)
        )
    else:
        instruction = _score_instruction(policy, option, say)
    return join_sentences(instruction, _batch_instruction(policy, option, say))


def _format_gain(threshold: float, say: Translator) -> str:
    """Return a threshold on the gain as money, with the four significant digits that it is chosen to."""
    amount = round(threshold, decimal_places(threshold, 4))
    _, _, decimals = f"{amount:.12f}".rstrip("0").partition(".")
    n_decimals = 2 if len(decimals) == 1 else len(decimals)  # Money is written 1.50, and not 1.5.
    return say.cost(amount, n_decimals)


def _gain_instruction(policy: GainPolicy, say: Translator) -> str:
    """Return how to work out a row's expected gain, and what to do at which gain."""
    sentences = [
        say(
            "Work out the expected gain for each {unit}: the probability of a positive times what acting would then "
            "save, minus the probability of a negative times what acting would then waste."
        )
    ]
    high = _format_gain(policy.high, say)
    if not isinstance(policy.low, float):
        sentences.append(say("{Verb} the {units} whose gain is above {high}.", high=high))
    else:
        sentences.append(say("Work out the gain of a review in the same way."))
        if policy.low == policy.high:
            message = N_("Choose the decision with the larger gain, provided that it is above {high}.")
        else:
            message = N_(
                "Subtract {high} from the gain of acting, and {low} from that of a review. "
                "Choose the decision that has more left, provided that it is above zero."
            )
        sentences.append(say(message, high=high, low=_format_gain(policy.low, say)))
    if policy.ties:
        sentences.append(describe_ties(policy.ties, say))
    return join_sentences(*sentences)


def describe_ties(share: float, say: Translator) -> str:
    """Return what to do with the rows that are exactly at a threshold, of which only `share` fit within a limit."""
    return say("Of the {units} that are exactly at the threshold, pick {share} at random.", share=say.share(share))


def _score_instruction(policy: ThresholdPolicy, option: Option, say: Translator) -> str:
    """Return at which scores to act and to review. A threshold of None means never."""
    low = policy.low
    high = policy.high
    if low is None:
        return say("Do not {verb} any {unit}.")
    if high == "always":
        return say("{Verb} every {unit}.")
    if option.output == "label" and low == high:
        return say("{Verb} the {units} that it flags.")

    def or_riskier(cut: float) -> str:
        if policy.reversed:
            return say("{score} or less", score=say.exact(cut))
        return say("{score} or more", score=say.exact(cut))

    if high is None:
        if low == "always":
            return say("Review every {unit}.")
        return say("Review the {units} that score {low}.", low=or_riskier(low))
    act = say("{Verb} the {units} that score {high}.", high=or_riskier(high))
    if low == high:
        return act
    if low == "always":
        return join_sentences(act, say("Review all the others."))
    return join_sentences(act, say("Of the others, review those that score {low}.", low=or_riskier(low)))


def _batch_instruction(policy: ThresholdPolicy | GainPolicy, option: Option, say: Translator) -> str | None:
    """Return which rows to take first where the limit holds in each batch, such as each day."""
    batches = say.study.assumptions.batches if say.study else None
    flags_nothing = policy.on == "score" and policy.low is None
    if not batches or flags_nothing:
        return None
    if policy.on == "gain":
        sentence = N_("Take the largest gains first, up to the limit {in_each_batch}.")
    elif option.output == "label":
        sentence = N_("Pick among them at random, up to the limit {in_each_batch}.")
    elif option.reversed:
        sentence = N_("Take the lowest scores first, up to the limit {in_each_batch}.")
    else:
        sentence = N_("Take the highest scores first, up to the limit {in_each_batch}.")
    return say(sentence, in_each_batch=batch_phrase(batches, say))


def numeric_cuts(policy: Policy) -> list[float]:
    """Return a policy's distinct thresholds on the score, in ascending order."""
    if not isinstance(policy, ThresholdPolicy):
        return []
    return sorted({cut for cut in (policy.low, policy.high) if isinstance(cut, float)})


def format_event_time(length: float, events: EventDefinition, say: Translator) -> str:
    """Return a length of time in a study of events, with its unit even where the time column holds bare numbers."""
    time = format_event_duration(length, events, say)
    return time if events.days else say("{n} units of {column}", n=time, column=say.quote(events.time))


# The policy in a table


def policy_cells(policy: Policy, study: Study, say: Translator) -> dict[str, Value]:
    """Return a policy's thresholds as the cells of a table's row, by their column titles."""
    review_from: ThresholdValue = None
    act_from: ThresholdValue = None
    if isinstance(policy, ThresholdPolicy | GainPolicy):
        act_from = policy.high
        # Equal thresholds on the score leave no room for a review. The two gains differ, so there they still do.
        if isinstance(policy, GainPolicy) or policy.low != policy.high:
            review_from = policy.low
    if "review" not in study.assumptions.costs:
        return {say("Threshold"): _threshold_cell(act_from, policy, say)}
    return {
        say("Threshold for review"): _threshold_cell(review_from, policy, say),
        say("Threshold for action"): _threshold_cell(act_from, policy, say),
    }


def _threshold_cell(cut: ThresholdValue, policy: Policy, say: Translator) -> Value:
    if cut is None:
        return say("never")
    if cut == "always":
        return say("always")
    if thresholds_are_money(policy) and isinstance(cut, float):
        return say("gain above {amount}", amount=_format_gain(cut, say))
    if isinstance(policy, ThresholdPolicy) and policy.reversed and isinstance(cut, float):
        return say("{score} or less", score=say.exact(cut))
    return cut


def flagged_cell(option: Option, study: Study, say: Translator) -> dict[str, str]:
    """Return how many rows an option reviews or acts on, as one cell by its column title."""
    can_review = "review" in study.assumptions.costs
    title = say("Flagged (to {verb} or review)") if can_review else say("Flagged (to {verb})")
    # The rule's boxes are rounded from this same sum, so the two agree even where it ends in a half.
    share = option.zones["act"].share + option.zones["review"].share
    return {title: format_workload_cell(share, study, say)}


def flagged_share(option: Option) -> float:
    """Return the share of the test rows that an option reviews or acts on.

    It does not read `zones`, which the outline of an earlier build lacks, and neither may anything else that names an
    option or words a headline.
    """
    return option.point.flagged if option.point else 0
