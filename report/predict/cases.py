"""A study's table as evaluable cases: filtered, priced, and without the rows that lack something."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from report.config.base import DAYS
from report.config.checks import key_of
from report.config.study import AnyStudy, Classification
from report.data import Table, parse
from report.errors import InputError, Problems, keyed
from report.measure.arrays import Array, Floats
from report.predict.columns import named
from report.predict.table import Entry, Output, Rows, Terms
from report.predict.targets import Target, lacking
from report.results.base import Moment
from report.results.study import Span


@dataclass
class Sieve:
    """Which rows are kept, and what the others lacked. A row counts under the first thing that it lacks."""

    kept: Array
    dropped: dict[Any, int] = field(default_factory=dict)

    def drop(self, lacked: str, rows: Array) -> None:
        if count := int(np.count_nonzero(rows & self.kept)):
            self.dropped[lacked] = self.dropped.get(lacked, 0) + count
            self.kept = self.kept & ~rows

    def drop_incomplete(self, rows: Rows, *times: Array) -> None:
        self.drop("target", lacking(rows.truth))
        for output in rows.outputs.values():
            self.drop("prediction", lacking(output))
        for amounts in rows.costs.values():
            self.drop("cost", lacking(amounts))
        for column in times:
            self.drop("time", np.isnan(column))
        if not self.kept.any():
            counts = ", ".join(f"{count:,} lack a {lacked}" for lacked, count in self.dropped.items())
            raise InputError(f"data: no row is left to evaluate: {counts}. Fill them in, or name other columns.")


def filtered(table: Table, where: str | None) -> Array | None:
    """The positions of the rows that meet `where`; None for all."""
    if not len(table):
        raise InputError("data: the table has no rows.")
    if where is None:
        return None
    with keyed("where"):
        wanted = np.flatnonzero(parse(where).mask(table))
        if not len(wanted):
            raise InputError(f"no row meets {where!r}. Loosen it.")
    return wanted


def name_unknown_columns(table: Table, study: AnyStudy, problems: Problems) -> None:
    """What can still be said of the models and features when the target itself is unusable."""
    for name, role in named(study):
        if role in ("prediction", "feature"):
            with problems.noted("models: " if role == "prediction" else "features: "):
                table.resolve(name)


@dataclass(frozen=True)
class Priced:
    terms: Terms
    costs: dict[str, Floats]


def priced(table: Table, study: AnyStudy, target: Target, problems: Problems) -> Priced:
    """The study's terms, as yet without its options, and the costs that vary by row."""
    sheets, costs = {}, {}
    for key, scenario in {"costs": None, **{f"scenarios.{k}": v for k, v in study.scenarios.items()}}.items():
        with problems.noted(f"{key}: "):
            sheets[key] = target.sheet(study.costs, scenario)
            for name, amount in sheets[key].amounts.items():
                if isinstance(amount, str) and amount not in costs:
                    costs[amount] = np.zeros(len(table))  # So that a faulty one is named once.
                    with problems.noted(f"{key}.{'matrix' if ',' in name else name}: "):
                        costs[amount] = _per_row(table, amount, signed=bool(target.classes))
        if "costs" not in sheets:
            break
    terms = Terms(
        kind=target.kind,
        classes=list(target.classes),
        priced=study.costs is not None,
        costs=sheets.pop("costs", None) or target.sheet(None),
        scenarios={key.removeprefix("scenarios."): sheet for key, sheet in sheets.items()},
        limits=_limits(study),
        prevalence=study.prevalence if isinstance(study, Classification) else None,
        incumbent=study.incumbent,
    )
    return Priced(terms, costs)


def _per_row(table: Table, expression: str, *, signed: bool) -> Floats:
    amounts = parse(expression).numbers(table)
    if not signed and (amounts < 0).any():
        first = int(np.argmax(amounts < 0))
        raise InputError(
            f"{expression!r} is {amounts[first]:g} in row {table.row_number(first)}. It must be 0 or more."
        )
    return amounts


def _limits(study: AnyStudy) -> dict[Any, float]:
    shares = {}
    for key, limit in study.limits if isinstance(study, Classification) else ():
        if limit and limit.share is not None:
            shares[key] = limit.share
        elif limit and study.volume:
            shares[key] = min(limit.rate.daily / study.volume.daily, 1.0)
    return shares


def given(
    table: Table, study: AnyStudy, target: Target, names: Collection[str], problems: Problems
) -> dict[str, tuple[Array, Output]]:
    """The outputs of the columns and rules among `names`."""
    outputs = {}
    for name in names:
        model = study.options[name]
        if model.column is not None or model.rule is not None:
            with problems.noted(f"{key_of(study, name)}: "):
                if model.column == study.target:
                    raise InputError(f"column is the target {study.target!r} itself. Name the column of predictions.")
                outputs[name] = target.given(table, model)
    return outputs


def with_entries(terms: Terms, study: AnyStudy, outputs: dict[str, Output], problems: Problems) -> Terms:
    entries = {}
    for name, model in study.options.items():
        if name not in outputs:
            continue
        key, output, running = key_of(study, name), outputs[name], model.running_cost
        overhead = running.amount / DAYS[running.per] / study.volume.daily if running and study.volume else 0
        entries[name] = Entry(
            role="model" if name in study.models else "baseline", output=output, fixed=model.fixed, overhead=overhead
        )
        if terms.kind == "two_classes" and name == study.incumbent and output != "label" and not model.fixed:
            problems.add(f"{key}: the incumbent's policy is never retuned. Give the threshold or band in use.")
        if terms.kind == "several_classes" and terms.priced and output == "score":
            problems.add(
                f"{key}: expected costs need probabilities, from 0 to 1 and summing to 1, and it has raw scores. "
                "Give probabilities, or labels."
            )
    return terms.model_copy(update={"entries": entries})


def moment(time: Any) -> Moment:
    """A date, with its time only where it has one, or a period's number."""
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="s")).removesuffix("T00:00:00")
    return int(time) if float(time).is_integer() else float(time)


def span(times: Array | None) -> Span | None:
    return None if times is None or not len(times) else Span(first=moment(times.min()), last=moment(times.max()))
