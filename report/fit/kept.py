"""What is kept of the fits, for the figures on training rows and for importance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.fit.recipes import Recipe
from report.measure.arrays import Array, sample

# Training figures and importance come from the first folds and a sample of their rows: more would only cost time.
KEPT_FOLDS = 10
IMPORTANCE_ROWS = 2000
_TRAINING_ROWS = 1000


@dataclass(frozen=True)
class FoldFit:
    """A fitted estimator, with rows that it did not see."""

    recipe: Recipe
    pickled: bytes
    frame: pd.DataFrame
    positions: Array
    """Of those rows, in `Predictions.tuning`."""


def training_sample(train: Array) -> Array:
    return np.asarray(train[sample(len(train), _TRAINING_ROWS, 0)])
