"""Loading a model that was trained elsewhere: from its file, or from an MLflow model's folder or URI."""

import hashlib
import json
import re
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from report.config.model import ModelKeys
from report.errors import InputError
from report.models.adapters.mlflow import FLAVORS, MlflowModel, hash_model_folder, signature_names
from report.models.truncation import is_complete_file

# These patterns match how the boosting libraries' own files begin. Such files hold trees and no code.
_FILE_SIGNATURES = {
    "lightgbm": rb"tree\r?\n",
    "xgboost": rb'\{(\s*"|L\x00{7}\x07)learner',
    "catboost": rb'CBM1|\{\s*"(ctr_data|features_info|model_info)"',
}
_SIGNATURE_BYTES = 100
# Every pickled estimator has this attribute. A few bytes of the pickle protocol lie between its name and its value.
_PICKLED_SKLEARN_VERSION = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+\.\d+)", re.DOTALL)
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
_MLFLOW_DESCRIPTION = "MLmodel"


class SavedModel(NamedTuple):
    """A model that was loaded."""

    model: Any
    sha256: str
    """The hash of its file or folder."""
    saved_under: str | None
    """The version of scikit-learn that saved it, if that is not the installed one."""
    signature_names: tuple[str, ...] | None
    """The columns that its MLflow signature names, if any."""


def load_saved_model(keys: ModelKeys, *, classifies: bool) -> SavedModel:
    """Return the model in `keys.file`. `classifies` says whether the study is a classification."""
    import sklearn.base  # noqa: F401  # Imported under `catch_warnings`, it would lose the filters that it installs.

    with _local_copy(keys) as path, warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        load = _load_mlflow_folder if path.is_dir() else _load_file
        model = load(path, keys, classifies=classifies)
        sha256 = _hash_path(path)
        names = signature_names(_read_mlflow_description(path)) if path.is_dir() else None
    versions = (getattr(warning.message, "original_sklearn_version", None) for warning in caught_warnings)
    return SavedModel(model, sha256, next(filter(None, versions), None), names)


def hash_saved_model(keys: ModelKeys) -> str:
    """Return the SHA-256 that `load_saved_model` would, without loading the model."""
    with _local_copy(keys) as path:
        return _hash_path(path)


def describe_version_clash(saved_under: str) -> str:
    """Return the remedy for a model that fails under another version of scikit-learn than the one that saved it."""
    return (
        f"It was saved under scikit-learn {saved_under}, and {version('scikit-learn')} is installed here. "
        f"Install scikit-learn=={saved_under} beside model-report, or train and save the model again."
    )


def _hash_path(path: Path) -> str:
    return hash_model_folder(path) if path.is_dir() else hashlib.sha256(path.read_bytes()).hexdigest()


@contextmanager
def _local_copy(keys: ModelKeys) -> Iterator[Path]:
    """Yield the path of the model's file or folder. MLflow downloads a URI into a temporary folder."""
    if isinstance(keys.file, Path):
        if not keys.file.exists():
            raise InputError(f"file {str(keys.file)!r} does not exist. Paths are relative to the config.")
        yield keys.file.parent if keys.file.name == _MLFLOW_DESCRIPTION else keys.file
        return
    artifacts = _import_mlflow("mlflow.artifacts")
    # Windows cannot delete a file that the loaded model keeps open.
    with tempfile.TemporaryDirectory(prefix="model-report-mlflow-", ignore_cleanup_errors=True) as folder:
        try:
            downloaded = artifacts.download_artifacts(keys.file, dst_path=folder)
        except Exception as error:  # Each of MLflow's stores raises errors of its own.
            raise InputError(
                f"MLflow cannot fetch {keys.file_name}: {error}. Check the URI, and MLFLOW_TRACKING_URI."
            ) from error
        yield Path(downloaded)


# Single files


def _load_file(file: Path, keys: ModelKeys, *, classifies: bool) -> Any:
    """Return the model in a boosting library's own file, a skops file, or a joblib file or pickle."""
    try:
        library = _detect_boosting_library(file)
        if library is not None:
            return _load_booster(library, file, classifies=classifies)
        if file.suffix.lower() == ".skops":
            return _load_skops(file, keys)
        return _load_pickle(file, keys)
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # Unpickling can raise anything.
        saved_under = _pickled_sklearn_version(file)
        remedy = "Save it again with the library versions that are installed here."
        if saved_under and saved_under != version("scikit-learn"):
            remedy = describe_version_clash(saved_under)
        raise InputError(f"{file.name} cannot be loaded: {type(error).__name__}: {error}. {remedy}") from error


def _pickled_sklearn_version(file: Path) -> str | None:
    """Return the version of scikit-learn that a pickle names, without loading it, or None if none is found."""
    content = b""
    with suppress(OSError, zlib.error):
        content = file.read_bytes()
        content = zlib.decompressobj(_ZLIB_OR_GZIP).decompress(content)  # joblib may have compressed it.
    match = _PICKLED_SKLEARN_VERSION.search(content)
    return match[1].decode() if match else None


def _detect_boosting_library(file: Path) -> str | None:
    """Return the name of the boosting library in whose own format the file is written, if any."""
    with file.open("rb") as stream:
        beginning = stream.read(_SIGNATURE_BYTES)
    for library, signature in _FILE_SIGNATURES.items():
        if re.match(signature, beginning):
            return library
    return None


def _load_skops(file: Path, keys: ModelKeys) -> Any:
    """Load a skops file, provided that the config trusts every type in it that skops does not."""
    try:
        from skops import io
    except ImportError:
        raise InputError(
            "a .skops file needs the skops package. Install model-report with its extra `skops`."
        ) from None
    untrusted_types = io.get_untrusted_types(file=file)
    if not keys.trust and not set(untrusted_types) <= set(keys.trusted_types):
        quoted_types = ", ".join(f'"{name}"' for name in untrusted_types)
        raise InputError(
            "the file holds types that could run code when it is loaded. "
            f"If you trust them all, write trusted_types = [{quoted_types}]."
        )
    return io.load(file, trusted=untrusted_types)


def _load_pickle(file: Path, keys: ModelKeys) -> Any:
    """Load a joblib file or a pickle, provided that the config trusts it."""
    import joblib

    if not keys.trust:
        raise InputError(
            f"{file.name} is a joblib or pickle file, and loading one runs any code that is in it. "
            "Write trust = true if you trust its source, or save the model with skops."
        )
    return joblib.load(file)


def _load_booster(library: str, file: Path, *, classifies: bool) -> Any:
    """Load a file in the own format of LightGBM, CatBoost or XGBoost."""
    try:
        module = import_module(library)
    except ImportError:
        raise InputError(
            f"{file.name} is a model of {library}, which is not installed. Install that package."
        ) from None
    content = file.read_bytes()
    if not is_complete_file(library, content):
        raise InputError(
            f"{file.name} is a model of {library}, but the file is cut short or damaged. Copy or save it again."
        )
    if library == "lightgbm":
        # It finds each tree by its length in bytes, and aborts if a checkout on Windows has changed the line ends.
        return module.Booster(model_str=content.replace(b"\r\n", b"\n").decode())
    if library == "catboost":
        return _load_catboost(module, file, "json" if content.startswith(b"{") else "cbm")
    return _load_xgboost(module, content, classifies=classifies)


def _load_catboost(catboost: Any, file: Path, file_format: str) -> Any:
    """Load a CatBoost file as the sort of model that it is, since only a regressor undoes a logarithmic link."""
    model = catboost.CatBoost().load_model(str(file), format=file_format)
    is_classifier = len(model.classes_) > 0 or model.get_all_params().get("loss_function") == "CrossEntropy"
    estimator = catboost.CatBoostClassifier() if is_classifier else catboost.CatBoostRegressor()
    return estimator.load_model(str(file), format=file_format)


def _load_xgboost(xgboost: Any, content: bytes, *, classifies: bool) -> Any:
    """Load an XGBoost file as the estimator that saved it or, if a `Booster` did, as the one that suits the study."""
    # Given a path, XGBoost would take the format from the file's suffix.
    booster = xgboost.Booster(model_file=bytearray(content))
    default_type = "classifier" if classifies else "regressor"
    estimator_type = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type") or default_type
    estimator = getattr(xgboost, f"XGB{estimator_type.capitalize()}")(enable_categorical=True)
    estimator.load_model(bytearray(content))
    return estimator


# MLflow


def _import_mlflow(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError("an MLflow model needs MLflow. Install model-report with its extra `mlflow`.") from None


def _read_mlflow_description(folder: Path) -> Any:
    return _import_mlflow("mlflow.models").Model.load(str(folder))


def _load_mlflow_folder(folder: Path, keys: ModelKeys, *, classifies: bool) -> Any:
    """Return the model in an MLflow folder. One that is a single file of a known library is loaded as that file."""
    if not (folder / _MLFLOW_DESCRIPTION).is_file():
        raise InputError(
            f"{keys.file_name} is a folder, but has no file {_MLFLOW_DESCRIPTION}, so it is no MLflow model. "
            "Name the model's own file."
        )
    try:
        flavors = _read_mlflow_description(folder).flavors
        has_code = any(flavor.get("code") for flavor in flavors.values())
        known_files = [flavors[name][file_key] for name, file_key in FLAVORS.items() if name in flavors]
        if known_files and not has_code:
            return _load_file(folder / known_files[0], keys, classifies=classifies)
        if not keys.trust:
            raise InputError(
                f"{keys.file_name} holds code, which runs when it is loaded. "
                "Write trust = true if you trust its source."
            )
        holder = MlflowModel.from_folder(folder)
        holder.load()
        return holder
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # The model's code can raise anything.
        raise InputError(
            f"{keys.file_name} cannot be loaded: {type(error).__name__}: {error}. "
            "Install the versions that its requirements.txt lists."
        ) from error
