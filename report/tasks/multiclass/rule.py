"""A multiclass policy in words: which class each row gets, which rows go to review, and how many get each decision."""

from dataclasses import replace

import numpy as np

from report.evaluation import gain
from report.language import Translator, join_sentences
from report.predictions import RETUNED
from report.render.presenter import Rule, RuleBox
from report.results import Assumptions, ClassPolicy, GainPolicy, Option, Study, thresholds_are_money
from report.stats.arrays import Floats
from report.stats.decisions import Priorities
from report.stats.prices import PASS
from report.tasks.classification.workload import (
    count_reviewed,
    format_workload,
    limit_instructions,
    qualify_workload,
    round_together,
)
from report.tasks.multiclass.policies import expected_review_costs

# The boxes that fit in a row of the page.
_MAX_BOXES = 4


def reviewed_share(option: Option, study: Study) -> float:
    """Return the share of the test rows that an option sends to review."""
    return count_reviewed(option) / study.rows.n_test_cases


def multiclass_rule(name: str, study: Study, say: Translator) -> Rule | None:
    """Return how an option decides, or None if it is a built-in baseline that treats all rows alike."""
    if name.startswith("always_") or name == "review_all":
        return None
    option = study.options[name]
    limits = limit_instructions(study, say, kinds=("reviewed",)) if count_reviewed(option) else []
    if limits and study.assumptions.batches and thresholds_are_money(option.policy):
        limits.append(say("If there are more, start with those where a review is expected to save most."))
    if limits and name == "blind" and not study.assumptions.batches:
        limits = [say("Review as many {units} as your capacity allows, picked at random.")]
    text = join_sentences(
        policy_instruction(name, study, say),
        *limits,
        say("In a review, a person checks the {unit} and chooses its class.") if count_reviewed(option) else None,
        say("A computer works this out for each {unit}: ask your analyst to set that up.")
        if _needs_computing(name, study)
        else None,
    )
    boxes = _decision_boxes(option, study, say)
    return Rule(text, tuple(replace(box, detail=qualify_workload(box.detail, option, study, say)) for box in boxes))


def _needs_computing(name: str, study: Study) -> bool:
    """Return whether an option's decisions take more arithmetic than anyone would do by hand."""
    option = study.options[name]
    source = study.options[_output_source(name, study)]
    policy = option.policy
    if not isinstance(policy, ClassPolicy) or policy.constant is not None:
        return False
    if source.output == "label" and source.source != "builtin":
        return bool(study.assumptions.expressions and count_reviewed(option))
    return bool(policy.recalibration) or not _common_error_cost(study.assumptions)


def _output_source(name: str, study: Study) -> str:
    """Return whose output an option decides by. The retuned incumbent has only a policy of its own."""
    return study.incumbent_id if name == RETUNED and study.incumbent_id else name


def policy_instruction(name: str, study: Study, say: Translator) -> str:
    """Return which class to give each row, and which rows to review. It is empty for a constant baseline."""
    policy = study.options[name].policy
    if not isinstance(policy, ClassPolicy) or policy.constant is not None:
        return ""
    source = _output_source(name, study)
    sentences = _class_sentences(source, policy, study, say)
    if policy.on == "gain" and isinstance(policy.low, float):
        sentences.append(_review_sentence(study.options[source], policy, policy.low, study, say))
    if policy.ties:
        sentences.append(
            say("Of the {units} that only just qualify, pick {share} at random.", share=say.share(policy.ties))
        )
    return join_sentences(*sentences)


def _class_sentences(source: str, policy: ClassPolicy, study: Study, say: Translator) -> list[str | None]:
    model = say.quoted_label(source)
    option = study.options[source]
    if option.source == "builtin":
        return [say("Use no model. Give each {unit} the class that would cost least on average, at its own costs.")]
    if option.output == "label":
        return [say("Give each {unit} the class that {model} names.", model=model)]
    sentences: list[str | None] = []
    if _common_error_cost(study.assumptions):
        sentences.append(say("Give each {unit} the class that {model} finds most likely.", model=model))
    else:
        sentences.append(
            say(
                "The probabilities from {model} are weighed by what each mistake would cost. So each {unit} gets the "
                "safest class, which is not always the most likely one.",
                model=model,
            )
        )
    if policy.recalibration:
        sentences.append(say("Its probabilities are corrected first."))
    return sentences


def _review_sentence(source: Option, policy: ClassPolicy, min_gain: float, study: Study, say: Translator) -> str | None:
    """Return which rows to review: by their label or their highest probability if that settles it, or else by cost."""
    assumptions = study.assumptions
    if not assumptions.expressions:
        if source.output == "label":
            labels = [say.quote(label) for label in _reviewed_labels(policy, study)]
            if not labels:
                return None
            return say("Have a person review the {units} that it classes as {labels}.", labels=say.join_list(labels))
        if error_cost := _common_error_cost(assumptions):
            # Without a review, the expected cost is the cost of an error times the chance of one.
            review_cost = assumptions.costs["review"].mean + (1 - assumptions.review_accuracy) * error_cost
            min_probability = 1 - (review_cost + min_gain) / error_cost
            if min_probability <= 1 / len(study.classes):
                return None
            return say(
                "If the probability of that class is under {share}, have a person review the {unit} instead.",
                share=say.share(min_probability),
            )
    if min_gain > 0:
        return say(
            "Have a person review the {units} for which that is expected to save more than {amount}.",
            amount=say.cost(min_gain),
        )
    return say("Have a person review the {units} for which that is expected to cost less than a mistake would.")


def _mean_cost_matrix(assumptions: Assumptions) -> Floats:
    return np.array([[cell.mean for cell in row] for row in assumptions.matrix or ()])


def _common_error_cost(assumptions: Assumptions) -> float | None:
    """Return the cost of an error if every error costs the same and a right class costs nothing, or else None."""
    matrix = assumptions.matrix or []
    errors = {cell for true, row in enumerate(matrix) for predicted, cell in enumerate(row) if true != predicted}
    if len(errors) != 1 or _mean_cost_matrix(assumptions).diagonal().any():
        return None
    return max(errors.pop().mean, 0) or None


def _reviewed_labels(policy: ClassPolicy, study: Study) -> list[str]:
    """Return the predicted labels whose rows go to review, all or in part. The costs must be the same on every row."""
    if not policy.recalibration:
        return []
    assumptions = study.assumptions
    class_costs = _mean_cost_matrix(assumptions)
    review_costs = expected_review_costs(class_costs, assumptions.review_accuracy) + assumptions.costs["review"].mean
    rates_by_label = np.array(policy.recalibration.rates)
    review_gains = (rates_by_label @ class_costs).diagonal() - rates_by_label @ review_costs
    priorities = Priorities(np.zeros(len(review_gains)), review_gains, are_gains=True)
    decisions = gain.decide_by_gain(priorities, GainPolicy(low=policy.low, ties=policy.ties))
    pass_chances = decisions.mixes[decisions.codes, PASS]
    return [label for label, chance in zip(study.classes, pass_chances, strict=True) if chance < 1]


def _decision_boxes(option: Option, study: Study, say: Translator) -> tuple[RuleBox, ...]:
    """Return how many rows get each class, the commonest first, and then how many go to review."""
    reviewed = reviewed_share(option, study)
    class_shares = _class_shares(option, study, say, max_entries=_MAX_BOXES - 1 if reviewed else _MAX_BOXES)
    reviewed, *shares = round_together([reviewed, *(share for _, share in class_shares)], study)
    boxes = [
        RuleBox(say("Classed as"), label, format_workload(share, study, say))
        for (label, _), share in zip(class_shares, shares, strict=True)
    ]
    if reviewed and not option.confusion:
        boxes.append(RuleBox(say("Classed"), say("without a review"), format_workload(1 - reviewed, study, say)))
    if reviewed:
        boxes.append(RuleBox(say("Sent to"), say("a reviewer"), format_workload(reviewed, study, say)))
    return tuple(boxes)


def _class_shares(option: Option, study: Study, say: Translator, *, max_entries: int) -> list[tuple[str, float]]:
    """Return the quoted classes with the shares of the rows that get them. The rarest may be pooled in the last entry.

    It is empty for a built-in baseline whose results have no confusion matrix.
    """
    if not option.confusion:
        return []
    counts = np.sum(option.confusion.counts, axis=0)  # Any count after those of the classes is that of the reviews.
    shares = [
        (say.quote(label), float(count / counts.sum()))
        for label, count in zip(study.classes, counts, strict=False)
        if count
    ]
    shares.sort(key=lambda entry: -entry[1])
    if len(shares) <= max_entries:
        return shares
    pooled = shares[max_entries - 1 :]
    others = say("one of {n} other classes", n=say.count(len(pooled)))
    return [*shares[: max_entries - 1], (others, sum(share for _, share in pooled))]
