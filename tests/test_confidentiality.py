"""No file that can be mailed holds a secret, or the values of one person."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pypdf
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import report
from tests.project import run_cli
from tests.support import scored_table

# The same figures in any notation, once all but letters and digits are gone.
PLANTED = ["FAKE", "48721357", "487213", "487214", "91234567", "912345", "912346", "19410317", "17Mar1941", "20210817"]


def hosted(numbers, **secrets):
    assert secrets == {"token": "FAKETOKEN", "headers": {"Authorization": "Bearer FAKEBEARER"}}
    return (DecisionTreeRegressor if numbers else DecisionTreeClassifier)(max_depth=2)


def people():
    table, rng = scored_table(800), np.random.default_rng(1)
    table = table.assign(
        pay=(30_000 + 4000 * table["x"] + rng.normal(0, 900, 800)).round(2),
        debt=rng.lognormal(9, 1, 800).round(2),
        born=np.datetime64("1965-01-01") + rng.integers(12_000, size=800),
        hired=np.datetime64("2019-06-19") + np.arange(800),
        called=rng.integers(2, size=800),
        desk=np.array(list("abc"))[np.digitize(table["x"] + rng.normal(size=800), [0, 1])],
    )
    table.loc[790, ["pay", "debt", "born"]] = 487_213.57, 912_345.67, pd.Timestamp("1941-03-17")
    return table


STUDIES = {
    "two classes": {
        "kind": "classification",
        "target": "y",
        "costs": {"false_positive": 900, "false_negative": "debt"},
    },
    "several": {"kind": "classification", "target": "desk"},
    "regression": {"kind": "regression", "target": "pay", "costs": {"over": 1, "under": 2}},
    "experiment": {"kind": "experiment", "target": "pay", "acted": "called", "costs": {"action": 1, "outcome": -1}},
    "forecast": {"kind": "forecast", "target": "x", "time": "week", "horizon": 20, "features": ["debt", "born"]},
}


def mailable(folder):
    texts = [
        (folder / "results.json").read_text("utf-8"),
        re.sub(r"base64,[^)\"]+|<path[^>]*>", "", (folder / "report.html").read_text("utf-8")),
    ]
    for name in ("report.pdf", "summary.pdf"):
        pdf = pypdf.PdfReader(folder / name)
        texts += [page.extract_text() for page in pdf.pages]
        texts += [content.decode() for contents in pdf.attachments.values() for content in contents]
    with zipfile.ZipFile(io.BytesIO((folder / "tables.xlsx").read_bytes())) as book:
        return "\n".join(texts + [book.read(name).decode(errors="replace") for name in book.namelist()])


@pytest.mark.parametrize("kind", STUDIES)
def test_a_secret_and_an_outlying_person_stay_out_of_every_mailed_file(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "FAKETOKEN")
    monkeypatch.setenv("BEARER", "Bearer FAKEBEARER")
    keys, table = STUDIES[kind], people().assign(week=range(800))
    params = {"token": {"env": "TOKEN"}, "headers": {"Authorization": {"env": "BEARER"}}}
    model = {"estimator": f"{__name__}.hosted", "params": params | {"numbers": keys["kind"] != "classification"}}
    study = {"data": table, "features": ["x", "debt", "born"], "segments": ["debt", "pay"], "models": {"m": model}}
    built = report.build(report.Config(studies={"s": study | keys}), output=tmp_path, cache=False)
    text = mailable(built.folder) + str(built) + (built.folder / "config.json").read_text("utf-8")
    words = {re.sub(r"[\W_]", "", word) for word in re.findall(r"\d+ [A-Z][a-z]+ \d{4}|[\w.,-]+", text)}
    assert [word for word in words for planted in PLANTED if word.startswith(planted)] == []
    assert run_cli("verify", tmp_path).code == 0


@pytest.mark.parametrize(
    "params",
    [
        {"token": "FAKE"},
        {"db": "postgresql://u:FAKE@db.invalid/x"},
        {"headers": {"Authorization": "FAKE"}},
        {"headers": [["X-Own", "Bearer FAKE"]]},
        {"url": "https://api.invalid/v1?api_key=FAKE"},
    ],
)
def test_a_secret_that_is_written_out_is_refused_unsaid(params, tmp_path):
    study = STUDIES["several"] | {"data": people(), "models": {"m": {"estimator": "a.b", "params": params}}}
    with pytest.raises(report.InputError, match="looks like a secret") as refusal:
        report.build(report.Config(studies={"s": study}), output=tmp_path)
    assert "FAKE" not in str(refusal.value)


def test_anonymous_masks_the_names_in_every_text(tmp_path):
    names, rng = ["Anna Puig", "Joan Vila", "Marta Soler"], np.random.default_rng(0)
    table = pd.DataFrame(
        {"client": np.repeat(names, 60), "week": np.tile(np.arange(60), 3), "y": rng.normal(99, 5, 180)}
    )
    study = {"kind": "forecast", "data": table, "target": "y", "time": "week", "series": ["client"], "horizon": 4}
    study |= {"anonymous": True, "where": "client != 'marta soler'", "segments": ["client", "client == 'Anna Puig'"]}
    study |= {"models": {"m": {"rule": "99 + (client == 'Joan Vila')", "label": "As for Joan Vila"}}}
    study |= {
        "remarks": "Without Marta Soler.",
        "costs": {"over": 1, "under": 1},
        "cost_sources": {"over": "Anna Puig"},
    }
    built = report.build(report.Config(studies={"s": study}), output=tmp_path)
    assert not re.search("Puig|Vila|soler", mailable(built.folder), re.IGNORECASE)
    assert run_cli("verify", tmp_path).code == 0
    costs = {"over": "1 + (client == 'Anna Puig')", "under": 1}
    with pytest.raises(report.InputError, match="Put that cost in a column"):
        report.build(report.Config(studies={"s": study | {"costs": costs}}), output=tmp_path)
