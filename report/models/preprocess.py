"""The steps that are put around a user's estimator: the default preprocessing, and the coding of classes.

They are fitted with the estimator, so they learn from its training rows only. Archived pickles refer to `as_numbers`,
`as_texts`, `SeededTargetEncoder` and `Coded`; see `report.kept` before changing their parameters or attributes.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.utils import get_tags

from report.dataset.classes import class_codes, codes_in_sklearn_order
from report.dataset.columns import is_free_text
from report.errors import InputError, prefix_errors, quote_names
from report.models.adapters.scikit_learn import is_histogram_boosting
from report.stats.arrays import Array, Floats

# A judgement: past this, a column for each category is mostly noise, and the category's mean target serves better.
_MAX_ONE_HOT_CATEGORIES = 30
# This is the default of scikit-learn's `TargetEncoder`.
_N_TARGET_ENCODER_FOLDS = 5
# A judgement, which gives up the rarest words to bound the memory.
_MAX_VOCABULARY_SIZE = 50_000
# scikit-learn's `TruncatedSVD` recommends this many for latent semantic analysis.
_MAX_TEXT_COMPONENTS = 100
_DAYS_PER_WEEK = 7
_DAYS_PER_YEAR = 365.25

# These are the parameters of common estimators that refer to classes.
_PRIOR_PARAMS = ("priors", "class_prior")
_CLASS_WEIGHT_PARAMS = ("class_weight", "class_weights")
_LABEL_PARAMS = ("constant", "pos_label")


InputForm = Literal["dense", "sparse", "native"]
"""What an estimator can take. `native` means missing values, unscaled numbers and the codes of categories."""


def input_form(estimator: Any, training: pd.DataFrame) -> InputForm:
    """Return the form in which to give this estimator these rows. Estimators of one form share the preprocessing."""
    if is_histogram_boosting(estimator) and isinstance(estimator.categorical_features, str):
        return "native"
    # scikit-learn 1.6.0 leaves this tag unset, so its estimators all get the reduced weights of free text.
    accepts_sparse = hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.sparse
    return "sparse" if accepts_sparse and _text_positions(training) else "dense"


def make_preprocessor(training: pd.DataFrame, form: InputForm, *, n_classes: int, seed: int) -> Any:
    """Return the unfitted default preprocessing for these training rows. `n_classes` is 0 for a regression."""
    columns = _sort_columns(training)
    tabular_pipeline = _make_tabular_pipeline(columns, is_native=form == "native", n_classes=n_classes, seed=seed)
    if not columns.text:
        return tabular_pipeline
    pipelines = []
    if len(columns.text) < training.shape[1]:
        pipelines.append(tabular_pipeline)
    for position in columns.text:
        pipelines.append(_make_text_pipeline(training, position, sparse=form == "sparse", seed=seed))
    return make_union(*pipelines)


def native_category_positions(training: pd.DataFrame) -> list[int] | None:
    """Return where the preprocessing of the form `native` puts the codes of categories, or None if there are none."""
    columns = _sort_columns(training)
    return (columns.few_categories if columns.need_no_encoding else list(range(len(columns.few_categories)))) or None


class _Columns(NamedTuple):
    """The positions of the columns that `as_numbers` returns, by how they are prepared."""

    numeric: list[int]
    few_categories: list[int]
    many_categories: list[int]
    text: list[int]
    empty: list[int]
    """The numeric columns that have no value at all. They are also among `numeric`."""

    @property
    def need_no_encoding(self) -> bool:
        """Whether histogram boosting can take all the columns just as they are."""
        return not (self.many_categories or self.text or self.empty)


def _text_positions(training: pd.DataFrame) -> list[int]:
    return [position for position, (_, column) in enumerate(training.items()) if is_free_text(column, is_listed=True)]


def _sort_columns(training: pd.DataFrame) -> _Columns:
    text = _text_positions(training)
    n_categories = {
        position: column.nunique()
        for position, (_, column) in enumerate(training.items())
        if isinstance(column.dtype, pd.CategoricalDtype)
    }
    n_columns = as_numbers(training.iloc[:1]).shape[1]  # Dates add columns.
    numeric = [position for position in range(n_columns) if position not in n_categories]
    categorical = [position for position in n_categories if position not in text]
    few = [position for position in categorical if n_categories[position] <= _MAX_ONE_HOT_CATEGORIES]
    first_values = training.iloc[[int(column.notna().to_numpy().argmax()) for _, column in training.items()]]
    return _Columns(
        numeric=numeric,
        few_categories=few,
        many_categories=[position for position in categorical if position not in few],
        text=text,
        empty=np.flatnonzero(np.isnan(as_numbers(first_values)).all(axis=0)).tolist(),
    )


def _make_text_pipeline(training: pd.DataFrame, position: int, *, sparse: bool, seed: int) -> Any:
    """Return the steps that turn the column of free text at `position` into TF-IDF weights.

    Unless the result may be `sparse`, the weights are reduced by a truncated SVD, which is latent semantic analysis.
    """
    vectorizer = TfidfVectorizer(strip_accents="unicode", sublinear_tf=True, max_features=_MAX_VOCABULARY_SIZE)
    steps = [FunctionTransformer(as_texts, kw_args={"at": position}), vectorizer]
    if not sparse:
        vocabulary = clone(vectorizer).fit(as_texts(training, position)).vocabulary_
        steps.append(TruncatedSVD(min(_MAX_TEXT_COMPONENTS, len(vocabulary)), random_state=seed))
    return make_pipeline(*steps)


def _make_tabular_pipeline(columns: _Columns, *, is_native: bool, n_classes: int, seed: int) -> Any:
    """Return the steps that impute and scale numbers and encode categories, leaving out the columns of free text.

    Columns with few categories are one-hot encoded. The others are target encoded, as in Micci-Barreca, "A
    preprocessing scheme for high-cardinality categorical attributes in classification and prediction problems" (2001).
    A category that training never saw gets zeros, or the overall mean. In the native form, only the columns with many
    categories are changed, and those with few come first unless nothing is.
    """
    to_numbers = FunctionTransformer(as_numbers)
    if is_native and columns.need_no_encoding:
        return to_numbers
    if is_native:
        filled = [position for position in columns.numeric if position not in columns.empty]
        branches = [
            ("few", "passthrough", columns.few_categories),
            ("numbers", "passthrough", filled),
            ("empty", SimpleImputer(keep_empty_features=True), columns.empty),  # Boosting cannot bin such a column.
        ]
    else:
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        branches = [
            ("numbers", make_pipeline(imputer, StandardScaler()), columns.numeric),
            ("few", OneHotEncoder(handle_unknown="ignore", sparse_output=False), columns.few_categories),
        ]
    encoder = SeededTargetEncoder(target_type="auto" if n_classes else "continuous", seed=seed)
    branches.append(("many", make_pipeline(encoder, StandardScaler()), columns.many_categories))
    return make_pipeline(to_numbers, ColumnTransformer([branch for branch in branches if branch[2]]))


class SeededTargetEncoder(TargetEncoder):  # type: ignore[misc]
    """A `TargetEncoder` that cross-fits on the same seeded folds under every version of scikit-learn.

    The base class takes no splitter before version 1.9, and deprecates its `random_state` from then on. Its own folds
    are stratified, which fails or warns where classes are rare.
    """

    def __init__(self, target_type: str, seed: int) -> None:
        super().__init__(target_type=target_type)
        self.seed = seed

    def fit_transform(self, codes: Floats, truth: Array) -> Floats:
        """Fit on all rows, and return each row encoded from the other folds, so that it does not see its own target."""
        self.fit(codes, truth)
        encoded = np.empty((len(codes), len(self.encodings_)))
        for train, held_out in KFold(_N_TARGET_ENCODER_FOLDS, shuffle=True, random_state=self.seed).split(codes):
            if self.classes_ is not None:
                train = _with_every_class(train, truth)
            fold_encoder = TargetEncoder(target_type=self.target_type_).fit(codes[train], truth[train])
            encoded[held_out] = fold_encoder.transform(codes[held_out])
        return encoded


def _with_every_class(positions: Array, truth: Array) -> Array:
    """Return the positions together with that of one row of each class that they lack, which then keeps its column."""
    classes, first_positions = np.unique(truth, return_index=True)
    return np.append(positions, first_positions[~np.isin(classes, truth[positions])])


def as_numbers(frame: pd.DataFrame) -> Floats:
    """Return the frame as a matrix of floats, with its columns in their places.

    A category becomes its code, or −1 if it is missing. A date becomes a count of days, and adds four columns at the
    end: the sine and cosine of its place in the week, and of its place in the year.
    """
    columns: list[Array] = []
    cyclic_columns: list[Array] = []
    for _, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns.append(column.cat.codes.to_numpy())
        elif column.dtype.kind == "M":
            days = (column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
            columns.append(days)
            for cycle_length in (_DAYS_PER_WEEK, _DAYS_PER_YEAR):
                angle = 2 * np.pi * days / cycle_length
                cyclic_columns += [np.sin(angle), np.cos(angle)]
        else:
            columns.append(column.to_numpy())
    # Filling a matrix column by column is several times quicker if each column is contiguous.
    matrix = np.empty((len(frame), len(columns) + len(cyclic_columns)), order="F")
    for position, values in enumerate([*columns, *cyclic_columns]):
        matrix[:, position] = values
    return matrix


def as_texts(frame: pd.DataFrame, at: int) -> Array:
    """Return the column at position `at` as strings, with an empty one for each missing value."""
    return frame.iloc[:, at].to_numpy(object, na_value="")


def per_class_params(
    params: Mapping[str, Any], classes: Sequence[str], min_values: int = 2
) -> Iterator[tuple[str, dict[int, Any]]]:
    """Yield the name of each parameter that holds class priors or class weights, with its values by class code.

    The user writes such a parameter as a dictionary by label, or as a list in the order of the sorted labels. A list
    needs at least `min_values` values. It may leave out the classes that no row has, which come last in `classes`.
    """
    for name, value in params.items():
        if _unprefixed(name) not in (*_PRIOR_PARAMS, *_CLASS_WEIGHT_PARAMS):
            continue
        if isinstance(value, dict):
            with prefix_errors(name):
                codes = class_codes(value, classes).tolist()
            yield name, dict(zip(codes, value.values(), strict=True))
        elif np.ndim(value) == 1 and not any(isinstance(element, dict) for element in value):
            if not min_values <= len(value) <= len(classes):
                labels = quote_names(classes[code] for code in codes_in_sklearn_order(classes))
                raise InputError(
                    f"{name} has {len(value)} values. Give one for each of the classes {labels}, in that order."
                )
            yield name, dict(zip(codes_in_sklearn_order(classes[: len(value)]), value, strict=True))


def _unprefixed(param_name: str) -> str:
    """Return a nested parameter's own name: `C` for `model__C`."""
    return param_name.rpartition("__")[2]


class Coded(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A wrapper that fits a classifier on consecutive codes from 0, even where the training rows lack a class.

    Every library accepts such codes. The wrapper itself takes and returns the study's class codes, which are positions
    in `classes`, and it translates the classifier's parameters that refer to classes.
    """

    def __init__(self, estimator: Any, classes: tuple[str, ...]) -> None:
        self.estimator = estimator
        self.classes = classes

    def fit(self, frame: Any, truth: Array, **weights: Floats) -> Self:
        """Fit a copy of the classifier. `weights` are passed on to its `fit`."""
        self.classes_, consecutive_codes = np.unique(truth, return_inverse=True)
        present_codes = self.classes_.tolist()
        estimator = deepcopy(self.estimator)
        params = estimator.get_params(deep=True)
        recoded = _recode_per_class_params(params, self.classes, present_codes)
        recoded |= _recode_label_params(params, self.classes, present_codes)
        self.estimator_ = estimator.set_params(**recoded) if recoded else estimator
        self.estimator_.fit(frame, consecutive_codes, **weights)
        return self

    def predict(self, frame: Any) -> Array:
        """Return the study's code of each row's predicted class."""
        consecutive_codes = np.asarray(self.estimator_.predict(frame)).astype(int).ravel()
        return np.asarray(self.classes_[consecutive_codes])

    def predict_proba(self, frame: Any) -> Array:
        """Return each row's probabilities, with a column for each of `classes_`."""
        return self._in_class_order(self.estimator_.predict_proba(frame))

    def decision_function(self, frame: Any) -> Array:
        """Return each row's margins, with a column for each of `classes_`, even if there are only two."""
        return self._in_class_order(self.estimator_.decision_function(frame))

    def _in_class_order(self, output: Any) -> Array:
        scores = np.asarray(output)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        column_codes = getattr(self.estimator_, "classes_", np.arange(scores.shape[1]))
        return scores[:, np.argsort(column_codes)]


def _recode_per_class_params(
    params: dict[str, Any], classes: Sequence[str], present_codes: list[int]
) -> dict[str, Any]:
    """Return the class priors and class weights among `params`, for the present classes under consecutive codes."""
    recoded: dict[str, Any] = {}
    for name, value_by_code in per_class_params(params, classes, min_values=present_codes[-1] + 1):
        present_values = {
            new_code: value_by_code[code] for new_code, code in enumerate(present_codes) if code in value_by_code
        }
        values = np.array(list(present_values.values()))
        if name.endswith(_PRIOR_PARAMS) and len(present_values) < len(value_by_code):
            values = values / values.sum()  # The remaining priors must still add up to 1.
        recoded[name] = present_values if isinstance(params[name], dict) else values.tolist()
    return recoded


def _recode_label_params(params: dict[str, Any], classes: Sequence[str], present_codes: list[int]) -> dict[str, int]:
    """Return the parameters that name one class, such as `pos_label`, with that class's consecutive code."""
    recoded = {}
    for name, value in params.items():
        if _unprefixed(name) in _LABEL_PARAMS and isinstance(value, str | int):
            with suppress(InputError, ValueError):  # It means something else, or the estimator will report it.
                recoded[name] = present_codes.index(class_codes([value], classes)[0])
    return recoded
