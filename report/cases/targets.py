"""What each kind of study makes of its target, its costs and its columns of predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from report.cases.split import Split
from report.config.costs import Costs
from report.config.model import Model
from report.core import Output, Rows, Terms
from report.data import Table
from report.errors import InputError
from report.measure.arrays import Array, Floats
from report.results import Assumptions, Price


@dataclass(frozen=True, kw_only=True)
class Target(ABC):
    """Missing values are NaN among numbers and −1 among class codes."""

    truth: Array
    classes: tuple[str, ...] = ()
    own: dict[str, Array] = field(default_factory=dict)
    """The columns of `Rows` that its outcomes add."""
    held_out: float = 0.5
    """The default share of test rows, where nothing is fitted but something is to be chosen."""
    signed_costs: bool = True
    """Whether a cost may be negative, which makes it a gain."""

    @abstractmethod
    def given(self, table: Table, model: Model) -> tuple[Array, Output]:
        """The output of a column or a rule."""

    @abstractmethod
    def sheet(self, costs: Costs | None, scenario: Costs | None = None) -> Assumptions:
        """The study's costs, or a scenario's. Without costs every error counts 1."""

    def fitted_output(self, output: Output, *, saved: bool) -> Output:
        """What an estimator's output is to the study."""
        return output

    def adjusted(self, rows: Rows, features: pd.DataFrame, splits: Sequence[Split], seed: int) -> Rows:
        """With what the evaluation itself learns from the features."""
        return rows

    def learnt(self, rows: Rows) -> tuple[Array, Floats | None]:
        """What an estimator is fitted on, and with which weights."""
        return rows.truth, rows.weight

    def trained_on(self, terms: Terms, rows: Rows) -> Terms:
        """With what its baselines learn from all the development rows, where the oldest ones only train."""
        return terms

    def built_in(self, terms: Terms) -> list[str]:
        """The ids of the built-in baselines that can serve as a fallback."""
        return list(terms.kind.baselines)

    def unusable(self, terms: Terms, name: str, *, tunes: bool) -> str | None:
        """Why an option cannot be judged, if so. `tunes` is false once it is known that no rows are for development."""
        return None


def required(costs: Costs, keys: Iterable[str]) -> dict[str, Price]:
    amounts = {key: getattr(costs, key) for key in keys}
    if missing := [key for key, amount in amounts.items() if amount is None]:
        raise InputError(f"{' and '.join(missing)} must be given too. Write 0 for an error that costs nothing.")
    return {key: Price.of(amount) for key, amount in amounts.items()}


def _unread(*_: object) -> Any:
    raise InputError("its policies cannot be applied to new rows.")


@dataclass(frozen=True, kw_only=True)
class Applying:
    """What a part reads from new rows, and what it writes beside them."""

    given: Callable[[Table, Model, Output, Sequence[str]], Array] = _unread
    """The output of a column or a rule, of the sort that it was in the build: a few rows may look like another."""
    reads_costs: Callable[[Any, Output | None], bool] = lambda policy, output: False
    """Whether a policy's decisions depend on the rows' own costs."""
    columns: Callable[[Any, Array | None, Terms], dict[str, Any]] = _unread
    """From the decisions and the output: `score`, `gain` where there is one, and `decision`."""
