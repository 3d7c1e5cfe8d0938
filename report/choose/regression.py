"""Predicted numbers, against the mean and the median."""

import numpy as np

from report.choose.numbers import decide, price, with_margins
from report.predictions.table import Rows, Terms
from report.results.option import Policy

__all__ = ["decide", "policies", "price"]


def policies(rows: Rows, terms: Terms, *, tune: bool) -> dict[str, Policy]:
    centres = terms.centres or {"mean": rows.truth.mean(), "median": np.median(rows.truth)}
    constants = {name: Policy(constant=centre) for name, centre in centres.items()}
    return with_margins(dict.fromkeys(terms.entries, Policy()) | constants, rows, terms, tune=tune)
