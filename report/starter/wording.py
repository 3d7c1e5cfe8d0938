"""What `init` says of a table and of its study, in the terminal. The config's comments reuse some of the sentences."""

from collections.abc import Iterator

from report.errors import quote_names
from report.results import ValidationMethod
from report.starter.choices import Choices
from report.starter.design import ExperimentDesign
from report.starter.draft_costs import error_cost_keys, guessed_cost_keys
from report.starter.remedies import reword_for_init

ROW_MEANINGS = {
    "weight": "The rows seem to be a sample, in which each row stands for a number of cases.",
    "count": "Each row seems to count a number of identical cases.",
    "case": "Several rows seem to make one case, as they do after a join.",
    "events": "One outcome seems to run over several rows, so each run counts as one event, which needs one alarm.",
}
NUMBERS_AS_CLASSES = (
    "The target's numbers are studied as classes, so a near miss is as wrong as any other. "
    "If they are counts or amounts, run init again with --kind regression."
)


def describe_table(choices: Choices) -> Iterator[str]:
    """Yield a few sentences for each thing that was found in the table."""
    survey = choices.survey
    yield f"It has {len(choices.table.names):,} columns. {_describe_target(choices)}"
    if choices.design:
        yield _describe_arms(choices.design)
    if layout := survey.time_series:
        series = f", with a series for each {quote_names(layout.series_columns)}" if layout.series_columns else ""
        yield f"The rows are periods of {layout.time_column!r}{series}. {layout.time_note}".rstrip()
    else:
        if choices.time:
            yield f"{choices.time!r} seems to say when each row happened."
        if choices.group:
            yield f"The rows that have the same {choices.group!r} seem to belong together."
    if survey.duration:
        verb = "seems to" if survey.duration.is_evident else "may"
        yield f"{survey.duration.name!r} {verb} be the time until the event, or until the follow-up ended."
    if survey.row_meaning:
        yield f"{ROW_MEANINGS[survey.row_meaning.key]} The column {survey.row_meaning.column!r} shows that."
    if survey.rates and survey.rates.exposure:
        yield f"{survey.rates.exposure!r} seems to be the exposure, which says how much of a row was at risk."
    if survey.possible_weights:
        yield f"A sample weight may be in {quote_names(survey.possible_weights)}. The config shows how to use it."
    if survey.possible_exposures:
        yield (
            f"An exposure, such as the number at risk, may be in {quote_names(survey.possible_exposures)}. "
            "The config shows how to use it."
        )
    if survey.scores.usable:
        yield f"The output of an existing model seems to be in {quote_names(survey.scores.usable)}."
    if choices.fits_models and not survey.time_series:
        left_out = {
            "identifiers": survey.identifiers,
            "dates of last change": survey.last_change_columns,
            "protected columns": survey.protected,
        }
        for role, names in left_out.items():
            if names:
                yield f"The models will not learn from {role}, so they leave out {quote_names(names)}."
    for name, error in survey.unreadable.items():
        yield f"{name!r} is left out: {reword_for_init(error)}"
    for name, doubt in survey.scores.doubtful.items():
        yield f"{name!r} is left out: it {doubt}."


def _describe_target(choices: Choices) -> str:
    survey = choices.survey
    target = repr(survey.target)
    if survey.negative_count_column:
        return f"{target} counts each row's positive cases, and {survey.negative_count_column!r} its negative ones."
    if survey.class_counts:
        return f"The target {target} holds {len(survey.class_counts):,} classes: {quote_names(survey.class_counts)}."
    if survey.rates:
        return f"The target {target} looks like claims or other rare events, so the models will estimate its rate."
    return f"The target {target} holds numbers."


def _describe_arms(design: ExperimentDesign) -> str:
    if design.control:
        return f"The control is {design.control!r}, and the treatments are {quote_names(design.treatments)}."
    return f"The treated rows are picked by {design.acted}, and they are {design.treated_share:.0%} of the table."


def describe_choices(choices: Choices, method: ValidationMethod) -> Iterator[str]:
    """Yield a few sentences for each thing that was settled and that the report's advice will rest on."""
    survey = choices.survey
    if survey.time_series:
        yield "The study is a forecast. If the rows are separate cases, run init again with --kind regression."
    else:
        if survey.possible_forecast:
            yield "The rows are studied as separate cases. To forecast them, run init again with --kind forecast."
        if survey.may_be_quantity and choices.kind == "classification":
            yield NUMBERS_AS_CLASSES
        if survey.positive is not None:
            yield f"The positive class is {survey.positive!r}."
        yield from _describe_horizon(choices)
        yield " ".join(describe_split(choices, method))
        yield from _describe_late_columns(choices)
    yield from _describe_incumbent(choices)
    yield from _describe_costs(choices)


def describe_split(choices: Choices, method: ValidationMethod) -> Iterator[str]:
    """Yield sentences on how the rows are split. They follow the study's plan, so they hold for the build."""
    time = f'"{method.time}"'
    group = f'"{method.group}"'
    sentences = {
        "time": f"The latest rows by {time} are the test rows.",
        "group": f"The test rows are drawn at random, keeping together the rows of each {group}.",
        "group_and_time": f"The latest rows by {time} are the test rows, and no {group} is both learnt and tested.",
        "expression": "The test rows are those that the table marks.",
        "all": "Every row is a test row, because nothing has to be fitted or tuned.",
        "cross": "Every row is tested once, with any model and threshold that the other rows give.",
    }
    yield sentences.get(method.split, "The test rows are drawn at random.")
    if not choices.fits_models and method.split not in ("all", "cross", "expression"):
        yield (
            "They are half of the table, and the other half is used to choose a threshold or a model. "
            "If both were chosen beforehand, write validation.test = 1.0 and any threshold, to test on every row."
        )
    if method.time and not method.splits_by("time"):
        yield f"The split does not go by {time}, but the confidence intervals allow for it."
    if method.folds_by_group:
        yield f"The rows of each {group} are kept together."
    if method.group and not method.splits_by("group"):
        yield f"The confidence intervals allow for the rows of one {group} being alike."


def _describe_horizon(choices: Choices) -> Iterator[str]:
    survey = choices.survey
    if survey.duration and survey.horizon:
        yield (
            f"The event counts if it happens by the time that {survey.duration.name!r} is {survey.horizon:,.10g}. "
            "The table cannot show which time matters to you, so check target.within."
        )
    elif survey.duration:
        yield f"If {survey.duration.name!r} is the time until the event, use the target that the config offers for it."


def _describe_late_columns(choices: Choices) -> Iterator[str]:
    if choices.late_columns:
        yield f"The models leave out {quote_names(choices.late_columns)}, as known only after the decision."
    if choices.design and set(choices.late_columns) & set(choices.design.unbalanced_columns):
        yield (
            f"The arms differ in {quote_names(choices.design.unbalanced_columns)}. "
            "If that was so before the action, the arms were not assigned at random, and you should put it back."
        )
    suspects = [name for name in choices.features if name in choices.survey.leaks]
    if suspects and choices.fits_models:
        yield (
            f"The target may be given away by {quote_names(suspects)}. "
            "Exclude any of those that is known only after the decision."
        )


def _describe_incumbent(choices: Choices) -> Iterator[str]:
    incumbent = choices.incumbent
    if incumbent is None:
        candidates = [candidate.text for candidate in choices.survey.incumbents]
        if candidates := [name for name in candidates if name not in choices.late_columns]:
            yield f"If the decision is made today by {quote_names(candidates)}, name that as the config's incumbent."
    elif incumbent.lacks_threshold:
        yield f"The models must beat the existing score {incumbent.text!r}. Add its threshold if it is in use today."
    else:
        yield f"The models must beat {incumbent.text!r}, which is taken to be how the decision is made today."


def _describe_costs(choices: Choices) -> Iterator[str]:
    if choices.design:
        if guessed_keys := guessed_cost_keys(choices):
            yield f"The config has only a placeholder for the cost of each {' and '.join(guessed_keys)}. Put in yours."
        if "outcome" in guessed_keys:
            yield choices.design.direction_note
    elif error_cost_keys(choices) and not choices.costs:
        yield "The config has no costs yet, so the report will show no money until you add them."
        if len(choices.survey.class_counts) == 2:
            yield "To weigh the errors without money, set harm_ratio. By default the two classes weigh the same."
