"""The finding `quantile_coverage`, and the gates on coverage and on the pinball loss."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import mean_pinball_loss

import report
from report.stats.coverage import binomial_p_value
from tests.benchmarks.simulations import coverage
from tests.support import build_and_verify, evaluate_study, study_results

BAND = {"column": "mean", "quantiles": {"0.1": "p10", "0.9": "p90"}}


def banded(low, high, n_rows=1500):
    """Return outcomes with a standard error of 1, and quantiles at these distances from their mean."""
    rng = np.random.default_rng(0)
    mean = rng.normal(100, 5, n_rows)
    return pd.DataFrame({"y": rng.normal(mean), "mean": mean, "p10": mean + low, "p90": mean + high})


def share_within(table):
    return table["y"].between(table["p10"], table["p90"]).mean()


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        (-0.7, 0.7, "should hold 80% of the actual values, but in the test they held only {within:.0%}."),
        (-2, 2, "are too wide: they should hold 80% of the actual values, and in the test they held {within:.0%}."),
        (-0.85, 3, "at or below the 10% quantile of “m” 10% of the time, but in the test they were {below:.0%}"),
    ],
)
def test_wrong_coverage_is_an_alert_that_leaves_the_advice_alone(low, high, words, tmp_path):
    table = banded(low, high)
    built = build_and_verify(tmp_path, kind="regression", data=table, models={"m": BAND})
    assert (built.advice.action, built.advice.attention) == ("adopt", ["quantile_coverage"])
    assert words.format(within=share_within(table), below=(table["y"] <= table["p10"]).mean()) in built.markdown


def test_a_slight_miss_passes_however_many_rows_prove_it():
    study = study_results(banded(-1.2, 1.2, 20_000), kind="regression", models={"m": BAND})
    assert study.findings["quantile_coverage"].status == "passed"


def test_the_quantiles_of_an_option_that_is_not_advised_raise_nothing():
    table = banded(-0.1, 0.1).assign(good=lambda rows: rows["mean"], mean=lambda rows: rows["mean"] + 2)
    study = study_results(table, kind="regression", models={"m": {"column": "good"}}, baselines={"old": BAND})
    assert study.findings["quantile_coverage"].status == "not_applicable"


@pytest.mark.parametrize("keys", [{}, {"loss": "squared"}])
def test_coverage_and_pinball_loss_can_be_gated(keys):
    table = banded(-1, 1).assign(w=np.arange(1500) % 3 + 1, day=pd.date_range("2025-01-01", periods=1500, freq="h"))
    table.loc[:99, ["p10", "p90"]] = np.nan
    gates = {
        "metrics": {"coverage": {"min": 0.75, "interval": True}, "pinball": {"max": 1}},
        "latest_period": {"coverage": {"min": 0.5}},
    }
    keys = keys | {"weight": "w", "period": {"column": "day", "every": "month"}, "validation": {"test": 1}}
    evaluated = evaluate_study(table, kind="regression", models={"m": BAND}, gates=gates, **keys)
    metrics = evaluated.study.models["m"].test
    known = table[100:]
    losses = [
        mean_pinball_loss(known["y"], known[column], alpha=float(level), sample_weight=known["w"])
        for level, column in BAND["quantiles"].items()
    ]
    is_within = known["y"].between(known["p10"], known["p90"])
    assert metrics["coverage"].value == pytest.approx(np.average(is_within, weights=known["w"]))
    assert metrics["coverage"].low < metrics["coverage"].value
    assert [gate.passed for gate in evaluated.gates] == [False, True, True]
    assert [gate.found for gate in evaluated.gates[:2]] == pytest.approx([metrics["coverage"].low, np.mean(losses)])


def test_a_gate_on_coverage_needs_quantiles(tmp_path):
    gates = {"metrics": {"coverage": {"min": 0.7}}}
    with pytest.raises(report.InputError, match=r"metrics\.coverage: .* predicts no quantiles"):
        build_and_verify(tmp_path, data=banded(-1, 1), kind="regression", models={"m": {"column": "mean"}}, gates=gates)


@pytest.mark.parametrize(("n_hits", "side"), [(30, "less"), (47, "greater"), (50, "greater")])
def test_the_p_value_is_twice_a_binomial_tail(n_hits, side):
    expected = 2 * binomtest(n_hits, 50, 0.8, alternative=side).pvalue
    assert binomial_p_value(n_hits / 50, 0.8, 50) == pytest.approx(expected)


@pytest.mark.parametrize("setting", coverage.WORLDS)
def test_true_quantiles_pass(setting):
    assert coverage.false_alarms(setting, 2).value == 0


@pytest.mark.parametrize("setting", ["200 rows", "100 groups of 20", "10 series, 4 windows"])
def test_a_band_that_holds_half_is_found(setting):
    assert coverage.found(setting, 2).value == 1
