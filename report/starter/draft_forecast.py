"""The lines of a first config that describe a forecast: its periods, its series and its features."""

from collections.abc import Iterator

from report.starter.survey import Survey
from report.starter.time_series import TimeSeriesLayout
from report.starter.toml_text import comment, toml_array, toml_inline_table, toml_string
from report.tasks.forecast.windows import MIN_TEST_WINDOWS

# This keeps the comment short.
_MAX_FEATURES_SHOWN = 20

# The guesses for a forecast are judgements, and the draft asks the user to correct them. The horizon is one season, but
# at most a quarter of weeks or a day of hours, and short enough to leave most of the history for training.
_HORIZON_WITHOUT_SEASON = 4
_MAX_WEEKLY_HORIZON = 13
_MAX_HORIZON = 24
_MIN_PERIODS_PER_HORIZON = 12
# A seasonal lag loses a season of rows, so the history must hold a few.
_MIN_SEASONS_FOR_LAG = 3
_MAX_FOURIER_TERMS = 2
# A shorter history gets too few windows by default, which keeps back more of it than a short panel needs for training.
_MIN_PERIODS_FOR_DEFAULT_WINDOWS = 13
_MIN_TRAINING_PERIODS = 2
# If the target is never 0 and more periods than this are absent, those are probably its zeros.
_MIN_ABSENT_SHARE_FOR_ZEROS = 0.05


def forecast_lines(survey: Survey, layout: TimeSeriesLayout) -> Iterator[str]:
    """Yield the keys that describe a forecast's periods, series and features."""
    time_column = toml_string(layout.time_column)
    if layout.time_note:
        yield from comment("This is the time.", layout.time_note)
    yield f"time = {time_column}  # If the rows are separate cases, run init with --kind regression."
    if layout.series_columns:
        yield f"series = {toml_array(layout.series_columns)}"
    if not layout.has_calendar:
        yield from comment("The periods have no dates, so the season is a guess from the target's own pattern.")
    yield f"season = {layout.season}  # Periods until the pattern repeats; 1 for none."
    yield f"horizon = {_guess_horizon(layout)}  # A guess: set it to how many periods ahead you plan."
    if layout.absent_share:
        gaps_are_zeros = layout.may_omit_zeros and layout.absent_share > _MIN_ABSENT_SHARE_FOR_ZEROS
        missing = "zero" if gaps_are_zeros else "skip"
        yield f"# {layout.absent_share:.1%} of the periods have no row."
        yield f'missing = "{missing}"  # A guess: "zero" if nothing happened in them, "skip" if they are unknown.'
    yield _derive_line(layout)
    yield from _window_lines(layout)

    non_features = {*layout.time_headers, *layout.series_columns, *survey.leaks}
    features = [name for name in survey.features if name not in non_features]
    if features:
        yield from comment(
            "The other columns are no features, because what is measured in a period is not known before it.",
            "List only those that are known in advance, such as holidays or planned prices:",
        )
        yield f"# features = {toml_array(features[:_MAX_FEATURES_SHOWN])}"
    if survey.leaks:
        yield f"# The target is a sum of {toml_array(survey.leaks)}, so they cannot be known in advance."


def _guess_horizon(layout: TimeSeriesLayout) -> int:
    preferred = layout.season if layout.season > 1 else _HORIZON_WITHOUT_SEASON
    is_weekly = layout.season == 52
    longest_useful = _MAX_WEEKLY_HORIZON if is_weekly else _MAX_HORIZON
    longest_testable = layout.n_periods // _MIN_PERIODS_PER_HORIZON
    return max(min(preferred, longest_useful, longest_testable), 1)


def _window_lines(layout: TimeSeriesLayout) -> Iterator[str]:
    """Yield the numbers of windows for a short history, whose horizon is one period. The test is served first."""
    if layout.n_periods >= _MIN_PERIODS_FOR_DEFAULT_WINDOWS:
        return
    n_windows = layout.n_periods - _MIN_TRAINING_PERIODS
    n_test = min(n_windows, MIN_TEST_WINDOWS)
    yield from comment(f"The history has only {layout.n_periods} periods, so the last {n_test} are the test.")
    yield "validation = " + toml_inline_table({"test_windows": n_test, "folds": min(n_windows - n_test, 1)})


def _derive_line(layout: TimeSeriesLayout) -> str:
    """Return the line that derives a trend, Fourier terms and lags as features."""
    lags = [1]
    if 1 < layout.season <= layout.n_periods // _MIN_SEASONS_FOR_LAG:
        lags.append(layout.season)
    n_fourier_terms = min(layout.season // 2, _MAX_FOURIER_TERMS)
    return "derive = " + toml_inline_table({"trend": "true", "fourier": n_fourier_terms, "lags": lags})
