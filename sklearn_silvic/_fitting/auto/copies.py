"""Finds rows that are copies of each other, as oversampling or a join leaves them."""

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._inputs.problem import Problem

_EXAMINED_ROWS = 1000
# Of the repeated rows, the share that may be put down to chance, or have another target.
_DOUBTFUL = 0.1


def group_copies(problem: Problem) -> NDArray[np.intp] | None:
    """Number the training rows, with one number for all copies of a row. None if there are none.

    Rows are not copies if their columns have so few values that chance explains them, or if their
    targets differ. New rows will be equal to such rows just as often, so validation should be too.
    """
    sample, table = problem.training, problem.table
    n_rows = len(sample.rows)
    _, first, numbers = np.unique(
        _core.hash_rows(table, sample.rows), return_index=True, return_inverse=True
    )
    n_repeats = n_rows - len(first)
    if n_repeats == 0:
        return None
    n_differing = (sample.y != sample.y[first[numbers]]).reshape(n_rows, -1).any(axis=1).sum()
    examined = sample.rows[:: n_rows // _EXAMINED_ROWS + 1].copy()
    n_by_chance = n_rows * n_rows / 2 * _core.chance_of_equal_rows(table, examined)
    return numbers if max(n_differing, n_by_chance) < _DOUBTFUL * n_repeats else None
