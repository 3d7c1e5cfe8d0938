"""The items of a shop's orders, each with a fraud score."""

import numpy as np
import pandas as pd

from report.examples import as_csv

_N_ORDERS = 5000


def make_files() -> dict[str, bytes]:
    """Return items.csv, in which the items of an order share its outcome and have similar scores."""
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-4, 2, _N_ORDERS)
    is_fraud = log_odds + rng.logistic(size=_N_ORDERS) > 0
    order = np.repeat(np.arange(_N_ORDERS), rng.integers(1, 5, _N_ORDERS))  # The index of each item's order.
    item_log_odds = rng.normal(log_odds[order] - 0.2, 0.3)
    items = pd.DataFrame(
        {
            "order_id": [f"A{number + 1:04d}" for number in order],
            "price": rng.lognormal(3.4, 0.6, len(order)).round(2),
            "score": (1 / (1 + np.exp(-item_log_odds))).round(4),
            "fraud": is_fraud[order].astype(int),
        }
    )
    return {"items.csv": as_csv(items)}
