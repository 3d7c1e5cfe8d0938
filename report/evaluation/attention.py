"""What a reader must not miss, whatever the advice is. Each thing is an alert on the decision page.

Failed gates need attention too. They are added later, since the gates read the advice.
"""

from report.results import Advice, Finding, StudyEvidence

ALERT_CODES = (
    "unequal_treatment",
    "test_reused",
    "target_leak",
    "seen_in_training",
    "unknown_to_model",
    "score_inverted",
    "rows_not_cases",
    "outcomes_blank",
    "outcomes_immature",
    "censoring_uneven",
    "outcomes_changed",
    "outcomes_unseen",
    "not_random",
    "total_off",
    "quantile_coverage",
    "group_overlap",
    "time_ignored",
    "duplicate_rows",
    "rows_dropped",
)
"""The findings whose warning is an alert if it concerns the advised option."""
OTHER_ATTENTION_CODES = ("gate", "broken_data", "decline")
"""The things that need attention and are not findings."""


def attention_codes(advice: Advice, study: StudyEvidence) -> list[str]:
    """Return the codes of what needs attention, the gravest first."""
    codes = [code for code, finding in study.findings.items() if finding.status == "failed"]
    drift = study.findings["drift"].measured if "drift" in study.raised_codes else {}
    if drift.get("broken"):
        codes.append("broken_data")
    if _has_declined(advice, study):
        codes.append("decline")
    for code in ALERT_CODES:
        finding = study.findings.get(code)
        if finding and _is_grave_warning(code, finding) and _concerns_advice(finding, advice, study):
            codes.append(code)
    if _has_weak_spot(advice, study):
        codes.append("weak_spot")
    # A drift between the training and the test rows is no alert, since the saving was measured across it.
    if drift and drift.get("between") != "test":
        codes.append("drift")
    return codes


def _is_grave_warning(code: str, finding: Finding) -> bool:
    """Return whether a finding warns. Dropped rows count only if they are harder than the rest, which flatters."""
    return finding.status == "warning" and (code != "rows_dropped" or bool(finding.measured.get("harder")))


def _has_declined(advice: Advice, study: StudyEvidence) -> bool:
    """Return whether the saving behind the advice has declined, or that of the incumbent which is to be retuned."""
    if getattr(study, advice.basis).decline:
        return True
    return advice.action == "retune" and study.incumbent is not None and study.incumbent.decline is not None


def _has_weak_spot(advice: Advice, study: StudyEvidence) -> bool:
    """Return whether the subject has a material weak spot. If the subject is not advised, that may well be why."""
    if advice.action == "mend" or "weak_spot" not in study.raised_codes:
        return False
    return study.subject in study.findings["weak_spot"].options


def _concerns_advice(finding: Finding, advice: Advice, study: StudyEvidence) -> bool:
    """Return whether a warning is about an option that the advice puts or keeps in use."""
    if advice.option is None:
        return False
    # A retuned incumbent is still the incumbent's model.
    advised = {advice.option, study.incumbent_id} if advice.action == "retune" else {advice.option}
    if finding.options:
        return bool(advised.intersection(finding.options))
    # A doubt about the whole test flatters models and rules. It is no reason to distrust a built-in baseline that has
    # beaten one.
    rejects_model = advice.action == "use_baseline" and advice.basis != "blanket"
    return not (rejects_model and study.options[advice.option].source == "builtin")
