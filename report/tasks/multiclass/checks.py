"""The check that only a multiclass study has."""

from report.checks.base import Check, Criterion, Evidence
from report.data.tags import find_tag_combinations
from report.language import N_, Translator
from report.results import Finding, Study


class SeveralTags(Check):
    """Warns where classes are combinations of tags, such as "billing; refund", so that the problem is multilabel."""

    code = "several_tags"
    title = N_("labels that combine several tags")
    # A judgement: one label may look like a combination by accident.
    limit = Criterion(N_("More than {most} of the classes are combinations of tags."), most=1)
    value_field = "combinations"
    severity = "qualifies"
    consequence = N_(
        "Each combination counts as a class of its own, so a prediction that misses one tag is counted as entirely "
        "wrong."
    )
    remedy = N_("To evaluate each tag, export a yes-or-no column for it, and give that column a study of its own.")
    caveat = N_("Some {units} have several tags, and a prediction counts as right only if it has exactly those tags.")

    combinations: int
    """The number of classes that combine several tags."""
    example: str = ""
    """The label of one such class."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        combined_classes = find_tag_combinations(evidence.study.classes)
        measured = cls(combinations=len(combined_classes), example=next(iter(combined_classes), ""))
        return measured.warn_if(len(combined_classes) > cls.limit["most"])

    def describe_cause(self, study: Study, say: Translator) -> str:
        return say(
            "{n} of the {total} classes combine several tags, such as {example}.",
            n=say.count(self.combinations),
            total=say.count(len(study.classes)),
            example=say.quote(self.example),
        )
