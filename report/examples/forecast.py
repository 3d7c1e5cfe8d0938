"""Four years of weekly sales in three stores, and a backtest of the last year."""

import numpy as np
import pandas as pd

from report.examples import as_csv

_WEEKS = pd.date_range("2022-07-04", periods=208, freq="7D")
_STORE_LEVELS = {"centre": 420, "harbour": 300, "station": 240}
_HORIZON = 4
_N_BACKTEST_WEEKS = 52


def make_files() -> dict[str, bytes]:
    """Return sales.csv and backtest.csv."""
    rng = np.random.default_rng(0)
    sales = pd.concat([_simulate_store(store, level, rng) for store, level in _STORE_LEVELS.items()])
    backtest = _simulate_backtest(sales, rng)
    return {"sales.csv": as_csv(sales.drop(columns="expected")), "backtest.csv": as_csv(backtest)}


def _simulate_store(store: str, level: float, rng: np.random.Generator) -> pd.DataFrame:
    """Return one store's sales and their expected values, which have a trend, a yearly wave and promotions."""
    week_number = np.arange(len(_WEEKS))
    promotion = rng.binomial(1, 0.2, len(_WEEKS))
    expected = level + 0.3 * week_number + 60 * np.sin(2 * np.pi * week_number / 52) + 90 * promotion
    units = rng.normal(expected, 15).round().astype(int)
    return pd.DataFrame({"week": _WEEKS, "store": store, "promotion": promotion, "units": units, "expected": expected})


def _simulate_backtest(sales: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return forecasts of the latest weeks, made once in each horizon, that are near the expected values."""
    first_week = _WEEKS[-_N_BACKTEST_WEEKS]
    latest = sales[sales["week"] >= first_week]
    weeks_ahead = (latest["week"] - first_week).dt.days // 7 % _HORIZON + 1
    return pd.DataFrame(
        {
            "cutoff": latest["week"] - pd.to_timedelta(7 * weeks_ahead, unit="D"),
            "week": latest["week"],
            "store": latest["store"],
            "forecast": rng.normal(latest["expected"], 10).round(1),
        }
    )
