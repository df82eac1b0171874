"""Any kind of X whose columns have labels, through one interface."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from sklearn_silvic._inputs import arrow
from sklearn_silvic._inputs.columns import Column, is_number
from sklearn_silvic._inputs.frame_columns import PolarsColumn, arrow_column, pandas_column


@dataclass(frozen=True)
class Frame:
    """A frame's labels and columns.

    It reads each library's columns directly, since fetching one through narwhals takes longer than
    predicting a row does.
    """

    native: Any
    labels: list[Any]
    n_rows: int
    parts: Sequence[Any]  # what the library holds for each column
    read: Callable[[object, Any], Column]

    def column(self, index: int) -> Column:
        return self.read(self.labels[index], self.parts[index])

    def is_mostly_sparse(self) -> bool:
        if self.read is not pandas_column:
            return False
        fills = (getattr(part, "fill_value", None) for part in self.parts)
        zeros = [fill for fill in fills if fill is not None and is_number(fill) and fill == 0]
        return 2 * len(zeros) > len(self.parts)


def _array_of(series: Any) -> Any:
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def _pandas_arrays(frame: Any) -> list[Any]:
    n_rows, n_columns = frame.shape
    if n_rows > 1000 or n_columns < 100:
        return [_array_of(series) for _, series in frame.items()]
    # Copying so few rows is quicker than asking for each column.
    by_type, arrays = defaultdict(list), [None] * n_columns
    for j, dtype in enumerate(frame.dtypes):
        by_type[dtype if isinstance(dtype, np.dtype) else None].append(j)
    for dtype, indices in by_type.items():
        part = frame.iloc[:, indices]
        own = (series.array for _, series in part.items()) if dtype is None else part.to_numpy().T
        for j, array in zip(indices, own, strict=True):
            arrays[j] = array
    return arrays


def as_frame(X: Any, name: str) -> Frame | None:
    """Return None for what is no data frame. That includes Dask's, which NumPy can compute."""
    X = nw.to_native(X, pass_through=True)
    if dependencies.is_pandas_dataframe(X):
        return Frame(X, X.columns.tolist(), len(X), _pandas_arrays(X), pandas_column)
    if dependencies.is_polars_dataframe(X):
        return Frame(X, X.columns, len(X), X.get_columns(), PolarsColumn)
    if arrow.is_table(X):
        table = dependencies.get_pyarrow().table(X)
        return Frame(table, X.column_names, len(X), X.columns, arrow_column)
    if dependencies.is_dask_dataframe(X):
        return None
    other = nw.from_native(X, pass_through=True)
    if isinstance(other, nw.LazyFrame) or hasattr(X, "read_all") or hasattr(X, "to_batches"):
        raise TypeError(
            f"{name} is a lazy {type(X).__name__}. First collect it into a table in memory, with "
            "a method such as collect(), read_all() or to_table()."
        )
    return as_frame(other.to_pandas(), name) if isinstance(other, nw.DataFrame) else None


def take_rows(X: Any, rows: NDArray[np.intp]) -> Any:
    """Return them in the form of X. Arrow cannot take rows from all of its layouts."""
    if arrow.is_table(X):
        columns = [arrow.plain_column(column).take(rows) for column in X.columns]
        return dependencies.get_pyarrow().table(columns, X.column_names)
    if dependencies.is_pandas_dataframe(X):
        X = X.copy(deep=False)
        for j, array in enumerate(_pandas_arrays(X)):
            if (column := arrow.column_in(array)) is not None:
                X.isetitem(j, type(array)(arrow.plain_column(column)))
    return _safe_indexing(X, rows)
