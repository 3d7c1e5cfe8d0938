"""What is told of a test on rolling windows."""

from report.deciders.number import telling as regression
from report.designs.windows.sections import over_time
from report.render.telling import Telling
from report.results import ForecastDetails, Language, Noun, Study, Verdict
from report.words import Naming, Voice, joined, later

_OBSERVATION: dict[Language, Noun] = {
    "en": Noun(one="observation", other="observations", gender="f"),
    "ca": Noun(one="observació", other="observacions", gender="f"),
    "es": Noun(one="observación", other="observaciones", gender="f"),
}
_MOST_WINDOWS = 100
_TERMS = (
    (later("Horizon"), later("How many periods ahead each forecast looks.")),
    (later("Window"), later("A stretch of one horizon, forecast from what was known before it began.")),
    (later("Season"), later("The number of periods after which the pattern repeats.")),
)


def _too_short(study: Study, say: Voice) -> str:
    assert study.forecast
    return joined(
        say.plural(
            "{model} beat {baseline} in {won} of {n} window.",
            "{model} beat {baseline} in {won} of {n} windows.",
            len(study.forecast.windows),
            won=say.count(study.forecast.windows_won),
            model=say.name(study.subject),
            baseline=say.name(study.subject_verdict.against),
        ),
        say.plural("Of those, {n} is a test window.", "Of those, {n} are test windows.", study.forecast.test_windows),
        say("It takes three separate test windows to rule out chance: supply more history or shorten the horizon."),
    )


def _needed(rows: int, study: Study, say: Voice) -> str:
    assert study.forecast
    windows = rows / study.rows.test * study.forecast.test_windows
    if windows > _MOST_WINDOWS:
        return say("The lead is too small beside its swings for any practical test to settle it.")
    return say("About {n} test windows would settle it.", n=say.count(max(windows, study.forecast.test_windows + 1)))


def _work(model: str, verdict: Verdict, study: Study, say: Voice) -> str:
    details, weak = study.forecast, None
    if details and details.series_lost is not None and model == study.subject:
        weak = say(
            "{baseline} is cheaper in {series} of the series, which hold {volume} of the volume.",
            baseline=say.name(verdict.against),
            series=say.share(details.series_lost),
            volume=say.share(details.volume_lost or 0),
        )
    return joined(regression.TELLING.work(model, verdict, study, say), weak)


def _method(study: Study, say: Voice) -> list[tuple[str, str]]:
    assert study.forecast
    return [(say("Forecast"), _forecast(study.forecast, say))]


def _forecast(details: ForecastDetails, say: Voice) -> str:
    return joined(
        say(
            "Horizon: {horizon}. Season: {season}. Windows: {windows}, with {tested} for the test. Series: {series}.",
            horizon=say.count(details.horizon),
            season=say.count(details.season),
            windows=say.count(len(details.windows)),
            tested=say.count(details.test_windows),
            series=say.count(details.series),
        ),
        say("The forecasts were made elsewhere; baselines saw the history up to each cutoff.")
        if details.backtest
        else None,
        say("Lead time, in periods between the cutoff and the first one forecast: {n}.", n=details.gap)
        if details.gap
        else None,
        say(
            "Closed days and hours are not periods: a week has {n}, and a season spans {days} open days.",
            n=details.per_week,
            days=say.number(details.season * details.open_days / details.per_week),
        )
        if details.per_week
        else None,
        say(
            "A built-in baseline that costs over {n} times the model, and is not the cheapest, counts as beaten.",
            n=say.exact(details.far),
        )
        if details.far
        else None,
        say("The windows overlap, and the ranges allow for it.") if details.overlapping else None,
        say("Fitted models were given a trend.") if details.trend else None,
        say("Seasonal waves (Fourier terms): {n}.", n=details.fourier) if details.fourier else None,
        say(
            "Lags: {lags}; inside the horizon they use the model’s own forecasts.",
            lags=say.some(map(str, details.lags), most=8),
        )
        if details.lags
        else None,
    )


TELLING = Telling(
    sections={"forecast": over_time}, work=_work, glossary=_TERMS, too_short=_too_short, needed=_needed, method=_method
)


NAMES = Naming(
    noun=_OBSERVATION,
    baselines={
        "last": later("Same as the last period"),
        "mean": later("Always the average"),
        "recent_mean": later("Average of the last 4 periods"),
        "drift": later("Last period plus trend"),
        "seasonal": later("Same as last season"),
        "seasonal_trend": later("Last season plus growth"),
        "seasonal_mean": later("Average of the last seasons"),
        "zero": later("Always zero"),
    },
)
