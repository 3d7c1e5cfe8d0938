"""Everything that a document shows, as frozen pydantic models. They hold codes and parameters, never sentences."""
