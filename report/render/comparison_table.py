"""The decision page's table, which compares a few options by their metrics and their money.

`report.render.wording` defines the terms that are used here, such as *decline* and *safety margin*.
"""

from dataclasses import dataclass, replace
from datetime import date

from report.language import N_, Translator, join_sentences
from report.predictions import DO_NOTHING, RETUNED
from report.render.parts import numeric_value
from report.render.tables import column_decimal_places
from report.render.wording.headline_saving import saving_measure
from report.render.wording.verdict import rejects_model
from report.results import Study
from report.results.base import TimeUnit
from report.results.scale import costs_during_decline

# The table grows to these lengths with the user's other models, and then with further built-in baselines. Both are
# judgements of what can be taken in at a glance. The rows that it must have are not limited.
_MAX_ROWS_WITH_MODELS = 12
_MAX_ROWS_WITH_BUILT_IN = 5
_EACH_PERIOD: dict[TimeUnit, str] = {
    "hour": N_("Each hour"),
    "day": N_("Each day"),
    "week": N_("Each week"),
    "month": N_("Each month"),
    "quarter": N_("Each quarter"),
    "year": N_("Each year"),
}


@dataclass(frozen=True)
class ComparisonRow:
    """One option in the comparison table."""

    option: str
    label: str
    explanation: str
    """A few words on what a built-in baseline does."""
    metrics: list[str]
    amount: float
    """The option's cost or net gain, which the bar shows."""
    amount_text: str
    saving_text: str
    """How much better the option that the page is about does than this one."""
    is_advised: bool
    bar_start: float
    """The left end of the bar, in percent of the width of its cell."""
    bar_length: float
    """The length of the bar, in the same unit."""


@dataclass(frozen=True)
class ComparisonTable:
    """A few options, from the cheapest to the costliest."""

    title: str
    scale: str
    """The period or the rows that the amounts are for, such as "Each month". It heads the column of labels."""
    metric_titles: list[str]
    amount_title: str
    saving_title: str
    """The title of the last column. It is empty if there is no such column."""
    rows: list[ComparisonRow]
    note: str
    further_options: list[str]
    """The options in `rows` that may move to the chapter, the most important first."""
    n_omitted: int
    """The number of options that only the chapter shows."""

    def without_last_further_row(self) -> "ComparisonTable | None":
        """Return the table without its least important row, or None if every row must stay."""
        if not self.further_options:
            return None
        *kept, dropped = self.further_options
        rows = [row for row in self.rows if row.option != dropped]
        return replace(self, rows=rows, further_options=kept, n_omitted=self.n_omitted + 1)

    def full_note(self, say: Translator) -> str:
        """Return the note, followed by how many options the table leaves out."""
        if not self.n_omitted:
            return self.note
        omitted = say.plural(
            "The full report compares {n} more option.", "The full report compares {n} more options.", self.n_omitted
        )
        return join_sentences(self.note, omitted)


def build_comparison_table(study: Study, say: Translator) -> ComparisonTable:
    """Return the comparison table of a study whose totals are on the headline's scale."""
    costs = _full_costs(study)
    required = _required_options(study, costs, say)
    further = _further_options(study, costs, required)
    options = sorted([*required, *further], key=lambda name: costs[name])

    idle_option = say.presenter.idle_option(study)
    if idle_option in costs:
        amounts = {name: costs[idle_option] - costs[name] for name in options}
        amount_title = say("Net gain")
    else:
        amounts = {name: costs[name] for name in options}
        amount_title = say("Cost") if say.has_prices else say.unpriced_unit.capitalize()

    # A statistical loss has no unit that a manager knows, so it is shown relative to the baseline's.
    baseline_loss = costs.get(study.headline_baseline) if study.assumptions.loss else None
    saving_texts = {}
    if baseline_loss:
        amount_texts = {name: say.share(amount / baseline_loss, 1) for name, amount in amounts.items()}
        amount_title = say("Error score")
        scale = say("On {cases}", cases=say.row_count(study.rows.n_test_cases))
        note = say(
            "No costs were given, so the options are compared by an error score, in which large misses weigh most. "
            "Lower is better, and {baseline} counts as 100%.",
            baseline=say.quoted_label(study.headline_baseline),
        )
    else:
        digits = column_decimal_places("cost", list(amounts.values()), say)
        amount_texts = {name: say.cost(amount, digits) for name, amount in amounts.items()}
        scale = _scale_heading(study, say)
        note = join_sentences(
            _unproven_leader_note(study, options, say), _choice_note(study, costs, say), _cost_note(study, options, say)
        )
        leader = _leading_option(study)
        if leader in costs:
            saving_texts = {name: say.cost(costs[name] - costs[leader], digits) for name in options if name != leader}

    metric_titles, metric_cells = _metric_cells(study, options, say)
    bars = _bars(amounts)
    rows = [
        ComparisonRow(
            option=name,
            label=_row_label(name, study, say),
            explanation=say.explanation(name),
            metrics=metric_cells[name],
            amount=amounts[name],
            amount_text=amount_texts[name],
            saving_text=saving_texts.get(name, "–"),
            is_advised=name == study.advice.option,
            bar_start=bars[name][0],
            bar_length=bars[name][1],
        )
        for name in options
    ]
    return ComparisonTable(
        title=_table_title(study, say),
        scale=scale,
        metric_titles=metric_titles,
        amount_title=amount_title,
        saving_title=_saving_title(study, say) if saving_texts else "",
        rows=rows,
        note=note,
        further_options=further,
        n_omitted=len(study.options) - len(rows),
    )


def _required_options(study: Study, costs: dict[str, float], say: Translator) -> list[str]:
    """Return the options that the table always has.

    They are those that the advice names, today's practice, the config's own baselines, doing nothing, and the best
    option without a model.
    """
    advice = study.advice
    verdict = study.deciding_verdict
    baselines = {name: option for name, option in study.baselines.items() if name in costs and not option.control}
    from_config = [name for name, option in baselines.items() if option.source != "builtin"]
    without_model = [
        name for name, option in baselines.items() if option.source in ("builtin", "rule") and name != RETUNED
    ]
    names = [
        advice.option,
        verdict.model,
        advice.against,
        verdict.against,
        study.incumbent_id,
        study.verdict.model,
        *from_config,
        say.presenter.idle_option(study) or DO_NOTHING,
        min(without_model, key=lambda name: costs[name], default=None),
    ]
    return [name for name in dict.fromkeys(names) if name in costs]


def _further_options(study: Study, costs: dict[str, float], required: list[str]) -> list[str]:
    """Return the user's other models and then other built-in baselines, each from the cheapest, as far as they fit."""
    others = [name for name in costs if name not in required and not study.options[name].control]
    others.sort(key=lambda name: costs[name])
    models = [name for name in others if name in study.models]
    further = models[: max(_MAX_ROWS_WITH_MODELS - len(required), 0)]
    built_in = [name for name in others if name not in study.models]
    return further + built_in[: max(_MAX_ROWS_WITH_BUILT_IN - len(required) - len(further), 0)]


def _leading_option(study: Study) -> str | None:
    """Return the option whose saving the last column shows: the advised one or, under `wait`, the one in question."""
    if study.advice.action == "wait":
        return study.deciding_verdict.model
    return study.advice.option


def _saving_title(study: Study, say: Translator) -> str:
    """Return the title of the column that shows how much worse each option is than the leading one."""
    measure = saving_measure(study, say)
    if measure == "errors":
        return say("Extra error if chosen")
    return say("Gain lost if chosen") if measure == "income" else say("Extra cost if chosen")


def _choice_note(study: Study, costs: dict[str, float], say: Translator) -> str | None:
    """Return why the judged model's cost is above its own, where some folds tested another model in its place."""
    model = study.deciding_verdict.model
    if model is None or model not in costs or costs[model] <= _own_costs(study)[model]:
        return None
    return say("The figure for {model} allows for the risk of picking the wrong model.", model=say.quoted_label(model))


def _unproven_leader_note(study: Study, options: list[str], say: Translator) -> str | None:
    """Return why the advised option is not the first of the table, if another costs less."""
    advised = study.advice.option
    cheapest = options[0]
    costs = _own_costs(study)
    if study.advice.action == "wait" or advised not in costs or costs[cheapest] >= costs[advised]:
        return None
    return say("{option} did better in the test, but is not proven better.", option=say.quoted_label(cheapest))


def _row_label(name: str, study: Study, say: Translator) -> str:
    if name == study.incumbent_id:
        return say("{option} (today)", option=say.label(name))
    return say.label(name)


def _metric_cells(study: Study, options: list[str], say: Translator) -> tuple[list[str], dict[str, list[str]]]:
    """Return the titles of the metrics' columns, and each option's cells under them."""
    if study.advice.since:
        # The advice is about a recent decline, which metrics of the whole test would hide.
        return [], {name: [] for name in options}
    metrics = {name: say.presenter.headline_metrics(study.options[name], study, say) for name in options}
    titles = list(dict.fromkeys(title for name in options for title in metrics[name]))
    return titles, {name: [metrics[name].get(title, "–") for title in titles] for name in options}


def _bars(amounts: dict[str, float]) -> dict[str, tuple[float, float]]:
    """Return the start and the length of each bar, in percent. They start from zero, and together span their column."""
    lowest = min(0, *amounts.values())
    highest = max(0, *amounts.values())
    percent_per_unit = 100 / (highest - lowest or 1)
    return {
        name: (round(percent_per_unit * (min(amount, 0) - lowest), 1), round(percent_per_unit * abs(amount), 1))
        for name, amount in amounts.items()
    }


def _table_title(study: Study, say: Translator) -> str:
    if study.advice.since:
        return say("The options side by side, since {date}", date=say.long_date(date.fromisoformat(study.advice.since)))
    return say("The options side by side")


def _scale_heading(study: Study, say: Translator) -> str:
    """Return what the amounts are for: "Each month" if the config gives a volume, and otherwise "On 750 orders"."""
    if volume := study.assumptions.volume:
        return say(_EACH_PERIOD[volume.per])
    return say("On {cases}", cases=say.row_count(study.rows.n_test_cases))


def _cost_note(study: Study, options: list[str], say: Translator) -> str:
    """Return the sentences that say what the costs of these options include."""
    sentences = []
    if any(study.options[name].running_cost for name in options):
        sentences.append(say("Running costs are included."))
    if any(study.options[name].cost_within_limits is not None for name in options if name not in _rivals_named(study)):
        sentences.append(say("An option gets no credit for work that is beyond your capacity."))
    if study.margins_applied or study.deciding_verdict.because == "margin":
        sentences.append(say("Each option is priced with its own best safety margin."))
    return join_sentences(*sentences)


def _rivals_named(study: Study) -> set[str]:
    """Return the baselines against which the page states a saving."""
    return {study.headline_baseline, study.deciding_verdict.against, study.advice.against or ""} & set(study.baselines)


def _own_costs(study: Study) -> dict[str, float]:
    """Return each option's cost with its running cost, on the rows and with the margins that the headline has."""
    verdict = study.deciding_verdict
    if verdict.decline and study.advice.since:
        recent_costs = costs_during_decline(verdict.decline, study)
        costs = {name: cost + study.options[name].running_cost for name, cost in recent_costs.items()}
    elif verdict.because == "margin":
        # The verdict rests on the predictions with their safety margins, whose metrics are in `option.margin`.
        costs = {}
        for name, option in study.options.items():
            metrics = option.margin or option.test
            costs[name] = (numeric_value(metrics["cost"]) or 0) + option.running_cost
    else:
        costs = {name: option.full_cost for name, option in study.options.items()}
        # A saving gives its baseline credit for all its work, even beyond a limit, which is the cautious reading.
        for name in _rivals_named(study) - {verdict.model}:
            option = study.options[name]
            costs[name] = (numeric_value(option.test["cost"]) or 0) + option.running_cost
    return costs


def _full_costs(study: Study) -> dict[str, float]:
    """Return each option's cost with its running cost, measured as the headline is, so that the two always agree."""
    verdict = study.deciding_verdict
    costs = _own_costs(study)
    if verdict.model and set(verdict.outer_models) - {verdict.model}:
        # Some outer folds chose another model. The headline is the saving of all their
        # choices together, so this model's own cost would not agree with it.
        implied_cost = _cost_implied_by_headline(study, costs)
        if implied_cost is not None:
            costs[verdict.model] = implied_cost
    return costs


def _cost_implied_by_headline(study: Study, costs: dict[str, float]) -> float | None:
    """Return the model's cost as the baseline's less the headline saving, or None if the baseline has no cost."""
    advice = study.advice
    if rejects_model(advice):
        # The advised option is the baseline, and the headline is its saving over the model.
        baseline = advice.option
        saving = -advice.saving.number
    else:
        baseline = advice.against
        saving = advice.saving.number
    if baseline not in costs:
        return None
    if study.assumptions.loss:
        saving *= costs[baseline]  # The headline is then a share of the baseline's loss.
    return costs[baseline] - saving
