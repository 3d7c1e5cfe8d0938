"""Guessing the design of a randomised experiment from its table, for `init --acted`."""

from dataclasses import dataclass

import numpy as np

from report.data.expression import parse_expression
from report.data.table import Table
from report.dataset.classes import class_index
from report.dataset.headers import header_words
from report.dataset.option_inputs import read_acted
from report.errors import InputError, list_choices, prefix_errors, quote_names
from report.stats.arrays import Array
from report.stats.hypothesis_tests import population_stability_index, quantile_bins

# The words by which a control arm is known, in English, Spanish and Catalan.
_CONTROL_WORDS = {"control", "holdout", "held", "placebo", "none", "no", "not", "untreated", "sin", "sense"}
_DESIRABLE_TARGET_WORDS = {
    "spend",
    "revenue",
    "sales",
    "profit",
    "conversion",
    "converted",
    "visit",
    "purchase",
    "bought",
    "renewed",
}
# This level is strict by judgement: many columns are tested, and one that differs is excluded from the features.
_SIGNIFICANCE_LEVEL = 1e-4
# Numbers are compared by decile, which is the convention.
_N_BINS = 10


@dataclass(frozen=True)
class ExperimentDesign:
    """What a table suggests for the config of an experiment. An *arm* is one treatment, or the control."""

    acted: str
    """The value of the config's `acted`: a condition, or the column of arms if there are more than two."""
    control: str | None
    """The arm that was held out, if there are more than two arms."""
    treatments: list[str]
    """The other arms, if there are more than two."""
    treated_share: float
    """The share of the rows that are not in the control."""
    arm_columns: list[str]
    """The columns that `acted` reads."""
    unbalanced_columns: list[str]
    """The columns that differ between the arms, and so seem to have been measured after the action."""
    target_kind: str
    """The kind of study whose target is like this one's: "classification" or "regression"."""
    target_is_desirable: bool
    """The target's name suggests that more of it is better."""

    @property
    def direction_note(self) -> str:
        """The sentences that say which way the target is assumed to be better, and how to reverse that."""
        if self.target_is_desirable:
            return "More of the target is assumed to be better. If it is worse, make costs.outcome positive."
        return "More of the target is assumed to be worse. If it is better, make costs.outcome negative."


@dataclass(frozen=True)
class _Arms:
    """Which rows were treated, with the first three fields of `ExperimentDesign`."""

    acted: str
    control: str | None
    treatments: list[str]
    is_treated: Array


def infer_design(table: Table, acted: str, target: str, *, control: str | None = None) -> ExperimentDesign:
    """Return the design of an experiment in which the column or condition `acted` tells the arms apart.

    `control` is the value of that column that marks the untreated rows. By default it is known by its name.
    """
    with prefix_errors("target"):
        target = table.resolve(target)
    with prefix_errors("acted"):
        expression = parse_expression(f"`{acted}`" if acted in table.names else acted)
        is_column = expression.root.operator == "column"
        if control is not None and not is_column:
            raise InputError(f"{acted!r} is a condition, which needs no --control. Name a column, or drop --control.")
        if is_column and (control is not None or _holds_arms(table, expression.columns[0])):
            arms = _arms_from_labels(table, expression.columns[0], target, control)
        else:
            arms = _arms_from_condition(table, acted, target)

    treated_share = float(arms.is_treated.mean())
    defining_columns = {table.resolve(name) for name in (target, *expression.columns)}
    unbalanced_columns = []
    if 0 < treated_share < 1:
        other_columns = [name for name in table.names if name not in defining_columns]
        unbalanced_columns = [name for name in other_columns if _differs_between_arms(table, name, arms.is_treated)]
    has_two_classes = len(table.labels(target).categories) == 2
    return ExperimentDesign(
        acted=arms.acted,
        control=arms.control,
        treatments=arms.treatments,
        treated_share=treated_share,
        unbalanced_columns=unbalanced_columns,
        target_kind="classification" if has_two_classes else "regression",
        target_is_desirable=not _DESIRABLE_TARGET_WORDS.isdisjoint(header_words(target)),
        arm_columns=[table.resolve(name) for name in expression.columns],
    )


def _holds_arms(table: Table, column: str) -> bool:
    """Return whether a column names arms, by words or numbers, and does not simply say yes or no."""
    if table.kind(column) == "number":
        return not table.column(column).dropna().isin((0, 1)).all()
    return table.kind(column) == "text"


def _arms_from_condition(table: Table, condition: str, target: str) -> _Arms:
    is_treated = read_acted(table, condition, target, require_known=True)
    return _Arms(acted=condition, control=None, treatments=[], is_treated=is_treated)


def _arms_from_labels(table: Table, column: str, target: str, stated_control: str | None) -> _Arms:
    """Return the arms that a column names."""
    labels = table.labels(column)
    names = list(labels.categories)
    control = _find_control(column, names, stated_control)
    treatments = [name for name in names if name != control]
    if len(treatments) == 1:
        treatment = treatments[0] if table.kind(column) == "number" else _string_literal(treatments[0])
        return _arms_from_condition(table, f"`{column}` == {treatment}", target)
    is_treated = np.asarray(labels != control)
    return _Arms(acted=table.resolve(column), control=control, treatments=treatments, is_treated=is_treated)


def _find_control(column: str, names: list[str], stated_control: str | None) -> str:
    """Return the arm that the user names as the control, or else the only one that is named like a control."""
    if len(names) < 2:
        raise InputError(f"{column!r} holds fewer than two arms. Export both the treated rows and the others.")
    if stated_control is not None:
        index = class_index(stated_control, names)
        if index is None:
            remedy = list_choices(names)
            raise InputError(f"--control is {stated_control!r}, which is not a value of {column!r}. {remedy}")
        return names[index]
    controls = [name for name in names if _CONTROL_WORDS.intersection(header_words(name))]
    if len(controls) != 1:
        # The message gives no example. One with the wrong arm in it would reverse the advice of whoever pasted it.
        raise InputError(
            f"{column!r} holds {quote_names(names)}, and it is unclear which of them is the control. "
            "Add --control with the value of the rows that got no treatment."
        )
    return controls[0]


def _string_literal(text: str) -> str:
    """Return `text` as it is written in an expression."""
    return "'" + text.replace("'", "''") + "'"


def _differs_between_arms(table: Table, name: str, is_treated: Array) -> bool:
    """Return whether a column's distribution clearly differs between the arms, by a test of independence."""
    try:
        if table.kind(name) == "number":
            codes = quantile_bins(table.feature(name).to_numpy(), _N_BINS)
        else:
            codes = table.labels(name).codes.astype(int) + 1  # A missing value is category 0.
    except InputError:  # The survey reports an unreadable column.
        return False
    _, p_value = population_stability_index(codes[is_treated], codes[~is_treated])
    return p_value < _SIGNIFICANCE_LEVEL
