"""Split search, leaf outputs and smoothing, against the naive grower."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from support.core import model_bytes, same_partition, trees_of, upper_bounds
from support.data import classes, numerical
from support.naive import NaiveTree, most_levels, resolve_auto

from sklearn_silvic import SilvicClassifier, SilvicRegressor

SMALL = {"n_estimators": 2, "num_leaves": 7, "max_bin": 12, "min_child_samples": 10}
SETTINGS = [
    {},
    {"reg_alpha": 2, "reg_lambda": 5},
    {"max_delta_step": 0.6},
    {"reg_lambda": 0, "max_delta_step": 0, "min_child_weight": 1e-3},
    {"learning_rate": 0.9},
    {"max_depth": 2},
    {"min_child_samples": 90},
    {"min_child_samples": "auto", "num_leaves": 16},
    {"min_child_samples": "auto", "min_child_weight": 1.5, "max_bin": "auto"},
    {"min_child_weight": 20},
    {"min_split_gain": 6},
    {"path_smooth": 30},
    {"path_smooth": 8, "reg_alpha": 1, "reg_lambda": 2, "max_delta_step": 1},
]


def derivatives(scores, y, n_classes):
    if n_classes == 0:
        return scores - y[:, None], np.ones_like(scores)
    if n_classes == 2:
        p = expit(scores)
        return p - y[:, None], p * (1 - p)
    p = softmax(scores, axis=1)
    return p - np.eye(n_classes)[y], p * (1 - p) * n_classes / (n_classes - 1)


def best_constant(y, weights, n_classes):
    if n_classes == 0:
        return [np.average(y, weights=weights)]
    logs = np.log(np.bincount(y, weights) / weights.sum())
    return np.diff(logs) if n_classes == 2 else logs


def pilot(model, X, y, weights):
    quick = {"n_estimators": 8, "learning_rate": 0.6, "num_leaves": 16, "max_cat_threshold": 1}
    return clone(model).set_params(**quick).fit(X, y, weights).predict(X)


def assert_grows_as_the_naive_grower(X, y, weights, n_classes, settings, categorical=()):
    kind = SilvicClassifier if n_classes else SilvicRegressor
    y = classes(y, n_classes) if n_classes and y.dtype == float else y
    model = kind(**SMALL | settings, categorical_features=list(categorical)).fit(X, y, weights)
    binning = {name: getattr(model, name) for name in ("max_bin", "min_data_in_bin")}
    bounds = upper_bounds(X, **{name: own for name, own in binning.items() if own != "auto"})
    trees = zip(trees_of(model), model.apply(X).T, strict=True)
    scores = np.tile(best_constant(y, weights, n_classes), (len(y), 1))
    limits = dict.fromkeys(categorical, model.max_cat_threshold)
    if categorical and model.max_cat_threshold == "auto":
        labelings = [y] if n_classes else [y > scores[:, 0], y > pilot(model, X, y, weights)]
        limits = {j: max(most_levels(X[:, j], own, weights) for own in labelings) for j in limits}
    params = [resolve_auto(model.get_params(), weights)]
    if n_classes:
        start = zip(
            *(values.T * weights for values in derivatives(scores, y, n_classes)), strict=True
        )
        params = [resolve_auto(model.get_params(), weights, *own, n_classes) for own in start]
    for _ in range(model.n_estimators):
        g, h = (values.T * weights for values in derivatives(scores, y, n_classes))
        for k in range(scores.shape[1]):
            naive = NaiveTree(X, g[k], h[k], bounds, params[k], limits)
            (leaves, values), (tree, found_leaves) = naive.per_row(), next(trees)
            assert naive.gains
            assert same_partition(found_leaves, leaves)
            np.testing.assert_allclose([b.gain for b in tree.branches], naive.gains, rtol=1e-8)
            scores[:, k] += values
    found = model.decision_function(X) if n_classes else model.predict(X)
    np.testing.assert_allclose(found, scores.squeeze(), atol=1e-10)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_numerical_splits(n_classes, weighted, settings):
    X, y = numerical(500, 3, missing=0.15)
    weights = np.random.default_rng(1).lognormal(size=500) if weighted else np.ones(500)
    assert_grows_as_the_naive_grower(X, y, weights, n_classes, settings)


@pytest.mark.parametrize(
    "settings",
    [{}, {"path_smooth": 30, "reg_alpha": 1}, {"max_bin": 400, "min_data_in_bin": 1}],
    ids=str,
)
def test_many_bins(settings):
    """The scan skips blocks of bins that cannot gain enough."""
    X, y = numerical(900, 3, missing=0.15)
    assert_grows_as_the_naive_grower(X, y, np.ones(900), 2, {"max_bin": 200, **settings})


@pytest.mark.parametrize("least", [4, "auto"])
@pytest.mark.parametrize("n_classes", [0, 2])
def test_sparse_features(n_classes, least):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 30)) * (rng.random((700, 30)) < 0.08)
    X[:, 0][rng.random(700) < 0.015] = np.nan
    y = np.nan_to_num(X, nan=2)[:, :8].sum(axis=1) + 0.1 * rng.normal(size=700)
    weights = rng.uniform(0.5, 2, 700)
    assert_grows_as_the_naive_grower(X, y, weights, n_classes, {"min_child_samples": least})


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"min_data_per_group": 100, "cat_smooth": 10, "cat_l2": 10},
        {"min_data_per_group": 15},
        {"min_data_per_group": 1, "max_cat_threshold": 2, "cat_l2": 0},
        {"min_data_per_group": 5, "cat_smooth": 25},
        {"max_cat_to_onehot": 20},
        {"min_data_per_group": 10, "path_smooth": 20, "reg_lambda": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_classes", [0, 2])
def test_categorical_splits(n_classes, settings):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(-1, 4, 900), rng.integers(-1, 15, 900), rng.random(900)])
    y = np.sin(2 * X[:, 0]) + np.sin(5 * X[:, 1]) + X[:, 2] + 0.3 * rng.normal(size=900)
    weights = rng.uniform(0.5, 2, 900)
    assert_grows_as_the_naive_grower(X, y, weights, n_classes, settings, [0, 1])


@pytest.mark.parametrize(("n_rows", "n_levels"), [(44, 4), (120, 7), (240, 20), (900, 180)])
@pytest.mark.parametrize("least", [10, "auto"])
def test_limits_on_levels_follow_their_rows(n_rows, n_levels, least):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(n_rows) % n_levels, rng.random(n_rows)])
    y = np.sin(5 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=n_rows)
    assert_grows_as_the_naive_grower(
        X, y, rng.uniform(50, 200, n_rows), 0, {"min_child_samples": least}, [0]
    )


@pytest.mark.parametrize("noise", [0.5, 1, 2, 8])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_sets_of_levels_are_as_large_as_the_levels_explain(noise, n_classes):
    rng = np.random.default_rng(0)
    X = rng.integers(-1, 90, (1500, 1)).astype(float)
    y = np.sin(5 * X[:, 0]) + noise * rng.normal(size=1500)
    assert_grows_as_the_naive_grower(X, y, rng.uniform(0.5, 2, 1500), n_classes, {}, [0])


@pytest.mark.parametrize("shares", [[0.006], [0.02], [0.06], [0.01, 0.05], [0.085] * 11], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_penalties_follow_the_share_of_each_class(shares, weighted):
    X, signal = numerical(1000, 3)
    y = np.searchsorted(np.quantile(signal, np.cumsum(shares)), signal)
    weights = np.random.default_rng(1).lognormal(size=1000) if weighted else np.ones(1000)
    assert_grows_as_the_naive_grower(X, y, weights, len(shares) + 1, {"n_estimators": 1})


def test_smoothing_can_make_a_split_worthless():
    X, y = np.repeat([1.0, 2, 3, 4], 4)[:, None], np.repeat([-3.0, -1, 2, 6], 4)
    model = SilvicRegressor(
        n_estimators=1,
        learning_rate=1,
        reg_lambda=1,
        path_smooth=3,
        max_depth=2,
        min_child_samples=1,
    ).fit(X, y)

    def output(residuals, parent):
        n = len(residuals)
        return (residuals.sum() / (n + 1) * n + parent * 3) / (n + 3)

    residuals = y - y.mean()
    low, high = output(residuals[:8], 0), output(residuals[8:], 0)
    leaves = [low, low, output(residuals[8:12], high), output(residuals[12:], high)]
    np.testing.assert_allclose(model.predict(X), y.mean() + np.repeat(leaves, 4))
    assert [round(branch.gain, 2) for branch in trees_of(model)[0].branches[1:]] == [14.46]


def test_equal_gains_go_to_the_lowest_feature_and_the_highest_bin():
    x = np.repeat([1.0, 2, 3, 4], 30)
    group = np.isin(x, [2, 3]).astype(float)
    y = np.where(group, 100, x)
    model = SilvicRegressor(n_estimators=1).fit(np.column_stack([x, x, group]), y)
    root, second = trees_of(model)[0].branches
    assert (root.feature, second.feature) == (2, 0)
    assert second.threshold == pytest.approx(3.5)


def test_a_step_limit_out_of_reach_leaves_ties_as_they_are():
    X, y = numerical(200)
    model = SilvicRegressor(objective="quantile", quantile=[0.1, 0.5, 0.9], min_child_samples=1)
    unlimited = model_bytes(model.set_params(n_estimators=30).fit(X[:, :1], y))
    assert model_bytes(model.set_params(max_delta_step=1e300).fit(X[:, :1], y)) == unlimited


def test_a_split_that_gains_too_little_goes_with_all_below_it():
    X, y = numerical(2000)
    model = SilvicRegressor(gradient_bits=2, min_split_gain=2, num_leaves=99).fit(X, y)
    assert 2 < model.trees_to_dataframe().split_gain.min() < 2.1


def test_missing_against_present_is_a_candidate():
    X = np.where(np.arange(200) % 2, np.nan, np.arange(200))[:, None]
    model = SilvicRegressor(n_estimators=1, learning_rate=1).fit(X, np.isnan(X[:, 0]))
    np.testing.assert_allclose(model.predict([[np.nan], [-9], [np.inf]]), [1, 0, 0], atol=1e-12)
