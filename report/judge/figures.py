"""All of a study's results that follow from its predictions and its choices. `verify` takes them again."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from report.judge import periods, what_if
from report.judge.kinds import thresholds
from report.judge.options import options, tuned_costs
from report.judge.segments import segments
from report.judge.trial import Trial
from report.judge.verdict import held, verdict
from report.predictions.table import Rows
from report.results.base import Text
from report.results.insight import Comparison
from report.results.study import Assumptions, Study, Volume


def figures(
    trial: Trial,
    about: Mapping[str, Mapping[str, Any]],
    *,
    volume: Volume | None,
    profit: bool,
    every: str | None,
    cost_sources: Mapping[str, Text],
    training: Rows | None = None,
) -> dict[str, Any]:
    """Fields of the `Study`."""
    predictions, terms = trial.predictions, trial.terms
    judged = options(trial, about, volume=volume, profit=profit, training=training)
    comparisons = {name: _comparison(trial, name) for name in terms.models if name != trial.subject}
    tied = [name for name, comparison in comparisons.items() if comparison.tied]
    fields: dict[str, Any] = {
        "verdict": verdict(trial, None, volume).model_copy(update={"tied": tied}),
        "incumbent": verdict(trial, terms.incumbent, volume) if terms.incumbent else None,
        "subject": trial.subject,
        "assumptions": _assumptions(trial, volume, cost_sources),
        "models": {name: judged[name] for name in terms.models},
        "baselines": {name: judged[name] for name in trial.baselines},
        "tuned_on": "test" if predictions.tuning is trial.test else "development",
        "tuned_rows": len(predictions.tuning) // predictions.tuning_repeats,
        "tuned_costs": tuned_costs(trial),
        "comparisons": comparisons,
        "scenarios": {name: what_if.scenario(trial, sheet) for name, sheet in terms.scenarios.items()},
        "sensitivity": what_if.sensitivity(trial),
        "segments": segments(trial),
    }
    if terms.kind == "two_classes":
        fields["positive_rate"] = terms.prevalence or np.count_nonzero(trial.test.truth) / len(trial.test)
        if trial.subject in terms.scored:
            fields |= {"capacity": thresholds.capacity(trial), "lift": thresholds.lift(trial)}
    if every:
        fields |= {
            "every": every,
            "periods": periods.periods(trial, every),
            "periods_against": periods.periods_against(trial),
            "retuning": periods.retuning(trial),
        }
    return fields


def _assumptions(trial: Trial, volume: Volume | None, cost_sources: Mapping[str, Text]) -> Assumptions:
    terms, sheet = trial.terms, trial.terms.costs
    prices = {key: what_if.price(trial, amount) for key, amount in sheet.amounts.items()}
    size, several = range(len(terms.classes)), terms.kind == "several_classes"
    return Assumptions(
        priced=terms.priced,
        costs={} if several else prices,
        matrix=[[prices[f"{true},{predicted}"] for predicted in size] for true in size] if several else None,
        success_rate=sheet.success_rate,
        review_accuracy=sheet.review_accuracy,
        limits=terms.limits,
        prevalence=terms.prevalence,
        volume=volume,
        cost_sources=cost_sources,
    )


def _comparison(trial: Trial, other: str) -> Comparison:
    saving = trial.saving(trial.subject, other)
    return Comparison(saving=saving, tied=saving.low is None or saving.high is None or saving.low <= 0 <= saving.high)


def in_view_of_findings(study: Study) -> Study:
    """A failed finding holds the verdict at `not_proven`, and the incumbent's too if it names the incumbent."""
    failed = [finding for finding in study.findings.values() if finding.status == "failed"]
    if not failed:
        return study
    incumbent = study.incumbent
    if incumbent and any(incumbent.model in finding.options for finding in failed):
        incumbent = held(incumbent)
    scenarios = {name: own.model_copy(update={"outcome": "not_proven"}) for name, own in study.scenarios.items()}
    return study.model_copy(update={"verdict": held(study.verdict), "incumbent": incumbent, "scenarios": scenarios})
