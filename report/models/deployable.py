"""A fitted model together with the reading and preparation of its columns, as one scikit-learn estimator."""

import pickle
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from report.config.source import Source
from report.data import Table, label_key, read_source
from report.data.spelling import MISSING_UNLESS_TEXT
from report.errors import Problems
from report.models.fitting import run_reproducibly
from report.models.inputs import Feature, read_column_as
from report.models.predicting import MAX_ROWS_PER_CALL, ByArm, predict
from report.models.recipes import Recipe
from report.results import ParseSettings
from report.stats.arrays import Array


def _gives_probabilities(model: "WholeModel") -> bool:
    return model._is_classifier and model.recipe.final_output == "probability"


def _gives_margins(model: "WholeModel") -> bool:
    return model.recipe.final_output == "score"


class WholeModel(BaseEstimator):  # type: ignore[misc]
    """A fitted model that takes a DataFrame with the raw columns of the study's table.

    `reading` records how the build read numbers and dates, so that new rows are read in the same way.
    """

    def __init__(self, estimator: Any, recipe: Recipe, features: dict[str, Feature], reading: ParseSettings) -> None:
        self.estimator = estimator
        self.recipe = recipe
        self.features = features
        self.reading = reading

    def fit(self, frame: pd.DataFrame, truth: Any = None) -> "WholeModel":
        """Return the model unchanged, since it is fitted already."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> "WholeModel":
        return self

    @property
    def _is_classifier(self) -> bool:
        # An experiment's model predicts effects, which are numbers even where the outcome is a class.
        return bool(self.recipe.classes) and not isinstance(self.estimator, ByArm)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._is_classifier:
            return replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags())
        return replace(tags, estimator_type="regressor", regressor_tags=RegressorTags())

    @property
    def feature_names_in_(self) -> Array:
        """The headers of the columns that the model needs."""
        return np.array([name for name, feature in self.features.items() if not feature.optional], dtype=object)

    @property
    def classes_(self) -> Array:
        """The class labels as the report spells them. With two classes, the positive one is last."""
        return np.array(self.recipe.classes, dtype=object)

    def predict(self, frame: pd.DataFrame) -> Array:
        """Return each row's number, predicted class or treatment effect. The report's policy is not applied."""
        output = self._predict_raw_frame(frame)
        if not self._is_classifier:
            return output
        if self.recipe.output == "label":
            codes = output
        elif output.ndim > 1:
            codes = output.argmax(axis=1)
        elif self.recipe.threshold is not None:
            codes = (output >= self.recipe.threshold).astype(int)
        else:
            threshold = 0.5 if self.recipe.final_output == "probability" else 0
            codes = (output > threshold).astype(int)
        return np.asarray(self.classes_[codes])

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, frame: pd.DataFrame) -> Array:
        """Return each row's probabilities, with a column for each of `classes_`."""
        output = self._predict_raw_frame(frame)
        return output if output.ndim > 1 else np.column_stack([1 - output, output])

    @available_if(_gives_margins)  # type: ignore[untyped-decorator]
    def decision_function(self, frame: pd.DataFrame) -> Array:
        """Return each row's margin for the positive class or, with more than two classes, for each class."""
        return self._predict_raw_frame(frame)

    def _predict_raw_frame(self, frame: pd.DataFrame) -> Array:
        table = read_source(Source(frame=frame), list(self.features)).as_new_rows(self.reading)
        return self.predict_prepared(self.prepare_model_input(table))

    def prepare_model_input(self, table: Table) -> pd.DataFrame:
        """Return the features of new rows, in the form in which the estimator got them during the build."""
        columns = {}
        problems = Problems()
        for name, feature in self.features.items():
            if feature.optional and not table.resolve_existing([name]):
                continue
            with problems.collect():
                if self.recipe.fitted:
                    columns[name] = read_column_as(table, name, feature)
                else:
                    columns[name] = _read_with_training_codes(table, name, feature.dtype)
        problems.raise_if_any()
        return pd.DataFrame(columns, copy=False)

    def find_unseen_categories(self, model_input: pd.DataFrame) -> dict[str, "pd.Series[Any]"]:
        """Return, by column, the values of a prepared input whose category did not occur during the build."""
        unseen_by_column = {}
        for name, feature in self.features.items():
            if isinstance(feature.dtype, pd.CategoricalDtype) and name in model_input:
                column = model_input[name]
                is_new = column.cat.codes >= len(feature.dtype.categories)  # New categories get the last codes.
                if is_new.any():
                    unseen_by_column[name] = column[is_new]
        return unseen_by_column

    def predict_prepared(self, model_input: pd.DataFrame) -> Array:
        """Return the model's output for a prepared input, in the form that the predictions table stores."""
        with run_reproducibly(self.recipe):
            block_outputs = []
            for start in range(0, len(model_input), MAX_ROWS_PER_CALL):
                block = model_input.iloc[start : start + MAX_ROWS_PER_CALL]
                block_outputs.append(predict(self.recipe, self.estimator, block))
            return np.concatenate(block_outputs)


def _read_with_training_codes(table: Table, name: str, training_dtype: Any) -> "pd.Series[Any]":
    """Return a column in which each category has the code that it had in training, and new ones come last.

    This is needed because the preprocessing knows a category by its code. Other columns are returned as they are.
    """
    if not isinstance(training_dtype, pd.CategoricalDtype):
        return table.feature(name)
    values = pd.Series(table.labels(name))
    labels = list(training_dtype.categories)
    code_by_key = dict.fromkeys(MISSING_UNLESS_TEXT, -1) | {label_key(label): code for code, label in enumerate(labels)}
    new_codes = []
    for label in values.cat.categories:
        key = label_key(label)
        if key not in code_by_key:
            code_by_key[key] = len(labels)
            labels.append(label)
        new_codes.append(code_by_key[key])
    new_codes.append(-1)  # A missing value has the code −1, which looks up this last entry.
    extended_dtype = pd.CategoricalDtype(pd.Index(labels, dtype=training_dtype.categories.dtype))
    return pd.Series(pd.Categorical.from_codes(np.array(new_codes)[values.cat.codes], dtype=extended_dtype))


def make_whole_model(recipe: Recipe, pickled: bytes, features: dict[str, Feature], table: Table) -> WholeModel:
    """Return a pickled, fitted estimator as a `WholeModel`. `features` is how it got the columns of `table`."""
    recipe_for_predicting = replace(recipe, pickled=b"", search={}, depends={})
    return WholeModel(pickle.loads(pickled), recipe_for_predicting, features, table.describe_reading())
