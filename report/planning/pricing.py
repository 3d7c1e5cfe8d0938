"""Reading a study's costs: the `StudySpec`, which holds what is the same for every row, and the costs that vary."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from report.config.rows import RowStudyKeys
from report.data import Table
from report.data.expression import Expression
from report.dataset import columns, option_inputs
from report.dataset.case_costs import evaluate_case_cost, read_cost_columns
from report.dataset.cases import fill_missing_within_cases, measure_case_sizes
from report.dataset.pricing import read_study_costs
from report.dataset.row_filter import answered_share
from report.dataset.targets import Target
from report.errors import Problems
from report.planning.draft import Draft
from report.predictions import Output, Rows, StudySpec
from report.predictions.cases import CASE_COLUMN

if TYPE_CHECKING:
    from report.tasks.base import Task


@dataclass(frozen=True)
class PricedRows:
    """A study's rows with their costs, and the spec that goes with them."""

    rows: Rows
    spec: StudySpec
    unclear_costs: dict[str, float] = field(default_factory=dict)
    """With `case`, the cost columns that differ within only a few cases, each with the share of those cases."""


def price_rows(
    draft: Draft,
    study_config: RowStudyKeys,
    task: "Task",
    target: Target,
    output_types: dict[str, Output],
    problems: Problems,
) -> PricedRows:
    """Return the draft's rows with their costs and predicted quantiles, and the study's spec with its options.

    `output_types` has the type of each option's output. Faulty costs and unusable options go to `problems`.
    """
    table = draft.table
    rows_per_case, rows_per_full_stretch = measure_case_sizes(draft.rows) if draft.events else (1.0, None)
    rows = fill_missing_within_cases(draft.rows, target)

    # The config's `volume` is the amount of real use, such as 3,000 a day, to which savings are scaled. They arise only
    # on the share that every option decides. With `events` the volume counts rows, but savings arise once for each
    # case, which is an event or a *stretch*: a span of `events.every` between two events.
    share_answered = answered_share(rows, study_config)
    scaled_config = study_config.with_volume_share(share_answered / rows_per_case)
    prices = read_study_costs(table, scaled_config, task, target, problems)
    spec = prices.spec.replace(
        share_answered=share_answered, rows_per_case=rows_per_case, quiet_case_rows=rows_per_full_stretch
    )
    spec = option_inputs.with_option_specs(spec, scaled_config, output_types)
    # Assume for now that there will be development rows to tune on. `splitting` asks again once that is known.
    option_inputs.note_unusable_options(study_config, target, spec, problems, tunes=True)
    option_inputs.note_unknown_fallbacks(study_config, target, spec, problems)

    rows = replace(
        rows,
        costs=prices.costs,
        quantiles=option_inputs.read_quantile_columns(table, study_config, study_config.options, problems),
    )
    priced_rows = PricedRows(rows, spec)
    if study_config.case:
        with problems.collect("case_costs: "):
            priced_rows = _price_whole_cases(table, rows, spec, prices.expressions, study_config)
    # Missing classes and outputs were filled in above. Do the same for the costs, which have been read since.
    return replace(priced_rows, rows=fill_missing_within_cases(priced_rows.rows, target))


def _price_whole_cases(
    table: Table, rows: Rows, spec: StudySpec, expressions: dict[str, Expression], study_config: RowStudyKeys
) -> PricedRows:
    """Return the rows with the costs of their whole case, and a spec that records how each column was combined."""
    case_of_row = rows[CASE_COLUMN]
    cost_columns = read_cost_columns(
        table, case_of_row, expressions.values(), unit_prices=_unit_price_columns(spec), stated=study_config.case_costs
    )
    costs = {
        text: evaluate_case_cost(expression, table, case_of_row, cost_columns.readings)
        for text, expression in expressions.items()
    }
    return PricedRows(
        rows=replace(rows, costs=rows.costs | costs),
        spec=spec.replace(case_costs=cost_columns.readings),
        unclear_costs=cost_columns.unclear,
    )


def _unit_price_columns(spec: StudySpec) -> list[str]:
    """Return the columns that price one unit of a regression's error, in any scenario."""
    if spec.classes:
        return []
    expressions = [text for assumptions in (spec, *spec.scenarios.values()) for text in assumptions.expressions]
    return [name for text in expressions for name, _ in columns.mentioned_columns("cost", text)]
