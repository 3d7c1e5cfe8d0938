"""What each kind of study reads from new rows, and what it writes beside them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from report.cases.classes import class_codes, sorted_codes
from report.config.model import Model
from report.data import Table, parse
from report.errors import InputError, listing
from report.measure.arrays import Array, Floats
from report.measure.decisions import Decisions
from report.predictions.table import Output, Terms
from report.results.option import Policy


@dataclass(frozen=True)
class Applying:
    given: Callable[[Table, Model, Output, Sequence[str]], Array]
    """The output of a column or a rule, of the sort that it was in the build: a few rows may look like another."""
    reads_costs: Callable[[Terms, Output | None, Policy], bool]
    """Whether the decisions depend on the rows' own costs."""
    columns: Callable[[Any, Array | None, Terms], dict[str, Any]]
    """From the decisions and the output: `score`, `gain` where there is one, and `decision`."""


def _class_output(table: Table, model: Model, output: Output, classes: Sequence[str]) -> Array:
    if model.rule is not None:
        return parse(model.rule).mask(table).astype(np.int8)
    assert model.column is not None
    if isinstance(model.column, dict):
        named = dict(zip(class_codes(model.column, classes).tolist(), model.column.values(), strict=True))
        columns = [named[1]] if len(classes) == 2 else [named[k] for k in range(len(classes))]
    else:
        columns = [model.column]
    if output == "label":
        labels = table.labels(columns[0])
        return np.asarray(np.append(class_codes(labels.categories, classes), np.int8(-1))[labels.codes])
    scores = table.lists(columns[0]) if len(columns) == 1 else None
    if scores is None:
        scores = np.column_stack([table.numbers(column) for column in columns])
    elif scores.shape[1] == len(classes):
        scores = scores[:, np.argsort(sorted_codes(classes))]
    if np.isnan(scores).all():
        scores = np.full((len(table), len(classes)), np.nan)
    if scores.shape[1] not in (len(classes), len(classes) == 2):
        raise InputError(
            f"{listing(columns)} holds {scores.shape[1]} numbers a row. Give one for each of {listing(classes)}."
        )
    if output == "probability" and (odd := (scores < 0) | (scores > 1)).any():
        row, place = np.argwhere(odd)[0]
        raise InputError(
            f"column {columns[min(place, len(columns) - 1)]!r} is {scores[row, place]:g} in row "
            f"{table.row_number(row)}, and the policy was chosen on probabilities. Give scores from 0 to 1."
        )
    return scores[:, -1] if len(classes) == 2 else scores


def _number_output(table: Table, model: Model, output: Output, classes: Sequence[str]) -> Array:
    return table.numbers(str(model.column)) if model.rule is None else parse(model.rule).numbers(table)


def _ranking_output(table: Table, model: Model, output: Output, classes: Sequence[str]) -> Array:
    values = table.numbers(str(model.column)) if model.rule is None else parse(model.rule).mask(table)
    return np.nan_to_num(values, nan=-1).astype(np.int8) if output == "label" else values


def _chosen(decided: Decisions) -> Array:
    return np.asarray(decided.mixes.argmax(axis=1)[decided.codes])


def _blank(rows: int) -> Floats:
    return np.full(rows, np.nan)


def _actions(decided: Decisions, output: Array | None, terms: Terms) -> dict[str, Any]:
    score = _blank(len(decided.codes)) if output is None else output
    columns = {"score": score if score.dtype.kind == "f" else np.where(score < 0, np.nan, score)}
    if decided.ranks and decided.ranks.are_gains:
        columns["gain"] = np.where(np.isfinite(decided.ranks.act), decided.ranks.act, np.nan)
    return columns | {"decision": pd.array(["pass", "review", "act"], dtype="str").take(_chosen(decided))}


def _classes(decided: Decisions, output: Array | None, terms: Terms) -> dict[str, Any]:
    chosen = _chosen(decided)
    score = _blank(len(chosen))
    if output is not None and output.ndim > 1:
        score = np.column_stack([output, output.max(axis=1)])[np.arange(len(chosen)), chosen]
    # A class may be called that too.
    review = "(review)" if "review" in terms.classes else "review"
    return {"score": score, "decision": pd.array([*terms.classes, review], dtype="str").take(chosen)}


def _numbers(decided: Floats, output: Array | None, terms: Terms) -> dict[str, Any]:
    return {"score": _blank(len(decided)) if output is None else output, "decision": np.array(decided)}


TWO_CLASSES = Applying(_class_output, lambda terms, output, policy: policy.on == "gain", _actions)
SEVERAL_CLASSES = Applying(_class_output, lambda terms, output, policy: output not in (None, "label"), _classes)
EXPERIMENT = Applying(_ranking_output, TWO_CLASSES.reads_costs, _actions)
NUMBERS = Applying(_number_output, lambda terms, output, policy: False, _numbers)
