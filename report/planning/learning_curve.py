"""The fits behind a learning curve: one model on all of each fold's training rows, then on half, a quarter and so on.

scikit-learn's `learning_curve` does not serve, since it takes groups apart and cannot choose a policy for each size.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from report.dataset.split import Split, choose_test_rows
from report.errors import InputError
from report.models.cross_validation import Dataset, predict_held_out
from report.models.recipes import Recipe
from report.models.runner import Job, Runner, count_fits
from report.predictions import Rows, StudySpec, concatenate_rows
from report.predictions.cases import CASE_COLUMN, combine_cases
from report.predictions.rows import reweight_to_prevalence
from report.stats.arrays import Array

# These are judgements. Five sizes show the shape of the curve, and together take twice the work of the largest.
_N_SIZES = 5
_MAX_FOLDS = 5
_MIN_TRAINING_ROWS = 20
# A few large groups cannot be halved, and the curve ends where the share is further than this from a half.
_MAX_ERROR_OF_HALF = 0.15
# The training cost is measured on about this many of each fit's rows.
_MAX_MEASURED_ROWS = 5000


@dataclass(frozen=True)
class SampleFit:
    """A model's outputs when it is fitted on samples of one size. They have one row for each case."""

    n_cases: int
    """The size of a sample, as a mean over the folds."""
    training: list[Rows]
    """The outputs on its own training rows, fold by fold."""
    validation: Rows
    """The outputs on the rows that the folds hold out."""


def count_learning_curve_fits(dataset: Dataset, recipes: Collection[Recipe]) -> int:
    """Return the most fits that a learning curve takes. Raise `InputError` if there is no model to draw one for."""
    if all(recipe.fitted for recipe in recipes):
        raise InputError(
            "learning_curve: it fits a model again on fewer rows, and this study fits none: its options are columns, "
            "rules or models that are already trained. Add an untrained estimator, or remove learning_curve."
        )
    return max(count_fits([recipe], _N_SIZES * len(_list_folds(dataset))) for recipe in recipes)


def _list_folds(dataset: Dataset) -> list[Split]:
    """Return the training and the held-out rows of up to five of the study's own folds.

    A split by time gives only its last fold, since the earlier ones have far fewer training rows.
    """
    if dataset.has_outer_folds:
        held_out = [outer_split.test for outer_split in dataset.splits]
    else:
        only_split = dataset.splits[0]
        fold_of_row = only_split.folds[0]
        if dataset.constraints.times is not None:
            return [Split(*dataset.train_and_held_out((0, 0, int(fold_of_row.max()))), folds=())]
        held_out = [only_split.development[fold_of_row == fold] for fold in np.unique(fold_of_row)]

    # Further folds are merged into the first five, so that every row is still held out once.
    merged = [np.concatenate(held_out[start::_MAX_FOLDS]) for start in range(min(len(held_out), _MAX_FOLDS))]
    all_rows = np.concatenate(merged)
    return [Split(np.setdiff1d(all_rows, positions), np.sort(positions), folds=()) for positions in merged]


@dataclass(frozen=True)
class SampleFitter:
    """All that is needed to fit any of a study's models on samples of its training rows."""

    dataset: Dataset
    jobs: list[Job]
    rows: Rows
    spec: StudySpec
    rows_are_counts: bool
    """Whether a row's weight is the number of identical cases that it stands for, as with the key `count`."""
    seed: int
    runner: Runner

    def fit(self, name: str) -> list[SampleFit]:
        """Return a model's outputs at up to five sizes, the smallest first. Each sample is half of the next."""
        job = next(job for job in self.jobs if job.name == name)
        rng = np.random.default_rng(self.seed)
        folds = _list_folds(self.dataset)
        fits = []
        for _ in range(_N_SIZES):
            try:
                fits.append(self._fit_folds(job, folds, rng))
            except InputError:  # The sample lacks a class, or has fewer rows than the estimator needs.
                break
            halves = [replace(fold, development=self._sample(fold.development, 0.5, rng)) for fold in folds]
            n_cases = np.mean([self._count_cases(half.development) for half in halves])
            is_about_half = abs(n_cases / fits[-1].n_cases - 0.5) <= _MAX_ERROR_OF_HALF
            if not is_about_half or min(len(half.development) for half in halves) < _MIN_TRAINING_ROWS:
                break
            folds = halves
        return fits[::-1]

    def _sample(self, positions: Array, share: float, rng: np.random.Generator) -> Array:
        """Return a random share of the rows at `positions`, stratified by class and with groups and cases whole."""
        constraints = replace(self.dataset.constraints.take(positions), times=None)
        return np.asarray(positions[choose_test_rows(constraints, share, rng)])

    def _fit_folds(self, job: Job, folds: list[Split], rng: np.random.Generator) -> SampleFit:
        """Fit the job's model once for each fold, and predict the held-out rows and some of the training rows."""
        measured = [
            self._sample(fold.development, min(_MAX_MEASURED_ROWS / len(fold.development), 1), rng) for fold in folds
        ]
        splits = tuple(
            replace(fold, test=np.concatenate([fold.test, positions]))
            for fold, positions in zip(folds, measured, strict=True)
        )
        jobs = [
            Job(job.name, job.recipe, job.features, (index,), threaded=job.threaded) for index in range(len(splits))
        ]
        n_cases = round(np.mean([self._count_cases(fold.development) for fold in folds]))
        label = f"Fitting {job.name} on {n_cases:,} rows"
        outputs = predict_held_out(replace(self.dataset, splits=splits, saved_frames={}), jobs, self.runner, label)

        training = []
        validation = []
        for fold, positions, output in zip(folds, measured, outputs, strict=True):
            validation.append(self._cases_with_output(fold.test, job.name, output[: len(fold.test)]))
            training.append(self._cases_with_output(positions, job.name, output[len(fold.test) :]))
        return SampleFit(
            n_cases=n_cases,
            training=[reweight_to_prevalence(rows, self.spec.prevalence) for rows in training],
            validation=reweight_to_prevalence(concatenate_rows(validation), self.spec.prevalence),
        )

    def _count_cases(self, positions: Array) -> float:
        if CASE_COLUMN in self.rows.extra_columns:
            return len(np.unique(self.rows[CASE_COLUMN][positions]))
        if self.rows_are_counts and self.rows.weight is not None:
            return float(self.rows.weight[positions].sum())
        return len(positions)

    def _cases_with_output(self, positions: Array, name: str, output: Array) -> Rows:
        return combine_cases(replace(self.rows.take(positions), outputs={name: output}), self.spec)
