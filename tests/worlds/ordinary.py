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
FUTURE_ROWS = 30_000
_START = np.datetime64("2023-01-02")
_FOREST = partial(RandomForestClassifier, 25, min_samples_leaf=4)
_FEATURES = ["a", "b", "c"]


@dataclass(frozen=True)
class World:
    """A drawn table, and the config of a study on it."""

    table: pd.DataFrame
    config: dict
    future: pd.DataFrame | None = None
    """Fresh rows from the same world, on which the true saving is measured."""


def random_cases(rng, rows, skill, offset=0.0):
    """Return features `a`, `b` and `c` and a class `y`, whose log-odds are `skill * a + offset - 2`."""
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=_FEATURES)
    return table.assign(y=(rng.random(rows) < expit(skill * table["a"] + offset - 2)).astype(int))


def scored_cases(rng, rows, skill=1.5):
    """Return a class `y` and its true probability `p`."""
    table = random_cases(rng, rows, skill)
    return pd.DataFrame({"p": expit(skill * table["a"] - 2), "y": table["y"]})


def _config(model, **more):
    return {"costs": COSTS, "models": {"m": model}, **more}


def returning_patients(rng, skill=0.0, header="NumPacient", names=lambda patient: 5000 + 3 * patient):
    """Return visits of patients who come back. Each patient is measured once, and has a hidden frailty."""

    def visits(people, rows):
        patient = rng.integers(people, size=rows)
        table = random_cases(rng, people, 0).iloc[patient].reset_index(drop=True)
        frailty = rng.normal(-0.4, 1.8, people)
        y = rng.random(rows) < expit(skill * table["a"] + frailty[patient] - 2)
        return table.assign(**{header: names(patient)}, wait=rng.exponential(20, rows).round(1), y=y.astype(int))

    return World(visits(500, 2500), _config(TREES), visits(FUTURE_ROWS, FUTURE_ROWS))


def weekly_swings(rng, skill=0.0, parts=False):
    """Return orders whose rate swings by week. `c` is that week's price, and `parts` splits the date in three."""

    def orders(rows, days):
        day = rng.integers(days, size=rows)
        offset, price = rng.normal(size=(2, days // 7 + 1))[:, day // 7]
        table, when = (
            random_cases(rng, rows, skill, 1.3 * offset).assign(c=price.round(3)),
            pd.DatetimeIndex(_START + day),
        )
        return table.assign(**{"Any": when.year, "Mes": when.month, "Dia": when.day} if parts else {"F_PEDIDO": when})

    return World(orders(3000, 900), _config(TREES), orders(FUTURE_ROWS, 20_000))


def yearly_swings(rng, skill=0.0):
    """Return cases of 60 years in turn, dated by a plain year `k`. The rate swings by year, and `c` is its price."""

    def cases(rows, years):
        year = np.sort(rng.integers(years, size=rows))
        offset, price = rng.normal(size=(2, years))[:, year]
        return random_cases(rng, rows, skill, 1.3 * offset).assign(c=price.round(3), k=1960 + year)

    return World(cases(3000, 60), _config(TREES), cases(FUTURE_ROWS, 3000))


def copied_rows(rng, skill=0.0):
    """Return 1,500 cases and 900 exact copies of some of them."""
    table = random_cases(rng, 1500, skill)
    table = pd.concat([table, table.sample(900, replace=True, random_state=rng)], ignore_index=True)
    return World(table, _config(TREES), random_cases(rng, FUTURE_ROWS, skill))


def rival_scores(rng, skill=0.0, dated=False):
    """Return two score columns, one of which is favoured in each branch or, if `dated`, in each week."""

    def rows(units, each):
        unit, y = np.repeat(np.arange(units), each), (rng.random(units * each) < 0.15).astype(int)
        favour = rng.normal(0, 0.6, units)[unit]
        new, old = (expit(rng.normal(size=len(y)) + (1.3 + lead) * y) for lead in (favour + skill, -favour))
        mark = {"cuando": _START + 7 * unit + rng.integers(7, size=len(y))} if dated else {"Sucursal": 100 + unit}
        return pd.DataFrame({"p": new, "old": old, "y": y, **mark})

    baselines = {"old": {"column": "old", "threshold": 0.72}}
    return World(rows(40, 200), _config({"column": "p", "threshold": 0.72}, baselines=baselines), rows(10_000, 10))


def costs_by_row(rng, skill=1.0):
    """Return scored cases in which a miss costs the row's `value`."""
    table, future = (
        scored_cases(rng, n, skill).assign(value=rng.lognormal(2.7, 1.2, n).round(2)) for n in (4000, 5 * FUTURE_ROWS)
    )
    return World(table, _config({"column": "p"}, costs={"false_positive": 5, "false_negative": "value"}), future)


def daily_calls(rng, skill=1.5):
    """Return 30 scored cases a day, of which at most two may be flagged."""
    table = scored_cases(rng, 3000, skill).assign(day=_START + np.arange(3000) // 30)
    limits = {"flagged": {"count": 2, "per": "day"}, "batch": {"column": "day", "every": "day"}}
    return World(table, _config({"column": "p"}, limits=limits, volume={"count": 30, "per": "day"}))


def missing_scores(rng, skill=1.5):
    """Return cases of which 35% have no score."""
    table, future = scored_cases(rng, 4000, skill), scored_cases(rng, 5 * FUTURE_ROWS, skill)
    table["p"] = table["p"].mask(rng.random(4000) < 0.35)
    return World(table, _config({"column": "p"}, volume={"count": 1000, "per": "day"}), future)


def fitted_estimator(rng, skill=0.0):
    """Return a fitted estimator that relies on `a`. Without `skill`, the signal has moved to `b`."""
    old, table, future = random_cases(rng, 2000, 1.5), random_cases(rng, 2000, 1.5), random_cases(rng, FUTURE_ROWS, 1.5)
    if not skill:
        table, future = (rows.rename(columns={"a": "b", "b": "a"}) for rows in (table, future))
    return World(table, _config(LogisticRegression().fit(old[_FEATURES], old["y"])), future)


def saved_model(rng, skill=0.3, on=0, column=False, model=_FOREST):
    """Return a model fitted on the table itself, or `on` so many other rows. With `column`, only its scores."""
    table = random_cases(rng, 1500, skill)
    seen = random_cases(rng, on, skill) if on else table
    fitted = model(random_state=0).fit(seen[_FEATURES], seen["y"])
    if column:
        return World(table.assign(p=fitted.predict_proba(table[_FEATURES])[:, 1]), _config({"column": "p"}))
    return World(table, _config(fitted))


def underconfident_scores(rng):
    """Return the honest scores of a model whose training was stopped far too early."""
    return saved_model(rng, 4, 5000, True, partial(GradientBoostingClassifier, n_estimators=10, learning_rate=0.05))


def forest_with_noise_columns(rng):
    """Return the honest scores of a forest that 60 columns of noise made underconfident."""
    seen, table = (
        random_cases(rng, n, 4).join(pd.DataFrame(rng.normal(size=(n, 60))).add_prefix("n")) for n in (1500, 1000)
    )
    fitted = RandomForestClassifier(30, min_samples_leaf=5, random_state=0).fit(seen.drop(columns="y"), seen["y"])
    return World(table.assign(p=fitted.predict_proba(table.drop(columns="y"))[:, 1]), _config({"column": "p"}))


def fee_filled_in_later(rng, fill=np.nan):
    """Return a leak: `fee` has a value for 30% of the positives, and is `fill` for all other rows."""
    table = random_cases(rng, 2000, 0)
    known = (table["y"] == 1) & (rng.random(2000) < 0.3)
    return World(table.assign(fee=np.where(known, rng.gamma(2, 20, 2000).round(2), fill)), _config(LOGISTIC))


def pure_tail(rng):
    """Return an honest feature so strong that its tail holds one class only."""
    return World(random_cases(rng, 6000, 3.5), _config(LOGISTIC))


def slow_labels(rng, typical=False):
    """Return loans whose default is known at once, and whose repayment is known after 90 days.

    If `typical`, the last 30 days are pending instead, and a tenth of the outcomes are lost at random.
    """
    table, age = scored_cases(rng, 5000), rng.integers(400, size=5000)
    known = (rng.random(5000) > 0.1) & (age >= 30) if typical else (table["y"] == 1) | (age >= 90)
    granted = _START + (400 - age).astype("timedelta64[D]")
    return World(table.assign(y=table["y"].where(known), granted=granted), _config({"column": "p"}))


def reversed_scorecard(rng):
    """Return a baseline whose `points` fall as the risk rises, although the config does not say so."""
    table = scored_cases(rng, 2000)
    table = table.assign(points=(700 - 300 * table["p"]).round(), p=expit(rng.normal(size=2000) + 0.8 * table["y"]))
    return World(table, _config({"column": "p"}, baselines={"card": {"column": "points"}}))


def model_in_use(rng, works=0.7):
    """Return outcomes after acting on scores of 0.2 or more, which prevented the share `works` of those positives."""
    table = scored_cases(rng, 8000)
    table["y"] *= ~((table["p"] >= 0.2) & (rng.random(8000) < works))
    return World(table, _config({"column": "p", "threshold": 0.2}))


def approved_loans(rng, overrides=0.0, cut=0.25):
    """Return only the loans scored below `cut`, and the share `overrides` of the others."""
    table = scored_cases(rng, 6000)
    table = table[(table["p"] < cut) | (rng.random(6000) < overrides)]
    baselines = {"live": {"column": "p", "threshold": 0.25 if cut < 1 else 0.8}}
    return World(table, {"costs": COSTS, "incumbent": "live", "baselines": baselines})


def birth_dates(rng, header="DOB"):
    """Return a table whose only date is a birth date, which is a feature and not the time of the row."""
    days = rng.integers(18 * 365, 75 * 365, size=2500)
    table = random_cases(rng, 2500, 0.5, (days.mean() - days) / 4000)
    return World(table.assign(**{header: _START - days}), _config(LOGISTIC))


def many_postcodes(rng, header="codi_postal", names=lambda k: f"08{k:03}x"):
    """Return a feature with 150 values, which is a category and not a customer's identifier."""
    place = rng.integers(150, size=3000)
    table = random_cases(rng, 3000, 0.7, rng.normal(0, 1.2, 150)[place])
    return World(table.assign(**{header: list(map(names, place))}), _config(LOGISTIC))


def repeating_integers(rng):
    """Return whole numbers that repeat, and columns that follow from them."""
    table, age = random_cases(rng, 3000, 1.2), rng.integers(18, 90, size=3000)
    more = {"age": age, "squared": age**2, "band": age // 10, "spent": rng.lognormal(5, 1, 3000).round()}
    return World(table.assign(**more), _config(LOGISTIC))


def years_built(rng):
    """Return a year that is a feature, such as that in which a house was built, under a header that says nothing."""
    year = rng.integers(1930, 2020, size=2500)
    return World(random_cases(rng, 2500, 0.5, (1975 - year) / 20).assign(k=year), _config(TREES))


def _experiment(table, **more):
    costs, rule = {"action": 1, "outcome": -60}, {"rule": "a > 0"}
    return World(table, {"kind": "experiment", "acted": "sent", "costs": costs, "models": {"m": rule}, **more})


def experiment_by_town(rng):
    """Return an experiment with no effect, in which whole towns were randomised."""
    town = rng.integers(30, size=4500)
    table = random_cases(rng, 4500, 0.5, rng.normal(1, 0.6, 30)[town])
    return _experiment(table.assign(town=[f"town {k}" for k in town], sent=rng.permutation(30)[town] % 2))


def experiment_with_clicks(rng):
    """Return an experiment in which `sent` raises `clicked` by 5 points, and 60% of those who click buy."""
    table = random_cases(rng, 2000, 0).assign(sent=rng.integers(2, size=2000))
    clicked = rng.random(2000) < 0.25 + 0.05 * table["sent"]
    return _experiment(table.assign(clicked=clicked.astype(int), y=(clicked & (rng.random(2000) < 0.6)).astype(int)))


def experiment_rolled_out(rng):
    """Return an experiment with no effect, whose treated share and base rate both rose on day 30."""
    day = rng.integers(60, size=5000)
    table = random_cases(rng, 5000, 0, 1.0 * (day >= 30)).assign(on=_START + day)
    return _experiment(table.assign(sent=(rng.random(5000) < np.where(day >= 30, 0.5, 0.2)).astype(int)))


def _forecast(table, **more):
    keys = {"kind": "forecast", "time": "week", "horizon": 8, "costs": {"over": 1, "under": 1}}
    return World(table.assign(week=np.arange(len(table))), keys | {"models": {"m": {"column": "f"}}, **more})


def forecast_with_one_peak(rng):
    """Return a weekly series and a nearly perfect forecast `f`, which also foresees one huge peak."""
    mean = 200 + 9 * rng.normal(size=160) + 400 * (np.arange(160) == 155)
    return _forecast(pd.DataFrame({"y": rng.normal(mean, 3), "f": mean}), validation={"test_windows": 6, "folds": 0})


def erratic_forecast(rng, lead=1.0, sudden=False, **more):
    """Return a forecast `f` whose error swings between windows, around that of `old` divided by `lead`."""
    y = rng.normal(500, 60, 200)
    size = np.where(rng.random(25) < 0.1, 4, 2 / 3) if sudden else rng.lognormal(-0.405, 0.9, 25)
    table = pd.DataFrame({"y": y, "f": rng.normal(y, 5 / lead * size.repeat(8)), "old": rng.normal(y, 5)})
    return _forecast(table, baselines={"old": {"column": "old"}}, **more)
