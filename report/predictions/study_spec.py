"""`StudySpec`, which holds all that is the same for every row of a study.

An option is a model or a baseline, and a `name` argument is an option's id. An option may have a fallback: a baseline
that decides the rows on which the option gives no output.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import PlainSerializer

from report.predictions.rows import Rows
from report.results import Assumptions, Record, SegmentBin
from report.stats.arrays import Array, Floats, is_missing

if TYPE_CHECKING:
    from report.tasks.base import Task
else:
    Task = Any  # Every task imports this module, and pydantic needs the name at run time.

Output = Literal["probability", "score", "label", "number"]
"""The type of an option's output."""

RETUNED = "incumbent_retuned"
"""The id of the baseline that has the incumbent's output, with a policy that is chosen afresh."""
LAST_VALUE = "last_known"
"""The id of the baseline that predicts the last known value of each row's entity, in a regression on a panel."""
DO_NOTHING = "flag_none"
"""The id of the baseline that lets every row pass."""

# These assumptions say how the table was read, so no scenario changes them.
_TABLE_ASSUMPTIONS = {"rows_per_case", "case_costs"}


class RunningCosts(NamedTuple):
    """What it costs to run an option on one case."""

    fixed: float
    """The case's share of the fixed costs."""
    variable: float | Floats
    """The cost of the case itself: one number for all the rows, or one for each."""


class OptionSpec(Record):
    """An option that has a column of outputs in the predictions table."""

    role: Literal["model", "baseline"]
    output: Output
    fixed: tuple[float, float] | None = None
    """The low and the high threshold, where the config or the model itself fixes them."""
    overhead: float = 0
    """One case's share of the fixed running cost, at the stated volume."""
    per_row: float | str = 0.0
    """The running cost of each row: a number, or an expression that is a key of `Rows.costs`."""
    fallback: str | None = None
    """The baseline that decides the rows on which the output is missing."""
    levels: list[float] = []
    """The levels of the quantiles that the option predicts, lowest first."""
    reversed: bool = False
    """Whether the output and `fixed` are stored negated, so that a high value means a positive."""
    control: bool = False
    """Whether the option only shows what chance alone would save. A model must beat it, but nobody can deploy it."""
    declared: list[Literal["fixed", "reversed"]] = []
    """Those of these fields that the model itself declares, and that are therefore not in the config."""

    def as_reversed(self) -> "OptionSpec":
        """Return the spec of the same option with its output negated, which negates and swaps its thresholds."""
        fixed = None if self.fixed is None else (-self.fixed[1], -self.fixed[0])
        return self.replace(reversed=True, fixed=fixed)

    @property
    def sign(self) -> int:
        """The factor, 1 or −1, that turns a stored output or threshold back into the user's own scale."""
        return -1 if self.reversed else 1


class StudySpec(Assumptions):
    """A study's task, options, costs and limits. It is archived with the rows, and with them determines the results."""

    task: Annotated[Task, PlainSerializer(lambda task: task.name)]
    classes: list[str] = []
    """The labels that the class codes stand for."""
    scenarios: dict[str, Assumptions] = {}
    """Other costs and limits under which the options are priced too, by name."""
    decide: Literal["score", "gain"] = "score"
    """Whether a policy's thresholds are on the score, or on the expected gain of acting."""
    grades: tuple[float, ...] | None = None
    """The scores that divide the rows into grades, where the config gives them."""
    repeats: int = 1
    """The number of times that cross-validation is repeated."""
    options: dict[str, OptionSpec] = {}
    """The options that have a column of outputs, by id."""
    incumbent: str | None = None
    """The option that is in use today."""
    segments: dict[str, list[SegmentBin]] = {}
    """The groups of each segment, by the segment's name."""
    protected: list[str] = []
    """The segments that are protected attributes, such as sex."""
    favourable: Literal["pass", "act", "either"] = "pass"
    """The decision that a person would rather get, by which protected groups are compared."""
    centres: dict[str, float] = {}
    """The number that a regression's `mean` and `median` baselines each predict.

    It is stored where the oldest development rows only train, and so are not in the table to work it out from.
    """
    incomplete: list[str] = []
    """The first days of the periods that are cut short."""
    pending: dict[str, int] = {}
    """The number of rows that were left out since their outcome is not yet known, by the first day of their period."""
    merged_periods: dict[str, str] = {}
    """The first day of each period that has taken in smaller ones, mapped to that of the last period in its name."""
    min_published_rows: int = 1
    """The fewest rows that a period needs to get an outlook.

    A value above 1 also turns on rounding, for privacy, of amounts that would give away a single row's value.
    """
    quiet_case_rows: int | None = None
    """The number of rows in a full stretch of time with no event, in a study of `events`."""
    series_columns: list[str] = []
    """The columns that tell a forecast's series apart, where there are several."""
    window_starts: list[float] = []
    """The start of each of a forecast's windows, in horizons."""
    margins_applied: bool = False
    """Whether predicted numbers are deployed, and so priced, with a safety margin. If not, the margin is a what-if."""

    # Options

    @property
    def models(self) -> list[str]:
        """The ids of the options that are models."""
        return [name for name, option in self.options.items() if option.role == "model"]

    @property
    def scoring_options(self) -> list[str]:
        """The ids of the options that give scores or probabilities, and so rank the rows of a classification."""
        return [name for name, option in self.options.items() if option.output in ("probability", "score")]

    def output_source(self, name: str) -> str:
        """Return the option whose output `name` decides by. That is itself, except for the retuned incumbent."""
        if name == RETUNED and name not in self.options and self.incumbent:
            return self.incumbent
        return name

    def sign(self, name: str) -> int:
        """Return the factor, 1 or −1, that turns an option's stored scores back into the user's own scale."""
        option = self.options.get(self.output_source(name))
        return 1 if option is None else option.sign

    def is_control(self, name: str) -> bool:
        """Return whether an option only shows what chance alone would save."""
        return name in self.options and self.options[name].control

    def gives_probabilities(self, name: str) -> bool:
        """Return whether an option has an output of its own that is a probability."""
        return name in self.options and self.options[name].output == "probability"

    # Fallbacks

    def fallback(self, name: str) -> str | None:
        """Return the id of an option's fallback, or None if it has none."""
        option = self.options.get(self.output_source(name))
        return None if option is None else option.fallback

    def fallback_chain(self, name: str) -> list[str]:
        """Return the options that `name` needs in order to decide: its output's source, then each fallback in turn."""
        fallback = self.fallback(name)
        if not fallback:
            return [self.output_source(name)]
        return [self.output_source(name), *self.fallback_chain(fallback)]

    def fallback_mask(self, name: str, rows: Rows) -> Array | None:
        """Return a mask of the rows that an option leaves to its fallback, or None if there are no such rows."""
        if self.fallback(name) is None:
            return None
        uses_fallback = is_missing(rows.outputs[self.output_source(name)])
        return uses_fallback if uses_fallback.any() else None

    def answered_rows(self, name: str, rows: Rows) -> Rows:
        """Return the rows that an option decides itself, without its fallback."""
        uses_fallback = self.fallback_mask(name, rows)
        return rows if uses_fallback is None else rows.take(~uses_fallback)

    def share_decided_by(self, source: str, name: str, rows: Rows) -> float:
        """Return the share of the rows on which the option `name` calls `source`, as itself or as a fallback."""
        if self.output_source(name) == source:
            return 1.0
        fallback = self.fallback(name)
        uses_fallback = self.fallback_mask(name, rows)
        if fallback is None or uses_fallback is None:
            return 0.0
        return rows.mean(uses_fallback) * self.share_decided_by(source, fallback, rows.take(uses_fallback))

    # Running costs

    def running_costs(self, name: str, rows: Rows) -> RunningCosts:
        """Return what it costs to run an option on one case of each row.

        A fallback has to be kept running too, and is paid for the rows that it decides.
        """
        option = self.options.get(self.output_source(name))
        if option is None:
            return RunningCosts(0.0, 0.0)
        fallback_costs = self.running_costs(option.fallback, rows) if option.fallback else RunningCosts(0.0, 0.0)

        variable = rows.resolve_cost(option.per_row)
        if self.rows_per_case != 1:
            variable = variable * self.rows_per_case
        if np.any(fallback_costs.variable):
            uses_fallback = self.fallback_mask(name, rows)
            if uses_fallback is not None:
                variable = variable + uses_fallback * fallback_costs.variable
        return RunningCosts(option.overhead + fallback_costs.fixed, variable)

    def mean_running_cost(self, name: str, rows: Rows) -> float:
        """Return an option's whole running cost for an average case."""
        costs = self.running_costs(name, rows)
        return costs.fixed + rows.mean(costs.variable)

    # Scenarios

    def with_assumptions(self, assumptions: Assumptions) -> "StudySpec":
        """Return the same study with other costs, rates and limits."""
        keys = Assumptions.model_fields.keys() - _TABLE_ASSUMPTIONS
        return self.replace(**{key: getattr(assumptions, key) for key in keys})

    def in_scenario(self, name: str, payers: Collection[str] = ()) -> "StudySpec":
        """Return the study under the scenario `name`. `payers` are the options that bear its extra running cost."""
        scenario = self.scenarios[name]
        options = {}
        for option_name, option in self.options.items():
            extra_cost = scenario.extra_cost if option_name in payers else 0.0
            options[option_name] = option.replace(overhead=option.overhead + extra_cost)
        return self.with_assumptions(scenario).replace(options=options)
