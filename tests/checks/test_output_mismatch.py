"""The check on outputs that do not fit the target, and the config lines that it prints."""

import tomllib

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score

from report.planning.output_sample import OutputSource
from report.tasks.classification.class_order import _placements
from report.tasks.classification.order_check import _corrected_line
from tests.benchmarks.simulations import misread
from tests.support import COSTS, LINEAR, build_and_verify, page_text, scored_table, study_results
from tests.worlds.outputs import GRADES, claims, graded, repairs

ALL_ROWS = {"validation": {"test": 1.0}}


def amounts(**settings):
    return repairs(np.random.default_rng(0), **settings)


def printed_keys(study):
    """Return the line that the finding prints for its first option, as config keys."""
    finding = study.findings["output_mismatch"]
    assert (finding.status, study.advice.action) == ("failed", "mend")
    return tomllib.loads(finding.measured["models"][0]["line"])


@pytest.mark.parametrize("setting", misread.MISREAD)
def test_a_misread_output_is_found(setting):
    line = misread.found(setting, 1)
    assert line.value == 1
    assert line.remark in ("the right line in 100%", "")


@pytest.mark.parametrize("setting", misread.HONEST)
def test_an_honest_output_is_left_alone(setting):
    assert misread.left_alone(setting, 2).value == 0


@pytest.mark.parametrize(
    ("header", "distort", "option"),
    [
        ("log price", np.log, {"column": "log price"}),
        ("log(price)", np.log, {"column": "log(price)"}),
        ("root", lambda p: p**0.5 - 1, {"column": "root + 1"}),
        ("cents", lambda p: 100 * p, {"rule": "cents"}),
        ("k{0}", lambda p: p / 1000, {"column": "k{0}"}),
    ],
)
def test_the_printed_expression_restores_the_predictions(header, distort, option):
    table = amounts()
    exported = table.assign(**{header: distort(table["p"])}).drop(columns="p")
    repaired = printed_keys(study_results(exported, kind="regression", models={"m": option}, **ALL_ROWS))
    study = study_results(exported, kind="regression", models={"m": repaired}, **ALL_ROWS)
    assert study.models["m"].test["mae"].value == pytest.approx(mean_absolute_error(table["y"], table["p"]))
    assert study.advice.action == "adopt"


def test_a_target_that_is_a_logarithm():
    table = amounts().assign(y=lambda rows: np.log(rows["y"]))
    assert printed_keys(study_results(table, kind="regression", models={"m": {"column": "p"}})) == {"column": "log(p)"}


def test_the_page_tells_of_a_saved_model_that_learnt_the_logarithm(tmp_path):
    past, recent = (rows.assign(x=np.log(rows["p"]))[["x", "y"]] for rows in (amounts()[:500], amounts()[500:]))
    model = LinearRegression().fit(past[["x"]], np.log(past["y"]))
    text = page_text(build_and_verify(tmp_path, data=recent, kind="regression", models={"m": model}).html)
    assert "Fix first" in text
    assert f"wrong scale: they average {model.predict(recent[['x']]).mean():.3g}, while" in text
    assert 'In models.m, write transform = "exp(prediction)".' in text


@pytest.mark.parametrize("validation", [{"test": 0.2, "repeats": 2}, {"test": "cross"}, {"time": "day"}])
def test_a_missing_exposure_is_found_under_any_split(validation):
    table = claims(np.random.default_rng(0), 2000, rate=3).rename(columns={"years": "policy years"})
    table["day"] = np.datetime64("2025-01-01") + np.arange(len(table)) * 7 % 360
    models = {"m": {"column": "p"}, "fitted": LINEAR | {"features": ["policy years"]}}
    study = study_results(table, kind="regression", models=models, validation=validation)
    assert printed_keys(study) == {"column": "p * `policy years`"}


def test_a_price_for_one_unit_of_any_column():
    area = np.random.default_rng(1).lognormal(4.5, 0.4, 1000)
    table = amounts().assign(y=lambda rows: rows["y"] * area, area=area)
    study = study_results(table, kind="regression", models={"m": {"column": "p"}})
    assert printed_keys(study) == {"column": "p * area"}


def test_the_probability_of_the_other_class_under_a_loss():
    table = scored_table().assign(p=lambda rows: 1 - rows["p"])
    assert printed_keys(study_results(table, loss="log", models={"m": {"column": "p"}})) == {"column": "1 - p"}


def test_a_misread_incumbent_cannot_flatter_a_challenger():
    table = amounts().assign(live=lambda rows: np.log(rows["p"]), new=lambda rows: 1.1 * rows["p"])
    keys = {"models": {"new": {"column": "new"}}, "baselines": {"live": {"column": "live"}}, "incumbent": "live"}
    study = study_results(table, kind="regression", **keys)
    assert study.findings["output_mismatch"].options == ["live"]
    assert (study.advice.action, study.advice.option) == ("mend", None)
    accepted = study_results(table, kind="regression", accept={"output_mismatch": "It is meant so."}, **keys)
    assert accepted.advice.action == "adopt"


def test_the_baseline_that_wins_by_default_is_faulted_only_if_the_mismatch_is_accepted():
    table = amounts(noise=1).assign(p=lambda rows: np.log(rows["p"]))
    keys = {"kind": "regression", "models": {"m": {"column": "p"}}}
    assert study_results(table, **keys).advice.attention == ["output_mismatch"]
    assert study_results(table, accept={"output_mismatch": "It is meant so."}, **keys).advice.attention == ["total_off"]


def test_a_constant_and_a_model_that_is_fitted_here_are_left_alone():
    table = amounts().assign(five=5.0)
    constant = study_results(table, kind="regression", models={"m": {"column": "five"}})
    assert constant.findings["output_mismatch"].status == "passed"
    fitted = study_results(table, kind="regression", models={"m": LINEAR})
    assert fitted.findings["output_mismatch"].status == "not_applicable"


def test_rows_without_a_prediction_or_an_exposure_are_skipped():
    table = claims(np.random.default_rng(0))
    table.loc[:49, ["y", "years"]] = 0
    table["total"] = (table["p"] * table["years"].clip(lower=0.01)).mask(table.index % 10 == 0)
    models = {"m": {"column": "total", "fallback": "mean"}}
    study = study_results(table, kind="regression", loss="poisson", exposure="years", models=models)
    assert printed_keys(study) == {"column": "total / years"}


def test_the_printed_columns_restore_the_classes():
    labels = ["very low", "medium", "high"]
    table = graded(np.random.default_rng(0), labels=labels)
    mixed_up = {label: f"p_{true}" for label, true in zip(sorted(labels), labels, strict=True)}
    study = study_results(table, models={"m": {"column": mixed_up}})
    assert study.findings["score_inverted"].status == "not_applicable"
    accuracy = accuracy_score(table["y"], table["label"])
    assert study.findings["output_mismatch"].measured["models"][0]["reordered_accuracy"] == pytest.approx(accuracy)
    repaired = study_results(table, models={"m": printed_keys(study)})
    assert repaired.models["m"].test["accuracy"].value == pytest.approx(accuracy)
    assert repaired.advice.action == "adopt"


def test_the_line_for_a_saved_model_follows_the_order_of_its_outputs():
    source = OutputSource("models.m", "transform", "prediction", output_classes=("medium", "high", "low"))
    line = _corrected_line(source, classes=["high", "low", "medium"], fitting_labels=["medium", "high", "low"])
    assert tomllib.loads(line) == {"classes": GRADES}


def test_swapped_labels_of_two_classes_are_named(tmp_path):
    table = scored_table().assign(label=lambda rows: (rows["p"] < 0.3).astype(int))
    text = page_text(build_and_verify(tmp_path, data=table, costs=COSTS, models={"m": {"column": "label"}}).html)
    assert "Fix first" in text
    assert "“0” should be “1” and “1” should be “0”" in text


def test_placements_average_to_the_auc_against_each_other_class():
    table = graded(np.random.default_rng(0), shares=(0.7, 0.2, 0.1))
    scores = table["p_medium"].round(1)
    placements = _placements(scores.to_numpy(), 1 / table.groupby("y")["y"].transform("size").to_numpy())
    is_medium = table["y"] == "medium"
    pairs = [is_medium | (table["y"] == other) for other in ("low", "high")]
    expected = np.mean([roc_auc_score(is_medium[pair], scores[pair]) for pair in pairs])
    assert 0.5 + placements[is_medium].mean() == pytest.approx(expected)
