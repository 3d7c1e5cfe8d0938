"""The learning curve: what a model costs on its training rows and on held-out rows, as the training data doubles.

It only describes the model, and changes neither the choices nor the advice.
"""

from report.evaluation.base import Evaluation
from report.evaluation.deciding import price_option
from report.planning.records import FittedStudy
from report.predictions import Ledger, Rows, StudySpec, concatenate_rows, estimate_saving
from report.results.curves import LearningPoint
from report.results.study import StudyMetrics


def choose_learning_curve_model(study: StudyMetrics, fitted_study: FittedStudy) -> str | None:
    """Return the judged model if it is fitted here, or else the cheapest option that is. None if no curve is wanted."""
    if fitted_study.fit_on_samples is None:
        return None
    candidates = [
        name for name, recipe in fitted_study.recipes.items() if not recipe.fitted and name in study.tuned_costs
    ]
    if study.verdict.model in candidates:
        return study.verdict.model
    return min(candidates, key=study.tuned_costs.__getitem__, default=None)


def measure_learning_curve(evaluation: Evaluation, fitted_study: FittedStudy, name: str) -> list[LearningPoint]:
    """Return a model's costs at each size of training data, the smallest first, scaled to the number of test rows."""
    assert fitted_study.fit_on_samples is not None
    # A model that is fitted here answers every row, so it needs no fallback.
    option = evaluation.spec.options[name].replace(fallback=None)
    spec = evaluation.spec.replace(options={name: option}, incumbent=None, repeats=1)
    n_test_cases = evaluation.test.n_cases

    points = []
    previous_ledger = None
    for fit in fitted_study.fit_on_samples(name):
        (ledger,) = _price_with_tuned_policy([fit.validation], spec, name)
        scale = n_test_cases / fit.validation.n_cases
        gain = None
        if previous_ledger is not None:
            saving = estimate_saving(ledger, previous_ledger, evaluation.dependence_among(fit.validation))
            gain = saving.stretch(evaluation.context.cross_fit_stretch).times(scale)
        previous_ledger = ledger

        training_total = sum(fold_ledger.total for fold_ledger in _price_with_tuned_policy(fit.training, spec, name))
        training_cost = training_total * n_test_cases / sum(rows.n_cases for rows in fit.training)
        points.append(
            LearningPoint(
                rows=fit.n_cases, training_cost=training_cost, validation_cost=ledger.total * scale, gain=gain
            )
        )
    return points


def _price_with_tuned_policy(row_sets: list[Rows], spec: StudySpec, name: str) -> list[Ledger]:
    """Return the ledger of each set of rows, under one policy that is chosen on them all.

    The policy to deploy would not do: a model's scores are spread differently at each size, and on its training rows.
    """
    policy = spec.task.choose_policies(concatenate_rows(row_sets), spec, tune=True)[name]
    return [price_option(rows, spec, name, policy) for rows in row_sets]
