"""The recipe of docs/architecture.md, followed for a small kind: stock that is ordered in whole crates."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from report.cases.targets import read_quantity
from report.choose.numbers import price  # noqa: F401
from report.config.costs import ErrorCosts
from report.config.study import TableStudy
from report.kinds import KINDS, Kind, Stages
from report.plan import tabular
from report.render.telling import Telling
from report.results.base import Figure
from report.results.option import OptionDetails, Policy
from report.results.study import StudyDetails
from tests.project import read


class Crates(TableStudy):
    kind: Literal["crates"]
    costs: ErrorCosts


plan = partial(tabular.plan, read_quantity)
TELLING = Telling(baselines={"one_crate": "Always one crate"})


def policies(rows, terms, *, tune):
    return dict.fromkeys(terms.entries, Policy()) | {"one_crate": Policy(constant=12)}


def decide(rows, terms, name, policy):
    return np.ceil(np.broadcast_to(policy.constant or rows.outputs[name], len(rows)) / 12) * 12


def figures(ledger, rows, terms, name):
    return {"cost": Figure(value=ledger.total)}


def tallies(ledger):
    return {}


def option_details(trial, name):
    return OptionDetails(test=figures(trial.ledger(name), trial.test, trial.terms, name))


def study_details(trial):
    return StudyDetails()


CRATES = Kind(
    name="crates",
    asked_as="crates",
    keys=Crates,
    reserved=("one_crate",),
    metrics=("cost",),
    headline_metrics=(),
    fold_metric="cost",
    sections=("options", "periods", "segments", "checks", "method"),
    stages=Stages(plan=f"{__name__}:plan", choose=__name__, judge=__name__, render=f"{__name__}:TELLING"),
)

CONFIG = """
[studies.stock]
kind = "crates"
data = "orders.csv"
target = "sold"
costs = { over = 1, under = 4 }
validation = { test = 1.0 }
segments = ["shop"]
period = { column = "day" }
models.planner = { column = "expected" }
gates = { verdict = "adopt" }
"""


def test_a_kind_plugs_in_from_config_to_html(project, monkeypatch):
    monkeypatch.setitem(KINDS, "crates", CRATES)
    days = pd.date_range("2026-01-01", periods=90)
    project.export(
        pd.DataFrame({"day": days, "shop": list("abc") * 30, "sold": [10, 20] * 45, "expected": [9, 21] * 45})
    )
    project.write(CONFIG)
    build = project.build(formats="html,xlsx").folder
    study = read(build)["studies"]["stock"]
    # The planner orders 12 and 24, and has 2 and 4 left. One crate leaves 2, and falls 8 short.
    assert study["models"]["planner"]["test"]["cost"]["value"] == 45 * (2 + 4)
    assert study["verdict"]["saving"]["value"] == 45 * (8 * 4 - 4)
    page = (build / "report.html").read_text("utf-8")
    assert "Always one crate" in page
    assert [key for key in CRATES.sections if f'data-section="{key}"' not in page] == []
    assert "figures recomputed" in project.verifies().out
