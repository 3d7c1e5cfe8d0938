"""From new rows to their decisions, by the same rules that the report judged."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from report.apply.alarms import alarms
from report.apply.archived import Archived
from report.apply.batches import batched
from report.cases.columns import mentions
from report.cases.targets import Applying
from report.cases.usual import spoiled
from report.choose.rules import decisions
from report.config.model import Model
from report.config.source import Source
from report.core import Rows, Terms
from report.core.combining import firsts, merged
from report.data import Table, parse, read
from report.data.expression import with_dates, with_formulas
from report.designs.rows.joining import agreeing, dealt, timelines
from report.designs.rows.keys import SHUFFLED
from report.errors import InputError, Problems, keyed, listing, suggestion
from report.measure.arrays import Array, lacking
from report.results import Advice, Policy

if TYPE_CHECKING:
    from report.fit.whole import WholeModel


@dataclass(frozen=True)
class Applied:
    table: Table
    kept: dict[str, str]
    """The header of each kept column, by its name in the output."""
    columns: dict[str, Any]
    notes: list[str]


def apply(
    archived: Archived, source: Source, *, option: str | None, keep: Sequence[str], trust: bool, force: bool = False
) -> Applied:
    study, terms = archived.study, archived.terms
    applying = terms.kind.merged(Applying)
    if not terms.kind.design.separate:
        raise InputError(
            f"study {archived.name} is a {study.kind}, which has no policy for separate rows. "
            "apply is for classification, regression and experiments."
        )
    name = study.advice.option if option is None else option
    if name is None:
        raise InputError(
            f"the advice of study {archived.name} is to {study.advice.action}, so it names no option to apply. "
            f"To apply one all the same, give --option with one of {listing(study.options, most=30)}."
        )
    if name not in study.options:
        raise InputError(f"study {archived.name} has no option {name!r}. {suggestion(name, study.options)}")
    policy = study.options[name].policy
    # Each takes the rows that the one before gave no answer for.
    deciders, method = dict(zip(terms.chain(name), _in_turn(policy), strict=True)), study.method
    shuffled = name.startswith(SHUFFLED) and study.options[name].source == "builtin"
    if shuffled:
        terms = terms.but(entries=terms.entries | {name: terms.entries[name.removeprefix(SHUFFLED)].but(fallback=None)})
    scorers = {
        own: archived.scorer(own.removeprefix(SHUFFLED) if shuffled else own, trust=trust)
        for own in deciders
        if own in terms.entries
    }
    priced = any(
        applying.reads_costs(deciders[own], terms.entries[own].output if own in scorers else None) for own in deciders
    )
    costs = terms.expressions if priced else []

    needed = [column for scorer in scorers.values() for column in _columns_of(scorer)]
    needed += _mentioned(*costs)
    dated = [name for name, _ in mentions("time", method.time)]
    dated += [*method.case, *filter(None, (method.events.by, method.events.time) if method.events else ())]
    table = read(source, [*keep, *needed, *_mentioned(study.method.where), *_batched_by(terms), *dated]).following(
        archived.reading
    )
    table = with_dates(table, _batched_by(terms)[:1])
    notes = [f"Applying {name} of study {archived.name}, build {archived.manifest.build}."]
    notes += _doubts(study.advice, name)
    problems, headers, outputs, amounts = Problems(), [], {}, {}
    for column in keep:
        with problems.noted("keep: "):
            table.written(column)
            headers.append(table.resolve(column))
    for own, scorer in scorers.items():
        with problems.noted(f"{own}: "):
            outputs[own] = _output(table, scorer, own, terms, applying, notes)
    for expression in costs:
        with problems.noted("costs: "):
            amounts[expression] = parse(expression).numbers(table)
            _refuse(table, lacking(amounts[expression]), f"{expression!r} has no value", "Fill in its columns.")
    with problems.noted("case: "):
        cases = agreeing(table, method.case) if method.case else None
    with problems.noted("events: "):
        clocks = timelines(with_dates(table, [method.events.time]), method.events) if method.events else None
    problems.raise_any()
    with keyed("limits.batch"):
        each = table if cases is None else table.take(firsts(cases))
        held = batched(each, terms, archived.keys.get("limits") or {}, method.time)
    outputs |= {name: dealt(outputs[name], np.random.default_rng(archived.manifest.seed))} if shuffled else {}
    if cases is not None:
        outputs = {own: merged(output, cases, terms)[cases] for own, output in outputs.items()}
    if len(outputs) == len(deciders):
        unanswered = np.logical_and.reduce([lacking(output) for output in outputs.values()])
        remedy = "Fill it in, or give the model a fallback and build again."
        _refuse(table, unanswered, f"{' and '.join(outputs)}: there is no score", remedy)

    if (odd := list(spoiled(table, needed, archived.reading.usual))) and not force:
        raise InputError(*odd, "These rows are unlike the build's. Check their units and the export, or add --force.")
    notes += [*(f"Warning: {fault}" for fault in odd), *filter(None, [held.assumed])]
    rows = Rows(np.zeros(len(table), dtype=np.int8), outputs, amounts)
    rows = replace(rows if cases is None else rows.take(firsts(cases)), batch=held.codes)
    if clocks and method.events:
        decided = alarms(rows, held.terms, name, policy, *clocks, method.events.every, seed=archived.manifest.seed)
    else:
        decided = decisions(rows, held.terms, name, policy, seed=archived.manifest.seed)
    output = rows.outputs.get(terms.source(name))
    columns = applying.columns(decided, None if output is None else terms.sign(name) * output, terms)
    notes += [*_out_of_scope(table, method.where), *_workload(columns["decision"], terms)]
    if cases is not None:
        columns = {key: values[cases] for key, values in columns.items()}
        notes.append(f"The {len(table):,} rows are {len(rows):,} cases, and each row has the decision on its case.")
    if table.skipped:
        notes.append(f"Blank lines were skipped: {table.skipped:,}.")
    return Applied(table, _named(headers, list(columns)), columns, notes)


def _doubts(advice: Advice, name: str) -> list[str]:
    if advice.option and name != advice.option:
        return [f"Warning: the report's advice is {advice.option}, not {name}."]
    if advice.action in ("mend", "wait"):
        return [f"Warning: the report's advice is to {advice.action}. Read page one before acting on these rows."]
    return []


def _batched_by(terms: Terms) -> list[str]:
    return [name for name, _ in mentions("batch", terms.batches.column)] if terms.batches else []


def _in_turn(policy: Policy) -> list[Policy]:
    return [policy, *(_in_turn(policy.fallback) if policy.fallback else ())]


def _mentioned(*expressions: str | None) -> list[str]:
    return [column for text in expressions if text for column in parse(text).columns]


def _columns_of(scorer: "Model | WholeModel") -> list[str]:
    if not isinstance(scorer, Model):
        return list(scorer.features)
    return _mentioned(scorer.rule) + [name for text in scorer.columns for name, _ in mentions("", text)]


def _output(
    table: Table, scorer: "Model | WholeModel", name: str, terms: Terms, applying: Applying, notes: list[str]
) -> Array:
    if isinstance(scorer, Model):
        return terms.sign(name) * applying.given(
            with_formulas(table, scorer.columns), scorer, terms.entries[name].output, terms.arms or terms.classes
        )
    handed = scorer.handed(table)
    notes += [
        f"Warning: {column!r} has a value that the build never saw, such as {values.iloc[0]!r}, in {len(values):,} "
        f"of {len(table):,} rows."
        for column, values in scorer.unseen(handed).items()
    ]
    return scorer.output(handed)


def _refuse(table: Table, faulty: Array, what: str, remedy: str) -> None:
    if count := int(np.count_nonzero(faulty)):
        more = f" and {count - 1:,} more" if count > 1 else ""
        row = table.row_number(int(faulty.argmax()))
        raise InputError(f"{what} in row {row}{more} of {table.inputs[0].name}. {remedy}")


def _named(headers: Sequence[str], taken: Sequence[str]) -> dict[str, str]:
    names = {}
    for header in dict.fromkeys(headers):
        name = header
        while name in taken or (name != header and name in headers):
            name = f"input_{name}"
        names[name] = header
    return names


def _out_of_scope(table: Table, where: str | None) -> Iterator[str]:
    with suppress(InputError):  # It may speak of the outcome, which new rows lack.
        if where and (count := int(np.count_nonzero(~parse(where).mask(table)))):
            yield (
                f"Warning: {count:,} of {len(table):,} rows do not meet where = {where!r}. They are decided too, "
                "but the report says nothing of such rows."
            )


def _workload(decision: Any, terms: Terms) -> Iterator[str]:
    if not (terms.kind.decider.classifies or terms.kind.decider.acts):
        return
    counts = decision.value_counts().sort_index()
    yield "Decisions: " + ", ".join(f"{label} {count:,}" for label, count in counts.items()) + "."
