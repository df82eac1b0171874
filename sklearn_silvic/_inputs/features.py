"""X, in any of its forms, turned into a table that the core reads."""

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array

from sklearn_silvic import _core
from sklearn_silvic._inputs import columns, sparse_rows
from sklearn_silvic._inputs.constraints import find_columns
from sklearn_silvic._inputs.levels import Census, Factorized, Levels, count_values
from sklearn_silvic._inputs.schema import Schema, read_names
from sklearn_silvic._types import Rows

# Even an empty column takes about 150 bytes during a fit.
_MAX_SHAPE = {"rows": _core.MAX_ROWS, "columns": 2**25}


def _check_size(X: Any, name: str) -> None:
    """Call before any conversion, which takes memory in proportion to the shape."""
    for (what, most), size in zip(_MAX_SHAPE.items(), getattr(X, "shape", ()), strict=False):
        if isinstance(size, int) and size > most:
            raise ValueError(f"{name} has {size:,} {what}, and the limit is {most:,} {what}.")


def _sparse_table(rows: Any) -> _core.Table:
    return _core.Table.from_sparse_rows(rows.data, rows.indices, rows.indptr, rows.shape[1])


def _is_ready(X: Any) -> bool:
    """Whether X needs none of `check_array`, which takes longer than predicting a row."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biufc"


class Features:
    """A checked X. It has to match the `schema`, if there is one yet."""

    def __init__(self, X: Any, name: str, schema: Schema | None) -> None:
        self._frame: nw.DataFrame[Any] | None = None
        self._matrix: Any = None
        _check_size(X, name)
        if _is_ready(X):
            self._matrix = X
            self.n_rows, self.n_columns = X.shape
        elif is_into_dataframe(X):
            self._frame = nw.from_native(X, eager_only=True)
            self.n_rows, self.n_columns = self._frame.shape
            if 0 in self._frame.shape:
                raise ValueError(f"{name} is empty: its shape is {self._frame.shape}.")
        else:
            if isinstance(X, list | tuple | np.ma.MaskedArray):
                X = columns.as_array(X)
            X = self._matrix = check_array(
                X,
                accept_sparse=("csr", "csc"),
                dtype=None,
                ensure_all_finite=False,
                input_name=name,
            )
            self.n_rows, self.n_columns = X.shape
        if sparse.issparse(X):
            self._matrix = sparse_rows.canonical_rows(X)
        self._factorized: dict[int, Factorized] = {}
        self._labels: Sequence[Any] = (
            range(self.n_columns) if self._frame is None else self._frame.columns
        )
        self.names = None
        if schema is not None:
            schema.check(X if self._frame is None else self._frame)
        elif self._frame is not None:
            self.names = read_names(self._frame)

    @property
    def _is_numeric_matrix(self) -> bool:
        return self._frame is None and self._matrix.dtype.kind in "biuf"

    def _pandas_dtypes(self) -> list[Any]:
        if self._frame is None or not self._frame.implementation.is_pandas():
            return []
        return list(self._frame.to_native().dtypes)

    def _is_mostly_sparse_frame(self) -> bool:
        fills = [getattr(dtype, "fill_value", None) for dtype in self._pandas_dtypes()]
        return 2 * len([fill for fill in fills if columns.is_number(fill) and fill == 0]) > len(
            fills
        )

    def _column(self, index: int) -> columns.Column:
        if self._frame is not None:
            return columns.FrameColumn(self._frame.get_column(self._labels[index]))
        return columns.ArrayColumn(index, self._matrix[:, index])

    def find_categorical(self, choice: Any) -> NDArray[np.bool_]:
        """Turn a `categorical_features` setting into a mask."""
        mask = np.zeros(self.n_columns, dtype=bool)
        if isinstance(choice, str) and self._frame is not None:
            mask[:] = [self._column(j).holds_levels for j in range(self.n_columns)]
        if choice is None or isinstance(choice, str) or len(choice) == 0:
            return mask
        items = list(choice)
        if all(isinstance(item, bool | np.bool_) for item in items):
            if len(items) != self.n_columns:
                raise ValueError(
                    f"categorical_features is a mask of length {len(items)}, but X has "
                    f"{self.n_columns} columns."
                )
            return np.array(items)
        mask[find_columns("categorical_features", items, self.names, self.n_columns)] = True
        return mask

    def take_censuses(
        self, indices: list[int], rows: Rows, least: int = 1, *, remember: bool = False
    ) -> Iterator[Census]:
        """Values that fewer than `least` rows have may be left out.

        In an array a negative number marks a missing level; in a frame it is a level.
        """
        if indices and sparse.issparse(self._matrix):
            yield from sparse_rows.take_censuses(self._matrix[rows], indices)
            return
        for index in indices:
            column = self._column(index)
            factorized = column.factorize()
            if remember:
                self._factorized[index] = factorized
            counts = count_values(factorized, rows, least, allow_negative=self._frame is not None)
            yield Census(self._labels[index], column.source, counts)

    def learn_levels(self, indices: list[int], rows: Rows, min_rows: int) -> list[Levels]:
        censuses = self.take_censuses(indices, rows, min_rows, remember=True)
        return [Levels.learn(census, min_rows) for census in censuses]

    def _codes(self, index: int, levels: Levels, is_categorical: bool = True) -> NDArray[Any]:
        column = self._factorized.pop(index, None) or self._column(index).factorize()
        codes = levels.encode(self._labels[index], column)
        # LightGBM splits an ordered category's codes as numbers.
        return codes if is_categorical else np.where(codes < 0, np.nan, codes)

    def _place_levels(self, schema: Schema) -> dict[int, Levels]:
        """Return the levels by column. For a model from LightGBM, the schema only has a guess."""
        if schema.origin is None:
            return schema.levels
        lists = schema.origin["category_lists"]
        if not lists or self._is_numeric_matrix:
            return {}
        positions = [j for j, dtype in enumerate(self._pandas_dtypes()) if dtype == "category"]
        if len(positions) == len(lists) and positions != list(schema.levels):
            return {j: Levels(own, "pandas") for j, own in zip(positions, lists, strict=True)}
        if not schema.levels:
            raise ValueError(
                f"LightGBM fitted this model on a pandas frame with {len(lists)} category columns, "
                f"and its file doesn't say which they were. X has {len(positions)}. Give the same "
                "columns the category dtype."
            )
        return schema.levels

    def table(self, schema: Schema) -> _core.Table:
        """Replace levels by their codes. Other floats are not copied."""
        matrix, levels = self._matrix, self._place_levels(schema)
        if sparse.issparse(matrix):
            return _sparse_table(sparse_rows.recode(matrix, levels) if levels else matrix)
        if self._is_numeric_matrix and not levels:
            return _core.Table.from_matrix(
                matrix.astype(columns.core_dtype(matrix.dtype), copy=False)
            )
        arrays = (
            self._codes(j, levels[j], schema.is_categorical[j])
            if j in levels
            else self._column(j).numbers()
            for j in range(self.n_columns)
        )
        if self._is_mostly_sparse_frame():
            parts = [sparse.coo_array(column[:, None]) for column in arrays]
            return _sparse_table(sparse_rows.canonical_rows(sparse.hstack(parts, dtype=np.float64)))
        return _core.Table.from_columns(list(arrays))
