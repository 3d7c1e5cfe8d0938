"""Users' folders as version 0.1.0 left them: seeded tables, a config with every kind of study, and two builds.

In each the first build is pruned. The tar files stand for archives that exist, so they are never made again.
"""

import tarfile
from pathlib import Path

import pandas as pd
import pytest

from report.archive.integrity import opened
from tests.project import Project, forge, read, run, snapshot

BLOCKS = ["masthead", "summary_note", "introduction", "study_start", "study_end", "sign_off", "closing"]


def unpacked(name, folder):
    project = Project(folder)
    with tarfile.open(Path(__file__).with_name(name)) as archive:
        archive.extractall(folder, filter="data")
    return project


@pytest.fixture
def released(tmp_path):
    """From the earliest commits that wrote the format, with a house style."""
    return unpacked("format-1.tar.gz", tmp_path)


@pytest.fixture
def every_kind(tmp_path):
    """From the last, with kept models and with what `apply` then wrote."""
    return unpacked("format-1-every-kind.tar.gz", tmp_path)


@pytest.mark.parametrize("archive", ["released", "every_kind"])
def test_it_verifies(archive, request):
    pruned, whole, chain = request.getfixturevalue(archive).verifies().out.splitlines()
    assert "pruned" in pruned
    assert "figures recomputed" in whole
    assert "a whole chain of 2" in chain


@pytest.mark.parametrize(("number", "language", "title"), [(0, "ca", "Botiga"), (1, "en", "Shop")])
def test_it_renders_whole_and_stays_as_it_is(released, number, language, title):
    before, drawn = snapshot(released.output), released.folder / "drawn"
    done = run("render", released.builds()[number], "--output", drawn, "--language", language)
    assert done.code == 0, done.err
    assert {"summary.pdf", "report.pdf", "report.html", "tables.xlsx"} <= set(snapshot(drawn))
    html = (drawn / "report.html").read_text("utf-8")
    assert [block for block in BLOCKS if f"Block {block}: " not in html] == []
    assert all(part in html for part in (f"masthead: {title}", "closing: 6", "0.123px", "data:image/svg"))
    assert snapshot(released.output) == before


@pytest.mark.parametrize("archive", ["released", "every_kind"])
def test_its_config_still_builds_and_extends_the_chain(archive, request):
    project = request.getfixturevalue(archive)
    project.build(code=3)
    *_, old, new = project.builds()
    assert (read(old)["format"], read(new)["format"]) == (1, 2)
    assert {len(history["builds"]) for history in read(new)["history"].values()} == {3}
    assert "a whole chain of 3" in project.verifies().out
    assert run("diff", old, new).code == 0


def test_every_kind_gets_its_advice_and_renders(every_kind):
    build, drawn = every_kind.builds()[-1], every_kind.folder / "drawn"
    studies = opened(build)[1].studies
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
    assert run("render", build, "--output", drawn, "--format", "html,xlsx").code == 0
    assert "€7,700 a day" in (drawn / "report.html").read_text("utf-8").replace("\u00a0", " ")


def test_its_kept_models_and_policies_decide_as_they_did(every_kind):
    folder, lists = every_kind.folder, sorted(every_kind.folder.glob("applied/*.csv"))
    assert len(lists) == 7
    for expected in lists:
        arguments = ("--study", expected.stem, "--trust", "--output", folder / "now.csv")
        done = run("apply", every_kind.report / "latest", folder / "new.csv", *arguments)
        assert done.code == 0, done.err
        now, then = pd.read_csv(folder / "now.csv"), pd.read_csv(expected)
        # That release passed a limit on reviews that this one keeps.
        over = (then["decision"] == "review") & (now["decision"] != "review")
        assert over.sum() == 2 * (expected.stem == "desk")
        pd.testing.assert_frame_equal(now[~over], then[~over])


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
    ],
)
def test_a_forged_interval_or_verdict_is_found(archive, key, change, request):
    build = request.getfixturevalue(archive).builds()[-1]
    forge(build, f"studies.{key}", change)
    done = run("verify", build)
    assert (done.code, key.partition(".")[2] in done.out) == (3, True)
