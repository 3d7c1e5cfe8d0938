"""What the decision page says of estimates that are judged by a loss."""

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error

import report


def policies():
    rng = np.random.default_rng(0)
    rate = 0.2 * rng.lognormal(0, 0.8, 3000)
    table = pd.DataFrame({"claims": rng.poisson(rate / 2), "years": 0.5, "m": 0.9 * rate})
    return table.assign(noise=rng.permutation(rate), claimed=(table["claims"] > 0).astype(int), p=1 - np.exp(-rate / 2))


def page(table, target, column, **keys):
    return report.evaluate(table, target, models={"m": {"column": column}}, formats="md", **keys).markdown


def test_rates_are_told_by_the_riskiest_tenth_and_the_total():
    table = policies()
    text = page(table, "claims", "m", kind="regression", loss="poisson", exposure="years")
    share = table.nlargest(300, "m")["claims"].sum() / table["claims"].sum()
    ratio = table["claims"].sum() / (table["m"] * table["years"]).sum()
    assert f"10% of all “years” and had {share:.0%} of all “claims”, against 10% for" in text
    assert f"The actual total was {ratio - 1:.0%} more than “m” expected" in text
    assert f"| {ratio - 1:.0%} more |" in text
    assert "ranking is not enough" not in text
    assert "multiply it by “years”" in text


def test_a_model_that_ranks_well_and_scores_badly_is_explained():
    table = policies()
    table["extreme"] = table["m"] ** 4 * table["claims"].sum() / (table["m"] ** 4 * table["years"]).sum()
    text = page(table, "claims", "extreme", kind="regression", loss="poisson", exposure="years")
    assert "But ranking is not enough" in text


def test_the_advised_baseline_states_its_rate():
    table = policies()
    text = page(table, "claims", "noise", kind="regression", loss="poisson", exposure="years")
    assert f"multiply “years” by {table['claims'].sum() / table['years'].sum():.3g}" in text


def test_probabilities_are_told_in_the_words_for_a_positive():
    table = policies()
    text = page(table, "claimed", "p", kind="classification", loss="log", positive_unit=["claim", "claims"])
    share = table.nlargest(300, "p")["claimed"].sum() / table["claimed"].sum()
    assert f"riskiest had {share:.0%} of the claims" in text


def test_prices_are_told_by_their_average_error():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"m": rng.lognormal(9, 0.4, 300)})
    table["price"] = table["m"] * rng.lognormal(0, 0.1, 300)
    text = page(table, "price", "m", kind="regression", loss="gamma")
    assert f"“m” misses by {mean_absolute_error(table['price'], table['m']):,.0f}," in text
    assert "The error score below is a different measure" in text
    assert "riskiest" not in text
