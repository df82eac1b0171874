"""The levels of a categorical feature, and the codes that stand for them in the core."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._inputs.columns import Source, is_missing, is_number
from sklearn_silvic._types import Rows

Factorized = tuple[list[Any], NDArray[np.integer]]


def _plain(value: Any) -> Any:
    """Give equal levels one form, whichever dtype they came in."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass(frozen=True)
class Census:
    """How many rows have each value that could be a level, in a column or a part of it."""

    label: object
    source: Source
    counts: dict[Any, int]

    @classmethod
    def merge(cls, parts: Sequence["Census"]) -> "Census":
        counts: Counter[Any] = Counter()
        for part in parts:
            counts.update(part.counts)
        # A part whose values are all missing may not show the column's type.
        typed = max(parts, key=lambda part: part.source != "plain")
        return cls(typed.label, typed.source, counts)


def count_values(
    column: Factorized, rows: Rows, least: int, *, allow_negative: bool
) -> dict[Any, int]:
    """Leave out missing values, and those that fewer than `least` of `rows` have."""
    values, positions = column
    counts = np.bincount(positions[rows].astype(np.intp) + 1, minlength=len(values) + 1)[1:]
    frequent = {_plain(values[i]): int(counts[i]) for i in np.flatnonzero(counts >= least)}
    return {
        value: n
        for value, n in frequent.items()
        if not is_missing(value) and (allow_negative or not is_number(value) or value >= 0)
    }


class Levels:
    """Values in the order of their codes. They match by equality, so 10 and 10.0 are one level."""

    def __init__(self, values: Sequence[Any], source: Source) -> None:
        self.source = source
        self.values = list(values)
        self._codes = {value: code for code, value in enumerate(self.values)}
        if len(self._codes) < len(self.values) or source not in get_args(Source):
            raise ValueError("a list of levels is damaged")

    @classmethod
    def learn(cls, census: Census, min_rows: int) -> "Levels":
        """Take, in sorted order, the values that at least `min_rows` rows have.

        Rarer ones could get no bin, and leaving them out keeps names and ids out of the model.
        """
        kept = [value for value, n in census.counts.items() if n >= min_rows]
        try:
            return cls(
                sorted(kept, key=lambda value: (isinstance(value, str), value)), census.source
            )
        except TypeError as error:
            raise TypeError(
                f"The levels of column {census.label!r} of X cannot be sorted ({error}). "
                "Convert them to strings."
            ) from error

    def encode(self, label: object, column: Factorized) -> NDArray[np.signedinteger]:
        """Return each row's code, or -1 for a missing or unknown value."""
        values, positions = column
        codes = [self._codes.get(value, -1) for value in values]
        if max(codes, default=-1) < 0:
            present = [values[i] for i in np.unique(positions) if i >= 0]
            self._check_kind(label, [value for value in present if not is_missing(value)])
        narrowest = np.min_scalar_type(-1 - len(self.values))
        return np.array([*codes, -1], dtype=narrowest).take(positions)

    def _check_kind(self, label: object, unknown: list[Any]) -> None:
        """Tell numbers in place of text, or the reverse, from levels that are merely new."""
        if not unknown or not self.values:
            return
        if {is_number(v) for v in unknown}.isdisjoint(is_number(v) for v in self.values):
            raise ValueError(
                f"Column {label!r} of X holds values such as {unknown[0]!r}, but the model was "
                f"fitted on levels such as {self.values[0]!r}. Pass the levels in the form they "
                "had in fit."
            )
