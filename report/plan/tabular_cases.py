"""The cases of a classification or a regression, read from its table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from report.cases import assemble, columns, periods
from report.cases.acted import read_acted
from report.cases.batches import batch_codes
from report.cases.profile import Lateness
from report.cases.segments import read_segments
from report.cases.targets import Target
from report.cases.unanswered import harder
from report.config.study import TableStudy
from report.data import Table, parse, read
from report.data.expression import with_dates
from report.errors import Problems, keyed
from report.fit.handed import Handed, for_saved
from report.fit.recipes import Recipe, recipes
from report.kinds import KINDS
from report.measure.arrays import Array, lacking
from report.predictions.table import Rows, Terms
from report.results.study import RowCounts

ReadTarget = Callable[[Table, Any], Target]
"""Of a table and the study's own keys. Errors start with their key."""


@dataclass(frozen=True)
class TableCases:
    """The rows that are kept."""

    table: Table
    target: Target
    rows: Rows
    terms: Terms
    features: columns.Features
    recipes: dict[str, Recipe]
    saved: dict[str, Handed]
    segments: dict[str, pd.Series]
    marked: Array | None
    """The test rows, where an expression names them."""
    order: Array | None
    """The times that the split goes by."""
    counts: RowCounts
    late: Lateness | None
    with_unseen: Rows | None


def _read(study: TableStudy) -> Table:
    if columns.takes_every_column(study):
        return read(study.data)
    fits = any(model.estimator is not None for model in study.options.values())
    peeked = (lambda name: columns.named_like_identifier(name) or columns.named_like_date(name)) if fits else None
    saved = any(model.file and model.features is None for model in study.options.values())
    return read(study.data, None if saved else [name for name, _ in columns.named(study)], also=peeked)


def gather(read_target: ReadTarget, study: TableStudy, folder: Path, seed: int) -> TableCases:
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

    target = None
    with problems.noted():
        target = read_target(table, study)
    marks = _marks(table, study, problems)
    segments = read_segments(table, study, problems)
    if target is None:
        assemble.name_unknown_columns(table, study, problems)
        problems.raise_any()
    assert target is not None
    priced = assemble.priced(table, study, target, problems)
    outputs = assemble.given(table, study, target, study.options, problems)
    made = recipes(study, target.classes, folder, seed, problems, by_arm=KINDS[target.kind].randomised)
    kinds = {name: output for name, (_, output) in outputs.items()} | {
        name: target.fitted_output(r.output, saved=r.fitted) for name, r in made.items()
    }
    terms = assemble.with_entries(priced.terms, study, kinds)
    assemble.refuse_unusable(study, target, terms, problems, tunes=True)
    assemble.refuse_unknown_fallbacks(study, target, terms, problems)

    rows = Rows(
        target.truth, {name: values for name, (values, _) in outputs.items()}, priced.costs, group=marks.get("group")
    )
    rows = replace(rows, time=marks.get("period", marks.get("time")), acted=marks.get("acted"))
    quantiles = assemble.quantiles(table, study, study.options, problems)
    rows = replace(rows, quantiles=quantiles, line=table.row_numbers() if terms.costs.formula else None)
    rows = target.marked(rows)
    with_unseen = rows if lacking(rows.truth).any() else None
    sieve = assemble.Sieve(np.ones(len(table), dtype=bool))
    with problems.noted():
        sieve.drop_incomplete(rows, study, *(marks[key] for key in ("time", "period") if key in marks))
    late = None if problems.found else periods.late_labels(table, study, lacking(target.truth), wanted)
    hardness = harder(rows, terms, sieve.kept) if "prediction" in sieve.dropped else None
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
        terms = terms.model_copy(update={"pending": pending})
    if study.batch:
        with keyed("limits.batch"):
            rows = replace(rows, batch=batch_codes(table, study.batch))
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
    order = marks.get("order")
    saved = for_saved(table, made, features.of)
    return TableCases(
        table, target, rows, terms, features, made, saved, segments, marks.get("test"), order, counts, late, with_unseen
    )


def _marks(table: Table, study: TableStudy, problems: Problems) -> dict[str, Array]:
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
    if "acted" in study.conditions:
        with problems.noted("acted: "):
            marks["acted"] = read_acted(table, study.conditions["acted"], study.target)
    return marks
