"""Screening the models of a large table on a sample, so that only those that may win are fitted on all its rows.

Each model is fitted on two sizes of sample. One that is clearly behind on the larger is given the benefit of its
learning curve: its gain between the two is extended to the whole table as if it never slowed, which is optimistic. If
it would lose even then, it is no *contender*. This follows Mohr and van Rijn, "Fast and informative model selection
using learning curve cross-validation" (2023). No test row is used.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from report.dataset.split import Split
from report.errors import InputError
from report.models.cross_validation import Dataset, cross_validate
from report.models.runner import Job, Runner
from report.predictions import Predictions, Rows, StudySpec
from report.predictions.cases import CASE_COLUMN
from report.stats.arrays import Array, Floats, sample_indices

# The sizes are judgements. The sample has at least this many rows, and this share of the training rows.
_MIN_SAMPLE_ROWS = 15_000
_MIN_SAMPLE_SHARE = 0.05
# It is also large enough to hold this many rows of the rarest class, or this many that differ from the commonest value.
_MIN_RARE_ROWS = 1000
# Screening saves too little unless the training rows are this many times the sample.
_MIN_SIZE_RATIO = 3
# The smaller sample is the larger one divided by this, and the models are compared on this multiple of the larger one.
_SIZE_STEP = 4
_HELD_OUT_MULTIPLE = 2
# A model must be behind by this many standard errors.
_MIN_Z = 2


def screening_sample_size(dataset: Dataset, spec: StudySpec) -> int | None:
    """Return the number of rows to screen on, or None if the table is too small or its split does not allow it."""
    development = dataset.splits[0].development
    if dataset.has_outer_folds or dataset.treatments is not None or len(development) < _MIN_SAMPLE_ROWS:
        return None
    _, counts = np.unique(dataset.truth[development], return_counts=True)
    n_rare = counts.min() if spec.classes else len(development) - counts.max()
    size = max(_MIN_SAMPLE_ROWS, len(development) * max(_MIN_SAMPLE_SHARE, _MIN_RARE_ROWS / max(n_rare, 1)))
    return round(size) if len(development) >= _MIN_SIZE_RATIO * size else None


def list_candidates(jobs: list[Job], spec: StudySpec) -> dict[str, Job]:
    """Return a job of each model that may be screened out, or nothing if there are too few of them to compare.

    A baseline always gets all the rows, and so does a model that needs one as its fallback.
    """
    candidates = {
        job.name: job
        for job in jobs
        if not job.recipe.fitted and spec.options[job.name].role == "model" and not spec.fallback(job.name)
    }
    return candidates if len(candidates) > 1 else {}


def screen_models(
    dataset: Dataset,
    jobs: list[Job],
    rows: Rows,
    spec: StudySpec,
    runner: Runner,
    finish: Callable[[Predictions], Predictions],
    size: int,
) -> list[Job]:
    """Return the jobs, with those of each model that is no contender limited to a sample of their training rows.

    `finish` turns the fits' predictions into those that can be priced. `size` is the number of rows in the sample.
    """
    candidates = list_candidates(jobs, spec)
    if not candidates:
        return jobs
    with suppress(InputError):  # A model may refuse a sample that lacks something. All the rows will tell.
        sample_dataset, sample_rows = _draw_sample(dataset, rows, size, seed=jobs[0].recipe.seed)
        options = {name: spec.options[name] for name in candidates}
        sample_spec = spec.replace(options=options, incumbent=None, repeats=1)

        def costs_when_fitted_on(n_rows: int) -> dict[str, Floats]:
            sample_jobs = [
                Job(name, job.recipe, job.features, (0,), max_training_rows=n_rows) for name, job in candidates.items()
            ]
            label = f"Comparing the models on {n_rows:,} rows"
            predictions = cross_validate(
                sample_dataset, sample_jobs, sample_rows, sample_spec, runner, label
            ).predictions
            return spec.task.tuned_row_costs(finish(predictions).test, sample_spec)

        n_steps = math.log(len(dataset.splits[0].development) / size, _SIZE_STEP)
        losers = _find_losers(costs_when_fitted_on(size // _SIZE_STEP), costs_when_fitted_on(size), n_steps)
        return [replace(job, max_training_rows=size) if job.name in losers else job for job in jobs]
    return jobs


def _draw_sample(dataset: Dataset, rows: Rows, size: int, *, seed: int) -> tuple[Dataset, Rows]:
    """Return a small dataset whose test rows come from the last fold, and whose training rows from that fold's."""
    last_fold = int(dataset.splits[0].folds[0].max())
    train, held_out = dataset.train_and_held_out((0, 0, last_fold))
    train = train[sample_indices(len(train), size, seed)]
    are_decided_together = rows.batch is not None or CASE_COLUMN in rows.extra_columns
    if not are_decided_together:
        held_out = held_out[sample_indices(len(held_out), _HELD_OUT_MULTIPLE * size, seed)]

    positions: Array = np.concatenate([train, held_out])
    split = Split(np.arange(len(train)), np.arange(len(train), len(positions)), folds=())
    frame = dataset.frame.iloc[positions]
    sample = Dataset(frame, dataset.truth[positions], dataset.constraints.take(positions), (split,))
    return sample, rows.select_options().take(positions)


def _find_losers(small_costs: dict[str, Floats], costs: dict[str, Floats], n_steps: float) -> set[str]:
    """Return the models that are clearly behind the best, and would still be after `n_steps` more of their last gain.

    The dictionaries hold each row's cost under each model, when it is fitted on the smaller sample and on the larger.
    """
    best_costs = min(costs.values(), key=np.sum)
    losers = set()
    for name, row_costs in costs.items():
        excess = row_costs - best_costs
        is_behind = excess.mean() > _MIN_Z * excess.std() / math.sqrt(len(excess))
        last_gain = small_costs[name].mean() - row_costs.mean()
        if is_behind and n_steps * last_gain < excess.mean():
            losers.add(name)
    return losers
