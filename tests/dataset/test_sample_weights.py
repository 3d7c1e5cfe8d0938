"""Weights and counts: a row that stands for many cases."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier

import report
from report import limits
from tests.configs import RandomConfigs
from tests.project import forge_result, run_cli
from tests.support import COSTS, LOGISTIC, evaluate_study, scored_table, study_results

EVERY_ROW = {"validation": {"test": 1.0}}
FIXED = {"costs": COSTS, "models": {"m": {"column": "p", "threshold": 0.2}}, **EVERY_ROW}
# What tells how the table was given, and its hashes.
GIVEN = {"rows": {"counted", "cases"}, "method": {"weight"}, "test_rows_hash": True, "data_hash": True}


def flat(node, path=""):
    items = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list | tuple) else None
    if items is None:
        return {path: node}
    return {key: own for step, inner in items for key, own in flat(inner, f"{path}.{step}").items()}


def assert_alike(first, second):
    ours, theirs = (flat(study.model_dump(exclude=GIVEN)) for study in (first, second))
    assert ours.keys() == theirs.keys()
    near = {key: pytest.approx(own, 1e-5, 1e-6) if isinstance(own, float) else own for key, own in theirs.items()}
    assert {key: (own, theirs[key]) for key, own in ours.items() if own != near[key]} == {}


def drawn(seed):
    """A config that says nothing of what a row is."""
    while (keys := RandomConfigs(seed).study())["kind"] == "forecast" or {
        "prevalence",
        "weight",
        "count",
        "case",
        "events",
    } & {*keys}:
        seed += 1000
    return keys | {"validation": keys["validation"] | {"group": keys["validation"].get("group", False)}, "gates": {}}


@pytest.mark.parametrize("seed", range(14))
def test_weights_of_one_change_nothing(seed):
    keys = drawn(seed)
    table = keys.pop("data")
    plain, weighted = study_results(table, **keys), study_results(table.assign(w=1.0), weight="w", **keys)
    assert_alike(plain, weighted)


@pytest.mark.parametrize("seed", range(20, 30))
def test_a_table_with_counts_gives_the_figures_of_the_table_in_full(seed):
    keys = drawn(seed)
    table, counts = keys.pop("data"), np.random.default_rng(seed).integers(4, size=640)
    full = study_results(table.loc[table.index.repeat(counts)], **keys)
    counted = study_results(table.assign(n=counts), count="n", **keys)
    assert counted.rows.test == full.rows.test
    assert_alike(counted.replace(findings={}, incumbent_findings=[]), full.replace(findings={}, incumbent_findings=[]))


@pytest.mark.parametrize("seed", range(5))
def test_every_weighted_metric_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    table = scored_table(300, seed).assign(p=lambda t: t["p"].round(1 + seed % 2), w=rng.lognormal(0, 1.5, 300))
    y, p, by = table["y"], table["p"], {"sample_weight": table["w"]}

    def found(**keys):
        test = study_results(table, weight="w", **keys).models["m"].test
        return {key: getattr(figure, "value", figure) for key, figure in test.items()}

    def agree(figures, expected):
        assert {key: figures[key] for key in expected} == pytest.approx(expected, rel=1e-9)

    def of_labels(truth, decided):
        scores = {f"{way}_f1": metrics.f1_score(truth, decided, average=way, **by) for way in ("macro", "weighted")}
        mcc = metrics.matthews_corrcoef(truth, decided, **by)
        return scores | {"accuracy": metrics.accuracy_score(truth, decided, **by), "mcc": mcc}

    alarms, caught, _ = metrics.roc_curve(y, p, **by)
    expected = {key: getattr(metrics, f"{key}_score")(y, p >= 0.2, **by) for key in ("precision", "recall", "f1")}
    expected |= dict(
        zip(("tn", "fp", "fn", "tp"), metrics.confusion_matrix(y, p >= 0.2, **by).ravel().round(), strict=True)
    )
    expected |= {
        "auc": metrics.roc_auc_score(y, p, **by),
        "ks": np.abs(caught - alarms).max(),
        "average_precision": metrics.average_precision_score(y, p, **by),
        "brier": metrics.brier_score_loss(y, p, **by),
        "log_loss": metrics.log_loss(y, p, **by),
    }
    agree(found(**FIXED), expected | of_labels(y, p >= 0.2))

    chances, table["y"] = rng.dirichlet(np.ones(3), 300), rng.integers(3, size=300)
    table[["a", "b", "c"]] = chances
    expected = of_labels(table["y"], chances.argmax(axis=1)) | {
        "auc": metrics.roc_auc_score(table["y"], chances, multi_class="ovr", **by),
        "log_loss": metrics.log_loss(table["y"], chances, **by),
    }
    agree(found(models={"m": {"column": {"0": "a", "1": "b", "2": "c"}}}), expected)

    names = {"mae": "mean_absolute_error", "rmse": "root_mean_squared_error", "r2": "r2_score"}
    names["mape"] = "mean_absolute_percentage_error"
    expected = {key: getattr(metrics, name)(table["amount"], table["x"], **by) for key, name in names.items()}
    agree(found(kind="regression", target="amount", models={"m": {"column": "x"}}, **EVERY_ROW), expected)


def test_chance_goes_by_the_rows_whatever_the_scale_of_the_weights():
    table = scored_table().assign(w=np.random.default_rng(0).lognormal(0, 1, 1200))
    small, large = (study_results(table, weight=f"{scale} * w", **FIXED) for scale in (1, 1000))
    assert dict(large.verdict.per_row) == pytest.approx(dict(small.verdict.per_row))
    assert dict(large.models["m"].test["auc"]) == pytest.approx(dict(small.models["m"].test["auc"]))
    assert (large.rows.test, large.rows.cases) == (1200, pytest.approx(1000 * table["w"].sum()))


@pytest.mark.parametrize("keys", [{"weight": "1 + 9 * (y == 0)"}, {"prevalence": 0.025}])
def test_weights_reach_the_estimator_and_its_probabilities_are_then_right(keys):
    models = {"m": LOGISTIC | {"search": {"C": [0.1, 1]}}, "prior": DummyClassifier()}
    done = evaluate_study(scored_table(4000), costs=COSTS, features=["x"], models=models, **keys)
    assert done.predictions.test.outputs["prior"] == pytest.approx(0.025, abs=0.002)
    assert done.study.findings["calibration"].status == "passed"


@pytest.mark.parametrize("scale", [1 / 2400, 1000])
def test_the_scale_of_the_weights_does_not_change_a_fit(scale):
    table = scored_table().assign(w=np.random.default_rng(0).choice([1, 3], 1200))
    keys = {"costs": COSTS, "features": ["x", "noise"], "models": {"m": LOGISTIC | {"search": {"C": [0.01, 0.1]}}}}
    plain = evaluate_study(table, weight="w", **keys)
    scaled = evaluate_study(table, weight=f"{scale} * w", **keys)
    assert scaled.predictions.test.outputs["m"] == pytest.approx(plain.predictions.test.outputs["m"])
    assert scaled.study.advice.action == plain.study.advice.action == "adopt"


def test_an_experiment_that_kept_every_buyer():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"mailed": rng.integers(2, size=200_000), "p": rng.random(200_000)})
    table["y"] = (rng.random(200_000) < 0.01 + 0.01 * table["mailed"]) * 1
    table = table[(table["y"] == 1) | (rng.random(200_000) < 0.05)].assign(w=lambda t: np.where(t["y"], 1, 20))
    keys = {"acted": "mailed", "probability": 0.5, "costs": {"outcome": -1}, "models": FIXED["models"]}
    study = study_results(table, kind="experiment", weight="w", **keys)
    assert 0.008 < study.effect.low < 0.01 < study.effect.high < 0.012
    assert study.findings["not_random"].status == "passed"


def test_counts_past_the_limit_keep_their_figures_and_verify(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXPANDED_ROWS", 5000)
    table = pd.DataFrame({"p": [0.1, 0.3, 0.5], "bads": [10**6, 40, 3], "goods": [10**12, 60, 0]})
    study = {"kind": "classification", "data": table, "target": {"positive": "bads", "negative": "goods"}, **FIXED}
    built = report.build(report.Config(studies={"s": study}), output=tmp_path, formats="md")
    found = built.results.studies["s"]
    assert found.rows.test == table[["bads", "goods"]].to_numpy().sum()
    assert found.models["m"].test["cost"].value == pytest.approx(30 * 10**6 + 5 * 60)
    assert run_cli("verify", tmp_path).code == 0
    forge_result(built.folder, "studies.s.rows.test", lambda rows: rows + 1)
    assert run_cli("verify", tmp_path).code == 3


@pytest.mark.parametrize(
    ("keys", "value", "said"),
    [
        ({"weight": "w"}, -1, "weight: 'w' is -1 in row 4"),
        ({"weight": "w"}, np.nan, "weight: 'w' is empty"),
        ({"weight": "w"}, np.inf, "row 4.*is infinite"),
        ({"weight": "wieght"}, 1, "'wieght' is not in"),
        ({"weight": "0 * w"}, 1, "0 in every row"),
        ({"count": "w"}, 2.5, "whole number.*use the key weight"),
        ({"count": "w", "weight": "w"}, 1, "count: it cannot go with weight"),
        ({"prevalence": 0.1, "weight": "w"}, 1, "prevalence: it cannot go with weight"),
        ({"count": "w", "case": "region"}, 1, "case: it cannot go with count"),
        ({"target": {"positive": "y"}}, 1, "write a target of counts as"),
        (
            {"weight": "50 * w", "limits": {"flagged": 0.01, "batch": {"column": "region"}}},
            1,
            "cannot show which cases",
        ),
    ],
)
def test_what_is_refused(keys, value, said):
    table = scored_table().assign(w=1.0)
    table.loc[3, "w"] = value
    with pytest.raises(report.InputError, match=said):
        study_results(table, **FIXED | keys)
