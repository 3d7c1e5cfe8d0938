"""The target of a classification, with two classes or several."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from report import limits
from report.cases.batches import with_limits
from report.cases.targets import Target, required
from report.config.costs import ClassCosts, Costs
from report.config.model import Model
from report.config.study import Classification, Decided
from report.data import Table, label_key, parse
from report.errors import InputError, keyed, listing, suggestion
from report.measure.arrays import Array, lacking
from report.predictions.table import CostSheet, Output, Terms

_T = TypeVar("_T")
_OUTCOMES = ("false_positive", "false_negative", "true_positive", "true_negative")
_FLAGS = {"0": 0, "1": 1, "false": 0, "true": 1}
# Probabilities that were rounded on export sum to 1 only roughly.
_SUM_TOLERANCE = 0.03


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


def _coded(labels: pd.Categorical, classes: Sequence[str]) -> Array:
    return np.asarray(np.append(class_codes(labels.categories, classes), np.int8(-1))[labels.codes])


def _by_class(values: dict[str, _T], classes: Sequence[str]) -> dict[int, _T]:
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


def _from_lists(table: Table, column: str, target: str, classes: Sequence[str]) -> Array | None:
    """A score for each of `classes`, where each cell of the column lists them."""
    if (scores := table.lists(column)) is None:
        return None
    if scores.shape[1] == 1 and len(classes) == 2:
        return np.column_stack([1 - scores, scores])
    order = sorted_classes(table, target)
    places = [place for label in classes if (place := class_index(label, order)) is not None]
    if scores.shape[1] != len(order) or len(places) < len(classes):
        raise InputError(
            f"column {column!r} lists {scores.shape[1]} numbers in each cell, and {target!r} has the classes "
            f"{listing(order)}, so it is unclear which is whose. Export a column for each class, and name them as in "
            'column = { <class> = "<column>" }.'
        )
    return scores[:, places]


def _matrix(costs: ClassCosts, classes: Sequence[str]) -> dict[tuple[int, int], float | str]:
    """Right decisions cost nothing unless the matrix says so; every error must have its cell, or `error`."""
    given = {
        (true, predicted): amount
        for true, row in _by_class(costs.matrix or {}, classes).items()
        for predicted, amount in _by_class(row, classes).items()
    }
    size = range(len(classes))
    if costs.error is not None:
        given = {(t, p): costs.error for t in size for p in size if t != p} | given
    if missing := [f"{classes[t]}.{classes[p]}" for t in size for p in size if t != p and (t, p) not in given]:
        raise InputError(
            f"matrix lacks {listing(missing)}. Price every error, with 0 where it costs nothing, "
            "or give error for all that it does not name."
        )
    return {(t, t): 0.0 for t in size} | given


@dataclass(frozen=True, kw_only=True)
class TwoClasses(Target):
    study: Classification
    kind: str = "two_classes"

    def completed(self, terms: Terms) -> Terms:
        terms = with_limits(terms, self.study)
        return terms.model_copy(
            update={
                "prevalence": self.study.prevalence,
                "decide": self.study.decide,
                "acted": self.study.acted,
                "grades": self.study.grades,
            }
        )

    def unusable(self, terms: Terms, name: str, *, tunes: bool) -> str | None:
        entry = terms.entries[name]
        if entry.fixed or entry.output == "label":
            return None
        if name == terms.incumbent:
            return "the incumbent's policy is never retuned. Give the threshold or band in use."
        if entry.output == "score" and not tunes:
            return (
                "it has raw scores, and there are no development rows to choose a threshold on. "
                "Give it a threshold, or set validation.test below 1."
            )
        return None

    def built_in(self, terms: Terms) -> list[str]:
        limited = any(limit < 1 for limit in terms.limits.values())
        offered = {"review_all": "review" in terms.costs.amounts, "blind": limited, "by_stake": terms.varying}
        return ["flag_none", "flag_all", *(name for name, exists in offered.items() if exists)]

    def given(self, table: Table, model: Model) -> tuple[Array, Output]:
        if model.rule is not None:
            return parse(model.rule).mask(table).astype(np.int8), "label"
        column = model.column
        if isinstance(column, dict):
            column = _by_class(column, self.classes).get(1)
        if column is None:
            raise InputError(f"column has no entry for the positive class {self.classes[1]!r}. Add it.")
        listed = _from_lists(table, column, self.study.target, self.classes)
        if listed is None and not model.fixed and self._holds_labels(table, column):
            return _coded(table.labels(column), self.classes), "label"
        scores = table.numbers(column) if listed is None else listed[:, 1].copy()
        in_range = not (np.fmin.reduce(scores) < 0 or np.fmax.reduce(scores) > 1)
        return scores, "probability" if in_range else "score"

    def _holds_labels(self, table: Table, column: str) -> bool:
        if table.kind(column) != "number":
            return table.kind(column) != "empty"
        numbers = table.numbers(column)
        own = []
        with suppress(ValueError):
            own = [float(label) for label in self.classes]
        # The first rows rule out nearly every column of scores at no cost.
        return any(
            all((np.isin(part, labels) | np.isnan(part)).all() for part in (numbers[:1000], numbers))
            for labels in (own, [0, 1])
        )

    def sheet(self, costs: Costs | None, scenario: Costs | None = None) -> CostSheet:
        costs = costs or ClassCosts(false_positive=1, false_negative=1)
        merged = costs.under_scenario(scenario) if scenario else costs
        assert isinstance(merged, ClassCosts)
        if merged.error is not None and merged.matrix is None:
            merged = merged.model_copy(update={k: merged.error for k in _OUTCOMES[:2] if getattr(merged, k) is None})
        if merged.action is not None and merged.false_positive is None and merged.matrix is None:
            merged = merged.model_copy(update={"false_positive": 0.0})
        if merged.matrix is None:
            amounts = required(merged, _OUTCOMES)
        elif merged.model_fields_set & set(_OUTCOMES):
            raise InputError("give matrix, or false_positive and false_negative, not both.")
        else:
            cells = _matrix(merged, self.classes)
            amounts = dict(zip(_OUTCOMES, (cells[0, 1], cells[1, 0], cells[1, 1], cells[0, 0]), strict=True))
        amounts |= {key: amount for key in ("review", "action") if (amount := getattr(merged, key)) is not None}
        return CostSheet(amounts=amounts, success_rate=merged.success_rate, review_accuracy=merged.review_accuracy)


@dataclass(frozen=True, kw_only=True)
class SeveralClasses(Target):
    study: Classification
    kind: str = "several_classes"
    held_out: float = 1.0

    def completed(self, terms: Terms) -> Terms:
        terms = with_limits(terms, self.study)
        return terms.model_copy(update={"decide": self.study.decide})

    def unusable(self, terms: Terms, name: str, *, tunes: bool) -> str | None:
        if not terms.priced or terms.entries[name].output != "score":
            return None
        return (
            "expected costs need probabilities, from 0 to 1 and summing to 1, and it has raw scores. "
            "Give probabilities, or labels."
        )

    def built_in(self, terms: Terms) -> list[str]:
        return [f"always_{label}" for label in self.classes] + ["review_all"] * ("review" in terms.costs.amounts)

    def given(self, table: Table, model: Model) -> tuple[Array, Output]:
        if model.column is None:
            raise InputError("a rule says yes or no, and there are several classes. Give a column of labels.")
        if isinstance(model.column, str):
            if (scores := _from_lists(table, model.column, self.study.target, self.classes)) is None:
                return _coded(table.labels(model.column), self.classes), "label"
        else:
            columns = _by_class(model.column, self.classes)
            if missing := [label for k, label in enumerate(self.classes) if k not in columns]:
                raise InputError(f"column has no entry for {listing(missing)}. Give one column for each class.")
            scores = np.column_stack([table.numbers(columns[k]) for k in range(len(self.classes))])
        known = scores[~lacking(scores)]
        sound = ((known >= 0) & (known <= 1)).all() and (np.abs(known.sum(axis=1) - 1) <= _SUM_TOLERANCE).all()
        return scores, "probability" if sound else "score"

    def sheet(self, costs: Costs | None, scenario: Costs | None = None) -> CostSheet:
        costs = costs or ClassCosts(error=1)
        merged = costs.under_scenario(scenario) if scenario else costs
        assert isinstance(merged, ClassCosts)
        if misplaced := sorted(merged.model_fields_set - {"matrix", "error", "review", "review_accuracy"}):
            raise InputError(
                f"{listing(misplaced)} are for two classes, and the target has {listing(self.classes)}. "
                "Give error or matrix.<true>.<predicted>, or keep two classes with where."
            )
        cells = _matrix(merged, self.classes)
        amounts = {f"{true},{predicted}": cells[true, predicted] for true, predicted in sorted(cells)}
        amounts |= {} if merged.review is None else {"review": merged.review}
        return CostSheet(amounts=amounts, review_accuracy=merged.review_accuracy)


def read_classes(table: Table, study: Classification) -> Target:
    """Errors start with their key."""
    with keyed("target"):
        labels = table.labels(study.target)
    classes = tuple(map(str, labels.categories))
    if len(classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no values"
        raise InputError(f"target: {study.target!r} has {found}. A classification needs rows of two classes or more.")
    if len(classes) > limits.CLASSES:
        raise InputError(
            f"target: {study.target!r} has {len(classes):,} different values, and at most {limits.CLASSES} classes "
            'are allowed. For a number, write kind = "regression".'
        )
    named = _classes_named(table, study, classes)
    if len(named) > 2:
        _refuse_two_class_keys(study, named)
        return SeveralClasses(classes=named, truth=_coded(labels, named), study=study)
    classes, truth = two_classes_of(table, study)
    return TwoClasses(classes=classes, truth=truth, study=study)


def two_classes_of(table: Table, study: Decided) -> tuple[tuple[str, ...], Array]:
    """The negative and the positive class, and each row's."""
    labels = table.labels(study.target)
    classes = tuple(map(str, labels.categories))
    if len(classes) != 2:
        raise InputError(f"target: {study.target!r} has the values {listing(classes)}. Name two classes, or a number.")
    positive = _positive(study, classes)
    classes = (classes[1 - positive], classes[positive])
    return classes, _coded(labels, classes)


def _positive(study: Decided, classes: tuple[str, ...]) -> int:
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


def _classes_named(table: Table, study: Classification, classes: tuple[str, ...]) -> tuple[str, ...]:
    """The target's classes, then those that a model can predict or the matrix prices although no row has them."""
    others = list(study.costs.matrix or ()) if study.costs else []
    for model in study.options.values():
        if isinstance(model.column, dict):
            others += model.column
        elif model.column is not None and len(classes) > 2:
            with suppress(InputError):  # The model's own turn names the fault.
                if table.lists(model.column) is not None:
                    continue
                predicted = list(map(str, table.labels(model.column).categories))
                known = [label for label in predicted if class_index(label, classes) is not None]
                others += predicted if 2 * len(known) > len(predicted) else []
    if len(classes) == 2 and len({label_key(label) for label in others}) <= 2:
        return classes
    for label in others:
        if class_index(label, classes) is None and len(classes) < limits.CLASSES:
            classes += (label,)
    return classes


def _refuse_two_class_keys(study: Classification, classes: tuple[str, ...]) -> None:
    keys: list[str] = [
        key for key in ("positive", "prevalence", "acted", "grades", "actions") if key in study.model_fields_set
    ]
    keys += ["limits.flagged"] * any(limits.flagged for limits in study.every_limits.values())
    keys += ["present"] * (study.present == "profit")
    keys += [f"the threshold of {name}" for name, model in study.options.items() if model.fixed]
    if keys:
        raise InputError(
            f"target: {study.target!r} has {len(classes)} classes ({listing(classes)}), but {keys[0]} is for two. "
            "Remove it, mend the labels, or keep two classes with where."
        )
