"""The adapter of LightGBM's `Booster` and of its scikit-learn estimators."""

import re
from typing import Any

import pandas as pd

from report.data.spelling import label_key
from report.models.adapters.base import NUMBER, ColumnSamples, ColumnType, Prediction, real_names
from report.models.adapters.scikit_learn import ScikitLearnAdapter
from report.predictions import Output

# Under any other objective the output is a number, of which only the values can tell whether it is a probability.
_OUTPUT_BY_OBJECTIVE: dict[str, Output] = {
    **dict.fromkeys(("binary", "cross_entropy", "multiclass"), "probability"),
    **dict.fromkeys(("custom", "lambdarank", "rank_xendcg"), "score"),
}


class LightGBMAdapter(ScikitLearnAdapter):
    """A LightGBM model. It takes its columns by position, and looks up categories by their values."""

    takes_any_frame = False

    @property
    def _is_native(self) -> bool:
        return not hasattr(self.model, "fit")

    @property
    def _booster(self) -> Any:
        return self.model if self._is_native else self.model.booster_

    @property
    def is_trained(self) -> bool:
        return self._is_native or bool(self.model.__sklearn_is_fitted__())

    @property
    def column_names(self) -> tuple[str, ...] | None:
        return real_names(self._booster.feature_name())

    @property
    def n_columns(self) -> int:
        return int(self._booster.num_feature())

    def column_types(self, samples: ColumnSamples) -> list[ColumnType]:
        """Return the columns' types. The model lists the categories of some columns, but does not say of which."""
        category_lists = self._booster.pandas_categorical or []
        if not category_lists:
            return [NUMBER] * len(samples)
        known_keys = {label_key(str(category)) for categories in category_lists for category in categories}
        # The header has a range such as [0:9] for a numeric column, and a list of codes for a categorical one.
        descriptions = self._header_line("feature_infos").split()
        evidence = [
            _evidence_of_categories(sample, known_keys, is_split_by_category=description[0] not in "[n")
            for sample, description in zip(samples, descriptions, strict=True)
        ]
        likeliest_first = sorted(range(len(samples)), key=lambda position: -evidence[position])
        types = [NUMBER] * len(samples)
        for position, categories in zip(sorted(likeliest_first[: len(category_lists)]), category_lists, strict=False):
            types[position] = ColumnType("category", tuple(categories))
        return types

    def prediction(self, *, classifies: bool) -> Prediction:
        if not self.is_trained:
            method, output = super().prediction(classifies=classifies)
            gives_margins = classifies and callable(self.model.objective)
            return Prediction(method, "score" if gives_margins else output)
        if not classifies:
            return Prediction("predict", "number") if self._is_native else super().prediction(classifies=False)
        objective = self._header_line("objective").partition(" ")[0] or "custom"
        output = _OUTPUT_BY_OBJECTIVE.get(objective)
        if output == "score":
            return Prediction("margin", output)
        return Prediction("predict_proba" if hasattr(self.model, "predict_proba") else "predict", output)

    def predict(self, method: str, rows: Any) -> Any:
        if method == "margin":
            return self.model.predict(rows, raw_score=True)
        return self.model.predict(rows) if self._is_native else getattr(self.model, method)(rows)

    def _header_line(self, key: str) -> str:
        """Return the value of a line at the top of the model's text form, or nothing if it has no such line."""
        line = re.search(rf"^{key}=(.*)$", self._booster.model_to_string(num_iteration=1), re.MULTILINE)
        return line[1] if line else ""


def _evidence_of_categories(
    sample: "pd.Series[Any] | None", known_keys: set[str], *, is_split_by_category: bool
) -> float:
    """Return how likely a column is to have been a pandas category in training. Only the order of the results counts.

    Text can have been nothing else. A column of numbers is likelier the more of its values are known categories. Being
    split by category is weaker evidence: plain codes can be too, and an ordered category is split as a number.
    """
    if sample is None:
        return int(is_split_by_category)
    shares = sample.value_counts(normalize=True)
    known_share = sum(share for value, share in shares.items() if label_key(str(value)) in known_keys)
    is_text = isinstance(sample.dtype, pd.CategoricalDtype)
    return float(4 * is_text + 2 * known_share + is_split_by_category)
