"""The additive model that high effort may start from."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error
from support.additive import with_additive_start
from support.core import assert_close

from sklearn_silvic import SilvicAutoRegressor, SilvicRegressor


def additive(X, y, model=None, **rows):
    return with_additive_start(model or SilvicRegressor(), X, y, X.columns, **rows)


def table(n_rows=2000, seed=0):
    """Its first two columns nearly move together."""
    rng = np.random.default_rng(seed)
    shared, own = rng.uniform(-1, 1, n_rows), rng.normal(size=(2, n_rows))
    X = pd.DataFrame({"a": shared + 0.05 * own[0], "b": shared + 0.05 * own[1]})
    X["flag"], X["town"] = rng.integers(0, 2, n_rows) / 10, rng.choice(list("pqrs"), n_rows)
    return X, 20 * (X.a - X.b) + 10 * X.flag + X.town.map({"p": 0, "q": 3, "r": -1, "s": 1})


def within_knots(X):
    return X.assign(**{name: X[name].clip(-0.9, 0.9) for name in "ab"})


def test_it_finds_a_clean_rule_exactly():
    X = within_knots(table()[0])
    X.loc[::7, "a"], X.loc[::11, "town"] = np.nan, None
    bend = np.sort(X.b)[round(0.5 * (len(X) - 1))]
    y = 9 * X.a.fillna(2) - 9 * abs(X.b - bend) + X.flag + (X.town == "q") - 2 * X.town.isna()
    np.testing.assert_allclose(additive(X, y).predict(X), y, atol=1e-3)


@pytest.mark.parametrize("noise", [0.1, 3, 100])
def test_it_is_about_as_good_as_least_squares_on_the_true_terms(noise):
    X, new = (within_knots(table(seed=seed)[0]) for seed in (0, 1))
    y, truth = (20 * (own.a - own.b) + (own.town == "q") for own in (X, new))
    y += np.random.default_rng(2).normal(0, noise, len(y))
    oracle = LinearRegression().fit(pd.get_dummies(X), y).predict(pd.get_dummies(new))
    ours = additive(X, y).predict(new)
    assert mean_squared_error(truth, ours) < 2 * mean_squared_error(truth, oracle)


def test_it_learns_next_to_nothing_from_noise():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 30)), columns=map(str, range(30)))
    y = X.pop("0")
    assert additive(X, y).predict(X).std() < 0.15


def test_weights_and_offsets_count():
    X, y = table()
    is_heavy = np.arange(len(y)) % 2 == 0
    weights, offsets = np.where(is_heavy, 3e9, 1e9), X.a * X.b
    y = X.flag * np.where(is_heavy, 10, -10) + offsets
    found = additive(X, y, sample_weight=weights, init_score=offsets).predict(X)
    assert found[X.flag > 0].mean() - found[X.flag == 0].mean() == pytest.approx(0.5, abs=0.06)
    assert abs(np.corrcoef(found, offsets)[0, 1]) < 0.1


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_units_do_not_matter(unit):
    X, y = table()
    other = X.assign(a=X.a * unit, b=X.b + 1000)
    assert_close(additive(other, y * unit).predict(other) / unit, additive(X, y).predict(X), 1e-6)


def test_a_rounded_value_stays_in_its_step():
    X, y = table()
    model = additive(X, y)
    assert_close(model.predict(X.astype({"flag": np.float32})), model.predict(X))


def test_unseen_values_get_ordinary_predictions():
    X, y = table()
    model, rows = additive(X, y), X[:50].assign(b=0.0)
    by_a = {at: model.predict(rows.assign(a=at)) for at in (np.nan, 0, 5, 1e300)}
    assert abs(by_a[np.nan] - by_a[0]).max() < 4  # one of eight gaps between -20 and 20
    np.testing.assert_array_equal(by_a[5], by_a[1e300])
    as_common = model.predict(rows.assign(town=X.town.mode()[0]))
    np.testing.assert_array_equal(model.predict(rows.assign(town=None)), as_common)
    as_zero = additive(X.assign(a=X.a + 5), y, SilvicRegressor(unseen_missing="zero"))
    assert_close(*(as_zero.predict(rows.assign(a=at)) for at in (np.nan, 0)))


def test_hard_columns_give_a_sound_model():
    rng = np.random.default_rng(0)
    values = [0, -0.0, 5e-324, 1e-310, 1, 1 + 2e-16, 1e299, -1.7e308, np.inf, -np.inf, np.nan]
    for _ in range(40):
        columns = {name: rng.choice(rng.choice(values, rng.integers(1, 5)), 60) for name in "abc"}
        X, y = pd.DataFrame(columns), rng.normal(size=60) * rng.choice([0, 1, 1e90])
        found = pickle.loads(pickle.dumps(additive(X, y))).predict(X)
        assert np.all(abs(found - y.mean()) <= np.ptp(y))


def test_each_feature_is_credited_with_its_own_curve():
    X, y = table()
    model = additive(X, y, SilvicRegressor(importance_type="gain"))
    values = model.predict_contributions(X)
    assert_close(values.sum(axis=1), model.predict(X), 1e-9)
    np.testing.assert_allclose(values[:, 2], 10 * (X.flag - X.flag.mean()), atol=0.05)
    boosted = SilvicRegressor(split_sample=1).fit(X[["flag"]], 10 * X.flag)
    ours, theirs = (own.trees_to_dataframe() for own in (model, boosted))
    gain = ours.split_gain[ours.split_feature == "flag"].sum()
    assert gain == pytest.approx(theirs.split_gain.sum(), rel=0.1)


def test_high_effort_uses_it_and_keeps_best_params_useful():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 12)), columns=list("abcdefghijkl"))
    signal = X.to_numpy() @ np.linspace(1, 2, 12)
    y = signal + rng.normal(size=1500)
    auto = SilvicAutoRegressor(effort="high", cv=2).fit(X[:600], y[:600])
    assert all(set(X) <= set(part["additive_start"]) for part in auto.blend_)
    assert mean_squared_error(signal[600:], auto.predict(X[600:])) < 0.5
    assert SilvicRegressor(**auto.best_params_).fit(X[:600], y[:600]).score(X, signal) > 0.8


def test_a_few_wild_targets_do_not_pull_it():
    X, y = table(300)
    wild = y + np.random.default_rng(0).normal(size=300) + 300 * (np.arange(300) % 100 == 0)
    assert mean_squared_error(y, additive(X, wild).predict(X)) < 0.5
