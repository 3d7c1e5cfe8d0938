"""Keeping the names of the series out of everything that is printed or mailed, when a study sets `anonymous`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from report.config.model import ModelKeys
from report.config.secrets import MASK
from report.data import Table, label_key, parse_expression
from report.dataset.columns import column_roles
from report.errors import InputError
from report.tasks.forecast.config import ForecastKeys

# A quoted text or a number in an expression.
_LITERAL = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|(?<![\w`.])\d[\d.]*""")
_PRINTED_STUDY_KEYS = ("title", "remarks", "data_origin", "cost_sources", "accept", "where", "target_unit")
_PRINTED_OPTION_KEYS = ("label", "rule", "column")


class SeriesMasker:
    """Masks the names of the series in the config's texts. It changes nothing unless the study sets `anonymous`."""

    def __init__(self, whole_table: Table, study_config: ForecastKeys) -> None:
        """Collect the names from the table before `where` is applied, since `where` may name those it leaves out."""
        self._is_active = study_config.anonymous
        self._series_columns = {label_key(column) for column in study_config.series}
        self._series_names: set[str] = set()
        if self._is_active:
            for column in study_config.series:
                labels = whole_table.labels(column).categories
                self._series_names.update(label for label in labels if not label.isdigit())

    def mask(self, value: Any) -> Any:
        """Return a config value with its text masked, or the texts among its values if it is a dictionary."""
        if not self._is_active:
            return value
        if isinstance(value, dict):
            return {key: self.mask(entry) for key, entry in value.items()}
        return self._mask_text(value) if isinstance(value, str) else value

    def _mask_text(self, text: str) -> str:
        """Mask every literal of an expression that reads a series column, and in any other text the series' names."""
        with suppress(InputError):  # Most texts are not expressions.
            columns_read = {label_key(column) for column in parse_expression(text).columns}
            if columns_read & self._series_columns:
                return _LITERAL.sub(MASK, text)
        names_in_text = [name for name in self._series_names if name.casefold() in text.casefold()]
        # The longest go first, since one name may contain another.
        for name in sorted(names_in_text, key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", MASK, text, flags=re.IGNORECASE)
        return text

    def mask_config(self, study_config: ForecastKeys) -> ForecastKeys:
        """Return a copy of the config that is safe to print. Its expressions can no longer be evaluated."""
        changes = {
            "models": {name: self._mask_option(option) for name, option in study_config.models.items()},
            "baselines": {name: self._mask_option(option) for name, option in study_config.baselines.items()},
        }
        for key in _PRINTED_STUDY_KEYS:
            changes[key] = self.mask(getattr(study_config, key))
        return study_config.model_copy(update=changes)

    def _mask_option(self, option: ModelKeys) -> ModelKeys:
        return option.model_copy(update={key: self.mask(getattr(option, key)) for key in _PRINTED_OPTION_KEYS})

    def mask_segments(self, segments: dict[str, pd.Series], study_config: ForecastKeys) -> dict[str, pd.Series]:
        """Return the segments with their titles masked, and with codes for the values of those by a series column."""
        if not self._is_active:
            return segments
        masked_segments = {}
        for number, (title, values) in enumerate(segments.items(), 1):
            masked_title = self.mask(title)
            if masked_title != title:  # Two titles may look alike once they are masked.
                masked_title = f"{masked_title} ({number})"
            column = study_config.segments[title].strip("` ")
            is_by_series = label_key(column) in self._series_columns
            masked_segments[masked_title] = _replace_by_codes(values) if is_by_series else values
        return masked_segments

    def cost_problems(self, study_config: ForecastKeys) -> Iterator[str]:
        """Yield a problem for each cost that names a series. Costs are printed as written, for `verify` to compare."""
        for text, role in column_roles(study_config):
            if role == "cost" and self.mask(text) != text:
                yield (
                    f"anonymous: the cost {text!r} names a series, and the report prints costs as they are written. "
                    "Put that cost in a column of the data."
                )


def printed_series_names(labels: list[tuple[str, ...]], *, anonymous: bool) -> list[str]:
    """Return the name to print for each series, given its labels in the series columns.

    >>> printed_series_names([("North", "tea"), ("South", "tea")], anonymous=False)
    ['North / tea', 'South / tea']
    >>> printed_series_names([("North", "tea"), ("South", "tea")], anonymous=True)
    ['#1', '#2']
    """
    if anonymous:
        return _anonymous_codes(len(labels))
    return [" / ".join(series_labels) for series_labels in labels]


def _replace_by_codes(values: pd.Series) -> pd.Series:
    categorical = values.astype("category").cat.remove_unused_categories()
    return categorical.cat.rename_categories(_anonymous_codes(values.nunique()))


def _anonymous_codes(count: int) -> list[str]:
    """Return "#1", "#2" and so on, padded with zeros so that they sort in order."""
    width = len(str(count))
    return [f"#{number:0{width}}" for number in range(1, count + 1)]
