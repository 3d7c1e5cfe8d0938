"""`model-report check`: describe how each column was read and how the rows will be split, without fitting a model."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from report.checks.base import config_line
from report.checks.rows import case_costs_line
from report.config.report import user_code_folder
from report.config.study import StudyKeys
from report.console import Progress
from report.data import Table
from report.data.expression import parse_expression
from report.data.sources import read_preview
from report.errors import InputError, Problems, quote_names
from report.extensions.loading import load_extensions
from report.load import Config
from report.models.dependencies import allow_imports_from
from report.models.matching import describe_models
from report.models.runner import Runner
from report.planning.gather import TableCases
from report.planning.records import Plan
from report.plans import plan_studies
from report.predictions import StudySpec
from report.render.wording.split_evidence import describe_in_terminal, evidence_that_changed_study
from report.results import ASSUMED_RATE_KEYS, TimeSpan, ValidationMethod, price_key_in_config
from report.results.assumptions import HarmBasis
from report.starter.column_summary import column_reading_notes, format_column_table
from report.starter.leaks import find_likely_leaks

# This keeps a list of costs or baselines to a line or two.
_MAX_LISTED = 12
_CASE_COST_DESCRIPTIONS = {
    "sum": "is added up over the rows of a case",
    "mean": "is averaged over the rows of a case",
    "once": "counts once for a case",
}
# The placeholders are fields of `ValidationMethod`.
_SPLIT_DESCRIPTIONS = {
    "stratified": "at random, keeping the share of each class",
    "shuffled": "at random",
    "group": "by {group!r}, with no group on both sides",
    "time": "by {time!r}, the latest rows",
    "group_and_time": "by {time!r}, the latest rows, with no group of {group!r} on both sides",
    "expression": "where {expression}",
    "all": "every row",
    "cross": "every row once, in {folds} folds, each with the choices made on the others",
    "windows": "by {time!r}, the latest windows",
}


class _Line(NamedTuple):
    """One line of the description: a short label, and the text that is printed beside it."""

    label: str
    text: str


def describe_config(config: Config, problems: Problems, progress: Progress) -> str:
    """Return a description of each study's columns and plan.

    A faulty study is described as far as it can be read, and its faults are added to `problems`.
    """
    with allow_imports_from(user_code_folder(config)):
        plan_by_study = plan_studies(config, problems, Runner(progress=progress))
        paragraphs = []
        for name, study_config in config.studies.items():
            paragraphs += _describe_study(name, study_config, plan_by_study.get(name))
    return "\n\n".join(paragraphs)


def _describe_study(name: str, study_config: StudyKeys, plan: Plan | None) -> list[str]:
    """Return the paragraphs about one study. `plan` is None if the study is faulty."""
    heading = f"Study {name}: {study_config.kind}"
    paragraphs = []
    with suppress(InputError):  # Planning has reported the fault already.
        table = _table_to_describe(study_config, plan)
        heading += f", {_describe_source(table)}"
        paragraphs.append(format_column_table(table, study_config, plan))
        notes = list(table.reading_notes())
        if plan:
            notes.extend(column_reading_notes(study_config, plan))
        if notes:
            paragraphs.append(_format_lines(_Line("read", note) for note in notes))
    if plan:
        lines = list(_plan_lines(plan))
        with suppress(InputError):  # Planning has reported this fault too.
            lines.extend(_extension_lines(study_config))
        lines.extend(_Line("warning", warning) for warning in _warnings(study_config, plan))
        paragraphs.append(_format_lines(lines))
    return [heading, *paragraphs]


def _format_lines(lines: Iterable[_Line]) -> str:
    return "\n".join(f"  {line.label:<10}{line.text}" for line in lines)


def _table_to_describe(study_config: StudyKeys, plan: Plan | None) -> Table:
    """Return the plan's table if it has every column and its rows are not counts. Otherwise read the source again."""
    if plan:
        table = plan.cases.table
        if table.loaded_names == table.names and not plan.cases.counts.counted:
            return table.all_rows()
    return read_preview(study_config.data)


def _describe_source(table: Table) -> str:
    n_source_rows = sum(source.n_rows or 0 for source in table.inputs)
    text = f"{n_source_rows:,} rows from {quote_names(source.name for source in table.inputs)}"
    if len(table) < n_source_rows:
        text += f", of which {len(table):,} are described here"
    return text


def _plan_lines(plan: Plan) -> Iterator[_Line]:
    """Yield what a build would do: how it decides, how it splits the rows, and what it fits."""
    spec = plan.cases.spec
    if spec.classes:
        yield _Line("classes", _describe_classes(spec))
    yield from _time_to_event_lines(plan)
    yield from _decision_lines(spec)
    yield _Line("baselines", quote_names(plan.baselines, max_names=_MAX_LISTED))
    yield from _split_lines(plan)
    if plan.calendar:
        yield _Line("calendar", plan.calendar)
    if left_out := _describe_rows_left_out(plan):
        yield _Line("left out", left_out)
    for note in describe_models(plan.cases.recipes):
        yield _Line("model", note)
    if plan.screening_rows:
        yield _Line(
            "screen",
            f"the models are compared on {plan.screening_rows:,} rows first, and only those that may win get all the "
            "rows; validation.screen = false turns that off",
        )
    yield _Line("fits", f"{plan.n_fits:,}")


def _extension_lines(study_config: StudyKeys) -> Iterator[_Line]:
    """Yield what each of the user's own metrics gets, and the names of their checks and exhibits."""
    extensions = load_extensions(study_config)
    for name, metric in extensions.metrics.items():
        yield _Line("metric", f"{name} gets {metric.needs}")
    if extensions.checks:
        yield _Line("checks", quote_names(extensions.checks, max_names=_MAX_LISTED))
    if extensions.exhibits:
        yield _Line("exhibits", quote_names((function.name for function in extensions.exhibits), max_names=_MAX_LISTED))
    for metric in extensions.metrics.values():
        if metric.doubt:
            yield _Line("warning", metric.doubt.removesuffix("."))


def _describe_classes(spec: StudySpec) -> str:
    text = quote_names(spec.classes)
    if len(spec.classes) == 2:
        text += f"; the positive one is {spec.classes[1]!r}"
    return text


def _time_to_event_lines(plan: Plan) -> Iterator[_Line]:
    """Yield what makes a positive and how many rows are censored, if the target is an event within some time."""
    target = plan.method.time_to_event
    if target is None:
        return
    rows = plan.cases.rows
    counts = plan.cases.counts
    horizon = f"{target.duration!r} is {target.within:,.10g}"
    yield _Line("outcome", f"the event happens by the time that {horizon}, at a rate of {rows.mean(rows.truth):.1%}")
    yield _Line("censored", f"{counts.censored:,} of {counts.total:,} rows end before then; the others stand for them")


def _decision_lines(spec: StudySpec) -> Iterator[_Line]:
    """Yield what the decisions depend on: the costs, the fallbacks and the limits."""
    if spec.decide == "gain":
        yield _Line("decide", "by each row's expected gain")
    yield _Line("costs", _describe_costs(spec))
    for column, aggregation in (spec.case_costs or {}).items():
        yield _Line("costs", f"{column!r} {_CASE_COST_DESCRIPTIONS[aggregation]}")
    for name in spec.options:
        if fallback := spec.fallback(name):
            yield _Line("fallback", f"{fallback} decides the rows on which {name} gives no answer")
    if spec.limits:
        yield _Line("limits", _describe_limits(spec))


def _describe_costs(spec: StudySpec) -> str:
    if not spec.priced and spec.loss:
        return f"none: the loss is {spec.loss}"
    if spec.harm_ratio is not None:
        return _describe_harm_ratio(spec.harm_ratio, spec.harm_basis)
    settings = _cost_settings(spec) if spec.priced else []
    if not settings:
        return "none: errors are counted, and no money is shown"
    text = ", ".join(settings[:_MAX_LISTED])
    if len(settings) > _MAX_LISTED:
        text += f" and {len(settings) - _MAX_LISTED:,} more"
    return text


def _describe_harm_ratio(ratio: float, basis: HarmBasis | None) -> str:
    setting = f"harm_ratio = {ratio:g}"
    if basis == "stated":
        return f"{setting}: a false alarm counts 1 and a miss {ratio:,g}, and no money is shown"
    if basis == "threshold":
        grounds = f"the threshold of {1 / (1 + ratio):g} implies it"
    else:
        grounds = "the two classes then weigh the same in total"
    return f"none: {setting} is assumed, as {grounds}; set it to the false alarms that are as bad as one miss"


def _cost_settings(spec: StudySpec) -> list[str]:
    """Return `key = value` for each cost that is not 0, each assumed rate that is not 1, and any cost formula."""
    settings = []
    for key, price in spec.prices.items():
        if price.amount:
            settings.append(f"{price_key_in_config(key, spec.classes)} = {_format_amount(price.amount)}")
    for key in (*ASSUMED_RATE_KEYS, "formula"):
        value = getattr(spec, key)
        if value not in (None, 1):
            settings.append(f"{key} = {_format_amount(value)}")
    return settings


def _format_amount(amount: float | str) -> str:
    return repr(amount) if isinstance(amount, str) else f"{amount:,g}"


def _describe_limits(spec: StudySpec) -> str:
    batches = spec.batches
    limits = []
    for key, share in spec.limits.items():
        if batches and (count := batches.places.get(key) or batches.counts.get(key)):
            limits.append(f"{count:,g} rows {key}")
        else:
            limits.append(f"{share:.2%} {key}")
    scope = f"in each {batches.every or 'value'} of {batches.column!r}" if batches else "on average"
    return f"at most {', '.join(limits)} {scope}"


def _split_lines(plan: Plan) -> Iterator[_Line]:
    """Yield how many test rows and development rows there are, and how they were chosen."""
    counts = plan.cases.counts
    method = plan.method
    split = _SPLIT_DESCRIPTIONS[method.split].format(**dict(method))
    yield _Line("test", f"{_describe_rows(counts.test, method.test_span)}: {split}")
    if counts.sampled:
        yield _Line("sample", f"{counts.sampled:,} weighted rows of {counts.total:,}, by data.max_rows")
    if counts.counted:
        yield _Line("cases", f"{counts.total:,}, by the counts")
    elif counts.combined:
        yield _Line("cases", f"{counts.total:,}, of {counts.combined:,} rows")
    for note in _inferred_split_notes(method):
        yield _Line("found", note)
    if counts.development:
        yield _Line("develop", _describe_rows(counts.development, method.development_span) + _folds_suffix(method))


def _describe_rows(n_rows: int, span: TimeSpan | None) -> str:
    if span:
        return f"{n_rows:,} rows from {span.first} to {span.last}"
    return f"{n_rows:,} rows"


def _folds_suffix(method: ValidationMethod) -> str:
    """Return the end of the line on the development rows, such as ": 5 folds, drawn 3 times". It may be empty."""
    text = ""
    if method.folds:
        noun = "window" if method.split == "windows" else "fold"
        plural = "" if method.folds == 1 else "s"
        text += f": {method.folds:,} {noun}{plural}"
    if method.repeats > 1:
        text += f", drawn {method.repeats} times"
    return text


def _inferred_split_notes(method: ValidationMethod) -> Iterator[str]:
    """Yield each setting of the split that was inferred from the table, with the config key that overrides it."""
    for key, meaning in (("time", "says when a row happened"), ("group", "says whose a row is")):
        if key in method.found:
            column = getattr(method, key)
            use = "the split and the ranges go" if method.splits_by(key) else "the ranges go"
            yield f"{column!r} {meaning}, so {use} by it; validation.{key} = false turns that off"
    yield from map(describe_in_terminal, evidence_that_changed_study(method))
    if "test" in method.found:
        yield "the table marks its own test rows; give validation.test to pick others"
    if method.copies:
        yield "rows repeat, so their copies stay on one side; validation.group = false turns that off"


def _describe_rows_left_out(plan: Plan) -> str:
    """Return how many rows are left out for each reason, or an empty text if none is."""
    counts = plan.cases.counts
    count_by_reason = {
        "blank": counts.blank,
        "not meeting where": counts.filtered,
        "pending": counts.pending,
        "set aside by the split": counts.set_aside,
        "beyond the horizon or inside the gap": counts.outside_horizon,
        "from cutoffs before the first window": counts.unused_cutoffs,
    }
    for missing_value, count in counts.dropped_for.items():
        count_by_reason[f"without a {missing_value}"] = count
    return ", ".join(f"{count:,} {reason}" for reason, count in count_by_reason.items() if count)


def _warnings(study_config: StudyKeys, plan: Plan) -> Iterator[str]:
    """Yield what would not stop a build, but would probably make its results wrong."""
    table = plan.cases.table
    target = table.resolve(study_config.target)
    for name, option in study_config.options.items():
        if option.rule and target in map(table.resolve, parse_expression(option.rule).columns):
            yield f"the rule of {name} reads the target {target!r}, which is not known when it decides"

    yield from _case_warnings(plan)

    spec = plan.cases.spec
    truth = pd.Series(table.labels(target) if spec.classes else table.numbers(target))
    leaks = find_likely_leaks(plan.cases.features.frame, truth, is_time_series=not spec.task.has_independent_rows)
    for name, reason in leaks.items():
        yield f"the feature {name!r} {reason}. Exclude it, unless it is known before the outcome"


def _case_warnings(plan: Plan) -> Iterator[str]:
    """Yield a warning if a row does not seem to be one case, or if it is unclear how a case's costs add up."""
    if missing_key := plan.cases.missing_row_key:
        remedy = config_line(missing_key.key, missing_key.value)
        if missing_key.max_rows:
            remedy += f" and {config_line('data.max_rows', missing_key.max_rows)}"
        yield f"a row does not seem to be one case. Write {remedy}"
    if isinstance(plan.cases, TableCases) and plan.cases.unclear_costs:
        columns = plan.cases.unclear_costs
        remedy = f"{case_costs_line(columns, 'once')} or {case_costs_line(columns, 'sum')}"
        yield f"the rows of only a few cases differ in {quote_names(columns)}. Write {remedy}"
