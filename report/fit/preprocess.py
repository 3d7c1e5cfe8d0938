"""The default preprocessing. It is a step of the fitted pipeline, so it learns from training rows only."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder

from report.measure.arrays import Array, Floats

# Past this, a column for each category is mostly noise, and the category's mean target serves better.
_MOST_ONE_HOT = 30


def as_numbers(frame: pd.DataFrame) -> Floats:
    """Categories as codes, −1 for missing; dates as days, followed at the end by their places in the week and year."""
    columns: list[Array] = []
    cycles: list[Array] = []
    for _, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns.append(column.cat.codes.to_numpy())
        elif column.dtype.kind == "M":
            days = (column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
            columns.append(days)
            cycles += [wave(2 * np.pi * days / length) for length in (7, 365.25) for wave in (np.sin, np.cos)]
        else:
            columns.append(column.to_numpy())
    return np.column_stack([*columns, *cycles]).astype(float, copy=False)


def preprocessing(training: pd.DataFrame, *, classes: int, seed: int) -> Any:
    """Impute, scale and encode. A category that training never saw gets zeros, or the overall mean."""
    levels = {k: c.nunique() for k, (_, c) in enumerate(training.items()) if isinstance(c.dtype, pd.CategoricalDtype)}
    numbers = [k for k in range(as_numbers(training.iloc[:1]).shape[1]) if k not in levels]
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    target_type = {0: "continuous", 2: "binary"}.get(classes, "multiclass")
    by_target = TargetEncoder(target_type=target_type, cv=KFold(5, shuffle=True, random_state=seed))
    few, many = ([k for k, count in levels.items() if (count > _MOST_ONE_HOT) == over] for over in (False, True))
    steps = [
        ("numbers", make_pipeline(imputer, StandardScaler()), numbers),
        ("few", OneHotEncoder(handle_unknown="ignore", sparse_output=False), few),
        ("many", make_pipeline(by_target, StandardScaler()), many),
    ]
    return make_pipeline(FunctionTransformer(as_numbers), ColumnTransformer([step for step in steps if step[2]]))
