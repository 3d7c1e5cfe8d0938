"""Making the model that a config's `estimator` names, and readying an untrained one for fitting."""

import inspect
import math
import pkgutil
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from report import limits
from report.config.model import ModelKeys
from report.config.secrets import resolve_references
from report.errors import InputError, suggest_name
from report.models.adapters import adapter_for
from report.models.adapters.base import FunctionAdapter

# A library's message may quote a whole table or estimator, which would bury the remedy.
_MAX_CAUSE_LENGTH = 500
# This stands for a constructor's parameter that `get_params` does not list.
_UNSET = "unset"
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


@contextmanager
def as_input_error(failure: str, remedy: str) -> Iterator[None]:
    """Turn an exception in the block into an `InputError` that gives the failure, its cause and the remedy.

    The user's code may raise anything, and they should hear of it as a fault of their config.
    """
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        cause = " ".join(str(error).split())[:_MAX_CAUSE_LENGTH].rstrip(".")
        raise InputError(f"{failure}: {type(error).__name__}: {cause}{_locate(error)}. {remedy}") from error


def _locate(error: BaseException) -> str:
    """Return the last line of the user's own code that an error passed, as " (rules.py, line 7)", or else nothing."""
    library_folders = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    library_folders.append(Path(__file__).parents[1])
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if file.is_file() and not any(map(file.is_relative_to, library_folders)):
            return f" ({file.name}, line {frame.lineno})"
    return ""


def construct_model(keys: ModelKeys) -> Any:
    """Return the model in `keys.estimator`, in a form that may be changed without touching the user's own object.

    That key holds a model, a function from rows to predictions, a class or a function that returns a model, or the
    import path of any of these.
    """
    source = keys.estimator
    params = resolve_references(keys.params)
    if isinstance(source, str):
        remedy = "Check its spelling, and that its package is installed or its module is in the config's folder."
        with as_input_error(f"estimator {source!r} cannot be imported", remedy):
            source = pkgutil.resolve_name(source)
    with as_input_error("the estimator cannot be created", "Check params."):
        if _makes_a_model(source, params):
            return _returned_model(source(**params))
        if isinstance(adapter_for(source), FunctionAdapter):
            return partial(source, **params) if params else source
        if not hasattr(source, "get_params"):
            if params or keys.search:
                raise InputError(f"a {type(source).__name__} cannot be fitted here. Remove params and search.")
            return source
        if not params and not keys.search and adapter_for(source).is_trained:
            return deepcopy(source)  # A clone would forget what it has learnt.
        return _untrained_copy(source).set_params(**params)


def _makes_a_model(source: Any, params: dict[str, Any]) -> bool:
    """Return whether this is a class, or a function that `params` leaves no argument for the rows."""
    if inspect.isclass(source):
        return True
    if not (inspect.isroutine(source) or isinstance(source, partial)):
        return False
    with suppress(ValueError):  # Some built-in functions have no signature.
        return not any(
            parameter.kind in _POSITIONAL and parameter.default is parameter.empty and name not in params
            for name, parameter in inspect.signature(source).parameters.items()
        )
    return False


def _returned_model(model: Any) -> Any:
    if callable(model) or any(hasattr(model, method) for method in ("predict", "predict_proba", "decision_function")):
        return model
    raise InputError(
        f"a {type(model).__name__} is not a scikit-learn estimator, and has no method predict. "
        "Name an estimator's class, or a function that returns a model."
    )


def _untrained_copy(estimator: Any) -> Any:
    from sklearn.base import clone

    estimator = deepcopy(estimator)
    _prepare_parts(estimator)
    return clone(estimator)


def _prepare_parts(estimator: Any) -> None:
    """Have the adapter of each untrained model inside the estimator, itself included, ready that model."""
    for part in [estimator, *estimator.get_params(deep=True).values()]:
        if hasattr(part, "fit") and not inspect.isclass(part):
            adapter_for(part).prepare_for_fitting()


def prepare_for_fitting(estimator: Any, keys: ModelKeys, seed: int) -> None:
    """Check an untrained estimator and its search, and put `seed` in every `random_state` that is None."""
    if not all(hasattr(estimator, method) for method in ("fit", "get_params", "set_params")):
        raise InputError(
            f"a {type(estimator).__name__} is not a scikit-learn estimator, so it cannot be fitted here. "
            "Name an estimator's class, or a function that returns an estimator."
        )
    if keys.classes:
        raise InputError("classes is for a model that was trained elsewhere, and this one is fitted here. Remove it.")
    _prepare_parts(estimator)
    # CatBoost lists only the parameters that were set, so the rest come from the constructor's signature.
    params = dict.fromkeys(inspect.signature(type(estimator)).parameters, _UNSET) | estimator.get_params(deep=True)
    _check_search(keys.search, params)
    seeds = {
        name: seed for name, value in params.items() if name.rpartition("__")[2] == "random_state" and value is None
    }
    if seeds:
        estimator.set_params(**seeds)


def _check_search(grid: dict[str, list[Any]], params: dict[str, Any]) -> None:
    """Raise `InputError` if the grid names a parameter that the estimator lacks, or has too many combinations."""
    for name in grid:
        if name not in params:
            raise InputError(f"search: {name!r} is not one of its parameters. {suggest_name(name, params)}")
    n_combinations = math.prod(len(values) for values in grid.values())
    if n_combinations > limits.MAX_SEARCH_POINTS:
        raise InputError(
            f"search has {n_combinations:,} combinations. At most {limits.MAX_SEARCH_POINTS:,} are allowed."
        )
