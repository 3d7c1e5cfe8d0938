"""The config keys of an experiment."""

from collections.abc import Iterator
from typing import Any, Self

from pydantic import FiniteFloat

from report.config.base import Id, Label
from report.config.costs import Amount, AmountByArm, Costs, LimitedScenario
from report.config.study import LimitedStudyKeys
from report.results.base import Text

EVERY_ARM = ""
"""The key, in a table by arm, of the value for all the arms that have no entry."""


class ActionCosts(Costs):
    """The costs of an experiment. Each is a number or an expression, and a negative one is a gain."""

    action: AmountByArm = 0.0
    """The cost of acting on one row. It may be a table by arm if `control` is set."""
    outcome: Amount | None = None
    """The cost of one unit of the target. It is required, since its sign says whether more is worse or better."""

    def under_scenario(self, scenario: Self) -> Self:
        merged = super().under_scenario(scenario)
        if not isinstance(scenario.action, dict):
            return merged
        # The arms that the scenario leaves out keep the study's cost.
        study_action_costs = self.action if isinstance(self.action, dict) else {EVERY_ARM: self.action}
        return merged.model_copy(update={"action": study_action_costs | scenario.action})


class ActionScenario(ActionCosts, LimitedScenario):
    """Other costs or limits to try in an experiment. A key that is left out keeps the study's value."""


class ExperimentKeys(LimitedStudyKeys):
    """The keys that a study of the kind `experiment` adds."""

    acted: str
    """A column or a condition that picks the rows that got the action."""
    control: Label | None = None
    """The arm that was held out. If it is set, `acted` is a column, and each of its other values is an arm."""
    probability: AmountByArm | None = None
    """The probability, by design, of being acted on. It is a number, an expression, or a table of these by arm. The
    default is the observed share."""
    empty: FiniteFloat | None = None
    """The value that an empty target stands for, such as 0 where those who bought nothing have no amount."""
    costs: ActionCosts | None = None
    """What the action costs, and what the outcome is worth. `costs.outcome` is required."""
    scenarios: dict[Id, ActionScenario] = {}
    """Other costs or limits to try, by id."""
    target_unit: Text | None = None
    """What the target counts, such as "visits"."""

    @property
    def adjusts_for_features(self) -> bool:
        return True

    @property
    def role_expressions(self) -> dict[str, str]:
        return super().role_expressions | {"acted": self.acted}

    @property
    def other_expressions(self) -> dict[str, str]:
        by_arm = self.probability if isinstance(self.probability, dict) else {EVERY_ARM: self.probability}
        return {
            f"probability {arm}".strip(): probability
            for arm, probability in by_arm.items()
            if isinstance(probability, str)
        }

    def assumption_fields(self, scenario: str | None) -> dict[str, Any]:
        return super().assumption_fields(scenario) | {"acted": self.acted, "probability": self.probability}

    def find_faults(self) -> Iterator[str]:
        yield from super().find_faults()
        if self.costs is None or self.costs.outcome is None:
            yield (
                f"costs.outcome: the data cannot tell whether more of {self.target!r} is better or worse. "
                "Write costs.outcome = -1 if it is better, or costs.outcome = 1 if it is worse. "
                "In place of 1, put what one unit of it is worth."
            )
        for key, limits in self.all_limits.items():
            if limits.reviewed:
                yield f"{key}.reviewed: an experiment has no review step. Limit flagged instead."
        if self.control is None:
            yield from self._two_arm_faults()
        else:
            yield from self._multi_arm_faults()

    def _two_arm_faults(self) -> Iterator[str]:
        """Yield a message for each key that makes no sense with a single action."""
        for name, option in self.options.items():
            if option.band or isinstance(option.column, dict):
                yield (
                    f"{self.option_key(name)}: with a single action, give one column and at most one threshold. "
                    "If the experiment has several arms, set control."
                )
        action_costs = [costs.action for costs in (self.costs, *self.scenarios.values()) if costs]
        if any(isinstance(value, dict) for value in (self.probability, *action_costs)):
            yield (
                "control: this key is required when costs.action or probability is given for each arm. "
                "Name the arm that was held out."
            )

    def _multi_arm_faults(self) -> Iterator[str]:
        """Yield a message for each key that makes no sense with named arms."""
        for name, option in self.options.items():
            if option.fixed_thresholds or option.rule:
                yield (
                    f"{self.option_key(name)}: a rule or a threshold cannot choose among several arms. "
                    "Give a column that names an arm for each row."
                )
        if self.actions:
            yield (
                "actions: it does not apply to an experiment with named arms. "
                "Remove it, and use names to rename the arms in the report."
            )
