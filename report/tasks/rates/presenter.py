"""The presenter of estimated rates, with its sentences for the decision page."""

from report.language import N_, Translator, join_sentences
from report.render.parts import numeric_value
from report.render.presenter import Presenter, Rule, SectionBuilder
from report.render.wording.metrics import format_whole_percent
from report.results import Option, Study
from report.tasks.rates.sections import actual_against_expected_section
from report.tasks.rates.wording import target_and_exposure, top_tenth_wording
from report.tasks.regression.lead import adopts_first_model, compare_average_errors, name_target
from report.tasks.regression.wording import (
    average_error_cell,
    compared_options,
    constant_prediction,
    label_with_use,
    page_metric,
    with_target_unit,
)

# A rate is easier to grasp as so many in a thousand.
_EXAMPLE_EXPOSURE = 1000


class RatesPresenter(Presenter):
    """Describes an option by how near its expected total is to the actual one, and by how well it ranks the rows."""

    baseline_names = {"mean": N_("One average for all")}
    baseline_explanations = {"mean": N_("the same estimate for every {unit}")}
    glossary = (
        (
            N_("Loss"),
            N_(
                "A statistical measure of how far estimates are from the outcomes, which the decision page calls "
                "the error score. Lower is better. It is not money."
            ),
        ),
        (N_("Exposure"), N_("How much was at risk, such as the years for which an insurance policy ran.")),
    )

    def sections(self) -> dict[str, SectionBuilder]:
        return {"errors": actual_against_expected_section}

    def headline(self, study: Study, say: Translator) -> str | None:
        if not adopts_first_model(study):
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
            comparison = [name_target(study, say), compare_average_errors(study, say)]
        else:
            comparison = [_compare_rankings(judged, rival, study, say)]
        return join_sentences(*comparison, _describe_total(judged, study, say))

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        option = study.options[name]
        constant = constant_prediction(option)
        if constant is not None:
            return Rule(_constant_instruction(constant, study, say))
        return Rule(_estimate_instruction(name, study, say))

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        if _estimates_plain_amounts(study):
            cells = average_error_cell(option, study, say)
        else:
            title = say(top_tenth_wording(study).column_title, **target_and_exposure(study, say))
            cells = {title: format_whole_percent(numeric_value(option.test.get("top_tenth")), say)}
        return cells | {say("Actual total, against its estimate"): _total_cell(option, say)}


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
    comparison = say(
        top_tenth_wording(study).comparison,
        model=say.quoted_label(judged),
        share=format_whole_percent(share, say),
        baseline=label_with_use(rival, study, say),
        baseline_share=format_whole_percent(rival_share, say),
        **target_and_exposure(study, say),
    )
    ranking_lead = round(share, 2) - round(rival_share, 2)
    loss_saved = (page_metric(rival, "cost", study) or 0) - (page_metric(judged, "cost", study) or 0)
    if ranking_lead > 0 >= loss_saved:
        remark = N_("But ranking is not enough: across all {units}, the estimates of {model} come no closer.")
    elif ranking_lead <= 0 < loss_saved:
        remark = N_("Across all {units}, though, the estimates of {model} come closer.")
    else:
        return comparison
    return join_sentences(comparison, say(remark, model=say.quoted_label(judged)))


def _excess_of_total(option: Option) -> float | None:
    """Return by what share the actual total exceeds the expected one, to the whole percent.

    Return None if the two totals have opposite signs, or their ratio is undefined.
    """
    ratio = numeric_value(option.test.get("actual_to_expected"))
    return None if ratio is None or ratio < 0 else round(ratio - 1, 2)


def _total_cell(option: Option, say: Translator) -> str:
    excess = _excess_of_total(option)
    if excess is None:
        return "–"
    if not excess:
        return say("within 1%")
    share = format_whole_percent(abs(excess), say)
    return say("{share} more", share=share) if excess > 0 else say("{share} less", share=share)


def _describe_total(name: str, study: Study, say: Translator) -> str | None:
    excess = _excess_of_total(study.options[name])
    if excess is None:
        return None
    if excess > 0:
        message = N_("The actual total was {share} more than {model} expected.")
    elif excess < 0:
        message = N_("The actual total was {share} less than {model} expected.")
    else:
        message = N_("The actual total was within 1% of what {model} expected.")
    return say(message, share=format_whole_percent(abs(excess), say), model=say.quoted_label(name))


def _constant_instruction(constant: float, study: Study, say: Translator) -> str:
    if study.classes:
        return say("Give every {unit} the same probability: {probability}.", probability=say.share(constant))
    if study.assumptions.exposure:
        return say(
            "For every {unit}, multiply {exposure} by {rate} to get the expected {target}. "
            "That is {expected} {target} for every {n} {exposure}.",
            rate=say.number(constant),
            n=say.count(_EXAMPLE_EXPOSURE),
            expected=say.number(constant * _EXAMPLE_EXPOSURE),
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
