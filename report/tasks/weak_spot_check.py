"""The check on whether a baseline is cheaper than the model in some segment, by enough to matter."""

import json

from report.checks.base import NOT_APPLICABLE, Check, Criterion, Evidence, FindingText
from report.evaluation.weak_spots import MIN_SHARE_OF_SAVING
from report.language import N_, Translator, join_sentences
from report.predictions import RETUNED
from report.render.wording.weak_spots import describe_weak_spot
from report.results import Finding, Study
from report.results.weak_spots import WeakSpot


class WeakSpots(Check):
    """Warns if a model has a material weak spot. The results already list them, and this check collects them."""

    code = "weak_spot"
    title = N_("weak spots")
    limit = Criterion(
        N_("In some segment a baseline is proven cheaper than the model, by {share:%} of the model’s whole saving."),
        share=MIN_SHARE_OF_SAVING,
    )
    severity = "qualifies"
    depends_on_subject = True

    unread_columns: int = 0
    """The number of columns that were not searched because the table is large."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        sample = evidence.fitted_study.column_sample
        if sample is None:
            return NOT_APPLICABLE
        material = [spot for spot in evidence.study.weak_spots if spot.material]
        options = dict.fromkeys(evidence.evaluation.spec.output_source(spot.model) for spot in material)
        return cls(unread_columns=sample.n_unread).warn_if(material, len(material), options=options)

    def describe(self, study: Study, say: Translator) -> FindingText:
        material = [spot for spot in study.weak_spots if spot.material]
        # Page one is about the subject, so its weak spots come before those of a challenger that is not adopted.
        of_subject = [spot for spot in material if spot.model in (study.subject, RETUNED)]
        worst, *others = of_subject or material
        cause = describe_weak_spot(worst, study, say)
        if others:
            more = say.plural("It has {n} more weak spot.", "It has {n} more weak spots.", len(others))
            cause = join_sentences(cause, more)
        remedy = say("Look for a fault in the inputs there, and for a feature or training data that the model lacks.")
        if worst.segment is None:
            condition = json.dumps(worst.condition, ensure_ascii=False)  # A string of JSON is one of TOML too.
            remedy = join_sentences(
                remedy,
                say("To follow this segment in later reports, add {condition} to segments.", condition=condition),
                say("The search skips any column that the config excludes, such as one that is only known afterwards."),
            )
        return FindingText(
            cause=cause,
            consequence=say("The overall result includes this cost, but hides that it could be avoided."),
            remedy=remedy,
            caveat=cause,
            next_step=_next_step(worst, study, say),
        )

    def passing_note(self, study: Study, say: Translator) -> str | None:
        if not self.unread_columns:
            return None
        return say(
            "The table is large, so the search for weak spots left out {n} of its columns. Any column that the config "
            "lists under segments is tested.",
            n=say.count(self.unread_columns),
        )


def _next_step(spot: WeakSpot, study: Study, say: Translator) -> str:
    """Return what the manager should do about a weak spot."""
    if spot.protected:
        return say("Have the model fixed. Deciding these {units} by another rule may be unlawful discrimination.")
    if spot.model != study.advice.option:
        return say("It holds up on the other {units}, so ask your analyst whether this can be fixed.")
    return say(
        "If this is known when the decision is made, switch to {baseline} for these {units} until the model is fixed.",
        baseline=say.quoted_label(spot.baseline),
    )
