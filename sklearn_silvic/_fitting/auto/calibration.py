"""Moves a model's quantiles so that they hold on new rows.

Trees draw a quantile towards their own training rows, which makes intervals too narrow.
"""

from dataclasses import replace

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.auto.fits import Fold
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._model.fitted_model import FittedModel


def calibrate(
    model: FittedModel, stand_ins: list[FittedModel], folds: list[Fold], n_threads: int
) -> FittedModel:
    """Add to each output the constant that gives the least loss on the held-out rows.

    The `stand_ins` were fitted like `model`, but each on the training rows of one fold.
    """
    scores = [fold.predict(own, n_threads) for own, fold in zip(stand_ins, folds, strict=True)]
    held_out = [fold.held_out for fold in folds]
    weights = [np.ones(len(own.y)) if own.weights is None else own.weights for own in held_out]
    pooled = Sample.of_weighted_rows(
        None, np.concatenate([own.y for own in held_out]), weights=np.concatenate(weights)
    )
    objective = pooled.objective(folds[0].problem.loss, n_threads)
    shift = objective.best_constant(model.trees.n_features, np.concatenate(scores, axis=1))
    return replace(model, trees=_core.Ensemble.blend([model.trees, shift], [1, 1]))
