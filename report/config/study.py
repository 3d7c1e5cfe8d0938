"""A study: one question on one table."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, StringConstraints

from report import limits
from report.config.base import Duration, Id, Keys, Label, Names, Text
from report.config.costs import Batch, Costs, LimitedScenario, Limits, Rate, ScenarioKeys, as_loss
from report.config.gates import Gates
from report.config.model import Model, ModelOrEstimator
from report.config.source import Data, Source
from report.errors import suggestion
from report.results import Batches, Volume
from report.results.assumptions import Loss
from report.results.base import DAYS, Every, Language, Per

WITH_COSTS = frozenset({"costs", "scenarios", "limits", "acted", "decide", "present", "actions"})
Count = Annotated[StrictInt, Field(ge=1)]


class NounKeys(Keys):
    one: str
    other: str
    gender: Literal["m", "f"] = "m"


def _noun(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value
    if len(value) not in (2, 3):
        raise ValueError('write the singular, the plural and perhaps the gender, as in ["comanda", "comandes", "f"]')
    return dict(zip(("one", "other", "gender"), value, strict=False))


def _unit(value: Any) -> Any:
    return value if isinstance(value, dict) and "one" not in value else {"*": value}


_Noun = Annotated[NounKeys, BeforeValidator(_noun, json_schema_input_type=list[str] | NounKeys)]
# "*" stands for the config's own language.
Unit = Annotated[
    dict[Language | Literal["*"], _Noun], BeforeValidator(_unit, json_schema_input_type=_Noun | dict[Language, _Noun])
]


def _segments(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return {name: name for name in names}
    return value


class Period(Keys):
    column: str
    every: Every = "month"
    label_delay: Duration | None = None
    """Rows this close to the table's newest date are pending: their outcome is not yet known in full."""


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
    scenarios: Mapping[Id, ScenarioKeys] = {}
    volume: Rate | None = None
    accept: dict[str, Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]] = {}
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

    def shown_name(self, file: str) -> str:
        """Of a file that it reads, in the results."""
        return file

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
    def judged_by(self) -> Loss | None:
        """In place of costs."""
        return as_loss(self.among("loss").get("loss"))

    @property
    def every_segment(self) -> dict[str, str]:
        return self.segments

    def among(self, *keys: str) -> dict[str, Any]:
        """Those of these keys that its kind has."""
        return {key: value for key, value in self if key in keys}

    def feature_choices(self) -> list[object]:
        """What the author chose of the models' inputs."""
        return [self.features]

    def assumed(self, scenario: str | None) -> dict[str, Any]:
        """The fields of `Assumptions` beside the costs: the study's own, or a scenario's."""
        extra = self.scenarios[scenario].extra_cost if scenario else None
        return {
            "priced": self.costs is not None,
            "loss": self.judged_by,
            **self.among("exposure"),
            "volume": self.volume and Volume(count=self.volume.count, per=self.volume.per),
            "cost_sources": self.cost_sources,
            "extra_cost": self.per_row(extra.amount, extra.per) if extra else 0,
        }

    def at_share(self, share: float) -> Self:
        """With only that part of its volume."""
        volume = self.volume and self.volume.model_copy(update={"count": self.volume.count * share})
        return self.model_copy(update={"volume": volume})

    def per_row(self, amount: float, per: Per | Literal["row"]) -> float:
        """At the stated volume."""
        return amount if per == "row" else amount / DAYS[per] / (self.volume.daily if self.volume else 1)

    def faults(self) -> Iterator[str]:
        """Those that lie between its keys. Each starts with its key, relative to the study."""
        if len(self.scenarios) > limits.SCENARIOS:
            yield f"scenarios: there are {len(self.scenarios):,}, and at most {limits.SCENARIOS} are allowed."
        for key in sorted(self.model_fields_set & WITH_COSTS) if self.judged_by else ():
            if getattr(self, key) != type(self).model_fields[key].default:
                yield f"{key}: with loss there is no policy and no money. Remove one of the two."
        if not self.models and self.incumbent is None:
            example = 'models.logistic = { estimator = "..." } or { column = "score" }'
            yield f"models: there is none. Add one, such as {example}."
        if self.incumbent is not None and self.incumbent not in self.baselines:
            remedy = suggestion(self.incumbent, self.baselines) if self.baselines else "Define it under baselines."
            yield f"incumbent: {self.incumbent!r} is not among this study's baselines. {remedy}"
        for name in self.models.keys() & self.baselines.keys():
            yield f"baselines.{name}: a model has the same id. Rename one."
        for name, model in self.options.items():
            key = self.key_of(name)
            if self._falls_back_on_itself(name):
                yield f"{key}.fallback: {model.fallback!r} leads back to {name!r}. Name a baseline that always answers."
            if model.running_cost and model.running_cost.per == "row" and not self.costs:
                yield f"{key}.running_cost: it is set against the cost of the errors. Add costs."
            elif model.running_cost and model.running_cost.per != "row" and not (self.volume and self.costs):
                yield f"{key}.running_cost: it is set against the saving at a volume. Add volume and costs."
        for name, scenario in self.scenarios.items():
            if scenario.extra_cost and not (self.costs and (self.volume or scenario.extra_cost.per == "row")):
                yield f"scenarios.{name}.extra_cost: it is set against the saving at a volume. Add volume and costs."

    def _falls_back_on_itself(self, name: str) -> bool:
        options, reached = self.options, name
        for _ in options:
            if reached not in options:
                break
            if (reached := options[reached].fallback or "") == name:
                return True
        return False


class Limited(StudyKeys):
    """A study whose options decide which rows get the work that there is room for."""

    positive: Label | None = None
    limits: Limits = Limits()
    favourable: Literal["pass", "act"] = "pass"
    """The decision that a protected group would wish for: "act" where acting is an offer."""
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

    def assumed(self, scenario: str | None) -> dict[str, Any]:
        own, batches = self.every_limits.get(f"scenarios.{scenario}.limits", self.limits), None
        if batch := own.batch:
            rates = {key: limit.rate for key, limit in own.given.items() if limit.rate}
            counts: dict[Any, float] = {key: rate.within(batch.every) for key, rate in rates.items() if batch.every}
            batches = Batches(column=batch.column, every=batch.every, counts=counts)
        return super().assumed(scenario) | {"limits": own.shares(self.volume), "batches": batches}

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
