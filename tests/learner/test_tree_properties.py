"""What holds for every tree, whatever the data and the parameters."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.core import model_bytes, rows_of_nodes, trees_of
from support.data import allow_rare_levels, awkward_data, classes, numerical, tree_settings

from sklearn_silvic import SilvicClassifier, SilvicRegressor


@allow_rare_levels
@given(awkward_data(), tree_settings())
def test_prediction_sends_training_rows_where_training_did(data, settings):
    X, y, categorical = data
    model = SilvicRegressor(**settings | {"subsample": 1}, categorical_features=categorical)
    model.set_params(early_stopping=False).fit(X, y, X_val=X, y_val=y)
    for tree, leaves in zip(trees_of(model), model.apply(X).T, strict=True):
        assert [leaf.count for leaf in tree.leaves] == np.bincount(leaves).tolist()
    # The first follows the bins, the second the thresholds.
    np.testing.assert_array_equal(model.train_score_, model.validation_score_)


@allow_rare_levels
@given(awkward_data(), tree_settings(), st.booleans())
def test_no_leaf_is_under_its_minimum(data, settings, classify):
    X, y, categorical = data
    kind = SilvicClassifier if classify else SilvicRegressor
    model = kind(**settings, categorical_features=categorical)
    weights = np.random.default_rng(0).lognormal(size=len(y))
    model.fit(X, classes(y, 3) if classify else y, weights)
    least_rows, least_weight = (
        0 if own == "auto" else own for own in (model.min_child_samples, model.min_child_weight)
    )
    for tree in trees_of(model):
        assert len(tree.leaves) <= min(model.num_leaves, 2 ** (model.max_depth or 99))
        for leaf in tree.leaves if tree.branches else ():
            assert leaf.count >= max(least_rows, 1)
            assert leaf.weight >= least_weight


@allow_rare_levels
@given(awkward_data(), tree_settings())
def test_random_thresholds_lie_within_their_nodes_range(data, settings):
    X, y, _ = data
    model = SilvicRegressor(**settings | {"extra_trees": True}).fit(X, y)
    for tree in trees_of(model):
        rows = rows_of_nodes(tree, X)
        for node, branch in enumerate(tree.branches):
            values = X[rows[node], branch.feature]
            assert np.nanmin(values) <= branch.threshold < np.nanmax(values)


def test_random_thresholds_are_uniform_over_the_boundaries():
    X = np.repeat(np.arange(1.0, 7), 20)[:, None]
    model = SilvicRegressor(n_estimators=1000, learning_rate=1e-9, num_leaves=2, extra_trees=True)
    thresholds = [tree.branches[0].threshold for tree in trees_of(model.fit(X, X[:, 0]))]
    values, counts = np.unique(thresholds, return_counts=True)
    np.testing.assert_allclose(values, [1.5, 2.5, 3.5, 4.5, 5.5])
    assert 160 < counts.min() <= counts.max() < 240


def test_random_level_sets_are_prefixes_by_mean_gradient():
    X = np.repeat(np.arange(6), 20)[:, None]
    means = np.array([3, 0, 5, 1, 4, 2])
    model = SilvicRegressor(
        learning_rate=1e-9, num_leaves=2, extra_trees=True, categorical_features=[0]
    ).fit(X, means[X[:, 0]])
    found = {tuple(tree.branches[0].levels) for tree in trees_of(model)}
    assert found == {tuple(np.flatnonzero(means >= least)) for least in range(1, 6)}


def random_level_sets(level, y, **settings):
    model = SilvicRegressor(
        n_estimators=300, learning_rate=1e-9, num_leaves=2, min_child_samples=1, **settings
    )
    model.set_params(extra_trees=True, categorical_features=[0]).fit(level[:, None], y)
    return {tuple(tree.branches[0].levels) for tree in trees_of(model) if tree.branches}


def test_random_level_sets_are_smoothed_unless_that_is_turned_off():
    level = np.repeat(np.arange(6), [4, 10, 300, 300, 300, 300])
    y = np.array([9, 3, 2.5, 0, -1, -2])[level]
    assert (0, 1, 2) in random_level_sets(level, y)  # the small level stands out
    smoothed = random_level_sets(level, y, cat_smooth=10)
    assert smoothed == {(2,), (1, 2), (1, 2, 3), (1, 2, 3, 4)}
    plain = random_level_sets(level, y, cat_smooth=0, cat_l2=0)
    assert plain == {tuple(range(n)) for n in range(1, 6)}


def test_random_level_sets_leave_few_levels_on_one_side():
    level = np.repeat(np.arange(30), 20)
    found = random_level_sets(level, -level, max_cat_threshold=3)
    assert found == {tuple(range(n)) for n in (1, 2, 3, 27, 28, 29)}


def test_each_seed_matters_to_extra_trees_and_extra_seed_to_nothing_else():
    X, y = numerical(300)

    def fit(**settings):
        return model_bytes(SilvicRegressor(n_estimators=2, **settings).fit(X, y))

    variants = [{}, {"extra_seed": 7}, {"random_state": 1}]
    assert len({fit(extra_trees=True, **variant) for variant in variants * 2}) == 3
    assert fit() == fit(extra_seed=7)


def test_row_sampling_takes_its_share_and_is_renewed_at_its_frequency():
    X, y = numerical(5000)
    model = SilvicRegressor(n_estimators=6, subsample=0.4, subsample_freq=2).fit(X, y)
    sizes = [tree.branches[0].summary.count for tree in trees_of(model)]
    assert sizes[::2] == sizes[1::2]
    assert len(set(sizes)) == 3
    assert all(1880 < size < 2120 for size in sizes)


def test_column_sampling_limits_each_tree_or_each_node():
    X, y = numerical(1000, 10)

    def used(**settings):
        trees = trees_of(SilvicRegressor(n_estimators=30, **settings).fit(X, y))
        return [{branch.feature for branch in tree.branches} for tree in trees]

    by_tree = used(colsample_bytree=0.3)
    assert max(map(len, by_tree)) == 3
    assert len(set().union(*by_tree)) == 10
    assert max(map(len, used(colsample_bynode=0.1))) == 10
