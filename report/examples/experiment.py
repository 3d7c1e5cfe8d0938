"""A voucher campaign, which is also the demo's."""

from report.examples import as_csv
from report.examples.demo_tables import simulate_campaign


def make_files() -> dict[str, bytes]:
    """Return campaign.csv."""
    return {"campaign.csv": as_csv(simulate_campaign())}
