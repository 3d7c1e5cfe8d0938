"""The keys of an experiment."""

from collections.abc import Iterator
from typing import Literal

from report.config.base import Id, Text
from report.config.costs import ActionCosts, ActionScenario, Amount
from report.config.study import Decided, Presentation


class Experiment(Decided):
    kind: Literal["experiment"]
    acted: str
    """A column or a condition: the rows that got the action."""
    probability: Amount | None = None
    """Of being acted on, by design. By default the share that was."""
    costs: ActionCosts | None = None
    scenarios: dict[Id, ActionScenario] = {}
    target_unit: Text | None = None

    @property
    def adjusts(self) -> bool:
        return True

    @property
    def conditions(self) -> dict[str, str]:
        return super().conditions | {"acted": self.acted}

    @property
    def formulas(self) -> dict[str, str]:
        return {"probability": self.probability} if isinstance(self.probability, str) else {}

    @property
    def presentation(self) -> Presentation:
        return Presentation(target_unit=self.target_unit, actions=self.actions)

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        for place in (place for place, limits in self.every_limits.items() if limits.reviewed):
            yield f"{place}.reviewed: an experiment has no review. Limit flagged."
        for name, model in self.options.items():
            if model.band or isinstance(model.column, dict):
                yield f"{self.key_of(name)}: an experiment takes one column and one threshold. Remove the others."
