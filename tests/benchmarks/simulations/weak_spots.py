"""Weak spots: how often a broken segment is found and rightly named, and how often a sound model is given one."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.benchmarks.simulations.lines import Line
from tests.support import COSTS, LOGISTIC, study_results

BROKEN_CONDITION = "country == 'C' and device == 'android'"
"""This holds for one row in eighteen."""

_PLAIN = {"validation": {"group": False, "time": False}}
_BY_GROUP = {"validation": {"group": "customer", "time": False}}
_BY_DAY = {"validation": {"group": False, "time": "day", "test": 1.0}}
_BY_TIME = {"validation": {"group": False, "time": "day"}}
_FIXED = {"costs": COSTS, "models": {"m": {"column": "p", "threshold": 0.15}}}
_TUNED = {"costs": COSTS, "models": {"m": {"column": "p"}}}
_NUMBER = {"kind": "regression", "costs": {"over": 2, "under": 6}, "models": {"m": {"column": "p"}}}
_RATE = {"kind": "regression", "loss": "poisson", "models": {"m": {"column": "p"}}}
_CLASSES = {"costs": {"error": 5}, "models": {"m": {"column": {label: f"p_{label}" for label in "abc"}}}}
_AGAINST_EQUAL = _FIXED | {"baselines": {"live": {"column": "live", "threshold": 0.15}}}


def _describe(rng, n_rows, *, rows_per_customer=1):
    """Return ten columns that describe some orders, their day and their customer. Only `x` bears on the outcome."""
    customer = np.arange(n_rows) // rows_per_customer
    n_customers = customer[-1] + 1
    table = pd.DataFrame(rng.normal(size=(n_rows, 5)).round(3)).add_prefix("z")
    return table.assign(
        x=rng.normal(size=n_rows).round(3),
        amount=rng.lognormal(4, 0.8, n_rows).round(2),
        device=pd.Categorical.from_codes(rng.integers(3, size=n_customers)[customer], ["android", "ios", "web"]),
        country=pd.Categorical.from_codes(rng.integers(6, size=n_customers)[customer], list("ABCDEF")),
        plan=pd.Categorical.from_codes(rng.integers(4, size=n_customers)[customer], list("wxyz")),
        day=np.datetime64("2025-01-01") + rng.integers(360, size=n_rows),
        customer=customer,
    )


def _luck(rng, table, keys):
    """Return the log odds that the rows of a customer share, or those of a country in one week."""
    if keys["validation"]["group"]:
        return rng.normal(0, 0.7, len(table))[table["customer"]]
    if keys["validation"]["time"]:
        return rng.normal(0, 0.4, (53, 6))[table["day"].dt.day_of_year // 7, table["country"].cat.codes]
    return 0


def _orders(rng, table, keys, is_broken):
    """The scores run the wrong way in the broken segment."""
    p = expit(1.5 * table["x"] - 2)
    y = rng.binomial(1, expit(1.5 * table["x"] - 2 + _luck(rng, table, keys)))
    return table.assign(y=y, p=np.where(is_broken, 0.3 - p.clip(0, 0.3), p))


def _unseen_risk(rng, table, keys, is_broken):
    """The broken segment has far more positives than `x` explains."""
    return table.assign(y=rng.binomial(1, expit(1.5 * table["x"] - 2 + 2 * is_broken)))


def _equal_rivals(rng, table, keys, is_broken):
    """A model and a baseline each see `x` with errors of the same size, so that they cost the same in every segment.

    The table lacks `x`, which would show true weak spots of both.
    """
    scores = {}
    for name in ("p", "live"):
        error = rng.normal(0, 0.4, len(table)) + _luck(rng, table, keys)
        scores[name] = expit(1.5 * table["x"] - 2 + error)
    return table.assign(y=rng.binomial(1, expit(1.5 * table["x"] - 2)), **scores).drop(columns="x")


def _amounts(rng, table, keys, is_broken):
    """The predictions run the wrong way in the broken segment."""
    y = 10 + 2 * table["x"] + rng.normal(0, 2, len(table))
    return table.assign(y=y, p=10 + np.where(is_broken, -2, 2) * table["x"])


def _counts(rng, table, keys, is_broken):
    rate = np.exp(0.6 * table["x"] - 1.5)
    return table.assign(y=rng.poisson(rate), p=np.where(is_broken, np.exp(-0.6 * table["x"] - 1.5), rate))


def _classes(rng, table, keys, is_broken):
    """Two of the three classes change places in the broken segment."""
    p = softmax(np.outer(table["x"], [1.5, 0, -1.5]), axis=1)
    y = (rng.random(len(table))[:, None] > p.cumsum(axis=1)[:, :2]).sum(axis=1)
    p[is_broken] = p[is_broken, ::-1]
    return table.assign(y=np.array(list("abc"))[y], p_a=p[:, 0], p_b=p[:, 1], p_c=p[:, 2])


def _weighted(rng, table, keys, is_broken):
    """A third of the negatives are kept, and weigh three times as much."""
    table = _orders(rng, table, keys, is_broken)
    return table.assign(w=3 - 2 * table["y"])[(table["y"] == 1) | (rng.random(len(table)) < 1 / 3)]


_SKEWED = _TUNED | {"costs": {"false_positive": 5, "false_negative": "0.4 * amount"}}
_FITTED = {"costs": COSTS, "models": {"m": LOGISTIC}, "features": ["x"]}
_NAMED = {"segments": ["country", "device", "amount"]}

# Each has the world, its rows, its keys and the least power that is claimed.
BROKEN = {
    "3,000 rows": (_orders, 3000, _FIXED | _PLAIN, None),
    "10,000 rows": (_orders, 10_000, _FIXED | _PLAIN, 0.84),
    "30,000 rows": (_orders, 30_000, _FIXED | _PLAIN, 0.95),
    "10,000 rows, a tuned threshold": (_orders, 10_000, _TUNED | _PLAIN, 0.8),
    "10,000 rows, skewed costs": (_orders, 10_000, _SKEWED | _PLAIN, None),
    "10,000 rows, weighted": (_weighted, 10_000, _FIXED | _PLAIN | {"weight": "w"}, 0.8),
    "10,000 rows in groups of 10": (_orders, 10_000, _FIXED | _BY_GROUP, 0.7),
    "10,000 dated rows": (_orders, 10_000, _FIXED | _BY_DAY, 0.5),
    "30,000 dated rows": (_orders, 30_000, _FIXED | _BY_DAY, 0.9),
    "30,000 rows, tested by time": (_orders, 30_000, _TUNED | _BY_TIME, 0.9),
    "10,000 rows, a fitted model that lacks the columns": (_unseen_risk, 10_000, _FITTED | _PLAIN, None),
    "10,000 rows, regression": (_amounts, 10_000, _NUMBER | _PLAIN, 0.9),
    "10,000 rows, rates": (_counts, 10_000, _RATE | _PLAIN, None),
    "10,000 rows, three classes": (_classes, 10_000, _CLASSES | _PLAIN, 0.9),
}

SOUND = {
    "a true model": (_orders, 10_000, _TUNED | _PLAIN | _NAMED),
    "a true model, skewed costs": (_orders, 10_000, _SKEWED | _PLAIN),
    "a true model under a limit": (_orders, 10_000, _TUNED | _PLAIN | {"limits": {"flagged": 0.1}}),
    "a true model, regression": (_amounts, 10_000, _NUMBER | _PLAIN),
}
# A baseline that is exactly as good everywhere is the hardest case, since half of all segments then favour it.
EQUAL = {
    "an equal baseline": (_equal_rivals, 5000, _AGAINST_EQUAL | _PLAIN),
    "an equal baseline, three named segments": (_equal_rivals, 5000, _AGAINST_EQUAL | _PLAIN | _NAMED),
    "an equal baseline, groups of 10": (_equal_rivals, 5000, _AGAINST_EQUAL | _BY_GROUP),
    "an equal baseline, weekly shocks": (_equal_rivals, 5000, _AGAINST_EQUAL | _BY_DAY),
    "an equal baseline, weekly shocks, tested by time": (
        _equal_rivals,
        5000,
        _AGAINST_EQUAL | {"validation": {"group": False, "time": "day", "test": 0.5}},
    ),
}


def _run(world, n_rows, keys, seed, *, has_fault):
    """Return the results of one study."""
    rng = np.random.default_rng(seed)
    table = _describe(rng, n_rows, rows_per_customer=10 if keys["validation"]["group"] else 1)
    table = world(rng, table, keys, (table.eval(BROKEN_CONDITION) & has_fault).to_numpy())
    return study_results(table, seed=seed, **keys)


def found(setting, studies):
    """The share of the studies with an alert. The remark gives those whose worst weak spot is exactly the segment."""
    world, n_rows, keys, least = BROKEN[setting]
    results = [_run(world, n_rows, keys, seed, has_fault=True) for seed in range(studies)]
    alerted = [study for study in results if "weak_spot" in study.advice.attention]
    n_named = sum(study.weak_spots[0].condition == BROKEN_CONDITION for study in alerted)
    remark = f"named exactly in {n_named / studies:.0%}"
    line = Line("weak_spot found", setting, len(alerted) / studies, least=least, remark=remark)
    return line.allowing_for_chance(studies)


def false_alarms(setting, studies):
    """The share of the studies that list any weak spot, material or not."""
    listed = [bool(_run(*(SOUND | EQUAL)[setting], seed, has_fault=False).weak_spots) for seed in range(studies)]
    return Line("false weak_spot", setting, np.mean(listed), most=0.015).allowing_for_chance(studies)
