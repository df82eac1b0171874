"""The ways in which the Auto estimators split their rows for validation."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv

from sklearn_silvic import _core
from sklearn_silvic._inputs.copies import group_copies
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Inputs, Sample
from sklearn_silvic._inputs.targets import read_queries
from sklearn_silvic._settings.scorings import VALIDATION
from sklearn_silvic._settings.settings import Settings

Numbers = NDArray[np.intp]
Mask = NDArray[np.bool_]  # of a problem's training rows
MIN_ROWS = 200  # for a search
_MIN_CALIBRATED_ROWS = 20
# With fewer distinct rows, new rows may or may not be copies too, so no split is a fair test.
_MIN_DISTINCT_ROWS = 50


def count_rows(problem: Problem) -> int:
    return len(problem.training.rows) + sum(len(own.rows) for own, _ in problem.validation.values())


def can_validate(problem: Problem) -> bool:
    return count_rows(problem) >= (_MIN_CALIBRATED_ROWS if problem.loss.quantiles else MIN_ROWS)


def look_ahead(folds: list[Problem]) -> bool:
    """Whether each validates on later rows of X than it trains on, which shows an order in time."""
    sides = [(own.training, own.validation[VALIDATION][0]) for own in folds]
    return all(
        one.X is other.X and len(other.rows) and one.rows.max(initial=0) < other.rows.min()
        for one, other in sides
    )


def _find_copies(problem: Problem) -> Numbers | None:
    table, sample = problem.table, problem.training

    def chance(step: int) -> float:
        return _core.chance_of_equal_rows(table, sample.rows[::step].copy())

    return group_copies(_core.hash_rows(table, sample.rows), sample.y, chance)


def _random_splits(
    problem: Problem,
    groups: Numbers | None,
    copies: Numbers | None,
    seed: int,
    n_parts: int,
    n_splits: int,
) -> list[tuple[Mask, Mask]]:
    """Deal out the rows of each class to several parts, and hold out some of the parts.

    The copies of a row are dealt out together. So are the rows of a group, whatever their classes.
    """
    sample = problem.training
    units = copies if groups is None else groups[sample.rows]
    _, first, positions = np.unique(
        sample.ids if units is None else units, return_index=True, return_inverse=True
    )
    if groups is not None and len(first) < 2:
        raise ValueError("groups has only one value, so no group can be held out.")
    # NumPy never changes what this generator draws.
    places = np.random.RandomState(seed).permutation(len(first))
    if groups is None and problem.loss.n_classes:
        places[np.lexsort((places, sample.y[first]))] = np.arange(len(first))
    parts = places[positions] % n_parts
    return [(parts != k, parts == k) for k in range(min(n_splits, len(first)))]


def random_folds(problem: Problem, seed: int, n_folds: int) -> list[tuple[Sample, Sample]]:
    """Return up to ten pairs of training rows and a held-out tenth. Groups stay together."""
    rows = problem.training
    units = (
        _find_copies(problem)
        if rows.groups is None
        else read_queries(rows.groups, "groups", len(rows.rows))
    )
    masks = _random_splits(problem, None, units, seed, 10, min(n_folds, 10))
    return [(rows.take(one), rows.take(other)) for one, other in masks if one.any()]


def later_folds(rows: Sample, n_folds: int) -> list[tuple[Sample, Sample]]:
    """Return up to five pairs of earlier rows and the tenth after them, from the end."""
    tenths = np.arange(len(rows.rows)) * 10 // len(rows.rows)
    last = np.unique(tenths)[-min(n_folds, 5) :]
    return [(rows.take(tenths < k), rows.take(tenths == k)) for k in last]


def _given_splits(problem: Problem, data: Inputs, cv: Any) -> list[tuple[Mask, Mask]]:
    def mask(positions: Any) -> Mask:
        chosen = np.zeros(problem.table.n_rows, bool)
        chosen[positions] = True
        return chosen[problem.training.rows]

    splitter = check_cv(cv, data.y, classifier=problem.loss.n_classes > 0)
    splits = [
        (mask(one), mask(other)) for one, other in splitter.split(data.X, data.y, data.groups)
    ]
    if not splits or not all(one.any() and other.any() for one, other in splits):
        raise ValueError("cv must give a split, with rows of positive weight on both sides.")
    if any((one & other).any() for one, other in splits):
        raise ValueError("cv gives a split that validates on some of its training rows.")
    return splits


def make_folds(
    settings: Settings, problem: Problem, data: Inputs, cv: Any, n_splits: int
) -> list[Problem]:
    """Return a problem for each split, or none if too few rows are distinct.

    `n_splits` applies unless `X_val` or `cv` gives the splits.
    """
    groups = data.groups
    if problem.validation and (cv is not None or groups is not None):
        raise ValueError("Validate either on X_val, or through cv and groups, but not both.")
    rows, table = problem.training, problem.table
    numbers = None if groups is None else read_queries(groups, "groups", table.n_rows)
    if problem.validation:
        splits = [(rows, *next(iter(problem.validation.values())))]
    else:
        copies = _find_copies(problem) if numbers is None else None
        has_few = copies is not None and copies.max() + 1 < _MIN_DISTINCT_ROWS
        if cv is None and has_few and not problem.loss.quantiles:
            return []
        if cv is None:
            n_parts = 5 if len(rows.rows) < 100_000 else 10
            masks = _random_splits(problem, numbers, copies, settings.seed, n_parts, n_splits)
        elif isinstance(cv, Integral) and (numbers is not None or copies is not None):
            masks = _random_splits(problem, numbers, copies, settings.seed, int(cv), int(cv))
        else:
            masks = _given_splits(problem, data, cv)
        splits = [(rows.take(one), rows.take(other), table) for one, other in masks]
    return [
        replace(problem, training=one, validation={VALIDATION: (other, own)})
        for one, other, own in splits
    ]
