"""Raw scores of fixed rows, kept up to date as a model grows."""

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._types import Floats, Rows


class RunningScores:
    """`values` has the shape (outputs, rows), and starts as `offsets.T` plus `model`'s scores."""

    def __init__(
        self,
        model: _core.Model,
        table: _core.Table,
        rows: Rows,
        n_threads: int,
        offsets: Floats | None = None,
    ) -> None:
        self._table = table
        self._rows = rows
        self._n_threads = n_threads
        self._offsets = offsets
        self.values: Floats = np.empty((model.n_outputs, len(rows)))
        self.reset(model)

    def reset(self, model: _core.Model) -> None:
        self.values[:] = model.intercept[:, None]
        if self._offsets is not None:
            self.values += self._offsets.T
        self.add(model)

    def add(self, step: _core.Model) -> None:
        step.add_scores(self._table, self._rows, self.values, self._n_threads)
