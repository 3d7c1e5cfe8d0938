"""The section that describes the method as it was applied: the data, its split, the choices and the verdict's rule.

The results' "development" rows are what the documents call the training data, which includes the validation folds.
This module only describes the statistical methods; docs/method/index.md explains them.
"""

from collections.abc import Iterator

from report.checks.costs import DROPPED_ROWS_SENTENCES
from report.language import N_, Translator, join_sentences
from report.render.parts import Facts, Section, make_section
from report.render.sections.method_tables import (
    all_folds_table,
    cost_matrix_table,
    costs_table,
    option_definitions_table,
)
from report.render.wording.assumptions import INCOMPLETE_PERIOD_NOTE, describe_assumptions
from report.render.wording.split_evidence import describe_evidence, evidence_that_changed_study
from report.render.wording.time_to_event import describe_censoring_method
from report.render.wording.waiting import format_event_duration
from report.results import Study, TimeSpan

_SPLIT_SENTENCES = {
    "stratified": N_("The test data was drawn at random, stratified so that each class keeps its share."),
    "shuffled": N_("The test data was drawn at random."),
    "group": N_("The test data was drawn at random by {group}, so that no group is in both training and test data."),
    "time": N_(
        "The data was split by {time}: the latest part is the test data, and the training data comes before it."
    ),
    "group_and_time": N_(
        "The data was split by {time}: the latest part is the test data, and the training data comes before it. "
        "No value of {group} is in both."
    ),
    "expression": N_("The test data is the rows that meet the condition {expression}."),
    "all": N_("All the data is test data."),
    "cross": N_(
        "All the data is test data. It was divided at random into folds, and each fold was tested with the choices "
        "that were made on the others (cross-validation)."
    ),
    "windows": N_(
        "The forecasts were backtested on rolling windows, each forecast only from the data before it. "
        "The latest windows are the test data."
    ),
}
_INTERVAL_SENTENCES = {
    "cells": N_(
        "Its confidence interval comes from counting how often each outcome meets each pair of decisions, "
        "and from how far those shares could differ in new data (a Dirichlet posterior)."
    ),
    "rows": N_("Its confidence interval comes from how much that difference varies between {units}."),
    "groups": N_(
        "Its confidence interval allows for {units} of the same group being alike. It does so by a jackknife, which "
        "leaves out one group at a time to see how much the saving changes."
    ),
    "windows": N_(
        "Its confidence interval comes from how much the saving varies between test windows (Student’s t), "
        "and needs at least three windows."
    ),
}
_SIGN_FLIP_SENTENCE = N_(
    "Its confidence interval comes from how much the saving varies between test windows, and needs at least three "
    "windows. It is based on a sign-flip permutation test, which asks how often the saving would look as large if each "
    "window’s gain could just as well have been a loss. If the windows overlap or are few, Student’s t is used instead."
)
# A judgement: a longer list would swamp its paragraph, and the workbook has every feature.
_MAX_LISTED_FEATURES = 12


def method_section(study: Study, say: Translator) -> Section | None:
    """Return the section on the method and the assumptions, with tables of the options, the costs and the folds."""
    return make_section(
        say("Method"),
        _method_facts(study, say),
        option_definitions_table(study, say),
        costs_table(study, say),
        cost_matrix_table(study, say),
        all_folds_table(study, say),
    )


def _method_facts(study: Study, say: Translator) -> Facts:
    """Return the method as a list of terms, each with its text. A step with nothing to say is left out."""
    steps = [
        (say("Data"), _describe_data(study, say)),
        (say("Time to the event"), join_sentences(*describe_censoring_method(study, say))),
        (say("Rows left out"), join_sentences(*_excluded_row_sentences(study, say))),
        (say("Columns"), join_sentences(*_column_sentences(study, say))),
        (say("Train–test split"), join_sentences(*_split_sentences(study, say))),
        *say.presenter.method_entries(study, say),
        (say("Model selection"), _describe_choices(study, say)),
        (say("Verdict"), join_sentences(*_verdict_rule_sentences(study, say))),
    ]
    entries = [(term, text) for term, text in steps if text]
    entries.append((say("Assumptions"), describe_assumptions(study, say)))
    return Facts(entries)


def _describe_data(study: Study, say: Translator) -> str:
    """Return how many rows there are, what a row stands for, the dates that they cover, and the share of positives."""
    method = study.method
    sentences = [*_row_count_sentences(study, say), *_row_meaning_sentences(study, say)]
    if method.development_span:
        sentences.append(say("The training data covers {span}.", span=_format_span(method.development_span, say)))
    if method.test_span:
        sentences.append(say("The test data covers {span}.", span=_format_span(method.test_span, say)))
    # With an assumed prevalence the rate is that assumption, which is stated with the others.
    if study.positive_rate and study.assumptions.prevalence is None:
        share = say.share(study.positive_rate)
        sentences.append(say("In the test data, the share of {positives} is {share}.", share=share))
    return join_sentences(*sentences)


def _format_span(span: TimeSpan, say: Translator) -> str:
    """Return a range of dates or, where time is a number, a range such as "periods 1 – 65"."""
    text = say.span(span)
    return text if isinstance(span.first, str) else say("periods {span}", span=text)


def _row_count_sentences(study: Study, say: Translator) -> Iterator[str]:
    row_counts = study.rows
    if row_counts.sampled:
        yield say(
            "The table has {total}, so a sample was used. It favours rare classes and costly rows, and is weighted "
            "to undo that. The confidence intervals allow for the sampling.",
            total=say.row_count(row_counts.total),
        )
    n_used = row_counts.sampled or row_counts.total
    if row_counts.test == n_used or (row_counts.censored and not row_counts.development):
        yield say("The study uses {total}.", total=say.row_count(n_used))
    elif row_counts.censored and not row_counts.counted:
        yield say(
            "The study uses {total}. Of those with a known outcome, {development} are training data and {test} are "
            "test data.",
            total=say.row_count(n_used),
            development=say.count(row_counts.development),
            test=say.count(row_counts.test),
        )
    else:
        yield say(
            "The study uses {total}: {development} as training data and {test} as test data.",
            total=say.row_count(n_used),
            development=say.count(row_counts.development),
            test=say.count(row_counts.test),
        )


def _row_meaning_sentences(study: Study, say: Translator) -> Iterator[str]:
    """Yield a sentence for each way in which a case differs from a row of the table: weighted, counted or combined."""
    row_counts = study.rows
    method = study.method
    if method.weight:
        yield say(
            "Each row is weighted by {weight}, so the test data stands for {cases}. "
            "The confidence intervals depend on the number of rows, and not on that total.",
            weight=say.quote(method.weight),
            cases=say.row_count(row_counts.n_test_cases),
        )
    if row_counts.counted:
        yield say("Each row of the table has a count, and is treated as that many identical {units}.")
    if method.case:
        yield say(
            "The table has {n} rows, and those with the same {columns} were combined into one {unit}.",
            n=say.count(row_counts.combined or 0),
            columns=say.short_list(map(say.quote, method.case)),
        )
    if method.events:
        yield say(
            "The table has {n} rows. Each run of positive rows counts as one event, and the rows between events are "
            "cut into stretches of {every}. An event or a stretch gets the highest score among its rows.",
            n=say.count(row_counts.combined or 0),
            every=format_event_duration(method.events.every, method.events, say),
        )


def _excluded_row_sentences(study: Study, say: Translator) -> Iterator[str]:
    """Yield a sentence for each reason why rows were left out, with their number."""
    row_counts = study.rows
    row_filter = study.method.where
    if row_filter:
        yield say(
            "Rows that do not meet the condition {where}: {n}.",
            where=say.quote(row_filter),
            n=say.count(row_counts.filtered),
        )
    for missing_field, n_dropped in row_counts.dropped_for.items():
        if n_dropped:
            yield say(DROPPED_ROWS_SENTENCES[missing_field], n=say.count(n_dropped))
    if row_counts.pending:
        yield _describe_pending_rows(study, say)
    if row_counts.set_aside:
        yield say(
            "Rows set aside to keep the training data apart from the test data: {n}.", n=say.count(row_counts.set_aside)
        )
    if row_counts.outside_horizon:
        yield say(
            "Forecasts that look beyond the horizon, or less far ahead than the lead time: {n}.",
            n=say.count(row_counts.outside_horizon),
        )
    if row_counts.unused_cutoffs:
        yield say("Forecasts made before the first window: {n}.", n=say.count(row_counts.unused_cutoffs))
    if row_counts.blank:
        yield say("Empty lines: {n}.", n=say.count(row_counts.blank))


def _describe_pending_rows(study: Study, say: Translator) -> str:
    """Return why the newest rows were left out: their outcome is not known yet, or their period is incomplete."""
    method = study.method
    if method.split == "windows":
        return say(INCOMPLETE_PERIOD_NOTE)
    if method.label_delay:
        message = N_("Rows from the last {days} days, whose outcome may not be known yet: {n}.")
    elif method.time_to_event:
        message = N_("Rows that are too recent to have been followed for the whole time: {n}.")
    else:
        message = N_("Rows that are later than the last known outcome: {n}.")
    return say(message, days=say.number(method.label_delay or 0), n=say.count(study.rows.pending))


def _column_sentences(study: Study, say: Translator) -> Iterator[str]:
    """Yield sentences on the target, the features, and the columns that were left out or cleaned."""
    method = study.method
    yield say("The target, which is the column to predict, is {target}.", target=say.quote(study.target))
    if method.features:
        features = say.short_list(map(say.quote, method.features), max_items=_MAX_LISTED_FEATURES)
        yield say("The features for the models trained here are {features}.", features=features)
    if method.identifiers:
        yield say(
            "Columns that look like identifiers were not used as features: {columns}.",
            columns=say.short_list(map(say.quote, method.identifiers)),
        )
    if method.infinite:
        counts = [f"{say.quote(column)} ({say.count(n_infinite)})" for column, n_infinite in method.infinite.items()]
        yield say("Infinite values were treated as missing in {columns}.", columns=say.short_list(counts))


def _split_sentences(study: Study, say: Translator) -> Iterator[str]:
    """Yield sentences on how the test rows were picked and kept apart from the development rows."""
    method = study.method
    yield say(
        _SPLIT_SENTENCES[method.split],
        group=say.quote(method.group or ""),
        time=say.quote(method.time or ""),
        expression=say.quote(method.expression or ""),
    )
    if method.folds_by_group:
        yield say("{Units} with the same {group} were kept in the same fold.", group=say.quote(method.group or ""))
    if method.copies:
        yield say("Rows with identical features were kept on the same side of the split.")
    for column in _cluster_columns_outside_split(study):
        yield say(
            "The confidence intervals allow for {units} with the same value of {column} being alike.",
            column=say.quote(column),
        )
    if method.found:
        inferred_keys = say.join_list(f"validation.{key}" for key in method.found)
        yield say("The configuration does not set {keys}, so that was inferred from the table.", keys=inferred_keys)
    for evidence in evidence_that_changed_study(method):
        yield describe_evidence(evidence, say)
    if method.test_groups and method.group:
        yield say.plural(
            "{Units} with the same {group} form a group, and the test data has {n} such group.",
            "{Units} with the same {group} form a group, and the test data has {n} such groups.",
            method.test_groups,
            group=say.quote(method.group),
        )
    elif method.test_groups:
        yield say.plural(
            "The test data has {n} group of related rows.",
            "The test data has {n} groups of related rows.",
            method.test_groups,
        )
    if method.gap:
        yield say(
            "A gap of {gap} is left before each split, in days or in the units of the time column.",
            gap=say.number(method.gap),
        )


def _cluster_columns_outside_split(study: Study) -> list[str]:
    """Return the group and time columns that the intervals allow for, although the split does not go by them."""
    method = study.method
    if method.split == "windows":
        return []
    columns = []
    if method.group and not method.splits_by("group"):
        columns.append(method.group)
    if method.time and study.runs_of_time and not method.splits_by("time"):
        columns.append(method.time)
    return columns


def _describe_choices(study: Study, say: Translator) -> str:
    """Return how the models were fitted, and how they and their policies were chosen."""
    method = study.method
    if not study.rows.development and method.split != "cross":
        return say("There is no training data, so no model or threshold was tuned.")
    sentences = [_describe_cross_validation(study, say)]
    if method.repeats > 1:
        sentences.append(say("The cross-validation was repeated {n} times, with different folds.", n=method.repeats))
    if method.split == "cross":
        sentences.append(
            say(
                "Each fold was tested with the model and the decision rules that cost least on the other folds. "
                "Those to deploy were then chosen in the same way on all the data."
            )
        )
    else:
        sentences.append(
            say("Models and their decision rules were chosen for the lowest cost, without seeing the test outcomes.")
        )
    sentences.append(say.presenter.tuning_remark(study, say))
    return join_sentences(*sentences)


def _describe_cross_validation(study: Study, say: Translator) -> str | None:
    """Return how the models were fitted in folds, or None if none was."""
    method = study.method
    fits_a_model = any(option.source == "estimator" for option in study.options.values())
    if not fits_a_model or method.split == "windows":
        return None
    if method.leave_one_out:
        return say("Models were compared by leave-one-out cross-validation on the training data.")
    if not method.folds:
        return None
    folds_sentence = say(
        "All models went through the same {folds}-fold cross-validation, with preprocessing fitted inside each fold.",
        folds=method.folds,
    )
    if method.split == "cross":  # The folds are the test, so no refitted model is tested.
        return folds_sentence
    return join_sentences(folds_sentence, say("They were then refitted on all the training data for the test."))


def _verdict_rule_sentences(study: Study, say: Translator) -> Iterator[str]:
    """Yield sentences on how the interval of a saving is computed, and what it must show for a model to be adopted."""
    yield say("A saving is the difference between the costs of two options on the same {units}.")
    if study.method.interval == "windows" and study.methods.intervals == "sign_flip":
        yield say(_SIGN_FLIP_SENTENCE)
    else:
        yield say(_INTERVAL_SENTENCES[study.method.interval])
    if study.method.cross_fit_stretch > 1:
        yield say(
            "The rows of each fold also train the models that are tested on the others. To allow for that, the "
            "interval of a saving is made {factor} times as wide if either option was fitted here (the correction of "
            "Nadeau and Bengio).",
            factor=say.number(study.method.cross_fit_stretch),
        )
    if study.runs_of_time:
        yield say(
            "One event can affect many {units} at the same time, so the interval also covers the variation between "
            "{n} consecutive blocks of time.",
            n=study.runs_of_time,
        )
    if any(over_time.next_period for over_time in study.deciding_verdict.over_time.values()):
        yield say("The saving differs between periods, so the interval also covers what the next period may bring.")
    if study.forecast and study.forecast.far:
        yield say(
            "A model is adopted only if the whole interval is above zero against every baseline, except those that "
            "cost so much more that they count as beaten."
        )
    else:
        yield say("A model is adopted only if the whole interval is above zero against every baseline.")
    if study.repeated_looks:
        yield say(
            "This comparison is repeated as new data arrives, and each repeat could give a false result by chance. "
            "So a new model or threshold needs 99% confidence instead of 95%."
        )
