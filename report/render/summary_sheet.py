"""The workbook's first sheet: each study's advice, and its saving as formulas over counts and costs.

The inputs of the formulas are shaded, and a reader may edit them to see how the saving changes.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from xlsxwriter.format import Format
from xlsxwriter.utility import xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from report.language import Translator, one_line
from report.render.outline import Outline
from report.render.parts import CostLine, numeric_value
from report.render.sections.common import assumption_name
from report.render.titles import join_with_dots
from report.render.wording.headline_saving import summarise_advice
from report.render.wording.verdict import advice_label, rejects_model
from report.results import Option, Study
from report.results.scale import cost_to_saving_steps

CellFormats = Callable[..., Format]
"""A function that returns the workbook's format with the given XlsxWriter properties."""

# The sheet's columns, counted from 0. The first holds the labels.
_COUNT_COLUMN = 1
_UNIT_COST_COLUMN = 2
_AMOUNT_COLUMN = 3


@dataclass(frozen=True)
class _Cell:
    """A number that has been written to the sheet."""

    address: str
    """The reference that a formula uses for it, such as "D7"."""
    value: float


@dataclass
class _SheetWriter:
    """Writes a sheet from the top down. `properties` are those of an XlsxWriter format."""

    sheet: Worksheet
    cell_format: CellFormats
    decimal_places: int
    """The least number of decimal places of an amount."""
    row: int
    """The row to be written next, counted from 0."""

    def write_texts(self, *texts: str, **properties: Any) -> None:
        """Write texts from the first column on, and move to the next row."""
        for column, text in enumerate(texts):
            text_format = self.cell_format(**properties, align="right" if column else "left")
            self.sheet.write_string(self.row, column, one_line(text), text_format)
        self.row += 1

    def write_number(self, column: int, value: float, formula: str = "", **properties: Any) -> _Cell:
        """Write a formula in the current row or, without one, a shaded input.

        A formula is stored with its value, for viewers that do not calculate.
        """
        number_format = "#,##0." + "0" * self.decimal_places
        if formula:
            formula_format = self.cell_format(num_format=number_format, **properties)
            self.sheet.write_formula(self.row, column, f"={formula}", formula_format, value)
        else:
            input_format = self.cell_format(num_format=f"{number_format}##", bg_color="#fff6dd")
            self.sheet.write_number(self.row, column, value, input_format)
        return _Cell(xl_rowcol_to_cell(self.row, column), value)

    def write_amount(self, label: str, value: float, formula: str = "", **properties: Any) -> _Cell:
        """Write a label and its amount, and move to the next row."""
        cell = self.write_number(_AMOUNT_COLUMN, value, formula, **properties)
        self.write_texts(label, **properties)
        return cell


def write_summary_sheet(sheet: Worksheet, outline: Outline, cell_format: CellFormats) -> None:
    """Fill `sheet` with the advice of every study, and the calculation of its saving."""
    say = outline.say
    sheet.set_column(0, 0, 52)
    sheet.set_column(_COUNT_COLUMN, _AMOUNT_COLUMN, 18)
    sheet.write_string(0, 0, outline.title, cell_format(bold=True, font_size=14))
    sheet.write_string(1, 0, join_with_dots(outline.stamp, outline.confidentiality))
    sheet.write_string(
        2, 0, say("Edit the shaded cells to see how the saving changes. The decisions stay as they were in the test.")
    )
    writer = _SheetWriter(sheet, cell_format, say.fraction_places, row=4)
    # The last chapter is the appendix, which has no study.
    for chapter, study in zip(outline.chapters, outline.results.studies.values(), strict=False):
        writer.write_texts(f"{chapter.title}: {advice_label(study.advice, chapter.say)}", bold=True, font_size=12)
        writer.write_texts(summarise_advice(study, chapter.say))
        _write_calculation(writer, study, chapter.say)
        writer.row += 1


def _write_calculation(writer: _SheetWriter, study: Study, say: Translator) -> None:
    """Write the assumptions, the costs of the baseline and of the model, and the saving, if the study has one."""
    verdict = study.deciding_verdict
    if verdict.model is None or verdict.saving.value is None:
        return
    advice = study.advice
    # While the advice is to wait, the headline is against the baseline that is not yet beaten.
    baseline = advice.against if advice.action == "wait" and advice.against else study.headline_baseline
    baseline_lines = _cost_lines(study.options[baseline], study, say)
    model_lines = _cost_lines(study.options[verdict.model], study, say)
    addresses = _write_assumptions(writer, study, [*baseline_lines, *model_lines], say)
    baseline_cost = _write_option_cost(writer, say.label(baseline), baseline_lines, addresses, say)
    model_cost = _write_option_cost(writer, say.label(verdict.model), model_lines, addresses, say)
    saving = writer.write_amount(
        say("Saving on the {cases} tested", cases=say.row_count(study.rows.n_test_cases)),
        baseline_cost.value - model_cost.value,
        f"{baseline_cost.address}-{model_cost.address}",
        bold=True,
    )
    volume = study.assumptions.volume
    steps = cost_to_saving_steps(study, verdict, baseline)
    _, _, headline_saving, extra_running_cost, _ = steps[volume.per if volume else "test"]
    if volume:
        n_rows = writer.write_amount(say.per_period(say("{Units}"), volume.per), volume.count)
        formula = f"{saving.address}*{n_rows.address}/{study.rows.n_test_cases}"
        saving = writer.write_amount(say.per_period(say("Saving"), volume.per), headline_saving, formula, bold=True)
    if extra_running_cost:
        running_cost = writer.write_amount(say("Extra running costs"), extra_running_cost)
        formula = f"{saving.address}-{running_cost.address}"
        net_saving = saving.value - running_cost.value
        saving = writer.write_amount(say("Saving after running costs"), net_saving, formula, bold=True)
    _write_link_to_headline(writer, saving, study, say)


def _write_link_to_headline(writer: _SheetWriter, saving: _Cell, study: Study, say: Translator) -> None:
    """Write how the headline follows from the model's saving over the whole test, where the two differ."""
    advice = study.advice
    if advice.action == "mend":
        return
    if advice.since:
        since = say.long_date(date.fromisoformat(advice.since))
        writer.write_texts(
            say(
                "These figures cover the whole test. The decision page counts only the periods from {date}.", date=since
            )
        )
    elif study.deciding_verdict.because == "margin":
        writer.write_texts(say("The decision page compares the options after giving each its own safety margin."))
    elif rejects_model(advice):
        label = say("Saving from using {option} instead", option=say.quoted_label(study.headline_baseline))
        writer.write_amount(label, -saving.value, f"-{saving.address}", bold=True)


def _cost_lines(option: Option, study: Study, say: Translator) -> list[CostLine]:
    """Return the lines of an option's cost that count any rows. A cost that has no breakdown is a single line."""
    lines = list(say.presenter.cost_lines(option, study, say))
    if not lines:
        lines = [CostLine(say("{Units}"), study.rows.n_test_cases, numeric_value(option.test["cost"]) or 0)]
    return [line for line in lines if line.count]


def _write_assumptions(
    writer: _SheetWriter, study: Study, lines: Iterable[CostLine], say: Translator
) -> dict[str, str]:
    """Write the assumed costs and rates that the lines' formulas use, and return what stands for each, by key."""
    assumptions = study.assumptions
    values = {key: price.mean for key, price in assumptions.costs.items()}
    values["success_rate"] = assumptions.success_rate
    values["review_accuracy"] = assumptions.review_accuracy
    formulas = "".join(line.unit_cost_formula for line in lines)
    addresses = {}
    for key, value in values.items():
        if "{" + key + "}" in formulas:
            address = writer.write_amount(assumption_name(key, value, say), abs(value)).address
            # A gain is shown as a positive amount, and enters the formulas as a negative cost.
            addresses[key] = f"(-{address})" if value < 0 else address
    return addresses


def _write_option_cost(
    writer: _SheetWriter, label: str, lines: list[CostLine], addresses: dict[str, str], say: Translator
) -> _Cell:
    """Write an option's cost line by line, and return the cell of its total. `addresses` locate the assumptions."""
    writer.write_texts(label, say("Count"), say("Cost of each"), say("Cost"), bold=True, bottom=1)
    placeholders = {"action": "0"} | addresses  # Acting is free unless the config gives it a cost.
    line_costs = []
    for line in lines:
        count = writer.write_number(_COUNT_COLUMN, line.count)
        unit_cost = writer.write_number(
            _UNIT_COST_COLUMN, line.cost / line.count, line.unit_cost_formula.format_map(placeholders)
        )
        line_costs.append(writer.write_amount(line.title, line.cost, f"{count.address}*{unit_cost.address}"))
    formula = f"SUM({line_costs[0].address}:{line_costs[-1].address})" if line_costs else "0"
    total = writer.write_amount(say("Total cost"), sum(line.cost for line in lines), formula, bold=True)
    if total.value < 0:
        writer.write_amount(say("Net income (a negative cost is a gain)"), -total.value, f"-{total.address}")
    return total
