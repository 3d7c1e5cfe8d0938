"""The adapter of scikit-learn's estimators, and of those that follow its interface."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from report.errors import InputError
from report.models.adapters.base import (
    FINITE_NUMBER,
    NUMBER,
    TEXT,
    UNDECLARED,
    Adapter,
    ColumnSamples,
    ColumnType,
    Prediction,
    Threshold,
)

# The attribute that holds the one model to which a trained meta-estimator hands its input unchanged, by its class.
_WRAPPED_MODEL = {
    "BaseSearchCV": "best_estimator_",
    "FrozenEstimator": "estimator",
    "BaseThresholdClassifier": "estimator_",
    "TransformedTargetRegressor": "regressor_",
    "Coded": "estimator_",
    "WeightRouter": "estimator_",
}
_THRESHOLD_CLASSIFIERS = {"FixedThresholdClassifier", "TunedThresholdClassifierCV"}
# These pass on, or hand to the user's own code, whatever they get.
_INDIFFERENT_TO_TYPES = {"FunctionTransformer", "DummyClassifier", "DummyRegressor", "DictVectorizer", "FeatureHasher"}
# These are judgements. On fewer rows, threads cost more time than they save.
_MIN_ROWS_FOR_THREADED_BOOSTING = 30_000
_MIN_ROWS_FOR_THREADED_FOREST = 2000


class ScikitLearnAdapter(Adapter):
    """An estimator, which may be a pipeline or a meta-estimator. What it declares is spread over its parts."""

    @property
    def is_trained(self) -> bool:
        from sklearn.base import clone

        if "FixedThresholdClassifier" in class_names(self.model):  # It predicts without being fitted itself.
            return self.adapter_for(_wrapped_model(self.model)).is_trained
        if not _passes_as_fitted(self.model):
            return False
        if any("FrozenEstimator" in class_names(part) for part in _output_chain(self.model)):
            return True
        with suppress(RuntimeError, TypeError):  # A part of it, such as CatBoost, may refuse to be cloned.
            # A stateless estimator passes as fitted from the start, and so does its clone.
            return not _passes_as_fitted(clone(self.model))
        return True

    def prepare_for_fitting(self) -> None:
        if "StackingClassifier" in class_names(self.model) and self.model.final_estimator is None:
            from sklearn.linear_model import LogisticRegression

            self.model.final_estimator = LogisticRegression()  # Without its default, it hides `predict_proba`.

    @property
    def has_own_preprocessing(self) -> bool:
        inner = self._input_adapter()
        if inner is not None:
            return inner.has_own_preprocessing
        if class_names(self.model) & {"ColumnTransformer", "TableVectorizer", "_BaseEncoder", "_VectorizerMixin"}:
            return True
        if _is_from_category_encoders(self.model):
            return True
        attributes = vars(self.model)
        named_parts = attributes.get("estimators") or attributes.get("transformer_list") or ()
        parts = [attributes.get("estimator"), *(part for _, part in named_parts)]
        if any(self.adapter_for(part).has_own_preprocessing for part in parts if hasattr(part, "fit")):
            return True
        # Histogram boosting may list its categorical columns, where its default is a word.
        return not isinstance(attributes.get("categorical_features"), str | None)

    # Inputs

    @property
    def column_names(self) -> tuple[str, ...] | None:
        inner = self._input_adapter()
        if inner is not None:
            return inner.column_names
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else tuple(map(str, names))

    @property
    def n_columns(self) -> int | None:
        inner = self._input_adapter()
        return super().n_columns if inner is None else inner.n_columns

    @property
    def unused_columns(self) -> set[str]:
        inner = self._input_adapter()
        if inner is not None:
            return inner.unused_columns
        names = self.column_names
        if names is None or "ColumnTransformer" not in class_names(self.model):
            return set()
        used = {position for _, _, positions in _branches(self.model) for position in positions}
        return {name for position, name in enumerate(names) if position not in used}

    def column_types(self, samples: ColumnSamples) -> list[ColumnType]:
        return self._types_of_steps([self.model], samples)

    def prepare_frame(self, frame: pd.DataFrame) -> Any:
        """Return the frame or, for a model that starts with a text vectorizer, its only column.

        A vectorizer iterates over its input, and so would take a frame for the list of its headers.
        """
        first_step = _first_step(self.model)
        if hasattr(first_step, "build_analyzer") and frame.shape[1] == 1:
            return frame.iloc[:, 0].astype(object).fillna("")
        if first_step is self.model:
            return frame
        inner = self.adapter_for(first_step)
        return frame if inner.takes_any_frame else inner.prepare_frame(frame)

    def _input_adapter(self) -> Adapter | None:
        """Return the adapter of the part that gets the input first, or None if that is the model itself."""
        first_step = _first_step(self.model)
        return None if first_step is self.model else self.adapter_for(first_step)

    def _types_of_steps(self, steps: Sequence[Any], samples: ColumnSamples) -> list[ColumnType]:
        """Return what a sequence of steps declares of the columns that enter the first."""
        if not steps:
            return [UNDECLARED] * len(samples)
        step, *later_steps = steps
        classes = class_names(step)
        if step is None or isinstance(step, str) or _is_identity(step) or _is_sampler(step):
            return self._types_of_steps(later_steps, samples)
        if "Pipeline" in classes:
            return self._types_of_steps([*(part for _, part in step.steps), *later_steps], samples)
        if "ColumnTransformer" in classes:
            return self._types_of_column_transformer(step, later_steps, samples)
        if "SimpleImputer" in classes:
            return self._types_of_imputer(step, later_steps, samples)
        if parts := _parts_that_get_the_input(step):
            types_by_part = [self._types_of_steps([part], samples) for part in parts]
            return [_most_specific(types) for types in zip(*types_by_part, strict=True)]
        adapter = self.adapter_for(step)
        if not adapter.takes_any_frame:  # It is a boosting library's model.
            return adapter.column_types(samples)
        return _types_of_simple_step(step, len(samples))

    def _types_of_column_transformer(
        self, transformer: Any, later_steps: Sequence[Any], samples: ColumnSamples
    ) -> list[ColumnType]:
        types: list[list[ColumnType]] = [[UNDECLARED] for _ in samples]
        n_outputs = max(outputs.stop for outputs in transformer.output_indices_.values())
        passed_on: list[pd.Series[Any] | None] = [None] * n_outputs
        input_by_output = {}
        for name, branch, positions in _branches(transformer):
            if isinstance(branch, str) or _is_identity(branch):
                for output, position in enumerate(positions, transformer.output_indices_[name].start):
                    passed_on[output] = samples[position]
                    input_by_output[output] = position
                continue
            branch_types = self._types_of_steps([branch], [samples[position] for position in positions])
            for position, column_type in zip(positions, branch_types, strict=True):
                types[position].append(column_type)
        if input_by_output:
            later_types = self._types_of_steps(later_steps, passed_on)
            for output, position in input_by_output.items():
                types[position].append(later_types[output])
        return [_most_specific(column_types) for column_types in types]

    def _types_of_imputer(self, imputer: Any, later_steps: Sequence[Any], samples: ColumnSamples) -> list[ColumnType]:
        """Return numbers if the imputer averages, and otherwise what the next step declares of the same columns."""
        types = [FINITE_NUMBER if imputer.statistics_.dtype.kind in "fiu" else UNDECLARED] * len(samples)
        keeps_columns = not pd.isna(imputer.statistics_).any()
        if imputer.strategy in ("most_frequent", "constant") and keeps_columns:
            indicators = [None] * len(imputer.indicator_.features_) if imputer.add_indicator else []
            later_types = self._types_of_steps(later_steps, [*samples, *indicators])[: len(samples)]
            types = [_most_specific(pair) for pair in zip(types, later_types, strict=True)]
            if imputer.statistics_.dtype.kind in "fiu":
                types = [replace(column, kind="number", refuses_infinite=True) for column in types]
        if imputer.missing_values is not None and pd.isna(imputer.missing_values):
            return types
        return [replace(column, known_values=(*column.known_values, imputer.missing_values)) for column in types]

    # Outputs

    @property
    def classes(self) -> tuple[Any, ...] | None:
        inner = _wrapped_model(self.model)
        return super().classes or (None if inner is None else self.adapter_for(inner).classes)

    def prediction(self, *, classifies: bool) -> Prediction:
        name = type(self.model).__name__
        estimator_type = _estimator_type(self.model)
        if not classifies and estimator_type == "classifier":
            raise InputError(f"{name} predicts classes, and this study needs a regressor. Name one, or change kind.")
        if classifies and estimator_type == "regressor" and not self.is_trained:
            raise InputError(f"{name} predicts numbers, and this study needs a classifier. Name one, or change kind.")

        method, output = super().prediction(classifies=classifies)
        if not classifies:
            return Prediction(method, output)
        thresholded = self._threshold_classifier()
        if thresholded is not None and thresholded.response_method == "decision_function":
            return Prediction("decision_function", "score")
        last_step = _output_chain(self.model)[-1]
        if method == "predict_proba" and last_step is not self.model:
            inner = self.adapter_for(last_step)
            if not inner.takes_any_frame and inner.prediction(classifies=True).output == "score":
                return Prediction(method, "score")  # A booster's `predict_proba` gives margins under some objectives.
        is_classifier = estimator_type == "classifier" or not self.is_trained
        return Prediction(method, "label" if method == "predict" and is_classifier else output)

    @property
    def threshold(self) -> Threshold | None:
        classifier = self._threshold_classifier()
        if classifier is None:
            last_step = _output_chain(self.model)[-1]
            return None if last_step is self.model else self.adapter_for(last_step).threshold
        if hasattr(classifier, "best_threshold_"):
            return Threshold(float(classifier.best_threshold_), classifier._curve_scorer._get_pos_label())
        value = getattr(classifier, "threshold", "auto")  # A tuner that is not yet fitted has none.
        return None if isinstance(value, str) else Threshold(float(value), classifier.pos_label)

    def _threshold_classifier(self) -> Any:
        """Return the outermost part that applies a threshold of its own to the model's scores, if there is one."""
        return next((part for part in _output_chain(self.model) if class_names(part) & _THRESHOLD_CLASSIFIERS), None)

    @property
    def scores_run_downwards(self) -> bool:
        # PyOD's detectors score outliers high, and are told apart by having probabilities.
        return _estimator_type(self.model) == "outlier_detector" and not hasattr(self.model, "predict_proba")


def class_names(model: Any) -> set[str]:
    """Return the names of a model's class and of its bases, which tell its sort without importing anything."""
    return {base.__name__ for base in type(model).__mro__}


def is_histogram_boosting(model: Any) -> bool:
    """Return whether this is `HistGradientBoostingClassifier` or its regressor."""
    return "BaseHistGradientBoosting" in class_names(model)


def min_rows_for_threads(model: Any) -> int | None:
    """Return the size of table from which threads speed up this model's fit without changing it, if they do at all."""
    if is_histogram_boosting(model):
        return _MIN_ROWS_FOR_THREADED_BOOSTING
    is_stock_forest = "BaseForest" in class_names(model) and type(model).__module__.startswith("sklearn.")
    return _MIN_ROWS_FOR_THREADED_FOREST if is_stock_forest else None


def _estimator_type(model: Any) -> str | None:
    with suppress(AttributeError):  # An estimator that was written for an older scikit-learn may have no tags.
        estimator_type: str | None = model.__sklearn_tags__().estimator_type
        return estimator_type
    return getattr(model, "_estimator_type", None)


def _passes_as_fitted(model: Any) -> bool:
    from sklearn.utils.validation import check_is_fitted

    with suppress(AttributeError, TypeError, ValueError):
        check_is_fitted(model)
        return True
    return False


# The parts of a composite model


def _wrapped_model(model: Any) -> Any:
    """Return the one model inside a meta-estimator such as a search, trained or not, or None for any other model."""
    classes = class_names(model)
    for class_name, trained_attribute in _WRAPPED_MODEL.items():
        if class_name in classes:
            attributes = vars(model)  # A `FrozenEstimator` would answer `getattr` for the model inside it.
            candidates = (attributes.get(name) for name in (trained_attribute, "estimator", "regressor"))
            return next((candidate for candidate in candidates if candidate is not None), None)
    return None


def _pipeline_steps(model: Any) -> list[Any]:
    """Return the steps of a pipeline that do something when it predicts. Any other model has none."""
    if "Pipeline" not in class_names(model):
        return []
    return [step for _, step in model.steps if not (step is None or isinstance(step, str) or _is_sampler(step))]


def _is_sampler(step: Any) -> bool:
    """Return whether a step is one of imbalanced-learn's, which change the rows only while a pipeline is fitted."""
    return hasattr(step, "fit_resample")


def _is_from_category_encoders(step: Any) -> bool:
    return type(step).__module__.startswith("category_encoders.")


def _first_step(model: Any) -> Any:
    """Return the innermost part that gets the model's input first."""
    inner = _wrapped_model(model)
    if inner is not None:
        return _first_step(inner)
    steps = _pipeline_steps(model)
    return _first_step(steps[0]) if steps else model


def _output_chain(model: Any) -> list[Any]:
    """Return the model, the part whose output it returns, the part whose output that returns, and so on."""
    inner = _wrapped_model(model)
    if inner is not None:
        return [model, *_output_chain(inner)]
    steps = _pipeline_steps(model)
    return [model, *_output_chain(steps[-1])] if steps else [model]


def _parts_that_get_the_input(model: Any) -> list[Any]:
    """Return the trained parts to which a meta-estimator hands all its columns unchanged."""
    classes = class_names(model)
    if (inner := _wrapped_model(model)) is not None:
        return [inner]
    if "CalibratedClassifierCV" in classes:
        return [calibrated.estimator for calibrated in model.calibrated_classifiers_]
    if "FeatureUnion" in classes:
        return [transformer for _, transformer in model.transformer_list]
    if classes & {"_BaseHeterogeneousEnsemble", "OneVsRestClassifier"}:  # Voting and stacking are the former.
        return list(model.estimators_)
    return []


def _branches(transformer: Any) -> list[tuple[str, Any, list[int]]]:
    """Return the name, the transformer and the input positions of each branch of a `ColumnTransformer` that is used."""
    positions_by_name = transformer._transformer_to_input_indices
    return [
        (name, branch, list(positions_by_name[name]))
        for name, branch, _ in transformer.transformers_
        if not (isinstance(branch, str) and branch == "drop") and len(positions_by_name[name])
    ]


def _is_identity(step: Any) -> bool:
    """Return whether a step is what a trained `ColumnTransformer` puts in the place of "passthrough"."""
    return "FunctionTransformer" in class_names(step) and step.func is None


# The types of columns


def _types_of_simple_step(step: Any, n_columns: int) -> list[ColumnType]:
    """Return what a step that has no parts declares. The user's own classes and functions declare nothing."""
    classes = class_names(step)
    categories = getattr(step, "categories_", None)
    if isinstance(categories, list) and len(categories) == n_columns:
        return [ColumnType("label", tuple(np.asarray(values).tolist())) for values in categories]
    if hasattr(step, "build_analyzer"):
        return [TEXT] * n_columns
    if _is_from_category_encoders(step) and len(getattr(step, "feature_names_in_", ())) == n_columns:
        return [ColumnType("label") if name in step.cols else UNDECLARED for name in step.feature_names_in_]
    if is_histogram_boosting(step):
        return _types_of_histogram_boosting(step, n_columns)
    if type(step).__module__.startswith("sklearn.") and not classes & _INDIFFERENT_TO_TYPES:
        return [FINITE_NUMBER] * n_columns
    return [UNDECLARED] * n_columns


def _types_of_histogram_boosting(model: Any, n_columns: int) -> list[ColumnType]:
    types = [NUMBER] * n_columns
    if model.is_categorical_ is not None:
        encoder = model._preprocessor.named_transformers_["encoder"]
        for position, categories in zip(np.flatnonzero(model.is_categorical_), encoder.categories_, strict=True):
            types[position] = ColumnType("label", tuple(categories.tolist()))
    return types


def _most_specific(types: Sequence[ColumnType]) -> ColumnType:
    """Return the type that suits all the parts that read one column."""
    specificity = ("undeclared", "number", "text", "label", "category")
    chosen = max(types, key=lambda column: specificity.index(column.kind))
    return replace(chosen, refuses_infinite=any(column.refuses_infinite for column in types))
