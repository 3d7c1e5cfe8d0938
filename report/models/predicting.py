"""Running a fitted model, and converting what it returns to the form that the predictions table stores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from report.config.model import PREDICTION
from report.data import parse_expression
from report.data.expression import evaluate_on_arrays
from report.data.numerals import widen_floats
from report.data.spelling import header_key, label_key, tidy_text
from report.dataset.classes import class_codes, codes_in_sklearn_order
from report.errors import InputError
from report.models.adapters import adapter_for
from report.models.adapters.mlflow import own_modules
from report.models.recipes import Recipe
from report.stats.arrays import Array

MAX_ROWS_PER_CALL = 50_000
"""Predicting in blocks bounds the memory that preprocessing takes. The size is a judgement: each call takes time."""
_METHOD_BY_OUTPUT = {"probability": "predict_proba", "score": "decision_function"}


@dataclass(frozen=True)
class ByArm:
    """One fitted estimator for each arm of an experiment. Its output is each arm's difference from the control.

    This is the T-learner of Künzel, Sekhon, Bickel and Yu, "Metalearners for estimating heterogeneous treatment effects
    using machine learning" (2019).
    """

    passed: Any
    """The estimator that was fitted on the control arm."""
    acted: Any
    """The estimator that was fitted on the treated arm, or a tuple of them if the experiment names its arms."""


def predict(recipe: Recipe, estimator: Any, frame: pd.DataFrame) -> Array:
    """Return a fitted estimator's output for each row of `frame`.

    The output is a number for a regression, and a class code for a classifier that gives only labels. Otherwise it is
    the positive class's score or, with more than two classes, an array of shape (rows, classes).
    """
    if isinstance(estimator, ByArm):
        return _predict_effects(recipe, estimator, frame)
    output = predict_adapted(recipe, estimator, adapt_frame(recipe, estimator, frame))
    if recipe.transform:
        output = apply_transform(recipe, output, frame)
        if not np.isfinite(output).all():
            raise InputError(
                f"{recipe.key}.transform: {recipe.transform!r} has no finite value in some rows. Check that it suits "
                "the model's output, and that the columns that it reads have no gaps."
            )
    return -output if recipe.reversed else output


def predict_adapted(recipe: Recipe, estimator: Any, rows: Any) -> Array:
    """Return the output for rows that `adapt_frame` has prepared, before `transform` and `reversed` are applied."""
    predicted = as_output_array(_call_adapted(recipe, estimator, rows))
    if len(predicted) != len(rows):
        raise InputError(f"{recipe.key}: it gave {len(predicted):,} predictions for {len(rows):,} rows.")
    if recipe.output == "label":
        return _encode_predicted_labels(recipe, estimator, predicted)

    predicted = widen_floats(predicted if predicted.dtype.kind == "f" else predicted.astype(float))
    if not np.isfinite(predicted).all():
        remedy = "Fill the gaps in its columns, or leave those rows out." if recipe.fitted else "Check its params."
        raise InputError(f"{recipe.key}: it did not give a finite prediction for every row. {remedy}")
    if not recipe.classes:
        if predicted.ndim > 1:
            raise InputError(
                f"{recipe.key}: it gives {predicted.shape[1]} numbers for each row, and this study needs one. "
                "Name a model of this one target, or change kind."
            )
        return predicted

    scores = _scores_by_class_code(recipe, estimator, predicted)
    if len(recipe.classes) == 2:
        return scores[:, 1].copy()
    if _method(recipe) == "decision_function" and hasattr(estimator, "predict"):
        predicted_codes = _encode_predicted_labels(recipe, estimator, as_output_array(estimator.predict(rows)))
        _rank_predicted_class_first(scores, predicted_codes)
    return scores


def call_model(recipe: Recipe, estimator: Any, frame: pd.DataFrame) -> Any:
    """Return what the model itself gives for these rows, untouched."""
    return _call_adapted(recipe, estimator, adapt_frame(recipe, estimator, frame))


def _call_adapted(recipe: Recipe, estimator: Any, rows: Any) -> Any:
    """Return what the model gives for prepared rows, in their order even if it has sorted or grouped them."""
    with own_modules(estimator):
        output = adapter_for(estimator).predict(_method(recipe), rows)
    both_have_index = isinstance(rows, pd.DataFrame) and isinstance(output, pd.Series | pd.DataFrame)
    if both_have_index and rows.index.is_unique and output.index.sort_values().equals(rows.index):
        return output.sort_index()
    return output


def _method(recipe: Recipe) -> str:
    return recipe.method or _METHOD_BY_OUTPUT.get(recipe.output, "predict")


def as_output_array(raw_output: Any) -> Array:
    """Return a model's output as an array, which has one dimension if there is one value for each row."""
    values = np.atleast_1d(np.asarray(raw_output))
    if values.dtype == object and values.ndim == 1:  # It may hold numbers, or a list for each row.
        values = np.asarray(values.tolist())
    return values[:, 0] if values.shape[1:] == (1,) else values


def apply_transform(recipe: Recipe, output: Array, frame: pd.DataFrame) -> Array:
    """Return the recipe's `transform` of an output, with NaN where that is undefined. Each class is taken in turn."""
    if output.ndim > 1:
        return np.column_stack([apply_transform(recipe, class_output, frame) for class_output in output.T])
    assert recipe.transform is not None
    expression = parse_expression(recipe.transform)
    variables = {name: output for name in expression.columns if name.lower() == PREDICTION}
    for name, header in recipe.transform_columns:
        variables[name] = frame[header].to_numpy(float, na_value=np.nan)
    return np.array(evaluate_on_arrays(expression.root, variables))


def _predict_effects(recipe: Recipe, by_arm: ByArm, frame: pd.DataFrame) -> Array:
    """Return the predicted effect of the treatment on each row, or a column of effects for each treated arm."""
    control = predict(recipe, by_arm.passed, frame)
    if isinstance(by_arm.acted, tuple):
        return np.column_stack([predict(recipe, estimator, frame) - control for estimator in by_arm.acted])
    return predict(recipe, by_arm.acted, frame) - control


def _scores_by_class_code(recipe: Recipe, estimator: Any, predicted: Array) -> Array:
    """Return probabilities or margins with one column for each of the study's classes, in the study's order.

    The columns of `predicted` follow the estimator's `classes_`, in which the positive class may come first, and which
    may lack a rare class. Such a class gets a probability of 0, or a margin below all others.
    """
    are_probabilities = recipe.output == "probability"
    if predicted.ndim == 1:
        row_total = 1 if are_probabilities else 0  # The margins of two classes are each other's negatives.
        predicted = np.column_stack([row_total - predicted, predicted])
    absent_score = 0.0 if are_probabilities else predicted.min() - 1
    scores = np.full((len(predicted), len(recipe.classes)), absent_score)
    labels = adapter_for(estimator).classes or range(predicted.shape[1])
    n_classes = len(recipe.output_classes or labels)
    if predicted.shape[1] != n_classes:
        raise InputError(
            f"{recipe.key}: it gives scores for {predicted.shape[1]} classes, and should for {n_classes}. "
            "Check the model, and its key classes."
        )
    scores[:, encode_classes(recipe, estimator, np.asarray(labels))] = predicted
    return scores


def _rank_predicted_class_first(scores: Array, predicted_codes: Array) -> None:
    """Raise the margin of each row's predicted class just above the others, in place, where it is not the highest.

    An SVC settles tied votes otherwise than its margins do, and what it predicts is what counts.
    """
    disagreeing = np.flatnonzero(scores.argmax(axis=1) != predicted_codes)
    scores[disagreeing, predicted_codes[disagreeing]] = np.nextafter(scores[disagreeing].max(axis=1), np.inf)


def _encode_predicted_labels(recipe: Recipe, estimator: Any, predicted: Array) -> Array:
    """Return the study's class code for each row's predicted label."""
    label_positions, labels = pd.factorize(predicted.ravel(), use_na_sentinel=False)
    return np.asarray(encode_classes(recipe, estimator, labels)[label_positions])


def encode_classes(recipe: Recipe, estimator: Any, labels: Array) -> Array:
    """Return the study's class code for each of an estimator's distinct labels."""
    if not recipe.fitted:  # It was fitted here, on the codes themselves.
        return np.asarray(labels, dtype=np.int8)
    try:
        if recipe.output_classes:
            return class_codes(_output_classes_of(labels, recipe.output_classes, estimator), recipe.classes)
        return class_codes(labels, recipe.classes)
    except InputError as error:
        if np.array_equal(labels, np.arange(len(recipe.classes))):  # Archived recipes leave the order to this rule.
            return np.array(codes_in_sklearn_order(recipe.classes), dtype=np.int8)
        raise InputError(f"{recipe.key}: its class {error}") from None


def _output_classes_of(labels: Array, output_classes: Sequence[str], estimator: Any) -> list[str]:
    """Return the class that each of a model's labels means. A label is one of the model's classes, or else a number."""
    own_labels = adapter_for(estimator).classes or ()
    if len(own_labels) != len(output_classes):
        own_labels = tuple(range(len(output_classes)))
    class_by_key = {label_key(str(own)): meant for own, meant in zip(own_labels, output_classes, strict=True)}
    class_by_key = {label_key("false"): output_classes[0], label_key("true"): output_classes[1]} | class_by_key
    return [class_by_key.get(label_key(str(label)), str(label)) for label in labels]


def adapt_frame(recipe: Recipe, estimator: Any, frame: pd.DataFrame) -> Any:
    """Return the features in the form that the estimator expects.

    A saved model gets the column names and the order that it was trained on, in the type of table that the user passed.
    A user's pipeline that is fitted here gets categories as text. The default preprocessing takes the frame as it is.
    """
    if recipe.hidden_columns:
        frame = frame.drop(columns=list(recipe.hidden_columns))
    if recipe.preprocess:
        return frame
    if not recipe.fitted:
        return adapter_for(estimator).prepare_frame(_with_categories_as_text(estimator, frame))

    name_by_header = match_feature_names(recipe, list(frame.columns))
    frame = frame[list(name_by_header)].reset_index(drop=True)
    if recipe.frame_library == "numpy":
        return frame.to_numpy()
    originals = [(recipe.frame_columns or {}).get(header, (header, None)) for header in name_by_header]
    if recipe.asks_for is not None:
        frame.columns = pd.Index(list(name_by_header.values()))
    elif recipe.takes_columns_by_position and recipe.frame_library == "pandas":
        frame.columns = pd.RangeIndex(frame.shape[1])  # scikit-learn warns of names that it was not trained with.
    else:
        frame.columns = pd.Index([label for label, _ in originals])
    rows = adapter_for(estimator).prepare_frame(frame)
    if recipe.frame_library == "polars" and isinstance(rows, pd.DataFrame):
        return _to_polars(rows, [polars_type for _, polars_type in originals])
    return rows


def _with_categories_as_text(estimator: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with text in place of categories if the estimator has steps that would not expect them."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    has_steps = any(hasattr(part, "steps") for part in parts)
    selectors = [branch[2] for part in parts for branch in getattr(part, "transformers", ())]
    selects_categories = any("category" in str(getattr(selector, "dtype_include", "")) for selector in selectors)
    if not has_steps or selects_categories:
        return frame
    categorical = [name for name, column in frame.items() if isinstance(column.dtype, pd.CategoricalDtype)]
    return frame.astype(dict.fromkeys(categorical, object))


def _to_polars(frame: pd.DataFrame, polars_types: Sequence[Any]) -> Any:
    """Return the frame in Polars, with the types that its columns had there, as far as their values allow."""
    import polars

    columns = polars.from_pandas(frame).get_columns()
    for position, polars_type in enumerate(polars_types):
        column = columns[position]
        restored = column if polars_type is None else column.cast(polars_type, strict=False)
        loses_fractions = column.dtype.is_float() and restored.dtype.is_integer() and not (restored == column).all()
        changes_sort = column.dtype.is_numeric() != restored.dtype.is_numeric() and column.null_count() < len(column)
        if restored.null_count() == column.null_count() and not loses_fractions and not changes_sort:
            columns[position] = restored
    return polars.DataFrame(columns)


def match_feature_names(recipe: Recipe, headers: Sequence[str]) -> dict[str, str]:
    """Return a mapping from the table's headers to a saved model's names for them, in the model's order.

    Names are matched by their spelling, first strictly and then loosely. If as many names as headers are then left
    over, the columns were renamed, and are matched by position.
    """
    if recipe.asks_for is None:
        return {header: header for header in headers}
    header_by_name: dict[str, str] = {}
    unmatched_headers = list(headers)
    for normalise in (tidy_text, header_key):
        candidates = {normalise(header): header for header in unmatched_headers}
        for name in recipe.asks_for:
            if name not in header_by_name and normalise(name) in candidates:
                header_by_name[name] = candidates.pop(normalise(name))
                unmatched_headers.remove(header_by_name[name])
    unmatched_names = [name for name in recipe.asks_for if name not in header_by_name]
    if len(unmatched_names) == len(unmatched_headers):
        header_by_name.update(zip(unmatched_names, unmatched_headers, strict=True))
    return {header_by_name[name]: name for name in recipe.asks_for if name in header_by_name}
