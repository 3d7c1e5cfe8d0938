"""The check on whether one group of rows bears far more of the errors than the others.

A segment is a column by which the config asks for the results to be broken down, and a group is one of its values.
"""

from report.checks.base import MAX_NAMED, NOT_APPLICABLE, Check, Criterion, Evidence, FindingText, Measurement
from report.language import N_, Translator
from report.render.sections.segments import group_name
from report.render.wording.metrics import metric_name
from report.results import Finding, Study


class BurdenedGroup(Measurement):
    """A group that does clearly worse than the rest of the rows."""

    segment: str
    group: int
    """The group's position among those of its segment."""
    figures: list[str]
    """The names of the metrics in which it does worse."""


class SegmentBurden(Check):
    """Warns if a group's errors or cost under the subject are at least a quarter higher than those of the other rows.

    The groups are compared when the segments are evaluated, by the metrics in `Task.burden_metrics`. This check
    collects the results.
    """

    code = "segment_burden"
    title = N_("uneven errors across groups")
    limit = Criterion(N_("A group’s error rate or cost is at least 25% higher than that of the other rows."))
    severity = "minor"
    depends_on_subject = True

    groups: list[BurdenedGroup]

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        segments = evidence.study.segments
        if all(len(groups) < 2 for groups in segments.values()):
            return NOT_APPLICABLE
        burdened = [
            BurdenedGroup(segment=segment, group=position, figures=group.burdens)
            for segment, groups in segments.items()
            for position, group in enumerate(groups)
            if group.burdens
        ]
        return cls(groups=burdened).warn_if(burdened, len(burdened))

    def describe(self, study: Study, say: Translator) -> FindingText:
        sentences = [
            say(
                "The metric {metric} is at least a quarter higher for {groups} than for the other {units}.",
                metric=say.quote(metric_name(metric, say)),
                groups=say.short_list(names, max_items=MAX_NAMED),
            )
            for metric, names in self._group_names_by_metric(study, say).items()
        ]
        return FindingText(
            cause=" ".join(sentences),
            consequence=say("The overall results hide that some groups are served worse, which may be unfair to them."),
            remedy=say("Read the tables by group, and decide whether the difference is acceptable."),
        )

    def _group_names_by_metric(self, study: Study, say: Translator) -> dict[str, list[str]]:
        """Return the quoted names of the groups that do worse in each metric, omitting any that `study` lacks."""
        names_by_metric: dict[str, list[str]] = {}
        for burdened in self.groups:
            groups = study.segments.get(burdened.segment, [])
            if burdened.group >= len(groups):
                continue
            name = f"{say.display_name(burdened.segment)}: {group_name(groups[burdened.group], say)}"
            for metric in burdened.figures:
                names_by_metric.setdefault(metric, []).append(say.quote(name))
        return names_by_metric
