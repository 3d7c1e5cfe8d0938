"""Turning the models of a config into recipes, which any worker can fit or run."""

import copy
import hashlib
import inspect
import math
import os
import pickle
import pkgutil
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from report import limits
from report.config.model import ModelKeys
from report.config.secrets import resolve_references
from report.config.study import StudyKeys
from report.errors import InputError, Problems, quote_names, suggest_name
from report.models import dependencies
from report.models.pickling import find_nested_objects, pickle_and_list_modules, pickle_with_local_code
from report.models.saved import load_saved_model
from report.predictions import Output
from report.results.assumptions import Loss

# A library's message may quote a whole table or estimator, which would bury the remedy.
_MAX_CAUSE_LENGTH = 500
# This stands for a constructor's parameter that `get_params` does not list.
_UNSET = "unset"


@dataclass(frozen=True)
class Recipe:
    """An estimator or a saved model, with all that is needed to fit it and to read its output.

    Archived pickles hold these attributes, so their names must stay; see `report.kept`.
    """

    key: str
    """The model's key in the config, which its error messages start with."""
    pickled: bytes = field(repr=False)
    """The estimator, together with the user's own code for it."""
    identity: str
    """A hash of the estimator, its parameters, its code and its libraries' versions."""
    output: Output
    classes: tuple[str, ...]
    """The study's class labels, or none if the model predicts a number."""
    fitted: bool
    """Whether this is a saved model: one that was trained elsewhere, and is judged as it is."""
    preprocess: bool
    """Whether the default preprocessing is put before the estimator."""
    search: dict[str, list[Any]]
    """The grid of hyperparameters to search, if any."""
    seed: int
    asks_for: tuple[str, ...] | None
    """The columns that a saved model was trained on, if it remembers them."""
    saved_under: str | None = None
    """The version of scikit-learn that saved the model, if that is not the installed one."""
    notes: tuple[str, ...] = ()
    """Phrases that tell the user how the model's parameters and output are understood."""
    depends: dict[str, str] = field(default_factory=dict, repr=False)
    """The hashes of its code, its files and the libraries, under the keys that `dependencies.py` defines."""
    loss: Loss | None = None
    """The study's loss, by which a search scores its candidates."""
    output_classes: tuple[str, ...] | None = None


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
        raise InputError(f"{failure}: {type(error).__name__}: {cause}. {remedy}") from error


def make_recipes(
    study_config: StudyKeys,
    classes: tuple[str, ...],
    folder: Path,
    seed: int,
    problems: Problems,
    *,
    by_arm: bool = False,
) -> dict[str, Recipe]:
    """Return the recipe of each option that is an estimator or a file. Faulty ones go to `problems` instead.

    `folder` is that of the config. `by_arm` says that an estimator will be fitted once for each arm of an experiment.
    """
    recipe_by_name = {}
    for name, model in study_config.options.items():
        if model.estimator is None and model.file is None:
            continue
        key = study_config.option_key(name)
        with problems.collect(f"{key}: "):
            recipe = _make_recipe(key, model, classes, folder, seed, by_arm=by_arm)
            recipe_by_name[name] = replace(recipe, loss=study_config.scoring_loss if model.search else None)
    return recipe_by_name


def _make_recipe(
    key: str, model: ModelKeys, classes: tuple[str, ...], folder: Path, seed: int, *, by_arm: bool
) -> Recipe:
    estimator, saved_under = _load_or_construct(model, classifies=bool(classes))
    is_saved = model.file is not None or (not model.search and _is_trained(estimator))
    if by_arm:
        classes = _classes_for_effects(estimator, classes, is_saved=is_saved)
    if not is_saved:
        estimator = _prepare_for_fitting(estimator, model, seed)
    with as_input_error("the estimator cannot be sent to a worker process", "Use an estimator that can be pickled."):
        if len(classes) > 2:
            _use_one_margin_per_class(estimator)
        identity, dependency_hashes = _fingerprint(estimator, model, folder)
        pickled = pickle_with_local_code(estimator, folder, identity)
        # The values of the grid may be instances of the user's classes, which a worker cannot import either.
        search = pickle.loads(pickle_with_local_code(model.search, folder, identity))
    output = _output_type(estimator, classes)
    return Recipe(
        key=key,
        pickled=pickled,
        identity=identity,
        depends=dependency_hashes,
        output=output,
        classes=classes,
        fitted=is_saved,
        preprocess=model.preprocess and not is_saved,
        search=search,
        seed=seed,
        saved_under=saved_under,
        asks_for=_training_feature_names(estimator) if is_saved else None,
        notes=tuple(_describe_classifier(estimator, model, classes, output, is_saved=is_saved)) if classes else (),
    )


# Making the estimator


def _load_or_construct(model: ModelKeys, *, classifies: bool) -> tuple[Any, str | None]:
    """Return the model's estimator, and the version of scikit-learn that saved it if that is not the installed one."""
    import sklearn.base  # noqa: F401  # Imported under `catch_warnings`, it would lose the filters that it installs.

    for path in model.depends:
        if not path.exists():
            raise InputError(f"depends: {path} does not exist. Paths are relative to the config file.")
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        estimator = load_saved_model(model, classifies=classifies) if model.file else _construct_estimator(model)
    for warning in caught_warnings:
        if version := getattr(warning.message, "original_sklearn_version", None):
            return estimator, version
    return estimator, None


def _construct_estimator(model: ModelKeys) -> Any:
    """Return a new estimator from `model.estimator`: an instance, a class, a function, or the import path of one."""
    from sklearn.base import clone

    source = model.estimator
    params = resolve_references(model.params)
    if isinstance(source, str):
        remedy = "Check its spelling, and that its package is installed or its module is in the config's folder."
        with as_input_error(f"estimator {source!r} cannot be imported", remedy):
            source = pkgutil.resolve_name(source)
    with as_input_error("the estimator cannot be created", "Check params."):
        is_instance = hasattr(source, "fit") and not inspect.isclass(source)
        if not is_instance:
            return source(**params)
        if model.params:
            return clone(source).set_params(**params)
        if not model.search and _is_trained(source):
            return copy.deepcopy(source)  # A clone would forget what it has learnt.
        return clone(source)


def _prepare_for_fitting(estimator: Any, model: ModelKeys, seed: int) -> Any:
    """Check an unfitted estimator and its search, and return it with `seed` in every `random_state` that is None."""
    if not all(hasattr(estimator, method) for method in ("fit", "get_params", "set_params")):
        raise InputError(
            f"a {type(estimator).__name__} is not a scikit-learn estimator. "
            "Name an estimator's class, or a function that returns an estimator."
        )
    listed_params = estimator.get_params(deep=True)
    # CatBoost lists only the parameters that were set, so the rest come from the constructor's signature.
    params = dict.fromkeys(inspect.signature(type(estimator)).parameters, _UNSET) | listed_params
    _check_search(model.search, params)
    changes: dict[str, Any] = {
        name: seed for name, value in params.items() if name.rpartition("__")[2] == "random_state" and value is None
    }
    changes |= _quiet_catboost_params(params)
    return estimator.set_params(**changes) if changes else estimator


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


def _quiet_catboost_params(params: dict[str, Any]) -> dict[str, bool]:
    """Return the parameters that stop CatBoost from printing, and from leaving its logs in the working folder.

    The user's own settings are respected, and other estimators need no such parameters.
    """
    if params.get("allow_writing_files") != _UNSET:
        return {}
    changes = {"allow_writing_files": False}
    if all(params.get(name, _UNSET) == _UNSET for name in ("verbose", "silent", "logging_level")):
        changes["verbose"] = False
    return changes


def _use_one_margin_per_class(estimator: Any) -> None:
    """Switch every SVC inside the estimator to one-versus-rest margins.

    A margin for each pair of classes says nothing of one class, and the switch changes no prediction.
    """
    for classifier in find_nested_objects(estimator, "decision_function_shape"):
        classifier.decision_function_shape = "ovr"


# Inspecting the estimator


def is_lightgbm_booster(estimator: Any) -> bool:
    """Return whether this is a LightGBM `Booster`. Its `predict` takes columns by position, and gives probabilities."""
    return callable(getattr(estimator, "feature_name", None))


def _is_trained(estimator: Any) -> bool:
    """Return whether the estimator is frozen, or has learnt something that a fresh clone lacks."""
    from sklearn.base import clone
    from sklearn.frozen import FrozenEstimator

    if isinstance(estimator, FrozenEstimator):
        return True
    if not _passes_as_fitted(estimator):
        return False
    # A stateless estimator passes as fitted from the start, and so does its clone.
    return not (hasattr(estimator, "get_params") and _passes_as_fitted(clone(estimator)))


def _passes_as_fitted(estimator: Any) -> bool:
    from sklearn.utils.validation import check_is_fitted

    with suppress(AttributeError, TypeError, ValueError):
        check_is_fitted(estimator)
        return True
    return False


def _classes_for_effects(estimator: Any, classes: tuple[str, ...], *, is_saved: bool) -> tuple[str, ...]:
    """Return the classes that an experiment's estimator predicts, and refuse a classifier without probabilities.

    A regressor predicts none, even for an outcome of two classes: only each arm's mean matters, which is a number.
    """
    from sklearn.base import is_regressor

    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        return ()
    if classes and not is_saved and not hasattr(estimator, "predict_proba"):
        raise InputError(
            "estimating a treatment effect needs predict_proba, which this classifier lacks. "
            "Name another classifier, or a regressor."
        )
    return classes


def _output_type(estimator: Any, classes: tuple[str, ...]) -> Output:
    """Return the most informative output that the estimator offers, and refuse one that does not suit the study."""
    from sklearn.base import is_classifier, is_regressor

    name = type(estimator).__name__
    if classes and is_lightgbm_booster(estimator):
        return "probability"
    if hasattr(estimator, "__sklearn_tags__"):
        if classes and is_regressor(estimator):
            raise InputError(f"{name} predicts numbers, and this study needs a classifier. Name one, or change kind.")
        if not classes and is_classifier(estimator):
            raise InputError(f"{name} predicts classes, and this study needs a regressor. Name one, or change kind.")
    output_by_method: dict[str, Output]
    if classes:
        output_by_method = {"predict_proba": "probability", "decision_function": "score", "predict": "label"}
    else:
        output_by_method = {"predict": "number"}
    for method, output in output_by_method.items():
        if hasattr(estimator, method):
            return output
    raise InputError(
        f"{name} has none of the methods {quote_names(output_by_method)}. Name an estimator that can predict."
    )


def _training_feature_names(estimator: Any) -> tuple[str, ...] | None:
    """Return the names of the columns that a saved model was trained on, or None if it does not remember them."""
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        return _booster_feature_names(estimator)
    # pandas gives this name to a file's row numbers. Our table lacks them, which is harmless if the model drops them.
    row_numbers = "Unnamed: 0"
    drops_row_numbers = bool(_columns_dropped_by_first_step(estimator) & {row_numbers, 0})
    return tuple(str(name) for name in names if not (name == row_numbers and drops_row_numbers))


def _booster_feature_names(estimator: Any) -> tuple[str, ...] | None:
    """Return the feature names of a LightGBM or CatBoost model, or None if it has none."""
    if is_lightgbm_booster(estimator):
        names = estimator.feature_name()
    else:
        names = getattr(estimator, "feature_names_", None) or ()
    # A model that was trained on an array has mere numbers for names.
    if all(re.fullmatch(r"(Column_)?\d+", name) for name in names):
        return None
    return tuple(names)


def _columns_dropped_by_first_step(estimator: Any) -> set[str | int]:
    """Return the names or positions of the columns that a leading `ColumnTransformer` drops."""
    first_step = estimator
    while hasattr(first_step, "steps"):
        first_step = first_step.steps[0][1]
    dropped = set()
    for _, transformer, columns in getattr(first_step, "transformers_", ()):
        if transformer == "drop" and isinstance(columns, list):
            dropped.update(columns)
    return dropped


def _describe_classifier(
    estimator: Any, model: ModelKeys, classes: tuple[str, ...], output: Output, *, is_saved: bool
) -> Iterator[str]:
    """Yield the notes on which class gets which prior or weight, and on a lack of probabilities."""
    from report.models.preprocess import per_class_params

    if not is_saved:
        searched_params = [{name: value} for name, values in model.search.items() for value in values]
        for params in (estimator.get_params(deep=True), *searched_params):
            for name, value_by_code in per_class_params(params, classes):
                assignments = [f"{value} for {classes[code]!r}" for code, value in value_by_code.items()]
                yield f"takes {name} as {', '.join(assignments)}"
    if output == "score":
        multiclass_remark = ", so the class that it predicts is used as it is" if len(classes) > 2 else ""
        yield f"gives raw scores and no probabilities{multiclass_remark}"


def _fingerprint(estimator: Any, model: ModelKeys, folder: Path) -> tuple[str, dict[str, str]]:
    """Return a hash of everything but the data that decides the model's output, and the hash of each dependency."""
    pickled, modules = pickle_and_list_modules((estimator, model.search))
    # A function that made the estimator is not in the pickle, so its module is added.
    import_path = model.estimator if isinstance(model.estimator, str) else getattr(model.estimator, "__module__", "")
    estimator_params = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}

    keys = {"packages"}
    keys |= {f"file:{os.path.relpath(path, folder)}" for path in model.depends}
    keys |= dependencies.module_keys([*modules, import_path.partition(":")[0]], folder)
    keys |= dependencies.file_keys([model.params, model.search, estimator_params], folder)
    dependency_hashes = dependencies.hash_dependencies(keys, folder)

    digest = hashlib.sha256(model.file.read_bytes() if model.file else pickled)
    digest.update(repr(dependency_hashes).encode())
    return digest.hexdigest(), dependency_hashes
