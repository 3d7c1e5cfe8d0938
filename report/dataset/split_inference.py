"""Settling what the split goes by: the rows' time, their group, and any column that marks the test rows.

What the config says counts first, and the rest is inferred from the table. `init`, `check` and `build` all use this.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from report.config.rows import RowStudyKeys
from report.data import Table, label_key
from report.data.dataframes import DATE_INDEX_NAME
from report.dataset.columns import DURATION_ROLE, column_roles, mentioned_columns
from report.dataset.dates import PlainTimes, can_split_by, find_last_change_columns, find_plain_times
from report.dataset.group_inference import GroupColumn, find_group_column
from report.dataset.headers import header_suggests_group, header_suggests_time, header_words
from report.dataset.numbered_periods import measure_periods
from report.dataset.search import Search
from report.errors import InputError
from report.results.method import SplitEvidence
from report.stats.arrays import Array

_PARTITION_WORDS = {"part", "partition", "split", "set", "subset", "sample", "fold"}
# A column with one of these roles can be neither the time nor the group.
_RESERVED_ROLES = ("target", DURATION_ROLE, "prediction", "in a prediction", "acted", "weight", "count")
# This is a judgement that bounds the time of a build, since each alternative may cost another run of the study.
_MAX_ALTERNATIVE_TIMES = 2
# This many of the times that were passed over are recorded.
_MAX_OTHER_TIMES = 4


@dataclass(frozen=True)
class InferredSplit:
    """The columns that place each row in time and in a group, and which of them the split goes by."""

    time: str | None = None
    by_time: bool = False
    """The split goes by the time. The intervals allow for it in any case."""
    group: str | None = None
    by_group: bool = False
    """The split keeps each group on one side. The intervals allow for the groups in any case."""
    test_expression: str | None = None
    """The expression that selects the test rows."""
    inferred_keys: tuple[str, ...] = ()
    """The keys of `validation` that were inferred from the table."""
    alternative_times: tuple[str, ...] = ()
    """The other columns that may be the time."""
    non_features: tuple[str, ...] = ()
    """The inferred columns that are left out of the default features."""
    too_few_dates: bool = False
    """The table has dates, but only one or two, which are too few to serve as the time."""
    evidence: tuple[SplitEvidence, ...] = ()
    """Why columns were taken for the time or the group, or were passed over."""


@dataclass(frozen=True)
class Structure:
    """The time and the group that a table's own values show."""

    time: str | None
    group: GroupColumn | None
    alternative_times: tuple[str, ...]
    too_few_dates: bool
    evidence: tuple[SplitEvidence, ...]


def header_suggests_split_column(name: str) -> bool:
    """Return whether a header suggests a time, a group or a partition into training and test rows."""
    return header_suggests_time(name) or header_suggests_group(name) or _named_like_partition(name)


def _named_like_partition(name: str) -> bool:
    return not _PARTITION_WORDS.isdisjoint(header_words(name))


def find_test_markers(table: Table) -> dict[str, str]:
    """Return the columns that mark rows as `test`, each with the expression that selects those rows."""
    expressions = {}
    for name in table.loaded_names:
        with suppress(InputError):
            if _marks_test_rows(table, name):
                expressions[name] = f"`{name}` == 'test'"
    return expressions


def _marks_test_rows(table: Table, name: str) -> bool:
    if table.kind(name) != "text":
        return False
    labels = table.labels(name).categories
    if not 2 <= len(labels) <= 3:
        return False
    keys = set(map(label_key, labels))
    has_training_label = not keys.isdisjoint({"train", "training"})
    return "test" in keys and (has_training_label or _named_like_partition(name))


def find_structure(
    search: Search, *, finds_time: bool = True, finds_group: bool = True, not_groups: Collection[str] = ()
) -> Structure:
    """Return the time and the group of a table's rows, or only the one that is asked for.

    A plain time comes first, then the group, and then a numbered period, which has to show that it matters.
    """
    if not (finds_time or finds_group) or not len(search.rows):
        return Structure(None, None, (), too_few_dates=False, evidence=())
    # A plain time is no group, even where the config says that the rows have no time.
    plain_times = find_plain_times(search)
    times = [time.column for time in plain_times.evidence if time.reason != "attribute"]
    time_headers = {name for time in times for name, _ in mentioned_columns("", time)}
    if not finds_time:
        plain_times = PlainTimes()

    group = None
    group_evidence: list[SplitEvidence] = []
    if finds_group:
        group, group_evidence = find_group_column(search, {*not_groups, *time_headers})
        group_evidence = [group.evidence, *group_evidence] if group else group_evidence

    time_evidence = list(plain_times.evidence)
    if finds_time and not any(time.taken for time in time_evidence):
        not_times = {*not_groups, *time_headers, group.column if group else ""}
        time_evidence = measure_periods(search, not_times, has_groups=group is not None) + time_evidence
    return Structure(
        time=next((time.column for time in time_evidence if time.taken), None),
        group=group,
        alternative_times=plain_times.alternatives[:_MAX_ALTERNATIVE_TIMES],
        too_few_dates=plain_times.too_few_dates,
        evidence=(*time_evidence[: 1 + _MAX_OTHER_TIMES], *group_evidence),
    )


def infer_split(
    table: Table,
    study_config: RowStudyKeys,
    truth: Array,
    outputs: Sequence[Array],
    arms: Array | None,
    *,
    fits_models: bool,
) -> InferredSplit:
    """Return the time, the group and the test rows of a study, from its config or else from its table.

    `outputs` are those of the options that are columns or rules. In an experiment, `arms` says whether each row was
    treated. `fits_models` says that some model is fitted here. Otherwise nothing can leak across the split, so an
    inferred time or group only affects the intervals.
    """
    validation = study_config.validation
    test_column, test_expression = _choose_test_rows(table, study_config, is_experiment=arms is not None)
    last_changes = _unnamed_last_changes(table, study_config)
    reserved = table.resolve_existing([name for name, role in column_roles(study_config) if role in _RESERVED_ROLES])
    search = Search(
        table=table,
        truth=truth,
        fits_models=fits_models,
        reserved={*reserved, *last_changes},
        excluded=table.resolve_existing(study_config.exclude),
        listed_features=table.resolve_existing(study_config.features or ()),
        outputs=outputs,
        arms=arms,
    )
    time = _configured_time(study_config)
    structure = find_structure(
        search,
        finds_time=validation.time is None and time is None,
        finds_group=validation.group is None and not study_config.events,
        not_groups=_headers_that_are_not_groups(table, study_config, time),
    )

    can_split = fits_models and (time is not None or (structure.time and can_split_by(table, structure.time)))
    time = time or structure.time
    by_time = bool(validation.time or (can_split and not _asks_for_other_split(study_config, test_expression)))

    group = structure.group
    if validation.group is None and study_config.events and study_config.events.by:
        group = GroupColumn(SplitEvidence(key="group", column=study_config.events.by, reason="identifier"))
    by_group = bool(validation.group)
    if group is not None:
        by_group = group.must_stay_together and fits_models and not (by_time or test_expression)

    is_inferred = {"test": test_column is not None, "time": time and not validation.time, "group": group is not None}
    non_features = [*last_changes, *_date_index(table), *filter(None, [test_column])]
    if is_inferred["time"]:
        non_features += [name for name, _ in mentioned_columns("", time) if name == time or name in table.names]
    if group is not None and not group.is_quantity and (by_group or not group.is_lasting):
        non_features.append(group.column)
    return InferredSplit(
        time=time,
        by_time=by_time,
        group=group.column if group else validation.group or None,
        by_group=by_group,
        test_expression=test_expression,
        inferred_keys=tuple(key for key in is_inferred if is_inferred[key]),
        too_few_dates=structure.too_few_dates and time is None,
        alternative_times=structure.alternative_times if by_time else (),
        non_features=tuple(non_features),
        evidence=(*structure.evidence, *map(last_change_evidence, last_changes)),
    )


def last_change_evidence(column: str) -> SplitEvidence:
    """Return the record that a date of last change was left out."""
    return SplitEvidence(key="time", column=column, reason="last_change", taken=False)


def _choose_test_rows(
    table: Table, study_config: RowStudyKeys, *, is_experiment: bool
) -> tuple[str | None, str | None]:
    """Return the inferred column that marks the test rows, and the expression for them. Either may be None."""
    validation = study_config.validation
    configured_expression = study_config.role_expressions.get("test")
    if validation.test is not None or validation.time or validation.rules_out_time_split or is_experiment:
        return None, configured_expression
    test_markers = find_test_markers(table)
    # A model from elsewhere was presumably trained on the rows that are not marked.
    has_external_model = any(option.column or option.file for option in study_config.options.values())
    if test_markers and has_external_model and not study_config.period:
        return next(iter(test_markers.items()))
    return None, configured_expression


def _configured_time(study_config: RowStudyKeys) -> str | None:
    """Return `validation.time`, or else a date that another key names, or None."""
    if study_config.validation.time is not None:  # `time = false` says that there is none.
        return study_config.validation.time or None
    columns_by_role = study_config.role_columns
    dates = columns_by_role.get("period") or columns_by_role.get("batch") or columns_by_role.get("event's time")
    return dates[0] if dates else None


def _asks_for_other_split(study_config: RowStudyKeys, test_expression: str | None) -> bool:
    """Return whether the config asks for a split to which an inferred time gives way."""
    validation = study_config.validation
    return bool(test_expression or validation.group or validation.rules_out_time_split or validation.test == 1)


def _unnamed_last_changes(table: Table, study_config: RowStudyKeys) -> list[str]:
    """Return the dates of last change to which the config gives no role, such as that of the time or a feature."""
    named = table.resolve_existing(name for name, _ in column_roles(study_config))
    return find_last_change_columns(table, [name for name in table.loaded_names if name not in named])


def _date_index(table: Table) -> list[str]:
    """Return the column that was a frame's unnamed index of dates, if there is one. It is never a default feature."""
    return [DATE_INDEX_NAME] if DATE_INDEX_NAME in table.names else []


def _headers_that_are_not_groups(table: Table, study_config: RowStudyKeys, time: str | None) -> set[str]:
    """Return the headers whose values repeat for a reason that the config gives."""
    time_columns = [name for name, _ in mentioned_columns("", time)]
    batch_column = study_config.batch_keys.column if study_config.batch_keys else ""
    names = [*time_columns, batch_column, *study_config.case, study_config.validation.group or ""]
    headers = table.resolve_existing(filter(None, names))
    if study_config.count:
        # In a table of counts the bands repeat without being groups, so only the header can tell.
        headers |= {name for name in table.loaded_names if not header_suggests_group(name)}
    return headers
