"""Turning the tables that a Python call passes into pandas frames, which is what the readers take.

Errors here start with "it", and the caller puts the name of the argument before them. The libraries are imported only
once there is a table to convert.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from report.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FrameLibrary = Literal["pandas", "polars", "numpy"]

# The name of a target whose values were passed without one.
_UNNAMED_TARGET = "target"
_WHAT_TO_PASS = "Pass a pandas, Polars or Arrow frame, or a 2-D array"


def _is_polars(value: Any) -> bool:
    """Return whether the value is an object of Polars, without importing that."""
    return type(value).__module__.partition(".")[0] == "polars"


def is_dict_of_columns(value: Any) -> bool:
    """Return whether the value is a dict that holds a table's columns, and not the keys of a source."""
    if not isinstance(value, Mapping) or not value or "frame" in value:
        return False
    return all(hasattr(column, "__len__") and not isinstance(column, str | Mapping) for column in value.values())


def collect_if_lazy(value: Any) -> Any:
    """Return the result of a lazy Polars frame, and any other value as it is."""
    if not (_is_polars(value) and hasattr(value, "collect")):
        return value
    try:
        return value.collect()
    except Exception as error:  # A query may call the user's own functions.
        reason = str(error).partition("\n")[0]
        raise InputError(f"its query failed ({reason}). Call its collect() to see the whole error.") from error


def to_pandas_frame(value: Any) -> "tuple[pd.DataFrame, FrameLibrary]":
    """Return a table as a pandas frame, and the library whose type of table a model that goes with it should get.

    The columns of an array are called x0, x1 and so on, as in scikit-learn. The conversion is made at once, because a
    stream can be read only once.

    >>> frame, library = to_pandas_frame([[1, 2.5], [3, 4.5]])
    >>> list(frame.columns), library
    (['x0', 'x1'], 'numpy')
    """
    import numpy as np
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        return value, "pandas"
    _refuse_near_misses(value)
    if hasattr(value, "__arrow_c_stream__"):
        return _from_arrow_stream(value), "polars" if _is_polars(value) else "pandas"
    if is_dict_of_columns(value) or _has_named_rows(value):
        return _from_named_values(value), "pandas"

    if isinstance(value, list | tuple):
        frame = _from_rows(value)
    elif hasattr(value, "__array__") and not hasattr(value, "columns"):
        array = np.asanyarray(value)
        _refuse_other_shapes(array.shape)
        frame = pd.DataFrame(array, copy=False).infer_objects()
    else:
        raise InputError(f"it is {_describe_type(value)}, not a table. {_WHAT_TO_PASS}.")
    frame.columns = pd.Index([f"x{position}" for position in range(frame.shape[1])])
    return frame, "numpy"


def _refuse_near_misses(value: Any) -> None:
    """Raise an `InputError` for a sparse matrix or a single column, which each have their own remedy."""
    if type(value).__module__.startswith("scipy.sparse"):
        raise InputError(
            "it is a sparse matrix, whose empty cells are zeros to most models but missing values to XGBoost. "
            "If yours takes them for zeros, pass its toarray(). "
            'Or else pass a frame of the model\'s scores, with models = { m = { column = "score" } }.'
        )
    if type(value).__name__ == "Series":
        raise InputError("it is a Series, not a table. Pass its to_frame(), or a frame of all the columns.")


def _from_arrow_stream(value: Any) -> "pd.DataFrame":
    import pyarrow as pa

    try:
        frame: pd.DataFrame = _with_signed_codes(pa.table(value)).to_pandas(date_as_object=False)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(
            f"it is {_describe_type(value)} that cannot be read as a table ({error}). {_WHAT_TO_PASS}."
        ) from None
    return frame


def _with_signed_codes(table: Any) -> Any:
    """Return an Arrow table with signed category codes. Polars' are unsigned, which older pyarrow cannot convert."""
    import pyarrow as pa

    for position, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type) and pa.types.is_unsigned_integer(column.type.index_type):
            signed_type = pa.dictionary(pa.int32(), column.type.value_type, column.type.ordered)
            table = table.set_column(position, table.column_names[position], column.cast(signed_type))
    return table


def _has_named_rows(value: Any) -> bool:
    """Return whether the value is a structured array, or a list of dicts or of named tuples."""
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(row, Mapping) or hasattr(row, "_fields") for row in value)
    return bool(getattr(getattr(value, "dtype", None), "names", None))


def _from_named_values(value: Any) -> "pd.DataFrame":
    import pandas as pd

    try:
        return pd.DataFrame(list(value) if isinstance(value, tuple) else value)
    except (ValueError, TypeError) as error:
        raise InputError(f"its columns make no table ({error}). Give each column one value for each row.") from None


def _from_rows(rows: list[Any] | tuple[Any, ...]) -> "pd.DataFrame":
    """Return a list of rows as a frame, in which each column has its own type."""
    import pandas as pd

    if not rows or not all(hasattr(row, "__len__") and not isinstance(row, str) for row in rows):
        _refuse_other_shapes((len(rows),))
    for position, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"its row at position {position:,} has {len(row):,} values, and its first has {len(rows[0]):,}. "
                "Give every row the same number of values."
            )
    return pd.DataFrame(list(rows))


def _refuse_other_shapes(shape: tuple[int, ...]) -> None:
    if len(shape) == 2:
        return
    remedy = "Pass a 2-D array, with a row for each case and a column for each feature."
    if len(shape) == 1:
        remedy += " np.reshape(values, (-1, 1)) makes a single column, and np.reshape(values, (1, -1)) a single row."
    raise InputError(f"it has the shape {shape}. {remedy}")


def _describe_type(value: Any) -> str:
    """Return a value's type with its library, since several libraries have a `DataFrame`."""
    if value is None:
        return "None"
    library = type(value).__module__.partition(".")[0]
    name = type(value).__name__ if library == "builtins" else f"{library} {type(value).__name__}"
    return f"an object of type {name}"


# A target that is passed apart from its table


def with_target_column(frame: "pd.DataFrame", values: Any) -> "tuple[pd.DataFrame, str]":
    """Return the frame with the target's values as its last column, and that column's name. The frame is not changed.

    If the frame has a column of that name and those values already, it is the target.
    """
    target = _to_pandas_series(values)
    if len(target) != len(frame):
        raise InputError(
            f"its length is {len(target):,}, and frame has {len(frame):,} rows. Pass a value for each row."
        )
    _refuse_other_index(frame.index, target.index)

    has_name = isinstance(target.name, str) and bool(target.name.strip())
    name = str(target.name) if has_name else _UNNAMED_TARGET
    if name in list(frame.columns):
        if not _has_same_values(frame[name], target):
            raise InputError(
                f"it would be the column {name!r}, but frame has other values under that name, which a model could "
                "learn the answer from. Drop that column from frame or, if it is a true feature, rename it."
            )
        frame = frame.drop(columns=name)
    joined = frame.copy(deep=False)
    joined[name] = target.array
    return joined, name


def _to_pandas_series(values: Any) -> "pd.Series[Any]":
    """Return an array, a list, a Series or a table of one column as a pandas Series, with its name and its type."""
    import numpy as np
    import pandas as pd

    values = collect_if_lazy(values)
    if _is_polars(values) and hasattr(values, "to_frame"):
        values = values.to_frame()
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values)
    if hasattr(values, "columns"):
        table, _ = to_pandas_frame(values)
        _refuse_several_targets(table.shape)
        return table.iloc[:, 0]
    if type(values).__module__.startswith("pyarrow") and hasattr(values, "to_pandas"):
        return pd.Series(values.to_pandas())

    if isinstance(values, list | tuple | range):
        array = np.array(values, dtype=object)  # Any other type would turn a missing value among words into "nan".
    elif hasattr(values, "__array__"):
        array = np.asanyarray(values)
    else:
        raise InputError(
            f"it is {_describe_type(values)}. Pass the name of a column, or an array with a value for each row."
        )
    if array.ndim != 1:
        _refuse_several_targets(array.shape)
    return pd.Series(array.ravel()).infer_objects()


def _refuse_several_targets(shape: tuple[int, ...]) -> None:
    if shape[1:] != (1,):
        raise InputError(
            f"it has the shape {shape}. Pass one value for each row. For classes that are one-hot encoded, "
            "that is np.argmax(target, axis=1). Evaluate several targets one at a time."
        )


def _refuse_other_index(frame_index: "pd.Index[Any]", target_index: "pd.Index[Any]") -> None:
    """Raise an `InputError` if the two indexes leave in doubt which value belongs to which row.

    Rows go by position, as in scikit-learn. An index that only numbers them from 0 does not contradict that, unless the
    other has those same numbers in another order, as after a sort or a shuffle of one side.
    """
    import pandas as pd

    if frame_index.equals(target_index):
        return
    positions = pd.RangeIndex(len(frame_index))
    for index, other_index in ((frame_index, target_index), (target_index, frame_index)):
        if index.equals(positions) and set(other_index) != set(positions):
            return
    raise InputError(
        "its index is not that of frame, so its values may belong to other rows. "
        "Pass target.loc[frame.index] to match them by label, or target.to_numpy() to match them by position."
    )


def _has_same_values(column: Any, target: "pd.Series[Any]") -> bool:
    """Return whether a column of the frame has the target's values, of whatever type, and the same missing ones."""
    if column.ndim != 1:  # Several columns have the name.
        return False
    ours, theirs = (series.astype(object).where(series.notna(), None).tolist() for series in (column, target))
    return bool(ours == theirs)
