"""What differs between the kinds of study when their figures are taken."""

from typing import Any, Protocol

from report.judge.kinds import numbers, several_classes, two_classes
from report.judge.trial import Trial
from report.measure.arrays import Array, Floats
from report.predictions.table import Rows, Terms
from report.results.base import Figures


class Kind(Protocol):
    def figures(self, ledger: Any, rows: Rows, terms: Terms, name: str) -> Figures:
        """The option's cost and metrics on some rows."""

    def details(self, trial: Trial, name: str) -> dict[str, Any]:
        """Fields of its `Option`: `test`, and those that only this kind has."""

    def tallies(self, ledger: Any) -> dict[str, tuple[Floats, Array | None]]:
        """What segments are compared by: each row's value, and which rows count."""


KINDS: dict[str, Kind] = {
    "two_classes": two_classes,
    "several_classes": several_classes,
    "regression": numbers,
    "forecast": numbers,
}
