"""Whether the rows that share a code are alike, by a one-way analysis of variance with random effects.

References
----------
Donner, A. (1986). A review of inference procedures for the intraclass correlation coefficient in the one-way random
effects model. International Statistical Review 54(1).

von Neumann, J. (1941). Distribution of the ratio of the mean square successive difference to the variance. Annals of
Mathematical Statistics 12(4).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from report.stats.arrays import Array, Floats


@dataclass(frozen=True)
class Clustering:
    """How alike the values are within groups. The defaults say that they are not."""

    correlation: float = 0.0
    """The intraclass correlation, which is the share of the variance that lies between the groups."""
    p_value: float = 1.0
    """That of the F-test against no correlation."""
    design_effect: float = 1.0
    """The variance of the mean, over what it would be with independent rows."""
    roughness: float = 1.0
    """How much groups with consecutive codes differ, over how much any two do: about 1 for arbitrary codes, and about
    0 if the values change smoothly with the code."""
    step_p_value: float = 1.0
    """That of the F-test against no difference between groups with consecutive codes."""


def measure_clustering(values: Floats, codes: Array) -> Clustering:
    """Return how alike `values` are among the rows with the same code. A row with a negative code is ignored.

    The group that stands out most is left out, so that one special value, such as 0 or "unknown", proves nothing.

    >>> measure_clustering(np.repeat([1.0, 5.0, 2.0, 7.0], 3), np.repeat([0, 1, 2, 3], 3)).correlation
    1.0
    """
    values = values[codes >= 0]
    codes = codes[codes >= 0]
    sizes = np.bincount(codes)
    has_rows = sizes > 0
    if np.count_nonzero(has_rows) < 3:
        return Clustering()
    values = values - values.mean()
    sizes = sizes[has_rows]
    means = np.bincount(codes, values)[has_rows] / sizes
    squares = np.bincount(codes, values**2)[has_rows]
    is_kept = np.arange(len(sizes)) != np.argmax((sizes - 1) * means**2)
    return _analyse_variance(sizes[is_kept], means[is_kept], squares[is_kept].sum())


def _analyse_variance(sizes: Array, means: Floats, sum_of_squares: float) -> Clustering:
    n_rows = sizes.sum()
    n_groups = len(sizes)
    if n_rows == n_groups:
        return Clustering()
    within = max(sum_of_squares - sizes @ means**2, 0) / (n_rows - n_groups)
    between = sizes @ (means - sizes @ means / n_rows) ** 2 / (n_groups - 1)
    if between <= within or between < 1e-12 * sum_of_squares:
        return Clustering()

    typical_size = sizes @ sizes / n_rows
    group_variance = (between - within) * (n_groups - 1) / (n_rows - typical_size)
    correlation = group_variance / (group_variance + within)
    # This estimates the same variance from consecutive groups alone, and so leaves out any smooth trend.
    step_precisions = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    steps = float(np.mean(step_precisions * np.diff(means) ** 2))
    step_variance = (steps - within) / (2 * step_precisions.mean())

    def p_value(mean_square: float, degrees_of_freedom: float) -> float:
        return float(fdtrc(degrees_of_freedom, n_rows - n_groups, mean_square / within)) if within else 0.0

    return Clustering(
        correlation=float(correlation),
        p_value=p_value(between, n_groups - 1),
        design_effect=float(1 + (typical_size - 1) * correlation),
        roughness=float(step_variance / group_variance),
        # Consecutive steps share a group, which costs a third of the degrees of freedom.
        step_p_value=p_value(steps, 2 * (n_groups - 1) / 3),
    )
