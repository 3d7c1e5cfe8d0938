"""The presenters of experiments, with the decision page's columns and its account of how the options were tested."""

import glob
from abc import ABC, abstractmethod
from collections.abc import Iterable

from report.language import N_, Translator, join_sentences
from report.predictions import RETUNED
from report.render.parts import CostLine, Value, numeric_value
from report.render.presenter import Presenter, Rule, SectionBuilder
from report.render.wording.assumptions import cost_name
from report.render.wording.testing import describe_test_rows
from report.results import Option, Policy, Study
from report.tasks.binary import instructions
from report.tasks.binary.presenter import BinaryPresenter
from report.tasks.binary.protected_section import protected_section
from report.tasks.experiment import answers, headlines, sections
from report.tasks.experiment.checks import NotRandom
from report.tasks.experiment.lead import lead
from report.tasks.experiment.outcomes import has_constant_prices, outcome_cell
from report.tasks.experiment.rule import multi_arm_rule, two_arm_rule
from report.tasks.experiment.wording import (
    MAX_ARMS_LISTED,
    action_name,
    count_rows,
    covers_every_row,
    has_limit,
    idle_option,
    price_sentences,
    tests_on_a_part,
    verbs,
)

# A judgement: with more treatments, a column for each would crowd the decision page's table.
_MAX_ARM_COLUMNS = 2
_AT_RANDOM_EXPLANATION = N_("no model: as many as the limit allows")


class ExperimentPresenter(Presenter, ABC):
    """The wording that is the same however many arms there are."""

    glossary = (
        (N_("Arm"), N_("One of the groups to which an experiment assigns its cases at random.")),
        (N_("Control"), N_("The arm that gets no action. The other arms are compared with it.")),
        (
            N_("Effect"),
            N_("How much an action changes the outcome on average, against the control. It is also called uplift."),
        ),
    )

    @abstractmethod
    def arm_sizes(self, study: Study) -> list[int]:
        """Return the number of rows in each arm, the control first."""

    @abstractmethod
    def assignment_sentence(self, study: Study, say: Translator) -> str:
        """Return the sentence that tells a manager how many rows were assigned to which arm."""

    @abstractmethod
    def propensity_sentences(self, study: Study, say: Translator) -> list[str]:
        """Return the sentences that tell an analyst where the rows' arms and their probabilities come from."""

    @abstractmethod
    def workload_cells(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        """Return how many rows an option treats, by column title."""

    def headline(self, study: Study, say: Translator) -> str | None:
        return headlines.headline(study, say)

    def lead(self, study: Study, say: Translator) -> str | None:
        return lead(study, say)

    def idle_option(self, study: Study) -> str:
        return idle_option(study)

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        return self.workload_cells(option, study, say) | outcome_cell(option, study, say)

    def test_sentences(self, study: Study, say: Translator) -> list[str | None]:
        which_rows, *how_they_were_used = describe_test_rows(study, say)
        finding = study.findings.get(NotRandom.code)
        is_draw_in_doubt = finding is not None and finding.status in ("failed", "accepted")
        sentences = [
            self.assignment_sentence(study, say),
            say("However, the data casts doubt on whether that was really random.") if is_draw_in_doubt else None,
            self._compared_rows_sentence(study, say) or which_rows,
            _untried_options_sentence(say),
            *how_they_were_used,
        ]
        if study.advice.action == "mend":  # That page shows no figures.
            return sentences
        return [*sentences, *price_sentences(study, say)]

    def _compared_rows_sentence(self, study: Study, say: Translator) -> str | None:
        """Return how the test rows relate to those of the experiment, or None to describe them as any study does."""
        if study.method.split.endswith("time"):
            return None
        n_test_cases = round(study.rows.n_test_cases)
        if n_test_cases == sum(self.arm_sizes(study)):
            if study.covers and isinstance(study.covers.first, str):  # Numbered periods are held as numbers.
                return say("The options were compared on those same {units} ({dates}).", dates=say.span(study.covers))
            return say("The options were compared on those same {units}.")
        if study.experiment and not covers_every_row(say):
            return say(
                "The options were compared on {cases}, but differ only for those in the experiment.",
                cases=say.row_count(n_test_cases),
            )
        if tests_on_a_part(study):
            return say("The options were compared on {n} of the {units} in the experiment.", n=say.count(n_test_cases))
        return None

    def comparison_remark(self, study: Study, say: Translator) -> str | None:
        return say("In the tables, the {units} that an option flags are those that it would treat.")

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        return [*price_sentences(study, say)]

    def method_entries(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        estimator = say(
            "Each {unit} shows its outcome in one arm only, so an option’s cost has to be estimated. "
            "The doubly robust method first predicts every {unit}’s outcome in each arm. "
            "It then corrects those predictions by their errors on the {units} that really got that arm. "
            "If half of the {units} got it, each error counts twice, to stand for the other half too."
        )
        return [(say("Experiment"), join_sentences(*self.propensity_sentences(study, say), estimator))]


class TwoArmPresenter(ExperimentPresenter):
    """The wording of an experiment that sets one action against none."""

    baseline_names = {
        "flag_none": N_("Take no action"),
        "flag_all": BinaryPresenter.baseline_names["flag_all"],
        "blind": N_("Pick {units} at random"),
        RETUNED: BinaryPresenter.baseline_names[RETUNED],
    }
    baseline_explanations = {
        "blind": _AT_RANDOM_EXPLANATION,
        RETUNED: N_("the same scores as today"),
    }
    verdict_question = N_("Does choosing among the {units} beat treating all or none?")

    def sections(self) -> dict[str, SectionBuilder]:
        return {
            "effect": sections.two_arm_effect_section,
            "segments": sections.two_arm_segment_section,
            "protected": protected_section,
        }

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        return two_arm_rule(name, study, say)

    def workload_cells(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        title = say("{Units} to {verb}", **verbs(study, say)) if "act" in study.actions else say("{Units} treated")
        return {title: count_rows(option.zones["act"].share, study, say)}

    def arm_sizes(self, study: Study) -> list[int]:
        assert study.experiment
        return [study.experiment.rows - study.experiment.acted_rows, study.experiment.acted_rows]

    def assignment_sentence(self, study: Study, say: Translator) -> str:
        n_control, n_treated = self.arm_sizes(study)
        sentence = say(
            "In an experiment on {cases}, {n} were picked at random for the action {action}, "
            "and then compared with the rest.",
            cases=say.row_count(n_control + n_treated),
            n=say.count(n_treated),
            action=say.quote(action_name(study)),
        )
        if covers_every_row(say):
            return sentence
        if _experiment_covers_the_subjects_picks(study):
            scope = say(
                "The experiment included only the {units} that {model} picks.", model=say.quoted_label(study.subject)
            )
        else:
            scope = say("The experiment included only some of the {units} in the data.")
        return join_sentences(sentence, scope)

    def policy_cells(self, policy: Policy, study: Study, say: Translator) -> dict[str, Value]:
        # An experiment has no review, so there is one threshold.
        return {say("Threshold"): cell for cell in instructions.policy_cells(policy, study, say).values()}

    def opening_questions(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        return answers.two_arm_questions(study, say)

    def propensity_sentences(self, study: Study, say: Translator) -> list[str]:
        arms = say("The treated {units} are those marked by {acted}.", acted=say.quote(study.assumptions.acted or ""))
        probability = study.assumptions.probability
        if probability is None:
            return [arms, say("The probability of being treated is taken to be the observed share, for all alike.")]
        shown = say.share(probability) if isinstance(probability, float) else say.quote(str(probability))
        return [arms, say("By design, the probability of being treated was {probability}.", probability=shown)]

    def cost_lines(self, option: Option, study: Study, say: Translator) -> Iterable[CostLine]:
        if not has_constant_prices(study):
            return []
        costs = study.assumptions.costs
        n_actions = option.zones["act"].share * study.rows.n_test_cases
        action_total = n_actions * costs["action"].mean
        # The outcomes are estimated and not counted, so their number is worked back from the rest of the cost.
        outcome_total = (numeric_value(option.test["cost"]) or 0) - action_total
        return [
            CostLine(cost_name("action", say), n_actions, action_total, "{action}"),
            CostLine(cost_name("outcome", say), outcome_total / costs["outcome"].mean, outcome_total, "{outcome}"),
        ]


class MultiArmPresenter(ExperimentPresenter):
    """The wording of an experiment that sets named treatments against a control."""

    baseline_names = {"always_*": N_("Always {label}")}
    verdict_question = N_("Does choosing for each {unit} beat giving one arm to all?")

    def sections(self) -> dict[str, SectionBuilder]:
        return {"effect": sections.multi_arm_effect_section, "segments": sections.multi_arm_segment_section}

    def baseline_names_in(self, study: Study | None) -> dict[str, str]:
        if not study or not has_limit(study):
            return self.baseline_names
        # Under a limit no treatment goes to every row, so "always" would mislead.
        return {glob.escape(idle_option(study)): N_("Take no action"), "always_*": N_("Give {label} at random")}

    def baseline_explanations_in(self, study: Study | None) -> dict[str, str]:
        if not study or not has_limit(study):
            return {}
        return {glob.escape(idle_option(study)): "", "always_*": _AT_RANDOM_EXPLANATION}

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        return multi_arm_rule(name, study, say)

    def workload_cells(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        shares = {arm: option.arms[arm] for arm in study.assumptions.arms[1:]}
        if len(shares) > _MAX_ARM_COLUMNS:
            return {say("{Units} treated"): count_rows(sum(shares.values()), study, say)}
        return {say("Given {arm}", arm=say.quote(arm)): count_rows(share, study, say) for arm, share in shares.items()}

    def arm_sizes(self, study: Study) -> list[int]:
        assert study.arms
        return list(study.arms.rows.values())

    def assignment_sentence(self, study: Study, say: Translator) -> str:
        sizes = self.arm_sizes(study)
        if len(sizes) > MAX_ARMS_LISTED:
            return say(
                "In an experiment, {cases} were divided at random into {n} groups. "
                "One got {control}, and each of the others got a different action.",
                cases=say.row_count(sum(sizes)),
                n=say.count(len(sizes)),
                control=say.quote(study.assumptions.arms[0]),
            )
        groups = [
            say("{n} got {arm}", n=say.count(size), arm=say.quote(arm))
            for arm, size in zip(study.assumptions.arms, sizes, strict=True)
        ]
        return say(
            "In an experiment, {cases} were divided at random: {groups}.",
            cases=say.row_count(sum(sizes)),
            groups=say.join_list(groups),
        )

    def opening_questions(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        return answers.multi_arm_questions(study, say)

    def propensity_sentences(self, study: Study, say: Translator) -> list[str]:
        arms = say(
            "The arms are the values of {acted}, and the control is {control}.",
            acted=say.quote(study.assumptions.acted or ""),
            control=say.quote(study.assumptions.arms[0]),
        )
        if study.assumptions.probability is None:
            return [arms, say("The probability of each arm is taken to be its observed share.")]
        return [arms, say("The probability of each arm is the one that the config gives.")]


def _experiment_covers_the_subjects_picks(study: Study) -> bool:
    """Return whether the rows that could get either arm are just those that the subject treats.

    An option has a cost only if it gives each row an arm that the row could get. So if doing nothing has one, no row
    was certain to be treated, and if the subject has one, it treats no row outside the draw.
    """
    assert study.experiment
    have_costs = {idle_option(study), study.subject} <= study.without_unpriced_options.options.keys()
    return have_costs and study.experiment.chosen.share == 1


def _untried_options_sentence(say: Translator) -> str | None:
    """Return which options have no cost, because they give rows an arm that those rows could not get."""
    assert say.study  # The study of the page has had these options removed.
    untried = [name for name, option in say.study.options.items() if option.cost_per_row is None]
    if not untried:
        return None
    return say("The experiment cannot tell how {options} would do.", options=say.quoted_labels(untried))
