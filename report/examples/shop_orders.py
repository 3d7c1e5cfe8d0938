"""Made-up orders, for the examples in which a model is trained to predict returns."""

import numpy as np
import pandas as pd

# What each category of product adds to the log odds of a return.
_CATEGORY_EFFECTS = {"fashion": 1.2, "shoes": 0.9, "electronics": 0.0, "home": -0.3, "books": -1.0}
_INTERCEPT = -4.3


def simulate_shop_orders(n_orders: int) -> pd.DataFrame:
    """Return orders and whether each was returned, which follows a logistic regression on the other columns."""
    rng = np.random.default_rng(0)
    orders = pd.DataFrame(
        {
            "order_id": [f"A{number:05}" for number in range(1, n_orders + 1)],
            "amount": rng.gamma(2.5, 70, n_orders).round(2),
            "past_returns": rng.poisson(0.7, n_orders),
            "category": rng.choice(list(_CATEGORY_EFFECTS), n_orders),
        }
    )
    log_odds = _INTERCEPT + 0.007 * orders["amount"] + orders["past_returns"]
    log_odds += orders["category"].map(_CATEGORY_EFFECTS)
    orders["returned"] = np.where(log_odds + rng.logistic(size=n_orders) > 0, "yes", "no")
    return orders
