"""How many rows have each value of a column that may hold levels."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._inputs.columns import Column, Source, is_missing, is_number
from sklearn_silvic._inputs.spelling import KINDS, LOOKS
from sklearn_silvic._types import Rows

_MOST_LEVELS = 65_535  # that get a bin in the core
_MOST_EXAMINED = 1000


def plain(value: Any) -> Any:
    """Give equal levels one form, whichever dtype they came in."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.number | np.bool_ | np.str_ | np.datetime64):
        value = value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _examine_text(column: Column, counts: NDArray[np.intp]) -> tuple[Counter[str], list[Any]]:
    """`counts` has the rows of each distinct value."""
    if not column.has_text:
        return Counter(), []
    places = column.readings[0][:-1]
    totals = np.bincount(places, counts, len(LOOKS)).astype(np.intp)
    looks = Counter(dict(zip(LOOKS, totals.tolist(), strict=True)))
    # The strays of a column of words would be nearly all its values, and are never shown.
    if 2 * (looks["words"] + looks["codes"]) > counts.sum() > _MOST_EXAMINED:
        return looks, []
    usual = max((*KINDS, "other numbers", "other dates"), key=looks.__getitem__)
    is_stray = (places != LOOKS.index(usual)) & (places != LOOKS.index("missing"))
    values = column.factorized[0]
    return looks, _a_few(values[i] for i in np.flatnonzero(is_stray & (counts > 0)).tolist())


def _a_few(strays: Iterable[Any]) -> list[Any]:
    return heapq.nsmallest(6, set(strays), key=lambda own: (not str(own).strip(), str(own)))


def common_order(lists: Sequence[list[Any]]) -> list[Any] | None:
    """Return all the lists' levels, if just one order of them agrees with each list."""
    if all(own == lists[0] for own in lists):
        return lists[0]
    graph: TopologicalSorter[Any] = TopologicalSorter()
    for own in lists:
        for i, level in enumerate(own):
            graph.add(level, *own[max(i - 1, 0) : i])
    try:
        order = list(graph.static_order())
    except CycleError:
        return None
    neighbours = {pair for own in lists for pair in pairwise(own)}
    return order if neighbours.issuperset(pairwise(order)) else None


@dataclass(frozen=True)
class ValueCounts:
    """Of a column, or of a part of it."""

    label: object
    source: Source
    counts: dict[Any, int]  # may leave out values that are too rare to be levels
    n_rows: int  # that have a value
    categories: list[Any] | None = None
    # Only for text: how many rows have each of `spelling.LOOKS`.
    looks: Counter[str] = field(default_factory=Counter)
    strays: list[Any] = field(default_factory=list)  # a few values of the less common looks

    def count_rare(self, min_rows: int) -> int:
        """Return how many rows have a value that is too rare to be a level."""
        frequent = (n for n in self.counts.values() if n >= min_rows)
        return self.n_rows - sum(heapq.nlargest(_MOST_LEVELS, frequent))

    @classmethod
    def of(cls, column: Column, rows: Rows, least: int, *, allow_negative: bool) -> "ValueCounts":
        values, positions = column.factorized
        counts = np.bincount(positions[rows].astype(np.intp) + 1, minlength=len(values) + 1)[1:]
        seen = zip(values, counts.tolist(), strict=True)
        present = _possible_levels(seen, allow_negative=allow_negative)
        categories = column.categories()
        return cls(
            column.label,
            column.source,
            {plain(value): n for value, n in present if n >= least},
            sum(n for _, n in present),
            None if categories is None else [plain(value) for value in categories],
            *_examine_text(column, counts),
        )

    @classmethod
    def of_numbers(cls, label: object, counts: dict[Any, int]) -> "ValueCounts":
        present = _possible_levels(counts.items(), allow_negative=False)
        return cls(label, "plain", {plain(v): n for v, n in present}, sum(n for _, n in present))

    @classmethod
    def merge(cls, parts: Sequence["ValueCounts"]) -> "ValueCounts":
        counts: Counter[Any] = Counter()
        for part in parts:
            counts.update(part.counts)
        # A part whose values are all missing may not show the column's type.
        typed = max(parts, key=lambda part: part.source != "plain")
        lists = [part.categories for part in parts if part.categories is not None]
        is_listed = all(part.categories is not None for part in parts if part.n_rows)
        return cls(
            typed.label,
            typed.source,
            counts,
            sum(part.n_rows for part in parts),
            common_order(lists) if lists and is_listed else None,
            sum((part.looks for part in parts), Counter()),
            _a_few(value for part in parts for value in part.strays),
        )


def could_be_level(value: Any, *, allow_negative: bool) -> bool:
    return not is_missing(value) and (allow_negative or not is_number(value) or value >= 0)


def _possible_levels(
    counts: Iterable[tuple[Any, int]], *, allow_negative: bool
) -> list[tuple[Any, int]]:
    return [
        (value, n)
        for value, n in counts
        if n and (isinstance(value, str) or could_be_level(value, allow_negative=allow_negative))
    ]
