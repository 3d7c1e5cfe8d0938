"""The tools that keep the manual true: they generate its reference pages, and run its examples."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"


def list_pages() -> list[Path]:
    """Return the README and every page of the manual."""
    return [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
