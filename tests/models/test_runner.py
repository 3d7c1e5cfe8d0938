import os
import time
from functools import partial
from itertools import count
from types import SimpleNamespace

import psutil
import pytest
from sklearn.ensemble import RandomForestClassifier

from report.console import SilentProgress
from report.errors import ReportError
from report.models import runner
from report.models import runner as cache
from report.models.runner import Runner
from tests.platforms import IS_WINDOWS, use_cache_folder
from tests.project import STUDY_TOML, orders_table, read_json, run_cli
from tests.support import LOGISTIC, local_cluster, scored_table, study_results

FOREST = {"estimator": "sklearn.ensemble.RandomForestClassifier", "params": {"n_estimators": 5}}
TABLE = scored_table(300).drop(columns="p")


def test_any_number_of_jobs_gives_the_same_results():
    one, two = (
        study_results(TABLE, models={"f": FOREST, "l": LOGISTIC}, runner=Runner(n, cache=False)) for n in (1, 2)
    )
    assert one == two


@pytest.mark.parametrize(
    ("cores", "seconds_a_fit", "pooled"), [(2, 4, False), (2, 10, True), (16, 4, True), (16, 1, False), (1, 600, False)]
)
def test_a_pool_starts_only_where_it_saves_time(monkeypatch, cores, seconds_a_fit, pooled):
    asked, in_pool = [], runner._run_in_pool
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    clocks = SimpleNamespace(perf_counter=count(step=seconds_a_fit).__next__, monotonic=count().__next__)
    monkeypatch.setattr(runner, "time", clocks)
    monkeypatch.setattr(runner, "_run_in_pool", lambda workers, *work: asked.append(workers) or in_pool(1, *work))
    study_results(TABLE, models={"l": LOGISTIC}, validation={"test": 0.25}, runner=Runner(cache=False))
    assert (-1 in asked) == pooled


def test_a_cluster_that_loses_a_worker_midway_gives_the_same_results(tmp_path):
    log, parent = tmp_path / "fits", os.getpid()

    class Fatal(RandomForestClassifier):
        def fit(self, features, y):
            if os.getpid() != parent:
                with log.open("a") as file:
                    file.write(f"{os.getpid()}\n")
                if len(log.read_text().split()) >= 3 and not log.with_suffix(".killed").exists():
                    log.with_suffix(".killed").touch()
                    psutil.Process().kill()
            return super().fit(features, y)

    models = {"f": Fatal(n_estimators=5), "l": LOGISTIC}
    with local_cluster(2, tmp_path) as cluster:
        remote = study_results(TABLE, models=models, runner=Runner(cache=False, dask=cluster.scheduler_address))
    assert log.with_suffix(".killed").exists()
    assert len(log.read_text().split()) > 5  # One of the five folds was fitted twice.
    assert remote == study_results(TABLE, models=models)


def test_a_cluster_that_loses_its_last_worker_ends_the_build(tmp_path, monkeypatch):
    monkeypatch.setattr("report.models.runner._WORKER_TIMEOUT_SECONDS", 1)
    with local_cluster(1, tmp_path, processes=False, protocol="tcp") as cluster:

        class Closing(SilentProgress):
            def step(self, label, done=None, total=None, seconds_left=None):
                if done == 1:
                    cluster.scale(0)

        class Slow(RandomForestClassifier):
            def fit(self, features, y):
                time.sleep(0.5)
                return super().fit(features, y)

        runner = Runner(cache=False, dask=cluster.scheduler_address, progress=Closing())
        with pytest.raises(ReportError, match="has workers"):
            study_results(TABLE, models={"f": Slow(n_estimators=2)}, runner=runner)


MODULE = """
from sklearn.linear_model import LogisticRegression

class Counted(LogisticRegression):
    def fit(self, features, y):
        with open({log!r}, "a") as log:
            log.write("x")
        return super().fit(features, y)
"""
CONFIG = STUDY_TOML.replace('column = "score", threshold = 0.2', 'estimator = "own.Counted"')
CONFIG += "validation = { test = 0.25 }\n"


@pytest.fixture
def fits(project, monkeypatch):
    """Builds, and returns how many fits that took."""
    use_cache_folder(monkeypatch, project.folder / "cache")
    log = project.folder / "log"
    (project.folder / "own.py").write_text(MODULE.format(log=str(log)), "utf-8")

    def build(config=CONFIG, *options):
        log.write_text("")
        project.write(config)
        done = run_cli("build", project.config, "--output", project.output, "--format", "json", *options)
        assert done.code == 0, done.err
        return len(log.read_text())

    assert build() == 6
    return build


def entries(project):
    return [file for file in (project.folder / "cache").rglob("*") if file.is_file()]


def test_costs_wording_and_language_refit_nothing(project, fits):
    assert fits('language = "ca"\ntitle = "Altre"' + CONFIG.replace("30", "50")) == 0
    assert fits() == 0
    first, _, last = (read_json(build)["studies"]["returns"] for build in project.builds())
    assert first["models"] == last["models"]
    assert fits(CONFIG, "--no-cache") == 6


def test_data_split_parameters_and_code_each_refit(project, fits):
    assert fits("seed = 1" + CONFIG) == 6
    assert fits(CONFIG.replace('Counted"', 'Counted", params = { C = 2 }')) == 6
    with (project.folder / "own.py").open("a") as module:
        module.write("EDITED = True\n")
    assert fits() == 6
    project.export(orders_table(seed=1))
    assert fits() == 6


def test_a_damaged_entry_is_ignored(project, fits):
    cut, changed = entries(project)[:2]
    cut.write_bytes(cut.read_bytes()[:10])
    changed.write_bytes(changed.read_bytes()[:-1] + b"!")
    assert fits() == 2


def test_the_cache_is_private_and_bounded(project, fits, monkeypatch):
    folder = entries(project)[0].parent
    if not IS_WINDOWS:  # It has no permission bits.
        assert folder.stat().st_mode & 0o077 == 0
    size = sum(file.stat().st_size for file in entries(project))
    monkeypatch.setattr(cache, "Cache", partial(cache.Cache, max_bytes=size))
    fits("seed = 1" + CONFIG)
    assert 0 < sum(file.stat().st_size for file in entries(project)) <= size
