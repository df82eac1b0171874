"""The GPU's models and sums are the CPU's, byte for byte. These run on a real GPU too."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from sklearn.base import clone
from support.core import make_dataset, model_bytes, trees_of
from support.data import (
    REGRESSION_LOSSES,
    classes,
    every_storage,
    in_range,
    mixed_frame,
    numerical,
    queries,
)
from support.drawn_fits import drawn_fits

from sklearn_silvic import SilvicClassifier, SilvicRanker, SilvicRegressor, _core

KERNELS = ["add_blocks", "reduce_blocks", "partition_rows", "copy_rows"]
BLOCK_ROWS = 8191
SMALL = {"n_estimators": 2, "num_leaves": 6}


def squared(y, raw):
    return raw - y, np.ones_like(y)


def assert_same_model(gpu, model, *data, **metadata):
    on_cpu = clone(model).set_params(device="cpu").fit(*data, **metadata)
    on_gpu = clone(model).set_params(device="metal").fit(*data, **metadata)
    assert (on_cpu.device_, on_gpu.device_) == ("cpu", "metal")
    assert model_bytes(on_gpu) == model_bytes(on_cpu)
    assert gpu is None or all(gpu.count(kernel) > 0 for kernel in KERNELS)
    return on_gpu


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"subsample": 0.6},
        {"colsample_bytree": 0.5, "colsample_bynode": 0.7},
        {"extra_trees": True},
        {"path_smooth": 20},
    ],
    ids=str,
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_losses_and_options_on_nan_levels_and_sparse_columns(gpu, n_classes, weighted, settings):
    X, y, categorical = every_storage(2000)
    weights = np.random.default_rng(0).lognormal(size=len(y)) if weighted else None
    kind = SilvicClassifier if n_classes else SilvicRegressor
    model = kind(n_estimators=2, num_leaves=12, categorical_features=categorical, **settings)
    assert_same_model(gpu, model, X, classes(y, n_classes) if n_classes else y, weights)


@pytest.mark.parametrize("bits", range(2, 25))
def test_every_precision(gpu, bits):
    X, y = numerical(400)
    assert_same_model(gpu, SilvicRegressor(**SMALL, gradient_bits=bits), X, y)
    assert_same_model(gpu, SilvicClassifier(**SMALL, gradient_bits=bits), X, y > 0)


@given(drawn_fits())
def test_drawn_fits(gpu, drawn):
    assert model_bytes(drawn.run(device="metal")) == model_bytes(drawn.run(device="cpu"))


@pytest.mark.parametrize("loss", [*REGRESSION_LOSSES, {"objective": squared}], ids=range(9))
def test_every_regression_loss_under_constraints(gpu, loss):
    X, y = numerical(600)
    model = SilvicRegressor(**SMALL, **loss, monotone_constraints={0: 1}, subsample=0.9)
    assert_same_model(gpu, model, X, in_range(y, loss))


def test_ranking(gpu):
    X, y, qid = queries(40)
    assert_same_model(gpu, SilvicRanker(**SMALL), X, y, qid=qid)


def test_several_groups_of_which_one_is_full(gpu):
    X, y = numerical(3000, 110)
    X[:, 32] = np.arange(3000) % 32
    X[:, 33:45] = X[:, 33:45].round()
    X[:, 45:] = X[:, 45:] > 0
    features = _core.describe_features(make_dataset(X))
    bins = np.bincount([f["group"] for f in features], [f["n_bins"] for f in features])
    assert (len(bins), bins[0]) == (3, 8192)
    assert_same_model(gpu, SilvicRegressor(**SMALL), X, y + X[:, 32] / 9 + X[:, 40] + X[:, -1])


@pytest.mark.parametrize("excess", [-1, 0, 1])
@pytest.mark.parametrize("limit", [16 * 32, 16 * 256, BLOCK_ROWS, 2 * BLOCK_ROWS])
def test_row_counts_around_each_block_limit(gpu, limit, excess):
    X, y = numerical(limit + excess, 3)
    assert_same_model(gpu, SilvicClassifier(n_estimators=1, num_leaves=4), X, y > 0)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("unit_hessian", [False, True])
@pytest.mark.parametrize("bits", [2, 6, 7, 19, 20, 24])
def test_no_sum_overflows_in_one_bin_at_the_extremes(gpu, options, bits, unit_hessian, sign):
    n = 2 * BLOCK_ROWS + 9
    X = np.ones((n, 1))
    X[-3:] = 2
    g, h = sign * (2 ** (bits - 1) - 1), 1 if unit_hessian else 2**bits - 1
    gradients, hessians = np.full(n, g, np.int32), np.full(0 if unit_hessian else n, h, np.uint32)
    (histogram,), _ = _core.trace_backend(
        make_dataset(X), gradients, hessians, bits, [0], np.ones(n, bool), [], 1, options
    )
    np.testing.assert_array_equal(histogram, np.outer([0, n - 3, n], [g, h, 1]))


@pytest.mark.parametrize("bits", [6, 24])
def test_a_fit_whose_blocks_each_fill_one_bin_at_the_extreme_gradient(gpu, bits):
    y = np.repeat([1.0, -1.0], BLOCK_ROWS + 1)
    model = SilvicRegressor(n_estimators=1, gradient_bits=bits)
    assert_same_model(gpu, model, y[:, None], y)


@pytest.mark.usefixtures("eager_threads")
def test_rows_in_several_slices(gpu, options):
    options.slice_rows = 700
    X, y, categorical = every_storage(2000)
    model = SilvicRegressor(n_estimators=3, subsample=0.8, categorical_features=categorical)
    assert_same_model(gpu, model.set_params(n_jobs=3), X, y)


def test_small_leaves_go_to_the_cpu_over_the_same_rows(gpu, options):
    options.cpu_cutoff = 5 * 1000
    fitted = assert_same_model(gpu, SilvicRegressor(n_estimators=2), *numerical(3000))
    n_splits = sum(len(tree.branches) for tree in trees_of(fitted))
    assert gpu is None or gpu.count("partition_rows") < n_splits / 3


def test_a_model_from_the_gpu_loads_and_predicts_without_one(gpu, options):
    X, y = mixed_frame(1000)
    fitted = assert_same_model(gpu, SilvicRegressor(**SMALL, early_stopping=True), X, y)
    options.stand_in = "no such library"
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))


def test_at_most_one_wait_a_split_and_one_a_root(stand_in, options):
    options.slice_rows = 500
    X, y = numerical(1500, 40)
    fitted = assert_same_model(stand_in, SilvicClassifier(**SMALL), X, y > 0)
    assert stand_in.count("waitUntilCompleted") <= sum(len(t.leaves) for t in trees_of(fitted))


@pytest.mark.parametrize(
    "limits",
    [
        {"max_threads": 1024},
        {"max_threads": 7},
        {"threadgroup_memory": 16384},
        {"threadgroup_memory": 1030},
        {"max_buffer": 400_000},
        {"device": "not the default"},
    ],
    ids=str,
)
def test_other_devices(stand_in, configure, limits):
    configure(**limits)
    X, y = numerical(13_000 if "max_buffer" in limits else 1500, 33)
    assert_same_model(stand_in, SilvicRegressor(n_estimators=1, num_leaves=3), X, y)


def test_shader_validation_that_doubles_threadgroup_memory(stand_in, configure, monkeypatch):
    configure(memory_factor=2)
    monkeypatch.setenv("MTL_SHADER_VALIDATION", "1")
    assert_same_model(stand_in, SilvicRegressor(**SMALL), *numerical(1500, 33))
