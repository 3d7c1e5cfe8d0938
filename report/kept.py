"""The pickle of a model that is kept in an archive. It names this module, and no other of the package.

The package's classes and functions are pickled as calls of `part`, so that they can move without breaking an archive.
`part` and the keys of `_PARTS` must therefore never change, and the classes must keep the attributes that archived
pickles hold.
"""

import io
from typing import Any

import cloudpickle

from report.models.adapters.mlflow import MlflowModel
from report.models.deployable import WholeModel
from report.models.inputs import Feature
from report.models.predicting import ByArm
from report.models.preprocess import Coded, SeededTargetEncoder, as_numbers, as_texts
from report.models.recipes import Recipe
from report.models.weights import WeightRouter
from report.results import ParseSettings

_PARTS = {
    "WholeModel": WholeModel,
    "Feature": Feature,
    "Recipe": Recipe,
    "Reading": ParseSettings,
    "Coded": Coded,
    "ByArm": ByArm,
    "MlflowModel": MlflowModel,
    "WeightRouter": WeightRouter,
    "SeededTargetEncoder": SeededTargetEncoder,
    "as_numbers": as_numbers,
    "as_texts": as_texts,
}
_NAMES_BY_ID = {id(definition): name for name, definition in _PARTS.items()}


def part(name: str) -> Any:
    """Return the class or function that archived pickles know by this name."""
    return _PARTS[name]


class _ArchivePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that writes each member of `_PARTS` as a call of `part`, in place of its import path."""

    def reducer_override(self, obj: Any) -> Any:
        if id(obj) in _NAMES_BY_ID:
            return part, (_NAMES_BY_ID[id(obj)],)
        return super().reducer_override(obj)


def pickle_model(model: WholeModel) -> bytes:
    """Return the model as a pickle that later versions of the package can load."""
    buffer = io.BytesIO()
    _ArchivePickler(buffer).dump(model)
    return buffer.getvalue()
