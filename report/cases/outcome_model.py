"""What each row of an experiment is expected to do in each arm.

It only takes noise out of the estimates: with known probabilities they are unbiased however wrong it is. So it is a
plain additive model, shrunk hard.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from report.measure.arrays import Array, Floats, evenly
from report.measure.evidence import bins_of
from report.predictions.table import Rows

_FOLDS = 5
_BINS = 8
_MOST_FEATURES = 100
_MOST_CATEGORIES = 30
_MOST_ROWS = 200_000
_LEAST_SHRINKAGE = 20


def expected_outcomes(rows: Rows, features: pd.DataFrame, sides: Sequence[Array], seed: int) -> Floats:
    """If passed, and if acted on. Each of the `sides` is learnt from its other folds and the sides before it."""
    assert rows.acted is not None
    assert rows.chance is not None
    truth, chance, expected = rows.truth.astype(float), rows.chance, np.zeros((2, len(rows)))
    weights = ((chance > 0) & (chance < 1)) / np.where(rows.acted, chance, 1 - chance)
    units = np.arange(len(rows)) if rows.group is None else rows.group
    folds = np.random.default_rng([seed, 1]).integers(_FOLDS, size=units.max() + 1)[units]
    design, earlier = _design(features), np.arange(0)
    for side in sides or [np.arange(len(rows))]:
        for arm in (0, 1):
            own = side[rows.acted[side] == arm]
            # With no features, the estimate is then just the difference of the arms' weighted means.
            expected[arm, side] = np.average(truth[own], weights=weights[own])
            for fold in range(_FOLDS if design is not None else 0):
                train = np.concatenate([earlier[rows.acted[earlier] == arm], own[folds[own] != fold]])
                if len(train) and design is not None:
                    train, held = train[evenly(len(train), _MOST_ROWS)], side[folds[side] == fold]
                    expected[arm, held] = _ridge(design[train], truth[train], design[held])
        earlier = side
    return expected


def _design(features: pd.DataFrame) -> sparse.csr_array | None:
    """A column for each range or common value of each feature."""
    blocks = []
    for _, column in features.iloc[:, :_MOST_FEATURES].items():
        codes = coded(column)
        blocks.append(sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1))))
    return sparse.hstack(blocks, format="csr") if blocks else None


def coded(column: pd.Series) -> Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy().astype(np.intp) + 1
        return np.asarray(
            np.minimum(np.argsort(np.argsort(-np.bincount(codes), kind="stable")), _MOST_CATEGORIES)[codes]
        )
    return bins_of(np.where(column.isna(), np.nan, column.to_numpy().astype(float)), _BINS)


def _ridge(design: sparse.csr_array, truth: Floats, held: sparse.csr_array) -> Floats:
    size, mean = design.shape[1], truth.mean()
    products = (design.T @ design).toarray() + max(_LEAST_SHRINKAGE, size) * np.eye(size)
    return np.asarray(mean + held @ np.linalg.solve(products, design.T @ (truth - mean)))
