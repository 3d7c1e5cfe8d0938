"""The labels of a target, as the codes of its classes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np
import pandas as pd

from report.config.study import Limited
from report.data import Table, label_key
from report.errors import InputError, listing, suggestion
from report.measure.arrays import Array

_T = TypeVar("_T")
STRAY = -2
_FLAGS = {"0": 0, "1": 1, "false": 0, "true": 1}


def class_index(label: object, classes: Sequence[str]) -> int | None:
    keys = [label_key(name) for name in classes]
    key = label_key(str(label))
    return keys.index(key) if key in keys else None


def class_codes(labels: Iterable[object], classes: Sequence[str]) -> Array:
    """The index of each label among the classes. With two classes, 1 and true also stand for the positive one."""
    labels = list(labels)
    codes = [class_index(label, classes) for label in labels]
    if None in codes and len(classes) == 2 and all(label_key(str(label)) in _FLAGS for label in labels):
        codes = [_FLAGS[label_key(str(label))] for label in labels]
    if None in codes:
        stranger = str(labels[codes.index(None)])
        raise InputError(f"{stranger!r} is not one of the target's classes. {suggestion(stranger, classes)}")
    return np.array(codes, dtype=np.int8)


def coded(labels: pd.Categorical, classes: Sequence[str]) -> Array:
    return np.asarray(np.append(class_codes(labels.categories, classes), np.int8(-1))[labels.codes])


def answered_with(labels: pd.Categorical, classes: Sequence[str]) -> Array:
    """As `coded`, with `STRAY` for a label that is no class."""
    with suppress(InputError):
        return coded(labels, classes)
    known = {label_key(label): code for code, label in enumerate(classes)}
    codes = [known.get(label_key(str(label)), STRAY) for label in labels.categories]
    return np.asarray(np.array([*codes, -1], np.int8)[labels.codes])


def by_class_code(values: dict[str, _T], classes: Sequence[str]) -> dict[int, _T]:
    codes = class_codes(values, classes).tolist()
    if len(set(codes)) < len(codes):
        raise InputError(f"{listing(values)} name one class twice. Keep one.")
    return dict(zip(codes, values.values(), strict=True))


def sorted_codes(classes: Sequence[str]) -> list[int]:
    """As scikit-learn sorts labels: numbers by value, and text with capitals first."""
    with suppress(ValueError):
        return sorted(range(len(classes)), key=lambda code: float(classes[code]))
    return sorted(range(len(classes)), key=classes.__getitem__)


def sorted_classes(table: Table, target: str) -> list[str]:
    """The order of a list of probabilities, which is scikit-learn's: numbers by value, text with capitals first."""
    labels = list(map(str, table.whole().labels(target).categories))
    return sorted(labels) if table.kind(target) == "text" else labels


def two_classes_of(table: Table, study: Limited) -> tuple[tuple[str, ...], Array]:
    """The negative and the positive class, and each row's."""
    labels = table.labels(study.target)
    classes = tuple(map(str, labels.categories))
    if len(classes) != 2:
        raise InputError(f"target: {study.target!r} has the values {listing(classes)}. Name two classes, or a number.")
    positive = _positive(study, classes)
    classes = (classes[1 - positive], classes[positive])
    return classes, coded(labels, classes)


def _positive(study: Limited, classes: tuple[str, ...]) -> int:
    if study.positive is not None:
        index = class_index(study.positive, classes)
        if index is None:
            remedy = suggestion(study.positive, classes)
            raise InputError(f"positive: {study.positive!r} is not a value of {study.target!r}. {remedy}")
        return index
    flags = [_FLAGS.get(label_key(label)) for label in classes]
    if set(flags) != {0, 1}:
        raise InputError(
            f"positive: {study.target!r} has the classes {listing(classes)}. "
            f'Say which one to act on, as in positive = "{classes[1]}".'
        )
    return flags.index(1)
