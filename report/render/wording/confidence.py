"""The confidence levels that a chapter states."""

from report.results import Study

_USUAL_LEVEL = 0.95


def stricter_levels(study: Study) -> list[float]:
    """Return the confidence levels above 95% at which any of the study's savings is tested, lowest first."""
    verdicts = filter(None, (study.verdict, study.retuned, study.blanket))
    return sorted({verdict.level for verdict in verdicts if verdict.level > _USUAL_LEVEL})
