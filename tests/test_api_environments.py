"""The Python API in notebooks, threads, pools and containers."""

import gc
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import report
from tests.platforms import use_cache_folder
from tests.support import COSTS, LOGISTIC, scored_table

TABLE = scored_table(400)
SCORED = {"costs": COSTS, "models": {"m": {"column": "p", "threshold": 0.2}}}


def run_script(text, folder):
    """Run it as `__main__`, with its own temporary folder, and return what it left there."""
    (temporary := folder / "tmp").mkdir()
    (folder / "script.py").write_text(textwrap.dedent(text), "utf-8")
    variables = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run([sys.executable, "script.py"], cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return list(temporary.glob("model-report-*"))


def test_without_an_output_no_fit_is_cached_unless_asked(tmp_path, monkeypatch):
    use_cache_folder(monkeypatch, tmp_path)
    keys = {"features": ["x"], "models": {"m": KNeighborsClassifier()}}
    report.evaluate(TABLE, "y", **keys)
    assert not list(tmp_path.glob("model-report/**/fits/*"))
    report.evaluate(TABLE, "y", cache=True, **keys)
    assert list(tmp_path.glob("model-report/**/fits/*"))


def test_a_class_of_a_notebook_keeps_reading_its_own_globals(tmp_path):
    script = """
        import report
        from sklearn.base import BaseEstimator, TransformerMixin
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import Pipeline
        from tests.support import scored_table

        class Pick(TransformerMixin, BaseEstimator):
            def fit(self, frame, truth=None):
                self.fitted_ = True
                return self

            def transform(self, frame):
                return frame[COLUMNS]

        table = scored_table(600)[["y", "x", "noise"]]
        for search in ({}, {"pick": [Pick(), Pick()]}):
            aucs = []
            for COLUMNS in (["x"], ["noise"]):
                estimator = Pipeline([("pick", Pick()), ("model", LogisticRegression())])
                model = {"estimator": estimator, "preprocess": False, "search": search}
                built = report.evaluate(table, "y", models={"m": model}, cache=True)
                built.apply(table, option="m")
                assert Pick.fit.__globals__ is globals()
                aucs.append(built.metrics["study.m.auc"])
            assert aucs[0] > 0.75 > aucs[1], aucs
    """
    assert run_script(script, tmp_path) == []


def test_builds_in_threads_equal_serial_ones_and_leave_matplotlib_alone(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")

    def page(seed):
        built = report.evaluate(TABLE, "y", features=["x"], models={"m": LOGISTIC}, seed=seed, formats="html")
        return built.html.read_bytes()

    with matplotlib.rc_context({"font.size": 33}):
        before = dict(matplotlib.rcParams)
        with ThreadPoolExecutor(3) as pool:
            threaded = list(pool.map(page, range(3)))
        assert dict(matplotlib.rcParams) == before
    assert threaded == list(map(page, range(3)))


def test_a_document_outlives_its_build():
    html = report.evaluate(TABLE, "y", formats="html", **SCORED).html
    rendered = report.evaluate(TABLE, "y", **SCORED).render().folder
    gc.collect()
    assert html.is_file()
    assert (rendered / "report.html").is_file()


@pytest.mark.parametrize("method", ["spawn", *(["fork"] if sys.platform == "linux" else [])])
def test_a_build_from_a_process_pool_has_its_files_and_leaves_none(method, tmp_path):
    script = f"""
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        import report
        from tests.project import run_cli
        from tests.support import scored_table

        def work():
            return report.evaluate(scored_table(400), "y", formats="html", **{SCORED})

        if __name__ == "__main__":
            earlier = work()
            with ProcessPoolExecutor(1, multiprocessing.get_context("{method}")) as pool:
                built = pool.submit(work).result()
            assert built.html.is_file() and earlier.html.is_file()
            assert len(built.apply(scored_table(50), option="m")) == 50
            assert run_cli("verify", built.folder).code == 0
    """
    assert run_script(script, tmp_path) == []


def test_numpy_numbers_count_as_plain_ones():
    def metrics(whole, real, array):
        return report.evaluate(
            TABLE,
            "y",
            positive=whole(1),
            seed=whole(7),
            jobs=whole(1),
            costs={"false_positive": whole(5), "false_negative": real(30.1)},
            volume={"count": whole(100), "per": "day"},
            limits={"flagged": real(0.4)},
            grades=array([0.1, 0.5]),
            validation={"test": real(0.5), "folds": whole(3)},
            scenarios={"costly": {"false_positive": whole(9)}},
            gates={"metrics": {"auc": {"min": real(0.6)}}},
            models={"m": {"column": "p", "running_cost": {"amount": whole(2), "per": "day"}}},
        ).metrics

    assert metrics(np.int64, np.float32, np.array) == metrics(int, float, list)
    with pytest.raises(report.InputError, match="write a number"):
        report.evaluate(TABLE, "y", **SCORED | {"costs": COSTS | {"false_positive": np.True_}})


def test_a_notebook_is_told_not_to_typeset_dollars():
    shown = report.evaluate(TABLE, "y", currency="USD", **SCORED)._repr_html_()
    assert shown.count("$") > 1
    assert shown.startswith('<div class="tex2jax_ignore mathjax_ignore">')


def test_a_user_without_a_home_folder_can_build(project, monkeypatch):
    def unknown_user(_):
        raise KeyError

    monkeypatch.setattr(pytest.importorskip("pwd"), "getpwuid", unknown_user)
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.chdir(project.folder)
    assert report.evaluate(TABLE, "y", features=["x"], models={"m": LOGISTIC}, output=project.output).passed
    assert not (project.folder / "~").exists()
    project.write(project.config.read_text().replace("orders.csv", "~/orders.csv"))
    assert "the home folder" in project.build(code=2).err
