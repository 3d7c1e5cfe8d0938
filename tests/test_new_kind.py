"""The recipe of docs/architecture.md, followed for a small decider: stock that is ordered in whole crates."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from report.core import Decider, Kind
from report.deciders.number.policies import price
from report.deciders.number.target import NumberKeys, read_quantity
from report.designs.rows.keys import RowsKeys
from report.designs.rows.plan import ROWS, plan
from report.kinds import ASKED, REGRESSION, Asked
from report.outcomes.observed import OBSERVED
from report.results import ByNumber
from report.words.voice import Naming
from tests.project import read


class Crates(NumberKeys, RowsKeys):
    kind: Literal["crates"]


def policies(rows, terms, tune):
    return dict.fromkeys(terms.entries, ByNumber()) | {"one_crate": ByNumber(constant=12)}


def decide(rows, terms, name, policy):
    return np.ceil(np.broadcast_to(policy.constant or rows.outputs[name], len(rows)) / 12) * 12


IN_CRATES = Decider(
    policies=policies,
    decide=decide,
    price=price,
    baselines=("one_crate",),
    offers=(Naming(baselines={"one_crate": "Always one crate"}),),
)
CRATES = Kind("crates", ROWS, IN_CRATES, OBSERVED, REGRESSION.offers)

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
    monkeypatch.setitem(
        ASKED, "crates", Asked(Crates, partial(plan, lambda *of: (CRATES, read_quantity(*of))), (CRATES,))
    )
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
    assert [
        key for key in ("options", "periods", "segments", "checks", "method") if f'data-section="{key}"' not in page
    ] == []
    assert "figures recomputed" in project.verifies().out
