"""The presenter of a forecast, with its sentences for the decision page and the description of the method."""

from report.language import N_, Translator, join_sentences
from report.language.translator import DefaultNoun
from report.render.parts import numeric_value
from report.render.presenter import Rule, SectionBuilder
from report.render.sections.common import subject_and_baseline_names
from report.render.wording.assumptions import INCOMPLETE_PERIOD_NOTE
from report.render.wording.metrics import format_whole_percent
from report.results import ForecastDetails, Study
from report.tasks.forecast import baseline_wording
from report.tasks.forecast.instructions import describe_test, forecast_rule
from report.tasks.forecast.sections import forecast_over_time_section
from report.tasks.forecast.wording import describe_length
from report.tasks.regression.instructions import describe_incumbent_margin
from report.tasks.regression.lead import adopts_first_model, compare_average_errors, name_target
from report.tasks.regression.presenter import RegressionPresenter
from report.tasks.regression.wording import compared_options

_OBSERVATION_NOUN = DefaultNoun("observation", "observations", feminine_in=("ca", "es"))
_GLOSSARY = (
    (N_("Horizon"), N_("How many periods each round of forecasting covers.")),
    (
        N_("Window"),
        N_("One round of forecasting in the past: the periods of one horizon, forecast from what was known before."),
    ),
    (N_("Season"), N_("The number of periods after which the pattern repeats, such as 7 days or 12 months.")),
    (N_("Series"), N_("One sequence of values over time, such as the weekly sales of one shop.")),
)


class ForecastPresenter(RegressionPresenter):
    """Adds the windows, series and totals of a forecast to the wording of a regression."""

    row_noun = _OBSERVATION_NOUN
    baseline_names = baseline_wording.BASELINE_NAMES
    glossary = (*RegressionPresenter.glossary, *_GLOSSARY)

    def sections(self) -> dict[str, SectionBuilder]:
        return super().sections() | {"forecast": forecast_over_time_section}

    def baseline_names_in(self, study: Study | None) -> dict[str, str]:
        return baseline_wording.baseline_names(_details(study))

    def baseline_explanations_in(self, study: Study | None) -> dict[str, str]:
        return baseline_wording.baseline_explanations(_details(study))

    def headline(self, study: Study, say: Translator) -> str | None:
        if not adopts_first_model(study):
            return None
        return say(
            "Use {model} to forecast {target}.", model=say.quoted_label(study.subject), target=say.quote(study.target)
        )

    def lead(self, study: Study, say: Translator) -> str | None:
        details = _details(study)
        errors = compare_average_errors(study, say)
        return join_sentences(
            name_target(study, say),
            _describe_totals(details, say),
            _describe_lead_without_margins(study, say),
            errors,
            errors and _describe_series_won(details, study, say),
        )

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        return forecast_rule(name, _details(study), study, say)

    def test_sentences(self, study: Study, say: Translator) -> list[str | None]:
        # This is no reservation, as it is for a regression, because the chapter compares costs without margins.
        return [*describe_test(_details(study), study, say), describe_incumbent_margin(study, say)]

    def reservations(self, study: Study, say: Translator) -> list[str | None]:
        unfinished_last_period = say(INCOMPLETE_PERIOD_NOTE) if study.rows.pending else None
        return [unfinished_last_period, _describe_unscored(study, say)]

    def why_no_interval(self, study: Study, say: Translator) -> str | None:
        return say(
            "To rule out chance, the test needs at least three rounds of forecasting that do not overlap. "
            "Supply more history, or forecast less far ahead."
        )

    def comparison_remark(self, study: Study, say: Translator) -> str | None:
        return _describe_totals(_details(study), say)

    def method_entries(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        details = _details(study)
        sentences = [
            *_describe_periods(details, say),
            *_describe_windows(details, say),
            _describe_refits(study, say),
            *_describe_derived_features(details, say),
        ]
        return [(say("Forecast"), join_sentences(*sentences))]


def _details(study: Study | None) -> ForecastDetails:
    assert study
    assert study.forecast
    return study.forecast


def _describe_lead_without_margins(study: Study, say: Translator) -> str | None:
    """Return why the page compares the forecasts with safety margins, where those keep the model from being adopted."""
    names = compared_options(study)
    if study.deciding_verdict.because != "margin" or not names:
        return None
    cost, rival_cost = (numeric_value(study.options[name].test["cost"]) or 0 for name in names)
    if cost >= rival_cost:  # It was ahead only because it is cheaper to run.
        return None
    return say(
        "Without safety margins the misses of {model} cost less, but any forecast can be given a margin.",
        model=say.quoted_label(names[0]),
    )


def _describe_series_won(details: ForecastDetails, study: Study, say: Translator) -> str | None:
    """Return the share of the series in which the subject beats its baseline, and how large those that it loses are."""
    if details.series_won is None:
        return None
    series = say("the series")
    if columns := details.summed_by or details.series_by:
        series = say("the series (one for each {columns})", columns=say.short_list(map(say.quote, columns)))
    values = {
        "won": format_whole_percent(details.series_won, say),
        "series": series,
        **subject_and_baseline_names(study, say),
    }
    if details.series_won == 1:
        return say("{model} beats {baseline} in all {series}.", **values)
    if details.series_lost == 1:
        return say("{model} loses to {baseline} in all {series}.", **values)
    if details.series_won == 0:
        return say("{model} does not beat {baseline} in any of {series}.", **values)
    if not details.series_lost or details.volume_lost is None:
        return say("{model} beats {baseline} in {won} of {series}.", **values)
    return say(
        "{model} beats {baseline} in {won} of {series}; those where it loses make up {volume} of the total quantity.",
        volume=format_whole_percent(details.volume_lost, say),
        **values,
    )


def _describe_totals(details: ForecastDetails, say: Translator) -> str:
    """Return the sentences on the sums that the forecast is judged on. The text is empty if there are none."""
    sentences = []
    if details.summed_periods > 1:
        length = describe_length(details.summed_periods, details, say)
        sentences.append(say("The forecasts are judged on their totals over {length}.", length=length))
    if details.summed_by:
        columns = say.short_list(map(say.quote, details.summed_by))
        sentences.append(say("The forecasts are added up for each {columns} before they are judged.", columns=columns))
    elif details.summed_by == []:
        sentences.append(say("The forecasts of all the series are added up before they are judged."))
    return join_sentences(*sentences)


def _describe_unscored(study: Study, say: Translator) -> str | None:
    if not study.rows.outside_horizon:
        return None
    return say.plural(
        "{n} forecast was left out, because it looks further ahead than the test does, or not as far.",
        "{n} forecasts were left out, because they look further ahead than the test does, or not as far.",
        study.rows.outside_horizon,
    )


def _describe_periods(details: ForecastDetails, say: Translator) -> list[str]:
    """Return the sentences on the series, the season, and how the periods were counted."""
    # A build whose config names no `series` column may have recorded 0.
    n_series = max(details.series, 1)
    sentences = [say.plural("The data has {n} series.", "The data has {n} separate series.", n_series)]
    if details.season > 1:
        sentences.append(say("The season is {length} long.", length=describe_length(details.season, details, say)))
    else:
        sentences.append(say("No seasonal pattern is assumed."))
    if details.per_week:
        sentences.append(
            say(
                "Closed days and hours are skipped, so a week has {n} periods, and a season spans {days} open days.",
                n=details.per_week,
                days=say.number(details.season * details.open_days / details.per_week),
            )
        )
    return sentences


def _describe_refits(study: Study, say: Translator) -> str | None:
    """Return how often the models were fitted again during the test, unless that was for every window."""
    if study.method.windows_per_fit == 1:
        return None
    return say(
        "To save time, the models were refitted once every {n} test windows. "
        "Each forecast still started from the latest values before its own window.",
        n=study.method.windows_per_fit,
    )


def _describe_windows(details: ForecastDetails, say: Translator) -> list[str]:
    """Return the sentences on how the windows were laid out and judged."""
    sentences = [
        say.plural(
            "The test has {n} window, with a horizon of {horizon}.",
            "The test has {n} windows, each with a horizon of {horizon}.",
            details.test_windows,
            horizon=describe_length(details.horizon, details, say),
        )
    ]
    if n_validation := len(details.windows) - details.test_windows:
        sentences.append(
            say.plural(
                "Before the test comes {n} validation window, on which any choice of model or safety margin is made.",
                "Before the test come {n} validation windows, on which any choice of model or safety margin is made.",
                n_validation,
            )
        )
    if details.gap:
        sentences.append(
            say(
                "There is a gap of {length} between the last known period and the first one that is forecast.",
                length=describe_length(details.gap, details, say),
            )
        )
    if details.backtest:
        sentences.append(
            say("The forecasts were made elsewhere. The baselines saw the history only up to the same cutoff dates.")
        )
    if details.overlapping:
        sentences.append(say("The windows overlap, and the confidence intervals allow for that."))
    if details.far:
        sentences.append(
            say(
                "A built-in baseline counts as beaten, without a statistical test, if it costs over {n} times as "
                "much as the model and is not the cheapest baseline.",
                n=say.exact(details.far),
            )
        )
    return sentences


def _describe_derived_features(details: ForecastDetails, say: Translator) -> list[str]:
    sentences = []
    if details.trend:
        sentences.append(say("The fitted models get the number of the period as a feature, to learn a trend."))
    if details.fourier:
        sentences.append(
            say.plural(
                "To learn the season, the fitted models get {n} pair of sine and cosine waves (Fourier terms).",
                "To learn the season, the fitted models get {n} pairs of sine and cosine waves (Fourier terms).",
                details.fourier,
            )
        )
    if details.lags:
        sentences.append(
            say(
                "The fitted models get the target’s past values as features, at these lags in periods: {lags}. "
                "Where such a value is not known yet, the model’s own forecast of it is used.",
                lags=say.short_list(map(str, details.lags), max_items=8),
            )
        )
    return sentences
