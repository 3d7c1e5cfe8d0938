"""Which rows make one case, and how the split and the predictions pass between rows and cases.

With the key `case`, a case is the rows that agree in some columns, such as the items of an order. With `events`, the
rows of each machine or customer form a *timeline*. Each run of positive rows in it is one case, and its negative rows
are cut into *stretches* of a fixed duration, each of which is a case too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from report.config.rows import SHUFFLED_PREFIX, EventKeys, RowStudyKeys
from report.data import Table
from report.dataset.periods import to_days
from report.dataset.split import Split
from report.dataset.targets import Target
from report.errors import InputError, prefix_errors
from report.predictions import OptionSpec, Predictions, Rows, StudySpec, concatenate_rows
from report.predictions.cases import CASE_COLUMN, combine_cases, factorize_keys, first_row_indices, max_by_case
from report.results import EventDefinition
from report.stats.arrays import Array, Floats, is_missing

RANK_COLUMN = "rank"
"""The extra column of `Rows` that orders the rows by their content, until they are combined into cases."""
# If positive cases have this many times the rows of negative ones, the highest of random scores tells them apart. It
# is a judgement, and is low because a needless control only adds a baseline.
_MIN_SIZE_RATIO_FOR_CONTROL = 1.05
# This keeps rounding error from putting a row that lies exactly on a boundary into the earlier stretch.
_BOUNDARY_TOLERANCE = 1e-9


def resolve_events(table: Table, event_config: EventKeys) -> EventDefinition:
    """Return the record of the `events` key, with a duration converted to days. A number is in the column's unit."""
    in_units_of_days = table.times_as_written(event_config.time).dtype.kind == "M"
    if isinstance(event_config.every, timedelta):
        every = event_config.every / timedelta(days=1)
        in_units_of_days = True
    else:
        every = event_config.every
    return EventDefinition(by=event_config.by, time=event_config.time, every=every, days=in_units_of_days)


def case_codes(table: Table, study_config: RowStudyKeys, truth: Array) -> Array | None:
    """Return the code of each row's case, from 0 in order of appearance, or None if each row is a case.

    An error's message starts with the config key at fault.
    """
    if study_config.events:
        with prefix_errors("events"):
            return _event_case_codes(table, resolve_events(table, study_config.events), truth)
    if study_config.case:
        with prefix_errors("case"):
            return case_codes_by_columns(table, study_config.case)
    return None


def case_codes_by_columns(table: Table, columns: Sequence[str]) -> Array:
    """Return one code for all the rows that agree in these columns. A row with a blank in any gets its own code."""
    label_codes = [table.labels(name).codes for name in columns]
    has_blank = np.min(label_codes, axis=0) < 0
    unique_if_blank = np.where(has_blank, np.arange(len(table)), -1)
    return factorize_keys(*label_codes, unique_if_blank)


def read_timelines(table: Table, events: EventDefinition) -> tuple[Array, Floats]:
    """Return the code of each row's timeline, and its time as a number. Raise an `InputError` if either is blank."""
    timeline_codes = table.labels(events.by).codes if events.by else np.zeros(len(table), dtype=np.int8)
    if events.days:
        times = to_days(table.with_numbers_as_dates([events.time]).times(events.time))
    else:
        times = to_days(table.times_as_written(events.time))
    for name, is_blank in ((events.by, timeline_codes < 0), (events.time, np.isnan(times))):
        if is_blank.any():
            row = table.row_number(int(is_blank.argmax()))
            raise InputError(f"{name!r} is blank in row {row}. Fill it in, or leave such rows out with the key where.")
    return timeline_codes, times


def _event_case_codes(table: Table, events: EventDefinition, truth: Array) -> Array:
    """Return a code for each run of positive rows, each stretch of negative rows, and each unlabelled row."""
    timeline_codes, times = read_timelines(table, events)
    labelled = np.flatnonzero(~is_missing(truth))
    order = labelled[np.lexsort((truth[labelled], times[labelled], timeline_codes[labelled]))]
    sorted_times = times[order]
    is_positive = truth[order] == 1

    starts_timeline = np.diff(timeline_codes[order], prepend=-1) != 0
    changes_class = np.diff(is_positive, prepend=False)
    run_codes = np.cumsum(starts_timeline | changes_class) - 1
    time_into_run = sorted_times - sorted_times[first_row_indices(run_codes)][run_codes]
    stretch_numbers = np.where(is_positive, 0, np.floor(time_into_run / events.every + _BOUNDARY_TOLERANCE))

    codes = -1 - np.arange(len(table))  # The unlabelled rows keep these, which are all different.
    codes[order] = factorize_keys(run_codes, stretch_numbers)
    return factorize_keys(codes)


def measure_case_sizes(rows: Rows) -> tuple[float, int]:
    """Return the mean number of rows in a labelled case, and the number in a stretch that is not cut short.

    The latter is taken to be the size of case that accounts for the most negative rows.
    """
    _, labelled_sizes = np.unique(rows[CASE_COLUMN][rows.truth >= 0], return_counts=True)
    _, negative_sizes = np.unique(rows[CASE_COLUMN][rows.truth == 0], return_counts=True)
    n_rows_by_size = np.bincount(negative_sizes, weights=negative_sizes)
    return float(labelled_sizes.mean()), int(n_rows_by_size.argmax())


def fill_missing_within_cases(rows: Rows, target: Target) -> Rows:
    """Return the rows with each missing class, output or cost replaced by the highest in the same case.

    So neither a case nor its positive row is dropped for lacking what another of its rows has. Rows with a numeric
    target are returned as they are.
    """
    if CASE_COLUMN not in rows.extra_columns or not target.classes:
        return rows
    cases = rows[CASE_COLUMN]

    def fill(values: Array) -> Array:
        return np.where(is_missing(values), max_by_case(values, cases)[cases], values)

    return replace(
        rows,
        truth=fill(rows.truth),
        outputs={name: fill(output) for name, output in rows.outputs.items()},
        costs={text: fill(amounts) for text, amounts in rows.costs.items()},
    )


def expand_split_to_rows(case_split: Split, cases: Array) -> Split:
    """Return the split of the rows in which each row is on the side, and in the fold, of its case."""
    development_position = np.full(cases.max() + 1, -1)
    development_position[case_split.development] = np.arange(len(case_split.development))
    development_rows = np.flatnonzero(development_position[cases] >= 0)
    test_rows = np.flatnonzero(np.isin(cases, case_split.test))
    case_positions = development_position[cases[development_rows]]
    return Split(development_rows, test_rows, tuple(case_folds[case_positions] for case_folds in case_split.folds))


def combine_predictions_by_case(predictions: Predictions, seed: int) -> Predictions:
    """Return the predictions with one row for each case, and with shuffled controls where they are needed.

    A case takes the highest score of its rows, so even noise looks predictive if the number of rows tells the outcome.
    A *shuffled control* is a baseline that shows this: an option's own outputs, assigned to the rows at random.
    """
    spec = predictions.spec
    if CASE_COLUMN not in predictions.test.extra_columns:
        return predictions
    controlled_names = _options_needing_control(predictions.test, spec)
    rng = np.random.default_rng([seed, 3])  # The 3 keeps these draws apart from those of the split.

    def combine(rows: Rows) -> Rows:
        subsets = _split_by_repeat(rows)
        return concatenate_rows(
            [combine_cases(_add_shuffled_outputs(subset, controlled_names, rng), spec) for subset in subsets]
        )

    if len(predictions.development):
        development = combine(predictions.development)
    else:
        development = combine(predictions.test).take(slice(0))  # This has no rows, but the right columns.
    test = combine(predictions.test)

    controls = {}
    for name, entry in spec.options.items():
        if name in controlled_names:
            inherited = entry.model_dump(include={"output", "fixed", "reversed"})
            controls[SHUFFLED_PREFIX + name] = OptionSpec(role="baseline", control=True, **inherited)
    return Predictions(spec.replace(options=spec.options | controls), development, test)


def _split_by_repeat(rows: Rows) -> Iterator[Rows]:
    """Yield the rows of each outer fold and repeat in turn, since a case appears once in each."""
    keys = [codes for codes in (rows.outer, rows.repeat) if codes is not None]
    subset_codes = factorize_keys(*keys) if keys else np.zeros(len(rows), dtype=np.int8)
    for code in range(subset_codes.max(initial=0) + 1):
        yield rows.take(subset_codes == code)


def _add_shuffled_outputs(rows: Rows, names: list[str], rng: np.random.Generator) -> Rows:
    """Return the rows with a shuffled copy of each named option's output, and without the column of ranks."""
    # Sorted outputs go to sorted rows, so that the control does not depend on the order of the table.
    sorted_positions = np.argsort(np.argsort(rows[RANK_COLUMN]))
    controls = {
        SHUFFLED_PREFIX + name: shuffle_output(np.sort(rows.outputs[name]), rng)[sorted_positions] for name in names
    }
    other_columns = {key: values for key, values in rows.extra_columns.items() if key != RANK_COLUMN}
    return replace(rows, outputs=rows.outputs | controls, extra_columns=other_columns)


def shuffle_output(output: Array, rng: np.random.Generator) -> Array:
    """Return an output's known values in random order, repeated as needed to give every row one."""
    known_values = output[~is_missing(output)]
    return np.resize(rng.permutation(known_values), len(output))


def _options_needing_control(rows: Rows, spec: StudySpec) -> list[str]:
    """Return the options that get a shuffled control: one for each type of output and fixed policy."""
    cases = factorize_keys(rows[CASE_COLUMN])
    if not _case_size_predicts_outcome(rows, cases, spec):
        return []
    names = list(spec.models)
    if spec.incumbent:
        names.append(spec.incumbent)
    first_of_each_type: dict[object, str] = {}
    for name in names:
        output = rows.outputs[name]
        if is_missing(output).all():
            continue
        # A score that is the same on all the rows of a case gains nothing from taking the highest.
        if spec.classes and not (max_by_case(output, cases)[cases] > output).any():
            continue
        entry = spec.options[name]
        first_of_each_type.setdefault((entry.fixed, entry.output), name)
    return list(first_of_each_type.values())


def _case_size_predicts_outcome(rows: Rows, cases: Array, spec: StudySpec) -> bool:
    sizes = np.bincount(cases)
    if not spec.classes:  # A numeric target is summed, so it grows with any difference in size.
        return bool(np.ptp(sizes))
    is_positive = max_by_case(rows.truth, cases) == 1
    if is_positive.all() or not is_positive.any():
        return False
    return bool(sizes[is_positive].mean() >= _MIN_SIZE_RATIO_FOR_CONTROL * sizes[~is_positive].mean())
