"""The presenter of estimated rates, with its sentences for the decision page."""

from report.language import N_, Translator, join_sentences
from report.render.parts import numeric_value
from report.render.presenter import Presenter, Rule, SectionBuilder
from report.render.wording.metrics import format_whole_percent
from report.results import Option, Study
from report.tasks.rates.sections import actual_against_expected_section
from report.tasks.rates.wording import target_and_exposure, top_tenth_wording
from report.tasks.regression.instructions import describe_fallback
from report.tasks.regression.wording import (
    average_error_cell,
    compare_average_errors,
    compared_options,
    constant_prediction,
    label_with_use,
    with_target_unit,
)

# A judgement: whole percents are as fine as a manager needs to see whether a total is right.
_RATIO_DECIMAL_PLACES = 2


class RatesPresenter(Presenter):
    """Describes an option by how near its expected total is to the actual one, and by how well it ranks the rows."""

    baseline_names = {"mean": N_("One average for all")}
    baseline_explanations = {"mean": N_("the same estimate for every {unit}")}
    glossary = (
        (
            N_("Loss"),
            N_("A statistical measure of how far estimates are from the outcomes. Lower is better. It is not money."),
        ),
        (N_("Exposure"), N_("How much was at risk, such as the years for which an insurance policy ran.")),
    )

    def sections(self) -> dict[str, SectionBuilder]:
        return {"errors": actual_against_expected_section}

    def headline(self, study: Study, say: Translator) -> str | None:
        if study.advice.action != "adopt" or study.incumbent_id:
            return None
        model = say.quoted_label(study.subject)
        if study.classes:
            return say("Use {model} to estimate the risk of each {unit}.", model=model)
        return say("Use {model} to estimate {target} for each {unit}.", model=model, target=say.quote(study.target))

    def lead(self, study: Study, say: Translator) -> str | None:
        names = compared_options(study)
        if not names:
            return None
        judged, rival = names
        if _estimates_plain_amounts(study):
            comparison = compare_average_errors(study, say)
        else:
            comparison = _compare_rankings(judged, rival, study, say)
        return join_sentences(comparison, _describe_total(judged, study, say))

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        option = study.options[name]
        constant = constant_prediction(option)
        if constant is not None:
            return Rule(_constant_instruction(constant, study, say))
        return Rule(join_sentences(_estimate_instruction(name, study, say), describe_fallback(option, say)))

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        if _estimates_plain_amounts(study):
            cells = average_error_cell(option, study, say)
        else:
            title = say(top_tenth_wording(study).column_title, **target_and_exposure(study, say))
            cells = {title: format_whole_percent(numeric_value(option.test.get("top_tenth")), say)}
        ratio = numeric_value(option.test.get("actual_to_expected"))
        ratio_text = "–" if ratio is None else say.number(ratio, _RATIO_DECIMAL_PLACES)
        return cells | {say("Actual total ÷ expected (1 is ideal)"): ratio_text}


def _estimates_plain_amounts(study: Study) -> bool:
    """Return whether the outcomes are amounts such as prices, whose average error means something.

    Most counts and claims are 0, so on them an estimate of 0 has the lowest average error.
    """
    return study.assumptions.loss in ("squared", "gamma") and not study.assumptions.exposure


def _compare_rankings(judged: str, rival: str, study: Study, say: Translator) -> str | None:
    """Return how much of the outcome fell in the tenth of the rows that each of two options ranks highest."""
    share = numeric_value(study.options[judged].test.get("top_tenth"))
    rival_share = numeric_value(study.options[rival].test.get("top_tenth"))
    if share is None or rival_share is None:
        return None
    return say(
        top_tenth_wording(study).comparison,
        model=say.quoted_label(judged),
        share=format_whole_percent(share, say),
        baseline=label_with_use(rival, study, say),
        baseline_share=format_whole_percent(rival_share, say),
        **target_and_exposure(study, say),
    )


def _describe_total(name: str, study: Study, say: Translator) -> str | None:
    ratio = numeric_value(study.options[name].test.get("actual_to_expected"))
    if ratio is None:
        return None
    return say(
        "The actual total was {ratio} times what {model} expected.",
        ratio=say.number(ratio, _RATIO_DECIMAL_PLACES),
        model=say.quoted_label(name),
    )


def _constant_instruction(constant: float, study: Study, say: Translator) -> str:
    if study.classes:
        return say("Give every {unit} the same probability: {probability}.", probability=say.share(constant))
    if study.assumptions.exposure:
        return say(
            "Give every {unit} the same rate: {rate}. Multiply it by {exposure} to get the expected {target}.",
            rate=say.number(constant),
            **target_and_exposure(study, say),
        )
    figure = with_target_unit(say.number(constant), study, say)
    return say("Use the same figure for every {unit}: {figure}.", figure=figure)


def _estimate_instruction(name: str, study: Study, say: Translator) -> str:
    option = say.quoted_label(name)
    if study.classes:
        return say(
            "Use the probability that {option} gives as it is, with no threshold. "
            "Add up the probabilities to get the expected number of {positives}.",
            option=option,
        )
    if study.assumptions.exposure:
        return say(
            "Take the rate that {option} gives, and multiply it by {exposure} to get the expected {target}.",
            option=option,
            **target_and_exposure(study, say),
        )
    return say("Use the estimate of {option} as it is.", option=option)
