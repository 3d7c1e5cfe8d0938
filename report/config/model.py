"""The keys of one model or baseline: where its predictions come from, and how they are used."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, StrictFloat, model_validator

from report import limits
from report.config.base import Keys, Names, ResolvedPath, Text, wrap_in_list
from report.config.costs import RunningCost

_SOURCE_KEYS = ("estimator", "column", "file", "rule")
"""The keys that say where the predictions come from. A model has exactly one."""
_SOURCES_BY_KEY = {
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
"""The keys that only have a meaning beside some sources, each with those sources."""


def _check_estimator(value: Any) -> Any:
    """Return the value if it is an import path or, in a config made in Python, an estimator or a callable."""
    if isinstance(value, str) or hasattr(value, "fit") or callable(value):
        return value
    raise ValueError('write an import path such as "sklearn.linear_model.LogisticRegression"')


def _parse_column(value: Any) -> str | dict[str, str]:
    """Return one column, or a table of columns by the label of their class."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and value and all(isinstance(column, str) for column in value.values()):
        return {str(label): column for label, column in value.items()}
    raise ValueError('write a column\'s name, or one for each class as in { low = "p_low", high = "p_high" }')


def _parse_quantiles(value: Any) -> Any:
    """Return a table of columns by quantile level, from the lowest level up."""
    if not isinstance(value, dict):
        return value
    columns = _columns_by_level(value)
    are_fractions = all(re.fullmatch(r"0?\.\d*[1-9]\d*", level) for level in columns)
    if not are_fractions or len({float(level) for level in columns}) < len(columns):
        raise ValueError(
            'give each quantile level once, as a number between 0 and 1 in quotes, as in { "0.1" = "p10", '
            '"0.9" = "p90" }'
        )
    return {level: columns[level] for level in sorted(columns, key=float)}


def _columns_by_level(quantiles: dict[Any, Any]) -> dict[str, Any]:
    """Return the table with its levels as strings, mending those that TOML has split at the decimal point.

    >>> _columns_by_level({"0": {"9": "p90"}})  # How TOML reads the unquoted key in { 0.9 = "p90" }.
    {'0.9': 'p90'}
    """
    columns = {}
    unquoted_columns = {}
    for level, entry in quantiles.items():
        if level == "0" and isinstance(entry, dict) and entry:
            unquoted_columns = {f"0.{decimals}": column for decimals, column in entry.items()}
        else:
            columns[str(level)] = entry
    return columns | unquoted_columns


class ModelKeys(Keys):
    """A model or a baseline. It has exactly one of `estimator`, `column`, `file` and `rule`."""

    estimator: Annotated[Any, PlainValidator(_check_estimator, json_schema_input_type=str)] = None
    """The import path of an estimator class, or of a function that returns an estimator."""
    params: dict[str, Any] = {}
    """The estimator's arguments. `{ env = "NAME" }` reads one from the environment."""
    search: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """The values to try for each parameter, inside every fold."""
    preprocess: bool = True
    """Whether to impute, scale and encode the features. If false, the estimator gets a DataFrame of raw columns."""
    column: Annotated[
        str | dict[str, str] | None, PlainValidator(_parse_column, json_schema_input_type=str | dict[str, str])
    ] = None
    """A column or an expression with scores, labels or predicted numbers, or a table that names a column of
    probabilities for each class."""
    quantiles: Annotated[dict[str, str], BeforeValidator(_parse_quantiles), Field(max_length=limits.MAX_QUANTILES)] = {}
    """The column of each quantile that goes with a predicted number, as in `{ "0.9" = "p90" }`."""
    file: ResolvedPath | None = None
    """A saved model: a native file of LightGBM, XGBoost or CatBoost, a skops file or, with `trust`, a joblib or pickle
    file."""
    depends: Annotated[
        tuple[ResolvedPath, ...], BeforeValidator(wrap_in_list, json_schema_input_type=str | list[str])
    ] = ()
    """The files and folders that the model's code reads. A change in one refits the model."""
    trust: bool = False
    """Whether to allow a joblib or pickle file, which runs code when it is loaded."""
    trusted_types: Names = ()
    """The types in a skops file that you vouch for."""
    rule: str | None = None
    """An expression that gives the rows to flag, or the predicted number."""
    features: Names | None = None
    """The columns that this model sees, in place of the study's features."""
    reversed: bool = False
    """Whether a low score means a positive, as on a scorecard. The model then acts at `threshold` or below."""
    threshold: StrictFloat | None = None
    """A fixed score from which to act, in place of a tuned one."""
    band: tuple[StrictFloat, StrictFloat] | None = None
    """Two fixed thresholds, the lower first. Rows that score between them are reviewed."""
    fallback: str | None = None
    """The id of the baseline that decides the rows on which this gives no answer. Without it they are left out."""
    label: Text | None = None
    """The model's name in the documents."""
    running_cost: RunningCost | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        """Check that there is exactly one source of predictions, and that the other keys go with it."""
        sources = [key for key in _SOURCE_KEYS if getattr(self, key) is not None]
        if len(sources) != 1:
            raise ValueError(
                f"give exactly one of estimator, column, file and rule (found {' and '.join(sources) or 'none'})"
            )
        source = sources[0]
        for key in sorted(self.model_fields_set & _SOURCES_BY_KEY.keys()):
            if source not in _SOURCES_BY_KEY[key]:
                raise ValueError(f"{key} has no meaning together with {source}. Remove it")
        return self

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        if self.threshold is not None and self.band is not None:
            raise ValueError("give threshold or band, not both")
        if self.band and self.band[0] > self.band[1]:
            raise ValueError(f"band is {list(self.band)}. Write the lower threshold first")
        return self

    @property
    def columns(self) -> list[str]:
        """The headers or expressions that `column` names."""
        if isinstance(self.column, dict):
            return list(self.column.values())
        return [self.column] if self.column else []

    @property
    def may_be_trained(self) -> bool:
        """Whether the model is a file or an estimator object, which may have been trained on columns of its own."""
        return self.file is not None or hasattr(self.estimator, "predict")

    @property
    def fixed_thresholds(self) -> tuple[float, float] | None:
        """The thresholds for a review and for acting, if the config fixes them.

        A reversed score is negated when it is read, so its thresholds are negated too.
        """
        if self.threshold is not None:
            low = high = self.threshold
        elif self.band is not None:
            low, high = self.band
        else:
            return None
        return (-high, -low) if self.reversed else (low, high)


def _expand_estimator(value: Any) -> Any:
    """Return a bare estimator object as the table that it is short for."""
    return {"estimator": value} if hasattr(value, "fit") else value


ModelOrEstimator = Annotated[ModelKeys, BeforeValidator(_expand_estimator)]
