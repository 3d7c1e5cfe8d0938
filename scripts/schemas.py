"""Write the JSON Schemas under schemas/ from the records that they describe."""

import json
from pathlib import Path

from report.archive.manifest import Manifest
from report.load import Config
from report.results.report import Results

FOLDER = Path(__file__).resolve().parent.parent / "schemas"


def schemas() -> dict[str, str]:
    """The text of each file."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    models = {"config": Config, "manifest": Manifest, "results": Results}
    return {
        f"{name}.schema.json": json.dumps(dialect | model.model_json_schema(), indent=1, ensure_ascii=False) + "\n"
        for name, model in models.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in schemas().items():
        (FOLDER / name).write_bytes(text.encode())
