"""The tables of cross-validation scores: each fold's score and cost, with their mean and standard deviation."""

from report.language import Notation, Translator, join_sentences
from report.render.charts.palette import subject_first_then_by_cost
from report.render.parts import Column, Part, ReportTable, Row, Value, arrange_in_pairs
from report.render.wording.metrics import METRICS, metric_name, metric_style
from report.results import FoldMetrics, Study

# Two tables stand side by side if neither has more options than this. A judgement of what half a page's width holds.
_MAX_OPTIONS_IN_HALF_WIDTH = 3


def cross_validation_tables(study: Study, say: Translator) -> list[Part]:
    """Return the tables of the task's main metric and of the cost, fold by fold, if the study has folds."""
    if study.forecast and len(study.forecast.windows) - study.forecast.test_windows == 1:
        return []  # One validation window is no cross-validation, and the table of the windows has its figures.
    tables = [table for table in (_score_table(study, say), _cost_table(study, say)) if table]
    if all(len(table.columns) - 1 <= _MAX_OPTIONS_IN_HALF_WIDTH for table in tables):
        return arrange_in_pairs(*tables)
    return list(tables)


def _has_score(say: Translator) -> bool:
    """Return whether the task's main metric rates an option, which the share that an experiment treats does not."""
    key = say.task.fold_metric
    return key in METRICS and bool(METRICS[key].question)


def _score_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the task's main metric for the models and the incumbent."""
    if not _has_score(say):
        return None
    key = say.task.fold_metric
    scores = _fold_metrics(key, _models_and_incumbent(study), study)
    if not scores:
        return None
    sentences = [_describe_folds(study, say)]
    if any(option_scores.training is not None for option_scores in scores.values()):
        sentences.append(say("A model that does far better in training than on the folds is overfitting."))
    title = say("Cross-validation scores: {metric}", metric=metric_name(key, say))
    return _fold_table(title, scores, metric_style(key), join_sentences(*sentences), say)


def _cost_table(study: Study, say: Translator) -> ReportTable | None:
    """Return the cost of a row for the models, the incumbent and the baseline that the verdict is against."""
    if study.assumptions.loss and say.task.fold_metric == "mean_loss":  # The table of scores has the same figures.
        return None
    costs = _fold_metrics("cost", [*_models_and_incumbent(study), study.verdict.against], study)
    if not costs:
        return None
    # Builds of formats 1 and 2 did not weight the cost in training to a `prevalence`, so it is not shown.
    costs = {name: fold_costs.replace(training=None) for name, fold_costs in costs.items()}
    sentences = [] if _has_score(say) else [_describe_folds(study, say)]
    if any(study.options[name].running_cost for name in costs):
        sentences.append(say("Running costs are not included."))
    if study.method.split != "cross":
        sentences.append(
            say("Models and policies were chosen by these costs, so the verdict uses the test data instead.")
        )
    if study.has_negative_cost:
        title = say("Cross-validation: net income per {unit}")
        costs = {name: _as_income(fold_costs) for name, fold_costs in costs.items()}
    else:
        title = say("Cross-validation: cost per {unit}")
    return _fold_table(title, costs, "price", join_sentences(*sentences), say)


def _models_and_incumbent(study: Study) -> list[str]:
    models = subject_first_then_by_cost(study, list(study.models))
    return [*models, study.incumbent_id] if study.incumbent_id else models


def _fold_metrics(key: str, names: list[str], study: Study) -> dict[str, FoldMetrics]:
    """Return one metric over the folds, for each of the named options that has it."""
    options = study.options
    return {name: options[name].cv[key] for name in names if name in options and key in options[name].cv}


def _as_income(costs: FoldMetrics) -> FoldMetrics:
    def negate(cost: float | None) -> float | None:
        return None if cost is None else -cost

    return costs.replace(folds=[negate(cost) for cost in costs.folds], mean=negate(costs.mean))


def _describe_folds(study: Study, say: Translator) -> str:
    if study.method.split == "windows":
        return say("Each fold is a validation window, forecast from its past alone. They come before the test windows.")
    if study.method.split == "cross":
        return say("Each fold was tested with choices that were made on the other folds.")
    return say("Each validation fold is a part of the training data, held back from any model fitted here.")


def _fold_table(
    title: str, metrics: dict[str, FoldMetrics], notation: Notation, note: str, say: Translator
) -> ReportTable:
    """Return a table with a column for each option, a row for each fold, and then the rows that sum them up."""
    by_option = list(metrics.values())
    rows = []
    for number, fold_values in enumerate(zip(*(option.folds for option in by_option), strict=True), 1):
        rows.append(Row([say.count(number), *fold_values]))
    # Very many folds are scored together, and their single values are not recorded.
    mean_title = say("Mean") if rows else say("All folds together")
    if len(rows) != 1:
        rows.append(Row([mean_title, *(option.mean for option in by_option)], strong=True))

    further_rows: dict[str, list[Value]] = {
        say("Standard deviation"): [option.std for option in by_option],
        say("Mean in training"): [option.training for option in by_option],
    }
    for row_title, values in further_rows.items():
        if any(value is not None for value in values):
            rows.append(Row([row_title, *values]))
    columns = [Column(say("Fold")), *(Column(say.label(name), notation) for name in metrics)]
    return ReportTable(title, columns, rows, note, max_rows=len(rows))
