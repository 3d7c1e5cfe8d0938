"""Judging a forecast on sums over periods or series, and measuring its error at each level of aggregation.

Under the `totals` key, the rows that are summed together make one *case*. Costs and counts are then those of the cases.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from report.errors import InputError, prefix_errors
from report.evaluation.base import Evaluation
from report.predictions import Rows
from report.predictions.cases import CASE_COLUMN, factorize_keys, first_row_indices
from report.predictions.study_spec import StudySpec
from report.results import Estimate
from report.results.forecast import AggregateError
from report.stats.arrays import Array, Floats, ratio_estimate
from report.tasks.forecast.anonymous import printed_series_names
from report.tasks.forecast.config import ForecastKeys
from report.tasks.forecast.reading import PanelTable

_LEVEL_PREFIX = "level_"
"""With an index into `StudySpec.levels` after it, this names the column of `Rows` that holds that level's codes."""


@dataclass(frozen=True)
class JudgedSeries:
    """The series that a forecast is judged on: those of the panel or, with `totals.by`, sums of them."""

    codes: Array
    """The judged series that each row of the panel belongs to."""
    names: list[str]
    """The name to print for each judged series."""
    levels: dict[str, Array]
    """The columns that tell the judged series apart, as a code for each row of the panel. Empty unless several do."""


def find_judged_series(study_config: ForecastKeys, history: PanelTable) -> JudgedSeries:
    """Return the series that the forecast is judged on."""
    panel_series = history.panel.series
    if study_config.totals is None or study_config.totals.by is None:
        codes = panel_series
        labels = history.series_labels
        levels = {}
        for index, column in enumerate(study_config.series):
            label_by_series = np.array([series_labels[index] for series_labels in labels])
            levels[column] = factorize_keys(label_by_series)[panel_series]
    else:
        with prefix_errors("totals.by"):
            group_columns = {column: history.table.labels(column) for column in study_config.totals.by}
            levels = {column: values.codes for column, values in group_columns.items()}
            _check_constant_within_series(levels, history)
        # The zeros put all rows in one group if there are no columns.
        codes = factorize_keys(np.zeros(len(panel_series)), *levels.values())
        labels = [tuple(str(values[row]) for values in group_columns.values()) for row in first_row_indices(codes)]
    names = printed_series_names(labels, anonymous=study_config.anonymous)
    return JudgedSeries(codes, names, levels if len(levels) > 1 else {})


def _check_constant_within_series(codes_by_column: dict[str, Array], history: PanelTable) -> None:
    panel = history.panel
    for column, codes in codes_by_column.items():
        first_code_of_series = codes[panel.first_rows]
        if (codes != first_code_of_series[panel.series]).any():
            raise InputError(
                f"{column!r} changes within a series. "
                "Name columns that have one value for each series, such as its region."
            )


def add_aggregation_columns(rows: Rows, panel_rows: Array, judged: JudgedSeries, study_config: ForecastKeys) -> Rows:
    """Return a window's rows with the columns that say how they are summed. `panel_rows` are their rows in the panel.

    Every forecast gets a column for each of `judged.levels`. Under `totals`, each row also gets its case, its judged
    series, and a column `periods` with the number of periods in its case.
    """
    level_columns = {
        f"{_LEVEL_PREFIX}{index}": codes[panel_rows].astype(np.int32)
        for index, codes in enumerate(judged.levels.values())
    }
    if not study_config.totals:
        return rows.with_columns(**level_columns)

    series = judged.codes[panel_rows].astype(np.int32)
    # `step` counts from 1 at the first period after the cutoff, so it includes the gap.
    period_in_window = rows["step"] - 1 - study_config.validation.gap
    cases = factorize_keys(series, period_in_window // study_config.totals.periods)
    one_row_per_case_and_period = first_row_indices(factorize_keys(cases, rows["step"]))
    n_periods_by_case = np.bincount(cases[one_row_per_case_and_period]).astype(np.int32)
    total_columns = {CASE_COLUMN: cases, "series": series, "periods": n_periods_by_case[cases]}
    # The quantiles of a sum are not the sums of the quantiles.
    return replace(rows, quantiles={}).with_columns(**level_columns, **total_columns)


def restate_per_case(spec: StudySpec, rows_per_case: float) -> StudySpec:
    """Return the spec with its volume, and the costs that are spread over it, converted from rows to cases."""
    volume = None if spec.volume is None else spec.volume.replace(count=spec.volume.count / rows_per_case)
    options = {name: option.replace(overhead=option.overhead * rows_per_case) for name, option in spec.options.items()}
    scenarios = {
        name: scenario.replace(extra_cost=scenario.extra_cost * rows_per_case)
        for name, scenario in spec.scenarios.items()
    }
    return spec.replace(volume=volume, options=options, scenarios=scenarios, rows_per_case=rows_per_case)


class _Aggregation(NamedTuple):
    """One way to sum the test rows. `over` and `column` are as in `AggregateError`."""

    over: Literal["judged", "horizon", "column", "all", "total"]
    groups: Array
    """The sum that each test row goes into, numbered from 0."""
    column: str | None = None


def errors_by_aggregation_level(evaluation: Evaluation) -> list[AggregateError]:
    """Return the errors of the subject and of its baseline at each level of summing, as shares of the true total.

    Each is the weighted absolute percentage error (WAPE) of the sums. That of the grand total keeps its sign.
    """
    rows = evaluation.test
    subject_errors = evaluation.ledger(evaluation.subject).errors
    baseline_errors = evaluation.ledger(evaluation.subject_baseline).errors
    return [
        AggregateError(
            over=aggregation.over,
            column=aggregation.column,
            error=_relative_error_of_sums(subject_errors, rows.truth, aggregation),
            baseline_error=_relative_error_of_sums(baseline_errors, rows.truth, aggregation),
        )
        for aggregation in _aggregations(rows, evaluation.spec.series_columns)
    ]


def _aggregations(rows: Rows, level_columns: list[str]) -> list[_Aggregation]:
    """Return the ways to sum the rows, from not at all to the grand total, without any that equals one of those two."""
    window_and_step = factorize_keys(rows["window"], rows["step"])
    partial_sums = [_Aggregation("horizon", factorize_keys(rows["window"], rows["series"]))]
    for index, column in enumerate(level_columns):
        partial_sums.append(
            _Aggregation("column", factorize_keys(rows[f"{_LEVEL_PREFIX}{index}"], window_and_step), column)
        )
    partial_sums.append(_Aggregation("all", window_and_step))
    return [
        _Aggregation("judged", np.arange(len(rows))),
        *(aggregation for aggregation in partial_sums if 1 < aggregation.groups.max() + 1 < len(rows)),
        _Aggregation("total", np.zeros(len(rows), dtype=np.int64)),
    ]


def _relative_error_of_sums(errors: Floats, truth: Floats, aggregation: _Aggregation) -> Estimate:
    summed_errors = np.bincount(aggregation.groups, errors)
    summed_truth = np.bincount(aggregation.groups, truth)
    total_error = summed_errors.sum() if aggregation.over == "total" else np.abs(summed_errors).sum()
    return ratio_estimate(total_error, np.abs(summed_truth).sum(), "zero_in_target")
