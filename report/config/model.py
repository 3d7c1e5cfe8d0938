"""A candidate or a baseline: where its predictions come from."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, StrictFloat, model_validator

from report import limits
from report.config.base import File, Keys, Names, Text, listed
from report.config.costs import RunningCost

_ORIGINS = ("estimator", "column", "file", "rule")
_NEEDS = {
    "params": ("estimator",),
    "search": ("estimator",),
    "preprocess": ("estimator",),
    "features": ("estimator", "file"),
    "quantiles": ("column",),
    "reversed": ("column",),
    "depends": ("estimator", "file"),
    "trust": ("file",),
    "trusted_types": ("file",),
    "threshold": ("estimator", "column", "file"),
    "band": ("estimator", "column", "file"),
}


def _estimator(value: Any) -> Any:
    if isinstance(value, str) or hasattr(value, "fit") or callable(value):
        return value
    raise ValueError('write an import path such as "sklearn.linear_model.LogisticRegression"')


def _column(value: Any) -> str | dict[str, str]:
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and value and all(isinstance(name, str) for name in value.values()):
        return {str(label): name for label, name in value.items()}
    raise ValueError('write a column\'s name, or one for each class as in { low = "p_low", high = "p_high" }')


def _quantiles(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    # Unquoted, TOML reads 0.9 as a table named 0.
    flat = {f"0.{key}": name for key, name in value["0"].items()} if isinstance(value.get("0"), dict) else {}
    levels = {str(level): name for level, name in value.items() if not (flat and level == "0")} | flat
    if not all(re.fullmatch(r"0?\.\d*[1-9]\d*", level) for level in levels) or len(set(map(float, levels))) < len(
        levels
    ):
        raise ValueError('give each level once, between 0 and 1, as in { "0.1" = "p10", "0.9" = "p90" }')
    return {level: levels[level] for level in sorted(levels, key=float)}


class Model(Keys):
    estimator: Annotated[Any, PlainValidator(_estimator, json_schema_input_type=str)] = None
    """The import path of an estimator class, or of a function that returns an estimator."""
    params: dict[str, Any] = {}
    search: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Values to try for each parameter, inside every fold."""
    preprocess: bool = True
    column: Annotated[
        str | dict[str, str] | None, PlainValidator(_column, json_schema_input_type=str | dict[str, str])
    ] = None
    """A column or an expression: scores, labels or predicted numbers. Or one of probabilities for each class."""
    quantiles: Annotated[dict[str, str], BeforeValidator(_quantiles), Field(max_length=limits.QUANTILES)] = {}
    """Beside a predicted number: the column of each level, as in `{ "0.9" = "p90" }`."""
    file: File | None = None
    """A saved model: the own file of LightGBM, XGBoost or CatBoost, skops, or joblib and pickle with `trust`."""
    depends: Annotated[tuple[File, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])] = ()
    """Files and folders that its code reads. A change in one refits it."""
    trust: bool = False
    trusted_types: Names = ()
    rule: str | None = None
    """An expression: the rows to flag, or the predicted number."""
    features: Names | None = None
    reversed: bool = False
    """A low score means a positive, as on a scorecard. It acts at `threshold` or below."""
    threshold: StrictFloat | None = None
    band: tuple[StrictFloat, StrictFloat] | None = None
    fallback: str | None = None
    """The id of the baseline that decides the rows on which this gives no answer. Without it they are left out."""
    label: Text | None = None
    running_cost: RunningCost | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        origins = [key for key in _ORIGINS if getattr(self, key) is not None]
        if len(origins) != 1:
            raise ValueError(
                f"give exactly one of estimator, column, file and rule, not {' and '.join(origins) or 'none'}"
            )
        for key in sorted(self.model_fields_set & _NEEDS.keys()):
            if origins[0] not in _NEEDS[key]:
                raise ValueError(f"{key} has no meaning beside {origins[0]}. Remove it")
        if self.threshold is not None and self.band is not None:
            raise ValueError("give threshold or band, not both")
        if self.band and self.band[0] > self.band[1]:
            raise ValueError(f"band is {list(self.band)}. Write the lower threshold first")
        return self

    @property
    def columns(self) -> list[str]:
        """Each is a header or an expression."""
        return list(self.column.values()) if isinstance(self.column, dict) else list(filter(None, [self.column]))

    @property
    def fixed(self) -> tuple[float, float] | None:
        """The policy that the config fixes, as `low` and `high`. A reversed score and its thresholds are negated."""
        cuts = self.band if self.threshold is None else (self.threshold, self.threshold)
        return (-cuts[1], -cuts[0]) if cuts and self.reversed else cuts


def _shorthand(value: Any) -> Any:
    return {"estimator": value} if hasattr(value, "fit") else value


ModelOrEstimator = Annotated[Model, BeforeValidator(_shorthand)]
