"""Weighs several models by their predictions of held-out rows, and adds them up into one."""

from collections import Counter
from dataclasses import replace
from math import fsum

from sklearn_silvic import _core
from sklearn_silvic._fitting.auto.fits import Fold, Trial
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.history import History

_VOTES = 8
_MOST_VOTES = 3  # for one trial, since the best score is partly luck


def weigh(trials: list[Trial], folds: list[Fold], n_threads: int) -> list[tuple[Trial, float]]:
    """Return those that get a share, with it. The largest comes first.

    Each vote goes to the trial that helps the mean of the earlier ones most (Caruana et al.,
    "Ensemble selection from libraries of models", 2004). So few votes can't fit much noise.
    """
    raw = [
        [fold.predict(own, n_threads) for own, fold in zip(trial.models, folds, strict=True)]
        for trial in trials
    ]
    totals = [0 * own for own in raw[0]]
    votes: Counter[int] = Counter()
    for n in range(1, _VOTES + 1):
        open_to = [k for k in range(len(raw)) if votes[k] < _MOST_VOTES] or range(len(raw))
        sums = {k: [a + b for a, b in zip(totals, raw[k], strict=True)] for k in open_to}
        scores = {
            k: fsum(fold.score(total / n) for fold, total in zip(folds, own, strict=True))
            for k, own in sums.items()
        }
        best = max(scores, key=scores.__getitem__)
        totals = sums[best]
        votes[best] += 1
    return [(trials[k], count / _VOTES) for k, count in votes.most_common()]


def blend(models: list[FittedModel], weights: list[float]) -> FittedModel:
    """Each model's features must be the first ones of the model that has the most."""
    if len(models) == 1:
        return models[0]
    parts = [model.trees for model in models]
    is_mixed = len({own.has_vector_leaves for own in parts if own.n_trees}) > 1
    trees = _core.Ensemble.blend([own.separated() if is_mixed else own for own in parts], weights)
    schema = max((model.schema for model in models), key=lambda own: own.n_features)
    assert all(own.schema.derived == schema.derived[: len(own.schema.derived)] for own in models)
    history = History(trees.n_iterations, models[0].history.device)
    widening = fsum(weight * own.widening for weight, own in zip(weights, models, strict=True))
    return replace(models[0], widening=widening, schema=schema, trees=trees, history=history)
