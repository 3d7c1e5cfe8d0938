"""Free text, JSON lines, and the answers of language models."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import report
from tests.support import COSTS, LOGISTIC, scored_table, study_results

TOPICS = {"account": ["password", "login"], "billing": ["invoice", "refund"], "delivery": ["parcel", "courier"]}
FILLERS = ["please", "help", "today", "again", "still", "hello", "thanks", "why", "urgent", "my"]


def tickets(rows=450):
    rng = np.random.default_rng(0)
    teams = rng.choice(list(TOPICS), rows)
    bodies = [" ".join(rng.permutation([rng.choice(TOPICS[team]), *rng.choice(FILLERS, 6)])) for team in teams]
    misfiled = np.where(np.arange(rows) % 15, teams, rng.choice(list(TOPICS), rows))
    return pd.DataFrame({"body": bodies, "y": misfiled, "noise": rng.random(rows)})


@pytest.mark.parametrize(
    "estimator", ["sklearn.linear_model.LogisticRegression", "sklearn.ensemble.HistGradientBoostingClassifier"]
)
def test_free_text_is_a_default_feature_and_applies_to_new_words(estimator):
    table = tickets().assign(body=lambda own: own["body"].mask(own.index == 3))
    built = report.evaluate(table, target="y", models={"m": {"estimator": estimator}})
    assert built.metrics["study.m.accuracy"] > 0.85
    new = pd.DataFrame(
        {
            "body": [
                "Hello, why is my PARCEL still late today? Help please",
                "urgent: my invoice again, help please, thanks",
            ],
            "noise": 0.5,
        }
    )
    assert built.apply(new)["decision"].tolist() == ["delivery", "billing"]


def test_an_address_stays_an_identifier():
    table = scored_table(300).assign(address=[f"Flat {k} Upper Mill Street Leeds" for k in range(300)])
    assert "address" in study_results(table, models={"m": LOGISTIC}).method.identifiers


def test_a_fitted_vectorizer_gets_its_one_column():
    past, recent = tickets()[:200], tickets()[200:]
    fitted = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(past["body"], past["y"])
    assert report.evaluate(recent[["body", "y"]], target="y", models={"m": fitted}).metrics["study.m.accuracy"] > 0.85


def test_json_lines_give_what_a_csv_file_gives(tmp_path):
    table = scored_table(300).round(6).assign(region=lambda own: own["region"].mask(own.index % 9 == 0))
    table.to_csv(tmp_path / "t.csv", index=False)
    lines = table.to_json(orient="records", lines=True).replace(',"region":null', "").replace('"p":', '"by":{"p":')
    (tmp_path / "t.jsonl").write_text(lines.replace(',"noise"', '},"noise"').replace("\n", "\r\n\r\n"), "utf-8-sig")
    flat, nested = (
        study_results(tmp_path / name, costs=COSTS, segments=["region"], models={"m": {"column": column}})
        for name, column in (("t.csv", "p"), ("t.jsonl", "by.p"))
    )
    assert (nested.advice, nested.segments) == (flat.advice, flat.segments)


@pytest.mark.parametrize(
    ("text", "told"),
    [('{"y": 1}\n{"y": 0, "p"\n', "line 2 is not"), ('{"y": {"0": 1}}', "one JSON object"), ('[{"y": 1}]', "array")],
)
def test_other_json_is_refused(text, told, tmp_path):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(report.InputError, match=told):
        study_results(tmp_path / "t.json", models={"m": {"column": "p"}})


def answered(strays):
    table = tickets()
    return table.assign(llm=table["y"].mask(table.index < strays, table["y"].str.title() + "."))


def test_a_label_that_is_no_class_is_its_rows_dearest_error():
    table, costs = answered(30), {"error": 1, "matrix": {"billing": {"delivery": 9}}}
    built = report.evaluate(table, target="y", costs=costs, models={"m": {"column": "llm"}})
    study = built.results.studies["study"]
    assert (study.classes, study.rows.strays, study.rows.test) == (list(TOPICS), {"m": 30}, 450)
    assert built.metrics["study.m.cost"] == 30 + 8 * (table["y"][:30] == "billing").sum()
    assert "In 30 rows “m” gave an answer that is none of the classes. Those count as wrong." in str(built)


def test_with_a_fallback_it_is_no_answer():
    models = {"m": {"column": "llm", "fallback": "review_all"}}
    built = report.evaluate(answered(30), target="y", costs={"error": 9, "review": 2}, models=models)
    assert built.metrics["study.m.cost"] == 60
    assert built.apply(answered(30)[29:31])["decision"].tolist() == ["review", tickets()["y"][30]]


def test_of_two_classes_it_is_wrong_too():
    table = answered(30).query("y != 'account'")
    test = study_results(table, positive="billing", models={"m": {"column": "llm"}}).models["m"].test
    assert test["fp"] + test["fn"] == (table.index < 30).sum()


def test_a_column_that_is_mostly_such_is_refused():
    with pytest.raises(report.InputError, match=r"most of its labels, such as '\w+\.'"):
        study_results(answered(300), models={"m": {"column": "llm"}})


@pytest.mark.parametrize(
    ("labels", "status"),
    [(["a", "b", "c", "a, b", "b;c"], "warning"), (["Paris, France", "Lyon, France", "Rome, Italy"], "passed")],
)
def test_several_tags_in_a_cell_are_explained(labels, status):
    table = pd.DataFrame({"y": labels * 40, "llm": labels * 40})
    assert study_results(table, models={"m": {"column": "llm"}}).findings["several_tags"].status == status


@pytest.mark.parametrize(("price", "action"), [(0.01, "adopt"), (9, "use_baseline")])
def test_a_model_that_is_paid_by_the_call_gets_its_break_even_price(price, action):
    table, models = tickets(), {"m": {"column": "llm", "running_cost": {"amount": price, "per": "row"}}}
    built = report.evaluate(answered(45), target="y", costs={"error": 3}, models=models)
    tie = 3 * (0.9 - table["y"].value_counts(normalize=True).max())
    assert built.results.studies["study"].verdict.payback.break_even_price == pytest.approx(tie)
    assert built.advice.action == action
    assert f"costs more than about €{tie:.1f}0 each time" in str(built)
