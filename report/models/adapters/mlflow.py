"""The adapter of MLflow's generic models, and the holder that lets a model's whole folder be pickled."""

import hashlib
import tempfile
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from report.models.adapters.base import NUMBER, UNDECLARED, Adapter, ColumnSamples, ColumnType

FLAVORS = {"sklearn": "pickled_model", "lightgbm": "data", "xgboost": "data", "catboost": "data"}
"""The MLflow flavors whose library has an adapter, each with the key that names its model's file."""
_NUMERIC_TYPES = ("integer", "long", "float", "double")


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
        """Return the model of a library that has an adapter, or else MLflow's generic model. This runs its code."""
        model, _ = _load_once(self)
        return model

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MlflowModel) and other.digest == self.digest


@lru_cache(maxsize=4)
def _load_once(holder: MlflowModel) -> tuple[Any, "tempfile.TemporaryDirectory[str]"]:
    """Return the loaded model, and the temporary folder that it may read from for as long as it is used."""
    from mlflow import pyfunc

    folder = tempfile.TemporaryDirectory(prefix="model-report-mlflow-")
    for path, content in holder.files.items():
        file = Path(folder.name, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    model = pyfunc.load_model(folder.name, suppress_warnings=True)
    # The generic model of a classifier gives only its labels.
    has_adapter = bool(FLAVORS.keys() & model.metadata.flavors.keys())
    return model.get_raw_model() if has_adapter else model, folder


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
        """The columns of the signature. There are none if the model has no signature, or takes a tensor."""
        schema = self.model.metadata.get_input_schema()
        return [] if schema is None or schema.is_tensor_spec() else list(schema.inputs)

    @property
    def column_names(self) -> tuple[str, ...] | None:
        names = [column.name for column in self._columns]
        return tuple(names) if names and all(isinstance(name, str) for name in names) else None

    @property
    def n_columns(self) -> int | None:
        return len(self._columns) or None

    def column_types(self, samples: ColumnSamples) -> list[ColumnType]:
        if not self._columns:
            return super().column_types(samples)
        return [NUMBER if _type_name(column) in _NUMERIC_TYPES else UNDECLARED for column in self._columns]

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
    if type_name in ("float", "double") or (type_name in _NUMERIC_TYPES and (values % 1 == 0).all()):
        return values.astype(column.type.to_numpy())
    return values
