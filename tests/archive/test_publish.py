import hashlib
import shutil
import signal
import subprocess
from importlib.metadata import version
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.archive import mishaps
from tests.platforms import needs_posix
from tests.project import STUDY_TOML, Project, file_contents, orders_table, read_json, run_cli

BESIDE_THE_BUILDS = {".lock", "index.html", "latest"}


def leftovers(project):
    return {entry.name for entry in project.report.iterdir() if entry not in project.builds()} - BESIDE_THE_BUILDS


@needs_posix("SIGKILL")
def test_a_build_killed_at_any_write_is_whole_or_absent(project):
    first = project.build().folder
    before, saved = file_contents(first), project.folder / "saved"
    shutil.copytree(project.output, saved, symlinks=True)
    seen = set()
    for step in count(1):
        shutil.rmtree(project.output)
        shutil.copytree(saved, project.output, symlinks=True)
        code = mishaps.exit_code(mishaps.killed_at, step, project.output, project.arguments(formats="xlsx"))
        if code == 0:
            break
        assert code == -signal.SIGKILL
        # Publishing and moving `latest` are two steps, and `verify` names what a kill between them leaves.
        stale = (project.report / "latest").resolve() != project.builds()[-1]
        checked = run_cli("verify", project.output)
        assert (checked.code, checked.out.count("ok ")) == (3 * stale, len(project.builds()) + (not stale))
        assert file_contents(first) == before
        assert (project.report / "latest").resolve() in project.builds()
        seen.add((len(project.builds()), frozenset(file_contents(project.report / ".draft" / "build"))))
    drafted = [
        "config.toml",
        "predictions/returns.parquet",
        "summary.md",
        "tables.xlsx",
        "results.json",
        "manifest.json",
    ]
    assert seen >= {(1, frozenset(drafted[:k])) for k in range(len(drafted) + 1)} | {(2, frozenset())}


@needs_posix("SIGKILL")
def test_the_next_run_clears_up_after_a_build_that_was_killed_while_fitting(project):
    (project.folder / "fatal.py").write_text("import os\ndef model():\n    os.kill(os.getpid(), 9)\n")
    project.write(STUDY_TOML + 'models.own = { estimator = "fatal.model" }')
    assert mishaps.at_once(project.arguments()) == [-signal.SIGKILL]
    assert leftovers(project) == {".draft"}
    project.write(STUDY_TOML)
    assert project.build().folder.name.startswith("0001-")
    assert not leftovers(project)
    project.assert_verifies()


def test_latest_catches_up_with_a_build_whose_run_was_killed_after_publishing_it(project):
    built = project.build().folder
    (project.report / "latest").unlink()
    (project.report / "index.html").unlink()
    assert project.build("--if-changed").folder == built == (project.report / "latest").resolve()
    assert built.name in (project.report / "index.html").read_text("utf-8")


def test_four_builds_at_once_make_one_chain(project):
    assert mishaps.at_once(*[project.arguments()] * 4) == [0] * 4
    assert [build.name[:4] for build in project.builds()] == ["0001", "0002", "0003", "0004"]
    assert "is complete (4 in all)" in project.assert_verifies().out
    assert len(read_json(project.report / "latest")["history"]["returns"]["builds"]) == 4
    assert not leftovers(project)


def test_four_runs_at_once_with_if_changed_make_one_build(project):
    assert mishaps.at_once(*[project.arguments("--if-changed")] * 4) == [0] * 4
    assert len(project.builds()) == 1


@needs_posix("limit on the size of files")
@pytest.mark.parametrize("file", ["config.toml", "predictions/returns.parquet", "results.json", "tables.xlsx"])
def test_a_full_disk_is_a_message_and_leaves_the_archive_as_it_was(project, file):
    formats = "xlsx" if file == "tables.xlsx" else "json"
    size = (project.build(formats=formats).folder / file).stat().st_size
    before = file_contents(project.output)
    (done,) = mishaps.in_processes(mishaps.short_of_space, (size - 50, project.arguments(formats=formats)))
    assert (done.code, done.out) == (1, "")
    assert "Check the free space" in done.err
    assert file_contents(project.output) == before
    assert not leftovers(project)


def test_a_first_build_that_fails_leaves_no_folder(project):
    project.write(STUDY_TOML.replace('"returned"', '"returnd"'))
    project.build(code=2)
    assert not project.report.exists()


def test_dates_neither_order_builds_nor_make_them_collide(project, monkeypatch):
    for epoch in (1_800_000_000, 1_800_000_000, 1_000_000_000):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(epoch))
        newest = project.build().folder
    names = [build.name for build in project.builds()]
    assert names == ["0001-20270115T080000Z", "0002-20270115T080000Z", "0003-20010909T014640Z"]
    assert (project.report / "latest").resolve() == newest
    project.assert_verifies()


def test_a_source_date_that_is_no_number_is_named(project, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "yesterday")
    assert "SOURCE_DATE_EPOCH is 'yesterday'" in project.build(code=2).err


def test_latest_is_a_text_file_where_links_cannot_be_made(project, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", refuse)
    project.build()
    newest = project.build().folder
    assert (project.report / "latest").read_text() == f"{newest.name}\n"
    assert run_cli("verify", project.report / "latest").out.startswith(f"ok {newest}")


def test_an_archive_that_was_copied_without_its_link_goes_on(project):
    project.build()
    project.output = shutil.copytree(project.output, project.folder / "unzipped")
    newest = project.build().folder
    assert (project.output / "shop" / "latest").resolve() == newest
    project.assert_verifies()


def test_nothing_is_written_inside_a_build(project):
    built = project.build().folder
    before = file_contents(built)
    for arguments in (["build", project.config, "--format", "json"], ["render", built, "--format", "xlsx"]):
        done = run_cli(*arguments, "--output", built / "again")
        assert done.code == 2
        assert "must not change" in done.err
    assert file_contents(built) == before


def test_the_manifest_says_what_the_build_was_made_from(project):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=project.folder, text=True).strip()

    def sha256(file):
        return hashlib.sha256(file.read_bytes()).hexdigest()

    git("init", "--quiet")
    git("add", "shop.toml")
    git("commit", "--quiet", "--message", "Add the config")
    first = project.build().folder
    project.write("seed = 7\n" + STUDY_TOML)
    second = project.build().folder
    old, new = read_json(first, "manifest.json"), read_json(second, "manifest.json")

    assert (old["previous"], old["seed"], new["seed"]) == (None, 42, 7)
    assert new["previous"] == {"build": first.name, "manifest_sha256": sha256(first / "manifest.json")}
    assert new["files"] == {
        n: sha256(second / n) for n in ("config.toml", "predictions/returns.parquet", "results.json")
    }
    assert (second / "config.toml").read_bytes() == project.config.read_bytes()
    study = new["studies"]["returns"]
    assert study["inputs"] == [{"name": "orders.csv", "sha256": sha256(project.folder / "orders.csv"), "rows": 400}]
    assert (study["rows"]["test"], study["split"]["split"]) == (400, "all")
    assert new["environment"]["packages"]["scikit-learn"] == version("scikit-learn")
    assert old["environment"]["git"] == {"commit": git("rev-parse", "HEAD"), "modified": False}
    assert new["environment"]["git"]["modified"]


def test_a_build_holds_no_feature_and_no_identifier(tmp_path):
    fitted = 'models.own = { estimator = "sklearn.linear_model.LogisticRegression", features = ["risk"] }\n'
    project = Project(tmp_path, STUDY_TOML + fitted + 'validation = { group = "customer", folds = 2 }')
    project.export(orders_table().assign(customer=[f"buyer-{k % 90}" for k in range(400)]))
    built = project.build().folder
    table = pq.read_table(built / "predictions" / "returns.parquet")
    place_columns = ("line", "outer", "repeat", "fold", "group")
    assert set(table.column_names) <= {"role", "truth", "output:vendor", "output:own", *place_columns}
    assert set(table["group"].to_pylist()) == set(range(90))
    assert not any(b"buyer-" in content for content in file_contents(project.output).values())


def test_the_index_links_each_builds_documents_newest_first(project):
    project.write('title = "Returns <script>"\n' + STUDY_TOML)
    first, second = project.build(formats="xlsx").folder, project.build().folder
    page = (project.report / "index.html").read_text("utf-8")
    assert page.index(f'href="{second.name}/results.json"') < page.index(f'href="{first.name}/tables.xlsx"')
    assert f"{second.name}/tables.xlsx" not in page
    assert "Returns &lt;script&gt;" in page
