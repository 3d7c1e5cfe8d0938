"""The rule on the decision page of a regression: what to do with a prediction, with any safety margin."""

from report.language import N_, Translator, decimal_places, join_sentences
from report.predictions import LAST_VALUE
from report.render.parts import numeric_value
from report.render.presenter import Rule
from report.render.wording.assumptions import format_prices
from report.render.wording.metrics import format_whole_percent
from report.results import Estimate, Option, Study
from report.stats.rounding import round_significant
from report.tasks.regression.wording import (
    constant_prediction,
    format_quantity,
    intended_bias,
    page_costs_include_margins,
    safety_margin,
    with_target_unit,
)

_FIGURE_DIGITS = 3


def regression_rule(name: str, study: Study, say: Translator) -> Rule:
    """Return how to get from the prediction of the option `name` to the number to work with."""
    option = study.options[name]
    margin = (safety_margin(option) or 0) if page_costs_include_margins(study) else 0
    constant = constant_prediction(option)
    if constant is not None:
        instruction = _constant_instruction(constant, margin, study, say)
    elif name == LAST_VALUE and study.method.entity:
        instruction = _last_value_instruction(margin, study, say)
    else:
        instruction = _prediction_instruction(name, margin, study, say)
    return Rule(
        join_sentences(
            instruction,
            describe_intended_bias(option, study, say) or reason_for_margin(margin, study, say),
            describe_unused_gain(option, study, say),
        )
    )


def _constant_instruction(constant: float, margin: float, study: Study, say: Translator) -> str:
    instruction = say(
        "Use the same figure for every {unit}: {figure}.", figure=format_quantity(constant + margin, study, say)
    )
    if not margin:
        return instruction
    size = format_quantity(abs(margin), study, say)
    if margin > 0:
        return join_sentences(instruction, say("A safety margin of {margin} has already been added.", margin=size))
    return join_sentences(instruction, say("A safety margin of {margin} has already been subtracted.", margin=size))


def _last_value_instruction(margin: float, study: Study, say: Translator) -> str:
    method = study.method
    sentences = [
        say(
            "For each {unit}, use the last known value of {target} for the same {entity}.",
            target=say.quote(study.target),
            entity=say.join_list(map(say.quote, method.entity)),
        )
    ]
    size = format_quantity(abs(margin), study, say)
    if margin > 0:
        sentences.append(say("Then add a safety margin of {margin}.", margin=size))
    elif margin < 0:
        sentences.append(say("Then subtract a safety margin of {margin}.", margin=size))
    if not (method.gap or method.label_delay):
        sentences.append(say("We assume that each value is known before the next one has to be predicted."))
    median = study.options["median"]
    # With its margin the median is a quantile, and so some row's own value unless it is rounded.
    figure = round_significant((constant_prediction(median) or 0) + (safety_margin(median) or 0), _FIGURE_DIGITS)
    figure_text = with_target_unit(say.number(figure, decimal_places(figure, _FIGURE_DIGITS)), study, say)
    sentences.append(say("Where there is no earlier value, use {figure}.", figure=figure_text))
    return join_sentences(*sentences)


def _prediction_instruction(name: str, margin: float, study: Study, say: Translator) -> str:
    values = {"option": say.quoted_label(name), "margin": format_quantity(abs(margin), study, say)}
    if margin > 0:
        return say("Take the prediction of {option}, and add a safety margin of {margin}.", **values)
    if margin < 0:
        return say("Take the prediction of {option}, and subtract a safety margin of {margin}.", **values)
    return say("Use the prediction of {option} as it is.", **values)


def describe_intended_bias(option: Option, study: Study, say: Translator, *, of_totals: bool = False) -> str | None:
    """Return that a model was fitted to run high or low, and why. Return None for any other option.

    With `of_totals`, the rule is to add up the predictions, so there is no warning against that.
    """
    direction = intended_bias(option)
    if not direction:
        return None
    if study.assumptions.formula and direction > 0:
        message = N_("The model aims high on purpose, because too low a figure costs more than too high a one.")
    elif study.assumptions.formula:
        message = N_("The model aims low on purpose, because too high a figure costs more than too low a one.")
    elif direction > 0:
        message = N_(
            "The model aims high on purpose, because each unit too low costs {under}, and one too high only {over}."
        )
    else:
        message = N_(
            "The model aims low on purpose, because each unit too high costs {over}, and one too low only {under}."
        )
    warning = None if of_totals else say("Do not add up its figures to estimate a total.")
    return join_sentences(say(message, **format_prices(study, say)), warning)


def reason_for_margin(margin: float, study: Study, say: Translator) -> str | None:
    """Return why the margin leans as it does, where the unit costs explain that and not the option's own bias."""
    if not margin or study.assumptions.formula:
        return None
    over = study.assumptions.costs["over"].mean
    under = study.assumptions.costs["under"].mean
    prices = format_prices(study, say)
    if margin > 0 and under > over:
        return say("The margin pays because each unit too low costs {under}, and one too high only {over}.", **prices)
    if margin < 0 and over > under:
        return say("The margin pays because each unit too high costs {over}, and one too low only {under}.", **prices)
    return None


def describe_incumbent_margin(study: Study, say: Translator) -> str | None:
    """Return that the incumbent's cost includes a safety margin, which its users may not be applying."""
    name = study.incumbent_id
    if not name or not page_costs_include_margins(study) or not safety_margin(study.options[name]):
        return None
    sentences = [
        say(
            "To compare fairly, we gave {option} its best safety margin before working out its cost.",
            option=say.quoted_label(name),
        )
    ]
    gain = numeric_value((study.options[name].margin or {}).get("gain"))
    # After a decline the page's costs are those of the latest periods, while the gain is that of the whole test.
    if gain and not study.advice.since:
        if gain > 0:
            message = N_("If you use it without a margin today, its cost is higher, by about {amount}.")
        else:
            message = N_("If you use it without a margin today, its cost is lower, by about {amount}.")
        sentences.append(say(message, amount=say.total(abs(gain), significant=2)))
    return join_sentences(*sentences)


def describe_unused_gain(option: Option, study: Study, say: Translator, *, of_totals: bool = False) -> str | None:
    """Return that the page's costs have no safety margin, where one could matter, and what a change would save.

    With `of_totals`, the predictions are sums.
    """
    if page_costs_include_margins(study):
        return None
    suggestion = _suggest_quantile_or_margin(option, study, say, of_totals=of_totals)
    if not suggestion and not option.margin:
        return None
    return join_sentences(suggestion, say("The costs on this page include no safety margin."))


def _suggest_quantile_or_margin(option: Option, study: Study, say: Translator, *, of_totals: bool) -> str | None:
    """Return what a quantile or a safety margin is proven to save, whichever saves more."""
    margin_gain = _proven_gain((option.margin or {}).get("gain"))
    ordering = option.ordering
    # With costs that vary by row, or a level that the option does not predict, there is no one quantile to name.
    has_one_level = ordering and ordering.within and not study.assumptions.expressions
    if ordering and has_one_level and _proven_gain(ordering.gain) > margin_gain:
        return say(
            "Using its {share} quantile, the figure that should be enough {share} of the time, "
            "would cut the cost further, by about {amount}.",
            share=format_whole_percent(ordering.level, say),
            amount=say.total(ordering.gain.number, significant=2),
        )
    if not margin_gain:
        return None

    margin = safety_margin(option) or 0
    if margin > 0 and of_totals:
        message = N_("Adding a safety margin of {margin} to each total would cut the cost further, by about {amount}.")
    elif margin > 0:
        message = N_("Adding a safety margin of {margin} to each figure would cut the cost further, by about {amount}.")
    elif of_totals:
        message = N_(
            "Subtracting a safety margin of {margin} from each total would cut the cost further, by about {amount}."
        )
    else:
        message = N_(
            "Subtracting a safety margin of {margin} from each figure would cut the cost further, by about {amount}."
        )
    size = format_quantity(abs(margin), study, say)
    suggestion = say(message, margin=size, amount=say.total(margin_gain, significant=2))
    return join_sentences(suggestion, reason_for_margin(margin, study, say))


def _proven_gain(gain: Estimate | float | None) -> float:
    """Return a gain if its interval lies above zero, and otherwise 0."""
    return gain.number if isinstance(gain, Estimate) and gain.is_proven else 0
