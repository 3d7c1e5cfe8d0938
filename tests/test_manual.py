import re
import runpy
import shlex
import tomllib

import pytest
from jsonschema import validate
from typer.main import get_command

from report import Config, cli
from tests.manual import PAGES, ROOT, examples, file_in
from tests.platforms import needs_posix
from tests.project import STUDY_TOML, read_json, run_cli

SCHEMA = read_json(ROOT / "schemas", "config.schema.json")


def test_the_tutorial_runs_from_top_to_bottom_and_then_the_readmes_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in examples("docs/tutorial.md"):
        if example.file:
            (tmp_path / example.file).write_text(example.text, "utf-8")
            continue
        for program, *arguments in map(shlex.split, example.text.splitlines()):
            if program == "python":
                runpy.run_path(*arguments)
            else:
                done = run_cli(*arguments)
                assert done.code == 0, done.err
    study = read_json(tmp_path / "output/orders/latest")["studies"]["returned"]
    assert study["verdict"]["outcome"] == "adopt"
    assert study["findings"]["test_reused"]["status"] == "warning"
    assert 'lang="ca"' in (tmp_path / "catalan/report.html").read_text("utf-8")

    (tmp_path / "report.toml").write_text(file_in("README.md", "report.toml"), "utf-8")
    assert run_cli("build", "report.toml", "--format", "json").code == 0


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
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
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


def test_every_key_of_the_config_is_in_the_manual():
    words = set(re.findall(r"\w+", " ".join((ROOT / page).read_text("utf-8") for page in PAGES)))
    keys = {key for table in [SCHEMA, *SCHEMA["$defs"].values()] for key in table.get("properties", ())}
    assert keys - words <= {"share", "rate", "gender"}  # These three are typed in their short forms.


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", (ROOT / page).read_text("utf-8")):
        file = (ROOT / page).parent / target if target else ROOT / page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_architecture_names_files_that_exist():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    paths = set(re.findall(r"`([\w/]+(?:/|\.py|\.md))`", text))
    assert len(paths) > 40
    folders = [ROOT, ROOT / "report", ROOT / "report" / "tasks" / "binary"]
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []
