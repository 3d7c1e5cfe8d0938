"""The section that compares the options, models and baselines alike, and gives the verdicts with their reasons."""

from report.language import N_, Translator, join_sentences
from report.render.charts.palette import assign_colours, subject_first_then_by_cost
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
)
from report.render.sections.common import all_metric_keys, subject_and_baseline, subject_and_baseline_names
from report.render.wording.assumptions import describe_reservations
from report.render.wording.metrics import METRICS, metric_column
from report.render.wording.reasons import describe_failed_checks, describe_unpriced_options, questions_and_answers
from report.results import Estimate, Study
from report.results.scale import cost_to_saving_steps

# These limits are judgements, which trade completeness for a short chapter.
_MAX_NAMED_TIES = 3
_MAX_PRINTED_COMPARISONS = 20
# Against one or two other options, the main table says as much as the table of comparisons.
_MIN_PRINTED_COMPARISONS = 3


def options_section(study: Study, say: Translator) -> Section | None:
    """Return the section that answers the study's questions and tabulates every option's cost and metrics."""
    answers = []
    if not _check_has_failed(study):
        pairs = say.presenter.opening_questions(study, say) + questions_and_answers(study, say)
        answers = [Paragraph(answer, question) for question, answer in pairs]
    remarks = say.user_text(study.remarks).strip()
    return make_section(
        say("The options side by side"),
        failed_check_warning(study, say),
        *answers,
        make_paragraph(
            _describe_model_selection(study, say),
            describe_unpriced_options(say),
            *describe_reservations(study, say, option_names=study.options),
            say.presenter.comparison_remark(study, say),
        ),
        Paragraph(remarks, say("The author’s remarks."), "quote") if remarks else None,
        _main_table(study, say),
        _profit_table(study, say),
        _headline_derivation_table(study, say),
        _comparisons_table(study, say),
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
    """Return the ids of the models and then of the baselines. In each, the subject leads and the rest go by cost."""
    return subject_first_then_by_cost(study, list(study.models)) + subject_first_then_by_cost(
        study, list(study.baselines)
    )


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
            "{chosen} was the cheapest before the test, but the test proves {model} cheaper. So that is judged in its "
            "place, with a wider range ({level} instead of 95%) to allow for the hindsight.",
            chosen=say.quoted_label(verdict.replaces),
            **placeholders,
        )
    elif verdict.outer_models:  # Nested cross-validation chose a model in each outer fold.
        selection = say(
            "{model} is the pick of {models} models on all the data. The verdict rests on making that choice afresh "
            "for each part of the data, without seeing it, so its saving may differ from that of any one model.",
            **placeholders,
        )
    elif not study.rows.development:
        selection = say(
            "{model} was picked from {models} models with hindsight, on the same data that tests it. "
            "To allow for that, the verdict uses a wider range ({level} instead of 95%).",
            **placeholders,
        )
    else:
        selection = say(
            "{model} was the cheapest of {models} models on the development data, before the test.", **placeholders
        )
    if not verdict.tied:
        return selection
    tied_models = say.quoted_labels(verdict.tied, max_items=_MAX_NAMED_TIES)
    return join_sentences(selection, say("The test cannot tell it apart from {others}.", others=tied_models))


def _main_table(study: Study, say: Translator) -> ReportTable:
    """Return every option's headline metrics, its cost, and its saving against the cheapest baseline."""
    subject, baseline = subject_and_baseline(study)
    metric_keys = (*say.task.headline_metrics, "cost")
    has_running_costs = any(option.running_cost for option in study.options.values())

    columns = [Column(say("Option")), Column(say("Role"))]
    columns += [metric_column(key, say) for key in metric_keys]
    columns.append(metric_column("saving", say, interval=True))
    if has_running_costs:
        columns.append(Column(say("Running cost"), "cost"))

    colours = assign_colours(study)
    rows = []
    for name in options_in_display_order(study):
        option = study.options[name]
        cells: list[Value] = [say.label(name), _role_name(name, study, say)]
        cells += [option.test.get(key) for key in metric_keys]
        cells.append(None if name == baseline else option.savings.get(baseline))
        if has_running_costs:
            cells.append(option.running_cost)
        rows.append(Row(cells, colours[name], strong=name == subject))

    note = _main_table_note(study, say, has_running_costs=has_running_costs)
    return ReportTable(say("Cost and quality of each option"), columns, rows, note, max_rows=len(rows))


def _role_name(name: str, study: Study, say: Translator) -> str:
    if name == study.incumbent_id:
        return say("In use")
    return say("Model") if name in study.models else say("Baseline")


def _main_table_note(study: Study, say: Translator, *, has_running_costs: bool) -> str:
    subject, baseline = subject_and_baseline(study)
    sentences = []
    if study.subject_verdict.outcome != "adopt":
        sentences.append(say("The verdict claims no saving for {model}.", model=say.quoted_label(subject)))
    sentences.append(
        say(
            "Savings are against {baseline}, the cheapest baseline. "
            "A negative saving is a loss, and one whose range includes zero is not proven.",
            baseline=say.quoted_label(baseline),
        )
    )
    if has_running_costs:
        sentences.append(say("Costs and savings are before running costs, which the verdict also counts."))
    over_limit = [name for name, option in study.options.items() if not option.within_limits]
    if over_limit:
        sentences.append(say("Over a capacity limit: {options}.", options=say.quoted_labels(over_limit)))
    random_options = [name for name, option in study.options.items() if option.expected]
    if random_options:
        sentences.append(
            say(
                "At expected cost, because cases are picked at random: {options}.",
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
        Column(say("Spend"), "cost"),
        Column(say("Return"), "cost"),
        Column(say("Net gain"), "cost", show_interval=True),
    ]
    return ReportTable(say("Net gain over doing nothing"), columns, rows)


def _headline_derivation_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the steps from the two options' costs to the headline saving, with a column for each scale.

    The scales are the test rows and, with a volume, that volume and a year. With neither a volume nor running costs,
    the headline is simply the saving on the test rows, and there is no table.
    """
    verdict = study.deciding_verdict
    volume = study.assumptions.volume
    if verdict.model is None or verdict.saving.value is None or not (volume or verdict.payback):
        return None
    # Each scale has the baseline's cost, the model's cost, the saving, the extra running costs and the net saving.
    amounts_by_scale = cost_to_saving_steps(study, verdict, study.headline_baseline)
    step_titles = _derivation_step_titles(verdict.model, study, say)
    rows = []
    for step, step_title in enumerate(step_titles):
        is_an_options_cost = step < 2
        sign = -1 if study.has_negative_cost and is_an_options_cost else 1  # An income is a negative cost.
        cells = [sign * amounts[step] for amounts in amounts_by_scale.values()]
        rows.append(Row([step_title, *cells], strong=step == len(step_titles) - 1))

    scale_titles = {
        "test": say("On the {cases} tested", cases=say.row_count(study.rows.n_test_cases)),
        "year": say("A year"),
    }
    note = ""
    if volume:
        scale_titles[volume.per] = say.per_period(say.row_count(volume.count), volume.per)
        note = say("The decision page rounds to what the likely range supports.")
    columns = [Column(say("Step"))]
    columns += [Column(scale_titles[scale], "price") for scale in amounts_by_scale]
    return ReportTable(say("From the test to the headline"), columns, rows, note)


def _derivation_step_titles(model: str, study: Study, say: Translator) -> list[str]:
    verdict = study.deciding_verdict
    baseline = study.headline_baseline
    message = N_("Net income of {option}") if study.has_negative_cost else N_("Cost of {option}")
    titles = [
        say(message, option=say.quoted_label(baseline)),
        say(message, option=say.quoted_label(model)),
        say("Saving"),
    ]
    # The extra running costs are known only against the verdict's own baseline.
    if verdict.payback and baseline == verdict.against:
        titles += [say("Extra running costs"), say("Saving after running costs")]
    return titles


def _comparisons_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the subject's saving against each baseline and then each other model, with what that saving shows."""
    savings = dict(study.options[study.subject].savings)
    for name, comparison in study.comparisons.items():
        savings[name] = comparison.saving
    colours = assign_colours(study)
    baselines_first = sorted(options_in_display_order(study), key=lambda name: name in study.models)
    rows = [
        Row([say.label(name), savings[name], _comparison_outcome(savings[name], name, study, say)], colours[name])
        for name in baselines_first
        if name in savings and name != study.subject
    ]
    if not rows:
        return None
    columns = [Column(say("Against")), metric_column("saving", say, interval=True), Column(say("Outcome"))]
    title = say("How {model} compares with each other option", model=say.quoted_label(study.subject))
    max_rows = _MAX_PRINTED_COMPARISONS if len(rows) >= _MIN_PRINTED_COMPARISONS else 0
    return ReportTable(title, columns, rows, max_rows=max_rows, sheet_name=say("Comparisons"))


def _comparison_outcome(saving: Estimate, rival_name: str, study: Study, say: Translator) -> str:
    """Return in a few words what the subject's saving against another option shows."""
    if _check_has_failed(study):
        return say("Not to be trusted")
    if saving.low is None or saving.high is None:
        return say("Too little data to tell")
    subject = study.options[study.subject]
    rival = study.options[rival_name]
    cheaper_option = subject if saving.number > 0 else rival
    if not cheaper_option.within_limits:
        return say("Not comparable: over a limit")
    # A forecast's built-in baseline needs no proof to lose if it costs this many times as much as the model.
    cost_ratio = study.forecast.far if study.forecast else None
    if cost_ratio and saving.low <= 0 and rival_name in study.subject_verdict.beaten_by_cost:
        return say("Counts as beaten: costs over {n} times as much", n=say.exact(cost_ratio))
    running_costs_differ = subject.running_cost != rival.running_cost
    return _interval_outcome(saving.low, saving.high, say, running_costs_differ=running_costs_differ)


def _interval_outcome(low: float, high: float, say: Translator, *, running_costs_differ: bool) -> str:
    """Return the words for a saving whose interval lies above zero, below zero or across it."""
    if low > 0:
        return say("Cheaper before running costs") if running_costs_differ else say("Clearly cheaper")
    if high < 0:
        return say("Dearer before running costs") if running_costs_differ else say("Clearly dearer")
    return say("Tied before running costs") if running_costs_differ else say("Tied")


def _metric_guide_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the question that each metric answers, with its value for the subject and for the baseline."""
    subject, baseline = subject_and_baseline(study)
    subject_metrics = study.options[subject].test
    baseline_metrics = study.options[baseline].test
    # With two classes, the F1 of the positive class is enough.
    omitted_keys = ("macro_f1", "weighted_f1") if len(study.classes) == 2 else ()
    rows = []
    for key, metric in METRICS.items():
        if metric.question and key in subject_metrics and key not in omitted_keys:
            subject_cell = ValueWithNotation(subject_metrics[key], metric.style)
            baseline_cell = ValueWithNotation(baseline_metrics.get(key), metric.style)
            rows.append(Row([say(metric.name), say(metric.question), subject_cell, baseline_cell]))
    if not rows:
        return None
    columns = [
        Column(say("Metric")),
        Column(say("The question that it answers")),
        Column(say("Model"), "number", show_interval=True),
        Column(say("Baseline"), "number"),
    ]
    notes = [say("The model is {model} and the baseline is {baseline}.", **subject_and_baseline_names(study, say))]
    if "review" in study.assumptions.costs:
        notes.append(say("Reviewed {units} count as flagged."))
    target_unit = say.user_text(study.target_unit)
    if target_unit:
        notes.append(say("Errors are in {target_unit}.", target_unit=target_unit))
    return ReportTable(say("What each metric says"), columns, rows, join_sentences(*notes))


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
        metrics = [option.test.get(key) for key in metric_keys]
        savings = [option.savings.get(baseline) for baseline in study.baselines]
        rows.append(Row([say.label(name), *metrics, *savings]))
    return ReportTable(say("All test figures"), columns, rows, max_rows=0)
