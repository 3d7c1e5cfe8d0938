"""A voucher campaign, which is also the demo's."""

from report.demo import simulate_campaign
from report.examples import as_csv


def make_files() -> dict[str, bytes]:
    """Return campaign.csv."""
    return {"campaign.csv": as_csv(simulate_campaign())}
