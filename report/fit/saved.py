"""Loading a model that was trained elsewhere."""

from typing import Any

from report.config.model import Model
from report.errors import InputError


def load_saved(model: Model) -> Any:
    file = model.file
    assert file is not None
    if not file.is_file():
        raise InputError(f"file {str(file)!r} does not exist. Paths are relative to the config.")
    try:
        return _skops(model) if file.suffix.lower() == ".skops" else _pickle(model)
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # Unpickling can raise anything.
        raise InputError(
            f"{file.name} cannot be loaded: {type(error).__name__}: {error}. "
            "Save it again with the library versions that are installed here."
        ) from error


def _skops(model: Model) -> Any:
    try:
        from skops import io
    except ImportError:
        raise InputError(
            "a .skops file needs the skops package. Install model-report with its extra `skops`."
        ) from None
    unknown = io.get_untrusted_types(file=model.file)
    if not model.trust and not set(unknown) <= set(model.trusted_types):
        quoted = ", ".join(f'"{name}"' for name in unknown)
        raise InputError(
            f"the file holds types that could run code. If you know them all, write trusted_types = [{quoted}]."
        )
    return io.load(model.file, trusted=unknown)


def _pickle(model: Model) -> Any:
    import joblib

    if not model.trust:
        raise InputError(
            "loading a joblib or pickle file runs whatever code is in it. "
            "Write trust = true if you know where it came from, or save it with skops."
        )
    return joblib.load(model.file)
