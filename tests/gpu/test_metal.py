"""What is Metal's own: its limits, and how much work the host gives it at a time."""

import platform

import numpy as np
import pytest
from support.core import make_dataset, trees_of
from support.data import every_storage, numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor, _core

SMALL = {"n_estimators": 2, "num_leaves": 6}


@pytest.fixture
def device():
    return "metal"


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("unit_hessian", [False, True])
@pytest.mark.parametrize("bits", [2, 12, 13, 24])
@pytest.mark.usefixtures("gpu")
def test_no_sum_overflows_in_one_bin_at_the_extremes(options, bits, unit_hessian, sign):
    options.wanted_blocks = 1
    n = 2 * 8191 + 9
    X = np.ones((n, 1))
    X[-3:] = 2
    g, h = sign * (2 ** (bits - 1) - 1), 1 if unit_hessian else 2**bits - 1
    gradients, hessians = np.full(n, g, np.int32), np.full(0 if unit_hessian else n, h, np.uint32)
    (histogram,), _ = _core.trace_backend(
        make_dataset(X), gradients, hessians, bits, [0], np.ones(n, bool), [], 1, options
    )
    np.testing.assert_array_equal(histogram, np.outer([0, n - 3, n], [g, h, 1]))


@pytest.mark.usefixtures("eager_threads")
def test_rows_in_several_slices_and_shelves(same_model, options):
    options.shelf_bytes = 4000
    X, y, categorical = every_storage(2000)
    model = SilvicRegressor(n_estimators=3, subsample=0.8, categorical_features=categorical)
    same_model(model.set_params(n_jobs=3), X, y)


def test_small_children_go_to_the_cpu_over_the_same_rows(same_model, gpu, options):
    X, y = numerical(3000)
    options.cpu_cutoff = X.size // 2
    same_model(SilvicRegressor(n_estimators=1, n_jobs=1), X, y, kernels=["add_blocks"])
    # Only the smaller child is built, so even the root's split is too little work.
    assert gpu is None or (gpu.count("wait"), gpu.count("partition_rows")) == (1, 0)


@pytest.mark.parametrize(
    "limits",
    [
        {"max_threads": 1024},
        {"max_threads": 7},
        {"threadgroup_memory": 16384},
        {"threadgroup_memory": 2060},
        {"max_buffer": 420_000},
        {"device": "not the default"},
        {"unified_memory": 0},
    ],
    ids=str,
)
@pytest.mark.usefixtures("stand_in")
def test_other_devices(same_model, configure, limits):
    configure(**limits)
    X, y = numerical(13_000 if "max_buffer" in limits else 1500, 33)
    same_model(SilvicRegressor(n_estimators=1, num_leaves=3), X, y)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only Intel Macs do this")
@pytest.mark.usefixtures("stand_in")
def test_a_pipeline_that_offers_more_threads_than_its_device(same_model, configure):
    configure(pipeline_threads=1024)
    same_model(SilvicRegressor(**SMALL), *numerical(500))


@pytest.mark.usefixtures("stand_in")
def test_shader_validation_that_doubles_threadgroup_memory(same_model, configure, monkeypatch):
    configure(memory_factor=2)
    monkeypatch.setenv("MTL_SHADER_VALIDATION", "1")
    same_model(SilvicRegressor(**SMALL), *numerical(1500, 33))


@pytest.mark.usefixtures("eager_threads")
def test_dispatches_do_not_grow_with_slices_shelves_or_groups(same_model, stand_in, options):
    X, y = numerical(1500, 100)
    options.shelf_bytes = X.size // 5
    same_model(SilvicClassifier(**SMALL, n_jobs=4), X, y > 0)
    # One for a root, and three for a batch of splits.
    assert stand_in.count("dispatch") <= 3 * stand_in.count("wait") - 2 * SMALL["n_estimators"]


def test_a_long_job_takes_several_command_buffers_but_one_wait(same_model, stand_in, options):
    X, y = numerical(5000, 8)
    options.updates_per_command = X.size // 4
    fitted = same_model(SilvicRegressor(n_estimators=1, num_leaves=3), X, y)
    assert stand_in.count("wait") <= len(trees_of(fitted)[0].leaves)
    assert stand_in.count("command buffer") >= stand_in.count("wait") + 3


def test_a_value_takes_two_atomic_adds_at_12_bits(same_model, stand_in, options):
    options.wanted_blocks = 1
    X, y = numerical(8000, 4)
    model = SilvicClassifier(n_estimators=1, num_leaves=2, gradient_bits=12, max_bin=15)
    same_model(model, X, y > 0, kernels=["add_blocks"])
    assert 1.9 < stand_in.count("atomic add in add_blocks") / X.size < 2.02
