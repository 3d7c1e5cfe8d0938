"""Page one names the columns that an adopted model relies on, and gives the saving without a dominant one."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import report
from report.models.duplicates import find_duplicate_features
from report.models.runner import Runner
from tests.project import run_cli
from tests.support import LINEAR, LOGISTIC, evaluate_study, page_text, study_results
from tests.worlds.offers import OfferExperiment

COSTS = {"false_positive": 10, "false_negative": 15}
KEYS = {"costs": COSTS, "models": {"m": LOGISTIC}}
FEATURES = ["delay", "load", "noise"]


def flights(rows=2000, *, delay=3.0, load=1.2, seed=0):
    """Return flights that are late (`y`) by these weights of `delay` and `load`, and regardless of `noise`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=FEATURES)
    log_odds = delay * table["delay"] + load * table["load"] - 2
    return table.assign(y=(log_odds + rng.logistic(size=rows) > 0).astype(int))


def build(folder, table, names=None, formats="md", **keys):
    study = {"kind": "classification", "data": table, "target": "y", **KEYS, **keys}
    config = report.Config(studies={"s": study}, names=names or {})
    return report.build(config, output=folder, formats=formats, cache=False)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"validation": {"test": "cross", "folds": 3}},
        {"validation": {"repeats": 2}, "prevalence": 0.2},
        {
            "volume": {"count": 100, "per": "day"},
            "models": {"m": LOGISTIC | {"running_cost": {"amount": 0.1, "per": "row"}}},
        },
        {"baselines": {"old": {"rule": "noise > 0"}}, "incumbent": "old"},
        {"costs": None, "loss": "log"},
    ],
)
def test_the_saving_without_a_column_is_that_of_a_study_which_excludes_it(keys):
    keys = {key: value for key, value in (KEYS | keys).items() if value is not None}
    study = study_results(flights(load=1.5), **keys)
    excluded = study_results(flights(load=1.5), **keys, exclude=["delay"])
    without = study.reliance.without
    assert study.reliance.columns == ["delay", "load"]
    assert without.columns == ["delay"]
    savings = excluded.advice.savings if "loss" in keys else excluded.verdict.savings
    expected = savings[study.advice.against]
    assert without.saving.model_dump() == pytest.approx(expected.model_dump(), rel=1e-3)
    assert without.proven == (excluded.advice.action == "adopt")


def test_a_large_table_takes_three_more_fits_and_gives_nearly_the_same_saving():
    batches = []

    class CountingRunner(Runner):
        def run(self, run_job, data, jobs, label):
            batches.append(len(jobs))
            return super().run(run_job, data, jobs, label)

    table = flights(8000, load=1.5)
    keys = KEYS | {"validation": {"test": 0.25}}
    study = study_results(table, **keys, runner=CountingRunner(jobs=1, cache=False))
    excluded = study_results(table, **keys, exclude=["delay"])
    assert batches == [6, 3]
    assert study.reliance.without.saving.value == pytest.approx(excluded.advice.saving.value, rel=0.1)


def test_the_page_names_the_columns_above_the_rule_and_verify_says_that_they_are_only_hashed(tmp_path):
    built = build(tmp_path, flights(load=0), names={"delay": "Departure delay"}, formats="html")
    sentence = "The column that matters most to the model is “Departure delay”."
    for text in (str(built), page_text(built.folder / "report.html"), (built.folder / "summary.md").read_text("utf-8")):
        assert text.index(sentence) < text.index("must be known when the decision is made") < text.index("What to do")
        assert "Without “Departure delay”, the model" in text
        assert "still proven" not in text
    verified = run_cli("verify", tmp_path)
    assert verified.code == 0
    assert "reliance" in verified.out.partition("checked by hash only")[2]


def test_columns_that_matter_alike_are_named_without_a_refit():
    reliance = study_results(flights(delay=2, load=2), **KEYS).reliance
    assert (set(reliance.columns), reliance.without) == ({"delay", "load"}, None)


def test_nothing_is_named_unless_a_model_with_features_is_adopted():
    assert study_results(flights(delay=0, load=0), **KEYS).reliance is None
    scored = study_results(flights(), costs=COSTS, models={"m": {"column": "delay"}})
    assert (scored.advice.action, scored.reliance) == ("adopt", None)


def test_beating_the_incumbent_is_not_called_proven_where_a_baseline_does_as_well():
    study = study_results(flights(load=0), **KEYS, baselines={"old": {"rule": "noise > -2"}}, incumbent="old")
    assert study.reliance.without.saving.is_proven
    assert not study.reliance.without.proven


def test_duplicates_are_named_and_left_out_together():
    table = flights(load=0)
    table["delay_hours"] = table["delay"] / 60
    study = study_results(table, **KEYS)
    assert set(study.reliance.columns) == set(study.reliance.without.columns) == {"delay", "delay_hours"}
    assert not study.reliance.without.proven
    assert study.importance.duplicates[0].rise.value > 1.5 * study.importance.features["delay"].value


def test_duplicates_of_every_type_are_found_and_unrelated_columns_are_not():
    rng = np.random.default_rng(0)
    amount = rng.lognormal(size=500)
    code = rng.integers(5, size=500)
    frame = pd.DataFrame(
        {
            "amount": amount,
            "refund": np.where(rng.random(500) < 0.02, np.nan, -np.log(amount)),
            "code": code,
            "name": pd.Categorical(np.array(list("caebd"))[code]),
            "coarser": np.where(code < 2, "low", "high"),
            "note": [f"note {row}" for row in range(500)],
            "title": [f"title {row}" for row in range(500)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(500), "D"),
            "age": np.arange(500)[::-1],
            "rare": rng.random(500) < 0.02,
            "also_rare": np.where(rng.random(500) < 0.02, "yes", "no"),
            "lists": [[row] for row in range(500)],
            "constant": 1.0,
            "empty": np.nan,
        }
    )
    assert find_duplicate_features(frame, frame.columns) == [("amount", "refund"), ("code", "name"), ("day", "age")]
    assert find_duplicate_features(frame, ["name"]) == [("code", "name")]


@pytest.mark.parametrize("test", [0.5, 1, "cross"])
@pytest.mark.parametrize("source", ["estimator", "file"])
def test_a_model_that_was_trained_elsewhere_has_its_columns_named(source, test, tmp_path):
    training = flights(seed=1)
    model = LogisticRegression().fit(training[FEATURES], training["y"])
    joblib.dump(model, tmp_path / "model.joblib")
    keys = {"estimator": model} if source == "estimator" else {"file": tmp_path / "model.joblib", "trust": True}
    keys["threshold"] = 0.4
    reliance = study_results(flights(), costs=COSTS, models={"m": keys}, validation={"test": test}).reliance
    assert (reliance.columns, reliance.without) == (["delay", "load"], None)


def test_a_pipeline_that_picks_its_columns_by_name_is_fitted_again():
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), FEATURES)), LogisticRegression())
    study = study_results(flights(), costs=COSTS, models={"m": {"estimator": pipeline, "preprocess": False}})
    assert study.reliance.without.saving.value < study.advice.saving.value / 2


class RefusesConstants(LogisticRegression):
    def fit(self, X, y):
        if (np.ptp(np.asarray(X), axis=0) == 0).any():
            raise ValueError("a column is constant")
        return super().fit(X, y)


def test_no_figure_is_given_where_the_column_cannot_be_done_without():
    table = flights().assign(delay=lambda rows: rows["delay"] + 10)
    for keys in (
        {"features": ["delay"]},
        {"costs": {"false_positive": 5, "false_negative": "3 * delay"}},
        {"models": {"m": {"estimator": RefusesConstants()}}},
    ):
        reliance = study_results(table, **KEYS | keys).reliance
        assert (reliance.columns[0], reliance.without) == ("delay", None)


def test_after_a_decline_the_saving_without_is_measured_on_the_same_periods():
    table = flights(12_000, delay=4, load=2)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(table)) * 366 // len(table), "D")
    is_scrambled = (table["day"] >= "2024-12-01") & (table.index % 2 == 0)
    table.loc[is_scrambled, "y"] = table["y"].to_numpy()[: is_scrambled.sum()]
    evaluated = evaluate_study(table, **KEYS, period={"column": "day", "every": "month"})
    study = evaluated.study
    assert (study.advice.action, study.advice.since) == ("adopt", "2024-12-01")

    excluded = study_results(table, **KEYS, period={"column": "day", "every": "month"}, exclude=["delay"])
    december = excluded.periods[-1]
    saving = december.baselines[study.advice.against]["cost"].value - december.models["m"]["cost"].value
    assert study.reliance.without.saving.value == pytest.approx(saving * study.rows.test / december.rows, rel=1e-3)


@pytest.mark.parametrize("kind", ["multiclass", "regression", "rates"])
def test_every_task_of_a_table_names_its_columns(kind):
    rng = np.random.default_rng(1)
    table = flights()
    signal = table["delay"] + 0.5 * table["load"]
    target, keys = {
        "multiclass": (pd.cut(signal + rng.normal(0, 0.5, 2000), [-9, -0.5, 0.5, 9], labels=list("abc")), {}),
        "regression": (signal + rng.normal(size=2000), {"kind": "regression", "models": {"m": LINEAR}}),
        "rates": (
            rng.poisson(np.exp(signal / 2)),
            {
                "kind": "regression",
                "loss": "poisson",
                "models": {"m": {"estimator": "sklearn.linear_model.PoissonRegressor"}},
            },
        ),
    }[kind]
    study = study_results(table.assign(y=target), **{"models": {"m": LOGISTIC}} | keys)
    assert study.reliance.columns == ["delay", "load"]
    assert 0 < study.reliance.without.saving.value < study.advice.saving.value / 2


def test_an_experiment_names_what_picks_the_offer():
    table = OfferExperiment(targeted_lift=0.2, rows=4000).table(seed=0)
    costs = {"action": 1, "outcome": -40}
    keys = {"kind": "experiment", "acted": "offer", "control": "none", "validation": {"folds": 2}}
    reliance = study_results(table, **keys, costs=costs, models={"m": LINEAR}).reliance
    assert (reliance.columns, reliance.without.proven) == (["kind"], False)


def sales(periods=120):
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([range(3), range(periods)], names=["store", "t"]).to_frame(index=False)
    table["visitors"] = rng.normal(size=len(table))
    return table.assign(y=50 + table["t"] + 8 * table["visitors"] + rng.normal(size=len(table)))


FORECAST = {"kind": "forecast", "time": "t", "series": ["store"], "season": 4, "horizon": 5, "derive": {"trend": True}}


@pytest.mark.parametrize("folds", [0, 3])
def test_a_forecast_names_the_tables_columns_and_not_the_derived_features(folds):
    keys = FORECAST | {"models": {"m": LINEAR}, "validation": {"folds": folds, "test_windows": 8}}
    study = study_results(sales(), **keys, features=["visitors"])
    excluded = study_results(sales(), **keys)
    assert "trend" in study.importance.features
    assert study.reliance.columns == ["visitors"]
    assert study.reliance.without.saving.value == pytest.approx(excluded.verdict.savings[study.advice.against].value)
    assert excluded.reliance is None


def test_a_saved_forecaster_has_its_columns_named():
    training = sales().rename(columns={"t": "trend"})
    model = LinearRegression().fit(training[["visitors", "trend"]], training["y"])
    reliance = study_results(sales(), **FORECAST, models={"m": {"estimator": model}}).reliance
    assert (reliance.columns, reliance.without) == (["visitors"], None)
