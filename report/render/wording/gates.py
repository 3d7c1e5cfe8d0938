"""The gates that failed, in a manager's words."""

from collections.abc import Sequence

from report.render.voice import Voice, later
from report.render.wording.metrics import METRICS, metric_name
from report.results.report import Gate

_ABOUT = {
    "verdict": later("the verdict"),
    "saving": later("the saving"),
    "saving_per_row": later("the saving per {unit}"),
    "findings": later("the checks on the evaluation"),
    "unchanged": later("changes since the last report"),
}


def unmet(gates: Sequence[Gate], say: Voice) -> str:
    failed = list(dict.fromkeys(_subject(gate.key, say) for gate in gates if not gate.passed))
    if not failed:
        return ""
    return say.plural(
        "A condition set for this report is not met: {gates}.",
        "Conditions set for this report are not met: {gates}.",
        len(failed),
        gates=say.some(failed, most=3),
    )


def _subject(key: str, say: Voice) -> str:
    first, *rest = key.removeprefix("incumbent.").split(".")
    name = rest[0] if first in ("metrics", "latest_period") else first
    figure = say(_ABOUT[name]) if name in _ABOUT else say.quote(metric_name(name, say) if name in METRICS else name)
    return say("{figure} in the latest period", figure=figure) if first == "latest_period" else figure
