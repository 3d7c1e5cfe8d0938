"""The keys of a study's extensions, which are the user's own metrics, checks and exhibits."""

import re
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from report import limits
from report.config.base import Keys


def _check_function(value: Any) -> Any:
    if callable(value) or (isinstance(value, str) and value):
        return value
    raise ValueError('give a function, or its import path such as "my_module.my_function"')


def _check_name(name: str) -> str:
    # A point would be taken for a step in the dotted key of a gate.
    if not name.isprintable() or not re.fullmatch(r"[^.]{1,100}", name) or name != name.strip():
        raise ValueError("a name can have up to 100 characters, with no point and no space at either end")
    return name


_Name = Annotated[str, AfterValidator(_check_name)]


def unwrap_partial(function: Any) -> Any:
    """Return the function inside any number of `functools.partial`."""
    while isinstance(function, partial):
        function = function.func
    return function


class FunctionKeys(Keys):
    """A function of your own. Its import path alone is short for this table."""

    function: Annotated[Any, PlainValidator(_check_function, json_schema_input_type=str)]
    """The function's import path, such as "my_module.my_function". Modules beside the config are found. In Python it
    may be the function itself."""

    @property
    def module(self) -> str:
        """The name of the module that defines the function, or an import path that starts with that name."""
        if isinstance(self.function, str):
            return self.function.partition(":")[0]
        return getattr(unwrap_partial(self.function), "__module__", None) or ""

    @property
    def function_name(self) -> str:
        """The function's name without its module. It is empty for a lambda."""
        if isinstance(self.function, str):
            return re.split("[.:]", self.function)[-1]
        function = self.function if hasattr(self.function, "__name__") else unwrap_partial(self.function)
        name = str(getattr(function, "__name__", type(function).__name__))
        return "" if name == "<lambda>" else name


class MetricKeys(FunctionKeys):
    """A metric of your own, with scikit-learn's signature. Its import path alone is short for this table."""

    needs: Literal["scores", "decisions"] | None = None
    """What the function gets beside the true values. By default it gets scores if its second parameter has a name such
    as `y_score`, and decisions otherwise."""


class CheckKeys(FunctionKeys):
    """A check of your own on the test rows. Its import path alone is short for this table."""

    name: _Name | None = None
    """The code of its finding, for `accept` and for gates. By default it is the function's name."""


def _expand_function(value: Any) -> Any:
    """Return a bare function or import path as the table that it is short for."""
    return value if isinstance(value, dict | FunctionKeys) else {"function": value}


def _wrap_lone_function(value: Any) -> Any:
    """Return a lone function, import path or table of keys as a list of one."""
    is_table = isinstance(value, dict) and "function" in value
    return [value] if is_table or isinstance(value, str) or callable(value) else value


_Metric = Annotated[MetricKeys, BeforeValidator(_expand_function, json_schema_input_type=str | MetricKeys)]
_Check = Annotated[CheckKeys, BeforeValidator(_expand_function, json_schema_input_type=str | CheckKeys)]
_Exhibit = Annotated[FunctionKeys, BeforeValidator(_expand_function, json_schema_input_type=str | FunctionKeys)]

OwnMetrics = Annotated[dict[_Name, _Metric], Field(max_length=limits.MAX_EXTENSIONS)]
OwnChecks = Annotated[
    list[_Check],
    Field(max_length=limits.MAX_EXTENSIONS),
    BeforeValidator(_wrap_lone_function, json_schema_input_type=str | list[_Check]),
]
OwnExhibits = Annotated[
    list[_Exhibit],
    Field(max_length=limits.MAX_EXTENSIONS),
    BeforeValidator(_wrap_lone_function, json_schema_input_type=str | list[_Exhibit]),
]
