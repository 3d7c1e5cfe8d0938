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
    """Whether to add the period's number, from which a model can learn a trend."""
    fourier: Annotated[StrictInt, Field(ge=0, le=100)] = 0
    """How many pairs of seasonal sine and cosine waves to add."""
    lags: tuple[PositiveCount, ...] = ()
    """The lags to add. `[1, 52]` adds the target's values from 1 and from 52 periods earlier."""


class Windows(Keys):
    """How a forecast is tested. A window is one forecast of one horizon, made from the data up to its cutoff.

    The last windows are the test, and those before them are for validation.
    """

    folds: Annotated[StrictInt, Field(ge=0, le=limits.MAX_FOLDS)] | None = None
    """The number of validation windows before the test windows. By default there are up to 4."""
    test_windows: Annotated[PositiveCount, Field(le=limits.MAX_FOLDS)] | None = None
    """The number of test windows. By default they cover the latest quarter of the history or, if nothing is fitted, all
    that it allows, with 3 to 60 windows. See docs/method/forecasts-and-experiments.md for the exceptions."""
    align: Literal["time", "series"] = "time"
    """Whether all series share the windows' dates, or each counts back from its own end."""
    gap: Annotated[StrictInt, Field(ge=0, le=1_000_000)] = 0
    """The lead time: the number of periods between a cutoff and the first one that is forecast. With `forecasts`, the
    default is the backtest's own."""


class Totals(Keys):
    """The sums that a forecast is judged on, in place of single periods of single series."""

    periods: PositiveCount = 1
    """The number of consecutive periods to add up, counted from the start of the window."""
    by: Names | None = None
    """The columns by which series are added up. An empty list gives the grand total. By default each series stays
    apart."""


class Backtest(Source):
    """A backtest, which is a table of forecasts that were made elsewhere. The models name its columns.

    It is joined to the history by time and series. A path alone is short for this table.
    """

    cutoff: str = "cutoff"
    """The column with the last time that each forecast could see. Each of its values makes a window."""
    time: str | None = None
    """The time column. By default it has the same name as in the history, or is `ds`."""
    series: Names | None = None
    """The series columns. By default they have the same names as in the history, or there is one called `unique_id`."""


class ForecastKeys(StudyKeys):
    """The keys that a forecast adds to those of every study."""

    time: str
    """The column with each row's period, or an expression such as `date(year, month, 1)`. It holds dates, numbers that
    stand for dates, or numbered periods, at a regular frequency and in any order. None may repeat within a series."""
    series: Names = ()
    """The columns that tell the series apart. One model is fitted over all the series. By default the table is a single
    series."""
    season: PositiveCount | None = None
    """The number of periods after which the pattern repeats. The default follows from the frequency: 24 for hours, 7
    for days, 52 for weeks, 12 for months and 4 for quarters."""
    horizon: PositiveCount
    """How many periods each forecast covers."""
    missing: Literal["zero", "zero_between", "skip"] | None = None
    """What a period without a row means. "zero" makes it 0 from a series' first row to the table's end, "zero_between"
    makes it 0 up to the series' last row, and "skip" leaves it unknown."""
    anonymous: bool = False
    """Whether to print `#1`, `#2` and so on in place of the names of the series, in their sorted order. Segments by the
    series' columns are masked too."""
    derive: Derive = Derive()
    """The features to derive for fitted models: a trend, seasonal waves and lags. By default there are none."""
    validation: Windows = Windows()
    """The windows on which the forecasts are validated and tested."""
    forecasts: Annotated[Backtest, BeforeValidator(expand_source, json_schema_input_type=str | Backtest)] | None = None
    """A backtest that was made elsewhere. It may also be given as a bare path or, in Python, as a frame."""
    totals: Totals | None = None
    """The sums on which to judge the forecast, if single periods of single series are not what you order by."""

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
