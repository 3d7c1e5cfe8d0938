"""Sentences on a saving that is not proven: which way it tends, and how much more data would settle it."""

import math
from datetime import datetime

from report.language import Translator, decimal_places
from report.results import Study, Verdict
from report.results.base import DAYS_PER_UNIT, TimeUnit
from report.results.method import EventDefinition

# The longest wait, in days, that is stated in each unit. These are judgements, which keep the count small without
# rounding it up by much. Nobody would wait longer than the last, which is ten years.
_MAX_DAYS_BY_UNIT: dict[TimeUnit, float] = {"day": 20, "week": 80, "month": 730, "year": 3650}
# The least further data that is asked for, as a share of the test. It is a judgement: the number of rows needed is
# rough, and a verdict that just misses should not promise an answer at once.
_MIN_EXTRA_SHARE = 0.1
_SECONDS_PER_DAY = 86400


def describe_tendency(study: Study, say: Translator) -> str:
    """Return which way the unproven saving of the advice `wait` tends.

    The word "probably" needs the saving to be a quarter of its interval's width from zero. That is this project's own
    rule. At 95% it is about one standard error, or five chances in six under a normal distribution.
    """
    saving = study.advice.saving
    names = {
        "model": say.quoted_label(study.deciding_verdict.model or ""),
        "baseline": say.quoted_label(study.advice.against or ""),
    }
    is_ahead = saving.number > 0
    is_clear = (
        saving.low is not None and saving.high is not None and abs(saving.number) >= (saving.high - saving.low) / 4
    )
    if is_ahead and is_clear:
        return say("{model} is probably better than {baseline}, but the test does not prove it.", **names)
    if is_ahead:
        return say("In the test, {model} did better than {baseline}, but that may be due to chance.", **names)
    if is_clear:
        return say("{model} is probably worse than {baseline}, but the test does not prove it.", **names)
    return say("In the test, {model} did no better than {baseline}, but that may be due to chance.", **names)


def describe_data_needed(verdict: Verdict, study: Study, say: Translator) -> str | None:
    """Return the further time that would settle a verdict or, if that is unknown, the total size of test needed."""
    if verdict.because == "no_interval":
        return say.presenter.why_no_interval(study, say)
    if verdict.unsteady:
        return say("The saving changes too much from one period to the next.")
    days = _days_needed(verdict, study)
    if days:
        for unit, max_days in _MAX_DAYS_BY_UNIT.items():
            if days <= max_days:
                # The inner rounding stops floating-point noise from adding a whole unit.
                n_units = math.ceil(round(days / DAYS_PER_UNIT[unit], 6))
                return say(
                    "Collecting data for about {time} longer should settle it.", time=say.duration(n_units, unit)
                )
        return say("It would take over ten more years of data to settle it.")
    if verdict.rows_needed:
        n_cases = round(verdict.rows_needed, decimal_places(verdict.rows_needed, 2))
        return say("A test on about {cases} should settle it.", cases=say.row_count(n_cases))
    return say("More data is unlikely to show that it is better.")


def more_data_may_help(verdict: Verdict, study: Study) -> bool:
    """Return whether a longer test, of a length that someone would wait for, may prove a verdict's model."""
    if verdict.because == "no_interval":
        return True
    days = _days_needed(verdict, study)
    return days <= _MAX_DAYS_BY_UNIT["year"] if days else bool(verdict.rows_needed)


def _days_needed(verdict: Verdict, study: Study) -> float | None:
    """Return the days that it would take to collect the further periods or rows that a verdict needs, if known."""
    if verdict.periods_needed and study.every:
        return verdict.periods_needed * DAYS_PER_UNIT[study.every]
    days_per_case = _days_per_case(study)
    if not verdict.rows_needed or not days_per_case:
        return None
    n_tested = study.rows.n_test_cases
    n_extra = max(verdict.rows_needed - n_tested, _MIN_EXTRA_SHARE * n_tested)
    return n_extra * days_per_case


def _days_per_case(study: Study) -> float | None:
    """Return the mean time between new cases, from the table's dates or else from the stated volume."""
    rows = study.rows
    if study.method.split.endswith(("time", "windows")):
        span = study.method.test_span
        n_rows = rows.test
    else:
        span = study.covers
        # The weights of the other rows stand for the censored ones.
        n_rows = rows.sampled or (rows.total if rows.counted else rows.total - rows.censored)
    # The ends of a span are ISO strings if they are dates, and numbers otherwise.
    if span and isinstance(span.first, str) and isinstance(span.last, str) and span.first < span.last:
        duration = datetime.fromisoformat(span.last) - datetime.fromisoformat(span.first)
        n_cases = n_rows * rows.n_test_cases / rows.test  # A weighted row stands for several cases.
        return duration.total_seconds() / _SECONDS_PER_DAY / n_cases
    volume = study.assumptions.volume
    return DAYS_PER_UNIT[volume.per] / volume.count if volume else None


def format_event_duration(length: float, events: EventDefinition, say: Translator) -> str:
    """Return a length of time in a study of events, in days or, if it is under two days, in hours.

    `length` is in days if the time column holds dates. Otherwise it is in that column's units, and is printed bare.
    """
    if not events.days:
        return say.number(length)
    if length >= 2 or length == 0:
        return say.duration(round(length), "day")
    return say.duration(round(24 * length), "hour")
