"""The columns of pandas, polars and Arrow."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from narwhals.dependencies import get_polars, get_pyarrow
from numpy.typing import NDArray

from sklearn_silvic._inputs import arrow
from sklearn_silvic._inputs.columns import (
    FEW_ROWS,
    ArrayColumn,
    Column,
    Factorized,
    factorize_objects,
)
from sklearn_silvic._inputs.value_counts import common_order
from sklearn_silvic._types import Rows


class _ArrowColumn(Column):
    def __init__(self, label: object, column: Any) -> None:
        super().__init__(label)
        self._column = arrow.plain_column(column)
        types, kind = get_pyarrow().types, self._column.type
        if (
            types.is_floating(kind)
            or types.is_integer(kind)
            or types.is_boolean(kind)
            or types.is_decimal(kind)
        ):
            self._declared_kind = "numbers"
        elif types.is_timestamp(kind) or types.is_date(kind):
            self._declared_zone = getattr(kind, "tz", None)
            self._declared_kind = "dates with a time zone" if self._declared_zone else "dates"
        elif types.is_duration(kind):
            self._declared_kind = "durations"
        elif types.is_dictionary(kind):
            self.source, self.is_ordered = "typed", kind.ordered
        elif types.is_nested(kind):
            self._refuse(kind)
        else:
            self._has_text_type = types.is_string(kind) or types.is_large_string(kind)

    def _array(self) -> NDArray[Any]:
        column, types = self._column, get_pyarrow().types
        if types.is_decimal(column.type):  # only this way gives the nearest float
            column = column.cast("string").cast("float64")
        elif types.is_boolean(column.type):
            column = column.cast("uint8")
        values: NDArray[Any] = column.to_numpy()
        return values

    def _factorize(self) -> Factorized:
        column = self._column
        if column.null_count == len(column):
            return [], np.full(len(column), -1)
        if len(column) <= FEW_ROWS or isinstance(column.type, get_pyarrow().BaseExtensionType):
            return factorize_objects(column.to_pylist())
        encoded = column.dictionary_encode().unify_dictionaries().combine_chunks()
        return encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()

    def categories(self) -> list[Any] | None:
        if not self.is_ordered:
            return None
        return common_order([chunk.dictionary.to_pylist() for chunk in self._column.chunks])


class PolarsColumn(Column):
    def __init__(self, label: object, series: Any) -> None:
        super().__init__(label)
        pl, dtype = get_polars(), series.dtype
        self._series, self._dtype = series, dtype
        if dtype.is_numeric() or dtype == pl.Boolean:
            self._declared_kind = "numbers"
        elif isinstance(dtype, pl.Datetime | pl.Date):
            self._declared_zone = getattr(dtype, "time_zone", None)
            self._declared_kind = "dates with a time zone" if self._declared_zone else "dates"
        elif isinstance(dtype, pl.Duration):
            self._declared_kind = "durations"
        elif isinstance(dtype, pl.Categorical | pl.Enum):
            self.source = "typed"
        elif dtype.is_nested():
            self._refuse(dtype)
        else:
            self._has_text_type = dtype == pl.String

    def _array(self) -> NDArray[Any]:
        series, pl = self._series, get_polars()
        if self._dtype.is_decimal():  # only this way gives the nearest float
            series = series.cast(pl.String).cast(pl.Float64)
        elif str(self._dtype) in ("Boolean", "Int128", "UInt128"):
            series = series.cast(pl.UInt8 if self._dtype == pl.Boolean else pl.Float64)
        values: NDArray[Any] = series.to_numpy()
        return values

    def _factorize(self) -> Factorized:
        series, pl = self._series, get_polars()
        if series.null_count() == len(series):
            return [], np.full(len(series), -1)
        if len(series) <= FEW_ROWS or self._dtype == pl.Object or self._dtype.is_decimal():
            return factorize_objects(series.to_list())
        series = series.cast(pl.String) if self.source == "typed" else series
        distinct = series.drop_nulls().unique(maintain_order=True)
        found = series.replace_strict(distinct, range(len(distinct)), return_dtype=pl.Int32)
        return distinct.to_list(), found.fill_null(-1).to_numpy()


class _PandasColumn(Column):
    """One of pandas' extension arrays."""

    def __init__(self, label: object, array: Any) -> None:
        super().__init__(label)
        self._values, dtype = array, array.dtype
        if dtype.name == "category":
            self.source, self.is_ordered = "pandas", bool(dtype.ordered)
        elif dtype.kind in "biuf":
            self._declared_kind = "numbers"
        elif getattr(dtype, "tz", None):
            self._declared_kind, self._declared_zone = "dates with a time zone", dtype.tz
        else:
            self._has_text_type = dtype.type is str

    def _array(self) -> NDArray[Any]:
        if self._declared_kind != "numbers":
            return np.asarray(self._values.tz_convert(None))
        if (values := np.asarray(self._values)).dtype == object:
            values = self._values.to_numpy(np.float64, na_value=np.nan)
        return values

    def _factorize(self) -> Factorized:
        array = self._values
        if self.source == "pandas" and len(array.categories) <= len(array):
            return array.categories.tolist(), array.codes
        if len(array) <= FEW_ROWS:
            return factorize_objects([array[i] for i in range(len(array))])
        positions, values = array.factorize()
        return list(values.tolist()), positions.astype(np.int32)

    def _given(self, rows: Rows) -> Iterable[Any]:
        return list(self._values[rows].tolist())

    def categories(self) -> list[Any] | None:
        return self._values.categories.tolist() if self.source == "pandas" else None


def arrow_column(label: object, column: Any) -> Column:
    if arrow.is_from_pandas(column.type):
        return _PandasColumn(label, arrow.to_pandas(column))
    return _ArrowColumn(label, column)


def pandas_column(label: object, array: Any) -> Column:
    if isinstance(array, np.ndarray):
        return ArrayColumn(label, array)
    if (column := arrow.column_in(array)) is not None:
        return arrow_column(label, column)
    return _PandasColumn(label, array)
