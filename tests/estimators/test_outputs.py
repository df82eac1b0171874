"""Several targets, and several quantiles."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import mean_pinball_loss
from support.core import assert_close, model_bytes
from support.data import numerical

from sklearn_silvic import SilvicRegressor, load_model

X, Y = numerical(1500)
TARGETS = np.exp(np.column_stack([Y, X[:, 3], -Y]) / 4)
QUANTILES = [0.05, 0.45, 0.5, 0.95]
WEIGHTS = np.ceil(np.random.default_rng(0).lognormal(size=len(Y)))


@pytest.fixture(scope="module")
def intervals():
    return SilvicRegressor(objective="quantile", quantile=QUANTILES, n_estimators=40).fit(X, Y)


@pytest.mark.parametrize("objective", ["squared_error", "huber", "gamma"])
def test_each_target_is_fitted_as_if_alone(objective):
    model = SilvicRegressor(objective=objective, n_estimators=5, num_leaves=6)
    alone = np.column_stack([clone(model).fit(X, y, WEIGHTS).predict(X) for y in TARGETS.T])
    assert_close(model.fit(X, TARGETS, WEIGHTS).predict(X), alone, 1e-9)
    np.testing.assert_array_equal(model.select_output(2).predict(X), model.predict(X)[:, 2])
    assert model.predict_contributions(X[:4]).shape == (4, 3, 6)


def test_several_targets_stop_on_their_mean_loss():
    model = SilvicRegressor(learning_rate=0.7, n_iter_no_change=3)
    model.fit(X[:999], TARGETS[:999], X_val=X[999:], y_val=TARGETS[999:])
    assert model.n_iter_ < 100
    assert_close(-model.best_score_, np.mean((model.predict(X[999:]) - TARGETS[999:]) ** 2) / 2)
    with pytest.raises(ValueError, match="3 outputs with 1"):
        model.set_params(warm_start=True).fit(X, Y)


def test_quantiles_never_cross_although_their_scores_do(intervals):
    raw = intervals.predict(X, raw_score=True)
    assert (np.diff(raw) < 0).any()
    np.testing.assert_array_equal(intervals.predict(X), np.sort(raw))
    assert all((np.diff(stage) >= 0).all() for stage in intervals.staged_predict(X))
    assert_close(intervals.predict_contributions(X).sum(axis=2), raw, 1e-9)
    assert_close((Y[:, None] <= raw).mean(axis=0), QUANTILES, 0.025)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(intervals)).predict(X), np.sort(raw))


def test_a_list_of_one_quantile_gives_one_column():
    model = SilvicRegressor(objective="quantile", quantile=[0.3], n_estimators=2).fit(X, Y)
    assert model.predict(X).shape == (len(X), 1)


def pinball(predictions, y, weights=None):
    pairs = zip(predictions.T, QUANTILES, strict=True)
    return np.mean([mean_pinball_loss(y, p, alpha=q, sample_weight=weights) for p, q in pairs])


def test_score_and_early_stopping_use_the_mean_pinball_loss(intervals):
    constants = np.quantile(Y.repeat(WEIGHTS.astype(int)), QUANTILES, method="inverted_cdf")
    null = pinball(np.tile(constants, (len(Y), 1)), Y, WEIGHTS)
    assert_close(
        intervals.score(X, Y, WEIGHTS), 1 - pinball(intervals.predict(X), Y, WEIGHTS) / null
    )
    stopped = clone(intervals).fit(X[:999], Y[:999], X_val=X[999:], y_val=Y[999:])
    assert_close(-stopped.best_score_, pinball(stopped.predict(X[999:]), Y[999:]))


def test_a_selected_quantile_is_an_ordinary_model_that_exports(intervals):
    with pytest.raises(ValueError, match="select_output"):
        intervals.model_to_string()
    upper = intervals.select_output(3)
    assert upper.quantile == 0.95
    assert_close(upper.to_lightgbm().predict(X), intervals.predict(X, raw_score=True)[:, 3])
    before = model_bytes(intervals)
    assert upper.set_params(warm_start=True, n_estimators=41).fit(X, Y).n_iter_ == 41
    assert (model_bytes(intervals), intervals.quantile) == (before, QUANTILES)


def test_several_targets_export_unless_they_have_a_link(tmp_path):
    model = SilvicRegressor(objective="l1", n_estimators=3).fit(X, TARGETS)
    assert_close(model.to_lightgbm().predict(X), model.predict(X))
    model.save_model(tmp_path / "model.txt")
    loaded = load_model(tmp_path / "model.txt")
    assert_close(loaded.predict(X), model.predict(X))
    assert loaded.get_params() == model.get_params()
    with pytest.raises(ValueError, match="select_output"):
        model.set_params(objective="gamma").fit(X, TARGETS).model_to_string()


@pytest.mark.parametrize("later", [0.5, [0.4, 0.6]])
def test_a_fitted_model_keeps_its_quantiles_when_the_parameter_changes(later):
    X, y = numerical(300)
    model = SilvicRegressor(objective="quantile", quantile=[0.1, 0.9], n_estimators=5).fit(X, y)
    before = model.score(X, y)
    assert model.set_params(quantile=later).score(X, y) == before
    assert model.select_output(1).quantile == 0.9
