"""Users' folders as earlier releases left them: seeded tables, a config with every kind of study, and two builds.

In each the first build is pruned. The tar files stand for archives that exist, so they are never made again.
"""

from pathlib import Path

import pandas as pd
import pytest
import sklearn

from report import Build
from report.archive.integrity import open_build
from tests.platforms import unpack
from tests.project import Project, file_contents, forge_result, read_json, run_cli

BLOCKS = ["masthead", "summary_note", "introduction", "study_start", "study_end", "sign_off", "closing"]
# A pickled estimator works reliably only under the release of scikit-learn that made it.
SKLEARN_OF_MODELS = "1.9."
CAN_LOAD_MODELS = sklearn.__version__.startswith(SKLEARN_OF_MODELS)


def unpacked(name, folder):
    project = Project(folder)
    unpack(Path(__file__).with_name(name), folder)
    return project


def can_apply(project, study):
    """Return whether the study's policy needs no kept model, or this scikit-learn can load that."""
    return CAN_LOAD_MODELS or not (project.report / "latest/models" / study).is_dir()


@pytest.fixture
def released(tmp_path):
    """From the earliest commits that wrote the format, with a house style."""
    return unpacked("format-1.tar.gz", tmp_path)


@pytest.fixture
def every_kind(tmp_path):
    """From the last, with kept models and with what `apply` then wrote."""
    return unpacked("format-1-every-kind.tar.gz", tmp_path)


@pytest.fixture
def format_2(tmp_path):
    """From version 0.2.0, with kept models, what `apply` then wrote, and a build that was made in Python."""
    return unpacked("format-2.tar.xz", tmp_path)


def test_the_lock_file_keeps_a_scikit_learn_that_loads_the_archived_models():
    """Without one, every run would skip those models, and nobody would notice a change that breaks them."""
    lock_file = Path(__file__).parents[2] / "requirements.lock"
    assert f"\nscikit-learn=={SKLEARN_OF_MODELS}" in lock_file.read_text("utf-8")


@pytest.mark.parametrize("archive", ["released", "every_kind", "format_2"])
def test_it_verifies(archive, request):
    pruned, whole, chain = request.getfixturevalue(archive).assert_verifies().out.splitlines()
    assert "pruned" in pruned
    assert "figures recomputed" in whole
    assert "is complete (2 in all)" in chain


@pytest.mark.parametrize(("number", "language", "title"), [(0, "ca", "Botiga"), (1, "en", "Shop")])
def test_it_renders_whole_and_stays_as_it_is(released, number, language, title):
    before, drawn = file_contents(released.output), released.folder / "drawn"
    done = run_cli("render", released.builds()[number], "--output", drawn, "--language", language)
    assert done.code == 0, done.err
    assert {"summary.pdf", "report.pdf", "report.html", "tables.xlsx"} <= set(file_contents(drawn))
    html = (drawn / "report.html").read_text("utf-8")
    assert [block for block in BLOCKS if f"Block {block}: " not in html] == []
    assert all(part in html for part in (f"masthead: {title}", "closing: 6", "0.123px", "data:image/svg"))
    assert file_contents(released.output) == before


@pytest.mark.parametrize("archive", ["released", "every_kind", "format_2"])
def test_its_config_still_builds_and_extends_the_chain(archive, request):
    if not CAN_LOAD_MODELS and archive != "released":
        pytest.skip("Its config names a saved model that was pickled by another release of scikit-learn.")
    project = request.getfixturevalue(archive)
    project.build(code=3)
    *_, old, new = project.builds()
    assert read_json(old)["format"] < read_json(new)["format"]
    assert {len(history["builds"]) for history in read_json(new)["history"].values()} == {3}
    assert "is complete (3 in all)" in project.assert_verifies().out
    assert run_cli("diff", old, new).code == 0


@pytest.mark.parametrize("archive", ["released", "every_kind", "format_2"])
def test_its_predictions_add_up_and_claim_no_row_numbers(archive, request):
    built = Build.open(request.getfixturevalue(archive).report / "latest")
    for study_id, study in built.results.studies.items():
        for name in {study.subject, study.subject_verdict.against}:
            rows = built.predictions(study=study_id, option=name)
            assert rows["cost"].sum() == pytest.approx(study.options[name].test["cost"].value), (study_id, name)
            assert rows.index.isna().all()
            assert "has no row numbers" in rows.attrs["notes"][0]


def test_every_kind_gets_its_advice_and_renders(every_kind):
    build, drawn = every_kind.builds()[-1], every_kind.folder / "drawn"
    studies = open_build(build)[1].studies
    assert {name: (study.advice.action, study.advice.option) for name, study in studies.items()} == {
        "returns": ("adopt", "logistic"),
        "monthly": ("keep", "live"),
        "retuned": ("retune", "incumbent_retuned"),
        "fading": ("use_baseline", "flag_none"),
        "prevented": ("adopt", "saved"),
        "leaky": ("mend", None),
        "desk": ("adopt", "router"),
        "packing": ("adopt", "line"),
        "calls": ("adopt", "tree"),
        "campaign": ("use_baseline", "flag_all"),
        "demand": ("use_baseline", "seasonal_trend"),
    }
    assert studies["monthly"].subject == "live"
    assert run_cli("render", build, "--output", drawn, "--format", "html,xlsx").code == 0
    assert "€7,700 a day" in (drawn / "report.html").read_text("utf-8").replace("\u00a0", " ")


def test_its_kept_models_and_policies_decide_as_they_did(every_kind):
    folder, lists = every_kind.folder, sorted(every_kind.folder.glob("applied/*.csv"))
    assert len(lists) == 7
    for expected in lists:
        if not can_apply(every_kind, expected.stem):
            continue
        arguments = ("--study", expected.stem, "--trust", "--output", folder / "now.csv")
        done = run_cli("apply", every_kind.report / "latest", folder / "new.csv", *arguments)
        assert done.code == 0, done.err
        now, then = pd.read_csv(folder / "now.csv"), pd.read_csv(expected)
        # That release passed a limit on reviews that this one keeps.
        over = (then["decision"] == "review") & (now["decision"] != "review")
        assert over.sum() == 2 * (expected.stem == "desk")
        pd.testing.assert_frame_equal(now[~over], then[~over])


def test_format_2_renders_with_the_advice_that_it_gave(format_2):
    build = format_2.builds()[-1]
    done = run_cli("render", build, "--output", format_2.folder / "drawn", "--format", "html,xlsx")
    assert done.code == 0, done.err
    html = (format_2.folder / "drawn" / "report.html").read_text("utf-8").replace("\u00a0", " ")
    assert "€9,500 a day" in html
    archived = {name: study["advice"]["option"] for name, study in read_json(build)["studies"].items()}
    assert {name: study.advice.option for name, study in open_build(build)[1].studies.items()} == archived


def test_format_2_decides_as_it_did(format_2):
    folder = format_2.folder
    decided_then = sorted(folder.glob("applied/*.csv"))
    assert len(decided_then) == 22
    for expected in decided_then:
        if not can_apply(format_2, expected.stem):
            continue
        rows = folder / ("new-machines.csv" if expected.stem == "machines" else "new.csv")
        options = ("--study", expected.stem, "--trust", "--output", folder / "now.csv")
        done = run_cli("apply", format_2.report / "latest", rows, *options)
        assert done.code == 0, done.err
        pd.testing.assert_frame_equal(pd.read_csv(folder / "now.csv"), pd.read_csv(expected), obj=expected.stem)


def test_a_format_2_build_from_python_verifies_and_decides_as_it_did(format_2):
    folder = format_2.folder
    assert run_cli("verify", folder / "python").code == 0
    if not CAN_LOAD_MODELS:
        pytest.skip("It verifies, but its model was pickled by another release of scikit-learn.")
    done = run_cli(
        "apply", folder / "python/notebook/latest", folder / "new.csv", "--trust", "--output", folder / "now.csv"
    )
    assert done.code == 0, done.err
    pd.testing.assert_frame_equal(pd.read_csv(folder / "now.csv"), pd.read_csv(folder / "python/applied.csv"))


@pytest.mark.parametrize(
    ("archive", "key", "change"),
    [
        ("released", "returns.verdict.saving.low", lambda low: low + 1),
        ("released", "monthly.incumbent.outcome", lambda _: "adopt"),
        ("released", "monthly.retuning.saving.high", lambda high: high + 1),
        ("every_kind", "returns.models.logistic.savings.by_stake.low", lambda low: low + 1),
        ("every_kind", "monthly.verdict.outcome", lambda _: "adopt"),
        ("every_kind", "monthly.kept.scenarios.dear.saving.low", lambda low: low + 1),
        ("every_kind", "fading.incumbent.decline.pays", lambda _: True),
        ("every_kind", "demand.verdict.saving.high", lambda high: high + 1),
        ("format_2", "one_great_window.verdict.saving.low", lambda low: low + 1),
        ("format_2", "three_dates.verdict.saving.low", lambda low: low + 1),
    ],
)
def test_a_forged_interval_or_verdict_is_found(archive, key, change, request):
    build = request.getfixturevalue(archive).builds()[-1]
    forge_result(build, f"studies.{key}", change)
    done = run_cli("verify", build)
    assert (done.code, key.partition(".")[2] in done.out) == (3, True)
