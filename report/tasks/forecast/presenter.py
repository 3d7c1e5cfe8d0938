"""The presenter of a forecast, with its sentences for the decision page and the description of the method."""

from report.language import N_, Translator, join_sentences
from report.render.presenter import SectionBuilder
from report.render.wording.assumptions import INCOMPLETE_PERIOD_NOTE
from report.render.wording.metrics import format_whole_percent
from report.results import ForecastDetails, Language, Noun, Study
from report.tasks.forecast.sections import forecast_over_time_section
from report.tasks.regression.presenter import RegressionPresenter

_OBSERVATION_NOUN: dict[Language, Noun] = {
    "en": Noun(one="observation", other="observations", gender="f"),
    "ca": Noun(one="observació", other="observacions", gender="f"),
    "es": Noun(one="observación", other="observaciones", gender="f"),
}
_GLOSSARY = (
    (N_("Horizon"), N_("How many periods ahead each forecast looks.")),
    (N_("Window"), N_("A stretch of one horizon, forecast from what was known before it began.")),
    (N_("Season"), N_("The number of periods after which the pattern repeats.")),
)


class ForecastPresenter(RegressionPresenter):
    """Adds the windows, series and totals of a forecast to the wording of a regression."""

    row_noun = _OBSERVATION_NOUN
    baseline_names = {
        "last": N_("Same as the last period"),
        "mean": N_("Always the average"),
        "recent_mean": N_("Average of the last 4 periods"),
        "drift": N_("Last period plus trend"),
        "seasonal": N_("Same as last season"),
        "seasonal_trend": N_("Last season plus growth"),
        "seasonal_mean": N_("Average of the last seasons"),
        "zero": N_("Always zero"),
    }
    glossary = _GLOSSARY

    def sections(self) -> dict[str, SectionBuilder]:
        return super().sections() | {"forecast": forecast_over_time_section}

    def lead(self, study: Study, say: Translator) -> str | None:
        """Return the share of the series in which the baseline beats the advised option, if it does in any."""
        details = study.forecast
        if not details or not details.series_lost or study.advice.option != study.subject:
            return None
        return say(
            "It is not best everywhere: {baseline} wins in {series} of the series, with {volume} of the volume.",
            baseline=say.quoted_label(study.subject_verdict.against),
            series=format_whole_percent(details.series_lost, say),
            volume=format_whole_percent(details.volume_lost or 0, say),
        )

    def reservations(self, study: Study, say: Translator) -> list[str | None]:
        totals = _describe_totals(study.forecast, say) if study.forecast else None
        unfinished_last_period = say(INCOMPLETE_PERIOD_NOTE) if study.rows.pending else None
        return [totals, unfinished_last_period, _describe_unscored_forecasts(study, say)]

    def why_no_interval(self, study: Study, say: Translator) -> str | None:
        return say(
            "It takes three separate test windows to rule out chance: supply more history or shorten the horizon."
        )

    def method_entries(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        assert study.forecast
        sentences = _describe_windows(study.forecast, say) + _describe_derived_features(study.forecast, say)
        return [(say("Forecast"), join_sentences(*sentences))]


def _describe_totals(details: ForecastDetails, say: Translator) -> str:
    """Return the sentences on the sums that the forecast is judged on. The text is empty if there are none."""
    sentences = []
    if details.summed_periods > 1:
        sentences.append(say("It is judged on totals over {n} periods.", n=details.summed_periods))
    if details.summed_by:
        columns = say.short_list(map(say.quote, details.summed_by))
        sentences.append(say("It is judged on the totals by {columns}.", columns=columns))
    elif details.summed_by == []:
        sentences.append(say("It is judged on the total of all series."))
    return join_sentences(*sentences)


def _describe_unscored_forecasts(study: Study, say: Translator) -> str | None:
    if not study.rows.outside_horizon:
        return None
    return say.plural(
        "{n} forecast lies outside the horizon and was not scored.",
        "{n} forecasts lie outside the horizon and were not scored.",
        study.rows.outside_horizon,
    )


def _describe_windows(details: ForecastDetails, say: Translator) -> list[str]:
    """Return the sentences on how the periods were counted, and how the windows were laid out and judged."""
    sentences = [
        say(
            "Horizon: {horizon}. Season: {season}. Windows: {windows}, with {tested} for the test. Series: {series}.",
            horizon=say.count(details.horizon),
            season=say.count(details.season),
            windows=say.count(len(details.windows)),
            tested=say.count(details.test_windows),
            series=say.count(details.series),
        )
    ]
    if details.backtest:
        sentences.append(say("The forecasts were made elsewhere; baselines saw the history up to each cutoff."))
    if details.gap:
        sentences.append(
            say("Lead time, in periods between the cutoff and the first one forecast: {n}.", n=details.gap)
        )
    if details.per_week:
        sentences.append(
            say(
                "Closed days and hours are not periods: a week has {n}, and a season spans {days} open days.",
                n=details.per_week,
                days=say.number(details.season * details.open_days / details.per_week),
            )
        )
    if details.far:
        sentences.append(
            say(
                "A built-in baseline that costs over {n} times the model, and is not the cheapest, counts as beaten.",
                n=say.exact(details.far),
            )
        )
    if details.overlapping:
        sentences.append(say("The windows overlap, and the ranges allow for it."))
    return sentences


def _describe_derived_features(details: ForecastDetails, say: Translator) -> list[str]:
    sentences = []
    if details.trend:
        sentences.append(say("Fitted models were given a trend."))
    if details.fourier:
        sentences.append(say("Seasonal waves (Fourier terms): {n}.", n=details.fourier))
    if details.lags:
        lags = say.short_list(map(str, details.lags), max_items=8)
        sentences.append(say("Lags: {lags}; inside the horizon they use the model’s own forecasts.", lags=lags))
    return sentences
