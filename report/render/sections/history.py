"""The section on what has changed since the last report.

A build is one archived run of the report. An earlier build's amounts are shown in the unit that it used.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from report.language import N_, Translator, decimal_places, join_sentences, round_estimate, supported_decimal_places
from report.render.charts.palette import SUBJECT_PEN
from report.render.charts.plots import Plot, Series
from report.render.parts import Chart, Column, ReportTable, Row, Section, make_paragraph, make_section
from report.render.sections.common import cost_axis, labelled_axis
from report.render.wording.assumptions import cost_name
from report.render.wording.findings import finding_title
from report.render.wording.verdict import advice_label, outcome_name
from report.results import ASSUMED_RATE_KEYS, Estimate, History, PastBuild, Study
from report.results.scale import past_savings

_CHANGE_SENTENCES = {
    "advice": N_("The advice has changed."),
    "data": N_("The data has changed."),
    "config": N_("The configuration has changed."),
    "verdict": N_("The verdict has changed."),
    "incumbent": N_("The verdict on the incumbent has changed."),
    "model": N_("A different model has been chosen."),
    "policy": N_("The threshold or decision rule has changed."),
    "scenarios": N_("The scenarios have changed."),
    "options": N_("The models or baselines have changed."),
}
# These limits are judgements, which trade completeness for a section that is quick to read.
_MAX_LISTED_CHANGES = 5
_MAX_PRINTED_BUILDS = 12
_MAX_AXIS_LABELS = 6


def history_section(history: History | None, study: Study, say: Translator) -> Section | None:
    """Return the section that compares this build with the one before, and shows the savings of all builds so far."""
    if not history or len(history.builds) < 2:
        return None
    previous, current = history.builds[-2:]
    changes = [say(_CHANGE_SENTENCES[change]) for change in history.changed]
    changes += describe_build_changes(previous, current, say)
    if not changes:
        changes.append(say("The data, the configuration and the verdict have not changed."))
    distinct_changes = dict.fromkeys(changes)
    return make_section(
        say("Changes since the last report"),
        make_paragraph(
            say("The last report is dated {date}.", date=say.long_date(previous.built.date())),
            *distinct_changes,
            *_describe_finding_changes(history, study, say),
        ),
        _savings_chart(history, study, say),
        _builds_table(history, study, say),
    )


def _describe_finding_changes(history: History, study: Study, say: Translator) -> list[str]:
    """Return sentences on the findings that are new, newly accepted or gone since the build before."""

    def list_titles(codes: Iterable[str]) -> str:
        return say.join_list(say.quote(finding_title(code, say)) for code in codes)

    previous = history.builds[-2]
    newly_accepted = [code for code in previous.raised if code in study.accepted_codes]
    cleared = [code for code in history.cleared_findings if code not in study.accepted_codes]
    sentences = []
    if history.new_findings:
        sentences.append(
            say("These checks have found a new problem: {checks}.", checks=list_titles(history.new_findings))
        )
    if newly_accepted:
        sentences.append(
            say(
                "These checks still find a problem, which the author has now accepted: {checks}.",
                checks=list_titles(newly_accepted),
            )
        )
    if cleared:
        sentences.append(say("These checks no longer find a problem: {checks}.", checks=list_titles(cleared)))
    return sentences


def _has_changed(savings: list[Estimate]) -> bool:
    """Return whether there is a change to chart: the last two builds have a saving, and not all savings are equal."""
    values = [saving.value for saving in savings]
    return None not in values[-2:] and len(set(values)) > 1


def _savings_chart(history: History, study: Study, say: Translator) -> Chart | None:
    """Return each build's saving with its interval: that of the incumbent or, where there is none, of the model."""
    savings = past_savings(history, study)
    if not _has_changed(savings):
        return None
    values = [saving.value for saving in savings]
    if study.incumbent:
        message = N_("The incumbent’s saving has gone from {before} to {now}")
    else:
        message = N_("The model’s saving has gone from {before} to {now}")
    title = say(message, before=_format_rounded(savings[-2].number, say), now=say.total(savings[-1].number))
    dates = [say.moment(build.built.date().isoformat()) for build in history.builds]
    x_axis = labelled_axis("", dates, max_labels=_MAX_AXIS_LABELS)
    intervals = [(saving.low, saving.high) for saving in savings]
    series = Series(range(len(savings)), values, SUBJECT_PEN, "", "dots", intervals)
    description = join_sentences(
        say("Each dot is the saving in one report’s whole test, against the cheapest baseline, before running costs."),
        None if _is_headline(savings[-1], study) else say("That is not the saving on this report’s decision page."),
        say("All are scaled to this report’s number of {units}."),
        say("Vertical lines show confidence intervals, and a saving below zero is a loss."),
    )
    return Chart(title, Plot(x_axis, cost_axis(say("Saving"), say), [series]), description)


def _is_headline(saving: Estimate, study: Study) -> bool:
    """Return whether a saving on the headline's scale is the headline's own figure."""
    headline = study.advice.saving.value
    return headline is not None and math.isclose(saving.number, headline)


def _builds_table(history: History, study: Study, say: Translator) -> ReportTable:
    """Return a table with the advice and the headline saving of every build, the current one last and in bold.

    Where the chart follows another saving than the headline's, the table has that one too.
    """
    charted_savings = past_savings(history, study)
    shows_charted = _has_changed(charted_savings) and not _is_headline(charted_savings[-1], study)
    columns = [
        Column(say("Report"), "moment"),
        Column(say("Data up to"), "moment"),
        Column(say("Advice")),
        Column(say("Option")),
        Column(say("Saving on the decision page")),
        Column(say("Compared with")),
        Column(say("Saving in the chart")),
        Column(say("Saving per {unit}"), "number", is_printed=False),
        Column(say("Unit"), is_printed=False),
        Column(say("Verdict on the new model")),
        Column(say("Conditions")),
        Column(say("Build"), is_printed=False),
    ]
    rows = []
    for build, charted_saving in zip(history.builds, charted_savings, strict=True):
        advice = build.advice
        has_challenger = bool(study.incumbent and build.verdict.model)
        cells = [
            build.built.date().isoformat(),
            build.covers.last if build.covers else None,
            advice_label(advice, say) if advice else None,
            say.label(advice.option) if advice and advice.option else None,
            _format_reported_saving(build, say),
            say.label(advice.against) if advice and advice.against else None,
            _format_charted_saving(charted_saving, say) if shows_charted else None,
            advice.per_row if advice else None,
            build.unit,
            outcome_name(build.verdict.standing, say) if has_challenger else None,
            None if build.gates_passed else say("Not met"),
            build.build,
        ]
        rows.append(Row(cells, strong=build is history.builds[-1]))
    has_open_saving = any(build.advice and build.advice.action == "wait" for build in history.builds)
    note = say("Where the advice is to wait, the saving is not proven.") if has_open_saving else ""
    return ReportTable(
        say("The reports so far"), columns, rows, note, max_rows=_MAX_PRINTED_BUILDS, keep_last_rows=True
    )


def _format_charted_saving(saving: Estimate, say: Translator) -> str | None:
    """Return a saving on this build's scale, rounded as in the chart's title."""
    if saving.value is None:
        return None
    return say.with_equivalent_unit(_format_rounded(saving.value, say))


def _format_rounded(amount: float, say: Translator) -> str:
    return say.amount(round(amount, decimal_places(amount)))


def _format_reported_saving(build: PastBuild, say: Translator) -> str | None:
    """Return a build's saving in the unit and on the scale of that build's own headline."""
    if build.advice is None or build.advice.saving.value is None:
        return None
    saving = build.advice.saving
    if build.unit == "loss":
        return say.share(saving.number)
    # None leaves the number of decimals to the formatter.
    decimals = None if supported_decimal_places(saving) > 0 else 0
    amount = _format_in_build_unit(round_estimate(saving).number, build, say, decimals)
    if build.per:
        return say.per_period(amount, build.per)
    return say("{amount} on the {cases} tested", amount=amount, cases=say.row_count(build.test_rows))


def _format_in_build_unit(amount: float, build: PastBuild, say: Translator, decimals: int | None = None) -> str:
    """Return an amount in a build's own currency or, if it had no costs, as errors or units of error."""
    if build.unit not in ("errors", "weighted", "units", "loss"):
        return replace(say, currency=build.unit).money(amount, decimals)
    number = say.number(amount, decimals)
    # `plural` rounds its count, but an amount such as 1.2 takes the plural.
    grammatical_count = 1 if amount == 1 else 2
    if build.unit == "weighted":
        return say.plural("{number} weighted error", "{number} weighted errors", grammatical_count, number=number)
    if build.unit == "errors":
        return say.plural("{number} error", "{number} errors", grammatical_count, number=number)
    return say.plural("{number} unit of error", "{number} units of error", grammatical_count, number=number)


def describe_build_changes(before: PastBuild, now: PastBuild, say: Translator) -> Iterator[str]:
    """Yield sentences on how two builds differ in their inputs, baseline, currency, assumptions and threshold."""
    for key, digest in before.digests.items():
        if now.digests.get(key) != digest:
            yield say(_CHANGE_SENTENCES[key])

    old_baseline = before.advice.against if before.advice else None
    new_baseline = now.advice.against if now.advice else None
    if old_baseline and new_baseline and old_baseline != new_baseline:
        yield say(
            "The saving is now measured against {now}, instead of {before}.",
            now=say.quoted_label(new_baseline),
            before=say.quoted_label(old_baseline),
        )

    if before.unit != now.unit:
        yield say("The currency or unit of cost has changed, so the savings cannot be compared.")

    changes = _changed_values(before, now, say)
    if len(changes) > _MAX_LISTED_CHANGES:
        changes = [*changes[:_MAX_LISTED_CHANGES], "…"]
    if changes:
        yield say("These values have changed. {changes}.", changes="; ".join(changes))


def _changed_values(before: PastBuild, now: PastBuild, say: Translator) -> list[str]:
    """Return a phrase such as "Miss: from €10 to €12" for each assumption that differs, and for the threshold."""

    def describe_change(name: str, old_text: str, new_text: str) -> str:
        return say("{name}: from {before} to {now}", name=name, before=old_text, now=new_text)

    phrases = []
    for key in before.stated | now.stated:
        # An assumption that is not stated counts as 0.
        value_changed = (before.stated.get(key) or 0) != (now.stated.get(key) or 0)
        period_changed = key == "volume" and before.per != now.per
        if value_changed or period_changed:
            old_text = _format_assumption(key, before, say)
            new_text = _format_assumption(key, now, say)
            phrases.append(describe_change(cost_name(key, say), old_text, new_text))
    if before.threshold is not None and now.threshold is not None and now.threshold != before.threshold:
        phrases.append(describe_change(say("Threshold"), say.exact(before.threshold), say.exact(now.threshold)))
    return phrases


def _format_assumption(key: str, build: PastBuild, say: Translator) -> str:
    """Return a cost, rate, limit or volume as a build stated it. A string is a formula, and is quoted."""
    value = build.stated.get(key)
    if value is None or value == "":
        return say("not set")
    if isinstance(value, str):
        return say.quote(value)
    if key == "volume" and build.per:
        return say.per_period(say.number(value), build.per)
    if key == "harm_ratio":
        return say.number(value)
    if key in ASSUMED_RATE_KEYS or key.startswith("limits."):
        return say.share(value)
    if key.startswith("places."):
        return say.count(value)
    if value < 0:
        return say("a gain of {amount}", amount=_format_in_build_unit(-value, build, say))
    return _format_in_build_unit(value, build, say)
