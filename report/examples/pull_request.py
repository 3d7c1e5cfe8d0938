"""The scores that a main branch's model and a pull request's model give to the same orders."""

from report.examples import as_csv
from report.examples.live_orders import make_live_orders


def make_files() -> dict[str, bytes]:
    """Return scores.csv."""
    orders = make_live_orders(10_000).rename(columns={"live_score": "main_score", "challenger_score": "branch_score"})
    return {"scores.csv": as_csv(orders[["main_score", "branch_score", "returned"]])}
