"""The adapter of the results of a statsmodels fit."""

import pandas as pd

from report.models.adapters.base import NUMBER, Adapter, ColumnSamples, ColumnType

# This is the name that `add_constant` gives to its column of ones.
_CONSTANT = "const"


class StatsmodelsAdapter(Adapter):
    """A statsmodels result. A formula picks its columns by name. Without one it takes them by position, unchecked."""

    takes_any_frame = False

    @property
    def _design_columns(self) -> list[str] | None:
        """The columns of the frame that it was fitted on, or None if it was fitted on a formula or an array."""
        design = self.model.model.data.orig_exog
        if getattr(self.model.model, "formula", None) or not isinstance(design, pd.DataFrame):
            return None
        return list(map(str, design.columns))

    @property
    def column_names(self) -> tuple[str, ...] | None:
        names = self._design_columns
        return None if names is None else tuple(name for name in names if name != _CONSTANT)

    def column_types(self, samples: ColumnSamples) -> list[ColumnType]:
        return super().column_types(samples) if self._design_columns is None else [NUMBER] * len(samples)

    def prepare_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the frame with the column of ones that the model was fitted with, if any."""
        names = self._design_columns
        return frame if names is None else frame.assign(**{_CONSTANT: 1.0})[names].astype(float)

    def notes(self) -> list[str]:
        if all(getattr(self.model.model, name, None) is None for name in ("offset", "exposure")):
            return []
        return ["was fitted with an offset or an exposure, which it predicts without. Put that back with transform"]
