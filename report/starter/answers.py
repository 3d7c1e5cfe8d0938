"""Reading what the user types in answer to `init`: numbers, formulas and columns. A wrong answer is an `InputError`."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from report.data.expression import parse_expression, referenced_columns
from report.errors import InputError
from report.starter.choices import Choices
from report.starter.prompts import show

NONE = "none"
"""The answer that picks no column."""
# A longer list would scroll its question off the screen. Any column can still be typed by name.
_MAX_COLUMNS_LISTED = 40


def read_number(answer: str) -> float | None:
    """Return the finite number that an answer spells, or None."""
    with suppress(ValueError):
        if math.isfinite(number := float(answer)):
            return number
    return None


def read_amount(choices: Choices, answer: str) -> float | str:
    """Return a cost as a number, or else as a formula whose columns exist."""
    number = read_number(answer)
    if number is not None:
        return number
    if not any(character.isalpha() for character in answer):
        try:
            parse_expression(answer)
        except InputError:
            raise InputError(
                f"{answer!r} is not a plain number. Type one like 1200.50, without a currency sign or a comma."
            ) from None
    formula = unquote(answer)
    for name in parse_expression(formula).columns:
        choices.table.resolve(name)
    return formula


def require_threshold_in_range(choices: Choices, score: str, threshold: float) -> None:
    """Refuse a threshold that would decide every row alike, as a percentage would where the scores are shares."""
    if choices.table.kind(score) != "number":
        return
    scores = choices.table.feature(score)
    if not scores.min() <= threshold <= scores.max():
        raise InputError(
            f"{score!r} runs from {scores.min():g} to {scores.max():g}, so {threshold:g} would decide all rows alike. "
            "Type a threshold in that range."
        )


def require_known_in_time(choices: Choices, rule: str) -> None:
    """Refuse a rule that reads the target, or another column that is known only after the decision."""
    read_columns = choices.table.resolve_existing(referenced_columns(choices.table, rule))
    for name in (choices.survey.target, *choices.late_columns):
        if name in read_columns:
            raise InputError(f"{name!r} is known only after the decision, so a rule cannot use it. Use other columns.")


def unquote(answer: str) -> str:
    """Return an answer without the quotation marks around it, which the user may have copied from the question."""
    inner = answer[1:-1]
    is_quoted = len(answer) > 2 and answer[0] == answer[-1] and answer[0] in "'\"" and answer[0] not in inner
    return inner if is_quoted else answer


@dataclass(frozen=True)
class ColumnMenu:
    """A list of columns from which the user picks by number. Any other column can be picked by its name."""

    choices: Choices
    name_by_number: dict[str, str]

    def read_one(self, answer: str) -> str | None:
        """Return the column that an answer names, or None for "none"."""
        return None if answer.lower() == NONE else self._resolve(answer)

    def read_several(self, answer: str) -> tuple[str, ...]:
        """Return the columns that an answer lists."""
        if answer.lower() == NONE:
            return ()
        parts = answer.split(",")
        if self.choices.table.resolve_existing([answer]):  # A name may hold a comma.
            parts = [answer]
        elif all(word in self.name_by_number for word in answer.split()):
            parts = answer.split()
        return tuple(dict.fromkeys(self._resolve(part.strip()) for part in parts if part.strip()))

    def _resolve(self, answer: str) -> str:
        if answer in self.name_by_number:
            return self.name_by_number[answer]
        if answer in self.name_by_number.values():  # A time may be an expression, which is no column.
            return answer
        if answer.isdigit() and self.name_by_number:
            raise InputError(f"The list has no number {answer}. Type a number from it, or a column's name.")
        name = self.choices.table.resolve(unquote(answer))
        if name == self.choices.survey.target:
            raise InputError(f"{name!r} is the column to predict, so it has no other role. Type another column.")
        return name


def show_columns(choices: Choices, names: Sequence[str], *, notes: Mapping[str, str]) -> ColumnMenu:
    """Print the columns with their notes, and return them as a menu."""
    # Where a header is itself a number, a typed number would be ambiguous.
    is_numbered = not any(name.isdigit() for name in choices.table.names)
    listed = names[:_MAX_COLUMNS_LISTED]
    name_by_number = {str(number): name for number, name in enumerate(listed, start=1)}
    for number, name in name_by_number.items():
        show(name, bullet=f"{number:>3}. " if is_numbered else "   - ")
        if name in notes:
            show(notes[name], bullet=" " * 7)
    if len(names) > len(listed):
        show(f"There are {len(names) - len(listed):,} more columns, which you can type by name.")
    return ColumnMenu(choices, name_by_number if is_numbered else {})
