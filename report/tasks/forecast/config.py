"""The config keys of a forecast."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictInt

from report import limits
from report.config.base import Keys, Names
from report.config.secrets import MASK
from report.config.source import Source, expand_source
from report.config.study import PositiveCount, StudyKeys


class Derive(Keys):
    """Features that are derived from the time and from the target's own past."""

    trend: bool = False
    """Add the period's number."""
    fourier: Annotated[StrictInt, Field(ge=0, le=100)] = 0
    """How many pairs of seasonal sine and cosine waves to add."""
    lags: tuple[PositiveCount, ...] = ()
    """Add the target's value from each of these numbers of periods earlier."""


class Windows(Keys):
    """Rolling windows of one horizon, the test ones last."""

    folds: Annotated[StrictInt, Field(ge=0, le=limits.MAX_FOLDS)] | None = None
    """The number of development windows."""
    test_windows: Annotated[PositiveCount, Field(le=limits.MAX_FOLDS)] | None = None
    align: Literal["time", "series"] = "time"
    """Whether all series share the windows' dates, or each counts back from its own end."""
    gap: Annotated[StrictInt, Field(ge=0, le=1_000_000)] = 0
    """The periods between a cutoff and the first one that is forecast: a lead time."""


class Totals(Keys):
    """The sums that a forecast is judged on, in place of single periods of single series."""

    periods: PositiveCount = 1
    """Sum each run of this many periods, counted from the start of the window."""
    by: Names | None = None
    """Sum the series that agree in these columns, or all if the list is empty. By default each series stays apart."""


class Backtest(Source):
    """A table of forecasts that were made elsewhere."""

    cutoff: str = "cutoff"
    """The column with the last time that each forecast could see."""
    time: str | None = None
    """The time column, where that is named neither as in the history nor `ds`."""
    series: Names | None = None
    """The series columns, where they are named neither as in the history nor `unique_id`."""


class ForecastKeys(StudyKeys):
    """The keys that a forecast adds to those of every study."""

    time: str
    series: Names = ()
    """The columns that tell the series apart."""
    season: PositiveCount | None = None
    """The number of periods after which the pattern repeats. The default follows from the frequency."""
    horizon: PositiveCount
    """How many periods each window covers."""
    missing: Literal["zero", "zero_between", "skip"] | None = None
    """What a period without a row is: 0 up to the table's end, 0 up to the series' last row, or unknown."""
    anonymous: bool = False
    """Print a code in place of each series' name."""
    derive: Derive = Derive()
    validation: Windows = Windows()
    forecasts: Annotated[Backtest, BeforeValidator(expand_source, json_schema_input_type=str | Backtest)] | None = None
    """A backtest that was made elsewhere. It may also be given as a bare path or, in Python, as a frame."""
    totals: Totals | None = None

    @property
    def table_sources(self) -> list[Source]:
        return [self.data, self.forecasts] if self.forecasts else [self.data]

    @property
    def role_columns(self) -> dict[str, Names]:
        return {"time": (self.time,), "series": self.series}

    @property
    def other_expressions(self) -> dict[str, str]:
        if not self.totals or not self.totals.by:
            return {}
        return {f"totals by {column}": column for column in self.totals.by}

    def feature_choices(self) -> list[object]:
        return [self.features, dict(self.derive)]

    def public_file_name(self, file: str) -> str:
        """Return a file's name, masked if the study is anonymous and has several files, which may name their series."""
        has_several_files = any(
            source.path and (source.pick == "all" or source.path.is_dir()) for source in self.table_sources
        )
        return MASK if self.anonymous and has_several_files else file

    def find_faults(self) -> Iterator[str]:
        yield from super().find_faults()
        if self.forecasts and self.validation.align == "series" and not self.series:
            yield (
                'validation.align: "series" needs the key series, which lists the columns that identify a series. '
                "Add it."
            )
        if not self.totals:
            return
        if self.totals.periods > self.horizon:
            yield (
                f"totals.periods: it is {self.totals.periods}, which is more than the horizon of {self.horizon}. "
                "Raise horizon, or lower periods."
            )
        for name, model in self.options.items():
            if model.quantiles:
                yield (
                    f"{self.option_key(name)}.quantiles: totals adds up several forecasts, "
                    "and the quantiles of a sum cannot be derived from theirs. Remove quantiles or totals."
                )
