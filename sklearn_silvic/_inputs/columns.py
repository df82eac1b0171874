"""One column of X, from any kind of table, read as numbers or as levels."""

from abc import ABC, abstractmethod
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

# What levels came from: a pandas category, another type that holds levels, or any other column.
Source = Literal["pandas", "typed", "plain"]

_CORE_DTYPES = tuple(map(np.dtype, ("f8", "f4", "i8", "i4", "i2", "u2", "i1", "u1")))


def core_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return a type that the core reads and that loses nothing which float64 would keep."""
    if dtype in _CORE_DTYPES:
        return dtype
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    return np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)


def _fill_masked(values: np.ma.MaskedArray[Any, Any]) -> NDArray[Any]:
    """Return a plain array, with NaN for the masked entries."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    wider = values.astype(np.float64 if values.dtype.kind in "biuf" else object)
    return np.asarray(np.ma.filled(wider, np.nan))


def is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal | np.bool_)


def as_array(values: Any) -> NDArray[Any]:
    """Like `np.asarray`, but missing entries stay missing."""
    array = _fill_masked(values) if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    # NumPy makes text of a whole list, NaN included, if it has any.
    is_text_list = isinstance(values, list | tuple) and array.dtype.kind in "US"
    if is_text_list and not all(isinstance(value, str | bytes) for value in values):
        return np.array(values, dtype=object)
    return array


def is_missing(value: Any) -> bool:
    """Recognise None, NaN, NaT and pandas' NA, whose comparisons give NA again."""
    if value is None:
        return True
    differs = value != value
    return bool(differs) if isinstance(differs, bool | np.bool_) else differs is value


class Column(ABC):
    def __init__(self, label: object) -> None:
        self.label = label

    @property
    def holds_levels(self) -> bool:
        """Whether the column's type says that it is categorical."""
        return False

    @property
    def source(self) -> Source:
        return "typed" if self.holds_levels else "plain"

    @abstractmethod
    def factorize(self) -> tuple[list[Any], NDArray[np.integer]]:
        """Return the distinct values, and each row's position among them or -1 for missing.

        The values may include some that no row has, and missing ones.
        """

    def numbers(self) -> NDArray[Any]:
        """Return the values in a type that the core reads, with NaN for missing."""
        values, positions = self.factorize()
        floats = np.full(len(values) + 1, np.nan)
        for i in np.unique(positions[positions >= 0]).tolist():
            if not is_missing(values[i]):
                floats[i] = self._as_float(values[i])
        return floats.take(positions)

    def _as_float(self, value: Any) -> float:
        if isinstance(value, str | bytes):
            raise ValueError(
                f"Column {self.label!r} of X holds text such as {value!r}, but is not a "
                "categorical feature. Convert it to numbers, or name it in categorical_features."
            )
        if not is_number(value):
            self._refuse(type(value).__name__)
        return float(value)

    def _refuse(self, kind: object) -> NoReturn:
        raise TypeError(
            f"Column {self.label!r} of X holds values of type {kind}, but each value in the X "
            "argument must be a string, a category or a real number. Convert the column (a date "
            "to days since some day, for example) or drop it."
        )


class ArrayColumn(Column):
    def __init__(self, label: object, values: NDArray[Any]) -> None:
        super().__init__(label)
        if values.dtype.kind == "c":
            raise ValueError(
                f"Complex data not supported. Column {label!r} of X has the type {values.dtype}. "
                "Convert it to two columns, of its real and its imaginary parts."
            )
        if values.dtype.kind not in "biufOUST":
            self._refuse(values.dtype)
        self._values = values

    def numbers(self) -> NDArray[Any]:
        if self._values.dtype.kind in "biuf":
            return self._values.astype(core_dtype(self._values.dtype), copy=False)
        return super().numbers()

    def factorize(self) -> tuple[list[Any], NDArray[np.integer]]:
        if self._values.dtype.kind != "O":
            values, inverse = np.unique(self._values, return_inverse=True)
            return values.tolist(), inverse
        seen: dict[Any, int] = {}
        try:
            positions = [seen.setdefault(value, len(seen)) for value in self._values]
        except TypeError as error:
            self._refuse(f"object ({error})")
        return list(seen), np.array(positions)


def _factorize_arrow(chunks: Any) -> tuple[list[Any], NDArray[np.integer]]:
    if chunks.null_count == len(chunks):
        return [], np.full(len(chunks), -1)
    encoded = chunks.dictionary_encode().unify_dictionaries().combine_chunks()
    return encoded.dictionary.to_pylist(), encoded.indices.cast("int64").fill_null(-1).to_numpy()


class FrameColumn(Column):
    def __init__(self, series: nw.Series[Any]) -> None:
        super().__init__(series.name)
        self._series = series
        self._dtype = series.dtype
        if self._dtype.is_temporal() or self._dtype.is_nested():
            self._refuse(self._dtype)

    @property
    def holds_levels(self) -> bool:
        if self._dtype == nw.Object or self._is_pandas_object():
            # The first rows may all be missing, so the type's name is no guide.
            return any(isinstance(value, str) for value in self._series.to_numpy())
        return isinstance(self._dtype, nw.String | nw.Categorical | nw.Enum)

    @property
    def source(self) -> Source:
        series = self._series
        if series.implementation.is_pandas() and series.to_native().dtype == "category":
            return "pandas"
        return super().source

    def _is_pandas_object(self) -> bool:
        series = self._series
        return series.implementation.is_pandas_like() and bool(series.to_native().dtype == object)

    def numbers(self) -> NDArray[Any]:
        if not (self._dtype.is_numeric() or self._dtype == nw.Boolean):
            return super().numbers()
        series = self._series
        if isinstance(self._dtype, nw.Int128 | nw.UInt128):  # NumPy has no such type
            series = series.cast(nw.Float64)
        values = series.to_numpy()
        if values.dtype == object:
            values = series.cast(nw.Float64).to_numpy()
        return ArrayColumn(self.label, values).numbers()

    def factorize(self) -> tuple[list[Any], NDArray[np.integer]]:
        native = self._series.to_native()
        if self.source == "pandas" and len(native.array.categories) <= len(native):
            return native.array.categories.tolist(), native.array.codes
        if hasattr(getattr(native, "dtype", None), "pyarrow_dtype"):
            # pandas fails on nulls among a dictionary's unsigned indices.
            return _factorize_arrow(native.array.__arrow_array__())
        if self._series.implementation.is_pandas_like():
            try:
                positions, values = native.factorize()
            except TypeError as error:
                self._refuse(f"object ({error})")
            return values.tolist(), positions
        if self._series.implementation.is_pyarrow():
            return _factorize_arrow(native)
        if self._series.null_count() == len(self._series):
            return [], np.full(len(self._series), -1)
        if self._dtype == nw.Object:
            return ArrayColumn(self.label, self._series.to_numpy()).factorize()
        series = self._series.cast(nw.String) if self.holds_levels else self._series
        distinct = series.drop_nulls().unique().to_list()
        found = series.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int64)
        return distinct, found.fill_null(-1).to_numpy()
