"""Loading the file of a model that was trained elsewhere."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from report.config.model import ModelKeys
from report.errors import InputError
from report.models.truncation import is_complete_file

# These patterns match how the boosting libraries' own files begin. Such files hold trees and no code.
_FILE_SIGNATURES = {
    "lightgbm": rb"tree\r?\n",
    "xgboost": rb'\{(\s*"|L\x00{7}\x07)learner',
    "catboost": rb'CBM1|\{\s*"(ctr_data|features_info|model_info)"',
}
_SIGNATURE_BYTES = 100


def load_saved_model(model: ModelKeys, *, classifies: bool) -> Any:
    """Return the estimator in `model.file`: a boosting library's own file, a skops file, or a joblib file or pickle.

    `classifies` says whether a boosting library's file is loaded as a classifier or as a regressor.
    """
    file = model.file
    assert file is not None
    if not file.is_file():
        raise InputError(f"file {str(file)!r} does not exist. Paths are relative to the config.")
    try:
        library = _detect_boosting_library(file)
        if library is not None:
            return _load_booster(library, file, classifies=classifies)
        if file.suffix.lower() == ".skops":
            return _load_skops(file, model)
        return _load_pickle(file, model)
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # Unpickling can raise anything.
        raise InputError(
            f"{file.name} cannot be loaded: {type(error).__name__}: {error}. "
            "Save it again with the library versions that are installed here."
        ) from error


def _detect_boosting_library(file: Path) -> str | None:
    """Return the name of the boosting library in whose own format the file is written, if any."""
    with file.open("rb") as stream:
        beginning = stream.read(_SIGNATURE_BYTES)
    for library, signature in _FILE_SIGNATURES.items():
        if re.match(signature, beginning):
            return library
    return None


def _load_skops(file: Path, model: ModelKeys) -> Any:
    """Load a skops file, provided that the config trusts every type in it that skops does not."""
    try:
        from skops import io
    except ImportError:
        raise InputError(
            "a .skops file needs the skops package. Install model-report with its extra `skops`."
        ) from None
    untrusted_types = io.get_untrusted_types(file=file)
    if not model.trust and not set(untrusted_types) <= set(model.trusted_types):
        quoted_types = ", ".join(f'"{name}"' for name in untrusted_types)
        raise InputError(
            "the file holds types that could run code when it is loaded. "
            f"If you trust them all, write trusted_types = [{quoted_types}]."
        )
    return io.load(file, trusted=untrusted_types)


def _load_pickle(file: Path, model: ModelKeys) -> Any:
    """Load a joblib file or a pickle, provided that the config trusts it."""
    import joblib

    if not model.trust:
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
    class_suffix = "Classifier" if classifies else "Regressor"
    if library == "catboost":
        file_format = "json" if content.startswith(b"{") else "cbm"
        estimator = getattr(module, f"CatBoost{class_suffix}")()
        return estimator.load_model(str(file), format=file_format)
    estimator = getattr(module, f"XGB{class_suffix}")(enable_categorical=True)
    estimator.load_model(bytearray(content))  # Given a path, XGBoost would take the format from the file's suffix.
    return estimator
