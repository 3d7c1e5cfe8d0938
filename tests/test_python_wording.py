"""An error in a Python call speaks of that call's arguments, and its remedies are Python."""

import ast
import re

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import report
from report.python_wording import python_wording
from tests.support import COSTS, scored_table

TABLE = scored_table(300)
X, Y = TABLE[["x", "noise"]].to_numpy(), TABLE["y"].to_numpy()
MODELS = {"m": {"column": "p"}}
WORDS_OF_A_FILE = r"studies\.study|table of keys|TOML|config|--[a-z]|\{ |= (true|false)|DataFrame\b(?!\()|study study"


def message_of(call, *arguments, **keys):
    with pytest.raises(report.InputError) as raised:
        call(*arguments, **keys)
    assert not re.search(WORDS_OF_A_FILE, str(raised.value))
    return str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "start", "remedy"),
    [
        ({"frame": X[:, 0]}, "frame: it has the shape (300,)", "(-1, 1)"),
        ({"frame": sparse.csr_matrix(X)}, "frame: it is a sparse matrix", "toarray()"),
        ({"frame": [[1, 2], [3]]}, "frame: its row at position 1", "same number"),
        ({"frame": LogisticRegression()}, "frame: it is an object of type sklearn", "2-D array"),
        ({"frame": pl.LazyFrame({"a": [1]}).select("b")}, "frame: its query failed", "collect()"),
        ({"frame": TABLE[:0]}, "frame: it has no rows", "selected"),
        ({"frame": "data.csv"}, "frame: data.csv: there is no such file", "data.csv"),
        ({"models": {"m": {"column": "x"}}, "validation": {"test": 1.0}}, 'models["m"]: ', 'validation["test"]'),
        ({"target": Y[:10]}, "target: its length is 10", "300 rows"),
        ({"target": np.eye(2)[Y]}, "target: it has the shape (300, 2)", "argmax"),
        ({"target": TABLE["y"] == 0}, "target: it would be the column 'y'", "Drop that column"),
        ({"target": "yy"}, "target: column 'yy' is not in the frame", "Did you mean 'y'?"),
        ({"models": [LogisticRegression()]}, "models: it should be a dict", '{"name": model}'),
        ({"models": {"m": "p"}}, 'models["m"]: ', '{"column": "score"}'),
        ({"models": {"my v1.2": {"col": "p"}}}, 'models["my v1.2"]["col"]: unknown key', "'column'"),
        ({"models": {"m": {"column": "p", "costs": COSTS}}}, 'models["m"]["costs"]: unknown key', "Choose"),
        ({"models": {"m": {"file": "m.skops"}}}, 'models["m"]: ', "the working folder"),
        ({"costs": (5, 30)}, "costs: it should be a dict (found (5, 30))", '"false_positive": 5'),
        ({"costs": {"fp": 5}}, 'costs["fp"]: unknown key', "'false_positive'"),
        ({"curency": "USD"}, "curency: unknown argument", "'currency'"),
        ({"random_state": 0}, "random_state: unknown argument", "seed = "),
        ({"weight": TABLE["amount"]}, "weight: it should be a valid string", "give its name"),
        ({"validation": {"group": True}}, 'validation["group"]: ', "or False for none"),
        ({"data": {"timezone": "Madrid"}}, 'data["timezone"]: ', "IANA"),
    ],
)
def test_a_mistake_in_evaluate_names_the_argument_and_the_remedy(arguments, start, remedy, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").touch()
    monkeypatch.chdir(tmp_path)  # One message lists the files of the working folder.
    message = message_of(report.evaluate, **{"frame": TABLE, "target": "y", "models": MODELS} | arguments)
    assert message.startswith(start)
    assert message.count(remedy) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"frame": TABLE.assign(day="03/04/2026"), "target": "y", "period": {"column": "day"}},
        {"frame": TABLE, "target": "x", "acted": "noise > 0.5", "models": {"m": {"rule": "p > 0.2"}}},
    ],
    ids=["date_format", "dotted key"],
)
def test_the_line_that_an_error_asks_for_can_be_pasted_into_the_call(arguments):
    arguments = {"models": MODELS} | arguments
    name, value = re.search(r"(\w+) = (\{.*?\})", message_of(report.evaluate, **arguments)).groups()
    assert "m" in report.evaluate(**arguments, **{name: ast.literal_eval(value)}).results.studies["study"].models


def test_a_mistake_in_apply_names_the_argument(tmp_path):
    on_frame = report.evaluate(TABLE, "y", models={"m": {"column": "amount"}})
    assert "force=True" in message_of(on_frame.apply, TABLE.assign(amount=TABLE["amount"] * 1000), option="m")
    assert "the study has no option 'mm'" in message_of(on_frame.apply, TABLE, option="mm")
    assert message_of(on_frame.apply, X).startswith("frame: its columns have no names")

    on_array = report.evaluate(X, Y, models={"m": LogisticRegression()}, output=tmp_path, cache=False, jobs=1)
    assert "had 2 columns, and this has 3" in message_of(on_array.apply, np.column_stack([Y, X]))
    assert "keep_model = True" in message_of(on_array.apply, X, option="m")


def test_a_config_made_in_python_keeps_its_keys_and_one_from_a_file_its_toml(tmp_path):
    study = {"kind": "classification", "data": TABLE, "target": "y"}
    assert message_of(report.Config, studies={"s": study | {"models": 1}}).startswith(
        "studies.s.models: it should be a dict"
    )
    assert '{"column": "score"}' in message_of(report.build, report.Config(studies={"s": study}), output=tmp_path)

    TABLE.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "report.toml").write_text('[studies.s]\nkind = "classification"\ndata = "t.csv"\ntarget = "y"\n')
    with pytest.raises(report.InputError, match=re.escape('{ column = "score" }')):
        report.build(tmp_path / "report.toml", output=tmp_path)


def test_the_users_own_text_is_not_reworded():
    problem = """where: the study's column 'data.x = true --force { a = 1 }' is not in "the config"."""
    with pytest.raises(report.InputError) as raised, python_wording(arguments={}):
        raise report.InputError(f"studies.study.{problem}")
    assert raised.value.problems == (problem,)
