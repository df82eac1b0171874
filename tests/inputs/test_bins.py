"""Bin thresholds and the layout of features."""

import lightgbm
import numpy as np
import pytest
from scipy import sparse
from support.core import make_dataset, upper_bounds
from support.data import every_storage

from sklearn_silvic import SilvicRegressor, _core

ZERO = float(np.float32(1e-35))
COLUMNS = {
    "normal": lambda rng: rng.normal(size=5000),
    "positive": lambda rng: rng.lognormal(size=3000),
    "negative": lambda rng: -rng.lognormal(size=3000),
    "few values": lambda rng: rng.integers(-8, 20, 500).astype(float),
    "few rows": lambda rng: rng.normal(size=200),
    "heavy values": lambda rng: np.round(rng.standard_cauchy(8000) * 3, 1),
    "mostly zero": lambda rng: rng.normal(size=6000) * (rng.random(6000) < 0.2),
    "with NaN": lambda rng: np.where(rng.random(4000) < 0.2, np.nan, rng.normal(size=4000)),
}


def lightgbm_thresholds(x, settings):
    """Grow one tree towards the values' ranks, until it has used every boundary."""
    ranks = np.unique(x, return_inverse=True)[1]
    params = {"num_leaves": 1000, "min_data_in_leaf": 1, "verbose": -1, **settings}
    booster = lightgbm.train(params, lightgbm.Dataset(x[:, None], ranks), 1)
    thresholds = np.unique(booster.trees_to_dataframe().threshold.dropna())
    return thresholds[thresholds < 1e299]


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize(("max_bin", "min_data_in_bin"), [(255, 3), (16, 1), (63, 40), (700, 2)])
def test_thresholds_equal_lightgbms(kind, max_bin, min_data_in_bin):
    x = COLUMNS[kind](np.random.default_rng(0))
    settings = {"max_bin": max_bin, "min_data_in_bin": min_data_in_bin}
    ours, theirs = upper_bounds(x[:, None], **settings)[0][:-1], lightgbm_thresholds(x, settings)
    np.testing.assert_array_equal(ours[abs(ours) > 1e-30], theirs[abs(theirs) > 1e-30])
    # Its tree needs only one bound of an empty zero bin. It reads a value on the lower bound as
    # zero, so ours is the next one down.
    assert {np.nextafter(t, -1) if t < 0 else t for t in theirs[abs(theirs) == ZERO]} <= set(ours)
    assert len(ours) > 2


def test_tiny_values_stay_out_of_the_zero_bin():
    x = np.repeat([-1e-49, 0, 1e-49], 5)
    assert len(set(np.searchsorted(upper_bounds(x[:, None])[0], x))) == 3


def test_columns_that_no_split_can_use_have_no_bins():
    columns = [np.zeros(10), np.full(10, 7), np.full(10, np.nan), np.tile([7, np.nan], 5)]
    assert list(upper_bounds(np.column_stack(columns))) == [3]


def test_dense_groups_are_contiguous_and_hold_at_most_8192_bins():
    X = np.random.default_rng(0).normal(size=(2000, 70))
    features = _core.describe_features(make_dataset(X))
    sizes = np.array([feature["n_bins"] for feature in features])
    groups = [feature["group"] for feature in features]
    assert [feature["offset"] for feature in features] == list(np.cumsum(sizes) - sizes)
    assert groups == sorted(groups)
    assert np.bincount(groups, sizes).max() in range(8192 - 255, 8193)


def test_storage_follows_density_and_the_number_of_levels():
    X, _, categorical = every_storage(4000)
    storage = [f["storage"] for f in _core.describe_features(make_dataset(X, categorical))]
    assert storage == ["dense"] * 5 + ["wide"] + ["sparse"] * 30


def test_a_column_with_too_few_values_for_a_leaf_gets_no_bins():
    X = np.zeros((500, 3))
    X[:19, 0], X[:20, 1], X[:10, 2], X[10:20, 2] = 1, 1, -1, np.nan
    assert list(upper_bounds(X, min_child_samples=20, subsample_for_bin=400)) == [1, 2]


@pytest.mark.parametrize("sign", [1, -1])
def test_auto_bins_get_narrower_towards_both_ends(sign):
    x = np.sort(sign * np.random.default_rng(0).lognormal(size=100_000))
    counts = np.diff(np.searchsorted(x, upper_bounds(x[:, None])[0]), prepend=0)
    counts = counts[counts > 0]
    assert 250 < len(counts) <= 255
    assert max(counts[0], counts[-1]) < 10
    assert counts.max() < 1.7 * 100_000 / 255


@pytest.mark.parametrize("decimals", [0, 1, 2])
def test_rounding_to_float32_takes_no_value_across_an_auto_bound(decimals):
    seen = np.random.default_rng(0).normal(500, 200, 300).round(decimals)
    bounds = np.array(upper_bounds(seen[:, None])[0])
    values = np.r_[np.arange(-200_000, 2_000_000) / 1000, bounds, np.nextafter(bounds, np.inf)]
    values = values[abs(values) > 1e-30]
    rounded = values.astype(np.float32).astype(float)
    np.testing.assert_array_equal(bounds.searchsorted(values), bounds.searchsorted(rounded))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_number_of_bins_can_exceed_a_byte(form):
    x = np.r_[np.nan, np.arange(-1000.0, 2000)][:, None].repeat(2, axis=0)
    y = np.nan_to_num(x[:, 0], nan=9999) > 1234
    model = SilvicRegressor(max_bin=65_535, min_data_in_bin=1, n_estimators=1, learning_rate=1)
    np.testing.assert_allclose(model.fit(form(x), y).predict(x), y, atol=1e-9)
    assert len(upper_bounds(np.arange(1.0, 2e5)[:, None], max_bin=65_535)[0]) > 60_000
