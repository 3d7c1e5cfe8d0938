"""`apply` decides later rows, whose time and all that goes with it are new, and still refuses broken columns."""

import numpy as np
import pandas as pd
import pytest

import report
from report.errors import InputError
from tests.support import LINEAR


def sales(years, seed=0):
    """Return a table whose headers say nothing. Only `c5` and `c6` are unrelated to the time, which is `c1`."""
    rng = np.random.default_rng(seed)
    year = np.repeat(years, 100)
    table = pd.DataFrame({"c1": year, "c2": 2030 - year, "c3": [f"FY{number}" for number in year]})
    table["c4"] = 100 * 1.05 ** (year - 2010) + rng.normal(0, 2, len(year))
    table["c5"] = rng.uniform(10, 20, len(year))
    table["c6"] = rng.choice(["north", "south"], len(year))
    return table.assign(y=3 * table["c5"] + rng.normal(size=len(year)))


@pytest.fixture(scope="module")
def build():
    table = sales(range(2010, 2020))
    features = list(table.columns.drop("y"))
    return report.evaluate(table, "y", models={"m": LINEAR}, features=features, validation={"time": "c1"})


@pytest.mark.parametrize("years", [[2020], [2028, 2029, 2030]])
def test_later_rows_are_decided_with_a_note(build, years):
    later = sales(years, seed=1)
    decided = build.apply(later, option="m")
    assert np.corrcoef(decided["decision"], later["y"])[0, 1] > 0.9
    assert any(note.startswith("'c1' is outside the build's range of 2010 to 2019") for note in decided.attrs["notes"])


@pytest.mark.parametrize(
    ("column", "spoil"),
    [
        ("c1", lambda values: values * 10_000 + 101),
        ("c1", lambda values: values * 0),
        ("c4", lambda values: values * 100),
        ("c4", lambda values: values / 1000),
        ("c4", lambda values: values.where(values.index == 0)),
        ("c5", lambda values: values * 2),
        ("c6", lambda values: values.str[0]),
    ],
)
def test_a_broken_column_of_later_rows_is_still_refused(build, column, spoil):
    later = sales([2020], seed=1)
    later[column] = spoil(later[column])
    with pytest.raises(InputError, match=f"'{column}' is") as refusal:
        build.apply(later, option="m")
    assert str(refusal.value).count("'c") == 1


def test_the_year_of_a_table_that_covers_only_one_may_move_on():
    table = sales([2019] * 6).assign(day=pd.date_range("2019-01-01", periods=300).repeat(2))
    built = report.evaluate(table, "y", models={"m": LINEAR}, features=["c1", "c5"], validation={"time": "day"})
    assert len(built.apply(sales([2020]), option="m")) == 100
