"""One column of X, from any kind of table, read as numbers or as levels."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal, NoReturn

import numpy as np
from narwhals.dependencies import get_pandas
from numpy.typing import NDArray

from sklearn_silvic._inputs import arrow, spelling, times
from sklearn_silvic._inputs.times import Kind, Zone
from sklearn_silvic._types import Floats, Rows

# What levels came from: a pandas category, another type that lists its levels, or any other column.
# "renumbered" is a pandas category whose own codes the model doesn't keep.
Source = Literal["pandas", "renumbered", "typed", "plain"]
# The distinct values, and each row's position among them or -1 for missing. The values may include
# some that no row has, and missing ones.
Factorized = tuple[list[Any], NDArray[np.integer]]

# Up to this many rows, Python finds the distinct values sooner than a library gets started.
FEW_ROWS = 32

_KINDS: dict[str, Kind] = {"M": "dates", "m": "durations", **dict.fromkeys("biuf", "numbers")}
_PLACES = {look: i for i, look in enumerate(spelling.LOOKS)}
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
    if values.dtype.kind in "mM":
        return np.asarray(np.ma.filled(values, values.dtype.type("NaT", "s")))
    wider = values.astype(np.float64 if values.dtype.kind in "biuf" else object)
    return np.asarray(np.ma.filled(wider, np.nan))


def is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal | np.bool_) and not isinstance(value, np.timedelta64)


def as_array(values: Any) -> NDArray[Any]:
    """Like `np.asarray`, but missing entries stay missing."""
    if arrow.is_table(values):
        return np.column_stack([arrow.to_array(column) for column in values.columns])
    if (column := arrow.column_in(values)) is not None:
        return arrow.to_array(column)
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


def read_value(value: Any) -> tuple[str, float]:
    """Return one of `spelling.LOOKS`, with the number or the seconds if it is a kind."""
    if isinstance(value, str):
        return spelling.read(value)
    if type(value) is float or is_number(value):
        return "missing" if is_missing(value) else "numbers", float(value)
    if is_missing(value):
        return "missing", math.nan
    return times.measure(value) or ("objects", math.nan)


class Column(ABC):
    """A subclass says what the column's type declares. The rest follows from its values."""

    source: Source = "plain"
    is_ordered = False
    _has_text_type = False
    _declared_kind: Kind | None = None  # if set, `_array` gives the values
    _declared_zone: Any = None

    def __init__(self, label: object) -> None:
        self.label = label

    @abstractmethod
    def _array(self) -> NDArray[Any]:
        """Return numbers with NaN for missing, datetime64 or timedelta64."""

    @abstractmethod
    def _factorize(self) -> Factorized: ...

    def categories(self) -> list[Any] | None:
        """Return the levels that the type lists, if their order means something."""
        return None

    @cached_property
    def factorized(self) -> Factorized:
        try:
            return self._factorize()
        except TypeError as error:
            self._refuse(f"object ({error})")

    @property
    def holds_levels(self) -> bool:
        return self.source != "plain" or self._has_text_type or self.has_text

    @cached_property
    def has_text(self) -> bool:
        return not self._declared_kind and any(isinstance(own, str) for own in self.factorized[0])

    @cached_property
    def readings(self) -> tuple[NDArray[np.uint8], Floats]:
        """For each distinct value and last for missing: its place in `LOOKS`, and its number."""
        looks, floats = zip(*map(read_value, self.factorized[0]), read_value(None), strict=True)
        return np.array(list(map(_PLACES.__getitem__, looks)), np.uint8), np.array(floats)

    @cached_property
    def _examples(self) -> dict[str, Any]:
        """A value for each look that a row has, other than missing and gaps."""
        values, positions = self.factorized
        rows = np.full(len(spelling.LOOKS), -1)
        rows[self.readings[0][positions][::-1]] = positions[::-1]
        found = zip(spelling.LOOKS, rows.tolist(), strict=True)
        return {look: values[i] for look, i in found if i >= 0 and look not in ("missing", "gaps")}

    @property
    def kind(self) -> Kind | None:
        """None if neither the type nor any value shows it."""
        if self._declared_kind:
            return self._declared_kind
        kinds = [kind for kind in spelling.KINDS if kind in self._examples]
        if len(kinds) > 1:
            mixture = " and ".join(sorted(kinds))
            raise ValueError(f"Column {self.label!r} of X mixes {mixture}. Convert it to one kind.")
        return next(iter(kinds), None)

    def numbers(self, expected: Kind, *, has_strays: bool = False) -> NDArray[Any]:
        """Return the values in a type that the core reads, with NaN for missing.

        With `has_strays`, text that spells nothing of the kind is missing too.
        """
        if self._declared_kind is None:
            for look, value in self._examples.items():
                lacks_zone = {look, expected} == {"dates", "dates with a time zone"}
                lacks_zone = lacks_zone and expected not in self._examples  # so it is no stray
                if look != expected and (lacks_zone or not (has_strays and isinstance(value, str))):
                    self._refuse_value(value, look, expected)
            looks, floats = self.readings
            return np.where(looks == _PLACES[expected], floats, np.nan).take(self.factorized[1])
        if (values := self._array()).dtype.kind in "mM":
            values = times.array_seconds(values)
        if self._declared_kind != expected and not np.isnan(values).all():
            refuse_kind(self.label, self._declared_kind, expected)
        return values.astype(core_dtype(values.dtype), copy=False)

    def _given(self, rows: Rows) -> Iterable[Any]:
        """Return these rows' values. Factorizing may have moved them to UTC."""
        values, positions = self.factorized
        return map(values.__getitem__, positions[rows].tolist())

    def zones(self, rows: Rows) -> Counter[Zone]:
        """Count these rows by their time zone."""
        if self._declared_zone and (zone := times.name_of_zone(self._declared_zone)) is not None:
            return Counter({zone: len(rows)})
        positions = self.factorized[1]
        rows = rows[self.readings[0][positions[rows]] == _PLACES["dates with a time zone"]]
        _, first, n_rows = np.unique(positions[rows], return_index=True, return_counts=True)
        counts: Counter[Zone] = Counter()
        for value, n in zip(self._given(rows[first]), n_rows.tolist(), strict=True):
            moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
            counts[times.zone_of(moment)] += n
        return counts

    def _refuse_value(self, value: Any, look: str, expected: Kind) -> NoReturn:
        if look in spelling.KINDS:
            refuse_kind(self.label, look, expected)
        if not isinstance(value, str | bytes):
            self._refuse(type(value).__name__)
        if expected != "numbers":
            raise ValueError(
                f"Column {self.label!r} of X holds text such as {value[:40]!r}, but the model "
                f"reads it as {expected}. Only ISO text is read, such as 2024-03-31T14:30."
            )
        raise ValueError(
            f"Column {self.label!r} of X holds text such as {value[:40]!r}, but is not a "
            "categorical feature. Convert it to dates, or to numbers such as 1234.5. Or fit with "
            'it in categorical_features. After a transformer, set_output(transform="pandas") keeps '
            "the columns' types."
        )

    def _refuse(self, kind: object) -> NoReturn:
        raise TypeError(
            f"Column {self.label!r} of X holds values of type {kind}, but each value in the X "
            "argument must be a string, a category, a date or a real number. Convert the column "
            "or drop it."
        )


def refuse_kind(label: object, found: str | None, expected: Kind) -> NoReturn:
    remedy = "Pass it in one form, the same in fit as afterwards."
    if (found, expected) == ("dates", "dates with a time zone"):
        remedy = "Add the zone, as in 2024-03-31T14:30Z or 2024-03-31T14:30+02:00."
    raise ValueError(
        f"Column {label!r} of X holds {found}, but the model reads it as {expected}. {remedy}"
    )


def _in_utc(value: Any) -> Any:
    return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value


def factorize_objects(values: Collection[Any]) -> Factorized:
    if len(values) > FEW_ROWS and (pandas := get_pandas()):  # which is three times as quick
        objects = values if isinstance(values, np.ndarray) else np.fromiter(values, object)
        positions, found = pandas.factorize(objects.astype(object, copy=False))
        distinct = found.tolist()
    else:
        seen: dict[Any, int] = {}
        positions = np.array([seen.setdefault(value, len(seen)) for value in values], np.intp)
        distinct = list(seen)
    # Within one zone, Python takes the two hours that repeat at the end of summer time as equal.
    if any(isinstance(own, datetime) and own.tzinfo not in (None, UTC) for own in distinct):
        return factorize_objects(list(map(_in_utc, values)))
    return distinct, positions.astype(np.int32)


class ArrayColumn(Column):
    def __init__(self, label: object, values: NDArray[Any]) -> None:
        super().__init__(label)
        letter = values.dtype.kind
        if letter == "c":
            raise ValueError(
                f"Complex data not supported. Column {label!r} of X has the type {values.dtype}. "
                "Convert it to two columns, of its real and its imaginary parts."
            )
        if letter not in "biufmMOUST":
            self._refuse(values.dtype)
        self._values, self._declared_kind = values, _KINDS.get(letter)

    def _array(self) -> NDArray[Any]:
        return self._values

    def _given(self, rows: Rows) -> Iterable[Any]:
        return self._values[rows]

    def _factorize(self) -> Factorized:
        letter = self._values.dtype.kind
        if letter in "OT":
            return factorize_objects(self._values)
        values, inverse = np.unique(self._values, return_inverse=True)
        # In a finer unit they would become integers.
        return (values.astype(f"{letter}8[us]") if letter in "mM" else values).tolist(), inverse
