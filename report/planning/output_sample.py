"""A sample of the outputs that were made elsewhere, from which the check `output_mismatch` sees if they were misread.

A model that is fitted here learns the study's own target, so its scale and its classes cannot be mistaken.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from report.config.model import PREDICTION, ModelKeys
from report.config.study import StudyKeys
from report.data import Table, parse_expression
from report.data.spelling import header_key
from report.dataset.candidates import readable_columns
from report.dataset.date_parts import quote_header
from report.errors import InputError
from report.models.recipes import Recipe
from report.predictions import Predictions, Rows, concatenate_rows
from report.stats.arrays import Array, Floats, sample_indices

# This many test rows are sampled at most, and as many development rows. It is a judgement: a misread output is a gross
# fault, so more rows would only cost time.
_MAX_ROWS = 10_000


@dataclass(frozen=True)
class OutputSource:
    """How the config defines an option's output, which is what a remedy must rewrite."""

    option_key: str
    """The option's place in the config, such as `models.tree`."""
    expression_key: Literal["transform", "column", "rule"]
    """The key that takes an expression for the output."""
    expression: str
    """The expression that gives the output as it is."""
    columns_by_label: Mapping[str, str] | None = None
    """The column of each class, if the config names them so."""
    output_classes: tuple[str, ...] | None = None
    """The labels that a model's outputs were taken for, in order, if the model does not declare them."""


@dataclass(frozen=True)
class OutputSample:
    """Some test and development rows, with the outputs of the columns, the rules and the saved models."""

    rows: Rows
    sources: dict[str, OutputSource]
    """The source of each of those options."""
    exposure: str | None
    """The study's exposure, as an expression."""
    multipliers: dict[str, Floats] = field(default_factory=dict)
    """The table's columns of positive numbers, by header. An output may be a rate for one unit of such a column."""


def sample_outputs(
    predictions: Predictions, study_config: StudyKeys, recipes: Mapping[str, Recipe], headers: Collection[str]
) -> OutputSample:
    """Return a sample without multipliers. `headers` are those of the study's tables."""
    sources = {
        name: _describe_source(study_config.option_key(name), option, recipes.get(name), headers)
        for name, option in study_config.options.items()
        if name not in recipes or recipes[name].fitted
    }
    test, development = _sampled_positions(predictions)
    selected = predictions.select_options(*sources)
    row_sets = [selected.test.take(test), selected.development.take(development)]
    exposure = predictions.spec.exposure
    return OutputSample(
        rows=concatenate_rows([replace(rows, repeat=None, fold=None) for rows in row_sets]),
        sources=sources,
        exposure=_as_expression(exposure, headers) if exposure else None,
    )


def with_multipliers(
    sample: OutputSample, predictions: Predictions, table: Table, table_positions: Array, excluded: Collection[str]
) -> OutputSample:
    """Return the sample with the table's columns of positive numbers, apart from the `excluded` headers.

    `table_positions` locates the test rows of `predictions` in the table, and then its development rows.
    """
    test, development = _sampled_positions(predictions)
    sampled_table = table.take(table_positions[np.concatenate([test, len(predictions.test) + development])])
    candidates = [name for name in table.loaded_names if name not in excluded]
    multipliers = {
        name: column.to_numpy()
        for name, column in readable_columns(sampled_table, candidates)
        if column.dtype.kind == "f" and (column >= 0).all()
    }
    return replace(sample, multipliers=multipliers)


def _sampled_positions(predictions: Predictions) -> tuple[Array, Array]:
    """Return the sample's positions among the test rows and among the development rows. No row is taken twice."""
    n_development = 0
    if not predictions.is_cross_tested:
        n_development = len(predictions.development) // predictions.spec.repeats  # The first repeat comes first.
    return sample_indices(len(predictions.test), _MAX_ROWS, 0), sample_indices(n_development, _MAX_ROWS, 0)


def _describe_source(key: str, option: ModelKeys, recipe: Recipe | None, headers: Collection[str]) -> OutputSource:
    if recipe is not None:
        return OutputSource(key, "transform", option.transform or PREDICTION, output_classes=recipe.output_classes)
    if option.rule is not None:
        return OutputSource(key, "rule", _as_expression(option.rule, ()))
    if isinstance(option.column, dict):
        return OutputSource(key, "column", "", columns_by_label=option.column)
    return OutputSource(key, "column", _as_expression(str(option.column), headers))


def _as_expression(text: str, headers: Collection[str]) -> str:
    """Return a header or an expression in a form that can be part of a longer expression.

    >>> [_as_expression(text, ["a-b", "a"]) for text in ("a-b", "a - 1", "a")]
    ['`a-b`', 'a - 1', 'a']
    """
    if header_key(text) not in map(header_key, headers):
        with suppress(InputError):
            root = parse_expression(text).root
            return quote_header(root.value) if root.operator == "column" else text
    return quote_header(text)
