"""A caterer's bookings, and an insurer's motor policies."""

import numpy as np
import pandas as pd

from report.examples import as_csv

_N_BOOKINGS = 1500
_N_POLICIES = 20_000
# The portions that each kind of meal adds to a booking.
_MEAL_EFFECTS = {"breakfast": -12, "lunch": 0, "dinner": 10}
_MEAN_CLAIM = 1500


def make_files() -> dict[str, bytes]:
    """Return bookings.csv and policies.csv."""
    return {"bookings.csv": as_csv(_simulate_bookings()), "policies.csv": as_csv(_simulate_policies())}


def _simulate_bookings() -> pd.DataFrame:
    """Return bookings, and the portions that their guests asked for."""
    rng = np.random.default_rng(0)
    guests = rng.integers(40, 200, _N_BOOKINGS)
    bookings = pd.DataFrame(
        {
            "guests": guests,
            "children": rng.binomial(guests, rng.uniform(0, 0.4, _N_BOOKINGS)),
            "meal": rng.choice(list(_MEAL_EFFECTS), _N_BOOKINGS),
        }
    )
    expected = guests - 0.5 * bookings["children"] + bookings["meal"].map(_MEAL_EFFECTS)
    bookings["portions"] = rng.normal(expected, 7).round().astype(int)
    return bookings


def _simulate_policies() -> pd.DataFrame:
    """Return policies with their claims and two tariffs. Only the proposed tariff knows the second risk factor."""
    rng = np.random.default_rng(0)
    years = rng.uniform(0.2, 1, _N_POLICIES).round(2)
    known_factor = rng.lognormal(0, 0.4, _N_POLICIES)
    new_factor = rng.lognormal(0, 0.6, _N_POLICIES)
    claims_per_year = 0.15 * known_factor * new_factor
    n_claims = rng.poisson(claims_per_year * years)
    proposed_rate = _MEAN_CLAIM * claims_per_year
    return pd.DataFrame(
        {
            "years": years,
            "claim_amount": rng.gamma(2 * n_claims, _MEAN_CLAIM / 2).round(),
            "current_rate": (proposed_rate / new_factor * new_factor.mean()).round(2),
            "proposed_rate": proposed_rate.round(2),
        }
    )
