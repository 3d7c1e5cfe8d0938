"""The rows whose outcome is not known: scoring them, and comparing them with the labelled rows.

Here *unlabelled* covers every such row: the *pending* ones, which are too recent to have an outcome, and the older ones
whose outcome was lost.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from report.config.rows import RowStudyKeys
from report.data import Table, parse_expression
from report.data.expression import with_computed_columns, with_computed_dates
from report.dataset.case_costs import evaluate_case_cost
from report.dataset.cases import case_codes
from report.dataset.columns import is_identifier
from report.dataset.dates import with_plain_timestamps
from report.dataset.earliest_rows import earliest_rows, row_ranks
from report.dataset.periods import batch_codes, to_period_starts
from report.dataset.profile import Contrast, RowSample, sample_rows_with_features
from report.dataset.row_numbers import with_origins
from report.errors import InputError
from report.predictions import Rows, StudySpec
from report.predictions.cases import CASE_COLUMN, combine_cases
from report.predictions.study_spec import Output
from report.stats.arrays import Array, Floats

PENDING = "pending"
"""The extra column of `Rows` that says which unlabelled rows are pending."""
# With fewer rows, the newest period is examined together with those before it. This is a judgement: a lower value sees
# a broken feed sooner, but with more noise.
_MIN_NEWEST_ROWS = 200


@dataclass(frozen=True)
class UnlabelledRows:
    """The rows of a table that have no outcome."""

    table: Table
    is_pending: Array
    """A mask of the rows that are pending."""
    time: str | None
    """The column or expression that dates the rows."""


def score_unlabelled_rows(
    unlabelled: UnlabelledRows,
    study_config: RowStudyKeys,
    template: Rows,
    spec: StudySpec,
    get_model: Callable[[str], Any],
) -> Rows:
    """Return the unlabelled rows with the same outputs and costs as `template` has, and with zeros for the outcome.

    `get_model` returns an option's fitted model. Whatever cannot be read or scored is left missing, because a broken
    feed must not stop the build.
    """
    table = with_computed_dates(unlabelled.table, [unlabelled.time] if unlabelled.time else [])
    table = with_plain_timestamps(table, unlabelled.time)
    outputs = _score_options(table, study_config, template, spec, get_model)
    truth = np.zeros(len(table), template.truth.dtype)
    cases = None
    with suppress(InputError):
        cases = case_codes(table, study_config, truth)
    costs = _evaluate_costs(table, cases, template, spec)

    rows = Rows(truth, outputs, costs, weight=unlabelled.table.weights, extra_columns={PENDING: unlabelled.is_pending})
    rows = _add_periods_and_batches(with_origins(rows, table.origins), table, study_config, unlabelled.time)
    if cases is None:
        return rows
    return _align_with_earliest_row(rows, table, cases, study_config, unlabelled.time)


def _score_options(
    table: Table, study_config: RowStudyKeys, template: Rows, spec: StudySpec, get_model: Callable[[str], Any]
) -> dict[str, Array]:
    """Return each option's output on the table. It is missing throughout for an option that cannot be scored."""
    outputs = {}
    for name, example in template.outputs.items():
        missing_value = np.nan if example.dtype.kind == "f" else -1
        outputs[name] = np.full((len(table), *example.shape[1:]), missing_value, example.dtype)
    for name, option in study_config.options.items():
        with suppress(InputError):
            if option.column or option.rule:
                output_type: Output = "label" if spec.options[name].output == "label" else "score"
                labels = spec.arms or spec.classes
                raw_output = spec.task.read_output(
                    with_computed_columns(table, option.columns), option, output_type, labels
                )
                output = spec.sign(name) * raw_output
            else:
                model = get_model(name)
                output = model.predict_prepared(model.prepare_model_input(table))
            outputs[name] = output.astype(outputs[name].dtype)
    return outputs


def _evaluate_costs(table: Table, cases: Array | None, template: Rows, spec: StudySpec) -> dict[str, Floats]:
    """Return each cost that varies by row. It is NaN throughout for one that cannot be evaluated."""
    costs = {text: np.full(len(table), np.nan) for text in template.costs}
    for text in spec.expressions:
        with suppress(InputError):
            if cases is None or spec.case_costs is None:
                costs[text] = parse_expression(text).numbers(table)
            else:
                costs[text] = evaluate_case_cost(parse_expression(text), table, cases, spec.case_costs)
    return costs


def _add_periods_and_batches(rows: Rows, table: Table, study_config: RowStudyKeys, time: str | None) -> Rows:
    """Return the rows with their periods, which are months by default, and their batches, if those can be read."""
    with suppress(InputError):
        if time and (study_config.period or table.holds_dates(time)):
            every = study_config.period.every if study_config.period else "month"
            rows = replace(rows, period=to_period_starts(table.dates(time), every))
    if study_config.batch_keys:
        with suppress(InputError):
            rows = replace(rows, batch=batch_codes(table, study_config.batch_keys))
    return rows


def _align_with_earliest_row(
    rows: Rows, table: Table, cases: Array, study_config: RowStudyKeys, time: str | None
) -> Rows:
    """Return the rows with case codes. Each keeps its outputs, and takes the rest from its case's earliest row."""
    time_column = study_config.events.time if study_config.events else time
    batch_column = study_config.batch_keys.column if study_config.batch_keys else None
    tie_breakers = [values for values in (rows.weight, *rows.costs.values()) if values is not None]
    ranks = row_ranks(table, [time_column, batch_column], tie_breakers)
    earliest = earliest_rows(ranks, cases)[cases]
    aligned = replace(rows.select_options().take(earliest), outputs=rows.outputs)
    return aligned.with_columns(**{CASE_COLUMN: cases})


def prepare_for_outlook(rows: Rows, spec: StudySpec) -> Rows:
    """Return the scored rows as the outlook needs them: one for each case, and none that lacks its period."""
    if rows.period is not None:
        rows = rows.take(~np.isnat(rows.period))
    return combine_cases(rows, spec)


def pending_contrasts(
    unlabelled: UnlabelledRows,
    unlabelled_rows: Rows,
    labelled_rows: Rows,
    labelled_table: Table,
    feature_names: list[str],
    other_names: list[str],
    seed: int,
) -> dict[str, Contrast]:
    """Return the labelled rows set against all the pending rows (`pending`) and against the latest of them (`newest`).

    `other_names` are columns that no model is known to read, but that may explain a change in a score.
    """
    if not unlabelled.is_pending.any():
        return {}
    subsets = {"pending": np.flatnonzero(unlabelled.is_pending)}
    newest = _newest_pending_rows(unlabelled_rows, unlabelled.is_pending)
    if newest is not None:
        subsets["newest"] = newest

    labelled_frame, unlabelled_frame = _read_together(labelled_table, unlabelled.table, feature_names, other_names)
    reference = _with_default_periods(sample_rows_with_features(labelled_rows, labelled_frame, seed))
    return {
        key: Contrast(
            reference,
            sample_rows_with_features(unlabelled_rows, unlabelled_frame, seed, positions),
            frozenset(other_names),
        )
        for key, positions in subsets.items()
    }


def _newest_pending_rows(rows: Rows, is_pending: Array) -> Array | None:
    """Return the positions of the pending rows of the latest periods, or None if that would be all their periods."""
    if rows.period is None:
        return None
    starts = np.sort(rows.period[is_pending & ~np.isnat(rows.period)])
    if not len(starts):
        return None
    first_newest_period = starts[-_MIN_NEWEST_ROWS:][0]
    if first_newest_period == starts[0]:
        return None
    return np.flatnonzero(is_pending & (rows.period >= first_newest_period))


def _read_together(
    labelled_table: Table, unlabelled_table: Table, feature_names: list[str], other_names: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the columns of the labelled and of the unlabelled rows, read as one so that a category has one code.

    Identifiers among `other_names` are left out, since they always differ.
    """
    both_tables = labelled_table.all_rows().take(
        np.concatenate([labelled_table.source_positions(), unlabelled_table.source_positions()])
    )
    n_labelled = len(labelled_table)
    labelled_columns = {}
    unlabelled_columns = {}
    for name in (*feature_names, *other_names):
        with suppress(InputError):
            values = both_tables.feature(name)
            if name in other_names and (is_identifier(name, values) or _is_serial_number(values)):
                continue
            labelled_columns[name] = values.iloc[:n_labelled]
            unlabelled_columns[name] = values.iloc[n_labelled:].reset_index(drop=True)
    return (
        pd.DataFrame(labelled_columns, pd.RangeIndex(n_labelled), copy=False),
        pd.DataFrame(unlabelled_columns, pd.RangeIndex(len(unlabelled_table)), copy=False),
    )


def _is_serial_number(values: pd.Series) -> bool:
    """Return whether a column holds whole numbers that are all different, whatever its header."""
    return values.dtype.kind == "f" and bool((values % 1 == 0).all()) and values.is_unique


def _with_default_periods(row_sample: RowSample) -> RowSample:
    """Return the sample with months as its periods, if it has dates but no periods."""
    rows = row_sample.rows
    if rows.period is not None or rows.time is None or rows.time.dtype.kind != "M":
        return row_sample
    return replace(row_sample, rows=replace(rows, period=to_period_starts(rows.time, "month")))
