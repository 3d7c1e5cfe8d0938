"""The bundled example: a shop's returns, its weekly demand and a campaign."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from report.runtime import bundled

_CATEGORIES = {"fashion": 1.1, "shoes": 0.9, "electronics": 0.0, "home": -0.3, "books": -1.0}
_RETURN_RATE = 0.164


def demo_config(folder: Path, language: str = "en") -> Path:
    """Write the example's data and config into `folder`, and return the config's path."""
    shutil.copyfile(bundled("assets") / "demo" / "demand.csv", folder / "demand.csv")
    config = (bundled("assets") / "demo" / "demo.toml").read_text("utf-8")
    (folder / "demo.toml").write_text(config.replace('language = "en"', f'language = "{language}"'), "utf-8")
    orders().to_csv(folder / "orders.csv", index=False, lineterminator="\n")
    campaign().to_csv(folder / "campaign.csv", index=False, lineterminator="\n")
    return folder / "demo.toml"


def orders(count: int = 3000, seed: int = 0) -> pd.DataFrame:
    """Made-up orders with gaps, categories, and customers who come back and have habits of their own."""
    rng = np.random.default_rng(seed)
    customers = count * 2 // 3
    customer = rng.integers(customers, size=count)
    habit = rng.normal(size=customers)
    table = pd.DataFrame(
        {
            "order_id": [f"A{number:05d}" for number in range(1, count + 1)],
            "customer_id": [f"C{number:04d}" for number in customer],
            "region": rng.choice(["north", "south", "east", "west"], customers, p=[0.35, 0.3, 0.2, 0.15])[customer],
            "age": rng.integers(18, 80, customers)[customer],
            "past_returns": rng.poisson(0.5 * np.exp(0.8 * habit))[customer],
            "amount": rng.lognormal(4.7, 0.75, count).round(2),
            "items": 1 + rng.poisson(1.4, count),
            "discount": rng.choice([0, 0.1, 0.2, 0.3, 0.5], count, p=[0.45, 0.2, 0.15, 0.12, 0.08]),
            "category": rng.choice(list(_CATEGORIES), count, p=[0.3, 0.15, 0.2, 0.2, 0.15]),
            "payment": rng.choice(["card", "wallet", "on delivery"], count, p=[0.6, 0.25, 0.15]),
            "delivery_days": 1 + rng.poisson(2.5, count),
        }
    )
    urge = (
        0.4 * habit[customer]
        + 0.6 * table["past_returns"].clip(upper=4)
        + 0.9 * np.log(table["amount"])
        + 3.0 * table["discount"]
        + table["category"].map(_CATEGORIES)
        + 0.3 * table["items"]
        + 0.7 * (table["payment"] == "on delivery")
        + 0.2 * table["delivery_days"]
        + rng.logistic(size=count)
    )
    table["returned"] = np.where(urge > urge.quantile(1 - _RETURN_RATE), "yes", "no")
    for name, share in {"age": 0.08, "payment": 0.04, "delivery_days": 0.05}.items():
        table[name] = table[name].convert_dtypes().mask(rng.random(count) < share)
    return table


def campaign(count: int = 12_000, seed: int = 0) -> pd.DataFrame:
    """Made-up customers, half of whom got a voucher. It sways those who have lately drifted away, and nobody else."""
    rng = np.random.default_rng(seed)
    idle, voucher = rng.integers(1, 25, count), rng.random(count) < 0.5
    buys = rng.random(count) < 0.45 * np.exp(-idle / 8) + 0.16 * voucher * (idle > 4) * (idle <= 12)
    return pd.DataFrame(
        {
            "months_idle": idle,
            "channel": rng.choice(["web", "shop"], count),
            "voucher": voucher.astype(int),
            "bought": buys.astype(int),
        }
    )
