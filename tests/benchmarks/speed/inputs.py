"""Seeded tables and their configs. A function writes them into a folder, once, and returns the config's path."""

from string import ascii_lowercase

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit, logit, softmax

RATE = 0.16
_STUDY = '[studies.job]\nkind = "classification"\ntarget = "y"\ncosts = { false_positive = 5, false_negative = 30 }\n'
_FIVE_MODELS = """
[studies.job.models]
logistic = { estimator = "sklearn.linear_model.LogisticRegression", params = { max_iter = 1000 } }
knn = { estimator = "sklearn.neighbors.KNeighborsClassifier", params = { n_neighbors = 15 } }
tree = { estimator = "sklearn.tree.DecisionTreeClassifier", params = { max_depth = 4 } }
dummy = { estimator = "sklearn.dummy.DummyClassifier" }
forest.estimator = "sklearn.ensemble.RandomForestClassifier"
forest.params = { n_estimators = 200, min_samples_leaf = 5 }
"""


def _config(table, text):
    config = table.with_suffix(".toml")
    head, rest = text.split("\n", 1)
    config.write_text(f'{head}\ndata = "{table.name}"\n{rest}')
    return config


def raw_orders(folder, rows=3000):
    """Eight numeric columns with 5% gaps, and three of categories."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(rows, 8))
    kinds = {name: rng.integers(0, levels, rows) for name, levels in {"region": 4, "channel": 3, "goods": 8}.items()}
    urge = numbers @ np.linspace(1.1, 0, 8) ** 2 + 0.2 * kinds["goods"] + rng.logistic(size=rows)
    table = pd.DataFrame(np.where(rng.random(numbers.shape) < 0.05, np.nan, numbers)).add_prefix("x").round(4)
    table = table.assign(**{name: [f"{name}-{code}" for code in codes] for name, codes in kinds.items()})
    table.assign(y=(urge > np.quantile(urge, 1 - RATE)).astype(int)).to_csv(folder / "orders.csv", index=False)
    return _config(folder / "orders.csv", _STUDY + _FIVE_MODELS)


def raw_claims(folder, rows, seed=0):
    """Write 22 numeric columns and 7 of categories, with a target that no line separates. Return the CSV file."""
    file = folder / f"claims-{rows}-{seed}.csv"
    if not file.exists():
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(rows, 22)).round(3)).add_prefix("x")
        for number, n_levels in enumerate(range(4, 25, 3)):
            table[f"kind{number}"] = rng.choice([2 * letter for letter in ascii_lowercase[:n_levels]], rows)
        risk = expit(table["x0"] + table["x1"] * table["x2"] / 2 - 1.5)
        draft = file.with_suffix(".draft")
        table.assign(y=rng.binomial(1, risk)).to_csv(draft, index=False)
        draft.rename(file)
    return file


def wide(folder, columns, rows=3000):
    """A model that is fitted on many numeric columns, of which ten matter."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("x")
    urge = table.iloc[:, :10].sum(axis=1) / 2 + rng.logistic(size=rows)
    table.assign(y=(urge > urge.quantile(1 - RATE)).astype(int)).to_csv(file := folder / f"{columns}.csv", index=False)
    return _config(file, _STUDY + 'models.m.estimator = "sklearn.linear_model.LogisticRegression"\n')


def scores(folder, rows, models=3, segments=0, banded=False):
    """Calibrated scores. `banded` adds a cost per row, a review band and limits."""
    file, rng = folder / f"scores-{rows}-{models}-{segments}-{banded:d}.parquet", np.random.default_rng(0)

    def batch(size):
        y = (rng.random(size) < RATE).astype(np.int64)
        columns = {"y": y} | {f"segment{k}": rng.integers(0, 6, size) for k in range(segments)}
        for k, gap in enumerate(np.linspace(1.4, 0.7, models)):
            columns[f"score{k}"] = expit(logit(RATE) + gap * (rng.normal(size=size) + gap * y) - gap**2 / 2)
        return pa.table(columns | ({"amount": rng.lognormal(3, 1, size)} if banded else {}))

    if not file.exists():
        size, draft = min(rows, 1_000_000), file.with_suffix(".draft")
        with pq.ParquetWriter(draft, batch(1).schema) as writer:
            for _ in range(rows // size):
                writer.write_table(batch(size))
        draft.rename(file)
    text = _STUDY + f"segments = {[f'segment{k}' for k in range(segments)]}\n"
    if banded:
        text = text.replace("= 30", '= "10 + amount", review = 3') + "limits = { flagged = 0.3, reviewed = 0.2 }\n"
    return _config(file, text + "".join(f'models.m{k}.column = "score{k}"\n' for k in range(models)))


def listed(folder, rows, times):
    """The file of `scores`, so many times over."""
    config = scores(folder, rows)
    (parts := folder / f"scores-{rows}-times-{times}").mkdir(exist_ok=True)
    for link in (parts / f"{k}.parquet" for k in range(times)):
        link.unlink(missing_ok=True)
        link.symlink_to(config.with_suffix(".parquet"))
    (longer := parts.with_suffix(".toml")).write_text(config.read_text().replace(f"{config.stem}.parquet", parts.name))
    return longer


def classes(folder, count, rows=20_000):
    """A probability for each class, and a review."""
    rng, names = np.random.default_rng(0), [f"c{k}" for k in range(count)]
    y = rng.integers(count, size=rows)
    table = pd.DataFrame(softmax(rng.normal(size=(rows, count)) + 3 * np.eye(count)[y], axis=1), columns=names)
    table.assign(y=np.array(names)[y]).to_parquet(file := folder / f"classes-{count}.parquet")
    keys = 'kind = "classification"\ntarget = "y"\ncosts = { error = 5, review = 1 }\n'
    return _config(file, f"[studies.job]\n{keys}" + "".join(f'models.m.column.{name} = "{name}"\n' for name in names))


def series(folder, count):
    """Three years of weeks for each."""
    rng, week = np.random.default_rng(0), np.tile(np.arange(156), count)
    units = np.repeat(rng.uniform(50, 150, count), 156) + 0.2 * week + 10 * np.sin(week * 2 * np.pi / 52)
    table = pd.DataFrame({"store": np.arange(count).repeat(156), "week": week, "y": rng.normal(units, 5)})
    table.to_parquet(file := folder / f"series-{count}.parquet")
    keys = 'kind = "forecast"\ntarget = "y"\ntime = "week"\nseries = ["store"]\nseason = 52\nhorizon = 13\n'
    model = 'derive = { trend = true, fourier = 1, lags = [1, 52] }\nmodels.m.estimator = "sklearn.linear_model.Ridge"'
    return _config(file, f"[studies.job]\n{keys}{model}\n")


def sparse_sales(folder, count=10_000, days=730):
    """A till export, with no row for a day without sales, and eight fortnights of forecasts made elsewhere."""
    rng, dates = np.random.default_rng(0), pd.date_range("2025-01-01", periods=days)
    rates, names = rng.lognormal(-1.5, 1, count), pd.Index(range(count)).map("sku-{}".format)
    sold = rng.poisson(rates[:, None], (count, days))
    sku, day = np.nonzero(sold)
    pd.DataFrame({"sku": names[sku], "day": dates[day], "y": sold[sku, day]}).to_parquet(
        file := folder / "till.parquet"
    )
    sku, day = np.repeat(np.arange(count), 112), np.tile(np.arange(days - 112, days), count)
    cutoffs = dates[day - (day - days) % 14 - 1]
    forecasts = pd.DataFrame({"sku": names[sku], "day": dates[day], "cutoff": cutoffs, "m": rates[sku]})
    forecasts.to_parquet(folder / "backtest.parquet")
    keys = 'kind = "forecast"\ntarget = "y"\ntime = "day"\nseries = ["sku"]\nhorizon = 14\nmissing = "zero"\n'
    return _config(file, f'[studies.job]\n{keys}forecasts.path = "backtest.parquet"\nmodels.m.column = "m"\n')
