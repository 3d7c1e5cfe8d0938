"""A forecast's table as a panel of series."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from report import limits
from report.cases import assemble, columns
from report.cases.forecast.calendar import Calendar, calendar_of
from report.cases.forecast.clocks import SHORTEST_DAY, Axis, axis_of
from report.cases.forecast.panel import Panel
from report.cases.segments import read_segments
from report.cases.targets import Quantity
from report.config.study import Forecast
from report.data import Table, label_key, read
from report.errors import InputError, Problems, keyed, listing
from report.fit.forecast import derived_names
from report.fit.handed import Handed, for_saved
from report.fit.recipes import Recipe, recipes
from report.measure.arrays import Array
from report.predictions.moments import moment
from report.predictions.table import Rows, Terms
from report.results.study import RowCounts


@dataclass(frozen=True)
class SeriesCases:
    """The rows that have a time and a true value, in the panel's order."""

    table: Table
    rows: Rows
    """Columns of forecasts and of costs may have gaps: they matter only inside the windows."""
    terms: Terms
    panel: Panel
    calendar: Calendar
    axis: Axis
    labels: list[tuple[str, ...]]
    """Of each series."""
    features: columns.Features
    recipes: dict[str, Recipe]
    saved: dict[str, Handed]
    segments: dict[str, pd.Series]
    backtest: Table | None
    backtest_outputs: dict[str, Array]
    counts: RowCounts

    @property
    def keys(self) -> list[tuple[str, ...]]:
        return [tuple(map(label_key, labels)) for labels in self.labels]


def gather(study: Forecast, folder: Path, seed: int) -> SeriesCases:
    """Errors start with their key, relative to the study."""
    problems, saved = Problems(), any(model.file for model in study.options.values())
    with keyed("data"):
        whole = read(study.data, None if saved else [name for name, _ in columns.named(study)])
    wanted = assemble.filtered(whole, study.where)
    table = whole if wanted is None else whole.take(wanted)
    with problems.noted("target: "):
        truth = table.numbers(study.target)
    with problems.noted("time: "):
        times = table.times(study.time)
    with problems.noted("series: "):
        series = [table.labels(name) for name in study.series]
    with problems.noted("forecasts: "):
        backtest = _backtest(study)
    problems.raise_any()

    sieve = assemble.Sieve(np.ones(len(table), dtype=bool))
    sieve.drop_incomplete(Rows(truth), study, times)
    codes, labels = _series(series, sieve.kept)
    with keyed("time"):
        axis = axis_of(table.take(sieve.kept), study.time, codes)
    order = np.lexsort((axis.values, codes))
    kept, codes, axis = np.flatnonzero(sieve.kept)[order], codes[order], axis.take(order)
    counts = RowCounts(
        total=len(kept),
        development=0,
        test=0,
        dropped=sum(sieve.dropped.values()),
        dropped_for=sieve.dropped,
        filtered=len(whole) - len(table),
        blank=whole.skipped,
    )
    table, times, target = table.take(kept), times[kept], Quantity(kind=study.kind, truth=truth[kept])
    with problems.noted("time: "):
        _refuse_repeats(table, study, axis, codes)
        calendar = calendar_of(axis.values, codes)

    priced = assemble.priced(table, study, target, problems)
    elsewhere = [
        name for name, model in study.options.items() if backtest and _made_elsewhere(model.column, backtest, table)
    ]
    outputs = assemble.given(table, study, target, [name for name in study.options if name not in elsewhere], problems)
    theirs = assemble.given(backtest, study, target, elsewhere, problems) if backtest else {}
    made = recipes(study, (), folder, seed, problems)
    features = _features(table, study, made, problems)
    segments = read_segments(table, study, problems)
    terms = assemble.with_entries(priced.terms, study, dict.fromkeys(study.options, "number"))
    assemble.refuse_unknown_fallbacks(study, target, terms, problems)
    problems.raise_any()
    rows = Rows(target.truth, {name: values for name, (values, _) in outputs.items()}, priced.costs)
    return SeriesCases(
        table=table,
        rows=replace(rows, series=codes, time=times),
        terms=terms,
        panel=Panel(codes, calendar.positions(axis.values), target.truth),
        calendar=calendar,
        axis=axis,
        labels=labels,
        features=features,
        recipes=made,
        saved=for_saved(table, made, features.of, derived_names(study.derive)),
        segments=segments,
        backtest=backtest,
        backtest_outputs={name: values for name, (values, _) in theirs.items()},
        counts=counts,
    )


def _backtest(study: Forecast) -> Table | None:
    if (source := study.forecasts) is None:
        return None
    return read(source.model_copy(update={"timezone": source.timezone or study.data.timezone}))


def _made_elsewhere(column: object, backtest: Table, history: Table) -> bool:
    theirs, ours = ({label_key(name) for name in table.names} for table in (backtest, history))
    return isinstance(column, str) and (label_key(column) in theirs or label_key(column) not in ours)


def _series(columns: list[pd.Categorical], kept: Array) -> tuple[Array, list[tuple[str, ...]]]:
    """A code for each kept row, and each code's labels. An empty cell is a label like any other."""
    if not columns:
        return np.zeros(np.count_nonzero(kept), dtype=np.int32), []
    codes = np.zeros(np.count_nonzero(kept), dtype=np.int64)
    for column in columns:
        _, firsts, codes = np.unique(
            codes * (len(column.categories) + 1) + column.codes[kept] + 1, return_index=True, return_inverse=True
        )
    if len(firsts) > limits.SERIES:
        raise InputError(
            f"series: there are {len(firsts):,}, and at most {limits.SERIES:,} are allowed. Split the table."
        )
    texts = [np.array([*column.categories, ""], dtype=object)[column.codes[kept][firsts]] for column in columns]
    return codes.astype(np.int32), list(zip(*texts, strict=True))


def _refuse_repeats(table: Table, study: Forecast, axis: Axis, series: Array) -> None:
    times = axis.values
    repeats = np.flatnonzero((times[1:] == times[:-1]) & (series[1:] == series[:-1]))
    if len(repeats):
        first = int(repeats[0])
        hourly = times.dtype.kind == "M" and not axis.real and (np.diff(np.unique(times)) < SHORTEST_DAY).any()
        raise InputError(
            f"{len(repeats):,} rows repeat a time{' within their series' * bool(study.series)}, such as "
            f"{moment(axis.times.local[first])} in rows {table.row_number(first)} and {table.row_number(first + 1)}. "
            "Sum them, or list under series the columns that tell them apart."
            + ' If the clocks went back then, name their zone, as in data.timezone = "Europe/Madrid".'
            * bool(hourly)
        )


def _features(table: Table, study: Forecast, made: dict[str, Recipe], problems: Problems) -> columns.Features:
    derived, faults = derived_names(study.derive), len(problems.found)
    asked = {name: r.asks_for and tuple(c for c in r.asks_for if c not in derived) for name, r in made.items()}
    features = columns.select(table, study, asked, problems)
    if taken := [name for name in derived if name in features.frame]:
        problems.add(f"derive: {listing(taken)} is also among the features. Remove one of the two.")
    for name, own in features.of.items():
        if not own and not derived and len(problems.found) == faults:
            problems.add(
                f"{study.key_of(name)}: it has nothing to learn from. "
                "Add features, or derive = { trend = true, fourier = 1, lags = [1] }."
            )
    return features
