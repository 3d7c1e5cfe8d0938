"""Finding a numbered period that is the rows' time, where neither its values nor its header make that plain.

A model also does worse beyond the range of an ordinary quantity, such as age, so a drop alone proves nothing. The rows
must also come in the order of the number, as they do when they are recorded period by period. If it orders
many separate histories, and other columns drift with it, as prices do, then it is plainly the time and needs no drop.
"""

from collections.abc import Collection

import numpy as np

from report.dataset import quick_model
from report.dataset.candidates import RepeatingCode, as_repeating_code, row_order, time_format
from report.dataset.search import MAX_MEASURED, MAX_P_VALUE, MIN_ROUGHNESS, Search, alike_evidence, drop_evidence
from report.results.method import SplitEvidence
from report.stats.arrays import sample_indices
from report.stats.clustering import measure_clustering

# These are judgements. A table that is sorted by fewer numbers is more likely sorted by a grade or a dose.
_MIN_PERIODS = 12
_MIN_DROP_SHARE = 0.2
# A table that is sorted by region and then by age has a few runs. One with each customer's history has many.
_MIN_HISTORIES = 50


def measure_periods(search: Search, not_times: Collection[str], *, has_groups: bool) -> list[SplitEvidence]:
    """Return the evidence on the columns that may number periods, the likeliest first. Only that one can be taken.

    If the table `has_groups`, a number that starts again in each of them is more likely to count visits than to be a
    calendar, and is left alone.
    """
    allowed_orders = ("sorted",) if has_groups else ("sorted", "in_runs")
    screened = []
    for name, column in search.columns.items():
        if name in not_times or column.dtype.kind != "f" or row_order(column.to_numpy()) not in allowed_orders:
            continue
        code = as_repeating_code(name, column, min_values=_MIN_PERIODS, searched_share=search.searched_share)
        if code is None or not code.may_be_quantity or column.hasnans or time_format(column) != "periods":
            continue
        values = search.outcome if search.fits_models else search.saving_stand_ins
        screened.append((code, quick_model.strongest_clustering(values, code.codes)))
    screened.sort(key=lambda pair: -pair[1].correlation)

    evidence = []
    for code, clustering in screened[:MAX_MEASURED]:
        if _orders_many_histories(search, code):
            evidence.append(SplitEvidence(key="time", column=code.name, reason="periods"))
        elif search.fits_models:
            evidence.append(_measure_drop(search, code))
        elif clustering.roughness < MIN_ROUGHNESS:
            evidence.append(alike_evidence("time", code.name, clustering))
    evidence.sort(key=lambda candidate: not candidate.taken)
    return [*evidence[:1], *(candidate.replace(taken=False) for candidate in evidence[1:])]


def _orders_many_histories(search: Search, code: RepeatingCode) -> bool:
    """Return whether the number rises in many runs of rows, and some feature changes smoothly with it.

    The runs must differ. If each has every value, they may as well be the doses or the ages of a grid.
    """
    steps = np.diff(code.codes)
    n_runs = min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0))
    if n_runs < _MIN_HISTORIES or code.is_collected_by_value:
        return False
    for name in search.feature_names:
        column = search.columns[name]
        if name != code.name and column.dtype.kind == "f":
            clustering = measure_clustering(np.asarray(column.rank(pct=True).fillna(0.5), float), code.codes)
            if clustering.p_value < MAX_P_VALUE and clustering.roughness < MIN_ROUGHNESS:
                return True
    return False


def _measure_drop(search: Search, code: RepeatingCode) -> SplitEvidence:
    names = [name for name in search.feature_names if name != code.name]
    rows = sample_indices(len(code.codes), quick_model.MAX_ROWS, seed=0)
    scores = search.score(quick_model.score_time_split, names, code.codes, rows)
    # The errors of consecutive periods are alike. Those of consecutively numbered groups are not.
    drifts = scores.residuals.p_value < MAX_P_VALUE and scores.residuals.roughness < MIN_ROUGHNESS
    return drop_evidence("time", code.name, scores, taken=drifts and scores.drops_by(_MIN_DROP_SHARE))
