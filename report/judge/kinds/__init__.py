"""What differs between the kinds of study when their figures are taken."""

from typing import Any, Protocol

from report.judge.trial import Trial
from report.measure.arrays import Array, Floats
from report.predictions.table import Rows, Terms
from report.results.base import Figures
from report.results.option import OptionDetails
from report.results.study import StudyDetails


class Scoring(Protocol):
    """Each `ledger` is one that the kind's own rules priced."""

    def figures(self, ledger: Any, rows: Rows, terms: Terms, name: str) -> Figures:
        """The option's `cost` and metrics on some rows: a fold, a period or all the test rows."""

    def tallies(self, ledger: Any) -> dict[str, tuple[Floats, Array | None]]:
        """What segments are compared by: each row's value, and which rows count."""

    def option_details(self, trial: Trial, name: str) -> OptionDetails: ...

    def study_details(self, trial: Trial) -> StudyDetails: ...
