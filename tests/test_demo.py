"""The `demo` command: the story that it tells, and the files that it leaves for the user to edit."""

import shlex

import pytest

from report.demo import write_demo_files
from report.load import load_config
from tests.project import file_contents, read_json, run_cli

QUICK = ("--format", "json", "--no-cache")
ONE_RULE = """
name = "demo"

[studies.mine]
kind = "classification"
data = "orders.csv"
target = "returned"
positive = "yes"
models.large = { rule = "amount > 200" }
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    return run_cli("demo", "--output", tmp_path_factory.mktemp("output"), *QUICK)


def test_the_first_study_replaces_todays_rule_by_a_model_with_a_review_band(first_run):
    study = next(iter(read_json(first_run.folder)["studies"].values()))
    advice = study["advice"]
    policy = study["models"][advice["option"]]["policy"]
    assert (advice["action"], advice["attention"], study["incumbent"]["model"]) == ("adopt", [], "manual")
    assert policy["on"] == "score"
    assert 0 < policy["low"] < policy["high"] < 1


def test_the_forecast_has_dates(first_run):
    assert read_json(first_run.folder)["studies"]["demand"]["covers"]["first"].startswith("2024-01-01")


def test_the_demos_files_do_not_disturb_the_archive(first_run):
    assert run_cli("verify", first_run.folder.parents[1]).code == 0


def test_an_edited_config_is_kept_and_the_printed_command_builds_it(tmp_path):
    output = tmp_path / "my builds"
    config = write_demo_files(output / "demo-files").config
    config.write_text(ONE_RULE, "utf-8")
    files_before = file_contents(config.parent)

    result = run_cli("demo", "--output", output, *QUICK)
    assert file_contents(config.parent) == files_before
    assert result.err.count("Using your copy") == 1
    assert f"Using your copy of {config}" in result.err

    # On Windows, a backslash separates folders and escapes nothing.
    command = shlex.split(result.err.splitlines()[-1].replace("\\", "/"))
    rebuilt = run_cli(*command[command.index("build") :], *QUICK)
    assert rebuilt.folder.parent == result.folder.parent
    assert list(read_json(rebuilt.folder)["studies"]) == ["mine"]


def test_a_deleted_file_comes_back(tmp_path):
    write_demo_files(tmp_path)
    originals = file_contents(tmp_path)
    (tmp_path / "orders.csv").unlink()
    assert write_demo_files(tmp_path).edited == []
    assert file_contents(tmp_path) == originals


def test_another_language_gets_a_config_of_its_own(tmp_path):
    configs = [write_demo_files(tmp_path, language).config for language in ("en", "ca", "es")]
    assert [load_config(config).language for config in configs] == ["en", "ca", "es"]


def test_an_output_folder_that_cannot_be_made_is_a_clear_error(tmp_path):
    (tmp_path / "taken").write_text("")
    result = run_cli("demo", "--output", tmp_path / "taken")
    assert result.code == 2
    assert "Name another folder with --output." in result.err
