"""Reading from a table which arm each row was assigned, and with which propensity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from report import limits
from report.data import Table
from report.data.expression import parse_expression
from report.dataset.classes import class_index
from report.dataset.option_inputs import read_acted
from report.errors import InputError, list_choices, prefix_errors, quote_names
from report.stats.arrays import Array, Floats, weighted_mean
from report.tasks.experiment.config import EVERY_ARM, ExperimentKeys
from report.tasks.experiment.doubly_robust import CONTROL, ROUNDING_ERROR

# A column with more numbers than this is taken to hold the buckets of the random draw, and not arms. It is a
# judgement: a higher limit would notice more pooled arms, and would mistake more buckets for them.
_MAX_NUMBERED_ARMS = 5
# This keeps the finding's message short.
_MAX_POOLED_ARMS_LISTED = 5
# Probabilities may have been typed with two decimals, such as three of 0.33, which miss 1 by 0.01.
_SUM_TOLERANCE = 0.011


@dataclass(frozen=True)
class Assignment:
    """The arm that each row got, and its propensity for each arm but the control."""

    arm_codes: Array
    propensities: Floats
    arms: tuple[str, ...] = ()
    """The names of the arms, the control first. Those of a two-arm study have no names."""

    def as_columns(self) -> dict[str, Array]:
        """Return the arrays under their names in `Rows`."""
        return {"acted": self.arm_codes, "chance": self.propensities}


def read_two_arm_assignment(table: Table, study_config: ExperimentKeys) -> Assignment:
    """Return the assignment of a study in which `acted` picks the rows that got the one action."""
    with prefix_errors("acted"):
        acted = read_acted(table, study_config.acted, study_config.target, require_known=True)
        if acted.all() or not acted.any():
            which_rows = "every" if acted.any() else "no"
            raise InputError(
                f"{study_config.acted!r} is true for {which_rows} row, so the experiment has a single arm. "
                "It needs both rows that were acted on and rows that were held out as a control."
            )
    with prefix_errors("probability"):
        # The config has refused a table by arm already.
        probability = cast(float | str | None, study_config.probability)
        return Assignment(acted, _read_propensity(table, probability, acted))


def read_multi_arm_assignment(table: Table, study_config: ExperimentKeys) -> Assignment:
    """Return the assignment of a study in which `acted` is a column of arms' names."""
    with prefix_errors("acted"):
        labels = _read_arm_labels(table, study_config)
    names = [str(label) for label in labels.categories]
    with prefix_errors("control"):
        control = names.pop(_arm_code(study_config.control, names))
    arms = (control, *names)
    arm_codes = encode_arms(labels, arms)
    with prefix_errors("probability"):
        propensities = _read_arm_propensities(table, study_config, arm_codes, arms)
    return Assignment(arm_codes, propensities, arms)


def find_pooled_arms(table: Table, condition: str, acted: Array) -> tuple[str, ...]:
    """Return the evidence that the control of a two-arm study mixes several arms, or nothing if there is none.

    That happens when `condition` picks one label of a column that has three or more. The result holds that column, the
    label that was picked, and then the first few of the other labels.
    """
    if condition in table.names:
        return ()
    columns = list(parse_expression(condition).columns)
    if len(columns) != 1:
        return ()
    column = columns[0]
    if table.kind(column) != "text" and table.column(column).nunique() > _MAX_NUMBERED_ARMS:
        return ()
    labels = table.labels(column)
    treated_labels = [str(label) for label in labels[acted].dropna().unique()]
    control_labels = [str(label) for label in labels[~acted].dropna().unique()]
    if len(treated_labels) == 1 and len(control_labels) > 1:
        return (column, treated_labels[0], *sorted(control_labels)[:_MAX_POOLED_ARMS_LISTED])
    return ()


def encode_arms(labels: pd.Categorical, arms: Sequence[str]) -> Array:
    """Return each label's position among `arms`, or -1 where it is missing."""
    code_by_category = [_arm_code(label, arms) for label in labels.categories]
    # pandas codes a missing label as -1, which indexes the last entry.
    lookup = np.array([*code_by_category, -1], np.int8)
    return np.asarray(lookup[labels.codes])


def values_by_arm_code(setting: Any, arms: Sequence[str]) -> dict[int, Any]:
    """Expand a config value, which is one for all or a table by arm, to a dictionary in the order of the arms' codes.

    Every arm but the control must get a value. The control has one only if the table names it.
    """
    by_name = dict(setting) if isinstance(setting, dict) else {EVERY_ARM: setting}
    treatment_codes = range(1, len(arms))
    by_code: dict[int, Any] = {}
    if EVERY_ARM in by_name:
        by_code = dict.fromkeys(treatment_codes, by_name.pop(EVERY_ARM))
    for name, value in by_name.items():
        by_code[_arm_code(name, arms)] = value
    missing_arms = [arms[code] for code in treatment_codes if code not in by_code]
    if missing_arms:
        raise InputError(
            f"there is no entry for {quote_names(missing_arms)}. Give one for each arm except the control."
        )
    return dict(sorted(by_code.items()))


def _arm_code(label: object, arms: Sequence[str]) -> int:
    code = class_index(label, arms)
    if code is None:
        raise InputError(f"{label!r} is not one of the arms. {list_choices(arms)}")
    return code


def _read_arm_labels(table: Table, study_config: ExperimentKeys) -> pd.Categorical:
    """Return the column of arms, once it is known to have no gaps and an acceptable number of arms."""
    column = study_config.acted
    if table.resolve(column) == table.resolve(study_config.target):
        raise InputError(f"{column!r} is the target. Name the column that says which arm each row was assigned to.")
    labels = table.labels(column)
    names = [str(label) for label in labels.categories]
    if not 2 <= len(names) <= limits.MAX_ARMS:
        raise InputError(
            f"{column!r} holds {quote_names(names)}. An experiment needs from 2 to {limits.MAX_ARMS} arms."
        )
    is_empty = labels.codes < 0
    if is_empty.any():
        row_number = table.row_number(int(is_empty.argmax()))
        raise InputError(
            f"{column!r} is empty in row {row_number}. Fill it in, or leave such rows out with the key where."
        )
    return labels


def _read_propensity(table: Table, probability: float | str | None, got_arm: Array) -> Floats:
    """Return each row's propensity for one arm.

    `probability` is the config's number or expression. If it is None, the share of the rows that got the arm is used.
    """
    if probability is None:
        propensity = np.full(len(table), weighted_mean(got_arm, table.weights))
    elif isinstance(probability, str):
        propensity = parse_expression(probability).numbers(table)
    else:
        propensity = np.full(len(table), probability)
    _validate_propensity(table, propensity, got_arm)
    return propensity


def _validate_propensity(table: Table, propensity: Floats, got_arm: Array) -> None:
    """Raise an error about the first row whose propensity is out of range or contradicts the arm that it got."""
    is_random = (propensity > 0) & (propensity < 1)
    is_extreme = np.minimum(propensity, 1 - propensity) < limits.MIN_PROPENSITY
    faulty_rows_by_remedy = {
        "It must lie between 0 and 1.": ~((propensity >= 0) & (propensity <= 1)),
        f"It must be 0, 1, or at least {limits.MIN_PROPENSITY:g} away from both.": is_random & is_extreme,
        "That means no chance of the action, but the row was acted on. "
        "Correct it, or leave such rows out with the key where.": got_arm & (propensity == 0),
        "That means that the action was certain, but the row was not acted on. "
        "Correct it, or leave such rows out with the key where.": ~got_arm & (propensity == 1),
    }
    for remedy, is_faulty in faulty_rows_by_remedy.items():
        if is_faulty.any():
            first = int(is_faulty.argmax())
            value = "empty" if np.isnan(propensity[first]) else f"{propensity[first]:g}"
            raise InputError(f"it is {value} in row {table.row_number(first)}. {remedy}")
    if not is_random.any():
        raise InputError(
            "it is 0 or 1 in every row, so no row was assigned at random. "
            "An experiment needs some rows that were held out at random."
        )


def _read_arm_propensities(table: Table, study_config: ExperimentKeys, arm_codes: Array, arms: Sequence[str]) -> Floats:
    """Return the propensities for every arm but the control, in the shape (n_rows, n_arms - 1)."""
    probabilities = values_by_arm_code(study_config.probability, arms)
    if _is_equal_split(probabilities, len(arms)):
        # Undo the rounding, which would otherwise all fall on the control.
        probabilities = dict.fromkeys(probabilities, 1 / len(arms))
    propensities = {}
    for code, probability in probabilities.items():
        with prefix_errors(arms[code]):
            propensities[code] = _read_propensity(table, probability, arm_codes == code)

    total = np.sum(list(propensities.values()), axis=0)
    if CONTROL in propensities:
        _refuse_wrong_totals(table, total, is_wrong=np.abs(total - 1) > _SUM_TOLERANCE)
        del propensities[CONTROL]
        return np.column_stack([propensity / total for propensity in propensities.values()])
    # The control has what the other arms leave, and that must be something in the rows that got it.
    is_impossible_control = (total > 1 - ROUNDING_ERROR) & (arm_codes == CONTROL)
    _refuse_wrong_totals(table, total, is_wrong=(total > 1 + ROUNDING_ERROR) | is_impossible_control)
    return np.column_stack(list(propensities.values()))


def _is_equal_split(probabilities: dict[int, Any], n_arms: int) -> bool:
    """Return whether all the arms but the control were given one number, which is 1 / `n_arms` up to rounding."""
    if CONTROL in probabilities or not all(isinstance(value, float) for value in probabilities.values()):
        return False
    distinct: set[float] = set(probabilities.values())
    return len(distinct) == 1 and abs(distinct.pop() * n_arms - 1) <= _SUM_TOLERANCE


def _refuse_wrong_totals(table: Table, total: Floats, *, is_wrong: Array) -> None:
    if is_wrong.any():
        first = int(is_wrong.argmax())
        raise InputError(
            f"the probabilities of the arms add up to {total[first]:g} in row {table.row_number(first)}. "
            "Together with the control's, they must add up to 1."
        )
