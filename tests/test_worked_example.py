"""The shop's worked example, whose figures can be checked by hand."""

import pytest

from report.runtime import bundled_folder
from tests.support import COSTS, LINEAR, study_results

RETURNS = bundled_folder("assets") / "examples" / "worked" / "returns_scored.csv"
DEMAND = {
    "kind": "forecast",
    "target": "units",
    "time": "week",
    "season": 52,
    "features": ["black_friday"],
    "derive": {"trend": True, "fourier": 1},
    "models": {"linear": LINEAR},
}


def counts(option):
    return [option.test[key] for key in ("tn", "fp", "fn", "tp")]


def values(options, key):
    return {name: option.test[key].value for name, option in options.items()}


@pytest.fixture(scope="module")
def comparison():
    return study_results(
        RETURNS,
        target="returned",
        costs=COSTS,
        volume={"count": 3000, "per": "day"},
        scenarios={"logistics": {"false_positive": 8, "false_negative": 20}},
        models={name: {"column": name, "threshold": 0.5} for name in ("logistic", "knn", "tree", "forest")},
        baselines={"manual": {"rule": "amount > 300"}},
    )


def test_models_and_baselines_side_by_side(comparison):
    assert (comparison.rows.development, comparison.rows.test) == (0, 750)
    assert values(comparison.models, "cost") == {"logistic": 2485, "knn": 3470, "tree": 2495, "forest": 2830}
    assert values(comparison.baselines, "cost") == {"manual": 3195, "flag_none": 3690, "flag_all": 3135}
    assert counts(comparison.models["logistic"]) == [610, 17, 80, 43]
    assert counts(comparison.baselines["manual"]) == [612, 15, 104, 19]
    assert comparison.baselines["flag_none"].test["precision"].reason == "nothing_flagged"


def test_the_metrics_of_the_logistic_model(comparison):
    known = {"accuracy": 0.871, "precision": 0.717, "recall": 0.35, "specificity": 0.973, "f1": 0.47, "auc": 0.844}
    known |= {"macro_f1": 0.698, "weighted_f1": 0.851, "average_precision": 0.598}
    assert {key: comparison.models["logistic"].test[key].value for key in known} == pytest.approx(known, abs=5e-4)


def test_the_best_of_four_at_a_half_is_not_proven_against_flagging_all(comparison):
    verdict, savings = comparison.verdict, comparison.models["logistic"].savings
    assert (verdict.outcome, verdict.model, verdict.against) == ("not_proven", "logistic", "flag_all")
    assert (verdict.saving.value, verdict.at_volume.value, verdict.level) == (650, 2600, 1 - 0.05 / 4)
    assert {name: saving.value for name, saving in savings.items()} == {
        "manual": 710,
        "flag_none": 1205,
        "flag_all": 650,
    }
    assert "tree" in verdict.tied
    assert "knn" not in verdict.tied
    assert comparison.findings["hindsight"].status == comparison.findings["accuracy_misleads"].status == "warning"


def test_the_threshold_table(comparison):
    table = comparison.models["logistic"].thresholds
    assert [row.cost.value for row in table[:7]] == [1630, 1610, 1980, 2200, 2485, 2780, 3225]
    assert [row.scenarios["logistics"].value for row in table[:5]] == [2104, 1596, 1600, 1644, 1736]


def banded(**keys):
    models = {"logistic": {"column": "logistic", "band": [0.2, 0.5]}}
    return study_results(RETURNS, target="returned", costs=COSTS | {"review": 3}, models=models, **keys)


def test_the_review_band():
    study = banded()
    model = study.models["logistic"]
    assert counts(model) == [515, 17, 35, 43]
    assert (model.test["reviewed"], model.test["reviewed_positive"], model.test["cost"].value) == (140, 45, 1555)
    assert (study.verdict.outcome, study.verdict.against, study.verdict.saving.value) == ("adopt", "review_all", 695)


def test_under_limits_the_band_is_set_against_the_blind_mix():
    study = banded(limits={"flagged": 0.3, "reviewed": 0.2})
    assert values(study.baselines, "cost") == pytest.approx({"flag_none": 3690, "blind": 3346.5})
    assert (study.verdict.outcome, study.verdict.saving.value) == ("adopt", pytest.approx(1791.5))


def test_an_action_that_fails_three_times_in_ten():
    models = {"logistic": {"column": "logistic", "threshold": 0.2}}
    study = study_results(RETURNS, target="returned", costs=COSTS | {"success_rate": 0.7}, models=models)
    assert values(study.options, "cost") == pytest.approx({"logistic": 2402, "flag_none": 3690, "flag_all": 4242})


def demand(**keys):
    return study_results(bundled_folder("assets") / "demo" / "demand.csv", **DEMAND, **keys)


def test_half_a_year_of_demand_in_one_window_proves_nothing():
    study = demand(horizon=26, costs={"over": 2, "under": 6}, validation={"folds": 0, "test_windows": 1})
    known = {"linear": 16.8, "last": 39, "recent_mean": 34.6, "seasonal": 118.2, "seasonal_trend": 22.8, "drift": 84.4}
    assert {name: study.options[name].test["mae"].value for name in known} == pytest.approx(known, abs=0.05)
    assert study.models["linear"].test["cost"].value == pytest.approx(1383.66, abs=0.005)
    assert study.baselines["last"].test["cost"].value == 2852
    assert (study.verdict.outcome, study.verdict.because) == ("not_proven", "no_interval")


def test_demand_window_by_window():
    windows = demand(horizon=13, validation={"folds": 3, "test_windows": 1}).models["linear"].windows
    assert [window["mae"].value for window in windows] == pytest.approx([25.2, 16.4, 13.0, 20.0], abs=0.05)
