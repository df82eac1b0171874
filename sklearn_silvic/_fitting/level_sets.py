"""How many levels a split may set apart, if `max_cat_threshold` is "auto".

Among the many levels of an id, some have extreme targets by luck. A large set of those seems to
gain more than any real rule, so the trees learn them by heart. But if the levels do decide the
target, only large sets get through them all in time. So the limit follows how much they explain.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic import _core
from sklearn_silvic._fitting.core_params import tree_params
from sklearn_silvic._inputs.derived.level_statistics import MANY_LEVELS
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._model.scores import start_scores
from sklearn_silvic._settings.settings import Settings

_LEAST, _MOST = 4, 32
# A short fit that takes the other columns' effects out of the gradients.
_QUICK_FIT = {
    "learning_rate": 0.6,
    "max_cat_threshold": 1,
    "num_leaves": 16,
    "boosting_type": "gbdt",
    "linear_tree": False,
}
_QUICK_ITERATIONS = 8
_WEIGHT_STEPS = 2**15  # whole weights have the same sums on any shards


def _agreement(counts: Any, weights: Any, squares: Any) -> float:
    """Return Cohen's kappa for two rows of one level. Each argument has sums by level and label."""
    n_others = counts.sum(axis=1) - 1
    weights, squares = weights.astype(float), squares.astype(float)
    # The weight of a row's pairs with the other rows of its level, and with those of its label.
    pairs = weights * weights.sum(axis=1)[:, None] - squares
    equal_pairs = weights * weights - squares
    per_row = ((n_others > 0) / np.maximum(n_others, 1))[:, None]
    by_label = (pairs * per_row).sum(axis=0).tolist()
    total = math.fsum(by_label) or math.inf
    by_chance = math.fsum((own / total) * (own / total) for own in by_label)
    agreeing = math.fsum((equal_pairs * per_row).sum(axis=0).tolist()) / total
    return (agreeing - by_chance) / (1 - by_chance) if by_chance < 1 else 0


def _whole_weights(sample: Sample) -> NDArray[np.int64]:
    if sample.weights is None:
        return np.ones(len(sample.rows), np.int64)
    largest = max(sample.shards.share(sample.weights.max(initial=0)))
    return np.asarray(np.rint(sample.weights / largest * _WEIGHT_STEPS), np.int64)


def _explained(problem: Problem, j: int, labels: NDArray[Any], weights: NDArray[np.int64]) -> float:
    sample = problem.training
    codes = problem.table.column(j, sample.rows)
    known = codes >= 0
    cells = codes[known].astype(np.intp), labels[known].astype(np.intp)
    shape = len(problem.schema.levels[j].values), problem.loss.n_classes or 2

    def add_up(power: int) -> Any:
        return sum(sample.shards.share(sparse.csr_array((weights[known] ** power, cells), shape)))

    return _agreement(*([add_up(0)] * 3 if sample.weights is None else map(add_up, range(3))))


def limit_level_sets(
    settings: Settings,
    problem: Problem,
    objective: _core.Objective,
    constant: _core.Ensemble,
    make_booster: Callable[[_core.TreeParams], _core.Booster],
) -> dict[int, int]:
    """Return a limit for each column of many levels."""

    def labelings() -> Iterator[NDArray[Any]]:
        if problem.loss.n_classes:
            yield problem.training.y
            return
        model, scores = constant, start_scores(constant, problem)
        yield from objective.derivatives(scores)[0] < 0
        params = tree_params(settings.replace(**_QUICK_FIT), problem.schema, problem.loss.kind)
        booster = make_booster(params)
        for iteration in range(_QUICK_ITERATIONS):
            model = model.extended([booster.grow(iteration, model, scores)])
        yield from objective.derivatives(scores)[0] < 0

    limits = {
        j: _LEAST
        for j, own in problem.schema.levels.items()
        if len(own.values) > MANY_LEVELS and not own.is_ordered
    }
    if not limits:
        return limits
    weights = _whole_weights(problem.training)
    for labels in labelings():
        for j in [j for j, limit in limits.items() if limit < _MOST]:
            wanted = round(2 * _MOST * _explained(problem, j, labels, weights))
            limits[j] = min(max(wanted, limits[j]), _MOST)
        if min(limits.values()) == _MOST:
            break
    return limits
