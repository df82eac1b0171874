"""Chooses sums, differences, products and ratios of numerical columns as further features."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from sklearn_silvic._fitting.boosting import boost
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.constraints import interaction_groups, monotone_directions
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.schema import OPERATIONS, Pair, Schema
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats

_MOST_COLUMNS = 8
_MOST_PAIRS = 20
_SCREENED_ROWS = 20_000
_SCREENING = {"n_estimators": 40, "learning_rate": 0.2, "num_leaves": 16, "colsample_bytree": 0.5}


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
        (a, operation, b)
        for a, b in combinations(sorted(_best(gains, free, _MOST_COLUMNS)), 2)
        if not groups or any(a in group and b in group for group in groups)
        for operation in OPERATIONS
        if _makes_sense(schema, a, operation, b)
    )


def choose_pairs(settings: Settings, fold: Problem, gains: Floats) -> tuple[Pair, ...]:
    """Return those that gain most in a short fit, the best first. `gains` is by column."""
    if not (pairs := _candidates(settings, fold.schema, gains)):
        return ()
    rows, is_classes = fold.training, fold.loss.n_classes > 0
    rows = rows.take(rows.draw(_SCREENED_ROWS / len(rows.rows), settings.seed, stratify=is_classes))
    problem = replace(fold, training=rows, validation={}).with_pairs(pairs)
    settings = settings.replace(**_SCREENING)
    model = boost(settings, Training(settings, problem, None), [], warns=False)
    gains = model.trees.importances(by_gain=True)[fold.schema.n_columns :]
    return tuple(pairs[k] for k in _best(gains, list(range(len(pairs))), _MOST_PAIRS))
