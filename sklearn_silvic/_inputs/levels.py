"""The levels of a categorical feature, and the codes that stand for them in the core."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, get_args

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


def _is_fraction(value: Any) -> bool:
    return isinstance(value, float | np.floating) and abs(float(value)) < 2**23 and value % 1 != 0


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


def level_counts(counts: Iterable[tuple[Any, int]], *, allow_negative: bool) -> dict[Any, int]:
    """Keep the values that could be levels."""
    return {
        _plain(value): int(n)
        for value, n in counts
        if not is_missing(value) and (allow_negative or not is_number(value) or value >= 0)
    }


def count_values(
    column: Factorized, rows: Rows, least: int, *, allow_negative: bool
) -> dict[Any, int]:
    """Leave out missing values, and those that fewer than `least` of `rows` have."""
    values, positions = column
    counts = np.bincount(positions[rows].astype(np.intp) + 1, minlength=len(values) + 1)[1:]
    frequent = ((values[i], counts[i]) for i in np.flatnonzero(counts >= least))
    return level_counts(frequent, allow_negative=allow_negative)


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
            kept.sort(key=lambda value: (isinstance(value, str), value))
        except TypeError as error:
            raise TypeError(
                f"The levels of column {census.label!r} of X cannot be sorted ({error}). "
                "Convert them to strings."
            ) from error
        _refuse_other_forms(census.label, kept, kept)
        return cls(kept, census.source)

    @cached_property
    def _fraction_codes(self) -> dict[np.float32, int]:
        return {np.float32(v): code for v, code in self._codes.items() if _is_fraction(v)}

    @cached_property
    def codes_zero_as_zero(self) -> bool:
        """Whether all levels are numbers, of which 0 is the first."""
        return all(map(is_number, self.values)) and self._codes.get(0) == 0

    def code_of(self, value: Any) -> int:
        """Return -1 for a missing or unknown value."""
        code = self._codes.get(value, -1)
        if code < 0 and self._fraction_codes and _is_fraction(value):
            return self._fraction_codes.get(np.float32(value), -1)  # 0.1 differs in float32
        return code

    def encode(self, label: object, column: Factorized) -> NDArray[np.signedinteger]:
        """Return each row's code, or -1 for a missing or unknown value."""
        values, positions = column
        codes = np.array([*map(self.code_of, values), -1])
        found = codes.astype(np.min_scalar_type(-1 - len(self.values))).take(positions)
        if self.values and (codes[:-1] < 0).any():
            unknown = [values[i] for i in np.unique(positions[found < 0]).tolist() if i >= 0]
            self._check_kind(label, unknown, is_any_known=found.max() >= 0)
        return found

    def _check_kind(self, label: object, unknown: list[Any], *, is_any_known: bool) -> None:
        """Tell numbers in place of text, or the reverse, from levels that are merely new."""
        unknown = [value for value in unknown if not is_missing(value)]
        if not unknown:
            return
        kinds = set(map(is_number, unknown))
        if not is_any_known and kinds.isdisjoint(map(is_number, self.values)):
            _refuse(label, unknown[0], self.values[0])
        _refuse_other_forms(label, unknown, self.values)


def _refuse_other_forms(label: object, values: list[Any], levels: list[Any]) -> None:
    """Refuse a 1 beside a level "1", and the reverse: they may or may not mean the same."""
    if len({isinstance(value, str) for value in (*values, *levels)}) < 2:
        return
    by_form = {(str(level), isinstance(level, str)): level for level in levels}
    for value in values:
        twin = by_form.get((str(_plain(value)), not isinstance(value, str)))
        if twin is not None:
            _refuse(label, value, twin)


def _refuse(label: object, value: Any, level: Any) -> NoReturn:
    raise ValueError(
        f"Column {label!r} of X holds values such as {value!r}, but its levels are such as "
        f"{level!r}. Pass each level in one form, the same in fit as afterwards."
    )
