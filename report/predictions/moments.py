"""Times as the results hold them."""

from typing import Any

import numpy as np

from report.measure.arrays import Array
from report.results.base import Moment
from report.results.study import Span


def moment(time: Any) -> Moment:
    """A date, with its time only where it has one, or a period's number."""
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="s")).removesuffix("T00:00:00")
    return int(time) if float(time).is_integer() else float(time)


def span(times: Array | None) -> Span | None:
    return None if times is None or not len(times) else Span(first=moment(times.min()), last=moment(times.max()))
