"""The own files of the boosting libraries."""

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost

from report.config.model import ModelKeys
from report.errors import InputError
from report.models.saved import load_saved_model
from tests.support import COSTS, evaluate_study, scored_table

PAST, RECENT = (scored_table(600, seed).assign(grade=lambda own: own["y"] + (own["noise"] > 0.5)) for seed in (1, 2))
COLUMNS = ["amount", "region", "x"]


def lightgbm_file(role, frame, truth, file):
    fitted = getattr(lightgbm, f"LGBM{role}")(n_estimators=10, verbose=-1).fit(frame, truth)
    fitted.booster_.save_model(file)
    return fitted


def xgboost_file(role, frame, truth, file):
    fitted = getattr(xgboost, f"XGB{role}")(n_estimators=10, enable_categorical=True).fit(frame, truth)
    (fitted if file.suffix == ".json" else fitted.get_booster()).save_model(file)
    return fitted


def catboost_file(role, frame, truth, file):
    quiet = {"verbose": False, "allow_writing_files": False, "one_hot_max_size": 5}
    fitted = getattr(catboost, f"CatBoost{role}")(10, cat_features=["region"], **quiet).fit(frame, truth)
    fitted.save_model(str(file), format=file.suffix[1:], pool=catboost.Pool(frame, truth, cat_features=["region"]))
    return fitted


@pytest.mark.parametrize("target", ["y", "grade", "p"])
@pytest.mark.parametrize(
    ("save", "name"),
    [
        (lightgbm_file, "model.txt"),
        (xgboost_file, "model.json"),
        (xgboost_file, "model.ubj"),
        (catboost_file, "model.cbm"),
        (catboost_file, "model.json"),
    ],
)
def test_it_needs_no_trust_and_predicts_as_its_library_does(save, name, target, tmp_path):
    past, recent = (own[COLUMNS].astype({"region": "category"}) for own in (PAST, RECENT))
    fitted = save("Regressor" if target == "p" else "Classifier", past, PAST[target], tmp_path / name)
    table = RECENT.assign(grade=RECENT["grade"].map(dict(enumerate("abc"))))
    keys = {"kind": "regression" if target == "p" else "classification", "validation": {"test": 1.0}}
    output = evaluate_study(
        table, target=target, models={"m": {"file": tmp_path / name}}, **keys
    ).predictions.test.outputs
    own = fitted.predict(recent) if target == "p" else fitted.predict_proba(recent)
    assert output["m"] == pytest.approx(own[:, 1] if target == "y" else own, abs=1e-5)


def test_catboost_is_searched_and_leaves_no_logs(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model = {"estimator": "catboost.CatBoostClassifier", "params": {"iterations": 5}, "search": {"depth": [1, 2]}}
    study = evaluate_study(RECENT, costs=COSTS, features=["x"], models={"m": model}, validation={"folds": 2}).study
    assert study.models["m"].params["depth"] in (1, 2)
    assert np.greater(study.models["m"].test["auc"].value, 0.7)
    assert (list(tmp_path.iterdir()), capfd.readouterr().out) == ([], "")


@pytest.mark.parametrize(
    ("save", "name"),
    [
        (lightgbm_file, "model.txt"),
        (xgboost_file, "model.json"),
        (xgboost_file, "model.ubj"),
        (catboost_file, "model.cbm"),
        (catboost_file, "model.json"),
    ],
)
def test_a_file_that_is_cut_short_anywhere_is_refused_by_name(save, name, tmp_path):
    file = tmp_path / name
    save("Classifier", PAST[COLUMNS].astype({"region": "category"}), PAST["y"], file)
    content = file.read_bytes().rstrip(b"\n")
    for length in (*range(0, len(content), len(content) // 97), *range(len(content) - 30, len(content))):
        file.write_bytes(content[:length])
        with pytest.raises(InputError, match=name):
            load_saved_model(ModelKeys(file=file), classifies=True)


def test_a_lightgbm_file_may_have_the_line_ends_of_windows(tmp_path):
    file, frame = tmp_path / "model.txt", PAST[COLUMNS].astype({"region": "category"})
    fitted = lightgbm_file("Classifier", frame, PAST["y"], file)
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    loaded = load_saved_model(ModelKeys(file=file), classifies=True).model
    assert loaded.predict(frame) == pytest.approx(fitted.predict_proba(frame)[:, 1])
