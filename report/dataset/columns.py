"""Which columns a study reads, and which of them are features.

The rules that recognise identifiers and free text are this project's own heuristics. Their thresholds are judgements,
which weigh dropping a real feature against letting a model memorise its rows.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
import pyarrow as pa

from report.config.model import PREDICTION, ModelKeys
from report.config.study import StudyKeys
from report.data import Table, parse_expression
from report.data.cells import SAMPLE_ROWS
from report.data.expression import referenced_columns
from report.dataset.candidates import time_format
from report.dataset.headers import header_matches, named_like_identifier
from report.dataset.serial_numbers import OutcomeReader, are_serial_numbers
from report.errors import InputError, Problems
from report.stats.arrays import Array

DURATION_ROLE = "duration of the target"
"""The role of `target.duration`. It ends in "target", like every role that is withheld from a saved model."""

# With fewer different values than this, a column is a category whatever its name.
_MIN_IDENTIFIER_VALUES = 20
# Up to this many different texts are the labels of a category, however long they are.
_MAX_CATEGORY_PHRASES = 30
# Free text has this many words in a cell on average. Fewer will do if the config lists the column as a feature.
_MIN_MEAN_WORDS = 4
_MIN_MEAN_WORDS_IF_LISTED = 1.5
# This bounds the time that counting the words takes.
_MAX_TEXTS = 1000
# This is in the year 2001. Numbers of nine digits are more often those of phones or accounts than earlier times.
_FIRST_TEN_DIGIT_TIMESTAMP = 10**9

_WORD_PATTERN = r"[^\W\d_]{2,}(?:\W*\s|\W*$)"
_NAME_OR_ADDRESS_PATTERN = r"\b(name|nom|nombre|address|street|adreca|direccion|domicili\w*)\b"
# Exporters give row numbers these headers, and a second export or a merge adds the endings. `column 3` had no header.
_ROW_NUMBER_HEADER = re.compile(
    r"(unnamed[\W_]*\d*(_level_\d)?|index|idx|level_\d|__index_level_\d+__|__null_dask_index__|column \d+|\.{3}\d+"
    r"|row[\W_]?(n|nr|no|num|number|id|index|names?|labels?)?|_n_|#)(\.\d+|_[xy])*",
    re.IGNORECASE,
)
# They give these to a first column without a header. Real features have such names too, but repeat their values.
_DEFAULT_FIRST_HEADER = re.compile(r"X(\.\d+|1)?|V1|Var1|C1|F1|_c0|[Cc]olumn_?0*[01]|[Ff]ield_?1|[Oo]bs|rn")


def holds_row_numbers(name: str, column: pd.Series) -> bool:
    """Return whether a column holds whole numbers under a header that exporters give to row numbers.

    The numbers may be shuffled, have gaps, or start again in each batch.
    """
    has_row_number_header = _ROW_NUMBER_HEADER.fullmatch(name)
    if not (has_row_number_header or _DEFAULT_FIRST_HEADER.fullmatch(name)) or column.dtype.kind != "f":
        return False
    values = column.dropna()
    if (values < 0).any() or (values % 1 != 0).any():
        return False
    n_distinct = values.nunique()
    if not has_row_number_header:
        return n_distinct == len(values) and n_distinct >= _MIN_IDENTIFIER_VALUES
    is_machine_made_header = name.lower().startswith(("unnamed", "__"))
    return is_machine_made_header or n_distinct >= _MIN_IDENTIFIER_VALUES or n_distinct > len(values) / 2


def is_free_text(column: pd.Series, *, is_listed: bool = False) -> bool:
    """Return whether a column holds many different texts of several words.

    A column that `is_listed` as a feature needs fewer words, provided that its texts seldom repeat.
    """
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    n_distinct = column.nunique()
    if n_distinct <= _MAX_CATEGORY_PHRASES:
        return False
    texts = column.dropna().iloc[:_MAX_TEXTS].astype(column.cat.categories.dtype)
    mean_words = texts.str.count(_WORD_PATTERN).mean()
    if mean_words >= _MIN_MEAN_WORDS:
        return True
    return bool(is_listed and mean_words > _MIN_MEAN_WORDS_IF_LISTED and n_distinct > column.count() / 2)


def is_identifier(name: str, column: pd.Series, read_outcome: OutcomeReader | None = None) -> bool:
    """Return whether a column names the rows instead of describing them.

    That covers serial numbers, and mostly unique text that is not prose. Other values could as well be a quantity or a
    category, and need a header such as `id`. With `read_outcome`, it also covers random numbers that tell nothing.
    """
    is_numeric = column.dtype.kind == "f"
    if is_numeric and _has_fractions(column):
        return False
    if holds_row_numbers(name, column):
        return True
    n_filled = int(column.count())
    n_distinct = int(column.nunique())
    if n_distinct < _MIN_IDENTIFIER_VALUES or column.dtype.kind == "M":
        return False
    if named_like_identifier(name) and n_distinct > n_filled / 20:
        return True
    if is_numeric:
        if n_distinct <= n_filled / 2:  # This saves sorting most columns.
            return False
        return are_serial_numbers(column.to_numpy(), read_outcome) and not _holds_times(column)
    if is_free_text(column) and not header_matches(name, _NAME_OR_ADDRESS_PATTERN):
        return False
    return n_distinct > n_filled / 2


def _has_fractions(column: pd.Series) -> bool:
    """Return whether some number is not whole. The first few rows settle that for most columns of measurements."""
    return any((values.dropna() % 1 != 0).any() for values in (column.iloc[:SAMPLE_ROWS], column))


def has_more_values_than(column: pd.Series, n_values: int) -> bool:
    """Return whether a column has over `n_values` distinct values. The first few rows often settle that."""
    return any(values.nunique() > n_values for values in (column.iloc[:SAMPLE_ROWS], column))


def _holds_times(column: pd.Series) -> bool:
    """Return whether whole numbers are years, timestamps or dates such as 20240331, and not a plain counter."""
    is_counter = column.max() - column.min() + 1 == column.count()
    written_as = time_format(column)
    if written_as == "timestamps" and column.max() < _FIRST_TEN_DIGIT_TIMESTAMP:
        return False
    return not is_counter and written_as not in (None, "periods")


def outcome_values(table: Table, target: str) -> Array:
    """Return the target's numbers if it holds numbers, and otherwise the codes of its labels."""
    return table.numbers(target) if table.kind(target) == "number" else table.labels(target).codes


def mentioned_columns(role: str, config_value: object) -> Iterator[tuple[str, str]]:
    """Yield `(name, role)` for each column that a config value may refer to, searching nested dictionaries too.

    A text is yielded whole, since it may be a header as it stands, and then the columns that it reads as an expression.
    """
    if isinstance(config_value, dict):
        for nested_value in config_value.values():
            yield from mentioned_columns(role, nested_value)
    elif isinstance(config_value, str):
        yield config_value, role
        with suppress(InputError):  # A faulty expression is reported when it is evaluated.
            for name in parse_expression(config_value).columns:
                yield name, role


def column_roles(study_config: StudyKeys) -> list[tuple[str, str]]:
    """Return `(name, role)` for each column that the config names. A column's first role is its main one."""
    roles = [(study_config.target, "target")]
    if study_config.time_to_event_keys:
        roles.append((study_config.time_to_event_keys.duration, DURATION_ROLE))
    roles += _structural_roles(study_config)
    roles += _prediction_roles(study_config)
    roles += _feature_roles(study_config)
    roles += _cost_roles(study_config)
    if study_config.batch_keys:
        roles.append((study_config.batch_keys.column, "batch"))
    roles += mentioned_columns("segment", study_config.segments)
    roles += mentioned_columns("filter", study_config.where)
    return roles


def _structural_roles(study_config: StudyKeys) -> Iterator[tuple[str, str]]:
    """Yield the columns of keys such as `validation.time`, `weight` and `acted`."""
    for role, names in study_config.role_columns.items():
        for name in names:
            if "(" in name:  # It may be an expression, such as `date(year, month, 1)`.
                yield from mentioned_columns(role, name)
            else:
                yield name, role
    for role, expression in (study_config.role_expressions | study_config.other_expressions).items():
        yield from mentioned_columns(role, expression)


def _prediction_roles(study_config: StudyKeys) -> Iterator[tuple[str, str]]:
    for option in study_config.options.values():
        for name in (*option.columns, *option.quantiles.values()):
            yield name, "prediction"
        for expression in option.columns:
            for name, role in mentioned_columns("in a prediction", expression):
                if name != expression:
                    yield name, role


def _feature_roles(study_config: StudyKeys) -> Iterator[tuple[str, str]]:
    for option in study_config.options.values():
        for name in option.features or ():
            yield name, "feature"
        yield from mentioned_columns("rule", option.rule)
        for name in transform_columns(option):
            yield name, "transform"
    for name in study_config.features or ():
        yield name, "feature"


def transform_columns(option: ModelKeys) -> list[str]:
    """Return the columns that a model's `transform` reads, as it spells them."""
    names = [name for name, _ in mentioned_columns("", option.transform)][1:]  # The first is the whole text.
    return [name for name in names if name.lower() != PREDICTION]


def _cost_roles(study_config: StudyKeys) -> Iterator[tuple[str, str]]:
    for costs in (study_config.costs, *study_config.scenarios.values()):
        yield from mentioned_columns("cost", dict(costs or ()))
    for option in study_config.options.values():
        if option.running_cost:
            yield from mentioned_columns("cost", option.running_cost.amount)


def refuse_duration(table: Table, study_config: StudyKeys, names: Iterable[str]) -> None:
    """Raise an `InputError` if the target's duration is among the columns that an option reads."""
    keys = study_config.time_to_event_keys
    if keys and table.resolve_existing([keys.duration]) & table.resolve_existing(names):
        raise InputError(
            f"{keys.duration!r} is the target's duration, which is known only afterwards, so nothing may predict from "
            "it. Remove it."
        )


def uses_default_features(study_config: StudyKeys) -> bool:
    """Return whether the study needs the default features, which are all the columns that have no other role."""
    if study_config.excluded_features is None or study_config.features is not None:
        return False
    if study_config.adjusts_for_features:
        return True
    return any(
        option.features is None and not (option.column or option.rule) for option in study_config.options.values()
    )


@dataclass(frozen=True)
class Features:
    """The feature columns of a study."""

    frame: pd.DataFrame
    """Every column that some model takes."""
    by_model: dict[str, tuple[str, ...]]
    """The headers that each estimator or saved model takes."""
    identifiers: tuple[str, ...]
    """The headers that were left out of the default features because they are identifiers."""
    monitored_frame: pd.DataFrame
    """The columns to check for drift: `frame`, and the features that the config names though no model takes them."""
    infinite_counts: dict[str, int] = field(default_factory=dict)
    """The number of each feature's values that were infinite, and are treated as missing."""
    are_listed: bool = False
    """The config lists the features, so `exclude` cannot remove one."""
    transform_only: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Those headers in `by_model` that only a model's `transform` reads."""


def _read_feature(table: Table, header: str) -> pd.Series:
    """Return a feature's values. Whole numbers stay categories if the user's frame or Parquet file has them so."""
    cell_type = table.raw_cells(header).type
    if pa.types.is_dictionary(cell_type) and pa.types.is_integer(cell_type.value_type):
        return pd.Series(table.labels(header), name=header)
    return table.feature(header)


class _FeatureReader:
    """Reads feature columns into `columns`, and notes in `problems` those that cannot be features."""

    def __init__(self, table: Table, study_config: StudyKeys, problems: Problems) -> None:
        self.table = table
        self.study_config = study_config
        self.problems = problems
        self.columns: dict[str, pd.Series] = {}
        self.identifiers: list[str] = []

    def read_listed(self, key: str, names: Iterable[str], *, allow_protected: bool = False) -> tuple[str, ...]:
        """Read the named columns, and return their distinct headers. Problems are noted under the config `key`."""
        headers = []
        for name in names:
            with self.problems.collect(f"{key}: "):
                header = self.table.resolve(name)
                if header == self.table.resolve(self.study_config.target):
                    raise InputError(f"{name!r} is the target, so it cannot be a feature. Remove it.")
                refuse_duration(self.table, self.study_config, [name])
                protected = self.table.resolve_existing(self.study_config.role_columns.get("protected", ()))
                if header in protected and not allow_protected:
                    raise InputError(
                        f"{name!r} is protected, so no model may be fitted on it. "
                        "Remove it from the features, or from protected."
                    )
                self.columns[header] = _read_feature(self.table, header)
                headers.append(header)
        return tuple(dict.fromkeys(headers))

    def read_defaults(self, excluded: Collection[str]) -> tuple[str, ...]:
        """Read every column that is not `excluded`, empty or an identifier, and return their headers."""
        read_outcome = partial(outcome_values, self.table, self.study_config.target)
        headers: list[str] = []
        for header in self.table.names:
            if header in excluded:
                continue
            with self.problems.collect("features: "):
                if is_identifier(header, self.table.feature(header), read_outcome):
                    self.identifiers.append(header)
                elif self.table.kind(header) != "empty":
                    headers += self.read_listed("features", [header])
        return tuple(headers)

    def to_frame(self, headers: Iterable[str]) -> pd.DataFrame:
        """Return some of the columns that were read, without copying them."""
        columns = {header: self.columns[header] for header in headers}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.table)), copy=False)


def select_features(
    table: Table,
    study_config: StudyKeys,
    saved_features: dict[str, tuple[str, ...] | None],
    problems: Problems,
    *,
    split_columns: Collection[str] = (),
) -> Features:
    """Return the features of each model: those listed for it, or else those it was saved with, or else the study's.

    `saved_features` has an entry for every model that takes features: the columns that a saved model asks for, or None.
    `split_columns` were inferred to be the rows' time, group or test marker, so they are not default features.
    """
    excluded = set(split_columns)
    for name in study_config.excluded_features or ():
        with problems.collect("exclude: "):
            excluded.add(table.resolve(name))
    requested = _requested_features(study_config, saved_features)

    reader = _FeatureReader(table, study_config, problems)
    study_features = reader.read_listed("features", study_config.features or ())
    if uses_default_features(study_config) and (study_config.adjusts_for_features or None in requested.values()):
        study_features = reader.read_defaults(excluded | headers_with_other_roles(table, study_config))

    features_by_model = {}
    for model_name, names in requested.items():
        if names is None:
            features_by_model[model_name] = study_features
        else:
            key = f"{study_config.option_key(model_name)}.features"
            # A saved model is evaluated as it was fitted, even if that was on a protected column.
            is_from_saved_model = names is saved_features[model_name]
            features_by_model[model_name] = reader.read_listed(key, names, allow_protected=is_from_saved_model)

    transform_only = {}
    for model_name, headers in features_by_model.items():
        key = f"{study_config.option_key(model_name)}.transform"
        transform_headers = reader.read_listed(key, transform_columns(study_config.options[model_name]))
        transform_only[model_name] = tuple(header for header in transform_headers if header not in headers)
        features_by_model[model_name] += transform_only[model_name]

    used_headers = _used_headers(study_config, study_features, features_by_model)
    return Features(
        frame=reader.to_frame(used_headers),
        by_model=features_by_model,
        identifiers=tuple(reader.identifiers),
        monitored_frame=reader.to_frame(reader.columns),
        infinite_counts=_count_infinite(table, used_headers),
        are_listed=_lists_features(study_config),
        transform_only=transform_only,
    )


def _requested_features(
    study_config: StudyKeys, saved_features: dict[str, tuple[str, ...] | None]
) -> dict[str, tuple[str, ...] | None]:
    """Return each model's features from its config or else from its file. None means that it takes the study's."""
    requested = {}
    for model_name, saved_names in saved_features.items():
        configured_names = study_config.options[model_name].features
        requested[model_name] = saved_names if configured_names is None else configured_names
    return requested


def headers_with_other_roles(table: Table, study_config: StudyKeys) -> set[str]:
    """Return the headers that cannot be default features: the target, the predictions, the time and the like."""
    roles = column_roles(study_config)
    non_feature_roles = {"target", DURATION_ROLE, "prediction"}
    non_feature_roles.update(study_config.role_columns, study_config.role_expressions)
    names = []
    for name, role in roles:
        # What a rule decides by was known beforehand, although it also tells which rows were acted on.
        is_rule_input = role == "acted" and (name, "rule") in roles
        if role in non_feature_roles and not is_rule_input:
            names.append(name)
    for option in study_config.options.values():
        for expression in option.columns:
            names += referenced_columns(table, expression)
    return table.resolve_existing(names)


def _used_headers(
    study_config: StudyKeys, study_features: tuple[str, ...], features_by_model: dict[str, tuple[str, ...]]
) -> list[str]:
    """Return the distinct headers that some model takes, or that the evaluation itself adjusts for."""
    headers = list(study_features) if study_config.adjusts_for_features else []
    for model_features in features_by_model.values():
        headers += model_features
    return list(dict.fromkeys(headers))


def _count_infinite(table: Table, headers: list[str]) -> dict[str, int]:
    counts = {header: table.count_infinite(header) for header in headers}
    return {header: count for header, count in counts.items() if count}


def _lists_features(study_config: StudyKeys) -> bool:
    return not uses_default_features(study_config) or any(option.features for option in study_config.options.values())
