"""Recognising a target of insurance claims or similar events, which is best modelled as a rate.

The *exposure* is how long a row was at risk, and the *tariff* is the rate that is charged today.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from report.data import Table
from report.dataset.candidates import readable_columns
from report.dataset.headers import header_matches, named_like_exposure
from report.errors import InputError
from report.stats.arrays import Floats, evenly_spaced_indices

_COUNT_NAME = r"claim|sinistre|siniestro|\b(n|nb|num|count|freq\w*|accidents|events|visits)\b"
_TARIFF_NAME = r"\b(tariff?a?|premium|prima)\b"

# The thresholds are judgements. Looser ones would recognise more tables of claims, and mistake more other tables.
# Whole numbers that reach this are amounts, and not counts of events.
_COUNT_LIMIT = 100
# A column that agrees with the target on where it is zero in more than this share of the rows records the outcome too.
_MIN_ZERO_AGREEMENT = 0.99
# A premium that correlates more than this with the exposure is for the row's exposure, and not for one unit of it.
_MIN_EXPOSURE_CORRELATION = 0.2
# A tariff's total must be within this factor of the target's.
_MAX_TARIFF_FACTOR = 2
# A target that is proportional to a column goes with its first power. Real exposures come between these two.
_MIN_POWER = 0.6
_MAX_POWER = 1.3
# The logarithm of an exposure has at least this standard deviation. That of an age has less.
_MIN_LOG_SPREAD = 0.5
_MIN_Z_SCORE = 4
_MAX_OFFERED_EXPOSURES = 2
_MAX_ROWS = 50_000


@dataclass(frozen=True)
class RateColumns:
    """The columns that go with a target of claims."""

    is_count: bool
    """The target counts claims. Otherwise it sums their amounts."""
    exposure: str | None
    tariff: str | None
    """A column or an expression that gives the tariff for one unit of exposure."""
    outcome_columns: list[str]
    """The other columns that are zero just where the target is, and so would leak it."""


def detect_rate_columns(table: Table, target: str) -> RateColumns | None:
    """Return the columns of a rate study if the target looks like claims: commonly zero, and never negative."""
    columns = _non_negative_columns(table)
    truth = columns.pop(target, None)
    if truth is None:
        return None
    known_truth = truth[~np.isnan(truth)]
    if known_truth.all() or not known_truth.any():
        return None
    exposure = next((name for name, values in columns.items() if _is_exposure(name, values)), None)
    is_count = _holds_small_counts(known_truth)
    is_named_as_claims = _looks_like_claims(target, known_truth, is_count=is_count, has_exposure=bool(exposure))
    if not is_named_as_claims:
        # Under any headers, counts that grow with a fraction of a period are events, and not grades.
        fractions = [name for name, values in columns.items() if _holds_fractions_of_period(values)]
        if not (is_count and known_truth.max() > 1 and find_possible_exposures(table, target, fractions)):
            return None
    outcome_columns = [
        name for name, values in columns.items() if np.mean((values == 0) == (truth == 0)) > _MIN_ZERO_AGREEMENT
    ]
    tariff = _find_tariff(columns, known_truth.mean(), exposure)
    return RateColumns(is_count, exposure, tariff, outcome_columns)


def find_possible_exposures(table: Table, target: str, names: list[str]) -> list[str]:
    """Return those of the named columns that are positive, and that a count or a claim grows in proportion to.

    The values cannot tell an exposure from any other measure of size, so these are only offered. The best comes first.
    """
    labelled = np.flatnonzero(~np.isnan(table.numbers(target)))
    sample = table.take(labelled[evenly_spaced_indices(len(labelled), _MAX_ROWS)])
    truth = sample.numbers(target)
    if not truth.any() or not _could_be_events(truth):
        return []
    z_scores = {}
    for name, column in readable_columns(sample, names):
        if column.dtype.kind != "f":
            continue
        values = column.to_numpy()
        is_at_risk = values > 0
        # A row may have had no time at risk, but then nothing can have happened in it.
        if not (values >= 0).all() or truth[~is_at_risk].any():
            continue
        logs = np.log(values[is_at_risk])
        if logs.std() >= _MIN_LOG_SPREAD and _grows_in_proportion(truth[is_at_risk], logs):
            z_scores[name] = np.corrcoef(truth, values)[0, 1] * len(truth) ** 0.5
    clear_names = [name for name, z_score in z_scores.items() if z_score >= _MIN_Z_SCORE]
    return sorted(clear_names, key=z_scores.__getitem__, reverse=True)[:_MAX_OFFERED_EXPOSURES]


def _could_be_events(truth: Floats) -> bool:
    """Return whether the values are counts that come down to about 0, or are amounts that are mostly 0."""
    if truth.min() < 0 or not np.ptp(truth):
        return False
    are_counts = not (truth % 1).any() and truth.min() <= 1
    return bool(are_counts or np.mean(truth == 0) > 0.5)


def _grows_in_proportion(truth: Floats, logs: Floats) -> bool:
    """Return whether a Poisson regression of the target on a column's logarithm has a slope of about 1.

    At the fitted slope, the mean logarithm is the same whether it is weighted by the target or by the predictions. The
    latter mean rises with the slope, so the two limits can be tested without fitting.
    """
    observed_mean = np.average(logs, weights=truth)
    return bool(softmax(_MIN_POWER * logs) @ logs <= observed_mean <= softmax(_MAX_POWER * logs) @ logs)


def _non_negative_columns(table: Table) -> dict[str, Floats]:
    """Return the values of each column of numbers that has no negative one."""
    columns = {}
    for name in table.names:
        try:
            if table.kind(name) != "number":
                continue
            values = table.feature(name).to_numpy()
        except InputError:  # The survey reports an unreadable column.
            continue
        if not (values < 0).any():
            columns[name] = values
    return columns


def _is_exposure(name: str, values: Floats) -> bool:
    if not named_like_exposure(name) or np.isnan(values).any():
        return False
    if header_matches(name, "expos"):
        return True
    # Whole years may be a driver's age or a licence's, so a vaguer name needs fractions of a year.
    return _holds_fractions_of_period(values)


def _holds_fractions_of_period(values: Floats) -> bool:
    return bool((values % 1).any() and np.median(values) <= 1)


def _holds_small_counts(values: Floats) -> bool:
    """Return whether the values are small whole numbers, of which 0 is the commonest."""
    if (values % 1).any() or values.max() >= _COUNT_LIMIT:
        return False
    return bool(np.bincount(values.astype(int)).argmax() == 0)


def _looks_like_claims(target: str, values: Floats, *, is_count: bool, has_exposure: bool) -> bool:
    """Return whether the target's name and an exposure give enough reason to model its values as a rate."""
    if not is_count:
        return has_exposure and bool(np.mean(values == 0) > 0.5)
    is_named_like_count = header_matches(target, _COUNT_NAME)
    if values.max() == 1:
        # Zeros and ones are more often two classes, so they need both signs.
        return has_exposure and is_named_like_count
    return has_exposure or is_named_like_count


def _find_tariff(columns: dict[str, Floats], target_mean: float, exposure: str | None) -> str | None:
    """Return the first premium whose total is near the target's, as a column or expression for one unit of exposure."""
    exposures = columns[exposure] if exposure else np.ones(1)
    for name, premiums in columns.items():
        # A name with a backtick cannot be written in an expression.
        if not header_matches(name, _TARIFF_NAME) or not (premiums > 0).all() or "`" in name:
            continue
        if exposure is not None and _grows_with_exposure(premiums, exposures):
            row_totals = premiums
            tariff = f"`{name}` / `{exposure}`"
        else:
            row_totals = premiums * exposures
            tariff = name
        if 1 / _MAX_TARIFF_FACTOR < np.mean(row_totals) / target_mean < _MAX_TARIFF_FACTOR:
            return tariff
    return None


def _grows_with_exposure(premiums: Floats, exposures: Floats) -> bool:
    """Return whether the premiums are for each row's whole exposure, and can be divided by it."""
    if not exposures.all() or not np.ptp(exposures):
        return False
    return bool(np.corrcoef(premiums, exposures)[0, 1] > _MIN_EXPOSURE_CORRELATION)
