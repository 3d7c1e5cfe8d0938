"""`Predictions`, the whole table of predictions of one study."""

from dataclasses import dataclass, replace

import numpy as np

from report.predictions.rows import Rows, concatenate_rows
from report.predictions.study_spec import StudySpec


@dataclass(frozen=True)
class Predictions:
    """Every option's output on a study's rows. From here on, a fitted model and a column of scores look the same.

    With `test = "cross"`, the development and the test rows are both ordered by `Rows.outer`, and each outer fold has
    development rows of its own.
    """

    spec: StudySpec
    development: Rows
    """The rows on which choices are made. They hold out-of-fold predictions, once for each repeat."""
    test: Rows
    """The rows that give the headline results."""
    without_outcome: Rows | None = None
    """The rows whose outcome is not yet known. They count only in the outlook, which is their expected saving."""

    @property
    def is_cross_tested(self) -> bool:
        """Whether every row is tested once, with choices that were made on the other folds (`test = "cross"`)."""
        return self.test.outer is not None

    @property
    def tuning_rows(self) -> Rows:
        """The rows on which the policy to deploy is chosen.

        They are the development rows, unless there are none or the study is cross-tested. Then they are the test rows.
        With no development rows nothing is tuned, and the rows serve only to describe the policy.
        """
        if len(self.development) and not self.is_cross_tested:
            return self.development
        return self.test

    @property
    def tuning_repeats(self) -> int:
        """The number of times that each row appears in `tuning_rows`."""
        return self.spec.repeats if self.tuning_rows is self.development else 1

    @property
    def distinct_rows(self) -> Rows:
        """The test and the development rows together, each of them once. They serve analyses that choose nothing."""
        row_sets = [self.test]
        if self.tuning_rows is self.development:
            row_sets.append(self.development.first_repeat)
        return concatenate_rows([replace(rows, repeat=None, fold=None) for rows in row_sets])

    def select_options(self, *names: str) -> "Predictions":
        """Return the table with the outputs of only the named options in its development and test rows."""
        return replace(self, development=self.development.select_options(*names), test=self.test.select_options(*names))


def pool_other_folds(test: Rows) -> Rows:
    """Return the development rows of a cross-fitted study: for each outer fold in turn, the test rows of the others."""
    assert test.outer is not None
    blocks = []
    for fold in np.unique(test.outer):
        others = test.take(test.outer != fold)
        outer = np.full(len(others), fold, dtype=test.outer.dtype)
        blocks.append(replace(others, outer=outer, fold=others.outer, repeat=np.zeros(len(others), dtype=np.int8)))
    return concatenate_rows(blocks)
