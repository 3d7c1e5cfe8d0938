"""The keys of a study that predicts a number, its target and its columns of predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from report.cases.targets import Applying, Target, required
from report.config.base import Id
from report.config.costs import Amount, Costs, ScenarioKeys
from report.config.model import Model
from report.config.study import StudyKeys
from report.core import Output, Terms
from report.core.rows import Rows
from report.data.expression import parse
from report.data.table import Table
from report.deciders.number.policies import centres_of
from report.errors import InputError, keyed
from report.measure.arrays import Array, Floats
from report.results import Assumptions
from report.results.base import Text


class ErrorCosts(Costs):
    """The cost of each unit by which a prediction is too high or too low."""

    over: Amount | None = None
    under: Amount | None = None
    formula: str | None = None
    """In their place: a row's cost, as an expression of `actual`, `predicted` and any column."""

    @property
    def lopsided(self) -> bool:
        return self.formula is not None or self.over != self.under


class ErrorScenario(ErrorCosts, ScenarioKeys):
    pass


class NumberKeys(StudyKeys):
    costs: ErrorCosts | None = None
    scenarios: dict[Id, ErrorScenario] = {}
    target_unit: Text | None = None
    """What the target counts, such as "kWh"."""

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        for name, model in self.options.items():
            if model.fixed or isinstance(model.column, dict):
                yield f"{self.key_of(name)}: a predicted number is one column, with no threshold or band. Remove them."


@dataclass(frozen=True, kw_only=True)
class Quantity(Target):
    """The target of a regression or a forecast."""

    signed_costs: bool = False

    def trained_on(self, terms: Terms, rows: Rows) -> Terms:
        return terms.but(centres=centres_of(rows))

    def given(self, table: Table, model: Model) -> tuple[Array, Output]:
        return _numbers(table, model), "number"

    def sheet(self, costs: Costs | None, scenario: Costs | None = None) -> Assumptions:
        costs = costs or ErrorCosts(over=1, under=1)
        costs = costs.under_scenario(scenario) if scenario else costs
        assert isinstance(costs, ErrorCosts)
        if costs.formula is not None:
            if costs.over is not None or costs.under is not None:
                raise InputError(
                    "formula stands in place of over and under, in the scenarios too. Give one or the other."
                )
            return Assumptions(formula=costs.formula)
        amounts = required(costs, ("over", "under"))
        for key, price in amounts.items():
            if price.mean < 0:
                raise InputError(f"{key} is {price.mean:g}, which rewards an error without end. Give 0 or more.")
        return Assumptions(costs=amounts)


def read_quantity(table: Table, study: StudyKeys) -> Target:
    """Errors start with their key."""
    with keyed("target"):
        return Quantity(truth=table.numbers(study.target))


def _numbers(table: Table, model: Model, *_: object) -> Array:
    return table.numbers(str(model.column)) if model.rule is None else parse(model.rule).numbers(table)


def _columns(decided: Floats, output: Array | None, terms: Terms) -> dict[str, Any]:
    return {"score": np.full(len(decided), np.nan) if output is None else output, "decision": np.array(decided)}


APPLYING = Applying(given=_numbers, columns=_columns)
