"""The rows and columns in which a study's time and group are looked for, and what they are measured against."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from report.data import Table
from report.dataset import quick_model
from report.dataset.candidates import readable_columns, searched_rows
from report.results.method import SplitEvidence, SplitKey
from report.stats.arrays import Array, Floats, evenly_spaced_indices, is_missing
from report.stats.clustering import Clustering

MAX_P_VALUE = 0.001
"""Rows are clearly alike below this p-value. It is far below the usual 0.05 because many columns are tested."""
MIN_ROUGHNESS = 1 / 3
"""Below this, what goes with a number changes smoothly with it, as it does with a quantity or a time. A judgement."""
MAX_MEASURED = 3
"""The quick model is fitted for this many possible groups at most, and as many possible times."""

# This is a judgement: a column that inflates the variance of a saving by less widens its interval by under a tenth.
_MIN_DESIGN_EFFECT = 1.2
# These bound the time that it takes to choose the quick model's features in a wide table, and to compare the options.
_MAX_RANKED_FEATURES = 200
_MAX_RANKING_ROWS = 1000
_MAX_OPTIONS = 4


@dataclass(frozen=True, kw_only=True)
class Search:
    """A table whose time and group are to be inferred. Its properties describe the searched rows."""

    table: Table
    truth: Array
    fits_models: bool
    reserved: Collection[str] = ()
    """The headers that have a role which rules them out, such as the target."""
    excluded: Collection[str] = ()
    """The headers that are known not to be features. They can still be the time or the group."""
    listed_features: Collection[str] = ()
    """The features, if the config lists them."""
    outputs: Sequence[Array] = ()
    """The outputs of the options that are columns or rules."""
    arms: Array | None = None
    """In an experiment, whether each row was treated."""

    @cached_property
    def rows(self) -> Array:
        """The positions of the searched rows, which all have an outcome."""
        labelled = np.flatnonzero(~is_missing(self.truth))
        return np.asarray(labelled[searched_rows(len(labelled))])

    @cached_property
    def searched_share(self) -> float:
        """The share of the rows with an outcome that are searched."""
        return len(self.rows) / max(int(np.count_nonzero(~is_missing(self.truth))), 1)

    @cached_property
    def columns(self) -> dict[str, pd.Series]:
        """The readable columns that are not reserved."""
        names = [name for name in self.table.loaded_names if name not in self.reserved]
        return dict(readable_columns(self.table.take(self.rows), names))

    @cached_property
    def outcome(self) -> Floats:
        return quick_model.encode_outcome(self.truth[self.rows])

    @cached_property
    def saving_stand_ins(self) -> Floats:
        """Columns that vary from row to row much as the savings will. No threshold has been chosen yet to price them.

        They are the outcome, which sets the cost of a constant decision, and the differences in error between a
        constant and the first option, and between each option and the next. Each class has the same total weight,
        since the errors on a rare class usually cost more.
        """
        truth = self.truth[self.rows]
        errors = [_errors(output[self.rows], truth) for output in self.outputs[:_MAX_OPTIONS]]
        if truth.dtype.kind == "f":
            constant_errors = np.abs(truth - np.median(truth))
            weights = np.ones(len(truth))
        else:
            constant_errors = np.full(len(truth), 0.5)
            weights = 1 / np.bincount(truth)[truth]
        differences = [np.nan_to_num(first - second) for first, second in pairwise([constant_errors, *errors])]
        return np.column_stack([self.outcome, *(weights * values for values in differences)])

    @cached_property
    def feature_names(self) -> list[str]:
        """The quick model's features: the columns that a study would use, or the most telling of many."""
        names = [name for name in self.columns if name not in self.excluded]
        if self.listed_features:
            names = [name for name in names if name in self.listed_features]
        names = [names[position] for position in evenly_spaced_indices(len(names), _MAX_RANKED_FEATURES)]
        names = [name for name in names if not _numbers_the_rows(self.columns[name])]
        if len(names) <= quick_model.MAX_FEATURES:
            return names
        rows = evenly_spaced_indices(len(self.rows), _MAX_RANKING_ROWS)
        outcome = quick_model.encode_outcome(self.truth[self.rows[rows]])
        names.sort(key=lambda name: -quick_model.explained_share(self.columns[name].iloc[rows], outcome))
        return names[: quick_model.MAX_FEATURES]

    def score(
        self,
        score_split: Callable[[list[pd.Series], Floats, Array], quick_model.SplitScores],
        names: Iterable[str],
        codes: Array,
        rows: Array,
    ) -> quick_model.SplitScores:
        """Return the quick model's scores with these features, on the searched rows at the positions `rows`."""
        features = [self.columns[name].iloc[rows] for name in names]
        outcome = quick_model.encode_outcome(self.truth[self.rows[rows]])
        return score_split(features, outcome, np.unique(codes[rows], return_inverse=True)[1])


def alike_evidence(key: SplitKey, column: str, clustering: Clustering) -> SplitEvidence:
    """Return the record of how alike the rows are within a column's values. It is taken if that widens an interval."""
    matters = clustering.p_value < MAX_P_VALUE and clustering.design_effect >= _MIN_DESIGN_EFFECT
    design_effect = round(clustering.design_effect, 2)
    return SplitEvidence(key=key, column=column, reason="alike", taken=matters, design_effect=design_effect)


def drop_evidence(key: SplitKey, column: str, scores: quick_model.SplitScores, *, taken: bool) -> SplitEvidence:
    """Return the record of how the quick model did under a random split and under a split by a column."""
    return SplitEvidence(
        key=key,
        column=column,
        reason="drop",
        taken=taken,
        r2_at_random=round(scores.random, 3),
        r2_by_column=round(scores.by_column, 3),
    )


def _numbers_the_rows(column: pd.Series) -> bool:
    """Return whether a column rises with every row. It would give away a group or a period of a sorted table."""
    return column.dtype.kind == "f" and bool((np.diff(column.to_numpy()) > 0).all())


def _errors(output: Array, truth: Array) -> Floats:
    """Return how far an option is off in each row, or NaN where it has no output. A score counts by its rank."""
    if truth.dtype.kind == "f":
        return np.asarray(np.abs(output.reshape(len(truth), -1).mean(axis=1) - truth))
    if output.ndim == 2:
        errors = output.argmax(axis=1) != truth
    elif output.dtype.kind == "f":
        errors = np.abs(pd.Series(output).rank(pct=True).to_numpy() - (truth > 0))
    else:
        errors = output != truth
    return np.where(is_missing(output), np.nan, errors)
