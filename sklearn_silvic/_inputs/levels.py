"""The levels of a categorical feature, and the codes that stand for them in the core."""

import math
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._inputs import spelling, times
from sklearn_silvic._inputs.columns import Column, Source, is_missing, is_number, read_value
from sklearn_silvic._inputs.value_counts import ValueCounts, common_order, plain

# A pandas category column with more levels than this keeps its rare ones out of the model.
MOST_LISTED = 1000


def _loose_form(value: Any) -> Any:
    """Return a key that ignores the precision of a fraction and the unit of a time, or None."""
    if isinstance(value, str) or is_missing(value):
        return None
    if isinstance(value, float | np.floating | Decimal):
        return np.float32(value) if abs(float(value)) < 2**23 and value % 1 != 0 else None
    return times.measure(value)


def _twin_form(value: Any) -> tuple[bool, Any]:
    """Return whether it is text, and a key that it shares with its other form, or None.

    A file gives 2 in one batch and "2" in the next, and JSON has dates only as text.
    """
    if not isinstance(value, str):
        if isinstance(value, bool | np.bool_):
            return False, str(value).lower()
        return False, plain(value) if is_number(value) else _loose_form(value)
    look, number = spelling.read(value)
    if look == "numbers":
        return True, Decimal(value) if number.is_integer() else number
    truth = value.lower() if value.lower() in ("true", "false") else None
    return True, (look, number) if look in spelling.KINDS else truth


def _kinds_of(values: list[Any]) -> set[str]:
    """Text that spells a number or a date counts as both."""
    looks = {read_value(value)[0] for value in values} & {*spelling.KINDS, "objects"}
    return looks | {"text" for value in values if isinstance(value, str)}


class Levels:
    """Values in the order of their codes. They match by equality, so 10 and 10.0 are one level.

    Unless they are ordered, their codes don't depend on the order in a frame, and so neither do the
    trees. `listed` then has the frame's own list, if that differs, for the export.
    """

    def __init__(
        self,
        values: Sequence[Any],
        source: Source,
        listed: Sequence[Any] | None = None,
        *,
        is_ordered: bool = False,
    ) -> None:
        self.values, self.source, self.is_ordered = list(values), source, is_ordered
        self.listed = None if listed is None or list(listed) == self.values else list(listed)
        self.codes = {value: code for code, value in enumerate(self.values)}
        whole = self.listed or self.values
        is_sound = len(self.codes) == len(self.values) and len({*whole, *values}) == len(whole)
        if not is_sound or len(set(whole)) < len(whole) or source not in get_args(Source):
            raise ValueError("a list of levels is damaged")

    def with_frequent(self, seen: ValueCounts, min_rows: int) -> "Levels":
        """Append, in sorted order, the new values that at least `min_rows` rows have.

        Rarer ones could get no bin, and leaving them out keeps names and ids out of the model.
        """
        frequent = [value for value, n in seen.counts.items() if n >= min_rows]
        # Reading a large file in chunks can give 1 in some rows and "1" in others.
        texts = {value for value in frequent if isinstance(value, str)}
        frequent = [own for own in frequent if own in texts or str(own) not in texts]
        new = [value for value in frequent if self.code_of(value) < 0]
        try:
            new.sort(key=lambda value: (isinstance(value, str), value))
        except TypeError as error:
            raise TypeError(
                f"The levels of column {seen.label!r} of X cannot be sorted ({error}). "
                "Convert them to strings."
            ) from error
        self._check_kind(seen.label, new, is_any_known=len(new) < len(frequent))
        values = self.values + new
        if seen.source != "pandas" or seen.categories is None:
            listed = self.listed and list(dict.fromkeys(self.listed + new))
            return Levels(values, self.source if self.values else seen.source, listed)
        listed = list(dict.fromkeys(seen.categories + values))
        if len(seen.categories) > MOST_LISTED and len(listed) > len(values):
            return Levels(values, "renumbered")
        return Levels(values, "pandas", listed)

    def with_ordered(self, seen: ValueCounts) -> "Levels":
        """Put the new categories in their places among the known ones."""
        given = seen.counts if seen.categories is None else seen.categories
        if all(self.code_of(value) >= 0 for value in given) and (self.values or not seen.n_rows):
            return self
        values = seen.categories and common_order([self.values, seen.categories])
        if not values:
            raise ValueError(
                f"Column {seen.label!r} of X is an ordered category, but the order of its levels "
                "is not clear. Give it one ordered type that lists them all, or fit anew with the "
                "column in categorical_features."
            )
        return Levels(values, seen.source, is_ordered=True)

    @cached_property
    def _loose_codes(self) -> dict[Any, int]:
        forms = ((_loose_form(value), code) for value, code in self.codes.items())
        return {form: code for form, code in forms if form is not None}

    @cached_property
    def codes_zero_as_zero(self) -> bool:
        """Whether all levels are numbers without an order, of which 0 is the first."""
        return all(map(is_number, self.values)) and self.codes.get(0) == 0 and not self.is_ordered

    @cached_property
    def _twins(self) -> dict[tuple[bool, Any], list[int]]:
        """The codes that a value of the other form could stand for."""
        found = defaultdict(list)
        for code, (is_text, form) in enumerate(map(_twin_form, self.values)):
            if form is not None:
                found[not is_text, form].append(code)
        return dict(found)

    def code_of(self, value: Any) -> int:
        """Return -1 for a missing or unknown value."""
        code = self.codes.get(value, -1)
        if code >= 0 or not self.values or (type(value) is str and self._types == {str}):
            return code
        if (code := self._loose_codes.get(_loose_form(value), -1)) >= 0 or is_missing(value):
            return code
        twins = self._twins.get(_twin_form(value), ())
        return twins[0] if len(twins) == 1 else -1

    def code_by_value(self, value: Any) -> int:
        """The same, but text also matches another spelling of its number or date."""
        if (code := self.code_of(value)) >= 0 or not isinstance(value, str):
            return code
        return self.spelled_codes.get(_twin_form(value)[1], -1)

    @cached_property
    def spelled_codes(self) -> dict[Any, int]:
        """For each number or date that just one text spells."""
        twins = self._twins.items()
        return {form: own[0] for (is_text, form), own in twins if not is_text and len(own) == 1}

    def encode(
        self, column: Column, *, takes_any_kind: bool = False, by_value: bool = False
    ) -> NDArray[Any]:
        """Return each row's code. A missing or unknown value gets -1, or among ordered ones NaN."""
        values, positions = column.factorized
        codes = [*map(self.code_by_value if by_value else self.code_of, values), -1]
        found = np.array(codes, np.min_scalar_type(-1 - len(self.values))).take(positions)
        if self.values and codes.count(-1) > 1:
            used = (values[i] for i in np.unique(positions[found < 0]).tolist() if i >= 0)
            unknown = [value for value in used if not is_missing(value)]
            is_any_known = takes_any_kind or found.max(initial=-1) >= 0
            self._check_kind(column.label, unknown, is_any_known=is_any_known)
        return np.where(found < 0, np.nan, found) if self.is_ordered else found

    @cached_property
    def _types(self) -> set[type]:
        return set(map(type, self.values))

    def encode_one(self, value: Any, *, by_value: bool = False) -> float:
        """Return the value's code. Raise KeyError if it needs the fuller checks of `encode`."""
        if (code := self.code_by_value(value) if by_value else self.code_of(value)) >= 0:
            return code
        if self._types <= {type(value)} <= {str, int} or is_missing(value):
            return math.nan
        raise KeyError(value)

    def _check_kind(self, label: object, unknown: list[Any], *, is_any_known: bool) -> None:
        """Tell numbers in place of text, and the like, from levels that are merely new."""
        if not unknown or not self.values or {*map(type, unknown)} == self._types == {str}:
            return
        if not is_any_known and _kinds_of(unknown).isdisjoint(_kinds_of(self.values)):
            raise ValueError(
                f"Column {label!r} of X holds values such as {unknown[0]!r}, but its levels are "
                f"such as {self.values[0]!r}. Pass each level in one form, the same in fit as "
                "afterwards."
            )
        for value in unknown:
            if twins := self._twins.get(_twin_form(value)):
                raise ValueError(
                    f"Column {label!r} of X holds {value!r}, which could be the level "
                    f"{self.values[twins[0]]!r} or {self.values[twins[-1]]!r}. Pass it as text."
                )
