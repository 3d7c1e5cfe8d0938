"""Which groups of a segment the subject mostly treats, which gives a manager an idea of whom it picks."""

from collections.abc import Iterator
from dataclasses import dataclass

from report.language import Translator
from report.render.sections.segments import group_name
from report.render.wording.metrics import format_whole_percent
from report.results import SegmentBin, Study

# These are judgements. A segment describes the choices if the shares treated inside and outside its groups differ by
# this much, and if so few names cover those groups. Further treatments are left to the chapter.
_MIN_GAP = 0.5
_MAX_NAMES = 4
_MAX_TREATMENTS = 3


@dataclass(frozen=True)
class _Group:
    """One group of a segment, with the share of its test rows that the subject gives a treatment."""

    bin: SegmentBin
    n_rows: int
    share: float

    @property
    def is_picked(self) -> bool:
        """Whether most of its rows are treated. A group that has no plain name counts among the other rows."""
        return self.share > 0.5 and self.bin.kind in ("value", "range") and not self.bin.with_small_groups


@dataclass(frozen=True)
class _Description:
    """The groups of one segment that are mostly treated, and the shares treated inside and outside them."""

    segment: str
    bins: list[SegmentBin]
    share_inside: float
    share_outside: float

    @property
    def gap(self) -> float:
        return self.share_inside - self.share_outside


def picked_groups_sentences(name: str, study: Study, say: Translator) -> list[str]:
    """Return a sentence for each treatment whose rows a segment describes well. Only the subject has any."""
    if name != study.subject:
        return []
    if not study.arms:
        return list(_describe_treatment(None, study, say))
    shares = study.options[name].arms
    largest_first = sorted(study.assumptions.arms[1:], key=lambda arm: -shares[arm])
    return [sentence for arm in largest_first[:_MAX_TREATMENTS] for sentence in _describe_treatment(arm, study, say)]


def _describe_treatment(arm: str | None, study: Study, say: Translator) -> Iterator[str]:
    """Yield the sentence on the segment that best tells who gets a treatment, if any does. `arm` names one of many."""
    descriptions = [
        description
        for segment, groups in _groups_by_segment(arm, study).items()
        # A protected trait must not read as a rule to go by.
        if segment not in study.method.protected and (description := _describe_segment(segment, groups))
    ]
    if not descriptions:
        return
    best = max(descriptions, key=lambda description: description.gap)
    placeholders = {
        "segment": say.quote(best.segment),
        "groups": say.join_alternatives(_format_bin(group_bin, say) for group_bin in best.bins),
        "inside": format_whole_percent(best.share_inside, say),
        "outside": format_whole_percent(best.share_outside, say),
    }
    if arm is None:
        yield say(
            "In the test it picked {inside} of the {units} whose {segment} is {groups}, and {outside} of the others.",
            **placeholders,
        )
    else:
        yield say(
            "In the test it picked {arm} for {inside} of the {units} whose {segment} is {groups}, "
            "and for {outside} of the others.",
            arm=say.quote(arm),
            **placeholders,
        )


def _groups_by_segment(arm: str | None, study: Study) -> dict[str, list[_Group]]:
    if arm is None:
        return {
            segment: [_Group(group, group.rows, group.figures["flagged"].number) for group in groups]
            for segment, groups in study.segments.items()
        }
    assert study.arms
    return {
        segment: [_Group(group, group.rows, group.shares[arm]) for group in groups]
        for segment, groups in study.arms.choices.items()
    }


def _describe_segment(segment: str, groups: list[_Group]) -> _Description | None:
    """Return the segment's mostly treated groups, or None if they are no short and faithful account of the choices."""
    inside = [group for group in groups if group.is_picked and group.n_rows]
    outside = [group for group in groups if not group.is_picked and group.n_rows]
    if not inside or not outside:
        return None
    description = _Description(segment, _picked_bins(groups), _share_treated(inside), _share_treated(outside))
    if description.gap < _MIN_GAP or len(description.bins) > _MAX_NAMES:
        return None
    return description


def _share_treated(groups: list[_Group]) -> float:
    return sum(group.share * group.n_rows for group in groups) / sum(group.n_rows for group in groups)


def _picked_bins(groups: list[_Group]) -> list[SegmentBin]:
    """Return the bins of the picked groups, with neighbouring ranges joined into one."""
    bins: list[SegmentBin] = []
    follows_picked_range = False
    for group in groups:
        is_picked_range = group.is_picked and group.bin.kind == "range"
        if is_picked_range and follows_picked_range:
            bins[-1] = bins[-1].replace(high=group.bin.high)
        elif group.is_picked:
            bins.append(group.bin)
        follows_picked_range = is_picked_range
    return bins


def _format_bin(group_bin: SegmentBin, say: Translator) -> str:
    return say.quote(group_bin.label) if group_bin.label else group_name(group_bin, say)
