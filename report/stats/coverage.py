"""Whether predicted quantiles hold the share of the outcomes that they should, on rows that may vary together.

References
----------
Cohen, J. (1988). Statistical Power Analysis for the Behavioral Sciences, chapter 6.

Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for proportions with small expected number of positive
counts estimated from survey data. Survey Methodology 24.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import betainc

from report.stats.arrays import Array, Floats
from report.stats.sampling_error import design_effect, t_critical_value, z_critical_value

# Four windows of a forecast leave three degrees of freedom, with which no coverage could ever be shown to be off. The
# design effect is the largest of several estimates, which makes up for this floor (docs/method/simulations.md).
_MIN_DEGREES_OF_FREEDOM = 10


def cohens_h(first_share: float, second_share: float) -> float:
    """Return the size of the difference between two shares. By convention 0.2 is small, and 0.8 is large.

    >>> round(cohens_h(0.8, 0.71), 2), round(cohens_h(0.99, 0.96), 2)
    (0.21, 0.2)
    """
    return 2 * abs(math.asin(math.sqrt(first_share)) - math.asin(math.sqrt(second_share)))


def effective_sample_size(
    is_covered: Array, errors: Floats, weights: Floats | None, clusterings: Sequence[Array], level: float
) -> float:
    """Return the number of independent rows that would measure the coverage as well, at this confidence level.

    Each of `clusterings` gives every row a cluster, such as its group, and the one that matters most counts. The rows
    are divided by its design effect, and reduced further if it has few clusters (Korn and Graubard, 1998).

    Where nearly all rows are covered, or nearly none, `is_covered` shows little of what clusters and weights do. So the
    design effect is at least that of having one of the higher half of the `errors`. This step is the project's own.
    """
    indicators = [is_covered.astype(float), (errors > np.median(errors)).astype(float)]
    largest_effect = max(design_effect(indicator, None, weights) for indicator in indicators)
    for clusters in clusterings:
        n_clusters = int(np.count_nonzero(np.bincount(clusters)))
        if n_clusters < 2:
            continue
        effect = max(design_effect(indicator, clusters, weights) for indicator in indicators)
        unbiased_effect = effect * n_clusters / (n_clusters - 1)
        t = t_critical_value(level, max(n_clusters - 1, _MIN_DEGREES_OF_FREEDOM))
        largest_effect = max(largest_effect, unbiased_effect * (t / z_critical_value(level)) ** 2)
    n_cases = len(is_covered) if weights is None else weights.sum()
    return float(n_cases / largest_effect)


def binomial_p_value(share: float, expected_share: float, n_rows: float) -> float:
    """Return the two-sided p-value of the exact binomial test, as twice the nearer tail. `n_rows` need not be whole.

    >>> round(binomial_p_value(0.0, 0.5, 4), 3)
    0.125
    """
    if share > expected_share:
        return binomial_p_value(1 - share, 1 - expected_share, n_rows)
    n_hits = share * n_rows
    lower_tail = float(betainc(n_rows - n_hits, n_hits + 1, 1 - expected_share))
    return min(2 * lower_tail, 1.0)
