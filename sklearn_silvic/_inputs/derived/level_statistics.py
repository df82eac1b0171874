"""Fits the counts and the mean targets of levels, and of pairs of levels."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._inputs.derived.kinds import Learned, LevelStatistics, Source
from sklearn_silvic._inputs.derived.out_of_fold import Folds, Targets
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._types import Floats

MANY_LEVELS = 32
_MOST_COLUMNS, _MOST_PAIRED = 20, 6
_PRIOR_ROWS = 5  # of the mean target, which draw a level's own towards it
_LEAST_ROWS = 3


def choose_sets(schema: Schema) -> tuple[tuple[int, ...], ...]:
    """Return the columns with many levels, and their pairs with the next largest."""
    sizes = {j: len(own.values) for j, own in schema.levels.items() if not own.is_ordered}
    ranked = sorted((j for j in sizes if sizes[j] > 1), key=lambda j: -sizes[j])[:_MOST_COLUMNS]
    pairs = combinations(ranked[:_MOST_PAIRED], 2)
    return tuple(own for own in (*zip(ranked), *pairs) if sizes[own[0]] > MANY_LEVELS)


def fit_level_statistics(
    schema: Schema, source: Source, folds: Folds
) -> list[tuple[Learned, Floats]]:
    if not (sets := choose_sets(schema)):
        return []
    empty = LevelStatistics(sets, folds.targets.names, b"", b"")
    all_keys = folds.gather(empty.inputs(source)[folds.rows])

    def fit(keys: NDArray[np.int64], targets: Targets) -> Learned:
        distinct, places, counts = np.unique(keys.ravel(), return_inverse=True, return_counts=True)
        weights, *sums = (
            np.bincount(places, own.repeat(len(sets)))
            for own in (targets.weights, *(targets.values.T * targets.weights))
        )
        means = (own / (weights + _PRIOR_ROWS) for own in sums)
        values = np.column_stack([counts * (len(all_keys) / len(keys)), *means])
        kept = counts >= _LEAST_ROWS
        return replace(
            empty,
            keys=distinct[kept].astype("<i8").tobytes(),
            numbers_by_key=values[kept].astype("<f8").tobytes(),
        )

    return [folds.cross_fit(fit, all_keys, source)]
