"""The worked example's weekly demand, which is also the demo's."""

from report.runtime import bundled_folder


def make_files() -> dict[str, bytes]:
    """Return demand.csv."""
    return {"demand.csv": (bundled_folder("assets") / "demo" / "demand.csv").read_bytes()}
