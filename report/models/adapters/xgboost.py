"""The adapter of XGBoost's `Booster` and of its scikit-learn estimators."""

import json
from typing import Any

import pandas as pd

from report.models.adapters.base import FINITE_NUMBER, ColumnSamples, ColumnType, Prediction, real_names
from report.models.adapters.scikit_learn import ScikitLearnAdapter
from report.predictions import Output

# Under any other objective the output is a number, of which only the values can tell whether it is a probability. That
# includes a custom objective, which a `Booster` records as squared error.
_OUTPUT_BY_OBJECTIVE: dict[str, Output] = {
    **dict.fromkeys(("binary:logistic", "reg:logistic", "multi:softprob"), "probability"),
    **dict.fromkeys(("binary:logitraw", "rank:pairwise", "rank:ndcg", "rank:map"), "score"),
    **dict.fromkeys(("binary:hinge", "multi:softmax"), "label"),
}
_CATEGORICAL = "c"


class XGBoostAdapter(ScikitLearnAdapter):
    """An XGBoost model. Since XGBoost 3.1 it lists its categories, and refuses any other."""

    takes_any_frame = False

    @property
    def _is_native(self) -> bool:
        return not hasattr(self.model, "fit")

    @property
    def _booster(self) -> Any:
        return self.model if self._is_native else self.model.get_booster()

    @property
    def is_trained(self) -> bool:
        return self._is_native or bool(self.model.__sklearn_is_fitted__())

    @property
    def column_names(self) -> tuple[str, ...] | None:
        # A frame's columns may really be called f0, f1 and so on, and XGBoost then insists on those names.
        names = self._booster.feature_names
        return real_names(names) if not names or names[0] != "f0" else tuple(names)

    @property
    def n_columns(self) -> int:
        return int(self._booster.num_features())

    def column_types(self, samples: ColumnSamples) -> list[ColumnType]:
        categories = self._categories()
        types = [FINITE_NUMBER] * len(samples)
        for position in self._categorical_positions():
            sample = samples[position]
            holds_codes = position not in categories and sample is not None and sample.dtype.kind == "f"
            if not holds_codes:
                types[position] = ColumnType("category", categories.get(position, ()))
        return types

    def prepare_frame(self, frame: pd.DataFrame) -> Any:
        """Return the frame with the categories of training, in which a category that is new is missing."""
        if not self.is_trained:
            return frame
        frame = frame.copy(deep=False)
        for position, categories in self._categories().items():
            column = frame.iloc[:, position].astype("category")
            frame.isetitem(position, column.cat.set_categories(pd.Index(list(categories))).array)
        return frame

    def prediction(self, *, classifies: bool) -> Prediction:
        if not classifies:
            return Prediction("predict", "number") if self._is_native else super().prediction(classifies=False)
        if not self.is_trained:
            method, output = super().prediction(classifies=True)
            return Prediction(method, "score" if self.model.objective == "binary:logitraw" else output)
        objective = json.loads(self._booster.save_config())["learner"]["objective"]["name"]
        output = _OUTPUT_BY_OBJECTIVE.get(objective)
        if output == "score":
            return Prediction("margin", output)
        if hasattr(self.model, "predict_proba") and objective != "binary:hinge":
            return Prediction("predict_proba", "probability" if objective == "multi:softmax" else output)
        return Prediction("predict", output)

    def notes(self) -> list[str]:
        notes = []
        if set(self._categorical_positions()) - self._categories().keys():
            notes.append(
                "does not list its categories, so text is taken to have been coded in the sorted order of this table's "
                "values, and numbers to be the codes themselves"
            )
        best_iteration = self._booster.attr("best_iteration")
        if best_iteration is not None and self._is_native:
            notes.append(
                f"uses all its trees, as Booster.predict does, although its best iteration was {best_iteration}"
            )
        elif best_iteration is not None:
            notes.append(f"uses its trees up to its best iteration, which was {best_iteration}")
        return notes

    def predict(self, method: str, rows: Any) -> Any:
        if self._is_native:
            import xgboost

            rows = xgboost.DMatrix(rows, enable_categorical=True)
            return self.model.predict(rows, output_margin=method == "margin")
        if method == "margin":
            return self.model.predict(rows, output_margin=True)
        return getattr(self.model, method)(rows)

    def _categorical_positions(self) -> list[int]:
        return [position for position, kind in enumerate(self._booster.feature_types or ()) if kind == _CATEGORICAL]

    def _categories(self) -> dict[int, tuple[Any, ...]]:
        """Return the categories that the model lists, by the position of their column."""
        if not self._categorical_positions() or not hasattr(self._booster, "get_categories"):
            return {}
        container = self._booster.get_categories(export_to_arrow=True)
        columns = [] if container.empty() else container.to_arrow()
        return {position: tuple(values.to_pylist()) for position, (_, values) in enumerate(columns) if values}
