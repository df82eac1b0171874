"""Features that are learnt from the targets, without a row's own target reaching its features.

The rows are dealt out to folds, and each fold gets its values from the others. New rows get theirs
from all training rows. On a cluster every worker gathers what this needs, and does the same sums in
the same order. So nothing here may use a NumPy reduction, whose order depends on the processor.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic import _core
from sklearn_silvic._inputs.copies import group_copies
from sklearn_silvic._inputs.derived.kinds import Learned, Source, Words
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.targets import read_queries
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats

_MOST_TARGETS = 8
_EXAMINED_FEATURES = 200
_N_FOLDS, _N_PERIODS = 5, 20


def total(values: Floats) -> Any:
    """Add up the rows in their order."""
    return np.cumsum(values, axis=0)[-1] if len(values) else np.zeros(values.shape[1:])


@dataclass(frozen=True)
class Targets:
    names: tuple[str, ...]
    values: Floats  # a column for each
    weights: Floats

    def take(self, rows: NDArray[np.intp]) -> "Targets":
        """Return these rows' distances from their own mean, and weights that average 1."""
        values, weights = self.values[rows], self.weights[rows]
        weights = weights / (total(weights) / len(rows))
        return Targets(self.names, values - total(values * weights[:, None]) / len(rows), weights)


def _targets(y: Floats, weights: Floats, classes: NDArray[Any] | None) -> Targets:
    if y.ndim == 2:
        values = np.nan_to_num(y[:, :_MOST_TARGETS], posinf=0)  # a censored row has no upper bound
        return Targets(tuple(f"y{k}" for k in range(values.shape[1])), values, weights)
    if classes is None or len(classes) == 2:
        return Targets(("y",), y[:, None], weights)
    common = np.sort(np.argsort(-np.bincount(y.astype(np.intp)), kind="stable")[:_MOST_TARGETS])
    return Targets(tuple(f"class {k}" for k in common), 1.0 * (y[:, None] == common), weights)


class Folds:
    """The training rows of all shards, each once and in the order of their ids."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        sample = problem.training
        self.shards = sample.shards
        self.rows, first, copies = np.unique(sample.rows, return_index=True, return_inverse=True)
        ids = np.concatenate(self.shards.share(sample.ids[first]))
        self._order = np.argsort(ids)
        self._own = np.sort(ids).searchsorted(sample.ids[first])
        weights = np.bincount(copies, sample.weights, len(first)).astype(np.float64)
        y, n_rows = self.gather(sample.y[first]), len(ids)
        self.targets = _targets(y, self.gather(weights), problem.classes)
        if sample.groups is None:
            units = self._find_copies(problem, y)
        else:
            units = read_queries(self.gather(sample.groups[first]), "groups", n_rows)
        if units is None and not settings.time_ordered:
            units = np.arange(n_rows)
        # Each is None if it plays no part. NumPy never changes what this generator draws.
        draw = np.random.RandomState(settings.seed).permutation
        self._folds = None if units is None else draw(units.max() + 1)[units] % _N_FOLDS
        self._periods = np.arange(n_rows) * _N_PERIODS // n_rows if settings.time_ordered else None

    def _find_copies(self, problem: Problem, y: Floats) -> NDArray[np.intp] | None:
        def chance(step: int) -> float:
            rows = self.rows[self._own % step == 0]
            schema = problem.schema  # whose other features only repeat their columns
            words = (own for kind, own in schema.numbered if isinstance(kind, Words))
            features = islice(chain(range(schema.n_columns), *words), _EXAMINED_FEATURES)
            own = np.column_stack([problem.table.column(j, rows) for j in features])
            values = np.concatenate(self.shards.share(own))
            values = values[np.lexsort(values.T)]
            every_row = np.arange(len(values), dtype=np.uint32)
            return _core.chance_of_equal_rows(_core.Table.from_matrix(values), every_row)

        return group_copies(self.gather(_core.hash_rows(problem.table, self.rows)), y, chance)

    def gather(self, values: Any) -> Any:
        """Take a row for each of `rows`, and return those of all shards."""
        parts = [own for own in self.shards.share(values) if own.shape[0]]
        joined = sparse.vstack(parts, "csr") if sparse.issparse(values) else np.concatenate(parts)
        return joined[self._order]

    def _splits(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield the rows to learn from, and those that get the result."""
        sides = []
        for parts, precedes in ((self._periods, np.less), (self._folds, np.not_equal)):
            if parts is not None:
                sides.append([(precedes(parts, k), parts == k) for k in np.unique(parts)])
        for masks in product(*sides):
            known, held_out = map(np.flatnonzero, np.all(masks, axis=0))
            if len(known) and len(held_out):
                yield known, held_out

    def cross_fit(
        self, fit: Callable[[Any, Targets], Learned], inputs: Any, source: Source
    ) -> tuple[Learned, Floats]:
        """Return what `fit` learns from all rows, and the values for the rows of the source.

        `inputs` has the rows of all shards. Rows with nothing to learn from get zeros.
        """
        whole = fit(inputs, self.targets.take(np.arange(len(self._order))))
        values = whole.apply(whole.inputs(source))
        crossed = np.zeros((len(self._order), values.shape[1]))
        for known, held_out in self._splits():
            crossed[held_out] = fit(inputs[known], self.targets.take(known)).apply(inputs[held_out])
        values[self.rows] = crossed[self._own]
        return whole, values
