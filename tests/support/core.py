"""Shorthands for looking into the core and its models."""

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._threads import count_threads


def make_dataset(X, categorical=(), **settings):
    rows = np.arange(len(X), dtype=np.uint32)
    params = _core.BinParams()
    for name in settings.keys() & params.names:
        setattr(params, name, settings.pop(name))
    return _core.Dataset(
        _core.Table.from_matrix(X),
        rows,
        rows,
        is_categorical=[j in categorical for j in range(X.shape[1])],
        params=params,
        **{"seed": 0, "n_threads": 1} | settings,
    )


def upper_bounds(X, **settings):
    """Map each column that has more than one bin to its bins' upper bounds."""
    features = _core.describe_features(make_dataset(X, **settings))
    return {feature["source"]: feature["upper_bounds"] for feature in features}


def model_bytes(estimator):
    return getattr(estimator, "best_estimator_", estimator)._model.trees.to_bytes()


def trees_of(estimator):
    model = estimator._model.trees
    return [model.tree(i) for i in range(model.n_trees)]


def rows_of_nodes(tree, X):
    """Walk one row at a time. Map each branch b, and each leaf l as ~l, to its rows."""
    branches = tree.branches
    rows = {node: [] for node in range(-len(branches) - 1, len(branches))}
    for i, row in enumerate(X):
        node = 0 if branches else ~0
        while node >= 0:
            rows[node].append(i)
            branch = branches[node]
            node = branch.left if branch.goes_left(row[branch.feature]) else branch.right
        rows[node].append(i)
    return rows


def same_partition(a, b):
    """Whether two labellings of the rows form the same groups."""
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def raw_scores(estimator, X):
    """In LightGBM's shape."""
    return np.squeeze(estimator._model.raw_scores(X, count_threads(estimator.n_jobs)).T)


def linked_scores(estimator, X):
    """What `lightgbm.Booster.predict` returns."""
    if not hasattr(estimator, "predict_proba"):
        return estimator.predict(X)
    probabilities = estimator.predict_proba(X)
    return probabilities[:, 1] if estimator._model.trees.n_outputs == 1 else probabilities


def assert_close(ours, theirs, tolerance=1e-12):
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def assert_batches_equal_walks(estimator, X):
    """Under 256 rows walk the trees. More, from four for each leaf, are predicted from bytes."""
    n_rows = X.shape[0]
    assert n_rows >= max(256, 4 * max(len(tree.leaves) for tree in trees_of(estimator)))
    for method in (
        lambda rows: raw_scores(estimator, rows).reshape(rows.shape[0], -1),
        estimator.apply,
    ):
        walked = np.vstack([method(X[i : i + 255]) for i in range(0, n_rows, 255)])
        assert method(X).tobytes() == walked.tobytes()
