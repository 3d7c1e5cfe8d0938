"""Importing a user's function, and calling it so that whatever goes wrong is reported under its config key."""

import inspect
import pkgutil
import reprlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from report.config.extensions import FunctionKeys
from report.config.study import StudyKeys
from report.console import Progress
from report.errors import InputError, prefix_errors
from report.models.constructing import as_input_error
from report.models.dependencies import hash_dependencies, module_keys
from report.models.fitting import run_seeded, summarise_warnings
from report.models.pickling import pickle_and_list_modules


@dataclass(frozen=True)
class OwnFunction:
    """A user's function, ready to be called."""

    key: str
    """Its dotted key in the config, relative to the study."""
    name: str
    """What messages call it."""
    call: Callable[..., Any]

    @property
    def signature(self) -> inspect.Signature | None:
        """The function's signature, or None for a compiled one that does not tell it."""
        with suppress(ValueError, TypeError):
            return inspect.signature(self.call)
        return None

    def error(self, problem: str) -> InputError:
        """Return an error that names the function. `problem` continues the sentence, and ends with a remedy."""
        return InputError(f"{self.key}: {self.name!r} {problem}")

    def wrong_result(self, result: object, remedy: str) -> InputError:
        """Return the error for a result of the wrong type."""
        if result is None or isinstance(result, str | int | float):
            return self.error(f"returned {reprlib.repr(result)}. {remedy}")
        return self.error(f"returned a value of the type {type(result).__name__}. {remedy}")


@dataclass(frozen=True)
class Caller:
    """Runs the functions of one study reproducibly, and passes their warnings on as notes."""

    seed: int
    progress: Progress

    @contextmanager
    def running(self, function: OwnFunction, remedy: str, *, is_quiet: bool = False) -> Iterator[None]:
        """Run a block that calls the function. An exception in it becomes an `InputError` that names the function."""
        with (
            prefix_errors(function.key),
            as_input_error(f"{function.name!r} raised an error", remedy),
            run_seeded(self.seed) as caught_warnings,
        ):
            if is_quiet:
                warnings.simplefilter("ignore")
            yield
        for warning in summarise_warnings(caught_warnings):
            self.progress.note(f"{function.key}: {function.name!r} gave a warning. {warning}")


def load_function(key: str, keys: FunctionKeys, parameters: tuple[str, ...]) -> OwnFunction:
    """Return the function under a config key, imported if need be. It must take one argument for each parameter."""
    source = keys.function
    if isinstance(source, str):
        remedy = (
            'Write its module too, as in "sklearn.metrics.f1_score", and check that its package is installed or its '
            "module is in the config's folder."
        )
        with as_input_error(f"{key}: {source!r} cannot be imported", remedy):
            source = pkgutil.resolve_name(source)

    function = OwnFunction(key, keys.function_name or "lambda", source)
    if not callable(source):
        raise function.error(f"is a {type(source).__name__}. Name a function.")
    if signature := function.signature:
        try:
            signature.bind(*parameters)
        except TypeError as error:
            raise function.error(
                f"cannot be called as f({', '.join(parameters)}): {error}. "
                "Give it those parameters, and bind any others with functools.partial."
            ) from None
    return function


def hash_extension_code(study_config: StudyKeys, folder: Path) -> dict[str, str]:
    """Return the hashes of the modules and packages that a study's extensions use, as a model's recipe has them."""
    if not study_config.extensions:
        return {}
    modules = set()
    for keys in study_config.extensions:
        modules.add(keys.module)
        with suppress(Exception):  # Pickling can raise anything. A build with such a function is never reused.
            modules |= pickle_and_list_modules(keys.function)[1]
    return hash_dependencies({"packages", *module_keys(modules, folder)}, folder)
