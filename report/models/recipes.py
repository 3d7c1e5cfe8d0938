"""Turning the models of a config into recipes, which any worker can fit or run."""

import hashlib
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from report.config.model import ModelKeys
from report.config.source import Source
from report.config.study import StudyKeys
from report.data.spelling import tidy_text
from report.errors import InputError, Problems
from report.models import dependencies
from report.models.adapters import adapter_for
from report.models.adapters.base import Adapter
from report.models.adapters.scikit_learn import min_rows_for_threads
from report.models.constructing import as_input_error, construct_model, prepare_for_fitting
from report.models.pickling import find_nested_objects, pickle_and_list_modules, pickle_with_local_code
from report.models.saved import describe_version_clash, load_saved_model
from report.portability import relative_if_possible
from report.predictions import Output
from report.results.assumptions import Loss


@dataclass(frozen=True)
class Recipe:
    """An estimator or a saved model, with all that is needed to fit it and to read its output.

    `make_recipes` fills in what the config and the model say, and `matching.py` what depends on the table. Archived
    pickles hold these attributes, so their names must stay, and a new one needs a plain default; see `report.kept`.
    """

    key: str
    """The model's key in the config, which its error messages start with."""
    pickled: bytes = field(repr=False)
    """The estimator, together with the user's own code for it."""
    identity: str
    """A hash of the estimator, its parameters, its code and its libraries' versions."""
    output: Output
    """The type of what the model itself gives. `final_output` allows for `transform` and `reversed`."""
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
    """The columns that a saved model needs, if it remembers their names."""
    saved_under: str | None = None
    """The version of scikit-learn that saved the model, if that is not the installed one."""
    notes: tuple[str, ...] = ()
    """Phrases that tell the user how the model's parameters, inputs and output are understood."""
    depends: dict[str, str] = field(default_factory=dict, repr=False)
    """The hashes of its code, its files and the libraries, under the keys that `dependencies.py` defines."""
    loss: Loss | None = None
    """The study's loss, by which a search scores its candidates."""
    min_rows_for_threads: int | None = None
    """From this many rows on its fits gain from threads. None if they never do, or if threads may change the result."""
    quantile: float | None = None
    """The level that its parameters took from the study's costs, if any did. A search then scores by that quantile."""
    file_hash: str | None = None
    """The SHA-256 of the file or folder that the model was loaded from."""

    # The input of a saved model

    n_columns: int | None = None
    """The number of columns that it was trained on, if it remembers that."""
    takes_whole_rows: bool = False
    """Whether it gets every column but the target, and not only the features."""
    frame_library: Literal["pandas", "polars", "numpy"] = "pandas"
    """The type of table that it gets."""
    frame_columns: dict[str, tuple[Any, Any]] | None = None
    """The label and any Polars type that each column had in the frame that the user passed, by its header."""

    # The output

    method: str | None = None
    """What to ask the model's adapter for. None stands for the usual method for `output`."""
    declares_output: bool = True
    """Whether `output` is known. Otherwise it is a placeholder, until the model's values have been seen."""
    output_classes: tuple[str, ...] | None = None
    """The study's label for each of a saved model's outputs, in order. None means that the model has those labels."""
    assumes_class_order: bool = False
    """Whether `output_classes` is an assumption, which neither the model nor the config confirms."""
    transform: str | None = None
    """An expression in `prediction` that is applied to the output."""
    transform_columns: tuple[tuple[str, str], ...] = ()
    """Each other name in `transform`, with the header that it means."""
    hidden_columns: tuple[str, ...] = ()
    """The columns that only `transform` reads, and that the model does not get."""
    transformed_output: Output | None = None
    """The type of the output after `transform`."""
    reversed: bool = False
    """Whether the output is negated, because a low score means a positive."""
    threshold: float | None = None
    """The score of the positive class from which the model itself acts, where that is its policy."""

    def gains_from_threads(self, n_rows: int) -> bool:
        """Return whether its fits on a table of this size should use every core."""
        return self.min_rows_for_threads is not None and n_rows >= self.min_rows_for_threads

    @property
    def final_output(self) -> Output:
        """The type of the output as the predictions table stores it."""
        return "score" if self.reversed else self.transformed_output or self.output

    @property
    def takes_columns_by_position(self) -> bool:
        """Whether this is a saved model that knows how many columns it takes, but not their names."""
        return self.asks_for is None and self.n_columns is not None


def make_recipes(
    study_config: StudyKeys,
    classes: tuple[str, ...],
    folder: Path,
    seed: int,
    problems: Problems,
    *,
    by_arm: bool = False,
    quantile: float | None = None,
) -> dict[str, Recipe]:
    """Return the recipe of each option that is an estimator or a file. Faulty ones go to `problems` instead.

    `folder` is that of the config. `by_arm` says that an estimator will be fitted once for each arm of an experiment.
    `quantile` is the level that the study's costs imply, where they imply one.
    """
    recipe_by_name = {}
    for name, model in study_config.options.items():
        if model.estimator is None and model.file is None:
            continue
        key = study_config.option_key(name)
        with problems.collect(f"{key}: "):
            keys = _with_cost_quantile(model, quantile)
            recipe = _make_recipe(key, keys, study_config.data, classes, folder, seed, by_arm=by_arm)
            if model.params_from_costs:
                note = f"gets {', '.join(model.params_from_costs)} = {quantile}, the quantile that the costs imply"
                recipe = replace(recipe, quantile=quantile, notes=(*recipe.notes, note))
            recipe_by_name[name] = replace(recipe, loss=study_config.scoring_loss if model.search else None)
    return recipe_by_name


def _with_cost_quantile(keys: ModelKeys, quantile: float | None) -> ModelKeys:
    """Return the keys with the quantile in place of each `{ from = "costs" }`."""
    if not keys.params_from_costs:
        return keys
    if quantile is None:
        raise InputError(
            f'params.{keys.params_from_costs[0]}: {{ from = "costs" }} stands for a quantile, which only the costs of '
            "a regression or a forecast imply. Write a number."
        )
    return keys.with_quantile(quantile)


def _make_recipe(
    key: str, keys: ModelKeys, source: Source, classes: tuple[str, ...], folder: Path, seed: int, *, by_arm: bool
) -> Recipe:
    for path in keys.depends:
        if not path.exists():
            raise InputError(f"depends: {path} does not exist. Paths are relative to the config file.")
    saved = load_saved_model(keys, classifies=bool(classes)) if keys.file else None
    model = saved.model if saved else construct_model(keys)
    adapter = adapter_for(model)
    is_saved = saved is not None or (not keys.search and adapter.is_trained)
    if not is_saved:
        prepare_for_fitting(model, keys, seed)
    if by_arm:
        classes = _classes_for_effects(model, classes, is_saved=is_saved)

    file_hash = saved.sha256 if saved else None
    failure = ("the model cannot be sent to a worker process", "Use a model that can be pickled.")
    if saved and saved.saved_under:
        failure = ("the model cannot be used", describe_version_clash(saved.saved_under))
    with as_input_error(*failure):
        if len(classes) > 2 and hasattr(model, "get_params"):
            _use_one_margin_per_class(model)
        identity, dependency_hashes = _fingerprint(model, keys, file_hash, folder)
        pickled = pickle_with_local_code(model, folder, identity)
        # The values of the grid may be instances of the user's classes, which a worker cannot import either.
        search = pickle.loads(pickle_with_local_code(keys.search, folder, identity))

    method, output = adapter.prediction(classifies=bool(classes))
    preprocess = not is_saved and (
        keys.preprocess if keys.preprocess is not None else not adapter.has_own_preprocessing
    )
    recipe = Recipe(
        key=key,
        pickled=pickled,
        identity=identity,
        depends=dependency_hashes,
        file_hash=file_hash,
        saved_under=saved.saved_under if saved else None,
        classes=classes,
        fitted=is_saved,
        preprocess=preprocess,
        min_rows_for_threads=None if is_saved or search else min_rows_for_threads(model),
        search=search,
        seed=seed,
        asks_for=None,
        method=method,
        output=output or "probability",
        declares_output=output is not None,
        transform=keys.transform,
        reversed=keys.reversed if "reversed" in keys.model_fields_set else adapter.scores_run_downwards,
    )
    if is_saved:
        return _with_declared_inputs(recipe, adapter, source, saved.signature_names if saved else None)
    return replace(recipe, notes=tuple(_describe_estimator(model, keys, recipe)))


def _with_declared_inputs(
    recipe: Recipe, adapter: Adapter, source: Source, signature_names: tuple[str, ...] | None
) -> Recipe:
    """Return a saved model's recipe with the columns that the model asks for, and the type of table that it gets."""
    names = adapter.column_names or signature_names
    library = source.frame_type.library
    if names is not None and library == "numpy":  # An array's columns stand in for all of them, in order.
        library = "pandas"
    elif names is not None:
        unused_columns = adapter.unused_columns
        names = tuple(name for name in names if name not in unused_columns)

    frame_columns = None
    if source.frame is not None:
        polars_types = source.frame_type.polars_types
        frame_columns = {tidy_text(str(label)): (label, polars_types.get(label)) for label in source.frame.columns}
    return replace(
        recipe,
        asks_for=names,
        n_columns=adapter.n_columns,
        takes_whole_rows=adapter.takes_whole_rows,
        frame_library=library if adapter.takes_any_frame or library == "numpy" else "pandas",
        frame_columns=frame_columns,
        notes=tuple(adapter.notes()),
    )


def _use_one_margin_per_class(estimator: Any) -> None:
    """Switch every SVC inside the estimator to one-versus-rest margins.

    A margin for each pair of classes says nothing of one class, and the switch changes no prediction.
    """
    for classifier in find_nested_objects(estimator, "decision_function_shape"):
        classifier.decision_function_shape = "ovr"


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


def _describe_estimator(estimator: Any, keys: ModelKeys, recipe: Recipe) -> Iterator[str]:
    """Yield the notes on a model that is fitted here: its preprocessing, and each class's prior or weight."""
    from report.models.preprocess import per_class_params

    if keys.preprocess is None and not recipe.preprocess:
        yield "picks or encodes its own columns, so it gets them without the default preprocessing"
    if not recipe.classes:
        return
    searched_params = [{name: value} for name, values in keys.search.items() for value in values]
    for params in (estimator.get_params(deep=True), *searched_params):
        for name, value_by_code in per_class_params(params, recipe.classes):
            assignments = [f"{value} for {recipe.classes[code]!r}" for code, value in value_by_code.items()]
            yield f"takes {name} as {', '.join(assignments)}"


def _fingerprint(estimator: Any, model: ModelKeys, file_hash: str | None, folder: Path) -> tuple[str, dict[str, str]]:
    """Return a hash of everything but the data that decides the model's output, and the hash of each dependency."""
    pickled, modules = pickle_and_list_modules((estimator, model.search))
    # A function that made the estimator is not in the pickle, so its module is added.
    import_path = model.estimator if isinstance(model.estimator, str) else getattr(model.estimator, "__module__", "")
    estimator_params = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}

    keys = {"packages"}
    keys |= {f"file:{relative_if_possible(path, folder).as_posix()}" for path in model.depends}
    keys |= dependencies.module_keys([*modules, import_path.partition(":")[0]], folder)
    keys |= dependencies.file_keys([model.params, model.search, estimator_params], folder)
    dependency_hashes = dependencies.hash_dependencies(keys, folder)

    digest = hashlib.sha256(file_hash.encode() if file_hash else pickled)
    digest.update(repr(dependency_hashes).encode())
    return digest.hexdigest(), dependency_hashes
