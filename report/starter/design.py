"""Guessing the design of a randomised experiment from its table, for `init --acted`."""

import re
from dataclasses import dataclass

import numpy as np

from report.data.expression import parse_expression
from report.data.table import Table
from report.dataset.headers import header_words
from report.dataset.option_inputs import read_acted
from report.errors import InputError, prefix_errors, quote_names
from report.stats.arrays import Array
from report.stats.hypothesis_tests import population_stability_index, quantile_bins

# The words by which a control arm is known, in English, Spanish and Catalan.
_CONTROL_LABEL = re.compile(r"\b(control|holdout|held|placebo|none|no|not|untreated|sin|sense)\b", re.IGNORECASE)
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


def infer_design(table: Table, acted: str, target: str) -> ExperimentDesign:
    """Return the design of an experiment in which the column or condition `acted` tells the arms apart."""
    with prefix_errors("acted"):
        expression = parse_expression(f"`{acted}`" if acted in table.names else acted)
        if expression.root.operator == "column" and table.kind(expression.columns[0]) == "text":
            arms = _arms_from_labels(table, expression.columns[0], target)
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
    )


def _arms_from_condition(table: Table, condition: str, target: str) -> _Arms:
    is_treated = read_acted(table, condition, target, require_known=True)
    return _Arms(acted=condition, control=None, treatments=[], is_treated=is_treated)


def _arms_from_labels(table: Table, column: str, target: str) -> _Arms:
    """Return the arms that a text column names. Exactly one of them must be named like a control."""
    labels = table.labels(column)
    names = list(labels.categories)
    controls = [name for name in names if _CONTROL_LABEL.search(name)]
    if len(controls) != 1 or len(names) < 2:
        raise InputError(
            f"{column!r} holds {quote_names(names)}, and it is unclear which was held out. "
            f'Give a condition, as in --acted "{column} == {_string_literal(names[0])}".'
        )
    control = controls[0]
    treatments = [name for name in names if name != control]
    if len(treatments) == 1:
        return _arms_from_condition(table, f"`{column}` == {_string_literal(treatments[0])}", target)
    is_treated = np.asarray(labels != control)
    return _Arms(acted=table.resolve(column), control=control, treatments=treatments, is_treated=is_treated)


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
