"""Conversion of a study's money to the scale of its headline.

The results hold totals over the rows on which they were measured. The documents show them all on the *headline scale*:
for one `volume.per`, such as a month, or for the test rows if the study has no volume. The records mark their totals as
`Total` or `TunedTotal`, and only this module converts them.
"""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, TypeVar, cast

from pydantic.fields import FieldInfo

from report.results.base import DAYS_PER_UNIT, Curve, Estimate, Metrics, Record
from report.results.option import Option
from report.results.periods import PeriodMetrics
from report.results.report import History
from report.results.study import Study, StudyEvidence
from report.results.verdict import Decline, Verdict

_RecordT = TypeVar("_RecordT", bound=Record)

_METRICS_FIELDS = ("test", "margin", "at_default", "figures")
"""The marked fields that mix totals with other metrics. Any other marked dict is keyed by the user's names, and holds
nothing but totals."""
TOTAL_METRICS = ("cost", "saving", "gain", "cumulative_cost", "cumulative_saving")
"""The metrics that are totals of money."""
_ROUNDING_TOLERANCE = 1e-9
"""The relative error that is allowed in a sum of weights: far above floating-point rounding, and far below one row."""


def scale_study_to_headline(study: Study) -> Study:
    """Return the study as the documents show it: without unpriced options, and with totals on the headline scale.

    With a volume, each period and each forecast window is scaled to that volume. Without one, each stays a part of the
    total over the test rows.
    """
    priced = study.without_unpriced_options
    n_rows = priced.headline_rows
    scaled = _scale_record(priced, {"test": n_rows / priced.rows.n_test_cases, "tuned": n_rows / priced.tuned_rows})
    if not priced.assumptions.volume:
        return scaled
    return scaled.replace(
        periods=[_scale_period(period, n_rows) for period in priced.periods],
        models={name: _scale_windows(option, priced) for name, option in scaled.models.items()},
        baselines={name: _scale_windows(option, priced) for name, option in scaled.baselines.items()},
    )


def scale_total_to_headline(total: Estimate, n_rows: float, study: StudyEvidence) -> Estimate:
    """Return a total over `n_rows` rows, converted to the headline scale."""
    return total.times(study.headline_rows / n_rows)


def net_saving_for_headline(verdict: Verdict, study: StudyEvidence) -> Estimate:
    """Return a verdict's saving after running costs, on the headline scale.

    After a decline, the total over all test rows would flatter the option, so only the periods of the decline count.
    """
    decline = verdict.decline
    if decline is None:
        return verdict.net_saving
    running_cost = verdict.payback.running_cost if verdict.payback else 0
    return scale_total_to_headline(decline.saving, decline.rows, study).plus(-running_cost)


def in_headline_unit(saving: Estimate, against: str, study: StudyEvidence) -> Estimate:
    """Return a saving on the headline scale in the unit that the headline prints.

    That is money or, in a study that is judged by a loss, a share of the loss of the baseline `against`.
    """
    if not study.assumptions.loss:
        return saving
    baseline_loss = (study.options[against].cost_per_row or 0) * study.headline_rows
    return saving.times(1 / baseline_loss if baseline_loss > 0 else 0)


def gated_saving(study: Study) -> Estimate:
    """Return the saving that the gates and `Build.metrics` use, on the scale and in the unit of the headline.

    It is the headline saving, except that an adopted model is measured against the cheapest baseline. The saving over
    the incumbent is larger, and a part of it could be had without the model.
    """
    if study.advice.action != "adopt":
        return study.advice.saving
    verdict = study.verdict
    return in_headline_unit(net_saving_for_headline(verdict, study), verdict.against, study)


def costs_during_decline(decline: Decline, study: Study) -> dict[str, float]:
    """Return each option's cost in the periods of a decline, on the headline scale.

    `study` must already be on that scale.
    """
    periods = _periods_of_decline(decline, study)
    n_rows = sum(period.rows for period in periods)

    def contribution(period: PeriodMetrics, name: str) -> float:
        cost = cast(Estimate, (period.models | period.baselines)[name]["cost"]).number
        if study.assumptions.volume:
            # Each period is already scaled to the volume, so the contributions make a mean that is weighted by rows.
            return cost * period.rows / n_rows
        return cost * study.headline_rows / n_rows

    # Formats 1 and 2 have no metrics by period for the retuned incumbent.
    names = [name for name in study.options if all(name in period.models | period.baselines for period in periods)]
    return {name: sum(contribution(period, name) for period in periods) for name in names}


def _periods_of_decline(decline: Decline, study: Study) -> list[PeriodMetrics]:
    """Return the periods from the start of a decline until they add up to its number of rows."""
    later_periods = [period for period in study.periods if period.start >= decline.since]
    cumulative_rows = accumulate(period.rows for period in later_periods)
    max_rows = decline.rows * (1 + _ROUNDING_TOLERANCE)
    return [period for period, n_rows in zip(later_periods, cumulative_rows, strict=True) if n_rows <= max_rows]


def past_savings(history: History, study: Study) -> list[Estimate]:
    """Return each build's saving on this study's headline scale: that of the incumbent or, with none, of the model.

    A saving has no value if the build lacks it, or measured it in another unit, such as another currency.
    """
    savings = []
    for build in history.builds:
        verdict = build.incumbent if study.incumbent else build.verdict
        if verdict and verdict.per_row and build.unit == history.builds[-1].unit:
            savings.append(verdict.per_row.times(study.headline_rows))
        else:
            savings.append(Estimate(value=None))
    return savings


def cost_to_saving_steps(study: Study, verdict: Verdict, against: str) -> dict[str, list[float]]:
    """Return the steps from the cost of the baseline `against` to the net saving of the verdict's model.

    The five steps are the baseline's cost, the model's cost, the saving, the extra running cost and the net saving.
    They are given for the test rows, under "test", and with a volume also for its unit of time and for "year".
    `study` must have its totals as they were measured, and not on the headline scale.
    """
    baseline_cost = study.options[against].cost_per_row or 0
    cheapest_baseline_cost = study.options[verdict.against].cost_per_row or 0
    # The verdict's saving is against the cheapest baseline, which need not be `against`.
    saving = verdict.saving.number / study.rows.n_test_cases + baseline_cost - cheapest_baseline_cost
    extra_running_cost = study.options[verdict.model or against].running_cost - study.options[against].running_cost
    running_cost = extra_running_cost / study.rows.n_test_cases
    steps_per_row = (baseline_cost, baseline_cost - saving, saving, running_cost, saving - running_cost)

    rows_by_scale = {"test": float(study.rows.n_test_cases)}
    if volume := study.assumptions.volume:
        rows_by_scale[volume.per] = volume.count
        rows_by_scale["year"] = volume.count * DAYS_PER_UNIT["year"] / DAYS_PER_UNIT[volume.per]
    return {scale: [step * n_rows for step in steps_per_row] for scale, n_rows in rows_by_scale.items()}


def _scale_period(period: PeriodMetrics, n_rows: float) -> PeriodMetrics:
    """Return the period with its totals as if it had `n_rows` rows."""

    def scale_options(metrics_by_option: Mapping[str, Metrics]) -> dict[str, Metrics]:
        return {name: _scale_metrics(metrics, n_rows / period.rows) for name, metrics in metrics_by_option.items()}

    return period.replace(models=scale_options(period.models), baselines=scale_options(period.baselines))


def _scale_windows(option: Option, study: Study) -> Option:
    """Return the option with the totals of each forecast window on the headline scale."""
    windows = study.forecast.windows if study.forecast else []
    scaled_windows = [
        _scale_metrics(metrics, study.headline_rows / window.rows)
        for metrics, window in zip(option.windows, windows, strict=False)
    ]
    return option.replace(windows=scaled_windows)


def _scale_record(record: _RecordT, factors: Mapping[str, float]) -> _RecordT:
    """Return the record with every marked total in it, at any depth, multiplied by its factor.

    `factors` has the factor of `Total` fields under "test", and that of `TunedTotal` fields under "tuned".
    """
    changes = {}
    for key, field in type(record).model_fields.items():
        if key == "side_choices":  # It holds policies only, and no totals.
            continue
        value = getattr(record, key)
        factor = _factor_of_field(field, factors)
        if factor is None:
            changes[key] = _scale_nested_records(value, factors)
        elif key in _METRICS_FIELDS and value:
            changes[key] = _scale_metrics(value, factor)
        else:
            changes[key] = _multiply(value, factor)
    return record.replace(**changes)


def _factor_of_field(field: FieldInfo, factors: Mapping[str, float]) -> float | None:
    """Return the factor of a field that is marked as a total, or None if it is not marked."""
    for marker, factor in factors.items():
        if marker in field.metadata:
            return factor
    return None


def _scale_nested_records(value: Any, factors: Mapping[str, float]) -> Any:
    """Return the value of an unmarked field, with `_scale_record` applied to the records in it."""
    if isinstance(value, dict):
        return {key: _scale_nested_records(element, factors) for key, element in value.items()}
    if isinstance(value, list):
        return [_scale_nested_records(element, factors) for element in value]
    if isinstance(value, Record) and not isinstance(value, Estimate | Curve):
        return _scale_record(value, factors)
    return value


def _scale_metrics(metrics: Metrics, factor: float) -> Metrics:
    """Return the metrics with the totals among them multiplied by `factor`."""
    return {name: _multiply(value, factor) if name in TOTAL_METRICS else value for name, value in metrics.items()}


def _multiply(value: Any, factor: float) -> Any:
    """Return a number, an estimate, a curve's `y`, or a dict or list of them, multiplied by `factor`."""
    if isinstance(value, dict):
        return {key: _multiply(element, factor) for key, element in value.items()}
    if isinstance(value, list):
        return [_multiply(element, factor) for element in value]
    if isinstance(value, Curve):
        return value.replace(y=_multiply(value.y, factor))
    if isinstance(value, Estimate):
        return value.times(factor)
    if not value:  # None or zero
        return value
    return value * factor
