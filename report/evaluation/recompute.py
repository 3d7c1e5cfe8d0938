"""The verification of an archived study, whose results are computed again from its predictions and its choices."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from report.evaluation.base import Evaluation, EvaluationContext, Ruling, SideChoices
from report.evaluation.outlook import outlook_by_period, withhold_untrusted_savings
from report.evaluation.selection import Choices
from report.evaluation.study_metrics import compute_study_results, withhold_if_findings_failed
from report.evaluation.verdict import settle_subject
from report.evaluation.verdict_rule import apply_verdict_rule
from report.predictions import Predictions
from report.results import (
    Choice,
    Curve,
    Estimate,
    FanChartData,
    FoldMetrics,
    ForecastSetup,
    LargeError,
    OptionDescription,
    Record,
    SeriesChartData,
    SeriesRow,
    Study,
    Timeline,
    Verdict,
)

_StudyT = TypeVar("_StudyT", bound=Study)

# These fields need the fitted models, or the names of the series, which the predictions do not hold.
_UNVERIFIABLE_FIELDS = {
    (FoldMetrics, "training"),
    (LargeError, "series"),
    (SeriesRow, "series"),
    (FanChartData, "series"),
    (SeriesChartData, "series"),
}
# Every build writes these fields, so they are compared even if absent: someone must have deleted them.
_ALWAYS_WRITTEN_FIELDS = {(Verdict, "decline"), (Verdict, "payback")}
# Sums that are taken in another order, or by another processor, differ in their last digits. These tolerances are
# judgements: well above such rounding, and well below any digit that is printed.
_RELATIVE_TOLERANCE = 1e-9
_ABSOLUTE_TOLERANCE = 1e-9
# A saving is a difference of totals, so its rounding error grows with the largest total and not with itself.
_TOLERANCE_PER_UNIT_OF_COST = 1e-13
# The points of a chart are stored with seven digits, the last of which may round either way.
_RELATIVE_TOLERANCE_FOR_CHARTS = 2e-6


@dataclass(frozen=True)
class Recomputed:
    """The result of verifying one study."""

    differences: list[str] = field(default_factory=list)
    """A sentence for each archived value that the predictions do not give."""
    only_hashed: list[str] = field(default_factory=list)
    """The keys of the values that could not be computed again, so that only the archive's hashes vouch for them."""


def recompute_study(predictions: Predictions, study: Study) -> Recomputed:
    """Verify an archived study of the current format against its predictions."""
    return compare_with_archive(restore_evaluation(predictions, study, apply_verdict_rule), study)


def compare_with_archive(restored: Evaluation, study: Study, *, withholds_after_shift: bool = True) -> Recomputed:
    """Compare the archived `study` with the results that its restored evaluation gives.

    `withholds_after_shift` is false for a format whose outlook kept its savings however far the scores had shifted.
    """
    evaluation = settle_subject(restored)
    outlook = outlook_by_period(evaluation, study.advice)
    if withholds_after_shift:
        outlook = withhold_untrusted_savings(outlook, study.findings)
    recomputed = recompute_results(evaluation, study).replace(outlook=outlook)
    redacted = evaluation.task.redact(evaluation, recomputed)
    mismatches = describe_differences(study, redacted, evaluation, own_metrics=study.own_metrics)
    missing_choices = [f"side_choices lacks {key}." for key in sorted(evaluation.side_choices.missing_keys)]
    return Recomputed(mismatches + missing_choices)


def restore_evaluation(
    predictions: Predictions,
    study: Study,
    verdict_rule: Callable[..., Ruling],
    evaluation_class: type[Evaluation] = Evaluation,
) -> Evaluation:
    """Return the evaluation of an archived study, with the choices that its results record. Nothing is chosen anew.

    An older format passes the `verdict_rule` and the `evaluation_class` that reproduce its methods.
    """
    context = EvaluationContext(
        rule=verdict_rule,
        descriptions={name: option.narrow_to(OptionDescription) for name, option in study.options.items()},
        present=study.present,
        every=study.every,
        repeated_looks=study.repeated_looks,
        cross_fit_stretch=study.method.cross_fit_stretch,
        forecast=study.forecast.narrow_to(ForecastSetup) if study.forecast else None,
    )
    side_choices = SideChoices(study.side_choices, is_archived=True)
    return evaluation_class(predictions, _archived_choices(study), context, side_choices)


def _archived_choices(study: Study) -> Choices:
    """Return the policies and the models that were chosen when the study was built."""
    options = study.options
    chosen_model = study.verdict.replaces or study.verdict.model
    final = Choice(policies={name: option.policy for name, option in options.items()}, model=chosen_model)

    outer_models: list[str | None] = list(study.verdict.outer_models)
    if not outer_models:
        # Outer folds have policies even where the verdict names no model for them.
        outer_models = [None] * len(options[study.subject].outer_policies)
    outer = []
    for fold, model in enumerate(outer_models):
        policies = {name: option.outer_policies[fold] for name, option in options.items()}
        outer.append(Choice(policies=policies, model=model))
    return Choices(final, tuple(outer))


def recompute_results(evaluation: Evaluation, study: _StudyT) -> _StudyT:
    """Return the archived study with every result that follows from the evaluation computed again.

    Its findings and its record of the methods stay as they were archived.
    """
    results = {key: value for key, value in compute_study_results(evaluation) if key != "methods"}
    row_counts = study.rows.with_test_size(len(evaluation.test), evaluation.test.n_cases)
    return withhold_if_findings_failed(study.replace(**results, rows=row_counts))


def describe_differences(
    archived: Record,
    recomputed: Record,
    evaluation: Evaluation,
    skipped_keys: Collection[str] = (),
    *,
    own_metrics: Collection[str] = (),
) -> list[str]:
    """Return a sentence for each archived value that differs from the recomputed one by more than rounding.

    `skipped_keys` are dotted keys that are not compared. `own_metrics` are those that only the user's code can compute.
    """
    largest_cost = max(abs(evaluation.ledger(name).total) for name in evaluation.policies)
    absolute_tolerance = _ABSOLUTE_TOLERANCE + _TOLERANCE_PER_UNIT_OF_COST * largest_cost
    comparer = _Comparer(skipped_keys, own_metrics, absolute_tolerance)
    return list(comparer.compare("", archived, recomputed, _RELATIVE_TOLERANCE))


@dataclass(frozen=True)
class _Comparer:
    """A recursive comparison of results. It covers only the archived keys, since a later version may add others."""

    skipped_keys: Collection[str]
    own_metrics: Collection[str]
    absolute_tolerance: float

    def compare(self, path: str, archived: Any, recomputed: Any, relative_tolerance: float) -> Iterator[str]:
        """Yield a sentence for each difference at or below the dotted `path`."""
        key = path.removeprefix(".")
        if key in self.skipped_keys or archived is recomputed:
            return
        # A built-in metric is always recomputed, so calling it the user's own does not excuse it.
        if recomputed is None and isinstance(archived, Estimate) and key.rpartition(".")[2] in self.own_metrics:
            return
        children = _paired_children(archived, recomputed)
        if children is None:
            if not self._are_equal(archived, recomputed, relative_tolerance):
                name = key.removesuffix(".value")
                yield (
                    f"{name} is {str(archived)[:80]}, but recomputing it from the predictions gives "
                    f"{str(recomputed)[:80]}."
                )
            return
        if isinstance(archived, Curve | Timeline | FanChartData | SeriesChartData):
            relative_tolerance = _RELATIVE_TOLERANCE_FOR_CHARTS
        for child_key, (archived_child, recomputed_child) in children.items():
            yield from self.compare(f"{path}.{child_key}", archived_child, recomputed_child, relative_tolerance)

    def _are_equal(self, archived: Any, recomputed: Any, relative_tolerance: float) -> bool:
        if isinstance(archived, float) and isinstance(recomputed, float):
            return math.isclose(archived, recomputed, rel_tol=relative_tolerance, abs_tol=self.absolute_tolerance)
        return bool(archived == recomputed)


def _paired_children(archived: Any, recomputed: Any) -> dict[Any, tuple[Any, Any]] | None:
    """Return the archived and the recomputed value under each field, key or index of two containers.

    Returns None unless they are records of one type, dicts, or sequences of one length.
    """
    if isinstance(archived, BaseModel) and type(recomputed) is type(archived):
        return {name: (getattr(archived, name), getattr(recomputed, name)) for name in _verifiable_fields(archived)}
    if isinstance(archived, dict) and isinstance(recomputed, dict):
        return {key: (value, recomputed.get(key)) for key, value in archived.items()}
    if isinstance(archived, list | tuple) and isinstance(recomputed, list | tuple) and len(archived) == len(recomputed):
        return dict(enumerate(zip(archived, recomputed, strict=True)))
    return None


def _verifiable_fields(archived: BaseModel) -> Iterator[str]:
    """Yield the fields that the archived record has, or must have, and that the predictions can give."""
    record_type = type(archived)
    for name in record_type.model_fields:
        is_expected = name in archived.model_fields_set or (record_type, name) in _ALWAYS_WRITTEN_FIELDS
        if is_expected and (record_type, name) not in _UNVERIFIABLE_FIELDS:
            yield name
