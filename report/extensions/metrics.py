"""The user's own metrics: what each function needs, and its value for every option and period."""

import inspect
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from report.config.extensions import MetricKeys, unwrap_partial
from report.evaluation.base import Evaluation
from report.extensions.functions import Caller, OwnFunction, load_function
from report.extensions.metric_inputs import MetricInput, decisions_input, scores_input
from report.predictions import Ledger, Rows, StudySpec
from report.results import Estimate, Metrics, Option, StudyEvidence
from report.results.extensions import OwnMetric
from report.results.periods import PeriodMetrics

# These match scikit-learn's y_proba, y_prob, probas_pred, y_score and pred_decision, and the like.
_PROBABILITY_PARAMETER = re.compile("prob", re.IGNORECASE)
_SCORE_PARAMETER = re.compile("prob|score|logit|pred_decision", re.IGNORECASE)
# Older versions of scikit-learn call the probabilities of these metrics y_pred.
_PROBABILITY_METRICS = frozenset({"log_loss", "d2_log_loss_score"})
_SCORE_METRICS = _PROBABILITY_METRICS | {"roc_auc_score", "average_precision_score", "brier_score_loss"}


@dataclass(frozen=True)
class MetricFunction:
    """A user's metric, with what its signature says about it."""

    function: OwnFunction
    needs: Literal["scores", "decisions"]
    needs_probabilities: bool
    """Whether it is undefined for scores on any other scale."""
    takes_weights: bool
    unset_parameters: frozenset[str]
    """The parameters that the user has left without a value, or at None."""
    doubt: str | None
    """A warning that the function seems to need scores, although it gets decisions."""


def load_metric(name: str, keys: MetricKeys) -> MetricFunction:
    """Return the metric under `metrics.<name>`. Unless the config says what it needs, its second parameter tells."""
    function = load_function(f"metrics.{name}", keys, ("y_true", "y_pred"))
    signature = function.signature
    parameters = list(signature.parameters.values()) if signature else []
    second_parameter = parameters[1].name if len(parameters) > 1 else ""

    inner_function = unwrap_partial(function.call)
    is_log_loss = getattr(inner_function, "__name__", None) in _PROBABILITY_METRICS
    asks_for_scores = is_log_loss or bool(_SCORE_PARAMETER.search(second_parameter))
    needs = keys.needs or ("scores" if asks_for_scores else "decisions")

    doubt = None
    score_metrics_called = _SCORE_METRICS.intersection(_names_used_by(inner_function))
    if score_metrics_called and keys.needs is None and needs == "decisions":
        doubt = (
            f"{function.key}: {function.name!r} gets decisions, but calls {min(score_metrics_called)}, "
            "which needs scores. Name its second parameter y_score."
        )
    return MetricFunction(
        function=function,
        needs=needs,
        needs_probabilities=is_log_loss or bool(_PROBABILITY_PARAMETER.search(second_parameter)),
        takes_weights=any(map(_takes_weights, parameters)),
        unset_parameters=frozenset(parameter.name for parameter in parameters if parameter.default is None),
        doubt=doubt,
    )


def _names_used_by(function: Any) -> tuple[str, ...]:
    """Return the global names and attributes that a function's code mentions."""
    return function.__code__.co_names if inspect.isfunction(function) else ()


def _takes_weights(parameter: inspect.Parameter) -> bool:
    return parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD


def add_own_metrics(
    study: StudyEvidence, evaluation: Evaluation, metrics: Mapping[str, MetricFunction], caller: Caller
) -> StudyEvidence:
    """Return the study with the metrics among those of every option that has a cost, and of each period."""
    if not metrics:
        return study
    for metric in metrics.values():
        if metric.doubt:
            caller.progress.note(metric.doubt)
    measurer = _Measurer(evaluation.spec, metrics, caller)

    # The judged option comes first, so that an error in a function is reported about it.
    names = sorted(evaluation.policies, key=lambda name: name != study.default_option)
    values = {
        name: measurer.measure(name, evaluation.ledger(name), evaluation.test, is_essential=name == names[0])
        for name in names
    }

    def with_values(options: dict[str, Option]) -> dict[str, Option]:
        return {name: option.replace(test=option.test | values.get(name, {})) for name, option in options.items()}

    return study.replace(
        models=with_values(study.models),
        baselines=with_values(study.baselines),
        periods=[_add_to_period(period, evaluation, measurer) for period in study.periods],
        own_metrics={
            name: OwnMetric(function=metric.function.name, needs=metric.needs) for name, metric in metrics.items()
        },
    )


@dataclass(frozen=True)
class _Measurer:
    """Calls the metrics of one study."""

    spec: StudySpec
    metrics: Mapping[str, MetricFunction]
    caller: Caller

    def measure(self, name: str, ledger: Ledger, rows: Rows, *, is_essential: bool = False) -> Metrics:
        """Return each metric of the option `name` on these rows.

        A function may refuse a baseline that never varies, or a period with one class. That leaves its value undefined,
        unless the value `is_essential`: a function that fails on the judged option's test rows stops the build.
        """
        return {
            metric_name: self._measure_one(metric, name, ledger, rows, is_essential=is_essential)
            for metric_name, metric in self.metrics.items()
        }

    def _measure_one(
        self, metric: MetricFunction, name: str, ledger: Ledger, rows: Rows, *, is_essential: bool
    ) -> Estimate:
        spec = self.spec
        if metric.needs == "decisions":
            metric_input = decisions_input(ledger, rows, spec, can_weight=metric.takes_weights, seed=self.caller.seed)
        else:
            scores = scores_input(ledger, rows, spec, name)
            if scores is None:
                return Estimate(value=None, reason="no_scores")
            has_raw_scores = spec.task.predicts_classes and not spec.gives_probabilities(spec.output_source(name))
            if metric.needs_probabilities and has_raw_scores:
                return Estimate(value=None, reason="not_probabilities")
            metric_input = scores
        if not len(metric_input.y_true):
            return Estimate(value=None, reason="no_rows")

        arguments = _keyword_arguments(metric, metric_input)
        remedy = f"It was given the {metric.needs} of {name!r}. {_remedy(metric, spec)}"
        with self.caller.running(metric.function, remedy, is_quiet=not is_essential):
            try:
                # The function gets copies, which it may change.
                result = metric.function.call(metric_input.y_true.copy(), metric_input.y_pred.copy(), **arguments)
            except (ValueError, ArithmeticError):
                if is_essential:
                    raise
                result = math.nan
        return _to_estimate(result, metric.function)


def _keyword_arguments(metric: MetricFunction, metric_input: MetricInput) -> dict[str, Any]:
    """Return the weights, and those optional arguments that the function takes. Refuse one that ignores weights."""
    arguments = {key: value.copy() for key, value in metric_input.optional.items() if key in metric.unset_parameters}
    if metric_input.sample_weight is None:
        return arguments
    if not metric.takes_weights:
        raise metric.function.error(
            "has no parameter sample_weight, and the rows have weights, so its value would be wrong. "
            "Add sample_weight=None to its parameters, and weight the rows by it."
        )
    return arguments | {"sample_weight": metric_input.sample_weight.copy()}


def _remedy(metric: MetricFunction, spec: StudySpec) -> str:
    """Return the likeliest remedy for a metric that raised an error."""
    if len(spec.classes) > 2:
        return "With several classes, a metric may need average or multi_class, which functools.partial can bind."
    other_input = "decisions" if metric.needs == "scores" else "scores"
    return f'Fix the function or, if it needs {other_input}, write {{ function = ..., needs = "{other_input}" }}.'


def _to_estimate(result: Any, function: OwnFunction) -> Estimate:
    """Return a metric's result as an estimate, which is undefined for NaN and infinity."""
    if isinstance(result, np.ndarray) and result.ndim == 0:
        result = result.item()
    if not isinstance(result, Real) or isinstance(result, bool):
        raise function.wrong_result(result, "Return one number, or NaN where the metric is undefined.")
    if not math.isfinite(result):
        return Estimate(value=None, reason="no_value")
    return Estimate(value=float(result))


def _add_to_period(period: PeriodMetrics, evaluation: Evaluation, measurer: _Measurer) -> PeriodMetrics:
    """Return a period with the metrics of the options that the config names, since a gate may read those."""
    assert evaluation.test.period is not None
    positions = np.flatnonzero(evaluation.test.period == np.datetime64(period.start))
    rows = evaluation.test.take(positions)

    def with_values(metrics_by_option: dict[str, Metrics]) -> dict[str, Metrics]:
        return metrics_by_option | {
            name: metrics | measurer.measure(name, evaluation.ledger(name).take(positions), rows)
            for name, metrics in metrics_by_option.items()
            if name in evaluation.spec.options
        }

    return period.replace(models=with_values(period.models), baselines=with_values(period.baselines))
