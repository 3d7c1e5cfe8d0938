"""The rule on the decision page of a forecast, and the account of how it was tested."""

from report.language import Translator, join_sentences
from report.render.presenter import Rule
from report.results import ForecastDetails, NumberPolicy, Study
from report.tasks.forecast.baseline_wording import baseline_instructions
from report.tasks.forecast.config import Derive
from report.tasks.forecast.fitting import derived_feature_names
from report.tasks.forecast.wording import describe_length, describe_span
from report.tasks.regression.instructions import describe_intended_bias, describe_unused_gain, reason_for_margin
from report.tasks.regression.wording import format_quantity, page_costs_include_margins, safety_margin


def _is_judged_on_totals(details: ForecastDetails) -> bool:
    """Return whether the errors and costs are those of sums over periods or series."""
    return details.summed_periods > 1 or details.summed_by is not None


def forecast_rule(name: str, details: ForecastDetails, study: Study, say: Translator) -> Rule:
    """Return how to forecast with the option `name`, and whether to add a safety margin."""
    option = study.options[name]
    margin = (safety_margin(option) or 0) if page_costs_include_margins(study) else 0
    if option.source == "builtin":
        sentences = _built_in_instructions(name, details, study, say)
    else:
        sentences = [say("Take the figure that {option} forecasts for each period.", option=say.quoted_label(name))]
    of_totals = _is_judged_on_totals(details)
    text = join_sentences(
        *sentences,
        *_summing_instructions(details, say),
        _margin_instruction(margin, study, say) if margin else None,
        describe_intended_bias(option, study, say, of_totals=of_totals) or reason_for_margin(margin, study, say),
        describe_unused_gain(option, study, say, of_totals=of_totals),
    )
    return Rule(text, title=say("How to forecast"))


def _built_in_instructions(name: str, details: ForecastDetails, study: Study, say: Translator) -> list[str]:
    sentences = baseline_instructions(name, details, say)
    if details.series > 1 and name != "zero":
        if details.series_by:
            columns = say.short_list(map(say.quote, details.series_by))
            sentences.append(say("Do that for each {columns} separately.", columns=columns))
        else:
            sentences.append(say("Do that for each series separately."))
    policy = study.options[name].policy
    if isinstance(policy, NumberPolicy) and policy.floor:
        sentences.append(say("Never forecast less than {floor}.", floor=format_quantity(policy.floor, study, say)))
    return sentences


def _summing_instructions(details: ForecastDetails, say: Translator) -> list[str]:
    """Return how to get from single forecasts to the totals that are judged, if any are."""
    sentences = []
    if details.summed_by:
        columns = say.short_list(map(say.quote, details.summed_by))
        sentences.append(say("Add up the figures into a total for each {columns}.", columns=columns))
    elif details.summed_by == []:
        sentences.append(say("Add up the figures of all the series into one total."))
    if details.summed_periods > 1:
        length = describe_length(details.summed_periods, details, say)
        sentences.append(say("Add up the figures of {length} into one total.", length=length))
    return sentences


def _margin_instruction(margin: float, study: Study, say: Translator) -> str:
    size = format_quantity(abs(margin), study, say)
    if margin > 0:
        return say("Then add a safety margin of {margin}.", margin=size)
    return say("Then subtract a safety margin of {margin}.", margin=size)


def describe_test(details: ForecastDetails, study: Study, say: Translator) -> list[str | None]:
    """Return the sentences on how many windows were tested, how far ahead they looked, and what they could know."""
    sentences: list[str | None] = [_describe_rounds(details, study, say), _describe_reach(details, study, say)]
    # A failed check may have found that a forecast knew more than it should.
    if study.advice.action != "mend":
        sentences += _describe_knowledge(details, study, say)
    return sentences


def _describe_rounds(details: ForecastDetails, study: Study, say: Translator) -> str:
    n_windows = details.test_windows
    test_span = study.method.test_span
    if not test_span or not isinstance(test_span.first, str):
        return say.plural(
            "We replayed {n} past round of forecasting (test window).",
            "We replayed {n} past rounds of forecasting (test windows).",
            n_windows,
        )
    return say.plural(
        "We replayed {n} past round of forecasting (test window), which covers {span}.",
        "We replayed {n} past rounds of forecasting (test windows), which cover {span}.",
        n_windows,
        span=describe_span(test_span, details, say),
    )


def _describe_reach(details: ForecastDetails, study: Study, say: Translator) -> str:
    first_step = details.gap + 1
    last_step = details.gap + details.horizon
    # Forecasts that were made elsewhere may not fill the horizon. A sum over periods is listed under its first step.
    steps = study.options[study.subject].steps
    if steps and steps.x and details.summed_periods == 1:
        first_step = round(steps.x[0])
        last_step = round(steps.x[-1])
    last = describe_length(last_step, details, say)
    if first_step == last_step:
        return say("The forecasts looked {length} ahead.", length=last)
    if first_step == 1:
        return say("The forecasts looked up to {length} ahead.", length=last)
    first = describe_length(first_step, details, say)
    return say("The forecasts looked between {first} and {last} ahead.", first=first, last=last)


def _describe_knowledge(details: ForecastDetails, study: Study, say: Translator) -> list[str]:
    """Return that each forecast used only the past, which can only be assumed of those that the data supplies."""
    compared = dict.fromkeys((study.deciding_verdict.model, study.advice.option, study.advice.against))
    supplied = [name for name in compared if name and study.options[name].source not in ("builtin", "estimator")]
    if supplied:
        sentences = [
            say(
                "They used only what was known at the time, though for {options} we can only assume that.",
                options=say.quoted_labels(supplied),
            )
        ]
    else:
        sentences = [say("They used only what was known at the time.")]

    derived = derived_feature_names(Derive(trend=details.trend, fourier=details.fourier, lags=tuple(details.lags)))
    known_in_advance = [feature for feature in study.method.features if feature not in derived]
    if known_in_advance:
        sentences.append(
            say.plural(
                "We assume that {columns} is known in advance.",
                "We assume that {columns} are known in advance.",
                len(known_in_advance),
                columns=say.short_list(map(say.quote, known_in_advance), max_items=3),
            )
        )
    return sentences
