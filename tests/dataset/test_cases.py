"""`case` and `events`: many rows that make one case."""

import numpy as np
import pandas as pd
import pytest

import report
from tests.support import COSTS, LOGISTIC, build_and_verify, scored_table, study_results
from tests.worlds.machines import VISIT_COSTS, WEEKLY_EVENTS, machine_days

EVERY_ROW = {"validation": {"test": 1.0}}


def test_a_case_is_positive_if_any_row_is_with_the_highest_score_and_the_sum_of_its_costs(tmp_path):
    table = pd.DataFrame(
        {"id": [*"abacbd"], "y": [0, 0, 1, 1, 0, 0], "p": [0.1, 0.9, None, 0.7, 0.2, 0.3], "loss": [40, 1, 2, 3, 4, 5]}
    )
    keys = {
        "costs": {"false_positive": 5, "false_negative": "loss"},
        "models": {"m": {"column": "p", "threshold": 0.5}},
    }
    done = build_and_verify(tmp_path, data=table, case="id", **keys)
    study = done.results.studies["s"]
    assert (study.rows.test, study.rows.combined, study.models["m"].test["cost"].value) == (4, 6, 47)
    assert done.apply(table, option="m")["decision"].tolist() == ["pass", "act", "pass", "act", "act", "pass"]


def test_numbers_are_summed_and_knowing_the_number_of_rows_is_no_merit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": rng.integers(400, size=2000), "y": rng.normal(10, 1, 2000), "guess": 10.0})
    study = study_results(table, kind="regression", case=["id"], models={"m": {"column": "guess"}}, **EVERY_ROW)
    sums = table.groupby("id").sum()
    assert study.models["m"].test["cost"].value == pytest.approx((sums["y"] - sums["guess"]).abs().sum())
    assert (study.advice.action, study.advice.option) == ("wait", None)


@pytest.mark.parametrize("validation", [{}, {"test": "cross"}, {"repeats": 2}, {"test": "noise > 0.5"}])
def test_the_rows_of_a_case_stay_on_one_side_of_every_cut(validation):
    table = scored_table(500).assign(
        id=np.arange(500), y=lambda t: (t["noise"] < 0.3) * 1, noise=lambda t: t["amount"] % 1
    )
    table = table.loc[table.index.repeat(4)].assign(noise=lambda t: np.random.default_rng(0).random(len(t)))
    memory = {"estimator": "sklearn.neighbors.KNeighborsClassifier", "search": {"n_neighbors": [1, 3]}}
    keys = {"features": ["x"], "models": {"m": memory}, "validation": validation | {"group": False}}
    option = study_results(table, case="id", costs=COSTS, **keys).models["m"]
    assert max(option.test["auc"].value, option.cv["auc"].mean) < 0.62


def test_noise_that_gains_by_the_number_of_rows_is_not_adopted(tmp_path):
    table = scored_table(3000).assign(id=np.arange(3000))
    table = table.loc[table.index.repeat(1 + 5 * table["y"])]
    table["noise"] = np.random.default_rng(1).random(len(table))
    done = build_and_verify(tmp_path, data=table, case="id", costs=COSTS, models={"m": {"column": "noise"}})
    study = done.results.studies["s"]
    assert study.models["m"].savings["flag_all"].is_proven
    assert (study.verdict.against, study.advice.action) == ("shuffled_m", "wait")
    assert set(done.apply(table, option="shuffled_m")["decision"]) == {"act", "pass"}


def test_events_by_hand(tmp_path):
    y, alarms = "000001110000" + "110000000000", "010010110001" + "000000000011"
    table = pd.DataFrame({"y": [*map(int, y)], "p": [*map(float, alarms)], "machine": [*"a" * 12, *"b" * 12]})
    table["day"] = np.tile(np.datetime64("2026-01-01") + np.arange(12), 2)
    keys = {
        "costs": VISIT_COSTS,
        "models": {"m": {"column": "p", "threshold": 0.5}},
        "volume": {"count": 24, "per": "day"},
    }
    done = build_and_verify(
        tmp_path, data=table.sample(frac=1, random_state=0), events=WEEKLY_EVENTS | {"every": "3d"}, **keys
    )
    study = done.results.studies["s"]
    assert [study.models["m"].test[key] for key in ("tp", "fn", "fp", "tn")] == [1, 1, 5, 3]
    assert study.models["m"].cost_at_volume == pytest.approx(6 * 400 + 8000)
    assert study.warning["m"] == 1
    raised = done.apply(table.drop(columns="y"), option="m")["decision"] == "act"
    assert np.flatnonzero(raised).tolist() == [1, 4, 7, 11, 22]


def events_study(y, alarms, machine):
    table = pd.DataFrame({"y": [*map(int, y)], "p": [*map(float, alarms)], "machine": [*machine]})
    table["day"] = np.datetime64("2026-01-01") + table.groupby("machine").cumcount().to_numpy()
    return study_results(
        table, events=WEEKLY_EVENTS, costs=VISIT_COSTS, models={"m": {"column": "p", "threshold": 0.5}}
    )


def test_a_run_of_positives_ends_with_its_machine():
    study = events_study(y="0011" + "1100", alarms="0010" + "0000", machine="aaaa" + "bbbb")
    assert [study.models["m"].test[key] for key in ("tp", "fn", "fp", "tn")] == [1, 1, 0, 2]


def test_a_quiet_stretch_ends_with_its_machine():
    study = events_study(y="1100" + "0011", alarms="0001" + "1000", machine="aaaa" + "bbbb")
    assert [study.models["m"].test[key] for key in ("tp", "fn", "fp", "tn")] == [0, 2, 2, 0]


def test_the_days_of_warning_are_the_median_over_the_events_that_were_caught():
    alarms = "0000001" + "0000010" + "0100000" + "0000000"
    study = events_study(y="0111111" * 4, alarms=alarms, machine=np.repeat([*"abcd"], 7))
    assert study.warning["m"] == 1  # Of 0, 1 and 5 days.


def test_a_model_is_fitted_on_the_rows_and_told_in_events(tmp_path):
    keys = {"costs": VISIT_COSTS, "models": {"m": LOGISTIC}, "volume": {"count": 60, "per": "day"}}
    done = build_and_verify(tmp_path, data=machine_days(np.random.default_rng(0)), events=WEEKLY_EVENTS, **keys)
    study = done.results.studies["s"]
    assert (study.method.split, study.method.group, study.method.features) == ("time", "machine", ["p", "rival"])
    assert next(iter(study.importance.features)) == "p"
    assert all(
        said in str(done) for said in ("Adopt", "of warning", "raise no other for the same “machine” for 7 days")
    )


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"case": "nobody"}, "case: column 'nobody' is not in"),
        ({"case": "x", "target": "region"}, "case: it only applies to a classification with two classes"),
        ({"events": {"time": "x", "every": 0}}, "every is 0"),
        ({"events": {"time": "x", "every": 1}, "loss": "log"}, "events: it counts alarms"),
        ({"events": {"time": "x", "every": 1}, "case": "x"}, "events: it cannot go with case"),
    ],
)
def test_what_is_refused(keys, said):
    with pytest.raises(report.InputError, match=said):
        study_results(scored_table(), models={"m": LOGISTIC}, **keys)
