"""An additive model of the most important features, from which a fit's trees start."""

from itertools import accumulate

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.core_params import tree_params
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.history import History
from sklearn_silvic._model.scores import RunningScores
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats

# Of the equations, whose time grows with the cube. A feature has one for each knot or level.
_MOST_UNKNOWNS, _OF_NUMBERS, _OF_LEVELS = 400, 10, 64
_MOST_ROWS, _MOST_FITS = 100_000, 4


def suits_additive_start(problem: Problem) -> bool:
    loss = problem.loss
    is_squared = loss.kind.name == "squared_error" and loss.custom is None
    return is_squared and loss.count_outputs(problem.training.y) == 1


def choose_effects(models: list[FittedModel]) -> tuple[int, ...]:
    """Return the features that gain most in these models, the best first.

    Formulas are left out: `a + b` would share its columns' slopes, and pass them on to each other.
    """
    schema = models[0].schema
    gains = np.sum([own.trees.importances(by_gain=True) for own in models], axis=0)
    gains = gains[: schema.n_features - len(schema.formulas)]
    sizes = {j: min(len(own.values) + 1, _OF_LEVELS) for j, own in schema.levels.items()}
    ordered = {j for j, own in schema.levels.items() if own.is_ordered}  # which take no slopes
    ranked = sorted(set(np.flatnonzero(gains).tolist()) - ordered, key=lambda j: (-gains[j], j))
    totals = accumulate(sizes.get(j, _OF_NUMBERS) for j in ranked)
    return tuple(j for j, total in zip(ranked, totals, strict=True) if total <= _MOST_UNKNOWNS)


def _trust(errors: Floats) -> Floats:
    """Return a factor on each row's weight, so that no wild target bends a line for all rows."""
    usual = 10 * np.quantile(errors, 0.9, method="higher") or np.inf
    excess = np.clip(errors / usual, 1, 1000)
    return np.asarray(1 / (excess * excess))


def additive_start(
    settings: Settings, problem: Problem, effects: tuple[int, ...]
) -> FittedModel | None:
    """Return a model with one tree for each of these features, or None if there are none."""
    if not effects:
        return None
    rows, schema, kind = problem.training, problem.schema, problem.loss.kind
    rows = rows.take(rows.draw(_MOST_ROWS / len(rows.rows), settings.seed, stratify=False))
    targets = rows.y.ravel() - (0 if rows.offsets is None else rows.offsets.ravel())
    weights = np.ones(len(targets)) if rows.weights is None else rows.weights
    features = [(j, j in schema.levels) for j in effects]
    params = tree_params(settings, schema, kind)
    trust = np.ones(len(targets))
    for _ in range(_MOST_FITS):
        trees = _core.fit_additive(
            problem.table, rows.rows, targets, weights * trust, features, params
        )
        scores = RunningScores(trees, problem.table, rows.rows, 1)
        scores.add(_core.Predictor(trees))
        earlier, trust = trust, _trust(np.abs(targets - scores.values[0]))
        if (trust > earlier / 2).all():
            break
    return FittedModel(settings, kind.lightgbm_name, schema, None, trees, History(0))
