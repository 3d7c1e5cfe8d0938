"""The cases of a study, read from its table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from report.cases import assemble, columns, periods
from report.cases.columns import named_like_date
from report.cases.periods import FEWEST_MISSING
from report.cases.profile import Lateness, date_columns, lateness
from report.cases.segments import read_segments
from report.cases.targets import Target
from report.core import Kind, Rows, Terms
from report.data import Table, parse, read
from report.data.expression import with_dates
from report.designs.rows.keys import RowsKeys
from report.errors import Problems, keyed
from report.fit.handed import for_saved
from report.fit.plan import Cases
from report.fit.recipes import recipes
from report.measure.arrays import Array, Floats, lacking
from report.measure.evidence import LEVEL, above
from report.results import RowCounts

ReadTarget = Callable[[Table, Any], tuple[Kind, Target]]
"""Of a table and the study's own keys. Errors start with their key."""


_TIMES_THE_REST = 1.25


@dataclass(frozen=True, kw_only=True)
class TableCases(Cases):
    target: Target
    marked: Array | None
    """The test rows, where an expression names them."""
    order: Array | None
    """The times that the split goes by."""
    late: Lateness | None
    with_unseen: Rows | None


def _read(study: RowsKeys) -> Table:
    if columns.takes_every_column(study):
        return read(study.data)
    fits = any(model.estimator is not None for model in study.options.values())
    peeked = (lambda name: columns.named_like_identifier(name) or columns.named_like_date(name)) if fits else None
    saved = any(model.file and model.features is None for model in study.options.values())
    return read(study.data, None if saved else [name for name, _ in columns.named(study)], also=peeked)


def gather(read_target: ReadTarget, study: RowsKeys, folder: Path, seed: int) -> TableCases:
    """Errors start with their key, relative to the study."""
    problems = Problems()
    with keyed("data"):
        whole = with_dates(_read(study), chain(*study.marks.values()))
    wanted = assemble.filtered(whole, study.where)
    with keyed("period"):
        asked = whole if wanted is None else whole.take(wanted)
        if study.period:
            periods.refuse_wild(asked, study.period.column)
        waiting = periods.pending(whole, asked, study.period)
    filtered_out = 0 if wanted is None else len(whole) - len(wanted)
    pending = {}
    if study.period and waiting.any():
        dates = periods.dates_of(whole, study.period)
        pending = periods.counted((dates if wanted is None else dates[wanted])[waiting], study.period.every)
        wanted = np.flatnonzero(~waiting) if wanted is None else wanted[~waiting]
    table = whole if wanted is None else whole.take(wanted)

    found = None
    with problems.noted():
        found = read_target(table, study)
    marks = _marks(table, study, problems)
    segments = read_segments(table, study, problems)
    if found is None:
        assemble.name_unknown_columns(table, study, problems)
        problems.raise_any()
    assert found is not None
    kind, target = found
    priced = assemble.priced(table, study, kind, target, problems)
    outputs = assemble.given(table, study, target, study.options, problems)
    made = recipes(study, target.classes, folder, seed, problems, by_arm=not kind.outcomes.observed)
    kinds = {name: output for name, (_, output) in outputs.items()} | {
        name: target.fitted_output(r.output, saved=r.fitted) for name, r in made.items()
    }
    terms = assemble.with_entries(priced.terms, study, kinds)
    assemble.refuse_unusable(study, target, terms, problems, tunes=True)
    assemble.refuse_unknown_fallbacks(study, target, terms, problems)

    rows = Rows(
        target.truth, {name: values for name, (values, _) in outputs.items()}, priced.costs, group=marks.get("group")
    )
    rows = replace(rows, time=marks.get("period", marks.get("time")), own=target.own)
    quantiles = assemble.quantiles(table, study, study.options, problems)
    rows = replace(rows, quantiles=quantiles, line=table.row_numbers() if terms.formula else None)
    with_unseen = rows if lacking(rows.truth).any() else None
    sieve = assemble.Sieve(np.ones(len(table), dtype=bool))
    with problems.noted():
        sieve.drop_incomplete(rows, study, *(marks[key] for key in ("time", "period") if key in marks))
    late = None if problems.found else _late_labels(table, study, lacking(target.truth), wanted)
    hardness = _harder(rows, terms, sieve.kept) if "prediction" in sieve.dropped else None
    if sieve.dropped and sieve.kept.any():
        table, rows = table.take(sieve.kept), rows.take(sieve.kept)
        marks = {key: values[sieve.kept] for key, values in marks.items()}
        segments = {name: values[sieve.kept] for name, values in segments.items()}
    features = columns.select(table, study, {name: recipe.asks_for for name, recipe in made.items()}, problems)
    if not problems.found:
        for name in (name for name, names in features.of.items() if not names):
            problems.add(f"{study.key_of(name)}: no column is left as a feature. List some under features.")
    problems.raise_any()
    if study.period:
        rows = replace(rows, period=periods.first_days(marks["period"], study.period.every))
        terms = terms.but(pending=pending)
    if study.batch:
        with keyed("limits.batch"):
            rows = replace(rows, batch=periods.batch_codes(table, study.batch))
    counts = RowCounts(
        total=len(rows),
        development=0,
        test=0,
        dropped=sum(sieve.dropped.values()),
        dropped_for=sieve.dropped,
        harder=hardness,
        pending=int(waiting.sum()),
        filtered=filtered_out,
        blank=whole.skipped,
    )
    return TableCases(
        table=table,
        target=target,
        rows=rows,
        terms=terms,
        counts=counts,
        features=features,
        recipes=made,
        saved=for_saved(table, made, features.of),
        segments=segments,
        marked=marks.get("test"),
        order=marks.get("order"),
        late=late,
        with_unseen=with_unseen,
    )


def _marks(table: Table, study: RowsKeys, problems: Problems) -> dict[str, Array]:
    marks, validation = {}, study.validation
    if validation.group:
        with problems.noted("validation.group: "):
            codes = table.labels(validation.group).codes.astype(np.int32)
            # A row without a group, such as a guest's order, is a group of its own.
            codes[codes < 0] = codes.max() + 1 + np.arange(np.count_nonzero(codes < 0))
            # In order of appearance, so that an archived code says nothing of the identifier.
            marks["group"] = pd.factorize(codes)[0].astype(np.int32)
    if validation.time:
        with problems.noted("validation.time: "):
            marks["time"] = table.times(validation.time)
            marks["order"] = table.instants(validation.time)
    if study.period:
        with problems.noted("period.column: "):
            marks["period"] = periods.dates_of(table, study.period)
    if "test" in study.conditions:
        with problems.noted("validation.test: "):
            marks["test"] = parse(study.conditions["test"]).mask(table)
    return marks


def _late_labels(table: Table, study: RowsKeys, missing: Array, kept: Array | None) -> Lateness | None:
    """By the study's own time column, or else by any column of dates. `kept` is what `table` holds of the source."""
    named = study.period.column if study.period else study.validation.time
    columns = [named] if named else date_columns(table)
    if not columns and np.count_nonzero(missing) >= FEWEST_MISSING:
        table = read(study.data, (study.target,), also=named_like_date)
        table = table if kept is None else table.take(kept)
        columns = date_columns(table) if len(table) == len(missing) else []
    found = [late for column in columns if (late := lateness(column, table.times(column), missing))]
    return max(found, key=lambda late: late.newest_missing / late.newest, default=None)


def _harder(rows: Rows, terms: Terms, kept: Array) -> float | None:
    """How many times as much a constant, or an option that answers, errs on the rows that were dropped for having no
    answer. None unless that is clear.
    """
    gaps = [lacking(output) for name, output in rows.outputs.items() if not terms.fallback(name)]
    dropped = ~kept & ~lacking(rows.truth) & np.any(gaps, axis=0)
    if np.count_nonzero(dropped) < 2 or not kept.any():
        return None
    usual = np.bincount(rows.truth[kept]).argmax() if terms.classes else np.median(rows.truth[kept])
    errors = [_errors(np.broadcast_to(usual, len(rows)), rows, terms)]
    for name, output in rows.outputs.items():
        if terms.entries[name].output != "score" and not lacking(output)[dropped | kept].any():
            errors.append(_errors(output, rows, terms))
    ratios = []
    for own, rest in ((error[dropped], error[kept]) for error in errors):
        spread = np.sqrt(max(own.var(), rest.var()) * (1 / len(own) + 1 / len(rest)))
        clear = not spread or above(float((own.mean() - rest.mean()) / spread)) < LEVEL / len(errors)
        if clear and own.mean() >= _TIMES_THE_REST * rest.mean() > 0:
            ratios.append(float(own.mean() / rest.mean()))
    return max(ratios, default=None)


def _errors(output: Array, rows: Rows, terms: Terms) -> Floats:
    if len(terms.classes) > 2:
        output = output.argmax(axis=1) if output.ndim > 1 else output
        return np.asarray(output != rows.truth, dtype=float)
    return np.asarray(np.abs(output - rows.truth.astype(float)))
