"""The method, as it was applied to one study."""

from report.render.parts import joined
from report.render.voice import Voice, kind_of, later
from report.results.study import Study

_SPLITS = {
    "stratified": later("The test data was drawn at random, keeping the share of each class."),
    "shuffled": later("The test data was drawn at random."),
    "group": later("The test data was drawn at random by {group}, so that no group is on both sides."),
    "time": later("The test data is the latest by {time}: the past is set against the future."),
    "group_and_time": later("The test data is the latest by {time}, and no value of {group} is on both sides."),
    "expression": later("The test data is where {expression} holds."),
    "all": later("All the data is test data, so nothing was tuned on it."),
    "cross": later("Every {unit} was tested once, with all choices made on the other folds."),
    "windows": later("The forecasts cover rolling windows, each made from its past alone. The last are the test."),
}
_INTERVALS = {
    "cells": later("Its range comes from redrawing the counts of the paired outcomes (a Dirichlet posterior)."),
    "rows": later("Its range comes from the spread of the differences between {units}."),
    "groups": later("Its range allows for the {units} of one group being alike (a group jackknife)."),
    "windows": later("Its range comes from the spread between the test windows (Student’s t), and needs three."),
}
_LACKED = {
    "target": later("Without an outcome: {n}."),
    "prediction": later("Without a prediction: {n}."),
    "cost": later("Without a cost: {n}."),
    "time": later("Without a date: {n}."),
    "history": later("Without earlier history: {n}."),
}


def method_facts(study: Study, say: Voice) -> list[tuple[str, str]]:
    method = study.method
    infinite = [f"{say.quote(name)} ({say.count(count)})" for name, count in method.infinite.items()]
    columns = joined(
        say("The outcome to predict is {target}.", target=say.quote(study.target)),
        say("Fitted models could use {features}.", features=say.some(map(say.quote, method.features), most=12))
        if method.features
        else None,
        say("Left out as identifiers: {columns}.", columns=say.some(map(say.quote, method.identifiers)))
        if method.identifiers
        else None,
        say("Infinite values taken as missing: {columns}.", columns=say.some(infinite)) if infinite else None,
    )
    verdict = joined(
        say("A saving compares two options on the same {units}."),
        say(_INTERVALS[method.interval]),
        say(
            "Dated {units} can share a shock, so the range is widened to cover the swings between {n} runs of time.",
            n=study.runs_of_time,
        )
        if study.runs_of_time
        else None,
        say("A model is adopted only if the whole range is above zero against every baseline."),
        say("A schedule asks this again and again, so a change must be proven at 99% instead of 95%.")
        if study.repeated_looks
        else None,
    )
    facts = [
        (say("Data"), _data(study, say)),
        (say("Left out"), _left_out(study, say)),
        (say("Columns"), columns),
        (say("Split"), _split(study, say)),
        *kind_of(study).telling.method(study, say),
        (say("Choices"), _choices(study, say)),
        (say("Verdict"), verdict),
    ]
    return [(term, text) for term, text in facts if text]


def _data(study: Study, say: Voice) -> str:
    rows, method = study.rows, study.method
    counts = {"total": say.cases(rows.total), "development": say.count(rows.development), "test": say.count(rows.test)}
    return joined(
        say("{total} in all.", **counts)
        if rows.test == rows.total
        else say("{total} in all: {development} for development and {test} for the test.", **counts),
        say("Development data: {span}.", span=say.span(method.development_span)) if method.development_span else None,
        say("Test data: {span}.", span=say.span(method.test_span)) if method.test_span else None,
        say("Positives make up {share}.", share=say.share(study.positive_rate)) if study.positive_rate else None,
    )


def _left_out(study: Study, say: Voice) -> str:
    rows, method = study.rows, study.method
    return joined(
        say("By the filter {where}: {n}.", where=say.quote(method.where), n=say.count(rows.filtered))
        if method.where
        else None,
        *(say(_LACKED[lack], n=say.count(count)) for lack, count in rows.dropped_for.items() if count),
        say(
            "Pending, because their outcome may not be known yet (the last {days} days): {n}.",
            days=say.number(method.label_delay or 0),
            n=say.count(rows.pending),
        )
        if rows.pending
        else None,
        say("Set aside to keep development and test apart: {n}.", n=say.count(rows.set_aside))
        if rows.set_aside
        else None,
        say("Empty lines: {n}.", n=say.count(rows.blank)) if rows.blank else None,
    ) or say("Nothing was left out.")


def _split(study: Study, say: Voice) -> str:
    method = study.method
    names = {key: say.quote(getattr(method, key) or "") for key in ("group", "time", "expression")}
    return joined(
        say(_SPLITS[method.split], **names),
        say("Groups in the test: {n}.", n=say.count(method.test_groups)) if method.test_groups else None,
        say("A gap of {gap} (days, or the column’s own units) precedes each cut.", gap=say.number(method.gap))
        if method.gap
        else None,
    )


def _choices(study: Study, say: Voice) -> str:
    method = study.method
    if not study.rows.development and method.split != "cross":
        return say("There is no development data, so nothing was tuned.")
    fitted = any(option.source == "estimator" for option in study.options.values()) and method.split != "windows"
    folds = None
    if fitted and method.leave_one_out:
        folds = say("Each {unit} of the development data was predicted by a fit on all the others.")
    elif fitted and method.folds:
        folds = say(
            "Models were fitted, preprocessing included, inside the same {folds} folds, then refitted for the test.",
            folds=method.folds,
        )
    return joined(
        folds,
        say("The folds were drawn {n} times.", n=method.repeats) if method.repeats > 1 else None,
        say("Every choice was made by cost, without the outcomes that it was tested on."),
        kind_of(study).telling.tuning(study, say),
    )
