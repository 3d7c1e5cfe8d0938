"""What each kind of study makes of its target, its costs and its columns of predictions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from report.config.costs import Costs, ErrorCosts
from report.config.model import Model
from report.data import Table, parse
from report.errors import InputError
from report.measure.arrays import Array
from report.predict.table import CostSheet, Output
from report.results.codes import KindName


class Target(Protocol):
    """Missing values are NaN among numbers and −1 among class codes."""

    @property
    def kind(self) -> KindName: ...

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def truth(self) -> Array: ...

    def given(self, table: Table, model: Model) -> tuple[Array, Output]:
        """The output of a column or a rule."""

    def sheet(self, costs: Costs | None, scenario: Costs | None = None) -> CostSheet:
        """The study's costs, or a scenario's. Without costs every error counts 1."""


def lacking(values: Array) -> Array:
    gaps = np.isnan(values) if values.dtype.kind == "f" else values < 0
    return np.asarray(gaps if gaps.ndim == 1 else gaps.any(axis=1))


def required(costs: Costs, keys: Iterable[str]) -> dict[str, float | str]:
    amounts = {key: getattr(costs, key) for key in keys}
    if missing := [key for key, amount in amounts.items() if amount is None]:
        raise InputError(f"{' and '.join(missing)} must be given too. Write 0 for an error that costs nothing.")
    return amounts


@dataclass(frozen=True)
class Quantity:
    """The target of a regression or a forecast."""

    kind: KindName
    truth: Array
    classes: tuple[str, ...] = ()

    def given(self, table: Table, model: Model) -> tuple[Array, Output]:
        if model.rule is not None:
            return parse(model.rule).numbers(table), "number"
        return table.numbers(str(model.column)), "number"

    def sheet(self, costs: Costs | None, scenario: Costs | None = None) -> CostSheet:
        costs = costs or ErrorCosts(over=1, under=1)
        amounts = required(costs.under_scenario(scenario) if scenario else costs, ("over", "under"))
        for key, amount in amounts.items():
            if isinstance(amount, float) and amount < 0:
                raise InputError(f"{key} is {amount:g}, which rewards an error without end. Give 0 or more.")
        return CostSheet(amounts=amounts)
