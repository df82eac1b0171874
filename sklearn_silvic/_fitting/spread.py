"""Widens a normal distribution until it suits rows that its trees have not seen.

The deviation is fitted to the training rows' residuals, which shrink as the mean overfits.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.auto.folds import later_folds, random_folds
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats

Unseen = tuple[FittedModel, Sample, _core.Table]  # a model, and rows that it was not fitted on

_HELD_OUT_ROWS = 2000  # folds are added until about this many have been
# So many of a normal distribution's rows lie within so many deviations of its mean.
_SHARE, _DEVIATIONS = 0.9, 1.6448536269514722
_TOO_NARROW = 0.1  # a stand-in's deviation, over the model's


def refits(
    problem: Problem, fit: Callable[[Problem], FittedModel], settings: Settings
) -> Iterator[Unseen]:
    n_folds = math.ceil(10 * _HELD_OUT_ROWS / len(problem.training.rows))
    if settings.time_ordered:
        folds = later_folds(problem.training, n_folds)
    else:
        folds = random_folds(problem, settings.seed, n_folds)
    for kept, held_out in folds:
        if len(kept.rows) > 1:
            yield fit(replace(problem, training=kept, validation={})), held_out, problem.table


def measure_widening(model: FittedModel, stand_ins: Iterable[Unseen], n_threads: int) -> float:
    """Return the factor on the deviations with which the 90% interval holds that share of the rows.

    A mean square would let one outlier widen all rows.
    """

    def predict(own: FittedModel, rows: Sample, table: _core.Table) -> Floats:
        scores = own.raw_scores_of(rows, table, n_threads)
        own.trees.link.apply(scores, own.trees.n_iterations, n_threads)
        return scores

    errors, weights = [], []
    for stand_in, rows, table in stand_ins:
        mean, deviation = predict(stand_in, rows, table)
        # One that saw only a quiet past says nothing about a model that has seen the noise begin.
        is_alike = deviation > _TOO_NARROW * predict(model, rows, table)[1]
        errors += (np.abs(rows.y - mean) / deviation)[is_alike].tolist()
        weights += (np.ones(len(mean)) if rows.weights is None else rows.weights)[is_alike].tolist()
    if not errors:
        return 1
    order = np.argsort(errors, kind="stable")
    below = np.cumsum(np.take(weights, order))
    return float(errors[order[below.searchsorted(_SHARE * below[-1])]]) / _DEVIATIONS or 1
