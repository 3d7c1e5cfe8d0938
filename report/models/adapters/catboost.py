"""The adapter of CatBoost's models."""

from typing import Any

import numpy as np
import pandas as pd

from report.models.adapters.base import NUMBER, ColumnSamples, ColumnType, Prediction, Threshold, real_names
from report.models.adapters.scikit_learn import ScikitLearnAdapter

_PROBABILITY_LOSSES = ("Logloss", "CrossEntropy", "MultiClass")
_LOGARITHMIC_LOSSES = ("Poisson", "Tweedie")
_LABEL_COLUMN_PARAMS = ("cat_features", "text_features")
# CatBoost refuses a missing category, so its author must have put some word in its place. This is what pandas writes.
_MISSING_CATEGORY = "nan"


class CatBoostAdapter(ScikitLearnAdapter):
    """A CatBoost model. It hashes the text of a category, and so lists none."""

    takes_any_frame = False

    @property
    def is_trained(self) -> bool:
        return bool(self.model.is_fitted())

    def prepare_for_fitting(self) -> None:
        """Keep the model from printing and from writing logs, unless the user chose that, and let it be cloned."""
        params = self.model.get_params()
        # `get_params` copies a list, which scikit-learn's `clone` takes for a fault. A tuple's copy is the same object.
        changes: dict[str, Any] = {name: tuple(value) for name, value in params.items() if isinstance(value, list)}
        if "allow_writing_files" not in params:
            changes["allow_writing_files"] = False
        if not params.keys() & {"verbose", "silent", "logging_level"}:
            changes["verbose"] = False
        self.model.set_params(**changes)

    @property
    def has_own_preprocessing(self) -> bool:
        return any(len(self.model.get_params().get(name, ())) for name in _LABEL_COLUMN_PARAMS)

    @property
    def column_names(self) -> tuple[str, ...] | None:
        return real_names(self.model.feature_names_)

    @property
    def n_columns(self) -> int:
        return len(self.model.feature_names_)

    def column_types(self, samples: ColumnSamples) -> list[ColumnType]:
        label_positions = self._label_positions(pd.Index([]))
        return [ColumnType("label") if position in label_positions else NUMBER for position in range(len(samples))]

    def prepare_frame(self, frame: pd.DataFrame) -> Any:
        """Return the frame with its categories as texts, since CatBoost refuses floats and missing values there."""
        frame = frame.copy(deep=False)
        for position in self._label_positions(frame.columns):
            codes, values = pd.factorize(frame.iloc[:, position])
            texts = pd.Series([*map(_category_text, values), _MISSING_CATEGORY], dtype=object)
            frame.isetitem(position, texts.to_numpy()[codes])  # A missing value has the code −1.
        return frame

    @property
    def _loss(self) -> str:
        """The name of a trained model's loss, without its parameters."""
        return str(self.model.get_all_params().get("loss_function", "")).partition(":")[0]

    def prediction(self, *, classifies: bool) -> Prediction:
        if not classifies or not self.is_trained:
            return super().prediction(classifies=classifies)
        if self._loss in _PROBABILITY_LOSSES:
            return Prediction("predict_proba", "probability")
        if hasattr(self.model, "predict_proba"):
            return Prediction("predict_proba", None)
        return Prediction("predict", None)

    @property
    def threshold(self) -> Threshold | None:
        value = self.model.get_metadata().get("binclass_probability_threshold") if self.is_trained else None
        return None if value is None else Threshold(float(value))

    def notes(self) -> list[str]:
        notes = []
        if self.model.get_cat_feature_indices():
            notes.append(f"takes no missing category, so it gets any as the text {_MISSING_CATEGORY!r}")
        if self._loss in _LOGARITHMIC_LOSSES:
            notes.append(f"has the loss {self._loss}, whose logarithm is undone without any transform")
        return notes

    def predict(self, method: str, rows: Any) -> Any:
        if not hasattr(self.model, method):  # The base class `CatBoost` has no `predict_proba`.
            return self.model.predict(rows, prediction_type="Probability")
        if self._loss in _LOGARITHMIC_LOSSES:  # Its default depends on the model's class, and on how it was loaded.
            return self.model.predict(rows, prediction_type="Exponent")
        if self._loss == "RMSEWithUncertainty":  # It gives each row's mean and variance.
            return self.model.predict(rows)[:, 0]
        return getattr(self.model, method)(rows)

    def _label_positions(self, columns: pd.Index) -> list[int]:
        """Return the positions of the categorical and text columns. An untrained model may name them."""
        if self.is_trained:
            return [*self.model.get_cat_feature_indices(), *self.model.get_text_feature_indices()]
        listed = [column for name in _LABEL_COLUMN_PARAMS for column in self.model.get_params().get(name, ())]
        return [position for position, name in enumerate(columns) if position in listed or name in listed]


def _category_text(value: Any) -> str:
    """Return the text that CatBoost hashes for a category.

    It takes a Boolean for 0 or 1. A column with a gap holds its whole numbers as floats.
    """
    if isinstance(value, bool | np.bool_) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return str(value)
