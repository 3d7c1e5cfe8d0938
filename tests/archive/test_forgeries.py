"""Changes after which every hash was mended, in the archive that a release left, and changes that are no fault."""

import json
import shutil
from pathlib import Path

import pytest

from report import Config, build
from report.archive import history, integrity
from report.evaluation import gates
from report.results.report import GateResult
from tests.platforms import unpack
from tests.project import Project, forge_result, orders_table, read_json, run_cli


@pytest.fixture
def released(tmp_path):
    project = Project(tmp_path)
    unpack(Path(__file__).with_name("format-1.tar.gz"), tmp_path)
    return project


@pytest.fixture
def pruned(released):
    return released.builds()[0]


@pytest.fixture
def whole(released):
    return released.builds()[1]


def faults(path):
    done = run_cli("verify", path)
    assert done.code == 3, done.out + done.err
    return done.out


def record_a_prune(folder):
    (folder / "pruned.json").write_bytes(integrity.prune_record(folder, "2030-01-01T00:00:00Z"))


def edit_config(folder, old, new, name="config.toml"):
    text = (folder / name).read_text("utf-8")
    assert old in text
    (folder / name).write_text(text.replace(old, new, 1), "utf-8")
    manifest = read_json(folder, "manifest.json")
    manifest["sources"]["config"] = manifest["files"][name] = integrity.file_sha256(folder / name)
    content = json.dumps(manifest).encode()
    (folder / "manifest.json").write_bytes(content)
    (folder / "manifest.sha256").write_bytes(f"{integrity.sha256(content)}  manifest.json\n".encode())
    if (folder / "pruned.json").exists():
        record_a_prune(folder)


@pytest.mark.parametrize("gone", [[], ["returns", "demand"]])
def test_a_flipped_verdict_does_not_pass_behind_a_false_record_of_pruning(whole, gone, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "2000000000")
    for key in ("studies.packing.verdict", "history.packing.builds.-1.verdict"):
        forge_result(whole, f"{key}.outcome", lambda outcome: "not_proven" if outcome == "adopt" else "adopt")
    record_a_prune(whole)
    for study in gone:
        (whole / "predictions" / f"{study}.parquet").unlink()
    assert "study packing: verdict.outcome is" in faults(whole)
    assert run_cli("prune", whole, "--older-than", "0d").code == 3
    assert (whole / "predictions" / "packing.parquet").exists()


def test_a_half_pruned_build_says_which_studies_were_recomputed(whole):
    record_a_prune(whole)
    for study in ("returns", "monthly", "calls", "desk"):
        (whole / "predictions" / f"{study}.parquet").unlink()
    done = run_cli("verify", whole)
    assert done.code == 0, done.out
    assert "figures recomputed for packing, demand;" in done.out
    assert "the figures of returns, monthly, calls, desk were not recomputed" in done.out
    assert "findings" in done.out.partition("checked by hash only: ")[2]


@pytest.mark.parametrize(
    "key",
    [
        "returns.models.logistic.roc.y.20",
        "demand.forecast.worst_series.0.saving",
        "demand.forecast.series_won",
    ],
)
def test_a_forged_curve_or_forecast_detail_is_named(whole, key):
    forge_result(whole, f"studies.{key}", lambda value: value * 1.05 + 0.05)
    study, _, rest = key.partition(".")
    assert f"study {study}: {'.'.join(rest.split('.')[:2])}" in faults(whole)


def test_a_forged_timeline_is_named_where_the_predictions_place_their_rows(released, whole):
    assert "forecast.timeline" in run_cli("verify", whole).out.partition("checked by hash only: ")[2]
    config = released.config.read_text("utf-8")
    released.write(config[config.index("[studies.demand]") :])
    built = released.build().folder
    forge_result(built, "studies.demand.forecast.timeline.forecasts.line.-1", lambda value: value + 1)
    assert "study demand: forecast.timeline.forecasts.line" in faults(built)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("false_positive = 5", "false_positive = 6", "costs.false_positive is 6 in the archived config, and 5 in"),
        ("10 + 0.3 * amount", "10 + 0.4 * amount", "costs.false_negative is 10 + 0.4 * amount"),
        (", true_positive = 4", "", "costs.true_positive is 0"),
        (", success_rate = 0.5", "", "costs.success_rate is 1"),
        ("c = { a = 5,", "c = { a = 4,", "costs.matrix[2,0] is 4"),
        ("costs = { over = 1, under = 2 }", "", "packing: costs is absent"),
        ("over = 2", "action = 3, over = 2", "costs.action is 3"),
        ("false_positive = 9", "false_positive = 8", "scenarios.dear.false_positive is 8"),
        ("scenarios.dear", "scenarios.cheap", "scenarios is ['cheap']"),
        ("flagged = 0.6", "flagged = 0.7", "limits.flagged"),
        ("count = 3000", "count = 300", "volume.count is 300"),
        ("prevalence = 0.1", "prevalence = 0.2", "prevalence is 0.2"),
        ("amount = 90", "amount = 9", "running_cost.amount is 9"),
        ("title =", 'currency = "USD"\ntitle =', "currency is USD"),
        ("over = 2", 'matrix = "all", over = 2', "cannot be read"),
        ("[style]", "[style", "config.toml cannot be read"),
    ],
)
def test_an_edited_config_is_named_even_after_pruning(pruned, old, new, fault):
    edit_config(pruned, old, new)
    assert fault in faults(pruned)


def test_a_verdict_on_a_model_that_is_not_there_is_a_fault_and_no_crash(whole):
    forge_result(whole, "studies.returns.verdict.model", lambda _: "other")
    assert "study returns: it names 'other'" in faults(whole)


def test_the_config_is_held_against_the_predictions_too(whole):
    edit_config(whole, "false_positive = 9", "false_positive = 9, success_rate = 0.5")
    edit_config(whole, "threshold = 0.15", "threshold = 0.2")
    found = faults(whole)
    assert "scenarios.dear.success_rate is 0.5 in the archived config, and 1 in predictions/returns.parquet" in found
    assert "the fixed policy of models.challenger is [0.2, 0.2]" in found


def test_a_scenario_on_a_matrix_of_several_classes_is_checked(released):
    config = released.config.read_text("utf-8")
    desk = config[config.index("[studies.desk]") : config.index("[studies.packing]")]
    released.write(desk + "scenarios.dear.matrix.b.c = 7")
    built = released.build().folder
    assert run_cli("verify", built).code == 0
    edit_config(built, "b.c = 7", "b.c = 8")
    assert "scenarios.dear.matrix[1,2] is 8 in the archived config, and 7 in results.json" in faults(built)


def test_a_config_made_in_python_verifies_until_it_is_edited(tmp_path):
    study = {
        "kind": "classification",
        "data": orders_table(),
        "target": "returned",
        "costs": {"matrix": {"0": {"1": 5}, "1": {"0": 30}}, "review": 2},
        "scenarios": {"dear": {"matrix": {"0": {"1": 9}}}, "alone": {"review": None}},
        "volume": {"count": 700, "per": "week"},
        "limits": {"flagged": {"count": 60, "per": "day"}, "reviewed": 0.1},
        "models": {"vendor": {"column": "score", "running_cost": {"amount": 7, "per": "month"}}},
    }
    folder = build(Config(studies={"returns": study}), output=tmp_path, formats=["json"]).folder
    done = run_cli("verify", folder)
    assert done.code == 0, done.out
    edit_config(folder, "30.0", "31.0", "config.json")
    assert "costs.false_negative is 31" in faults(folder)


@pytest.mark.parametrize("form", ["link", "text", "copy"])
def test_latest_must_lead_to_the_newest_build(project, form):
    def point(folder):
        shutil.rmtree(latest) if latest.is_dir() and not latest.is_symlink() else latest.unlink()
        if form == "link":
            latest.symlink_to(folder.name)
        elif form == "text":
            latest.write_text(folder.name)
        else:
            shutil.copytree(folder, latest)

    old, new, latest = project.build().folder, project.build().folder, project.report / "latest"
    point(old)
    for path in (project.output, latest):
        assert f"`latest` does not lead to the newest build, {new.name}" in faults(path)
    point(new)
    assert "`latest` leads to the newest" in project.assert_verifies().out


def test_a_namesake_elsewhere_or_an_altered_copy_is_not_the_newest_build(project):
    built, latest = project.build().folder, project.report / "latest"
    other = shutil.copytree(built, project.folder / built.name)
    latest.unlink()
    assert "there is no link `latest`" in project.assert_verifies().out
    latest.symlink_to(other)
    assert "`latest` does not lead" in faults(project.output)
    latest.unlink()
    (other.rename(latest) / "results.json").write_text("{}")
    assert "`latest` does not lead" in faults(project.output)


def test_litter_is_no_fault_and_does_not_stop_pruning(project, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")
    built = project.build().folder
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    (project.output / "__MACOSX" / built.name).mkdir(parents=True)
    for folder in (project.output, project.report, built, built / "predictions"):
        for name in (".DS_Store", "Thumbs.db", "desktop.ini", "._results.json", "~$tables.xlsx"):
            (folder / name).write_bytes(b"\0")
    project.assert_verifies()
    assert "deleted" in run_cli("prune", project.output, "--older-than", "1d").out
    assert "pruned on" in project.assert_verifies().out
    assert "no build older" in run_cli("prune", project.output, "--older-than", "1d").err


def test_a_later_version_with_one_more_key_and_one_more_gate_still_verifies(released, monkeypatch):
    class Later(GateResult):
        severity: str

    class LaterBuild(history.PastBuild):
        gates_failed: int = 1

    def check(name, *arguments, check=gates.check_gates):
        unasked = GateResult(study=name, key="saving.min", required=0, found=-1, passed=False)
        return [Later(**dict(gate), severity="high") for gate in [*check(name, *arguments), unasked]]

    monkeypatch.setattr(gates, "check_gates", check)
    monkeypatch.setattr(history, "PastBuild", LaterBuild)
    released.assert_verifies()


def test_an_unknown_kind_is_not_verified_and_does_not_stop_pruning(project, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")
    built = project.build().folder
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    forge_result(built, "studies.returns.kind", lambda _: "survival")
    found = faults(built)
    assert found.startswith("NOT VERIFIED")
    assert "does not know the method 'survival'" in found
    assert "figures recomputed" not in found
    done = run_cli("prune", built, "--older-than", "1d")
    assert (done.code, "was not recomputed" in done.out) == (0, True)
    assert not (built / "predictions").exists()
