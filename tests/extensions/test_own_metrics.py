"""A user's metric gets what scikit-learn's metrics expect, and reaches the results, the tables and the gates."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import report
from tests.configs import random_table
from tests.project import forge_result, run_cli
from tests.support import COSTS, page_text, scored_table

FIXED = {"m": {"column": "p", "threshold": 0.2}}
ALL_ROWS = {"validation": {"test": 1.0}}


def evaluate(data, **keys):
    return report.evaluate(data, **{"target": "y", "models": FIXED, "costs": COSTS} | keys)


def own_values(built, option="m"):
    study = built.results.studies["study"]
    return {name: study.options[option].test[name].value for name in study.own_metrics}


@pytest.mark.parametrize("weight", [None, "amount"])
def test_two_classes(weight):
    table = scored_table()
    y, p = table["y"], table["p"]
    of_scores = {
        "loss": metrics.log_loss,
        "squared": metrics.brier_score_loss,
        "partial_auc": partial(metrics.roc_auc_score, max_fpr=0.1),
        "mean": lambda y_true, y_score, sample_weight=None: np.average(y_score, weights=sample_weight),
    }
    of_decisions = {
        "f": metrics.f1_score,
        "phi": metrics.matthews_corrcoef,
        "kappa": metrics.cohen_kappa_score,
        "f2": partial(metrics.fbeta_score, beta=2),
        "hits": lambda a, b, **options: metrics.accuracy_score(a, b, normalize=False, **options),
    }
    # The positive class sorts first, so that it is not scikit-learn's.
    labelled = table.assign(y=y.map({1: "fraud", 0: "ok"}))
    built = evaluate(labelled, positive="fraud", weight=weight, metrics=of_scores | of_decisions)
    weights = {"sample_weight": table[weight]} if weight else {}
    expected = {name: function(y, p, **weights) for name, function in of_scores.items()}
    expected |= {name: function(y, p >= 0.2, **weights) for name, function in of_decisions.items()}
    assert own_values(built) == pytest.approx(expected)


def test_needs_overrides_the_signature_and_a_likely_slip_is_noted():
    table = scored_table()

    def slip(y, p):
        return metrics.roc_auc_score(y, p)

    built = evaluate(table, metrics={"slip": slip, "told": {"function": slip, "needs": "scores"}})
    assert own_values(built)["told"] == pytest.approx(metrics.roc_auc_score(table["y"], table["p"]))
    (note,) = built.notes
    assert note.startswith("metrics.slip: 'slip' gets decisions, but calls roc_auc_score")


def test_it_agrees_with_the_built_in_metrics_under_reviews_limits_fallbacks_and_reversed_scores():
    table = random_table(np.random.default_rng(1))
    built = evaluate(
        table,
        models={"m": {"column": "gappy_p", "fallback": "flag_none"}},
        baselines={"card": {"column": "points", "reversed": True, "threshold": 600}, "rule": {"rule": "x > -1"}},
        incumbent="card",
        costs=COSTS | {"review": 2},
        limits={"flagged": 0.3},
        metrics={"my_f1": metrics.f1_score, "my_auc": metrics.roc_auc_score, "my_log_loss": metrics.log_loss},
    )
    options = built.results.studies["study"].options
    assert any(option.expected for option in options.values())
    for name in options.keys() - {"incumbent_retuned"}:
        for key in ("f1", "auc", "log_loss"):
            own, built_in = options[name].test[f"my_{key}"], options[name].test[key]
            assert (own.value, own.reason) == (pytest.approx(built_in.value), built_in.reason), (name, key)


@pytest.mark.parametrize("labels", [("low", "High", "mid"), (10, 2, 1)])
def test_several_classes(labels):
    table = random_table(np.random.default_rng(0))
    table["y"] = table["desk"].map(dict(zip("abc", labels, strict=True)))
    columns = dict(zip(labels, ("p_a", "p_b", "p_c"), strict=True))
    of_scores = {"loss": metrics.log_loss, "ovo": partial(metrics.roc_auc_score, multi_class="ovo")}
    of_decisions = {
        "phi": metrics.matthews_corrcoef,
        "first": partial(metrics.recall_score, labels=[labels[0]], average="macro"),
    }
    model = {"column": {str(label): column for label, column in columns.items()}}
    built = evaluate(table, models={"m": model}, costs={"error": 5, "review": 2}, metrics=of_scores | of_decisions)
    rows = built.predictions()
    scores = table.loc[rows.index, [columns[label] for label in sorted(labels)]].to_numpy()
    decided = rows[rows["decision"] != "review"]
    expected = {name: function(rows["truth"].tolist(), scores) for name, function in of_scores.items()}
    for name, function in of_decisions.items():
        expected[name] = function(decided["truth"].tolist(), decided["decision"].tolist())
    assert len(decided) < len(rows)
    assert own_values(built) == pytest.approx(expected)


def test_a_class_that_no_test_row_has_keeps_its_column():
    table = random_table(np.random.default_rng(0)).assign(y=lambda table: table["desk"])
    model = {"column": {label: f"p_{label}" for label in "abc"}}
    test = {"test": "y != 'b' and noise < 0.5"}
    built = evaluate(table, models={"m": model}, costs={"error": 5}, validation=test, metrics={"l": metrics.log_loss})
    assert own_values(built)["l"] == pytest.approx(built.metrics["study.m.log_loss"])


def test_a_regressions_decisions_have_the_margin_and_its_scores_do_not():
    table = random_table(np.random.default_rng(0))
    pinball = partial(metrics.mean_pinball_loss, alpha=0.8)
    built = evaluate(
        table,
        target="minutes",
        models={"m": {"column": "guess"}},
        costs={"over": 1, "under": 4},
        metrics={"pinball": pinball, "bare": {"function": pinball, "needs": "scores"}},
    )
    tested = table.loc[built.predictions().index]
    values = own_values(built)
    assert values["bare"] == pytest.approx(pinball(tested["minutes"], tested["guess"]))
    # These costs are five times the pinball loss at 0.8.
    assert 5 * len(tested) * values["pinball"] == pytest.approx(built.metrics["study.m.cost"])


def test_an_experiments_metric_may_ask_for_the_treatment():
    table = random_table(np.random.default_rng(0))

    def followed(y_true, y_pred, treatment=None):
        return y_true[y_pred == treatment].mean()

    keys = {"kind": "experiment", "acted": "called == 1", "costs": {"action": 1, "outcome": 20}} | ALL_ROWS
    built = evaluate(table, target="left", **keys, metrics={"followed": followed})
    assert own_values(built)["followed"] == pytest.approx(table["left"][(table["p"] >= 0.2) == table["called"]].mean())


def test_periods_gates_and_documents(tmp_path):
    table = scored_table().assign(day=pd.date_range("2026-01-01", periods=120).repeat(10))
    f2 = partial(metrics.fbeta_score, beta=2)
    gates = {"metrics": {"f2": {"min": 0.99}}, "latest_period": {"f2": {"min": 0.1}}}
    built = evaluate(table, metrics={"f2": f2}, period={"column": "day"}, gates=gates, output=tmp_path, formats="html")
    april = table[table["day"] >= "2026-04-01"]
    whole = f2(table["y"], table["p"] >= 0.2)
    assert [(gate.passed, gate.found) for gate in built.results.gates] == [
        (False, pytest.approx(whole)),
        (True, pytest.approx(f2(april["y"], april["p"] >= 0.2))),
    ]
    text = page_text(built.html)
    assert f"“f2” is {whole:.3g}, but must be at least 0.99." in text
    assert "ROC AUC f2 Cost" in text
    verified = run_cli("verify", tmp_path)
    assert verified.code == 0
    assert "metrics.f2" in verified.out.partition("checked by hash only")[2]

    # Calling a built-in metric one's own does not keep it from being recomputed.
    forge_result(built.folder, "studies.study.own_metrics", lambda own: own | {"auc": own["f2"]})
    forge_result(built.folder, "studies.study.models.m.test.auc.value", lambda _: 0.99)
    assert "models.m.test.auc is 0.99" in run_cli("verify", built.folder).out


def test_a_metric_may_be_undefined_for_a_baseline_and_may_change_its_arguments():
    def per_flag(y_true, y_pred):
        result = int(y_true.sum()) / int(y_pred.sum())
        y_true[:] = 0
        return result

    table = scored_table()
    built = evaluate(table, metrics={"per_flag": per_flag, "again": per_flag})
    assert own_values(built)["again"] == table["y"].sum() / (table["p"] >= 0.2).sum()
    assert built.results.studies["study"].baselines["flag_none"].test["per_flag"].reason == "no_value"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrics": {"auc": metrics.f1_score}}, r'metrics\["auc"\]: a built-in figure has this name'),
        ({"metrics": {"f0.5": metrics.f1_score}}, "with no point"),
        ({"metrics": [metrics.f1_score]}, "Give each a name"),
        ({"metrics": {"f": 3}}, "give a function, or its import path"),
        ({"metrics": {"f": "f1"}}, r"""metrics\["f"\]: 'f1' cannot be imported"""),
        ({"metrics": {"f": metrics.fbeta_score}}, "'fbeta_score' cannot be called as .*beta"),
        ({"metrics": {"f": metrics.make_scorer(metrics.f1_score)}}, "cannot be called as"),
        ({"metrics": {"f": metrics.confusion_matrix}}, "'confusion_matrix' returned .*ndarray. Return one number"),
        ({"metrics": {"f": lambda y, p: 1 / 0}}, r"""metrics\["f"\]: 'lambda' raised an error: ZeroDivisionError"""),
        ({"metrics": {"f": lambda y, p: 1}, "weight": "amount"}, "has no parameter sample_weight"),
        (
            {"metrics": {"f": metrics.f1_score}, "gates": {"metrics": {"f": {"min": 0, "interval": True}}}},
            "no interval",
        ),
    ],
)
def test_a_bad_metric_is_named_and_nothing_is_published(tmp_path, keys, message):
    with pytest.raises(report.InputError, match=message):
        evaluate(scored_table(300), **keys, output=tmp_path)
    assert not list(tmp_path.glob("*/0*"))
