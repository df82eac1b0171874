"""New leaf values for a model's trees, from other rows."""

from typing import Any

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._model.scores import start_scores
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats


def _newton_steps(gradients: Any, hessians: Any, settings: Settings) -> Floats:
    shrunk = np.sign(gradients) * np.maximum(np.abs(gradients) - settings.reg_alpha, 0)
    penalty = 0 if isinstance(settings.reg_lambda, str) else settings.reg_lambda
    steps: Floats = -shrunk / (hessians + penalty + 1e-15)
    limit = 0 if isinstance(settings.max_delta_step, str) else settings.max_delta_step
    return steps.clip(-limit, limit) if limit else steps


def refit_leaves(
    trees: _core.Ensemble, problem: Problem, settings: Settings, decay: float
) -> _core.Ensemble:
    """Boost again from scores of zero, with the splits as they are.

    Each leaf keeps the share `decay` of its value, and takes the rest from its Newton step.
    """
    if trees.has_linear_leaves or trees.link.averages:
        raise ValueError("Linear leaves and random forests cannot be refitted.")
    trees, sample = trees.without_intercept(), problem.training
    n_threads, weights = count_threads(settings.n_jobs), sample.weights
    objective = sample.objective(problem.loss, n_threads)
    scores = start_scores(trees, problem)
    values: dict[int, list[float]] = {}
    for iteration in range(trees.n_iterations):
        derivatives = objective.derivatives(scores) * (1 if weights is None else weights)
        step = _core.Predictor(trees.picked([(iteration, 1)]))
        for k, leaves in enumerate(step.find_leaves(problem.table, sample.rows, n_threads).T):
            tree = trees.tree(len(values))
            old = np.array([leaf.value for leaf in tree.leaves])
            gradients, hessians = (np.bincount(leaves, own, len(old)) for own in derivatives[:, k])
            steps = tree.shrinkage * _newton_steps(gradients, hessians, settings)
            new = decay * old + (1 - decay) * steps
            scores[k] += new[leaves]
            values[len(values)] = new.tolist()
    return trees.with_leaf_values(values)
