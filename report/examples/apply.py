"""Past orders to build a report on, and new ones to decide."""

from report.examples import as_csv
from report.examples.shop_orders import simulate_shop_orders

_N_PAST_ORDERS = 4000
_N_NEW_ORDERS = 300


def make_files() -> dict[str, bytes]:
    """Return orders.csv, and today.csv, whose outcomes are not known yet."""
    orders = simulate_shop_orders(_N_PAST_ORDERS + _N_NEW_ORDERS)
    return {
        "orders.csv": as_csv(orders.head(_N_PAST_ORDERS)),
        "today.csv": as_csv(orders.tail(_N_NEW_ORDERS).drop(columns="returned")),
    }
