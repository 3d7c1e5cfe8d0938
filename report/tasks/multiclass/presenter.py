"""The wording of a multiclass study: the sentences about its costs and policy, and its figures on the decision page."""

from collections.abc import Iterable

from report.language import N_, Translator, join_sentences
from report.predictions import RETUNED
from report.render.parts import CostLine, numeric_value
from report.render.presenter import Presenter, Rule, SectionBuilder
from report.render.wording.assumptions import format_price
from report.render.wording.metrics import format_whole_percent
from report.results import ClassPolicy, Option, Study
from report.tasks.classification.sections import ZONE_TITLES, confusion_sum_lines
from report.tasks.classification.workload import count_reviewed, format_workload_cell
from report.tasks.multiclass.headline import multiclass_headline, multiclass_lead, retunes_reviews
from report.tasks.multiclass.rule import multiclass_rule, policy_instruction, reviewed_share
from report.tasks.multiclass.sections import confusion_section, reviews_excluded_note


def _needs_no_correction(study: Study) -> bool:
    """Return whether the incumbent was retuned and its probabilities were left as they are."""
    retuned = study.options.get(RETUNED)
    return retuned is not None and isinstance(retuned.policy, ClassPolicy) and not retuned.policy.recalibration


class MulticlassPresenter(Presenter):
    """The sections and sentences of a study in which each decision is a class, or a review."""

    baseline_names = {
        "always_*": N_("Always {label}"),
        "review_all": N_("Review every {unit}"),
        "blind": N_("No model: review at random"),
        "by_stake": N_("No model: go by the money at stake"),
        RETUNED: N_("{in_use}, with its probabilities corrected"),
    }
    baseline_explanations = {
        "always_*": N_("one class for all"),
        "review_all": N_("a person decides each one"),
        "blind": N_("up to the limit; one class for all the rest"),
        "by_stake": N_("gives each {unit} the class that would cost least on average"),
        RETUNED: N_("the same model, adjusted to how often it was right in the past"),
    }

    def sections(self) -> dict[str, SectionBuilder]:
        return {"errors": confusion_section}

    def baseline_names_in(self, study: Study | None) -> dict[str, str]:
        if study and retunes_reviews(study):
            return self.baseline_names | {RETUNED: N_("{in_use}, with reviews")}
        if study and _needs_no_correction(study):
            return self.baseline_names | {RETUNED: N_("{in_use}, checked again")}
        return self.baseline_names

    def baseline_explanations_in(self, study: Study | None) -> dict[str, str]:
        explanations = dict(self.baseline_explanations)
        if not study:
            return explanations
        if "blind" in study.options and not count_reviewed(study.options["blind"]):
            explanations["blind"] = N_("reviews none, because that does not pay")
        if retunes_reviews(study):
            explanations[RETUNED] = N_("a person reviews its least reliable answers")
        elif _needs_no_correction(study):
            explanations[RETUNED] = N_("correcting its probabilities would not pay")
        return explanations

    def headline(self, study: Study, say: Translator) -> str | None:
        return multiclass_headline(study, say)

    def lead(self, study: Study, say: Translator) -> str | None:
        return multiclass_lead(study, say)

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        return multiclass_rule(name, study, say)

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        accuracy = format_whole_percent(numeric_value(option.test.get("accuracy")), say)
        if "review" not in study.assumptions.costs:
            return {say("{Units} classed right (accuracy)"): accuracy}
        return {
            say("Reviewed by a person"): format_workload_cell(reviewed_share(option, study), study, say),
            say("Others classed right (accuracy)"): accuracy,
        }

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        assumptions = study.assumptions
        error_costs = [
            cell.average
            for true, row in enumerate(assumptions.matrix or ())
            for predicted, cell in enumerate(row)
            if true != predicted
        ]
        low = say.cost(min(error_costs))
        high = say.cost(max(error_costs))
        if low == high:
            error_sentence = say("Each {unit} that is given the wrong class costs {cost}.", cost=low)
        else:
            error_sentence = say(
                "An error costs between {low} and {high}, depending on the true class and the predicted one.",
                low=low,
                high=high,
            )
        review_sentence = None
        if "review" in assumptions.costs:
            review_sentence = say(
                "A review costs {cost} and is right {share} of the time.",
                cost=format_price(assumptions.costs["review"], say),
                share=say.share(assumptions.review_accuracy),
            )
        return [join_sentences(error_sentence, review_sentence)]

    def cost_lines(self, option: Option, study: Study, say: Translator) -> Iterable[CostLine]:
        decision_titles = [*study.classes, say(ZONE_TITLES["review"])]
        return [line for _, _, line in confusion_sum_lines(option, decision_titles, study, say)]

    def assumed_shares(self, study: Study) -> dict[str, float]:
        if "review" not in study.assumptions.costs:
            return {}
        return {"review_accuracy": study.assumptions.review_accuracy}

    def comparison_remark(self, study: Study, say: Translator) -> str | None:
        """Return what recalibration did to the subject's cost, its policy, and which metrics leave out reviews."""
        recalibration = _recalibration_effect(study, say)
        if recalibration:
            recalibration = join_sentences(
                recalibration, say("The command “model-report apply” recalibrates them in the same way.")
            )
        instruction = policy_instruction(study.subject, study, say)
        return join_sentences(recalibration, instruction, reviews_excluded_note(study, say)) or None


def _recalibration_effect(study: Study, say: Translator) -> str | None:
    """Return the subject's cost with and without recalibration. It is an income wherever the tables show one."""
    subject = study.options[study.subject]
    if not subject.at_default:
        return None
    model = say.quoted_label(study.subject)
    cost_before = numeric_value(subject.at_default["cost"]) or 0
    cost_after = numeric_value(subject.test["cost"]) or 0
    if study.has_negative_cost:
        return say(
            "The probabilities of {model} were recalibrated, because that raised its income before the test. "
            "In the test its net income is {after} with the recalibrated probabilities, "
            "and {before} with the raw ones.",
            model=model,
            before=say.total(-cost_before),
            after=say.total(-cost_after),
        )
    return say(
        "The probabilities of {model} were recalibrated, because that lowered its cost before the test. "
        "In the test it costs {after} with the recalibrated probabilities, and {before} with the raw ones.",
        model=model,
        before=say.total(cost_before),
        after=say.total(cost_after),
    )
