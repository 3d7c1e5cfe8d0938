"""The presenter of a regression, with its sentences for the decision page and the workbook."""

from collections.abc import Iterable
from typing import ClassVar

from report.language import N_, Translator
from report.render.parts import CostLine, numeric_value
from report.render.presenter import Presenter, Rule, SectionBuilder
from report.render.wording.assumptions import cost_name, format_prices
from report.results import Option, Study
from report.tasks.regression.instructions import regression_rule
from report.tasks.regression.sections import errors_section, margins_section
from report.tasks.regression.wording import (
    average_error_cell,
    compare_average_errors,
    error_decimal_places,
    format_signed,
    page_costs_include_margins,
    safety_margin,
)


class RegressionPresenter(Presenter):
    """Describes an option by its average error, its bias and its safety margin."""

    baseline_names = {"mean": N_("Always the average"), "median": N_("Always the median")}
    baseline_explanations = {
        "mean": N_("one figure for every {unit}: the average of past values"),
        "median": N_("one figure for every {unit}: the middle one of past values"),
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
        if study.advice.action != "adopt" or study.incumbent_id:
            return None
        return say("Use {model} to make the prediction for each {unit}.", model=say.quoted_label(study.subject))

    def lead(self, study: Study, say: Translator) -> str | None:
        return compare_average_errors(study, say)

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        return regression_rule(name, study, say)

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        cells = average_error_cell(option, study, say)
        bias = numeric_value(option.test.get("bias"))
        if bias is not None:
            cells[say("Runs high (+) or low (−) by")] = format_signed(bias, error_decimal_places(study), say)
        margin = safety_margin(option)
        if margin is not None and page_costs_include_margins(study):
            cells[say("Safety margin to add")] = format_signed(margin, error_decimal_places(study, margin), say)
        return cells

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        if formula := study.assumptions.formula:
            return [say("The cost of each prediction is given by the formula {formula}.", formula=say.quote(formula))]
        return [
            say(
                "A prediction costs {over} for each unit by which it is too high, "
                "and {under} for each unit by which it is too low.",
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
