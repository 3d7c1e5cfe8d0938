"""The `Target` class: how a task reads its outcomes, its costs and its columns of predictions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from report.config.costs import Costs
from report.config.model import ModelKeys
from report.data import Table
from report.dataset.split import Split
from report.errors import InputError
from report.predictions import Output, Rows, StudySpec
from report.results import Assumptions, Price
from report.stats.arrays import Array, Floats


@dataclass(frozen=True, kw_only=True)
class Target(ABC):
    """The outcomes of a study's rows. Each task has a subclass, which also reads what depends on their type."""

    truth: Array
    """The outcome of each row: a number, or a class code. A missing one is NaN among numbers and −1 among codes."""
    classes: tuple[str, ...] = ()
    """The labels of the classes in the order of their codes. It is empty for a numeric target."""
    extra_columns: dict[str, Array] = field(default_factory=dict)
    """The further columns that the task adds to `Rows`, such as which rows were acted on."""
    default_test_share: float = 0.5
    """The default share of test rows where no model is fitted, but a policy is to be chosen on the other rows.

    Half is a judgement that gives choosing and testing as many rows each.
    """
    allows_negative_costs: bool = True
    """A cost may be negative, which makes it a gain."""

    @abstractmethod
    def read_option_output(self, table: Table, model: ModelKeys) -> tuple[Array, Output]:
        """Return the output of an option that is a column or a rule, and the type of that output."""

    @abstractmethod
    def cost_assumptions(self, costs: Costs | None, scenario: Costs | None = None) -> Assumptions:
        """Return the study's costs, with a scenario's changes if one is given. Without costs every error counts 1."""

    def with_default_costs(self, spec: StudySpec, rows: Rows) -> StudySpec:
        """Return the spec of a study without costs, with the weights of its errors where they are not simply 1.

        `rows` have the outcomes and weights of the development rows, or of all rows where every one is tested.
        """
        return spec

    def cost_quantile(self, spec: StudySpec, row_costs: dict[str, Floats]) -> float | None:
        """Return the level of the quantile that is cheapest to predict, or None if the study's models predict none."""
        return None

    def estimator_output_type(self, output: Output, *, saved: bool) -> Output:
        """Return the type that an estimator's output has in this study. A `saved` estimator was fitted elsewhere."""
        return output

    def with_covariate_adjustment(self, rows: Rows, features: pd.DataFrame, splits: Sequence[Split], seed: int) -> Rows:
        """Return the rows with what the evaluation itself learns from the features, such as their expected outcomes."""
        return rows

    def training_target(self, rows: Rows) -> tuple[Array, Floats | None]:
        """Return the `y` and the `sample_weight` that an estimator is fitted with."""
        return rows.truth, rows.weight

    def fit_baselines(self, spec: StudySpec, rows: Rows) -> StudySpec:
        """Return the spec with what the built-in baselines learn from `rows`, which are all the development rows.

        This is called for a split by time, whose oldest rows only train and so are absent from the predictions.
        """
        return spec

    def built_in_baselines(self, spec: StudySpec) -> list[str]:
        """Return the ids of the built-in baselines that can serve as a fallback."""
        return list(spec.task.baselines)

    def unusable_reason(self, spec: StudySpec, name: str, *, tunes: bool) -> str | None:
        """Return why an option cannot be evaluated, or None if it can.

        `tunes` is false once it is known that there are no development rows to tune a policy on.
        """
        return None


def required_prices(costs: Costs, keys: Iterable[str]) -> dict[str, Price]:
    """Return the prices under these keys of `costs`. Raise an `InputError` if any is not given."""
    amounts = {key: getattr(costs, key) for key in keys}
    missing_keys = [key for key, amount in amounts.items() if amount is None]
    if missing_keys:
        raise InputError(f"{' and '.join(missing_keys)} must be given too. Write 0 for an error that costs nothing.")
    return {key: Price.from_amount(amount) for key, amount in amounts.items()}
