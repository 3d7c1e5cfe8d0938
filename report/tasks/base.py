"""The `Task` class: all that differs between binary classification, regression, forecasts and the rest.

Shared code calls these methods and never asks which task it has. A subclass must give its name and presenter, and say
how policies are chosen, applied and priced. Everything else has a default that suits a table of independent rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from report.checks.base import Check
from report.checks.costs import CostSensitive, NoCosts, RowsDropped
from report.checks.drift import Drift
from report.checks.leak import TargetLeak
from report.checks.models import Hindsight, Overfit, UnknownToModel, Unstable
from report.checks.reused_test import ReusedTest
from report.checks.rows import ROW_CHECKS
from report.checks.seen_in_training import SeenInTraining
from report.config.model import ModelKeys
from report.data import Table
from report.errors import InputError
from report.evaluation.base import Evaluation
from report.evaluation.deciding import price_option
from report.predictions import DependenceStructure, Ledger, Output, Rows, StudySpec
from report.predictions.dependence import EventDependence
from report.render.presenter import Presenter
from report.results import Estimate, Metrics, OptionDetails, Policy, StudyDetails
from report.results.study import StudyMetrics
from report.stats.arrays import Array, Floats
from report.stats.prices import PreventedOutcomes
from report.tasks.checks import SegmentBurden
from report.tasks.weak_spot_check import WeakSpots

COMMON_CHECKS: tuple[type[Check], ...] = (
    Overfit,
    WeakSpots,
    Unstable,
    RowsDropped,
    CostSensitive,
    Drift,
    NoCosts,
    ReusedTest,
    Hindsight,
    UnknownToModel,
    SeenInTraining,
    TargetLeak,
)
"""The checks that apply to every task."""

COST_METRICS = ("cost", "cost_per_row")


class Task(ABC):
    """One kind of machine-learning problem. It holds no state, so each subclass has a single instance.

    A `ledger` argument is always one that the task's own `price` returned, so a subclass may narrow its type.
    """

    name: ClassVar[str]
    """The value of `kind` in results.json."""
    presenter: ClassVar[Presenter]
    """The task's sections and sentences."""
    baselines: ClassVar[tuple[str, ...]] = ()
    """The ids of the built-in baselines, which a config may not use. `*` stands for any text."""
    checks: ClassVar[tuple[type[Check], ...]] = (*COMMON_CHECKS, SegmentBurden, *ROW_CHECKS)
    """Among findings of equal severity, later ones are shown first. A check replaces an earlier one with its code."""

    metric_names: ClassVar[tuple[str, ...]] = COST_METRICS
    """The metrics that a gate may name."""
    headline_metrics: ClassVar[tuple[str, ...]] = ()
    """The few metrics that the comparison table shows beside the cost."""
    fold_metric: ClassVar[str] = "cost"
    """The metric that is shown for each cross-validation fold."""
    burden_metrics: ClassVar[tuple[str, ...]] = ("false_alarm_rate", "miss_rate", "error_rate", "cost_per_row")
    """The metrics of a segment that raise a finding when they are much higher than for the other rows."""
    assumed_rates: ClassVar[tuple[str, ...]] = ()
    """The assumed rates, such as `success_rate`, that get a break-even value."""

    predicts_classes: ClassVar[bool] = False
    """Its options predict the class of the target, so their errors can be counted."""
    flags_rows: ClassVar[bool] = False
    """A decision is to pass a row, send it to review or act on it."""
    has_discrete_decisions: ClassVar[bool] = False
    """A decision is one of a few actions, and not a number."""
    has_independent_rows: ClassVar[bool] = True
    """Each row is a case of its own, so new rows can be decided, and a row's values are private to that case."""
    has_last_value_baseline: ClassVar[bool] = False
    """Where the rows are a panel, each entity's last known value is a baseline."""
    is_randomised: ClassVar[bool] = False
    """The rows were assigned to treatments at random, and each shows the outcome of one treatment only."""
    beaten_at_cost_ratio: ClassVar[float | None] = None
    """Any built-in baseline but the cheapest counts as beaten, untested, if it costs over this many times the model."""

    # Choosing, deciding and pricing

    @abstractmethod
    def choose_policies(self, rows: Rows, spec: StudySpec, *, tune: bool) -> dict[str, Policy]:
        """Return the policy of each option and of each built-in baseline.

        With `tune`, `rows` are development rows. Otherwise they are the test rows, which no model may learn from.
        """

    @abstractmethod
    def decide(self, rows: Rows, spec: StudySpec, name: str, policy: Any) -> Any:
        """Return an option's decisions under its policy. This reads no outcome, so it serves new rows too."""

    @abstractmethod
    def price(self, decisions: Any, rows: Rows, spec: StudySpec) -> Ledger:
        """Return what the decisions cost, row by row."""

    def tuned_row_costs(self, rows: Rows, spec: StudySpec) -> dict[str, Floats]:
        """Return what each row costs under each option, running costs included, with policies tuned on these rows."""
        policies = self.choose_policies(rows, spec, tune=True)
        running_share = rows.n_cases / len(rows)
        return {
            name: price_option(rows, spec, name, policies[name]).row_costs()
            + running_share * spec.mean_running_cost(name, rows)
            for name in spec.options
        }

    def prevented_outcomes(self, rows: Rows, spec: StudySpec) -> PreventedOutcomes | None:
        """Return the positives that are missing from the record because an action prevented them, if any can be."""
        return None

    def untried_actions(self, rows: Rows) -> Array | None:
        """Return, for each row and action, whether the action's cost cannot be known. None if all costs can be."""
        return None

    def expected_gain(self, output: Array, rows: Rows, spec: StudySpec) -> Array:
        """Return what acting on each row is expected to gain, for an option whose output is a number."""
        return output

    def treatments(self, rows: Rows) -> Array | None:
        """Return the treatment that each row was assigned, where a model is to be fitted for each. Otherwise None."""
        return None

    # Sampling error

    def dependence(self, rows: Rows, spec: StudySpec) -> DependenceStructure:
        """Return which of the rows vary together, which is what the interval of a saving allows for."""
        # A study of `events` cuts the time between them into stretches of this many rows.
        if spec.quiet_case_rows:
            return EventDependence(
                rows.group,
                rows.time,
                rows.weight,
                mean_stretch_rows=spec.rows_per_case,
                full_stretch_rows=spec.quiet_case_rows,
            )
        return DependenceStructure(rows.group, rows.time, rows.weight)

    def fold_numbers(self, rows: Rows, spec: StudySpec) -> Array | None:
        """Return the validation fold of each development row, numbered on through the repeats."""
        if rows.fold is None or rows.repeat is None or spec.repeats == 1:
            return rows.fold
        n_folds = int(rows.fold.max()) + 1
        return np.asarray(rows.repeat.astype(np.int32) * n_folds + rows.fold)

    # Metrics

    def metrics(self, ledger: Any, rows: Rows, spec: StudySpec, name: str) -> Metrics:
        """Return an option's `cost` and metrics on some rows: a fold, a period or all the test rows."""
        return {"cost": Estimate(value=ledger.total)}

    def fold_metrics(self, ledger: Any, rows: Rows, spec: StudySpec, name: str) -> Metrics:
        """Return `metrics` on one fold. Override this to leave out any that are too slow to repeat for each."""
        return self.metrics(ledger, rows, spec, name)

    def segment_means(self, ledger: Any) -> dict[str, tuple[Floats, Array | None]]:
        """Return the metrics that segments are compared by, each as the rows' values and a mask of those that count."""
        return {}

    def segment_metrics(self, ledger: Any, evaluation: Evaluation, positions: Array) -> dict[str, Estimate]:
        """Return the subject's metrics that are not means, on the test rows at `positions`, whose ledger is given."""
        return {}

    def option_details(self, evaluation: Evaluation, name: str) -> OptionDetails:
        """Return an option's test metrics, curves and tables."""
        return OptionDetails(test=self.metrics(evaluation.ledger(name), evaluation.test, evaluation.spec, name))

    def study_details(self, evaluation: Evaluation) -> StudyDetails:
        """Return the results that only this task has. They are about `evaluation.subject`."""
        return StudyDetails()

    def redact(self, evaluation: Evaluation, results: StudyMetrics) -> StudyMetrics:
        """Return the results without the exact values of any single row."""
        return results

    def expected_before_outcomes(
        self, evaluation: Evaluation, rows: Rows, name: str, against: str | None
    ) -> tuple[Floats | None, Floats | None]:
        """Return, for rows with no outcome yet, the probability that the option flags each and its expected saving."""
        return None, None

    def series_table(self, evaluation: Evaluation) -> dict[str, list[Any]] | None:
        """Return, by column, a table that grows with the data and is therefore archived apart from the results."""
        return None

    def prediction_columns(self, ledger: Any, output: Array | None, rows: Rows, spec: StudySpec) -> dict[str, Any]:
        """Return `score` and `decision` for `Build.predictions`, and any columns that only this task's rows have."""
        return self.decision_columns(ledger.decisions, output, spec)

    # Applying a policy to new rows

    def read_output(self, table: Table, model: ModelKeys, output: Output, labels: Sequence[str]) -> Array:
        """Return the output of a column or a rule on new rows.

        `output` is its type in the build, since a few rows can look like another type. `labels` are the study's
        classes or arms.
        """
        raise InputError("this kind of study cannot be applied to new rows.")

    def needs_row_costs(self, policy: Any, output: Output | None) -> bool:
        """Return whether a policy's decisions depend on each row's own costs."""
        return False

    def decision_columns(self, decisions: Any, output: Array | None, spec: StudySpec) -> dict[str, Any]:
        """Return the columns that `apply` writes: `score`, `gain` where there is one, and `decision`."""
        raise InputError("this kind of study cannot be applied to new rows.")
