"""The presenters of experiments, with the decision page's columns and its account of how the options were tested."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from report.language import N_, Translator, decimal_places, join_sentences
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
from report.tasks.experiment.rule import count_rows, multi_arm_rule, two_arm_rule
from report.tasks.experiment.wording import (
    MAX_ARMS_LISTED,
    action_name,
    arm_of_baseline,
    covers_every_row,
    price_sentences,
    tests_on_a_part,
    verbs,
)

# A judgement: with more treatments, a column for each would crowd the decision page's table.
_MAX_ARM_COLUMNS = 2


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

    def idle_option(self, study: Study) -> str:
        return headlines.idle_option(study)

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        return self.workload_cells(option, study, say) | self._outcome_cell(option, study, say)

    def _outcome_cell(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        """Return how far an option moves the target's total in the wanted direction, if its cost reveals that."""
        idle = study.options.get(self.idle_option(study))
        if not idle or not say.has_prices or not _has_constant_prices(study):
            return {}
        outcome_cost = study.assumptions.costs["outcome"].mean

        def improvement(option: Option) -> float:
            return (_cost_of_outcomes(idle, study) - _cost_of_outcomes(option, study)) / abs(outcome_cost)

        if study.classes:
            title = N_("Extra {positives}") if outcome_cost < 0 else N_("{Positives} prevented")
        else:
            title = N_("Rise in {target}") if outcome_cost < 0 else N_("Fall in {target}")
        largest = max(abs(improvement(other)) for other in study.options.values())
        digits = max(0, decimal_places(largest, 2))
        return {say(title, target=say.quote(study.target)): say.number(improvement(option), digits)}

    def test_sentences(self, study: Study, say: Translator) -> list[str | None]:
        which_rows, *how_they_were_used = describe_test_rows(study, say)
        if round(study.rows.n_test_cases) == sum(self.arm_sizes(study)) and not study.covers:
            which_rows = say("The options were compared on those same {units}.")
        finding = study.findings.get(NotRandom.code)
        is_draw_in_doubt = finding is not None and finding.status in ("failed", "accepted")
        sentences = [
            self.assignment_sentence(study, say),
            say("However, the data casts doubt on whether that was really random.") if is_draw_in_doubt else None,
            which_rows,
            *how_they_were_used,
        ]
        if study.advice.action == "mend":  # That page shows no figures.
            return sentences
        if tests_on_a_part(study):
            sentences.append(say("The overall effect is from the whole experiment, and the table from this test."))
        return [*sentences, *price_sentences(study, say)]

    def comparison_remark(self, study: Study, say: Translator) -> str | None:
        return say("In the tables, the {units} that an option flags are those that it would treat.")

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        return [*price_sentences(study, say)]

    def method_entries(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        estimator = say(
            "Each {unit} shows its outcome in one arm only, so costs are estimated, by the doubly robust method. "
            "That starts from the outcome that the features predict in each arm. In the arm that the {unit} got, it "
            "adds the residual, divided by the probability of that arm."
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
        "blind": N_("no model: as many as the limit allows"),
        RETUNED: N_("the same scores as today, with another threshold"),
    }
    verdict_question = N_("Does choosing among the {units} beat treating all or none?")

    def sections(self) -> dict[str, SectionBuilder]:
        return {
            "effect": sections.two_arm_effect_section,
            "segments": sections.two_arm_segment_section,
            "protected": protected_section,
        }

    def lead(self, study: Study, say: Translator) -> str | None:
        return headlines.two_arm_lead(study, say)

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
        return join_sentences(sentence, say("The other {units} in the data were not part of the draw."))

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
        if not _has_constant_prices(study):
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

    def lead(self, study: Study, say: Translator) -> str | None:
        return headlines.multi_arm_lead(study, say)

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

    def reservations(self, study: Study, say: Translator) -> list[str | None]:
        thinned = [
            name for name, option in study.baselines.items() if arm_of_baseline(name, study) and option.policy.thinning
        ]
        if not thinned:
            return []
        return [
            say(
                "Because of your limit, an option such as {option} reaches only some {units}, picked at random.",
                option=say.quoted_label(thinned[0]),
            )
        ]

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


def _has_constant_prices(study: Study) -> bool:
    """Return whether the outcomes can be worked back from a cost, which takes the same prices for every row."""
    return bool(study.assumptions.costs["outcome"].mean) and not study.assumptions.expressions


def _cost_of_outcomes(option: Option, study: Study) -> float:
    """Return an option's cost on the headline's scale, less that of its actions."""
    costs = study.assumptions.costs
    shares = {f"action.{arm}": share for arm, share in option.arms.items()} or {"action": option.zones["act"].share}
    action_cost_per_row = sum(share * costs[key].mean for key, share in shares.items() if key in costs)
    return ((option.cost_per_row or 0) - action_cost_per_row) * study.headline_rows
