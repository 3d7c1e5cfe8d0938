"""One call from a notebook."""

import gc
import re

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import report
from tests.support import COSTS, scored_table

TABLE = scored_table(1000).assign(day=np.datetime64("2026-01-01") + np.arange(1000) // 10)
SCORED = {"costs": COSTS, "models": {"m": {"column": "p", "threshold": 0.2}}}


def test_it_leaves_nothing_and_draws_nothing_until_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    built = report.evaluate(TABLE, target="y", currency="USD", **SCORED)
    assert (list(built.results.studies), built.advice.action, built.html) == (["study"], "adopt", None)
    assert "$" in built.markdown
    assert "Very likely between" in built._repr_html_()
    assert "Train–test split" in built.render()._repr_html_()
    assert not list(tmp_path.iterdir())
    folder = built.folder
    assert folder.is_dir()
    del built
    gc.collect()
    assert not folder.exists()


def test_with_an_output_it_is_an_ordinary_build(tmp_path):
    built = report.evaluate(TABLE, target="y", output=tmp_path / "out", formats="html", **SCORED)
    assert built.html.is_relative_to(tmp_path / "out")
    assert (built.folder / "summary.md").read_text("utf-8") == built.markdown
    assert (built.render(tmp_path / "ca", formats="md", language="ca").folder / "summary.md").is_file()


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"region": pl.Categorical, "day": pl.Date}),
        pa.Table.from_pandas,
        lambda frame: pa.Table.from_pandas(frame).to_reader(),
    ],
)
def test_any_arrow_frame_gives_what_pandas_gives(convert):
    keys = SCORED | {"segments": ["region"], "period": {"column": "day"}}
    built, usual = (report.evaluate(frame, target="y", **keys) for frame in (convert(TABLE), TABLE))
    assert built.metrics == usual.metrics
    assert built.results.studies["study"].segments == usual.results.studies["study"].segments
    assert built.apply(convert(TABLE)).equals(usual.apply(TABLE))


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        ({"target": "y", "models": {"m": {"column": "p"}}}, "two_classes"),
        ({"target": "region", "models": {"m": LogisticRegression()}}, "several_classes"),
        ({"target": "x", "models": {"m": {"column": "p"}}}, "regression"),
        ({"target": "y", "models": {"m": LinearRegression()}, "features": ["x"]}, "regression"),
        ({"target": "y", "models": {"m": {"column": "p"}}, "loss": "log"}, "estimate"),
        (
            {"target": "x", "models": {"m": {"rule": "p > 0.2"}}, "acted": "noise > 0.5", "costs": {"outcome": 1}},
            "experiment",
        ),
    ],
)
def test_the_kind_is_inferred(keys, kind):
    assert report.evaluate(TABLE, **keys).results.studies["study"].kind == kind


def by_weekday(frame):
    return np.column_stack([frame["day"].dt.day_of_week, frame["x"]])


@pytest.mark.parametrize(
    "prepare",
    [
        make_column_transformer((OneHotEncoder(), ["region"]), ("passthrough", ["x"])),
        FunctionTransformer(by_weekday),
    ],
)
def test_a_fitted_pipeline_gets_the_frame_as_it_is(prepare):
    past, recent = (own.drop(columns="p").assign(region=own["region"] + " ") for own in (TABLE[:500], TABLE[500:]))
    fitted = make_pipeline(prepare, LogisticRegression()).fit(past.drop(columns="y"), past["y"])
    built = report.evaluate(recent, target="y", models={"m": fitted}, costs=COSTS)
    own = fitted.predict_proba(recent.drop(columns="y"))[:, 1]
    assert built.apply(recent, option="m")["score"].to_numpy() == pytest.approx(own)


def test_the_metrics_are_flat_finite_and_plainly_named():
    table = TABLE.assign(team=TABLE["region"].map({"north": "a/../b?", "south": "a/../b!", "east": "é (x)"}))
    built = report.evaluate(table, target="team", models={"m": LogisticRegression()}, features=["x"])
    metrics, study = built.metrics, built.results.studies["study"]
    assert all(re.fullmatch(r"[\w-]+(\.[\w-]+)*", key) for key in metrics)
    assert all(type(value) is float and np.isfinite(value) for value in metrics.values())
    assert sum(bool(re.search(r"\.cost_*$", key)) for key in metrics) == len(study.options)
    assert metrics["study.m.accuracy"] == study.models["m"].test["accuracy"].value


@pytest.mark.parametrize(
    ("frame", "keys", "told"),
    [
        ([1, 2], SCORED, "frame"),
        (TABLE, {"cost": 1, **SCORED}, "costs"),
        (TABLE.drop(columns="y"), {}, "'y' is not in"),
    ],
)
def test_a_mistake_is_named(frame, keys, told):
    with pytest.raises(report.InputError, match=told):
        report.evaluate(frame, target="y", **keys)
