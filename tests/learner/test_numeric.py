"""The core's own elementary functions and sums."""

import math

import numpy as np
import pytest

from sklearn_silvic import _core


def test_exp_is_within_two_units_in_the_last_place():
    x = np.random.default_rng(0).uniform(-700, 700, 5000) * np.tile([1, 1e-2, 1e-9, 0], 1250)
    np.testing.assert_array_max_ulp([_core.portable_exp(v) for v in x], np.exp(x), 2)


def test_log_is_within_three_units_in_the_last_place():
    x = np.exp(np.random.default_rng(0).uniform(-700, 700, 5000) * np.tile([1, 1e-3], 2500))
    np.testing.assert_array_max_ulp([_core.portable_log(v) for v in x], np.log(x), 3)


def test_exp_saturates_at_normal_numbers():
    assert 1e-308 < _core.portable_exp(-np.inf) < 1e-307 < 1e307 < _core.portable_exp(1e9) < np.inf


@pytest.mark.usefixtures("eager_threads")
def test_the_mean_does_not_depend_on_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    y = rng.normal(size=20_000) * 10.0 ** rng.integers(-3, 4, 20_000)
    means = {
        _core.Objective("squared_error", rng.permutation(y), n_threads=n_threads)
        .best_constant(1, np.zeros((1, len(y))))
        .intercept[0]
        for n_threads in (1, 2, 5)
    }
    assert len(means) == 1
    assert means.pop() == pytest.approx(math.fsum(y) / len(y), rel=1e-15)
