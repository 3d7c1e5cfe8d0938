"""The sentences under the headline: how far off two options are, and how that relates to the saving."""

from report.language import Translator, join_sentences
from report.render.wording.metrics import format_whole_percent
from report.results import Study
from report.tasks.regression.wording import (
    compared_options,
    format_quantity,
    label_with_use,
    page_costs_include_margins,
    page_metric,
)


def adopts_first_model(study: Study) -> bool:
    """Return whether the advice is to adopt a model where nothing is in use. That headline names the target."""
    return study.advice.action == "adopt" and not study.incumbent_id


def name_target(study: Study, say: Translator) -> str | None:
    """Return what is predicted, unless the headline or the unit of the errors already tells."""
    if study.target_unit or adopts_first_model(study):
        return None
    return say("The options predict {target}.", target=say.quote(study.target))


def compare_average_errors(study: Study, say: Translator) -> str | None:
    """Return the sentences that set the judged option's MAE beside its rival's, and relate it to the saving."""
    names = compared_options(study)
    if not names:
        return None
    judged, rival = names
    mae = page_metric(judged, "mae", study)
    rival_mae = page_metric(rival, "mae", study)
    if mae is None or rival_mae is None:
        return None

    error = format_quantity(mae, study, say)
    if wape := page_metric(judged, "wape", study):
        error = say("{error} ({share} of the actual values)", error=error, share=format_whole_percent(wape, say))
    values = {
        "model": say.quoted_label(judged),
        "error": error,
        "baseline": label_with_use(rival, study, say),
        "baseline_error": format_quantity(rival_mae, study, say),
    }
    if page_costs_include_margins(study):
        comparison = say(
            "With a safety margin for each, {model} misses by {error} on average, and {baseline} by {baseline_error}.",
            **values,
        )
    else:
        comparison = say("On average, {model} misses by {error}, and {baseline} by {baseline_error}.", **values)

    cost_gap = (page_metric(judged, "cost", study) or 0) - (page_metric(rival, "cost", study) or 0)
    is_closer_costlier = cost_gap * (mae - rival_mae) < 0
    return join_sentences(comparison, _relate_to_saving(study, say, is_closer_costlier=is_closer_costlier))


def _relate_to_saving(study: Study, say: Translator, *, is_closer_costlier: bool) -> str | None:
    """Return how the average errors relate to the measure of the saving, where a reader could not guess it."""
    assumptions = study.assumptions
    if assumptions.loss:
        return say("The error score below is a different measure, in which large misses weigh most.")
    if not assumptions.priced:
        return say("The “units of error” below are these misses, added up.")
    if not is_closer_costlier:
        return None
    if assumptions.formula or assumptions.expressions:
        return say("Yet the closer one costs more, because misses of the same size can differ in cost.")
    if assumptions.costs["under"].mean > assumptions.costs["over"].mean:
        return say("Yet the closer one costs more, because it errs more on the low side, which is the costly one.")
    return say("Yet the closer one costs more, because it errs more on the high side, which is the costly one.")
