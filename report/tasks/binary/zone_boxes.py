"""The boxes of a binary rule: each decision with its condition, and the number of rows that get it."""

from report.language import Translator
from report.render.presenter import RuleBox
from report.render.wording.verdict import has_broken_data
from report.results import Option, Study
from report.tasks.binary.gain_zones import Decision
from report.tasks.binary.policies import DECISION_NAMES
from report.tasks.classification.workload import (
    format_workload,
    qualify_workload,
    round_together,
)


def printed_shares(option: Option, study: Study) -> dict[Decision, float]:
    """Return the share of each decision, rounded so that acting and reviewing add up to what the table has flagged."""
    decisions = DECISION_NAMES[::-1]
    shares = round_together([option.zones[decision].share for decision in decisions], study)
    return dict(zip(decisions, shares, strict=True))


def zone_boxes(conditions: dict[Decision, str], option: Option, study: Study, say: Translator) -> tuple[RuleBox, ...]:
    """Return a box for each decision that has a condition or occurs, with the number of rows that get it."""
    conditions = dict(conditions)
    if study.assumptions.batches or option.policy.thinning:  # The rows that find no place are counted as passed.
        if "pass" in conditions:
            conditions["pass"] = say("{condition}, or over the limit", condition=conditions["pass"])
        else:
            conditions["pass"] = say("Over the limit")
    shares = printed_shares(option, study)
    boxes = []
    for decision in DECISION_NAMES:
        if decision in conditions or shares[decision]:
            # Only a fallback can make a decision for which the policy has no condition.
            condition = conditions.get(decision) or say("Some {units} without an answer")
            boxes.append(zone_box(condition, decision, option, study, say))
    return tuple(boxes)


def zone_box(condition: str, decision: Decision, option: Option, study: Study, say: Translator) -> RuleBox:
    workload = format_workload(printed_shares(option, study)[decision], study, say)
    if not study.method.events or study.unit or decision == "review":
        return RuleBox(condition, say.capitalised_verb(decision), qualify_workload(workload, option, study, say))
    # With `events` a row is a stretch of time, which is counted here only as a number of alarms.
    if decision == "pass":
        return RuleBox(condition, say("No alarm"))
    if not study.assumptions.volume or has_broken_data(study.advice):
        return RuleBox(condition, say("Raise an alarm"))
    return RuleBox(condition, say("Raise an alarm"), say("(about {amount})", amount=workload))
