"""What other programs leave in the files that they write."""

import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from report.config.source import Source
from report.data import fingerprint_source, read_source
from report.dataset.columns import is_identifier
from report.errors import InputError
from tests.project import Project, orders_table, run_cli
from tests.support import LOGISTIC, scored_table, study_results


def labels(table, name):
    return [None if pd.isna(label) else label for label in table.labels(name)]


@pytest.mark.parametrize("name", ["Unnamed: 0", "Unnamed: 0.1", "index", "level_0", "__index_level_0__", "X", "...1"])
def test_old_row_numbers_are_no_feature_even_shuffled_with_gaps(name):
    numbers = pd.Series(np.random.default_rng(0).permutation(500)[:100], dtype=float)
    assert is_identifier(name, numbers)
    assert not is_identifier("age", numbers)
    assert not is_identifier(name, numbers / 7)


@pytest.mark.parametrize("delimiter", [",", "\t", " ", ";"])
@pytest.mark.parametrize("names", [('"4"', '"9"', '"2"'), ("ant", "bee", "fly")])
def test_a_header_one_cell_short_means_row_names(load, delimiter, names):
    table = load("y p\n{} 1 0.5\n{} 0 0.25\n{} 1 0.75\n".format(*names).replace(" ", delimiter))
    assert (table.numbers("y").tolist(), table.numbers("p").tolist()) == ([1, 0, 1], [0.5, 0.25, 0.75])
    assert "one cell fewer" in table.reading_notes()[0]


def test_a_closing_delimiter_shifts_no_column(load):
    assert load("y;p;\n7;1;0.5;\n8;0;0.25;\n").numbers("y").tolist() == [1, 0]
    table = load("y;p\n1;0.5;\n0;0.25;\n")
    assert table.numbers("y").tolist() == [1, 0]
    assert "extra delimiter" in table.reading_notes()[0]


def test_a_value_cut_at_its_comma_is_not_taken_for_row_names(load):
    with pytest.raises(InputError, match=r'decimal = "\."'):
        load("id,p\n1,0,38\n2,0,75\n")
    assert load("y,n\n1,0,38\n2,0,75\n", decimal=".").numbers("n").tolist() == [38, 75]
    with pytest.raises(InputError, match="3 cells where the header has 2"):
        load("name,y\nPuig, Ann,1\nRoca, Bo,0\n")


def test_a_bare_na_is_missing_only_among_quoted_labels(load):
    table = load('"zone","n"\n"EU",1\nNA,2\n\n"NA",NA\n"",4\n')
    assert labels(table, "zone") == ["EU", None, "NA", None]
    assert "an NA without quotes is read as missing (1 in all)" in table.reading_notes()[0]
    assert labels(load('zone,n\n"Korea, South",1\nNA,2\nES,3\n'), "zone") == ["Korea, South", "NA", "ES"]


def test_empty_parts_and_markers_are_skipped(tmp_path):
    parts = {"part-0": b"", "part-1": b"x\n1\n", "part-2": gzip.compress(b""), "part-3": b"x\n2\n", "part-4": b"\n"}
    for name, content in (parts | {"_SUCCESS": b'{"a": 1}', "_committed_7": b"x\n9\n"}).items():
        (tmp_path / name).write_bytes(content)
    source = Source(path=tmp_path / "*", pick="all")
    table = read_source(source)
    assert table.numbers("x").tolist() == [1, 2]
    assert "'part-2'" in table.reading_notes()[0]
    assert [item.name for item in table.inputs] == [item.name for item in fingerprint_source(source)] == list(parts)
    with pytest.raises(InputError, match="part-4: it is empty"):
        read_source(Source(path=tmp_path / "*", pick="latest"))


def test_an_infinite_feature_is_missing_and_counted():
    table = scored_table(200)[["y", "x"]]
    infinite, empty = (
        study_results(table.assign(x=[*cells, *table["x"][2:]]), models={"m": LOGISTIC})
        for cells in ((np.inf, -np.inf), (np.nan, np.nan))
    )
    assert (infinite.method.infinite, empty.method.infinite) == ({"x": 2}, {})
    assert infinite.options["m"] == empty.options["m"]


@pytest.mark.parametrize(
    "cell", ["[0.25, 0.75]", "[2.5e-01 7.5e-01]", "{.25,.75}", "[np.float32(0.25), np.float32(0.75)]"]
)
def test_numbers_in_one_cell_of_text(cells, cell):
    np.testing.assert_array_equal(cells(cell, "", cell).number_lists("x"), [[0.25, 0.75], [np.nan] * 2, [0.25, 0.75]])
    with pytest.raises(InputError, match=r"row 4.*does not hold 2 numbers"):
        cells(cell, cell, "[1, 0, 0]").number_lists("x")


def test_a_list_in_single_precision_is_read_as_it_is_printed(tmp_path):
    pq.write_table(pa.table({"p": pa.array([[0.3, 0.7]], pa.list_(pa.float32()))}), tmp_path / "t.parquet")
    assert read_source(Source(path=tmp_path / "t.parquet")).number_lists("p").tolist() == [[0.3, 0.7]]


@pytest.mark.parametrize(
    ("order", "keys"), [(["bad", "good"], {"positive": "bad"}), ([2, 10, 30], {}), (["Oak", "ash", "elm"], {})]
)
def test_listed_probabilities_follow_the_sorted_classes(order, keys):
    rng = np.random.default_rng(0)
    truth, shares = rng.choice(order, 90), rng.dirichlet(np.ones(len(order)), 90)
    table = pd.DataFrame({"y": truth, "all": list(shares)} | {f"p{k}": shares[:, at] for at, k in enumerate(order)})
    fixed = {"threshold": 0.3} if keys else {}
    models = {"one": {"column": "all", **fixed}, "each": {"column": {str(k): f"p{k}" for k in order}, **fixed}}
    options = study_results(table, models=models, **keys).options
    assert options["one"].test["auc"].value == options["each"].test["auc"].value != 0.5
    with pytest.raises(InputError, match="unclear which number"):
        study_results(table.assign(all="[0.1, 0.2, 0.3, 0.4]"), models=models, **keys)


def test_the_users_words_for_missing(load):
    text = "n;t;d\n1,5;a;2026-01-31\n-999,00; Unknown;9999-12-31\nunknown;b;2026-02-01\n"
    table = load(text, missing=[-999, "unknown", "9999-12-31"])
    np.testing.assert_array_equal(table.numbers("n"), [1.5, np.nan, np.nan])
    assert labels(table, "t") == ["a", None, "b"]
    assert np.isnat(table.times("d")).tolist() == [False, True, False]
    assert "marks 2" in table.reading_notes()[0]
    typed = read_source(Source(frame=pd.DataFrame({"n": [3, -999]}), missing=["-999"]))
    np.testing.assert_array_equal(typed.numbers("n"), [3, np.nan])


def test_check_shows_each_decision(tmp_path):
    project = Project(tmp_path)
    project.write(project.config.read_text() + 'models.fit = { estimator = "sklearn.linear_model.LogisticRegression" }')
    table = orders_table().sample(300, random_state=0).reset_index()
    table.loc[:2, "risk"] = np.inf
    table.assign(score=[[1 - p, p] for p in table["score"]]).to_csv(tmp_path / "orders.csv")
    done = run_cli("check", project.config)
    assert done.code == 0, done.err
    for decision in ("only numbers the rows", "'index': old row numbers", "missing (3)", "scores of '0'"):
        assert decision in done.out
