"""All of a study's results that follow from its predictions and its choices. `verify` takes them again."""

from report.judge import periods, what_if
from report.judge.break_even import break_even
from report.judge.change import change
from report.judge.options import options, tuned_costs
from report.judge.segments import segments
from report.judge.trial import Trial
from report.judge.verdict import held, verdict
from report.results.insight import Comparison, Scenario
from report.results.study import Assumptions, Kept, Study, StudyFigures, SubjectFigures


def figures(trial: Trial) -> StudyFigures:
    predictions, terms, setting, tuned = trial.predictions, trial.terms, trial.setting, tuned_costs(trial)
    judged = options(trial, tuned)
    own, incumbent = of_subject(trial), verdict(trial, terms.incumbent) if terms.incumbent else None
    tied = [name for name, comparison in own.comparisons.items() if comparison.tied]
    chosen = verdict(trial, None).model_copy(update={"tied": tied})
    return StudyFigures(
        **dict(own),
        kind=terms.kind,
        classes=terms.classes,
        present=setting.present,
        assumptions=_assumptions(trial),
        methods=setting.methods,
        repeated_looks=setting.repeated_looks,
        runs_of_time=None if trial.chance.runs is None else int(trial.chance.runs.max()) + 1,
        verdict=chosen,
        incumbent=incumbent,
        retuned=verdict(trial, trial.retuned) if trial.retuned else None,
        subject=trial.subject,
        models={name: judged[name] for name in terms.models},
        baselines={name: option for name, option in judged.items() if name not in terms.models},
        tuned_on="test" if predictions.tuning is trial.test else "development",
        tuned_rows=len(predictions.tuning) // predictions.tuning_repeats,
        tuned_costs=tuned,
        every=setting.every,
        periods=periods.periods(trial, setting.every) if setting.every else [],
        periods_omitted=periods.omitted(trial),
        pending=periods.pending(terms, setting.every) if setting.every else [],
        periods_against=periods.periods_against(trial) if setting.every else None,
        change=change(trial, setting.every, (incumbent or chosen).decline) if setting.every else None,
        # Last, since the figures above add to them.
        side_choices=trial.aside.kept,
    )


def of_subject(trial: Trial) -> SubjectFigures:
    return SubjectFigures(
        **dict(trial.kind.scoring.study_details(trial)),
        comparisons={name: _comparison(trial, name) for name in trial.models if name != trial.subject},
        scenarios=what_if.scenarios(trial),
        sensitivity=what_if.sensitivity(trial),
        break_even=break_even(trial),
        segments=segments(trial),
    )


def with_kept(study: Study, trial: Trial) -> Study:
    """With the incumbent's own figures. `study` is in view of its findings."""
    own = of_subject(trial.of_incumbent)
    doubted = study.incumbent and study.incumbent.because == "finding_failed"
    kept = Kept(**dict(own) | ({"scenarios": _unproven(own.scenarios)} if doubted else {}))
    return study.model_copy(
        update={
            "kept": kept,
            "grades": own.grades,
            "break_even": own.break_even,
            "side_choices": dict(trial.aside.kept),
        }
    )


def _unproven(scenarios: dict[str, Scenario]) -> dict[str, Scenario]:
    return {name: own.model_copy(update={"outcome": "not_proven"}) for name, own in scenarios.items()}


def _assumptions(trial: Trial) -> Assumptions:
    terms, sheet, size = trial.terms, trial.terms.costs, range(len(trial.terms.classes))
    prices = {key: what_if.price(trial, amount) for key, amount in sheet.amounts.items()}
    matrix = [[prices.pop(f"{true},{predicted}") for predicted in size] for true in size] if "0,0" in prices else None
    return Assumptions(
        priced=terms.priced,
        costs=prices,
        matrix=matrix,
        formula=sheet.formula,
        success_rate=sheet.success_rate,
        review_accuracy=sheet.review_accuracy,
        limits=terms.limits,
        batches=terms.batches,
        prevalence=terms.prevalence,
        acted=terms.acted,
        probability=terms.probability,
        volume=trial.setting.volume,
        cost_sources=trial.setting.cost_sources,
    )


def _comparison(trial: Trial, other: str) -> Comparison:
    saving = trial.saving(trial.subject, other)
    lead = trial.net(trial.subject, other) if trial.rule.net else saving
    return Comparison(saving=saving, tied=lead.low is None or lead.high is None or lead.low <= 0 <= lead.high)


def in_view_of_findings(study: Study) -> Study:
    """A failed finding holds the verdict at `not_proven`, and the incumbent's too if it names the incumbent."""
    failed = [finding for finding in study.findings.values() if finding.status == "failed"]
    if not failed:
        return study
    incumbent, retuned = study.incumbent, study.retuned
    if incumbent and any(incumbent.model in finding.options for finding in failed):
        incumbent, retuned = held(incumbent), retuned and held(retuned)
    scenarios = _unproven(study.scenarios)
    return study.model_copy(
        update={"verdict": held(study.verdict), "incumbent": incumbent, "retuned": retuned, "scenarios": scenarios}
    )
