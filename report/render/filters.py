"""The filters of house templates. They take plain values or figures, and write a missing one as a dash."""

from collections.abc import Callable
from datetime import date, datetime

from report.render.formats import Formats
from report.results.base import Figure, Moment

_MISSING = "–"


def house_filters(formats: Formats) -> dict[str, Callable[..., str]]:
    def numeric(name: str, write: Callable[[float, int | None], str]) -> Callable[..., str]:
        def written(value: object, digits: int | None = None) -> str:
            value = value.value if isinstance(value, Figure) else value
            if value is None:
                return _MISSING
            if not isinstance(value, int | float):
                raise TypeError(f"the filter {name} takes a number, and was given {str(value)[:60]!r}")
            return write(value, digits)

        return written

    def day(value: date | Moment | None) -> str:
        if isinstance(value, str):
            value = datetime.fromisoformat(value)
        if isinstance(value, date):
            return formats.day(date(value.year, value.month, value.day))
        return _MISSING if value is None else formats.moment(value)

    writers = {"money": formats.money, "share": formats.share, "number": formats.number}
    return {name: numeric(name, write) for name, write in writers.items()} | {"date": day}
