"""A quick model that measures how much a random split flatters, compared with a split by a group or by a time.

It is a ridge regression on binned features, plus a shrunken mean residual for each value of the column in question.
That second part is how a model recognises a group or a period. It takes some hundredths of a second, and needs only
NumPy, so `init` and `check` can use it without importing scikit-learn.

The constants are judgements. The model need not be good, since it is only compared with itself.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.stats.arrays import Array, Floats
from report.stats.clustering import Clustering, measure_clustering

MAX_ROWS = 4000
MAX_FEATURES = 24
"""With `MAX_ROWS`, this bounds the time of a fit."""

_N_BINS = 6
_MAX_CATEGORIES = 12
_RIDGE_PENALTY = 10
# Each fold is a quarter of the rows, as the default test is.
_N_FOLDS = 4
# A drop in R² below this never counts, however poor the model is.
_MIN_DROP = 0.01


@dataclass(frozen=True)
class SplitScores:
    """The quick model's R² on the same held-out rows, under a random split and under a split by a column."""

    random: float
    by_column: float
    residuals: Clustering
    """How alike the model's errors are within a value of the column."""

    @property
    def drop(self) -> float:
        return self.random - self.by_column

    def drops_by(self, share: float) -> bool:
        """Return whether the split by the column loses this share of the R² under a random split."""
        return self.random > 0 and self.drop >= max(share * self.random, _MIN_DROP)

    def errs_more_by(self, share: float) -> bool:
        """Return whether the split by the column adds this share to the squared error under a random split."""
        return self.random > 0 and self.drop >= max(share * (1 - self.random), _MIN_DROP)


def encode_outcome(truth: Array) -> Floats:
    """Return the outcomes as centred columns: ranks for numbers, or else indicators of the commonest classes."""
    if truth.dtype.kind == "f":
        columns = pd.Series(truth).rank(pct=True).to_numpy()[:, None]
    else:
        # pandas 2 would put classes of equal size in any order.
        counts = pd.Series(truth).value_counts(sort=False).sort_values(ascending=False, kind="stable")
        classes = counts.index.to_numpy()
        columns = truth[:, None] == classes[: 1 if len(classes) == 2 else _MAX_CATEGORIES]
        if len(classes) > 2:  # The classes may be grades, whose order says more than any one of them.
            columns = np.column_stack([pd.Series(truth).rank(pct=True), columns])
    return np.asarray(columns - columns.mean(axis=0))


def strongest_clustering(columns: Floats, codes: Array) -> Clustering:
    """Return the clustering of whichever of the columns is most clearly alike within the codes."""
    clusterings = [measure_clustering(column, codes) for column in columns.T]
    return min(clusterings, key=lambda clustering: (clustering.p_value, -clustering.correlation))


def to_bins(column: pd.Series) -> Array:
    """Return each row's bin, from 0: a quantile of numbers, or a common category. Blanks have their own."""
    if column.dtype.kind == "O":
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        rank_by_size = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        return np.asarray(np.minimum(rank_by_size[codes], _MAX_CATEGORIES))
    codes = pd.factorize(column, sort=True)[0]
    sizes = np.bincount(codes + 1)[1:]
    if len(sizes) > _N_BINS:
        bin_of_code = (np.cumsum(sizes) - sizes / 2) * _N_BINS // sizes.sum()
        codes = np.where(codes < 0, -1, bin_of_code[codes].astype(int))
    return np.asarray(codes + 1)


def explained_share(column: pd.Series, outcome: Floats) -> float:
    """Return the share of the outcome's variance that lies between a column's bins. It ranks the features."""
    bins = to_bins(column)
    sizes = np.maximum(np.bincount(bins), 1)
    between = sum((np.bincount(bins, values) ** 2 / sizes).sum() for values in outcome.T)
    return float(between / ((outcome**2).sum() or 1))


def score_group_split(features: list[pd.Series], outcome: Floats, codes: Array) -> SplitScores:
    """Return the R² of cross-validation with random folds, and with folds that keep the rows of each code together."""
    design = _design_matrix(features, len(codes))
    rng = np.random.default_rng(0)
    fold_of_code = rng.permutation(codes.max() + 1) % _N_FOLDS
    grouped_residuals = _cross_validate(design, outcome, fold_of_code[codes])
    clustering = strongest_clustering(grouped_residuals, codes)
    random_residuals = _residuals_knowing_codes(design, outcome, codes, clustering)
    return SplitScores(_r_squared(random_residuals, outcome), _r_squared(grouped_residuals, outcome), clustering)


def score_time_split(features: list[pd.Series], outcome: Floats, codes: Array) -> SplitScores:
    """Return the R² on the latest quarter of the rows, after training on random rows and on the earlier ones.

    `codes` number the periods in order.
    """
    design = _design_matrix(features, len(codes))
    is_latest = codes >= max(np.quantile(codes, 1 - 1 / _N_FOLDS), codes.min() + 1)
    residuals = outcome - design @ _fit(design[~is_latest], outcome[~is_latest])
    clustering = strongest_clustering(residuals, codes)
    random_residuals = _residuals_knowing_codes(design, outcome, codes, clustering)
    return SplitScores(
        _r_squared(random_residuals[is_latest], outcome[is_latest]),
        _r_squared(residuals[is_latest], outcome[is_latest]),
        clustering,
    )


def _design_matrix(features: list[pd.Series], n_rows: int) -> Floats:
    """Return a constant, an indicator for each bin of each feature, and the rank of each feature that is a number."""
    blocks = [np.full((n_rows, 1), 100.0)]  # The penalty barely shrinks the coefficient of so large a constant.
    for column in features:
        bins = to_bins(column)
        blocks.append(bins[:, None] == np.unique(bins))
        if column.dtype.kind != "O":
            ranks = column.rank(pct=True).fillna(0.5).to_numpy()
            blocks.append(_N_BINS * (ranks[:, None] - 0.5))
    return np.hstack(blocks)


def _fit(design: Floats, outcome: Floats) -> Floats:
    return _solve(design.T @ design, design.T @ outcome)


def _solve(gram: Floats, moments: Floats) -> Floats:
    return np.asarray(np.linalg.solve(gram + _RIDGE_PENALTY * np.eye(len(gram)), moments))


def _cross_validate(design: Floats, outcome: Floats, folds: Array) -> Floats:
    """Return each row's residual from the ridge regression on the other folds."""
    masks = [folds == fold for fold in range(_N_FOLDS)]
    parts = [design[mask] for mask in masks]
    grams = [part.T @ part for part in parts]
    whole_gram = sum(grams)
    whole_moments = design.T @ outcome
    residuals = outcome.copy()
    for mask, part, gram in zip(masks, parts, grams, strict=True):
        residuals[mask] -= part @ _solve(whole_gram - gram, whole_moments - part.T @ outcome[mask])
    return residuals


def _residuals_knowing_codes(design: Floats, outcome: Floats, codes: Array, clustering: Clustering) -> Floats:
    """Return the residuals under random folds, less the shrunken mean of those with the same code in other folds."""
    folds = np.random.default_rng(1).permutation(len(codes)) % _N_FOLDS
    residuals = _cross_validate(design, outcome, folds)
    if not clustering.correlation:
        return residuals
    cells = codes * _N_FOLDS + folds

    def total_in_other_folds(values: Floats) -> Floats:
        return np.asarray(np.bincount(codes, values)[codes] - np.bincount(cells, values)[cells])

    # The best linear predictor of a random effect adds this many rows of zeros to each mean.
    n_prior_rows = max(1 / clustering.correlation - 1, 1e-6)
    divisors = total_in_other_folds(np.ones(len(codes))) + n_prior_rows
    return np.column_stack([column - total_in_other_folds(column) / divisors for column in residuals.T])


def _r_squared(residuals: Floats, outcome: Floats) -> float:
    """Return the share of the squared error that the model removes, against always predicting the sample's mean."""
    total = (outcome**2).sum()
    return float(1 - (residuals**2).sum() / total) if total else 0.0
