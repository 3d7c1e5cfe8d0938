"""The opening of a multiclass study's decision page: what to do, and how often that gives the right class."""

from report.language import N_, Translator, join_sentences
from report.predictions import RETUNED
from report.render.parts import numeric_value
from report.render.wording.metrics import format_whole_percent
from report.render.wording.verdict import has_broken_data
from report.results import ClassPolicy, Study
from report.tasks.classification.workload import format_workload_with_noun
from report.tasks.multiclass.rule import reviewed_share

# The sentence on an option's accuracy, by its role: one for an option that reviews nothing, and one for any other.
_ACCURACY_SENTENCES = {
    "judged": (
        N_("{model} gets {accuracy} of the {units} right."),
        N_("{model} sends {reviewed} of the {units} to review, and gets {accuracy} of the others right."),
    ),
    "retuned": (
        N_("With the change it gets {accuracy} of the {units} right."),
        N_("With the change it sends {reviewed} of the {units} to review, and gets {accuracy} of the others right."),
    ),
    "today": (
        N_("Today, {accuracy} are classed right."),
        N_("Today, {reviewed} go to review, and {accuracy} of the others are classed right."),
    ),
}


def multiclass_headline(study: Study, say: Translator) -> str:
    """Return what to do."""
    advice = study.advice
    model = say.quoted_label(study.deciding_verdict.model or study.subject)
    match advice.action:
        case "adopt" if study.incumbent_id:
            message = N_("Use {model} instead of {in_use} to classify the {units}.")
        case "adopt":
            message = N_("Use {model} to classify the {units}.")
        case "keep":
            message = N_("Keep using {in_use} to classify the {units}.")
        case "wait" if advice.option:
            message = N_("For now, keep using {in_use} to classify the {units}.")
        case "wait":
            message = N_("Test {model} further before you use it to classify the {units}.")
        case "retune" if retunes_reviews(study):
            message = N_("Keep {in_use}, but have a person review its least reliable answers.")
        case "retune":
            message = N_("Keep {in_use}, but have your analyst correct its probabilities.")
        case _:
            rejection = N_("Stop using {model}.") if advice.basis == "incumbent" else N_("Do not use {model}.")
            return join_sentences(say(rejection, model=model), _baseline_instruction(study, say))
    return say(message, model=model, in_use=say.quoted_label(study.incumbent_id or ""))


def retunes_reviews(study: Study) -> bool:
    """Return whether the incumbent gives bare labels, so that retuning it can only choose which rows to review."""
    incumbent = study.options.get(study.incumbent_id or "")
    return incumbent is not None and incumbent.output == "label"


def _baseline_instruction(study: Study, say: Translator) -> str:
    """Return what to do in place of a model that is rejected."""
    name = study.advice.option or ""
    option = study.options[name]
    policy = option.policy
    if option.source != "builtin" or name == RETUNED or not isinstance(policy, ClassPolicy):
        return say("Use {model} to classify the {units}.", model=say.quoted_label(name))
    if policy.constant is None:
        return say("Instead, classify the {units} by the money at stake alone.")
    if name == "review_all":
        return say("Have a person review every {unit}.")
    label = say.quote(study.classes[policy.constant])
    if policy.low is None:
        return say("Simply class every {unit} as {label}.", label=label)
    return say(
        "Have a person review {amount}, picked at random, and class the rest as {label}.",
        amount=format_workload_with_noun(reviewed_share(option, study), study, say),
        label=label,
    )


def multiclass_lead(study: Study, say: Translator) -> str | None:
    """Return how often the judged option gives the right class, and how often the incumbent does."""
    if study.advice.since or has_broken_data(study.advice):
        return None  # The figures of the whole test would flatter an option that has stopped working.
    judged = study.deciding_verdict.model or study.subject
    sentences = [_describe_accuracy(judged, "retuned" if judged == RETUNED else "judged", study, say)]
    if study.incumbent_id and study.incumbent_id != judged:
        sentences.append(_describe_accuracy(study.incumbent_id, "today", study, say))
    return join_sentences(*sentences)


def _describe_accuracy(name: str, role: str, study: Study, say: Translator) -> str:
    option = study.options[name]
    accuracy = numeric_value(option.test.get("accuracy"))
    if accuracy is None:
        return say("{model} sends every {unit} to review.", model=say.quoted_label(name))
    reviewed = reviewed_share(option, study)
    without_review, with_review = _ACCURACY_SENTENCES[role]
    return say(
        with_review if reviewed else without_review,
        model=say.quoted_label(name),
        accuracy=format_whole_percent(accuracy, say),
        reviewed=format_whole_percent(reviewed, say),
    )
