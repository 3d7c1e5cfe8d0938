"""Between the target's labels, in which parameters are written, and the codes that an estimator is fitted on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from report.cases.classes import class_codes, sorted_codes
from report.errors import InputError, keyed, listing
from report.measure.arrays import Array

_SHARES = ("priors", "class_prior")
_WEIGHTS = ("class_weight", "class_weights")
_LABELS = ("constant", "pos_label")


def by_class(
    params: Mapping[str, Any], classes: Sequence[str], occurring: int = 2
) -> Iterator[tuple[str, dict[int, Any]]]:
    """The parameters that hold a value for each class, by class code. Classes that no row has come last."""
    for name, value in params.items():
        if name.rpartition("__")[2] not in (*_SHARES, *_WEIGHTS):
            continue
        if isinstance(value, dict):
            with keyed(name):
                codes = class_codes(value, classes).tolist()
            yield name, dict(zip(codes, value.values(), strict=True))
        elif np.ndim(value) == 1 and not any(isinstance(item, dict) for item in value):
            if not occurring <= len(value) <= len(classes):
                labels = listing(classes[code] for code in sorted_codes(classes))
                raise InputError(f"{name} has {len(value)} values. Give one for each of {labels}, in that order.")
            yield name, dict(zip(sorted_codes(classes[: len(value)]), value, strict=True))


class Coded(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits on unbroken codes from 0, which every library accepts, even where the rows lack a class."""

    def __init__(self, estimator: Any, classes: tuple[str, ...]) -> None:
        self.estimator, self.classes = estimator, classes

    def fit(self, frame: Any, truth: Array) -> Self:
        self.classes_, unbroken = np.unique(truth, return_inverse=True)
        estimator, present = deepcopy(self.estimator), self.classes_.tolist()
        params, changes = estimator.get_params(deep=True), dict[str, Any]()
        for name, values in by_class(params, self.classes, present[-1] + 1):
            own = {k: values[code] for k, code in enumerate(present) if code in values}
            listed = np.array(list(own.values()))
            if name.endswith(_SHARES) and len(own) < len(values):
                listed = listed / listed.sum()
            changes[name] = own if isinstance(params[name], dict) else listed.tolist()
        for name, value in params.items():
            if name.rpartition("__")[2] in _LABELS and isinstance(value, str | int):
                with suppress(InputError, ValueError):  # It means something else, or the estimator will say so.
                    changes[name] = present.index(class_codes([value], self.classes)[0])
        self.estimator_ = estimator.set_params(**changes) if changes else estimator
        self.estimator_.fit(frame, unbroken)
        return self

    def predict(self, frame: Any) -> Array:
        return np.asarray(self.classes_[np.asarray(self.estimator_.predict(frame)).astype(int).ravel()])

    def predict_proba(self, frame: Any) -> Array:
        return self._in_order(self.estimator_.predict_proba(frame))

    def decision_function(self, frame: Any) -> Array:
        return self._in_order(self.estimator_.decision_function(frame))

    def _in_order(self, output: Any) -> Array:
        scores = np.asarray(output)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return scores[:, np.argsort(getattr(self.estimator_, "classes_", np.arange(scores.shape[1])))]
