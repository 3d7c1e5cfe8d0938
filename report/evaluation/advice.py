"""The advice, which is a study's one recommendation. docs/method/advice.md has its rules as a table.

The advice follows from the verdicts and the findings alone, so it can be verified even after a build's rows have been
pruned. A study has up to four verdicts, and the *basis* of the advice is the key of the one that it follows from:

- `verdict` judges the model;
- `incumbent` judges the option in use;
- `retuned` judges the incumbent with a newly chosen policy;
- `blanket` judges, in an experiment, giving every row the same treatment.
"""

from collections.abc import Iterable
from typing import Literal

from report.evaluation.attention import attention_codes
from report.predictions import DO_NOTHING, RETUNED
from report.results import DAYS_PER_UNIT, Advice, AdviceAction, Estimate, GateResult, Study, StudyEvidence, Verdict
from report.results.scale import in_headline_unit, net_saving_for_headline, scale_total_to_headline

_Basis = Literal["verdict", "incumbent", "retuned", "blanket"]

# The saving since a decline has an interval at the conventional level, whatever that of the verdict.
_DECLINE_LEVEL = 0.95


def add_advice(study: StudyEvidence, *, randomised: bool) -> Study:
    """Return the study with its advice. `randomised` says whether it is an experiment.

    The gates read the advice, so they are checked afterwards.
    """
    advice = _with_headline_scales(_choose_advice(study, randomised=randomised), study)
    arms = study.assumptions.arms
    idle_option = f"always_{arms[0]}" if arms else DO_NOTHING

    advice = advice.replace(idle=advice.option == idle_option, attention=attention_codes(advice, study))
    return Study(**dict(study) | {"advice": advice})


def note_failed_gates(study: Study, gates: Iterable[GateResult]) -> Study:
    """Return the study with "gate" first among the things that need attention, if any gate has failed."""
    attention = list(study.advice.attention)
    if not all(gate.passed for gate in gates):
        attention.insert(0, "gate")
    return study.replace(advice=study.advice.replace(attention=attention))


def _with_headline_scales(advice: Advice, study: StudyEvidence) -> Advice:
    """Return the advice with its saving per row and per year, or on the headline's scale if the cost is a loss."""
    if study.assumptions.loss:
        baseline = advice.option if advice.action == "use_baseline" else advice.against
        if not baseline:
            return advice
        savings = {name: in_headline_unit(saving, name, study) for name, saving in advice.savings.items()}
        return advice.replace(saving=in_headline_unit(advice.saving, baseline, study), savings=savings)
    volume = study.assumptions.volume
    per_year = advice.saving.times(DAYS_PER_UNIT["year"] / DAYS_PER_UNIT[volume.per]) if volume else None
    return advice.replace(per_row=advice.saving.times(1 / study.headline_rows), per_year=per_year)


def _choose_advice(study: StudyEvidence, *, randomised: bool) -> Advice:
    """Return the advice of the first rule that applies, in the order of the table in docs/method/advice.md."""
    if any(finding.status == "failed" for finding in study.findings.values()):
        return _advise_mending(study)
    if study.verdict.effective_outcome == "adopt":
        return _advise_adopting(study)
    if study.retuned and study.retuned.effective_outcome == "adopt":
        return _advise_retuning(study)
    if study.incumbent:
        return _advise_on_incumbent(study, study.incumbent)
    return _advise_without_incumbent(study, randomised=randomised)


def _advise_mending(study: StudyEvidence) -> Advice:
    """Advise fixing what a failed finding shows. The incumbent stays in use meanwhile, unless it is in doubt too."""
    trusted_option = None
    basis: _Basis = "verdict"
    if study.incumbent:
        if study.incumbent.because != "finding_failed":
            trusted_option = study.incumbent_id
        is_only_model_in_doubt = bool(trusted_option and study.verdict.model)
        if not is_only_model_in_doubt:
            basis = "incumbent"
    no_saving = Estimate(value=None, reason="finding_failed")
    return Advice(action="mend", option=trusted_option, against=None, saving=no_saving, basis=basis)


def _advise_adopting(study: StudyEvidence) -> Advice:
    """Advise the model. It is proven against every baseline, but the headline compares it with today's practice."""
    advice = _advice_from_verdict(study, "adopt", "verdict")
    incumbent = study.incumbent_id
    if incumbent not in advice.savings or incumbent == advice.against:
        return advice
    return advice.replace(against=incumbent, saving=advice.savings[incumbent])


def _advise_retuning(study: StudyEvidence) -> Advice:
    """Advise the incumbent's new policy, with its saving over the present one."""
    advice = _advice_from_verdict(study, "retune", "retuned")
    if advice.against == study.incumbent_id:
        return advice
    # Both policies have the incumbent's running costs, so none need to be subtracted.
    over_incumbent = study.baselines[RETUNED].savings[str(study.incumbent_id)]
    saving = scale_total_to_headline(over_incumbent, study.rows.n_test_cases, study)
    # This saving is over the whole test, so those of a decline are not on its scale.
    savings = {} if advice.since else advice.savings
    return advice.replace(against=study.incumbent_id, saving=saving, savings=savings, since=None)


def _advise_on_incumbent(study: StudyEvidence, incumbent: Verdict) -> Advice:
    """Advise dropping the incumbent, keeping it, or waiting with it in use, where no challenger is adopted."""
    if incumbent.outcome == "keep_baseline":
        return _advise_obstacle(study, "incumbent")
    keep = _advice_from_verdict(study, "keep", "incumbent")
    has_stopped_paying = incumbent.decline is not None and keep.saving.is_refuted
    if has_stopped_paying and not study.options[incumbent.against].control:
        return _swap_to_baseline(keep)
    if incumbent.effective_outcome == "adopt":
        return keep
    return _advise_waiting(study, "incumbent").replace(option=study.incumbent_id)


def _advise_without_incumbent(study: StudyEvidence, *, randomised: bool) -> Advice:
    """Advise a baseline or waiting, where nothing is in use and the model is not adopted."""
    if study.blanket and study.blanket.effective_outcome == "adopt":
        return _advice_from_verdict(study, "use_baseline", "blanket")
    if study.verdict.outcome == "keep_baseline":
        if not randomised and not study.verdict.unproven_change:
            return _advise_obstacle(study, "verdict")
        if study.blanket:
            # Choosing whom to treat has failed, so what is left open is whether to act at all.
            return _advise_waiting(study, "blanket")
    return _advise_waiting(study, "verdict")


def _advise_obstacle(study: StudyEvidence, basis: _Basis) -> Advice:
    """Advise the baseline that a `keep_baseline` verdict has proven at least as good as the option it judged."""
    judged_option = _verdict_at(study, basis).model
    against_obstacle = _advise_waiting(study, basis).replace(option=judged_option)
    return _swap_to_baseline(against_obstacle)


def _advise_waiting(study: StudyEvidence, basis: _Basis) -> Advice:
    """Advise waiting, with the saving that is not yet proven: that since a decline, or else that over the obstacle."""
    verdict = _verdict_at(study, basis)
    advice = _advice_from_verdict(study, "wait", basis).replace(option=None)
    if verdict.open and not advice.since:
        return advice.replace(against=verdict.obstacle, saving=verdict.open)
    return advice


def _advice_from_verdict(study: StudyEvidence, action: AdviceAction, basis: _Basis) -> Advice:
    """Return the advice to take `action`, with the option, the baseline and the saving of one verdict."""
    verdict = _verdict_at(study, basis)
    decline = verdict.decline
    return Advice(
        action=action,
        option=verdict.model,
        against=verdict.against,
        saving=net_saving_for_headline(verdict, study),
        savings=verdict.savings,
        level=_DECLINE_LEVEL if decline else verdict.level,
        since=decline.since if decline else None,
        basis=basis,
    )


def _swap_to_baseline(advice: Advice) -> Advice:
    """Return the advice to use the baseline instead of the option, with the saving seen from the baseline's side."""
    return advice.replace(
        action="use_baseline", saving=advice.saving.negate(), savings={}, option=advice.against, against=advice.option
    )


def _verdict_at(study: StudyEvidence, basis: _Basis) -> Verdict:
    verdict: Verdict = getattr(study, basis)
    return verdict
