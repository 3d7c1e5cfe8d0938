"""Finding a column that says how long each row was followed, which makes the target an event within some time.

The rules are this project's own. A duration looks like many an ordinary feature, so its header must suggest it.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from report.data import Table
from report.dataset.follow_up import longest_horizon
from report.dataset.headers import header_matches
from report.errors import InputError
from report.stats.arrays import Array, Floats
from report.stats.censoring import FollowUp
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, auc_p_value
from report.stats.ranking import Ranking

_DAYS = r"days|dies|dias"
_WEEKS = r"weeks|setmanes|semanas"
_MONTHS = r"months|mesos|meses"
_YEARS = r"years|yrs|anys|anos"
_LENGTH = rf"time|temps|tiempo|dura(tion|da|cion?)|{_DAYS}|{_WEEKS}|{_MONTHS}|{_YEARS}"
_ENDPOINT = r"surv|survival|os|pfs|dfs|rfs|efs|fu|follow ?up|event|observed"
_DURATION_PATTERN = rf"\b({_ENDPOINT}|[a-z])?({_LENGTH})\b|\b(tenure|lifetime|follow ?up|seguimi?ento?|week|tte)\b"
# With headers that match both of these, the table was plainly made for a survival analysis.
_EVIDENT_DURATION_PATTERN = (
    rf"^(({_ENDPOINT}) ?({_LENGTH})|follow ?up|({_LENGTH}) (to event|followed|observed)|time|duration|tte)"
    rf"( ({_LENGTH}))?$"
)
_EVIDENT_EVENT_PATTERN = r"\b((fu)?stat(us)?|event|cens(or|ored)?|dead|death|died|relapsed?|recur(rence)?)\b"
# A status may be that of anything, unless it is a code or one of its values is a word like these.
_EVENT_LABEL_PATTERN = r"^(\d|true|yes|event|cens\w*|alive|living|dead|died|deceased|relapsed?)\b"
_NOT_A_DURATION_PATTERN = r"\b(age|edat|edad|since|ago|per)\b"

# The usual horizons in each unit. A duration that names no unit is taken for days if it runs beyond a year.
_HORIZONS_BY_UNIT = {
    _DAYS: (7, 30, 90, 180, 365, 730, 1096, 1826, 3652),
    _WEEKS: (4, 13, 26, 52, 104, 260),
    _MONTHS: (1, 3, 6, 12, 24, 36, 60, 120),
    _YEARS: (1, 2, 3, 5, 10),
}
# The suggested horizon is the longest usual one for which this share is still followed. It is a judgement.
_MIN_SHARE_FOLLOWED = 0.25
# Events happen at all sorts of times. A few values, or a very common one, are more likely the terms of a contract.
_MIN_DISTINCT_DURATIONS = 10
_MAX_SHARE_AT_ONE_TIME = 0.2


@dataclass(frozen=True)
class DurationColumn:
    """A column that may hold the time until the target's event, or until the follow-up ended without it."""

    name: str
    is_evident: bool
    """Whether the headers leave so little doubt that the config should use the column."""
    event_label: str
    """The class of the target that seems to mean that the event happened."""
    horizon: float
    """A value to suggest for `target.within`."""


def find_duration_column(table: Table, target: str, positive: str, *, is_stated: bool) -> DurationColumn | None:
    """Return the likeliest duration of a target of two classes, or None. `is_stated` if the user named `positive`."""
    table = table.take(table.labels(target).codes >= 0)
    candidates = []
    for name in table.names:
        is_named = header_matches(name, _DURATION_PATTERN) and not header_matches(name, _NOT_A_DURATION_PATTERN)
        if name != target and is_named:
            with suppress(InputError):  # The survey reports a column that cannot be read.
                candidates.append(_examine(table, name, target, positive, is_stated=is_stated))

    def likelihood(candidate: DurationColumn) -> tuple[bool, bool]:
        # Of several durations, `dtime` goes with `death` and `rtime` with `relapse`.
        return candidate.is_evident, candidate.name[0].lower() == target[0].lower()

    return max(filter(None, candidates), key=likelihood, default=None)


def _examine(table: Table, name: str, target: str, positive: str, *, is_stated: bool) -> DurationColumn | None:
    """Return a column as a duration, unless its values speak against that."""
    if table.kind(name) != "number" or table.with_numbers_as_dates([name]).holds_dates(name):
        return None
    durations = table.numbers(name)
    if not (durations >= 0).all() or len(np.unique(durations)) < _MIN_DISTINCT_DURATIONS:
        return None
    labels = table.labels(target)
    has_event = np.asarray(labels == positive)
    has_plain_names = (
        header_matches(name, _EVIDENT_DURATION_PATTERN)
        and header_matches(target, _EVIDENT_EVENT_PATTERN)
        and any(header_matches(str(label), _EVENT_LABEL_PATTERN) for label in labels.categories)
    )

    # An event ends the follow-up early. That also tells whether a column such as `censored` marks it with 0 or with 1.
    if has_plain_names and not is_stated and _are_shorter(durations, ~has_event):
        positive = next(str(label) for label in labels.categories if label != positive)
        has_event = ~has_event
    ends_early = _are_shorter(durations, has_event)
    if not (has_plain_names or ends_early):
        return None
    share_at_one_time = np.unique(durations[has_event], return_counts=True)[1].max() / has_event.sum()
    is_evident = bool(has_plain_names and ends_early and share_at_one_time <= _MAX_SHARE_AT_ONE_TIME)
    horizon = _suggest_horizon(name, FollowUp(durations, has_event))
    return DurationColumn(name, is_evident, positive, horizon) if horizon else None


def _are_shorter(durations: Floats, mask: Array) -> bool:
    """Return whether the masked durations are significantly shorter than the others."""
    auc = Ranking.from_scores(-durations, mask).auc
    return auc_p_value(auc, int(mask.sum()), int((~mask).sum())) < SIGNIFICANCE_LEVEL


def _suggest_horizon(name: str, follow_up: FollowUp) -> float:
    """Return a round horizon that many rows reach and that some event falls within, or 0 if there is none."""
    longest = longest_horizon(follow_up, _MIN_SHARE_FOLLOWED)
    first_event = follow_up.durations[follow_up.has_event].min()
    units = [unit for unit in _HORIZONS_BY_UNIT if header_matches(name, unit)]
    if not units and follow_up.durations.max() > 365:
        units = [_DAYS]
    usual = [horizon for unit in units for horizon in _HORIZONS_BY_UNIT[unit] if first_event <= horizon <= longest]
    return float(max(usual, default=longest if first_event <= longest else 0))
