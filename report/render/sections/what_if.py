"""The section on how the result depends on the assumed costs: the config's scenarios, and the break-even values.

A scenario is a named set of other costs or limits, under which the study is priced again.
"""

from report.language import Notation, Translator, join_sentences
from report.render.parts import Column, ReportTable, Row, Section, Value, ValueWithNotation, make_section
from report.render.sections.common import assumption_name, policy_columns, policy_values
from report.render.wording.assumptions import cost_name, format_price
from report.render.wording.break_even import assumed_value, break_even_clauses, stated_break_even
from report.render.wording.metrics import metric_column
from report.render.wording.verdict import outcome_name
from report.results import ASSUMED_RATE_KEYS, BreakEven, Scenario, Study

# These limits are judgements of what a page can hold. The workbook has the whole tables.
_MAX_PRINTED_SCENARIOS = 24
_MAX_PRINTED_BREAK_EVEN_ROWS = 10


def what_if_section(study: Study, say: Translator) -> Section | None:
    """Return the section that shows what happens if the assumed costs are wrong."""
    return make_section(
        say("What if the costs are wrong?"),
        _scenarios_table(study, say),
        _best_choice_table(study, say),
        _break_even_table(study, say),
    )


def _scenarios_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the subject's cost, saving and verdict in each scenario, with the policy that the study chose for it."""
    if not study.scenarios:
        return None
    columns = [
        Column(say("Scenario")),
        Column(say("What changes")),
        metric_column("cost", say),
        Column(say("Cheapest baseline")),
        metric_column("saving", say, interval=True),
        Column(say("Verdict")),
    ]
    subject_is_incumbent = study.subject_verdict is study.incumbent
    rows = []
    for name, scenario in study.scenarios.items():
        cells: list[Value] = [
            name,
            _describe_scenario(scenario, say),
            scenario.cost,
            say.label(scenario.against),
            scenario.saving,
            outcome_name(scenario.outcome, say, incumbent=subject_is_incumbent),
        ]
        rows.append(Row(cells))
    note = _scenarios_note(study, say)
    return ReportTable(say("{model} in each scenario", model=say.quoted_label(study.subject)), columns, rows, note)


def _scenarios_note(study: Study, say: Translator) -> str:
    scenarios = study.scenarios.values()
    sentences = [say("A scenario that changes the costs keeps the same decisions, and prices them again.")]
    if any(scenario.limits for scenario in scenarios):
        sentences.append(say("In a scenario that changes a limit, the decision rule is chosen again to fit it."))
    if any(scenario.extra_cost for scenario in scenarios):
        sentences.append(say("The saving is before the scenario’s extra cost, but the verdict allows for that cost."))
    return join_sentences(*sentences)


def _describe_scenario(scenario: Scenario, say: Translator) -> str:
    """Return the costs, rates and limits that a scenario changes, each with its new value."""
    new_values = {}
    for key, cost in scenario.costs.items():
        text = say.share(cost.mean) if key in ASSUMED_RATE_KEYS else format_price(cost.without_sign(), say)
        new_values[assumption_name(key, cost.mean, say)] = text
    for limit_name, share in (scenario.limits or {}).items():
        if limit_name in scenario.places:
            new_values[cost_name(f"places.{limit_name}", say)] = say.count(scenario.places[limit_name])
        else:
            new_values[cost_name(f"limits.{limit_name}", say)] = say.share(share)
    if scenario.extra_cost:
        new_values[cost_name("extra_cost", say)] = say.total(scenario.extra_cost)
    return "; ".join(f"{name}: {value}" for name, value in new_values.items())


def _best_choice_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the model and policy that would be chosen under each scenario, and what they save over the subject's.

    That saving is the scenario's `regret`. The table is printed only if it is proven in some scenario.
    """
    if not study.scenarios:
        return None
    columns = [
        Column(say("Scenario")),
        Column(say("Model")),
        *policy_columns(study, say),
        metric_column("cost", say),
        Column(say("Saving from choosing again"), "cost", show_interval=True),
    ]
    rows = []
    for name, scenario in study.scenarios.items():
        policy_cells = policy_values(scenario.best_policy, study, say)
        rows.append(Row([name, say.label(scenario.best_model), *policy_cells, scenario.best_cost, scenario.regret]))
    any_gain_proven = any(scenario.regret.is_proven for scenario in study.scenarios.values())
    max_rows = _MAX_PRINTED_SCENARIOS if any_gain_proven else 0
    note = say(
        "Here the model and its decision rule are chosen again for each scenario. "
        "The saving is against keeping those that this report chose."
    )
    return ReportTable(say("The best choice in each scenario"), columns, rows, note, max_rows=max_rows)


def _break_even_table(study: Study, say: Translator) -> ReportTable | None:
    """Return each cost or rate that is not 0, with the range of values in which the subject beats every baseline."""
    rows = []
    for key in study.break_even:
        assumed = assumed_value(key, study)
        if assumed:
            cells = _break_even_cells(assumed, stated_break_even(key, study), say, is_rate=key in ASSUMED_RATE_KEYS)
            rows.append(Row([assumption_name(key, assumed, say), *cells]))
    if not rows:
        return None
    columns = [
        Column(say("Assumption")),
        Column(say("Assumed value"), "number"),
        Column(say("Lowest value"), "number"),
        Column(say("Highest value"), "number"),
    ]
    title = say(
        "Break-even values: the range in which {model} stays cheaper than every baseline",
        model=say.quoted_label(study.subject),
    )
    note = say(
        "One assumption is varied at a time, and the decisions stay the same. "
        "The ranges do not allow for chance, so the saving is uncertain near their ends."
    )
    if break_even_clauses(study, say):
        note = join_sentences(note, say("To be cautious, the decision page rounds these ranges inwards."))
    return ReportTable(
        title, columns, rows, note, max_rows=_MAX_PRINTED_BREAK_EVEN_ROWS, sheet_name=say("Break-even values")
    )


def _break_even_cells(assumed: float, break_even: BreakEven, say: Translator, *, is_rate: bool) -> list[Value]:
    """Return the assumed value and the two ends of its range, all without a sign.

    An end that the results lack is the furthest possible: 0, or 100% for a rate.
    """
    low = break_even.low
    high = break_even.high
    if assumed < 0:
        # A gain is a negative cost, so its smallest size is the upper end of its range.
        low, high = high, low
    if high is None and is_rate:
        high = 1
    notation: Notation = "share" if is_rate else "price"
    return [
        ValueWithNotation(abs(assumed), notation),
        ValueWithNotation(abs(low or 0), notation),
        say("no upper limit") if high is None else ValueWithNotation(abs(high), notation),
    ]
