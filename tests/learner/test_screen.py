"""The screen rules out features from rounded sums. It must never rule out the best one."""

import numpy as np
import pytest
from support.core import trees_of, upper_bounds

from sklearn_silvic import SilvicRegressor


def best_gain(x, bounds, residuals, weights, reg_lambda):
    """Over all thresholds that leave 20 rows on each side, with NaN on either."""
    bins = np.searchsorted(bounds, x)
    sums = [np.bincount(bins, w, len(bounds) + 1) for w in (weights * residuals, weights, None)]
    sums = np.array(sums, float)
    total, present = sums.sum(axis=1, keepdims=True), sums[:, :-1].cumsum(axis=1)
    left = np.hstack([present, present + sums[:, -1:]])
    left = left[:, (left[2] >= 20) & (left[2] <= len(x) - 20)]
    score = lambda side: side[0] ** 2 / (side[1] + reg_lambda)  # noqa: E731
    return (score(left) + score(total - left) - score(total)).max()


def assert_the_root_split_is_the_best(n_rows, n_columns, density, is_weighted, seed):
    rng = np.random.default_rng(seed)
    # Near copies of one column, so that their gains differ by far less than the screen's margin.
    x = rng.normal(size=n_rows).round(1) * (rng.random(n_rows) < density)
    y = np.sin(3 * x + seed) + rng.standard_t(3, n_rows)
    is_missing = rng.random(n_rows) < 0.1 * density
    x[is_missing], y[is_missing] = np.nan, y[is_missing] + (-1) ** seed
    X = x[:, None] * rng.choice([-1, 1], n_columns)
    X[rng.integers(n_rows, size=(9, n_columns)), np.arange(n_columns)] = 0.5
    weights = rng.lognormal(size=n_rows) if is_weighted else np.ones(n_rows)
    model = SilvicRegressor(
        n_estimators=1, num_leaves=2, split_sample=1, gradient_bits=24, reg_lambda=30 * (seed % 3)
    )
    (branch,) = trees_of(model.fit(X, y, weights))[0].branches
    residuals = y - np.average(y, weights=weights)
    gains = [
        best_gain(X[:, j], bounds, residuals, weights, model.reg_lambda)
        for j, bounds in upper_bounds(X).items()
    ]
    assert branch.gain == pytest.approx(max(gains), rel=2e-6)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("density", [0.08, 1])
@pytest.mark.parametrize("seed", range(4))
def test_dense_and_sparse_features_with_missing_values(seed, density, is_weighted):
    assert_the_root_split_is_the_best(20_000, 27, density, is_weighted, seed)


def test_sums_that_need_the_widest_cells():
    assert_the_root_split_is_the_best(2**20 + 9, 5, 1, True, 0)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("most", [3, 32, 100])
@pytest.mark.parametrize("n_levels", [6, 30, 128, 200, 3000])
def test_the_best_set_of_levels_is_among_those_that_are_put_in_order(n_levels, most, has_ties):
    rng = np.random.default_rng(n_levels)
    means = rng.integers(4, size=n_levels) if has_ties else rng.normal(size=n_levels)
    level = np.arange(4 * n_levels) % n_levels
    limits = {"cat_smooth": 1, "cat_l2": 0, "min_data_per_group": 1, "min_child_samples": 1}
    model = SilvicRegressor(
        n_estimators=1, num_leaves=2, max_cat_threshold=most, categorical_features=[0], **limits
    )
    (branch,) = trees_of(model.fit(level[:, None], means[level]))[0].branches
    lengths = np.arange(1, min(most, (n_levels + 1) // 2) + 1)
    gains = [
        4 * ordered.cumsum()[lengths - 1] ** 2 * n_levels / (lengths * (n_levels - lengths))
        for ordered in (np.sort(means - means.mean()), np.sort(means.mean() - means))
    ]
    assert branch.gain == pytest.approx(np.max(gains), rel=1e-5)
