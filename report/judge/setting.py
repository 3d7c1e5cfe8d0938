"""What the figures need beside the predictions and the choices. It comes from the config, or from the archive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from report.predictions.table import Rows
from report.results.base import Every, Text
from report.results.choices import Methods
from report.results.numbers import ForecastFrame
from report.results.option import About
from report.results.study import Volume


@dataclass(frozen=True, kw_only=True)
class Rule:
    """How a verdict is reached."""

    net: bool = False
    """Options are compared with their running costs added. Without this, a running cost can only withhold `adopt`."""
    timely: bool = False
    """A decline allows for shocks that rows share in time, and may stand beside a total that it has left unproven."""
    far: float | None = None
    """Over windows: a built-in baseline that is not the cheapest, and costs so many times the model, need not be beaten
    beyond chance. Its cost swings with the season, which would hide any lead."""


# Archived builds name these. A name keeps its arithmetic for good, and a better rule gets a new one.
RULES = {"every_baseline": Rule(), "net_of_running": Rule(net=True, timely=True, far=1.5)}
# What new builds are judged by.
METHODS = Methods(intervals="runs_of_time", verdict="net_of_running")


@dataclass(frozen=True, kw_only=True)
class Setting:
    methods: Methods
    about: Mapping[str, About] = field(default_factory=dict)
    volume: Volume | None = None
    present: Literal["cost", "profit"] = "cost"
    every: Every | None = None
    repeated_looks: bool = False
    cost_sources: dict[str, Text] = field(default_factory=dict)
    forecast: ForecastFrame | None = None
    series_names: Sequence[str] = ()
    training: Rows | None = None
    """The fitted options' output on samples of their own training rows, by fold."""
