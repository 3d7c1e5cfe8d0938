import shutil
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.project import STUDY_TOML, Project, file_contents, forge_result, orders_table, rewrite_hashes, run_cli

GATES = "gates = { metrics.auc = { min = 0.99, max_drop = 0.5 } }\n"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Three builds, each with a gate that fails. The last has every document."""
    project = Project(tmp_path_factory.mktemp("verify"), GATES + 'style.css = "house.css"\n' + STUDY_TOML)
    (project.folder / "house.css").write_text("h1 { color: navy }")
    for seed, formats in enumerate(["json", "json", "html,pdf,xlsx"]):
        project.export(orders_table(seed=seed))
        project.build(formats=formats, code=3)
    return project.report


@pytest.fixture
def report(original, tmp_path):
    """A copy, far from the data and the config."""
    return shutil.copytree(original, tmp_path / "output" / "shop", symlinks=True)


@pytest.fixture
def builds(report):
    return sorted(report.glob("0*"))


def faults(path):
    done = run_cli("verify", path)
    assert done.code == 3, done.out + done.err
    return done.out


def test_a_build_verifies_alone_and_so_do_its_report_and_the_output_folder(report, builds, tmp_path):
    alone = shutil.copytree(builds[-1], tmp_path / "evidence")
    before = file_contents(tmp_path)
    for path, lines in ((alone, 1), (report / "latest", 1), (report, 4), (report.parent, 4)):
        done = run_cli("verify", path)
        assert (done.code, done.out.count("ok "), done.err) == (0, lines, "")
        assert "figures recomputed" in done.out
    assert file_contents(tmp_path) == before


def test_one_changed_byte_of_any_file_is_named(builds):
    files = file_contents(builds[-1])
    assert files.keys() == {
        *("report.html", "report.pdf", "summary.pdf", "tables.xlsx", "results.json", "predictions/returns.parquet"),
        *("summary.md", "config.toml", "style/style.css", "manifest.json", "manifest.sha256"),
    }
    for name, content in files.items():
        for place in (0, len(content) // 2, len(content) - 1):
            (builds[-1] / name).write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
            assert name in faults(builds[-1])
        (builds[-1] / name).unlink()
        assert f"{name} was removed" in faults(builds[-1])
        (builds[-1] / name).write_bytes(content)
    assert run_cli("verify", builds[-1]).code == 0


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "predictions/more.parquet", "pruned.json"])
def test_an_added_file_is_named(builds, name):
    (builds[0] / name).write_text("{}")
    assert name in faults(builds[0])


def test_a_link_in_place_of_a_file_is_named(builds, tmp_path):
    (builds[0] / "config.toml").symlink_to((builds[0] / "config.toml").rename(tmp_path / "outside"))
    assert "config.toml was replaced by a link" in faults(builds[0])


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("models.vendor.test.cost.value", lambda cost: cost - 1),
        ("baselines.flag_all.test.cost.value", lambda cost: cost + 0.01),
        ("assumptions.costs.false_positive.mean", lambda price: price - 1),
        ("models.vendor.test.fn", lambda misses: misses - 1),
        ("models.vendor.savings.flag_none.value", lambda saving: saving + 5),
        ("verdict.saving.low", lambda low: low * 1.5),
        ("verdict.outcome", lambda _: "not_proven"),
        ("verdict.against", lambda name: ({"flag_all", "flag_none"} - {name}).pop()),
    ],
)
def test_a_changed_figure_is_named_though_the_hashes_were_mended(builds, key, change):
    forge_result(builds[-1], f"studies.returns.{key}", change)
    assert f"study returns: {key.removesuffix('.value')} is" in faults(builds[-1])


def test_mending_the_hashes_alone_is_no_fault(report, builds):
    forge_result(builds[-1], "studies.returns.models.vendor.test.cost.value", lambda cost: cost)
    assert run_cli("verify", report).code == 0


def test_a_changed_policy_no_longer_gives_the_counts(builds):
    forge_result(builds[0], "studies.returns.models.vendor.policy", lambda policy: policy | {"low": 0.5, "high": 0.5})
    assert "the predictions give" in faults(builds[0])


def test_changed_predictions_no_longer_give_the_figures(builds):
    file = builds[0] / "predictions" / "returns.parquet"
    table = pq.read_table(file)
    place = table.column_names.index("output:vendor")
    pq.write_table(table.set_column(place, "output:vendor", pc.divide(table[place], 2)), file)
    rewrite_hashes(builds[0])
    assert "the predictions give" in faults(builds[0])


@pytest.mark.parametrize(
    ("name", "spoil", "fault"),
    [
        ("predictions/returns.parquet", lambda file: file.write_text("a,b"), "is not a table of predictions"),
        ("predictions/returns.parquet", lambda file: pq.write_table(pa.table({"a": [1]}), file), "is not a table"),
        ("predictions/returns.parquet", lambda file: file.unlink(), "so was its entry in the manifest"),
        ("results.json", lambda file: file.write_text("[]"), "results.json is not valid"),
        ("results.json", lambda file: file.write_text('{"format": 1}'), "results.json is not valid"),
        ("config.toml", lambda file: file.write_text(STUDY_TOML), "the archived config is not the one"),
    ],
)
def test_a_spoilt_file_with_mended_hashes_is_a_fault_and_no_crash(report, builds, name, spoil, fault):
    spoil(builds[-1] / name)
    rewrite_hashes(builds[-1])
    assert fault in faults(report)


@pytest.mark.parametrize(
    "change", [lambda gates: gates[1:], lambda gates: [gates[0] | {"passed": True, "required": 0.5}, gates[1]]]
)
def test_a_failed_gate_cannot_be_hidden(builds, change):
    forge_result(builds[0], "gates", change)
    assert "the gate metrics.auc.min does not follow" in faults(builds[0])


@pytest.mark.parametrize(
    ("key", "fault"),
    [("history.returns.builds.0.verdict.saving.value", "its history"), ("gates.1.found", "metrics.auc.max_drop")],
)
def test_what_a_build_says_of_earlier_ones_is_checked_against_them(report, builds, key, fault):
    forge_result(builds[-1], key, lambda value: (value or 0) + 0.1)
    assert fault in faults(report)


@pytest.mark.parametrize("gone", [0, 1, 2])
def test_a_missing_build_is_named(report, builds, gone):
    shutil.rmtree(builds[gone])
    assert f"build {builds[gone].name} is missing" in faults(report.parent)


def test_the_number_of_a_deleted_build_is_not_taken_again(project):
    project.build()
    shutil.rmtree(project.build().folder)
    assert project.build().folder.name.startswith("0003-")
    assert "build 0002 is missing" in faults(project.output)


def test_an_earlier_build_that_was_altered_and_mended_breaks_the_chain(report, builds):
    forge_result(builds[1], "title", lambda _: "Approved")
    assert f"{builds[2].name} does not follow from {builds[1].name}" in faults(report)


def test_a_renamed_build_is_named(report, builds):
    builds[0].rename(report / "0001-20200101T000000Z")
    assert f"holds the build {builds[0].name}" in faults(report)


def test_no_code_that_a_build_names_is_imported(project, monkeypatch):
    (project.folder / "traced.py").write_text(
        "import pathlib\nfrom sklearn.naive_bayes import GaussianNB\npathlib.Path(__file__).with_name('ran').touch()\n"
    )
    project.write(STUDY_TOML + 'models.own = { estimator = "traced.GaussianNB" }\nvalidation.folds = 2')
    project.build()
    (project.folder / "ran").unlink()
    monkeypatch.syspath_prepend(project.folder)
    project.assert_verifies()
    assert not (project.folder / "ran").exists()
    assert "traced" not in sys.modules


def test_a_changed_build_is_neither_drawn_nor_compared(builds, tmp_path):
    with (builds[0] / "results.json").open("a") as file:
        file.write(" ")
    for arguments in (["render", builds[0], "--output", tmp_path / "again"], ["diff", *builds[:2]]):
        done = run_cli(*arguments)
        assert (done.code, done.out) == (3, "")
        assert "results.json was changed" in done.err


@pytest.mark.parametrize("name", [".", "absent"])
def test_a_folder_without_builds_does_not_pass(tmp_path, name):
    done = run_cli("verify", tmp_path / name)
    assert done.code == 2
    assert "holds no build" in done.err
