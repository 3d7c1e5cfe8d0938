"""The predictions behind permutation importance: a model's output when one feature at a time is shuffled.

The method is from Breiman, "Random Forests" (2001), as in scikit-learn's `permutation_importance`. Here each fold's
estimator predicts rows that it did not see, and one permutation of all those rows serves every feature.
"""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from report.models.duplicates import find_duplicate_features
from report.models.fitting import FoldFit, run_reproducibly
from report.models.predicting import predict
from report.stats.arrays import Array, sample_indices

# A judgement: on fewer rows than this, importance would be mostly noise.
_MIN_ROWS = 20
# One call for many features is far quicker than one for each, as long as the copies fit in memory. This many numbers
# take 40 MB.
_MAX_CELLS_PER_CALL = 5_000_000
# The work grows with the square of the number of features, so a wide table is first screened on a few rows. The sizes
# are judgements, which trade time against the risk of passing over a feature that matters.
_MAX_UNSCREENED_FEATURES = 100
_N_FEATURES_AFTER_SCREENING = 50
_MAX_SCREENING_CELLS = 30_000_000

_FeatureSet = tuple[str, ...]
"""The features that are permuted together: a single one, or some that nearly duplicate each other."""


@dataclass(frozen=True)
class PermutedOutputs:
    """A model's outputs on the same rows, with each feature permuted in turn."""

    positions: Array
    """For each row, the position of its case in `Predictions.tuning_rows`, after `combine_cases`."""
    outputs: dict[_FeatureSet, Array]
    """The outputs, by the features that were permuted."""


def permute_features(fold_fits: Sequence[FoldFit], table_features: Sequence[str], seed: int) -> PermutedOutputs | None:
    """Return a model's outputs with each feature permuted in turn, or None if its folds have too few rows.

    Near duplicates among `table_features`, which leave out those that a forecast derives, are also permuted together.
    In a wide table, only the features that `_screen_features` keeps are permuted.
    """
    if sum(len(fold.frame) for fold in fold_fits) < _MIN_ROWS:
        return None
    all_rows = pd.concat([fold.frame for fold in fold_fits])
    permuted_rows = all_rows.iloc[np.random.default_rng(seed).permutation(len(all_rows))]
    features = list(all_rows.columns)
    if len(features) > _MAX_UNSCREENED_FEATURES:
        features = _screen_features(fold_fits[0], permuted_rows)
    duplicates = find_duplicate_features(all_rows[list(table_features)], among=set(features))
    feature_sets = [*((name,) for name in features), *duplicates]

    fold_outputs = []
    start = 0
    for fold in fold_fits:
        replacements = permuted_rows.iloc[start : start + len(fold.frame)]
        fold_outputs.append(_predict_with_each_replaced(fold, fold.frame, replacements, feature_sets))
        start += len(fold.frame)
    positions = np.concatenate([fold.positions for fold in fold_fits])
    return PermutedOutputs(
        positions, {names: np.concatenate([outputs[names] for outputs in fold_outputs]) for names in feature_sets}
    )


def _screen_features(fold: FoldFit, permuted_rows: pd.DataFrame) -> list[str]:
    """Return the features whose permutation moves the output most on a few rows. This step is the project's own."""
    features = list(fold.frame.columns)
    n_rows = max(_MAX_SCREENING_CELLS // len(features) ** 2, _MIN_ROWS)
    frame = fold.frame.iloc[sample_indices(len(fold.frame), n_rows, 0)]
    singles: list[_FeatureSet] = [(name,) for name in features]
    # Replacing a feature by itself gives the output for the unchanged rows.
    original = _predict_with_each_replaced(fold, frame, frame, singles[:1])[singles[0]].astype(float)
    outputs = _predict_with_each_replaced(fold, frame, permuted_rows.iloc[: len(frame)], singles)
    movement = {names[0]: np.nansum(np.abs(output - original)) for names, output in outputs.items()}
    return sorted(features, key=lambda name: -movement[name])[:_N_FEATURES_AFTER_SCREENING]


def _predict_with_each_replaced(
    fold: FoldFit, frame: pd.DataFrame, replacements: pd.DataFrame, feature_sets: list[_FeatureSet]
) -> dict[_FeatureSet, Array]:
    """Return, for each of `feature_sets`, the output for `frame` with those columns taken from `replacements`."""
    frame_then_replacements = pd.concat([frame, replacements])
    sets_per_call = max(_MAX_CELLS_PER_CALL // frame.size, 1)
    outputs: dict[_FeatureSet, Array] = {}
    with run_reproducibly(fold.recipe):
        estimator = pickle.loads(fold.pickled)
        for start in range(0, len(feature_sets), sets_per_call):
            batch = feature_sets[start : start + sets_per_call]
            copies = _stack_copies(frame_then_replacements, len(frame), batch)
            output_of_each_copy = np.split(predict(fold.recipe, estimator, copies), len(batch))
            outputs.update(zip(batch, output_of_each_copy, strict=True))
    return outputs


def _stack_copies(frame_then_replacements: pd.DataFrame, n_rows: int, feature_sets: list[_FeatureSet]) -> pd.DataFrame:
    """Return one copy of the first `n_rows` rows for each set of features, in which those come from the next rows."""
    original_rows = np.tile(np.arange(n_rows), len(feature_sets))
    source_rows = {name: original_rows.copy() for names in feature_sets for name in names}
    for copy_number, names in enumerate(feature_sets):
        for name in names:
            source_rows[name][copy_number * n_rows : (copy_number + 1) * n_rows] += n_rows
    # Without its type, pandas would take a column of objects for text, and turn each None into NaN.
    columns = {
        name: pd.Series(column.array[source_rows.get(str(name), original_rows)], dtype=column.dtype)
        for name, column in frame_then_replacements.items()
    }
    return pd.DataFrame(columns)
