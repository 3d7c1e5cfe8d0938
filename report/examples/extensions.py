"""A shop's orders, which are also the demo's."""

from report.examples import as_csv
from report.examples.demo_tables import simulate_orders


def make_files() -> dict[str, bytes]:
    """Return orders.csv."""
    return {"orders.csv": as_csv(simulate_orders())}
