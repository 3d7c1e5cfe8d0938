"""Quantile forecasts: how well each level held, and what ordering at the right one would cost."""

import numpy as np
from scipy.special import ndtri

from report.choose import numbers
from report.judge.trial import Trial
from report.measure.arrays import CURVE_POINTS, Floats, listed
from report.measure.intervals import design_effect, rate
from report.measure.ledger import saving
from report.predictions.moments import moment
from report.predictions.table import Rows, quantile_key
from report.results.base import Figure
from report.results.numbers import Fan
from report.results.option import Ordering, Quantile


def _given(trial: Trial, name: str, rows: Rows) -> dict[float, Floats]:
    entry = trial.terms.entries.get(name)
    return {level: rows.quantiles[quantile_key(name, level)] for level in (entry.levels if entry else ())}


def by_level(trial: Trial, name: str) -> list[Quantile]:
    """Each on the test rows that have it."""
    rows, found = trial.test, []
    clusters = trial.chance.clusters if rows.window is None else rows.window
    for level, values in _given(trial, name, rows).items():
        known = ~np.isnan(values)
        short = (rows.truth - values)[known]
        held = (short <= 0).astype(float)
        inflation = design_effect(held, None if clusters is None else clusters[known])
        losses = np.maximum(level * short, (level - 1) * short)
        pinball = Figure(value=losses.mean()) if len(short) else Figure(value=None, reason="no_rows")
        found.append(
            Quantile(level=level, pinball=pinball, below=rate(held.sum(), len(held), "no_rows", inflation=inflation))
        )
    return found


def ordering(trial: Trial, name: str) -> Ordering | None:
    """Between two levels a quantile is read off as if the errors were normal. A row without any keeps its number."""
    rows, terms, given = trial.test, trial.terms, _given(trial, name, trial.test)
    if not given or not terms.priced or terms.costs.formula:
        return None
    (over, under), levels, plain = numbers.sides(rows, terms), np.array(list(given)), trial.ledger(name)
    wanted = np.divide(under, over + under, out=np.full(len(rows), 0.5), where=over + under > 0)
    place = np.interp(ndtri(wanted.clip(levels[0], levels[-1])), ndtri(levels), np.arange(len(levels)))
    weights = [np.maximum(1 - np.abs(place - k), 0) for k in range(len(levels))]
    orders = np.sum([np.where(w > 0, w * values, 0) for w, values in zip(weights, given.values(), strict=True)], axis=0)
    own = numbers.price(np.where(np.isnan(orders), plain.decided, orders), rows, terms)
    against = trial.cheapest(trial.rivals(name), with_margin=True)
    return Ordering(
        level=wanted.mean(),
        within=levels[0] - 1e-9 <= wanted.min() and wanted.max() <= levels[-1] + 1e-9,
        cost=Figure(value=own.total),
        gain=saving(own, plain, trial.chance),
        against=against,
        saving=saving(own, trial.ledger(against, with_margin=True), trial.chance),
    )


def fan(trial: Trial) -> Fan | None:
    rows, names = trial.test, trial.setting.series_names
    if not _given(trial, trial.subject, rows) or rows.series is None or rows.place is None or rows.time is None:
        return None
    largest = int(np.bincount(rows.series, np.abs(rows.truth) + 1e-300).argmax())
    # Backwards, so that of windows that overlap the latest is taken.
    own = np.flatnonzero(rows.series == largest)[::-1]
    shown = own[np.unique(rows.place[own], return_index=True)[1]][-CURVE_POINTS:]
    return Fan(
        series=names[largest] if names else "",
        time=[moment(time) for time in rows.time[shown]],
        truth=listed(rows.truth[shown]),
        predicted=listed(trial.ledger(trial.subject).decided[shown]),
        quantiles=[listed(values[shown]) for values in _given(trial, trial.subject, rows).values()],
    )
