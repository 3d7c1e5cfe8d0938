"""Several classes: one price for errors, review, limits and recalibration."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from report.errors import InputError
from report.evaluation.deciding import final_decisions
from tests.support import evaluate_study, study_results

CLASSES = list("abc")
MODEL = {"m": {"column": {label: label for label in CLASSES}}}
REVIEW = {"error": 6, "review": 1.2}


def tickets(rows=3000, seed=0, *, balanced=False):
    rng, rates = np.random.default_rng(seed), np.array([0.8, 0.15, 0.05] if balanced else [0.4, 0.3, 0.3])
    truth = rng.choice(3, rows, p=rates)
    evidence = 1.3 * (rng.normal(size=(rows, 3)) + 1.3 * np.eye(3)[truth])
    table = pd.DataFrame(softmax(evidence + (0 if balanced else np.log(rates)), axis=1), columns=CLASSES)
    return table.assign(
        y=np.array(CLASSES)[truth],
        label=table.idxmax(axis=1),
        part=np.arange(rows) % 2,
        day=np.arange(rows) // 50,
        amount=rng.lognormal(1.5, 1, rows),
    )


def keys(**own):
    return {"models": MODEL, "costs": REVIEW, "validation": {"test": "part == 1"}} | own


def test_the_unsure_rows_go_to_a_person_and_count_in_no_rate():
    data = tickets()
    study = study_results(data, **keys(validation={"test": 1.0}))
    unsure, wrong = 6 * (1 - data[CLASSES].max(axis=1)) > 1.2, data["label"] != data["y"]
    model, counts = study.models["m"], np.array(study.models["m"].confusion.counts)
    assert model.test["reviewed"] == unsure.sum() == counts[:, 3].sum()
    assert model.test["cost"].value == pytest.approx(1.2 * unsure.sum() + 6 * wrong[~unsure].sum())
    assert model.test["accuracy"].value == pytest.approx(1 - wrong[~unsure].mean())
    assert model.test["accuracy"].value == pytest.approx(np.trace(counts) / counts[:, :3].sum())
    assert study.verdict.against == "review_all"
    assert study.baselines["review_all"].test["accuracy"].value is None


def test_error_prices_what_the_matrix_does_not_name_and_reviewers_err_too():
    data = tickets(300)
    costs = {"error": 2, "matrix": {"b": {"a": 10}}, "review": 1, "review_accuracy": 0.9}
    study, sizes = study_results(data, **keys(costs=costs, validation={"test": 1.0})), data["y"].value_counts()
    assert study.baselines["always_a"].test["cost"].value == 10 * sizes["b"] + 2 * sizes["c"]
    errors = 6 * sizes["b"] + 2 * (300 - sizes["b"])
    assert study.baselines["review_all"].test["cost"].value == pytest.approx(300 + 0.1 * errors)


def test_a_limit_binds_the_model_and_baselines_get_the_same_reviewers():
    own = keys(limits={"reviewed": 0.2}, baselines={"rule": {"column": "label"}}, validation={"test": 1.0})
    study = study_results(tickets(), **own)
    assert "review_all" not in study.baselines
    for name in ("m", "rule", "blind"):
        assert 590 <= study.options[name].test["reviewed"] <= 600
    always = study.baselines["always_a"].test["cost"].value
    assert study.baselines["blind"].test["cost"].value == pytest.approx(0.8 * always + 600 * 1.2)


def test_no_batch_passes_its_limit():
    limits = {"reviewed": 0.2, "batch": {"column": "day"}}
    found = evaluate_study(tickets(), **keys(limits=limits, baselines={"rule": {"column": "label"}}))
    rows, spec = found.predictions.test, found.predictions.spec
    for name in ("m", "rule", "blind"):
        option = found.study.options[name]
        decided = final_decisions(rows, spec, name, option.policy)
        assert np.bincount(rows.batch, decided.mixes[decided.codes, 3]) == pytest.approx(5)
        assert option.test["reviewed"] == 300


def test_balanced_weights_are_undone_and_sound_probabilities_left_alone():
    study = study_results(tickets(balanced=True), **keys(costs={"error": 1}))
    model = study.models["m"]
    assert model.test["cost"].value < 0.6 * model.at_default["cost"].value
    assert study.verdict.outcome == "adopt"
    assert study.findings["calibration"].measured["label"] == "a"
    sound = study_results(tickets(), **keys())
    assert sound.models["m"].policy.recalibration is None
    assert sound.findings["calibration"].status == "passed"


def test_a_copy_of_the_incumbent_is_not_adopted_for_being_recalibrated():
    study = study_results(tickets(balanced=True), **keys(baselines={"old": MODEL["m"]}, incumbent="old"))
    assert (study.verdict.because, study.verdict.against) == ("same_decisions", "incumbent_retuned")
    assert study.retuned.outcome == "adopt"


def test_a_limit_on_flagging_is_refused():
    with pytest.raises(InputError, match=r"limits\.flagged only applies to two"):
        study_results(tickets(300), **keys(limits={"flagged": 0.2}))
