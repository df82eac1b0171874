"""Widens a normal distribution until it suits rows that its trees have not seen.

The deviation is fitted to the training rows' residuals, which shrink as the mean overfits.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sklearn_silvic._fitting.auto.folds import random_folds
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.scores import RunningScores

_HELD_OUT_ROWS = 2000  # folds are added until about this many have been
_LEAST_ROWS = 10


def measure_widening(
    problem: Problem, fit: Callable[[Problem], FittedModel], seed: int, n_threads: int
) -> float:
    """Return the root mean square of held-out errors, each in units of its predicted deviation."""
    n_rows, squares, weights = len(problem.training.rows), list[float](), list[float]()
    n_folds = math.ceil(5 * _HELD_OUT_ROWS / n_rows)
    for kept, held_out in random_folds(problem, seed, n_folds) if n_rows >= _LEAST_ROWS else []:
        model = fit(replace(problem, training=kept, validation={}))
        scores = RunningScores(
            model.trees, problem.table, held_out.rows, n_threads, held_out.offsets
        )
        scores.add(model.predictor)
        model.trees.link.apply(scores.values, model.trees.n_iterations, n_threads)
        errors = (held_out.y - scores.values[0]) / scores.values[1]
        own = np.ones(len(errors)) if held_out.weights is None else held_out.weights
        squares += (own * errors * errors).tolist()
        weights += own.tolist()
    return max(math.sqrt(math.fsum(squares) / math.fsum(weights)), 1) if weights else 1
