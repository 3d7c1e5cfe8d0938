"""Shortcuts that spare a large table some work must not change an answer."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from report.config.source import Source
from report.data import data_file
from report.data.cells import SAMPLE_ROWS
from report.data.sources import read_source, reusing_tables
from report.dataset.columns import has_more_values_than, is_identifier
from report.dataset.groups import count_duplicates
from tests.project import run_cli
from tests.support import scored_table


@pytest.mark.parametrize("n_levels", [2, 3, 1000])
@pytest.mark.parametrize("n_columns", [3, 5, 8, 20])
def test_duplicates_are_counted_as_by_brute_force(n_columns, n_levels):
    frame = pd.DataFrame(np.random.default_rng(0).integers(n_levels, size=(400, n_columns)).astype(float))
    frame.iloc[300:310, :-1] = frame.iloc[:10, :-1].to_numpy()  # Only the last column can tell these apart.
    rows = list(frame.itertuples(index=False))
    counts = count_duplicates(frame, np.arange(300), np.arange(300, 400), seed=0)
    assert counts.n_duplicates == sum(row in rows[:300] for row in rows[300:])


def test_values_after_the_first_rows_still_count():
    whole = pd.Series(np.arange(2.0 * SAMPLE_ROWS))
    assert is_identifier("order_id", whole)
    assert not is_identifier("order_id", pd.concat([whole, pd.Series([0.5])]))
    flags = whole % 2
    assert not has_more_values_than(flags, 2)
    assert has_more_values_than(pd.concat([flags, pd.Series([0.5])]), 2)


def test_init_parses_its_file_once(tmp_path):
    scored_table().assign(noise=np.random.default_rng(0).normal(size=1200)).to_csv(tmp_path / "t.csv", index=False)
    with patch.object(data_file, "read_delimited", wraps=data_file.read_delimited) as read:
        done = run_cli("init", tmp_path / "t.csv", "--target", "y", "--no-input", "--output", tmp_path / "t.toml")
    assert done.code == 0
    assert read.call_count == 1


def test_a_table_is_reused_only_with_the_same_keys_and_within_the_block(tmp_path):
    file = tmp_path / "t.csv"
    file.write_text("a,b\n1,2\n-9,3\n")
    with reusing_tables():
        table = read_source(Source(path=file))
        assert read_source(Source(path=file)) is table
        assert np.isnan(read_source(Source(path=file, missing=["-9"])).numbers("a")[1])
        assert read_source(Source(path=file), ["b"]).loaded_names == ("b",)
    assert read_source(Source(path=file)) is not table


def test_freeing_the_texts_of_numbers_keeps_the_values(tmp_path):
    file = tmp_path / "t.csv"
    file.write_text("price;code\n1,5;007\n;008\n2,25;007\n")
    table = read_source(Source(path=file))
    before = {name: table.column(name) for name in table.names}
    table.free_texts_of_numbers(table.names)
    assert table.raw_cells("price")[0].as_py() == 1.5
    assert table.raw_cells("code")[0].as_py() == "007"
    for name, column in before.items():
        pd.testing.assert_series_equal(table.column(name), column)
