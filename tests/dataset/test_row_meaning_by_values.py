"""What a row stands for is found under headers that say nothing."""

import numpy as np
import pandas as pd
import pytest

from tests.project import run_cli
from tests.support import COSTS, scored_table, study_results
from tests.worlds import rows_and_cases
from tests.worlds.machines import machine_days


def finding(table):
    return study_results(table, costs=COSTS, models={"m": {"column": "p"}}).findings["rows_not_cases"]


def drafted_config(table, target, folder):
    table.to_csv(folder / "t.csv", index=False)
    assert run_cli("init", folder / "t.csv", "--target", target, "--output", folder / "t.toml").code == 0
    return (folder / "t.toml").read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("draw_table", "key", "header"),
    [
        (rows_and_cases.undersampled_loans, "weight", "wt"),
        (rows_and_cases.loan_counts, "count", "loans"),
        (rows_and_cases.join_repeating_returned_orders, "case", "order_id"),
        (rows_and_cases.join_repeating_all_orders, "case", "order_id"),
        (machine_days, "events", "machine"),
    ],
)
def test_the_key_and_its_column_are_found(draw_table, key, header):
    position = list(draw_table(np.random.default_rng(0))).index(header)
    measured = finding(rows_and_cases.with_plain_headers(draw_table, np.random.default_rng(0))).measured
    assert (measured["key"], measured["column"]) == (key, f"c{position + 1}")


def test_runs_to_failure_are_found_among_shuffled_rows_and_other_whole_numbers():
    rng = np.random.default_rng(0)
    lifetimes = rng.integers(60, 300, 50)
    step = np.concatenate([np.arange(lifetime) for lifetime in lifetimes])
    y = (np.repeat(lifetimes, lifetimes) - step <= 15).astype(int)
    table = pd.DataFrame({f"s{n}": rng.normal(500, 10 * n, len(y)).round() for n in range(1, 12)})
    table = table.assign(a=np.repeat(np.arange(50), lifetimes), b=step, y=y, p=rng.random(len(y)) * (1 + y) / 2)
    measured = finding(table.sample(frac=1, random_state=0)).measured
    assert measured["line"] == 'events = { by = "a", time = "b", every = 15.0 }'


def outcome_cut_from_a_quantity(rng):
    points = rng.integers(300, size=3000)
    return pd.DataFrame({"points": points, "y": (points > 240).astype(int), "p": points / 300})


def outcome_made_from_a_code(rng):
    table = scored_table(3000)
    return table.assign(status=np.where(table["y"], 1, rng.integers(2, 9, 3000)))


@pytest.mark.parametrize(
    "draw_table",
    [
        rows_and_cases.heavy_parcels,
        rows_and_cases.days_out_of_stock,
        rows_and_cases.returning_customers,
        rows_and_cases.busy_weekends,
        outcome_cut_from_a_quantity,
        outcome_made_from_a_code,
    ],
)
def test_a_sound_table_passes(draw_table):
    assert finding(rows_and_cases.with_plain_headers(draw_table, np.random.default_rng(0))).status == "passed"


def test_init_writes_the_count_of_a_wide_contingency_table(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([["no", "yes"], *[["a", "b"]] * 5], names=["y", *"bcdef"]).to_frame(index=False)
    table["g"] = rng.lognormal(3, 1, len(table)).round()
    assert 'count = "g"' in drafted_config(table, "y", tmp_path)


def test_init_offers_inverse_probabilities_as_a_weight_and_not_a_body_weight(tmp_path):
    rng = np.random.default_rng(0)
    table = scored_table(1500)[["x", "y"]]
    table = table.assign(a=1 + rng.lognormal(4 - 2 * table["y"], 1), weight=rng.normal(75, 12, 1500))
    assert [line for line in drafted_config(table, "y", tmp_path) if "weight = " in line] == ['# weight = "a"']


def test_init_offers_only_the_column_that_claims_are_proportional_to(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.uniform(0.02, 1, 4000) for name in "abc"})
    table["y"] = rng.poisson(1.5 * table["a"] * table["b"] ** 0.25)
    assert [line for line in drafted_config(table, "y", tmp_path) if "exposure = " in line] == ['# exposure = "a"']
