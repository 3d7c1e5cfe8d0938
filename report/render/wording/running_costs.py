"""Sentences that set a saving against running costs: what it costs to keep an option in use, apart from its errors."""

from report.language import N_, Translator, decimal_places, join_sentences
from report.render.wording.verdict import format_estimate
from report.results import Payback, Study, Verdict


def describe_payback(verdict: Verdict, study: Study, say: Translator) -> str:
    """Return what is left of the saving after the model's extra running costs, and where it breaks even.

    The result is empty unless the model costs more to run than the baseline.
    """
    payback = verdict.payback
    if not payback or payback.running_cost <= 0:
        return ""
    sentences = [_describe_net_saving(payback, say), describe_break_even_price(verdict, study, say)]
    volume = study.assumptions.volume
    if volume and payback.break_even and payback.break_even > 0:
        n_cases = _round_significant(payback.break_even, 2)
        sentences.append(
            say("It breaks even at about {cases}.", cases=say.per_period(say.row_count(n_cases), volume.per))
        )
    return join_sentences(*sentences)


def _describe_net_saving(payback: Payback, say: Translator) -> str:
    net_text = format_estimate(payback.net, say)
    net = say.with_headline_unit(net_text.value)
    running_cost = say.with_headline_unit(say.amount(payback.running_cost))
    if payback.net.number <= 0:
        return say("It costs more to run, by {running}. In all, it loses about {net}.", running=running_cost, net=net)
    if payback.net.is_proven:
        return say(
            "It costs more to run, by {running}. That leaves about {net}, and very likely between {low} and {high}.",
            running=running_cost,
            net=net,
            low=net_text.low,
            high=net_text.high,
        )
    return say("It costs more to run, by {running}. It is not proven that any saving is left.", running=running_cost)


def describe_cheaper_to_run(verdict: Verdict, payback: Payback, study: Study, say: Translator) -> str:
    """Return the two parts of the saving of a model that costs less to run than the baseline, and their total."""
    saving_on_errors = verdict.at_volume or verdict.saving
    if not saving_on_errors.number:
        message = N_("{model} is cheaper to run than {baseline} by {running}, and its errors cost the same.")
    elif saving_on_errors.number < 0:
        message = N_(
            "{model} is cheaper to run than {baseline} by {running}, but its errors cost more, by about {gap}."
        )
    else:
        message = N_(
            "{model} is cheaper to run than {baseline} by {running}, and its errors cost less too, by about {gap}."
        )
    comparison = say(
        message,
        model=say.quoted_label(verdict.model or study.subject),
        baseline=say.quoted_label(verdict.against),
        running=say.with_headline_unit(say.amount(-payback.running_cost)),
        gap=format_estimate(saving_on_errors, say).value,
    )
    net_text = format_estimate(payback.net, say)
    total = say("In all, the saving is very likely between {low} and {high}.", low=net_text.low, high=net_text.high)
    return join_sentences(comparison, total, describe_break_even_price(verdict, study, say))


def describe_break_even_price(verdict: Verdict, study: Study, say: Translator) -> str | None:
    """Return the price per call above which another option is cheaper, if the model is paid for by the row."""
    payback = verdict.payback
    if not payback or not payback.break_even_price:
        return None
    running_cost = study.options[str(verdict.model)].running
    if not running_cost:
        return None
    return say(
        "If {model} costs more than about {price} each time that it is used, {rival} is cheaper. We assumed {assumed}.",
        model=say.quoted_label(verdict.model or ""),
        rival=say.quoted_label(payback.break_even_rival or verdict.against),
        price=_format_call_price(payback.break_even_price, say, significant_digits=2),
        assumed=_format_call_price(running_cost.amount, say, significant_digits=3),
    )


def _format_call_price(amount: float, say: Translator, *, significant_digits: int) -> str:
    """Return a price with at least two decimals, and more where needed: a call may cost a fraction of a cent."""
    rounded_amount = _round_significant(amount, significant_digits)
    decimal_digits = f"{rounded_amount:.12f}".rstrip("0").partition(".")[2]
    return say.cost(rounded_amount, max(len(decimal_digits), 2))


def _round_significant(value: float, significant_digits: int) -> float:
    return round(value, decimal_places(value, significant_digits))
