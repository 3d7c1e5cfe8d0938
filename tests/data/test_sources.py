import hashlib
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from report.config.source import Source
from report.data import fingerprint_source, read_source
from report.data.sources import make_column_filter, open_source
from report.errors import InputError


@pytest.fixture
def exports(tmp_path):
    folder = tmp_path / "exports [2026]"
    folder.mkdir()
    (folder / "export_10.csv").write_bytes(b"B;A\nz;2,5\n")
    (folder / "export_9.csv").write_text("a,b\n1,y\n")
    return folder / "export_*.csv"


def test_the_latest_export_is_the_last_by_name(exports):
    assert [item.name for item in read_source(Source(path=exports, pick="latest")).inputs] == ["export_10.csv"]


def test_all_exports_are_joined_by_header(exports):
    table = read_source(Source(path=exports, pick="all"))
    assert_array_equal(table.numbers("a"), [1, 2.5])
    with pytest.raises(InputError, match=r"row 2 of export_9\.csv: 'y'"):
        table.numbers("b")


def test_a_column_that_some_exports_lack_stops_only_those_who_use_it(exports):
    exports.with_name("export_11.csv").write_text("a,c\n1,2\n")
    table = read_source(Source(path=exports, pick="all"))
    assert table.numbers("a")[-1] == 1
    with pytest.raises(InputError, match=r"'b' is in .*, but not in export_11\.csv"):
        table.numbers("b")


def test_paths_that_lead_nowhere(exports):
    with pytest.raises(InputError, match='Add pick = "latest"'):
        read_source(Source(path=exports))
    with pytest.raises(InputError, match="no file matches"):
        read_source(Source(path=exports.with_name("other*"), pick="all"))
    with pytest.raises(InputError, match=r"Did you mean 'export_9\.csv'"):
        read_source(Source(path=exports.with_name("export9.csv")))
    with pytest.raises(InputError, match="holds no Parquet file"):
        read_source(Source(path=exports.parent))


def test_max_age_goes_by_the_file_that_is_picked(exports, monkeypatch):
    day = 86_400
    os.utime(exports.with_name("export_10.csv"), (0, 100 * day))
    source = Source(path=exports, pick="latest", max_age="35d")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(135 * day))
    assert len(read_source(source)) == 1
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(136 * day))
    for reading in (read_source, fingerprint_source):
        with pytest.raises(InputError, match=r"export_10\.csv: .* 36\.0 days ago, and max_age allows 35"):
            reading(source)


def test_a_fingerprint_is_what_reading_records_and_notices_a_new_file(exports):
    source = Source(path=exports, pick="latest")
    (before,) = fingerprint_source(source)
    assert before.sha256 == read_source(source).inputs[0].sha256 == hashlib.sha256(b"B;A\nz;2,5\n").hexdigest()
    exports.with_name("export_11.csv").write_text("a,b\n3,x\n")
    assert fingerprint_source(source)[0].sha256 != before.sha256


@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx"])
def test_only_the_columns_asked_for_are_loaded(tmp_path, form):
    frame, file = pd.DataFrame({"a.b": [1, 2], "b": [3, 4], "user_id": [5, 6]}), tmp_path / f"table.{form}"
    getattr(frame, f"to_{form}".replace("xlsx", "excel"))(file, index=False)
    table = open_source(
        Source(path=file), make_column_filter(["A.B", "absent"], lambda name: name.endswith("_id")), 100
    )
    assert (table.names, table.loaded_names) == (("a.b", "b", "user_id"), ("a.b", "user_id"))
    assert_array_equal(table.numbers("a.b"), [1, 2])


def test_a_folder_of_parquet_files_with_partitions(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "n": [1, 1000, 2], "shop": ["007", "a b", None]})
    frame.to_parquet(tmp_path / "orders", partition_cols=["shop"], basename_template="part-{i}.parquet")
    (tmp_path / "orders" / "_SUCCESS").touch()
    table = read_source(Source(path=tmp_path / "orders"))
    found = pd.DataFrame({name: table.column(name) for name in table.names}).sort_values("x")
    assert list(found["n"]) == [1, 1000, 2]
    assert list(found["shop"].astype(object).fillna("")) == ["007", "a b", ""]
    assert "orders/shop=007/part-0.parquet" in {item.name for item in table.inputs}


def test_scores_from_parquet_are_handed_out_without_a_copy(load):
    table = load(pd.DataFrame({"score": [0.25, None, 0.75]}).to_parquet(row_group_size=2))
    assert_array_equal(table.numbers("score"), [0.25, np.nan, 0.75])
    assert np.shares_memory(table.numbers("score"), table.numbers("score"))


def test_types_of_parquet_and_pandas(load):
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(["2026-01-01 01:00", None]).tz_localize("Europe/Madrid"),
            "count": pd.array([300, None], "Int64"),
            "long": [2**60, 2**60 + 1],
            "level": pd.Categorical(["NA", "b"]),
        }
    ).set_index("level")
    for table in (read_source(Source(frame=frame)), load(frame.to_parquet())):
        assert_array_equal(table.instants("when"), np.array(["2026-01-01T00:00", "NaT"], "datetime64[us]"))
        assert_array_equal(table.numbers("count"), [300, np.nan])
        assert list(table.labels("long")) == [str(2**60), str(2**60 + 1)]
        assert list(table.labels("level")) == ["NA", "b"]


def test_a_frame_is_fingerprinted_by_its_values():
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0], "y": ["a", "b", "c"]})
    same = pd.concat([frame[:1], frame[1:]])
    assert fingerprint_source(Source(frame=frame)) == fingerprint_source(Source(frame=same))
    assert fingerprint_source(Source(frame=frame)) != fingerprint_source(Source(frame=frame.replace("c", "d")))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "either path"),
        ({"url_env": "URL"}, "needs both url_env and query"),
        ({"url_env": "URL", "query": "select 1", "max_age": "1d"}, "max_age only applies to a file"),
        ({"path": "a.csv", "date_format": "dd/mm/yyyy"}, "strptime"),
        ({"path": "a.csv", "date_format": "%Y-%Q"}, "strptime"),
        ({"path": "a.csv", "date_format": "%Y %Y"}, "strptime"),
    ],
)
def test_keys_that_do_not_go_together(keys, message):
    with pytest.raises(ValidationError, match=message):
        Source(**keys)
