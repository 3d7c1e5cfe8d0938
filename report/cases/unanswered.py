"""Are the rows on which a model gives no answer harder than the rest? Then leaving them out flatters it."""

import numpy as np

from report.measure.arrays import Array, Floats, lacking
from report.measure.evidence import LEVEL, above
from report.predictions.table import Rows, Terms

_TIMES_THE_REST = 1.25


def harder(rows: Rows, terms: Terms, kept: Array) -> float | None:
    """How many times as much a constant, or an option that does answer, errs on them. None unless that is clear."""
    gaps = [lacking(output) for name, output in rows.outputs.items() if not terms.fallback(name)]
    dropped = ~kept & ~lacking(rows.truth) & np.any(gaps, axis=0)
    if np.count_nonzero(dropped) < 2 or not kept.any():
        return None
    usual = np.bincount(rows.truth[kept]).argmax() if terms.classes else np.median(rows.truth[kept])
    errors = [_errors(np.broadcast_to(usual, len(rows)), rows, terms)]
    for name, output in rows.outputs.items():
        if terms.entries[name].output != "score" and not lacking(output)[dropped | kept].any():
            errors.append(_errors(output, rows, terms))
    ratios = []
    for own, rest in ((error[dropped], error[kept]) for error in errors):
        spread = np.sqrt(max(own.var(), rest.var()) * (1 / len(own) + 1 / len(rest)))
        clear = not spread or above(float((own.mean() - rest.mean()) / spread)) < LEVEL / len(errors)
        if clear and own.mean() >= _TIMES_THE_REST * rest.mean() > 0:
            ratios.append(float(own.mean() / rest.mean()))
    return max(ratios, default=None)


def _errors(output: Array, rows: Rows, terms: Terms) -> Floats:
    if len(terms.classes) > 2:
        output = output.argmax(axis=1) if output.ndim > 1 else output
        return np.asarray(output != rows.truth, dtype=float)
    return np.asarray(np.abs(output - rows.truth.astype(float)))
