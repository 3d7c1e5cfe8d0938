"""The chapter's section on confusion matrices. The other sections have their own files."""

from report.language import Translator
from report.render.parts import Section
from report.render.sections.common import subject_and_baseline
from report.results import Study
from report.tasks.classification.sections import ZONE_TITLES, DecisionColumn, build_confusion_section


def confusion_section(study: Study, say: Translator) -> Section | None:
    """Return the section with the confusion matrices of the subject and of the baseline that it is set against."""
    decisions = [
        DecisionColumn(say(ZONE_TITLES["pass"]), right_for=0),
        DecisionColumn(say(ZONE_TITLES["review"]), right_for=1, omit_if_empty=True),
        DecisionColumn(say(ZONE_TITLES["act"]), right_for=1),
    ]
    note = say("Reviewed {units} count as flagged.") if "review" in study.assumptions.costs else None
    return build_confusion_section(
        study, say, decisions=decisions, printed_options=subject_and_baseline(study), note=note
    )
