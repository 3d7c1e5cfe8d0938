"""All of a study's results that follow from its predictions and its choices. `verify` computes them again."""

from typing import TypeVar

from report.evaluation.attribution import explain_change
from report.evaluation.base import Evaluation
from report.evaluation.break_even import break_even_ranges
from report.evaluation.option_results import results_by_option, tuning_costs
from report.evaluation.periods import metrics_by_period, n_omitted_periods, pending_periods, period_baseline
from report.evaluation.scenarios import evaluate_scenarios
from report.evaluation.segments import metrics_by_segment
from report.evaluation.verdict import judge_option, withhold_verdict
from report.results import Assumptions
from report.results.analyses import ModelComparison
from report.results.study import StudyEvidence, StudyMetrics, SubjectMetrics
from report.stats.arrays import round_if_whole

_ExaminedT = TypeVar("_ExaminedT", bound=StudyEvidence)


def compute_study_results(evaluation: Evaluation) -> StudyMetrics:
    """Return the study's metrics, verdicts and breakdowns, before any finding is taken into account."""
    predictions = evaluation.predictions
    spec = evaluation.spec
    context = evaluation.context
    costs_on_tuning_rows = tuning_costs(evaluation)
    options = results_by_option(evaluation, costs_on_tuning_rows)
    about_subject = compute_subject_results(evaluation)

    incumbent_verdict = judge_option(evaluation, spec.incumbent) if spec.incumbent else None
    model_verdict = judge_option(evaluation, None).replace(tied=_models_tied_with_judged(evaluation))
    retuned_verdict = judge_option(evaluation, evaluation.retuned) if evaluation.retuned else None

    periods = []
    pending = []
    periods_against = None
    change = None
    if context.every:
        periods = metrics_by_period(evaluation, context.every)
        pending = pending_periods(spec, context.every)
        periods_against = period_baseline(evaluation)
        change = explain_change(evaluation, context.every, (incumbent_verdict or model_verdict).decline)

    time_runs = evaluation.dependence.time_blocks
    return StudyMetrics(
        **dict(about_subject),
        kind=spec.task.name,
        classes=spec.classes,
        present=context.present,
        assumptions=_assumptions_with_test_means(evaluation),
        repeated_looks=context.repeated_looks,
        margins_applied=spec.margins_applied and evaluation.has_margins,
        runs_of_time=None if time_runs is None else int(time_runs.max()) + 1,
        verdict=model_verdict,
        incumbent=incumbent_verdict,
        retuned=retuned_verdict,
        subject=evaluation.subject,
        models={name: options[name] for name in spec.models},
        baselines={name: option for name, option in options.items() if name not in spec.models},
        tuned_on="test" if predictions.tuning_rows is evaluation.test else "development",
        tuned_rows=round_if_whole(predictions.tuning_rows.n_cases / predictions.tuning_repeats),
        tuned_costs=costs_on_tuning_rows,
        every=context.every,
        periods=periods,
        periods_omitted=n_omitted_periods(evaluation),
        pending=pending,
        periods_against=periods_against,
        change=change,
        # These are read last, since computing the results above adds to them.
        side_choices=evaluation.side_choices.by_key,
    )


def _models_tied_with_judged(evaluation: Evaluation) -> list[str]:
    judged = evaluation.judged_model
    if judged is None:
        return []
    return [name for name in evaluation.models if name != judged and evaluation.are_tied(judged, name)]


def _assumptions_with_test_means(evaluation: Evaluation) -> Assumptions:
    """Return the study's assumptions, with the mean over the test rows of each cost that varies by row."""
    spec = evaluation.spec
    varying_prices = {
        key: evaluation.with_test_mean(key, price) for key, price in spec.prices.items() if price.expression
    }
    return spec.with_prices(varying_prices).narrow_to(Assumptions)


def compute_subject_results(evaluation: Evaluation) -> SubjectMetrics:
    """Return the results that are about the subject alone, such as its segments and its scenarios."""
    subject = evaluation.subject
    task_details = evaluation.task.study_details(evaluation)
    comparisons = {
        name: ModelComparison(saving=evaluation.saving(subject, name), tied=evaluation.are_tied(subject, name))
        for name in evaluation.models
        if name != subject
    }
    return SubjectMetrics(
        **task_details.explicit_fields(),
        comparisons=comparisons,
        scenarios=evaluate_scenarios(evaluation),
        break_even=break_even_ranges(evaluation),
        segments=metrics_by_segment(evaluation),
    )


def withhold_if_findings_failed(study: _ExaminedT) -> _ExaminedT:
    """Return the study with its verdicts and scenarios set to `not_proven`, if a finding has failed.

    The verdicts on the incumbent stand, unless a failed finding is about the incumbent.
    """
    failed_findings = [finding for finding in study.findings.values() if finding.status == "failed"]
    if not failed_findings:
        return study
    verdicts = {"verdict": study.verdict, "blanket": study.blanket}
    if any(study.incumbent_id in finding.options for finding in failed_findings):
        verdicts |= {"incumbent": study.incumbent, "retuned": study.retuned}
    withheld = {key: withhold_verdict(original) if original else None for key, original in verdicts.items()}
    unproven_scenarios = {name: scenario.replace(outcome="not_proven") for name, scenario in study.scenarios.items()}
    return study.replace(**withheld, scenarios=unproven_scenarios)
