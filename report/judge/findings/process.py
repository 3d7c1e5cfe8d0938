"""Checks on the costs, and on how the choices were made."""

from report.choose import two_classes
from report.choose.fallback import left_to
from report.choose.rules import ledger
from report.judge.findings.evidence import NOT_APPLICABLE, Evidence, check, warns_if
from report.judge.verdict import proven
from report.measure.ledger import saving
from report.results.findings import (
    CostSensitive,
    Hindsight,
    Measured,
    MoneyLeft,
    ReusedTest,
    ScenarioChange,
)
from report.results.study import Study
from report.results.verdict import Finding

_REGRET = 0.05


@check("cost_sensitive")
def cost_sensitive(evidence: Evidence) -> Finding:
    study = evidence.study
    if not study.scenarios:
        return NOT_APPLICABLE
    changes: dict[str, ScenarioChange] = {}
    for name, scenario in study.scenarios.items():
        if scenario.limits is not None and not scenario.costs:  # A choice that is open, and no doubt about the costs.
            continue
        if scenario.outcome != study.subject_verdict.outcome:
            changes[name] = "verdict"
        elif proven(scenario.regret) and scenario.regret.number >= _REGRET * abs(scenario.best_cost.number):
            changes[name] = "policy" if scenario.best_model == study.subject else "model"
    return warns_if(changes, CostSensitive(scenarios=changes), len(changes))


@check("money_left")
def money_left(evidence: Evidence) -> Finding:
    trial, name = evidence.trial, evidence.study.subject
    terms, policy, rows, volume = trial.terms, trial.policies[name], trial.predictions.tuning, trial.setting.volume
    by_score = evidence.kind.acts and evidence.kind.classifies and name in terms.scored and policy.on == "score"
    if not by_score or not terms.varying or not len(trial.predictions.development):
        return NOT_APPLICABLE
    rows = rows.of(*terms.chain(name))
    rows = rows if rows.repeat is None else rows.take(rows.repeat == 0)
    terms = terms.model_copy(update={"repeats": 1})
    learnt = two_classes.by_gain(*left_to(rows, terms, name, policy.fallback), name, tune=True)
    by_gain = ledger(rows, terms, name, learnt.model_copy(update={"fallback": policy.fallback}))
    per_row = saving(by_gain, ledger(rows, terms, name, policy), trial.chance_among(rows)).times(1 / len(rows))
    measured = MoneyLeft(
        saving=per_row.number * len(trial.test),
        low=(per_row.low or 0) * len(trial.test),
        at_volume=per_row.number * volume.count if volume else None,
        fixed=policy.origin == "fixed",
    )
    return warns_if(proven(per_row), measured)


@check("hindsight")
def hindsight(evidence: Evidence) -> Finding:
    if not evidence.study.models:
        return NOT_APPLICABLE
    return warns_if(evidence.trial.hindsight, Hindsight(models=len(evidence.study.models)))


@check("test_reused")
def reused_test_rows(evidence: Evidence) -> Finding:
    study, past = evidence.study, evidence.past
    if not past:
        return NOT_APPLICABLE
    same_rows = [earlier for earlier in past if earlier.test_rows_hash == study.test_rows_hash]
    builds = sum(_choices(earlier) != _choices(study) for earlier in same_rows)
    # A growing export has other test rows each time, but those of the last build are among them.
    if not builds and past[-1].choices_hash != study.choices_hash and _share_dates(past[-1], study):
        builds = 1
    return warns_if(builds, ReusedTest(builds=builds))


def _choices(study: Study) -> object:
    policies = {name: (o.policy.low, o.policy.high, o.policy.margin) for name, o in study.models.items()}
    return study.choices_hash, study.verdict.model, policies


def _share_dates(earlier: Study, study: Study) -> bool:
    old, new = earlier.method.test_span, study.method.test_span
    if old is None or new is None or isinstance(old.first, str) != isinstance(new.first, str):
        return False
    return bool(old.first <= new.last and new.first <= old.last)  # type: ignore[operator]


@check("no_costs")
def no_costs(evidence: Evidence) -> Finding:
    return warns_if(not evidence.study.assumptions.priced, Measured())
