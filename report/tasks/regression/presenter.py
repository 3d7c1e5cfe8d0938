"""The presenter of a regression, with its sentences for the decision page and the workbook."""

from collections.abc import Iterable
from typing import ClassVar

from report.language import N_, Translator, join_sentences
from report.predictions import LAST_VALUE
from report.render.parts import CostLine, numeric_value
from report.render.presenter import Presenter, Rule, SectionBuilder
from report.render.wording.assumptions import cost_name, format_prices
from report.results import Option, Study
from report.tasks.regression.instructions import describe_incumbent_margin, regression_rule
from report.tasks.regression.lead import adopts_first_model, compare_average_errors, name_target
from report.tasks.regression.sections import errors_section, margins_section
from report.tasks.regression.wording import (
    average_error_cell,
    error_decimal_places,
    format_signed,
    page_costs_include_margins,
    safety_margin,
)


class RegressionPresenter(Presenter):
    """Describes an option by its average error, its bias and its safety margin."""

    baseline_names = {
        "mean": N_("Always the average"),
        "median": N_("Always the median"),
        LAST_VALUE: N_("Same as last time"),
    }
    baseline_explanations = {
        "mean": N_("one figure for every {unit}: the average of past values"),
        "median": N_("one figure for every {unit}: the middle one of past values"),
        LAST_VALUE: N_("the last known value for the same {entity}"),
    }
    glossary: ClassVar[tuple[tuple[str, str], ...]] = (
        (N_("Residual"), N_("The error of one prediction: the predicted value minus the actual one.")),
        (
            N_("Safety margin"),
            N_("A fixed amount that is added to every prediction, so that it errs on the cheaper side more often."),
        ),
    )

    def sections(self) -> dict[str, SectionBuilder]:
        return {"errors": errors_section, "margin": margins_section}

    def headline(self, study: Study, say: Translator) -> str | None:
        if not adopts_first_model(study):
            return None
        return say(
            "Use {model} to predict {target} for each {unit}.",
            model=say.quoted_label(study.subject),
            target=say.quote(study.target),
        )

    def lead(self, study: Study, say: Translator) -> str | None:
        return join_sentences(name_target(study, say), compare_average_errors(study, say))

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        return regression_rule(name, study, say)

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        error_cell = average_error_cell(option, study, say)
        if page_costs_include_margins(study):
            return {say("Safety margin"): _margin_cell(safety_margin(option) or 0, study, say)} | error_cell
        bias = numeric_value(option.test.get("bias"))
        if bias is None:
            return error_cell
        return error_cell | {say("Runs high (+) or low (−) by"): format_signed(bias, error_decimal_places(study), say)}

    def reservations(self, study: Study, say: Translator) -> list[str | None]:
        return [describe_incumbent_margin(study, say)]

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        if formula := study.assumptions.formula:
            return [say("The cost of each prediction is given by the formula {formula}.", formula=say.quote(formula))]
        return [
            say(
                "We assume that each unit predicted too high costs {over}, and each unit too low costs {under}.",
                **format_prices(study, say),
            )
        ]

    def cost_lines(self, option: Option, study: Study, say: Translator) -> Iterable[CostLine]:
        assumptions = study.assumptions
        if assumptions.formula or assumptions.expressions or assumptions.loss:
            return
        priced_metrics = option.margin if study.margins_applied and option.margin else option.test
        mae = numeric_value(priced_metrics["mae"]) or 0
        bias = numeric_value(priced_metrics["bias"]) or 0
        # Per row, the MAE is the units too high plus the units too low, and the bias is their difference.
        n_rows = study.rows.n_test_cases
        units_by_cost = {"over": n_rows * (mae + bias) / 2, "under": n_rows * (mae - bias) / 2}
        for key, units in units_by_cost.items():
            yield CostLine(cost_name(key, say), units, units * assumptions.costs[key].mean, f"{{{key}}}")


def _margin_cell(margin: float, study: Study, say: Translator) -> str:
    """Return a safety margin for a table, as what to do with it: "add 10.6"."""
    if not margin:
        return "–"
    size = say.number(abs(margin), error_decimal_places(study, margin))
    return say("add {margin}", margin=size) if margin > 0 else say("subtract {margin}", margin=size)
