from pathlib import Path

from report.archive import history as archived
from tests.project import STUDY_TOML, orders_table, read_json, run_cli


def reuse(project):
    return read_json(project.build().folder)["studies"]["returns"]["findings"]["test_reused"]["status"]


def test_each_build_says_what_changed_since_the_last(project):
    def since():
        return read_json(project.build().folder)["history"].get("returns")

    assert since() is None
    assert since()["changed"] == []
    project.export(orders_table(skill=0))
    history = since()
    assert history["changed"] == ["data", "advice", "verdict"]
    assert "calibration" in history["new_findings"]
    assert [past["verdict"]["outcome"] for past in history["builds"]][:2] == ["adopt", "adopt"]
    assert [past["verdict"]["saving"] for past in history["builds"]] == [
        read_json(build)["studies"]["returns"]["verdict"]["saving"] for build in project.builds()
    ]
    project.export(orders_table())
    project.write(STUDY_TOML.replace("0.2", "0.25"))
    history = since()
    assert history["changed"] == ["data", "config", "advice", "verdict", "policy"]
    assert "calibration" in history["cleared_findings"]


def test_a_damaged_build_is_named_and_left_out_of_the_history(project):
    first, damaged = project.build().folder, project.build().folder
    sound = (damaged / "results.json").read_bytes()
    (damaged / "results.json").write_bytes(sound[:100])
    done = project.build()
    assert f"{damaged} is damaged" in done.err
    assert [past["build"] for past in read_json(done.folder)["history"]["returns"]["builds"]] == [
        first.name,
        done.folder.name,
    ]
    (damaged / "results.json").write_bytes(sound)
    project.assert_verifies()


def test_trying_another_threshold_on_the_same_test_rows_is_reuse(project):
    assert reuse(project) == "not_applicable"
    project.write('title = "Only the wording differs"\n' + STUDY_TOML)
    assert reuse(project) == "passed"
    project.write(STUDY_TOML.replace("0.2", "0.3"))
    assert reuse(project) == "warning"
    project.export(orders_table(seed=1))
    assert reuse(project) == "passed"


def test_diff_names_what_changed_and_nothing_else(project):
    old = project.build().folder
    project.write(STUDY_TOML.replace("= 30", "= 40"))
    new = project.build().folder
    before, after = (read_json(build)["studies"]["returns"]["models"]["vendor"]["test"] for build in (old, new))
    assert after["cost"]["value"] == before["cost"]["value"] + 10 * before["fn"]

    done = run_cli("diff", old, project.report / "latest")
    lines = done.out.splitlines()
    assert (done.code, lines[0]) == (0, f"From shop/{old.name} to shop/{new.name}")
    assert lines[1:5] == [
        *("Data: the same", "Config:", "  studies.returns.costs.false_negative: 30 -> 40", "Software: the same")
    ]
    assert f"  returns.vendor.cost: {before['cost']['value']:g}" in done.out
    assert "returns.verdict.saving" in done.out
    assert "auc" not in done.out


def test_diff_shows_new_data_a_new_verdict_and_a_new_model(project):
    old = project.build().folder
    project.export(orders_table(300, skill=0))
    project.write(STUDY_TOML + 'models.other = { column = "risk", threshold = 1.0 }')
    out = run_cli("diff", old, project.build().folder).out
    for line in ("returns.rows.test: 400 -> 300", "verdict.outcome: adopt -> ", "returns.other.cost: (none) -> "):
        assert line in out
    assert "returns.inputs.orders.csv: sha256" in out


def test_a_build_does_not_differ_from_itself(project):
    built = project.build().folder
    assert run_cli("diff", built, built).out.count(": the same") == 5


def test_diff_of_a_reports_folder_suggests_latest(project):
    done = run_cli("diff", project.build().folder, project.report)
    assert done.code == 2
    assert f"Did you mean {project.report / 'latest'}?" in done.err


def test_a_run_that_finds_nothing_new_reads_only_the_last_build(project, monkeypatch):
    for _ in range(3):
        last = project.build().folder
    opened, real = [], archived.read_manifest
    monkeypatch.setattr(archived, "read_manifest", lambda folder: opened.append(folder) or real(folder))
    assert project.build("--if-changed").folder == last
    assert opened == [last]


def test_latest_moves_where_a_link_to_a_folder_cannot_be_replaced(project, monkeypatch):
    def replace(self, target, real=Path.replace):
        if Path(target).is_symlink():
            raise PermissionError(13, "Access is denied")
        return real(self, target)

    monkeypatch.setattr(Path, "replace", replace)
    last = [project.build().folder for _ in range(2)][-1]
    assert (project.report / "latest").resolve() == last


def test_an_accepted_finding_is_not_called_cleared_and_is_in_the_sign_off(project):
    project.export(orders_table(2000, skill=1))
    assert read_json(project.build().folder)["studies"]["returns"]["findings"]["calibration"]["status"] == "warning"
    project.write(STUDY_TOML + 'accept.calibration = "Only the order of the scores is used."\n')
    build = project.build(formats="html").folder
    html = (build / "report.html").read_text("utf-8")
    assert read_json(build)["history"]["returns"]["cleared_findings"] == []
    assert "no longer find a problem" not in html
    assert "which the author has now accepted" in html
    assert "Only the order of the scores is used." in html.rpartition("Sign-off")[2]
    project.assert_verifies()
