"""The questions that `init` asks in a terminal. Each takes the choices so far, and returns them with its answer.

Enter always leaves the choices as they are. Any other answer is tried out by planning the config that it would give,
so a question refuses whatever a build would, and in the same words.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from report.dataset.classes import class_index
from report.errors import InputError, quote_names
from report.results import ValidationMethod
from report.starter.answers import (
    NONE,
    read_amount,
    read_number,
    require_known_in_time,
    require_threshold_in_range,
    show_columns,
    unquote,
)
from report.starter.choices import Choices
from report.starter.draft_costs import allows_rule, error_cost_keys, rule_example
from report.starter.incumbents import Incumbent
from report.starter.prompts import ask, show, show_question

_YES_WORDS = ("y", "yes")
_NO_WORDS = ("n", "no")
# This keeps a list of candidates short. Any column can still be typed by name.
_MAX_CANDIDATES_LISTED = 6

_COST_LABELS = {
    "false_positive": "Cost of a false alarm",
    "false_negative": "Cost of a miss",
    "error": "Cost of a wrong class",
    "over": "Cost of one unit too high",
    "under": "Cost of one unit too low",
}
_FORMULA_HINT = "Type an amount without a currency sign, or a formula of the columns such as 0.2 * amount."


class Guesser(Protocol):
    """A function that surveys the table again, because the other guesses depend on these answers."""

    def __call__(
        self, *, kind: str | None = ..., positive: str | None = ..., horizon: float | Literal[False] | None = ...
    ) -> Choices: ...


@dataclass(frozen=True)
class Interview:
    """The questions, with what they need in order to act on an answer."""

    guess_again: Guesser
    check: Callable[[Choices], ValidationMethod]
    """A function that returns how the choices would split the rows, or raises an `InputError` if they cannot build."""
    asks_positive: bool
    """No option has settled the positive class."""
    asks_kind: bool
    """No option has settled the kind of study."""

    def run(self, choices: Choices) -> Choices:
        """Ask the questions that apply, and return the choices with the answers."""
        choices = self._ask_forecast(choices)
        choices = self._ask_positive(choices)
        choices = self._ask_horizon(choices)
        if not choices.survey.time_series:
            choices = self._ask_time(choices)
            choices = self._ask_group(choices)
            choices = self._ask_late_columns(choices)
        choices = self._ask_incumbent(choices)
        if choices.design:
            return self._ask_experiment_costs(choices)
        return self._ask_error_costs(choices)

    def _ask(self, choices: Choices, label: str, apply: Callable[[str], Choices], *, default: str) -> Choices:
        """Return the choices that `apply` makes of an answer, once they pass the check. Enter changes nothing."""

        def read_answer(answer: str) -> Choices:
            changed = apply(answer) if answer else choices
            if changed is not choices:
                self.check(changed)
            return changed

        return ask(label, read_answer, default=default)

    # The study

    def _ask_forecast(self, choices: Choices) -> Choices:
        layout = choices.survey.possible_forecast
        if not layout or not self.asks_kind:
            return choices
        series = f" of each {quote_names(layout.series_columns)}" if layout.series_columns else ""
        show_question(
            f"Do you want to forecast {choices.survey.target!r}?",
            f"The rows could be the periods{series} over {layout.time_column!r}. A forecast predicts the coming "
            "periods from the past ones. Otherwise each row is a separate case, predicted from its other columns.",
        )

        def apply(answer: str) -> Choices:
            if answer.lower() not in (*_YES_WORDS, *_NO_WORDS):
                raise InputError(f"{answer!r} is neither yes nor no. Type one of the two.")
            return self.guess_again(kind="forecast") if answer.lower() in _YES_WORDS else choices

        return self._ask(choices, "Forecast, yes or no", apply, default="no")

    def _ask_positive(self, choices: Choices) -> Choices:
        survey = choices.survey
        if survey.positive is None or not self.asks_positive:
            return choices
        meaning = "whose rate is compared between the arms" if choices.design else "that you want to catch and act on"
        sizes = " and ".join(f"{count:,} rows of {label!r}" for label, count in survey.class_counts.items())
        show_question("Which outcome is the positive?", f"It is the one {meaning}. {survey.target!r} has {sizes}.")
        labels = list(survey.class_counts)

        def apply(answer: str) -> Choices:
            index = class_index(answer, labels)
            if index is None:
                index = class_index(unquote(answer), labels)
            if index is None:
                raise InputError(f"{answer!r} is not an outcome. Type {labels[0]!r} or {labels[1]!r}.")
            return choices if labels[index] == survey.positive else self.guess_again(positive=labels[index])

        return self._ask(choices, "Positive outcome", apply, default=survey.positive)

    def _ask_horizon(self, choices: Choices) -> Choices:
        survey = choices.survey
        if survey.duration is None:
            return choices
        show_question(
            "Within what time must the event happen?",
            f"{survey.duration.name!r} may be the time until the event or, without one, the time for which the case "
            "was followed. If so, type the time that your decision is about, in the units of that column, such as "
            f"{survey.duration.horizon:.10g}. Type {NONE} if the column is something else.",
        )

        def apply(answer: str) -> Choices:
            if answer.lower() == NONE:
                return self.guess_again(positive=survey.positive, horizon=False)
            horizon = read_number(answer)
            if horizon is None or horizon <= 0:
                raise InputError(f"{answer!r} is not a number above 0. Type one without a unit, or type {NONE}.")
            return self.guess_again(positive=survey.positive, horizon=horizon)

        return self._ask(choices, "Within", apply, default=f"{survey.horizon:.10g}" if survey.horizon else NONE)

    # The rows and the columns

    def _ask_time(self, choices: Choices) -> Choices:
        candidates = _candidates(choices.time, choices.survey.other_times)
        if not candidates:
            return choices
        show_question(
            "Which column says when each row happened?",
            "A model is used on later cases than it learnt from, so it should be tested that way too. "
            f"Type a column, or {NONE} if the rows have no order in time.",
        )
        menu = show_columns(choices, candidates, notes=choices.survey.reasons)

        def apply(answer: str) -> Choices:
            return choices.with_time(menu.read_one(answer))

        return self._ask(choices, "Time", apply, default=choices.time or NONE)

    def _ask_group(self, choices: Choices) -> Choices:
        candidates = _candidates(choices.group, choices.survey.other_groups)
        if not candidates:
            return choices
        show_question(
            "Do some rows belong together, as those of one customer or one school do?",
            "Such rows are alike, so a test that ignores this would flatter the model. "
            f"Type the column that they share, or {NONE} if every row stands alone.",
        )
        menu = show_columns(choices, candidates, notes=choices.survey.reasons)

        def apply(answer: str) -> Choices:
            group = menu.read_one(answer)
            return choices.with_group(group, splits_by_time=self.check(choices).split == "time")

        return self._ask(choices, "Group", apply, default=choices.group or NONE)

    def _ask_late_columns(self, choices: Choices) -> Choices:
        if not choices.survey.fits_models or not (choices.possible_features or choices.late_columns):
            return choices
        replaces_default = " Your answer replaces the guess in brackets." if choices.late_columns else ""
        show_question(
            "Which of these columns are known only after the decision is made?",
            "A model that learns from such a column looks good in the report, and fails in real use. "
            f"Type their names or numbers with commas between them, or {NONE}.{replaces_default}",
        )
        notes = _late_column_notes(choices)
        names = list(dict.fromkeys([*choices.possible_features, *choices.late_columns]))
        menu = show_columns(choices, sorted(names, key=lambda name: name not in notes), notes=notes)

        def apply(answer: str) -> Choices:
            return choices.with_late_columns(menu.read_several(answer))

        return self._ask(choices, "Known only afterwards", apply, default=", ".join(choices.late_columns) or NONE)

    # How the decision is made today

    def _ask_incumbent(self, choices: Choices) -> Choices:
        candidates = [
            candidate
            for candidate in choices.survey.incumbents
            if set(candidate.columns).isdisjoint(choices.late_columns)
        ][:_MAX_CANDIDATES_LISTED]
        if not candidates and not allows_rule(choices):
            return choices
        show_question("How is the decision made today?", "A model is worth deploying only if it does better than that.")
        entries = [f"It goes by {candidate.text!r}." for candidate in candidates]
        if allows_rule(choices):
            entries.append("It follows a rule or another column, which I will type.")
        entries.append("There is nothing to compare with.")
        numbers = [str(number) for number in range(1, len(entries) + 1)]
        for number, entry in zip(numbers, entries, strict=True):
            show(entry, bullet=f"  {number}. ")
        default = numbers[candidates.index(choices.incumbent)] if choices.incumbent in candidates else numbers[-1]

        def read_answer(answer: str) -> Choices:
            number = numbers[-1] if answer.lower() == NONE else answer or default
            if number not in numbers:
                raise InputError(f"{answer!r} is not in the list. Type a number from 1 to {numbers[-1]}.")
            position = numbers.index(number)
            if position < len(candidates):
                return self._ask_threshold(replace(choices, incumbent=candidates[position]), candidates[position])
            without_incumbent = replace(choices, incumbent=None)
            return without_incumbent if number == numbers[-1] else self._ask_rule(without_incumbent)

        def read_and_check(answer: str) -> Choices:
            changed = read_answer(answer)
            if changed.incumbent != choices.incumbent:
                self.check(changed)
            return changed

        return ask("Number", read_and_check, default=default)

    def _ask_threshold(self, choices: Choices, score: Incumbent) -> Choices:
        if not score.is_score:
            return choices
        side = "below" if score.is_reversed else "above"
        show(
            f"Type the threshold in use: you act on a case whose {score.text!r} is at or {side} it. "
            "If you do not know it, the score is tested at its best threshold."
        )

        def apply(answer: str) -> Choices:
            threshold = read_number(answer)
            if threshold is None:
                raise InputError(f"{answer!r} is not a number. Type one, with a point for any decimals.")
            require_threshold_in_range(choices, score.text, threshold)
            return replace(choices, incumbent=replace(score, threshold=threshold))

        changed = self._ask(choices, "Threshold", apply, default="unknown")
        # A score with no threshold and no rival is itself the model to test.
        return changed if changed.has_something_to_test else replace(changed, incumbent=None)

    def _ask_rule(self, choices: Choices) -> Choices:
        show(f"{rule_example(choices)} Put text in 'quotes', and a column's name with spaces in `backticks`.")

        def apply(answer: str) -> Choices:
            require_known_in_time(choices, answer)
            is_column = bool(choices.table.resolve_existing([answer]))
            if is_column and choices.kind in ("regression", "forecast"):
                column = choices.table.resolve(answer)
                return replace(choices, incumbent=Incumbent("column", column, columns=(column,)))
            return replace(choices, incumbent=Incumbent("rule", answer))

        return self._ask(choices, "Rule", apply, default="no rule")

    # The costs

    def _ask_error_costs(self, choices: Choices) -> Choices:
        keys = error_cost_keys(choices)
        if not keys:
            return choices
        skipping = "" if choices.costs else f" If you skip this, {_without_costs(choices)} and shows no money."
        show_question("What does an error cost, in euros?", f"{_explain_errors(choices)} {_FORMULA_HINT}{skipping}")
        costs = dict(choices.costs)
        for key in keys:
            amount = self._ask_error_cost(choices, key, costs)
            if amount is None:
                return choices
            costs[key] = amount
        return replace(choices, costs=costs)

    def _ask_error_cost(self, choices: Choices, key: str, costs: Mapping[str, float | str]) -> float | str | None:
        """Return the cost of one kind of error, or None to skip them all. `costs` are those that are settled so far."""
        is_required = bool(costs) and key not in costs

        def read_answer(answer: str) -> float | str | None:
            if answer.lower() == "skip":
                return None
            if not answer and is_required:
                raise InputError("One cost is of no use without the other. Type it, or type skip to leave out both.")
            if not answer:
                return costs.get(key)
            amount = read_amount(choices, answer)
            if isinstance(amount, float) and amount < 0:
                raise InputError(f"{answer} would reward the error. Type what it costs, which is 0 or more.")
            # A cost that is yet to be asked for gets a stand-in, only so that this one can be checked.
            stand_ins = dict.fromkeys(error_cost_keys(choices), 1.0)
            self.check(replace(choices, costs={**stand_ins, **costs, key: amount}))
            return amount

        return ask(_COST_LABELS[key], read_answer, default=str(costs.get(key, "needed" if is_required else "skip")))

    def _ask_experiment_costs(self, choices: Choices) -> Choices:
        survey = choices.survey
        outcome = f"one unit of {survey.target!r}"
        if survey.positive is not None:
            outcome = f"one row whose {survey.target!r} is {survey.positive!r}"
        show_question(
            "What do the action and the outcome cost, in euros?",
            f"The outcome is {outcome}. If that is a gain, such as a sale, its cost is negative. {_FORMULA_HINT} "
            "If you skip a cost, the config gets a placeholder that is marked as a guess.",
        )
        labels = {
            key: f"Cost of {arm!r}" if arm else "Cost of one action" for key, arm in choices.action_cost_keys.items()
        }
        labels["outcome"] = "Cost of the outcome, negative for a gain"
        for key, label in labels.items():
            choices = self._ask_experiment_cost(choices, key, label)
        return choices

    def _ask_experiment_cost(self, choices: Choices, key: str, label: str) -> Choices:
        def apply(answer: str) -> Choices:
            if answer.lower() == "skip":
                return choices
            return replace(choices, costs={**choices.costs, key: read_amount(choices, answer)})

        return self._ask(choices, label, apply, default="skip")


def _candidates(guess: str | None, others: Sequence[str]) -> list[str]:
    return [name for name in (guess, *others) if name][:_MAX_CANDIDATES_LISTED]


def _late_column_notes(choices: Choices) -> dict[str, str]:
    """Return a sentence for each column that shows a sign of being known only afterwards."""
    survey = choices.survey
    notes = {name: f"It {reason}." for name, reason in survey.leaks.items()}
    if survey.rates:
        notes |= dict.fromkeys(survey.rates.outcome_columns, "It is zero just where the target is.")
    if choices.design:
        notes |= dict.fromkeys(choices.design.unbalanced_columns, "It differs between the arms.")
    return notes


def _without_costs(choices: Choices) -> str:
    """Return how the report judges errors that have no costs."""
    if len(choices.survey.class_counts) == 2:
        return "the report weighs the two classes the same"
    return "the report counts errors"


def _explain_errors(choices: Choices) -> str:
    survey = choices.survey
    if survey.positive is not None:
        (negative,) = set(survey.class_counts) - {survey.positive}
        return (
            f"A false alarm is acting on a row whose {survey.target!r} turns out to be {negative!r}. "
            f"A miss is not acting on one where it turns out to be {survey.positive!r}."
        )
    if survey.negative_count_column:
        return "A false alarm is acting on a negative case, and a miss is not acting on a positive one."
    if survey.class_counts:
        return "This prices all wrong classes alike, and the config shows how to price each apart."
    return f"An error is priced for each unit by which a prediction of {survey.target!r} is too high or too low."
