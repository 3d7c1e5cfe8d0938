"""The sentences of an experiment: whether acting works, whether it pays, and whether choosing for each row pays more.

`study.blanket` is the verdict on what to do with no model, which is usually to give one arm to all.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from report.language import N_, Translator, join_sentences
from report.render.parts import CostLine, Value, numeric_value
from report.render.presenter import Card, Presenter, SectionBuilder
from report.render.wording.assumptions import cost_name, format_price
from report.render.wording.metrics import format_whole_percent
from report.render.wording.reasons import explain_verdict
from report.render.wording.verdict import format_estimate
from report.results import Estimate, Option, Policy, Study, thresholds_are_money
from report.tasks.binary import instructions
from report.tasks.binary.presenter import BinaryPresenter
from report.tasks.binary.protected_section import protected_section
from report.tasks.experiment.sections import (
    describe_effect,
    multi_arm_effect_section,
    multi_arm_segment_section,
    two_arm_effect_section,
    two_arm_segment_section,
)
from report.tasks.multiclass.presenter import MulticlassPresenter

# A success rate is shown in whole percent if its lower end is above this. It is a judgement: a smaller rate would lose
# too much to rounding.
_MIN_RATE_FOR_WHOLE_PERCENT = 0.03
# This keeps the answer to a short paragraph. The table has every arm.
_MAX_EFFECTS_DESCRIBED = 3


class ExperimentPresenter(Presenter, ABC):
    """The wording that is the same however many arms there are."""

    @abstractmethod
    def action_cost_sentences(self, study: Study, say: Translator) -> list[str]:
        """Return the sentences that state what the treatments cost."""

    @abstractmethod
    def assignment_sentences(self, study: Study, say: Translator) -> list[str]:
        """Return the sentences that say where the rows' arms and their propensities come from."""

    def workload_card(self, name: str, study: Study, say: Translator) -> Card | None:
        return instructions.build_workload_card(name, study, say)

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        return instructions.flagged_cell(option, study, say)

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        return [join_sentences(*self.action_cost_sentences(study, say), _outcome_cost_sentence(study, say))]

    def method_entries(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        estimator = say(
            "Costs are doubly robust estimates: each outcome is weighted by the chance of its arm, after taking out "
            "what the features would lead one to expect."
        )
        return [(say("Experiment"), join_sentences(*self.assignment_sentences(study, say), estimator))]


class TwoArmPresenter(ExperimentPresenter):
    """The wording of an experiment that sets one action against none."""

    baseline_names = BinaryPresenter.baseline_names
    glossary = ((N_("Arm"), N_("One side of an experiment: those who got the action, or those held out.")),)
    adopt_headline = BinaryPresenter.adopt_headline
    verdict_question = N_("Does choosing whom beat acting on all or none?")

    def sections(self) -> dict[str, SectionBuilder]:
        return {"effect": two_arm_effect_section, "segments": two_arm_segment_section, "protected": protected_section}

    def lead(self, study: Study, say: Translator) -> str | None:
        effect = study.effect
        if not effect or not (effect.is_proven or effect.is_refuted):
            return say("It is not proven that acting changes anything on average.")
        sentence = describe_effect(study, say, with_range=False)
        lowers_outcome_cost = effect.number * study.assumptions.costs["outcome"].mean < 0
        if lowers_outcome_cost and study.advice.option == "flag_none":
            return join_sentences(sentence, say("That does not cover its cost."))
        return sentence

    def rule_sentence(self, option: Option, say: Translator) -> str | None:
        return instructions.short_instruction(option, say)

    def idle_option(self, study: Study) -> str | None:
        return "flag_none"

    def policy_cells(self, policy: Policy, study: Study, say: Translator) -> dict[str, Value]:
        return instructions.policy_cells(policy, study, say)

    def opening_questions(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        return [
            (say("Does the action work?"), _answer_whether_action_works(study, say)),
            (say("Does it pay?"), _answer_whether_action_pays(study, say)),
        ]

    def action_cost_sentences(self, study: Study, say: Translator) -> list[str]:
        return [say("Each action costs {cost}.", cost=format_price(study.assumptions.costs["action"], say))]

    def assignment_sentences(self, study: Study, say: Translator) -> list[str]:
        arms = say("The action was taken where {acted} holds.", acted=say.quote(study.assumptions.acted or ""))
        probability = study.assumptions.probability
        if probability is None:
            return [arms, say("Its probability is taken to be the observed share, for all alike.")]
        shown = say.share(probability) if isinstance(probability, float) else say.quote(str(probability))
        return [arms, say("Its probability was {probability}, by design.", probability=shown)]

    def cost_lines(self, option: Option, study: Study, say: Translator) -> Iterable[CostLine]:
        action_cost = study.assumptions.costs["action"].mean
        outcome_cost = study.assumptions.costs["outcome"].mean
        if not outcome_cost or study.assumptions.expressions:
            return []
        n_actions = option.zones["act"].share * study.rows.n_test_cases
        action_total = n_actions * action_cost
        # The outcomes are estimated and not counted, so their number is worked back from the rest of the cost.
        outcome_total = (numeric_value(option.test["cost"]) or 0) - action_total
        return [
            CostLine(cost_name("action", say), n_actions, action_total, "{action}"),
            CostLine(cost_name("outcome", say), outcome_total / outcome_cost, outcome_total, "{outcome}"),
        ]


class MultiArmPresenter(ExperimentPresenter):
    """The wording of an experiment that sets named treatments against a control."""

    baseline_names = MulticlassPresenter.baseline_names
    glossary = ((N_("Arm"), N_("One treatment of an experiment. The control is the one that is held out.")),)
    adopt_headline = N_("Let {model} choose for each {unit}.")
    verdict_question = N_("Does choosing for each beat one arm for all?")

    def sections(self) -> dict[str, SectionBuilder]:
        return {"effect": multi_arm_effect_section, "segments": multi_arm_segment_section}

    def lead(self, study: Study, say: Translator) -> str | None:
        blanket = study.blanket
        if study.advice.action == "adopt" and blanket and blanket.effective_outcome == "adopt":
            return say("With no model, choose {option}.", option=say.quoted_label(blanket.model or ""))
        proven_arms = _arms_with_proven_effect(study)
        if not proven_arms:
            return say("It is not proven that any action changes anything on average.")
        sentence = describe_effect(study, say, arm=proven_arms[0], with_range=False)
        if study.advice.basis == "blanket" and study.advice.option:
            return join_sentences(sentence, _tied_arms_sentence(study, say))
        return sentence

    def rule_sentence(self, option: Option, say: Translator) -> str | None:
        if option.source == "builtin":
            picks_at_random = option.expected
            return say("Pick the {units} at random, up to the limit.") if picks_at_random else None
        arm_shares = [
            f"{say.quote(arm)} {format_whole_percent(share, say)}" for arm, share in option.arms.items() if share
        ]
        listed_shares = say.short_list(arm_shares, max_items=4) + "."
        if thresholds_are_money(option.policy):
            return join_sentences(say("“model-report apply” picks the action for each {unit}:"), listed_shares)
        return listed_shares

    def idle_option(self, study: Study) -> str | None:
        control = study.assumptions.arms[0]
        return f"always_{control}"

    def opening_questions(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        proven_arms = _arms_with_proven_effect(study)[:_MAX_EFFECTS_DESCRIBED]
        effects = [describe_effect(study, say, arm=arm, with_range=True) for arm in proven_arms]
        questions = [(say("Does any action work?"), join_sentences(*effects) or say("Not proven."))]
        if blanket := study.blanket:
            best_arm = (
                say.quoted_label(blanket.model or "") + "."
                if blanket.effective_outcome == "adopt"
                else say("Not proven.")
            )
            answer = join_sentences(best_arm, explain_verdict(blanket, study, say), _tied_arms_sentence(study, say))
            questions.append((say("Which is best for all?"), answer))
        return questions

    def action_cost_sentences(self, study: Study, say: Translator) -> list[str]:
        return [
            say("{arm} costs {cost}.", arm=say.quote(key.removeprefix("action.")), cost=format_price(cost, say))
            for key, cost in study.assumptions.costs.items()
            if key != "outcome"
        ]

    def assignment_sentences(self, study: Study, say: Translator) -> list[str]:
        arms = say("The arms are the values of {acted}.", acted=say.quote(study.assumptions.acted or ""))
        if study.assumptions.probability is None:
            return [arms, say("Their probabilities are taken to be the observed shares.")]
        return [arms, say("Their probabilities are those of the design.")]


def _outcome_cost_sentence(study: Study, say: Translator) -> str:
    """Return the sentence on what one unit of the target costs or earns."""
    outcome_cost = study.assumptions.costs["outcome"]
    target = say.positive_class if study.classes else say.quote(study.target)
    amount = format_price(outcome_cost.replace(mean=abs(outcome_cost.mean)), say)
    if outcome_cost.mean >= 0:
        return say("Each unit of {target} costs {amount}.", target=target, amount=amount)
    return say("Each unit of {target} earns {amount}.", target=target, amount=amount)


# Two arms


def _yes_or_no(estimate: Estimate, say: Translator, *, wanted_sign: float) -> str:
    """Return whether an estimate has the sign of `wanted_sign`, or "Not proven." unless its interval excludes 0."""
    if estimate.low is None or estimate.high is None or estimate.low <= 0 <= estimate.high:
        return say("Not proven.")
    return say("Yes.") if wanted_sign * estimate.number > 0 else say("No.")


def _answer_whether_action_works(study: Study, say: Translator) -> str:
    assert study.effect
    assert study.experiment
    sentences: list[str | None] = []
    if say.has_prices:  # Only the costs tell in which direction the target should move.
        outcome_cost = study.assumptions.costs["outcome"].mean
        sentences.append(_yes_or_no(study.effect, say, wanted_sign=-outcome_cost))
    sentences.append(describe_effect(study, say, with_range=True))
    sentences.append(_success_rate_sentence(study.success_rate, say))
    if n_rows := study.experiment.rows_needed:
        sentences.append(say("An experiment on about {cases} would settle it.", cases=say.row_count(n_rows)))
    return join_sentences(*sentences)


def _success_rate_sentence(rate: Estimate | None, say: Translator) -> str | None:
    """Return the sentence on the success rate, if that is proven to be above 0."""
    if not rate or rate.low is None or rate.high is None or rate.low <= 0:
        return None
    decimals = 0 if rate.low > _MIN_RATE_FOR_WHOLE_PERCENT else None
    return say(
        "That is a success rate of {value} ({low} to {high}).",
        value=say.share(rate.number, decimals),
        low=say.share(rate.low, decimals),
        high=say.share(rate.high, decimals),
    )


def _answer_whether_action_pays(study: Study, say: Translator) -> str:
    assert study.experiment
    if study.advice.action == "use_baseline" and study.blanket:
        answer = say("No.") if study.advice.option == "flag_none" else say("Yes.")
        return join_sentences(answer, explain_verdict(study.blanket, study, say))

    gain_of_all = study.experiment.gain_of_all
    pays_for_all = (gain_of_all.low or 0) > 0
    pays_for_chosen = (study.experiment.chosen.gain.low or 0) > 0
    if pays_for_chosen and not pays_for_all:
        answer = say("Yes, for those that {model} picks.", model=say.quoted_label(study.subject))
    else:
        answer = _yes_or_no(gain_of_all, say, wanted_sign=1)
    return join_sentences(answer, _describe_gain_of_all(gain_of_all, say))


def _describe_gain_of_all(gain: Estimate, say: Translator) -> str:
    """Return the sentences on what acting on every row gains or loses, and on whether that may be chance."""
    amount = say.with_headline_unit(format_estimate(gain, say)[0])
    if gain.number >= 0:
        template = N_("Over the whole experiment, not just its test rows, acting on all gains about {amount}.")
    else:
        template = N_("Over the whole experiment, not just its test rows, acting on all loses about {amount}.")
    sentence = say(template, amount=amount)
    if (gain.low or 0) <= 0 <= (gain.high or 0):
        return join_sentences(sentence, say("That may be chance."))
    return sentence


# Several arms


def _arms_with_proven_effect(study: Study) -> list[str]:
    """Return the arms whose effect's interval excludes 0: the best one to give to all first, then the largest."""
    best_baseline = study.blanket.model if study.blanket else None
    proven_arms = []
    for arm, effect in study.effects.items():
        if effect.low is not None and not effect.low <= 0 <= (effect.high or 0):
            proven_arms.append(arm)
    return sorted(proven_arms, key=lambda arm: (f"always_{arm}" != best_baseline, -abs(study.effects[arm].number)))


def _tied_arms_sentence(study: Study, say: Translator) -> str | None:
    """Return the sentence that names the arms which may be as good as the best one, if there are any."""
    if not study.blanket or not study.blanket.tied:
        return None
    return say("It is not proven better than {others}.", others=say.quoted_labels(study.blanket.tied, max_items=2))
