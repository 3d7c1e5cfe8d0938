"""Tables with a target `y` and the predictions of a sound model, which a test can then distort."""

import numpy as np
import pandas as pd
from scipy.special import softmax

GRADES = ["low", "medium", "high"]


def repairs(rng, rows=1000, *, signal=0.5, noise=0.3, median=150):
    """Return lognormal amounts, with their true median `p`. `signal` and `noise` are spreads of the logarithm."""
    medians = median * np.exp(signal * rng.normal(size=rows))
    return pd.DataFrame({"y": medians * rng.lognormal(0, noise, rows), "p": medians})


def claims(rng, rows=5000, *, rate=0.3, signal=0.6, power=1.0):
    """Return counts that grow with this `power` of `years`, with `p`, the best rate for a whole year."""
    years = rng.uniform(0.05, 1, rows)
    rates = rate * np.exp(signal * rng.normal(size=rows) - signal**2 / 2)
    counts = rng.poisson(rates * years**power)
    return pd.DataFrame({"y": counts, "years": years, "p": rates * (years**power).sum() / years.sum()})


def graded(rng, rows=1000, *, separation=1.5, shares=(1 / 3, 1 / 3, 1 / 3), labels=GRADES, shift=0.0):
    """Return ordered classes, with a column `p_<label>` of probabilities for each and the likeliest `label`.

    The model sees each row `shift` grades higher than it is.
    """
    grades = np.arange(len(shares))
    codes = rng.choice(grades, rows, p=shares)
    seen = separation * (codes + shift) + rng.normal(size=rows)
    probabilities = softmax(np.log(shares) - (seen[:, None] - separation * grades) ** 2 / 2, axis=1)
    table = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in labels])
    return table.assign(y=np.array(labels)[codes], label=np.array(labels)[probabilities.argmax(axis=1)])
