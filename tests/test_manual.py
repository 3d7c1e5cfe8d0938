import io
import re
import runpy
import shlex
import tomllib
from contextlib import redirect_stdout

import pytest
from jsonschema import validate
from typer.main import get_command

from report import Config, cli
from report.examples import list_examples
from scripts.manual import reference
from scripts.manual.walkthrough import Outcome, follow_page
from tests.manual import PAGES, ROOT, examples, file_in
from tests.platforms import needs_posix
from tests.project import STUDY_TOML, read_json, run_cli

SCHEMA = read_json(ROOT / "schemas", "config.schema.json")


# A line such as "Adopt – Use the model to…". The figures may differ between library versions, but the advice may not.
ADVICE = re.compile(r"^([A-Z][a-z ]+) – ", re.M)


def run_here(program, arguments):
    if program == "model-report":
        done = run_cli(*arguments)
        return Outcome(done.code, done.err + done.out)
    with redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(*arguments, run_name="__main__")
    return Outcome(0, printed.getvalue())


@pytest.mark.parametrize("page", PAGES)
def test_a_page_can_be_followed_and_gives_the_advice_that_it_shows(page, tmp_path, monkeypatch):
    def find_picture(marker, image):
        assert len(list(tmp_path.glob(marker.partition(" | ")[0]))) == 1
        assert image.is_file()

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    written = (ROOT / page).read_text("utf-8")
    followed = follow_page(ROOT / page, run_here, draw=find_picture)
    assert ADVICE.findall(followed) == ADVICE.findall(written)
    outputs = re.compile(r"^```text\n.*?^```$", re.M | re.S)
    assert outputs.sub("", followed) == outputs.sub("", written), "run `make manual`"


def test_every_example_has_a_guide_that_builds_it():
    text = " ".join((ROOT / page).read_text("utf-8") for page in PAGES)
    assert set(re.findall(r"<!-- example: (\S+) -->", text)) == set(list_examples())


def test_demo_copies_and_builds_an_example_and_keeps_the_users_edits(tmp_path):
    options = ["--example", "worked", "--output", tmp_path, "--format", "json"]
    done = run_cli("demo", *options)
    assert read_json(done.folder)["studies"]["with_review"]["verdict"]["saving"]["value"] == 695

    config = tmp_path / "demo-files" / "worked" / "report.toml"
    config.write_text(config.read_text("utf-8").replace("review = 3", "review = 4"), "utf-8")
    assert read_json(run_cli("demo", *options).folder)["studies"]["with_review"]["verdict"]["saving"]["value"] != 695
    assert read_json(run_cli("demo", *options, "--language", "ca").folder)["language"] == "ca"

    refused = run_cli("demo", "--example", "../demo", "--output", tmp_path)
    assert refused.code == 2
    assert "there is no example" in refused.err


def test_the_reference_pages_are_those_of_the_code():
    pages = reference.generate_pages()
    if not get_command(cli.app).commands["init"].params[0].help:  # The oldest Typer loses the help of arguments.
        del pages[ROOT / "docs" / "reference" / "commands.md"]
    for file, text in pages.items():
        assert file.read_text("utf-8") == text, "run `make manual`"


@needs_posix("sh, in which the stand-in for gh is written")
def test_the_python_examples(tmp_path, monkeypatch):
    def executed(name, **known):
        (tmp_path / name).write_text(file_in("docs/guides/notebook.md", name), "utf-8")
        return runpy.run_path(name, known)

    monkeypatch.chdir(tmp_path)
    built = executed("notebook.py")["built"]
    assert built.advice.action == "adopt"

    (gh := tmp_path / "gh").write_text('#!/bin/sh\necho "$@" > asked\ncat > comment\n')
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    executed("to_pull_request.py", built=built)
    assert (tmp_path / "asked").read_text() == "pr comment --body-file -\n"
    assert (tmp_path / "comment").read_text("utf-8") == built.markdown

    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    mlflow = executed("to_mlflow.py", built=built)["mlflow"]
    logged = mlflow.get_run(mlflow.active_run().info.run_id)
    mlflow.end_run()
    assert logged.data.metrics == built.metrics
    assert next((tmp_path / "runs").rglob("summary.md")).read_text("utf-8") == built.markdown


@pytest.mark.parametrize("text", [e.text for page in PAGES for e in examples(page) if e.language == "toml"])
def test_every_piece_of_config_is_valid(text):
    keys, base = tomllib.loads(text), tomllib.loads(STUDY_TOML)["studies"]["returns"]
    studies = keys.get("studies", {"returns": {}})
    keys["studies"] = {name: study if "kind" in study else base | study for name, study in studies.items()}
    assert Config(**keys).studies.keys() == studies.keys()
    validate(keys, SCHEMA)


def test_every_command_is_one_that_the_program_takes():
    blocks = "\n".join(example.text for page in PAGES for example in examples(page))
    found = re.findall(r"model-report ([a-z]+) ([^>|\n]*)", blocks)
    commands = get_command(cli.app).commands
    assert len(found) > 10
    for name, arguments in found:
        assert commands[name].make_context(name, shlex.split(arguments)).params


def test_every_key_of_the_config_is_explained():
    rows = re.findall(r"^\| `.*", (ROOT / "docs/reference/config.md").read_text("utf-8"), re.M)
    assert len(rows) > 200
    assert [row for row in rows if row.endswith("|  |")] == []


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "CONTRIBUTING.md"])
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", (ROOT / page).read_text("utf-8")):
        if target.startswith("https:"):
            continue
        file = (ROOT / page).parent / target if target else ROOT / page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_architecture_names_files_that_exist():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    paths = set(re.findall(r"`([\w/]+(?:/|\.py|\.md))`", text))
    assert len(paths) > 40
    folders = [ROOT, ROOT / "report", ROOT / "report" / "tasks" / "binary", ROOT / "scripts" / "manual"]
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []
