"""The keys of a study: one question on one table.

Shared code reads a study's config through the properties and methods of `StudyKeys`, which each task's subclass
overrides as it needs.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StrictInt, StringConstraints

from report import limits
from report.config.base import Duration, Id, Keys, Label, Names, Text, is_number, parse_language, wrap_in_list
from report.config.costs import BatchKeys, Costs, LimitedScenario, Limits, RowRate, ScenarioKeys, as_loss
from report.config.extensions import FunctionKeys, OwnChecks, OwnExhibits, OwnMetrics
from report.config.gates import Gates
from report.config.model import ModelKeys, ModelOrEstimator
from report.config.source import Source, SourceOrShorthand
from report.errors import suggest_name
from report.results import Batches, Volume
from report.results.assumptions import Loss
from report.results.base import DAYS_PER_UNIT, CalendarUnit, TimeUnit

COST_ONLY_KEYS = frozenset({"costs", "harm_ratio", "scenarios", "limits", "acted", "decide", "present", "actions"})
"""The keys that are about money or decisions, and so have no meaning in a study that is judged by a loss."""
PositiveCount = Annotated[StrictInt, Field(ge=1)]


def _refuse_placeholder(reason: str) -> str:
    """Refuse the placeholder of a check's remedy, which would switch the check off if it were pasted as it stands."""
    if reason.startswith("<") and reason.endswith(">"):
        raise ValueError("write your own reason in place of the placeholder")
    return reason


_Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_refuse_placeholder)]


class NounKeys(Keys):
    """What a row, or a positive, is called in one language. `["order", "orders"]` is short for this table."""

    one: str
    """The singular."""
    other: str
    """The plural."""
    gender: Literal["m", "f"] = "m"
    """The grammatical gender, which Catalan and Spanish need."""


def _expand_noun(value: Any) -> Any:
    """Return a list such as `["order", "orders"]` as the table that it is short for."""
    if not isinstance(value, list | tuple):
        return value
    if len(value) not in (2, 3):
        raise ValueError(
            'write the singular and the plural, as in ["order", "orders"]. '
            'In Catalan or Spanish, add the gender, as in ["comanda", "comandes", "f"]'
        )
    return dict(zip(("one", "other", "gender"), value, strict=False))


def _expand_nouns_by_language(value: Any) -> Any:
    """Return the nouns by language. A lone noun goes under "*"."""
    is_by_language = isinstance(value, dict) and "one" not in value
    return value if is_by_language else {"*": value}


def _parse_noun_language(key: str) -> str:
    return key if key == "*" else parse_language(key)


_Noun = Annotated[NounKeys, BeforeValidator(_expand_noun, json_schema_input_type=list[str] | NounKeys)]
_NounByLanguage = Annotated[
    dict[Annotated[str, AfterValidator(_parse_noun_language)], _Noun],
    BeforeValidator(_expand_nouns_by_language, json_schema_input_type=_Noun | dict[str, _Noun]),
]
"""A noun by language. "*" stands for the config's own language."""


def _expand_segments(value: Any) -> Any:
    """Return a column or a list of columns as a table of segments, each named after its column."""
    columns = wrap_in_list(value)
    if isinstance(columns, list | tuple) and all(isinstance(column, str) for column in columns):
        return {column: column for column in columns}
    return value


class PeriodKeys(Keys):
    """The calendar periods by which the results are broken down. See docs/guides/monthly.md."""

    column: str
    """The column that dates the rows."""
    every: CalendarUnit = "month"
    """The length of a period."""
    label_delay: Duration | None = None
    """How long an outcome takes to be known, such as "14d". Rows this close to the table's newest date are pending:
    they are scored, but are not part of the test."""


def _parse_horizon(value: Any) -> float:
    if is_number(value) and 0 < value < limits.MAX_MAGNITUDE:
        return float(value)
    raise ValueError("write a number above 0, in the units of the duration, such as 365 for a year of days")


class TimeToEventKeys(Keys):
    """A target that is positive if an event happened within some time, for which not every case has been followed.

    See docs/guides/time-to-event.md.
    """

    event: str
    """The column that says whether the case's follow-up ended with the event."""
    duration: str
    """The column with the time until the event or, without one, the time for which the case was followed."""
    within: Annotated[float, PlainValidator(_parse_horizon, json_schema_input_type=float)]
    """The time within which the event counts, in the units of `duration`."""


class StudyKeys(Keys):
    """The keys that every kind of study has."""

    kind: str
    """The kind of study, which decides what other keys it takes."""
    data: SourceOrShorthand
    """The table. Give its path, or further keys on where it is and how to read it."""
    target: str
    """The column to predict."""
    where: str | None = None
    """An expression that picks the rows to keep. By default all are kept."""
    features: Names | None = None
    """The columns that fitted models see. By default they are all but the target, the predictions, identifiers, and the
    rows' time and group. A forecast has none by default, and may list only columns that are known in advance. In an
    experiment, list only what was known before the action."""
    models: Annotated[dict[Id, ModelOrEstimator], Field(max_length=limits.MAX_MODELS)] = {}
    """The candidate models, by id. A study needs at least one, unless it has an `incumbent`."""
    baselines: Annotated[dict[Id, ModelOrEstimator], Field(max_length=limits.MAX_MODELS)] = {}
    """Your own baselines, by id. A model must beat these as well as the built-in ones."""
    incumbent: str | None = None
    """The id of the baseline that is in use today. The report then also says whether it still pays. See
    docs/guides/monthly.md."""
    segments: Annotated[
        dict[str, str],
        BeforeValidator(_expand_segments, json_schema_input_type=Names | dict[str, str]),
        Field(max_length=limits.MAX_SEGMENTS),
    ] = {}
    """The groups whose errors are shown apart, and which are tested for weak spots. Give columns, as in `["region"]`,
    or named expressions, as in `{ young = "age < 25" }`."""
    costs: Costs | None = None
    """What each outcome costs."""
    scenarios: Mapping[Id, ScenarioKeys] = {}
    """Other costs or limits to try, by id. A key that a scenario leaves out keeps the study's value."""
    volume: RowRate | None = None
    """The number of rows in real use, to which the saving is scaled. Without it, totals are for the test rows."""
    accept: dict[str, _Reason] = {}
    """The findings to accept, by code, each with the reason why the results stand in spite of it. The report prints the
    reason. See docs/findings.md."""
    metrics: OwnMetrics = {}
    """Your own metrics, by name. Each is a function with scikit-learn's signature. See docs/guides/extensions.md."""
    checks: OwnChecks = []
    """Your own checks. Each is a function of the test rows that returns None or a `report.Problem`."""
    exhibits: OwnExhibits = []
    """Your own exhibits. Each is a function of the test rows that returns a matplotlib figure, a frame or text."""
    gates: Gates | None = None
    """The gates of this study, in place of the report's."""
    title: Text | None = None
    """The study's title in the documents. By default it is the study's id."""
    remarks: Text | None = None
    """Your own remarks, which the report prints."""
    unit: _NounByLanguage = {}
    """What a row is called, as in `["order", "orders"]`, or one such noun for each language. By default it is a
    "case"."""
    positive_unit: _NounByLanguage = {}
    """What a positive is called where there are two classes, as in `["return", "returns"]`. It is written like
    `unit`."""
    data_origin: Text | None = None
    """Where the data comes from, for the auditor."""
    cost_sources: dict[str, Text] = {}
    """Where each cost comes from, for the auditor, as in `{ false_positive = "Call centre budget" }`."""

    # Options and tables

    @property
    def options(self) -> dict[str, ModelKeys]:
        """The models and then the config's own baselines, by id."""
        return self.models | self.baselines

    @property
    def options_from_files(self) -> list[str]:
        """The ids of the options that are loaded from a file, with only the first of several that share one."""
        name_by_file: dict[object, str] = {}
        for name, option in self.options.items():
            if option.file:
                name_by_file.setdefault(option.file, name)
        return list(name_by_file.values())

    def option_key(self, option: str) -> str:
        """Return the dotted key of the option with this id, relative to the study, such as `models.tree`."""
        table = "models" if option in self.models else "baselines"
        return f"{table}.{option}"

    @property
    def table_sources(self) -> list[Source]:
        """The sources of all the tables that the study reads."""
        return [self.data]

    def public_file_name(self, file: str) -> str:
        """Return the name under which the results list a file that the study reads. A task may mask it."""
        return file

    def select_keys(self, *keys: str) -> dict[str, Any]:
        """Return the values of those of these keys that this kind of study has."""
        return {key: value for key, value in self if key in keys}

    # Extensions

    @property
    def extensions(self) -> list[FunctionKeys]:
        """The user's own metrics, checks and exhibits."""
        return [*self.metrics.values(), *self.checks, *self.exhibits]

    @property
    def own_check_codes(self) -> list[str]:
        """The code of each of `checks`. One that has no name, such as a lambda, is called after its position."""
        return [keys.name or keys.function_name or f"check_{number}" for number, keys in enumerate(self.checks, 1)]

    @property
    def extensions_read_rows(self) -> bool:
        """Whether an extension gets the test rows with every column of the table."""
        return bool(self.checks or self.exhibits)

    # The roles of the columns

    @property
    def role_columns(self) -> dict[str, Names]:
        """The columns that identify, date, group or count a row, by their role, such as "time" or "protected".

        They are left out of the default features.
        """
        return {}

    @property
    def role_expressions(self) -> dict[str, str]:
        """The expressions that say how a row is used, by their role, such as "test" or "weight"."""
        return {}

    @property
    def other_expressions(self) -> dict[str, str]:
        """The task's other expressions, by their role. The columns that they read may be features too."""
        return {}

    @property
    def excluded_features(self) -> Names | None:
        """The columns to leave out of the default features. None if only named columns are ever features."""
        return None

    @property
    def adjusts_for_features(self) -> bool:
        """Whether the evaluation itself adjusts for the features, and so reads them whatever the models are."""
        return False

    def feature_choices(self) -> list[object]:
        """Return the values of the keys by which the user chose the models' inputs, to be hashed with the models."""
        return [self.features]

    @property
    def period_keys(self) -> PeriodKeys | None:
        """The keys under `period`, if the study has them."""
        return None

    @property
    def batch_keys(self) -> BatchKeys | None:
        """The keys under `limits.batch`, if the study has them."""
        return None

    @property
    def time_to_event_keys(self) -> TimeToEventKeys | None:
        """The keys of the target, if it is an event within some time."""
        return None

    @property
    def all_segments(self) -> dict[str, str]:
        """The expression of each segment by its name, including any protected columns."""
        return self.segments

    @property
    def has_class_target(self) -> bool:
        """Whether the target holds classes, even if they are written as numbers."""
        return False

    # Costs and volume

    @property
    def scoring_loss(self) -> Loss | None:
        """The loss by which the study is judged in place of costs, if it has one."""
        return as_loss(self.select_keys("loss").get("loss"))

    def assumption_fields(self, scenario: str | None) -> dict[str, Any]:
        """Return the fields of `Assumptions` other than the costs, for the scenario with this id or for the study."""
        extra_cost = self.scenarios[scenario].extra_cost if scenario else None
        return {
            "priced": self.costs is not None,
            "loss": self.scoring_loss,
            **self.select_keys("exposure"),  # Only some kinds of study have this key.
            "volume": Volume(count=self.volume.count, per=self.volume.per) if self.volume else None,
            "cost_sources": self.cost_sources,
            "extra_cost": self.amount_per_row(extra_cost.amount, extra_cost.per) if extra_cost else 0,
        }

    def with_volume_share(self, share: float) -> Self:
        """Return a copy whose volume, if it has one, is multiplied by `share`."""
        volume = None
        if self.volume:
            volume = self.volume.model_copy(update={"count": self.volume.count * share})
        return self.model_copy(update={"volume": volume})

    def amount_per_row(self, amount: float, per: TimeUnit | Literal["row"]) -> float:
        """Return what an `amount` for each `per` comes to for one row, at the stated volume.

        Without a volume, one row a day stands in. `find_faults` refuses an amount in a unit of time in such a study.
        """
        if per == "row":
            return amount
        rows_per_day = self.volume.rows_per_day if self.volume else 1
        return amount / DAYS_PER_UNIT[per] / rows_per_day

    # Conflicts between keys

    def find_faults(self) -> Iterator[str]:
        """Yield a message for each conflict between keys. Each starts with its key, relative to the study."""
        if len(self.scenarios) > limits.MAX_SCENARIOS:
            yield f"scenarios: there are {len(self.scenarios):,}, and at most {limits.MAX_SCENARIOS} are allowed."
        if self.scoring_loss:
            yield from self._loss_faults()
        yield from self._option_id_faults()
        for name, model in self.options.items():
            yield from self._option_faults(name, model)
        yield from self._extra_cost_faults()

    def _loss_faults(self) -> Iterator[str]:
        for key in sorted(self.model_fields_set & COST_ONLY_KEYS):
            if getattr(self, key) != type(self).model_fields[key].default:
                yield (
                    f"{key}: it cannot go with loss, because a study with loss only scores predictions, "
                    "without decisions or costs. Remove one of the two."
                )

    def _option_id_faults(self) -> Iterator[str]:
        if not self.models and self.incumbent is None:
            example = 'models.logistic = { estimator = "..." } or { column = "score" }'
            yield f"models: the study has no model. Add one, such as {example}."
        if self.incumbent is not None and self.incumbent not in self.baselines:
            remedy = suggest_name(self.incumbent, self.baselines) if self.baselines else "Define it under baselines."
            yield f"incumbent: {self.incumbent!r} is not among this study's baselines. {remedy}"
        for name in self.models.keys() & self.baselines.keys():
            yield f"baselines.{name}: a model has the same id. Rename one."

    def _option_faults(self, name: str, model: ModelKeys) -> Iterator[str]:
        key = self.option_key(name)
        if self._falls_back_on_itself(name):
            yield (
                f"{key}.fallback: {model.fallback!r} leads back to {name!r}, so the fallbacks form a loop. "
                "Name a baseline that has a prediction for every row."
            )
        if model.running_cost and not self._can_set_against_saving(model.running_cost.per):
            if model.running_cost.per == "row":
                yield (
                    f"{key}.running_cost: it is weighed against the cost of errors, which the study does not give. "
                    "Add costs."
                )
            else:
                yield (
                    f"{key}.running_cost: a cost per period is weighed against the saving per period, "
                    "which needs volume and costs. Add them."
                )

    def _extra_cost_faults(self) -> Iterator[str]:
        for name, scenario in self.scenarios.items():
            if scenario.extra_cost and not self._can_set_against_saving(scenario.extra_cost.per):
                yield (
                    f"scenarios.{name}.extra_cost: it is weighed against the saving, which needs volume and costs. "
                    "Add them."
                )

    def _can_set_against_saving(self, per: TimeUnit | Literal["row"]) -> bool:
        """Return whether an amount for each `per` can be set against the saving, which needs costs and maybe volume."""
        return self.costs is not None and (per == "row" or self.volume is not None)

    def _falls_back_on_itself(self, name: str) -> bool:
        """Return whether the chain of fallbacks that starts at an option leads back to it."""
        options = self.options
        current = options[name].fallback
        # The chain may enter a loop among other options, so the number of steps is bounded.
        for _ in range(len(options)):
            if current == name:
                return True
            if current is None or current not in options:
                return False
            current = options[current].fallback
        return False


class LimitedStudyKeys(StudyKeys):
    """A study whose options pick rows to act on or to review, within any capacity limits."""

    positive: Label | None = None
    """The positive class, where there are two. By default it is 1 or true."""
    limits: Limits = Limits()
    """How many rows can be acted on or reviewed. By default there is no limit. See docs/guides/capacity.md."""
    favourable: Literal["pass", "act", "either"] = "either"
    """The decision that people in `protected` groups would rather get: "act" for an offer, or "pass" for a penalty.
    "either" checks both for unequal treatment."""
    actions: dict[Literal["act", "pass"], Text] = {}
    """Your own verbs for the two decisions, in the infinitive, as in `{ act = "reject", pass = "approve" }`."""

    @property
    def all_limits(self) -> dict[str, Limits]:
        """The study's limits and those of each scenario that changes them, by their dotted key."""
        limits_by_key = {"limits": self.limits}
        for name, scenario in self.scenarios.items():
            if isinstance(scenario, LimitedScenario) and scenario.limits:
                limits_by_key[f"scenarios.{name}.limits"] = self.limits.under_scenario(scenario.limits)
        return limits_by_key

    @property
    def batch_keys(self) -> BatchKeys | None:
        return self.limits.batch

    def assumption_fields(self, scenario: str | None) -> dict[str, Any]:
        capacity = self.limits
        if scenario is not None:
            capacity = self.all_limits.get(f"scenarios.{scenario}.limits", self.limits)
        return super().assumption_fields(scenario) | {
            "limits": capacity.as_shares(self.volume),
            "batches": _batches(capacity),
        }

    def find_faults(self) -> Iterator[str]:
        yield from super().find_faults()
        for name, model in self.options.items():
            if model.quantiles:
                yield (
                    f"{self.option_key(name)}.quantiles: they only apply to a model that predicts a number. "
                    "Remove them."
                )
        yield from self._limit_faults()

    def _limit_faults(self) -> Iterator[str]:
        if self.limits.batch and not self.limits.stated_limits:
            yield "limits.batch: there is no limit to apply to each batch. Add limits.flagged or limits.reviewed."
        for table_key, capacity in self.all_limits.items():
            if capacity.batch != self.limits.batch:
                yield f"{table_key}.batch: a scenario cannot change the study's batches. Remove it."
            for key, limit in capacity.stated_limits.items():
                if limit.in_batch and not capacity.batch:
                    yield (
                        f'{table_key}.{key}: per = "batch" needs the column that says which list a row is on. '
                        'Add it, as in limits.batch = { column = "<column>" }.'
                    )
                if limit.rate and not self.volume:
                    example = 'volume = { count = <rows>, per = "day" }'
                    yield (
                        f"{table_key}.{key}: a limit that is given as a count needs the study's volume. "
                        f"Add it, as in {example}."
                    )


def _batches(capacity: Limits) -> Batches | None:
    """Return the record of the batches in which the limits hold, with any counts converted to one batch's period."""
    batch = capacity.batch
    if batch is None:
        return None
    counts: dict[Any, float] = {}
    if batch.every:
        counts = {key: limit.rate.rows_per(batch.every) for key, limit in capacity.stated_limits.items() if limit.rate}
    places: dict[Any, int] = {
        key: limit.in_batch.count for key, limit in capacity.stated_limits.items() if limit.in_batch
    }
    return Batches(column=batch.column, every=batch.every, counts=counts, places=places)
