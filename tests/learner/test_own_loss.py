"""A callable objective: where it starts, how far it steps, and what it warns of."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from support.core import assert_close, model_bytes, raw_scores
from support.data import classes, numerical

from sklearn_silvic import SilvicAutoRegressor, SilvicClassifier, SilvicRegressor

X, Y = numerical(1500)
WEIGHTS = np.random.default_rng(1).lognormal(size=len(Y))


def squared(y, raw):
    return raw - y, np.ones_like(raw)


def absolute(y, raw):
    return np.sign(raw - y), np.ones_like(raw)


def poisson(y, raw):
    return np.exp(raw) - y, np.exp(raw + 0.7)


def gamma(y, raw):
    return 1 - y * np.exp(-raw), y * np.exp(-raw)


def log_loss(y, raw):
    if raw.ndim == 1:
        return expit(raw) - y, expit(raw) * expit(-raw)
    p = softmax(raw, axis=1)
    return p - (y[:, None] == np.arange(3)), 1.5 * p * (1 - p)


@pytest.mark.parametrize("with_offsets", [False, True])
@pytest.mark.parametrize(
    ("function", "name", "y"),
    [
        (squared, "squared_error", Y),
        (squared, "squared_error", 5e4 + Y),
        (squared, "squared_error", np.exp(3 * Y)),
        (poisson, "poisson", np.where(Y > 3, 900.0, Y > 0)),
        (poisson, "poisson", np.exp(Y[:, None] + [-12, 12])),
        (gamma, "gamma", np.exp(2 * Y)),
        (log_loss, "log_loss", Y > 3),
        (log_loss, "log_loss", classes(Y, 3)),
    ],
)
def test_it_grows_the_trees_of_the_loss_that_it_restates(function, name, y, with_offsets):
    kind = SilvicClassifier if name == "log_loss" else SilvicRegressor
    offsets = X[:, 2:] if y.max() == 2 else X[:, 3]
    arguments = {"init_score": offsets if with_offsets else None}
    # That is what "auto" comes to, but "auto" also tempers the built-in gamma loss.
    settings = {"n_estimators": 5, "num_leaves": 6} | {"gamma": {"max_delta_step": 10}}.get(
        name, {}
    )
    own, built_in = (
        kind(objective=objective, **settings).fit(X, y, WEIGHTS, **arguments)
        for objective in (function, name)
    )
    assert_close(raw_scores(own, X), raw_scores(built_in, X), 1e-7)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, -5e4)])
def test_it_starts_from_its_best_constant_whatever_its_hessians(scale, shift):
    model = SilvicRegressor(objective=absolute, n_estimators=1, learning_rate=1e-30)
    model.fit(X[1:], scale * Y[1:] + shift)
    assert (model._model.trees.intercept[0] - shift) / scale == pytest.approx(
        np.median(Y[1:]), abs=1e-6
    )


def test_a_loss_without_a_best_constant_starts_from_zero():
    model = SilvicRegressor(objective=lambda y, raw: (-y, np.ones_like(y)), n_estimators=1)
    assert model.fit(X, 1 + abs(Y))._model.trees.intercept[0] == 0


def test_a_loss_may_be_undefined_away_from_the_fit():
    def on_the_mean_itself(y, raw):
        return 1 - y / np.sqrt(raw) ** 2, 1 / raw

    y, start = np.exp(Y / 4) / 100, np.ones(len(Y))
    model = SilvicRegressor(objective=on_the_mean_itself).fit(X, y, init_score=start)
    assert model._model.trees.intercept[0] + 1 == pytest.approx(y.mean())
    assert np.corrcoef(model.predict(X), y)[0, 1] > 0.9


def test_a_step_in_the_hessian_does_not_bound_the_leaves():
    def costly_shortfall(y, raw):
        factor = np.where(raw < y, 50.0, 1.0)
        return factor * (raw - y), factor

    auto, unbounded = (
        SilvicRegressor(objective=costly_shortfall, n_estimators=9, **own).fit(X, np.exp(3 * Y))
        for own in ({}, {"max_delta_step": 0, "reg_lambda": 0})
    )
    assert model_bytes(auto) == model_bytes(unbounded)


def pseudo_huber(y, raw):
    return (raw - y) / np.hypot(1, raw - y), np.hypot(1, raw - y) ** -3


def fair(y, raw):
    return (raw - y) / (1 + abs(raw - y)), (1 + abs(raw - y)) ** -2


@pytest.mark.parametrize("function", [pseudo_huber, fair])
@pytest.mark.parametrize("y", [Y, 1e3 * Y, 8 * (X[:, 0] > 1.5) + 0.3 * X[:, 4]])
@pytest.mark.parametrize("learning_rate", [0.1, 0.3, 1])
def test_hessians_that_vanish_far_from_the_target_do_not_throw_it_off(function, y, learning_rate):
    model = SilvicRegressor(objective=function, learning_rate=learning_rate)
    assert model.fit(X, y).score(X, y) > 0.8


def log_cosh(y, raw):
    return np.tanh(raw - y), 1 - np.tanh(raw - y) ** 2


@pytest.mark.parametrize("function", [pseudo_huber, fair, log_cosh])
@pytest.mark.parametrize("factor", [100, 1e3, 1e5])
def test_a_start_with_no_target_near_it_does_not_either(function, factor):
    X, y = load_diabetes(return_X_y=True)
    assert SilvicRegressor(objective=function).fit(X, factor * y).score(X, factor * y) > 0.5


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_a_factor_on_the_loss_changes_nothing(weights):
    plain, scaled = (
        SilvicClassifier(objective=function, n_estimators=9).fit(X, Y > 1, weights)
        for function in (log_loss, lambda y, raw: [d / len(y) for d in log_loss(y, raw)])
    )
    assert_close(raw_scores(scaled, X), raw_scores(plain, X), 1e-7)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_best_constant_of_zero_is_found_in_few_calls():
    calls = []
    model = SilvicRegressor(objective=lambda *a: calls.append(1) or absolute(*a), n_estimators=1)
    assert model.fit(X, np.maximum(Y - 1, 0) - (Y < -2))._model.trees.intercept[0] == pytest.approx(
        0
    )
    assert len(calls) < 200


@pytest.mark.parametrize(
    ("function", "y", "settings"),
    [
        (squared, Y, {"learning_rate": 2.5}),
        (
            poisson,
            np.where(Y > 4.5, 900.0, 0),
            {"max_delta_step": 0, "reg_lambda": 0, "learning_rate": 1},
        ),
    ],
)
def test_it_warns_if_it_diverges(function, y, settings):
    with pytest.warns(ConvergenceWarning, match="training loss ended higher"):
        SilvicRegressor(objective=function, n_estimators=3, **settings).fit(X, y)


def test_stopping_on_another_loss_warns():
    model = SilvicRegressor(objective=squared, n_estimators=2)
    with pytest.warns(UserWarning, match='scoring="loss" follows the squared error'):
        model.fit(X, Y, X_val=X, y_val=Y)
    with pytest.warns(UserWarning, match="or a classifier's log loss"):
        SilvicClassifier(objective=log_loss, n_estimators=2, early_stopping=True).fit(X, Y > 0)
    with pytest.warns(UserWarning, match="Give the estimator a `scoring`") as caught:
        SilvicAutoRegressor(objective=squared).fit(X[:300], Y[:300])
    assert len(caught) == 1
    model.set_params(scoring="r2").fit(X, Y, X_val=X, y_val=Y)
    model.set_params(scoring="loss", early_stopping=False).fit(X, Y, X_val=X, y_val=Y)
    assert_close(-2 * model.best_score_, np.mean((model.predict(X) - Y) ** 2))


def test_it_cannot_change_the_fit_through_its_arguments():
    def careless(y, raw):
        raw -= y
        y[:] = 1
        return raw, y

    fits = [SilvicRegressor(objective=f, n_estimators=3).fit(X, Y) for f in (careless, squared)]
    assert model_bytes(fits[0]) == model_bytes(fits[1])
