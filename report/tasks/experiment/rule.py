"""An option's policy in an experiment, stated so that someone could apply it, and how many rows it treats.

A threshold applies either to an option's score or, if it predicts effects, to a row's *net gain*: what the predicted
effect is worth, less the cost of the action.
"""

from report.language import N_, Translator, capitalise, decimal_places, join_sentences, one_line
from report.render.presenter import Rule, RuleBox
from report.render.wording.metrics import format_whole_percent
from report.results import Option, Study, ThresholdPolicy, thresholds_are_money
from report.results.policy import ClassPolicy
from report.tasks.experiment.picked_groups import picked_groups_sentences
from report.tasks.experiment.wording import arm_of_baseline, count_rows, limit_sentence, verbs
from report.tasks.regression.wording import with_target_unit

_MAX_BOXES = 4
# A judgement: a longer expression is no help to a manager. The chapter's method has it in full.
_MAX_EXPRESSION_LENGTH = 120


def two_arm_rule(name: str, study: Study, say: Translator) -> Rule | None:
    """Return which rows an option treats and how many they are, or None if it treats all or none."""
    option = study.options[name]
    if name in ("flag_all", "flag_none") or "act" not in option.zones:
        return None
    text = two_arm_instruction(name, study, say)
    treated_share = option.zones["act"].share
    if not 0 < treated_share < 1:
        return Rule(text)
    text = join_sentences(text, *_who_is_picked(name, study, say))

    left_out, picked = _box_conditions(option, say)
    if study.assumptions.batches or option.policy.thinning or option.policy.rationed:
        # A limit turns away some of the rows that meet the condition.
        left_out, picked = say("Not picked, or over the limit"), say("Picked, within the limit")
    pass_verb = capitalise(one_line(say.user_text(study.actions.get("pass")))) or say("Leave out")
    boxes = (
        RuleBox(left_out, pass_verb, _format_workload(1 - treated_share, study, say)),
        RuleBox(picked, verbs(study, say)["Verb"], _format_workload(treated_share, study, say)),
    )
    return Rule(text, boxes)


def _who_is_picked(name: str, study: Study, say: Translator) -> list[str]:
    """Return the sentences that tell a manager which rows an option picks, where its instruction does not."""
    option = study.options[name]
    if option.source == "builtin" or _condition_of_rule(option):
        return []
    sentences = picked_groups_sentences(name, study, say)
    if option.source in ("estimator", "file") or thresholds_are_money(option.policy):
        sentences.append(say("Your analyst can give you the list of {units}."))
    return sentences


def _condition_of_rule(option: Option) -> str | None:
    """Return the expression of an option that is a rule, if it is short enough to print."""
    if option.source != "rule" or option.output != "label" or not option.definition:
        return None
    return one_line(option.definition) if len(option.definition) <= _MAX_EXPRESSION_LENGTH else None


def two_arm_instruction(name: str, study: Study, say: Translator) -> str:
    """Return the sentences that say which rows an option treats."""
    option = study.options[name]
    policy = option.policy
    placeholders = verbs(study, say) | {"model": say.quoted_label(name)}
    if not isinstance(policy, ThresholdPolicy):
        return _pick_at_random_sentence(study, say)
    if policy.high is None:
        return say("Do not {verb} any {unit}.", **placeholders)

    if policy.high == "always" and not (study.assumptions.batches or policy.rationed):
        instruction = say("{Verb} every {unit}.", **placeholders)
    elif policy.high == "always":
        instruction = say("{Verb} the {units} that {model} ranks first.", **placeholders)
    elif thresholds_are_money(policy):
        instruction = _net_gain_instruction(policy.high, placeholders, study, say)
    elif option.output != "label":
        instruction = _score_instruction(policy.high, name, study, say)
    elif condition := _condition_of_rule(option):
        instruction = say("{Verb} the {units} that meet this rule: {condition}.", condition=condition, **placeholders)
    else:
        instruction = say("{Verb} the {units} that {model} picks.", **placeholders)
    return join_sentences(instruction, _how_to_keep_the_limit(option, study, say))


def _score_instruction(threshold: float, name: str, study: Study, say: Translator) -> str:
    option = study.options[name]
    # A built-in baseline with a score is the incumbent under a new threshold.
    incumbent_id = study.incumbent_id if option.source == "builtin" else None
    if _is_reversed(option):
        message = N_("{Verb} the {units} whose score from {model} is {threshold} or less.")
    else:
        message = N_("{Verb} the {units} whose score from {model} is {threshold} or more.")
    model = say.quoted_label(incumbent_id or name)
    instruction = say(message, model=model, threshold=say.exact(threshold), **verbs(study, say))

    policy_today = study.options[incumbent_id].policy if incumbent_id in study.options else None
    if isinstance(policy_today, ThresholdPolicy) and isinstance(policy_today.high, float):
        today = say("Today the threshold is {threshold}.", threshold=say.exact(policy_today.high))
        return join_sentences(instruction, today)
    return instruction


def _is_reversed(option: Option) -> bool:
    return isinstance(option.policy, ThresholdPolicy) and bool(option.policy.reversed)


def _net_gain_instruction(threshold: float, placeholders: dict[str, str], study: Study, say: Translator) -> str:
    if threshold == 0:
        message = N_("{Verb} the {units} for which {model} predicts that it will pay for itself.")
    elif threshold > 0:
        message = N_("{Verb} the {units} for which {model} predicts a gain of at least {amount}, after the cost.")
    else:
        message = N_("{Verb} the {units} for which {model} predicts a gain, or a loss of at most {amount}.")
    instruction = say(message, amount=_format_gain(abs(threshold), say), **placeholders)
    return join_sentences(instruction, _least_effect_sentence(threshold, study, say))


def _least_effect_sentence(threshold: float, study: Study, say: Translator) -> str | None:
    """Return the effect at which a row's net gain meets the threshold, if the costs make it the same for all rows."""
    costs = study.assumptions.costs
    outcome_cost = costs["outcome"].mean
    worth_needed = threshold + costs["action"].mean
    if study.assumptions.expressions or not outcome_cost or worth_needed <= 0:
        return None
    size = worth_needed / abs(outcome_cost)
    if study.classes and outcome_cost < 0:
        message = N_("That takes a rise of at least {size} percentage points in the rate of {positives}.")
    elif study.classes:
        message = N_("That takes a fall of at least {size} percentage points in the rate of {positives}.")
    elif outcome_cost < 0:
        message = N_("That takes a rise of at least {size} in {target}.")
    else:
        message = N_("That takes a fall of at least {size} in {target}.")
    size_text = say.number(100 * size) if study.classes else with_target_unit(say.number(size), study, say)
    return say(message, size=size_text, target=say.quote(study.target))


def _box_conditions(option: Option, say: Translator) -> tuple[str, str]:
    """Return the few words that describe the rows which an option leaves out, and those which it treats."""
    policy = option.policy
    threshold = policy.high if isinstance(policy, ThresholdPolicy) else None
    if not isinstance(threshold, float) or option.output == "label":
        return say("Not picked"), say("Picked")
    if thresholds_are_money(policy):
        return say("Predicted effect too small"), say("Predicted effect large enough")
    score = say.exact(threshold)
    if _is_reversed(option):
        return say("Score over {score}", score=score), say("Score of {score} or less", score=score)
    return say("Score under {score}", score=score), say("Score of {score} or more", score=score)


# Several arms


def multi_arm_rule(name: str, study: Study, say: Translator) -> Rule | None:
    """Return how an option picks each row's arm and how many rows get each, or None if all rows get the same."""
    option = study.options[name]
    control, *treatments = study.assumptions.arms
    shares = {arm: share for arm, share in option.arms.items() if share > 0}
    if arm_of_baseline(name, study) is not None and len(shares) == 1:
        return None

    largest_first = sorted((arm for arm in treatments if arm in shares), key=lambda arm: -shares[arm])
    arms = [control, *largest_first] if control in shares else largest_first
    boxed_arms = arms if len(arms) <= _MAX_BOXES else arms[: _MAX_BOXES - 1]
    boxes = [_arm_box(say.quote(arm), shares[arm], study, say) for arm in boxed_arms]
    if other_arms := arms[len(boxed_arms) :]:
        boxes.append(_arm_box(say("Other actions"), sum(shares[arm] for arm in other_arms), study, say))
    text = join_sentences(multi_arm_instruction(name, study, say), *_who_is_picked(name, study, say))
    return Rule(text, tuple(boxes))


def _arm_box(decision: str, share: float, study: Study, say: Translator) -> RuleBox:
    condition = say("For {share} of the {units}", share=format_whole_percent(share, say))
    return RuleBox(condition, decision, _format_workload(share, study, say) if study.assumptions.volume else "")


def multi_arm_instruction(name: str, study: Study, say: Translator) -> str:
    """Return the sentences that say how an option picks each row's arm."""
    option = study.options[name]
    policy = option.policy
    model = say.quoted_label(name)
    if arm_of_baseline(name, study) is not None:  # It has something to pick only under a limit.
        return _pick_at_random_sentence(study, say)
    if not isinstance(policy, ClassPolicy) or not isinstance(policy.low, float):
        if option.source == "column" and option.definition:
            message = N_("Look up each {unit} in your data: the column {column} says what {model} would give.")
        else:
            message = N_("Give each {unit} what {model} chooses.")
        instruction = say(message, model=model, column=say.quote(option.definition or ""))
        return join_sentences(instruction, _how_to_keep_the_limit(option, study, say))

    control = say.quote(study.assumptions.arms[0])
    if policy.low > 0:
        otherwise = N_("If that gain is under {amount}, give {control}, to keep within your limit.")
    else:
        otherwise = N_("If no action covers its cost, give {control}.")
    return join_sentences(
        say("Give each {unit} the action for which {model} predicts the largest gain, after its cost.", model=model),
        say(otherwise, amount=_format_gain(policy.low, say), control=control),
        _ties_sentence(policy.ties, say),
        _how_to_keep_the_limit(option, study, say),
    )


def _ties_sentence(share: float | None, say: Translator) -> str | None:
    if not share:
        return None
    return say("Of the {units} with exactly that gain, pick {share} at random.", share=say.share(share))


# Limits and amounts


def _pick_at_random_sentence(study: Study, say: Translator) -> str:
    return join_sentences(say("Pick the {units} at random."), limit_sentence(study, say))


def _how_to_keep_the_limit(option: Option, study: Study, say: Translator) -> str:
    """Return the limit, if there is one, and which rows to take where an option picks more than it allows."""
    order: str | None
    if option.policy.rationed:
        order = say("To keep to it, take the largest gains first. Where gains are equal, pick at random.")
    elif not study.assumptions.batches:
        order = say("To keep to it, pick among them at random.") if option.policy.thinning else None
    elif thresholds_are_money(option.policy):
        order = say("To keep to it, take the largest gains first.")
    elif option.output == "label":
        order = say("To keep to it, pick among them at random.")
    elif _is_reversed(option):
        order = say("To keep to it, take the lowest scores first.")
    else:
        order = say("To keep to it, take the highest scores first.")
    limit = limit_sentence(study, say)
    return join_sentences(limit, order) if limit else ""


def _format_gain(threshold: float, say: Translator) -> str:
    """Return a threshold on the net gain as money, with the four significant digits that it is chosen to."""
    amount = round(threshold, decimal_places(threshold, 4))
    is_in_whole_cents = round(amount, 2) == amount
    return say.cost(amount, None if is_in_whole_cents else decimal_places(amount, 4))


def _format_workload(share: float, study: Study, say: Translator) -> str:
    """Return how many rows get a decision: "2,948 a month" or, if there is no volume, "37% of the customers"."""
    if volume := study.assumptions.volume:
        return say.per_period(count_rows(share, study, say), volume.per)
    return say("{share} of the {units}", share=format_whole_percent(share, say))
