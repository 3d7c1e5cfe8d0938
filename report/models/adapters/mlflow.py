"""The adapter of MLflow's generic models, and the holder that lets a model's whole folder be pickled."""

import hashlib
import pkgutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from report.models.adapters.base import NUMBER, TEXT, UNDECLARED, Adapter, ColumnSamples, ColumnType

FLAVORS = {"sklearn": "pickled_model", "lightgbm": "data", "xgboost": "data", "catboost": "data"}
"""The MLflow flavors whose library has an adapter, each with the key that names its model's file."""
_NUMERIC_TYPES = ("integer", "long", "float", "double")
_COLUMN_TYPES = {"string": TEXT, **dict.fromkeys(_NUMERIC_TYPES, NUMBER)}
# The threads of a process share its imported modules.
_IMPORTS_LOCK = threading.RLock()


@dataclass(frozen=True, eq=False)
class MlflowModel:
    """The files of an MLflow model that needs its folder, because that holds its code or its artifacts.

    Archived pickles hold this class; see `report.kept`.
    """

    files: dict[str, bytes] = field(repr=False)
    """The content of each file, by its path within the folder."""
    digest: str

    @classmethod
    def from_folder(cls, folder: Path) -> "MlflowModel":
        """Read a model's folder."""
        files = {path: (folder / path).read_bytes() for path in list_model_files(folder)}
        return cls(files, hash_model_folder(folder))

    def load(self) -> Any:
        """Return MLflow's generic model. This runs its code."""
        return _load_once(self).model

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MlflowModel) and other.digest == self.digest


class _LoadedModel:
    """A generic model, with the temporary folder that it may read from and the modules of its `code_paths`."""

    def __init__(self, files: dict[str, bytes]) -> None:
        from mlflow import models, pyfunc

        self._folder = tempfile.TemporaryDirectory(prefix="model-report-mlflow-", ignore_cleanup_errors=True)
        folder = Path(self._folder.name)
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        flavors = models.Model.load(str(folder)).flavors.values()
        self._code_paths = [str(folder / flavor["code"]) for flavor in flavors if flavor.get("code")]
        self._packages = {module.name for module in pkgutil.iter_modules(self._code_paths)}
        # A folder without `__init__.py` can be imported too.
        self._packages |= {entry.name for path in self._code_paths for entry in Path(path).glob("*/")}
        self._modules: dict[str, ModuleType] = {}
        with self.own_modules():
            self.model = pyfunc.load_model(str(folder), suppress_warnings=True)

    @contextmanager
    def own_modules(self) -> Iterator[None]:
        """Put the model's modules in the place of any others of the same names, for the length of the block.

        Two versions of a model usually have the same module names, and Python would give both the first that it loaded.
        """
        with _IMPORTS_LOCK:
            search_path = sys.path
            others = self._take_modules()
            sys.path = [*self._code_paths, *search_path]
            sys.modules.update(self._modules)
            try:
                yield
            finally:
                self._modules = self._take_modules()
                sys.modules.update(others)
                sys.path = search_path

    def _take_modules(self) -> dict[str, ModuleType]:
        """Remove the imported modules that have the names of the model's own, and return them."""
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._packages]
        return {name: sys.modules.pop(name) for name in names}


@lru_cache(maxsize=4)
def _load_once(holder: MlflowModel) -> _LoadedModel:
    return _LoadedModel(holder.files)


def own_modules(model: Any) -> AbstractContextManager[None]:
    """Return the context in which any model must predict. An MLflow model may import its own modules as it does."""
    return _load_once(model).own_modules() if isinstance(model, MlflowModel) else nullcontext()


def is_generic_model(model: Any) -> bool:
    """Return whether this is what `mlflow.pyfunc.load_model` gives."""
    return any(base.__module__.startswith("mlflow.") for base in type(model).__mro__) and hasattr(model, "metadata")


def unwrap_generic_model(model: Any) -> Any:
    """Return the library's own model inside a generic one, which gives only a classifier's labels, or else `model`."""
    has_adapter = is_generic_model(model) and FLAVORS.keys() & model.metadata.flavors.keys()
    return model.get_raw_model() if has_adapter else model


def signature_names(metadata: Any) -> tuple[str, ...] | None:
    """Return the names of the columns in a model's signature, if it has one that names them."""
    names = [column.name for column in _signature_columns(metadata)]
    return tuple(names) if names and all(isinstance(name, str) for name in names) else None


def _signature_columns(metadata: Any) -> list[Any]:
    """Return the columns of a model's signature. There are none if it has no signature, or takes a tensor."""
    schema = metadata.get_input_schema()
    return [] if schema is None or schema.is_tensor_spec() else list(schema.inputs)


def list_model_files(folder: Path) -> list[str]:
    """Return the paths within a model's folder, without the bytecode that loading the model leaves there."""
    files = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
    return sorted(file.as_posix() for file in files if "__pycache__" not in file.parts)


def hash_model_folder(folder: Path) -> str:
    """Return a SHA-256 of the names and the contents of a model's files."""
    digest = hashlib.sha256()
    for path in list_model_files(folder):
        with (folder / path).open("rb") as stream:
            digest.update(f"{path} {hashlib.file_digest(stream, 'sha256').hexdigest()}\n".encode())
    return digest.hexdigest()


class PyfuncAdapter(Adapter):
    """MLflow's generic model. Its signature, if it has one, names its columns and their types, and is enforced."""

    takes_any_frame = False

    @property
    def _columns(self) -> list[Any]:
        return _signature_columns(self.model.metadata)

    @property
    def column_names(self) -> tuple[str, ...] | None:
        return signature_names(self.model.metadata)

    @property
    def n_columns(self) -> int | None:
        return len(self._columns) or None

    def column_types(self, samples: ColumnSamples) -> list[ColumnType]:
        if not self._columns:
            return super().column_types(samples)
        return [_COLUMN_TYPES.get(_type_name(column), UNDECLARED) for column in self._columns]

    def prepare_frame(self, frame: pd.DataFrame) -> Any:
        """Return the frame with the signature's types. MLflow refuses even whole numbers in place of floats."""
        schema = self.model.metadata.get_input_schema()
        if schema is not None and schema.is_tensor_spec() and not schema.has_input_names():
            return frame.to_numpy(schema.numpy_types()[0])
        frame = frame.copy(deep=False)
        for position, column in enumerate(self._columns):
            frame.isetitem(position, _with_type(frame.iloc[:, position], column).array)
        return frame


def _type_name(column: Any) -> str:
    return str(getattr(column.type, "name", ""))


def _with_type(values: "pd.Series[Any]", column: Any) -> "pd.Series[Any]":
    """Return the values in the type of a signature's column, unless that would change them."""
    type_name = _type_name(column)
    if type_name == "string":
        return values.astype(object).map(str, na_action="ignore")
    if type_name == "datetime":
        return values.astype("datetime64[ns]") if values.dtype.kind == "M" else values
    if type_name in ("integer", "long") and column.required and values.isna().any():
        raise ValueError(f"its signature takes only whole numbers in {column.name!r}, which has missing values here")
    if type_name in ("float", "double") or (type_name in _NUMERIC_TYPES and (values % 1 == 0).all()):
        return values.astype(column.type.to_numpy())
    return values
