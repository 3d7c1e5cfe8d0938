"""The stages of a study, in order: plan, fit, choose, measure, check, advise and apply the gates.

A study asks one question of one table. It compares options, which are its models and its baselines. Each option has a
policy, such as a threshold, that turns its output into decisions. The subject is the option that the details are about,
and the incumbent is the baseline in use today. The judged model is the one that the verdict is on: the model chosen
before the test, unless the test rows prove another cheaper.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from report.checks.base import NOT_APPLICABLE, Evidence, run_checks
from report.checks.drift import column_profiles_with_drift, profiled_contrast_key
from report.checks.leak import find_leaky_features
from report.config.report import ReportKeys, gates_for_study, user_code_folder
from report.config.study import NounKeys, StudyKeys
from report.console import Progress
from report.dataset.profile import RowSample
from report.errors import InputError, Problems, prefix_errors
from report.evaluation import gates
from report.evaluation.advice import add_advice, note_failed_gates
from report.evaluation.base import Evaluation
from report.evaluation.context import build_context, hash_modelling_choices
from report.evaluation.events import median_lead_times
from report.evaluation.folds import permutation_cost_importance
from report.evaluation.learning_curve import choose_learning_curve_model, measure_learning_curve
from report.evaluation.outlook import outlook_by_period, review_earlier_outlooks, withhold_untrusted_savings
from report.evaluation.partial_dependence import measure_partial_dependence
from report.evaluation.reliance import measure_reliance
from report.evaluation.scenarios import evaluate_scenarios
from report.evaluation.segments import metrics_by_segment
from report.evaluation.selection import choose_policies_and_model
from report.evaluation.study_metrics import compute_study_results, withhold_if_findings_failed
from report.evaluation.verdict import settle_subject
from report.evaluation.weak_spots import find_weak_spots
from report.extensions.checks import run_own_checks
from report.extensions.exhibits import run_own_exhibits
from report.extensions.functions import Caller, hash_extension_code
from report.extensions.loading import load_extensions
from report.extensions.metrics import add_own_metrics
from report.extensions.rows import RowsCaller
from report.models.dependencies import allow_imports_from
from report.models.permutation import permute_features
from report.models.runner import Runner
from report.planning.records import FittedStudy
from report.plans import plan_studies
from report.predictions import RETUNED, Predictions
from report.results import GateResult, Language, Noun, Study, StudyEvidence
from report.results.study import StudyMetrics
from report.results.weak_spots import WeakSpot
from report.tasks.registry import finding_codes


@dataclass(frozen=True)
class EvaluatedStudy:
    """A study's results, with everything else of it that the build archives."""

    name: str
    """The study's id in the config."""
    study: Study
    gates: list[GateResult]
    """The outcome of each gate, which is a condition that the config sets on the results."""
    fitted_study: FittedStudy
    models: dict[str, bytes]
    """The pickled models by option. It is empty unless the config says `keep_model`."""
    series: dict[str, list[Any]] | None
    """A forecast's table of every series, by column."""
    pictures: dict[str, bytes]
    """The pictures of the user's own exhibits, by their paths in the build."""
    extension_hashes: dict[str, str]
    """The hashes of the code behind the user's own metrics, checks and exhibits."""

    @property
    def predictions(self) -> Predictions:
        """Every option's output for each row."""
        return self.fitted_study.predictions


def evaluate_studies(
    config: ReportKeys, runner: Runner, past_results: Mapping[str, Sequence[Study]], progress: Progress
) -> Iterator[EvaluatedStudy]:
    """Fit and evaluate the config's studies, and yield each as soon as it is done.

    Every study's data is read and checked before the first fit. `past_results` holds each study's results in earlier
    builds, oldest first.
    """
    with allow_imports_from(user_code_folder(config)):
        problems = Problems()
        plan_by_study = plan_studies(config, problems, runner)
        problems.raise_if_any()

        for name in list(plan_by_study):
            progress.step(f"Evaluating {name}")
            with prefix_errors(f"studies.{name}", separator="."):
                # The plan is popped, so that its table is freed as soon as the predictions exist.
                fitted_study = plan_by_study.pop(name).run(runner)
                # Arrow would hold on to the table's memory, which NumPy cannot use.
                pa.default_memory_pool().release_unused()
                fitted_study = fitted_study.with_row_numbers()
                yield _evaluate_fitted_study(config, name, fitted_study, past_results.get(name, ()), progress)
                del fitted_study  # Free its predictions before the next study is fitted.


def _evaluate_fitted_study(
    config: ReportKeys, name: str, fitted_study: FittedStudy, past_results: Sequence[Study], progress: Progress
) -> EvaluatedStudy:
    """Run the stages that lead from a study's predictions to its advice and gates."""
    study_config = fitted_study.printable_config or config.studies[name]

    evaluation = _choose_policies_and_model(study_config, fitted_study, past_results)
    measured_study = _measure(config, study_config, fitted_study, evaluation)
    evidence = Evidence(measured_study, fitted_study, evaluation, past_results)
    extended_study, pictures = _run_extensions(name, study_config, evidence, Caller(config.seed, progress))
    checked_study = _run_checks(replace(evidence, study=extended_study), study_config.accept)
    study = _advise(checked_study, evaluation, past_results)
    study = study.replace(reliance=measure_reliance(study, evaluation, fitted_study, study_config))

    _, gate_config = gates_for_study(config, name)
    gate_results = gates.check_gates(name, gate_config, study, past_results)
    pickled_models = _pickle_models(fitted_study, study)
    return EvaluatedStudy(
        name=name,
        study=note_failed_gates(study, gate_results),
        gates=gate_results,
        fitted_study=fitted_study,
        models=pickled_models,
        series=evaluation.task.series_table(evaluation),
        pictures=pictures,
        extension_hashes=hash_extension_code(study_config, user_code_folder(config)),
    )


def _choose_policies_and_model(
    study_config: StudyKeys, fitted_study: FittedStudy, past_results: Sequence[Study]
) -> Evaluation:
    """Choose each option's policy and the model to judge, and return those choices applied to the test rows."""
    predictions = fitted_study.predictions
    evaluation = Evaluation(
        predictions, choose_policies_and_model(predictions), build_context(study_config, fitted_study, past_results)
    )
    if not evaluation.policies:
        raise InputError(
            "probability: no model or baseline can be given a cost, because each one assigns some rows to an arm that "
            "they had no chance of getting. Use the key where to keep only the rows that could get any arm."
        )
    return settle_subject(evaluation)


def _measure(
    config: ReportKeys, study_config: StudyKeys, fitted_study: FittedStudy, evaluation: Evaluation
) -> StudyEvidence:
    """Return the study's metrics, verdicts and descriptions: all its results but the findings and the advice."""
    subject = evaluation.subject
    permuted_outputs = permute_features(
        fitted_study.fold_fits.get(subject, ()), fitted_study.features.get(subject, ()), config.seed
    )
    study_metrics = evaluation.task.redact(evaluation, compute_study_results(evaluation))
    importance = permutation_cost_importance(evaluation, permuted_outputs) if permuted_outputs else None
    learning_model = choose_learning_curve_model(study_metrics, fitted_study)
    event_rows = fitted_study.event_rows
    lead_times = {} if event_rows is None else median_lead_times(event_rows, evaluation.spec, evaluation.policies)
    return StudyEvidence(
        **dict(study_metrics),
        **study_config.select_keys("title", "remarks", "data_origin", "target", "target_unit", "actions"),
        unit=_nouns_by_language(study_config.unit, config.language),
        positive_unit=_nouns_by_language(study_config.positive_unit, config.language),
        covers=fitted_study.time_span,
        rows=fitted_study.counts,
        method=fitted_study.method,
        warning=lead_times,
        importance=importance,
        partial_dependence=measure_partial_dependence(evaluation, fitted_study, importance) if importance else {},
        learning_curve=measure_learning_curve(evaluation, fitted_study, learning_model) if learning_model else [],
        learning_curve_of=learning_model,
        weak_spots=_find_weak_spots(evaluation, fitted_study, _options_to_diagnose(study_metrics)),
        profile=column_profiles_with_drift(fitted_study.profile),
        profile_between=profiled_contrast_key(fitted_study.profile),
        test_rows_hash=fitted_study.test_rows_hash,
        data_hash=fitted_study.data_hash,
        choices_hash=hash_modelling_choices(config, study_config),
    )


def _options_to_diagnose(study: StudyMetrics) -> list[str | None]:
    """Return the judged model, as None, and the incumbent if it stays in use: with its new policy, if proven."""
    names: list[str | None] = [None] if study.verdict.model else []
    if study.subject == study.incumbent_id:
        is_retuned = study.retuned is not None and study.retuned.effective_outcome == "adopt"
        names.append(RETUNED if is_retuned else study.subject)
    return names


def _find_weak_spots(evaluation: Evaluation, fitted_study: FittedStudy, names: Sequence[str | None]) -> list[WeakSpot]:
    """Return the weak spots of the named options. A column that the check for target leakage would fail is skipped."""
    if fitted_study.column_sample is None:
        return []

    def has_leak(sample: RowSample) -> bool:
        return bool(find_leaky_features(sample, is_classification=bool(evaluation.spec.classes)))

    return find_weak_spots(evaluation, fitted_study.column_sample, names, has_leak)


def _nouns_by_language(config_nouns: Mapping[Any, NounKeys], report_language: Language) -> dict[Language, Noun]:
    """Return one of the config's nouns by language. Its key "*" stands for the report's language."""
    nouns = {}
    for key, noun in config_nouns.items():
        language = report_language if key == "*" else key
        nouns[language] = Noun(**dict(noun))
    return nouns


def _run_extensions(
    name: str, study_config: StudyKeys, evidence: Evidence, caller: Caller
) -> tuple[StudyEvidence, dict[str, bytes]]:
    """Return the study with the user's own metrics, findings and exhibits, and the exhibits' pictures by path."""
    extensions = load_extensions(study_config)
    study = add_own_metrics(evidence.study, evidence.evaluation, extensions.metrics, caller)
    rows_caller = RowsCaller(caller, evidence.evaluation, study.default_option, evidence.fitted_study, study_config)
    findings = run_own_checks(extensions.checks, rows_caller, study_config.accept)
    exhibits, pictures = run_own_exhibits(extensions.exhibits, rows_caller, name)
    return study.replace(findings=findings, own_checks=list(findings), exhibits=exhibits), pictures


def _run_checks(evidence: Evidence, accepted: Mapping[str, str]) -> StudyEvidence:
    """Return the study with its findings, which are the results of checks such as those for leakage and drift.

    `accepted` holds the findings that the config accepts: the reason for each, by its code. The checks do not see
    unpriced options, which are those whose cost an experiment cannot estimate. The codes of the findings that are
    raised about the incumbent are recorded apart, for the gates on it.
    """
    study_findings = run_checks(replace(evidence, study=evidence.study.without_unpriced_options), accepted)
    study_findings |= evidence.study.findings  # These come from the user's own checks.
    not_applicable = {code: NOT_APPLICABLE for code in finding_codes() if code not in study_findings}
    study = evidence.study.replace(findings=study_findings | not_applicable)

    incumbent = evidence.evaluation.incumbent
    if not incumbent:
        return study
    incumbent_findings = study_findings
    if incumbent != evidence.evaluation.subject:
        # Some checks look at the subject alone, so they are run again with the incumbent in its place.
        evaluation = replace(evidence.evaluation, about_incumbent=True)
        incumbent_study = study.without_unpriced_options.replace(
            subject=incumbent,
            segments=metrics_by_segment(evaluation),
            scenarios=evaluate_scenarios(evaluation),
            weak_spots=_find_weak_spots(evaluation, evidence.fitted_study, [incumbent]),
        )
        incumbent_evidence = replace(evidence, study=incumbent_study, evaluation=evaluation)
        incumbent_findings = study_findings | run_checks(incumbent_evidence, accepted, subject_only=True)
    raised_codes = study.replace(findings=incumbent_findings).raised_codes_about(incumbent)
    return study.replace(incumbent_findings=raised_codes)


def _advise(checked_study: StudyEvidence, evaluation: Evaluation, past_results: Sequence[Study]) -> Study:
    """Return the study with its advice, and with what to expect of the rows whose outcomes are not yet known."""
    study = add_advice(withhold_if_findings_failed(checked_study), randomised=evaluation.task.is_randomised)
    outlook = withhold_untrusted_savings(outlook_by_period(evaluation, study.advice), study.findings)
    return study.replace(
        outlook=outlook,
        expected=review_earlier_outlooks(evaluation, past_results, outlook),
        side_choices=evaluation.side_choices.by_key,
    )


def _pickle_models(fitted_study: FittedStudy, study: Study) -> dict[str, bytes]:
    """Return the pickles of the judged model, the incumbent, the advised option and their fallbacks, by option.

    There are none without `keep_model`, and none for an option that is a column or a rule.
    """
    if fitted_study.load_whole_model is None or not fitted_study.recipes:
        return {}
    from report.kept import pickle_model  # It imports scikit-learn, which a build of scored columns is spared.

    needed_options: set[str] = set()
    for option in (study.verdict.model, study.incumbent_id, study.advice.option):
        if option:
            needed_options.update(fitted_study.predictions.spec.fallback_chain(option))
    return {
        option: pickle_model(fitted_study.load_whole_model(option))
        for option in fitted_study.recipes
        if option in needed_options
    }
