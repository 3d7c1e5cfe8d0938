"""Delta tables with deletion vectors and column mapping.

`deltalake` writes no deletion vector and renames no column, so those entries of the log are written here, as the Delta
protocol describes them. The library's own SQL engine is the second opinion on what the tables hold.
"""

import json
import struct
import zlib
from datetime import date

import deltalake
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from report.config.source import Source
from report.data import delta, read_source
from report.errors import InputError
from tests.support import COSTS, scored_table, study_results

WITH_VECTORS = {"delta.enableDeletionVectors": "true"}
ROWS = pa.table({"order id": range(40), "shop": ["a b%", None] * 20, "day": [date(2026, 1, 31)] * 40})


def log_entries(folder, action):
    """Return what the log holds for one kind of action, oldest first."""
    lines = [line for file in sorted((folder / "_delta_log").glob("*.json")) for line in file.read_text().splitlines()]
    return [entry[action] for entry in map(json.loads, lines) if action in entry]


def commit(folder, *actions):
    version = len(list((folder / "_delta_log").glob("*.json")))
    (folder / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def delete_by_vector(folder, added_file, positions):
    """Mark rows of a file as deleted, in a Roaring bitmap of one container. Return the vector's file."""
    bitmap = struct.pack(f"<IIHHI{len(positions)}H", 12346, 1, 0, len(positions) - 1, 16, *positions)
    vector = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    file = folder / f"vector_{len(log_entries(folder, 'add'))}.bin"
    file.write_bytes(b"\1" + struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector)))
    descriptor = {
        "storageType": "p",
        "pathOrInlineDv": file.as_uri(),
        "offset": 1,
        "sizeInBytes": len(vector),
        "cardinality": len(positions),
    }
    removal = {"path": added_file["path"], "dataChange": True, "deletionTimestamp": 1}
    commit(folder, {"remove": removal}, {"add": added_file | {"deletionVector": descriptor}})
    return file


def change_columns(folder, change):
    """Commit the table's columns as `change` returns them."""
    metadata = log_entries(folder, "metaData")[-1]
    schema = json.loads(metadata["schemaString"])
    schema["fields"] = change(schema["fields"])
    commit(folder, {"metaData": metadata | {"schemaString": json.dumps(schema)}})


def assert_agrees_with_the_engine(folder, key="order id"):
    table = read_source(Source(path=folder))
    ours = pa.table({name: table.raw_cells(name) for name in table.names}).to_pylist()
    theirs = pa.table(deltalake.DeltaTable(folder).scan()).to_pylist()
    assert sorted(ours, key=lambda row: row[key]) == sorted(theirs, key=lambda row: row[key])
    return table


@pytest.mark.parametrize("mapping", ["none", "name", "id"])
@pytest.mark.parametrize("batch_rows", [3, 1000])
def test_rows_that_a_vector_deletes_are_left_out(tmp_path, monkeypatch, mapping, batch_rows):
    monkeypatch.setattr(delta, "BATCH_ROWS", batch_rows)
    folder = tmp_path / "my table"
    configuration = WITH_VECTORS | {"delta.columnMapping.mode": mapping}
    deltalake.write_deltalake(folder, ROWS, partition_by=["shop", "day"], configuration=configuration)
    (even_orders,) = (file for file in log_entries(folder, "add") if "a b%" in file["partitionValues"].values())
    delete_by_vector(folder, even_orders, [0, 3, 4, 5, 11])

    table = assert_agrees_with_the_engine(folder)
    assert set(range(40)) - set(table.numbers("order id")) == {0, 6, 8, 10, 22}
    assert table.as_pandas("order id").tolist() == table.numbers("order id").tolist()


def test_a_file_may_have_all_its_rows_deleted(tmp_path):
    deltalake.write_deltalake(tmp_path, ROWS, partition_by="shop", configuration=WITH_VECTORS)
    delete_by_vector(tmp_path, min(log_entries(tmp_path, "add"), key=lambda file: file["path"]), range(20))
    assert len(assert_agrees_with_the_engine(tmp_path)) == 20


@pytest.mark.parametrize("max_rows", [10_000, 500])
def test_a_study_sees_the_table_without_its_deleted_rows(tmp_path, max_rows):
    rows = scored_table(2000)
    deleted = np.flatnonzero((rows["y"] == 1) & (rows["p"] < 0.3))
    deltalake.write_deltalake(tmp_path / "delta", rows, configuration=WITH_VECTORS)
    delete_by_vector(tmp_path / "delta", *log_entries(tmp_path / "delta", "add"), deleted)
    rows.drop(index=deleted).to_parquet(tmp_path / "kept.parquet", index=False)

    keys = {"costs": COSTS, "models": {"m": {"column": "p"}}}
    from_delta = study_results({"path": tmp_path / "delta", "max_rows": max_rows}, **keys)
    from_parquet = study_results({"path": tmp_path / "kept.parquet", "max_rows": max_rows}, **keys)
    assert from_delta.rows.total == len(rows) - len(deleted) < len(rows)
    assert from_delta.models["m"].test == from_parquet.models["m"].test


@pytest.mark.parametrize("damage", ["missing", "cut short", "miscounted"])
def test_a_damaged_vector_is_refused(tmp_path, damage):
    deltalake.write_deltalake(tmp_path, ROWS, configuration=WITH_VECTORS)
    vector_file = delete_by_vector(tmp_path, *log_entries(tmp_path, "add"), [1, 2])
    if damage == "missing":
        vector_file.unlink()
    elif damage == "cut short":
        vector_file.write_bytes(vector_file.read_bytes()[:-8])
    else:
        last_commit = max((tmp_path / "_delta_log").glob("*.json"))
        last_commit.write_text(last_commit.read_text().replace('"cardinality": 2', '"cardinality": 3'))
    with pytest.raises(InputError, match="cannot be read"):
        read_source(Source(path=tmp_path))


@pytest.mark.parametrize("mapping", ["name", "id"])
def test_columns_follow_their_renaming_and_a_dropped_one_stays_dropped(tmp_path, mapping):
    nested = {"user": [{"age": 7}] * 3, "items": [[{"price": 2.5}]] * 3, "scores": [[0.2, 0.8]] * 3}
    tags = pa.array([[("k", {"n": 1})]] * 3, pa.map_(pa.string(), pa.struct({"n": pa.int64()})))
    rows = pa.table({"a": [1, 2, 3], "b": [10, 20, 30], "c": ["old"] * 3, "tags": tags} | nested)
    deltalake.write_deltalake(tmp_path, rows, configuration={"delta.columnMapping.mode": mapping})

    def swap_a_with_b_and_replace_c(fields):
        a, b, c, *others = fields
        new_column = {"delta.columnMapping.id": 99, "delta.columnMapping.physicalName": "col-new"}
        return [a | {"name": "b"}, b | {"name": "a"}, c | {"metadata": new_column}, *others]

    change_columns(tmp_path, swap_a_with_b_and_replace_c)
    table = assert_agrees_with_the_engine(tmp_path, key="a")
    assert (table.numbers("a").tolist(), table.numbers("b").tolist()) == ([10, 20, 30], [1, 2, 3])
    assert table.kind("c") == "empty"
    assert table.raw_cells("items").to_pylist() == nested["items"]


def test_columns_that_are_mapped_by_id_may_have_any_name_in_a_file(tmp_path):
    deltalake.write_deltalake(
        tmp_path, pd.DataFrame({"a": [1, 2], "b": [10, 20]}), configuration={"delta.columnMapping.mode": "id"}
    )
    (file,) = tmp_path.rglob("*.parquet")
    with pq.ParquetFile(file) as parquet_file:
        stored = parquet_file.read()
    renamed = [field.with_name(name) for field, name in zip(stored.schema, ["b", "a"], strict=True)]
    pq.write_table(pa.table(stored.columns, schema=pa.schema(renamed)), file)
    assert read_source(Source(path=tmp_path)).numbers("a").tolist() == [1, 2]


def test_a_table_that_lacks_a_file_is_refused(tmp_path):
    deltalake.write_deltalake(tmp_path, ROWS, partition_by="shop")
    next(tmp_path.rglob("*.parquet")).unlink()
    with pytest.raises(InputError, match="Copy the whole table again"):
        read_source(Source(path=tmp_path))


def test_a_feature_that_may_change_what_the_files_mean_is_refused(tmp_path):
    deltalake.write_deltalake(tmp_path, ROWS)
    features = {"readerFeatures": ["futureFeature"], "writerFeatures": ["futureFeature"]}
    commit(tmp_path, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features})
    with pytest.raises(InputError, match="futureFeature"):
        read_source(Source(path=tmp_path))
