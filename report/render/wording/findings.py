"""What each check found, why it matters and what to do."""

from collections.abc import Callable
from typing import Any

from report.render.voice import Voice, later
from report.render.wording import findings_on_data as data
from report.render.wording import findings_on_models as models
from report.render.wording.findings_on_data import FindingText
from report.results.codes import FindingCode
from report.results.study import Study
from report.results.verdict import Finding

_WORDINGS: dict[FindingCode, tuple[str, Callable[[dict[str, Any], Study, Voice], FindingText]]] = {
    "target_leak": (later("Leak of the outcome"), data.target_leak),
    "duplicate_rows": (later("Repeated rows"), data.duplicate_rows),
    "group_overlap": (later("Same groups on both sides"), data.group_overlap),
    "time_ignored": (later("Order in time"), data.time_ignored),
    "accuracy_misleads": (later("Misleading accuracy"), models.accuracy_misleads),
    "overfit": (later("Overfitting"), models.overfit),
    "unstable": (later("Stability of the lead"), models.unstable),
    "few_cases": (later("Size of the test"), data.few_cases),
    "score_inverted": (later("Direction of the scores"), models.score_inverted),
    "calibration": (later("Calibration"), models.calibration),
    "drift": (later("Change in the data"), data.drift),
    "segment_burden": (later("Burden on a group"), models.segment_burden),
    "cost_sensitive": (later("Dependence on the costs"), models.cost_sensitive),
    "hindsight": (later("Choice with hindsight"), models.hindsight),
    "test_reused": (later("Reuse of the test data"), models.reused_test_rows),
    "rows_dropped": (later("Rows left out"), data.rows_dropped),
    "labels_late": (later("Late outcomes"), data.labels_late),
    "no_costs": (later("Costs of errors"), models.no_costs),
}


def finding_title(code: FindingCode, say: Voice) -> str:
    """A few words that name the check, whether it passed or not."""
    return say(_WORDINGS[code][0])


def finding_text(code: FindingCode, finding: Finding, study: Study, say: Voice) -> FindingText:
    """The sentences of a finding whose status is `warning`, `failed` or `accepted`."""
    return _WORDINGS[code][1](finding.measured, study, say)


def shuffling_note(study: Study, say: Voice) -> str | None:
    """For a forecast: what the same model would seem to achieve if time were ignored."""
    found = study.findings["time_ignored"].measured if "time_ignored" in study.findings else {}
    if "shuffled_mae" not in found:
        return None
    return say(
        "With the earlier periods shuffled, {model} would show a mean error of {shuffled}. Forecasting from the past "
        "alone, as in real use and in this report, it is {honest}.",
        model=say.name(study.subject),
        shuffled=say.number(found["shuffled_mae"]),
        honest=say.number(found["mae"]),
    )
