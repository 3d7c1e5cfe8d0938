"""Results as results.json, and back."""

from report.results.report import Results


def to_json(results: Results) -> bytes:
    return results.model_dump_json(indent=1).encode() + b"\n"


def from_json(content: bytes) -> Results:
    """Raises pydantic's `ValidationError` for anything that is not the results of a known format."""
    return Results.model_validate_json(content)
