"""The chapter's section on the confusion matrix of a multiclass study."""

from report.language import Translator
from report.render.parts import Section
from report.results import Study
from report.tasks.classification.sections import ZONE_TITLES, DecisionColumn, build_confusion_section, options_to_print
from report.tasks.classification.workload import count_reviewed


def confusion_section(study: Study, say: Translator) -> Section | None:
    """Return the section with the leading options' confusion matrices, and the subject's metrics for each class."""
    decisions = [DecisionColumn(label, right_for=code) for code, label in enumerate(study.classes)]
    if "review" in study.assumptions.costs:
        decisions.append(DecisionColumn(say(ZONE_TITLES["review"]), right_for=None, omit_if_empty=True))
    return build_confusion_section(
        study,
        say,
        decisions=decisions,
        printed_options=options_to_print(study),
        review_note=reviews_excluded_note(study, say),
    )


def reviews_excluded_note(study: Study, say: Translator) -> str | None:
    """Return the sentence that says which metrics leave out the reviewed rows. None if no option reviews any."""
    if not any(count_reviewed(option) for option in study.options.values()):
        return None
    return say(
        "Accuracy, precision, recall, F1 and MCC leave out the {units} that are sent to review. Costs include them."
    )
