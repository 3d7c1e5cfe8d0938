"""The part of `model-report check` that shows each column's type, role and values."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from report.config.study import StudyKeys
from report.data import Table
from report.dataset.classes import classes_in_sklearn_order
from report.dataset.columns import column_roles, holds_row_numbers, mentioned_columns
from report.errors import InputError, quote_names
from report.planning.records import Plan

# These keep a line of the table to about the width of a terminal.
_MAX_CELL_WIDTH = 40
_MAX_LABELS_SHOWN = 3


class _ColumnSummary(NamedTuple):
    """The printed cells that describe one column."""

    name: str
    kind: str
    roles: str
    n_missing: str
    values: str


def format_column_table(table: Table, study_config: StudyKeys, plan: Plan | None) -> str:
    """Return an aligned table with a line for each column of the data. `plan` is None if the study is faulty."""
    summaries = [_ColumnSummary("column", "type", "role", "missing", "values")]
    for name, roles in _roles_by_column(table, study_config, plan).items():
        summaries.append(_summarise_column(table, name, ", ".join(roles)))

    name_width = _padded_width([summary.name for summary in summaries])
    kind_width = _padded_width([summary.kind for summary in summaries])
    roles_width = _padded_width([summary.roles for summary in summaries])
    missing_width = _padded_width([summary.n_missing for summary in summaries])
    lines = []
    for summary in summaries:
        cells = (
            summary.name.ljust(name_width),
            summary.kind.ljust(kind_width),
            summary.roles.ljust(roles_width),
            summary.n_missing.rjust(missing_width),
            summary.values,
        )
        lines.append("  " + "  ".join(cells).rstrip())
    return "\n".join(lines)


def column_reading_notes(study_config: StudyKeys, plan: Plan) -> Iterator[str]:
    """Yield a note for each column that the study treats in a way that its type does not show."""
    table = plan.cases.table
    features = plan.cases.features
    for name in features.identifiers:
        if holds_row_numbers(name, table.feature(name)):
            yield f"column {name!r}: old row numbers, so no feature unless features lists it"
    for name, count in features.infinite_counts.items():
        yield f"column {name!r}: infinite values are missing ({count:,})"
    if plan.cases.spec.classes:
        yield from _score_list_notes(study_config, plan)


def _score_list_notes(study_config: StudyKeys, plan: Plan) -> Iterator[str]:
    """Yield the order in which the classes are read, for each prediction column whose cells are lists of scores."""
    table = plan.cases.table
    prediction_columns = dict.fromkeys(name for name, role in column_roles(study_config) if role == "prediction")
    for name in prediction_columns:
        scores = table.number_lists(name) if table.resolve_existing([name]) else None
        if scores is None:
            continue
        # A list of one score holds that of the positive class.
        classes = (
            classes_in_sklearn_order(table, study_config.target) if scores.shape[1] > 1 else plan.cases.spec.classes[1:]
        )
        yield f"column {name!r}: each cell lists the scores of {quote_names(classes)}, in that order"


def _roles_by_column(table: Table, study_config: StudyKeys, plan: Plan | None) -> dict[str, list[str]]:
    """Return the distinct roles of each column, such as "target" or "feature", in the table's order of columns."""
    roles_by_column: dict[str, list[str]] = {name: [] for name in table.names}
    for name, role in _columns_with_roles(study_config, plan):
        with suppress(InputError):  # The config may name a column that the table lacks.
            roles_by_column[table.resolve(name)].append(role)
    # Without a plan it is not known which columns would be features.
    no_role = "unused" if plan else "-"
    return {name: list(dict.fromkeys(roles)) or [no_role] for name, roles in roles_by_column.items()}


def _columns_with_roles(study_config: StudyKeys, plan: Plan | None) -> Iterator[tuple[str, str]]:
    """Yield a column's name and its role for every use that the config or the plan makes of a column."""
    yield from column_roles(study_config)
    if plan:
        for name in plan.cases.features.frame.columns:
            yield name, "feature"
        yield from mentioned_columns("time", plan.method.time)
        yield from mentioned_columns("group", plan.method.group)
        for name in plan.cases.features.identifiers:
            yield name, "identifier"
    for name in study_config.excluded_features or ():
        yield name, "excluded"


def _summarise_column(table: Table, name: str, roles: str) -> _ColumnSummary:
    """Return a column's cells. If it cannot be read, the reason takes the place of its values."""
    try:
        kind = table.kind(name)
        n_missing = table.feature(name).isna().sum()
        return _ColumnSummary(name, kind, roles, f"{n_missing:,}", _preview_values(table, name))
    except InputError as error:
        _, _, reason = str(error).partition(": ")
        return _ColumnSummary(name, "unclear", roles, "-", reason or str(error))


def _preview_values(table: Table, name: str) -> str:
    """Return enough of a column's values to reveal a misreading: its first labels, or its range."""
    kind = table.kind(name)
    if kind == "empty":
        return ""
    if kind in ("text", "boolean"):
        labels = table.labels(name).categories
        preview = ", ".join(repr(label[:_MAX_CELL_WIDTH]) for label in labels[:_MAX_LABELS_SHOWN])
        if len(labels) > _MAX_LABELS_SHOWN:
            preview += f" and {len(labels) - _MAX_LABELS_SHOWN:,} more"
        return preview
    column = table.feature(name)
    if kind != "date" and table.holds_dates(name):  # It has Unix timestamps.
        column = pd.Series(table.times(name))
    format_spec = "%Y-%m-%d" if column.dtype.kind == "M" else ".10g"
    return f"{column.min():{format_spec}} to {column.max():{format_spec}}"


def _padded_width(cells: list[str]) -> int:
    """Return the width to pad the cells to. A very long cell sticks out, and does not widen the others."""
    return min(max(map(len, cells)), _MAX_CELL_WIDTH)
