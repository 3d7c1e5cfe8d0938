"""The text of a first config. Whatever only the user can know is left as a comment."""

from collections.abc import Iterator
from pathlib import Path

from report.checks.base import config_line
from report.starter.design import ExperimentDesign
from report.starter.draft_models import model_lines
from report.starter.rates import RateColumns
from report.starter.survey import Survey
from report.starter.time_series import TimeSeriesLayout
from report.starter.toml_text import slugify, toml_array, toml_inline_table, toml_string

# These keep the comments short.
_MAX_CLASSES_SHOWN = 4
_MAX_OTHER_DATES_SHOWN = 5
_MAX_FEATURES_SHOWN = 20

# The guesses for a forecast are judgements, and the draft asks the user to correct them. The horizon is one season, but
# at most a quarter of weeks or a day of hours, and short enough to leave most of the history for training.
_HORIZON_WITHOUT_SEASON = 4
_MAX_WEEKLY_HORIZON = 13
_MAX_HORIZON = 24
_MIN_PERIODS_PER_HORIZON = 12
# A seasonal lag loses a season of rows, so the history must hold a few.
_MIN_SEASONS_FOR_LAG = 3
_MAX_FOURIER_TERMS = 2
# If the target is never 0 and more periods than this are absent, those are probably its zeros.
_MIN_ABSENT_SHARE_FOR_ZEROS = 0.05

_ROW_MEANING_COMMENTS = {
    "weight": "The rows seem to be a sample, in which each stands for so many cases.",
    "count": "Each row seems to be so many identical cases.",
    "case": "A join seems to have repeated these.",
    "events": "One outcome runs over several rows. One alarm is taken to cover as long as a run.",
}
_PICK_COMMENTS = {
    "latest": 'Only the last file by name is read. If the files are parts of one table, write pick = "all".',
    "all": 'The files are read as parts of one table. For the last one alone, write pick = "latest".',
}
_VOLUME_LINE = '# volume = { count = ..., per = "month" }  # cases in real use, to scale the saving'


def draft_config(survey: Survey, source: dict[str, str], design: ExperimentDesign | None = None) -> str:
    """Return the TOML of a config with one study. `source` holds the keys of its `data`, including `path`."""
    file_stem = Path(source["path"]).name.partition(".")[0]
    study_key = f"studies.{slugify(survey.target, default='main')}"
    lines = [
        "# A first config, which builds as it stands. Paths are relative to this file.",
        f"name = {toml_string(slugify(file_stem, default='report'))}",
        'language = "en"  # or "ca", "es"',
        'currency = "EUR"',
        "",
        f"[{study_key}]",
        f'kind = "{_study_kind(survey, design)}"',
        _data_line(survey, source),
        _target_line(survey),
    ]
    if survey.time_series:
        lines.extend(_forecast_lines(survey, survey.time_series))
    else:
        lines.extend(_tabular_lines(survey, design))

    lines.append("")
    if design:
        lines.extend(_experiment_cost_lines(design))
    elif survey.rates:
        lines.extend(_rate_lines(survey.rates))
    else:
        lines.extend(_error_cost_lines(survey))
        lines.extend(_optional_key_lines(survey))

    lines += ["", f"[{study_key}.models]", *model_lines(survey)]
    return "\n".join(lines) + "\n"


def holds_back_half(survey: Survey, design: ExperimentDesign | None) -> bool:
    """Return whether the user is to be told that half of the rows go to choosing a policy, though nothing is fitted.

    This mirrors `default_test_share`, by which experiments, rates and more than two classes test on every row.
    """
    if survey.fits_models or design or survey.rates:
        return False
    return len(survey.class_counts) <= 2


def _study_kind(survey: Survey, design: ExperimentDesign | None) -> str:
    if design:
        return "experiment"
    if survey.class_counts:
        return "classification"
    return "forecast" if survey.time_series else "regression"


def _data_line(survey: Survey, source: dict[str, str]) -> str:
    """Return the line of `data`, with a comment on anything that was guessed about reading it."""
    if len(source) == 1:
        line = f"data = {toml_string(source['path'])}"
    else:
        line = "data = " + toml_inline_table({key: toml_string(value) for key, value in source.items()})
    comments = []
    if "pick" in source:
        comments.append(_PICK_COMMENTS[source["pick"]])
    if survey.sentinels:
        values = toml_array(map(str, sorted(set(survey.sentinels.values()))))
        columns = toml_array(survey.sentinels)
        comments.append(f"If {values} in {columns} means no value, add missing = {values} beside the path.")
    return f"{line}  # {' '.join(comments)}" if comments else line


def _target_line(survey: Survey) -> str:
    target = toml_string(survey.target)
    if not survey.negative_count_column:
        return f"target = {target}"
    counts = toml_inline_table({"positive": target, "negative": toml_string(survey.negative_count_column)})
    return f"target = {counts}  # Two counts."


# The rows and the columns


def _tabular_lines(survey: Survey, design: ExperimentDesign | None) -> Iterator[str]:
    """Yield the keys that describe the rows, the features and the split of any study but a forecast."""
    if design:
        yield from _arm_lines(design)
    if survey.positive is not None:
        counts = ", ".join(f"{count:,} {toml_string(label)}" for label, count in survey.class_counts.items())
        yield f"positive = {toml_string(survey.positive)}  # The class to act on. The table has {counts}."
    if survey.protected:
        protected = toml_array(survey.protected)
        yield f"protected = {protected}  # No model is fitted on these, and their groups are compared."
        if survey.positive is not None:
            yield '# favourable = "act"  # if people would want the action, or "pass" if not. Else both are checked.'
    if survey.row_meaning and not design:
        setting = config_line(survey.row_meaning.key, survey.row_meaning.value)
        yield f"{setting}  # {_ROW_MEANING_COMMENTS[survey.row_meaning.key]} If each row is one case, remove this."
    yield ""
    if survey.fits_models or design:
        yield from _exclude_lines(survey, design)
    yield from _validation_lines(survey, design)


def _arm_lines(design: ExperimentDesign) -> Iterator[str]:
    yield f"acted = {toml_string(design.acted)}"
    if design.control:
        yield f"control = {toml_string(design.control)}  # Every other value is an arm."
        yield "# probability = ...  # of each arm, by design. Until it is given, the shares that were observed."
    else:
        share = design.treated_share
        yield f"# probability = ...  # of being acted on, by design. Without it, {share:.1%}, as observed."


def _exclude_lines(survey: Survey, design: ExperimentDesign | None) -> Iterator[str]:
    """Yield the `exclude` list. The columns that are only suspect are in it as comments."""
    excluded = _exclusion_reasons(survey, design)
    entries = [f"    {toml_string(name)},  # {reason}" for name, reason in excluded.items()]
    for name in survey.scores.possible:
        if name not in survey.leaks:
            entries.append(f"    # {toml_string(name)},  # may be a model's output; if so, take the # off")
    leaks = {name: reason for name, reason in survey.leaks.items() if name not in excluded}
    if leaks:
        entries.append("    # Likely leaks. Take the # off each one that is known only after the outcome:")
        entries += [f"    # {toml_string(name)},  # {reason}" for name, reason in leaks.items()]

    yield "# Every other column is a feature. Exclude any that is not known when the prediction is made."
    if entries:
        yield from ("exclude = [", *entries, "]")
    else:
        yield "exclude = []"


def _exclusion_reasons(survey: Survey, design: ExperimentDesign | None) -> dict[str, str]:
    """Return each column to exclude with its reason. If it has several, the last one below is given."""
    reasons = dict.fromkeys(survey.identifiers, "an identifier")
    reasons |= dict.fromkeys(survey.test_markers, "marks the test rows")
    reasons |= dict.fromkeys(survey.scores.all_outputs, "seems to be a model's output")
    reasons |= dict.fromkeys(survey.cost_columns.values(), "a cost")
    if survey.rates:
        reasons |= dict.fromkeys(survey.rates.outcome_columns, "is zero just where the target is")
    if design:
        reasons |= dict.fromkeys(
            design.unbalanced_columns, "differs between the arms: if it was known before the action, put it back"
        )
    return reasons | survey.unreadable


def _validation_lines(survey: Survey, design: ExperimentDesign | None) -> Iterator[str]:
    """Yield how the rows will be split, and the keys that would change that."""
    if holds_back_half(survey, design):
        yield "# Half of the rows are held back to choose on, and the other half test. For a model that was chosen"
        yield "# beforehand, give it its threshold, or write validation.test = 1.0 to test on every row."
    if test_expression := next(iter(survey.test_markers.values()), None):
        yield f"validation.test = {toml_string(test_expression)}  # The table marks its own test rows."
    if survey.time_column:
        likeliest, others = survey.time_column, survey.other_times
        yield f"# The rows are dated by {toml_string(likeliest)}. A model that is fitted here is tested on the latest."
        alternative = f"one of {toml_array(others[:_MAX_OTHER_DATES_SHOWN])}" if others else "another column"
        yield f"# validation.time = false  # to turn that off; or name {alternative}"
    if survey.group_column:
        yield f"# The rows of one {toml_string(survey.group_column)} belong together, and the test allows for that."
        yield "# validation.group = false  # to turn that off; or name another column"


def _forecast_lines(survey: Survey, layout: TimeSeriesLayout) -> Iterator[str]:
    """Yield the keys that describe a forecast's periods, series and features."""
    time_column = toml_string(layout.time_column)
    yield f"time = {time_column}  # If the rows are separate cases, run init with --kind regression."
    if layout.series_columns:
        yield f"series = {toml_array(layout.series_columns)}"
    yield f"season = {layout.season}  # Periods until the pattern repeats; 1 for none."
    yield f"horizon = {_guess_horizon(layout)}  # A guess: set it to how many periods ahead you plan."
    if layout.absent_share:
        gaps_are_zeros = layout.is_always_positive and layout.absent_share > _MIN_ABSENT_SHARE_FOR_ZEROS
        missing = "zero" if gaps_are_zeros else "skip"
        yield f"# {layout.absent_share:.1%} of the periods have no row."
        yield f'missing = "{missing}"  # A guess: "zero" if nothing happened in them, "skip" if they are unknown.'
    yield _derive_line(layout)

    non_features = {layout.time_column, *layout.series_columns, *survey.leaks}
    features = [name for name in survey.features if name not in non_features]
    if features:
        yield "# Keep only the columns that are known before the period starts, such as holidays:"
        yield f"# features = {toml_array(features[:_MAX_FEATURES_SHOWN])}"
    if survey.leaks:
        yield f"# The target is a sum of {toml_array(survey.leaks)}, so they cannot be known in advance."


def _guess_horizon(layout: TimeSeriesLayout) -> int:
    preferred = layout.season if layout.season > 1 else _HORIZON_WITHOUT_SEASON
    is_weekly = layout.season == 52
    longest_useful = _MAX_WEEKLY_HORIZON if is_weekly else _MAX_HORIZON
    longest_testable = layout.n_periods // _MIN_PERIODS_PER_HORIZON
    return max(min(preferred, longest_useful, longest_testable), 1)


def _derive_line(layout: TimeSeriesLayout) -> str:
    """Return the line that derives a trend, Fourier terms and lags as features."""
    lags = [1]
    if 1 < layout.season <= layout.n_periods // _MIN_SEASONS_FOR_LAG:
        lags.append(layout.season)
    n_fourier_terms = min(layout.season // 2, _MAX_FOURIER_TERMS)
    return "derive = " + toml_inline_table({"trend": "true", "fourier": n_fourier_terms, "lags": lags})


# The costs


def _experiment_cost_lines(design: ExperimentDesign) -> Iterator[str]:
    action_cost = "0"
    if design.treatments:
        action_cost = toml_inline_table({toml_string(arm): 0 for arm in design.treatments})
    outcome_cost = -1 if design.target_is_desirable else 1
    yield "# These two are guesses, and the advice rests on them. Put in your own, and then remove cost_sources."
    yield f"costs.action = {action_cost}  # for each action"
    yield f"# {design.direction_note}"
    yield f"costs.outcome = {outcome_cost}  # for each unit of the target; negative if it is a gain"
    yield 'cost_sources = { action = "A first guess", outcome = "A first guess" }'
    yield _VOLUME_LINE


def _rate_lines(rates: RateColumns) -> Iterator[str]:
    """Yield the loss, the exposure and the tariff of a study of claims."""
    loss = '"poisson"  # The target is a count' if rates.is_count else "{ tweedie = 1.5 }  # The target is mostly zero"
    yield f"loss = {loss}, and an estimate of it is judged as a price or a provision would be."
    if rates.exposure:
        yield f"exposure = {toml_string(rates.exposure)}  # Every prediction is a rate for one unit of this."
    if rates.tariff:
        yield 'incumbent = "tariff"'
        yield f"baselines.tariff = {{ column = {toml_string(rates.tariff)} }}  # Take out its loadings, if it has any."
    else:
        yield '# baselines.tariff = { column = "premium / exposure" }  # the rate in use today'


def _error_cost_lines(survey: Survey) -> Iterator[str]:
    """Yield the costs that the table has columns for, or else commented keys for the user to fill in."""
    if survey.cost_columns:
        yield "# By their names, these columns are each row's costs. They must be known before the decision."
        for key, name in survey.cost_columns.items():
            expression = f"`{name}`"
            yield f"costs.{key} = {toml_string(expression)}"
        return

    yield "# Until the costs are filled in, every error counts alike and the report shows no money."
    classes = list(survey.class_counts)
    if not classes:
        yield "# costs.over = ...   # for each unit predicted too high"
        yield "# costs.under = ...  # for each unit predicted too low"
    elif len(classes) == 2:
        yield "# costs.false_positive = ...  # acting on a case that did not need it"
        yield "# costs.false_negative = ...  # missing one that did"
        yield "# costs.action = ...          # each action, needed or not"
        yield "# costs.success_rate = ...    # with action: the share of actions that avoid the loss"
        yield '# A cost may be a formula of the row, such as "0.2 * amount".'
    else:
        yield "# Each true class needs a line, with the cost of predicting each of the others:"
        for true_class in classes[:_MAX_CLASSES_SHOWN]:
            blanks = toml_inline_table({toml_string(label): "..." for label in classes if label != true_class})
            yield f"# costs.matrix.{toml_string(true_class)} = {blanks}"


def _optional_key_lines(survey: Survey) -> Iterator[str]:
    """Yield commented keys for today's rule, the volume and the capacity, where the study can use them."""
    n_classes = len(survey.class_counts)
    if n_classes <= 2:
        example = "amount > 300" if n_classes else "last_year * 1.05"
        yield f'# baselines.today = {{ rule = "..." }}  # how it is decided today, such as "{example}"'
    if not survey.time_series:
        yield _VOLUME_LINE
    if n_classes == 2 and survey.time_column:
        date_column = toml_string(survey.time_column)
        yield "# limits.flagged = ...  # the share of the cases that there is capacity for"
        yield f'# limits.batch = {{ column = {date_column}, every = "week" }}  # to hold it in each week'
