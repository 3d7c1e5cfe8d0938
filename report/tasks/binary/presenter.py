"""The wording of a binary study: its glossary, the sentences about its costs, and its figures on the decision page."""

from collections.abc import Iterable
from dataclasses import replace

from report.language import N_, Translator, join_sentences
from report.render.parts import CostLine, Value, numeric_value
from report.render.presenter import Card, Presenter, SectionBuilder
from report.render.wording.assumptions import format_prices
from report.render.wording.metrics import format_whole_percent
from report.render.wording.waiting import format_event_duration
from report.results import Option, Policy, Study, thresholds_are_money
from report.stats.prices import two_class_shares
from report.tasks.binary import instructions
from report.tasks.binary.policy_section import policy_section
from report.tasks.binary.protected_section import protected_section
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
# The sentences for the costs that are stated only where they are not 0.
_OPTIONAL_COST_SENTENCES = {
    "action": N_("Every action costs {cost} on top, needed or not."),
    "true_positive": N_("Acting on a real case costs {cost}."),
    "true_negative": N_("Rightly letting one pass costs {cost}."),
}


class BinaryPresenter(Presenter):
    """The sections and sentences of a study in which each row is a known positive or negative."""

    baseline_names = {
        "flag_none": N_("Do nothing"),
        "flag_all": N_("Act on every {unit}"),
        "review_all": N_("Review every {unit}"),
        "blind": N_("Pick at random"),
        "by_stake": N_("Go by the amount at stake"),
        "incumbent_retuned": N_("Today’s model, retuned"),
    }
    glossary = (
        (N_("Score"), N_("The number that a model gives each case: the higher, the likelier a positive.")),
        (N_("Policy"), N_("The thresholds that turn a score into a decision: let pass, send to review or act.")),
        (N_("False alarm"), N_("A negative that is acted on. The false-alarm rate is the share of negatives flagged.")),
        (N_("Miss"), N_("A positive that is let through. The miss rate is the share of positives not flagged.")),
    )
    adopt_headline = N_("Act on the {units} that {model} picks.")

    def sections(self) -> dict[str, SectionBuilder]:
        return {
            "policy": policy_section,
            "errors": confusion_section,
            "scores": scores_section,
            "protected": protected_section,
        }

    def lead(self, study: Study, say: Translator) -> str | None:
        """Return how many events the advised option caught, and how early, in a study that predicts events."""
        name = study.advice.option or study.deciding_verdict.model or ""
        events = study.method.events
        if not events or name not in study.warning:
            return None
        test_metrics = study.options[name].test
        n_acted_on = numeric_value(test_metrics["tp"]) or 0
        n_reviewed = numeric_value(test_metrics["reviewed_positive"]) or 0
        n_missed = numeric_value(test_metrics["fn"]) or 0
        return say(
            "In the test it caught {caught} of {total} events, typically with {time} of warning.",
            caught=say.count(n_acted_on + n_reviewed),
            total=say.count(n_acted_on + n_reviewed + n_missed),
            time=format_event_duration(study.warning[name], events, say),
        )

    def workload_card(self, name: str, study: Study, say: Translator) -> Card | None:
        return instructions.build_workload_card(name, study, say)

    def rule_sentence(self, option: Option, say: Translator) -> str | None:
        return instructions.short_instruction(option, say)

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        recall = numeric_value(option.test.get("recall"))
        precision = numeric_value(option.test.get("precision"))
        false_discovery_rate = None if precision is None else 1 - precision
        if study.method.events:
            recall_title = say("Events caught")
        else:
            recall_title = say("{positive} caught", positive=say.positive_class)
        return instructions.flagged_cell(option, study, say) | {
            recall_title: format_whole_percent(recall, say),
            say("Flags in vain"): format_whole_percent(false_discovery_rate, say),
        }

    def idle_option(self, study: Study) -> str | None:
        return "flag_none" if study.has_negative_cost or study.present == "profit" else None

    def policy_cells(self, policy: Policy, study: Study, say: Translator) -> dict[str, Value]:
        return instructions.policy_cells(policy, study, say)

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        assumptions = study.assumptions
        cost_texts = format_prices(study, say)
        sentences = [
            say(
                "Each false alarm costs {false_positive}, and each missed case of {positive} costs {false_negative}.",
                positive=say.positive_class,
                **cost_texts,
            )
        ]
        for key, sentence in _OPTIONAL_COST_SENTENCES.items():
            if key in cost_texts and assumptions.costs[key].mean:
                sentences.append(say(sentence, cost=cost_texts[key]))
        if assumptions.success_rate < 1:
            success_rate = say.share(assumptions.success_rate)
            sentences.append(say("Acting avoids the loss {share} of the time.", share=success_rate))
        else:
            sentences.append(say("Acting is taken to avoid the loss every time."))
        if "review" in cost_texts:
            sentences.append(
                say(
                    "A review costs {cost} and is right {share} of the time.",
                    cost=cost_texts["review"],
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
        return say(
            "Cost decides, not accuracy: in the test, doing nothing is right {idle_right} of the time and costs "
            "{idle_cost}, while {model} is right {right} of the time and costs {cost}.",
            model=say.quoted_label(study.subject),
            right=say.share(accuracy),
            idle_right=say.share(idle_accuracy),
            cost=say.total(cost),
            idle_cost=say.total(idle_cost),
        )

    def tuning_remark(self, study: Study, say: Translator) -> str | None:
        if any(
            option.policy.origin == "tuned" and not thresholds_are_money(option.policy)
            for option in study.options.values()
        ):
            return say("Thresholds come from a smoothed cost curve, since its raw minimum is noisy.")
        return None


class PreventionPresenter(BinaryPresenter):
    """The wording of a binary study whose figures include outcomes that an action is estimated to have prevented."""

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        return [
            *super().cost_sentences(study, say),
            say("Counts, costs and metrics include the cases that it is estimated to have prevented."),
        ]

    def reservations(self, study: Study, say: Translator) -> list[str | None]:
        return [
            say(
                "The result rests on the assumed success rate of {share}: the outcomes that acting prevented cannot "
                "be seen, and are estimated from it.",
                share=say.share(study.assumptions.success_rate),
            )
        ]
