"""What each fit really trains on and scores, as told by an estimator that remembers."""

import json
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from tests.support import evaluate_study, scored_table


class Witness(ClassifierMixin, BaseEstimator):
    def __init__(self, log=None):
        self.log = log

    def fit(self, rows, y):
        self.classes_, self.rows_ = np.unique(y), set(rows["row"])
        return self

    def predict_proba(self, rows):
        # Later calls are for the figures on training rows, and for importance.
        if not hasattr(self, "asked_"):
            self.asked_ = asked = rows["row"].tolist()
            with Path(self.log).open("a") as log:
                print(json.dumps([sorted(self.rows_), sorted(asked)]), file=log)
        return np.where(rows[["row"]].isin(self.rows_), [0, 1], [0.5, 0.5])


def fits(rows=400, **validation):
    rng = np.random.default_rng(0)
    table = scored_table(rows).assign(row=np.arange(rows) + 0.5)
    table["day"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(0, 60, rows), "D")
    table["customer"] = table["day"].dt.day_of_year * 2 + rng.integers(0, 8, rows)
    with NamedTemporaryFile() as log:
        model = {"estimator": Witness(log.name), "preprocess": False, "features": ["row"]}
        done = evaluate_study(table, models={"m": model}, validation={"time": False, "group": False} | validation)
        seen = [json.loads(line) for line in log]
    table = table.set_index("row", drop=False)
    assert seen
    assert {*done.predictions.development.outputs["m"], *done.predictions.test.outputs["m"]} == {0.5}
    return done, [(table.loc[trained], table.loc[held]) for trained, held in seen]


@pytest.mark.parametrize(
    "validation",
    [
        {},
        {"group": "customer"},
        {"group": "customer", "repeats": 2},
        {"group": "customer", "test": "cross", "folds": 3},
        {"group": "customer", "test": "noise > 0.8"},
        {"time": "day"},
        {"time": "day", "gap": "3d"},
        {"time": "day", "group": "customer"},
    ],
    ids=str,
)
def test_no_row_group_or_timestamp_is_on_both_sides(validation):
    for trained, held in fits(**validation)[1]:
        for column in ("row", validation.get("group", "row")):
            assert set(trained[column]).isdisjoint(held[column])
        if "time" in validation:
            assert (held["day"].min() - trained["day"].max()).days > (3 if "gap" in validation else 0)


def test_a_hold_out_keeps_the_share_of_positives():
    predictions = fits(test=0.25)[0].predictions
    assert len(predictions.test) == 100
    assert predictions.test.truth.mean() == pytest.approx(predictions.development.truth.mean(), abs=0.01)


def test_repeats_redraw_the_folds_and_not_the_test_rows():
    once, twice = fits(test=0.25)[0], fits(repeats=2)[0]
    assert twice.study.test_rows_hash == once.study.test_rows_hash
    assert len(twice.study.models["m"].cv["cost"].folds) == 10


def test_cross_tests_every_row_once():
    assert fits(test="cross", folds=3)[0].study.rows.test == 400


def test_leave_one_out():
    _, seen = fits(40, folds="leave_one_out")
    assert len({held.index[0] for trained, held in seen if (len(trained), len(held)) == (29, 1)}) == 30
