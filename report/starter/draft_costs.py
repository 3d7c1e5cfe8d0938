"""The lines of a first config that describe the business: how it decides today, its costs and its workload."""

from collections.abc import Iterator

from report.starter.choices import Choices
from report.starter.design import ExperimentDesign
from report.starter.incumbents import Incumbent
from report.starter.toml_text import comment, toml_amount, toml_inline_table, toml_string

INCUMBENT_ID = "today"
TARIFF_ID = "tariff"

# These keep the comments short.
_MAX_CANDIDATES_SHOWN = 3
_MAX_CLASSES_SHOWN = 4

_COST_MEANINGS = {
    "false_positive": "This is the cost of acting on a case that did not need it.",
    "false_negative": "This is the cost of missing a case that did need it.",
    "true_positive": "This is the cost of acting on a case that needed it.",
    "true_negative": "This is the cost of rightly leaving a case alone.",
    "error": "This is the cost of predicting a wrong class.",
    "over": "This is the cost of each unit by which a prediction is too high.",
    "under": "This is the cost of each unit by which a prediction is too low.",
}


def error_cost_keys(choices: Choices) -> tuple[str, ...]:
    """Return the keys that price the errors of a study that is not an experiment. One with a loss has none."""
    n_classes = len(choices.survey.class_counts)
    if choices.survey.rates:
        return ()
    if not n_classes:
        return ("over", "under")
    return ("false_positive", "false_negative") if n_classes == 2 else ("error",)


def allows_rule(choices: Choices) -> bool:
    """Return whether an expression can make the study's decision. It cannot choose among several classes or arms."""
    if choices.design:
        return not choices.design.treatments
    return len(choices.survey.class_counts) <= 2


def incumbent_lines(choices: Choices) -> Iterator[str]:
    """Yield the incumbent or, if there is none, the candidates for it as comments."""
    incumbent = choices.incumbent
    baseline_id = TARIFF_ID if choices.survey.rates else INCUMBENT_ID
    incumbent_line = f'incumbent = "{baseline_id}"'
    if incumbent and incumbent.lacks_threshold:
        yield from comment(
            "The models must beat this existing score, at the threshold that suits it best.",
            "If it decides the cases today, add the threshold in use beside the column, and name it as the incumbent.",
        )
        yield f"baselines.{baseline_id} = {_baseline_table(incumbent)}"
        yield f"# {incumbent_line}"
    elif incumbent:
        yield from comment(
            "The incumbent is how the decision is made today, and the models must beat it.",
            "If this is not in use, remove these two keys." if incumbent.is_evident else "",
            "If the tariff includes expenses or a margin, divide them out." if choices.survey.rates else "",
        )
        yield f"baselines.{baseline_id} = {_baseline_table(incumbent)}"
        yield incumbent_line
    elif candidates := _commented_candidates(choices):
        yield from comment(
            "The incumbent is how the decision is made today, and the models must beat it.",
            "If there is one, describe it in a line such as these, and name it as the incumbent:",
        )
        yield from (f"# baselines.{baseline_id} = {candidate}" for candidate in candidates)
        yield f"# {incumbent_line}"


def _commented_candidates(choices: Choices) -> list[str]:
    """Return the value of a baseline for each column that may be the incumbent, and then for a rule to fill in."""
    columns = [candidate for candidate in choices.survey.incumbents if candidate.text not in choices.late_columns]
    tables = [_baseline_table(candidate, blank_threshold=True) for candidate in columns[:_MAX_CANDIDATES_SHOWN]]
    if allows_rule(choices):
        tables.append(f'{{ rule = "..." }}  # {rule_example(choices)}')
    return tables


def rule_example(choices: Choices) -> str:
    """Return a sentence that shows what a rule looks like in this kind of study."""
    if choices.design or choices.survey.class_counts:
        return "A rule picks the rows to act on, as in amount > 300."
    return "A rule gives the prediction, as in last_year * 1.05."


def _baseline_table(incumbent: Incumbent, *, blank_threshold: bool = False) -> str:
    keys: dict[str, str] = {incumbent.key: toml_string(incumbent.text)}
    if incumbent.is_reversed:
        keys["reversed"] = "true"
    if incumbent.threshold is not None:
        keys["threshold"] = toml_amount(incumbent.threshold)
    elif incumbent.is_score and blank_threshold:
        keys["threshold"] = "..."
    return toml_inline_table(keys)


def cost_lines(choices: Choices) -> Iterator[str]:
    """Yield the costs that are settled, or else commented keys for the user to fill in."""
    if choices.design:
        yield from _experiment_cost_lines(choices, choices.design)
        return
    keys = error_cost_keys(choices)
    if not keys:
        return

    if not choices.costs and len(choices.survey.class_counts) == 2:
        yield from _harm_ratio_lines()
    elif not choices.costs:
        yield from comment("Until you fill in the costs, every error counts the same and the report shows no money.")
    elif choices.survey.cost_columns:
        yield from comment("The table has columns that are named like costs. They must be known before the decision.")
    yield from comment('A cost is a number, or a formula of the columns in quotes, such as "0.2 * amount".')
    for key in choices.costs or keys:
        setting = f"costs.{key} = {toml_amount(choices.costs[key])}" if choices.costs else f"# costs.{key} = ..."
        yield f"{setting}  # {_COST_MEANINGS[key]}"

    classes = list(choices.survey.class_counts)
    if len(classes) == 2:
        yield from comment("If every action has a price, and not every action works, add these two:")
        yield "# costs.action = ...  # This is the cost of each action, needed or not."
        yield "# costs.success_rate = ...  # This is the share of the needed actions that prevent the loss."
    elif classes:
        yield from comment("If some errors cost more, give a true class a line with the cost of predicting each other:")
        for true_class in classes[:_MAX_CLASSES_SHOWN]:
            blanks = toml_inline_table({toml_string(label): "..." for label in classes if label != true_class})
            yield f"# costs.matrix.{toml_string(true_class)} = {blanks}"


def _harm_ratio_lines() -> Iterator[str]:
    """Yield what is assumed of two classes without costs, and the key that weighs their errors without money."""
    yield from comment(
        "Until you fill in harm_ratio or the costs, the two classes weigh the same in total, and no money is shown.",
        "If the probabilities have one fixed threshold other than 0.5, the ratio that it implies is taken instead.",
    )
    yield "# harm_ratio = ...  # This many false alarms are as bad as one miss. Give it or the costs, not both."


def _experiment_cost_lines(choices: Choices, design: ExperimentDesign) -> Iterator[str]:
    """Yield an experiment's costs. It needs them to build, so those that the user did not give are marked guesses."""
    yield from comment("This is the cost of acting on one row.")
    for key in choices.action_cost_keys:
        yield f"costs.{key} = {toml_amount(choices.costs.get(key, 0))}"
    yield from comment("This is the cost of one unit of the target, or of one positive outcome. A gain is negative.")
    if "outcome" not in choices.costs:
        yield from comment(design.direction_note)
    yield f"costs.outcome = {toml_amount(choices.costs.get('outcome', -1 if design.target_is_desirable else 1))}"

    if guessed_keys := guessed_cost_keys(choices):
        yield from comment(
            "The costs that are listed here are only placeholders, and the advice rests on them.",
            "Put in your own, and then remove this key.",
        )
        yield f"cost_sources = {toml_inline_table(dict.fromkeys(guessed_keys, toml_string('A first guess')))}"


def guessed_cost_keys(choices: Choices) -> list[str]:
    """Return those of an experiment's two costs, `action` and `outcome`, that the user did not give in full."""
    keys = []
    if any(key not in choices.costs for key in choices.action_cost_keys):
        keys.append("action")
    if "outcome" not in choices.costs:
        keys.append("outcome")
    return keys


def workload_lines(choices: Choices) -> Iterator[str]:
    """Yield commented keys for the volume and the capacity, where the study can use them."""
    survey = choices.survey
    if survey.time_series or survey.rates:
        return
    yield from comment("Say how many cases you decide in real use, and the report scales the saving to that.")
    yield '# volume = { count = ..., per = "month" }'
    if len(survey.class_counts) != 2 or choices.design:
        return
    yield from comment("If you can act on only so many cases, give their share, such as 0.1 for one in ten.")
    yield "# limits.flagged = ..."
    if choices.time in choices.table.names and choices.table.kind(choices.time) == "date":
        yield from comment("Add this if that limit holds in every week, and not only on average.")
        yield f'# limits.batch = {{ column = {toml_string(choices.time)}, every = "week" }}'
