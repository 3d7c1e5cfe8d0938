"""The titles and sentences of findings. A finding is the result of one check, and is known by that check's code."""

from report.checks.base import Check, FindingText, checks_by_code
from report.checks.own import OwnCheck
from report.language import Translator, capitalise
from report.results import Study


def study_checks(say: Translator) -> dict[str, type[Check]]:
    """Return the checks of the translator's study by code: the user's own, and then the task's, gravest first."""
    own_codes = say.study.own_checks if say.study else []
    own_checks: dict[str, type[Check]] = dict.fromkeys(own_codes, OwnCheck)
    # A later version may have a check with the same code, which did not make this finding.
    return own_checks | {code: check for code, check in checks_by_code(say.task).items() if code not in own_checks}


def finding_title(code: str, say: Translator) -> str:
    """Return the title of a check with a capital letter. One that is not built in goes by the user's name for it."""
    check = study_checks(say).get(code, OwnCheck)
    if check is OwnCheck:
        return say.display_name(code)
    title = say(check.title)
    return capitalise(title)


def restore_check(code: str, study: Study, say: Translator) -> Check:
    """Return an instance of a check, filled with the measurements that the results hold for it."""
    check_class = study_checks(say)[code]
    return check_class.model_validate(study.findings[code].measured)


def finding_text(code: str, study: Study, say: Translator) -> FindingText:
    """Return the cause, consequence and remedy of a finding that is among the `reported_finding_codes`."""
    return restore_check(code, study, say).describe(study, say)


def finding_codes(status: str, study: Study, say: Translator) -> list[str]:
    """Return the codes of the findings that have a status, the most severe check first."""
    return [code for code in study_checks(say) if code in study.findings and study.findings[code].status == status]


def reported_finding_codes(study: Study, say: Translator) -> list[str]:
    """Return the codes of the failed findings, then of those that the author has accepted, then of the warnings."""
    return [code for status in ("failed", "accepted", "warning") for code in finding_codes(status, study, say)]


def causes_and_remedies(study: Study, say: Translator) -> list[tuple[str, str]]:
    """Return the cause and the remedy of each failed finding."""
    texts = [finding_text(code, study, say) for code in finding_codes("failed", study, say)]
    return [(text.cause, text.remedy) for text in texts]
