"""report.toml as frozen pydantic models."""
