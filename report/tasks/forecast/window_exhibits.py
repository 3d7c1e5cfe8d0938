"""The charts and tables of a forecast's errors in each window, and by how far ahead it looks."""

from collections.abc import Iterable
from dataclasses import replace

from report.language import N_, Translator, join_sentences
from report.render.charts.palette import SUBJECT_PEN, assign_pens
from report.render.charts.plots import Axis, Plot, Series
from report.render.parts import Chart, Column, Part, ReportTable, Row, arrange_in_pairs, make_paragraph, numeric_value
from report.render.sections.common import (
    cost_axis,
    labelled_axis,
    number_axis,
    subject_and_baseline,
    subject_and_baseline_names,
)
from report.render.wording.metrics import metric_column, metric_name
from report.results import ForecastDetails, Study, Window
from report.tasks.forecast.wording import describe_length, shade_test_windows
from report.tasks.regression.wording import format_quantity, mean_absolute_error, title_with_target_unit

# As many windows as the defaults can give. The workbook has any more that a config asks for.
_MAX_PRINTED_WINDOWS = 64


def window_exhibits(details: ForecastDetails, study: Study, say: Translator) -> list[Part | None]:
    """Return the exhibits that compare the subject with its baseline in each window and at each step ahead."""
    charts = []
    if len(details.windows) > 1:
        charts.append(_error_by_window_chart(details, study, say))
    if details.test_windows > 1:
        charts.append(_saving_by_window_chart(details, study, say))
    return [
        *arrange_in_pairs(*charts),
        make_paragraph(_describe_missing_trend(details, study, say)),
        _windows_table(details, study, say),
        _all_options_by_window_table(details, study, say),
        _error_by_step_chart(details, study, say),
    ]


def cost_comparison_columns(study: Study, say: Translator) -> list[Column]:
    """Return the columns for the subject's cost, its baseline's cost and the saving."""
    if study.assumptions.loss:
        titles = [say("Loss of the model"), say("Loss of the baseline")]
    else:
        titles = [say("Cost of the model"), say("Cost of the baseline")]
    return [*(Column(title, "cost") for title in titles), metric_column("saving", say)]


def name_model_and_baseline(study: Study, say: Translator) -> str:
    """Return the sentence that says which options a table calls the model and the baseline."""
    return say("The model is {model} and the baseline is {baseline}.", **subject_and_baseline_names(study, say))


def _describe_missing_trend(details: ForecastDetails, study: Study, say: Translator) -> str | None:
    """Return in which windows `seasonal_trend` could not yet know its trend, if the exhibits show that baseline."""
    numbers = [str(number) for number, window in enumerate(details.windows, 1) if window.lacks_trend]
    if not numbers or "seasonal_trend" not in subject_and_baseline(study):
        return None
    values = {
        "baseline": say.quoted_label("seasonal_trend"),
        "season": describe_length(details.season, details, say),
        "windows": say.plural("window {numbers}", "windows {numbers}", len(numbers), numbers=say.short_list(numbers)),
    }
    if details.series > 1:
        return say(
            "{baseline} needs more than {season} of history to measure a trend. In {windows}, at least one series "
            "did not have that yet and was forecast with no trend, so the error there can be much larger.",
            **values,
        )
    return say(
        "{baseline} needs more than {season} of history to measure a trend. In {windows} it did not have that yet "
        "and forecast with no trend, so its error there can be much larger.",
        **values,
    )


# Charts


def _error_by_window_chart(details: ForecastDetails, study: Study, say: Translator) -> Chart:
    option_pens = assign_pens(study)
    x_values = range(len(details.windows))
    errors = {name: _window_values(study, name, "mae") for name in subject_and_baseline(study)}
    series = [Series(x_values, values, option_pens[name], say.label(name)) for name, values in errors.items()]
    test_indices = _test_indices(details)
    test_errors = [errors[study.subject][index] for index in test_indices]
    title = say(
        "Error in each window: in the test, the MAE of {model} is between {low} and {high}",
        model=say.quoted_label(study.subject),
        low=format_quantity(min(test_errors), study, say),
        high=format_quantity(max(test_errors), study, say),
    )
    plot = Plot(
        _window_axis(x_values, say), _mae_axis(study, say), series, shaded_range=shade_test_windows(test_indices, say)
    )
    return Chart(title, plot, say("The mean absolute error (MAE) in each window, from the oldest to the latest."))


def _saving_by_window_chart(details: ForecastDetails, study: Study, say: Translator) -> Chart:
    """Return the chart of the saving in each test window. Validation windows do not count towards the saving."""
    test_indices = _test_indices(details)
    all_savings = _window_savings(study)
    savings = [all_savings[index] for index in test_indices]
    plot = Plot(
        _window_axis(test_indices, say),
        cost_axis(metric_name("saving", say), say, unit=_per_window_unit(say)),
        [Series(range(len(savings)), savings, SUBJECT_PEN, shape="columns")],
    )
    names = subject_and_baseline_names(study, say)
    title = say.plural(
        "Saving in each window: {model} wins {won} of {n} test window",
        "Saving in each window: {model} wins {won} of the {n} test windows",
        len(test_indices),
        won=sum(saving > 0 for saving in savings),
        **names,
    )
    return Chart(
        title, plot, say("The saving against {baseline}. A bar below zero is a window that it loses.", **names)
    )


def _error_by_step_chart(details: ForecastDetails, study: Study, say: Translator) -> Chart | None:
    """Return the chart of the MAE by the number of periods ahead."""
    subject_curve = study.options[study.subject].steps
    if not subject_curve or len(subject_curve.x) < 2:
        return None
    option_pens = assign_pens(study)
    curves = {name: study.options[name].steps for name in subject_and_baseline(study)}
    series = [Series(curve.x, curve.y, option_pens[name], say.label(name)) for name, curve in curves.items() if curve]
    title = say(
        "Error by horizon: {model} is off by {first_error} when it looks {first} ahead, "
        "and by {last_error} when it looks {last} ahead",
        model=say.quoted_label(study.subject),
        first_error=format_quantity(subject_curve.y[0], study, say),
        first=describe_length(round(subject_curve.x[0]), details, say),
        last_error=format_quantity(subject_curve.y[-1], study, say),
        last=describe_length(round(subject_curve.x[-1]), details, say),
    )
    x_axis = replace(number_axis(say("Periods ahead"), say), integer_ticks=True)
    description = say("The mean absolute error (MAE) over the test windows, by how far ahead the forecast looks.")
    return Chart(title, Plot(x_axis, _mae_axis(study, say), series), description)


def _window_axis(indices: Iterable[int], say: Translator) -> Axis:
    return labelled_axis(say("Window"), [str(index + 1) for index in indices], max_labels=12)


def _mae_axis(study: Study, say: Translator) -> Axis:
    return number_axis(title_with_target_unit(say("MAE"), study, say), say, zero=True)


def _test_indices(details: ForecastDetails) -> list[int]:
    return [index for index, window in enumerate(details.windows) if window.role == "test"]


def _window_values(study: Study, name: str, metric: str) -> list[float]:
    return [numeric_value(metrics.get(metric)) or 0 for metrics in study.options[name].windows]


def _window_savings(study: Study) -> list[float]:
    subject, baseline = subject_and_baseline(study)
    costs = zip(_window_values(study, subject, "cost"), _window_values(study, baseline, "cost"), strict=True)
    return [baseline_cost - subject_cost for subject_cost, baseline_cost in costs]


def _per_window_unit(say: Translator) -> str:
    return say.period_money_unit(N_("{amount} in each window"))


# Tables


def _windows_table(details: ForecastDetails, study: Study, say: Translator) -> ReportTable | None:
    """Return the table of each window's dates, with the MAE and the cost of the subject and of its baseline."""
    subject, baseline = subject_and_baseline(study)
    subject_windows = study.options[subject].windows
    baseline_windows = study.options[baseline].windows
    windows = zip(details.windows, subject_windows, baseline_windows, _window_savings(study), strict=False)
    rows = []
    for number, (window, subject_metrics, baseline_metrics, saving) in enumerate(windows, 1):
        maes = [subject_metrics.get("mae"), baseline_metrics.get("mae")]
        costs = [subject_metrics.get("cost"), baseline_metrics.get("cost")]
        rows.append(Row([number, _role_name(window, say), window.start, window.end, *maes, *costs, saving]))
    if not rows:
        return None
    columns = [
        Column(say("Window"), "count"),
        Column(say("Used for")),
        Column(say("From"), "moment"),
        Column(say("To"), "moment"),
        Column(say("MAE of the model"), "number"),
        Column(say("MAE of the baseline"), "number"),
        *cost_comparison_columns(study, say),
    ]
    return ReportTable(
        say("Error in each window"),
        columns,
        rows,
        _windows_note(details, study, say),
        max_rows=_MAX_PRINTED_WINDOWS,
        keep_last_rows=True,
        unit=_per_window_unit(say),
    )


def _windows_note(details: ForecastDetails, study: Study, say: Translator) -> str:
    subject, baseline = subject_and_baseline(study)
    sentences = []
    if study.assumptions.volume:
        sentences.append(say("Each window’s amounts are scaled as if every window went the same way."))
    sentences.append(name_model_and_baseline(study, say))
    sentences.append(
        say(
            "Over the whole test, the MAE is {error} for the model and {baseline_error} for the baseline.",
            error=format_quantity(mean_absolute_error(study.options[subject]) or 0, study, say),
            baseline_error=format_quantity(mean_absolute_error(study.options[baseline]) or 0, study, say),
        )
    )
    if details.test_windows < len(details.windows):
        sentences.append(say("Validation windows serve to make choices, and do not count towards the verdict."))
    return join_sentences(*sentences)


def _all_options_by_window_table(details: ForecastDetails, study: Study, say: Translator) -> ReportTable:
    metric_names = (*say.task.headline_metrics, "cost")
    rows = []
    for name, option in study.options.items():
        for number, (window, metrics) in enumerate(zip(details.windows, option.windows, strict=False), 1):
            values = [metrics.get(metric) for metric in metric_names]
            rows.append(Row([say.label(name), number, _role_name(window, say), *values]))
    columns = [
        Column(say("Option")),
        Column(say("Window"), "count"),
        Column(say("Used for")),
        *(metric_column(metric, say) for metric in metric_names),
    ]
    return ReportTable(say("Every option in every window"), columns, rows, max_rows=0)


def _role_name(window: Window, say: Translator) -> str:
    return say("Test") if window.role == "test" else say("Validation")
