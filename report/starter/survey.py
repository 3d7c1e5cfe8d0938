"""Surveying a table: the kind of study that it suits, the class to act on, and the columns that are not features."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from report.data import Table, label_key
from report.data.spelling import AFFIRMATIVE_LABELS
from report.dataset.classes import class_index, unify_tag_order
from report.dataset.columns import is_identifier, outcome_values
from report.dataset.dates import find_last_change_columns
from report.dataset.headers import header_matches, header_words, names_a_protected_trait
from report.dataset.row_meaning import MissingRowKey, detect_missing_row_key
from report.dataset.search import Search
from report.dataset.split_inference import find_test_markers
from report.dataset.weights_and_counts import find_possible_weights
from report.errors import InputError, list_choices, prefix_errors
from report.starter.incumbents import Incumbent, find_incumbents
from report.starter.leaks import find_likely_leaks
from report.starter.placing import Placing, place_rows
from report.starter.rates import RateColumns, detect_rate_columns, find_possible_exposures
from report.starter.scores import ScoreColumns, find_score_columns, holds_probability_lists
from report.starter.time_series import TimeSeriesLayout, detect_time_series
from report.starter.time_to_event import DurationColumn
from report.stats.arrays import is_missing
from report.tasks.registry import STUDY_KINDS

_COST_WORDS = {"c", "cost", "costs", "coste", "costo"}
_COST_KEY_BY_ABBREVIATION = {
    "fp": "false_positive",
    "fn": "false_negative",
    "tp": "true_positive",
    "tn": "true_negative",
}
# Each pair holds the patterns for the name of a count of positives and for that of the matching count of negatives.
_COUNT_NAME_PAIRS = (
    ("bads?|malos|dolents", "goods?|buenos|bons"),
    ("pos|positives?|positivos|positius", "neg|negatives?|negativos|negatius"),
    ("events?", "non ?events?"),
    ("defaults?", "non ?defaults?|goods?"),
    ("yes", "no"),
)
# These numbers conventionally stand for a missing value.
_SENTINELS = (-9999, -999, -99, 999, 9999, 99999, 999999)
# Whole numbers are classes, such as star ratings, if they have few values and each value has enough rows on average.
# Both limits are judgements: they admit a scale from 1 to 10, but not the few values of a very short table.
_MAX_GRADES = 10
_MIN_ROWS_PER_GRADE = 10


@dataclass(frozen=True)
class Survey:
    """All that `init` has guessed about a table."""

    target: str
    n_rows: int
    class_counts: dict[str, int]
    """The number of rows of each class. It is empty if the target is a quantity."""
    positive: str | None
    """The class to act on."""
    features: list[str]
    scores: ScoreColumns
    """The columns that hold the output of existing models."""
    probability_lists: list[str]
    """The columns in which each cell lists a probability for each class."""
    identifiers: list[str]
    time_column: str | None
    """The column, or the `date(...)` expression, that says when each row happened."""
    other_times: list[str]
    """The other columns that could be the time, the likeliest first."""
    group_column: str | None
    """The column, such as a customer's id, that says which rows belong together."""
    other_groups: list[str]
    """The other columns that could be the group, the likeliest first."""
    last_change_columns: list[str]
    """The dates of last change, such as `updated_at`, which are neither the time nor features."""
    reasons: dict[str, str]
    """For each column of the five fields above, a sentence on why it was taken or passed over."""
    keys_left_out: dict[str, str]
    """The keys `time` and `group` of `validation`, if writing what was settled would change the study, with why."""
    test_markers: dict[str, str]
    """The columns that mark the test rows, each with the expression that picks those rows."""
    cost_columns: dict[str, str]
    """The columns that are named like the cost of an outcome, by the config's key for that cost."""
    protected: list[str]
    """The columns that are named like protected attributes."""
    leaks: dict[str, str]
    """The features that may leak the target, each with the reason."""
    unreadable: dict[str, str]
    """The columns that could not be read, each with the error's message."""
    sentinels: dict[str, int]
    """The columns in which a number such as -999 seems to stand for a missing value, each with that number."""
    row_meaning: MissingRowKey | None
    """The config setting that is needed if a row seems to stand for many cases, or for a part of one."""
    possible_weights: list[str]
    """The columns that may be sample weights, on evidence too weak for `row_meaning`. They stay features."""
    possible_exposures: list[str]
    """The columns that may say how long or how many were at risk, on evidence too weak for `rates`."""
    time_series: TimeSeriesLayout | None
    possible_forecast: TimeSeriesLayout | None
    """The layout of a table that may or may not be a time series. It is studied as a regression unless told."""
    incumbents: list[Incumbent]
    """The columns by which the decision may be made today, the likeliest first."""
    rates: RateColumns | None
    """The exposure and the tariff, if the target looks like insurance claims."""
    negative_count_column: str | None = None
    """The column that counts each row's negatives, if the target counts its positives. `init.py` fills it in."""
    duration: DurationColumn | None = None
    """The column that may say how long each row was followed. `init.py` fills in this and the next."""
    horizon: float | None = None
    """The value of `target.within`, if the target is taken for an event within some time."""

    @property
    def fits_models(self) -> bool:
        """Return whether to fit new models. If a table is mostly models' output, the user wants those judged."""
        return bool(self.time_series) or len(self.features) > len(self.scores.usable)

    @property
    def may_be_quantity(self) -> bool:
        """Return whether the target's classes are several whole numbers, which could as well be counts."""
        return len(self.class_counts) > 2 and all(label.removeprefix("-").isdecimal() for label in self.class_counts)


@dataclass(frozen=True)
class _Target:
    """The target column and what it seems to hold. Its fields mean the same as those of `Survey`."""

    name: str
    class_counts: dict[str, int]
    positive: str | None
    rates: RateColumns | None


@dataclass(frozen=True)
class _ColumnRoles:
    """The readable columns, grouped by their role. The fields without a docstring mean the same as in `Survey`."""

    probability_lists: list[str]
    identifiers: list[str]
    test_markers: dict[str, str]
    cost_columns: dict[str, str]
    scores: ScoreColumns
    features: list[str]
    predictors: list[str]
    """The features and the scores together, in the table's order."""


def survey_table(table: Table, target: str, *, kind: str | None, positive: str | None) -> Survey:
    """Return what the table seems to hold. `kind` and `positive` are the user's choices, or None to guess them."""
    with prefix_errors("target"):
        target = table.resolve(target)
        table = unify_tag_order(table, target)
        target_info = _inspect_target(table, target, kind)
    target_info = _with_stated_positive(target_info, positive)
    has_classes = bool(target_info.class_counts)
    columns, unreadable = _read_columns(table, target)
    roles = _assign_roles(table, columns, target_info)

    time_series = None
    if _may_be_forecast(target_info, kind):
        time_series = detect_time_series(table, columns, target, forecast_requested=kind == "forecast")
    possible_forecast = None
    if time_series and not time_series.is_certain and kind != "forecast":
        possible_forecast = time_series
        time_series = None

    features = roles.features
    feature_frame = pd.DataFrame({name: columns[name] for name in features}, pd.RangeIndex(len(table)), copy=False)
    target_values = pd.Series(table.labels(target) if has_classes else table.numbers(target))
    leaks = find_likely_leaks(feature_frame, target_values, is_time_series=bool(time_series))

    truth = table.labels(target).codes if has_classes else table.numbers(target)
    reserved_columns = [target, *roles.scores.all_outputs]
    last_changes = find_last_change_columns(table, roles.features)
    features = [name for name in features if name not in last_changes]
    placing = _place_rows(table, truth, roles, feature_frame[features], reserved_columns, last_changes)
    row_meaning = _detect_row_meaning(table, truth, target_info, roles, reserved_columns, placing.time_column)
    if row_meaning:
        features = _without_row_meaning_columns(features, row_meaning)
        leaks.pop(row_meaning.column, None)

    return Survey(
        target=target,
        n_rows=len(table),
        class_counts=target_info.class_counts,
        positive=target_info.positive,
        features=features,
        scores=roles.scores,
        probability_lists=roles.probability_lists,
        identifiers=roles.identifiers,
        time_column=placing.time_column,
        other_times=placing.other_times,
        group_column=placing.group_column,
        other_groups=placing.other_groups,
        last_change_columns=last_changes,
        reasons=placing.reasons,
        keys_left_out=_keys_left_out(placing, row_meaning),
        test_markers=roles.test_markers,
        cost_columns=roles.cost_columns,
        protected=[] if time_series else _protected_columns(columns, roles.scores),
        leaks=leaks,
        unreadable=unreadable,
        sentinels=_find_sentinels(table, [target, *roles.predictors]),
        row_meaning=None if time_series else row_meaning,
        possible_weights=[] if time_series or row_meaning else _possible_weights(table, features, target_info),
        possible_exposures=[] if time_series else _possible_exposures(table, features, target_info),
        time_series=time_series,
        possible_forecast=possible_forecast,
        incumbents=_find_incumbents(table, target_info, features, roles.scores, leaks, is_series=bool(time_series)),
        rates=None if time_series else target_info.rates,
    )


def count_classes(table: Table, target: str, kind: str | None) -> dict[str, int]:
    """Return the number of rows of each class, or nothing if the target is a quantity.

    If `kind` is None, the target's values decide whether it is one.
    """
    if kind and not any(task.predicts_classes for task in STUDY_KINDS[kind].tasks):
        table.numbers(target)  # This raises an error unless the target holds numbers.
        return {}
    if kind is None and _is_quantity(table, target):
        return {}
    counts = pd.Series(table.labels(target)).value_counts(sort=False)
    if len(counts) < 2:
        contents = f"only the value {counts.index[0]!r}" if len(counts) else "no values"
        raise InputError(f"{target!r} has {contents}. Name a column whose values differ, or export more rows.")
    return {str(label): int(count) for label, count in counts.items()}


def find_negative_count_column(table: Table, target: str) -> str | None:
    """Return the column that counts each row's negatives, such as `goods`, if the target counts its positives."""
    for positive_pattern, negative_pattern in _COUNT_NAME_PAIRS:
        if not _is_named_as_count(target, positive_pattern):
            continue
        candidates = [name for name in table.names if _is_named_as_count(name, negative_pattern)]
        if candidates and table.kind(candidates[0]) == "number":
            target_holds_counts = table.kind(target) == "number" and table.column(target).max() > 1
            return candidates[0] if target_holds_counts else None
    return None


def _is_named_as_count(name: str, pattern: str) -> bool:
    return header_matches(name, f"^(n |num )?({pattern})( count)?$")


def _is_quantity(table: Table, target: str) -> bool:
    """Return whether the target holds numbers that are neither two classes nor grades. Dates are refused."""
    if table.kind(target) == "date":
        raise InputError(f"{target!r} holds dates. Name the column that a model should predict.")
    if table.kind(target) != "number":
        return False
    distinct = table.column(target).dropna().unique()
    max_grades = min(_MAX_GRADES, len(table) / _MIN_ROWS_PER_GRADE)
    are_grades = len(distinct) <= max_grades and not (distinct % 1).any()
    return len(distinct) > 2 and not are_grades


def _inspect_target(table: Table, target: str, kind: str | None) -> _Target:
    rates = detect_rate_columns(table, target) if kind in (None, "regression") else None
    class_counts = {} if rates else count_classes(table, target, kind)
    positive = None
    if len(class_counts) == 2:
        # A label such as "yes" comes first, and then the rarer class.
        positive = min(
            class_counts, key=lambda label: (label_key(label) not in AFFIRMATIVE_LABELS, class_counts[label])
        )
    return _Target(target, class_counts, positive, rates)


def _with_stated_positive(target: _Target, positive: str | None) -> _Target:
    """Return the target with the positive class that the user named, if any, as the table spells it."""
    if positive is None:
        return target
    labels = list(target.class_counts)
    if len(labels) != 2:
        contents = f"has {len(labels):,}" if labels else "holds numbers"
        raise InputError(f"positive: it is for a target of two classes, and {target.name!r} {contents}. Leave it out.")
    index = class_index(positive, labels)
    if index is None:
        raise InputError(f"positive: {positive!r} is not a value of {target.name!r}. {list_choices(labels)}")
    return replace(target, positive=labels[index])


def _may_be_forecast(target: _Target, kind: str | None) -> bool:
    has_exposure = target.rates is not None and bool(target.rates.exposure)
    return not (target.class_counts or kind == "regression" or has_exposure)


def _read_columns(table: Table, target: str) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """Return the values of the columns besides the target that are not empty, and the errors of the unreadable ones."""
    columns = {}
    errors = {}
    for name in table.names:
        if name == target:
            continue
        try:
            if table.kind(name) != "empty":
                columns[name] = table.feature(name)
        except InputError as error:
            errors[name] = str(error)
    return columns, errors


def _assign_roles(table: Table, columns: dict[str, pd.Series], target: _Target) -> _ColumnRoles:
    """Pick out the identifiers, test markers, costs and models' outputs. The remaining columns are features."""
    n_classes = len(target.class_counts)
    probability_lists = [name for name in columns if holds_probability_lists(table, name, n_classes)]
    test_markers = find_test_markers(table)
    cost_columns = _find_cost_columns(table, columns) if n_classes == 2 else {}
    # Lists and costs can be as distinct from row to row as an identifier is.
    never_identifiers = {*probability_lists, *cost_columns.values()}
    read_outcome = partial(outcome_values, table, target.name)
    identifiers = [
        name for name in columns if name not in never_identifiers and is_identifier(name, columns[name], read_outcome)
    ]

    set_aside = {*identifiers, *test_markers, *cost_columns.values()}
    predictors = {name: column for name, column in columns.items() if name not in set_aside}
    scores = find_score_columns(table, predictors, _class_indicators(table, target), target.positive)
    return _ColumnRoles(
        probability_lists=probability_lists,
        identifiers=identifiers,
        test_markers=test_markers,
        cost_columns=cost_columns,
        scores=scores,
        features=[name for name in predictors if name not in scores.all_outputs],
        predictors=list(predictors),
    )


def _class_indicators(table: Table, target: _Target) -> dict[str, pd.Series]:
    """Return a column for each class, which is 1 in its rows, 0 in the others and NaN where the target is missing."""
    if not target.class_counts:
        return {}
    labels = pd.Series(table.labels(target.name))
    return {label: (labels == label).astype(float).where(labels.notna()) for label in target.class_counts}


def _find_incumbents(
    table: Table, target: _Target, features: list[str], scores: ScoreColumns, leaks: dict[str, str], *, is_series: bool
) -> list[Incumbent]:
    truth = None
    if target.positive is not None:
        truth = _class_indicators(table, target)[target.positive].to_numpy()
    elif not target.class_counts:
        truth = table.numbers(target.name)
    return find_incumbents(
        table,
        truth,
        n_classes=len(target.class_counts),
        features=features,
        scores=scores,
        rates=None if is_series else target.rates,
        # Related series move together, so there the values alone never show that one predicts another.
        suspects=features if is_series else leaks,
    )


def _find_cost_columns(table: Table, columns: dict[str, pd.Series]) -> dict[str, str]:
    """Return columns such as `C_FP` or `false_negative_cost` by their cost's key, provided both errors have one."""
    cost_columns = {}
    for name, column in columns.items():
        key = _cost_key(name)
        # A name with a backtick cannot be written in an expression.
        if key and table.kind(name) == "number" and np.isfinite(column).all() and "`" not in name:
            cost_columns[key] = name
    if "false_positive" in cost_columns and "false_negative" in cost_columns:
        return cost_columns
    return {}


def _cost_key(name: str) -> str | None:
    """Return the config's key for the cost that a column is named after, if its name is a cost word and an outcome."""
    name_words = header_words(name)
    if _COST_WORDS.isdisjoint(name_words):
        return None
    outcome = "_".join(word for word in name_words if word not in _COST_WORDS)
    key = _COST_KEY_BY_ABBREVIATION.get(outcome, outcome)
    return key if key in _COST_KEY_BY_ABBREVIATION.values() else None


def _protected_columns(columns: dict[str, pd.Series], scores: ScoreColumns) -> list[str]:
    return [name for name in columns if names_a_protected_trait(name) and name not in scores.all_outputs]


def _place_rows(
    table: Table,
    truth: np.ndarray,
    roles: _ColumnRoles,
    features: pd.DataFrame,
    reserved_columns: list[str],
    last_changes: list[str],
) -> Placing:
    """Return the time and the group that a build of the drafted config would find."""
    fits_models = len(features.columns) > len(roles.scores.usable)
    score_columns = [name for name in roles.scores.single if table.kind(name) == "number"]
    search = Search(
        table=table,
        truth=truth,
        fits_models=fits_models,
        reserved={*reserved_columns, *last_changes},
        excluded={*roles.identifiers, *roles.test_markers, *roles.cost_columns.values()},
        outputs=[] if fits_models else [table.feature(name).to_numpy() for name in score_columns],
    )
    return place_rows(search, last_changes, features, marks_test=bool(roles.test_markers))


def _keys_left_out(placing: Placing, row_meaning: MissingRowKey | None) -> dict[str, str]:
    if row_meaning is None or row_meaning.key == "weight":
        return placing.keys_left_out
    return dict.fromkeys(("time", "group"), f"Without the key, the build settles it in the light of {row_meaning.key}.")


def _detect_row_meaning(
    table: Table,
    truth: np.ndarray,
    target: _Target,
    roles: _ColumnRoles,
    reserved_columns: list[str],
    time_column: str | None,
) -> MissingRowKey | None:
    """Return the config setting that is needed if the labelled rows do not seem to be one case each.

    `truth` holds the target's class codes or numbers. `reserved_columns` are the target and the models' outputs.
    """
    n_classes = len(target.class_counts)
    is_labelled = ~is_missing(truth)
    outcomes = np.asarray(pd.Series(table.labels(target.name)) == target.positive) if n_classes == 2 else truth
    numeric_scores = [
        table.numbers(name)[is_labelled]
        for name in roles.scores.single
        if name not in roles.probability_lists and table.kind(name) == "number"
    ]
    return detect_missing_row_key(
        table.take(is_labelled),
        outcomes[is_labelled],
        numeric_scores,
        n_classes=n_classes,
        reserved=reserved_columns,
        time=time_column,
    )


def _without_row_meaning_columns(features: list[str], row_meaning: MissingRowKey) -> list[str]:
    """Return the features without the columns that say what a row stands for, such as a weight or a count."""
    used_columns = row_meaning.value.values() if row_meaning.key == "events" else [row_meaning.column]
    return [name for name in features if name not in used_columns]


def _possible_weights(table: Table, features: list[str], target: _Target) -> list[str]:
    if target.positive is None:
        return find_possible_weights(table, features, None)
    indicator = _class_indicators(table, target)[target.positive].to_numpy()
    is_labelled = ~np.isnan(indicator)
    return find_possible_weights(table.take(is_labelled), features, indicator[is_labelled] == 1)


def _possible_exposures(table: Table, features: list[str], target: _Target) -> list[str]:
    if target.class_counts or (target.rates and target.rates.exposure):
        return []
    return find_possible_exposures(table, target.name, features)


def _find_sentinels(table: Table, names: list[str]) -> dict[str, int]:
    """Return, by column, a minimum or maximum such as -999 that lies far outside the column's other values."""
    sentinels = {}
    for name in names:
        if table.kind(name) != "number":
            continue
        column = table.feature(name)
        for extreme in (column.min(), column.max()):
            if extreme in _SENTINELS and _is_far_from_other_values(int(extreme), column):
                sentinels[name] = int(extreme)
                break
    return sentinels


def _is_far_from_other_values(value: int, column: pd.Series) -> bool:
    """Return whether `value` is over twice the size of every other value, or is the only negative one."""
    others = column[column != value]
    return bool(others.abs().max() < abs(value) / 2 or value < 0 <= others.min())
