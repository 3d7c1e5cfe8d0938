"""Do the test rows, or the latest complete period, differ from the rows before them?"""

from collections.abc import Iterator
from typing import Literal

from report.cases.profile import Contrast, Profile, contents
from report.checks.base import MOST_NAMED, NOT_APPLICABLE, Check, Criterion, Evidence, FindingText, Measured
from report.measure.evidence import LEVEL
from report.results import ColumnProfile, Contents, Finding, Study
from report.words import Voice, later

# The index hardly moves when a rare class doubles, though the costs do.
_CHANGE_IN_RATE = 0.25
_MOST_NAMED = 10


# Changes that say more of a feature than its stability index does.
_MORE_EMPTY, _OTHER_MEDIAN = 0.1, 0.1


class ShiftedColumn(Measured):
    role: Literal["target", "score", "feature"]
    name: str
    psi: float
    before: float | None = None
    """The rate of positives, as is `after`, for a target of two classes."""
    after: float | None = None


class Drift(Check):
    code = "drift"
    title = later("Change in the data")
    limit = Criterion(later("Stability index: {psi}"), psi=0.1)
    style = "ratio"
    weight = "qualifies"

    between: str
    """`test` or `period`."""
    count: int = 0
    columns: list[ShiftedColumn] = []
    psi: float | None = None
    """The largest, where nothing moved."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        contrasts = evidence.evaluation.profile.contrasts
        if not contrasts:
            return NOT_APPLICABLE
        has_rate = len(evidence.study.classes) == 2
        measured = {key: list(_shifts(sides, has_rate=has_rate)) for key, sides in contrasts.items()}
        level = _level(contrasts)
        for between in sorted(measured, key=lambda key: key != "period"):
            if moved := [found for found, chance in measured[between] if chance < level and _matters(found)]:
                moved.sort(key=lambda found: (found.role != "target", -found.psi))
                return cls(between=between, count=len(moved), columns=moved[:_MOST_NAMED]).warns_if(True)
        between = "period" if "period" in measured else "test"
        return cls(between=between, psi=max(found.psi for found, _ in measured[between])).warns_if(False)

    def tell(self, study: Study, say: Voice) -> FindingText:
        def named(item: ShiftedColumn) -> str:
            name = say.name(item.name) if item.role == "score" else say.quote(item.name or study.target)
            if item.before is not None and item.after is not None:
                return say(
                    "{name} (from {before} to {after})",
                    name=name,
                    before=say.share(item.before),
                    after=say.share(item.after),
                )
            own = (
                study.profile.get(item.name)
                if item.role == "feature" and self.between == study.profile_between
                else None
            )
            if own and own.before and own.after:
                old, new = own.before.median, own.after.median
                if abs(own.after.missing - own.before.missing) >= _MORE_EMPTY:
                    shares = {"before": say.share(own.before.missing, 0), "after": say.share(own.after.missing, 0)}
                    return say("{name} (from {before} to {after} empty)", name=name, **shares)
                if old is not None and new is not None and abs(new - old) > _OTHER_MEDIAN * abs(old):
                    medians = {"before": say.number(old), "after": say.number(new)}
                    return say("{name} (median from {before} to {after})", name=name, **medians)
            return say("{name} (stability index {value})", name=name, value=say.number(item.psi, 2))

        listed = [named(item) for item in self.columns]
        columns = say.some(listed + [""] * (self.count - len(listed)), most=MOST_NAMED + 1)
        if self.between == "period":
            measured = say("The latest period differs from the earlier ones in {columns}.", columns=columns)
            caveat = say(
                "The latest period differs from the earlier ones in {columns}, so past results may not last.",
                columns=say.some(listed + [""] * (self.count - len(listed)), most=MOST_NAMED),
            )
        else:
            measured = say("The test rows differ from the development rows in {columns}.", columns=columns)
            caveat = say("The data changed between learning and testing, and may change again.")
        return FindingText(
            measured=measured,
            consequence=say(
                "What was chosen on the earlier data may no longer be the best, and the figures may keep moving."
            ),
            remedy=say("Find out what changed. If it will last, train and tune again on recent data."),
            caveat=caveat,
        )

    @property
    def shown(self) -> float | None:
        return max((own.psi for own in self.columns), default=self.psi)


def _matters(found: ShiftedColumn) -> bool:
    before, after = found.before, found.after
    if before is None or after is None:
        return found.psi >= Drift.limit["psi"]
    return found.psi >= Drift.limit["psi"] or abs(after - before) >= _CHANGE_IN_RATE * min(before, 1 - before)


def _shifts(contrast: Contrast, *, has_rate: bool) -> Iterator[tuple[ShiftedColumn, float]]:
    before, after = contrast.before.rows, contrast.after.rows
    psi, chance = contrast.compared(before.truth, after.truth)
    if has_rate:
        old, new = before.mean(before.truth), after.mean(after.truth)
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
        moved = chance < level and psi >= Drift.limit["psi"]
        sides = {}
        for key, side in {"before": contrast.before, "after": contrast.after}.items() if moved else ():
            found = contents(side.features[name].values, side.features[name].labels)
            sides[key] = Contents(missing=found.missing) if columns[name].withheld else found
        columns[name] = columns[name].but(psi=psi, moved=moved, **sides)
    return columns
