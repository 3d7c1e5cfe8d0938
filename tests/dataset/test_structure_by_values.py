"""Finding a table's time and group by their values, under headers that say nothing, and leaving sound tables alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

from report.cli import app
from report.data.sources import read_preview
from report.dataset import quick_model
from report.dataset.candidates import as_repeating_code, ordering_columns
from report.language import Translator
from report.load import Config
from report.render.wording.split_evidence import describe_inferred_split
from report.starter.survey import survey_table
from report.stats.clustering import measure_clustering
from tests.support import LINEAR, study_results

N_ROWS = 1200
RNG = np.random.default_rng(3)
X, NOISE = RNG.normal(size=(2, N_ROWS))
YEAR = 2011 + RNG.integers(8, size=N_ROWS)
MONTH = 1 + RNG.integers(12, size=N_ROWS)
AGE = 18 + RNG.integers(60, size=N_ROWS)
IN_TURN = 1 + np.arange(N_ROWS) // 30
"""Forty values, with the rows of each together."""
SCATTERED = RNG.integers(40, size=N_ROWS)
PERSON = RNG.integers(300, size=N_ROWS)
EFFECT = RNG.normal(size=301)
WORDS = np.array([f"Vila {letter}{other}" for letter in "abcde" for other in "abcdefgh"])
FITTED = {"kind": "regression", "costs": {"over": 1, "under": 1}, "models": {"m": LINEAR}}
SCORED = FITTED | {"models": {"m": {"column": "x"}}}


def table_with(effect=0.0, **columns):
    return pd.DataFrame({"x": X, **columns, "y": X + NOISE + effect})


def method_for(table, keys=FITTED, **more):
    return study_results(table, **keys | more).method


def read(frame):
    config = Config(studies={"s": {**FITTED, "data": frame, "target": "y"}})
    return read_preview(config.studies["s"].data)


def taken(method):
    (evidence,) = [evidence for evidence in method.evidence if evidence.taken]
    return evidence


@pytest.mark.parametrize(
    ("columns", "time", "reason"),
    [
        ({"k": YEAR}, "k", "years"),
        ({"k": YEAR + (MONTH - 1) / 12}, "k", "years"),
        ({"k": 1950 + IN_TURN}, "k", "years"),
        ({"k": 1_600_000_000 + 40_000 * PERSON}, "k", "timestamps"),
        ({"k": 1_600_000_000_000 + 40_000_000 * PERSON}, "k", "timestamps"),
        ({"k": 100 * YEAR + MONTH}, "k", "dates"),
        ({"k": YEAR, "j": MONTH}, "date(k, j, 1)", "dates"),
    ],
)
def test_a_plain_time_is_used_without_a_test(columns, time, reason):
    method = method_for(table_with(**columns))
    assert (method.split, method.time, method.features) == ("time", time, ["x"])
    assert (taken(method).reason, taken(method).r2_at_random) == (reason, None)


def test_an_unnamed_index_of_dates_is_the_time_and_never_a_feature():
    table = table_with().set_index(pd.date_range("2024-01-01", periods=N_ROWS, freq="6h"))
    assert method_for(table).split == "time"
    assert method_for(table, validation={"time": False}).features == ["x"]


def test_a_numbered_period_is_the_time_if_its_latest_rows_are_harder():
    method = method_for(table_with(IN_TURN / 10, k=IN_TURN))
    assert (method.split, method.time, method.group) == ("time", "k", None)
    assert taken(method).r2_by_column < 0.8 * taken(method).r2_at_random
    assert "“k” for the time" in describe_inferred_split(method, Translator("en", "EUR"))


def test_a_number_that_orders_many_histories_is_the_time_if_other_columns_drift_with_it():
    week = 200 + np.sort(SCATTERED.reshape(-1, 8), axis=1).ravel()
    assert method_for(table_with(k=week, price=week / 20 + EFFECT[PERSON] / 5)).time == "k"
    assert method_for(table_with(k=week)).time is None


@pytest.mark.parametrize(
    ("effect", "values"),
    [
        (EFFECT[IN_TURN], IN_TURN),
        (EFFECT[IN_TURN], WORDS[IN_TURN - 1]),
        (EFFECT[SCATTERED], [f"T{code:02}" for code in SCATTERED]),
        (EFFECT[PERSON], 5000 + 7 * PERSON),
    ],
)
def test_a_code_is_the_group_if_unseen_values_are_harder(effect, values):
    method = method_for(table_with(effect, k=values))
    assert (method.splits_by("group"), method.group, method.time, method.features) == (True, "k", None, ["x"])
    # The noise, `x` and the groups each make a third of the variance.
    assert taken(method).r2_by_column == pytest.approx(1 / 3, abs=0.1)
    assert taken(method).r2_at_random == pytest.approx(0.58, abs=0.1)


@pytest.mark.parametrize("keys", [FITTED, SCORED])
@pytest.mark.parametrize(
    ("effect", "columns"),
    [
        (AGE / 10, {"k": AGE}),
        (np.sin(AGE / 5), {"k": AGE}),
        (AGE / 10, {"k": 2024 - AGE}),
        (PERSON / 50, {"k": PERSON}),
        (EFFECT[SCATTERED], {"k": WORDS[SCATTERED]}),
        (EFFECT[SCATTERED], {"postcode": 8000 + SCATTERED}),
        (EFFECT[IN_TURN // 8], {"k": IN_TURN // 8}),
        (0, {"k": IN_TURN}),
        (0, {"year_built": YEAR}),
    ],
)
def test_a_quantity_or_a_category_is_left_alone(effect, columns, keys):
    method = method_for(table_with(effect, **columns), keys)
    assert (method.time, method.group) == (None, None)
    assert keys is SCORED or method.features == ["x", *columns]


def test_the_day_of_the_month_in_a_table_in_order_of_time_is_no_group():
    rng = np.random.default_rng(0)
    date = np.arange(300).repeat(rng.integers(5, 40, 300))
    x = rng.normal(size=len(date))
    y = 3 * x + rng.normal(0, 0.5, 30)[date % 30] + rng.normal(0, 1.5, len(date))
    assert method_for(pd.DataFrame({"c1": date % 30 + 1, "x": x, "y": y})).group is None


def test_copies_are_not_taken_for_groups_of_a_number():
    table = table_with(k=RNG.integers(100_000, size=N_ROWS))
    method = method_for(pd.concat([table, table], ignore_index=True).sample(2000, random_state=0))
    assert (method.group, method.copies, method.features) == (None, True, ["x", "k"])


def test_where_nothing_is_fitted_alike_savings_widen_the_interval():
    # The outcomes are independent, but the model is worse in some branches.
    table = table_with(k=[f"B{code}" for code in SCATTERED])
    table["x"] += np.abs(EFFECT[SCATTERED]) * RNG.choice([-1.5, 1.5], N_ROWS)
    plain = study_results(table, **SCORED)
    independent = study_results(table, **SCORED, validation={"group": False})
    assert (plain.method.group, taken(plain.method).reason) == ("k", "alike")
    width, independent_width = (study.verdict.saving.high - study.verdict.saving.low for study in (plain, independent))
    assert width > 1.3 * independent_width


@pytest.mark.parametrize("validation", [{}, {"time": False, "group": False}])
def test_a_date_of_last_change_is_neither_time_nor_feature_unless_named(validation):
    table = table_with(updated_at=np.datetime64("2024-01-01") + PERSON)
    method = method_for(table, validation=validation)
    assert (method.time, method.features, method.evidence[0].reason) == (None, ["x"], "last_change")
    assert method_for(table, validation={"time": "updated_at"}).split == "time"


def test_groups_are_found_in_a_long_table_and_in_a_wide_one():
    rng = np.random.default_rng(0)
    person = rng.integers(30_000, size=120_000)
    long = pd.DataFrame({"x": rng.normal(size=120_000), "k": person, "y": rng.normal(size=30_000)[person]})
    long["y"] += long["x"]
    wide = table_with(EFFECT[IN_TURN], k=IN_TURN).join(pd.DataFrame(rng.integers(50, size=(N_ROWS, 300))))
    for frame in (long, wide):
        assert survey_table(read(frame), "y", kind="regression", positive=None).group_column == "k"


@pytest.mark.parametrize(
    ("table", "left_out"),
    [
        (table_with(), set()),
        (table_with(k=YEAR), set()),
        (table_with(IN_TURN / 10, k=IN_TURN), set()),
        (table_with(EFFECT[PERSON], k=PERSON), set()),
        (table_with(EFFECT[PERSON], k=PERSON, j=YEAR), {"group"}),
        (table_with(EFFECT[PERSON], k=PERSON, j=2020 + YEAR % 3), {"time"}),
        (table_with(k=np.where(PERSON < 10, np.nan, YEAR)), {"time"}),
        (pd.concat([table_with()] * 2, ignore_index=True), {"group"}),
    ],
)
def test_writing_what_the_survey_settled_changes_nothing(table, left_out):
    survey = survey_table(read(table), "y", kind="regression", positive=None)
    assert survey.keys_left_out.keys() == left_out
    settled = {"time": survey.time_column or False, "group": survey.group_column or False}
    assert all(column in survey.reasons for column in settled.values() if column)

    inferred = study_results(table, **FITTED)
    written = study_results(table, **FITTED, validation={key: settled[key] for key in settled.keys() - left_out})
    assert written.verdict == inferred.verdict
    assert written.method.replace(found=[], evidence=[]) == inferred.method.replace(found=[], evidence=[])


def test_check_and_the_documents_say_what_was_taken_and_why(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table_with(EFFECT[IN_TURN], k=IN_TURN).to_csv("t.csv", index=False)
    config = 'kind = "regression"\ndata = "t.csv"\ntarget = "y"\ncosts = { over = 1, under = 1 }\n'
    config += f'models.m.estimator = "{LINEAR["estimator"]}"\n'
    (tmp_path / "r.toml").write_text(f"[studies.s]\n{config}")
    evidence = taken(method_for("t.csv"))
    figures = f"falls from {evidence.r2_at_random:.2f} under a random split to {evidence.r2_by_column:.2f}"

    assert figures in CliRunner().invoke(app, ["check", "r.toml"]).stdout
    built = CliRunner().invoke(app, ["build", "r.toml", "--format", "html", "--jobs", "1"])
    folder = tmp_path / built.stdout.splitlines()[-1]
    text = " ".join(page.read_text("utf-8") for page in folder.rglob("*.html"))
    assert figures in text
    assert "We tested by “k”" in text


def repeating_codes(table, names, min_values=2):
    codes = [as_repeating_code(name, table.feature(name), min_values=min_values, searched_share=1) for name in names]
    return [code.name for code in codes if code]


def test_candidates_go_by_values_alone():
    table = read(table_with(a=IN_TURN, b=WORDS[SCATTERED], c=YEAR, d=np.arange(N_ROWS), e=np.exp(2 * X).round()))
    assert repeating_codes(table, table.names) == ["a", "b", "c", "e"]
    assert repeating_codes(table, ["a", "c"], min_values=20) == ["a"]
    assert ordering_columns(table, table.names) == ["a", "c", "d"]


def test_the_clustering_is_a_one_way_analysis_of_variance_without_the_most_extreme_group():
    values = NOISE + 0.15 * EFFECT[SCATTERED] + 5 * (SCATTERED == 7)
    expected = f_oneway(*(values[code == SCATTERED] for code in range(40) if code != 7))
    assert measure_clustering(values, SCATTERED).p_value == pytest.approx(expected.pvalue)


def test_the_quick_model_is_a_ridge_regression():
    design = RNG.normal(size=(200, 5))
    outcome = RNG.normal(size=(200, 1))
    folds = np.arange(200) % 4
    model = Ridge(alpha=10, fit_intercept=False).fit(design[folds > 0], outcome[folds > 0, 0])
    residuals = quick_model._cross_validate(design, outcome, folds)[folds == 0, 0]
    assert residuals == pytest.approx(outcome[folds == 0, 0] - model.predict(design[folds == 0]))
