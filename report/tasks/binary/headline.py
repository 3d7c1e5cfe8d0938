"""The opening of a binary study's decision page: what to do, and how many of the positives that catches."""

from report.language import N_, Translator, join_sentences
from report.predictions import DO_NOTHING, RETUNED
from report.render.parts import numeric_value
from report.render.wording.metrics import format_whole_percent
from report.render.wording.verdict import has_broken_data, rejects_model
from report.results import Option, Study, thresholds_are_money
from report.tasks.binary.gain_zones import flagged_stakes
from report.tasks.binary.instructions import flagged_share, format_event_time, numeric_cuts
from report.tasks.binary.per_thousand import counts_per_thousand
from report.tasks.binary.suggested_threshold import suggest_threshold
from report.tasks.binary.zone_boxes import printed_shares
from report.tasks.classification.workload import count_reviewed, format_workload_with_noun

# A model that flags less than this share of the capacity is said to leave it unused. It is a judgement about wording.
_MIN_USE_OF_CAPACITY = 0.8

_HEADLINES = {
    "start": N_("Use {option} to choose which {units} to {verb}."),
    "replace": N_("Use {option} instead of {in_use} to choose which {units} to {verb}."),
    "keep": N_("Keep using {in_use} to choose which {units} to {verb}."),
    "keep_for_now": N_("For now, keep using {in_use} to choose which {units} to {verb}."),
    "not_yet": N_("Test {option} further before you use it to choose which {units} to {verb}."),
}
_REVIEW_HEADLINES = {
    "start": N_("Use {option} to choose which {units} to {verb} and which to review."),
    "replace": N_("Use {option} instead of {in_use} to choose which {units} to {verb} and which to review."),
    "keep": N_("Keep using {in_use} to choose which {units} to {verb} and which to review."),
    "keep_for_now": N_("For now, keep using {in_use} to choose which {units} to {verb} and which to review."),
    "not_yet": N_("Test {option} further before you use it to choose which {units} to {verb} and which to review."),
}
# With `events` and no `unit`, a row is a stretch of time, which nobody would speak of choosing.
_EVENT_HEADLINES = {
    "start": N_("Use {option} to decide when to raise an alarm."),
    "replace": N_("Use {option} instead of {in_use} to decide when to raise an alarm."),
    "keep": N_("Keep using {in_use} to decide when to raise an alarm."),
    "keep_for_now": N_("For now, keep using {in_use} to decide when to raise an alarm."),
    "not_yet": N_("Test {option} further before you use it to decide when to raise an alarm."),
}
_STAKE_INSTRUCTIONS = {
    "largest": N_("Simply {verb} the largest {units}."),
    "smallest": N_("Simply {verb} the smallest {units}."),
}


# The headline


def binary_headline(study: Study, say: Translator) -> str | None:
    """Return what to do, in the config's verbs. None leaves the wording that all tasks share."""
    advice = study.advice
    judged = study.deciding_verdict.model or study.subject
    match advice.action:
        case "adopt":
            return _choosing_headline("replace" if study.incumbent_id else "start", judged, study, say)
        case "keep":
            return _choosing_headline("keep", judged, study, say)
        case "wait":
            return _choosing_headline("keep_for_now" if advice.option else "not_yet", judged, study, say)
        case "retune":
            return _retune_headline(study, say)
        case _:
            return _rejection(judged, study, say)


def _choosing_headline(key: str, name: str, study: Study, say: Translator) -> str:
    """Return one of the `_HEADLINES`. For an option that only ever sends rows to review, its verb is "review"."""
    option = study.options[name]
    if _speaks_of_alarms(study):
        message = _EVENT_HEADLINES[key]
    elif count_reviewed(option) and _acts(option):
        message = _REVIEW_HEADLINES[key]
    else:
        message = _HEADLINES[key]
    verb = _verb_if_only_reviews(option, say)
    return say(message, option=say.quoted_label(name), in_use=say.quoted_label(study.incumbent_id or ""), **verb)


def _speaks_of_alarms(study: Study) -> bool:
    return bool(study.method.events) and not study.unit


def _acts(option: Option) -> bool:
    return bool(option.test["tp"] or option.test["fp"])


def _verb_if_only_reviews(option: Option, say: Translator) -> dict[str, str]:
    """Return the placeholder that puts "review" for the config's verb, if an option reviews and never acts."""
    return {"verb": say("review")} if count_reviewed(option) and not _acts(option) else {}


def _retune_headline(study: Study, say: Translator) -> str | None:
    """Return how retuning changes the work, or None if the wording that all tasks share says enough."""
    today = study.options[study.incumbent_id or ""]
    retuned = study.options[RETUNED]
    by_gain = thresholds_are_money(retuned.policy)
    if count_reviewed(retuned) and not count_reviewed(today):
        if by_gain:
            message = N_("Keep {in_use}, but take the money at stake into account, and start reviewing some {units}.")
        else:
            message = N_("Keep {in_use}, but change its threshold, and start reviewing the borderline {units}.")
    elif by_gain or study.method.events:
        return None
    elif count_reviewed(retuned) > count_reviewed(today):
        message = N_("Keep {in_use}, but change its thresholds so that you review more {units}.")
    elif count_reviewed(retuned) < count_reviewed(today):
        message = N_("Keep {in_use}, but change its thresholds so that you review fewer {units}.")
    elif flagged_share(retuned) > flagged_share(today):
        message = N_("Keep {in_use}, but change its threshold so that you {verb} more {units}.")
    else:
        message = N_("Keep {in_use}, but change its threshold so that you {verb} fewer {units}.")
    return say(message, in_use=say.quoted_label(study.incumbent_id or ""))


def _rejection(name: str, study: Study, say: Translator) -> str:
    """Return that a model is rejected, and what to do first: switch to a baseline, or test a better threshold."""
    model = say.quoted_label(name)
    threshold = _threshold_to_test(name, study)
    if name == study.incumbent_id:
        message = N_("Stop using {model}.") if threshold is None else N_("Stop using {model} at its present threshold.")
    elif threshold is None:
        message = N_("Do not use {model}.")
    else:
        return say(
            "Do not use {model} at its present threshold. First have it tested at {threshold}.",
            model=model,
            threshold=say.exact(threshold),
        )
    return join_sentences(say(message, model=model), _baseline_instruction(study, say))


def _baseline_instruction(study: Study, say: Translator) -> str:
    """Return what to do in place of a model that is rejected."""
    name = study.advice.option or DO_NOTHING
    option = study.options[name]
    if option.source != "builtin" or name == RETUNED:
        return _choosing_headline("start", name, study, say)
    if not flagged_share(option):
        if "pass" in study.actions:
            return say("It is best to {pass_verb} every {unit}.")
        return say("It is best not to {verb} any {unit}.")
    if name == "flag_all":
        return say("Simply {verb} every {unit}.")
    if name == "review_all":
        return say("Have a person review every {unit}.")
    if name == "blind":
        message = N_("Instead, {verb} {amount}, picked at random.")
    elif end := flagged_stakes(study):
        message = _STAKE_INSTRUCTIONS[end]
    else:
        return say("Instead, choose the {units} by the money at stake alone.")
    verb = {"verb": say("flag")} if count_reviewed(option) and _acts(option) else _verb_if_only_reviews(option, say)
    return say(message, amount=format_workload_with_noun(flagged_share(option), study, say), **verb)


# The lead


def binary_lead(study: Study, say: Translator) -> str | None:
    """Return the share of the positives that the judged option catches, and any threshold that is worth a test."""
    if study.advice.since or has_broken_data(study.advice):
        return None  # The figures of the whole test would flatter an option that has stopped working.
    judged = study.deciding_verdict.model or study.subject
    if suggestion := _describe_suggestion(judged, study, say):
        return join_sentences(suggestion, _describe_baseline_meanwhile(judged, study, say))
    if unused_capacity := _describe_unused_capacity(judged, study, say):
        return unused_capacity
    if _recall(judged, study) is None:
        return None
    if study.advice.action == "retune":
        catch = say(
            "With the change it catches {share} of the {positives}. Today it catches {today}.",
            share=_format_recall(judged, study, say),
            today=_format_recall(study.incumbent_id or "", study, say),
        )
    else:
        catch = join_sentences(_describe_catch(judged, study, say), _describe_catch_today(judged, study, say))
    # Where the advice is about the incumbent, a challenger may have lost only through its threshold.
    challenger = study.verdict.model
    return join_sentences(
        catch,
        _describe_reviews(judged, study, say),
        _describe_suggestion(challenger, study, say) if challenger else None,
    )


def _recall(name: str, study: Study) -> float | None:
    return numeric_value(study.options[name].test.get("recall"))


def _format_recall(name: str, study: Study, say: Translator) -> str:
    return format_whole_percent(_recall(name, study), say)


def _describe_catch(name: str, study: Study, say: Translator) -> str:
    model = say.quoted_label(name)
    recall = _format_recall(name, study, say)
    flagged = flagged_share(study.options[name])
    events = study.method.events
    if not flagged:
        return say("In the test, {model} flagged no {units} at all.", model=model)
    if events and name in study.warning:
        return say(
            "{model} catches {share} of the {positives}, typically with {time} of warning.",
            model=model,
            share=recall,
            time=format_event_time(study.warning[name], events, say),
        )
    if counts := counts_per_thousand(study.options[name], study, say):
        return say(
            "In every 1,000 {units}, {model} catches {caught} of the {total} {positives} and raises {alarms} false "
            "alarms.",
            model=model,
            caught=counts.caught,
            total=counts.positives,
            alarms=counts.false_alarms,
        )
    if study.incumbent_id not in (None, name):
        return say("{model} catches {share} of the {positives}.", model=model, share=recall)
    return say(
        "{model} flags {flagged} of the {units}, and so catches {share} of the {positives}.",
        model=model,
        flagged=format_whole_percent(flagged, say),
        share=recall,
    )


def _describe_catch_today(judged: str, study: Study, say: Translator) -> str | None:
    in_use = study.incumbent_id
    if in_use is None or in_use == judged:
        return None
    if counts := counts_per_thousand(study.options[in_use], study, say):
        return say(
            "The option in use today catches {caught} and raises {alarms} false alarms.",
            caught=counts.caught,
            alarms=counts.false_alarms,
        )
    if study.options[in_use].source == "rule":
        return say("Today’s rule catches {share}.", share=_format_recall(in_use, study, say))
    return say("The option in use today catches {share}.", share=_format_recall(in_use, study, say))


def _describe_reviews(name: str, study: Study, say: Translator) -> str | None:
    """Return that the positives caught include those reviewed, and how many reviews that takes."""
    option = study.options[name]
    if not count_reviewed(option):
        return None
    reviewed = format_workload_with_noun(printed_shares(option, study)["review"], study, say)
    return say("{Positives} that go to review count as caught, and people must review {amount}.", amount=reviewed)


def _describe_unused_capacity(name: str, study: Study, say: Translator) -> str | None:
    """Return why picking at random is advised, if that is because the model leaves much of the capacity unused."""
    if study.advice.option != "blind" or not rejects_model(study.advice):
        return None
    flagged = flagged_share(study.options[name])
    capacity = flagged_share(study.options["blind"])
    if flagged >= _MIN_USE_OF_CAPACITY * capacity:
        return None
    return say(
        "It flags only {flagged}, though you have room for {capacity}, and even random picks pay for themselves.",
        flagged=format_workload_with_noun(flagged, study, say),
        capacity=format_workload_with_noun(capacity, study, say),
    )


def _describe_baseline_meanwhile(name: str, study: Study, say: Translator) -> str | None:
    """Return what becomes of the advised baseline while a rejected model is tested at another threshold."""
    if not rejects_model(study.advice):
        return None
    baseline = say.quoted_label(study.advice.option or DO_NOTHING)
    if name == study.incumbent_id:
        return say("Treat {baseline} as a stopgap until that test is done.", baseline=baseline)
    return say("Choose {baseline} only if that test fails, or if you cannot wait for it.", baseline=baseline)


def _threshold_to_test(name: str, study: Study) -> float | None:
    """Return the threshold to test next, if an option is not proven to pay and its fixed threshold may be why."""
    advice = study.advice
    is_proven = advice.action in ("adopt", "keep") and advice.option == name
    has_been_retuned = name == study.incumbent_id and RETUNED in study.options
    return None if is_proven or has_been_retuned else suggest_threshold(name, study)


def _describe_suggestion(name: str, study: Study, say: Translator) -> str | None:
    threshold = _threshold_to_test(name, study)
    if threshold is None:
        return None
    old_cuts = numeric_cuts(study.options[name].policy)
    cause = say.plural(
        "{model} may be held back by its fixed threshold of {old}.",
        "{model} may be held back by its fixed thresholds of {old}.",
        len(old_cuts),
        model=say.quoted_label(name),
        old=say.join_list(map(say.exact, old_cuts)),
    )
    if say.has_prices:
        suggestion = say("The costs suggest {threshold}.", threshold=say.exact(threshold))
    elif study.assumptions.weighs_errors:
        suggestion = say("It may do better at {threshold}.", threshold=say.exact(threshold))
    else:
        suggestion = say("It may make fewer errors at {threshold}.", threshold=say.exact(threshold))
    if name == study.incumbent_id:  # Its own threshold must stay the one in use.
        next_step = N_("Ask the analyst to test a copy of it as a new model, with {setting}.")
    elif len(old_cuts) > 1:
        next_step = N_("Ask the analyst to test it with {setting} in place of its band.")
    else:
        next_step = N_("Ask the analyst to test it again with {setting}.")
    return join_sentences(
        cause, suggestion, say(next_step, setting=f"threshold = {threshold!r}"), _keep_harm_ratio(study, say)
    )


def _keep_harm_ratio(study: Study, say: Translator) -> str | None:
    """Return how to keep an assumed harm ratio, which a new fixed threshold would change."""
    assumptions = study.assumptions
    if assumptions.harm_basis in (None, "stated"):
        return None
    return say(
        "Add {setting}, so that a miss weighs as it does here.", setting=f"harm_ratio = {assumptions.harm_ratio:g}"
    )
