"""Predictions, their staged forms, and importances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import sparse
from scipy.special import expit, softmax
from support.core import assert_batches_equal_walks, rows_of_nodes, trees_of
from support.data import (
    AWKWARD,
    allow_rare_levels,
    awkward_data,
    classes,
    every_storage,
    numerical,
    tree_settings,
)

from sklearn_silvic import SilvicClassifier, SilvicRegressor


@pytest.mark.usefixtures("eager_threads")
@allow_rare_levels
@given(awkward_data(), tree_settings())
def test_the_predictor_equals_a_plain_walk(data, settings):
    X, y, _ = data
    model = SilvicRegressor(**settings, n_jobs=3).fit(X, y)
    thresholds = [b.threshold for tree in trees_of(model) for b in tree.branches]
    probes = np.r_[AWKWARD, thresholds, np.nextafter(thresholds, 0), X[:20].ravel()]
    X = np.random.default_rng(0).choice(probes, (301, X.shape[1]))
    scores = np.full(len(X), model._model.trees.intercept[0])
    for tree, found in zip(trees_of(model), model.apply(X).T, strict=True):
        rows = rows_of_nodes(tree, X)
        for i, leaf in enumerate(tree.leaves):
            assert (found[rows[~i]] == i).all()
            scores[rows[~i]] += leaf.value
    np.testing.assert_array_equal(model.predict(X), scores)
    assert_batches_equal_walks(model, X)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("num_leaves", [2, 256, 257])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_batches_equal_walks_up_to_and_past_a_byte_of_leaves(form, num_leaves):
    X, y, categorical = every_storage(3000)
    settings = {"min_child_samples": 2, "min_data_per_group": 2, "min_child_weight": 0}
    model = SilvicClassifier(
        n_estimators=7, num_leaves=num_leaves, categorical_features=categorical, **settings
    ).fit(X, classes(y, 3))
    assert max(len(tree.leaves) for tree in trees_of(model)) == num_leaves
    assert_batches_equal_walks(model, form(every_storage(1100, seed=1)[0]))


def test_batches_equal_walks_past_a_byte_of_thresholds():
    """Each warm start on new rows brings new bins."""
    model = SilvicRegressor(num_leaves=200, min_child_samples=1, warm_start=True)
    for seed in range(5):
        X, y = numerical(1000, 3, missing=0.1, seed=seed)
        model.set_params(n_estimators=seed + 1).fit(X[:, :1], y)
    thresholds = np.unique([b.threshold for tree in trees_of(model) for b in tree.branches])
    assert len(thresholds) > 2 * 255
    X = np.r_[AWKWARD, thresholds, np.nextafter(thresholds, 0)]
    assert_batches_equal_walks(model, X[:, None])


def test_a_plain_array_is_still_checked():
    X, y = numerical(100)
    model = SilvicRegressor(n_estimators=1).fit(X, y)
    for bad, message in [
        (X[:1, :4], "has 4 features"),
        (X[0], "Expected 2D"),
        (X[:0], "0 sample"),
        (X[:1].astype(complex), "Complex"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(bad)
    model.fit(pd.DataFrame(X, columns=list("abcde")), y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X[:1])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_follow_from_the_scores(n_classes):
    X, y = numerical(400)
    model = SilvicClassifier(n_estimators=20).fit(X, classes(y, n_classes))
    scores = model.decision_function(X)
    expected = expit(np.c_[-scores, scores]) if n_classes == 2 else softmax(scores, axis=1)
    np.testing.assert_allclose(model.predict_proba(X), expected, rtol=1e-14)
    np.testing.assert_allclose(model.predict_log_proba(X), np.log(expected), rtol=1e-12)
    np.testing.assert_array_equal(model.predict(X), expected.argmax(axis=1))


@pytest.mark.parametrize(
    ("n_classes", "method"),
    [(0, "predict")]
    + [
        (n_classes, method)
        for n_classes in (2, 3)
        for method in ("predict", "predict_proba", "predict_log_proba", "decision_function")
    ],
)
def test_stage_n_is_the_model_of_n_iterations(n_classes, method):
    X, y = numerical(200)
    y = classes(y, n_classes) if n_classes else y
    kind = SilvicClassifier if n_classes else SilvicRegressor
    stages = list(getattr(kind(n_estimators=3).fit(X, y), f"staged_{method}")(X))
    expected = [getattr(kind(n_estimators=n).fit(X, y), method)(X) for n in (1, 2, 3)]
    np.testing.assert_array_equal(stages, expected)


@pytest.mark.parametrize("importance_type", ["gain", "split"])
def test_importances_are_shares_of_gains_or_splits(importance_type):
    X, y = numerical(400)
    model = SilvicRegressor(n_estimators=10, importance_type=importance_type).fit(X, y)
    branches = [branch for tree in trees_of(model) for branch in tree.branches]
    weights = [branch.gain if importance_type == "gain" else 1 for branch in branches]
    totals = np.bincount([branch.feature for branch in branches], weights, 5)
    np.testing.assert_allclose(model.feature_importances_, totals / totals.sum())
