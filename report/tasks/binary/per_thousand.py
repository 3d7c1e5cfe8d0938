"""What an option does in every 1,000 cases. A study without costs is told in these counts."""

from typing import NamedTuple

from report.language import Translator, decimal_places
from report.results import Option, Study


class PerThousand(NamedTuple):
    """Counts in every 1,000 cases, as text."""

    positives: str
    caught: str
    false_alarms: str


def counts_per_thousand(option: Option, study: Study, say: Translator) -> PerThousand | None:
    """Return an option's counts, or None if the study has costs, or its cases are stretches of time."""
    point = option.point
    positive_rate = study.positive_rate
    if study.assumptions.harm_ratio is None or study.method.events or not point or positive_rate is None:
        return None
    caught = point.flagged * (point.precision or 0)
    return PerThousand(
        positives=format_per_thousand(positive_rate, say),
        caught=format_per_thousand(caught, say),
        false_alarms=format_per_thousand(point.flagged - caught, say),
    )


def format_per_thousand(share: float, say: Translator) -> str:
    """Return a share of the cases as a number in 1,000: a whole one, or with two significant digits if it is small."""
    number = round(1000 * share, 9)
    return say.number(round(number, max(decimal_places(number, 2), 0)))
