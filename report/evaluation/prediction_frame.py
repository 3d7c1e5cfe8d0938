"""An option's test rows as a pandas frame, which `Build.predictions` returns and users' extensions get."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from report.dataset.classes import classes_as_values
from report.evaluation.base import Evaluation
from report.predictions import Rows
from report.results import InputFingerprint
from report.stats.arrays import Array
from report.stats.decisions import Decisions


def prediction_frame(evaluation: Evaluation, name: str, index: "pd.Index[Any]") -> pd.DataFrame:
    """Return the truth, score, decision and cost of each test row under the option `name`, in the rows' own order."""
    rows = evaluation.test
    spec = evaluation.spec
    ledger = evaluation.ledger(name)
    output = rows.outputs.get(spec.output_source(name))
    if output is not None:
        output = spec.sign(name) * output

    task_columns = spec.task.prediction_columns(ledger, output, rows, spec)
    columns = {
        "truth": classes_as_values(spec.classes)[rows.truth.astype(np.intp)] if spec.classes else rows.truth,
        "score": task_columns.pop("score"),
        "decision": task_columns.pop("decision"),
        "cost": ledger.row_costs(),
    }
    if rows.weight is not None:
        columns["weight"] = rows.weight
    if isinstance(ledger.decisions, Decisions):
        probabilities = ledger.decisions.mixes.max(axis=1)[ledger.decisions.codes]
        if (probabilities < 1).any():
            columns["decision_probability"] = probabilities
    return pd.DataFrame(columns | task_columns).set_axis(index)


def source_order(rows: Rows) -> Array:
    """Return the positions that put the rows in the order of their source, as far as they have row numbers."""
    if rows.line is None:
        return np.arange(len(rows))
    if rows.file is None:
        return np.argsort(rows.line, kind="stable")
    return np.lexsort((rows.line, rows.file))


def frame_positions(rows: Rows) -> Array:
    """Return the position from 0 of each row that was read from a frame, whose rows are numbered from 1."""
    assert rows.line is not None
    return rows.line.astype(np.int64) - 1


def index_by_row_number(rows: Rows, inputs: Sequence[InputFingerprint]) -> "pd.Index[Any]":
    """Return an index of each row's number in its file. With several files, their names are its first level."""
    assert rows.line is not None
    row_numbers = pd.Index(rows.line.astype(np.int64), name="row")
    if rows.file is None:
        return row_numbers
    file_names = pd.Index([source.name for source in inputs], name="file")
    return pd.MultiIndex.from_arrays([file_names.take(rows.file), row_numbers])
