"""The tables of savings: what each judged option saves against the others, and how the headline follows from that.

Every saving here is after running costs. `report.render.wording` defines *decline* and *safety margin*.
"""

from datetime import date

from report.language import N_, Translator, join_sentences
from report.render.charts.palette import assign_colours
from report.render.parts import Column, ReportTable, Row, Value, numeric_value
from report.render.wording.metrics import metric_name
from report.render.wording.reasons import saving_is_income
from report.render.wording.verdict import rejects_model
from report.results import DAYS_PER_UNIT, Estimate, Option, Study, Verdict
from report.results.scale import costs_during_decline, net_saving_for_headline, scale_study_to_headline

# The conventional confidence level, which needs no mention.
_USUAL_LEVEL = 0.95


# Each judged option against the others


def savings_tables(study: Study, say: Translator) -> list[ReportTable | None]:
    """Return a table for each verdict that the chapter states, starting with the one behind the advice."""
    verdicts = [study.deciding_verdict, study.verdict, study.incumbent]
    if study.retuned and study.retuned.effective_outcome == "adopt":
        verdicts.append(study.retuned)
    by_option = {verdict.model: verdict for verdict in verdicts if verdict and verdict.model in study.options}
    return [_savings_table(str(name), verdict, study, say) for name, verdict in by_option.items()]


def _savings_table(name: str, verdict: Verdict, study: Study, say: Translator) -> ReportTable | None:
    """Return what the option `name` saves against each baseline and then each other model, the smallest first."""
    if verdict.saving.value is None:
        return None
    savings = _savings_against_baselines(name, verdict, study, say) | _savings_against_models(name, verdict, study)
    colours = assign_colours(study)
    rows = []
    for rival in sorted(savings, key=lambda rival: (rival in study.models, savings[rival].number)):
        saving = savings[rival]
        cells: list[Value] = [say.label(rival), saving, _share_of_loss(saving, study.options[rival], study)]
        cells.append(_conclusion(saving, name, rival, verdict, study, say))
        is_headline = verdict is study.deciding_verdict and rival == _headline_rival(study)
        rows.append(Row(cells, colours[rival], strong=is_headline))
    columns = [
        Column(say("Compared with")),
        Column(_saving_name(study, say), "cost", show_interval=True),
        Column(say("As a share of that option’s loss"), "share", show_interval=True),
        Column(say("Conclusion")),
    ]
    if saving_is_income(study, say):
        title = N_("What {model} earns over the other options")
    else:
        title = N_("What {model} saves against the other options")
    return ReportTable(
        say(title, model=say.quoted_label(name)),
        columns,
        rows,
        _savings_note(name, verdict, list(savings), study, say),
        max_rows=len(rows),
        sheet_name=say("Savings of {model}", model=say.label(name)),
    )


def _saving_name(study: Study, say: Translator) -> str:
    return say("Extra income") if saving_is_income(study, say) else metric_name("saving", say)


def _savings_against_baselines(name: str, verdict: Verdict, study: Study, say: Translator) -> dict[str, Estimate]:
    """Return the net savings on which a verdict rests, on the scale of the other totals in `study`."""
    if verdict.savings:
        savings = {}
        at_volume = verdict.savings
    else:
        # An older build's verdict, or one that a failed check has withheld, lists only the savings that decided it.
        option = study.options[name]
        with_margin = verdict.because == "margin"
        gross_savings = option.margin_savings if with_margin else option.savings
        savings = {rival: _net(saving, option, study.options[rival]) for rival, saving in gross_savings.items()}
        at_volume = {} if with_margin else {verdict.against: verdict.net_saving}
        if verdict.obstacle and verdict.open:
            at_volume[verdict.obstacle] = verdict.open
    scale = 1 if say.is_scaled else study.rows.n_test_cases / study.headline_rows
    return savings | {rival: saving.times(scale) for rival, saving in at_volume.items()}


def _savings_against_models(name: str, verdict: Verdict, study: Study) -> dict[str, Estimate]:
    """Return the subject's net savings against the models. The judged model's own table has that pair already."""
    is_measured_otherwise = verdict.because == "margin" or _is_since_decline(verdict)
    if name != study.subject or is_measured_otherwise:
        return {}
    return {
        rival: _net(comparison.saving, study.options[name], study.options[rival])
        for rival, comparison in study.comparisons.items()
        if rival != study.verdict.model
    }


def _net(saving: Estimate, option: Option, rival: Option) -> Estimate:
    return saving.plus(rival.running_cost - option.running_cost)


def _is_since_decline(verdict: Verdict) -> bool:
    """Return whether a verdict's savings cover only the periods of a decline. An older build's cover the whole test."""
    return bool(verdict.decline and verdict.savings)


def _headline_rival(study: Study) -> str | None:
    """Return the option that the headline compares with the judged one."""
    return study.advice.option if rejects_model(study.advice) else study.advice.against


def _share_of_loss(saving: Estimate, rival: Option, study: Study) -> Estimate | None:
    """Return a saving as the headline gives it in a study that is judged by a loss. None in any other study."""
    rival_loss = numeric_value(rival.test["cost"]) or 0
    if not study.assumptions.loss or rival_loss <= 0:
        return None
    return saving.times(1 / rival_loss)


def _conclusion(saving: Estimate, name: str, rival: str, verdict: Verdict, study: Study, say: Translator) -> str:
    """Return in a few words what the saving of the option `name` against `rival` shows."""
    if study.advice.action == "mend":
        return say("Not to be trusted")
    if verdict.because == "same_decisions" and rival == verdict.obstacle:
        return say("The same decisions")
    if saving.low is None or saving.high is None:
        return say("Too little data to tell")
    cheaper_option = name if saving.number > 0 else rival
    if not study.options[cheaper_option].within_limits:
        return say("Not comparable: over a capacity limit")
    if saving.is_proven:
        return say("Proven gain") if saving_is_income(study, say) else say("Proven saving")
    if saving.high < 0:
        return say("Proven loss")
    if rival in verdict.beaten_by_cost:
        return say("Not proven, but counted as beaten")
    return say("Too little data to tell")


def _savings_note(name: str, verdict: Verdict, rivals: list[str], study: Study, say: Translator) -> str:
    sentences = [
        say(
            "A negative amount is a loss: {model} does worse than that option. "
            "A difference is proven only if its interval excludes zero.",
            model=say.quoted_label(name),
        ),
        say("To be cautious, the text and the decision page round these intervals outwards."),
    ]
    if verdict.beaten_by_cost and study.forecast and study.forecast.far:
        sentences.append(
            say(
                "A built-in baseline that costs over {n} times as much as the model, and is not the cheapest, is "
                "counted as beaten. That is a rule of thumb, and not a statistical test.",
                n=say.exact(study.forecast.far),
            )
        )
    if any(study.options[option].running_cost for option in (name, *rivals)):
        sentences.append(say("Running costs are included."))
    if verdict.level > _USUAL_LEVEL and not _is_since_decline(verdict):
        level = say.share(verdict.level)
        sentences.append(say("This verdict needs stronger proof, so the confidence level is {level}.", level=level))
    if verdict.decline:
        since = _first_day(verdict.decline.since, say)
        if _is_since_decline(verdict):
            sentences.append(say("Only the periods since {date} count, because the saving fell then.", date=since))
        else:
            sentences.append(say("These figures cover the whole test, and hide the fall since {date}.", date=since))
    return join_sentences(*sentences, *_pricing_sentences(verdict, say))


def _pricing_sentences(verdict: Verdict, say: Translator) -> list[str]:
    """Return the reasons why a verdict's saving is not simply the difference of two costs in the main table."""
    sentences = []
    if verdict.because == "margin":
        sentences.append(say("Each option is priced with its own best safety margin."))
    if set(verdict.outer_models) - {verdict.model}:
        model = say.quoted_label(verdict.model or "")
        sentences.append(
            say("The verdict uses the model that each fold chose, which was not always {model}.", model=model)
        )
    return sentences


def _first_day(since: str, say: Translator) -> str:
    return say.long_date(date.fromisoformat(since))


# The headline


def headline_derivation_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the steps from two options' costs to the headline saving, with a column for each scale.

    The scales are the rows that were measured and, with a volume, that volume and a year. There is no table if the
    headline has no amount, or if the table would only repeat a row of the table of savings.
    """
    advice = study.advice
    verdict = study.deciding_verdict
    rival = _headline_rival(study)
    if advice.saving.value is None or study.assumptions.loss or verdict.model is None or rival is None:
        return None
    assert say.study
    # The steps are worked out on the headline's scale, which `study` is not on in the workbook.
    scaled = study if say.is_scaled else scale_study_to_headline(say.study)
    steps = _headline_steps(verdict.model, rival, scaled, say)
    has_running_costs = len(steps) > 3
    volume = study.assumptions.volume
    if not (volume or has_running_costs or verdict.decline or rejects_model(advice)):
        return None

    rows_by_scale = _rows_by_scale(study, say)
    rows = []
    for number, (step_title, amount) in enumerate(steps, 1):
        amounts = [amount * n_rows / study.headline_rows for _, n_rows in rows_by_scale]
        rows.append(Row([step_title, *amounts], strong=number == len(steps)))
    columns = [Column(say("Step")), *(Column(title, "price") for title, _ in rows_by_scale)]
    note = join_sentences(
        *_pricing_sentences(verdict, say),
        say("The decision page rounds the last line, since it is not known that precisely."),
    )
    return ReportTable(say("From the test to the headline"), columns, rows, note)


def _headline_steps(judged: str, rival: str, study: Study, say: Translator) -> list[tuple[str, float]]:
    """Return the title and the amount of each step. `study` must be on the headline's scale."""
    advice = study.advice
    # Where the advice is a baseline in place of the judged option, the headline is what that baseline saves.
    direction = -1 if rejects_model(advice) else 1
    extra_running_cost = direction * (study.options[judged].running_cost - study.options[rival].running_cost)
    gross_saving = advice.saving.number + extra_running_cost

    # With `test = "cross"` the judged cost is that of each fold's own model, which only the saving records.
    rival_cost = _cost_behind_headline(rival, study)
    judged_cost = rival_cost - direction * gross_saving
    sign = -1 if study.has_negative_cost else 1  # An income is a negative cost.
    message = N_("Net income of {option}") if study.has_negative_cost else N_("Cost of {option}")
    costs = [
        (say(message, option=say.quoted_label(rival)), sign * rival_cost),
        (say(message, option=say.quoted_label(judged)), sign * judged_cost),
    ]
    steps = [*costs[::direction], (_saving_name(study, say), gross_saving)]
    if extra_running_cost:
        steps.append((say("Extra running costs"), extra_running_cost))
        is_income = saving_is_income(study, say)
        net_title = say("Extra income after running costs") if is_income else say("Saving after running costs")
        steps.append((net_title, advice.saving.number))
    return steps


def _cost_behind_headline(name: str, study: Study) -> float:
    """Return a baseline's cost before running costs, measured as the headline saving is."""
    verdict = study.deciding_verdict
    if verdict.decline and study.advice.since:
        recent_costs = costs_during_decline(verdict.decline, study)
        if name in recent_costs:
            return recent_costs[name]
        # Formats 1 and 2 have no costs by period for the retuned incumbent, so its cost follows from the saving.
        judged = str(verdict.model)
        extra_running_cost = study.options[judged].running_cost - study.options[name].running_cost
        return recent_costs[judged] + net_saving_for_headline(verdict, study).number + extra_running_cost
    option = study.options[name]
    metrics = option.margin if verdict.because == "margin" and option.margin else option.test
    return numeric_value(metrics["cost"]) or 0


def _rows_by_scale(study: Study, say: Translator) -> list[tuple[str, float]]:
    """Return the title of each column of the derivation, with the number of rows that its amounts are for."""
    n_tested = study.rows.n_test_cases
    decline = study.deciding_verdict.decline
    volume = study.assumptions.volume
    if decline and study.advice.since:
        since = _first_day(decline.since, say)
        scales = [(say("On the {cases} since {date}", cases=say.row_count(decline.rows), date=since), decline.rows)]
        if not volume:
            scales.append((say("For every {cases}", cases=say.row_count(n_tested)), n_tested))
    else:
        scales = [(say("On the {cases} tested", cases=say.row_count(n_tested)), n_tested)]
    if volume:
        cases = say.row_count(volume.count)
        if study.forecast and volume.count > 1 and volume.count % 1:  # The calendar gives a year 52.1 weeks.
            cases = say("About {cases}", cases=say.row_count(round(volume.count)))
        scales.append((say.per_period(cases, volume.per), volume.count))
        if volume.per != "year":
            scales.append((say("A year"), volume.count * DAYS_PER_UNIT["year"] / DAYS_PER_UNIT[volume.per]))
    return scales
