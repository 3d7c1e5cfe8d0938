import shutil

import pytest

from tests.project import file_contents, forge_result, read_json, run_cli

DAY = 86_400
PREDICTIONS = "predictions/returns.parquet"


@pytest.fixture
def builds(project, monkeypatch):
    """One that is 100 days old, and one that is 10."""
    for day in (0, 90):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1_800_000_000 + day * DAY))
        project.build()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1_800_000_000 + 100 * DAY))
    return project.builds()


def prune(path, *options, age="30d"):
    return run_cli("prune", path, "--older-than", age, *options)


def test_only_old_predictions_are_deleted_and_the_rest_still_works(project, builds):
    old, recent = map(file_contents, builds)
    assert prune(project.output).code == 0
    after = file_contents(builds[0])
    assert after.keys() ^ old.keys() == {PREDICTIONS, "pruned.json"}
    assert all(after[name] == old[name] for name in after.keys() & old.keys())
    assert file_contents(builds[1]) == recent
    assert "pruned on 2027-04-25, so its figures were not recomputed" in project.assert_verifies().out
    assert run_cli("render", builds[0], "--output", project.folder / "again", "--format", "xlsx").code == 0
    assert len(read_json(project.build().folder)["history"]["returns"]["builds"]) == 3
    assert "no build older than 30d has predictions" in prune(project.output).err


def test_a_dry_run_deletes_nothing(project, builds):
    before = file_contents(project.output)
    assert prune(project.output, "--dry-run", age="1w").out.count("would be deleted") == 2
    assert file_contents(project.output) == before


def test_one_build_can_be_pruned_alone(builds):
    assert prune(builds[1], age="1d").code == 0
    assert [(build / PREDICTIONS).exists() for build in builds] == [True, False]


def test_a_build_that_does_not_verify_keeps_its_evidence(project, builds):
    forge_result(builds[0], "studies.returns.verdict.saving.value", lambda saving: saving * 2)
    assert prune(project.output).code == 3
    assert (builds[0] / PREDICTIONS).exists()


def test_a_prune_that_was_cut_short_verifies_and_is_finished_by_the_next(project, builds):
    kept = shutil.copytree(builds[0] / "predictions", project.folder / "kept")
    prune(project.output)
    kept.rename(builds[0] / "predictions")
    project.assert_verifies()
    prune(project.output)
    assert not (builds[0] / "predictions").exists()


def test_the_record_serves_for_no_other_build_date_or_file(project, builds):
    prune(project.output)
    record = (builds[0] / "pruned.json").read_bytes()
    (builds[1] / "pruned.json").write_bytes(record)
    (builds[1] / PREDICTIONS).unlink()
    assert f"{PREDICTIONS} was removed" in run_cli("verify", builds[1]).out
    (builds[0] / "config.toml").unlink()
    assert "config.toml was removed" in run_cli("verify", builds[0]).out
    (builds[0] / "pruned.json").write_bytes(record.replace(b"2027", b"2026", 1))
    assert "pruned.json was changed" in run_cli("verify", builds[0]).out


def test_an_age_in_months_is_refused(tmp_path):
    done = prune(tmp_path, age="6m")
    assert done.code == 2
    assert "--older-than is '6m'" in done.err
