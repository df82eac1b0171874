"""The kinds of derived feature. Trees number them after the columns, in the schema's order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._inputs.derived import calendar
from sklearn_silvic._inputs.derived.words import Bag
from sklearn_silvic._inputs.spelling import KINDS
from sklearn_silvic._inputs.times import Kind, Zone
from sklearn_silvic._types import Floats

OPERATIONS = ("+", "-", "*", "/")


class Feature(NamedTuple):
    columns: tuple[int, ...]  # that it comes from
    pattern: str  # of its title, with a {} for each column's
    kind: Kind = "numbers"


@dataclass(frozen=True)
class Source:
    """What derived features are worked out from. Columns are known by their position."""

    table: _core.Table  # starts with the columns' own features
    bag: Callable[[int], Bag]
    readings: Mapping[int, Floats] = field(default_factory=dict)  # of categorical columns' texts

    def numbers(self, j: int) -> Floats:
        if j in self.readings:
            return self.readings[j]
        return self.table.column(j, np.arange(self.table.n_rows, dtype=np.uint32))

    def codes(self, columns: Iterable[int]) -> NDArray[np.int64]:
        """Return a row for each categorical column. 0 is missing, and levels count from 1."""
        rows = np.arange(self.table.n_rows, dtype=np.uint32)
        return np.fmax([self.table.column(j, rows) for j in columns], -1).astype(np.int64) + 1


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("a derived feature is damaged")


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def dense_table(values: NDArray[Any]) -> _core.Table:
    """Take a row for each feature."""
    return _core.Table.from_matrix(values.T)


class Derived(ABC):
    """One or more features. The fields of a subclass are plain values, and are stored."""

    @abstractmethod
    def features(self) -> list[Feature]: ...

    @abstractmethod
    def tables(self, source: Source) -> list[_core.Table]:
        """Return the features' values."""


class Formula(Derived):
    """One feature that high effort works out from several numerical columns."""


@dataclass(frozen=True)
class Pair(Formula):
    """The sum, difference, product or ratio of two numerical columns."""

    first: int
    operation: str
    second: int

    def __post_init__(self) -> None:
        _require(self.operation in OPERATIONS and self.first < self.second)

    def features(self) -> list[Feature]:
        return [Feature((self.first, self.second), f"{{}} {self.operation} {{}}")]

    def tables(self, source: Source) -> list[_core.Table]:
        return []  # the core works pairs out as it reads them, so they take no memory


@dataclass(frozen=True)
class Sum(Formula):
    """Numerical columns, each times a factor, added up in this order. Centres fill gaps."""

    columns: tuple[int, ...]
    factors: tuple[float, ...]
    centres: tuple[float, ...]  # of the columns in training, like the spreads
    spreads: tuple[float, ...]

    def __post_init__(self) -> None:
        numbers = np.array([self.columns, self.factors, self.centres, self.spreads], float)
        _require(numbers.shape == (4, len(set(self.columns))) and np.isfinite(numbers).all())
        _require(len(self.columns) > 1 and self.factors[0] == 1 and min(self.spreads) > 0)

    def features(self) -> list[Feature]:
        terms = (f" {'+-'[own < 0]} {abs(own):g} * {{}}" for own in self.factors[1:])
        return [Feature(self.columns, "{}" + "".join(terms))]

    def tables(self, source: Source) -> list[_core.Table]:
        columns = map(source.numbers, self.columns)
        filled = (np.where(np.isnan(a), b, a) for a, b in zip(columns, self.centres, strict=True))
        return [_core.Table.from_columns([add_up(self.factors, filled)])]


def add_up(factors: Iterable[float], columns: Iterable[Floats]) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(sum(a * b for a, b in zip(factors, columns, strict=True)))


@dataclass(frozen=True)
class Reading(Derived):
    """The numbers or dates that a categorical column's texts spell."""

    column: int
    kind: Kind

    def __post_init__(self) -> None:
        _require(self.kind in KINDS)

    def features(self) -> list[Feature]:
        return [Feature((self.column,), "{}: value", self.kind)]

    def tables(self, source: Source) -> list[_core.Table]:
        return [_core.Table.from_columns([source.numbers(self.column)])]


@dataclass(frozen=True)
class Calendar(Derived):
    """Parts of a date, such as its weekday."""

    column: int
    zone: Zone
    parts: tuple[str, ...]

    def __post_init__(self) -> None:
        _require(self.parts and set(self.parts) <= set(calendar.CYCLES))
        calendar.load_zone(self.zone)

    def features(self) -> list[Feature]:
        return [Feature((self.column,), f"{{}}: {part}") for part in self.parts]

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        return np.array([list(calendar.CYCLES).index(part) for part in self.parts])

    def tables(self, source: Source) -> list[_core.Table]:
        parts = calendar.parts_of(source.numbers(self.column), self.zone)
        return [dense_table(parts.take(self._places, 0))]


@dataclass(frozen=True)
class _OfText(Derived):
    column: int
    words: tuple[str, ...]

    def __post_init__(self) -> None:
        _require(len(self.numbers) == len(self.words) and set(map(type, self.words)) <= {str})

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.words, count()))


@dataclass(frozen=True)
class Words(_OfText):
    """How many words a text has, and for each common word whether it has that."""

    def features(self) -> list[Feature]:
        parts = ["words", *(f'has "{_literal(word)}"' for word in self.words)]
        return [Feature((self.column,), f"{{}}: {part}") for part in parts]

    def tables(self, source: Source) -> list[_core.Table]:
        bag = source.bag(self.column)
        flags = bag.over(self.numbers)
        parts = flags.data.view(np.uint8), flags.indices, flags.indptr, len(self.words)
        return [_core.Table.from_columns([bag.lengths]), _core.Table.from_sparse_rows(*parts)]


class Learned(Derived):
    """Features that were fitted to the targets, so a training row must get them from other rows."""

    @abstractmethod
    def inputs(self, source: Source) -> Any:
        """Return what `apply` takes, with a row for each of the table's."""

    @abstractmethod
    def apply(self, inputs: Any) -> Floats:
        """Return a column for each feature."""

    def tables(self, source: Source) -> list[_core.Table]:
        return [_core.Table.from_matrix(self.apply(self.inputs(source)))]


def _floats(stored: bytes, n_rows: int, width: int) -> Floats:
    return np.frombuffer(stored, "<f8").reshape(n_rows, width)


@dataclass(frozen=True)
class WordModel(_OfText, Learned):
    """A linear model of a text's words, which are scaled by their rarity to a length of 1."""

    targets: tuple[str, ...]
    numbers_by_word: bytes  # its rarity, and its coefficient for each target

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(self.targets and len(self._matrix) == len(self.words))

    @cached_property
    def _matrix(self) -> Floats:
        """Its squared rarity, and its coefficients times its rarity."""
        values = _floats(self.numbers_by_word, len(self.words), 1 + len(self.targets))
        return values * values[:, :1]

    def features(self) -> list[Feature]:
        return [Feature((self.column,), f"{{}}: {_literal(own)} by words") for own in self.targets]

    def inputs(self, source: Source) -> Any:
        return source.bag(self.column).over(self.numbers)

    def apply(self, inputs: Any) -> Floats:
        sums = inputs @ self._matrix
        return np.asarray(sums[:, 1:] / np.sqrt(np.where(sums[:, :1] > 0, sums[:, :1], 1)))


@dataclass(frozen=True)
class LevelStatistics(Learned):
    """For some categorical columns and pairs of them: a level's rows, and its mean targets."""

    CODE_BITS = 27

    sets: tuple[tuple[int, ...], ...]  # of one or two columns
    targets: tuple[str, ...]
    keys: bytes  # ascending. See `inputs`.
    numbers_by_key: bytes  # its rows, and for each target how far its mean is above that of all

    def __post_init__(self) -> None:
        _require(self.sets and all(len(own) in (1, 2) for own in self.sets))
        _require(self.table[1].size)

    @cached_property
    def table(self) -> tuple[NDArray[np.int64], Floats]:
        """The keys and their numbers. A last entry of zeros stands for all other keys."""
        keys, width = np.frombuffer(self.keys, "<i8"), 1 + len(self.targets)
        values = np.vstack([_floats(self.numbers_by_key, len(keys), width), np.zeros(width)])
        return np.append(keys, np.iinfo(np.int64).max), values

    def features(self) -> list[Feature]:
        parts = ["rows", *(f"mean of {_literal(own)}" for own in self.targets)]
        return [
            Feature(own, " and ".join(["{}"] * len(own)) + f": {part}")
            for own in self.sets
            for part in parts
        ]

    @cached_property
    def layout(self) -> tuple[list[int], NDArray[np.int64], NDArray[np.int64]]:
        """The columns, the matrix that their codes are multiplied by, and what is then added."""
        columns = sorted({j for own in self.sets for j in own})
        factors = np.zeros((len(columns), len(self.sets)), np.int64)
        for k, own in enumerate(self.sets):
            factors[list(map(columns.index, own)), k] = [1, 1 << self.CODE_BITS][: len(own)]
        return columns, factors, np.arange(len(self.sets), dtype=np.int64) << 2 * self.CODE_BITS

    def inputs(self, source: Source) -> Any:
        """A key holds the number of the set, the second column's code, and the first's."""
        columns, factors, starts = self.layout
        return source.codes(columns).T @ factors + starts

    def apply(self, inputs: Any) -> Floats:
        keys, values = self.table
        places = keys.searchsorted(inputs)
        places[keys.take(places) != inputs] = -1
        found: Floats = values.take(places, 0)
        return found.reshape(len(inputs), len(self.sets) * values.shape[1])


def extend(source: Source, derived: Sequence[Derived]) -> _core.Table:
    """Return the source's table with these features too. Pairs must be the last."""
    tables = [table for own in derived for table in own.tables(source)]
    table = _core.Table.beside([source.table, *tables]) if tables else source.table
    pairs = [(own.first, own.operation, own.second) for own in derived if type(own) is Pair]
    return table.with_pairs(pairs) if pairs else table


_STORED: dict[str, type[Derived]] = {
    "pair": Pair,
    "sum": Sum,
    "reading": Reading,
    "calendar": Calendar,
    "words": Words,
    "word model": WordModel,
    "level statistics": LevelStatistics,
}


def to_stored(derived: Sequence[Any]) -> tuple[tuple[Any, ...], ...]:
    names = {kind: name for name, kind in _STORED.items()}
    return tuple(
        (names[type(own)], *(getattr(own, f.name) for f in fields(own))) for own in derived
    )


def from_stored(stored: Iterable[Sequence[Any]]) -> tuple[Derived, ...]:
    return tuple(_STORED[name](*values) for name, *values in stored)
