"""A summary of a study's data for the checks: samples of the features, drift between rows, and column profiles.

A column profile is published, so it holds nothing that could single out a row.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from report.data import Table
from report.dataset.columns import Features, is_identifier
from report.dataset.groups import DuplicateCounts, count_duplicates
from report.dataset.headers import named_like_identifier
from report.dataset.periods import to_days
from report.dataset.split import Split
from report.predictions import Rows
from report.results import ColumnContents, ColumnProfile
from report.stats.arrays import Array, Floats, is_missing, sample_indices
from report.stats.hypothesis_tests import population_stability_index, quantile_bins
from report.stats.rounding import MIN_PUBLISHED_ROWS, publishable_extreme, round_significant

# This is a judgement: it bounds the time, and is enough to measure any effect that is large enough to matter.
_MAX_SAMPLE_ROWS = 50_000
# Ten bins are the convention for the population stability index.
_N_BINS = 10

# These judgements weigh detail against privacy. Only a few short and common labels are listed, and a median has too
# few digits to be an account or a telephone number.
_MAX_LISTED_LABELS = 5
_MAX_LABEL_LENGTH = 40
_MIN_LABEL_SHARE = 0.05
_MEDIAN_DIGITS = 3


@dataclass(frozen=True)
class FeatureValues:
    """The values of one feature, as numbers."""

    values: Floats
    """The numbers themselves, the codes of a category or the days of a date. A blank is NaN."""
    kind: str
    """This is `number`, `text` or `date`."""
    labels: pd.Index | None = None
    """The labels that a category's codes stand for."""


@dataclass(frozen=True)
class RowSample:
    """A random sample of rows, with their features."""

    rows: Rows
    """The rows have the outputs of columns and rules only, since refitting would itself shift a model's scores."""
    features: dict[str, FeatureValues]


@dataclass(frozen=True)
class Contrast:
    """Two samples that are compared for drift."""

    before: RowSample
    after: RowSample
    unused_columns: frozenset[str] = frozenset()
    """The columns that no model is known to read. They are reported only beside a score that has drifted."""

    @cached_property
    def design_effect(self) -> float:
        """Return the factor by which groups inflate the variance, on the side where it is larger.

        A feature may be constant within a group. So this is the design effect of a cluster sample at an intraclass
        correlation of 1, which is the size-weighted mean group size (Kish, *Survey Sampling*, 1965).
        """
        design_effects = []
        for side in (self.before, self.after):
            if side.rows.group is not None:
                group_sizes = np.bincount(side.rows.group)
                design_effects.append(float(group_sizes @ group_sizes / group_sizes.sum()))
        return max(design_effects, default=1.0)

    def measure_drift(
        self, values_before: Array, values_after: Array, *, is_categorical: bool = False
    ) -> tuple[float, float]:
        """Return a column's population stability index between the two samples, and the p-value of the difference.

        Numbers are cut into bins, unless the column `is_categorical`. A matrix of class probabilities is compared by
        each row's likeliest class.
        """
        values = np.concatenate([values_before, values_after])
        if values.ndim == 2:
            values = np.where(is_missing(values), -1, values.argmax(axis=1))
        if is_categorical or values.dtype.kind != "f":
            codes = np.nan_to_num(values + 1.0).astype(np.intp)  # A missing value, NaN or −1, becomes code 0.
        else:
            codes = quantile_bins(values, _N_BINS)
        n_before = len(values_before)
        weights = (self.before.rows.weight, self.after.rows.weight)
        return population_stability_index(codes[:n_before], codes[n_before:], weights, design_effect=self.design_effect)

    @cached_property
    def feature_drift(self) -> dict[str, tuple[float, float]]:
        """Return each feature's stability index and p-value. Dates are left out, since they move by nature."""
        return {
            name: self.measure_drift(
                feature.values, self.after.features[name].values, is_categorical=feature.kind == "text"
            )
            for name, feature in self.before.features.items()
            if feature.kind != "date"
        }


@dataclass(frozen=True)
class MissingTargetTiming:
    """Where in time the rows without a target lie. If they crowd among the newest, the outcomes probably come late."""

    column: str
    """The time column."""
    n_rows: int
    """The number of rows that have a time."""
    n_missing: int
    """The number of those that have no target."""
    n_newest: int
    """The number of rows that count as the newest."""
    n_newest_missing: int
    """The number of the newest rows that have no target."""
    delay_days: int | None
    """The days back from the newest date within which nearly all of those lie. It is None without dates."""


@dataclass(frozen=True)
class CensoringImbalance:
    """How far the censoring weights move the mean of a column's ranks, or the share of one of its labels."""

    role: str
    """This is `score` or `feature`."""
    name: str
    """The option's id, or the feature's header."""
    shift: float
    """The change, in standard deviations."""
    z_score: float


@dataclass(frozen=True)
class Profile:
    """What the checks need to know of the data, beyond the predictions."""

    sample: RowSample
    contrasts: dict[str, Contrast] = field(default_factory=dict)
    """The comparisons for drift, under those of these keys that apply.

    - `test`: the development rows against the test rows.
    - `period`: the earlier periods against the latest complete one.
    - `pending`: the rows with an outcome against those that are still without.
    - `newest`: the rows with an outcome against the latest pending ones.
    """
    duplicates: DuplicateCounts | None = None
    """The test rows that duplicate a development row. It is None if no model is fitted."""
    group_overlap: float | None = None
    """The share of the test rows whose group also has development rows."""
    missing_target_timing: MissingTargetTiming | None = None
    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    unclear_costs: dict[str, float] = field(default_factory=dict)
    """The cost columns that differ within only a few cases, each with the share of those cases."""
    censoring_imbalances: list[CensoringImbalance] = field(default_factory=list)
    """How the weighted rows differ from all rows, if some were censored."""


def build_profile(
    table: Table,
    rows: Rows,
    features: Features,
    row_split: Split,
    *,
    missing_target_timing: MissingTargetTiming | None,
    latest_period: np.datetime64 | None,
    group: str | None,
    fits_models: bool,
    splits_by_time: bool,
    seed: int,
) -> Profile:
    """Return the profile of a study's data.

    `latest_period` is the first day of the latest complete period, `group` names the group column, and `fits_models`
    says that some model is fitted here. `splits_by_time` says that the test rows are the latest.
    """
    duplicates = None
    group_overlap = None
    if fits_models and len(row_split.development):
        compared = features.frame
        if splits_by_time and rows.truth.dtype.kind == "f":
            # A later row with the same features and another amount is a new case, such as real use brings too.
            compared = pd.concat([compared, pd.Series(rows.truth, index=compared.index)], axis=1)
        duplicates = count_duplicates(compared, row_split.development, row_split.test, seed)
        if group and rows.group is not None:
            group_overlap = float(np.isin(rows.group[row_split.test], rows.group[row_split.development]).mean())
    withheld_headers = [table.resolve(group)] if group else []
    return Profile(
        sample=sample_rows_with_features(rows, features.frame, seed),
        contrasts=_drift_contrasts(rows, features.monitored_frame, row_split, latest_period, seed),
        columns=profile_columns(features.monitored_frame, seed, withheld_headers),
        duplicates=duplicates,
        group_overlap=group_overlap,
        missing_target_timing=missing_target_timing,
    )


def _drift_contrasts(
    rows: Rows, frame: pd.DataFrame, row_split: Split, latest_period: np.datetime64 | None, seed: int
) -> dict[str, Contrast]:
    """Return the contrasts `test` and `period`, where they have earlier rows to compare with."""
    positions = {"test": (row_split.development, row_split.test)}
    if rows.period is not None and latest_period is not None:
        earlier_rows = np.flatnonzero(rows.period < latest_period)
        positions["period"] = (earlier_rows, np.flatnonzero(rows.period == latest_period))
    return {
        key: Contrast(
            sample_rows_with_features(rows, frame, seed, before), sample_rows_with_features(rows, frame, seed, after)
        )
        for key, (before, after) in positions.items()
        if len(before)
    }


def sample_rows_with_features(rows: Rows, frame: pd.DataFrame, seed: int, among: Array | None = None) -> RowSample:
    """Return a random sample of the rows, or of those at the positions `among`, with their features from `frame`."""
    if among is None:
        positions = sample_indices(len(rows), _MAX_SAMPLE_ROWS, seed)
    else:
        positions = among[sample_indices(len(among), _MAX_SAMPLE_ROWS, seed)]
    features = {str(name): encode_feature(column) for name, column in frame.iloc[positions].items()}
    return RowSample(rows.take(positions), features)


def encode_feature(column: pd.Series) -> FeatureValues:
    """Return a column's values as numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return FeatureValues(np.where(column.isna(), np.nan, column.cat.codes), "text", column.cat.categories)
    if column.dtype.kind == "M":
        return FeatureValues(to_days(column.to_numpy()), "date")
    return FeatureValues(column.to_numpy(), "number")


def locate_missing_targets(column: str, times: Array, is_unlabelled: Array) -> MissingTargetTiming | None:
    """Return how the rows without a target lie in time, or None if there are no such rows or no times.

    The rows that count as the newest are twice as many as those without a target, and at most half of all.
    """
    if not is_unlabelled.any():
        return None
    has_time = ~pd.isna(times)
    times = times[has_time]
    is_unlabelled = is_unlabelled[has_time]
    if not len(times):
        return None
    n_unlabelled = int(is_unlabelled.sum())
    n_wanted = min(max(2 * n_unlabelled, 1), (len(times) + 1) // 2)
    is_newest = times >= np.partition(times, -n_wanted)[-n_wanted]
    late_times = np.sort(times[is_newest & is_unlabelled])

    delay_days = None
    if len(late_times) and times.dtype.kind == "M":
        # The oldest 1% are skipped as possible outliers, and a margin of 2% and a day makes up for that.
        delay = times.max() - late_times[len(late_times) // 100]
        delay_days = int(delay / np.timedelta64(1, "D") * 1.02) + 1
    return MissingTargetTiming(column, len(times), n_unlabelled, int(is_newest.sum()), len(late_times), delay_days)


def profile_columns(frame: pd.DataFrame, seed: int, withheld: Collection[str] = ()) -> dict[str, ColumnProfile]:
    """Return the profile of each column. Those that are `withheld`, and identifiers, show none of their values."""
    positions = sample_indices(len(frame), _MAX_SAMPLE_ROWS, seed)
    return {
        str(name): _profile_column(str(name), column, positions, withheld=name in withheld)
        for name, column in frame.items()
    }


def _profile_column(name: str, column: pd.Series, positions: Array, *, withheld: bool) -> ColumnProfile:
    """Return a column's profile. The range and the missing share use all rows, and the rest those at `positions`."""
    sampled_values = column.iloc[positions]
    missing_share = float(column.isna().mean())
    withheld = withheld or named_like_identifier(name) or is_identifier(name, sampled_values)
    if isinstance(column.dtype, pd.CategoricalDtype):
        feature = encode_feature(sampled_values)
        commonest = {} if withheld else summarise_values(feature.values, feature.labels).commonest
        return ColumnProfile(type="text", missing=missing_share, withheld=withheld, commonest=commonest)

    is_date = column.dtype.kind == "M"
    bare_profile = ColumnProfile(type="date" if is_date else "number", missing=missing_share, withheld=withheld)
    if withheld or missing_share == 1:
        return bare_profile
    if is_date:
        return bare_profile.replace(low=f"{column.min().year:04}-01-01", high=f"{column.max().year:04}-12-31")
    median = summarise_values(sampled_values.to_numpy(), None).median
    values = column.to_numpy()
    return bare_profile.replace(low=publishable_extreme(values, -1), high=publishable_extreme(values, 1), median=median)


def summarise_values(values: Floats, labels: pd.Index | None) -> ColumnContents:
    """Return the missing share of some values, and their median or, for codes with `labels`, their commonest labels."""
    known_values = values[~np.isnan(values)]
    missing_share = 1 - len(known_values) / len(values)
    if labels is None:
        median = round_significant(np.median(known_values), _MEDIAN_DIGITS) if len(known_values) else None
        return ColumnContents(missing=missing_share, median=median)

    codes, counts = np.unique(known_values.astype(np.intp), return_counts=True)
    commonest = {}
    for position in np.argsort(-counts, kind="stable")[:_MAX_LISTED_LABELS]:
        label = str(labels[codes[position]])
        share = float(counts[position] / len(values))
        is_common = counts[position] >= MIN_PUBLISHED_ROWS and share >= _MIN_LABEL_SHARE
        if is_common and not may_be_personal(label):
            commonest[label] = share
    return ColumnContents(missing=missing_share, commonest=commonest)


def may_be_personal(label: str) -> bool:
    """Return whether a category looks like free text or an email address, which the documents never show."""
    return len(label) > _MAX_LABEL_LENGTH or "@" in label
