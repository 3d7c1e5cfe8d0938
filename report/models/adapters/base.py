"""The interface of an adapter, and the adapters of models that declare little: plain objects and functions."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import pandas as pd

from report.errors import InputError, quote_names
from report.predictions import Output

_CLASSIFIER_METHODS: dict[str, Output | None] = {
    "predict_proba": "probability",
    "decision_function": "score",
    "predict": None,
}


@dataclass(frozen=True)
class ColumnType:
    """What a trained model declares of one of its input columns."""

    kind: Literal["undeclared", "number", "text", "label", "category"] = "undeclared"
    """A `text` stays one even where it looks like a number. A `label` is any value that an encoder looks up, and a
    `category` must have pandas' categorical type as well."""
    known_values: tuple[Any, ...] = ()
    """The categories that the model was trained on, and any value that it takes for a missing one."""
    refuses_infinite: bool = False


UNDECLARED = ColumnType()
NUMBER = ColumnType("number")
TEXT = ColumnType("text")
FINITE_NUMBER = ColumnType("number", refuses_infinite=True)

ColumnSamples = Sequence["pd.Series[Any] | None"]
"""Some of the table's values for each of a model's inputs, or None for an input that is no column of the table."""


class Prediction(NamedTuple):
    """How to get a model's most informative output."""

    method: str
    output: Output | None
    """The type of the output, or None if the model does not declare it."""


class Threshold(NamedTuple):
    """A model's own threshold: it predicts `label` where that class's score is `value` or more."""

    value: float
    label: Any = None
    """None stands for the second of the model's two classes."""


@dataclass(frozen=True)
class Adapter:
    """The adapter of any object with `predict`, `predict_proba` or `decision_function`, and the base of the others.

    It reads the attributes that scikit-learn has made conventional, where the object has them.
    """

    model: Any
    adapter_for: Callable[[Any], "Adapter"]
    """The function that gives the adapter of a model inside this one."""

    takes_any_frame: ClassVar[bool] = True
    """Whether the model gets the type of table that the user passed. Otherwise it gets a pandas frame."""
    takes_whole_rows: ClassVar[bool] = False
    """Whether it gets every column but the target by default, and not only the features."""

    @property
    def is_trained(self) -> bool:
        """Whether the model is judged as it is, and not fitted here."""
        return True

    def prepare_for_fitting(self) -> None:
        """Change an untrained model, in place, in ways that alter no prediction but let it be copied and inspected."""

    @property
    def has_own_preprocessing(self) -> bool:
        """Whether an untrained model picks or encodes the raw columns itself, so that it must get them as they are."""
        return False

    # Inputs

    @property
    def column_names(self) -> tuple[str, ...] | None:
        """The names of the columns that the model was trained on, in order, if it remembers them."""
        return real_names(getattr(self.model, "feature_names_in_", None))

    @property
    def n_columns(self) -> int | None:
        """The number of columns that the model was trained on, if it remembers that."""
        return getattr(self.model, "n_features_in_", None)

    @property
    def unused_columns(self) -> set[str]:
        """Those of `column_names` that the model can do without."""
        return set()

    def column_types(self, samples: ColumnSamples) -> list[ColumnType]:
        """Return what a trained model declares of each of its inputs, in its own order."""
        return [UNDECLARED] * len(samples)

    def prepare_frame(self, frame: pd.DataFrame) -> Any:
        """Return the columns in the form that the library demands, for fitting or for predicting."""
        return frame

    # Outputs

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of a trained classifier's outputs, in order, if it has any."""
        labels = getattr(self.model, "classes_", None)
        return None if labels is None or not len(labels) else tuple(labels)

    def prediction(self, *, classifies: bool) -> Prediction:
        """Return how to get the model's output in a study that `classifies`, or in one of numbers."""
        output_by_method: dict[str, Output | None] = _CLASSIFIER_METHODS if classifies else {"predict": "number"}
        for method, output in output_by_method.items():
            if hasattr(self.model, method):
                return Prediction(method, output)
        raise InputError(
            f"{type(self.model).__name__} has none of the methods {quote_names(output_by_method)}. "
            "Name a model that can predict."
        )

    @property
    def threshold(self) -> Threshold | None:
        """The threshold that the model's author set or tuned. A library's default of 0.5 does not count."""
        return None

    @property
    def scores_run_downwards(self) -> bool:
        """Whether a low score marks the rows that the model looks for, as it does with an outlier detector."""
        return False

    def notes(self) -> list[str]:
        """Return phrases that tell the user what had to be assumed about the model. They follow its id."""
        return []

    def predict(self, method: str, rows: Any) -> Any:
        """Return what the model gives for these rows. `method` comes from `prediction`."""
        return getattr(self.model, method)(rows)


class FunctionAdapter(Adapter):
    """The adapter of a plain function from rows to scores, labels or numbers."""

    takes_whole_rows = True

    def prediction(self, *, classifies: bool) -> Prediction:
        return Prediction("__call__", None if classifies else "number")


def real_names(names: Iterable[Any] | None) -> tuple[str, ...] | None:
    """Return column names as texts, or None if they are only those that a boosting library makes up for an array."""
    texts = () if names is None else tuple(map(str, names))
    made_up = [re.fullmatch(rf"(Column_|f)?{position}", name) for position, name in enumerate(texts)]
    return None if all(made_up) else texts
