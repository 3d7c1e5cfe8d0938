"""The names of a forecast's built-in baselines, and how to work each one out by hand.

A manager does not think of a week as a season. So where the season is a day, a week or a year, the names say that.
"""

from typing import Literal

from report.language import N_, Translator
from report.results import ForecastSetup
from report.tasks.forecast.baselines import MAX_SEASONS_AVERAGED, N_RECENT_PERIODS
from report.tasks.forecast.wording import describe_length

_Cycle = Literal["day", "weekdays", "week", "year", "one_period", "other"]
"""What a season spans. `weekdays` is a week whose periods are days, and `week` is one of shorter periods."""

# The numbers in these messages are `N_RECENT_PERIODS` and `MAX_SEASONS_AVERAGED`.
BASELINE_NAMES = {
    "last": N_("Repeat the latest value"),
    "mean": N_("Always the average"),
    "recent_mean": N_("Average of the last 4 periods"),
    "drift": N_("Latest value plus trend"),
    "seasonal": N_("Same as last season"),
    "seasonal_trend": N_("Same as last season, plus trend"),
    "seasonal_mean": N_("Average of past seasons"),
    "zero": N_("Always zero"),
}
_RECENT_MEAN_NAMES = {
    "hour": N_("Average of the last 4 hours"),
    "day": N_("Average of the last 4 days"),
    "business_day": N_("Average of the last 4 days"),
    "week": N_("Average of the last 4 weeks"),
    "month": N_("Average of the last 4 months"),
    "quarter": N_("Average of the last 4 quarters"),
    "year": N_("Average of the last 4 years"),
}
_SEASONAL_NAMES: dict[_Cycle, dict[str, str]] = {
    "day": {
        "seasonal": N_("Same time the day before"),
        "seasonal_trend": N_("Same time the day before, plus trend"),
        "seasonal_mean": N_("Average for that time of day"),
    },
    "weekdays": {
        "seasonal": N_("Same day last week"),
        "seasonal_trend": N_("Same day last week, plus trend"),
        "seasonal_mean": N_("Average for that day of the week"),
    },
    "week": {
        "seasonal": N_("Same time last week"),
        "seasonal_trend": N_("Same time last week, plus trend"),
        "seasonal_mean": N_("Average for that time of the week"),
    },
    "year": {
        "seasonal": N_("Same time last year"),
        "seasonal_trend": N_("Same time last year, plus trend"),
        "seasonal_mean": N_("Average for that time of year"),
    },
    "one_period": {
        "seasonal": N_("Same as the period before"),
        "seasonal_trend": N_("Same as the period before, plus trend"),
        "seasonal_mean": N_("Average of the last 8 periods"),
    },
    "other": {},
}

_EXPLANATIONS = {
    "last": N_("the last known value, for every period ahead"),
    "mean": N_("the average of all past values"),
    "drift": N_("continues the line from the first value to the latest"),
}
_WEEKLY_EXPLANATIONS = {
    "seasonal_trend": N_("adds the average change from one week to the next"),
    "seasonal_mean": N_("taken over the last 8 weeks at most"),
}
_SEASONAL_EXPLANATIONS: dict[_Cycle, dict[str, str]] = {
    "day": {
        "seasonal_trend": N_("adds the average change from one day to the next"),
        "seasonal_mean": N_("taken over the last 8 days at most"),
    },
    "weekdays": _WEEKLY_EXPLANATIONS,
    "week": _WEEKLY_EXPLANATIONS,
    "year": {
        "seasonal_trend": N_("adds the average change from one year to the next"),
        "seasonal_mean": N_("taken over the last 8 years at most"),
    },
    "one_period": {"seasonal_trend": N_("adds the average change from one period to the next")},
    "other": {
        "seasonal": N_("the value at the same point of the repeating pattern"),
        "seasonal_trend": N_("adds the average change from one season to the next"),
        "seasonal_mean": N_("the average at the same point of the last 8 seasons at most"),
    },
}

_INSTRUCTIONS = {
    "last": N_("Use the last known value for every period ahead."),
    "mean": N_("Use the average of all past values for every period ahead."),
    "recent_mean": N_("Use the average of the last {n_recent} known values for every period ahead."),
    "drift": N_(
        "Start from the last known value. For each period ahead, add the average change per period since the "
        "records began."
    ),
    "seasonal": N_("For each period, use the value from {season} earlier."),
    "seasonal_trend": N_(
        "For each period, take the value from {season} earlier, and add the amount by which values have changed "
        "over {season}, on average."
    ),
    "seasonal_mean": N_(
        "For each period, take the values from {season} earlier, {two_seasons} earlier and so on, and average the "
        "latest {n_seasons} that are known, or as many as there are."
    ),
    "zero": N_("Use zero for every period."),
}
# Plainer instructions for `seasonal_mean`, where the calendar has a word for the season.
_SEASONAL_MEAN_INSTRUCTIONS: dict[_Cycle, str] = {
    "day": N_("Use the average for the same time of day over the last {n_seasons} days, or as many as you have."),
    "weekdays": N_(
        "Use the average for the same day of the week over the last {n_seasons} weeks, or as many as you have. "
        "For a Tuesday, that is the average of the latest Tuesdays."
    ),
    "week": N_(
        "Use the average for the same time of the week over the last {n_seasons} weeks, or as many as you have."
    ),
    "year": N_("Use the average for the same time of year over the last {n_seasons} years, or as many as you have."),
    "one_period": N_("Use the average of the last {n_seasons} known values for every period ahead."),
}

# The cycle that a season spans, by the unit of the time column and the season's length in that unit.
_CYCLES: dict[tuple[str, int], _Cycle] = {
    ("minute", 24 * 60): "day",
    ("hour", 24): "day",
    ("minute", 7 * 24 * 60): "week",
    ("hour", 7 * 24): "week",
    ("day", 7): "weekdays",
    ("day", 364): "year",
    ("day", 365): "year",
    ("week", 52): "year",
    ("month", 12): "year",
    ("quarter", 4): "year",
    ("year", 1): "year",
}


def baseline_names(setup: ForecastSetup) -> dict[str, str]:
    """Return the untranslated name of each built-in baseline, in the words of the forecast's calendar."""
    names = BASELINE_NAMES | _SEASONAL_NAMES[_cycle(setup)]
    if setup.every == 1 and setup.frequency in _RECENT_MEAN_NAMES:
        names["recent_mean"] = _RECENT_MEAN_NAMES[setup.frequency]
    return names


def baseline_explanations(setup: ForecastSetup) -> dict[str, str]:
    """Return a few untranslated words on each built-in baseline whose name does not say it all."""
    return _EXPLANATIONS | _SEASONAL_EXPLANATIONS[_cycle(setup)]


def baseline_instructions(name: str, setup: ForecastSetup, say: Translator) -> list[str]:
    """Return the sentences that tell a reader how to work out the forecast of a built-in baseline."""
    season = describe_length(setup.season, setup, say)
    message = _INSTRUCTIONS[name]
    if name == "seasonal_mean":
        message = _SEASONAL_MEAN_INSTRUCTIONS.get(_cycle(setup), message)
    sentences = [
        say(
            message,
            season=season,
            two_seasons=describe_length(2 * setup.season, setup, say),
            n_recent=N_RECENT_PERIODS,
            n_seasons=MAX_SEASONS_AVERAGED,
        )
    ]
    looks_beyond_a_season = setup.gap + setup.horizon > setup.season
    if looks_beyond_a_season and name in ("seasonal", "seasonal_trend"):
        sentences.append(say("If that value is not known yet, use the forecast for it instead."))
    return sentences


def _cycle(setup: ForecastSetup) -> _Cycle:
    if setup.season == 1 and setup.frequency != "year":
        return "one_period"
    if not setup.per_week:
        return _CYCLES.get((setup.frequency, setup.season * setup.every), "other")
    # Some days or hours are closed, so the season is compared with the number of periods in an open week.
    if setup.season == setup.per_week:
        return "weekdays" if setup.frequency == "business_day" else "week"
    return "day" if setup.season * setup.open_days == setup.per_week else "other"
