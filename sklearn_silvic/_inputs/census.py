"""How many rows have each value of a column that may hold levels."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np

from sklearn_silvic._inputs import times
from sklearn_silvic._inputs.columns import Column, Source, is_missing, is_number
from sklearn_silvic._types import Rows

# Only to warn. No text is ever converted.
_DATE = r"""
    (?: \d{4}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/]\d\d?[-/]\d{2,4} | \d\d?\.\d\d?\.\d{4}
      | \d{4}[-/]\d\d | \d\d/\d{4} | \d{4}-?q[1-4] | (?:-?\d+\ days?,?\ \+?)?\d\d?:\d\d(?::\d\d\S*)?
      | (?:[a-z]+,\ )?(?:\d\d?[ -]?)?(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*
        [ -]?(?:\d\d?,?\ )?\d{2,4}
    )(?:[ T].*)?"""
_NUMBER = r"""
    [-+(\N{MINUS SIGN}]?(?:[$€£]\s?-?)?(?:\d+(?:[,.'\s]\d{3})*(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?
    \s?[%$€£)]?"""
_GAP = r"\W* | \#.* | n/?a | nan | null | none | missing | unknown"
_LOOKS = re.compile(
    rf"\s*(?:(?P<dates>{_DATE})|(?P<numbers>{_NUMBER})|(?P<gaps>{_GAP}))\s*",
    re.VERBOSE | re.IGNORECASE,
)


def plain(value: Any) -> Any:
    """Give equal levels one form, whichever dtype they came in."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.number | np.bool_ | np.str_ | np.datetime64):
        value = value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _look_of(value: Any) -> str:
    if isinstance(value, str):
        return (found.lastgroup or "") if (found := _LOOKS.fullmatch(value[:100])) else "words"
    return "numbers" if is_number(value) else "dates" if times.measure(value) else "words"


def _examine_text(present: list[tuple[Any, int]]) -> tuple[Counter[str], list[Any]]:
    looks: Counter[str] = Counter()
    strays = []
    # If a sample holds only words, as with ids, skip examining every value.
    sample = {_look_of(value) for value, _ in present[:: len(present) // 500 + 1]}
    if len(present) > 500 and sample == {"words"}:
        return Counter(words=sum(n for _, n in present)), []
    if any(isinstance(value, str) for value, _ in present):
        for value, n in present:
            looks[look := _look_of(value)] += n
            if look in ("gaps", "words"):
                strays.append(value)
    return looks, _a_few(strays)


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
class Census:
    """Of a column, or of a part of it."""

    label: object
    source: Source
    counts: dict[Any, int]  # may leave out values that are too rare to be levels
    n_rows: int  # that have a value
    categories: list[Any] | None = None
    # Only for text: how many rows look like "numbers", "dates", "gaps" or "words".
    looks: Counter[str] = field(default_factory=Counter)
    strays: list[Any] = field(default_factory=list)  # a few of the gaps and words

    @classmethod
    def of(cls, column: Column, rows: Rows, least: int, *, allow_negative: bool) -> "Census":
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
            *_examine_text(present),
        )

    @classmethod
    def of_numbers(cls, label: object, counts: dict[Any, int]) -> "Census":
        present = _possible_levels(counts.items(), allow_negative=False)
        return cls(label, "plain", {plain(v): n for v, n in present}, sum(n for _, n in present))

    @classmethod
    def merge(cls, parts: Sequence["Census"]) -> "Census":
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
