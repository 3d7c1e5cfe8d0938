"""An identifier is no feature whatever it is called, and a quantity stays one although its values are all different."""

import hashlib

import numpy as np
import pytest

from tests.support import COSTS, LOGISTIC, scored_table, study_results

N_ROWS = 2000


def distinct(rng, low, high):
    return low + rng.choice(high - low, N_ROWS, replace=False)


def draw_identifiers(rng, y):
    serials = 5000 + np.cumsum(rng.integers(1, 6, N_ROWS))
    return {
        "with gaps": serials,
        "shuffled": rng.permutation(serials),
        "in steps of seven": 7 * rng.permutation(serials),
        "a few twice": np.append(serials[:-20], serials[:20]),
        "some blank": np.where(rng.random(N_ROWS) < 0.1, np.nan, serials),
        "in two series": rng.permutation(serials + 700_000 * (np.arange(N_ROWS) > 300)),
        "numbered by outcome": np.sort(distinct(rng, 0, 10 * N_ROWS))[np.argsort(np.argsort(y, kind="stable"))],
        "six random digits": distinct(rng, 100_000, 1_000_000),
        "phones": rng.choice([600, 610, 934], N_ROWS) * 10**6 + distinct(rng, 0, 10**6),
        "numeric hashes": rng.integers(-(2**31), 2**31, N_ROWS),
        "hashes": [hashlib.sha256(bytes(n)).hexdigest()[:12] for n in range(N_ROWS)],
    }


def draw_quantities(rng, y):
    incomes = np.unique(rng.lognormal(10.5, 0.5, 2 * N_ROWS).round())
    signal_ranks = np.argsort(np.argsort(y + rng.normal(size=N_ROWS)))
    return {
        "prices": rng.lognormal(12.5, 0.5, N_ROWS).round(),
        "sorted prices": np.sort(rng.lognormal(12.5, 0.5, N_ROWS).round()),
        "revenues": rng.lognormal(18, 1.5, N_ROWS).round(),
        "distinct incomes": rng.choice(incomes, N_ROWS, replace=False),
        "even amounts": rng.integers(100, 30_000, N_ROWS),
        "even, distinct and telling": np.sort(distinct(rng, 20_000, 120_000))[signal_ranks],
    }


def method_with_plain_headers(draw_columns):
    """Return the method of a study, and the description of each header that it was given."""
    table = scored_table(N_ROWS)[["x", "y"]]
    columns = draw_columns(np.random.default_rng(0), table["y"].to_numpy())
    headers = {f"c{n}": description for n, description in enumerate(columns, 1)}
    table = table.assign(**{header: columns[description] for header, description in headers.items()})
    validation = {"time": False, "group": False}
    return study_results(table, costs=COSTS, models={"m": LOGISTIC}, validation=validation).method, headers


def test_identifiers_are_left_out():
    method, headers = method_with_plain_headers(draw_identifiers)
    assert [description for header, description in headers.items() if header not in method.identifiers] == []
    assert list(method.features) == ["x"]


def test_quantities_are_kept():
    method, headers = method_with_plain_headers(draw_quantities)
    assert [description for header, description in headers.items() if header not in method.features] == []


@pytest.mark.parametrize("header", ["c1", "id"])
def test_a_listed_identifier_is_used(header):
    table = scored_table(500).assign(**{header: 3 * np.arange(500)})
    study = study_results(table, costs=COSTS, models={"m": LOGISTIC}, features=["x", header])
    assert header in study.method.features
