"""The chapter section of estimated rates: actual against expected, the Lorenz curves and the double lift chart."""

from report.language import Translator
from report.render.charts.palette import REFERENCE_PEN, TEXT_COLOUR, Pen, assign_pens, line_chart_options
from report.render.charts.plots import Plot, Series
from report.render.parts import (
    Chart,
    Column,
    ReportTable,
    Row,
    Section,
    arrange_in_pairs,
    make_paragraph,
    make_section,
    numeric_value,
)
from report.render.sections.common import labelled_axis, number_axis, share_axis
from report.render.wording.metrics import format_whole_percent, metric_column
from report.results import Study
from report.results.regression import RateBand
from report.tasks.rates.wording import target_and_exposure, top_tenth_wording


def actual_against_expected_section(study: Study, say: Translator) -> Section | None:
    """Return the section that compares estimates with outcomes in bands, which are groups of similar estimates."""
    details = study.estimate
    if not details:
        return None
    charts = arrange_in_pairs(_calibration_chart(details.bands, study, say), _lorenz_chart(study, say))
    return make_section(
        say("Actual against expected"),
        make_paragraph(_explain_bands(study, say)),
        *charts,
        _bands_table(details.bands, study, say),
        _double_lift_chart(details.double_lift, study, say),
    )


def _explain_bands(study: Study, say: Translator) -> str:
    values = {"model": say.quoted_label(study.subject), **target_and_exposure(study, say)}
    if study.assumptions.exposure:
        return say(
            "The {units} tested are sorted by the estimate of {model}, and cut into bands with about the same "
            "exposure ({exposure}). If the estimates are well calibrated, the actual rate in each band is "
            "close to the expected one.",
            **values,
        )
    return say(
        "The {units} tested are sorted by the estimate of {model}, and cut into bands of about the same size. "
        "If the estimates are well calibrated, the actual average in each band is close to the expected one.",
        **values,
    )


def _calibration_chart(bands: list[RateBand], study: Study, say: Translator) -> Chart | None:
    """Return the chart of the actual and the expected rate in each band."""
    if len(bands) < 2:
        return None
    n_off = sum(_is_clearly_off(band) for band in bands)
    return Chart(
        say(
            "Calibration: {model} is clearly off in {n} of the {total} bands",
            model=say.quoted_label(study.subject),
            n=n_off,
            total=len(bands),
        ),
        _plot_rates_by_band(bands, say("Band, from the lowest estimates to the highest"), study, say),
        say(
            "A band is clearly off if the 95% confidence interval of actual ÷ expected leaves out 1. "
            "That happens by chance in one band in twenty."
        ),
    )


def _is_clearly_off(band: RateBand) -> bool:
    """Return whether the interval of the band's ratio of actual to expected excludes 1."""
    ratio = band.actual_to_expected
    if ratio.low is None or ratio.high is None:
        return False
    return not ratio.low <= 1 <= ratio.high


def _lorenz_chart(study: Study, say: Translator) -> Chart | None:
    option_pens = assign_pens(study)
    series = []
    for name in line_chart_options(study):
        if lorenz := study.options[name].lorenz:
            series.append(Series(lorenz.x, lorenz.y, option_pens[name], say.label(name)))
    top_tenth = numeric_value(study.options[study.subject].test.get("top_tenth"))
    if top_tenth is None or not series:
        return None
    diagonal = Series([0, 1], [0, 1], REFERENCE_PEN, say("Random order"))
    if study.assumptions.exposure:
        x_axis = share_axis(say("Share of the exposure, lowest estimates first"), say)
    else:
        x_axis = share_axis(say("Share of the {units}, lowest estimates first"), say)
    y_axis = share_axis(say("Share of the total of {target}", target=say.quote(study.target)), say)
    return Chart(
        say(
            top_tenth_wording(study).chart_title,
            model=say.quoted_label(study.subject),
            share=format_whole_percent(top_tenth, say),
            **target_and_exposure(study, say),
        ),
        Plot(x_axis, y_axis, [*series, diagonal]),
        say(
            "The further a curve sags below the diagonal, the better the option ranks the {units}. "
            "The Gini index is twice the area between the curve and the diagonal."
        ),
    )


def _double_lift_chart(bands: list[RateBand], study: Study, say: Translator) -> Chart | None:
    """Return the chart of the model's and its rival's rates, in bands by the ratio of one to the other."""
    if len(bands) < 2:
        return None
    model, rival = bands[0].expected.keys()
    n_nearer = sum(abs(band.expected[model] - band.actual) < abs(band.expected[rival] - band.actual) for band in bands)
    names = {"model": say.quoted_label(model), "baseline": say.quoted_label(rival)}
    return Chart(
        say(
            "Double lift: {model} is closer to the actual values than {baseline} in {n} of the {total} bands",
            n=n_nearer,
            total=len(bands),
            **names,
        ),
        _plot_rates_by_band(
            bands, say("Band, by the estimate of {model} relative to that of {baseline}", **names), study, say
        ),
        say(
            "Here the bands are sorted by how the two estimates compare. The options disagree most in the first "
            "band and the last, so those show best which one is right."
        ),
    )


def _plot_rates_by_band(bands: list[RateBand], x_title: str, study: Study, say: Translator) -> Plot:
    """Return a plot with the actual rates as dots, and a line for each option's expected rates."""
    x_values = range(len(bands))
    option_pens = assign_pens(study)
    series = [Series(x_values, [band.actual for band in bands], Pen(TEXT_COLOUR), say("Actual"), "dots")]
    for name in bands[0].expected:
        series.append(Series(x_values, [band.expected[name] for band in bands], option_pens[name], say.label(name)))

    y_title = say.display_name(study.target)
    if study.assumptions.exposure:
        y_title = f"{y_title} / {say.display_name(study.assumptions.exposure)}"
    x_axis = labelled_axis(x_title, [str(index + 1) for index in x_values], max_labels=10)
    return Plot(x_axis, number_axis(y_title, say, zero=True), series)


def _bands_table(bands: list[RateBand], study: Study, say: Translator) -> ReportTable:
    size_title = say("Exposure") if study.assumptions.exposure else say("{Units}")
    columns = [
        Column(say("Band"), "count"),
        Column(size_title, "number"),
        Column(say("Expected"), "number"),
        Column(say("Actual"), "number"),
        metric_column("actual_to_expected", say, interval=True),
    ]
    rows = [
        Row([number, band.exposure, band.expected[study.subject], band.actual, band.actual_to_expected])
        for number, band in enumerate(bands, 1)
    ]
    if study.assumptions.exposure:
        note = say(
            "“Expected” and “Actual” are rates: {target} divided by {exposure}.", **target_and_exposure(study, say)
        )
    else:
        note = say("“Expected” and “Actual” are averages over the {units} in the band.")
    title = say("Calibration of {model} in each band", model=say.quoted_label(study.subject))
    return ReportTable(title, columns, rows, note, sheet_name=say("Calibration in each band"))
