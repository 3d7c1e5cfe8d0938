"""A shop's orders, which are also the demo's."""

from report.demo import simulate_orders
from report.examples import as_csv


def make_files() -> dict[str, bytes]:
    """Return orders.csv."""
    return {"orders.csv": as_csv(simulate_orders())}
