"""Matching labels to the classes of a target.

A class's *code* is its position among the classes, and −1 stands for a missing label. With two classes, the negative
one has code 0. A label may be a set of *tags*, such as `billing; refund`, whose order does not matter.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np
import pandas as pd

from report.config.study import LimitedStudyKeys
from report.data import Table, label_key
from report.data.tags import commonest_spellings, parse_tags
from report.errors import InputError, list_choices, quote_names
from report.stats.arrays import Array

UNKNOWN_LABEL = -2
"""The code of a predicted label that is none of the classes."""
_BOOLEAN_CODES = {"0": 0, "1": 1, "false": 0, "true": 1}
_T = TypeVar("_T")


def class_index(label: object, classes: Sequence[str]) -> int | None:
    """Return the code of a label's class, or None if it is none of them."""
    return _class_finder(classes)(label)


def _class_finder(classes: Sequence[str]) -> Callable[[object], int | None]:
    """Return a function that finds a label's class: by its spelling, or else as the only class with the same tags."""
    code_by_key = {label_key(name): code for code, name in enumerate(classes)}
    tag_sets = [parse_tags(name) for name in classes]
    code_by_tags = {}
    if any(len(tags) > 1 for tags in tag_sets):
        n_classes_with = Counter(tag_sets)
        code_by_tags = {tags: code for code, tags in enumerate(tag_sets) if n_classes_with[tags] == 1}

    def find_class(label: object) -> int | None:
        key = label_key(str(label))
        if key in code_by_key:
            return code_by_key[key]
        return code_by_tags.get(parse_tags(str(label)))

    return find_class


def _are_booleans(labels: Iterable[object]) -> bool:
    return all(label_key(str(label)) in _BOOLEAN_CODES for label in labels)


def unify_tag_order(table: Table, target: str) -> Table:
    """Return the table with one label for each set of tags in the target, in whatever order the cells list them."""
    with suppress(InputError):  # The fault is reported when the target is read.
        if table.kind(target) == "text":
            counts = pd.Series(table.all_rows().labels(target)).value_counts()
            new_labels = commonest_spellings({str(label): int(count) for label, count in counts.items()})
            if new_labels:
                return table.with_labels_renamed(target, new_labels)
    return table


def fill_blank_labels(table: Table, target: str, label: str) -> Table:
    """Return the table with the blank cells of the target read as a class, which may be one that no cell holds."""
    classes = list(map(str, table.all_rows().labels(target).categories))
    code = class_index(label, classes)
    if code is not None:
        return table.with_labels_renamed(target, {}, classes[code])
    if len(classes) == 2 and _are_booleans(classes):
        raise InputError(f"{label!r} is not a value of {target!r}. {list_choices(classes)}")
    return table.with_labels_renamed(target, {}, label)


def class_codes(labels: Iterable[object], classes: Sequence[str]) -> Array:
    """Return the class code of each label. Raise an `InputError` for a label that is none of the classes.

    With two classes, 1 and true also stand for the positive one, and 0 and false for the negative one.
    """
    labels = list(labels)
    codes = list(map(_class_finder(classes), labels))
    if None in codes and len(classes) == 2 and _are_booleans(labels):
        codes = [_BOOLEAN_CODES[label_key(str(label))] for label in labels]
    if None in codes:
        unknown_label = str(labels[codes.index(None)])
        raise InputError(f"{unknown_label!r} is not one of the target's classes. {list_choices(classes)}")
    return np.array(codes, dtype=np.int8)


def encode_labels(labels: pd.Categorical, classes: Sequence[str]) -> Array:
    """Return the class code of each row of a column, with −1 for a blank. An unknown label raises an `InputError`."""
    return _codes_by_row(labels, class_codes(labels.categories, classes))


def encode_predicted_labels(labels: pd.Categorical, classes: Sequence[str]) -> Array:
    """Return the class code of each predicted label, with −1 for a blank and `UNKNOWN_LABEL` for an unknown one."""
    with suppress(InputError):
        return encode_labels(labels, classes)
    category_codes = [
        UNKNOWN_LABEL if code is None else code for code in map(_class_finder(classes), labels.categories)
    ]
    return _codes_by_row(labels, np.array(category_codes, dtype=np.int8))


def _codes_by_row(labels: pd.Categorical, category_codes: Array) -> Array:
    """Return each row's class code, given that of each category."""
    # A blank is category −1 in pandas, so it picks the entry that is appended here.
    return np.asarray(np.append(category_codes, np.int8(-1))[labels.codes])


def key_by_class_code(values: dict[str, _T], classes: Sequence[str]) -> dict[int, _T]:
    """Return a dictionary that is keyed by label, keyed by class code instead."""
    codes = class_codes(values, classes).tolist()
    if len(set(codes)) < len(codes):
        raise InputError(f"{quote_names(values)} name the same class twice. Keep only one of its spellings.")
    return dict(zip(codes, values.values(), strict=True))


def codes_in_sklearn_order(classes: Sequence[str]) -> list[int]:
    """Return the class codes in scikit-learn's order of the labels: numbers by value, and text with capitals first."""
    codes = range(len(classes))
    try:
        return sorted(codes, key=lambda code: float(classes[code]))
    except ValueError:
        return sorted(codes, key=lambda code: classes[code])


def classes_as_values(classes: Sequence[str]) -> Array:
    """Return the classes as a user's column would hold them: as booleans or numbers if they all are, or else as text.

    >>> classes_as_values(["1", "0"]).tolist(), classes_as_values(["007", "8"]).tolist()
    ([1, 0], ['007', '8'])
    """
    if set(classes) == {"false", "true"}:
        return np.array([label == "true" for label in classes])
    with suppress(ValueError, OverflowError):
        if all(str(int(label)) == label for label in classes):
            return np.array([int(label) for label in classes], dtype=np.int64)
    with suppress(ValueError):
        if all(np.format_float_positional(float(label), trim="-") == label for label in classes):
            return np.array([float(label) for label in classes])
    return np.array(classes, dtype=object)


def classes_in_sklearn_order(table: Table, target: str) -> list[str]:
    """Return the target's labels in scikit-learn's order, which is the order assumed for a list of probabilities."""
    labels = list(map(str, table.all_rows().labels(target).categories))
    return sorted(labels) if table.kind(target) == "text" else labels


def read_binary_classes(table: Table, study_config: LimitedStudyKeys) -> tuple[tuple[str, ...], Array]:
    """Return the negative and the positive class of a binary target, and the class code of each row."""
    target = study_config.target
    labels = table.labels(target)
    values = tuple(map(str, labels.categories))
    if len(values) != 2:
        raise InputError(
            f"target: {target!r} has the values {quote_names(values)}. "
            "Name a column with exactly two classes, or a column of numbers."
        )
    positive_index = _find_positive(study_config, values)
    classes = (values[1 - positive_index], values[positive_index])
    return classes, encode_labels(labels, classes)


def _find_positive(study_config: LimitedStudyKeys, values: tuple[str, ...]) -> int:
    """Return the position of the positive class among two values: the one that the config names, or else 1 or true."""
    positive = study_config.positive
    if positive is not None:
        index = class_index(positive, values)
        if index is None:
            remedy = list_choices(values)
            raise InputError(f"positive: {positive!r} is not a value of {study_config.target!r}. {remedy}")
        return index
    boolean_codes = [_BOOLEAN_CODES.get(label_key(value)) for value in values]
    if set(boolean_codes) != {0, 1}:
        raise InputError(
            f"positive: {study_config.target!r} has the classes {quote_names(values)}. "
            'Say which one to act on, with positive = "<class>".'
        )
    return boolean_codes.index(1)
