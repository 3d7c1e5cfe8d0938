"""The keys of one model or baseline: where its predictions come from, and how they are used."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    StrictFloat,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from report import limits
from report.config.base import Keys, Label, Names, ResolvedPath, Text, wrap_in_list
from report.config.costs import RunningCost

PREDICTION = "prediction"
"""The name of a model's output within its `transform`."""
FROM_COSTS = {"from": "costs"}
"""The value of a parameter that stands for the quantile that the study's costs imply."""
_SOURCE_KEYS = ("estimator", "column", "file", "rule")
"""The keys that say where the predictions come from. A model has exactly one."""
_SOURCES_BY_KEY = {
    "params": ("estimator",),
    "search": ("estimator",),
    "preprocess": ("estimator",),
    "features": ("estimator", "file"),
    "quantiles": ("column",),
    "reversed": ("estimator", "column", "file"),
    "classes": ("estimator", "file"),
    "transform": ("estimator", "file"),
    "depends": ("estimator", "file"),
    "trust": ("file",),
    "trusted_types": ("file",),
    "threshold": ("estimator", "column", "file"),
    "band": ("estimator", "column", "file"),
}
"""The keys that only have a meaning beside some sources, each with those sources."""
_MODEL_METHODS = ("fit", "predict", "predict_proba", "decision_function")
# A scheme has at least two letters, which tells it from a drive on Windows.
_URI = re.compile(r"[a-z][a-z0-9+-]+:/")


def _is_model_object(value: Any) -> bool:
    """Return whether the value is an estimator, a trained model, a class or a function."""
    return callable(value) or any(hasattr(value, method) for method in _MODEL_METHODS)


def _is_from_costs(value: Any) -> bool:
    return isinstance(value, dict) and value == FROM_COSTS  # An array would compare element by element.


def _check_estimator(value: Any) -> Any:
    """Return the value if it is an import path or, in a config made in Python, a model or a function."""
    if isinstance(value, str) or _is_model_object(value):
        return value
    raise ValueError('write an import path such as "sklearn.linear_model.LogisticRegression"')


def _keep_uri(value: Any, resolve_path: ValidatorFunctionWrapHandler) -> Any:
    """Return a URI as its text, which a `Path` would alter, and anything else as a path."""
    if not isinstance(value, str) or not _URI.match(value):
        return resolve_path(value)
    if re.search(r"//[^/]*:[^/]*@|\?", value):
        raise ValueError(
            "the URI has a password or a query, which would be archived with the config. "
            "Give MLflow its credentials through its environment variables"
        )
    return value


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
    """The import path of a scikit-learn-compatible class, of a function that returns a model, or of a function from
    rows to predictions. Modules beside the config are found. In Python it may be the object itself, trained or not."""
    params: dict[str, Any] = {}
    """The estimator's arguments. `{ env = "NAME" }` reads one from the environment, and a secret that is written out is
    refused. `{ from = "costs" }` is the quantile that the study's costs imply, under / (over + under)."""
    search: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """The values to try for each parameter, as in `{ max_depth = [3, 4, 6] }`. The search runs inside every fold."""
    preprocess: bool | None = None
    """Whether to impute, scale and encode the features. If false, the estimator gets a DataFrame of raw columns. By
    default it is true, unless the estimator picks or encodes its own columns."""
    column: Annotated[
        str | dict[str, str] | None, PlainValidator(_parse_column, json_schema_input_type=str | dict[str, str])
    ] = None
    """A column or an expression with probabilities, raw scores, labels or predicted numbers. With several classes, give
    labels, a list of probabilities in each cell, or a column for each class, as in
    `{ low = "p_low", high = "p_high" }`."""
    quantiles: Annotated[dict[str, str], BeforeValidator(_parse_quantiles), Field(max_length=limits.MAX_QUANTILES)] = {}
    """The column of each quantile that goes with a `column` of predicted numbers, as in
    `{ "0.1" = "p10", "0.9" = "p90" }`. Their coverage is checked, and a gate can bound it."""
    file: Annotated[ResolvedPath, WrapValidator(_keep_uri)] | None = None
    """A saved model, which is judged as it is and never fitted again. It may be a native file of LightGBM, XGBoost or
    CatBoost, a skops file, or an MLflow model's folder or URI. With `trust`, it may be a joblib or pickle file."""
    classes: Annotated[tuple[Label, ...], Field(min_length=2, max_length=limits.MAX_CLASSES)] | None = None
    """The target's label for each of a trained model's outputs, in order, where the model knows them only by number."""
    transform: str | None = None
    """An expression in `prediction` and the table's columns that is applied to the output, such as
    `exp(prediction)`."""
    depends: Annotated[
        tuple[ResolvedPath, ...], BeforeValidator(wrap_in_list, json_schema_input_type=str | list[str])
    ] = ()
    """The files and folders that the model's code reads. A change in one refits the model."""
    trust: bool = False
    """Whether to allow a joblib or pickle file, which runs code when it is loaded."""
    trusted_types: Names = ()
    """The types in a skops file that you vouch for. The error message lists those that need it."""
    rule: str | None = None
    """An expression that gives the rows to flag, such as `amount > 300`, or the predicted number."""
    features: Names | None = None
    """The columns that this model sees, in place of the study's features."""
    reversed: bool = False
    """Whether a low score means a positive, as on a scorecard. The model then acts at `threshold` or below, and its
    thresholds and grades stay on its own scale. An outlier detector is reversed by default."""
    threshold: StrictFloat | None = None
    """A fixed score at or above which to act, such as 0.3. By default the threshold is chosen by cost."""
    band: tuple[StrictFloat, StrictFloat] | None = None
    """Two fixed thresholds, the lower first, such as `[0.2, 0.5]`. A person reviews the rows that score between them,
    which needs `costs.review`."""
    fallback: str | None = None
    """The id of the baseline, built-in or your own, that decides the rows on which this option gives no answer. That
    baseline may have a fallback too, which makes a cascade. Without a fallback, those rows are dropped for every
    option. See docs/guides/vendors.md."""
    label: Text | None = None
    """Its name in the documents."""
    running_cost: RunningCost | None = None
    """What it costs to run, for each row or in each period. By default it is free."""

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

    @model_validator(mode="after")
    def _check_cost_references(self) -> Self:
        for name, value in self.params.items():
            if isinstance(value, dict) and list(value) == ["from"] and value != FROM_COSTS:
                raise ValueError(f'params.{name}: from is {value["from"]!r}, and it can only be "costs"')
        for name, values in self.search.items():
            if any(map(_is_from_costs, values)):
                raise ValueError(f'search.{name}: {{ from = "costs" }} cannot be searched over. Move it to params')
        return self

    @property
    def params_from_costs(self) -> list[str]:
        """The names of the parameters that are given as `{ from = "costs" }`."""
        return [name for name, value in self.params.items() if _is_from_costs(value)]

    def with_quantile(self, level: float) -> Self:
        """Return the keys with `level` as the value of each of `params_from_costs`."""
        return self.model_copy(update={"params": self.params | dict.fromkeys(self.params_from_costs, level)})

    @property
    def columns(self) -> list[str]:
        """The headers or expressions that `column` names."""
        if isinstance(self.column, dict):
            return list(self.column.values())
        return [self.column] if self.column else []

    @property
    def file_name(self) -> str:
        """The name of the saved model's file or folder, or its URI."""
        if isinstance(self.file, Path):
            return self.file.name
        uri = str(self.file)
        return uri.rstrip("/").rpartition("/")[2] if uri.startswith("file:") else uri

    @property
    def may_be_trained(self) -> bool:
        """Whether the model may have been trained elsewhere, on columns of its own. A class cannot have been."""
        if isinstance(self.estimator, str):
            return not re.split("[.:]", self.estimator)[-1][:1].isupper()
        return self.file is not None or not isinstance(self.estimator, type | None)

    @property
    def fixed_thresholds(self) -> tuple[float, float] | None:
        """The thresholds for a review and for acting, on the model's own scale, if the config fixes them."""
        return self.band if self.threshold is None else (self.threshold, self.threshold)


def _expand_estimator(value: Any) -> Any:
    """Return a bare model or function as the table that it is short for."""
    return {"estimator": value} if _is_model_object(value) else value


ModelOrEstimator = Annotated[ModelKeys, BeforeValidator(_expand_estimator)]
