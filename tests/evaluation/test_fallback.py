import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from report.errors import InputError
from report.evaluation.recompute import restore_evaluation
from report.evaluation.verdict_rule import apply_verdict_rule
from tests.project import forge_result, orders_table, read_json, run_cli
from tests.support import COSTS, evaluate_study, scored_table, study_results


def gappy(rows=1200, seed=0):
    data = scored_table(rows, seed)
    data["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) // 10, "D")
    return data.assign(gappy=data.p.where(data.noise > 0.2))


def model(fallback, **keys):
    return {"m": {"column": "gappy", "fallback": fallback, **keys}}


def test_costs_are_on_all_rows_and_scores_on_the_answered():
    data = gappy()
    study = study_results(
        data, costs=COSTS, models=model("dear", threshold=0.2), baselines={"dear": {"rule": "amount > 30"}}
    )
    own, gaps = study.models["m"], data.gappy.isna()
    flagged = np.where(gaps, data.amount > 30, data.p >= 0.2)
    costs = 5 * (flagged & (data.y == 0)) + 30 * (~flagged & (data.y == 1))
    assert (study.rows.dropped, own.test["cost"].value) == (0, costs.sum())
    assert (own.fallback.rows, own.fallback.cost) == (gaps.sum(), costs[gaps].sum())
    assert own.test["auc"].value == pytest.approx(roc_auc_score(data.y[~gaps], data.p[~gaps]))
    assert next(row for row in own.thresholds if row.threshold == 0.2).cost.value == pytest.approx(costs.sum())


@pytest.mark.parametrize("decide", ["score", "gain"])
@pytest.mark.parametrize("more", [{}, {"prevalence": 0.1}])
def test_the_fallback_takes_its_part_of_a_limit(decide, more):
    costs = {"false_positive": 1, "false_negative": "amount * 9"}
    keys = {"costs": costs, "limits": {"flagged": 0.3}, "decide": decide, **more}
    own = study_results(gappy(6000), models=model("flag_all"), **keys).models["m"]
    assert own.point.flagged == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("fallback", ["flag_all", "by_stake", "blind"])
@pytest.mark.parametrize("decide", ["score", "gain"])
def test_a_batch_holds_both_sides_to_its_limit(fallback, decide):
    limits = {"flagged": 0.2, "batch": {"column": "day", "every": "day"}}
    costs = {"false_positive": 1, "false_negative": "amount"}
    done = evaluate_study(gappy(), costs=costs, limits=limits, decide=decide, models=model(fallback))
    evaluation = restore_evaluation(done.predictions, done.study, apply_verdict_rule)
    flagged = np.bincount(evaluation.test.batch, evaluation.ledger("m").action_probability(1, 2))
    assert flagged.any()
    assert (flagged <= 0.2 * np.bincount(evaluation.test.batch) + 1e-6).all()


def test_an_incumbent_that_stays_as_the_fallback_is_still_paid_for():
    old = {"column": "p", "threshold": 0.15, "running_cost": {"amount": 3000, "per": "day"}}
    keys = {"costs": COSTS, "volume": {"count": 1000, "per": "day"}, "incumbent": "old", "baselines": {"old": old}}
    assert study_results(gappy(), models=model("old", threshold=0.15), **keys).verdict.outcome != "adopt"


@pytest.mark.parametrize("column", ["guess", {"a": "a", "b": "b", "c": "c"}])
def test_several_classes(column):
    guess = pd.Series(["a", "b", None, None, "a", "c"] * 20)
    data = pd.DataFrame({"y": list("abcabc") * 20, "guess": guess})
    data = data.assign(**{k: (0.1 + 0.7 * (guess == k)).where(guess.notna()) for k in "abc"})
    own = study_results(
        data, models={"m": {"column": column, "fallback": "always_c"}}, validation={"test": 1.0}
    ).models["m"]
    assert (own.test["cost"].value, own.fallback.rows, own.fallback.cost) == (40, 40, 20)


@pytest.mark.parametrize(("override", "cost"), [([11, None, None], 1 + 2 + 5), ([None] * 3, 3 + 2 + 5)])
def test_numbers_go_down_a_chain_of_fallbacks(override, cost):
    data = pd.DataFrame({"y": [10, 20, 30], "a": np.array(override, float), "b": [13, 22, None], "c": 35})
    baselines = {"b": {"column": "b", "fallback": "c"}, "c": {"column": "c"}}
    keys = {"models": {"a": {"column": "a", "fallback": "b"}}, "baselines": baselines, "validation": {"test": 1.0}}
    study = study_results(data, kind="regression", costs={"over": 1, "under": 2}, **keys)
    assert study.models["a"].test["cost"].value == cost


def test_an_imported_backtest(tmp_path):
    history = pd.DataFrame({"t": range(40), "y": np.arange(40.0)})
    made = pd.DataFrame({"cutoff": [33, 33, 35, 35, 37, 37], "t": range(34, 40), "f": [34, None, 36, 37, None, 39]})
    made.to_csv(tmp_path / "made.csv", index=False)
    keys = {
        "time": "t",
        "horizon": 2,
        "forecasts": {"path": str(tmp_path / "made.csv")},
        "models": {"m": {"column": "f", "fallback": "last"}},
    }
    study = study_results(history, kind="forecast", **keys)
    assert (study.rows.dropped, study.models["m"].test["cost"].value) == (0, 2 + 1)
    assert study.forecast.timeline.forecasts["m"][-6:] == [34, 33, 36, 37, 37, 39]


@pytest.mark.parametrize(
    ("fallback", "baselines", "message"),
    [
        ("flag_non", {}, "'flag_non' is not among this study's baselines.*flag_none"),
        ("review_all", {}, "'review_all' is not among"),
        ("b", {"b": {"column": "gappy"}}, "'b' has no prediction either"),
        ("b", {"b": {"column": "gappy", "fallback": "b"}}, "leads back to 'b'"),
    ],
)
def test_a_fallback_that_cannot_decide_is_refused(fallback, baselines, message):
    with pytest.raises(InputError, match=message):
        study_results(gappy(), costs=COSTS, models=model(fallback), baselines=baselines)


@pytest.mark.parametrize("test", [0.5, "cross"])
def test_an_incumbent_with_gaps_is_retuned_with_its_fallback(test):
    keys = {"incumbent": "m", "baselines": model("flag_none", threshold=0.9), "validation": {"test": test}}
    study = study_results(gappy(), costs=COSTS, period={"column": "day"}, **keys)
    assert study.baselines["incumbent_retuned"].fallback.rows == study.baselines["m"].fallback.rows > 0
    assert study.retuned.saving.value > 0


def test_a_build_says_so_and_verifies(project):
    table = orders_table()
    table.loc[::4, "score"] = None
    project.export(table)
    project.write(project.config.read_text().replace("threshold = 0.2", 'threshold = 0.2, fallback = "flag_none"'))
    build = project.build(formats="json,html,xlsx").folder
    assert read_json(build)["studies"]["returns"]["models"]["vendor"]["fallback"]["rows"] == 100
    project.assert_verifies()
    forge_result(build, "studies.returns.models.vendor.fallback.rows", lambda rows: rows - 1)
    assert run_cli("verify", project.output).code
