"""Fits a ridge regression of the targets on a text's words."""

from collections import Counter
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from sklearn_silvic._inputs.derived import words
from sklearn_silvic._inputs.derived.kinds import Learned, Source, WordModel
from sklearn_silvic._inputs.derived.out_of_fold import Folds, Targets, total
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._types import Floats

_MOST_WORDS = 50_000
_PENALTY = 2.0
_N_STEPS = 20


def _ridge(flags: Any, rarities: Floats, targets: Targets) -> Floats:
    """Conjugate gradients. `flags` holds only ones, so its products round alike on any machine."""
    by_word, weights = rarities[:, None], targets.weights[:, None]
    squares = flags @ (by_word * by_word)
    by_row = 1 / np.sqrt(np.where(squares > 0, squares, 1))
    units = np.abs(targets.values).max(axis=0) + np.finfo(float).tiny
    direction = residual = by_word * (flags.T @ (by_row * weights * (targets.values / units)))
    solution, size = np.zeros_like(residual), total(residual * residual)
    for _ in range(_N_STEPS):
        fitted = by_row * (flags @ (by_word * direction))
        image = by_word * (flags.T @ (by_row * weights * fitted)) + _PENALTY * direction
        step = size / np.maximum(total(direction * image), 1e-200)
        solution, residual = solution + step * direction, residual - step * image
        last, size = size, total(residual * residual)
        direction = residual + size / np.maximum(last, 1e-200) * direction
    return np.asarray(solution * units)


def _fit(j: int, vocabulary: tuple[str, ...], flags: Any, targets: Targets) -> Learned:
    flags = flags.astype(np.float64)
    counts = np.bincount(flags.indices, minlength=len(vocabulary))
    # A root in place of the usual logarithm, since it is exact.
    rarities = np.sqrt(np.sqrt(flags.shape[0] / (1 + counts)))
    numbers = np.column_stack([rarities, _ridge(flags, rarities, targets)])
    return WordModel(j, vocabulary, targets.names, numbers.astype("<f8").tobytes())


def fit_word_models(
    schema: Schema, source: Source, folds: Folds, min_rows: int
) -> list[tuple[Learned, Floats]]:
    found = []
    for j in sorted(schema.texts):
        bag = source.bag(j).take(folds.rows)
        counts = sum(folds.shards.share(bag.count()), Counter[str]())
        # Even without common words, so that all splits of a search have the same features.
        vocabulary = words.most_common(counts, min_rows, len(folds.targets.weights), _MOST_WORDS)
        flags = folds.gather(bag.over(dict(zip(vocabulary, count()))))
        found.append(folds.cross_fit(partial(_fit, j, vocabulary), flags, source))
    return found
