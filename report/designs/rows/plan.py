"""The design of separate rows: their split, and the fits."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from report import limits
from report.cases.assemble import refuse_unusable
from report.cases.periods import incomplete, latest
from report.cases.profile import profile
from report.cases.segments import binned
from report.cases.split import Layout, Split, deal, hold_out, split
from report.core import RETUNED, Chance, Design, Rows, Terms, span
from report.designs.rows.cases import ReadTarget, TableCases, gather
from report.designs.rows.checks import CHECKS
from report.designs.rows.keys import RowsKeys, Validation
from report.errors import InputError, Problems, keyed
from report.fit.folds import Dataset, final_fit, fit_folds, jobs_for
from report.fit.plan import Evaluation, Plan, hash_of, inputs_of
from report.fit.runner import Job, Runner, fits_in
from report.measure.arrays import Array
from report.results import Method

_DAY = timedelta(days=1)


def plan(read_target: ReadTarget, study: RowsKeys, folder: Path, seed: int) -> Plan:
    """Everything short of fitting. Errors start with their key, relative to the study."""
    kept = gather(read_target, study, folder, seed)
    test = _test_setting(study, kept)
    fits = _sized(kept, study.validation, test)
    with keyed("validation"):
        layout = _layout(kept, study.validation)
        splits = _splits(kept, layout, study.validation, test, seed)
    _check_splits(study, kept, splits)

    tested = np.concatenate([part.test for part in splits]) if len(splits) > 1 else splits[0].test
    segments = {name: binned(values, tested) for name, values in kept.segments.items()}
    rows = kept.target.adjusted(kept.rows, kept.features.frame, splits, seed)
    rows = replace(rows, segments={name: codes for name, (codes, _) in segments.items()})
    terms = kept.terms.but(
        segments={name: bins for name, (_, bins) in segments.items()}, repeats=study.validation.repeats
    )
    if study.period and rows.time is not None:
        short = incomplete(rows.time[tested], study.period.every, terms.pending)
        terms = terms.but(incomplete=short)
    if splits[0].folds and splits[0].folds[0].min() < 0:
        terms = kept.target.trained_on(terms, rows.truth[splits[0].development])
    development = 0 if test == "cross" else len(splits[0].development)
    counts = kept.counts.but(development=development, test=len(tested), set_aside=len(rows) - development - len(tested))
    method = _method(study, kept, splits, test)
    dataset = Dataset(
        kept.features.frame,
        rows.truth,
        layout,
        tuple(splits),
        {name: own.frame for name, own in kept.saved.items()},
        None if terms.kind.outcomes.observed else rows["acted"],
    )
    jobs = jobs_for(dataset, kept.recipes, kept.features.of)
    kept = replace(kept, rows=rows, terms=terms, counts=counts)
    run = partial(_run, study, kept, method, dataset, jobs, seed)
    # Limits rule out the baselines that act on every row or review it, though these can still be a fallback.
    limited = {"flag_all": terms.limits.get("flagged", 1) < 1, "review_all": min(terms.limits.values(), default=1) < 1}
    built_in = [name for name in kept.target.built_in(terms) if not limited.get(name)]
    baselines = [*study.baselines, *[RETUNED] * (terms.incumbent in terms.scored and development > 0), *built_in]
    return Plan(kept, method, fits, run, baselines)


def _run(
    study: RowsKeys, kept: TableCases, method: Method, dataset: Dataset, jobs: list[Job], seed: int, runner: Runner
) -> Evaluation:
    def whole_model(name: str) -> Any:
        from report.fit.whole import whole

        job = next(job for job in jobs if job.name == name)
        return whole(job.recipe, final_fit(dataset, job, runner), dataset.frame_for(job), kept.table)

    reading = kept.table.reading()
    fitted = fit_folds(dataset, jobs, kept.rows, kept.terms, runner)
    test = fitted.predictions.test
    last = None if test.period is None else latest(test.period, kept.terms.incomplete)
    summary = profile(
        kept.table,
        kept.rows,
        kept.features,
        dataset.splits[0],
        late=kept.late,
        latest=last,
        group=study.validation.group,
        seed=seed,
    )
    if fitted.predictions.crossed:
        summary = replace(summary, contrasts={k: v for k, v in summary.contrasts.items() if k != "test"})
    return Evaluation(
        predictions=fitted.predictions,
        **kept.evaluated(),
        method=method,
        inputs=inputs_of(study, kept.table),
        test_rows_hash=hash_of(*(part.test for part in dataset.splits), test.truth, test.time),
        profile=summary,
        with_unseen=kept.with_unseen,
        params=fitted.params,
        training=fitted.training,
        fold_fits=fitted.fold_fits,
        reading=reading,
        whole_model=whole_model if study.keep_model else None,
    )


def _layout(kept: TableCases, validation: Validation) -> Layout:
    rows, times, gap = kept.rows, kept.order, validation.gap or 0
    strata = rows.truth if kept.terms.classes else np.zeros(len(rows), dtype=np.int8)
    if times is not None and times.dtype.kind == "M":
        microseconds = (gap if isinstance(gap, timedelta) else gap * _DAY) // timedelta(microseconds=1)
        return Layout(strata, rows.group, times.astype("datetime64[us]").view(np.int64), microseconds)
    if isinstance(gap, timedelta):
        raise InputError(f"gap is a duration, but {validation.time!r} holds numbers. Give the gap in the same units.")
    return Layout(strata, rows.group, times, gap)


def _fits(kept: TableCases) -> bool:
    return any(not recipe.fitted for recipe in kept.recipes.values())


def _test_setting(study: RowsKeys, kept: TableCases) -> float | str:
    if study.validation.test is not None:
        return study.validation.test
    if _fits(kept):
        return 0.25
    settled = all(entry.fixed or entry.output == "label" for entry in kept.terms.entries.values())
    return 1.0 if settled else kept.target.held_out


def _sized(kept: TableCases, validation: Validation, test: float | str) -> int:
    """At most how many fits it takes. It refuses what is too large before any split is made."""
    rows = len(kept.rows)
    units = rows if kept.rows.group is None else len(np.unique(kept.rows.group))
    left = units if isinstance(test, str) else units - int(test * units)
    folds = min(units, left if validation.folds == "leave_one_out" else validation.folds)
    outer = folds if test == "cross" else 1
    if (copied := outer * validation.repeats * rows) > max(limits.COPIED_ROWS, rows):
        raise InputError(
            f"validation: its folds and repeats hold {copied:,} rows, and at most {limits.COPIED_ROWS:,} are allowed. "
            "Use fewer."
        )
    return fits_in(kept.recipes.values(), outer * (1 + validation.repeats * folds))


def _splits(kept: TableCases, layout: Layout, validation: Validation, test: float | str, seed: int) -> list[Split]:
    # The test rows have a generator of their own, so that neither folds nor repeats redraw them.
    test_rng, fold_rng = np.random.default_rng(seed).spawn(2)
    folds = None if validation.folds == "leave_one_out" else validation.folds
    if test == "cross":
        outer = deal(layout, folds, test_rng)
        held = [outer == fold for fold in np.unique(outer)]
    else:
        held = [hold_out(layout, float(test), test_rng) if kept.marked is None else kept.marked]
    return [split(layout, rows, fold_rng, folds=folds, repeats=validation.repeats, trains=_fits(kept)) for rows in held]


def _check_splits(study: RowsKeys, kept: TableCases, splits: list[Split]) -> None:
    truth, classes = kept.rows.truth, kept.terms.classes
    if classes and truth.min() == truth.max():
        raise InputError(
            f"target: the complete rows are all {classes[truth[0]]!r}. A classification needs two classes."
        )
    for part in splits:
        if not len(part.development) and len(part.test) < len(truth):
            raise InputError(
                "validation: every other row shares a group with the test rows, or is not before them, so none is "
                "left for development. Remove group, time or gap, or pick other test rows."
            )
        if _fits(kept) and (not part.folds or len(np.unique(part.folds[0])) < 2):
            raise InputError(
                f"validation.test: it leaves {len(part.development):,} development rows, too few rows or groups to "
                'fit a model in folds. Lower it, or write "cross" to test every row once.'
            )
        for name in kept.terms.scored:
            gaps = kept.terms.gaps(name, kept.rows) if name in kept.rows.outputs else None
            for side, rows in (("development", part.development), ("test", part.test)):
                if gaps is not None and len(rows) and gaps[rows].all():
                    raise InputError(
                        f"{study.key_of(name)}: it has no score on any of the {len(rows):,} {side} rows. "
                        "Fill some in, or pick other test rows."
                    )
        for rows in (part.development, part.test) if kept.terms.prevalence else ():
            if len(rows) and truth[rows].min() == truth[rows].max():
                raise InputError(
                    "prevalence: the development or the test rows have one class only, so they cannot be reweighted. "
                    "Use more rows."
                )
    refuse_unusable(study, kept.target, kept.terms, problems := Problems(), tunes=len(splits[0].development) > 0)
    problems.raise_any()


def _method(study: RowsKeys, kept: TableCases, splits: list[Split], test: float | str) -> Method:
    validation, rows, first = study.validation, kept.rows, splits[0]
    scheme: Any
    if isinstance(test, str):
        scheme = "cross" if test == "cross" else "expression"
    elif test == 1:
        scheme = "all"
    elif validation.group or validation.time:
        scheme = "_and_".join(key for key in ("group", "time") if getattr(validation, key))
    else:
        scheme = "stratified" if kept.terms.classes else "shuffled"
    crossed = scheme == "cross"
    tested = slice(None) if crossed else first.test
    delay = study.period and study.period.label_delay
    return Method(
        split=scheme,
        expression=str(test) if scheme == "expression" else None,
        where=study.where,
        folds=int(first.folds[0].max()) + 1 if first.folds else 0,
        leave_one_out=validation.folds == "leave_one_out",
        repeats=validation.repeats,
        group=validation.group,
        test_groups=None if rows.group is None else int(np.count_nonzero(np.bincount(rows.group[tested]))),
        time=validation.time,
        gap=validation.gap / _DAY if isinstance(validation.gap, timedelta) else validation.gap,
        label_delay=delay / _DAY if delay else None,
        features=list(kept.features.frame.columns),
        identifiers=list(kept.features.identifiers),
        infinite=kept.features.infinite,
        interval="groups"
        if validation.group
        else "cells"
        if kept.terms.kind.classifies and not kept.terms.expressions
        else "rows",
        development_span=None if rows.time is None or crossed else span(rows.time[first.development]),
        test_span=None if rows.time is None else span(rows.time[tested]),
    )


def _folds(rows: Rows, terms: Terms) -> Array | None:
    if rows.fold is None or rows.repeat is None or terms.repeats == 1:
        return rows.fold
    return rows.repeat.astype(np.int32) * (int(rows.fold.max()) + 1) + rows.fold


ROWS = Design(chance=lambda rows, _: Chance(rows.group, rows.time), folds=_folds, separate=True, offers=(CHECKS,))
