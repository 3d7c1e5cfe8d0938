"""The account of a study's split that goes into its results."""

import math
from datetime import timedelta
from typing import Any

import numpy as np

from report.config.rows import RowStudyKeys
from report.dataset.small_periods import published_span
from report.dataset.split import Split
from report.planning.gather import TableCases
from report.results import ValidationMethod
from report.results.method import TimeToEvent
from report.stats.time_blocks import covers_few_dates

_DAY = timedelta(days=1)


def describe_split(
    study_config: RowStudyKeys, cases: TableCases, splits: list[Split], test_setting: float | str
) -> ValidationMethod:
    """Return the account of the split and the features that goes into the results."""
    validation = study_config.validation
    rows = cases.rows
    split_rule = cases.split_rule
    scheme = _name_split_scheme(cases, test_setting)
    tests_every_row = scheme == "cross"
    first_split = splits[0]
    n_folds = int(first_split.folds[0].max()) + 1 if first_split.folds else 0
    test_index = slice(None) if tests_every_row else first_split.test
    label_delay = study_config.period.label_delay if study_config.period else None
    time_to_event = study_config.time_to_event_keys
    return ValidationMethod(
        split=scheme,
        expression=str(test_setting) if scheme == "expression" else None,
        where=study_config.where,
        folds=len(splits) if tests_every_row else n_folds,
        cross_fit_stretch=_cross_fit_stretch(cases, len(splits)),
        leave_one_out=validation.folds == "leave_one_out",
        repeats=validation.repeats,
        group=split_rule.group,
        folds_by_group=tests_every_row and split_rule.by_group,
        test_groups=None if rows.group is None else int(np.count_nonzero(np.bincount(rows.group[test_index]))),
        time=split_rule.time,
        too_few_dates=split_rule.too_few_dates if rows.time is None else covers_few_dates(rows.time[test_index]),
        found=list(split_rule.inferred_keys),
        evidence=list(split_rule.evidence),
        gap=validation.gap / _DAY if isinstance(validation.gap, timedelta) else validation.gap,
        label_delay=label_delay / _DAY if label_delay else None,
        protected=cases.spec.protected,
        favourable=cases.spec.favourable,
        weight=study_config.weight,
        case=list(study_config.case),
        events=cases.events,
        time_to_event=TimeToEvent(**dict(time_to_event)) if time_to_event else None,
        features=list(cases.features.frame.columns),
        identifiers=list(cases.features.identifiers),
        infinite=cases.features.infinite_counts,
        interval=_name_interval_method(cases),
        development_span=None if tests_every_row else published_span(rows.time, first_split.development),
        test_span=published_span(rows.time, test_index),
    )


def _cross_fit_stretch(cases: TableCases, n_splits: int) -> float:
    """Return the factor that widens the interval of a fitted model's saving, where its test rows also train it.

    Each fold trains the models that predict the others, so the folds' errors are correlated. This is the correction of
    Nadeau and Bengio ("Inference for the generalization error", 2003): the variance of the mean of k folds is taken
    to be 1/k + 1/(k − 1) times that of one, in place of 1/k. An experiment has `CrossTestDependence` instead.
    """
    if n_splits == 1 or not cases.fits_models or cases.spec.task.is_randomised:
        return 1
    return math.sqrt(1 + n_splits / (n_splits - 1))


def _name_split_scheme(cases: TableCases, test_setting: float | str) -> Any:
    """Return the value of `ValidationMethod.split`, which says how the test rows were chosen."""
    if isinstance(test_setting, str):
        return "cross" if test_setting == "cross" else "expression"
    if test_setting == 1:
        return "all"
    split_rule = cases.split_rule
    if split_rule.by_group and split_rule.by_time:
        return "group_and_time"
    if split_rule.by_group:
        return "group"
    if split_rule.by_time:
        return "time"
    return "stratified" if cases.spec.classes else "shuffled"


def _name_interval_method(cases: TableCases) -> Any:
    """Return the value of `ValidationMethod.interval`: by groups, by the confusion matrix's cells, or by rows."""
    if cases.rows.group is not None:
        return "groups"
    if cases.spec.task.predicts_classes and not cases.spec.expressions:
        return "cells"
    return "rows"
