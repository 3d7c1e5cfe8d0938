"""A sample of the table's columns, lined up with the predictions, which is later searched for weak spots.

The table is freed once the predictions exist, and the search needs the policies, which are chosen after that.
"""

from dataclasses import dataclass

from report.dataset.conditions import Condition
from report.dataset.profile import FeatureValues
from report.stats.arrays import Array, Floats


@dataclass(frozen=True)
class SampledRows:
    """A sample of the test rows, or of the development rows, with their values in some columns."""

    positions: Array
    """The rows' positions among those of the predictions."""
    weights: Floats | None
    """The number of rows that each stands for, or None if that is the same for all."""
    columns: dict[str, FeatureValues]


@dataclass(frozen=True)
class NamedSegment:
    """A segment of the config whose groups can be weak spots."""

    columns: list[str]
    """The sampled columns that it reads."""
    conditions: list[Condition | None]
    """The condition of each group, or None for the pool of small groups."""
    is_protected: bool


@dataclass(frozen=True)
class ColumnSample:
    """All that the search for weak spots needs to know of the table."""

    test: SampledRows
    development: SampledRows
    """It has no rows if all the study's rows are test rows."""
    searched: list[str]
    """The columns to search. The sample may also have others, which named segments read."""
    features: frozenset[str]
    """The columns that some model is known to read."""
    n_unread: int
    """The number of columns that might have been searched if the table were smaller."""
    segments: dict[str, NamedSegment]
    seed: int
