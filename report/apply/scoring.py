"""Reading from new rows what an option's policy decides by: the option's output, and each row's costs.

A *case* is the unit that gets one decision. It is a single row, unless the study's `case` joins several.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from report.apply.archived import ArchivedStudy
from report.config.model import ModelKeys
from report.config.rows import SHUFFLED_PREFIX
from report.data import Table, parse_expression
from report.data.expression import with_computed_columns, with_computed_dates
from report.dataset.case_costs import differing_cases, evaluate_case_cost
from report.dataset.cases import case_codes_by_columns, read_timelines, shuffle_output
from report.dataset.columns import mentioned_columns
from report.errors import InputError, Problems
from report.predictions import Rows, StudySpec
from report.predictions.cases import aggregate_by_case, first_row_indices
from report.results import Policy
from report.stats.arrays import Array, Floats, is_missing

if TYPE_CHECKING:
    from report.models.deployable import WholeModel


class RowWarning(NamedTuple):
    """A warning about some of the rows, as the words before and after their count, which is known only at the end."""

    before_count: str
    after_count: str


@dataclass(frozen=True)
class PreparedOption:
    """An option that is ready to score new rows. It collects warnings about them as it does so."""

    archived: ArchivedStudy
    spec: StudySpec
    name: str
    scorers: dict[str, "ModelKeys | WholeModel"]
    """What gives the output of the option and of each of its fallbacks, by name. A built-in baseline needs none."""
    cost_expressions: list[str]
    """The costs to evaluate on each row. There are none if the policy does not depend on them."""
    keep_columns: Sequence[str]
    """The columns that the user wants copied to the output."""
    warnings: Counter[RowWarning] = field(default_factory=Counter)
    """The number of rows that each warning is about."""
    unseen_examples: dict[str, object] = field(default_factory=dict)
    """The first value in each column that the build never saw, so that all chunks add to the same warning."""

    @property
    def is_shuffled(self) -> bool:
        """Whether this is the built-in baseline that gives another option's outputs to the rows at random."""
        return _is_shuffled_baseline(self.archived, self.name)

    @property
    def can_be_chunked(self) -> bool:
        """Whether a chunk of the rows can be scored and ranked without the other rows."""
        method = self.archived.study.method
        if method.case or method.events or self.is_shuffled:
            return False
        # Under a limit, a fallback's rows may have to rank below all the option's, which takes seeing them all.
        return not (self.spec.limits and self.spec.fallback(self.name))

    @property
    def required_columns(self) -> list[str]:
        """The columns that the scorers and the costs read."""
        scorer_columns = [column for scorer in self.scorers.values() for column in _scorer_columns(scorer)]
        return scorer_columns + expression_columns(*self.cost_expressions)


class ScoredRows(NamedTuple):
    """New rows, ready to be decided."""

    rows: Rows
    """The outputs and costs, with one row for each case. The outcomes are unknown, and are set to zero."""
    case_codes: Array | None
    """The case of each row of the table, if the study has `case`."""
    event_timelines: tuple[Array, Floats] | None
    """The group and the time of each row of the table, if the study has `events`."""


def prepare_option(archived: ArchivedStudy, name: str, keep_columns: Sequence[str], *, trust: bool) -> PreparedOption:
    """Load all that an option and its fallbacks need to score new rows. `trust` allows unpickling a saved model.

    A *fallback* is the baseline that decides the rows for which the option before it has no output.
    """
    spec = archived.spec
    policies = dict(zip(spec.fallback_chain(name), _policy_chain(archived.study.options[name].policy), strict=True))
    is_shuffled = _is_shuffled_baseline(archived, name)
    if is_shuffled:  # It is scored as the option that it shuffles.
        option_spec = spec.options[name.removeprefix(SHUFFLED_PREFIX)].replace(fallback=None)
        spec = spec.replace(options=spec.options | {name: option_spec})

    scorers = {}
    for option_name in policies:
        if option_name in spec.options:  # The other built-in baselines have no entry, and need no scorer.
            scorer_name = option_name.removeprefix(SHUFFLED_PREFIX) if is_shuffled else option_name
            scorers[option_name] = archived.load_scorer(scorer_name, trust=trust)
    needs_costs = any(
        spec.task.needs_row_costs(policy, spec.options[option_name].output if option_name in scorers else None)
        for option_name, policy in policies.items()
    )
    cost_expressions = spec.expressions if needs_costs else []
    return PreparedOption(archived, spec, name, scorers, cost_expressions, keep_columns)


def _is_shuffled_baseline(archived: ArchivedStudy, name: str) -> bool:
    return name.startswith(SHUFFLED_PREFIX) and archived.study.options[name].source == "builtin"


def _policy_chain(policy: Policy) -> list[Policy]:
    """Return a policy, followed by those of its fallbacks in turn."""
    policies = [policy]
    while policies[-1].fallback:
        policies.append(policies[-1].fallback)
    return policies


def expression_columns(*expressions: str | None) -> list[str]:
    """Return the columns that some expressions read. An expression may be None."""
    return [column for text in expressions if text for column in parse_expression(text).columns]


def columns_named_by(text: str | None) -> list[str]:
    """Return the columns that a config value may mean: itself as a header, and those that it reads as an expression."""
    return [column for column, _ in mentioned_columns(role="", config_value=text)]


def _scorer_columns(scorer: "ModelKeys | WholeModel") -> list[str]:
    if not isinstance(scorer, ModelKeys):
        return list(scorer.features)
    return expression_columns(scorer.rule) + [column for text in scorer.columns for column in columns_named_by(text)]


def score_rows(prepared: PreparedOption, table: Table) -> ScoredRows:
    """Return an option's outputs and the costs on new rows, and add to `prepared.warnings`.

    Raise `InputError` if a column is unusable, or if a row has no output even from a fallback.
    """
    outputs, costs, case_codes, event_timelines = _read_columns(prepared, table)
    if prepared.is_shuffled:
        rng = np.random.default_rng(prepared.archived.manifest.seed)
        outputs[prepared.name] = shuffle_output(outputs[prepared.name], rng)
    if case_codes is not None:  # Every row takes the output of its case.
        outputs = {
            name: aggregate_by_case(output, case_codes, prepared.spec)[case_codes] for name, output in outputs.items()
        }
    _refuse_unscored_rows(prepared, table, outputs)
    _warn_of_rows_outside_study(prepared, table)

    rows = Rows(np.zeros(len(table), dtype=np.int8), outputs, costs)
    if case_codes is not None:
        rows = rows.take(first_row_indices(case_codes))
    return ScoredRows(rows, case_codes, event_timelines)


class _Columns(NamedTuple):
    """What is read from the table, with a value for each of its rows."""

    outputs: dict[str, Array]
    costs: dict[str, Floats]
    case_codes: Array | None
    event_timelines: tuple[Array, Floats] | None


def _read_columns(prepared: PreparedOption, table: Table) -> _Columns:
    """Read all that an option needs from the table. Raise one `InputError` that lists every problem."""
    method = prepared.archived.study.method
    problems = Problems()
    for column in prepared.keep_columns:
        with problems.collect("keep: "):
            table.raw_cells(column)  # This raises if there is no such column.

    outputs = {}
    for name in prepared.scorers:
        with problems.collect(f"{name}: "):
            outputs[name] = _compute_output(prepared, name, table)

    case_codes = None
    if method.case:
        with problems.collect("case: "):
            case_codes = case_codes_by_columns(table, method.case)

    costs = {}
    for expression in prepared.cost_expressions:
        with problems.collect("costs: "):
            costs[expression] = _compute_costs(prepared, expression, table, case_codes)
            _refuse_rows(
                table,
                is_missing(costs[expression]),
                f"{expression!r} has no value",
                "Fill in the columns that it uses.",
            )

    event_timelines = None
    if method.events:
        with problems.collect("events: "):
            event_timelines = read_timelines(with_computed_dates(table, [method.events.time]), method.events)
    problems.raise_if_any()
    return _Columns(outputs, costs, case_codes, event_timelines)


def _compute_output(prepared: PreparedOption, name: str, table: Table) -> Array:
    """Return the output of the scorer `name` on each row, and warn of values that a saved model never saw."""
    spec = prepared.spec
    scorer = prepared.scorers[name]
    if isinstance(scorer, ModelKeys):
        labels = spec.arms or spec.classes
        output = spec.task.read_output(
            with_computed_columns(table, scorer.columns), scorer, spec.options[name].output, labels
        )
        return spec.sign(name) * output

    model_input = scorer.prepare_model_input(table)
    for column, unseen_values in scorer.find_unseen_categories(model_input).items():
        example = prepared.unseen_examples.setdefault(column, unseen_values.iloc[0])
        warning = RowWarning(f"{column!r} has a value that the build never saw, such as {example!r}, in ", ".")
        prepared.warnings[warning] += len(unseen_values)
    return scorer.predict_prepared(model_input)


def _compute_costs(prepared: PreparedOption, expression_text: str, table: Table, case_codes: Array | None) -> Floats:
    """Return each row's cost or, where the build recorded how the rows of a case combine, that of its case."""
    expression = parse_expression(expression_text)
    combination_by_column = prepared.spec.case_costs
    if case_codes is None or combination_by_column is None:
        return expression.numbers(table)

    counted_once = table.resolve_existing(column for column, how in combination_by_column.items() if how == "once")
    for column in sorted(counted_once & table.resolve_existing(expression.columns)):
        case_differs = differing_cases(table, column, case_codes)
        warning = RowWarning(
            f"the costs count {column!r} once for each case, but it differs within a case in ",
            ". Its highest value is used.",
        )
        prepared.warnings[warning] = int(np.count_nonzero(case_differs[case_codes]))
    return evaluate_case_cost(expression, table, case_codes, combination_by_column)


def _refuse_unscored_rows(prepared: PreparedOption, table: Table, outputs: dict[str, Array]) -> None:
    """Raise `InputError` if there is a row that neither the option nor any of its fallbacks can decide."""
    has_builtin_baseline = len(outputs) != len(prepared.spec.fallback_chain(prepared.name))
    if has_builtin_baseline:  # That needs no output, so it can decide any row.
        return
    is_unscored = np.logical_and.reduce([is_missing(output) for output in outputs.values()])
    remedy = "Fill in the missing scores, or give the model a fallback and build again."
    _refuse_rows(table, is_unscored, f"{' and '.join(outputs)}: there is no score", remedy)


def _warn_of_rows_outside_study(prepared: PreparedOption, table: Table) -> None:
    """Count the rows that the study's `where` would have left out."""
    where = prepared.archived.study.method.where
    if not where:
        return
    warning = RowWarning(
        "", f" do not meet where = {where!r}. They were decided too, but the report did not evaluate such rows."
    )
    with suppress(InputError):  # The condition may read the outcome, which new rows lack.
        prepared.warnings[warning] += int(np.count_nonzero(~parse_expression(where).mask(table)))


def _refuse_rows(table: Table, is_faulty: Array, problem: str, remedy: str) -> None:
    """Raise an `InputError` that names the first faulty row and counts the others, if there are any."""
    n_faulty = int(np.count_nonzero(is_faulty))
    if not n_faulty:
        return
    first_row = table.row_number(int(is_faulty.argmax()))
    others = f" and {n_faulty - 1:,} more" if n_faulty > 1 else ""
    raise InputError(f"{problem} in row {first_row}{others} of {table.inputs[0].name}. {remedy}")
