"""Neither the cache of fits nor --if-changed keeps a figure after a change in what a model depends on."""

import joblib
import pytest
from sklearn.linear_model import LogisticRegression

from tests.archive.mishaps import apart
from tests.project import STUDY_TOML, orders_table, read_json

OWN = """
import numpy as np
from pathlib import Path
from sklearn.base import BaseEstimator, ClassifierMixin

class Own(ClassifierMixin, BaseEstimator):
    def __init__(self, source=None):
        self.source = source

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        {}
        p = 1 / (1 + np.exp(-weight * np.asarray(X)[:, 0].astype(float)))
        return np.column_stack([1 - p, p])
"""
MODEL = STUDY_TOML + 'validation.folds = 2\n[studies.returns.models.own]\nfeatures = ["risk"]\n'


def auc(project, *, new, model="own"):
    arguments = [own for own in project.arguments("--if-changed", "--jobs", "1") if own != "--no-cache"]
    done = apart(arguments, path=[project.folder / "elsewhere", project.folder / "site-packages"])
    assert done.code == 0, done.err
    assert ("Nothing has changed" not in done.err) == new
    return read_json(done.folder)["studies"]["returns"]["models"][model]["test"]["auc"]["value"]


def write(project, name, text):
    (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (project.folder / name).write_text(text, "utf-8")


def follows(project, change):
    change(1)
    assert auc(project, new=True) > 0.8
    assert auc(project, new=False) > 0.8
    change(0)
    assert auc(project, new=True) == 0.5


@pytest.mark.parametrize("saved", [False, True])
def test_a_module_that_is_imported_late_from_elsewhere_on_the_path(project, saved, monkeypatch):
    write(project, "elsewhere/stale_own.py", OWN.format("from company.settings import weight"))
    if saved:
        monkeypatch.syspath_prepend(project.folder / "elsewhere")
        joblib.dump(__import__("stale_own").Own().fit(None, None), project.folder / "own.joblib")
    project.write(MODEL + ('file = "own.joblib"\ntrust = true' if saved else 'estimator = "stale_own.Own"'))
    follows(project, lambda weight: write(project, "elsewhere/company/settings.py", f"weight = {weight}"))


def test_an_upgrade_of_a_library(project):
    def install(weight):
        write(project, "site-packages/booster/__init__.py", OWN.format("from booster.core import weight"))
        write(project, "site-packages/booster/core.py", f"weight = {weight}")
        write(project, "site-packages/booster.dist-info/METADATA", f"Name: booster\nVersion: 2.{weight}\n")

    project.write(MODEL + 'estimator = "booster.Own"')
    follows(project, install)


@pytest.mark.parametrize("named_in", ["params", "depends"])
def test_a_file_that_the_estimator_reads(project, named_in):
    file = project.folder / "weight.txt"
    source = "self.source" if named_in == "params" else repr(str(file))
    write(project, "reading.py", OWN.format(f"weight = float(Path({source}).read_text())"))
    keys = f"params.source = '{file}'" if named_in == "params" else 'depends = "weight.txt"'
    project.write(MODEL + f'estimator = "reading.Own"\n{keys}')
    follows(project, lambda weight: file.write_text(str(weight)))


def test_two_saved_models_of_one_file_name_change_places(project):
    table = orders_table()
    good, bad = (LogisticRegression().fit(table[["risk"]], y) for y in (table["returned"], 1 - table["returned"]))
    other = '[studies.returns.models.other]\nfile = "b/model.joblib"\ntrust = true'
    project.write(MODEL + f'file = "a/model.joblib"\ntrust = true\n{other}')
    found = []
    for models in ((good, bad), (bad, good)):
        for folder, model in zip("ab", models, strict=True):
            (project.folder / folder).mkdir(exist_ok=True)
            joblib.dump(model, project.folder / folder / "model.joblib")
        found.append(auc(project, new=True))
    assert found[0] == pytest.approx(1 - found[1])
    assert found[0] > 0.8
