"""Chooses sums, differences, products and ratios of numerical columns as further features."""

from dataclasses import replace
from functools import cache
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._fitting.boosting import boost
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.constraints import interaction_groups, monotone_directions
from sklearn_silvic._inputs.derived.kinds import OPERATIONS, Pair
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats

_MOST_COLUMNS = 8
_MOST_PAIRS = 20
_SCREENED_ROWS = 20_000
_SCREENING = {"n_estimators": 40, "learning_rate": 0.2, "num_leaves": 16, "colsample_bytree": 0.5}
_FEW_TREES = {
    "n_estimators": 6,
    "learning_rate": 0.6,
    "num_leaves": 8,
    "scoring": "loss",
    "score_training": True,
    "monotone_constraints": None,
    "interaction_constraints": None,
    "device": "cpu",
}
# A pair must lower the loss by this share, and by the loss of this many rows, which chance can do.
_LEAST_GAIN, LUCKY_ROWS = 0.005, 40
_NEAR_COPY = 0.85  # as a rank correlation


def _best(gains: Floats, among: list[int], n: int) -> list[int]:
    return sorted((j for j in among if gains[j] > 0), key=lambda j: -gains[j])[:n]


def _makes_sense(schema: Schema, a: int, operation: str, b: int) -> bool:
    """A date has no natural zero, so all that can be done with it is to subtract another."""
    kinds = [schema.times.get(j, "numbers") for j in (a, b)]
    has_date = any(kind.startswith("dates") for kind in kinds)
    return not has_date or (kinds[0] == kinds[1] and operation == "-")


def _candidates(settings: Settings, schema: Schema, gains: Floats) -> tuple[Pair, ...]:
    """A pair has no column with a monotone constraint, and none from two separate groups."""
    directions = monotone_directions(settings.monotone_constraints, schema)
    groups = interaction_groups(settings.interaction_constraints, schema)
    used = np.flatnonzero(gains).tolist()
    free = [j for j in used if j not in schema.levels and not (directions and directions[j])]
    return tuple(
        Pair(a, operation, b)
        for a, b in combinations(sorted(_best(gains, free, _MOST_COLUMNS)), 2)
        if not groups or any(a in group and b in group for group in groups)
        for operation in OPERATIONS
        if _makes_sense(schema, a, operation, b)
    )


def _loss_with(settings: Settings, problem: Problem, values: Floats) -> float:
    """Return the training loss of a few small trees that know nothing else."""
    sample = problem.training
    alone = replace(
        problem,
        schema=Schema(None, np.zeros(1, bool), {}),
        table=_core.Table.from_columns([values]),
        training=replace(sample, rows=np.arange(len(sample.rows), dtype=np.uint32)),
    )
    settings = settings.replace(**_FEW_TREES)
    model = boost(settings, Training(settings, alone, None), [], warns=False)
    return -model.history.training_scores[-1]


def _is_near_copy(one: Floats, other: Floats) -> bool:
    # Ranks are integers, so their sums are the same on any machine.
    a, b = (np.sort(own).searchsorted(own).astype(np.int64) for own in (one, other))

    def covariance(x: NDArray[np.int64], y: NDArray[np.int64]) -> int:
        return len(x) * int(x @ y) - int(x.sum()) * int(y.sum())

    return covariance(a, b) ** 2 > _NEAR_COPY * _NEAR_COPY * covariance(a, a) * covariance(b, b)


def choose_pairs(settings: Settings, fold: Problem, gains: Floats) -> tuple[Pair, ...]:
    """Return those that gain most in a short fit, the best first. `gains` is by column.

    A pair that is nearly a copy of one of its columns must predict the target better than that
    column does. Otherwise it would make the model depend on the other column for nothing.
    """
    if not (pairs := _candidates(settings, fold.schema, gains)):
        return ()
    rows, is_classes = fold.training, fold.loss.n_classes > 0
    rows = rows.take(rows.draw(_SCREENED_ROWS / len(rows.rows), settings.seed, stratify=is_classes))
    problem = replace(fold, training=rows, validation={}).with_formulas(pairs)
    settings = settings.replace(**_SCREENING)
    model = boost(settings, Training(settings, problem, None), [], warns=False)
    gains = model.trees.importances(by_gain=True)[fold.schema.n_features :]

    @cache
    def values(feature: int) -> Floats:
        return problem.table.column(feature, rows.rows)

    @cache
    def loss_with(feature: int) -> float:
        return _loss_with(settings, problem, values(feature))

    def size(feature: int) -> float:
        """A log-likelihood has no natural zero. It moves by half the share that a variance does."""
        return 0.5 if fold.loss.kind.shape else loss_with(feature)

    def beats_its_columns(k: int) -> bool:
        own, margin = fold.schema.n_features + k, _LEAST_GAIN + LUCKY_ROWS / len(rows.rows)
        columns = pairs[k].first, pairs[k].second
        copied = (j for j in columns if _is_near_copy(values(own), values(j)))
        return all(loss_with(j) - loss_with(own) > margin * size(own) for j in copied)

    ranked = _best(gains, list(range(len(pairs))), 2 * _MOST_PAIRS)
    return tuple(pairs[k] for k in islice(filter(beats_its_columns, ranked), _MOST_PAIRS))
