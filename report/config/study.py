"""A study: one question on one table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    StrictFloat,
    StrictInt,
    StringConstraints,
    model_validator,
)

from report import limits
from report.config.base import Duration, Id, Keys, Label, Names, Text, parse_duration
from report.config.costs import (
    Batch,
    ClassCosts,
    ClassScenario,
    Costs,
    ErrorCosts,
    ErrorScenario,
    LimitedScenario,
    Limits,
    Rate,
    Scenario,
)
from report.config.gates import Gates
from report.config.model import Model, ModelOrEstimator
from report.config.source import Data, Source
from report.config.style import Unit
from report.results.base import Every
from report.results.codes import FindingCode

Count = Annotated[StrictInt, Field(ge=1)]


def _test(value: Any) -> float | str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value <= 1:
        return float(value)
    raise ValueError('write a share above 0 and up to 1.0, "cross", or an expression such as "part == \'test\'"')


def _folds(value: Any) -> int | str:
    if value == "leave_one_out" or (type(value) is int and 2 <= value <= limits.FOLDS):
        return value  # type: ignore[no-any-return]
    raise ValueError(f'write a whole number from 2 to {limits.FOLDS:,}, or "leave_one_out"')


def _gap(value: Any) -> float | timedelta:
    if isinstance(value, int | float) and not isinstance(value, bool) and value >= 0:
        return float(value)
    return parse_duration(value)


def _segments(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return {name: name for name in names}
    return value


def _rising(cuts: tuple[float, ...]) -> tuple[float, ...]:
    if list(cuts) != sorted(set(cuts)):
        raise ValueError("list each score once, the lowest first")
    return cuts


class Validation(Keys):
    """How rows are split into test rows and folds."""

    test: Annotated[float | str | None, PlainValidator(_test, json_schema_input_type=float | str)] = None
    folds: Annotated[
        int | Literal["leave_one_out"], PlainValidator(_folds, json_schema_input_type=int | Literal["leave_one_out"])
    ] = 5
    repeats: Annotated[Count, Field(le=100)] = 1
    group: str | None = None
    time: str | None = None
    gap: Annotated[float | timedelta | None, PlainValidator(_gap, json_schema_input_type=float | str)] = None
    """Time left out before each cut: a duration, or a number in the time column's units (days for dates)."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.gap is not None and not self.time:
            raise ValueError("gap needs time, the column that orders the rows")
        if self.time and (self.repeats > 1 or self.folds == "leave_one_out" or self.test == "cross"):
            raise ValueError(
                'a split by time has one order. Remove repeats, "leave_one_out" and "cross", or remove time'
            )
        if self.folds == "leave_one_out" and (self.repeats > 1 or self.test == "cross"):
            raise ValueError('"leave_one_out" goes with neither repeats nor test = "cross". Give a number of folds')
        return self


class Period(Keys):
    column: str
    every: Every = "month"
    label_delay: Duration | None = None
    """Rows this close to the table's newest date are pending: their outcome is not yet known in full."""


@dataclass(frozen=True)
class Presentation:
    present: Literal["cost", "profit"] = "cost"
    target_unit: Text | None = None
    actions: dict[Literal["act", "pass"], Text] = field(default_factory=dict)


class StudyKeys(Keys):
    """The keys of every kind of study."""

    kind: str
    data: Data
    target: str
    where: str | None = None
    features: Names | None = None
    models: Annotated[dict[Id, ModelOrEstimator], Field(max_length=limits.MODELS)] = {}
    baselines: Annotated[dict[Id, ModelOrEstimator], Field(max_length=limits.MODELS)] = {}
    incumbent: str | None = None
    """The id of the baseline that is in use today."""
    segments: Annotated[
        dict[str, str],
        BeforeValidator(_segments, json_schema_input_type=Names | dict[str, str]),
        Field(max_length=limits.SEGMENTS),
    ] = {}
    costs: Costs | None = None
    scenarios: Mapping[Id, Scenario] = {}
    volume: Rate | None = None
    accept: dict[FindingCode, Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]] = {}
    """For each finding, the reason why the figures stand in spite of it."""
    gates: Gates | None = None
    title: Text | None = None
    remarks: Text | None = None
    unit: Unit = {}
    data_origin: Text | None = None
    cost_sources: dict[str, Text] = {}

    @property
    def options(self) -> dict[str, Model]:
        """The models, then the baselines that the config names."""
        return self.models | self.baselines

    def key_of(self, option: str) -> str:
        """Where an option stands in the config."""
        return f"{'models' if option in self.models else 'baselines'}.{option}"

    @property
    def tables(self) -> list[Source]:
        return [self.data]

    @property
    def marks(self) -> dict[str, Names]:
        """The columns that place a row, by their role."""
        return {}

    @property
    def conditions(self) -> dict[str, str]:
        """The expressions that place a row, by their role."""
        return {}

    @property
    def adjusts(self) -> bool:
        """Whether the evaluation itself reads the features, whatever the models are."""
        return False

    @property
    def formulas(self) -> dict[str, str]:
        """Its kind's other expressions, by their role. Their columns can be features too."""
        return {}

    @property
    def excluded(self) -> Names | None:
        """Every other column is a feature. None where only those that are named are."""
        return None

    @property
    def periods(self) -> Period | None:
        return None

    @property
    def batch(self) -> Batch | None:
        return None

    @property
    def presentation(self) -> Presentation:
        return Presentation()

    def feature_choices(self) -> list[object]:
        """What the author chose of the models' inputs."""
        return [self.features]

    def faults(self) -> Iterator[str]:
        """Those that lie between this kind's own keys. Each starts with its key."""
        return iter(())

    def _faults_of_numbers(self) -> Iterator[str]:
        for name, model in self.options.items():
            if model.fixed or isinstance(model.column, dict):
                yield f"{self.key_of(name)}: a predicted number is one column, with no threshold or band. Remove them."


class TableStudy(StudyKeys):
    """A study whose rows are separate cases."""

    exclude: Names = ()
    validation: Validation = Validation()
    period: Period | None = None
    keep_model: bool = False
    """Archive the chosen model, where it is fitted or loaded, so that `apply` can score new rows."""

    @property
    def marks(self) -> dict[str, Names]:
        named = {"group": self.validation.group, "time": self.validation.time}
        named["period"] = self.period.column if self.period else None
        named["batch"] = self.batch.column if self.batch and self.batch.every else None
        return {role: (name,) for role, name in named.items() if name}

    @property
    def conditions(self) -> dict[str, str]:
        test = self.validation.test
        return {"test": test} if isinstance(test, str) and test != "cross" else {}

    @property
    def excluded(self) -> Names | None:
        return self.exclude

    @property
    def periods(self) -> Period | None:
        return self.period

    def feature_choices(self) -> list[object]:
        return [self.features, self.exclude]

    def faults(self) -> Iterator[str]:
        if self.features is not None and self.exclude:
            yield "exclude: give features or exclude, not both."


class Decided(TableStudy):
    """A study whose options decide which rows get the work that there is room for."""

    positive: Label | None = None
    limits: Limits = Limits()
    actions: dict[Literal["act", "pass"], Text] = {}
    """The user's own verbs for the two decisions, such as "reject" and "approve"."""

    @property
    def every_limits(self) -> dict[str, Limits]:
        """The study's own and those of the scenarios that change them, by where they stand in the config."""
        return {"limits": self.limits} | {
            f"scenarios.{name}.limits": self.limits.under_scenario(scenario.limits)
            for name, scenario in self.scenarios.items()
            if isinstance(scenario, LimitedScenario) and scenario.limits
        }

    @property
    def batch(self) -> Batch | None:
        return self.limits.batch

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        for name in (name for name, model in self.options.items() if model.quantiles):
            yield f"{self.key_of(name)}.quantiles: they are for a predicted number. Remove them."
        if self.limits.batch and not self.limits.given:
            yield "limits.batch: there is no limit to hold in each batch. Add flagged or reviewed."
        for place, own in self.every_limits.items():
            if own.batch != self.limits.batch:
                yield f"{place}.batch: a scenario keeps the study's batches. Remove it."
            for key in (key for key, limit in own.given.items() if limit.rate and not self.volume):
                example = 'volume = { count = 3000, per = "day" }'
                yield f"{place}.{key}: a count needs the volume. Add one, such as {example}."


class Classification(Decided):
    kind: Literal["classification"]
    costs: ClassCosts | None = None
    scenarios: dict[Id, ClassScenario] = {}
    decide: Literal["score", "gain"] = "score"
    """What the rows are ranked by: the model's score, or the expected gain of acting on each."""
    prevalence: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The real share of positives, where the table is oversampled."""
    acted: str | None = None
    """A column or a condition: the rows that were acted on before their outcome was recorded."""
    present: Literal["cost", "profit"] = "cost"
    grades: Annotated[tuple[StrictFloat, ...], Field(max_length=100), AfterValidator(_rising)] | None = None
    """The scores at which one grade ends and the next begins. By default the rows are cut into tenths."""

    @property
    def presentation(self) -> Presentation:
        return Presentation(present=self.present, actions=self.actions)

    @property
    def conditions(self) -> dict[str, str]:
        return super().conditions | ({} if self.acted is None else {"acted": self.acted})

    def _faults_of_acted(self) -> Iterator[str]:
        if self.prevalence:
            yield "acted: an oversampled table cannot be corrected. Give the whole table, and remove prevalence."
        rates = {"costs": self.costs.success_rate if self.costs else 1}
        rates |= {
            f"scenarios.{k}": v.success_rate for k, v in self.scenarios.items() if "success_rate" in v.model_fields_set
        }
        for key in (key for key, rate in rates.items() if rate == 1):
            yield (
                f"{key}.success_rate: it is 1, and with acted it must be under 1, since an action that always works "
                "leaves no positive to count from. Give the share of actions that prevent the outcome, such as 0.7. "
                "If the action does not change the recorded outcome, remove acted."
            )

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        if self.acted is not None:
            yield from self._faults_of_acted()
        has_review = self.costs is not None and self.costs.review is not None
        for name, model in self.options.items():
            if model.band and model.band[0] < model.band[1] and not has_review:
                yield f"{self.key_of(name)}.band: reviews have no price. Add costs.review, or give one threshold."
        if self.limits.batch and self.prevalence:
            yield "limits.batch: an oversampled table does not hold the real batches. Remove batch or prevalence."
        if self.decide == "gain" and not self.costs:
            yield 'decide: "gain" needs costs. Add them.'
        if self.limits.reviewed and not has_review:
            yield "limits.reviewed: reviews have no price, so nothing is reviewed. Add costs.review, or limit flagged."
        if self.present == "profit" and not self.costs:
            yield 'present: "profit" needs costs. Add them.'


class Regression(TableStudy):
    kind: Literal["regression"]
    costs: ErrorCosts | None = None
    scenarios: dict[Id, ErrorScenario] = {}
    target_unit: Text | None = None
    """What the target counts, such as "kWh"."""

    @property
    def presentation(self) -> Presentation:
        return Presentation(target_unit=self.target_unit)

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        yield from self._faults_of_numbers()
