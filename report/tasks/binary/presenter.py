"""The wording of a binary study: its glossary, the sentences about its costs, and its figures on the decision page."""

from collections.abc import Iterable
from dataclasses import replace

from report.language import N_, Translator, join_sentences
from report.predictions import RETUNED
from report.render.parts import CostLine, Value, numeric_value
from report.render.presenter import Presenter, Rule, SectionBuilder
from report.render.wording.assumptions import format_price
from report.render.wording.metrics import format_whole_percent, places_in_batch
from report.render.wording.testing import describe_test_rows
from report.results import Option, Policy, Study, thresholds_are_money
from report.stats.prices import two_class_shares
from report.tasks.binary import instructions
from report.tasks.binary.gain_zones import flagged_stakes
from report.tasks.binary.headline import binary_headline, binary_lead
from report.tasks.binary.per_thousand import counts_per_thousand
from report.tasks.binary.policy_section import policy_section
from report.tasks.binary.protected_section import protected_section
from report.tasks.binary.rule import binary_rule
from report.tasks.binary.scores_section import scores_section
from report.tasks.binary.sections import confusion_section
from report.tasks.classification.sections import ZONE_TITLES, confusion_sum_lines

# The workbook's formula for the cost of one row, by true class and then by pass, review and act. They match
# `two_class_shares`, and name each cost by its config key.
_UNIT_COST_FORMULAS = (
    (
        "{true_negative}",
        "{review}+{review_accuracy}*{true_negative}+(1-{review_accuracy})*({false_positive}+{action})",
        "{false_positive}+{action}",
    ),
    (
        "{false_negative}",
        "{review}+{review_accuracy}*({true_positive}+{action}+(1-{success_rate})*{false_negative})"
        "+(1-{review_accuracy})*{false_negative}",
        "{true_positive}+{action}+(1-{success_rate})*{false_negative}",
    ),
)
# For each cost, its sentence and the one for a negative amount, which is a gain.
_COST_SENTENCES = {
    "false_positive": (N_("Each false alarm costs {amount}."), N_("Each false alarm earns {amount}.")),
    "false_negative": (N_("Each missed {positive} costs {amount}."), N_("Each missed {positive} earns {amount}.")),
    "true_positive": (
        N_("Each {positive} that is caught costs {amount}."),
        N_("Each {positive} that is caught earns {amount}."),
    ),
    "true_negative": (
        N_("Each {unit} that is rightly left alone costs {amount}."),
        N_("Each {unit} that is rightly left alone earns {amount}."),
    ),
    "action": (
        N_("It costs {amount} to {verb} one {unit}, whether or not that was needed."),
        N_("It earns {amount} to {verb} one {unit}, whether or not that was needed."),
    ),
}
# The baseline `by_stake`, by the end of the stakes that it flags.
_STAKE_NAMES = {
    "largest": N_("No model: flag the largest {units}"),
    "smallest": N_("No model: flag the smallest {units}"),
}
_STAKE_EXPLANATIONS = {
    "largest": N_("those with the most money at stake"),
    "smallest": N_("those with the least money at stake"),
}


class BinaryPresenter(Presenter):
    """The sections and sentences of a study in which each row is a known positive or negative."""

    baseline_names = {
        "flag_none": N_("Do nothing"),
        "flag_all": N_("{Verb} every {unit}"),
        "review_all": N_("Review every {unit}"),
        "blind": N_("Pick {units} at random"),
        "by_stake": N_("No model: go by the money at stake"),
        RETUNED: N_("{in_use}, with a new threshold"),
    }
    baseline_explanations = {
        "review_all": N_("a person decides each one"),
        "blind": N_("as many as the limit allows"),
        "by_stake": N_("treats all {units} as equally risky, and flags those where that pays"),
        RETUNED: N_("the same scores as today"),
    }
    glossary = (
        (N_("Positive"), N_("A case that has the outcome that the model looks for. Any other case is a negative.")),
        (N_("Score"), N_("The number that a model gives each case, to show how likely it is to be a positive.")),
        (N_("Threshold"), N_("The score from which a case is flagged.")),
        (N_("Flagged"), N_("Picked out, either to be acted on or to be reviewed by a person.")),
        (N_("Policy"), N_("The rule that turns a score into a decision: to act, to review or to do nothing.")),
        (
            N_("False alarm"),
            N_(
                "A false positive: a negative that is flagged. The false-alarm rate is the share of negatives flagged, "
                "for action or for review. The cost of a false alarm is that of a needless action. "
                "A review has its own cost."
            ),
        ),
        (
            N_("Miss"),
            N_("A false negative: a positive that is not flagged. The miss rate is the share of positives missed."),
        ),
    )

    def sections(self) -> dict[str, SectionBuilder]:
        return {
            "policy": policy_section,
            "errors": confusion_section,
            "scores": scores_section,
            "protected": protected_section,
        }

    def baseline_names_in(self, study: Study | None) -> dict[str, str]:
        names = dict(self.baseline_names)
        if not study:
            return names
        if end := flagged_stakes(study):
            names["by_stake"] = _STAKE_NAMES[end]
        if RETUNED in study.options and thresholds_are_money(study.options[RETUNED].policy):
            names[RETUNED] = N_("{in_use}, with a threshold for each {unit}")
        if study.method.events and not study.unit:
            names["flag_all"] = N_("Always raise the alarm")
        return names

    def baseline_explanations_in(self, study: Study | None) -> dict[str, str]:
        explanations = dict(self.baseline_explanations)
        if not study:
            return explanations
        if "pass" in study.actions:
            explanations["flag_none"] = N_("{pass_verb} every {unit}")
        if end := flagged_stakes(study):
            explanations["by_stake"] = _STAKE_EXPLANATIONS[end]
        if "blind" in study.options and not instructions.flagged_share(study.options["blind"]):
            explanations["blind"] = N_("picks none, because that does not pay")
        if RETUNED in study.options and thresholds_are_money(study.options[RETUNED].policy):
            explanations[RETUNED] = N_("it depends on the money at stake")
        return explanations

    def headline(self, study: Study, say: Translator) -> str | None:
        return binary_headline(study, say)

    def lead(self, study: Study, say: Translator) -> str | None:
        return binary_lead(study, say)

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        return binary_rule(name, study, say)

    def test_sentences(self, study: Study, say: Translator) -> list[str | None]:
        events = study.method.events
        if not events:
            return []
        if events.by:
            message = N_(
                "The history of each {owner} was cut into {units}: one for each {positive}, and one for every {time} "
                "without any."
            )
        else:
            message = N_(
                "The history was cut into {units}: one for each {positive}, and one for every {time} without any."
            )
        time = instructions.format_event_time(events.every, events, say)
        return [say(message, owner=say.quote(events.by or ""), time=time), *describe_test_rows(study, say)]

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        recall = numeric_value(option.test.get("recall"))
        precision = numeric_value(option.test.get("precision"))
        if k := places_in_batch(say):
            recall_title = say("{Positives} caught (recall at {k})", k=say.count(k))
            precision_title = say("Flags that are right (precision at {k})", k=say.count(k))
        else:
            recall_title = say("{Positives} caught (recall)")
            precision_title = say("Flags that are right (precision)")
        if counts := counts_per_thousand(option, study, say):
            workload = {say("Caught per 1,000"): counts.caught, say("False alarms per 1,000"): counts.false_alarms}
        else:
            workload = instructions.flagged_cell(option, study, say)
        return workload | {
            recall_title: format_whole_percent(recall, say),
            precision_title: format_whole_percent(precision, say),
        }

    def idle_option(self, study: Study) -> str | None:
        return "flag_none" if study.has_negative_cost or study.present == "profit" else None

    def policy_cells(self, policy: Policy, study: Study, say: Translator) -> dict[str, Value]:
        return instructions.policy_cells(policy, study, say)

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        assumptions = study.assumptions
        sentences = []
        for key, (cost_message, gain_message) in _COST_SENTENCES.items():
            price = assumptions.costs.get(key)
            if price and price.mean:
                amount = format_price(price.without_sign(), say)
                sentences.append(say(cost_message if price.mean > 0 else gain_message, amount=amount))
        if assumptions.costs["false_negative"].mean > 0:
            if assumptions.success_rate < 1:
                success_rate = say.share(assumptions.success_rate)
                sentences.append(say("Acting prevents the loss {share} of the time.", share=success_rate))
            else:
                sentences.append(say("We assume that acting always prevents the loss."))
        if "review" in assumptions.costs:
            sentences.append(
                say(
                    "A review costs {cost} and is right {share} of the time.",
                    cost=format_price(assumptions.costs["review"], say),
                    share=say.share(assumptions.review_accuracy),
                )
            )
        return [join_sentences(*sentences)]

    def cost_lines(self, option: Option, study: Study, say: Translator) -> Iterable[CostLine]:
        assumptions = study.assumptions
        cost_shares = two_class_shares(
            success_rate=assumptions.success_rate, review_accuracy=assumptions.review_accuracy
        )
        decision_titles = [say(title) for title in ZONE_TITLES.values()]
        for label, action, line in confusion_sum_lines(option, decision_titles, study, say):
            if assumptions.expressions:  # Costs that vary by row have no unit cost.
                yield line
                continue
            unit_cost = sum(cost_shares[key][label, action] * cost.mean for key, cost in assumptions.costs.items())
            # The cell's count is rounded, and lacks the weight of a prevalence. Its cost gives the exact count back.
            count = round(line.cost / unit_cost, 9) if unit_cost else line.count
            yield replace(line, count=count, unit_cost_formula=_UNIT_COST_FORMULAS[label][action])

    def assumed_shares(self, study: Study) -> dict[str, float]:
        assumptions = study.assumptions
        assumed_rates = {"success_rate": assumptions.success_rate}
        if "review" in assumptions.costs:
            assumed_rates["review_accuracy"] = assumptions.review_accuracy
        return assumed_rates

    def comparison_remark(self, study: Study, say: Translator) -> str | None:
        """Return the argument for judging by cost and not by accuracy, in this study's own numbers."""
        if not say.has_prices or "flag_none" not in study.baselines:
            return None
        if study.subject_verdict.outcome == "keep_baseline":  # Set beside doing nothing, a loser would look good.
            return None
        subject = study.options[study.subject]
        if not subject.within_limits:
            return None
        do_nothing = study.baselines["flag_none"]
        accuracy = numeric_value(subject.test.get("accuracy"))
        cost = numeric_value(subject.test.get("cost"))
        idle_accuracy = numeric_value(do_nothing.test.get("accuracy"))
        idle_cost = numeric_value(do_nothing.test.get("cost"))
        if accuracy is None or idle_accuracy is None or cost is None or idle_cost is None:
            return None
        placeholders = {
            "model": say.quoted_label(study.subject),
            "right": say.share(accuracy),
            "idle_right": say.share(idle_accuracy),
        }
        if study.has_negative_cost:  # The tables then show each cost as an income.
            return say(
                "The options are judged by income, not by accuracy. Doing nothing has an accuracy of {idle_right} and "
                "a net income of {idle_income}, while {model} has an accuracy of {right} and a net income of {income}.",
                income=say.total(-cost),
                idle_income=say.total(-idle_cost),
                **placeholders,
            )
        return say(
            "The options are judged by cost, not by accuracy. Doing nothing has an accuracy of {idle_right} and costs "
            "{idle_cost}, while {model} has an accuracy of {right} and costs {cost}.",
            cost=say.total(cost),
            idle_cost=say.total(idle_cost),
            **placeholders,
        )

    def tuning_remark(self, study: Study, say: Translator) -> str | None:
        if any(
            option.policy.origin == "tuned" and not thresholds_are_money(option.policy)
            for option in study.options.values()
        ):
            return say(
                "The cost curve was smoothed before a threshold was chosen from it, "
                "because the exact position of its lowest point depends on chance."
            )
        return None


class PreventionPresenter(BinaryPresenter):
    """The wording of a binary study whose figures include outcomes that an action is estimated to have prevented."""

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        return [
            *super().cost_sentences(study, say),
            say("The counts, costs and metrics include an estimate of the {positives} that past actions prevented."),
        ]

    def reservations(self, study: Study, say: Translator) -> list[str | None]:
        return [
            say(
                "The {positives} that past actions prevented do not show in the data. We estimated them by assuming "
                "that acting works {share} of the time, and the result depends on that.",
                share=say.share(study.assumptions.success_rate),
            )
        ]
