"""The names, verbs and amounts that an experiment's sentences share.

In a message, `{verb}` is what is done to a row, and is followed by that row: "call", "send a voucher to". It comes from
the config's `actions` or else from the name of the arm. `{Verb}` is the same with a capital.
"""

from report.data import label_key
from report.data.expression import parse_expression
from report.data.spelling import AFFIRMATIVE_LABELS
from report.errors import InputError
from report.language import N_, Translator, capitalise, decimal_places, one_line
from report.predictions import DO_NOTHING
from report.render.wording.assumptions import batch_phrase, format_price
from report.results import Estimate, Price, Study

ARM_BASELINE_PREFIX = "always_"
"""The start of the id of the baseline that gives one arm to every row."""
MAX_ARMS_LISTED = 5
"""The most arms that a sentence lists one by one. It is a judgement, and the chapter's tables have them all."""


def action_name(study: Study) -> str:
    """Return what a two-arm study's action is called: its column, or the value that `acted` compares that with.

    `mail == 'catalogue'` gives "catalogue", and `called == 1` gives "called". Any other condition is its own name.
    """
    acted = study.assumptions.acted or ""
    try:
        root = parse_expression(acted).root
    except InputError:  # A header need not be a valid expression.
        return acted
    if root.operator != "compare" or root.value != ("==",) or root.operands[0].operator != "column":
        return acted
    column, value = root.operands
    if value.operator not in ("text", "number", "boolean"):
        return acted
    if label_key(value.value) in AFFIRMATIVE_LABELS:
        return str(column.value)
    return str(value.value) if value.operator == "text" else acted


def arm_of_baseline(name: str | None, study: Study) -> str | None:
    """Return the arm that a built-in baseline of a multi-arm study gives to all, or None for any other option."""
    return next((arm for arm in study.assumptions.arms if name == ARM_BASELINE_PREFIX + arm), None)


def idle_option(study: Study) -> str:
    """Return the id of the baseline that gives the control to every row."""
    arms = study.assumptions.arms
    return ARM_BASELINE_PREFIX + arms[0] if arms else DO_NOTHING


def verbs(study: Study, say: Translator, arm: str | None = None) -> dict[str, str]:
    """Return the values of `{verb}` and `{Verb}`, for `arm` or else for the action of a two-arm study."""
    if arm is not None:
        verb = say("give {arm} to", arm=say.quote(arm))
    else:
        own_verb = one_line(say.user_text(study.actions.get("act")))
        verb = own_verb or say("take the action {action} on", action=say.quote(action_name(study)))
    return {"verb": verb, "Verb": capitalise(verb)}


# Workloads


def count_rows(share: float, study: Study, say: Translator) -> str:
    """Return a share of the rows as a count on the headline's scale. One under 10 keeps two significant digits."""
    n_rows = share * study.headline_rows
    if n_rows >= 10:
        return say.count(n_rows)
    return say.number(round(n_rows, decimal_places(n_rows, 2)))


def has_limit(study: Study) -> bool:
    """Return whether a limit keeps some rows from being treated."""
    return study.assumptions.limits.get("flagged", 1) < 1


def limit_sentence(study: Study, say: Translator) -> str | None:
    """Return how many rows may be treated, or None if all may."""
    batches = study.assumptions.batches
    if batches and (count := batches.places.get("flagged") or batches.counts.get("flagged")):
        cases = say.row_count(count)
        return say("Your limit is {cases} {in_each_batch}.", cases=cases, in_each_batch=batch_phrase(batches, say))
    if not has_limit(study):
        return None
    limit = study.assumptions.limits["flagged"]
    share = say.share(limit)
    if batches:
        in_each_batch = batch_phrase(batches, say)
        return say("Your limit is {share} of the {units} {in_each_batch}.", share=share, in_each_batch=in_each_batch)
    if volume := study.assumptions.volume:
        workload = say.per_period(count_rows(limit, study, say), volume.per)
        return say("Your limit is {share} of the {units}, which is {workload}.", share=share, workload=workload)
    return say("Your limit is {share} of the {units}.", share=share)


# Effects


def excludes_zero(estimate: Estimate) -> bool:
    """Return whether an estimate is proven to differ from 0, in either direction."""
    return estimate.is_proven or estimate.is_refuted


def arms_with_proven_effect(study: Study) -> list[str]:
    """Return the arms whose effect's interval excludes 0: the best one to give to all first, then the largest."""
    best_arm = arm_of_baseline(study.blanket.model, study) if study.blanket else None
    proven_arms = [arm for arm, effect in study.effects.items() if excludes_zero(effect)]
    return sorted(proven_arms, key=lambda arm: (arm != best_arm, -abs(study.effects[arm].number)))


def effect_as_printed(effect: Estimate, study: Study) -> Estimate:
    """Return an effect on the scale of the documents, on which the change in a rate is in percentage points."""
    return effect.times(100) if study.classes else effect


def covers_every_row(say: Translator) -> bool:
    """Return whether every row could get every arm. If not, an effect is known for some of the rows only.

    A baseline that treats all rows alike then has no cost. Only `say.study` still has such options.
    """
    assert say.study
    baselines = say.study.baselines.values()
    return all(baseline.cost_per_row is not None for baseline in baselines if baseline.source == "builtin")


def tests_on_a_part(study: Study) -> bool:
    """Return whether the options were compared on only a part of the rows from which the effects are estimated."""
    return bool(study.rows.development) and study.method.split != "cross"


def tied_arms_sentence(study: Study, say: Translator) -> str | None:
    """Return the sentence that names the arms which may be as good as the best one, if there are any."""
    if not study.blanket or not study.blanket.tied:
        return None
    return say(
        "{others} may pay just as well as {option}: the difference could be due to chance.",
        option=say.quoted_label(study.blanket.model or ""),
        others=say.quoted_labels(study.blanket.tied, max_items=2),
    )


# Prices


def price_sentences(study: Study, say: Translator) -> list[str]:
    """Return the sentences on the prices that turn an effect into money: that of the outcome, and of each action."""
    if study.assumptions.arms:
        return [_outcome_price_sentence(study, say), _arm_prices_sentence(study, say)]
    return [_outcome_price_sentence(study, say), _action_price_sentence(study, say)]


def _format_size(price: Price, say: Translator) -> str:
    """Return a price without its sign, for a sentence that says whether it is a cost or a gain."""
    return format_price(price.without_sign(), say)


def _outcome_price_sentence(study: Study, say: Translator) -> str:
    price = study.assumptions.costs["outcome"]
    amount = _format_size(price, say)
    if study.classes and price.mean < 0:
        return say("Each {positive} earns {amount}.", amount=amount)
    if study.classes:
        return say("Each {positive} costs {amount}.", amount=amount)
    target = say.quote(study.target)
    target_unit = one_line(say.user_text(study.target_unit))
    if target_unit and price.mean < 0:
        message = N_("{target} is measured in {target_unit}, and we count a gain of {amount} for each one.")
    elif target_unit:
        message = N_("{target} is measured in {target_unit}, and we count a cost of {amount} for each one.")
    elif price.mean < 0:
        message = N_("A rise of 1 in {target} earns {amount}.")
    else:
        message = N_("A rise of 1 in {target} costs {amount}.")
    return say(message, target=target, target_unit=target_unit, amount=amount)


def _action_price_sentence(study: Study, say: Translator) -> str:
    price = study.assumptions.costs["action"]
    placeholders = verbs(study, say) | {"amount": _format_size(price, say)}
    if price.mean < 0:
        return say("It earns {amount} to {verb} one {unit}.", **placeholders)
    if price.mean > 0:
        return say("It costs {amount} to {verb} one {unit}.", **placeholders)
    return say("We assumed that it costs nothing to {verb} {units}.", **placeholders)


def _arm_prices_sentence(study: Study, say: Translator) -> str:
    costs = study.assumptions.costs
    prices = {arm: costs[f"action.{arm}"] for arm in study.assumptions.arms if f"action.{arm}" in costs}
    if len(study.assumptions.arms) <= MAX_ARMS_LISTED:
        phrases = [
            say("{amount} for {arm}", amount=format_price(price, say), arm=say.quote(arm))
            for arm, price in prices.items()
        ]
        return say("The cost per {unit} is {prices}.", prices=say.join_list(phrases))
    lowest = say.cost(min(price.mean for price in prices.values()))
    highest = say.cost(max(price.mean for price in prices.values()))
    if lowest == highest:
        return say("Each action costs {amount} per {unit}.", amount=lowest)
    return say("The actions cost from {lowest} to {highest} per {unit}.", lowest=lowest, highest=highest)
