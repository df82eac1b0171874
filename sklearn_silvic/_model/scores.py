"""Raw scores: the sums of the trees' outputs, in the shape (outputs, rows)."""

from typing import Any

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._types import Floats, Rows


def by_row(scores: Floats) -> Floats:
    """Go from the core's shape to the user's."""
    return scores.ravel() if len(scores) == 1 else np.ascontiguousarray(scores.T)


class RunningScores:
    """The scores of some rows of a table, to which trees can be added."""

    def __init__(
        self,
        trees: _core.Ensemble,
        table: _core.Table,
        rows: Rows,
        n_threads: int,
        offsets: Floats | None = None,
    ) -> None:
        """Start at the offsets plus the intercept of `trees`, with none of the trees added."""
        self._table, self._rows, self._n_threads = table, rows, n_threads
        self._intercept, self._offsets = trees.intercept, offsets
        self.values: Floats = np.empty((trees.n_outputs, len(rows)))
        self.reset()

    def reset(self) -> None:
        self.values[:] = self._intercept[:, None]
        if self._offsets is not None:
            self.values += self._offsets.T

    def add(self, predictor: _core.Predictor, to: Floats | None = None) -> None:
        """`to` takes the place of the own values."""
        values = self.values if to is None else to
        predictor.add_scores(self._table, self._rows, values, self._n_threads)


def start_scores(trees: _core.Ensemble, problem: Problem) -> Floats:
    """Return the training rows' scores before the first of the trees."""
    sample = problem.training
    return RunningScores(trees, problem.table, sample.rows, 1, sample.offsets).values


class KnownScores:
    """The scores of one X that have been computed already. Their owner lends them for a while."""

    def __init__(self, X: Any, values: Floats) -> None:
        self._lent: tuple[Any, Floats] | None = (X, values)

    def expire(self) -> None:
        """Call before X or the values can change."""
        self._lent = None

    def copy_for(self, X: Any) -> Floats | None:
        if (lent := self._lent) is None or lent[0] is not X:
            return None
        values = lent[1].copy()
        return values if self._lent is not None else None  # another thread may have expired them
