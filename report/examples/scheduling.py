"""Scored orders, for a report that is mailed and audited."""

from report.examples import as_csv
from report.examples.live_orders import make_scored_orders


def make_files() -> dict[str, bytes]:
    """Return orders.csv."""
    return {"orders.csv": as_csv(make_scored_orders(4_000))}
