"""The section on why the saving in the latest complete period differs from that in the earlier periods.

The results split the change into `parts` that add up to it: the number of rows, the class rates, the mix of rows, and
the model's performance. The `causes` are the parts that are large and beyond chance.
"""

from datetime import date

from report.language import N_, Translator, decimal_places
from report.render.charts.palette import BASELINE_COLOUR, SUBJECT_PEN
from report.render.charts.plots import Bar, BarChart
from report.render.parts import Chart, Column, ReportTable, Row, Section, make_paragraph, make_section
from report.render.sections.periods import tested_period_name
from report.render.sections.segments import group_name
from report.results import ChangeCause, SavingChange, Study

# A judgement: from this amount on, decimals add clutter and no significant digit that a reader needs.
_MIN_AMOUNT_WITHOUT_DECIMALS = 10

# Both have a sentence for each key that `_cause_wording` returns. The first is for the chapter, and the second for
# the decision page.
_CAUSE_SENTENCES = {
    "volume": N_("The number of {units} in a period went from {before} to {after}, which accounts for {amount}."),
    "positive_rate": N_("The share of {positives} went from {before} to {after}, which accounts for {amount}."),
    "class_shares": N_("The shares of the classes changed, which accounts for {amount}."),
    "performance": N_("The model’s performance on similar {units} changed, which accounts for {amount}."),
    "cost_mix": N_("The mix of cheap and costly {units} changed, which accounts for {amount}."),
    "segment_mix": N_("The mix of {units} by {segment} changed, which accounts for {amount}."),
    "either_mix": N_("The mix of {units} by {segment} or by cost changed, which accounts for {amount}."),
}
_MAIN_CAUSE_SENTENCES = {
    "volume": N_("The main cause is that the number of {units} went from {before} to {after}."),
    "positive_rate": N_("The main cause is that the share of {positives} went from {before} to {after}."),
    "class_shares": N_("The main cause is that some classes have become more common, and others less."),
    "performance": N_("The main cause is that the model does worse than it did on similar {units}."),
    "cost_mix": N_("The main cause is a different mix of cheap and costly {units}."),
    "segment_mix": N_("The main cause is a different mix of {units} by {segment}."),
    "either_mix": N_("The main cause is a different mix of {units} by {segment} or by cost."),
}


def change_section(study: Study, say: Translator) -> Section | None:
    """Return the section that splits the latest change in the saving by its causes."""
    change = _trusted_change(study)
    if not change:
        return None
    return make_section(
        say("Why the saving changed"),
        make_paragraph(_describe_change(change, study, say), _describe_scale(study, say)),
        make_paragraph(*_cause_sentences(change, study, say)),
        _causes_chart(change, study, say),
        _causes_table(change, study, say),
    )


def describe_main_cause(study: Study, say: Translator) -> str | None:
    """Return a sentence for the decision page on the main cause of a decline in the saving, if there is one."""
    verdict = study.incumbent or study.verdict
    change = _trusted_change(study)
    if not verdict.decline or not change or not change.causes:
        return None
    largest_cause = change.causes[0]
    if change.parts[largest_cause].number >= 0:
        return None  # It raised the saving, so it does not explain a decline.
    key, values = _cause_wording(largest_cause, change, study, say)
    return say(_MAIN_CAUSE_SENTENCES[key], **values)


def _trusted_change(study: Study) -> SavingChange | None:
    """Return the study's analysis of the change, unless a failed check puts the saving in doubt."""
    verdict = study.incumbent or study.verdict
    return None if verdict.because == "finding_failed" else study.change


def _shared_decimals(change: SavingChange) -> int:
    """Return one number of decimal places for all the amounts, so that they add up as far as rounding lets them."""
    amounts = [*change.saving, *(contribution.number for contribution in change.parts.values())]
    largest = max(abs(amount) for amount in amounts)
    if largest == 0 or largest >= _MIN_AMOUNT_WITHOUT_DECIMALS:
        return 0
    return max(2, decimal_places(largest, 2))


def _format_signed(amount: float, change: SavingChange, say: Translator) -> str:
    """Return an amount at the decimal places of `change`, with a plus sign if it is still positive once rounded."""
    decimals = _shared_decimals(change)
    text = say.cost(amount, decimals)
    return f"+{text}" if round(amount, decimals) > 0 else text


def _describe_change(change: SavingChange, study: Study, say: Translator) -> str:
    """Return the sentence that sets the latest period's saving against the earlier ones."""
    earlier_saving, latest_saving = change.saving
    decimals = _shared_decimals(change)
    return say.plural(
        "In the latest complete period ({period}), the saving of {model} against {baseline} was {after}. "
        "In the period that ended on {date}, it was {before}.",
        "In the latest complete period ({period}), the saving of {model} against {baseline} was {after}. "
        "In the {n} periods up to {date}, it was {before} on average.",
        change.earlier_periods,
        period=tested_period_name(change.start, study, say),
        date=say.long_date(date.fromisoformat(change.earlier_end)),
        model=say.quoted_label(change.option),
        baseline=say.quoted_label(study.periods_against or ""),
        before=say.amount(earlier_saving, decimals),
        after=say.amount(latest_saving, decimals),
    )


def _describe_scale(study: Study, say: Translator) -> str | None:
    """Return a warning that this section's amounts are not scaled to the volume, as all the others are."""
    if not study.assumptions.volume:
        return None
    return say("The amounts in this section are for the {units} that each period really had, and are not scaled.")


def _cause_sentences(change: SavingChange, study: Study, say: Translator) -> list[str]:
    """Return a sentence on each cause, and one on the groups of rows in which the change is concentrated."""
    sentences = []
    for cause in change.causes:
        key, values = _cause_wording(cause, change, study, say)
        amount = _format_signed(change.parts[cause].number, change, say)
        sentences.append(say(_CAUSE_SENTENCES[key], amount=amount, **values))
    if not sentences:
        sentences.append(say("No cause stands out: chance and the different lengths of the periods could explain it."))
    groups = [
        say(
            "{group} in {segment} ({amount})",
            group=say.quote(group_name(group, say)),
            segment=say.quote(group.segment),
            amount=_format_signed(group.change, change, say),
        )
        for group in change.groups
    ]
    if groups:
        sentences.append(say("The change is concentrated in {groups}.", groups=say.join_list(groups)))
    return sentences


def _cause_wording(
    cause: ChangeCause, change: SavingChange, study: Study, say: Translator
) -> tuple[str, dict[str, str]]:
    """Return the key of the sentences that describe a cause, and the values of their placeholders."""
    if cause == "volume":
        rows_before, rows_after = change.rows
        return "volume", {"before": say.count(rows_before), "after": say.count(rows_after)}
    if cause == "rate" and change.positive_rate:
        rate_before, rate_after = change.positive_rate
        return "positive_rate", {"before": say.share(rate_before), "after": say.share(rate_after)}
    if cause == "rate":
        return "class_shares", {}
    if cause == "performance":
        return "performance", {}
    if change.segment is None:
        return "cost_mix", {}
    costs_vary_by_row = bool(study.assumptions.expressions)
    return "either_mix" if costs_vary_by_row else "segment_mix", {"segment": say.quote(change.segment)}


def _cause_titles(study: Study, say: Translator) -> dict[ChangeCause, str]:
    return {
        "volume": say("Number of {units}"),
        "rate": say("Share of {positives}") if len(study.classes) == 2 else say("Shares of the classes"),
        "mix": say("Mix of {units}"),
        "performance": say("Performance on similar {units}"),
    }


def _causes_chart(change: SavingChange, study: Study, say: Translator) -> Chart:
    """Return a bar for each part of the change and one for the whole. Parts that are not named as causes are hollow."""
    titles = _cause_titles(study, say)
    bars = []
    for cause, contribution in change.parts.items():
        label = _format_signed(contribution.number, change, say)
        bars.append(
            Bar(titles[cause], contribution.number, label, SUBJECT_PEN.colour, hollow=cause not in change.causes)
        )
    earlier_saving, latest_saving = change.saving
    whole_change = latest_saving - earlier_saving
    bars.append(
        Bar(say("Total change"), whole_change, _format_signed(whole_change, change, say), BASELINE_COLOUR, strong=True)
    )
    title = say(
        "What changed the saving between the earlier periods and {period}",
        period=tested_period_name(change.start, study, say),
    )
    description = say(
        "The parts add up to the total change. A hollow bar is a part that is small or could be due to chance."
    )
    return Chart(title, BarChart(bars), description)


def _causes_table(change: SavingChange, study: Study, say: Translator) -> ReportTable:
    """Return the workbook's table that leads from the earlier saving, part by part, to the latest."""
    titles = _cause_titles(study, say)
    earlier_saving, latest_saving = change.saving
    rows = [Row([say("Average of the earlier periods"), earlier_saving, None])]
    for cause, contribution in change.parts.items():
        named_as_cause = say("Yes") if cause in change.causes else None
        rows.append(Row([titles[cause], contribution, named_as_cause]))
    rows.append(Row([say("Latest period"), latest_saving, None]))
    columns = [Column(say("Step")), Column(say("Saving"), "cost"), Column(say("Large and beyond chance"))]
    return ReportTable(say("Why the saving changed"), columns, rows, max_rows=0)
