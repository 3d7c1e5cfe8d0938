"""Do the test rows, or the latest period, differ from the rows before them?"""

from collections.abc import Iterator

import numpy as np

from report.cases.profile import Sample
from report.judge.findings.evidence import NOT_APPLICABLE, Evidence, check, warns_if
from report.measure.arrays import Array, lacking
from report.measure.evidence import LEVEL, bins_of, shift
from report.results.findings import (
    Drift,
    ShiftedColumn,
)
from report.results.verdict import Finding

_BINS = 10
_PSI = 0.1
# The index hardly moves when a rare class doubles, though the costs do.
_CHANGE_IN_RATE = 0.25
_MOST_NAMED = 10


@check("drift")
def drift(evidence: Evidence) -> Finding:
    contrasts = evidence.evaluation.profile.contrasts
    if not contrasts:
        return NOT_APPLICABLE
    has_rate = len(evidence.study.classes) == 2
    measured = {key: list(_shifts(*sides, has_rate=has_rate)) for key, sides in contrasts.items()}
    level = LEVEL / sum(map(len, measured.values()))
    for between in sorted(measured, key=lambda key: key != "period"):
        if moved := [found for found, chance in measured[between] if chance < level and _matters(found)]:
            moved.sort(key=lambda found: (found.role != "target", -found.psi))
            return warns_if(True, Drift(between=between, count=len(moved), columns=moved[:_MOST_NAMED]))
    between = "period" if "period" in measured else "test"
    return warns_if(False, Drift(between=between, psi=max(found.psi for found, _ in measured[between])))


def _matters(found: ShiftedColumn) -> bool:
    before, after = found.before, found.after
    if before is None or after is None:
        return found.psi >= _PSI
    return found.psi >= _PSI or abs(after - before) >= _CHANGE_IN_RATE * min(before, 1 - before)


def _shifts(before: Sample, after: Sample, *, has_rate: bool) -> Iterator[tuple[ShiftedColumn, float]]:
    # A feature may be the same throughout a group, which then counts as one row.
    groups = [np.bincount(side.rows.group) for side in (before, after) if side.rows.group is not None]
    inflation = max((float(sizes @ sizes / sizes.sum()) for sizes in groups), default=1.0)

    def compared(old: Array, new: Array, *, coded: bool = False) -> tuple[float, float]:
        both = np.concatenate([old, new])
        both = np.where(lacking(both), -1, both.argmax(axis=1)) if both.ndim == 2 else both
        codes = np.nan_to_num(both + 1.0).astype(np.intp) if coded or both.dtype.kind != "f" else bins_of(both, _BINS)
        return shift(codes[: len(old)], codes[len(old) :], inflation=inflation)

    old, new = before.rows.truth, after.rows.truth
    psi, chance = compared(old, new)
    if has_rate:
        yield ShiftedColumn(role="target", name="", psi=psi, before=float(old.mean()), after=float(new.mean())), chance
    else:
        yield ShiftedColumn(role="target", name="", psi=psi), chance
    for name, output in before.rows.outputs.items():
        psi, chance = compared(output, after.rows.outputs[name])
        yield ShiftedColumn(role="score", name=name, psi=psi), chance
    for name, feature in before.features.items():
        if feature.kind != "date":
            psi, chance = compared(feature.values, after.features[name].values, coded=feature.kind == "text")
            yield ShiftedColumn(role="feature", name=name, psi=psi), chance
