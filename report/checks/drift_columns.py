"""One column's drift: what the check records about it, and how its change is put into words."""

from dataclasses import dataclass
from typing import Literal

from report.checks.base import Measurement
from report.language import N_, Translator
from report.results import ColumnProfile, Study

# Changes of this size tell a reader more about a feature than its PSI does. Both are judgements about wording only.
_MIN_MISSING_SHARE_CHANGE = 0.1
_MIN_RELATIVE_MEDIAN_CHANGE = 0.1

# Each kind of plain change, as an item of the chapter's list and as a sentence of the decision page.
_CHANGE_PHRASES = {
    "positives": N_("{column} (rate of positives from {before} to {after})"),
    "flagged": N_("{column} (from {before} to {after})"),
    "empty": N_("{column} (empty cells from {before} to {after})"),
    "median": N_("{column} (median from {before} to {after})"),
}
_CHANGE_SENTENCES = {
    "positives": N_("The share of {positives} went from {before} to {after}."),
    "flagged": N_("The share of {units} flagged went from {before} to {after}."),
    "empty": N_("The share of empty cells in {column} went from {before} to {after}."),
    "median": N_("The typical value of {column} went from {before} to {after}."),
}


@dataclass(frozen=True)
class PlainChange:
    """A column's change in terms that need no statistics: a share or a median, before and after."""

    kind: Literal["positives", "flagged", "empty", "median"]
    before: float
    after: float

    def as_list_item(self, column: str, say: Translator) -> str:
        """Return the column's name, with the change in brackets."""
        return self._fill(_CHANGE_PHRASES[self.kind], column, say)

    def as_sentence(self, column: str, say: Translator) -> str:
        """Return a sentence on the change, for a manager."""
        return self._fill(_CHANGE_SENTENCES[self.kind], column, say)

    def _fill(self, message: str, column: str, say: Translator) -> str:
        format_value = say.number if self.kind == "median" else say.share
        return say(message, column=column, before=format_value(self.before), after=format_value(self.after))


class ShiftedColumn(Measurement):
    """How much one column differs between the two sides of a contrast."""

    role: Literal["target", "score", "flagged", "feature"]
    """What the column holds. "flagged" stands for an option's decisions: whether it flags each row."""
    name: str
    """The name of the feature or the option. It is empty for the target."""
    psi: float
    """The population stability index."""
    before: float | None = None
    """The rate of positives for a binary target, or the share flagged, on the earlier side."""
    after: float | None = None
    """The same rate on the later side."""

    def label(self, study: Study, say: Translator) -> str:
        """Return what the column is called in a sentence."""
        if self.role == "flagged":
            return say("the share flagged")
        if self.role == "score":
            return say("the output of {model}", model=say.quoted_label(self.name))
        return say.quote(self.name or study.target)

    def plain_change(self, study: Study, contrast_key: str) -> PlainChange | None:
        """Return a measure of the change that says more than the PSI, if there is one."""
        if self.before is not None and self.after is not None:
            return PlainChange("flagged" if self.role == "flagged" else "positives", self.before, self.after)
        # The features' profiles describe one contrast only, which may not be this one.
        if self.role == "feature" and contrast_key == study.profile_between:
            return _feature_change(study.profile.get(self.name))
        return None

    def describe(self, study: Study, contrast_key: str, say: Translator) -> str:
        """Return the column's name, followed in brackets by the most informative measure of its change."""
        label = self.label(study, say)
        if change := self.plain_change(study, contrast_key):
            return change.as_list_item(label, say)
        return say("{column} (PSI {value})", column=label, value=say.number(self.psi, 2))


def _feature_change(profile: ColumnProfile | None) -> PlainChange | None:
    """Return the change in a feature's share of empty cells or in its median, if either is large."""
    if profile is None or profile.before is None or profile.after is None:
        return None
    before = profile.before
    after = profile.after
    if abs(after.missing - before.missing) >= _MIN_MISSING_SHARE_CHANGE:
        return PlainChange("empty", before.missing, after.missing)
    if before.median is None or after.median is None:
        return None
    if abs(after.median - before.median) > _MIN_RELATIVE_MEDIAN_CHANGE * abs(before.median):
        return PlainChange("median", before.median, after.median)
    return None
