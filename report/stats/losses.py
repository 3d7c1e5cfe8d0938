"""Loss functions for predictions that are used as they are, such as prices.

Each deviance is least at the true mean, and the pinball loss at a quantile.

References
----------
Jørgensen, B. (1997). The Theory of Dispersion Models.
"""

import numpy as np
from scipy.special import xlogy

from report.results import Loss
from report.stats.arrays import Array, Floats
from report.stats.ranking import log_losses

_TWEEDIE_POWERS = {"squared": 0.0, "brier": 0.0, "poisson": 1.0, "gamma": 2.0}


def tweedie_power(loss: Loss) -> float | None:
    """Return the loss's power in the Tweedie family, or None for the log loss. A number is itself a power."""
    return _TWEEDIE_POWERS.get(loss) if isinstance(loss, str) else loss


def deviance(loss: Loss, truth: Array, predicted: Floats) -> Floats:
    """Return each row's Tweedie deviance (Jørgensen, 1997), or its log loss.

    The means of these are scikit-learn's `mean_tweedie_deviance` and `log_loss`.

    >>> deviance("poisson", np.array([0.0, 2.0]), np.array([0.5, 2.0])).tolist()
    [1.0, 0.0]
    """
    power = tweedie_power(loss)
    y = truth.astype(float)
    if power is None:
        return log_losses(np.where(y == 1, predicted, 1 - predicted))
    if power == 0:
        return np.asarray((y - predicted) ** 2)
    if power == 1:
        return np.asarray(2 * (xlogy(y, y / predicted) - y + predicted))
    if power == 2:
        return np.asarray(2 * (np.log(predicted / y) + y / predicted - 1))
    half_deviance = (
        y ** (2 - power) / ((1 - power) * (2 - power))
        - y * predicted ** (1 - power) / (1 - power)
        + predicted ** (2 - power) / (2 - power)
    )
    return np.asarray(2 * half_deviance)


def find_invalid_predictions(loss: Loss, predicted: Array) -> tuple[Array, str]:
    """Return a mask of the predictions for which the loss is undefined, and the words for what they must be."""
    if loss in ("log", "brier"):
        return (predicted < 0) | (predicted > 1), "a probability, from 0 to 1"
    if tweedie_power(loss):
        return predicted <= 0, "above 0"
    return np.zeros(np.shape(predicted), dtype=bool), "above 0"  # The squared loss takes any number.


def pinball_losses(shortfalls: Floats, level: float) -> Floats:
    """Return each row's loss for a predicted quantile at this level. A shortfall is true minus predicted."""
    return np.maximum(level * shortfalls, (level - 1) * shortfalls)
