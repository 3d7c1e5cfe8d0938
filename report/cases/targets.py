"""What each kind of study makes of its target, its costs and its columns of predictions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.cases.split import Split
from report.config.costs import Costs, ErrorCosts
from report.config.model import Model
from report.config.study import StudyKeys
from report.data import Table, parse
from report.errors import InputError, keyed
from report.kinds import KINDS
from report.measure.arrays import Array
from report.predictions.table import CostSheet, Output, Rows, Terms


@dataclass(frozen=True, kw_only=True)
class Target(ABC):
    """Missing values are NaN among numbers and −1 among class codes."""

    kind: str
    truth: Array
    classes: tuple[str, ...] = ()
    held_out: float = 0.5
    """The default share of test rows, where nothing is fitted but something is to be chosen."""
    signed_costs: bool = True
    """Whether a cost may be negative, which makes it a gain."""

    @abstractmethod
    def given(self, table: Table, model: Model) -> tuple[Array, Output]:
        """The output of a column or a rule."""

    @abstractmethod
    def sheet(self, costs: Costs | None, scenario: Costs | None = None) -> CostSheet:
        """The study's costs, or a scenario's. Without costs every error counts 1."""

    def completed(self, terms: Terms) -> Terms:
        """With what the kind's own keys say."""
        return terms

    def marked(self, rows: Rows) -> Rows:
        """With the kind's own columns."""
        return rows

    def fitted_output(self, output: Output, *, saved: bool) -> Output:
        """What an estimator's output is to the study."""
        return output

    def adjusted(self, rows: Rows, features: pd.DataFrame, splits: Sequence[Split], seed: int) -> Rows:
        """With what the evaluation itself learns from the features."""
        return rows

    def trained_on(self, terms: Terms, truth: Array) -> Terms:
        """With what its baselines learn from all the development rows, where the oldest ones only train."""
        return terms

    def built_in(self, terms: Terms) -> list[str]:
        """The ids of the built-in baselines that can serve as a fallback."""
        return list(KINDS[self.kind].reserved)

    def unusable(self, terms: Terms, name: str, *, tunes: bool) -> str | None:
        """Why an option cannot be judged, if so. `tunes` is false once it is known that no rows are for development."""
        return None


def required(costs: Costs, keys: Iterable[str]) -> dict[str, float | str]:
    amounts = {key: getattr(costs, key) for key in keys}
    if missing := [key for key, amount in amounts.items() if amount is None]:
        raise InputError(f"{' and '.join(missing)} must be given too. Write 0 for an error that costs nothing.")
    return amounts


@dataclass(frozen=True, kw_only=True)
class Quantity(Target):
    """The target of a regression or a forecast."""

    signed_costs: bool = False
    more_baselines: tuple[str, ...] = ()
    """Built-in ones whose ids are not reserved."""

    def built_in(self, terms: Terms) -> list[str]:
        return [*super().built_in(terms), *self.more_baselines]

    def trained_on(self, terms: Terms, truth: Array) -> Terms:
        return terms.model_copy(update={"centres": {"mean": float(truth.mean()), "median": float(np.median(truth))}})

    def given(self, table: Table, model: Model) -> tuple[Array, Output]:
        if model.rule is not None:
            return parse(model.rule).numbers(table), "number"
        return table.numbers(str(model.column)), "number"

    def sheet(self, costs: Costs | None, scenario: Costs | None = None) -> CostSheet:
        costs = costs or ErrorCosts(over=1, under=1)
        costs = costs.under_scenario(scenario) if scenario else costs
        assert isinstance(costs, ErrorCosts)
        if costs.formula is not None:
            if costs.over is not None or costs.under is not None:
                raise InputError(
                    "formula stands in place of over and under, in the scenarios too. Give one or the other."
                )
            return CostSheet(amounts={}, formula=costs.formula)
        amounts = required(costs, ("over", "under"))
        for key, amount in amounts.items():
            if isinstance(amount, float) and amount < 0:
                raise InputError(f"{key} is {amount:g}, which rewards an error without end. Give 0 or more.")
        return CostSheet(amounts=amounts)


def read_quantity(table: Table, study: StudyKeys) -> Target:
    """Errors start with their key."""
    with keyed("target"):
        return Quantity(kind=study.kind, truth=table.numbers(study.target))
