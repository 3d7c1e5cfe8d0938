"""Tables whose rows are not one case each, and sound tables that resemble them.

All have a class `y` and a score `p`.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from tests.support import scored_table
from tests.worlds.machines import machine_days


def undersampled_loans(rng):
    """Return every bad loan and one good loan in ten, with the sampling weight in `wt`."""
    table = scored_table(20_000, rng.integers(1 << 30), rate=0.03)
    is_sampled = (table["y"] == 1) | (rng.random(len(table)) < 0.1)
    return table.assign(wt=np.where(table["y"], 1, 10))[is_sampled]


def loan_counts(rng):
    """Return a row for each score and outcome, with the number of `loans` that it stands for."""
    table = scored_table(20_000, rng.integers(1 << 30))
    return table.groupby([table["p"].round(2), "y"]).size().reset_index(name="loans")


def join_repeating_returned_orders(rng):
    """Return orders after a join that repeats only those that were returned."""
    table = _numbered_orders(rng)
    return table.loc[table.index.repeat(1 + table["y"] * rng.poisson(1, len(table)))]


def join_repeating_all_orders(rng):
    """Return orders after a join that repeats them whatever their outcome."""
    table = _numbered_orders(rng)
    return table.loc[table.index.repeat(1 + rng.poisson(1, len(table)))]


def _numbered_orders(rng):
    return scored_table(2000, rng.integers(1 << 30)).assign(order_id=np.arange(2000))


def heavy_parcels(rng):
    """Return a sound table whose `weight` and `count` are features: heavy parcels break more often."""
    table = scored_table(3000, rng.integers(1 << 30))
    return table.assign(weight=rng.lognormal(1 + table["y"], 0.6).round(), count=rng.integers(1, 5, len(table)))


def days_out_of_stock(rng):
    """Return a sound table with runs of positives: each day out of stock is a loss, and tends to follow another."""
    shortage = lfilter([0.6], [1, -0.8], rng.normal(size=(40, 200)))
    table = machine_days(rng, 40, 200)
    score = expit(shortage + rng.normal(size=shortage.shape) - 2)
    return table.assign(y=(shortage > 1).ravel().astype(int), p=score.ravel())


def returning_customers(rng):
    """Return a sound table with repeated rows: a customer has the same score on each of their visits."""
    customer = rng.integers(300, size=3000)
    risk = expit(rng.normal(-2, 2, 300)[customer])
    return pd.DataFrame({"customer_id": customer, "p": risk, "y": (rng.random(3000) < risk) * 1})


def busy_weekends(rng):
    """Return a sound table with runs of one length: every shop is busy from Friday to Sunday."""
    table = machine_days(rng, 40, 200)
    is_busy = (table["day"].dt.day_of_week >= 4) ^ (rng.random(len(table)) < 0.02)
    return table.assign(y=is_busy.astype(int), p=expit(rng.normal(is_busy - 1.0)))


def with_plain_headers(draw_table, rng):
    """Return a drawn table in which every column but `y` and `p` is called c1, c2 and so on."""
    table = draw_table(rng)
    return table.rename(columns={name: f"c{n}" for n, name in enumerate(table, 1) if name not in ("y", "p")})
