"""Working out what a model's output means: its type, the class of each of its columns, and its own threshold."""

import json
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from report.config.model import ModelKeys
from report.config.study import StudyKeys
from report.data import Table, label_key, parse_expression
from report.dataset.classes import class_codes, class_index, codes_in_sklearn_order
from report.errors import InputError, prefix_errors, quote_names
from report.models.adapters import adapter_for
from report.models.adapters.base import Adapter
from report.models.fitting import run_reproducibly
from report.models.predicting import as_output_array, call_model, predict
from report.models.recipes import Recipe
from report.predictions import Output
from report.stats.arrays import Array

# A row's probabilities may miss a sum of 1 by this much, which allows for their being rounded to two decimals.
_SUM_TOLERANCE = 0.02
# One class's probability is 1 minus the other's only up to rounding, so a mirrored threshold is moved past that.
_ROUNDING_MARGIN = 1e-12
# A few rows show how many columns a declared output has.
_N_SHAPE_ROWS = 10
_OUTPUT_NAMES = {"probability": "probabilities", "score": "raw scores", "label": "labels", "number": "numbers"}


def interpret_output(
    recipe: Recipe, keys: ModelKeys, frame: pd.DataFrame | None, table: Table, study_config: StudyKeys
) -> Recipe:
    """Return the recipe with the meaning of its output filled in. `frame` is the input of a saved model."""
    model = pickle.loads(recipe.pickled)
    if recipe.classes and frame is not None:
        recipe = _with_output_classes(recipe, keys, model, frame, table, study_config.target)
    elif keys.classes:
        raise InputError(f"{recipe.key}: classes has no meaning for a model that predicts numbers. Remove it.")
    if recipe.transform:
        recipe = replace(recipe, transformed_output=_type_after_transform(recipe, model, frame))
    _refuse_keys_that_need_scores(recipe, keys, study_config)
    if _may_keep_own_threshold(recipe, keys, study_config):
        recipe = replace(recipe, threshold=_own_threshold(recipe, adapter_for(model)))
    return replace(recipe, notes=(*recipe.notes, *_describe_output(recipe, keys)))


# The type of the output


def _infer_output_type(values: Array, recipe: Recipe, keys: ModelKeys, own_labels: Sequence[Any]) -> Output:
    """Return the type of an output that the model does not declare, from its values on all the rows."""
    if values.dtype.kind not in "iuf":
        return "label"
    if values.ndim == 1:
        asks_for_scores = keys.fixed_thresholds or keys.transform or recipe.reversed
        if not asks_for_scores and _are_labels(values, [*own_labels, *recipe.classes], len(recipe.classes)):
            return "label"
        if len(recipe.classes) > 2:
            raise InputError(
                f"{recipe.key}: it gives one number for each row, such as {values[0]:g}, and the target has "
                f"{len(recipe.classes)} classes. Use a model that gives a class, or a score for each class."
            )
    return _type_of_scores(values)


def _are_labels(values: Array, labels: Sequence[Any], n_classes: int) -> bool:
    """Return whether some numbers are all labels, or all codes of classes."""
    if (values % 1 != 0).any():
        return False
    distinct_keys = {label_key(str(value)) for value in np.unique(values)}
    return any(distinct_keys <= {label_key(str(label)) for label in allowed} for allowed in (labels, range(n_classes)))


def _type_of_scores(scores: Array) -> Output:
    are_in_range = scores.min() >= 0 and scores.max() <= 1
    sum_to_one = scores.ndim == 1 or (np.abs(scores.sum(axis=1) - 1) <= _SUM_TOLERANCE).all()
    return "probability" if are_in_range and sum_to_one else "score"


def _type_after_transform(recipe: Recipe, model: Any, frame: pd.DataFrame | None) -> Output:
    """Return the type of a transformed output. That of a classifier that is fitted here cannot be seen beforehand."""
    assert recipe.transform is not None
    with prefix_errors(f"{recipe.key}.transform"):
        if len(parse_expression(recipe.transform).columns) == len(recipe.transform_columns):
            raise InputError(
                f"{recipe.transform!r} does not use the model's output. Write it with the word prediction, as in "
                '"exp(prediction)".'
            )
        if recipe.output == "label":
            raise InputError("the model gives labels, which cannot be transformed. Name them with classes instead.")
    if not recipe.classes:
        return "number"
    if frame is None:
        return "score"
    with run_reproducibly(recipe):
        return _type_of_scores(predict(replace(recipe, reversed=False), model, frame))


def _refuse_keys_that_need_scores(recipe: Recipe, keys: ModelKeys, study_config: StudyKeys) -> None:
    is_fitted_by_arm = study_config.kind == "experiment" and not recipe.fitted
    gives_one_score = len(recipe.classes) == 2 and recipe.output != "label"
    gives_effects = study_config.kind == "experiment" and recipe.fitted and recipe.output == "number"
    if recipe.reversed and (is_fitted_by_arm or not (gives_one_score or gives_effects)):
        cause = "reversed only applies to" if keys.reversed else "an outlier detector only suits a study with"
        raise InputError(f"{recipe.key}: {cause} a single score for two classes. Remove it.")


# The classes


def _with_output_classes(
    recipe: Recipe, keys: ModelKeys, model: Any, frame: pd.DataFrame, table: Table, target: str
) -> Recipe:
    """Return a saved classifier's recipe with the type of its output, and with the class that each output means."""
    adapter = adapter_for(model)
    needs_all_rows = not recipe.declares_output or (recipe.output == "label" and adapter.classes is None)
    with run_reproducibly(recipe):
        raw_output = call_model(recipe, model, frame if needs_all_rows else frame.iloc[:_N_SHAPE_ROWS])
        values = as_output_array(raw_output)
    if not recipe.declares_output:
        recipe = replace(recipe, output=_infer_output_type(values, recipe, keys, adapter.classes or ()))

    own_labels = _own_labels(recipe, adapter, raw_output, values)
    if keys.classes:
        with prefix_errors(f"{recipe.key}.classes"):
            return replace(recipe, output_classes=_stated_classes(keys.classes, own_labels, recipe))
    if own_labels is not None and all(class_index(label, recipe.classes) is not None for label in own_labels):
        names_its_columns = adapter.classes is None and recipe.output != "label"
        return replace(recipe, output_classes=tuple(map(str, own_labels))) if names_its_columns else recipe
    return _with_assumed_classes(recipe, own_labels, values, table, target)


def _own_labels(recipe: Recipe, adapter: Adapter, raw_output: Any, values: Array) -> Sequence[Any] | None:
    """Return the labels by which a model knows its classes, or None if it gives scores without any."""
    if adapter.classes is not None:
        return adapter.classes
    if recipe.output == "label":
        return list(pd.unique(values))
    headers = list(getattr(raw_output, "columns", ()))  # A frame of scores may name the class of each column.
    names_classes = len(headers) > 1 and all(class_index(header, recipe.classes) is not None for header in headers)
    return headers if names_classes else None


def _stated_classes(stated: Sequence[str], own_labels: Sequence[Any] | None, recipe: Recipe) -> tuple[str, ...]:
    """Return the labels of the key `classes` as the study spells them."""
    codes = class_codes(stated, recipe.classes).tolist()
    if len(set(codes)) < len(codes):
        raise InputError(f"{quote_names(stated)} name a class twice. Give each output its own.")
    if own_labels is not None and recipe.output != "label" and len(own_labels) != len(codes):
        raise InputError(f"it has {len(codes)} labels, and the model has {len(own_labels)} classes. Give one for each.")
    return tuple(recipe.classes[code] for code in codes)


def _with_assumed_classes(
    recipe: Recipe, own_labels: Sequence[Any] | None, values: Array, table: Table, target: str
) -> Recipe:
    """Return the recipe of a model that knows its classes only by number, with the likeliest meaning of the numbers.

    They follow the order of a categorical target, and otherwise that of the sorted labels, as a `LabelEncoder` gives
    them. With two classes, 1 is the positive one unless somebody has put the categories in order.
    """
    is_binary = len(recipe.classes) == 2
    are_booleans = all(isinstance(label, bool | np.bool_) for label in own_labels or [None])
    categories = None if are_booleans else _categories_of_target(table, target, only_if_chosen=is_binary)
    sorted_labels = [recipe.classes[code] for code in codes_in_sklearn_order(recipe.classes)]
    order = categories or (list(recipe.classes) if is_binary else sorted_labels)

    codes = {label_key(str(code)) for code in range(len(order))}
    are_codes = are_booleans or all(label_key(str(label)) in codes for label in own_labels or ())
    n_outputs = values.shape[1] if values.ndim > 1 else 2
    has_right_number = recipe.output == "label" or n_outputs == len(order)
    if not (are_codes and has_right_number and all(class_index(label, recipe.classes) is not None for label in order)):
        raise _unmatched_classes_error(recipe, own_labels, n_outputs, order if are_codes else sorted_labels)
    output_classes = tuple(recipe.classes[code] for code in class_codes(order, recipe.classes))
    are_own_numbers = [label_key(label) for label in order] == [label_key(str(code)) for code in range(len(order))]
    is_conventional = is_binary and output_classes == recipe.classes
    return replace(recipe, output_classes=output_classes, assumes_class_order=not (are_own_numbers or is_conventional))


def _categories_of_target(table: Table, target: str, *, only_if_chosen: bool) -> list[str] | None:
    """Return the categories of a categorical target. With `only_if_chosen`, pandas' default order does not count."""
    if not table.resolve_existing([target]):  # The target is two columns of counts.
        return None
    dtype = table.as_pandas(target).dtype
    if not isinstance(dtype, pd.CategoricalDtype):
        return None
    if only_if_chosen and not dtype.ordered and dtype.categories.is_monotonic_increasing:
        return None
    return list(map(str, dtype.categories))


def _unmatched_classes_error(
    recipe: Recipe, own_labels: Sequence[Any] | None, n_outputs: int, likely_order: Sequence[str]
) -> InputError:
    if own_labels is None:
        has = f"it has {n_outputs} classes, which it knows only by number"
    else:
        has = f"its classes are {quote_names(map(str, own_labels))}"
    shares_labels = any(
        isinstance(label, str) and class_index(label, recipe.classes) is not None for label in own_labels or ()
    )
    example = list(map(str, own_labels)) if own_labels and shares_labels else list(likely_order)
    return InputError(
        f"{recipe.key}: {has}, and those of the target are {quote_names(recipe.classes)}. Say which class each of its "
        f"outputs means, in the model's order, as in classes = {json.dumps(example, ensure_ascii=False)}."
    )


# The threshold


def _may_keep_own_threshold(recipe: Recipe, keys: ModelKeys, study_config: StudyKeys) -> bool:
    """Return whether the study decides by a threshold, and the config neither sets one nor changes the scale."""
    decides_by_threshold = (
        len(recipe.classes) == 2 and study_config.kind == "classification" and not study_config.scoring_loss
    )
    changes_scale = recipe.transform or recipe.reversed or recipe.output == "label"
    return decides_by_threshold and not keys.fixed_thresholds and not changes_scale


def _own_threshold(recipe: Recipe, adapter: Adapter) -> float | None:
    """Return the model's own threshold as a score of the study's positive class, or None if it has none."""
    threshold = adapter.threshold
    if threshold is None:
        return None
    if recipe.fitted:
        labels = list(adapter.classes or (0, 1))
        position = 1 if threshold.label is None else labels.index(threshold.label)
        label = recipe.output_classes[position] if recipe.output_classes else labels[position]
    else:
        label = recipe.classes[1] if threshold.label is None else threshold.label
    with prefix_errors(f"{recipe.key}: pos_label"):
        if class_codes([label], recipe.classes)[0] == 1:
            return threshold.value
    # The model predicts the other class from its threshold up, so it acts strictly beyond the mirror image.
    row_total = 1 if recipe.output == "probability" else 0
    return row_total - threshold.value + _ROUNDING_MARGIN


def _describe_output(recipe: Recipe, keys: ModelKeys) -> Iterator[str]:
    """Yield the notes on how the output is understood. An ordinary model that is fitted here has none."""
    if recipe.fitted or recipe.output == "score":
        evidence = "" if recipe.declares_output else ", judging by their values"
        yield f"gives {_OUTPUT_NAMES[recipe.output]}{evidence}"
    if recipe.output == "score" and len(recipe.classes) > 2:
        yield "has no probabilities, so the class that it predicts is used as it is"
    if recipe.output_classes:
        meanings = ", ".join(f"{position} is {label!r}" for position, label in enumerate(recipe.output_classes))
        if keys.classes:
            yield f"has its classes in the order of the key classes: {meanings}"
        else:
            yield f"is taken to number its classes so that {meanings}. If it does not, set classes"
    if recipe.transform:
        yield f"has its output replaced by {recipe.transform}"
    if recipe.reversed and not keys.reversed:
        yield f"is an outlier detector, so a low score is taken to mean {recipe.classes[1]!r}"
    if recipe.threshold is not None:
        yield f"has a threshold of its own, and acts from a score of {recipe.threshold:.4g}"
