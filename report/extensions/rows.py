"""The frame that the user's checks and exhibits get: the predictions, with the table's own columns beside them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from report.config.study import StudyKeys
from report.evaluation.base import Evaluation
from report.evaluation.prediction_frame import index_by_row_number, prediction_frame, source_order
from report.extensions.functions import Caller, OwnFunction
from report.planning.records import FittedStudy

_TAKEN_NAME_SUFFIX = "_data"


@dataclass(frozen=True)
class RowsCaller:
    """Calls functions with the test rows of one option."""

    caller: Caller
    evaluation: Evaluation
    option: str
    fitted_study: FittedStudy
    study_config: StudyKeys

    def call(self, function: OwnFunction, then: Callable[[Any], Any] = lambda result: result) -> Any:
        """Return what the function makes of a copy of the rows. `then` goes on with that, under the same guards."""
        rows = self._rows.copy()
        with self.caller.running(function, "Fix the function. It gets the test rows as a pandas frame."):
            return then(function.call(rows))

    @cached_property
    def _rows(self) -> pd.DataFrame:
        test = self.evaluation.test
        own_columns = self.fitted_study.own_columns
        assert own_columns is not None
        is_frame = self.study_config.data.frame is not None
        index = own_columns.index if is_frame else index_by_row_number(test, self.fitted_study.inputs)

        # They are joined by position, since an index may repeat a label.
        predictions = prediction_frame(self.evaluation, self.option, pd.RangeIndex(len(test)))
        new_names = _names_for_taken(list(own_columns.columns), list(predictions.columns))
        own_columns = own_columns.reset_index(drop=True).set_axis(new_names, axis="columns")
        return pd.concat([predictions, own_columns], axis="columns").set_axis(index).take(source_order(test))


def _names_for_taken(own_names: list[Any], taken_names: list[str]) -> list[Any]:
    """Return the table's column names, with a suffix on each that the predictions have taken.

    >>> _names_for_taken(["amount", "score", "score_data"], ["truth", "score"])
    ['amount', 'score_data_data', 'score_data']
    """
    used_names = {*own_names, *taken_names}

    def free_name(name: str) -> str:
        return free_name(name + _TAKEN_NAME_SUFFIX) if name in used_names else name

    return [free_name(name) if name in taken_names else name for name in own_names]
