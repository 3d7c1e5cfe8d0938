"""Choosing a study's split: the one that the config asks for, or the one that its rows call for.

A split divides the rows into test rows and *development rows*, which are those for training and validation, and cuts
the development rows into folds. A *test setting* says which rows are tested: a share, an expression, or "cross", which
tests every row once, in one split for each outer fold. Those splits are usually *cross-fitted*: they have no folds of
their own, and their choices are made on the predictions for the other outer folds.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pandas as pd

from report import limits
from report.config.rows import RowStudyKeys, ValidationKeys
from report.dataset.groups import group_duplicates
from report.dataset.option_inputs import note_unusable_options
from report.dataset.split import Split, SplitConstraints, assign_folds, choose_test_rows, make_split
from report.errors import InputError, Problems, prefix_errors
from report.models.runner import count_fits
from report.planning.gather import TableCases
from report.planning.split_description import describe_split
from report.results import ValidationMethod
from report.stats.arrays import Array

# This is longer than any calendar, and still fits in 64 bits as microseconds.
_MAX_GAP_DAYS = 1e6
# The split keeps batches whole if there are at least this many. It is a judgement: with fewer, each batch is so large
# that a part of it can stand for the whole.
_MIN_WHOLE_BATCHES = 10
# From these numbers of rows on, fewer folds are the default. They are judgements of when a model that has seen two
# thirds or half of the training rows is much like one that has seen them all.
_MIN_ROWS_BY_FOLDS = {3: 50_000, 2: 200_000}
_ROWS_PER_RARE_ROW = 20
# A quarter is the convention, and the default of scikit-learn's `train_test_split`.
_DEFAULT_TEST_SHARE = 0.25
# Up to this many undated rows, every row is tested by default. It is a judgement: half of a longer table is enough
# for a test, and choosing a policy for each fold would take noticeable time.
_MAX_ROWS_TO_CROSS_TEST = 100_000
# The same where models are fitted. On longer tables the seed seldom changes the advice (docs/method/simulations.md).
_MAX_ROWS_TO_CROSS_FIT = 20_000


@dataclass(frozen=True)
class SplitCases:
    """A study's cases, together with their split."""

    cases: TableCases
    constraints: SplitConstraints
    """The classes, groups and times that the split respects."""
    splits: list[Split]
    """The one split or, with `test = "cross"`, one for each outer fold."""
    method: ValidationMethod
    """The description of the split in the results."""
    n_fits: int
    """An upper bound on the number of fits."""

    def test_positions(self) -> Array:
        """Return the positions of all the rows that are tested."""
        if len(self.splits) == 1:
            return self.splits[0].test
        return np.concatenate([outer_split.test for outer_split in self.splits])

    def development_positions(self) -> Array:
        """Return the positions of the rows that serve only for development. With `test = "cross"` there are none."""
        development = self.splits[0].development
        return development[:0] if self.method.split == "cross" else development


def choose_split(study_config: RowStudyKeys, cases: TableCases, seed: int) -> SplitCases:
    """Return the cases with their split. `cases` must have one row for each case.

    A split by time that the config did not ask for is given up if it fails, or leaves too little to learn from.
    So is a test of every row, which fails where a fold would lack a class or a score that it needs.
    """
    split_rule = cases.split_rule
    if split_rule.by_time and not study_config.validation.time:
        with suppress(InputError):
            test_setting = _choose_test_setting(study_config.validation, cases)
            split_by_time = _make_split(study_config, cases, test_setting, seed)
            if _is_learnable(split_by_time):
                return split_by_time
        split_rule = replace(split_rule, by_time=False, by_group=bool(split_rule.group), alternative_times=())
    cases = replace(cases, split_rule=split_rule)
    if _suits_cross_test(study_config.validation, cases):
        with suppress(InputError):
            return _make_split(study_config, cases, "cross", seed)
    return _make_split(study_config, cases, _choose_test_setting(study_config.validation, cases), seed)


def _suits_cross_test(validation: ValidationKeys, cases: TableCases) -> bool:
    """Return whether to test every row by default, in place of holding some out. No outcome plays a part in this.

    Dated rows keep their two sides, which the check for drift compares. So does a config that asks for repeats or for
    "leave_one_out", since these divide the rows that a hold-out leaves. And so do batches, whose places are shared out
    too roughly among the few rows of a fold.
    """
    if cases.split_rule.test_expression or validation.test or _choose_test_setting(validation, cases) == 1:
        return False
    is_dated = cases.split_rule.time is not None or cases.rows.time is not None
    if is_dated or validation.rules_out_time_split or cases.rows.batch is not None:
        return False
    return len(cases.rows) <= (_MAX_ROWS_TO_CROSS_FIT if cases.fits_models else _MAX_ROWS_TO_CROSS_TEST)


def _is_cross_fitted(validation: ValidationKeys, cases: TableCases, test_setting: float | str) -> bool:
    """Return whether the choices for each outer fold are made on the predictions for the others.

    That takes one fit for each fold, as in Tsamardinos, Greasidou and Borboudakis (2018). Otherwise each outer fold
    has a cross-validation of its own. Repeats need that, since they draw its folds again. An experiment keeps it too,
    because its effects are too faint to bear the wider interval that cross-fitting calls for.
    """
    return test_setting == "cross" and validation.repeats == 1 and not cases.spec.task.is_randomised


def _is_learnable(split_by_time: SplitCases) -> bool:
    """Return whether the oldest rows and the test rows each have two rows and, in a classification, two classes.

    The oldest rows are all that the first fold learns from. In an experiment, this must hold within each arm.
    """
    rows = split_by_time.cases.rows
    spec = split_by_time.cases.spec
    first_split = split_by_time.splits[0]
    oldest = first_split.development[first_split.folds[0] < 0]
    treatments = spec.task.treatments(rows)
    if treatments is None:
        treatments = np.zeros(len(rows))
    for positions in (oldest, first_split.test):
        for arm in np.unique(treatments):
            truth = rows.truth[positions[treatments[positions] == arm]]
            if len(truth) < 2 or (spec.classes and truth.min() == truth.max()):
                return False
    return True


def _make_split(study_config: RowStudyKeys, cases: TableCases, test_setting: float | str, seed: int) -> SplitCases:
    """Return the cases split as their `split_rule` says. Raise `InputError` if that split cannot be used."""
    validation = _with_default_folds(study_config.validation, cases)
    duplicate_groups = _group_duplicate_rows(validation, cases, seed)
    groups = _groups_to_keep_whole(cases) if duplicate_groups is None else duplicate_groups
    # Confidence intervals go by `rows.group`, so copies should share a group there too. But a group column that the
    # split ignores was not merged into `duplicate_groups`, and is kept as it is.
    if duplicate_groups is not None and (cases.split_rule.by_group or not cases.split_rule.group):
        cases = replace(cases, rows=replace(cases.rows, group=duplicate_groups))

    n_fits = _count_fits_within_limits(cases, validation, test_setting, groups)
    with prefix_errors("validation"):
        constraints = _make_constraints(cases, validation, groups)
        splits = _draw_splits(cases, constraints, validation, test_setting, seed)
    _check_splits(study_config, cases, splits)
    method = describe_split(study_config, cases, splits, test_setting)
    return SplitCases(cases, constraints, splits, method.replace(copies=duplicate_groups is not None), n_fits)


def _choose_test_setting(validation: ValidationKeys, cases: TableCases) -> float | str:
    """Return the test setting of the config or the table, or else the usual one for this kind of study.

    A share of 1 tests every row and leaves none for development. Where no model is fitted, that is the default if
    no option has a policy, such as a threshold, to tune, or if the target's `default_test_share` is 1.
    """
    stated_setting = cases.split_rule.test_expression or validation.test
    if stated_setting:
        return stated_setting
    nothing_to_tune = all(option.fixed or option.output == "label" for option in cases.spec.options.values())
    if not cases.fits_models and (nothing_to_tune or cases.target.default_test_share == 1):
        return 1.0
    # A treatment effect is small, so it takes every row to measure it.
    if cases.spec.task.is_randomised and not cases.split_rule.by_time and validation.folds != "leave_one_out":
        return "cross"
    return _DEFAULT_TEST_SHARE if cases.fits_models else cases.target.default_test_share


def _with_default_folds(validation: ValidationKeys, cases: TableCases) -> ValidationKeys:
    """Return the keys with fewer folds if models are fitted on a large table, and the config does not say how many.

    Folds by time stay, since fewer would leave more of the history unvalidated.
    """
    leaves_it_open = "folds" not in validation.model_fields_set and validation.test != "cross"
    if not (leaves_it_open and validation.screen and cases.fits_models) or cases.split_rule.by_time:
        return validation
    n_rows = len(cases.rows)
    if cases.spec.classes:  # A rare class makes a table smaller than it looks.
        class_sizes = np.bincount(cases.rows.truth)
        n_rows = min(n_rows, _ROWS_PER_RARE_ROW * int(class_sizes[class_sizes > 0].min()))
    fewer_folds = [n_folds for n_folds, min_rows in _MIN_ROWS_BY_FOLDS.items() if n_rows >= min_rows]
    return validation.model_copy(update={"folds": min(fewer_folds)}) if fewer_folds else validation


def _group_duplicate_rows(validation: ValidationKeys, cases: TableCases, seed: int) -> Array | None:
    """Return groups that keep the copies of a row on one side, or None if the split need not do that.

    Otherwise a model that is fitted here could be tested on a row that it has learnt. The groups include those that
    the split goes by anyway.
    """
    if not cases.fits_models or cases.split_rule.by_time or validation.group is False:
        return None
    groups = cases.rows.group if cases.split_rule.by_group else None
    return group_duplicates(cases.features.frame, cases.rows.truth, groups, seed)


def _groups_to_keep_whole(cases: TableCases) -> Array | None:
    """Return the codes of the rows' groups if the split goes by them, or else those of many batches, or None."""
    split_rule = cases.split_rule
    if split_rule.by_group and cases.rows.group is not None:
        return cases.rows.group
    batch = cases.rows.batch
    if batch is None or split_rule.by_time or split_rule.test_expression:
        return None
    n_batches = batch.max() + 1
    return batch if n_batches >= _MIN_WHOLE_BATCHES else None


def _count_fits_within_limits(
    cases: TableCases, validation: ValidationKeys, test_setting: float | str, groups: Array | None
) -> int:
    """Return an upper bound on the number of fits, and refuse a study that is too large before any split is made."""
    n_rows = len(cases.rows)
    n_units = n_rows if groups is None else len(np.unique(groups))  # A unit is a row or a group: what a fold holds.
    if validation.folds == "leave_one_out":
        n_test_units = 0 if isinstance(test_setting, str) else int(test_setting * n_units)
        n_folds = n_units - n_test_units
    else:
        n_folds = min(n_units, validation.folds)
    n_splits = n_folds if test_setting == "cross" else 1
    n_stored_rows = n_splits * validation.repeats * n_rows
    if n_stored_rows > max(limits.MAX_COPIED_ROWS, n_rows):
        raise InputError(
            f"validation: its folds and repeats would store {n_stored_rows:,} rows in all, "
            f"and at most {limits.MAX_COPIED_ROWS:,} are allowed. Use fewer folds or repeats."
        )
    fits_per_split = 1  # This is the fit on all development rows.
    if not _is_cross_fitted(validation, cases, test_setting):
        fits_per_split += validation.repeats * n_folds
    return count_fits(cases.recipes.values(), n_splits * fits_per_split)


def _make_constraints(cases: TableCases, validation: ValidationKeys, groups: Array | None) -> SplitConstraints:
    """Return what the split must respect. Dates, and the gap between them, are given in microseconds."""
    rows = cases.rows
    strata = rows.truth if cases.spec.classes else np.zeros(len(rows), dtype=np.int8)
    times = cases.split_times if cases.split_rule.by_time else None
    if times is not None and rows.batch is not None:
        times = _align_times_to_batches(times, rows.batch)
    gap = validation.gap or 0
    if times is not None and times.dtype.kind == "M":
        return SplitConstraints(strata, groups, times.astype("datetime64[us]").view(np.int64), gap_in_microseconds(gap))
    if isinstance(gap, timedelta):
        raise InputError(
            f"gap is a duration, but {validation.time!r} holds numbers, not dates. "
            "Give the gap as a number, in that column's units."
        )
    return SplitConstraints(strata, groups, times, gap)


def gap_in_microseconds(gap: timedelta | float) -> int:
    """Return a gap between dates, which is a duration or a number of days, in microseconds."""
    duration = gap if isinstance(gap, timedelta) else timedelta(days=min(gap, _MAX_GAP_DAYS))
    return duration // timedelta(microseconds=1)


def _align_times_to_batches(times: Array, batch_of_row: Array) -> Array:
    """Return the start of each row's batch, so that every cut falls between two batches.

    If the batches are few, or overlap in time, the times are returned as they are.
    """
    batch_spans = pd.Series(times).groupby(batch_of_row).agg(["min", "max"])
    starts, ends = batch_spans.sort_values("min").to_numpy().T
    if len(batch_spans) >= _MIN_WHOLE_BATCHES and (starts[1:] > ends[:-1]).all():
        return batch_spans["min"].to_numpy()[batch_of_row]
    return times


def _draw_splits(
    cases: TableCases, constraints: SplitConstraints, validation: ValidationKeys, test_setting: float | str, seed: int
) -> list[Split]:
    """Return the test rows, the development rows and the folds of each split."""
    # The test rows have a generator of their own, so that neither folds nor repeats redraw them.
    test_rng, fold_rng = np.random.default_rng(seed).spawn(2)
    n_folds = None if validation.folds == "leave_one_out" else validation.folds
    if test_setting == "cross":
        outer_fold_of_row = assign_folds(constraints, n_folds, test_rng)
        test_masks = [outer_fold_of_row == fold for fold in np.unique(outer_fold_of_row)]
    elif cases.is_test is not None:
        test_masks = [cases.is_test]
    else:
        test_masks = [choose_test_rows(constraints, float(test_setting), test_rng)]
    n_repeats = 0 if _is_cross_fitted(validation, cases, test_setting) else validation.repeats
    return [
        make_split(constraints, is_test, fold_rng, n_folds=n_folds, n_repeats=n_repeats, fits_models=cases.fits_models)
        for is_test in test_masks
    ]


def _check_splits(study_config: RowStudyKeys, cases: TableCases, splits: list[Split]) -> None:
    """Raise `InputError` if the study cannot be evaluated on these splits."""
    truth = cases.rows.truth
    classes = cases.spec.classes
    if classes and truth.min() == truth.max():
        raise InputError(
            f"target: once incomplete rows are left out, all the rows are {classes[truth[0]]!r}. "
            "A classification needs two classes."
        )
    for outer_split in splits:
        _check_development_rows(cases, outer_split)
        _check_scores_on_both_sides(study_config, cases, outer_split)
        if cases.spec.prevalence:
            _check_classes_on_both_sides(truth, outer_split)
    problems = Problems()
    note_unusable_options(study_config, cases.target, cases.spec, problems, tunes=len(splits[0].development) > 0)
    problems.raise_if_any()


def _check_development_rows(cases: TableCases, outer_split: Split) -> None:
    """Raise `InputError` if groups and times leave no development rows, or too few to fit a model in folds."""
    n_development = len(outer_split.development)
    if n_development == 0 and len(outer_split.test) < len(cases.rows):
        raise InputError(
            "validation: no training data is left, because each remaining row shares a group with a test row or is "
            "not earlier than the test rows. Remove group, time or gap, or pick other test rows."
        )
    has_one_fold = any(len(np.unique(fold_of_row)) < 2 for fold_of_row in outer_split.folds[:1])
    if cases.fits_models and (n_development < 2 or has_one_fold):
        raise InputError(
            f"validation.test: it leaves {n_development:,} rows of training data, "
            'which is too few rows or groups for cross-validation. Lower it, or write "cross" to test every row once.'
        )


def _check_scores_on_both_sides(study_config: RowStudyKeys, cases: TableCases, outer_split: Split) -> None:
    """Raise `InputError` if a column of scores leaves all the development rows, or all test rows, to its fallback."""
    for name in cases.spec.scoring_options:
        lacks_score = cases.spec.fallback_mask(name, cases.rows) if name in cases.rows.outputs else None
        if lacks_score is None:
            continue
        for side, positions in (("training", outer_split.development), ("test", outer_split.test)):
            if len(positions) and lacks_score[positions].all():
                raise InputError(
                    f"{study_config.option_key(name)}: it has no score on any of the {len(positions):,} {side} rows. "
                    "Fill some in, or pick other test rows."
                )


def _check_classes_on_both_sides(truth: Array, outer_split: Split) -> None:
    """Raise `InputError` if one side has a single class, and so cannot be reweighted to a stated prevalence."""
    for positions in (outer_split.development, outer_split.test):
        if len(positions) and truth[positions].min() == truth[positions].max():
            raise InputError(
                "prevalence: the training data or the test data has one class only, "
                "so it cannot be reweighted to this prevalence. Use more rows."
            )
