"""The ways of Windows and macOS, imitated so that their branches of the code run on every system."""

import os
import re
import shutil
from contextlib import contextmanager
from ctypes.macholib.dyld import dyld_default_search
from pathlib import Path
from unittest.mock import patch

import pytest

from report import portability
from report.archive import publish
from report.render import pdf_process
from tests.platforms import IS_WINDOWS
from tests.project import STUDY_TOML, file_contents, read_json, run_cli
from tests.smtp import BOSS, FINANCE, TOKEN, running_mail_server, write_mail_config

FITTED = 'models.{}.estimator = "sklearn.linear_model.LogisticRegression"\n'


@pytest.fixture
def on_windows(monkeypatch):
    monkeypatch.setattr(portability, "SYSTEM", "win32")
    monkeypatch.setattr(portability, "_RENAME_WAITS_SECONDS", (0.1, 0.1, 0.1))


@pytest.fixture
def on_separate_drives(monkeypatch):
    def relpath(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(portability, "relpath", relpath)


def refuse_renames(monkeypatch, name_pattern, *, n_times):
    """Refuse the first renames to a matching name, as Windows does while a file is open. Return a list of them."""
    refused = []
    real_replace = Path.replace

    def replace(source, destination):
        if re.fullmatch(name_pattern, Path(destination).name) and len(refused) < n_times:
            refused.append(destination)
            raise PermissionError(13, "Access is denied", str(source), None, str(destination))
        return real_replace(source, destination)

    monkeypatch.setattr(Path, "replace", replace)
    return refused


# Commands


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ("win32", r'model-report build C:\reports\año.toml "my builds" "R&D"'),
        ("linux", r"model-report build 'C:\reports\año.toml' 'my builds' 'R&D'"),
    ],
)
def test_a_command_is_quoted_for_the_systems_shell(monkeypatch, system, expected):
    monkeypatch.setattr(portability, "SYSTEM", system)
    arguments = ["model-report", "build", r"C:\reports\año.toml", "my builds", "R&D"]
    assert portability.format_command(arguments) == expected


def test_init_prints_a_command_for_windows(project, on_windows):
    config = project.folder / "my report.toml"
    done = run_cli("init", project.folder / "orders.csv", "--target", "returned", "--output", config, "--no-input")
    assert done.err.endswith(f'model-report build "{config}"\n')


@pytest.mark.parametrize("program", ["az", "tools/az.cmd"])
def test_the_token_command_may_be_a_batch_file(project, on_windows, monkeypatch, program):
    script = project.folder / "tools" / "az.cmd"
    script.parent.mkdir()
    text = f"@echo {TOKEN}\r\n" if IS_WINDOWS else f"#!/bin/sh\necho {TOKEN}\n"
    script.write_bytes(text.encode())
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(script.parent), prepend=os.pathsep)
    if not IS_WINDOWS:  # There, `which` tries the suffixes in PATHEXT.
        monkeypatch.setattr(shutil, "which", lambda name, which=shutil.which: which(f"{name}.cmd") or which(name))

    assert Path(portability.resolve_program([program], project.folder)[0]).samefile(script)
    with running_mail_server(project.folder) as server:
        write_mail_config(project, server.port, password_env=None, token_command=[program], attempts=1)
        project.build("--send")
    assert server.recipients == [[BOSS, FINANCE]]


def test_a_program_that_is_not_found_is_left_for_subprocess_to_report(tmp_path, on_windows):
    assert portability.resolve_program(["no-such-program", "a b"], tmp_path) == ["no-such-program", "a b"]


# Pango


@pytest.mark.parametrize(
    ("system", "remedy"),
    [("linux", "apt-get install libpango"), ("darwin", "brew install pango"), ("win32", "WEASYPRINT_DLL_DIRECTORIES")],
)
def test_missing_pango_has_a_remedy_for_each_system(project, monkeypatch, system, remedy):
    monkeypatch.setattr(portability, "SYSTEM", system)
    with patch.dict(os.environ), patch.object(pdf_process, "import_module", side_effect=OSError):
        done = project.build(formats="pdf", code=1)
    assert remedy in done.err
    assert "--format html,xlsx" in done.err


@pytest.mark.skipif(IS_WINDOWS, reason="a drive's colon would split the list of folders")
def test_macos_looks_for_pango_in_homebrew_as_well_as_where_it_did(monkeypatch):
    monkeypatch.setattr(portability, "SYSTEM", "darwin")
    monkeypatch.delenv("DYLD_FALLBACK_LIBRARY_PATH", raising=False)
    default_places = set(dyld_default_search("libpango-1.0.dylib"))
    with patch.dict(os.environ), patch.object(pdf_process, "import_module"):
        pdf_process.require_pango()
        places = set(dyld_default_search("libpango-1.0.dylib"))
    assert places >= default_places | {"/opt/homebrew/lib/libpango-1.0.dylib"}


# Files that are open


@pytest.mark.parametrize("name", ["0001-.*", "latest", "index.html"])
def test_publishing_waits_for_a_virus_scanner(project, on_windows, monkeypatch, name):
    refused = refuse_renames(monkeypatch, name, n_times=2)
    done = project.build()
    assert len(refused) == 2
    assert "could not be updated" not in done.err
    assert "`latest` leads to the newest" in project.assert_verifies().out


def test_decisions_that_are_open_in_a_spreadsheet_are_named_and_kept(project, on_windows, monkeypatch):
    build = project.build().folder
    decisions = project.folder / "decisions.csv"
    decisions.write_bytes(b"yesterday")
    files_before = file_contents(project.folder)
    refuse_renames(monkeypatch, decisions.name, n_times=100)

    done = run_cli("apply", build, project.folder / "orders.csv", "--output", decisions)
    assert done.code == 1
    assert f"{decisions}: Permission denied. Close the file" in done.err
    assert file_contents(project.folder) == files_before


def test_a_failed_first_build_leaves_no_folder_although_a_held_lock_cannot_be_deleted(project, monkeypatch):
    real_unlink = Path.unlink

    def unlink(file, missing_ok=False):
        if file.name == ".lock":
            raise PermissionError(13, "The file is being used by another process")
        real_unlink(file, missing_ok)

    @contextmanager
    def lock_that_is_deleted_on_release(folder, progress, wait):
        (folder / ".lock").touch()
        try:
            yield
        finally:
            real_unlink(folder / ".lock")

    monkeypatch.setattr(Path, "unlink", unlink)
    monkeypatch.setattr(publish, "hold_lock", lock_that_is_deleted_on_release)
    project.write(STUDY_TOML.replace('"returned"', '"returnd"'))
    project.build(code=2)
    assert not project.report.exists()


def test_a_user_who_cannot_make_links_moves_on_the_latest_of_one_who_could(project, on_windows, monkeypatch):
    project.build()
    refused = refuse_renames(monkeypatch, "latest", n_times=1)
    with patch.object(Path, "symlink_to", side_effect=OSError):
        newest = project.build().folder
    assert refused
    assert (project.report / "latest").read_bytes() == f"{newest.name}\n".encode()


# Drives


def test_an_overview_links_to_builds_on_another_drive(project, on_separate_drives):
    build = project.build().folder
    assert run_cli("overview", project.output, "--output", project.folder / "overview").code == 0
    page = (project.folder / "overview" / "overview.html").read_text("utf-8")
    assert f'href="{(build / "results.json").as_uri()}"' in page


def test_init_names_data_on_another_drive_in_full(project, on_separate_drives, monkeypatch):
    monkeypatch.chdir(project.folder)
    assert run_cli("init", "orders.csv", "--target", "returned", "--no-input").code == 0
    assert f'data = "{(project.folder / "orders.csv").as_posix()}"' in Path("report.toml").read_text("utf-8")


def test_a_model_may_depend_on_a_file_on_another_drive(project, on_separate_drives):
    weights = project.folder / "weights.txt"
    weights.write_bytes(b"1")
    project.write(STUDY_TOML + FITTED.format("own") + 'models.own.depends = "weights.txt"\nvalidation.folds = 2')
    assert f"file:{weights.as_posix()}" in read_json(project.build().folder, "manifest.json")["depends"]


# Ids that name files

KEPT = STUDY_TOML + "keep_model = true\n"


@pytest.mark.parametrize(
    ("system", "config", "key"),
    [
        ("win32", 'name = "aux"' + STUDY_TOML, "name"),
        ("win32", STUDY_TOML.replace("studies.returns", 'studies."Con.v2"'), "studies.Con.v2"),
        ("win32", KEPT + FITTED.format("nul"), "studies.returns.models.nul"),
        ("linux", STUDY_TOML + STUDY_TOML.replace("studies.returns", "studies.Returns"), "studies"),
        ("darwin", KEPT + FITTED.format("glm") + FITTED.format("GLM"), "studies.returns.models.GLM"),
    ],
    ids=["report", "study", "model", "two studies", "two models"],
)
def test_an_id_that_cannot_name_a_file_is_refused_before_anything_is_written(project, monkeypatch, system, config, key):
    monkeypatch.setattr(portability, "SYSTEM", system)
    project.write(config)
    assert f"Error: {key}: " in project.build(code=2).err
    assert not project.output.exists()


@pytest.mark.parametrize(
    ("system", "config"),
    [
        ("win32", STUDY_TOML.replace("studies.returns", "studies.control")),
        ("win32", KEPT.replace("models.vendor", "models.aux")),
        ("win32", STUDY_TOML + FITTED.format("aux")),
        ("linux", 'name = "aux"' + KEPT + FITTED.format("glm") + FITTED.format("GLM")),
    ],
    ids=["longer name", "column", "model that is not kept", "Linux"],
)
def test_other_ids_are_left_alone(project, monkeypatch, system, config):
    monkeypatch.setattr(portability, "SYSTEM", system)
    project.write(config)
    done = run_cli("check", project.config)
    assert done.code == 0, done.err
