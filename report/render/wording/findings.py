"""What each check found, why it matters and what to do."""

from report.render.parts import joined
from report.render.voice import Voice
from report.render.wording import findings_on_data, findings_on_models, findings_on_outcomes  # noqa: F401
from report.render.wording.findings_text import TEXTS, TITLES, FindingText
from report.results.codes import FindingCode
from report.results.findings import ShuffledTime
from report.results.study import Study
from report.results.verdict import Finding


def finding_title(code: FindingCode, say: Voice) -> str:
    """A few words that name the check, whether it passed or not."""
    return say(TITLES[code])


def finding_text(code: FindingCode, finding: Finding, study: Study, say: Voice) -> FindingText:
    """The sentences of a finding whose status is `warning`, `failed` or `accepted`."""
    return TEXTS[code](finding, study, say)


def causes_and_remedies(study: Study, say: Voice) -> str:
    """For page one: why each failed finding failed, and what mends it."""
    texts = [finding_text(code, own, study, say) for code, own in study.findings.items() if own.status == "failed"]
    return joined(*(sentence for text in texts for sentence in (text.measured, text.remedy)))


def shuffling_note(study: Study, say: Voice) -> str | None:
    """For a forecast: what the same model would seem to achieve if time were ignored."""
    finding = study.findings.get("time_ignored")
    if not finding or finding.status != "passed" or not finding.measured:
        return None
    found = ShuffledTime.model_validate(finding.measured)
    return say(
        "With the earlier periods shuffled, {model} would show a mean error of {shuffled}. Forecasting from the past "
        "alone, as in real use and in this report, it is {honest}.",
        model=say.name(study.subject),
        shuffled=say.number(found.shuffled_mae),
        honest=say.number(found.mae),
    )
