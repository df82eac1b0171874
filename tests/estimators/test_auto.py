"""The estimators that choose their own settings."""

import pickle

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.metrics import log_loss
from support.core import model_bytes
from support.data import classes, mixed_frame, numerical

from sklearn_silvic import (
    SilvicAutoClassifier,
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRegressor,
)


def test_the_result_is_an_ordinary_model_of_all_rows_on_any_threads():
    X, y = mixed_frame(700)
    passed = {"objective": "huber", "monotone_constraints": {"age": 1}, "random_state": 2**32 - 1}
    auto = SilvicAutoRegressor(n_jobs=1, **passed).fit(X, y)
    by_hand = SilvicRegressor(**passed, **auto.best_params_).fit(X, y)
    again = SilvicAutoRegressor(n_jobs=3, **passed).fit(X, y).best_estimator_
    assert model_bytes(auto.best_estimator_) == model_bytes(by_hand) == model_bytes(again)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(auto)).predict(X), by_hand.predict(X))
    assert list(auto.feature_names_in_) == list(X)


def test_rows_too_few_to_validate_get_the_defaults():
    X, y = numerical(400)
    weights = np.arange(400) < 199
    auto = SilvicAutoRegressor().fit(X, y, weights)
    assert auto.best_params_ == {}
    assert model_bytes(auto.best_estimator_) == model_bytes(SilvicRegressor().fit(X, y, weights))


def test_settings_follow_the_amount_of_noise():
    X, y = numerical(12_000)
    noise = np.random.default_rng(1).normal(size=len(y))
    clear, noisy = (SilvicAutoRegressor().fit(X, y + k * noise).best_params_ for k in (0, 30))
    distances = [params["n_estimators"] * params["learning_rate"] for params in (clear, noisy)]
    assert distances[0] > 3 * distances[1]


def test_it_beats_the_defaults_where_those_overfit():
    X, y = numerical(6000)
    labels = np.array(["a", "b", "c"])[classes(y + np.random.default_rng(1).normal(size=6000), 3)]
    auto, default = (
        log_loss(labels[999:], model.fit(X[:999], labels[:999]).predict_proba(X[999:]))
        for model in (SilvicAutoClassifier(), SilvicClassifier())
    )
    assert auto < 0.9 * default


def test_the_search_follows_the_class_weights():
    X, signal = numerical(3000)
    y = signal + np.random.default_rng(1).normal(size=3000) > 3
    by_class = SilvicAutoClassifier(class_weight={True: 32}).fit(X, y)
    assert model_bytes(by_class) == model_bytes(SilvicAutoClassifier().fit(X, y, 1 + 31 * y))
    assert not SilvicAutoClassifier(class_weight={True: 0}).fit(X[:300], y[:300]).predict(X).any()


def test_a_failed_refit_leaves_the_fitted_model():
    X, y = numerical(100)
    auto = SilvicAutoRegressor().fit(X, y)
    before = auto.predict(X)
    with pytest.raises(ValueError, match="y contains NaN"):
        auto.fit(X[:, :2], y * np.nan)
    np.testing.assert_array_equal(auto.predict(X), before)


@pytest.mark.parametrize("n_columns", [2, 3])
def test_columns_that_only_act_together_are_not_sampled_apart(n_columns):
    X = np.random.default_rng(0).uniform(-1, 1, (4000, n_columns))
    y = X.prod(axis=1)
    auto, default = (
        model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for model in (SilvicAutoRegressor(), SilvicRegressor())
    )
    assert auto > default - 0.01


@pytest.mark.parametrize(
    ("model", "y_unit", "weight"),
    [
        (SilvicAutoRegressor(), 1, 1e-5),
        (SilvicAutoClassifier(), 1, 1e-5),
        (SilvicAutoRegressor(objective="poisson"), 1e-6, 1),
    ],
)
def test_the_units_of_weights_and_rates_do_not_matter(model, y_unit, weight):
    X, y = numerical(3000)
    y = y > 0 if is_classifier(model) else np.exp(y / 4)
    plain, scaled = (
        model.fit(X[:1000], y[:1000] * unit, np.full(1000, w)).score(X[1000:], y[1000:] * unit)
        for unit, w in ((1, 1), (y_unit, weight))
    )
    assert scaled == pytest.approx(plain, abs=0.02)


def test_the_units_of_class_weights_do_not_matter():
    X, y = numerical(3000)
    plain, scaled = (
        SilvicAutoClassifier(class_weight={False: w, True: w}).fit(X[:1000], y[:1000] > 0)
        for w in (1, 1e-5)
    )
    losses = [log_loss(y[1000:] > 0, model.predict_proba(X[1000:])) for model in (plain, scaled)]
    assert losses[1] == pytest.approx(losses[0], rel=0.05)
