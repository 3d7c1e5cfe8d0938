"""The tables of the section on the method: what each option is, the costs, and the cross-validation results."""

from collections.abc import Iterator

from report.config.model import FROM_COSTS
from report.language import N_, Notation, Translator, join_sentences
from report.predictions import RETUNED
from report.render.charts.palette import assign_colours
from report.render.parts import Column, ReportTable, Row, ValueWithNotation
from report.render.sections.common import assumption_name, policy_columns, policy_values
from report.render.sections.options import options_in_display_order
from report.render.wording.metrics import metric_name, metric_style
from report.results import Option, Study
from report.results.assumptions import Assumptions

_SOURCE_DESCRIPTIONS = {
    "estimator": N_("Model trained for this report: {definition}"),
    "column": N_("Predictions made elsewhere, read from the column {definition}"),
    "file": N_("Saved model, trained on unknown data: {definition}"),
    "rule": N_("Rule: {definition}"),
}
# These limits are judgements of what a page can hold. The workbook has the whole tables.
_MAX_PRINTED_COSTS = 24
_MAX_PRINTED_CLASSES = 8


def option_definitions_table(study: Study, say: Translator) -> ReportTable:
    """Return the definition of each option, with its policy if it gives scores."""
    colours = assign_colours(study)
    rows = []
    for name in options_in_display_order(study):
        option = study.options[name]
        is_builtin = option.source == "builtin"
        definition = _describe_builtin(name, say) if is_builtin else _describe_option(option, say)
        has_scores = name == RETUNED or (not is_builtin and option.output in ("probability", "score"))
        policy = option.policy if has_scores else None
        rows.append(Row([say.label(name), definition, *policy_values(policy, study, say)], colours[name]))
    columns = [Column(say("Option")), Column(say("Definition")), *policy_columns(study, say)]
    any_searched = any(option.searched for option in study.options.values())
    note = (
        say("* This value was chosen by a hyperparameter search within the cross-validation.") if any_searched else ""
    )
    return ReportTable(say("Definitions of the models and baselines"), columns, rows, note)


def _describe_builtin(name: str, say: Translator) -> str:
    """Return what a built-in baseline does, where its name does not say it all."""
    explanation = say.explanation(name)
    if not explanation:
        return say("Built-in baseline, which does just what its name says")
    return say("Built-in baseline ({explanation})", explanation=explanation)


def _describe_option(option: Option, say: Translator) -> str:
    """Return an option's source, its parameters and its running cost. A star marks a parameter that a search picked."""
    description = say(_SOURCE_DESCRIPTIONS[option.source], definition=option.definition or "")
    parameters = []
    for name, value in option.params.items():
        mark = "*" if name in option.searched else ""
        parameters.append(f"{name}={option.cost_quantile if value == FROM_COSTS else value}{mark}")
    if parameters:
        description += f" ({', '.join(parameters)})"
    sentences = list(_describe_matching(option, say))
    if option.running:
        amount = say.amount(option.running.amount)
        per = option.running.per
        running_cost = say("{amount} per {unit}", amount=amount) if per == "row" else say.per_period(amount, per)
        sentences.append(say("Running cost: {cost}.", cost=running_cost))
    return f"{description}. {join_sentences(*sentences)}" if sentences else description


def _describe_matching(option: Option, say: Translator) -> Iterator[str]:
    """Yield what a model was fitted on, what was assumed of its columns and classes, and what became of its output."""
    if option.training_sample:
        yield say(
            "It was fitted on a sample of {n} rows only, since it was too far behind there to become the best model.",
            n=say.count(option.training_sample),
        )
    if option.columns_by_position:
        columns = say.short_list(map(say.quote, option.columns_by_position))
        yield say("It does not know the names of its columns, so it got {columns}, in that order.", columns=columns)
    if option.assumed_classes:
        classes = say.short_list(map(say.quote, option.assumed_classes))
        yield say(
            "It knows its classes only by number. They were taken to be {classes}, in that order.", classes=classes
        )
    if option.cost_quantile is not None:
        yield say("Its quantile is the one that the costs imply.")
    if option.transform:
        yield say("Its output was converted by the formula {formula}.", formula=option.transform)
    if option.own_threshold:
        yield say("Its threshold is part of the model.")


def costs_table(study: Study, say: Translator) -> ReportTable | None:
    """Return each cost and assumed rate, with its formula and the source that the config gives for it."""
    assumptions = study.assumptions
    costs = {key: cost for key, cost in assumptions.costs.items() if _is_worth_listing(key, assumptions)}
    if not assumptions.priced or not costs:
        return None

    def row(key: str, value: float, notation: Notation, formula: str | None = None) -> Row:
        size = ValueWithNotation(abs(value), notation)
        return Row([assumption_name(key, value, say), size, formula, _cost_source(key, assumptions, say)])

    rows = [row(key, cost.average, "price", cost.expression) for key, cost in costs.items()]
    rows += [row(key, share, "share") for key, share in say.presenter.assumed_shares(study).items()]
    columns = [Column(say("Assumption")), Column(say("Value"), "number"), Column(say("Formula")), Column(say("Source"))]
    has_formula = any(cost.expression for cost in assumptions.costs.values())
    notes = []
    if has_formula:
        notes.append(
            say("Where a cost has a formula, the value is its average over the tested {units} that can incur it.")
        )
    if any(cost.expression and cost.mean < 0 for cost in costs.values()):
        notes.append(say("A formula gives a gain as a negative cost."))
    # Without sources or formulas, the table would only repeat the paragraph on the assumptions.
    max_rows = _MAX_PRINTED_COSTS if assumptions.cost_sources or has_formula else 0
    return ReportTable(say("Assumed costs and their sources"), columns, rows, join_sentences(*notes), max_rows=max_rows)


def _is_worth_listing(key: str, assumptions: Assumptions) -> bool:
    """Return whether a cost gets a row. That of a right decision does not if it is 0 and has no source."""
    is_right_decision = key.startswith("true_")
    return not is_right_decision or assumptions.costs[key].mean != 0 or key in assumptions.cost_sources


def _cost_source(key: str, assumptions: Assumptions, say: Translator) -> str:
    """Return where the config says that a cost came from. All the keys `action.<arm>` share the source of `action`."""
    top_level_key = key.partition(".")[0]
    return say.user_text(assumptions.cost_sources.get(top_level_key)) or say("not provided")


def cost_matrix_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the cost of each pair of a true and a predicted class. A large matrix is for the workbook only."""
    assumptions = study.assumptions
    if not assumptions.priced or not assumptions.matrix:
        return None
    rows = []
    for true_class, costs in zip(study.classes, assumptions.matrix, strict=True):
        mean_costs = [cost.average for cost in costs]
        rows.append(Row([true_class, *mean_costs]))
    columns = [Column(say("True class"))]
    columns += [Column(predicted_class, "price") for predicted_class in study.classes]
    has_gain = any(cost.mean < 0 for costs in assumptions.matrix for cost in costs)
    sources = "; ".join(map(say.user_text, assumptions.cost_sources.values())) or say("not provided")
    note = join_sentences(
        say("Each row is a true class, and each column a predicted class."),
        say("A negative cost is a gain.") if has_gain else None,
        say("Source: {source}.", source=sources),
    )
    max_rows = len(rows) if len(rows) <= _MAX_PRINTED_CLASSES else 0
    return ReportTable(say("Cost matrix"), columns, rows, note, max_rows=max_rows)


def all_folds_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the workbook's table with a row for each option and metric, and a column for each fold."""
    fold_counts = [len(scores.folds) for option in study.options.values() for scores in option.cv.values()]
    if not fold_counts:
        return None
    n_folds = max(fold_counts)
    rows = []
    for name in options_in_display_order(study):
        for key, scores in study.options[name].cv.items():
            padding = [None] * (n_folds - len(scores.folds))
            values = [scores.mean, scores.std, scores.training, *scores.folds, *padding]
            cells = [ValueWithNotation(value, metric_style(key)) for value in values]
            # The cost of a fold is recorded per row.
            metric_title = metric_name("cost_per_row" if key == "cost" else key, say)
            rows.append(Row([say.label(name), metric_title, *cells]))
    value_titles = [say("Mean"), say("Standard deviation"), say("Mean on the training folds")]
    value_titles += [say("Fold {n}", n=fold_number) for fold_number in range(1, n_folds + 1)]
    columns = [Column(say("Option")), Column(say("Metric"))]
    columns += [Column(title, "number") for title in value_titles]
    return ReportTable(say("Cross-validation by fold"), columns, rows, max_rows=0)
