"""Preparing to fit a model again without some of its features, to see what it would save without them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from report.dataset.split import Split
from report.models.cross_validation import Dataset, list_jobs
from report.models.runner import Job

# A judgement: half of this many rows still give a model whose policy suits the one that is fitted on them all.
_MIN_ROWS_FOR_TWO_FOLDS = 2000


def hold_constant(frame: pd.DataFrame, columns: Collection[str]) -> pd.DataFrame:
    """Return the frame with one value throughout each of these columns, so that nothing can be learnt from them.

    Dropping them would break an estimator that picks its columns by name or by position.
    """
    constants = {}
    for name in columns:
        first_known = int(frame[name].notna().to_numpy().argmax())
        constants[name] = frame[name].iloc[np.full(len(frame), first_known)].set_axis(frame.index)
    return pd.DataFrame(dict(frame.items()) | constants, copy=False)


def plan_fits_without(
    dataset: Dataset, job: Job, columns: Collection[str], max_training_rows: int | None
) -> tuple[Dataset, list[Job]]:
    """Return the data and the jobs that fit the model of `job` without these columns, and predict the same rows."""
    splits = dataset.splits
    if dataset.constraints.times is None:  # Folds by time stay, since merged ones would predict further ahead.
        splits = tuple(map(_with_two_folds, splits))
    reduced = replace(dataset, frame=hold_constant(dataset.frame, columns), splits=splits, saved_frames={})
    jobs = list_jobs(reduced, {job.name: job.recipe}, {job.name: job.features})
    return reduced, [
        replace(fit, keep_estimator=False, is_final=False, max_training_rows=max_training_rows) for fit in jobs
    ]


def _with_two_folds(outer_split: Split) -> Split:
    """Return the split with its folds merged into two, if it has enough rows.

    The folds only serve to choose the policy here, and two fits on half the rows take a quarter of the work of five.
    """
    if len(outer_split.development) < _MIN_ROWS_FOR_TWO_FOLDS:
        return outer_split
    return replace(outer_split, folds=tuple(np.where(folds < 0, folds, folds % 2) for folds in outer_split.folds))
