"""The chapter's section on choosing the threshold: each policy, what it does, and what others would cost.

The "subject" is the option that the chapter is about.
"""

from report.language import N_, Translator
from report.render.charts.palette import leading_options
from report.render.parts import (
    Column,
    Paragraph,
    ReportTable,
    Row,
    Section,
    make_paragraph,
    make_section,
    numeric_value,
)
from report.render.sections.common import policy_columns, policy_values
from report.render.wording.assumptions import cost_name
from report.render.wording.metrics import metric_column
from report.results import GainPolicy, Option, Policy, Study, ThresholdPolicy, thresholds_are_money
from report.tasks.binary.instructions import policy_instruction
from report.tasks.binary.threshold_exhibits import capacity_table, cost_curve_chart, thresholds_table
from report.tasks.classification.sections import ZONE_TITLES, options_to_print

# The sentences that say where a policy came from, by its `origin`.
_THRESHOLD_ORIGINS = {
    "tuned": N_("This policy was chosen for its low cost on the validation folds, without seeing the test outcomes."),
    "fixed": N_("This policy was set in advance, and was not tuned."),
    "implied": N_("There was no training data to tune this policy on, so it was worked out from the costs."),
}
_GAIN_ORIGINS = {
    "tuned": N_("The probability of a positive is the score after calibration."),
    "implied": N_("There was no training data to calibrate the score on, so it is used as the probability."),
}
_LIMIT_SENTENCES = {
    "flagged": N_("In the test it flags {share} of the {units}, and the limit is {limit}."),
    "reviewed": N_("In the test it sends {share} of the {units} to review, and the limit is {limit}."),
}
_DEFAULT_POLICY = ThresholdPolicy(low=0.5, high=0.5)


def policy_section(study: Study, say: Translator) -> Section | None:
    """Return the section on the policies of the subject, the incumbent and the judged model."""
    names = list(dict.fromkeys([*leading_options(study), study.deciding_verdict.model or study.subject]))
    printed = options_to_print(study)
    all_names = dict.fromkeys([*printed, *study.options])
    return make_section(
        say("Choosing the threshold"),
        _definitions_paragraph(study, say),
        *(_policy_paragraph(name, study, say) for name in names),
        *(_decisions_table(name, study, say) for name in names),
        *(_examples_table(name, study, say) for name in names),
        *(_other_policies_table(name, study, say) for name in names),
        cost_curve_chart(study, say),
        *(thresholds_table(name, study, say, printed=name in printed) for name in all_names),
        capacity_table(study, say),
    )


# Sentences


def _definitions_paragraph(study: Study, say: Translator) -> Paragraph | None:
    if "review" in study.assumptions.costs:
        flagging = say("To flag one of the {units} is to act on it or to send it to review.")
    else:
        flagging = say("To flag one of the {units} is to act on it.")
    return make_paragraph(
        say("A policy is the rule, such as a threshold, that turns each score into a decision."),
        flagging,
        say("The positives are the {positives}. A false positive is a false alarm, and a false negative is a miss."),
    )


def _policy_paragraph(name: str, study: Study, say: Translator) -> Paragraph | None:
    """Return an option's policy in words, with its origin and how it fares against the limits and against 0.5."""
    option = study.options[name]
    return make_paragraph(
        policy_instruction(option, say),
        _origin_sentence(option, say),
        *_limit_sentences(option, study, say),
        _default_threshold_sentence(option, study, say),
        lead=say("The policy of {model}.", model=say.quoted_label(name)),
    )


def _origin_sentence(option: Option, say: Translator) -> str | None:
    policy = option.policy
    if thresholds_are_money(policy):
        message = _GAIN_ORIGINS.get(policy.origin)
    elif policy.origin == "tuned" and option.outer_policies:
        message = N_("This policy was tuned on all the data. In the test, each fold used one tuned on the other folds.")
    else:
        message = _THRESHOLD_ORIGINS.get(policy.origin)
    return say(message) if message else None


def _limit_sentences(option: Option, study: Study, say: Translator) -> list[str]:
    """Return a sentence for each limit, which says how much of it the option used in the test."""
    review_zone = option.zones.get("review")
    used_shares = {
        "flagged": option.point.flagged if option.point else None,
        "reviewed": review_zone.share if review_zone else 0.0,
    }
    sentences = []
    for key, limit in study.assumptions.limits.items():
        share = used_shares[key]
        if share is not None:
            sentences.append(say(_LIMIT_SENTENCES[key], share=say.share(share), limit=say.share(limit)))
    return sentences


def _default_threshold_sentence(option: Option, study: Study, say: Translator) -> str | None:
    """Return how the same probabilities would do at a threshold of 0.5, if their cost differs there."""
    extra_cost = _at_default(option, "gain")
    if not extra_cost:
        return None
    if _default_breaks_limit(option, study):
        share = say.share(_flagged_at_default(option, study))
        return say("The default threshold of 0.5 would flag {share} of the {units}, and break the limit.", share=share)
    gap = say.total(abs(extra_cost))
    if extra_cost > 0:
        return say("In the test, the default threshold of 0.5 would have done worse, by about {gap}.", gap=gap)
    return say("In the test, the default threshold of 0.5 would have done better, by about {gap}.", gap=gap)


def _at_default(option: Option, key: str) -> float:
    """Return one of an option's test metrics at a threshold of 0.5, or 0 if it has none."""
    return numeric_value((option.at_default or {}).get(key)) or 0


def _flagged_at_default(option: Option, study: Study) -> float:
    """Return the share of the test rows that an option flags at a threshold of 0.5."""
    positive_rate = study.positive_rate or 0
    false_positive_rate = 1 - _at_default(option, "specificity")
    return positive_rate * _at_default(option, "recall") + (1 - positive_rate) * false_positive_rate


def _default_breaks_limit(option: Option, study: Study) -> bool:
    if study.assumptions.batches:  # Each batch is cut off at the limit.
        return False
    return _flagged_at_default(option, study) > study.assumptions.limits.get("flagged", 1) + 1e-9


# Tables


def _decisions_table(name: str, study: Study, say: Translator) -> ReportTable | None:
    """Return how many rows an option passes, reviews and acts on, with their share of positives and their cost."""
    option = study.options[name]
    volume = study.assumptions.volume
    columns = [
        Column(say("Decision")),
        Column(say("{Units} tested"), "count", is_printed=volume is None),
        Column(say("Share of the {units}"), "share"),
        Column(say.per_period(say("{Units}"), volume.per) if volume else "", "count"),
        Column(say("Share of them that are positives"), "share", show_interval=True),
        metric_column("cost", say),
    ]
    rows = [
        Row([say(ZONE_TITLES[decision]), zone.rows, zone.share, zone.at_volume, zone.positive_rate, zone.cost])
        for decision, zone in option.zones.items()
        if decision != "review" or zone.rows or _can_review(option.policy)
    ]
    if not rows:
        return None
    title = say("Decisions of {model} on the test data", model=say.quoted_label(name))
    return ReportTable(title, columns, rows, sheet_name=say("Decisions of {model}", model=say.label(name)))


def _can_review(policy: Policy) -> bool:
    """Return whether a policy's thresholds leave room for a review."""
    if not isinstance(policy, ThresholdPolicy | GainPolicy) or policy.low is None:
        return False
    return thresholds_are_money(policy) or policy.low != policy.high


def _examples_table(name: str, study: Study, say: Translator) -> ReportTable | None:
    """Return the worked examples of an option that decides by expected gain."""
    examples = study.options[name].examples
    if not examples:
        return None
    columns = [
        Column(say("Decision")),
        Column(say("Score"), "number"),
        Column(say("Probability"), "share"),
        *(Column(say("Cost: {name}", name=cost_name(key, say)), "price") for key in examples[0].costs),
        Column(say("Expected gain of acting"), "price"),
        Column(say("Expected gain of a review"), "price"),
    ]
    rows = []
    for example in examples:
        decision = say(ZONE_TITLES[example.decision])
        costs = example.costs.values()
        rows.append(Row([decision, example.score, example.probability, *costs, example.gain, example.review_gain]))
    note = say(
        "Acting on a positive avoids a loss, and acting on a negative wastes money. The expected gain weighs the first "
        "by the probability of a positive, and the second by that of a negative. A review is weighed in the same way."
    )
    return ReportTable(say("Examples of how {model} decides", model=say.quoted_label(name)), columns, rows, note)


def _other_policies_table(name: str, study: Study, say: Translator) -> ReportTable | None:
    """Return an option's policy beside the default threshold and one that flags fewer rows, on the test rows."""
    option = study.options[name]
    if not option.point:
        return None
    alternatives = []
    note = ""
    if leaner := option.lean:
        thresholds = policy_values(leaner.policy, study, say)
        alternatives.append(Row([say("Fewer flags"), *thresholds, leaner.flagged, leaner.cost, leaner.extra_cost]))
        note = say("On the validation folds, the policy with fewer flags cost about as much as the first one.")
    if option.at_default and _at_default(option, "gain") and not _default_breaks_limit(option, study):
        thresholds = policy_values(_DEFAULT_POLICY, study, say)
        costs = [option.at_default["cost"], option.at_default["gain"]]
        alternatives.append(Row([say("Default threshold"), *thresholds, _flagged_at_default(option, study), *costs]))
    if not alternatives:
        return None

    thresholds = policy_values(option.policy, study, say)
    evaluated = Row([say("As evaluated"), *thresholds, option.point.flagged, option.test["cost"], None], strong=True)
    columns = [
        Column(say("Policy")),
        *policy_columns(study, say),
        metric_column("flagged", say),
        metric_column("cost", say),
        Column(say("Extra cost"), "cost", show_interval=True),
    ]
    title = say("Other policies for {model}, on the test data", model=say.quoted_label(name))
    return ReportTable(title, columns, [evaluated, *alternatives], note)
