"""The tables, targets and models that a notebook has, as the arguments of `evaluate`, `Config` and `Build.apply`."""

import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import mean_absolute_error, roc_auc_score

import report
from report import api
from report.config.source import FrameType, Source
from report.data import read_source
from report.starter.kind import infer_study_kind
from tests.support import COSTS, scored_table

TABLE = scored_table(400)
FEATURES = TABLE[["x", "noise"]]
X, Y = FEATURES.to_numpy(), TABLE["y"].to_numpy()
MODEL = LogisticRegression().fit(X, Y)
PROBABILITIES = MODEL.predict_proba(X)[:, 1]
BY_COLUMN = {"models": {"m": {"column": "x", "threshold": 1.0}}, "validation": {"test": 1.0}}

pytestmark = pytest.mark.filterwarnings("ignore:X has feature names")


def source_of(frame, target):
    """Return the source that `evaluate` makes of its first two arguments, and the name of the target."""
    study_config = api._single_study_config(frame, target, "classification", {}, is_temporary=True).studies["study"]
    return study_config.data, study_config.target


@pytest.mark.parametrize(
    "convert",
    [np.asarray, np.ndarray.tolist, lambda rows: list(map(tuple, rows)), lambda rows: rows.astype(object), np.ma.array],
)
def test_rows_without_names_are_judged_and_applied_as_the_model_scores_them(convert):
    built = report.evaluate(convert(X), Y, models={"m": MODEL}, costs=COSTS, validation={"test": 1.0})
    assert built.metrics["study.m.auc"] == pytest.approx(roc_auc_score(Y, PROBABILITIES))
    assert built.apply(convert(X[:5]), option="m")["score"].to_numpy() == pytest.approx(PROBABILITIES[:5])


@pytest.mark.parametrize(
    "frame",
    [
        FEATURES,
        FEATURES.to_records(index=False),
        FEATURES.to_dict("records"),
        FEATURES.to_dict("list"),
        list(FEATURES.itertuples(index=False)),
        pl.from_pandas(FEATURES).lazy(),
        pa.table(FEATURES),
        {"frame": FEATURES, "missing": [-999]},
    ],
    ids=["pandas", "structured", "records", "columns", "tuples", "lazy", "arrow", "source"],
)
def test_rows_with_names_keep_them(frame):
    with warnings.catch_warnings(action="error", category=pl.exceptions.PerformanceWarning):
        built = report.evaluate(frame, Y, **BY_COLUMN)
    assert built.metrics["study.m.auc"] == pytest.approx(roc_auc_score(Y, TABLE["x"]))
    new_rows = frame["frame"] if isinstance(frame, dict) and "frame" in frame else frame
    assert built.apply(new_rows, option="m")["score"].to_numpy() == pytest.approx(TABLE["x"])
    assert list(FEATURES.columns) == ["x", "noise"]


def test_an_array_keeps_its_type_and_its_order_and_is_known_for_one():
    source, target = source_of(X.astype(np.float32), Y)
    assert source.frame.dtypes.to_dict() == {"x0": np.float32, "x1": np.float32, "target": Y.dtype}
    assert (source.frame_type, target) == (FrameType("numpy"), "target")
    lazy_source, _ = source_of(pl.from_pandas(FEATURES).lazy(), Y)
    assert lazy_source.frame_type == FrameType("polars", {"x": pl.Float64, "noise": pl.Float64})


@pytest.mark.parametrize(
    ("target", "name"),
    [
        (Y.tolist(), "target"),
        (Y[:, None], "target"),
        (pd.Series(Y), "target"),
        (pd.Categorical(Y), "target"),
        (pa.array(Y), "target"),
        (pl.Series(Y), "target"),
        (TABLE["y"], "y"),
        (TABLE[["y"]], "y"),
        (TABLE["y"].set_axis(range(1000, 1400)), "y"),
        (pl.Series("returned", Y), "returned"),
        (pl.DataFrame({"returned": Y}).lazy(), "returned"),
    ],
)
def test_the_target_may_be_its_values(target, name):
    source, found_name = source_of(FEATURES, target)
    assert (found_name, source.frame[name].tolist()) == (name, Y.tolist())


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_ordered_target_stays_ordered(library):
    order = ["low", "medium", "high"]
    labels = np.resize(order, len(X))
    target = (
        pd.Categorical(labels, order, ordered=True) if library == "pandas" else pl.Series(labels, dtype=pl.Enum(order))
    )
    dtype = source_of(X, target)[0].frame["target"].dtype
    assert (list(dtype.categories), dtype.ordered) == (order, True)


def test_a_missing_label_in_a_list_is_no_class():
    labels = [np.nan, None, *np.where(Y[2:], "yes", "no")]
    study = report.evaluate(FEATURES, labels, positive="yes", **BY_COLUMN).results.studies["study"]
    assert (list(study.classes), study.rows.test) == (["no", "yes"], len(Y) - 2)


def test_a_target_that_is_also_in_the_frame_is_no_feature():
    built = report.evaluate(TABLE[["x", "y"]], TABLE["y"], models={"m": LogisticRegression()}, jobs=1)
    assert list(built.results.studies["study"].method.features) == ["x"]


@pytest.mark.parametrize(
    ("frame", "target"),
    [
        (FEATURES, TABLE["y"].sample(frac=1, random_state=0)),
        (FEATURES.sort_values("x"), TABLE["y"]),
        (FEATURES[100:200], TABLE["y"][200:300]),
    ],
)
def test_an_index_that_contradicts_the_positions_is_refused(frame, target):
    with pytest.raises(report.InputError, match=r"^target: its index is not that of frame"):
        report.evaluate(frame, target, **BY_COLUMN)


def test_data_says_how_to_read_the_frame():
    frame = FEATURES.assign(x=np.where(np.arange(len(X)) < 7, -999, FEATURES["x"]))
    built = report.evaluate(frame, Y, data={"missing": [-999]}, **BY_COLUMN)
    assert built.metrics["study.m.auc"] == pytest.approx(roc_auc_score(Y[7:], TABLE["x"][7:]))


@pytest.mark.parametrize(
    ("table", "target", "column"),
    [(pl.from_pandas(TABLE).lazy(), "y", "x"), (np.column_stack([X, Y]), "x2", "x0")],
    ids=["lazy", "array"],
)
def test_a_config_takes_them_too_and_knows_them_again(tmp_path, table, target, column):
    study = {"kind": "classification", "data": table, "target": target, "validation": {"test": 1.0}}
    study["models"] = {"m": {"column": column, "threshold": 1.0}}
    first, second = (
        report.build(report.Config(studies={"s": study}), output=tmp_path, formats="json", if_changed=True)
        for _ in range(2)
    )
    assert first.metrics["s.m.auc"] == pytest.approx(roc_auc_score(Y, TABLE["x"]))
    assert second.reused


DAYS = pd.date_range("2025-01-01", periods=len(TABLE))


@pytest.mark.parametrize(
    "index",
    [
        DAYS,
        DAYS.tz_localize("Europe/Madrid"),
        DAYS.to_period("D"),
        pd.Index(DAYS.date),
        pd.MultiIndex.from_arrays([TABLE["region"].to_numpy(), DAYS]),
        pd.MultiIndex.from_arrays([DAYS, DAYS + pd.Timedelta(days=2)]),
    ],
    ids=["dates", "zoned", "periods", "objects", "level", "two levels"],
)
def test_an_unnamed_index_of_dates_is_the_time_of_the_rows(index):
    frame = TABLE[["x", "y"]].set_axis(index)
    built = report.evaluate(frame[["x"]], frame["y"], models={"m": LogisticRegression()}, jobs=1)
    method = built.results.studies["study"].method
    assert (method.split, method.time) == ("time", "date index")
    assert str(method.development_span.last) < str(method.test_span.first)


@pytest.mark.parametrize("index", [DAYS, pd.MultiIndex.from_arrays([TABLE["region"].to_numpy(), DAYS])])
def test_it_stays_so_in_a_parquet_file(index, tmp_path):
    TABLE[["x", "y"]].set_axis(index).to_parquet(tmp_path / "t.parquet")
    built = report.evaluate(tmp_path / "t.parquet", "y", models={"m": LogisticRegression()}, jobs=1)
    assert built.results.studies["study"].method.time == "date index"
    assert read_source(Source(path=tmp_path / "t.parquet")).as_pandas("date index").tolist() == DAYS.tolist()


@pytest.mark.parametrize(
    "convert",
    [
        lambda backtest: backtest,
        lambda backtest: backtest.set_index("unique_id"),
        lambda backtest: pl.from_pandas(backtest).lazy(),
        lambda backtest: {"frame": pl.from_pandas(backtest.rename(columns={"cutoff": "made"})), "cutoff": "made"},
    ],
)
def test_a_backtest_may_be_a_frame(convert, tmp_path):
    rng = np.random.default_rng(0)
    history = pd.DataFrame({"unique_id": np.repeat(["a", "b"], 60), "ds": np.tile(DAYS[:60], 2)})
    history["y"] = rng.normal(50, 5, len(history))
    tested = history[history["ds"] > DAYS[52]]
    backtest = tested.drop(columns="y").assign(cutoff=DAYS[52], m=rng.normal(50, 5, len(tested)))

    def evaluate(backtest):
        keys = {"time": "ds", "series": "unique_id", "horizon": 7, "models": {"m": {"column": "m"}}}
        return report.evaluate(history, "y", forecasts=convert(backtest), output=tmp_path, if_changed=True, **keys)

    assert evaluate(backtest).metrics["study.m.mae"] == pytest.approx(mean_absolute_error(tested["y"], backtest["m"]))
    assert evaluate(backtest).reused
    assert not evaluate(backtest.assign(m=backtest["m"] + 1)).reused


# These few whole numbers could as well be classes as counts.
COUNTS = np.resize([0, 1, 2], len(X))


def lightgbm_booster(objective, **params):
    return lightgbm.train({"objective": objective, "verbose": -1, **params}, lightgbm.Dataset(X, COUNTS), 1)


def xgboost_booster(objective, **params):
    return xgboost.train({"objective": objective, **params}, xgboost.DMatrix(X, COUNTS), 1)


@pytest.mark.parametrize(
    ("make_model", "target", "kind"),
    [
        (lambda: lambda rows: rows[:, 0], Y, "classification"),
        (lambda: lambda rows: rows[:, 0], X[:, 0], "regression"),
        (lambda: lambda rows: rows[:, 0], pd.Categorical(np.arange(len(X)) % 40), "classification"),
        (lambda: lightgbm_booster("poisson"), COUNTS, "regression"),
        (lambda: xgboost_booster("count:poisson"), COUNTS, "regression"),
        (lambda: lightgbm_booster("multiclass", num_class=3), X[:, 0], "classification"),
        (lambda: xgboost_booster("multi:softprob", num_class=3), X[:, 0], "classification"),
        (lambda: xgboost_booster("reg:squarederror"), Y, "classification"),
        (lambda: {"estimator": LinearRegression()}, COUNTS, "regression"),
        (lambda: {"estimator": "sklearn.linear_model.PoissonRegressor"}, COUNTS, "regression"),
        (lambda: {"estimator": "sklearn.no_such.Thing"}, Y, "classification"),
        (lambda: PoissonRegressor, COUNTS, "regression"),
        (lambda: {"column": "x0", "quantiles": {"0.9": "x1"}}, COUNTS, "regression"),
        (IsolationForest, X[:, 0], "classification"),
    ],
)
def test_the_kind_follows_what_a_model_declares_or_else_the_target(make_model, target, kind):
    frame = pd.DataFrame(X).add_prefix("x").assign(y=target)
    assert infer_study_kind({"data": frame, "target": "y", "models": {"m": make_model()}}) == kind
