"""The test rows period by period."""

import numpy as np

from report.cases.periods import last_day, latest
from report.judge.trial import Trial
from report.measure.arrays import CURVE_POINTS, Array
from report.measure.ledger import Ledger, saving
from report.predictions.table import Terms
from report.results.base import Figure, Figures
from report.results.insight import PendingPeriod, PeriodFigures


def periods_against(trial: Trial) -> str:
    return trial.cheapest(trial.rivals(trial.terms.incumbent) or [trial.subject])


def settled(trial: Trial) -> Array | None:
    """The test rows up to the end of the latest complete period; None for all."""
    starts = trial.test.period
    if starts is None or not trial.terms.incomplete:
        return None
    kept: Array = starts <= latest(starts, trial.terms.incomplete)
    return None if kept.all() else kept


def omitted(trial: Trial) -> int:
    return 0 if trial.test.period is None else max(len(np.unique(trial.test.period)) - CURVE_POINTS, 0)


def pending(terms: Terms, every: str) -> list[PendingPeriod]:
    return [
        PendingPeriod(start=start, end=str(last_day(np.datetime64(start), every)), rows=rows)
        for start, rows in terms.pending.items()
    ]


def periods(trial: Trial, every: str) -> list[PeriodFigures]:
    terms, against = trial.terms, periods_against(trial)
    assert trial.test.period is not None
    # In order of time, a period and all that came before it are slices.
    order = np.argsort(trial.test.period, kind="stable")
    rows, starts = trial.test.take(order), trial.test.period[order]
    ledgers = {name: trial.ledger(name).take(order) for name in trial.policies if name != trial.retuned}
    chance = trial.chance_among(rows)
    firsts, edges = np.unique(starts, return_index=True)
    edges = np.append(edges, len(rows))
    spent = {name: ledger.take(slice(edges[:-1][-CURVE_POINTS:][0])).total for name, ledger in ledgers.items()}

    def with_interval(name: str, index: slice) -> Figure:
        return saving(ledgers[name].take(index), ledgers[against].take(index), chance.take(index))

    found = []
    for k in range(len(firsts))[-CURVE_POINTS:]:
        index = slice(edges[k], edges[k + 1])
        part, own = rows.take(index), dict[str, Ledger]({name: ledger.take(index) for name, ledger in ledgers.items()})
        spent = {name: total + own[name].total for name, total in spent.items()}
        figures: dict[str, Figures] = {}
        for name, ledger in own.items():
            figures[name] = trial.kind.scoring.figures(ledger, part, terms, name) | {
                "saving": Figure(value=own[against].total - ledger.total),
                "cumulative_cost": Figure(value=spent[name]),
                "cumulative_saving": Figure(value=spent[against] - spent[name]),
            }
            if name in terms.entries and name != against:
                figures[name]["saving"] = with_interval(name, index)
            if name in (trial.subject, terms.incumbent):
                figures[name]["cumulative_saving"] = with_interval(name, slice(index.stop))
        found.append(
            PeriodFigures(
                start=(start := str(firsts[k].astype("datetime64[D]"))),
                complete=start not in terms.incomplete,
                end=str(last_day(firsts[k].astype("datetime64[D]"), every)),
                rows=len(part),
                models={name: figures[name] for name in trial.models},
                baselines={name: figures[name] for name in trial.baselines if name in figures},
            )
        )
    return found
