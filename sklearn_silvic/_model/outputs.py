"""What the estimators' methods return for the rows of an X.

Each function is called as `function(model, X, n_threads, **options)`, and returns a new array whose
first axis is the rows. So the same one serves a whole model, a stage and a Dask partition.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax

from sklearn_silvic import _core
from sklearn_silvic._model.credit import by_column
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.memory import check_room
from sklearn_silvic._model.scores import by_row
from sklearn_silvic._types import Floats

Output = Callable[..., NDArray[Any]]


def predictions(
    model: FittedModel, X: Any, n_threads: int, init_score: Any = None, raw_score: bool = False
) -> Floats:
    scores, link = model.raw_scores(X, n_threads, init_score), model.trees.link
    if not raw_score:
        link.apply(scores, model.trees.n_iterations, n_threads)
        scores = scores[:1] if model.has_scale else scores
    # A list of one quantile still gets its column.
    return np.ascontiguousarray(scores.T) if link.curve == _core.Curve.sorted else by_row(scores)


def deviations(model: FittedModel, X: Any, n_threads: int, init_score: Any = None) -> Floats:
    """Return a column of means, and one of standard deviations."""
    if model.lightgbm_objective != "normal":
        raise ValueError('return_std=True needs a model that was fitted with objective="normal".')
    scores = model.raw_scores(X, n_threads, init_score)
    model.trees.link.apply(scores, model.trees.n_iterations, n_threads)
    scores[1] *= model.widening
    return by_row(scores)


def labels(model: FittedModel, X: Any, n_threads: int, init_score: Any = None) -> NDArray[Any]:
    assert model.classes is not None
    scores = model.raw_scores(X, n_threads, init_score)
    if model.is_multilabel:
        return np.ascontiguousarray(scores.T > 0, dtype=int)
    best = scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)
    return np.asarray(model.classes.take(best))


def decisions(model: FittedModel, X: Any, n_threads: int, init_score: Any = None) -> Floats:
    scores = model.raw_scores(X, n_threads, init_score)
    # LightGBM can fit two classes with a score for each.
    return by_row(
        scores[1:] - scores[:1] if len(scores) == 2 and not model.is_multilabel else scores
    )


def _one_row_a_class(scores: Floats) -> Floats:
    """Give a binary model the log-odds of both classes, so that neither tail loses precision."""
    return np.concatenate([-scores, scores]) if len(scores) == 1 else scores


def probabilities(model: FittedModel, X: Any, n_threads: int, init_score: Any = None) -> Floats:
    scores, trees = model.raw_scores(X, n_threads, init_score), model.trees
    if len(scores) > 1:
        trees.link.apply(scores, trees.n_iterations, n_threads)
        return by_row(scores)
    both = np.empty((scores.size, 2))  # as in _one_row_a_class, but already in the user's shape
    np.negative(scores[0], out=both[:, 0])
    both[:, 1] = scores[0]
    trees.link.apply(both.reshape(1, -1), trees.n_iterations, n_threads)
    return both


def log_probabilities(model: FittedModel, X: Any, n_threads: int, init_score: Any = None) -> Floats:
    scores, link = _one_row_a_class(model.raw_scores(X, n_threads, init_score)), model.trees.link
    linear_part = _core.Link(_core.Curve.identity, link.scale, link.averages)
    linear_part.apply(scores, model.trees.n_iterations, n_threads)
    return by_row(
        log_softmax(scores, 0) if link.curve == _core.Curve.softmax else log_expit(scores)
    )


def leaves(model: FittedModel, X: Any, n_threads: int) -> NDArray[np.int32]:
    return model.predictor.find_leaves(*model.read(X), n_threads)


def contributions(model: FittedModel, X: Any, n_threads: int, init_score: Any = None) -> Floats:
    values = model.explained().contributions(model.read(X)[0], n_threads, init_score)
    return values[:, 0] if values.shape[1] == 1 else values


def interactions(model: FittedModel, X: Any, n_threads: int) -> Floats:
    model = model.explained()
    table, rows = model.read(X)
    n_columns, n_outputs = model.schema.n_columns, model.trees.n_outputs
    shape = (len(rows), n_columns, n_columns, n_outputs)[: 3 if n_outputs == 1 else 4]
    check_room("Interaction values", shape)
    values = by_column(
        lambda own: model.trees.interactions(table, own, n_threads), table, rows, model.schema, 1, 2
    )
    if (offsets := model.with_column_offsets(None, table, rows)) is not None:
        values[:, model.schema.offset_column, model.schema.offset_column] = offsets
    return values.reshape(shape)
