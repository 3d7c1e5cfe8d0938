"""Parameters that may be secrets are not published, and still count as part of the model."""

from pathlib import Path

import lightgbm
import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import report
from report.evaluation.parameters import public_object_params
from tests.support import scored_table, study_results

TABLE = scored_table(300)[["y", "x"]]


class Embedder(TransformerMixin, BaseEstimator):
    def __init__(self, key=None, folder=None):
        self.key, self.folder = key, folder

    def fit(self, frame, truth=None):
        self.fitted_ = True
        return self

    def transform(self, frame):
        return frame


def embedding(key=None, folder=None):
    return make_pipeline(Embedder(key, folder), LogisticRegression(C=np.float64(2), solver="newton-cg"))


@pytest.mark.parametrize(
    "model",
    [
        embedding("FAKE", "models/FAKE"),
        embedding({"FAKE": 1}, [Path("FAKE"), np.array(["FAKE"]), np.str_("FAKE"), b"FAKE"]),
        {"estimator": embedding(), "params": {"embedder__key": "FAKE"}},
        {"estimator": embedding(), "search": {"embedder__folder": ["FAKE1", "FAKE2"]}},
        {"estimator": f"{__name__}.embedding", "params": {"key": "FAKE", "folder": "C:\\Users\\FAKE"}},
    ],
)
def test_a_text_stays_out_of_the_results(model):
    assert "FAKE" not in study_results(TABLE, models={"m": model}).model_dump_json()


def test_numbers_and_named_choices_are_published():
    params = study_results(TABLE, models={"m": embedding("FAKE")}).models["m"].params
    assert (params["logisticregression__C"], params["logisticregression__solver"]) == (2, "newton-cg")
    assert (params["embedder__key"], params["embedder"]) == ("***", "Embedder")
    given = {"boosting_type": "dart", "class_weight": {0: 1, 1: 5}}
    assert public_object_params(lightgbm.LGBMClassifier(), given) == given


def test_a_change_in_a_hidden_parameter_is_fitted_and_built_again(tmp_path):
    def built(key):
        return report.evaluate(TABLE, "y", models={"m": embedding(key)}, output=tmp_path, if_changed=True)

    first, same, changed = built("one"), built("one"), built("two")
    assert (same.reused, changed.reused) == (True, False)
    assert not any("from the cache" in note for note in changed.notes)
    assert first.results.studies["study"].choices_hash != changed.results.studies["study"].choices_hash
