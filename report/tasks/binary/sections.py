"""The chapter's section on confusion matrices. The other sections have their own files."""

from report.language import Translator
from report.render.parts import Section
from report.render.sections.common import subject_and_baseline
from report.results import Study
from report.tasks.classification.sections import ZONE_TITLES, DecisionColumn, build_confusion_section, options_to_print


def confusion_section(study: Study, say: Translator) -> Section | None:
    """Return the section with the confusion matrices of the leading options and of the verdict's baseline."""
    decisions = [
        DecisionColumn(say(ZONE_TITLES["pass"]), right_for=0),
        DecisionColumn(say(ZONE_TITLES["review"]), right_for=1, omit_if_empty=True),
        DecisionColumn(say(ZONE_TITLES["act"]), right_for=1),
    ]
    review_note = None
    if "review" in study.assumptions.costs:
        review_note = say("{Units} that are sent to review count as flagged, which is a prediction of positive.")
    _, baseline = subject_and_baseline(study)
    printed_options = list(dict.fromkeys([*options_to_print(study), baseline]))
    return build_confusion_section(
        study, say, decisions=decisions, printed_options=printed_options, review_note=review_note
    )
