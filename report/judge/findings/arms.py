"""Were an experiment's arms dealt as `probability` says?"""

import numpy as np
from scipy.special import chdtrc

from report.cases.profile import Feature
from report.choose.experiment import either
from report.judge.findings.evidence import NOT_APPLICABLE, Evidence, check, fails, warns_if
from report.measure.arrays import Array, Floats
from report.measure.evidence import LEVEL, above, bins_of
from report.measure.intervals import design_effect
from report.predictions.table import Rows
from report.results.findings import Balance, NotRandom
from report.results.verdict import Finding

_BINS = 10
# Of the smaller arm's share: the gaps that matter, in all rows and in some group of them.
_SHARE_GAP, _GROUP_GAP = 0.02, 0.05
_LEAST_VARIANCE = 5
_MOST_LISTED = 20


@check("not_random")
def not_random(evidence: Evidence) -> Finding:
    if not evidence.kind.randomised:
        return NOT_APPLICABLE
    sample = evidence.evaluation.profile.sample
    tried = either(sample.rows)
    rows = sample.rows.take(tried)
    assert rows.acted is not None
    assert rows.chance is not None
    columns = {name: Feature(values.astype(float), "number") for name, values in sample.rows.outputs.items()}
    columns |= sample.features
    surprise, variance = rows.acted - rows.chance, rows.chance * (1 - rows.chance)
    smaller, inflation = float(np.minimum(rows.chance, 1 - rows.chance).mean()), design_effect(surprise, rows.group)
    chance = 2 * above(abs(surprise.sum()) / (inflation * variance.sum()) ** 0.5)
    share_off = chance < LEVEL / 2 and abs(surprise.mean()) >= _SHARE_GAP * smaller
    surprise = surprise - variance * surprise.sum() / variance.sum()

    def is_off(codes: Array) -> bool:
        codes = np.where(np.bincount(codes, variance)[codes] < _LEAST_VARIANCE, 0, codes + 1)
        sizes, sums, variances = (np.bincount(codes, weights) for weights in (None, surprise, variance))
        used = variances >= _LEAST_VARIANCE
        statistic = float((sums[used] ** 2 / variances[used]).sum()) / inflation
        clear = used.sum() > 1 and chdtrc(used.sum() - 1, statistic) < LEVEL / 2 / len(columns)
        return bool(clear and np.abs(sums[used] / sizes[used]).max() >= _GROUP_GAP * smaller)

    found = []
    for name, column in columns.items():
        values, text = column.values[tried], column.kind == "text"
        codes = np.nan_to_num(values + 1).astype(np.intp) if text else bins_of(values, _BINS)
        found.append(Balance(name=name, difference=_difference(codes if text else values, rows), off=is_off(codes)))
    if evidence.trial.terms.probability is not None and np.ptp(rows.chance):
        off = is_off(bins_of(rows.chance, _BINS))
        found += [Balance(name="probability", difference=_difference(rows.chance, rows), off=True)] * off
    found.sort(key=lambda own: (not own.off, -abs(own.difference)))
    measured = NotRandom(
        expected=rows.chance.mean(), observed=rows.acted.mean(), share_off=share_off, columns=found[:_MOST_LISTED]
    )
    if share_off or any(own.off for own in found):
        return fails(measured, options=evidence.trial.terms.entries)
    return warns_if(False, measured)


def _difference(values: Array, rows: Rows) -> float:
    """Integers are the codes of categories."""
    assert rows.acted is not None
    assert rows.chance is not None
    known = ~np.isnan(values)
    weights: list[Floats] = [known * ~rows.acted / (1 - rows.chance), known * rows.acted / rows.chance]
    if not all(arm.any() for arm in weights):
        return 0.0
    if values.dtype.kind == "f":
        passed, acted = (np.array([np.average(values[known], weights=arm[known])]) for arm in weights)
        spread = np.array([values[known].std()])
    else:
        passed, acted = (np.bincount(values, arm) / arm.sum() for arm in weights)
        spread = np.sqrt((shares := np.bincount(values) / len(values)) * (1 - shares))
    gaps = np.divide(acted - passed, spread, out=np.zeros(len(spread)), where=spread > 0)
    return float(gaps[np.abs(gaps).argmax()])
