"""SHAP interaction values, against their definition and against shap."""

from functools import cache
from itertools import combinations
from math import comb

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from scipy import sparse
from support.core import assert_close, trees_of
from support.data import allow_rare_levels, classes, mixed_frame, numerical, problems
from support.lightgbm_models import awkward_rows, train, training_data

from sklearn_silvic import (
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRegressor,
    from_lightgbm,
)


def by_definition(tree, row):
    """Average the differences over every subset of the other features."""
    branches, leaves, n = tree.branches, tree.leaves, len(row)

    def count(node):
        return (leaves[~node] if node < 0 else branches[node].summary).count

    @cache
    def worth(known, node=0 if branches else ~0):
        if node < 0:
            return leaves[~node].value
        branch = branches[node]
        if branch.feature in known:
            goes_left = branch.goes_left(row[branch.feature])
            return worth(known, branch.left if goes_left else branch.right)
        return sum(count(c) * worth(known, c) for c in (branch.left, branch.right)) / count(node)

    def subsets(*left_out):
        others = set(range(n)) - set(left_out)
        for size in range(len(others) + 1):
            for own in combinations(others, size):
                yield frozenset(own), 1 / ((len(others) + 1) * comb(len(others), size))

    matrix = np.zeros((n, n))
    for i, j in combinations(range(n), 2):
        matrix[i, j] = matrix[j, i] = sum(
            weight / 2 * (worth(s | {i, j}) - worth(s | {i}) - worth(s | {j}) + worth(s))
            for s, weight in subsets(i, j)
        )
    for i in range(n):
        whole = sum(weight * (worth(s | {i}) - worth(s)) for s, weight in subsets(i))
        matrix[i, i] = whole - matrix[i].sum()
    return matrix


@pytest.mark.parametrize("name", ["regression", "zero as missing", "multiclass", "one leaf"])
def test_imported_models_follow_the_definition(name):
    booster = train(name)
    model = from_lightgbm(booster)
    X = awkward_rows(training_data(False)[0][:20], booster.model_to_string())
    X = X[:: len(X) // 3]
    trees, k = trees_of(model), booster.num_model_per_iteration()
    for row, ours in zip(X, model.predict_interactions(X), strict=True):
        expected = [sum(by_definition(tree, row) for tree in trees[i::k]) for i in range(k)]
        assert_close(ours, np.stack(expected, -1) if k > 1 else expected[0])


def test_a_deep_tree_that_repeats_features_follows_the_definition():
    X = np.random.default_rng(0).exponential(size=(2000, 7)) ** 3
    model = SilvicRegressor(n_estimators=1, num_leaves=80, min_child_samples=1)
    (tree,) = trees_of(model.fit(X, np.log1p(X).prod(axis=1)))
    assert model.trees_to_dataframe().node_depth.max() > 10
    for row, ours in zip(X[:3], model.predict_interactions(X[:3]), strict=True):
        assert_close(ours, by_definition(tree, row))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_values_and_shape_equal_shaps(n_classes):
    shap = pytest.importorskip("shap")
    X, y = numerical(600, 12, missing=0.1)
    # Given only a Booster, shap would add up the classes.
    model = lightgbm.LGBMClassifier(n_estimators=5, min_child_samples=3, n_jobs=1, verbose=-1)
    theirs = shap.TreeExplainer(model.fit(X, classes(y, n_classes))).shap_interaction_values(X[:35])
    ours = from_lightgbm(model.booster_).predict_interactions(X[:35])
    assert ours.shape == theirs.shape
    assert_close(ours, theirs, 1e-9)


@allow_rare_levels
@settings(max_examples=15)
@given(problems())
def test_matrices_are_symmetric_and_add_up_to_the_contributions(problem):
    model, X, y, weights = problem
    ours = model.fit(X, y, weights).predict_interactions(X)
    np.testing.assert_array_equal(ours, ours.swapaxes(1, 2))
    assert_close(ours.sum(axis=2), model.predict_contributions(X)[..., :-1].swapaxes(1, -1), 1e-9)


@pytest.fixture(scope="module")
def on_one_thread():
    X, y = numerical(300, 9, missing=0.1)
    model = SilvicClassifier(n_estimators=4, min_child_samples=2, n_jobs=1).fit(X, classes(y, 3))
    return model, X, model.predict_interactions(X)


def test_threads_vectors_and_other_rows_change_no_bit(on_one_thread, isa, eager_threads):
    model, X, expected = on_one_thread
    model.set_params(n_jobs=3)
    np.testing.assert_array_equal(model.predict_interactions(X), expected)
    np.testing.assert_array_equal(model.predict_interactions(X[77:78]), expected[77:78])
    np.testing.assert_array_equal(model.predict_interactions(sparse.csr_array(X[5:])), expected[5:])


def test_features_that_share_no_path_do_not_interact():
    X, y = mixed_frame(500)
    X.insert(0, "constant", 1.0)
    model = SilvicRegressor(n_estimators=5, interaction_constraints=[[1, 2], [3, 4]]).fit(X, y)
    strength = np.abs(model.predict_interactions(X)).max(axis=0)
    assert strength[1, 2] > 0
    assert not strength[1:3, 3:].any()
    assert not strength[0].any()
    assert model.predict_interactions(X[:0]).shape == (0, 5, 5)


def test_auto_estimators_have_them():
    X, y = numerical(100)
    model = SilvicAutoRegressor().fit(X, y)
    expected = model.best_estimator_.predict_interactions(X)
    np.testing.assert_array_equal(model.predict_interactions(X), expected)


def test_on_dask_they_are_lazy():
    da = pytest.importorskip("dask.array")
    from sklearn_silvic.dask import DaskSilvicClassifier

    X, y = numerical(100)
    local = SilvicClassifier(n_estimators=2).fit(X, classes(y, 3))
    lazy = DaskSilvicClassifier()._with(local._model).predict_interactions(da.from_array(X, 40))
    assert lazy.shape == (100, 5, 5, 3)
    np.testing.assert_array_equal(lazy.compute(scheduler="sync"), local.predict_interactions(X))


def test_linear_terms_are_main_effects():
    X, y = numerical(300)
    model = SilvicRegressor(n_estimators=4, linear_tree=True).fit(X, np.c_[y, -y * y])
    found = model.predict_interactions(X)
    assert_close(found.sum(axis=2).swapaxes(1, 2), model.predict_contributions(X)[:, :, :-1], 1e-9)
    np.testing.assert_array_equal(found, found.swapaxes(1, 2))


def test_a_result_larger_than_memory_is_refused():
    X = sparse.eye(50_000, format="csr")
    model = SilvicRegressor(n_estimators=1).fit(X[:50], np.arange(50.0))
    with pytest.raises(MemoryError, match=r"\(50000, 50000, 50000\) would take 1,000,000.0 GB"):
        model.predict_interactions(X)
