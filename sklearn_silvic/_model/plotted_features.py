"""X as shap's plots need it: a number that places and colours each value, and a label for it."""

import math
from datetime import datetime, time
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic._inputs.columns import ArrayColumn, Column, is_missing
from sklearn_silvic._inputs.features import Features
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._inputs.times import Kind, from_seconds
from sklearn_silvic._inputs.value_counts import plain
from sklearn_silvic._types import Floats

_MISSING = "(missing)"
_YEAR = 365.2425 * 86_400
# The zero and the unit, in seconds, of an axis that a person can read.
_AXES: dict[Kind, tuple[float, float]] = {
    "dates": (1970, _YEAR),
    "dates with a time zone": (1970, _YEAR),
    "durations": (0, 1),
    "times of day": (0, 3600),
}


class LabelledNumber(float):
    """A number that prints as a date or a time.

    shap gives every distinct string a tick of its own, and some of its plots fail on a `datetime`.
    """

    label: str

    def __new__(cls, number: float, label: str = "") -> Self:
        self = super().__new__(cls, number)
        self.label = label
        return self

    def __repr__(self) -> str:
        return self.label


def _describe_time(seconds: float, kind: Kind) -> str:
    if math.isnan(seconds):
        return _MISSING
    value = from_seconds(seconds + 5e-7, kind)  # the nearest microsecond
    is_day = kind == "dates" and isinstance(value, datetime) and value.time() == time()
    return str(value.date() if is_day else value)


def _show_times(column: Column, kind: Kind) -> tuple[Floats, NDArray[Any]]:
    seconds, positions = np.unique(
        column.numbers(kind, has_strays=True).astype(np.float64), return_inverse=True
    )
    zero, unit = _AXES[kind]
    numbers = zero + seconds / unit
    labels = (_describe_time(own, kind) for own in seconds.tolist())
    shown = np.fromiter(map(LabelledNumber, numbers.tolist(), labels), object)
    return numbers[positions], shown[positions]


def _show_levels(column: Column, levels: Levels) -> tuple[Floats, NDArray[Any]]:
    """Number the levels that occur without gaps, since shap's colour bars assume that."""

    def rank_and_label(value: Any) -> tuple[int, str]:
        if is_missing(value):
            return len(levels.values) + 1, _MISSING
        if (code := levels.code_of(value)) < 0:
            return len(levels.values), str(plain(value))
        return code, str(levels.values[code])

    values, positions = column.factorized
    present, positions = np.unique(positions, return_inverse=True)
    keys = [rank_and_label(values[i] if i >= 0 else None) for i in present.tolist()]
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    numbers = np.array([places[key] for key in keys], np.float64)
    return numbers[positions], np.array([label for _, label in keys], object)[positions]


class PlottedFeatures(Features):
    def numbers_and_labels(self, schema: Schema) -> tuple[Floats, NDArray[Any]]:
        """Return two arrays in the shape of X. For columns of numbers, the two are equal."""
        levels = self.place_levels(schema)
        dense = self._matrix.toarray() if sparse.issparse(self._matrix) else self._matrix
        if self._is_numeric_matrix and not (levels or schema.times):
            numbers = np.array(dense, np.float64)
            return numbers, numbers

        numbers = np.empty((self.n_rows, self.n_columns))
        labels = np.empty_like(numbers, object) if levels or schema.times else numbers
        for j in range(self.n_columns):
            column = self._column(j) if dense is None else ArrayColumn(j, dense[:, j])
            if j in levels:
                numbers[:, j], labels[:, j] = _show_levels(column, levels[j])
            elif j in schema.times:
                numbers[:, j], labels[:, j] = _show_times(column, schema.times[j])
            else:
                numbers[:, j] = labels[:, j] = column.numbers("numbers", has_strays=True)
        return numbers, labels
