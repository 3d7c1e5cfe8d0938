"""The export of a live model's orders, and another version of it in which the model has stopped working."""

import numpy as np

from report.examples import as_csv
from report.examples.live_orders import make_live_orders

_FIRST_DAY_WITHOUT_OUTCOME = "2026-06-17"
_FIRST_DAY_OF_DECAY = "2026-05-01"


def make_files() -> dict[str, bytes]:
    """Return the export of 1 July, and decayed.csv."""
    orders = make_live_orders(18_000)
    orders["returned"] = orders["returned"].astype("Int64").mask(orders["ordered"] >= _FIRST_DAY_WITHOUT_OUTCOME)

    # Shuffled scores have the same distribution as before, but say nothing about the order.
    decayed = orders.copy()
    scores = ["live_score", "challenger_score"]
    is_late = orders["ordered"] >= _FIRST_DAY_OF_DECAY
    decayed.loc[is_late, scores] = np.random.default_rng(0).permutation(orders.loc[is_late, scores].to_numpy())
    return {"exports/orders-2026-07.csv": as_csv(orders), "decayed.csv": as_csv(decayed)}
