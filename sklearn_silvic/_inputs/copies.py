"""Finds rows that are copies of each other, as oversampling or a join leaves them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._types import Floats

_EXAMINED_ROWS = 1000
# Of the repeated rows, the share that may be put down to chance, or have another target.
_DOUBTFUL = 0.1


def group_copies(
    hashes: NDArray[np.uint64], y: Floats, chance: Callable[[int], float]
) -> NDArray[np.intp] | None:
    """Number the rows, with one number for all copies of a row. None if there are none.

    Rows are not copies if their columns have so few values that chance explains them, or if their
    targets differ. New rows will be equal to such rows just as often, so validation should be too.
    `chance(step)` gives the core's `chance_of_equal_rows` for the rows that are so far apart.
    """
    n_rows = len(hashes)
    _, first, numbers = np.unique(hashes, return_index=True, return_inverse=True)
    n_repeats = n_rows - len(first)
    if n_repeats == 0:
        return None
    n_differing = (y != y[first[numbers]]).reshape(n_rows, -1).any(axis=1).sum()
    n_by_chance = n_rows * n_rows / 2 * chance(n_rows // _EXAMINED_ROWS + 1)
    return numbers if max(n_differing, n_by_chance) < _DOUBTFUL * n_repeats else None
