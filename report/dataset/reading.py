"""Reading a study's table: only the columns that it needs and, if the table is too long, a stratified sample."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from report import limits
from report.config.rows import RowStudyKeys
from report.data import Table, label_key, parse_expression
from report.data.cells import BATCH_ROWS, ColumnFilter
from report.data.expression import evaluate_column_or_expression, referenced_columns
from report.data.pieces import JobRunner, TableStream
from report.data.sampling import SamplingDesign, Strata, draw_weighted_sample
from report.data.sources import make_column_filter, open_source, source_size_bytes
from report.dataset.columns import column_roles, mentioned_columns, uses_default_features
from report.dataset.split_inference import header_suggests_split_column
from report.dataset.weights_and_counts import header_suggests_weight_or_count
from report.errors import InputError, prefix_errors
from report.stats.arrays import Floats


@dataclass(frozen=True)
class LoadedTable:
    """A study's table as it was read. Only a table that was reduced to fit `data.max_rows` has the optional fields."""

    table: Table
    n_filtered_out: int | None = None
    """The number of rows in the whole source that do not meet `where`."""
    first_rows: Table | None = None
    """The first rows of the source, unsampled, since a sample hides which rows follow one another."""


def read_study_table(study_config: RowStudyKeys, seed: int, run_parallel: JobRunner) -> LoadedTable:
    """Read the study's table, or a sample of it if it has over `data.max_rows` rows.

    `run_parallel` reads the pieces of a long table. An error's message starts with the config key at fault.
    """
    max_rows = study_config.data.max_rows
    with prefix_errors("data"):
        is_needed = _needed_columns(study_config)
        source = open_source(study_config.data, is_needed, max_rows, run_parallel)
        if isinstance(source, Table):
            return LoadedTable(source)
        first_batch = next(source.iter_tables(is_needed)).with_numbers_as_dates(study_config.date_columns)
    _refuse_keys_that_need_all_rows(study_config, source)
    design = _sampling_design(study_config, first_batch)
    with prefix_errors("data"):
        drawn_sample = draw_weighted_sample(source, is_needed, max_rows, seed, design)
    first_rows = first_batch.take(np.arange(min(len(first_batch), BATCH_ROWS)))
    return LoadedTable(drawn_sample.table, drawn_sample.n_excluded_rows, first_rows)


def _needed_columns(study_config: RowStudyKeys) -> ColumnFilter:
    """Return a function that says whether the column under a header is to be read."""
    has_unknown_inputs = any(
        option.may_be_trained and option.features is None for option in study_config.options.values()
    )
    if uses_default_features(study_config) or has_unknown_inputs or study_config.extensions_read_rows:
        return make_column_filter(None)
    is_small_source = source_size_bytes(study_config.data) <= limits.MAX_SEARCHED_BYTES

    def is_worth_searching(header: str) -> bool:
        # A column that the config does not name may still be the rows' time, group, weight or count.
        return is_small_source or header_suggests_split_column(header) or header_suggests_weight_or_count(header)

    return make_column_filter([name for name, _ in column_roles(study_config)], is_worth_searching)


def _refuse_keys_that_need_all_rows(study_config: RowStudyKeys, stream: TableStream) -> None:
    for key, value in study_config.select_keys("case", "events", "count").items():
        if value:
            reason = "would not keep the counts" if key == "count" else "would separate the rows of one case"
            raise InputError(
                f"{key}: the table has {len(stream):,} rows, which is over data.max_rows. It cannot be sampled, "
                f"because a sample {reason}. Raise max_rows if the table fits in memory, or export fewer rows."
            )


def _sampling_design(study_config: RowStudyKeys, first_batch: Table) -> SamplingDesign:
    """Return how to stratify the sample. It is tried on the first batch, so that a fault shows before a long read."""
    where = study_config.where
    with prefix_errors("target"):
        target = first_batch.resolve(study_config.target)
        is_numeric = not study_config.has_class_target and first_batch.kind(target) == "number"
    if where:
        with prefix_errors("where"):
            parse_expression(where).mask(first_batch)
    costs = list(_readable_expressions(first_batch, _nested_texts(dict(study_config.costs or ()))))
    weights = list(_readable_expressions(first_batch, _nested_texts(study_config.weight)))
    stratify = partial(_stratify, target=target, is_numeric=is_numeric, where=where, costs=costs, weights=weights)
    with prefix_errors("data"):
        stratify(first_batch)
    expression_columns = [name for text in (where, *costs, *weights) for name, _ in mentioned_columns("", text)]
    return SamplingDesign(stratify, make_column_filter([target, *expression_columns]), first_batch.describe_reading())


def _nested_texts(config_value: object) -> Iterator[str]:
    """Yield the texts in a config value, searching nested dictionaries too."""
    if isinstance(config_value, dict):
        for nested_value in config_value.values():
            yield from _nested_texts(nested_value)
    elif isinstance(config_value, str):
        yield config_value


def _readable_expressions(table: Table, texts: Iterable[str]) -> Iterator[str]:
    """Yield the expressions whose columns are all in the table."""
    for text in texts:
        with suppress(InputError):  # The fault is reported later, under the expression's own key.
            for name in referenced_columns(table, text):
                table.resolve(name)
            yield text


def _stratify(
    batch: Table, *, target: str, is_numeric: bool, where: str | None, costs: Sequence[str], weights: Sequence[str]
) -> Strata:
    """Return the strata of a batch of rows. Those that fail `where` go in a last stratum, whose label is None."""
    if where is None:
        return _stratify_by_target(batch, target, costs, weights, is_numeric=is_numeric)
    meets_condition = parse_expression(where).mask(batch)
    strata = _stratify_by_target(batch.take(meets_condition), target, costs, weights, is_numeric=is_numeric)
    codes = np.full(len(batch), len(strata.labels))
    codes[meets_condition] = strata.codes
    stakes = np.zeros(len(batch))
    if strata.stakes is not None:
        stakes[meets_condition] = strata.stakes
    return Strata([*strata.labels, None], codes, stakes)


def _stratify_by_target(
    table: Table, target: str, costs: Sequence[str], weights: Sequence[str], *, is_numeric: bool
) -> Strata:
    """Return each row's stratum and its *stake*, which raises its probability of being sampled.

    The stratum is the class, or the sign of a numeric target, so that a rare claim counts as a rare class. The stake is
    the product of the row's weight, its summed absolute costs and the size of a numeric target, where it has those.
    """
    stake_factors: list[Floats] = [evaluate_column_or_expression(table, text) for text in weights]
    if costs:
        stake_factors.append(np.sum([np.abs(evaluate_column_or_expression(table, text)) for text in costs], axis=0))
    labels: list[str | None]
    if is_numeric:
        values = table.numbers(target)
        labels = ["-", "0", "+", ""]
        codes = np.nan_to_num(np.sign(values) + 1, nan=labels.index("")).astype(np.int16)
        stake_factors.append(np.abs(values))
    else:
        target_labels = table.labels(target)
        max_labels = 10 * limits.MAX_CLASSES
        if len(target_labels.categories) > max_labels:
            raise InputError(
                f"{target!r} has over {max_labels:,} different values. Name a target that has only a few classes."
            )
        labels = ["", *map(label_key, target_labels.categories)]
        codes = target_labels.codes.astype(np.int16) + 1  # A blank has the code −1, so it gets the empty label.
    stakes = np.prod(stake_factors, axis=0) if stake_factors else None
    return Strata(labels, codes, stakes)
