import tomllib

import pytest
from jsonschema import ValidationError, validate

from scripts.schemas import FOLDER, schemas
from tests.project import STUDY, read


def test_the_published_schemas_are_current():
    assert {file.name: file.read_text("utf-8") for file in FOLDER.iterdir()} == schemas(), "Run make schemas."


def test_a_build_follows_them(project):
    project.build()
    build = project.build().folder
    for name in ("results", "manifest"):
        validate(read(build, f"{name}.json"), read(FOLDER, f"{name}.schema.json"))


def test_an_unknown_key_does_not():
    with pytest.raises(ValidationError):
        validate(tomllib.loads(STUDY + "cost = 1"), read(FOLDER, "config.schema.json"))
