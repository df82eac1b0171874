"""The ways in which the Auto estimators split their rows for validation."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv

from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Inputs, Sample
from sklearn_silvic._inputs.targets import read_queries
from sklearn_silvic._settings.scorings import VALIDATION
from sklearn_silvic._settings.settings import Settings

Mask = NDArray[np.bool_]  # of a problem's training rows
MIN_ROWS = 200


def _random_splits(
    problem: Problem, groups: NDArray[np.intp] | None, seed: int, n_parts: int, n_splits: int
) -> list[tuple[Mask, Mask]]:
    """Deal out the rows of each class, or whole groups, to several parts, and hold out some."""
    sample = problem.training
    # NumPy never changes what this generator draws.
    shuffled = np.random.RandomState(seed).permutation
    if groups is not None:
        distinct, positions = np.unique(groups[sample.rows], return_inverse=True)
        if len(distinct) < 2:
            raise ValueError("groups has only one value, so no group can be held out.")
        parts, n_splits = shuffled(len(distinct))[positions] % n_parts, min(n_splits, len(distinct))
    elif problem.loss.n_classes:
        parts = np.empty(len(sample.rows), np.intp)
        parts[np.lexsort((shuffled(len(parts)), sample.y))] = np.arange(len(parts)) % n_parts
    else:
        parts = shuffled(len(sample.rows)) % n_parts
    return [(parts != k, parts == k) for k in range(n_splits)]


def _given_splits(problem: Problem, data: Inputs, cv: Any, groups: Any) -> list[tuple[Mask, Mask]]:
    def mask(positions: Any) -> Mask:
        chosen = np.zeros(problem.table.n_rows, bool)
        chosen[positions] = True
        return chosen[problem.training.rows]

    splitter = check_cv(cv, data.y, classifier=problem.loss.n_classes > 0)
    splits = [(mask(one), mask(other)) for one, other in splitter.split(data.X, data.y, groups)]
    if not splits or not all(one.any() and other.any() for one, other in splits):
        raise ValueError("cv must give a split, with rows of positive weight on both sides.")
    if any((one & other).any() for one, other in splits):
        raise ValueError("cv gives a split that validates on some of its training rows.")
    return splits


def _with_class_weights(held_out: Sample, training: Sample) -> Sample:
    """Scores leave out class weights, but the search should aim at the loss that is fitted."""
    if training.weights is None:
        return held_out
    factors = np.zeros(int(max(training.y.max(), held_out.y.max())) + 1)
    classes, first = np.unique(training.y.astype(np.intp), return_index=True)
    given = training.sample_weight
    factors[classes] = training.weights[first] / (1 if given is None else given[first])
    weights = factors[held_out.y.astype(np.intp)]
    if held_out.sample_weight is not None:
        weights *= held_out.sample_weight
    return replace(held_out, sample_weight=weights) if weights.any() else held_out


def make_folds(
    settings: Settings, problem: Problem, data: Inputs, cv: Any, groups: Any, n_splits: int
) -> list[Problem]:
    """Return a problem for each split, or none if the rows are too few to validate on.

    `n_splits` applies unless `X_val` or `cv` gives the splits.
    """
    if problem.validation and (cv is not None or groups is not None):
        raise ValueError("Validate either on X_val, or through cv and groups, but not both.")
    rows, table = problem.training, problem.table
    numbers = None if groups is None else read_queries(groups, "groups", table.n_rows)
    if problem.validation:
        splits = [(rows, *next(iter(problem.validation.values())))]
    else:
        if cv is None:
            n_parts = 5 if len(rows.rows) < 100_000 else 10
            masks = _random_splits(problem, numbers, settings.seed, n_parts, n_splits)
        elif numbers is not None and isinstance(cv, Integral):
            masks = _random_splits(problem, numbers, settings.seed, int(cv), int(cv))
        else:
            masks = _given_splits(problem, data, cv, groups)
        splits = [(rows.take(one), rows.take(other), table) for one, other in masks]
    if len(rows.rows) + sum(len(own.rows) for own, _ in problem.validation.values()) < MIN_ROWS:
        return []
    if problem.loss.n_classes and settings.class_weight and settings.scoring == "loss":
        splits = [(one, _with_class_weights(other, rows), own) for one, other, own in splits]
    return [
        replace(problem, training=one, validation={VALIDATION: (other, own)})
        for one, other, own in splits
    ]
