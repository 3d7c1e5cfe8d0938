"""The demo's orders and campaign, which some examples use too. Their coefficients and shares are made up."""

import numpy as np
import pandas as pd

# What each category of product adds to the log-odds of a return.
_CATEGORY_EFFECTS = {"fashion": 1.1, "shoes": 0.9, "electronics": 0.0, "home": -0.3, "books": -1.0}
_RETURN_RATE = 0.164
_MISSING_SHARES = {"age": 0.08, "payment": 0.04, "delivery_days": 0.05}


def simulate_orders(n_orders: int = 3000, seed: int = 0) -> pd.DataFrame:
    """Return made-up orders, and whether each was returned.

    Like a real table, it has missing values, categories, and customers who order again and have habits of their own.
    """
    rng = np.random.default_rng(seed)
    n_customers = n_orders * 2 // 3
    customer = rng.integers(n_customers, size=n_orders)  # The index of each order's customer.
    return_habit = rng.normal(size=n_customers)
    orders = pd.DataFrame(
        {
            "order_id": [f"A{number:05d}" for number in range(1, n_orders + 1)],
            "customer_id": [f"C{number:04d}" for number in customer],
            "region": rng.choice(["north", "south", "east", "west"], n_customers, p=[0.35, 0.3, 0.2, 0.15])[customer],
            "age": rng.integers(18, 80, n_customers)[customer],
            "past_returns": rng.poisson(0.5 * np.exp(0.8 * return_habit))[customer],
            "amount": rng.lognormal(4.7, 0.75, n_orders).round(2),
            "items": 1 + rng.poisson(1.4, n_orders),
            "discount": rng.choice([0, 0.1, 0.2, 0.3, 0.5], n_orders, p=[0.45, 0.2, 0.15, 0.12, 0.08]),
            "category": rng.choice(list(_CATEGORY_EFFECTS), n_orders, p=[0.3, 0.15, 0.2, 0.2, 0.15]),
            "payment": rng.choice(["card", "wallet", "on delivery"], n_orders, p=[0.6, 0.25, 0.15]),
            "delivery_days": 1 + rng.poisson(2.5, n_orders),
        }
    )
    # The orders with the highest latent score are returned, as in a logistic regression.
    latent_score = (
        0.4 * return_habit[customer]
        + 0.6 * orders["past_returns"].clip(upper=4)
        + 0.9 * np.log(orders["amount"])
        + 3.0 * orders["discount"]
        + orders["category"].map(_CATEGORY_EFFECTS)
        + 0.3 * orders["items"]
        + 0.7 * (orders["payment"] == "on delivery")
        + 0.2 * orders["delivery_days"]
        + rng.logistic(size=n_orders)
    )
    orders["returned"] = np.where(latent_score > latent_score.quantile(1 - _RETURN_RATE), "yes", "no")
    for column, share in _MISSING_SHARES.items():
        is_missing = rng.random(n_orders) < share
        orders[column] = orders[column].convert_dtypes().mask(is_missing)
    return orders


def simulate_campaign(n_customers: int = 12_000, seed: int = 0) -> pd.DataFrame:
    """Return made-up customers, a random half of whom got a voucher, and whether each then bought.

    The voucher sways those who have been idle for 5 to 12 months, and nobody else.
    """
    rng = np.random.default_rng(seed)
    months_idle = rng.integers(1, 25, n_customers)
    got_voucher = rng.random(n_customers) < 0.5
    can_be_swayed = (months_idle > 4) & (months_idle <= 12)
    purchase_probability = 0.45 * np.exp(-months_idle / 8) + 0.16 * (got_voucher & can_be_swayed)
    bought = rng.random(n_customers) < purchase_probability
    return pd.DataFrame(
        {
            "months_idle": months_idle,
            "channel": rng.choice(["web", "shop"], n_customers),
            "voucher": got_voucher.astype(int),
            "bought": bought.astype(int),
        }
    )
