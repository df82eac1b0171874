"""How many levels a split may set apart, if `max_cat_threshold` is "auto".

Among the many levels of an id, some have extreme targets by luck. A large set of those seems to
gain more than any real rule, so the trees learn them by heart. But if the levels do decide the
target, only large sets get through them all in time. So the limit follows how much they explain.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic._inputs.derived.level_statistics import MANY_LEVELS
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._types import Floats

_LEAST, _MOST = 4, 32
_EXAMINED_OUTPUTS = 8


def _agreement(counts: Any) -> float:
    """Take the rows of each level and label. Return Cohen's kappa for two rows of one level."""
    sizes, by_label = counts.sum(axis=1), counts.sum(axis=0).tolist()
    by_chance = sum(n * n for n in by_label) / max(sum(by_label), 1) ** 2
    shared = sizes > 1
    if by_chance == 1 or not shared.any():
        return 0
    equal_pairs = (counts * counts).sum(axis=1) - sizes
    agreeing = math.fsum((equal_pairs[shared] / (sizes[shared] - 1)).tolist()) / sizes[shared].sum()
    return float((agreeing - by_chance) / (1 - by_chance))


def limit_level_sets(problem: Problem, gradients: Callable[[], Floats]) -> dict[int, int]:
    """Return a limit for each column of many levels. `gradients` are those of the best constant."""
    schema, sample = problem.schema, problem.training
    sizes = {j: len(own.values) for j, own in schema.levels.items() if not own.is_ordered}
    columns = [j for j, n_levels in sizes.items() if n_levels > MANY_LEVELS]
    if not columns:
        return {}
    n_labels = problem.loss.n_classes or 2
    labelings: list[NDArray[Any]] = (
        [sample.y] if problem.loss.n_classes else list(gradients()[:_EXAMINED_OUTPUTS] < 0)
    )

    def explained(j: int, labels: NDArray[Any]) -> float:
        codes = problem.table.column(j, sample.rows)
        known = codes >= 0
        cells = codes[known].astype(np.intp), labels[known].astype(np.intp)
        own = sparse.csr_array((np.ones(len(cells[0]), np.int64), cells), (sizes[j], n_labels))
        return _agreement(sum(sample.shards.share(own)))

    shares = {j: max(explained(j, own) for own in labelings) for j in columns}
    return {j: min(max(round(2 * _MOST * own), _LEAST), _MOST) for j, own in shares.items()}
