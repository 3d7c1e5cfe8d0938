"""Finding the values that a saved model's categorical encoders do not know.

An encoder may silently ignore a category that it was not trained on. A few new categories are normal, but many suggest
that the table spells a column otherwise than the training data did. The rules for telling the two apart are this
project's own, and docs/findings.md lists them under `unknown_to_model`.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from report.data.spelling import label_key
from report.models.inputs import WORDS_READ_AS_MISSING
from report.models.pickling import find_nested_objects
from report.results import UnknownValues

# These limits are judgements. They trade missing a miscoded column against failing one that has truly new categories.
_MAX_UNKNOWN_SHARE = 0.5
# Among very many categories, or beside a list that the model's author picked, most values may truly be new.
_MANY_CATEGORIES = 100
_MAX_UNKNOWN_SHARE_OF_MANY = 0.9
# A value that differs from a known one only in its spelling is better evidence, so fewer are needed.
_MAX_MISSPELT_SHARE = 0.1
_MIN_REPORTED_SHARE = 0.05

# An example has to fit in a sentence.
_MAX_EXAMPLE_LENGTH = 40


class _EncodedColumn(NamedTuple):
    """The values that reached an encoder in one column, and the categories that it was trained on."""

    values: pd.Series
    categories: Any
    has_fixed_categories: bool
    """Whether the model's author listed the categories, so that they were not learnt from data."""


class _Mismatch(NamedTuple):
    """The share of a column's values that an encoder does not know, with an example from each side."""

    share: float
    unknown_example: str | float | None
    """None stands for a missing value."""
    known_example: str | float


class EncoderMonitor:
    """A recorder of what reaches an estimator's encoders. It patches them, so the estimator should be a copy."""

    def __init__(self, estimator: Any) -> None:
        candidates = find_nested_objects(estimator, "categories_")
        encoders = [obj for obj in candidates if isinstance(obj.categories_, list)]
        self.calls: list[tuple[Any, pd.DataFrame]] = []
        """The encoder and the input of each call of `transform`."""
        categories = (category for encoder in encoders for column in encoder.categories_ for category in column)
        self.known_texts = {category for category in categories if isinstance(category, str)}
        """The categories of all the encoders that are texts."""
        for encoder in encoders:
            encoder.transform = partial(self._record_call, encoder, encoder.transform)

    def _record_call(self, encoder: Any, transform: Any, values: Any, *args: Any, **kwargs: Any) -> Any:
        self.calls.append((encoder, pd.DataFrame(values)))
        return transform(values, *args, **kwargs)

    def find_unknown_values(self, frame: pd.DataFrame, categories: dict[str, Any]) -> list[UnknownValues]:
        """Return the columns of `frame` with too many unknown values. The estimator must have been run on it.

        `categories` holds those that a model without an encoder, such as LightGBM, lists for its columns.
        """
        unknown_by_column: dict[str, UnknownValues] = {}
        listed = [_EncodedColumn(frame[name], known, has_fixed_categories=False) for name, known in categories.items()]
        for column in (*self._encoded_columns(), *listed):
            mismatch = _find_mismatch(column)
            if mismatch is not None:
                name = _source_column(column.values, frame)
                unknown_by_column[name] = UnknownValues(
                    column=name, share=mismatch.share, handed=mismatch.unknown_example, known=mismatch.known_example
                )
        return list(unknown_by_column.values())

    def _encoded_columns(self) -> Iterator[_EncodedColumn]:
        """Yield each column that reached a scikit-learn encoder."""
        for encoder, encoder_input in self.calls:
            has_fixed_categories = not isinstance(getattr(encoder, "categories", "auto"), str)
            for (_, values), categories in zip(encoder_input.items(), encoder.categories_, strict=False):
                yield _EncodedColumn(values, categories, has_fixed_categories)


def _find_mismatch(column: _EncodedColumn) -> _Mismatch | None:
    """Return how a column's values differ from its encoder's categories, unless a few new categories explain it."""
    values = column.values.astype(object)
    categories = pd.Series(list(column.categories), dtype=object)
    known = categories.dropna()
    unknown = values[values.notna() & ~values.isin(set(known))]
    if mismatch := _find_word_read_as_missing(values, categories):
        return mismatch
    if len(unknown) < max(_MIN_REPORTED_SHARE * len(values), 1) or known.empty:
        return None

    known_by_spelling = {_normalise_spelling(category): category for category in known}
    misspelt = unknown[[_normalise_spelling(value) in known_by_spelling for value in unknown]]
    expects_new_values = column.has_fixed_categories or len(known) > _MANY_CATEGORIES
    max_unknown_share = _MAX_UNKNOWN_SHARE_OF_MANY if expects_new_values else _MAX_UNKNOWN_SHARE
    n_present = values.count()
    if len(unknown) <= max_unknown_share * n_present and len(misspelt) < _MAX_MISSPELT_SHARE * n_present:
        return None

    examples = unknown if misspelt.empty else misspelt
    commonest = examples.value_counts().index[0]
    counterpart = known_by_spelling.get(_normalise_spelling(commonest), known.iloc[0])
    return _Mismatch(len(unknown) / len(values), _as_example(commonest), _as_example(counterpart))


def _find_word_read_as_missing(values: pd.Series, categories: pd.Series) -> _Mismatch | None:
    """Return a mismatch if many values are missing, and the encoder knows a word such as "NA" but no missing value."""
    known = categories.dropna()
    words = known[known.isin(WORDS_READ_AS_MISSING)]
    missing_share = float(values.isna().mean())
    knows_missing_value = len(known) < len(categories)
    if len(words) and not knows_missing_value and missing_share >= _MAX_MISSPELT_SHARE:
        return _Mismatch(missing_share, None, _as_example(words.iloc[0]))
    return None


def _normalise_spelling(value: Any) -> str:
    """Return a text that is equal for values that differ only in case, padding or leading zeros."""
    return label_key(str(value)).lstrip("0")


def _as_example(value: Any) -> str | float:
    """Return a value as the results can store it: a finite number, or a short text."""
    if isinstance(value, int | float | np.integer | np.floating) and np.isfinite(value):
        return float(value)
    return str(value)[:_MAX_EXAMPLE_LENGTH]


def _source_column(values: pd.Series, frame: pd.DataFrame) -> str:
    """Return the name of the column of `frame` that an encoder's values came from.

    An earlier step of the pipeline may have dropped the name. Then it is the column that agrees on the most rows.
    """
    if values.name in frame:
        return str(values.name)
    with suppress(ValueError):  # An earlier step changed the number of rows.
        spellings = np.array([_normalise_spelling(value) for value in values])
        agreement = {
            name: np.mean(spellings == [_normalise_spelling(value) for value in column])
            for name, column in frame.items()
        }
        closest = max(agreement, key=agreement.__getitem__)
        if agreement[closest] > 0:
            return str(closest)
    return str(values.name)
