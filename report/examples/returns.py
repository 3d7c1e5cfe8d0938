"""The orders of the README's example."""

from report.examples import as_csv
from report.examples.shop_orders import simulate_shop_orders


def make_files() -> dict[str, bytes]:
    """Return orders.csv."""
    return {"orders.csv": as_csv(simulate_shop_orders(4000))}
