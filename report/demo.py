"""The bundled example: a shop's returns, its weekly demand and a campaign.

The orders and the campaign are simulated. Their coefficients and shares are made up, and estimate nothing real.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from report.archive.layout import refuse_inside_build
from report.errors import InputError
from report.examples import CONFIG_NAME, as_csv, example_files
from report.portability import replace_path
from report.runtime import bundled_folder

# What each category of product adds to the log-odds of a return.
_CATEGORY_EFFECTS = {"fashion": 1.1, "shoes": 0.9, "electronics": 0.0, "home": -0.3, "books": -1.0}
_RETURN_RATE = 0.164
_MISSING_SHARES = {"age": 0.08, "payment": 0.04, "delivery_days": 0.05}


@dataclass(frozen=True)
class DemoFiles:
    """The example's files in the user's folder."""

    config: Path
    edited: list[Path]
    """The files that were there already and differ from the bundled ones."""


def write_demo_files(folder: Path, language: str = "en") -> DemoFiles:
    """Write the example's config and data into `folder`. A file that is there already is left as it is.

    Each language has its own config, so that asking for another language never means changing the user's copy.
    """
    assets = bundled_folder("assets") / "demo"
    config_name = "demo.toml" if language == "en" else f"demo-{language}.toml"
    config_text = (assets / "demo.toml").read_text("utf-8").replace('language = "en"', f'language = "{language}"')
    contents = {
        config_name: config_text.encode(),
        "orders.csv": as_csv(simulate_orders()),
        "demand.csv": (assets / "demand.csv").read_bytes(),
        "campaign.csv": as_csv(simulate_campaign()),
    }
    return DemoFiles(folder / config_name, _write_missing_files(folder, contents))


def write_example_files(folder: Path, name: str, language: str = "en") -> DemoFiles:
    """Write the config and data of one of the guides' examples into its own folder inside `folder`."""
    contents = example_files(name)
    config_name = CONFIG_NAME
    if language != "en":
        config_name = f"report-{language}.toml"
        contents[config_name] = f'language = "{language}"\n'.encode() + contents.pop(CONFIG_NAME)
    return DemoFiles(folder / name / config_name, _write_missing_files(folder / name, contents))


def _write_missing_files(folder: Path, contents: dict[str, bytes]) -> list[Path]:
    """Write the files that are not there yet, and return those that are there with another content."""
    refuse_inside_build(folder)
    edited = []
    try:
        for name, content in contents.items():
            file = folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists():
                _write_whole(file, content)
            elif file.read_bytes() != content:
                edited.append(file)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Name another folder with --output.") from None
    return edited


def _write_whole(file: Path, content: bytes) -> None:
    """Write a file under another name first, since one that was cut short would later pass for the user's edit."""
    draft = file.with_name(f".{file.name}.draft")
    draft.write_bytes(content)
    replace_path(draft, file)


def simulate_orders(n_orders: int = 3000, seed: int = 0) -> pd.DataFrame:
    """Return made-up orders, and whether each was returned.

    Like a real table, it has missing values, categories, and customers who order again and have habits of their own.
    """
    rng = np.random.default_rng(seed)
    n_customers = n_orders * 2 // 3
    customer = rng.integers(n_customers, size=n_orders)  # The index of each order's customer.
    return_habit = rng.normal(size=n_customers)
    orders = pd.DataFrame(
        {
            "order_id": [f"A{number:05d}" for number in range(1, n_orders + 1)],
            "customer_id": [f"C{number:04d}" for number in customer],
            "region": rng.choice(["north", "south", "east", "west"], n_customers, p=[0.35, 0.3, 0.2, 0.15])[customer],
            "age": rng.integers(18, 80, n_customers)[customer],
            "past_returns": rng.poisson(0.5 * np.exp(0.8 * return_habit))[customer],
            "amount": rng.lognormal(4.7, 0.75, n_orders).round(2),
            "items": 1 + rng.poisson(1.4, n_orders),
            "discount": rng.choice([0, 0.1, 0.2, 0.3, 0.5], n_orders, p=[0.45, 0.2, 0.15, 0.12, 0.08]),
            "category": rng.choice(list(_CATEGORY_EFFECTS), n_orders, p=[0.3, 0.15, 0.2, 0.2, 0.15]),
            "payment": rng.choice(["card", "wallet", "on delivery"], n_orders, p=[0.6, 0.25, 0.15]),
            "delivery_days": 1 + rng.poisson(2.5, n_orders),
        }
    )
    # The orders with the highest latent score are returned, as in a logistic regression.
    latent_score = (
        0.4 * return_habit[customer]
        + 0.6 * orders["past_returns"].clip(upper=4)
        + 0.9 * np.log(orders["amount"])
        + 3.0 * orders["discount"]
        + orders["category"].map(_CATEGORY_EFFECTS)
        + 0.3 * orders["items"]
        + 0.7 * (orders["payment"] == "on delivery")
        + 0.2 * orders["delivery_days"]
        + rng.logistic(size=n_orders)
    )
    orders["returned"] = np.where(latent_score > latent_score.quantile(1 - _RETURN_RATE), "yes", "no")
    for column, share in _MISSING_SHARES.items():
        is_missing = rng.random(n_orders) < share
        orders[column] = orders[column].convert_dtypes().mask(is_missing)
    return orders


def simulate_campaign(n_customers: int = 12_000, seed: int = 0) -> pd.DataFrame:
    """Return made-up customers, a random half of whom got a voucher, and whether each then bought.

    The voucher sways those who have been idle for 5 to 12 months, and nobody else.
    """
    rng = np.random.default_rng(seed)
    months_idle = rng.integers(1, 25, n_customers)
    got_voucher = rng.random(n_customers) < 0.5
    can_be_swayed = (months_idle > 4) & (months_idle <= 12)
    purchase_probability = 0.45 * np.exp(-months_idle / 8) + 0.16 * (got_voucher & can_be_swayed)
    bought = rng.random(n_customers) < purchase_probability
    return pd.DataFrame(
        {
            "months_idle": months_idle,
            "channel": rng.choice(["web", "shop"], n_customers),
            "voucher": got_voucher.astype(int),
            "bought": bought.astype(int),
        }
    )
