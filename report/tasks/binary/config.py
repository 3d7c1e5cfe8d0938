"""The config key that only binary classification has: `acted`. The others are in `ClassKeys`."""

from collections.abc import Iterator
from typing import Any

from report.tasks.classification.config import ClassKeys


class PreventionKeys(ClassKeys):
    """The keys of a classification study in which an action may have prevented some of the outcomes."""

    acted: str | None = None
    """A column or a condition that picks the rows that were acted on before their outcome was recorded. It needs a
    `costs.success_rate` under 1. See docs/guides/monthly.md."""

    @property
    def role_expressions(self) -> dict[str, str]:
        if self.acted is None:
            return super().role_expressions
        return super().role_expressions | {"acted": self.acted}

    def assumption_fields(self, scenario: str | None) -> dict[str, Any]:
        return super().assumption_fields(scenario) | {"acted": self.acted}

    def find_faults(self) -> Iterator[str]:
        yield from super().find_faults()
        if self.acted is None:
            return
        if self.prevalence:
            yield (
                "acted: it cannot go with prevalence, because the effect of past actions cannot be corrected in an "
                "oversampled table. Give the whole table, and remove prevalence."
            )
        for key, success_rate in self._success_rates().items():
            if success_rate == 1:
                yield (
                    f"{key}.success_rate: it is 1, and with acted it must be under 1. "
                    "If an action always works, the rows that were acted on hold no positives from which to estimate "
                    "how many were prevented. Give the share of actions that prevent the outcome, between 0 and 1. "
                    "If the action does not change the recorded outcome, remove acted."
                )

    def _success_rates(self) -> dict[str, float]:
        """Return the success rate of the study and of each scenario that sets one, by the key of its table."""
        success_rates = {"costs": self.costs.success_rate if self.costs else 1}
        for name, scenario in self.scenarios.items():
            if "success_rate" in scenario.model_fields_set:
                success_rates[f"scenarios.{name}"] = scenario.success_rate
        return success_rates
