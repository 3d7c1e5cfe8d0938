"""How a study used its table: how many rows went where, how they were split, and which methods were applied."""

import math
from typing import Annotated, Literal, Self

from report.results.base import Record, TimePoint, absent_if_none

Favourable = Literal["pass", "act", "either"]
"""The decision that people would rather get. With "either" that is not known, and both are checked."""
SplitKey = Literal["time", "group"]
"""The keys of `validation` whose column can be inferred."""


class RowCounts(Record):
    """How many of the table's rows were used for what, and how many were left out."""

    total: int
    """The rows that were kept: development, test, set aside and censored. With `test = "cross"` none is only for
    development."""
    sampled: Annotated[int | None, absent_if_none] = None
    """The size of the sample that stands for a long table. The development and test rows are among these."""
    development: int
    """The training and validation rows, on which every choice is made."""
    test: int
    """The rows on which the options are evaluated."""
    cases: Annotated[float | None, absent_if_none] = None
    """The number of cases that the test rows stand for, where rows are weighted."""
    counted: bool = False
    """Whether the table gave counts, so that these numbers describe the table written out in full."""
    combined: int | None = None
    """The rows that were combined into cases by `case`, `events` or `totals`. The other numbers then count cases."""
    dropped: int
    """The rows that lacked a value that was needed. `dropped_for` has the details."""
    pending: int = 0
    """The rows within `label_delay` of the newest date, or after the last row that has its outcome."""
    censored: int = 0
    """The rows whose follow-up ended before `target.within` without the event. The others are weighted to stand for
    them. Where the table gave counts, the development and the test rows include them. `sampled` does not."""
    set_aside: int = 0
    """The rows kept out of development because of the gap, or because their group or time is among the test rows'."""
    filtered: int = 0
    """The rows that `where` left out."""
    outside_horizon: int = 0
    """The rows of a backtest that look further ahead than the horizon, or that lie inside the lead time."""
    unused_cutoffs: int = 0
    """The rows of a backtest whose cutoff is older than the first window."""
    zeros: int = 0
    """A forecast's periods that had no row and count as 0. They are included in `total`."""
    blank: int = 0
    """The empty lines of the file."""
    dropped_for: dict[Literal["target", "prediction", "cost", "time", "history"], int] = {}
    """The dropped rows, by what they lacked. Each row counts once."""
    strays: dict[str, int] = {}
    """The number of rows in which an option's predicted label is not one of the classes, by the option's id."""
    harder: float | None = None
    """How many times more errors a constant, or another option, makes on the rows without a prediction than on the
    rest. Null unless those rows are clearly harder."""

    @property
    def n_test_cases(self) -> float:
        """The number of cases that totals are summed over: the test rows, counted by their weights."""
        return self.cases or self.test

    def with_test_size(self, rows: int, cases: float) -> Self:
        """Return a copy for a test set of so many `rows`, whose weights add up to `cases`."""
        n_test = round(cases) if self.counted else rows
        is_unweighted = math.isclose(cases, n_test)
        return self.replace(test=n_test, cases=None if is_unweighted else cases)


class TimeSpan(Record):
    """A span of time, with both ends included."""

    first: TimePoint
    """The earliest time in the span."""
    last: TimePoint
    """The latest time in the span."""


class EventDefinition(Record):
    """How rows were combined into events. Each run of positive rows is one event."""

    by: str | None
    """The column that says whose rows they are, such as a machine's."""
    time: str
    """The column that orders the rows."""
    every: float
    """The length of time that one alarm covers."""
    days: bool
    """Whether `every` and the times of warning are in days, and not in the units of a numeric time column."""


class TimeToEvent(Record):
    """A target that is positive if an event happened within some time."""

    event: str
    """The column that says whether a case's follow-up ended with the event."""
    duration: str
    """The column with the length of that follow-up."""
    within: float
    """The time within which the event counts, in the units of `duration`."""


class SplitEvidence(Record):
    """Why a column was taken for the rows' time or group, or was passed over, where the config did not say."""

    key: SplitKey
    """The key of `validation` that the column was considered for."""
    column: str
    """The column that was considered."""
    reason: Literal[
        "dates",
        "years",
        "timestamps",
        "periods",
        "attribute",
        "last_change",
        "drop",
        "alike",
        "randomised",
        "identifier",
    ]
    """The first four say how a plain time is written. An `attribute`, such as a birth date, stays a feature, and a date
    of `last_change` is left out. With `drop` a quick model was tried under two splits, and with `alike` the savings
    were compared within the column's values. An experiment was `randomised` by the column, or it looks like an
    `identifier`."""
    taken: bool = True
    """Whether the column is the time or the group."""
    r2_at_random: Annotated[float | None, absent_if_none] = None
    """The quick model's R² under a random split."""
    r2_by_column: Annotated[float | None, absent_if_none] = None
    """Its R² on the same rows under a split by the column."""
    design_effect: Annotated[float | None, absent_if_none] = None
    """The factor by which rows with the same value inflate the variance of a stand-in for the saving."""


class ValidationMethod(Record):
    """How the rows were split and used."""

    split: Literal["stratified", "shuffled", "group", "time", "group_and_time", "expression", "all", "cross", "windows"]
    """How the test rows were picked."""
    expression: str | None = None
    """The condition that picked the test rows, where `split` is `expression`."""
    where: str | None = None
    """The condition that picked the rows to keep."""
    folds: int = 0
    """The number of cross-validation folds, or of a forecast's development windows."""
    windows_per_fit: int = 1
    """How many of a forecast's test windows in a row are forecast by one fit of a model."""
    cross_fit_stretch: float = 1
    """The factor that widens the interval of a fitted model's saving, where every row both trains and tests."""
    leave_one_out: bool = False
    """Whether each fold holds out a single row, or a single group."""
    repeats: int = 1
    """How many times the folds were drawn."""
    found: list[str] = []
    """The keys of `validation` that were inferred from the table: `time`, `group` or `test`."""
    evidence: list[SplitEvidence] = []
    """What spoke for an inferred time or group, and against the nearest other candidates."""
    copies: bool = False
    """Whether rows with the same features were kept on one side of each split."""
    group: str | None = None
    """The column that groups the rows. The intervals allow for it, whether or not the split goes by it."""
    folds_by_group: bool = False
    """Whether each group was kept in one fold, where `split` is `cross`."""
    entity: list[str] = []
    """The columns that say whose last value the baseline `last_known` predicts. It is empty without that baseline."""
    test_groups: int | None = None
    """The number of groups among the test rows."""
    time: str | None = None
    """The column that dates the rows. The intervals allow for it, whether or not the split goes by it."""
    too_few_dates: bool = False
    """Whether the test rows fall on one or two dates, so that the intervals miss changes between periods."""
    gap: float | None = None
    """The time left out before each split, in days or in the units of a numeric time column."""
    label_delay: float | None = None
    """The days that it takes for a row's outcome to be known."""
    protected: list[str] = []
    """The columns on which no model is fitted, and whose groups are compared."""
    favourable: Favourable = "pass"
    """The decision that a protected group would prefer."""
    weight: str | None = None
    """The column or expression that gives the sample weights."""
    case: list[str] = []
    """The columns in which the rows of one case agree."""
    events: EventDefinition | None = None
    time_to_event: Annotated[TimeToEvent | None, absent_if_none] = None
    """The target's definition, if it is an event within some time."""
    features: list[str] = []
    """The columns that were taken as features."""
    identifiers: list[str] = []
    """The columns that were left out of the features because they look like identifiers."""
    infinite: dict[str, int] = {}
    """The number of infinite values that were taken as missing, for each feature that had any."""
    interval: Literal["cells", "rows", "groups", "windows"]
    """The sampling unit behind the intervals of savings. `cells` are the counts of paired outcomes."""
    development_span: TimeSpan | None = None
    """The dates of the development rows."""
    test_span: TimeSpan | None = None
    """The dates of the test rows."""

    def splits_by(self, key: str) -> bool:
        """Return whether the split goes by the column that `key` names, which is "group" or "time"."""
        return key in self.split or (key == "group" and self.folds_by_group)


class MethodNames(Record):
    """The names of the methods that gave the results, so that `verify` can repeat them. See docs/method/index.md."""

    intervals: str = "sign_flip"
    """The method behind the intervals."""
    verdict: str = "proven_changes"
    """The rules behind the verdict and the advice."""
