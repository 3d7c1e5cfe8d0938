"""A metric, a check and an exhibit for the study of returns."""

from matplotlib.figure import Figure
from sklearn.metrics import fbeta_score

import report


def f2(y_true, y_pred, sample_weight=None):
    """Return the F-score that favours recall over precision."""
    return fbeta_score(y_true, y_pred, beta=2, sample_weight=sample_weight)


def enough_large_orders(rows):
    """Warn if the test says little about large orders."""
    n_large = (rows["amount"] > 500).sum()
    if n_large < 100:
        return report.Problem(f"Only {n_large} orders over €500 were tested.")
    return None


def scores_by_amount(rows):
    """Scores against the order's amount"""
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    axes.hexbin(rows["amount"], rows["score"], gridsize=(40, 10), mincnt=1, cmap="Blues")
    axes.set(xlabel="Amount (€)", ylabel="Score")
    return figure
