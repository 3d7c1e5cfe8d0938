"""A study's cost assumptions, and the costs that vary from row to row, worked out on its table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from report.config.study import StudyKeys
from report.data import Table, parse_expression
from report.data.expression import Expression, parse_cost_formula
from report.dataset.targets import Target
from report.errors import InputError, Problems
from report.predictions import StudySpec
from report.results import Assumptions
from report.stats.arrays import Array, Floats

if TYPE_CHECKING:
    from report.tasks.base import Task


@dataclass(frozen=True)
class StudyCosts:
    """A study's spec, as yet without its options, and the costs that vary by row."""

    spec: StudySpec
    costs: dict[str, Floats]
    """The value of each cost expression on every row, keyed by the expression's text."""
    expressions: dict[str, Expression]
    """The parsed expressions under the same keys, except for any that could not be evaluated."""


class _RowCostReader:
    """Evaluates cost expressions into `costs` and `expressions`, and notes the faulty ones in `problems`."""

    def __init__(self, table: Table, problems: Problems) -> None:
        self.table = table
        self.problems = problems
        self.costs: dict[str, Floats] = {}
        self.expressions: dict[str, Expression] = {}

    def read_expression(self, key: str, text: str, *, allow_negative: bool) -> None:
        """Evaluate the expression that the config gives under `key`."""
        with self.problems.collect(f"{key}: "):
            self.costs[text] = _evaluate_cost(self.table, text, allow_negative=allow_negative)
            self.expressions[text] = parse_expression(text)

    def read_assumptions(self, key: str, assumptions: Assumptions, *, allow_negative: bool) -> None:
        """Evaluate every expression among the costs that the config gives under `key`."""
        for cost_name, price in assumptions.prices.items():
            text = price.expression
            if text and text not in self.costs:
                self.costs[text] = np.zeros(len(self.table))  # With this in place, a faulty one is reported only once.
                is_matrix_cell = "," in cost_name
                cost_key = f"{key}.matrix" if is_matrix_cell else f"{key}.{cost_name}"
                self.read_expression(cost_key, text, allow_negative=allow_negative)
        if assumptions.formula:
            with self.problems.collect(f"{key}.formula: "):
                subexpressions = parse_cost_formula(assumptions.formula).subexpressions
                self.costs |= {text: expression.numbers(self.table) for text, expression in subexpressions.items()}
                self.expressions |= subexpressions


def read_study_costs(
    table: Table, study_config: StudyKeys, task: "Task", target: Target, problems: Problems
) -> StudyCosts:
    """Return the study's spec and its costs by row, including those of its scenarios and its options' running costs.

    Faults are noted in `problems`. If the study's own costs are unusable, the default costs stand in for them, so that
    the caller can go on to find further faults.
    """
    reader = _RowCostReader(table, problems)
    assumptions = _read_assumptions(reader, study_config, target, scenario=None)
    scenarios = {}
    if assumptions is not None:
        for name in study_config.scenarios:
            scenario_assumptions = _read_assumptions(reader, study_config, target, scenario=name)
            if scenario_assumptions is not None:
                scenarios[name] = scenario_assumptions
    for name, option in study_config.options.items():
        if option.running_cost and isinstance(option.running_cost.amount, str):
            key = f"{study_config.option_key(name)}.running_cost"
            reader.read_expression(key, option.running_cost.amount, allow_negative=False)
    if assumptions is None:
        assumptions = target.cost_assumptions(None)

    settings = study_config.select_keys("decide", "grades", "protected", "favourable")
    if "decide" in settings and not settings["decide"]:
        settings["decide"] = "gain" if assumptions.expressions and task.flags_rows else "score"
    spec = StudySpec(
        **dict(assumptions),
        **settings,
        task=task,
        margins_applied=task.has_independent_rows,
        classes=list(target.classes),
        scenarios=scenarios,
        incumbent=study_config.incumbent,
    )
    return StudyCosts(spec, reader.costs, reader.expressions)


def read_cost_quantile(table: Table, study_config: StudyKeys, task: "Task", target: Target) -> float | None:
    """Return the quantile that the study's own costs imply, or None if no option asks for it or the task has none."""
    if not any(option.params_from_costs for option in study_config.options.values()):
        return None
    faults = Problems()
    study_costs = read_study_costs(table, study_config, task, target, faults)
    spec = study_costs.spec
    if faults.messages:  # They are reported when the rows are priced. Until then the default costs stand in.
        spec = spec.replace(costs=target.cost_assumptions(None).costs, formula=None)
    return target.cost_quantile(spec, study_costs.costs)


def _read_assumptions(
    reader: _RowCostReader, study_config: StudyKeys, target: Target, *, scenario: str | None
) -> Assumptions | None:
    """Return the assumptions of the study or of a scenario, and evaluate their costs. Return None after a fault."""
    key = "costs" if scenario is None else f"scenarios.{scenario}"
    scenario_costs = None if scenario is None else study_config.scenarios[scenario]
    assumptions = None
    with reader.problems.collect(f"{key}: "):
        cost_assumptions = target.cost_assumptions(study_config.costs, scenario_costs)
        assumptions = cost_assumptions.replace(**study_config.assumption_fields(scenario))
        reader.read_assumptions(key, cost_assumptions, allow_negative=target.allows_negative_costs)
    return assumptions


def _evaluate_cost(table: Table, text: str, *, allow_negative: bool) -> Floats:
    """Return the value of a cost expression on each row. It is NaN where a cell that it reads is empty."""
    expression = parse_expression(text)
    amounts = expression.numbers(table)
    unexplained = _rows_without_empty_cells(table, expression, np.flatnonzero(np.isnan(amounts)))
    if unexplained.size:
        row = table.row_number(int(unexplained[0]))
        raise InputError(
            f"{text!r} is not finite in row {row}, as after a division by zero. "
            "Correct the data or the expression, or leave that row out with the key where."
        )
    if not allow_negative and (amounts < 0).any():
        position = int(np.argmax(amounts < 0))
        row = table.row_number(position)
        raise InputError(f"{text!r} is {amounts[position]:g} in row {row}. It must be 0 or more.")
    return amounts


def _rows_without_empty_cells(table: Table, expression: Expression, positions: Array) -> Array:
    """Return those of the `positions` at which every column of the expression is filled in.

    An empty cell explains a missing cost, and only drops its row. Any other missing cost is a fault.
    """
    if not positions.size:
        return positions
    for name in expression.columns:
        cells = (
            table.numbers(name, allow_infinite=True) if table.count_infinite(name) else table.column(name).to_numpy()
        )
        positions = positions[~pd.isna(cells[positions])]
    return positions
