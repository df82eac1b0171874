"""The levels of a categorical feature, and the codes that stand for them in the core."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._columns import Source, is_missing, is_number
from sklearn_silvic._types import Rows

Factorized = tuple[list[Any], NDArray[np.integer]]


def _plain(value: Any) -> Any:
    """Give equal levels one form, whichever dtype they came in."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Levels:
    """Values in the order of their codes. They match by equality, so 10 and 10.0 are one level."""

    def __init__(self, values: Sequence[Any], source: Source) -> None:
        self.source = source
        self.values = list(values)
        self._codes = {value: code for code, value in enumerate(self.values)}
        if len(self._codes) < len(self.values) or source not in get_args(Source):
            raise ValueError("a list of levels is damaged")

    @classmethod
    def learn(
        cls,
        label: object,
        column: Factorized,
        rows: Rows,
        *,
        min_rows: int,
        allow_negative: bool,
        source: Source,
    ) -> "Levels":
        """Take, in sorted order, the values that at least `min_rows` of `rows` have.

        Rarer ones could get no bin, and leaving them out keeps names and ids out of the model.
        """
        values, positions = column
        counts = np.bincount(positions[rows].astype(np.intp) + 1, minlength=len(values) + 1)[1:]
        frequent = {_plain(values[i]) for i in np.flatnonzero(counts >= min_rows)}
        kept = [
            value
            for value in frequent
            if not is_missing(value) and (allow_negative or not is_number(value) or value >= 0)
        ]
        try:
            return cls(sorted(kept, key=lambda value: (isinstance(value, str), value)), source)
        except TypeError as error:
            raise TypeError(
                f"The levels of column {label!r} of X cannot be sorted ({error}). "
                "Convert them to strings."
            ) from error

    def encode(self, label: object, column: Factorized) -> NDArray[np.int32]:
        """Return each row's code, or -1 for a missing or unknown value."""
        values, positions = column
        codes = [self._codes.get(value, -1) for value in values]
        if max(codes, default=-1) < 0:
            present = [values[i] for i in np.unique(positions) if i >= 0]
            self._check_kind(label, [value for value in present if not is_missing(value)])
        return np.array([*codes, -1], dtype=np.int32).take(positions)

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
