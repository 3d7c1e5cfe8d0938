"""Do the test rows, or the latest complete period, differ from the rows before them?"""

from collections.abc import Iterator
from typing import Literal

from report.cases.contents import contents
from report.cases.profile import Contrast, Profile
from report.judge.findings.evidence import NOT_APPLICABLE, Evidence, check, warns_if
from report.measure.evidence import LEVEL
from report.results.findings import (
    Drift,
    ShiftedColumn,
)
from report.results.profile import ColumnProfile, Contents
from report.results.verdict import Finding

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
    measured = {key: list(_shifts(sides, has_rate=has_rate)) for key, sides in contrasts.items()}
    level = _level(contrasts)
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


def _shifts(contrast: Contrast, *, has_rate: bool) -> Iterator[tuple[ShiftedColumn, float]]:
    before, after = contrast.before.rows, contrast.after.rows
    psi, chance = contrast.compared(before.truth, after.truth)
    if has_rate:
        old, new = float(before.truth.mean()), float(after.truth.mean())
        yield ShiftedColumn(role="target", name="", psi=psi, before=old, after=new), chance
    else:
        yield ShiftedColumn(role="target", name="", psi=psi), chance
    for name, output in before.outputs.items():
        psi, chance = contrast.compared(output, after.outputs[name])
        yield ShiftedColumn(role="score", name=name, psi=psi), chance
    for name, (psi, chance) in contrast.features.items():
        yield ShiftedColumn(role="feature", name=name, psi=psi), chance


def _level(contrasts: dict[str, Contrast]) -> float:
    return LEVEL / sum(1 + len(own.before.rows.outputs) + len(own.features) for own in contrasts.values())


def between_of(profile: Profile) -> Literal["period", "test"] | None:
    return "period" if "period" in profile.contrasts else "test" if profile.contrasts else None


def with_shifts(profile: Profile) -> dict[str, ColumnProfile]:
    """The profile of each feature. It has moved where `drift` would name it."""
    columns, between = dict(profile.columns), between_of(profile)
    if between is None:
        return columns
    contrast, level = profile.contrasts[between], _level(profile.contrasts)
    for name, (psi, chance) in contrast.features.items():
        moved = chance < level and psi >= _PSI
        sides = {}
        for key, side in {"before": contrast.before, "after": contrast.after}.items() if moved else ():
            found = contents(side.features[name].values, side.features[name].labels)
            sides[key] = Contents(missing=found.missing) if columns[name].withheld else found
        columns[name] = columns[name].model_copy(update={"psi": psi, "moved": moved, **sides})
    return columns
