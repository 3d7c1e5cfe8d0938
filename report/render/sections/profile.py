"""The two sections on the features: what they hold and which have drifted, and which the model relies on most.

Drift is shown as the population stability index (`psi`), and reliance as permutation importance in terms of cost.
Both are read from the results.
"""

from report.language import N_, Translator, join_sentences, one_line
from report.render.charts.palette import SUBJECT_PEN
from report.render.charts.plots import Bar, BarChart
from report.render.parts import Chart, Column, ReportTable, Row, Section, Value, make_paragraph, make_section
from report.render.sections.partial_dependence import partial_dependence_chart, partial_dependence_table
from report.render.tables import column_decimal_places
from report.results import ColumnContents, ColumnProfile, Estimate, Study

_TYPE_NAMES = {"number": N_("Numbers"), "text": N_("Text"), "date": N_("Dates")}
# These limits are judgements, which keep the printed report short. The workbook has more.
_MAX_PRINTED_DRIFTED_FEATURES = 10
_MAX_PRINTED_FEATURES = 12
_MAX_COMMON_VALUES = 3
_MAX_IMPORTANCE_BARS = 12


# Contents and drift


def profile_section(study: Study, say: Translator) -> Section | None:
    """Return the section that describes the features, and says how those that have drifted have changed."""
    if not study.profile:
        return None
    drifted_names = [name for name, profile in study.profile.items() if profile.moved]
    drifted_names.sort(key=lambda name: -(study.profile[name].psi or 0))
    drifted = {name: study.profile[name] for name in drifted_names}
    # The drifted features go first, so that they are not cut off.
    features_table = _all_features_table(drifted | study.profile, say)
    if not drifted:
        return make_section(say("Input data"), features_table)
    return make_section(
        say("Input data and drift"),
        features_table,
        make_paragraph(_describe_drift(drifted_names, study, say), lead=say("Data drift.")),
        _drifted_features_table(drifted, study, say),
    )


def _describe_drift(feature_names: list[str], study: Study, say: Translator) -> str:
    columns = say.short_list(map(say.quote, feature_names))
    if study.profile_between == "period":
        return say(
            "The distribution of {columns} differs between the latest period and the earlier ones.", columns=columns
        )
    return say("The distribution of {columns} differs between the test data and the training data.", columns=columns)


def _drifted_features_table(drifted: dict[str, ColumnProfile], study: Study, say: Translator) -> ReportTable:
    """Return what each drifted feature held before and after, with its stability index."""
    if study.profile_between == "test":
        compared_columns = [Column(say("Training data")), Column(say("Test data"))]
    else:
        compared_columns = [Column(say("Earlier periods")), Column(say("Latest period"))]
    columns = [Column(say("Feature")), *compared_columns, Column(say("Population stability index"), "ratio")]
    rows = [
        Row([name, _summarise_contents(profile.before, say), _summarise_contents(profile.after, say), profile.psi])
        for name, profile in drifted.items()
    ]
    note = say(
        "The population stability index (PSI) measures how far a distribution has moved. "
        "It is 0 for no change, above 0.1 for a moderate change, and above 0.25 for a large one."
    )
    return ReportTable(say("Features that have drifted"), columns, rows, note, max_rows=_MAX_PRINTED_DRIFTED_FEATURES)


def _summarise_contents(contents: ColumnContents | None, say: Translator) -> str | None:
    """Return a column's commonest values, its median and its share of missing values, as far as it has them."""
    if contents is None:
        return None
    phrases = _format_value_shares(contents.commonest, say)[:_MAX_COMMON_VALUES]
    if contents.median is not None:
        phrases.append(say("median {value}", value=say.number(contents.median)))
    if contents.missing:
        phrases.append(say("{share} missing", share=say.share(contents.missing)))
    return "; ".join(phrases) or None


def _format_value_shares(shares: dict[str, float], say: Translator) -> list[str]:
    """Return each value with its share of the rows, such as "card (62%)"."""
    return [f"{one_line(say.display_name(value))} ({say.share(share, 0)})" for value, share in shares.items()]


def _all_features_table(profiles: dict[str, ColumnProfile], say: Translator) -> ReportTable:
    """Return the table that describes every feature. Its columns on drift are for the workbook."""
    columns = [
        Column(say("Feature")),
        Column(say("Type")),
        Column(say("Missing"), "share"),
        Column(say("At least"), "exact"),
        Column(say("Median value"), "exact"),
        Column(say("At most"), "exact"),
        Column(say("Most common values")),
        Column(say("Population stability index"), "ratio", is_printed=False),
        Column(say("Drifted"), is_printed=False),
    ]
    rows = []
    for name, profile in profiles.items():
        if profile.withheld:
            commonest = say("(not shown, since they could identify someone)")
        else:
            commonest = "; ".join(_format_value_shares(profile.commonest, say))
        cells: list[Value] = [
            name,
            say(_TYPE_NAMES[profile.type]),
            profile.missing,
            profile.low,
            profile.median,
            profile.high,
            commonest or None,
            profile.psi,
            say("Yes") if profile.moved else None,
        ]
        rows.append(Row(cells))
    note = say(
        "So that no row can be singled out, the limits may be wider than the true range, medians are rounded, "
        "and rare values are not listed."
    )
    return ReportTable(
        say("What each feature holds"),
        columns,
        rows,
        note,
        max_rows=_MAX_PRINTED_FEATURES,
        sheet_name=say("Every feature"),
    )


# Feature importance


def importance_section(study: Study, say: Translator) -> Section | None:
    """Return the section on how much the subject's cost rises when each feature is shuffled."""
    if not study.importance or not study.importance.features:
        return None
    importances = study.importance.features
    return make_section(
        say("Feature importance"),
        _importance_chart(importances, study, say),
        _importance_table(importances, say),
        partial_dependence_chart(study, say),
        partial_dependence_table(study, say),
    )


def _importance_chart(importances: dict[str, Estimate], study: Study, say: Translator) -> Chart:
    """Return a bar for each of the most important features. `importances` has the largest first."""
    top_features = list(importances)[:_MAX_IMPORTANCE_BARS]
    leading_feature = top_features[0]
    leading_importance = importances[leading_feature]
    digits = column_decimal_places("cost", [leading_importance], say)
    extra_costs = {say.display_name(feature): importances[feature].number for feature in top_features}
    bars = [Bar(label, cost, say.cost(cost, digits), SUBJECT_PEN.colour) for label, cost in extra_costs.items()]

    if leading_importance.number <= 0:
        message = N_("No single feature matters to the cost of {model}")
    elif leading_importance.is_proven or leading_importance.low is None:
        message = N_("{model} relies most on {feature}")
    else:
        message = N_("{model} seems to rely most on {feature}, but that could be due to chance")
    title = say(message, model=say.quoted_label(study.subject), feature=say.quote(leading_feature))
    omission = None
    if len(importances) > len(top_features):
        omission = say(
            "Only the {n} most important features are shown. There are more in {file}.",
            n=len(top_features),
            file=say.full_tables_file,
        )
    description = join_sentences(
        say("Each bar is a permutation importance: how much the cost rises when that feature’s values are shuffled."),
        say("It shows what the model relies on, and not what causes the outcome."),
        _describe_duplicates(top_features, study, say),
        say("It is measured on validation data.") if study.tuned_on == "development" else None,
        say("Amounts are in {scale}.", scale=say.development_money_unit),
        omission,
    )
    return Chart(title, BarChart(bars), description)


def _describe_duplicates(top_features: list[str], study: Study, say: Translator) -> str | None:
    """Return a warning on the most important set of near duplicates that has a bar, if there is one."""
    for duplicates in study.importance.duplicates if study.importance else ():
        if set(duplicates.features) & set(top_features):
            columns = say.short_list(map(say.quote, duplicates.features))
            return say("{columns} nearly duplicate each other, so their bars may understate them.", columns=columns)
    return None


def _importance_table(importances: dict[str, Estimate], say: Translator) -> ReportTable:
    """Return the workbook's table of the importance of each feature."""
    rows = [Row([feature, importance]) for feature, importance in importances.items()]
    columns = [Column(say("Feature")), Column(say("Rise in cost when shuffled"), "cost")]
    return ReportTable(say("Feature importance"), columns, rows, max_rows=0, unit=say.development_money_unit)
