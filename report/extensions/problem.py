"""`Problem`, which a user's check returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """What one of your own checks returns if it finds something wrong. It returns None otherwise.

    Parameters
    ----------
    message : str
        What was found, in a sentence or two that a manager understands. The documents show it as plain text.
    failed : bool, default=False
        Whether the results cannot be trusted, so that the advice is to fix this first. Otherwise it is a warning.

    Examples
    --------
    >>> import numpy as np, pandas as pd, report
    >>> def enough_rows(rows):
    ...     if len(rows) < 5000:
    ...         return report.Problem(f"Only {len(rows)} orders were tested.", failed=True)
    >>> risk, draw = np.random.default_rng(0).random((2, 1000))
    >>> orders = pd.DataFrame({"risk": risk, "returned": draw < risk})
    >>> report.evaluate(orders, "returned", models={"vendor": {"column": "risk"}}, checks=[enough_rows]).advice.action
    'mend'
    """

    message: str
    failed: bool = False
