"""A later version judges otherwise, and the builds of this one still verify."""

import numpy as np
import pytest

from report.choose import choices, two_classes
from report.judge import study
from report.measure import ledger, optimum
from report.results.choices import Methods
from report.results.option import Policy
from tests.project import Project, forge, orders, read, run

CONFIG = """
[studies.returns]
kind = "classification"
data = "orders.csv"
target = "returned"
costs = { false_positive = 5, false_negative = 30, review = 2 }
scenarios.dear = { false_negative = 90 }
limits = { flagged = 0.3 }
period = { column = "day" }
models.vendor = { column = "score" }
baselines.risk = { column = "risk" }
baselines.live = { column = "score", threshold = 0.6 }
incumbent = "live"
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, CONFIG)
    project.export(orders(1200).assign(day=np.datetime64("2026-01-01") + np.arange(1200) % 90))
    return project


def test_a_new_interval_and_a_new_baseline_leave_the_older_build_whole(project, monkeypatch):
    older = project.build().folder
    released, trivial = ledger.INTERVALS["dirichlet_jackknife"], two_classes.trivial
    monkeypatch.setitem(ledger.INTERVALS, "wider", lambda *given: released(*given[:3], 0.999))
    monkeypatch.setattr(study, "METHODS", Methods(intervals="wider"))
    monkeypatch.setattr(two_classes, "trivial", lambda *given: trivial(*given) | {"tenth": Policy(mix=(0, 0.1))})
    newer = project.build().folder

    old, new = (read(build)["studies"]["returns"] for build in (older, newer))
    assert new["verdict"]["saving"]["low"] < old["verdict"]["saving"]["low"]
    assert new["baselines"].keys() - old["baselines"].keys() == {"tenth"}
    assert project.verifies().out.count("figures recomputed") == 2
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "4000000000")
    assert run("prune", older, "--older-than", "30d").code == 0
    assert not (older / "predictions").exists()
    project.verifies()


def test_verify_chooses_nothing(project, monkeypatch):
    build = project.build().folder
    assert read(build)["studies"]["returns"]["side_choices"].keys() == {
        *("scenarios.dear", "sensitivity", "capacity.flagged", "capacity.reviewed", "retuning", "models.vendor.lean"),
        *("kept.capacity.flagged", "kept.capacity.reviewed"),
    }
    for module, name in [(choices, "_choice"), (two_classes, "trivial"), (optimum, "_cheapest"), (optimum, "leaner")]:
        monkeypatch.delattr(module, name)
    assert "figures recomputed" in project.verifies().out


def test_a_build_may_lack_a_later_key_but_not_a_side_choices_figures(project):
    build = project.build().folder
    forge(build, "studies.returns", lambda own: {key: value for key, value in own.items() if key != "tuned_costs"})
    project.verifies()
    forge(build, "studies.returns.scenarios.dear.baseline_cost.value", lambda cost: cost + 1)
    assert run("verify", build).code == 3
