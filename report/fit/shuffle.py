"""A model's output when one feature at a time is shuffled among rows that its fits did not see."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.fit.estimator import predict, repeatable
from report.fit.kept import FoldFit
from report.measure.arrays import Array

_FEWEST_ROWS = 20
# One call for many features is far quicker than one each, as long as the copies fit in memory.
_CELLS_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class Shuffled:
    positions: Array
    """In `Predictions.tuning`."""
    outputs: dict[str, Array]
    """By the feature that was shuffled."""


def shuffled(fold_fits: Sequence[FoldFit], seed: int) -> Shuffled | None:
    if sum(len(fold.frame) for fold in fold_fits) < _FEWEST_ROWS:
        return None
    everything = pd.concat([fold.frame for fold in fold_fits])
    donors = everything.iloc[np.random.default_rng(seed).permutation(len(everything))]
    features, start = list(everything.columns), 0
    outputs: dict[str, list[Array]] = {name: [] for name in features}
    for fold in fold_fits:
        frame, at_once = fold.frame, max(_CELLS_AT_ONCE // fold.frame.size, 1)
        swapped = pd.concat([frame, donors.iloc[start : start + len(frame)]])
        start += len(frame)
        with repeatable(fold.recipe):
            estimator = pickle.loads(fold.pickled)
            for first in range(0, len(features), at_once):
                batch = features[first : first + at_once]
                own = np.tile(np.arange(len(frame)), len(batch))
                turn = np.repeat(np.array(batch, dtype=object), len(frame))
                copies = pd.DataFrame(
                    {name: swapped[name].array[own + len(frame) * (turn == name)] for name in features}
                )
                for name, part in zip(
                    batch, np.split(predict(fold.recipe, estimator, copies), len(batch)), strict=True
                ):
                    outputs[name].append(part)
    positions = np.concatenate([fold.positions for fold in fold_fits])
    return Shuffled(positions, {name: np.concatenate(parts) for name, parts in outputs.items()})
