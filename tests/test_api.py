import logging
import random

import matplotlib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import report
from tests.project import file_contents, orders_table, read_json, run_cli
from tests.support import COSTS, scored_table


def config(data, model):
    study = {"kind": "classification", "data": data, "target": "y", "costs": COSTS, "models": {"model": model}}
    return report.Config(studies={"returns": study})


def test_the_public_names():
    classes = ["Build", "Config", "InputError", "MailError", "Problem", "ReportError"]
    assert sorted(report.__all__) == [*classes, "build", "evaluate"]


def test_a_path_gives_what_the_command_gives(project, tmp_path):
    built = report.build(project.config, output=tmp_path / "from-python", formats="json")
    assert read_json(built.folder)["studies"] == read_json(project.build().folder)["studies"]
    assert (built.pdf, built.passed, built.reused) == (None, True, False)


def test_objects_in_memory_are_left_alone_and_so_is_global_state(tmp_path, capfd):
    def state():
        root, legacy = logging.getLogger(), np.random.get_state()  # noqa: NPY002
        return dict(matplotlib.rcParams), root.level, root.handlers[:], random.getstate(), str(legacy), np.geterr()

    table, model = scored_table(800, separation=2.5)[["y", "x", "region"]], LogisticRegression()
    table.loc[:9, "region"] = "Ultima Thule"  # The profile lists only the commonest values.
    original, before = table.copy(), state()
    built = report.build(config(table, model), output=tmp_path, formats=["html", "pdf"])
    assert state() == before
    assert table.equals(original)
    assert not hasattr(model, "coef_")
    assert capfd.readouterr() == ("", "")
    assert "Adopt" in built._repr_html_()
    assert not any(b"Thule" in content for content in file_contents(built.folder).values())
    assert run_cli("verify", built.folder).code == 0


def test_fingerprints_notice_another_table_or_model(tmp_path):
    def reused(seed, strength):
        settings = config(scored_table(300, seed)[["y", "x"]], LogisticRegression(C=strength))
        return report.build(settings, output=tmp_path, formats="json", if_changed=True).reused

    assert [reused(0, 1), reused(0, 1), reused(1, 1), reused(1, 2)] == [False, True, False, False]


def test_bad_input_raises_with_every_problem():
    with pytest.raises(report.InputError) as raised:
        report.Config(titel="x", studies={})
    assert len(raised.value.problems) == 2


def test_tuning_an_estimator_object_against_the_test_rows_is_noticed(tmp_path):
    def built(depth):
        model = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=depth))
        study = {"kind": "classification", "data": orders_table(), "target": "returned"}
        study["models"] = {"tree": {"estimator": model, "threshold": 0.5}}
        config = report.Config(studies={"s": study})
        return report.build(config, output=tmp_path, formats="json", cache=False).results.studies["s"]

    built(2)
    assert built(2).findings["test_reused"].status == "passed"
    tuned = built(3)
    assert tuned.findings["test_reused"].status == "warning"
    assert tuned.models["tree"].params["decisiontreeclassifier__max_depth"] == 3
    assert "decisiontreeclassifier__criterion" not in tuned.models["tree"].params
