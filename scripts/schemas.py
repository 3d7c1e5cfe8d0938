"""Write the JSON Schemas of the records into schemas/, or into the folder that is given."""

import json
import os
import sys
from pathlib import Path

os.environ["MODEL_REPORT_SCHEMAS"] = "1"

from report.archive.manifest import Manifest
from report.load import Config
from report.results.report import Results

folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent / "schemas"
dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
for name, model in {"config": Config, "manifest": Manifest, "results": Results}.items():
    text = json.dumps(dialect | model.model_json_schema(), indent=1, ensure_ascii=False) + "\n"
    (folder / f"{name}.schema.json").write_bytes(text.encode())
