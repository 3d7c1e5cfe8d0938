"""The section that compares the options, models and baselines alike, and gives the verdicts with their reasons."""

from report.language import Translator, join_sentences
from report.predictions import RETUNED
from report.render.charts.palette import assign_colours
from report.render.parts import (
    Column,
    Paragraph,
    ReportTable,
    Row,
    Section,
    Value,
    ValueWithNotation,
    make_paragraph,
    make_section,
    numeric_value,
)
from report.render.sections.common import all_metric_keys, subject_and_baseline, subject_and_baseline_names
from report.render.sections.folds import cross_validation_tables
from report.render.sections.savings import headline_derivation_table, savings_tables
from report.render.wording.assumptions import describe_reservations
from report.render.wording.confidence import stricter_levels
from report.render.wording.metrics import METRICS, metric_column, metric_name
from report.render.wording.reasons import describe_failed_checks, describe_unpriced_options, questions_and_answers
from report.results import Estimate, Metrics, Option, Study

# A judgement of how many names a sentence can hold.
_MAX_NAMED_TIES = 3


def options_section(study: Study, say: Translator) -> Section | None:
    """Return the section that answers the study's questions and tabulates every option's cost and metrics."""
    answers = []
    if not _check_has_failed(study):
        pairs = say.presenter.opening_questions(study, say) + questions_and_answers(study, say)
        answers = [Paragraph(answer, question) for question, answer in pairs]
    remarks = say.user_text(study.remarks).strip()
    return make_section(
        say("Comparing the models and baselines"),
        failed_check_warning(study, say),
        *answers,
        make_paragraph(_describe_model_selection(study, say), describe_unpriced_options(say)),
        make_paragraph(*describe_reservations(study, say, option_names=study.options)),
        make_paragraph(say.presenter.comparison_remark(study, say)),
        Paragraph(remarks, say("The author’s remarks."), "quote") if remarks else None,
        _main_table(study, say),
        _profit_table(study, say),
        *savings_tables(study, say),
        headline_derivation_table(study, say),
        *cross_validation_tables(study, say),
        _metric_guide_table(study, say),
        _all_metrics_table(study, say),
    )


def failed_check_warning(study: Study, say: Translator) -> Paragraph | None:
    """Return the warning that a chapter's figures cannot be trusted, if a check has failed."""
    if not _check_has_failed(study):
        return None
    lead = say("The figures in this chapter cannot be trusted.")
    return Paragraph(describe_failed_checks(study, say), lead, "failed")


def _check_has_failed(study: Study) -> bool:
    return study.advice.action == "mend"


def options_in_display_order(study: Study) -> list[str]:
    """Return the ids of the models and then of the baselines, each from the cheapest, running costs included.

    The judged model comes first even if another was cheaper in the test.
    """
    options = study.options
    return sorted(
        options,
        key=lambda name: (name not in study.models, name != study.verdict.model, _total_cost(options[name])),
    )


def _total_cost(option: Option) -> float:
    """Return the cost of an option's decisions plus its running costs, by which the verdict ranks the baselines."""
    return (numeric_value(option.test["cost"]) or 0) + option.running_cost


def _describe_model_selection(study: Study, say: Translator) -> str | None:
    """Return how the judged model was picked from several, and which others the test cannot tell it from."""
    verdict = study.verdict
    if verdict.model is None or len(study.models) < 2:
        return None
    placeholders = {
        "model": say.quoted_label(verdict.model),
        "models": say.count(len(study.models)),
        "level": say.share(verdict.level),
    }
    if verdict.replaces:
        selection = say(
            "{chosen} did best on the validation folds, but the test proves that {model} does better, so the verdict "
            "is about {model}. Picking a model after seeing the test flatters it. To allow for that, its intervals "
            "use a confidence level of {level} instead of 95%.",
            chosen=say.quoted_label(verdict.replaces),
            **placeholders,
        )
    elif verdict.outer_models:
        selection = say(
            "{model} did best of the {models} models on all the data. So that this choice does not flatter it, the "
            "verdict tests on each fold the model that did best on the other folds. The saving may therefore differ "
            "from that of any one model.",
            **placeholders,
        )
        if verdict.level in stricter_levels(study) and not study.repeated_looks:
            stricter = say(
                "A lucky model can still lead in every fold, so the intervals use a confidence level of {level} "
                "instead of 95%.",
                **placeholders,
            )
            selection = join_sentences(selection, stricter)
    elif not study.rows.development:
        selection = say(
            "{model} did best of the {models} models on the test data. Picking a model after seeing the test flatters "
            "it. To allow for that, its intervals use a confidence level of {level} instead of 95%.",
            **placeholders,
        )
    else:
        selection = say(
            "{model} was chosen before the test, because it did best of the {models} models on the validation folds.",
            **placeholders,
        )
    if not verdict.tied:
        return selection
    tied_models = say.quoted_labels(verdict.tied, max_items=_MAX_NAMED_TIES)
    too_close = say("There is too little test data to tell whether it is better than {others}.", others=tied_models)
    return join_sentences(selection, too_close)


def _main_table(study: Study, say: Translator) -> ReportTable:
    """Return every option's headline metrics and its cost, with a few words on each built-in baseline."""
    metric_keys = (*say.task.headline_metrics, *study.own_metrics, "cost")
    has_running_costs = any(option.running_cost for option in study.options.values())

    columns = [Column(say("Option")), Column(say("Role"))]
    columns += [metric_column(key, say) for key in metric_keys]
    if has_running_costs:
        columns.append(Column(say("Running cost"), "cost", is_printed=False))
        columns.append(Column(say("With running costs"), "cost", income_title=say("After running costs")))

    colours = assign_colours(study)
    rows = []
    for name in options_in_display_order(study):
        option = study.options[name]
        metrics = _test_metrics(name, study)
        cells: list[Value] = [say.label(name), _role_name(name, study, say)]
        cells += [metrics.get(key) for key in metric_keys]
        if has_running_costs:
            cells += [option.running_cost, _total_cost(option)]
        rows.append(Row(cells, colours[name], strong=name == study.subject, subtitle=say.explanation(name)))
    title = say("Metrics and cost of each option on the test data")
    return ReportTable(title, columns, rows, _main_table_note(study, say), max_rows=len(rows))


def _test_metrics(name: str, study: Study) -> Metrics:
    """Return an option's test metrics. The retuned incumbent has the incumbent's scores, and so their metrics."""
    metrics = study.options[name].test
    if name != RETUNED or study.incumbent_id not in study.options:
        return metrics
    incumbent_metrics = study.options[study.incumbent_id].test
    needs_scores = [
        key for key, value in metrics.items() if isinstance(value, Estimate) and value.reason == "no_scores"
    ]
    return metrics | {key: incumbent_metrics[key] for key in needs_scores if key in incumbent_metrics}


def _role_name(name: str, study: Study, say: Translator) -> str:
    if name == study.incumbent_id:
        return say("Incumbent")
    return say("Model") if name in study.models else say("Baseline")


def _main_table_note(study: Study, say: Translator) -> str:
    sentences = [say("A baseline is an option that a model has to beat.")]
    if study.incumbent_id:
        sentences.append(say("The incumbent is the baseline that is in use today."))
    for name, metric in study.own_metrics.items():
        if metric.needs == "scores":
            sentences.append(say("{metric} is the author’s own metric of the scores.", metric=say.quote(name)))
        else:
            sentences.append(say("{metric} is the author’s own metric of the decisions.", metric=say.quote(name)))
    over_limit = [name for name, option in study.options.items() if not option.within_limits]
    if over_limit:
        sentences.append(
            say.plural(
                "{options} exceeds a capacity limit, and its figures include the work beyond it.",
                "{options} exceed a capacity limit, and their figures include the work beyond it.",
                len(over_limit),
                options=say.quoted_labels(over_limit),
            )
        )
    random_options = [name for name, option in study.options.items() if option.expected]
    if random_options:
        sentences.append(
            say.plural(
                "{options} picks some {units} at random, so its figures are averages over all such picks.",
                "{options} pick some {units} at random, so their figures are averages over all such picks.",
                len(random_options),
                options=say.quoted_labels(random_options),
            )
        )
    return join_sentences(*sentences)


def _profit_table(study: Study, say: Translator) -> ReportTable | None:
    """Return what each option spends, gets back and gains over doing nothing, if the config asks for profits."""
    if study.present != "profit":
        return None
    colours = assign_colours(study)
    rows = []
    for name in options_in_display_order(study):
        profit = study.options[name].profit
        if profit:
            cells: list[Value] = [say.label(name), profit.spend, profit.returned, profit.gain]
            rows.append(Row(cells, colours[name], strong=name == study.subject))
    if not rows:
        return None
    columns = [
        Column(say("Option")),
        Column(say("Spent"), "cost"),
        Column(say("Recovered"), "cost"),
        Column(say("Net gain"), "cost", show_interval=True),
    ]
    note = say(
        "An option spends money on reviews and actions. It recovers the losses that they avoid, and any income that "
        "they bring. Running costs are not included."
    )
    return ReportTable(say("Net gain over doing nothing"), columns, rows, note, max_rows=len(rows))


def _metric_guide_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the question that each metric answers, with its value for the subject and for the baseline."""
    subject, baseline = subject_and_baseline(study)
    subject_metrics = _test_metrics(subject, study)
    baseline_metrics = _test_metrics(baseline, study)
    # With two classes, the classification report has these.
    omitted_keys = ("macro_f1", "weighted_f1") if len(study.classes) == 2 else ()
    rows = []
    for key, metric in METRICS.items():
        if metric.question and key in subject_metrics and key not in omitted_keys:
            subject_cell = ValueWithNotation(subject_metrics[key], metric.style)
            baseline_cell = ValueWithNotation(baseline_metrics.get(key), metric.style)
            rows.append(Row([metric_name(key, say), say(metric.question), subject_cell, baseline_cell]))
    if not rows:
        return None
    columns = [
        Column(say("Metric")),
        Column(say("The question that it answers")),
        Column(_role_name(subject, study, say), "number", show_interval=True),
        Column(say("Baseline"), "number"),
    ]
    title = say("Test metrics of {model} and of the baseline {baseline}", **subject_and_baseline_names(study, say))
    note = _metric_guide_note(study, say)
    return ReportTable(title, columns, rows, note, max_rows=len(rows), sheet_name=say("Test metrics explained"))


def _metric_guide_note(study: Study, say: Translator) -> str:
    sentences = []
    if say.task.predicts_classes and say.task.flags_rows:
        sentences.append(say("The positives are the {positives}, and the negatives are all other {units}."))
        if "review" in study.assumptions.costs:
            sentences.append(say("{Units} that are sent to review count as flagged."))
    elif say.task.predicts_classes:
        sentences.append(say("The AUC takes each class in turn as the positive one, and is the mean over the classes."))
    target_unit = say.user_text(study.target_unit)
    if target_unit:
        sentences.append(say("Errors are in {target_unit}.", target_unit=target_unit))
    return join_sentences(*sentences)


def _all_metrics_table(study: Study, say: Translator) -> ReportTable:
    """Return the workbook's table of every option's test metrics, and of its saving against each baseline."""
    metric_keys = all_metric_keys(option.test for option in study.options.values())
    columns = [Column(say("Option"))]
    columns += [metric_column(key, say) for key in metric_keys]
    columns += [
        Column(say("Saving against {baseline}", baseline=say.quoted_label(name)), "cost") for name in study.baselines
    ]
    rows = []
    for name in options_in_display_order(study):
        option = study.options[name]
        test_metrics = _test_metrics(name, study)
        metrics = [test_metrics.get(key) for key in metric_keys]
        savings = [option.savings.get(baseline) for baseline in study.baselines]
        rows.append(Row([say.label(name), *metrics, *savings]))
    note = say("Savings are before running costs.")
    return ReportTable(say("All test figures"), columns, rows, note, max_rows=0)
