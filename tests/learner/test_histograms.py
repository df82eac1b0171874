"""The back end's histograms and partitions, against NumPy."""

import numpy as np
import pytest
from support.core import make_dataset
from support.data import every_storage

from sklearn_silvic import _core

NO_HESSIANS = np.empty(0, np.uint32)


def naive_bins(x, feature):
    bounds = feature["upper_bounds"]
    # Every level is frequent in these tests, so code c has bin c + 1.
    return np.searchsorted(bounds, x) if len(bounds) else x.astype(int) + 1


def naive_histogram(bins, n_bins, values):
    sums = np.zeros((n_bins, 3), np.int64)
    np.add.at(sums, bins, values)
    return sums.cumsum(axis=0)


def few_bins(n_rows):
    """A panel of features with many bins, then others that can share bytes."""
    rng = np.random.default_rng(0)
    few = rng.integers(
        [2, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 9, 12, 16, 16, 17, 30, 50], size=(n_rows, 18)
    )
    return np.c_[few, rng.normal(size=(n_rows, 11))], None, [5, 12]


@pytest.mark.usefixtures("eager_threads", "isa")
@pytest.mark.parametrize("make", [every_storage, few_bins])
@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("unit_hessian", [False, True])
@pytest.mark.parametrize("bits", [2, 12, 17, 24])
def test_histograms_and_leaves_equal_the_naive_ones(bits, unit_hessian, sampled, n_threads, make):
    rng = np.random.default_rng(bits)
    n = 9000
    X, _, categorical = make(n)
    dataset = make_dataset(X, categorical, n_threads=n_threads)
    features = _core.describe_features(dataset)
    bins = [naive_bins(X[:, f["source"]], f) for f in features]
    g = rng.integers(1 - 2 ** (bits - 1), 2 ** (bits - 1), n, dtype=np.int32)
    h = np.ones(n, np.uint32) if unit_hessian else rng.integers(2**bits, size=n, dtype=np.uint32)
    values = np.column_stack([g, h, np.ones(n, int)])
    in_bag = rng.random(n) < (0.6 if sampled else 1)
    used = [j for j in range(len(features)) if not sampled or j % 3 != 1]
    splits = [
        (leaf, j, rng.integers(2, size=features[j]["n_bins"]).tolist())
        for leaf, j in [(0, 0), (1, 5), (0, 10), (2, 4), (2, 1), (3, 11)]
    ]

    histograms, found_leaves = _core.trace_backend(
        dataset, g, NO_HESSIANS if unit_hessian else h, bits, used, in_bag, splits, n_threads
    )

    leaves = np.zeros(n, int)
    nodes = [in_bag]
    for new, (leaf, j, goes_left) in enumerate(splits, 1):
        leaves[(leaves == leaf) & (np.array(goes_left)[bins[j]] == 0)] = new
        nodes += [in_bag & (leaves == leaf), in_bag & (leaves == new)]
    np.testing.assert_array_equal(found_leaves, leaves)
    for histogram, rows in zip(histograms, nodes, strict=True):
        for j in used:
            offset, n_bins = features[j]["offset"], features[j]["n_bins"]
            expected = naive_histogram(bins[j][rows], n_bins, values[rows])
            assert np.array_equal(histogram[offset : offset + n_bins], expected)


@pytest.fixture(scope="module")
def crowded():
    """More rows in one bin than any packed field is meant to hold."""
    X = np.ones((2**21 + 9, 1), np.float32)
    X[:3] = 2
    return len(X), make_dataset(X, subsample_for_bin=len(X))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("unit_hessian", [False, True])
@pytest.mark.parametrize("bits", [2, 6, 12, 15, 16, 23, 24])
def test_no_sum_overflows_with_the_rows_in_one_bin_at_the_extremes(
    crowded, bits, unit_hessian, sign
):
    n, dataset = crowded
    g, h = sign * (2 ** (bits - 1) - 1), 1 if unit_hessian else 2**bits - 1
    hessians = NO_HESSIANS if unit_hessian else np.full(n, h, np.uint32)
    (histogram,), _ = _core.trace_backend(
        dataset, np.full(n, g, np.int32), hessians, bits, [0], np.ones(n, bool), [], 1
    )
    np.testing.assert_array_equal(histogram, np.outer([0, n - 3, n], [g, h, 1]))
