"""The MAPE and gamma losses where targets span orders of magnitude, from noise or from signal."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import gmean
from sklearn.metrics import mean_gamma_deviance

from sklearn_silvic import SilvicRegressor

N = 3000
X = np.random.default_rng(0).normal(size=(N + 20_000, 5))
NOISE = np.random.default_rng(1).normal(size=len(X))
LOSSES = {
    "gamma": mean_gamma_deviance,
    "mape": lambda y, predicted: np.mean(abs(y - predicted) / np.maximum(y, 1)),
}
both_losses = pytest.mark.parametrize("loss", LOSSES)


def over_constant(loss, y, fitted_y=None, n=N):
    fitted_y = y[:n] if fitted_y is None else fitted_y
    own, constant = (
        LOSSES[loss](
            y[N:], SilvicRegressor(objective=loss).fit(rows[:n], fitted_y).predict(rows[N:])
        )
        for rows in (X, 0 * X)
    )
    return own / constant


@both_losses
@pytest.mark.parametrize("spread", [1, 2, 3])
@pytest.mark.parametrize("strength", [0, 0.5, 1.5])
def test_heavy_noise_leaves_a_fit_no_worse_than_a_constant(loss, strength, spread):
    y = np.exp(8 + strength * X[:, 0] + spread * NOISE)
    assert over_constant(loss, y) < (1 if strength > 1 else 1.01)
    assert gmean([over_constant(loss, y, n=n) for n in (100, 200, 300)]) < 1.02


@both_losses
@pytest.mark.parametrize(
    "clean",
    [
        1e6 * np.exp(3 * X[:, 0]),
        np.where(X[:, 0] > -2.1, 1e3, 10),
    ],
    ids=["steep", "few small"],
)
def test_extreme_targets_that_the_features_explain_do_not_stop_the_fit(loss, clean):
    assert over_constant(loss, clean * np.exp(0.1 * NOISE)) < 0.7


def test_mape_treats_negative_targets_alike():
    y = 1e6 * np.exp(X[:N, 0] + X[:N, 1] * X[:N, 2])
    up, down = (SilvicRegressor(objective="mape").fit(X[:N], own).predict(X) for own in (y, -y))
    assert np.median(-down / up) == pytest.approx(1, abs=0.1)


def test_gamma_finds_a_weak_signal_under_heavy_noise_and_keeps_the_mean():
    y = np.exp(0.5 * X[:, 0] + 2 * NOISE)
    assert over_constant("gamma", y) < 0.97
    predicted = SilvicRegressor(objective="gamma").fit(X[:N], y[:N]).predict(X[:N])
    assert np.mean(y[:N] / predicted) == pytest.approx(1, abs=0.02)


def test_gamma_on_many_rows_follows_a_mean_that_only_the_spread_changes():
    y = np.exp(np.where(X[:, 0] > 0, 1.5, 0.5) * NOISE)
    predicted = SilvicRegressor(objective="gamma").fit(X, y).predict(X)
    for side in (X[:, 0] > 0, X[:, 0] <= 0):
        assert predicted[side].mean() == pytest.approx(y[side].mean(), rel=0.1)


@both_losses
def test_a_steep_signal_is_not_taken_for_noise(loss):
    y = np.exp(12 + 1.5 * (X[:, 0] + np.sin(2 * X[:, 1])) + 0.1 * NOISE)
    assert over_constant(loss, y) < 0.3


@pytest.mark.parametrize(
    ("loss", "steepness"), [*product(["gamma"], [1, 1.5, 2]), *product(["mape"], [1, 2, 3])]
)
def test_an_interaction_with_extreme_corners_is_no_worse_than_a_constant(loss, steepness):
    y = 1e6 * np.exp(steepness * (X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * NOISE))
    assert over_constant(loss, y) < 1.02


@pytest.mark.parametrize(("loss", "stray"), [("gamma", 1e6), ("mape", 0)])
def test_a_stray_target_does_not_stop_the_fit(loss, stray):
    y = np.exp(6 + 0.5 * X[:, 0] + 0.1 * NOISE)
    assert over_constant(loss, y, np.r_[stray, y[1:N]]) < 0.4
