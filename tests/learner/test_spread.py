"""The normal loss, and callable losses that declare a shape like it."""

import pickle

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.model_selection import TimeSeriesSplit
from support.core import model_bytes

from sklearn_silvic import SilvicAutoRegressor, SilvicRegressor, _core

MEANS = {
    "none": lambda X: 0 * X[:, 0],
    "weak": lambda X: X[:, 0] + X[:, 1] / 2,
    "strong": lambda X: 10 * (X[:, 0] + np.abs(X[:, 1])),
}


def draw(n, mean="weak", seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    return X, MEANS[mean](X) + np.exp(X[:, 2] / 2) * rng.normal(size=n)


X, Y = draw(800)


def normal(**parameters):
    return SilvicRegressor(objective="normal", **{"n_estimators": 10} | parameters)


def coverage(model, X, y):
    means, deviations = model.predict(X, return_std=True)
    return np.mean(np.abs(y - means) < norm.ppf(0.95) * deviations)


def test_the_loss_and_its_gradients():
    scores, objective = X[:, :2].T.copy(), _core.Objective("normal", Y)

    def at(shifts):
        return -norm.logpdf(Y, scores[0] + shifts[0], np.exp(scores[1] + shifts[1]))

    assert objective.mean_loss(scores) == pytest.approx(at([0, 0]).mean())
    slopes = [(at(own) - at(-own)) / 2e-5 for own in 1e-5 * np.eye(2)]
    np.testing.assert_allclose(objective.derivatives(scores)[0], slopes, 1e-6, 1e-6)


@pytest.mark.parametrize("n", [500, 4000])
@pytest.mark.parametrize("mean", MEANS)
def test_default_intervals_hold_new_rows(mean, n):
    model = SilvicRegressor(objective="normal").fit(*draw(n, mean))
    assert 0.86 < coverage(model, *draw(5000, mean, seed=1)) < 0.93


def test_the_deviation_follows_the_noise():
    model = SilvicRegressor(objective="normal", early_stopping=True).fit(*draw(4000))
    means, deviations = model.predict(X, return_std=True)
    assert np.median(np.abs(np.log(deviations) - X[:, 2] / 2)) < 0.15
    np.testing.assert_array_equal(model.predict(X), means)
    np.testing.assert_allclose(model.predict_contributions(X).sum(axis=1), means, atol=1e-12)


@pytest.mark.parametrize("factor", [1e-40, 1000.0, 1e40])
def test_the_units_do_not_matter(factor):
    means, deviations = normal().fit(X, factor * (Y + 5)).predict(X, return_std=True)
    expected = normal().fit(X, Y).predict(X, return_std=True)
    np.testing.assert_allclose([means / factor - 5, deviations / factor], expected, 1e-6, 1e-6)


@pytest.mark.parametrize(
    "y", [0 * Y, 0 * Y + 0.1, 1.0 * (X[:, 0] > 0)], ids=["0", "constant", "step"]
)
def test_rows_without_noise(y):
    means, deviations = normal(n_estimators=300).fit(X, y).predict(X, return_std=True)
    assert np.median(np.abs(means - y)) < 1e-3
    assert 0 < np.median(deviations) < 0.05


def test_threads_warm_starts_and_pickles_give_one_model():
    whole = normal(n_jobs=1).fit(X, Y)
    model = normal(n_jobs=2, n_estimators=4, warm_start=True).fit(X, Y)
    model = pickle.loads(pickle.dumps(model.set_params(n_estimators=10).fit(X, Y)))
    assert model_bytes(model) == model_bytes(whole)
    np.testing.assert_array_equal(*(own.predict(X, return_std=True) for own in (model, whole)))


def test_offsets_and_constraints_apply_to_the_mean_alone():
    settings = {"monotone_constraints": {2: -1}}
    shifted = normal(**settings).fit(X, Y + X[:, 5], init_score=X[:, 5])
    means, deviations = shifted.predict(X, return_std=True, init_score=X[:, 5])
    expected = normal(**settings).fit(X, Y).predict(X, return_std=True)
    np.testing.assert_allclose([means - X[:, 5], deviations], expected, 1e-6, 1e-6)
    assert np.corrcoef(deviations, X[:, 2])[0, 1] > 0.3


@pytest.mark.parametrize("effort", ["normal", "high"])
def test_the_search_takes_it(effort):
    auto = SilvicAutoRegressor(objective="normal", effort=effort, cv=2).fit(*draw(500))
    assert 0.86 < coverage(auto, *draw(5000, seed=1)) < 0.94


def test_what_is_refused():
    for call, message in [
        (lambda: SilvicRegressor().fit(X, Y).predict(X, return_std=True), 'objective="normal"'),
        (lambda: normal().fit(X, np.c_[Y, Y]), "takes 1 column of y, not 2"),
        (lambda: normal(multi_strategy="multi_output_tree").fit(X, Y), "objective='normal'"),
        (lambda: normal().fit(X, Y).model_to_string(), "the loss 'normal'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


class OwnNormal:
    links = ("identity", "exp")

    def __call__(self, y, raw):
        inverse = np.exp(-raw[:, 1])
        z = (raw[:, 0] - y) * inverse
        return np.c_[z * inverse, 1 - z * z], np.c_[inverse**2, 0 * y + 2]

    def loss(self, y, raw):
        return -norm.logpdf(y, raw[:, 0], np.exp(raw[:, 1]))


def test_a_callable_declares_its_outputs_and_links():
    X, y = draw(4000)
    model = SilvicRegressor(objective=OwnNormal(), n_jobs=2, num_leaves=6)
    model.fit(X[:3000], 50 * y[:3000], X_val=X[3000:], y_val=50 * y[3000:])
    means, deviations = model.predict(X[3000:]).T
    assert -model.best_score_ == pytest.approx(
        -norm.logpdf(50 * y[3000:], means, deviations).mean()
    )
    assert np.median(np.abs(np.log(deviations / 50) - X[3000:, 2] / 2)) < 0.2
    assert model.score(X[3000:], 50 * y[3000:]) > 0.35


def test_a_callable_declares_its_targets():
    def between(y, raw):
        return raw - y.mean(axis=1), np.ones_like(raw)

    between.links, between.n_targets, between.loss = ["identity"], 2, lambda y, raw: 0 * raw
    found = (
        SilvicRegressor(objective=between, n_estimators=5).fit(X, np.c_[Y - 1, Y + 1]).predict(X)
    )
    np.testing.assert_allclose(
        found, SilvicRegressor(n_estimators=5).fit(X, Y).predict(X), atol=1e-6
    )
    between.links = ["log"]
    with pytest.raises(ValueError, match="needs one of"):
        SilvicRegressor(objective=between).fit(X, np.c_[Y, Y])


def test_a_few_large_errors_do_not_widen_every_row():
    rng = np.random.default_rng(0)
    X, noise = rng.random((4000, 5)), rng.normal(size=4000)
    step, outlier = noise + 100 * (X[:, 0] > 0.5), noise + 9999 * (np.arange(4000) == 3)
    model = SilvicRegressor(objective="normal")
    assert 0.86 < coverage(model.fit(X[:1000], step[:1000]), X[1000:], step[1000:]) < 0.93
    deviations = model.fit(X[:1000], outlier[:1000]).predict(X[1000:], return_std=True)[1]
    assert np.median(deviations) < outlier[:1000].std() / 10


def test_validation_rows_widen_a_fit_that_stops_early():
    X_val, y_val = draw(400, seed=1)
    model = normal(n_estimators=100).fit(X, Y, X_val=X_val, y_val=1.3 * y_val)
    assert coverage(model, X_val, 1.3 * y_val) == pytest.approx(0.9, abs=0.01)


def test_a_forecasts_interval_holds_later_rows():
    rng, days = np.random.default_rng(0), np.arange(3300.0)[:, None]
    y = days[:, 0] / 100 + rng.normal(size=3300)  # trees don't continue this trend
    model = SilvicRegressor(objective="normal", time_ordered=True).fit(days[:3000], y[:3000])
    assert 0.8 < coverage(model, days[3000:], y[3000:]) < 0.97
    auto = SilvicAutoRegressor(objective="normal", cv=TimeSeriesSplit(2)).fit(days[:3000], y[:3000])
    assert auto.best_params_["time_ordered"]
    assert coverage(auto, days[3000:], y[3000:]) > 0.8
    short = SilvicAutoRegressor(objective="normal", cv=TimeSeriesSplit(2)).fit(days[:150], y[:150])
    assert short.best_params_["time_ordered"]


@pytest.mark.parametrize("launch", [1250, 1380, 1700, 1900])
@pytest.mark.parametrize("early_noise", [0, 1e-6])
def test_a_quiet_past_does_not_blow_up_the_deviations(launch, early_noise):
    rng, days = np.random.default_rng(0), np.arange(2200)
    X, noise = np.c_[days, rng.normal(size=2200)], rng.normal(size=2200)
    y = np.where(days < launch, early_noise * noise, 10 + X[:, 1] + noise)
    model = SilvicRegressor(objective="normal", time_ordered=True).fit(X[:2000], y[:2000])
    assert 0.2 < np.median(model.predict(X[2000:], return_std=True)[1]) < 5


def test_early_stopping_in_time_order_holds_out_the_last_rows():
    X, y = draw(1000)[:2]
    model = SilvicRegressor(objective="normal", time_ordered=True, early_stopping=True)
    expected = model.fit(X[:900], y[:900], X_val=X[900:], y_val=y[900:]).predict(X, return_std=True)
    np.testing.assert_array_equal(model.fit(X, y).predict(X, return_std=True), expected)
