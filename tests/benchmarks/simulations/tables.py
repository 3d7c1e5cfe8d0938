"""Ordinary tables, each with the config that a new user would write. `skill` is how much the features really tell."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from tests.support import COSTS, LOGISTIC

TREES = {"estimator": "sklearn.ensemble.ExtraTreesClassifier", "params": {"n_estimators": 12, "min_samples_leaf": 2}}
FUTURE = 30_000
_START = np.datetime64("2023-01-02")
_FOREST = partial(RandomForestClassifier, 25, min_samples_leaf=4)
_ABC = ["a", "b", "c"]


@dataclass(frozen=True)
class World:
    table: pd.DataFrame
    keys: dict
    future: pd.DataFrame | None = None
    """Rows as they will come in use."""


def cases(rng, rows, skill, luck=0.0):
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=_ABC)
    return table.assign(y=(rng.random(rows) < expit(skill * table["a"] + luck - 2)).astype(int))


def scores(rng, rows, skill=1.5):
    table = cases(rng, rows, skill)
    return pd.DataFrame({"p": expit(skill * table["a"] - 2), "y": table["y"]})


def _keys(model, **more):
    return {"costs": COSTS, "models": {"m": model}, **more}


def patients(rng, skill=0.0, header="NumPacient", names=lambda who: 5000 + 3 * who):
    """A patient's measurements are taken once, and each has a frailty of their own."""

    def visits(people, rows):
        who = rng.integers(people, size=rows)
        table, frailty = cases(rng, people, 0).iloc[who].reset_index(drop=True), rng.normal(-0.4, 1.8, people)
        y = rng.random(rows) < expit(skill * table["a"] + frailty[who] - 2)
        return table.assign(**{header: names(who)}, wait=rng.exponential(20, rows).round(1), y=y.astype(int))

    return World(visits(500, 2500), _keys(TREES), visits(FUTURE, FUTURE))


def seasons(rng, skill=0.0, parts=False):
    """The rate swings from week to week, and `c` is the price of that week."""

    def orders(rows, days):
        day = rng.integers(days, size=rows)
        luck, price = rng.normal(size=(2, days // 7 + 1))[:, day // 7]
        table, when = cases(rng, rows, skill, 1.3 * luck).assign(c=price.round(3)), pd.DatetimeIndex(_START + day)
        return table.assign(**{"Any": when.year, "Mes": when.month, "Dia": when.day} if parts else {"F_PEDIDO": when})

    return World(orders(3000, 900), _keys(TREES), orders(FUTURE, 20_000))


def copies(rng, skill=0.0):
    table = cases(rng, 1500, skill)
    table = pd.concat([table, table.sample(900, replace=True, random_state=rng)], ignore_index=True)
    return World(table, _keys(TREES), cases(rng, FUTURE, skill))


def rivals(rng, skill=0.0, dated=False):
    """Nothing is fitted. Each branch, or week, favours one of two scores."""

    def rows(units, each):
        unit, y = np.repeat(np.arange(units), each), (rng.random(units * each) < 0.15).astype(int)
        favour = rng.normal(0, 0.6, units)[unit]
        own, old = (expit(rng.normal(size=len(y)) + (1.3 + lead) * y) for lead in (favour + skill, -favour))
        mark = {"cuando": _START + 7 * unit + rng.integers(7, size=len(y))} if dated else {"Sucursal": 100 + unit}
        return pd.DataFrame({"p": own, "old": old, "y": y, **mark})

    baselines = {"old": {"column": "old", "threshold": 0.72}}
    return World(rows(40, 200), _keys({"column": "p", "threshold": 0.72}, baselines=baselines), rows(10_000, 10))


def stakes(rng, skill=1.0):
    table, future = (
        scores(rng, n, skill).assign(value=rng.lognormal(2.7, 1.2, n).round(2)) for n in (4000, 5 * FUTURE)
    )
    return World(table, _keys({"column": "p"}, costs={"false_positive": 5, "false_negative": "value"}), future)


def daily_calls(rng, skill=1.5):
    table = scores(rng, 3000, skill).assign(day=_START + np.arange(3000) // 30)
    limits = {"flagged": {"count": 2, "per": "day"}, "batch": {"column": "day", "every": "day"}}
    return World(table, _keys({"column": "p"}, limits=limits, volume={"count": 30, "per": "day"}))


def unscored(rng, skill=1.5):
    table, future = scores(rng, 4000, skill), scores(rng, 5 * FUTURE, skill)
    table["p"] = table["p"].mask(rng.random(4000) < 0.35)
    return World(table, _keys({"column": "p"}, volume={"count": 1000, "per": "day"}), future)


def handed_in(rng, skill=0.0):
    """The object learnt from a column that has `skill` today. Fitted again, it would find another."""
    old, table, future = cases(rng, 2000, 1.5), cases(rng, 2000, 1.5), cases(rng, FUTURE, 1.5)
    if not skill:
        table, future = (rows.rename(columns={"a": "b", "b": "a"}) for rows in (table, future))
    return World(table, _keys(LogisticRegression().fit(old[_ABC], old["y"])), future)


def trained(rng, skill=0.3, on=0, column=False, model=_FOREST):
    """On the table itself, or `on` so many other rows."""
    table = cases(rng, 1500, skill)
    seen = cases(rng, on, skill) if on else table
    fitted = model(random_state=0).fit(seen[_ABC], seen["y"])
    if column:
        return World(table.assign(p=fitted.predict_proba(table[_ABC])[:, 1]), _keys({"column": "p"}))
    return World(table, _keys(fitted))


def timid(rng):
    """Honest scores of a model that was stopped far too early."""
    return trained(rng, 4, 5000, True, partial(GradientBoostingClassifier, n_estimators=10, learning_rate=0.05))


def diluted(rng):
    seen, table = (cases(rng, n, 4).join(pd.DataFrame(rng.normal(size=(n, 60))).add_prefix("n")) for n in (1500, 1000))
    fitted = RandomForestClassifier(30, min_samples_leaf=5, random_state=0).fit(seen.drop(columns="y"), seen["y"])
    return World(table.assign(p=fitted.predict_proba(table.drop(columns="y"))[:, 1]), _keys({"column": "p"}))


def filled_later(rng, fill=np.nan):
    table = cases(rng, 2000, 0)
    known = (table["y"] == 1) & (rng.random(2000) < 0.3)
    return World(table.assign(fee=np.where(known, rng.gamma(2, 20, 2000).round(2), fill)), _keys(LOGISTIC))


def pure_tail(rng):
    return World(cases(rng, 6000, 3.5), _keys(LOGISTIC))


def slow_labels(rng, typical=False):
    """A default is known at once and a repayment after 90 days or, if `typical`, some outcomes are lost at random."""
    table, age = scores(rng, 5000), rng.integers(400, size=5000)
    known = (rng.random(5000) > 0.1) & (age >= 30) if typical else (table["y"] == 1) | (age >= 90)
    return World(table.assign(y=table["y"].where(known), granted=_START + 400 - age), _keys({"column": "p"}))


def downwards(rng):
    table = scores(rng, 2000)
    table = table.assign(points=(700 - 300 * table["p"]).round(), p=expit(rng.normal(size=2000) + 0.8 * table["y"]))
    return World(table, _keys({"column": "p"}, baselines={"card": {"column": "points"}}))


def in_use(rng, works=0.7):
    table = scores(rng, 8000)
    table["y"] *= ~((table["p"] >= 0.2) & (rng.random(8000) < works))
    return World(table, _keys({"column": "p", "threshold": 0.2}))


def approved(rng, overrides=0.0, cut=0.25):
    table = scores(rng, 6000)
    table = table[(table["p"] < cut) | (rng.random(6000) < overrides)]
    baselines = {"live": {"column": "p", "threshold": 0.25 if cut < 1 else 0.8}}
    return World(table, {"costs": COSTS, "incumbent": "live", "baselines": baselines})


def born(rng, header="DOB"):
    days = rng.integers(18 * 365, 75 * 365, size=2500)
    table = cases(rng, 2500, 0.5, (days.mean() - days) / 4000)
    return World(table.assign(**{header: _START - days}), _keys(LOGISTIC))


def many_values(rng, header="codi_postal", names=lambda k: f"08{k:03}x"):
    place = rng.integers(150, size=3000)
    table = cases(rng, 3000, 0.7, rng.normal(0, 1.2, 150)[place])
    return World(table.assign(**{header: list(map(names, place))}), _keys(LOGISTIC))


def counts(rng):
    """Whole numbers that repeat, and columns that follow from them."""
    table, age = cases(rng, 3000, 1.2), rng.integers(18, 90, size=3000)
    more = {"age": age, "squared": age**2, "band": age // 10, "spent": rng.lognormal(5, 1, 3000).round()}
    return World(table.assign(**more), _keys(LOGISTIC))


def _experiment(table, **more):
    costs, rule = {"action": 1, "outcome": -60}, {"rule": "a > 0"}
    return World(table, {"kind": "experiment", "acted": "sent", "costs": costs, "models": {"m": rule}, **more})


def drawn_by_town(rng):
    town = rng.integers(30, size=4500)
    table = cases(rng, 4500, 0.5, rng.normal(1, 0.6, 30)[town])
    return _experiment(table.assign(town=[f"town {k}" for k in town], sent=rng.permutation(30)[town] % 2))


def clicked_later(rng):
    """Sending raises clicks by 5 points, and 60% of those who click buy."""
    table = cases(rng, 2000, 0).assign(sent=rng.integers(2, size=2000))
    clicked = rng.random(2000) < 0.25 + 0.05 * table["sent"]
    return _experiment(table.assign(clicked=clicked.astype(int), y=(clicked & (rng.random(2000) < 0.6)).astype(int)))


def rolled_out(rng):
    day = rng.integers(60, size=5000)
    table = cases(rng, 5000, 0, 1.0 * (day >= 30)).assign(on=_START + day)
    return _experiment(table.assign(sent=(rng.random(5000) < np.where(day >= 30, 0.5, 0.2)).astype(int)))


def _forecast(table, **more):
    keys = {"kind": "forecast", "time": "week", "horizon": 8, "costs": {"over": 1, "under": 1}}
    return World(table.assign(week=np.arange(len(table))), keys | {"models": {"m": {"column": "f"}}, **more})


def one_peak(rng):
    mean = 200 + 9 * rng.normal(size=160) + 400 * (np.arange(160) == 155)
    return _forecast(pd.DataFrame({"y": rng.normal(mean, 3), "f": mean}), validation={"test_windows": 6, "folds": 0})


def erratic(rng, lead=1.0, sudden=False, **more):
    """The model's error swings between windows about that of a steady rival, over `lead`."""
    y = rng.normal(500, 60, 200)
    size = np.where(rng.random(25) < 0.1, 4, 2 / 3) if sudden else rng.lognormal(-0.405, 0.9, 25)
    table = pd.DataFrame({"y": y, "f": rng.normal(y, 5 / lead * size.repeat(8)), "old": rng.normal(y, 5)})
    return _forecast(table, baselines={"old": {"column": "old"}}, **more)
