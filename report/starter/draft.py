"""The text of a first config. What is settled is written as keys, and what else it could be as comments."""

from collections.abc import Iterator
from pathlib import Path

from report.checks.base import config_line
from report.results import ValidationMethod
from report.starter.choices import Choices
from report.starter.design import ExperimentDesign
from report.starter.draft_columns import exclude_lines, validation_lines
from report.starter.draft_costs import cost_lines, incumbent_lines, workload_lines
from report.starter.draft_forecast import forecast_lines
from report.starter.draft_models import model_lines
from report.starter.rates import RateColumns
from report.starter.survey import Survey
from report.starter.time_series import TimeSeriesLayout
from report.starter.time_to_event import DurationColumn
from report.starter.toml_text import (
    comment,
    quoted_list,
    slugify,
    toml_amount,
    toml_array,
    toml_inline_table,
    toml_string,
)
from report.starter.wording import NUMBERS_AS_CLASSES, ROW_MEANINGS

_PICK_COMMENTS = {
    "latest": 'Only the last file by name is read. If the files are parts of one table, write pick = "all".',
    "all": 'The files are read as parts of one table. To read only the last one, write pick = "latest".',
}


def draft_config(choices: Choices, method: ValidationMethod | None = None) -> str:
    """Return the TOML of a config with one study.

    `method` is how the study's rows turn out to be split. It only adds a comment, so a draft without it can be planned
    to find that out.
    """
    survey = choices.survey
    study_key = f"studies.{study_id(choices)}"
    paragraphs = [
        _report_lines(choices),
        [f"[{study_key}]", f'kind = "{choices.kind}"', *_data_lines(choices), *_target_lines(choices)],
    ]
    if survey.time_series:
        paragraphs.append(forecast_lines(survey, survey.time_series))
    else:
        paragraphs += [
            _possible_forecast_lines(survey.possible_forecast),
            _arm_lines(choices.design),
            _rate_lines(survey.rates),
            _row_meaning_lines(choices),
            _protected_lines(survey),
            exclude_lines(choices),
            validation_lines(choices, method),
        ]
    paragraphs += [
        incumbent_lines(choices),
        cost_lines(choices),
        workload_lines(choices),
        [f"[{study_key}.models]", *model_lines(choices)],
    ]
    texts = ["\n".join(lines) for lines in paragraphs]
    return "\n\n".join(filter(None, texts)) + "\n"


def study_id(choices: Choices) -> str:
    """Return the id of the config's one study."""
    return slugify(choices.survey.target, default="main")


def _report_lines(choices: Choices) -> Iterator[str]:
    file_stem = Path(choices.source["path"]).name.partition(".")[0]
    yield from comment(
        "This config was written by model-report init, and it builds as it stands.",
        "To use a key that is shown in a comment, remove the # before it.",
        "Paths are relative to this file.",
    )
    yield f"name = {toml_string(slugify(file_stem, default='report'))}"
    yield 'language = "en"  # The report can also be written in Catalan ("ca") or Spanish ("es").'
    yield 'currency = "EUR"'


def _data_lines(choices: Choices) -> Iterator[str]:
    """Yield `data`, after a comment on anything that was guessed about reading it."""
    source = choices.source
    if "pick" in source:
        yield from comment(_PICK_COMMENTS[source["pick"]])
    source_keys = {key: toml_string(value) for key, value in source.items()}
    if sentinels := choices.survey.sentinels:
        values = toml_array(map(str, sorted(set(sentinels.values()))))
        yield from comment(
            f"In {quoted_list(sentinels)}, a number such as {min(sentinels.values())} may stand for a missing value.",
            "If it does, replace data with this line:",
        )
        yield f"# data = {toml_inline_table(source_keys | {'missing': values})}"
    yield f"data = {source_keys['path'] if len(source) == 1 else toml_inline_table(source_keys)}"


def _target_lines(choices: Choices) -> Iterator[str]:
    """Yield `target` and, for two classes, `positive`."""
    survey = choices.survey
    target = toml_string(survey.target)
    if survey.negative_count_column:
        counts = toml_inline_table({"positive": target, "negative": toml_string(survey.negative_count_column)})
        yield from comment("Each row counts its positive cases in one column, and its negative cases in another.")
        yield f"target = {counts}"
        return
    if survey.may_be_quantity and choices.kind == "classification":
        yield from comment(NUMBERS_AS_CLASSES)
    if survey.duration:
        yield from _time_to_event_lines(survey, survey.duration)
    else:
        yield f"target = {target}"
    if survey.positive is not None:
        sizes = " and ".join(f"{count:,} rows of {toml_string(label)}" for label, count in survey.class_counts.items())
        meaning = "whose rate is compared between the arms" if choices.design else "that you want to catch and act on"
        yield from comment(f"The positive class is the outcome {meaning}.", f"The table has {sizes}.")
        yield f"positive = {toml_string(survey.positive)}"


def _time_to_event_lines(survey: Survey, duration: DurationColumn) -> Iterator[str]:
    """Yield the target as an event within some time and as a plain column, with the one not chosen as a comment."""
    event = toml_string(survey.target)
    column = toml_string(duration.name)
    within = toml_amount(survey.horizon or duration.horizon)
    timed_target = toml_inline_table({"event": event, "duration": column, "within": within})
    if survey.horizon:
        yield from comment(
            f"The outcome is that the event happened by the time that {column} reached {within}.",
            "Set within to the time that your decision is about, or that an existing model predicts for.",
            "The cases that were followed for less long are allowed for.",
        )
        yield f"target = {timed_target}"
        yield from comment(f"If {column} does not say how long each case was followed, write this line instead:")
        yield f"# target = {event}"
    else:
        yield f"target = {event}"
        yield from comment(
            f"{column} may be the time until the event or, without one, the time for which the case was followed.",
            "If so, it must not be a feature, and some negatives have only not had the event yet.",
            "Write this line instead, and set within to the time that your decision is about:",
        )
        yield f"# target = {timed_target}"


def _possible_forecast_lines(layout: TimeSeriesLayout | None) -> Iterator[str]:
    if not layout:
        return
    yield from comment(
        "The rows are studied as separate cases, but they could also be the periods of a time series.",
        "To forecast it, run init again with --kind forecast, which writes these keys among others:",
    )
    yield '# kind = "forecast"'
    yield f"# time = {toml_string(layout.time_column)}"
    if layout.series_columns:
        yield f"# series = {toml_array(layout.series_columns)}"


def _arm_lines(design: ExperimentDesign | None) -> Iterator[str]:
    if not design:
        return
    if design.control:
        yield from comment("This column names each row's arm. Every value but the control is a treatment.")
        yield f"acted = {toml_string(design.acted)}"
        yield f"control = {toml_string(design.control)}"
        yield from comment(
            "Give each arm's probability by design, if you know it. Otherwise its observed share is used."
        )
    else:
        yield from comment("These are the rows that got the action. The others are the control.")
        yield f"acted = {toml_string(design.acted)}"
        yield from comment(
            "Give a row's probability of getting the action by design, if you know it.",
            f"Otherwise the observed share is used, which is {design.treated_share:.1%}.",
        )
    yield "# probability = ..."


def _rate_lines(rates: RateColumns | None) -> Iterator[str]:
    """Yield the loss and the exposure of a study of claims."""
    if not rates:
        return
    yield from comment(
        "The target counts events." if rates.is_count else "The target is an amount that is mostly zero.",
        "Predictions of it are judged as a price or a provision would be: by a loss, and not by costs.",
    )
    yield 'loss = "poisson"' if rates.is_count else "loss = { tweedie = 1.5 }"
    if rates.exposure:
        yield from comment("The exposure is how much of a row was at risk. Each prediction is a rate per unit of it.")
        yield f"exposure = {toml_string(rates.exposure)}"


def _row_meaning_lines(choices: Choices) -> Iterator[str]:
    """Yield the key that says what a row stands for, and as comments a weight or an exposure that is only possible."""
    survey = choices.survey
    if survey.row_meaning:
        yield from comment(ROW_MEANINGS[survey.row_meaning.key], "If each row is one case, remove this key.")
        yield config_line(survey.row_meaning.key, survey.row_meaning.value)
    if survey.possible_weights:
        yield from comment("If the rows are a sample, name the column that says how many cases each row stands for:")
        yield from (f"# weight = {toml_string(name)}" for name in survey.possible_weights)
    if survey.possible_exposures:
        yield from comment(
            "If the target counts events, name the column that says how many were at risk, or for how long.",
            "The models then predict a rate, which is judged by a loss and not by costs:",
        )
        yield from (f"# exposure = {toml_string(name)}" for name in survey.possible_exposures)
        if not survey.rates:
            yield '# loss = "poisson"'
            yield from comment("That loss needs models whose predictions are above zero, such as PoissonRegressor.")


def _protected_lines(survey: Survey) -> Iterator[str]:
    if not survey.protected:
        return
    yield from comment("No model is fitted on a protected column, and the report compares its groups.")
    yield f"protected = {toml_array(survey.protected)}"
    if survey.positive is not None:
        yield from comment(
            'Write "act" if people would want the action, or "pass" if they would not.',
            "Without this key, both decisions are checked for unequal treatment.",
        )
        yield '# favourable = "act"'
