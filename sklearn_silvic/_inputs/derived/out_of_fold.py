"""Features that are learnt from the targets, without a row's own target reaching its features.

The rows are dealt out to folds, and each fold gets its values from the others. New rows get theirs
from all training rows. On a cluster every worker gathers what this needs, and does the same sums in
the same order. So nothing here may use a NumPy reduction, whose order depends on the processor.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic._inputs.derived.kinds import Learned, Source
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.targets import read_queries
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats

_MOST_TARGETS = 8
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
        values = y[:, :_MOST_TARGETS]
        return Targets(tuple(f"y{k}" for k in range(values.shape[1])), values, weights)
    if classes is None or len(classes) == 2:
        return Targets(("y",), y[:, None], weights)
    common = np.sort(np.argsort(-np.bincount(y.astype(np.intp)), kind="stable")[:_MOST_TARGETS])
    return Targets(tuple(f"class {k}" for k in common), 1.0 * (y[:, None] == common), weights)


class Folds:
    """The training rows of all shards, each once and in the order of their ids."""

    def __init__(self, sample: Sample, classes: NDArray[Any] | None, settings: Settings) -> None:
        self.shards, self._is_timed = sample.shards, settings.time_ordered
        self.rows, first, copies = np.unique(sample.rows, return_index=True, return_inverse=True)
        ids = np.concatenate(self.shards.share(sample.ids[first]))
        self._order = np.argsort(ids)
        self._own = np.sort(ids).searchsorted(sample.ids[first])
        weights = np.bincount(copies, sample.weights, len(first)).astype(np.float64)
        self.targets = _targets(self.gather(sample.y[first]), self.gather(weights), classes)
        units = np.arange(len(ids))
        if sample.groups is not None:
            units = read_queries(self.gather(sample.groups[first]), "groups", len(ids))
        if self._is_timed:
            self._folds = np.arange(len(ids)) * _N_PERIODS // len(ids)
        else:  # NumPy never changes what this generator draws
            units = np.unique(units, return_inverse=True)[1]
            places = np.random.RandomState(settings.seed).permutation(units.max() + 1)
            self._folds = places[units] % _N_FOLDS

    def gather(self, values: Any) -> Any:
        """Take a row for each of `rows`, and return those of all shards."""
        parts = [own for own in self.shards.share(values) if own.shape[0]]
        joined = sparse.vstack(parts, "csr") if sparse.issparse(values) else np.concatenate(parts)
        return joined[self._order]

    def _splits(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        for k in np.unique(self._folds):
            known = self._folds < k if self._is_timed else self._folds != k
            if known.any():
                yield np.flatnonzero(known), np.flatnonzero(self._folds == k)

    def cross_fit(
        self, fit: Callable[[Any, Targets], Learned], inputs: Any, source: Source
    ) -> tuple[Learned, Floats]:
        """Return what `fit` learns from all rows, and the values for the rows of the source.

        `inputs` has the rows of all shards. Rows with nothing to learn from get zeros.
        """
        whole = fit(inputs, self.targets.take(np.arange(len(self._folds))))
        values = whole.apply(whole.inputs(source))
        crossed = np.zeros((len(self._folds), values.shape[1]))
        for known, held_out in self._splits():
            crossed[held_out] = fit(inputs[known], self.targets.take(known)).apply(inputs[held_out])
        values[self.rows] = crossed[self._own]
        return whole, values
