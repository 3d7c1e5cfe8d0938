"""Do the test rows, or the latest period, differ from the rows before them?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from report.cases.profile import Sample
from report.judge.findings.evidence import NOT_APPLICABLE, Evidence, warns_if
from report.measure.arrays import Array
from report.measure.evidence import LEVEL, bins_of, shift
from report.results.verdict import Finding

_BINS = 10
_PSI = 0.1
# The index hardly moves when a rare class doubles, though the costs do.
_CHANGE_IN_RATE = 0.25
_MOST_NAMED = 10


def drift(evidence: Evidence) -> Finding:
    contrasts = evidence.evaluation.profile.contrasts
    if not contrasts:
        return NOT_APPLICABLE
    two_classes = evidence.study.kind == "two_classes"
    measured = {key: list(_shifts(*sides, two_classes=two_classes)) for key, sides in contrasts.items()}
    level = LEVEL / sum(map(len, measured.values()))
    for between in sorted(measured, key=lambda key: key != "period"):
        if moved := [found for found, chance in measured[between] if chance < level and _matters(found)]:
            moved.sort(key=lambda found: (found["role"] != "target", -found["psi"]))
            return warns_if(True, between=between, count=len(moved), columns=moved[:_MOST_NAMED])
    between = "period" if "period" in measured else "test"
    return warns_if(False, between=between, psi=max(found["psi"] for found, _ in measured[between]))


def _matters(found: dict[str, Any]) -> bool:
    if "before" not in found:
        return bool(found["psi"] >= _PSI)
    before, after = found["before"], found["after"]
    return bool(found["psi"] >= _PSI or abs(after - before) >= _CHANGE_IN_RATE * min(before, 1 - before))


def _shifts(before: Sample, after: Sample, *, two_classes: bool) -> Iterator[tuple[dict[str, Any], float]]:
    # A feature may be the same throughout a group, which then counts as one row.
    groups = [np.bincount(side.rows.group) for side in (before, after) if side.rows.group is not None]
    inflation = max((float(sizes @ sizes / sizes.sum()) for sizes in groups), default=1.0)

    def compared(role: str, name: str, old: Array, new: Array, *, coded: bool = False) -> tuple[dict[str, Any], float]:
        both = np.concatenate([old, new])
        both = both.argmax(axis=1) if both.ndim == 2 else both
        codes = np.nan_to_num(both + 1.0).astype(np.intp) if coded or both.dtype.kind != "f" else bins_of(both, _BINS)
        psi, chance = shift(codes[: len(old)], codes[len(old) :], inflation=inflation)
        return {"role": role, "name": name, "psi": psi}, chance

    target, chance = compared("target", "", before.rows.truth, after.rows.truth)
    rates = {"before": float(before.rows.truth.mean()), "after": float(after.rows.truth.mean())}
    yield target | rates if two_classes else target, chance
    for name, output in before.rows.outputs.items():
        yield compared("score", name, output, after.rows.outputs[name])
    for name, feature in before.features.items():
        if feature.kind != "date":
            yield compared("feature", name, feature.values, after.features[name].values, coded=feature.kind == "text")
