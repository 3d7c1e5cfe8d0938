"""Telling outcomes that have not had time to happen from a real fall in the rate of positives.

The rows are binned by their *age*, which is the time from their date to the newest one. Each bin has a number of
positives, and the number that it would have at a steady rate. Their ratio is fitted by curves that start at a *floor*
for the newest rows, and rise to 1 at an age that is called their *reach*.

- If outcomes take time, the floor is about 0: a row that has only just begun cannot be a positive yet.
- After a real fall the floor is well above 0, or the rate has levelled off at a low value that is not 0.

The best curve of each kind is found on a grid, and they are compared by their Poisson deviance. That is divided by the
dispersion, as in a quasi-likelihood test (McCullagh and Nelder, "Generalized Linear Models", 1989), so that a rate that
swings anyway needs stronger evidence. The curves and their floors are this project's own judgements, and
docs/method/simulations.md measures them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from report.stats.arrays import Array, Floats

# Most bins hold a 24th of the rows. The newest are finer, because the floor shows only there.
_BIN_QUANTILES = np.concatenate([np.array([1 / 8, 1 / 4, 1 / 2]), np.arange(1, 24)]) / 24
# A curve has a level, a floor and a reach, and one bin more is needed to judge its fit.
_N_PARAMETERS = 3
MIN_BINS = _N_PARAMETERS + 1
_N_REACHES = 60
# A curve may stay at its floor for a share of its reach before it rises. Nearly all of it makes a step.
_STEP = 0.999
_LOW_FLOORS = (0.1, 0.15, 0.2, 0.25)
_HIGH_FLOORS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# A floor of exactly 0 would be refuted by a single row with a wrong date.
_ZERO_FLOORS = (0.005, 0.03)
# The rows may end a little before the table was exported, so a steady rise need not start at 0.
_NEAR_ZERO_FLOORS = (*_ZERO_FLOORS, 0.06, 0.1, 0.15)


@dataclass(frozen=True)
class _Shape:
    """A way to rise from the floor to 1, with the floors at which it stands for each explanation."""

    flat_share: float
    """The share of the reach for which the curve stays at its floor."""
    power: float
    """The rise is straight at 1. At 3 it is steep at first, much as with an exponential delay."""
    immature_floors: tuple[float, ...]
    real_floors: tuple[float, ...]

    def rise(self, relative_ages: Floats) -> Floats:
        """Return the share of the way from the floor to 1, at ages that are divided by the reach."""
        progress = np.clip((relative_ages - self.flat_share) / (1 - self.flat_share), 0, 1)
        return np.asarray(1 - (1 - progress) ** self.power)


_SHAPES = (
    _Shape(0, 1, _NEAR_ZERO_FLOORS, _HIGH_FLOORS),
    _Shape(0, 3, _NEAR_ZERO_FLOORS, _HIGH_FLOORS),
    _Shape(0.2, 1, _ZERO_FLOORS, _HIGH_FLOORS),
    _Shape(0.5, 1, _ZERO_FLOORS, (*_LOW_FLOORS, *_HIGH_FLOORS)),
    _Shape(_STEP, 1, _ZERO_FLOORS, (*_LOW_FLOORS, *_HIGH_FLOORS)),
)


@dataclass(frozen=True)
class Slide:
    """The best curve that falls to about 0 for the newest rows, and the evidence for it as scaled deviances."""

    over_steady: float
    """How much better it fits than a steady rate."""
    over_real_fall: float
    """How much better it fits than any real fall. It is negative if one of those fits better."""
    reach: float
    """The age from which the rate is steady."""
    newest_ratio: float
    """The curve's value in the newest bin, as a share of that in the oldest."""


def bin_by_age(ages: Floats) -> Array:
    """Return each row's bin, numbered from 0 for the newest with no gaps. Rows of the same age stay together."""
    edges = np.unique(np.quantile(ages, _BIN_QUANTILES, method="lower"))
    return np.searchsorted(edges, ages)


def fit_slide(ages: Floats, n_positive: Floats, n_expected: Floats, min_dispersion: float = 1) -> Slide:
    """Return the evidence that the positives of some bins, newest first, slide towards zero as their age does.

    `n_expected` need only be proportional to the positives at a steady rate, and must be above 0. `min_dispersion` is
    the design effect of any sample weights.
    """
    reaches = np.geomspace(ages[0], 2 * ages[-1], _N_REACHES)
    relative_ages = ages / reaches[:, None]
    immature_curves = np.concatenate([_curves(shape, shape.immature_floors, relative_ages) for shape in _SHAPES])
    real_curves = np.concatenate([_curves(shape, shape.real_floors, relative_ages) for shape in _SHAPES])

    immature_deviances = _deviances(n_positive, n_expected * immature_curves)
    best = int(immature_deviances.argmin())
    immature_deviance = immature_deviances[best]
    real_deviance = _deviances(n_positive, n_expected * real_curves).min()
    steady_deviance = _deviances(n_positive, n_expected[None, :])[0]
    dispersion = max(min(immature_deviance, real_deviance) / (len(ages) - _N_PARAMETERS), min_dispersion)
    return Slide(
        over_steady=float((steady_deviance - immature_deviance) / dispersion),
        over_real_fall=float((real_deviance - immature_deviance) / dispersion),
        reach=float(reaches[best % _N_REACHES]),
        newest_ratio=float(immature_curves[best, 0] / immature_curves[best, -1]),
    )


def _curves(shape: _Shape, floors: tuple[float, ...], relative_ages: Floats) -> Floats:
    """Return a row for each floor and, within it, each reach. `relative_ages` has a row for each reach."""
    rise = shape.rise(relative_ages)
    return np.concatenate([floor + (1 - floor) * rise for floor in floors])


def _deviances(counts: Floats, curves: Floats) -> Floats:
    """Return the Poisson deviance of the counts under each row of `curves`, once that is scaled to their total."""
    fitted = curves * (counts.sum() / curves.sum(axis=1, keepdims=True))
    return np.asarray(2 * xlogy(counts, counts / fitted).sum(axis=1))
