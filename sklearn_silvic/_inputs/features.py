"""X, in any of its forms, turned into a table that the core reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array

from sklearn_silvic import _core
from sklearn_silvic._inputs import columns, doubts, records, sparse_rows
from sklearn_silvic._inputs.census import Census
from sklearn_silvic._inputs.constraints import categorical_mask
from sklearn_silvic._inputs.frames import Frame, as_frame
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Schema, read_names
from sklearn_silvic._inputs.times import Kind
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


def _checked_matrix(X: Any, name: str) -> Any:
    if isinstance(X, list | tuple | np.ma.MaskedArray):
        X = columns.as_array(X)
    formats = ("csr", "csc")
    X = check_array(X, accept_sparse=formats, dtype=None, ensure_all_finite=False, input_name=name)
    return sparse_rows.canonical_rows(X) if sparse.issparse(X) else X


def _are_rising_numbers(values: list[Any] | None) -> bool:
    return values is not None and all(map(columns.is_number, values)) and values == sorted(values)


@dataclass
class Survey:
    """What the columns are, by position. All others hold numbers."""

    is_categorical: NDArray[np.bool_]
    ordered: set[int] = field(default_factory=set)
    times: dict[int, Kind] = field(default_factory=dict)


class Features:
    """A checked X. It has to match the `schema`, if there is one yet."""

    names: NDArray[Any] | None = None
    _frame: Frame | None = None
    _matrix: Any = None

    def __init__(self, X: Any, name: str, schema: Schema | None) -> None:
        _check_size(X, name)
        self._name = name
        self._columns: dict[int, columns.Column] = {}  # that remember what they have worked out
        if _is_ready(X):
            self._matrix = X
        elif (rows := records.as_records(X)) is not None:
            self._frame = records.to_frame(rows, name, schema)
        elif (frame := as_frame(X, name)) is None:
            self._matrix = _checked_matrix(X, name)
        elif schema is not None and frame.n_rows == len(frame.labels) == 0:
            self._frame = records.to_frame([], name, schema)
        else:
            self._frame = frame
            if schema is not None:
                schema.check(frame)

        if self._frame is None:
            self.labels, (self.n_rows, self.n_columns) = None, self._matrix.shape
            if schema is not None:
                schema.check(self._matrix)
        else:
            self.labels = self._frame.labels
            self.n_rows, self.n_columns = self._frame.n_rows, len(self.labels)
            if schema is None and self.labels:
                self.names = read_names(self._frame)

    @property
    def _is_numeric_matrix(self) -> bool:
        return self._frame is None and self._matrix.dtype.kind in "biuf"

    def _column(self, index: int) -> columns.Column:
        if (column := self._columns.get(index)) is not None:
            return column
        if self._frame is not None:
            return self._frame.column(index)
        return columns.ArrayColumn(index, self._matrix[:, index])

    def _kept_column(self, index: int) -> columns.Column:
        column = self._columns[index] = self._column(index)
        return column

    def survey(self, choice: Any, orders_categories: bool = False) -> Survey:
        """`choice` is the setting of `categorical_features`."""
        found = Survey(categorical_mask(choice, self.names, self.n_columns))
        by_type = isinstance(choice, str) and self._frame is not None
        for j in [] if self._is_numeric_matrix else np.flatnonzero(~found.is_categorical).tolist():
            column = self._kept_column(j)
            if (orders_categories and not by_type and column.source == "pandas") or (
                column.is_ordered and (by_type or not _are_rising_numbers(column.categories()))
            ):
                found.ordered.add(j)
            elif by_type and column.holds_levels:
                found.is_categorical[j] = True
            elif column.kind not in (None, "numbers"):
                found.times[j] = column.kind
        return found

    def take_censuses(self, indices: list[int], rows: Rows, least: int = 1) -> Iterator[Census]:
        """Values that fewer than `least` rows have may be left out.

        In an array a negative number marks a missing level; in a frame it is a level.
        """
        if indices and sparse.issparse(self._matrix):
            yield from sparse_rows.take_censuses(self._matrix[rows], indices)
            return
        for j in indices:
            yield Census.of(
                self._kept_column(j), rows, least, allow_negative=self._frame is not None
            )

    def place_levels(self, schema: Schema) -> dict[int, Levels]:
        """Return the levels by column. For a model from LightGBM, the schema only has a guess."""
        if schema.origin is None:
            return schema.levels
        lists = schema.origin["category_lists"]
        if not lists or self._is_numeric_matrix or self.n_rows == 0:
            return {}
        positions = [j for j in range(self.n_columns) if self._column(j).source == "pandas"]
        if len(positions) == len(lists) and positions != list(schema.levels):
            return {
                j: Levels(own, "pandas", is_ordered=not schema.is_categorical[j])
                for j, own in zip(positions, lists, strict=True)
            }
        if not schema.levels:
            raise ValueError(
                f"LightGBM fitted this model on a pandas frame with {len(lists)} category columns, "
                f"and its file doesn't say which they were. X has {len(positions)}. Give the same "
                "columns the category dtype."
            )
        return schema.levels

    def _arrays(self, schema: Schema, levels: dict[int, Levels], warns: bool) -> Iterator[Any]:
        unseen = []
        for j in range(self.n_columns):
            column = self._columns.pop(j, None) or self._column(j)
            if j in levels:
                codes = levels[j].encode(column)
                if warns and self.n_rows >= doubts.SIZEABLE_BATCH and not (codes >= 0).any():
                    unseen += doubts.describe_unseen(
                        column, levels[j], is_frame=self._frame is not None
                    )
                yield codes
            else:
                yield column.numbers(schema.times.get(j, "numbers"))
        doubts.warn_of(unseen, self._name)

    def table(self, schema: Schema, *, warns: bool = True) -> _core.Table:
        """Replace levels by their codes, and times by seconds. Other floats are not copied."""
        return schema.with_pairs(self._given_table(schema, warns))

    def _given_table(self, schema: Schema, warns: bool) -> _core.Table:
        matrix, levels = self._matrix, self.place_levels(schema)
        if self._is_numeric_matrix and not (levels or schema.times or sparse.issparse(matrix)):
            return _core.Table.from_matrix(
                matrix.astype(columns.core_dtype(matrix.dtype), copy=False)
            )
        if sparse.issparse(matrix):
            for j, kind in schema.times.items():
                columns.refuse_kind(schema.label(j), "numbers", kind)
            return _sparse_table(sparse_rows.recode(matrix, levels) if levels else matrix)
        arrays = self._arrays(schema, levels, warns)
        if self._frame is not None and self._frame.is_mostly_sparse():
            parts = [sparse.coo_array(column[:, None]) for column in arrays]
            return _sparse_table(sparse_rows.canonical_rows(sparse.hstack(parts, dtype=np.float64)))
        return _core.Table.from_columns(list(arrays))


def read_table(X: Any, schema: Schema) -> _core.Table:
    """For predictions."""
    if type(X) is not np.ndarray and (rows := records.look_up(X, schema)):
        return schema.with_pairs(_core.Table.from_matrix(np.array(rows, np.float64)))
    return Features(X, "X", schema).table(schema)
