"""X, in any of its forms, turned into a table that the core reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array

from sklearn_silvic import _core
from sklearn_silvic._inputs import column_warnings, columns, records, sparse_rows
from sklearn_silvic._inputs.constraints import is_mask, named_columns
from sklearn_silvic._inputs.derived.kinds import Source, extend
from sklearn_silvic._inputs.derived.words import Bag
from sklearn_silvic._inputs.frames import Frame, as_frame
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Schema, read_names
from sklearn_silvic._inputs.shards import WHOLE
from sklearn_silvic._inputs.times import Kind
from sklearn_silvic._inputs.value_counts import ValueCounts
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Rows

_T = TypeVar("_T")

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
class ColumnTypes:
    """What the columns are, by position. All others hold numbers."""

    is_categorical: NDArray[np.bool_]
    ordered: set[int] = field(default_factory=set)
    times: dict[int, Kind] = field(default_factory=dict)


class Features:
    """A checked X. It has to match the `schema`, if there is one yet."""

    names: NDArray[Any] | None = None
    _frame: Frame | None = None
    _matrix: Any = None
    shards = WHOLE

    def __init__(self, X: Any, name: str, schema: Schema | None) -> None:
        _check_size(X, name)
        self._name = name
        self._columns: dict[int, columns.Column] = {}  # that remember what they have worked out
        self._bags: dict[int, Bag] = {}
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
        if sparse.issparse(self._matrix):
            return columns.ArrayColumn(index, self._matrix[:, [index]].toarray().ravel())
        return columns.ArrayColumn(index, self._matrix[:, index])

    def _kept_column(self, index: int) -> columns.Column:
        column = self._columns[index] = self._column(index)
        return column

    def find_types(self, settings: Settings) -> ColumnTypes:
        found, choice = ColumnTypes(np.zeros(self.n_columns, bool)), settings.categorical_features
        for parameter in ("categorical_features", "text_features"):
            named = named_columns(parameter, settings, self.names, self.n_columns)
            found.is_categorical[list(named)] = True
        is_frame = self._frame is not None
        by_type = is_frame and isinstance(choice, str)
        # A list names further columns. A mask, an empty list and None say that no other is one.
        by_text = is_frame and choice is not None and not is_mask(choice)
        for j in [] if self._is_numeric_matrix else np.flatnonzero(~found.is_categorical).tolist():
            column = self._kept_column(j)
            if (settings.orders_categories and not by_type and column.source == "pandas") or (
                column.is_ordered and (by_type or not _are_rising_numbers(column.categories()))
            ):
                found.ordered.add(j)
            elif (by_type and column.holds_levels) or (by_text and column.has_text):
                found.is_categorical[j] = True
            elif column.kind not in (None, "numbers"):
                found.times[j] = column.kind
        return found

    def examine(
        self, j: int, rows: Rows, function: Callable[[columns.Column, Rows], _T]
    ) -> list[_T]:
        """Return the function's result for each part of X, of which a cluster has several."""
        return [function(self._kept_column(j), rows)]

    def bag(self, j: int) -> Bag:
        if j not in self._bags:
            self._bags[j] = Bag.of(self._column(j))
        return self._bags[j]

    def count_values(self, indices: list[int], rows: Rows, least: int = 1) -> Iterator[ValueCounts]:
        """Values that fewer than `least` rows have may be left out.

        In an array a negative number marks a missing level; in a frame it is a level.
        """
        if indices and sparse.issparse(self._matrix):
            yield from sparse_rows.count_values(self._matrix[rows], indices)
            return
        for j in indices:
            yield ValueCounts.of(
                self._kept_column(j), rows, least, allow_negative=self._frame is not None
            )

    def place_levels(self, schema: Schema) -> dict[int, Levels]:
        """Return the levels by column. For a model from LightGBM, the schema only has a guess."""
        if (lists := schema.unplaced_levels) is None:
            return schema.levels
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
        problems, is_frame = [], self._frame is not None
        for j in range(self.n_columns):
            is_open = j in schema.read_further
            column = self._kept_column(j)
            if not is_open:
                del self._columns[j]
            if j in levels:
                values = levels[j].encode(
                    column, takes_any_kind=is_open, by_value=j in schema.readings
                )
                is_checked = (
                    warns
                    and j not in schema.texts
                    and self.n_rows >= column_warnings.SIZEABLE_BATCH
                )
                if is_checked and not (values >= 0).any():
                    problems += column_warnings.describe_unseen(
                        column, levels[j], is_frame=is_frame
                    )
            else:
                values = column.numbers(schema.kind_of(j), has_strays=j in schema.spelled)
            if j in schema.spelled or (j in schema.readings and warns):
                kind = schema.readings.get(j, schema.kind_of(j))
                problems += column_warnings.describe_strays(column, kind, levels.get(j))
            yield values
        column_warnings.warn_of(problems, self._name)

    def table(self, schema: Schema, *, warns: bool = True) -> _core.Table:
        """Replace levels by their codes, and times by seconds. Other floats are not copied."""
        table = self._given_table(schema, warns)
        readings = {
            j: self._column(j).numbers(kind, has_strays=True) for j, kind in schema.readings.items()
        }
        table = extend(Source(table, self.bag, readings), schema.derived)
        self._columns = {}
        return table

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
    if type(X) is not np.ndarray and (table := records.look_up(X, schema)):
        return table
    return Features(X, "X", schema).table(schema)
