"""The statistics of levels and the model of words help, and no row's own target reaches them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import TimeSeriesSplit
from sklearn.preprocessing import normalize
from support.core import model_bytes

from sklearn_silvic import SilvicAutoClassifier, SilvicAutoRegressor, SilvicRegressor
from sklearn_silvic._inputs.derived.learned import with_learned
from sklearn_silvic._inputs.problem import Reader
from sklearn_silvic._inputs.sample import Inputs

BOTH = {"level_statistics": True, "word_model": True}


def table(n, n_users=60, n_words=80):
    rng = np.random.default_rng(0)
    users, words = rng.integers(n_users, size=n), rng.integers(n_words, size=(n, 6))
    X = pd.DataFrame(
        {
            "user": [f"u{k}" for k in users],
            "shop": rng.choice(["north", "south"], n),
            "note": [" ".join(f"w{k}" for k in row) for row in words],
        }
    )
    signal = 2 * rng.normal(size=n_users)[users] + rng.normal(size=n_words)[words].sum(axis=1)
    return X, signal + rng.normal(size=n)


X, Y = table(1000)


def training_features(y, X=X, groups=None, **parameters):
    settings = SilvicRegressor(**BOTH, **parameters)._settings()
    read = Reader(settings).read(Inputs(X, y, groups=groups), {})
    problem, rows = with_learned(read, settings), np.arange(len(y), dtype=np.uint32)
    added = range(read.schema.n_features, problem.schema.n_features)
    return np.column_stack([problem.table.column(j, rows) for j in added])


def rows_that_learn_from(changed, **arguments):
    before, after = (training_features(y, **arguments) for y in (Y, Y + 100 * changed))
    return (before != after).any(axis=1)


@pytest.mark.parametrize("row", [0, 501, 999])
def test_no_row_learns_from_its_own_target(row):
    learners = rows_that_learn_from(np.arange(1000) == row)
    assert not learners[row]
    assert learners.mean() > 0.7


@pytest.mark.parametrize("time_ordered", [False, True])
def test_nor_from_its_group(time_ordered):
    groups = np.array([f"team {k % 37}" for k in range(1000)])
    learners = rows_that_learn_from(groups == "team 5", groups=groups, time_ordered=time_ordered)
    assert not learners[groups == "team 5"].any()
    assert learners.mean() > 0.7


def test_nor_from_its_copies():
    rows = np.arange(1000) % 400
    before, after = (training_features(y[rows], X.iloc[rows]) for y in (Y, Y + (X.index == 7)))
    learners = (before != after).any(axis=1)
    assert not learners[rows == 7].any()
    assert learners.mean() > 0.7


def test_rows_that_are_equal_by_chance_do_learn_from_each_other():
    users = np.arange(3000) % 300
    X, y = pd.DataFrame({"user": pd.Categorical(users)}), np.sin(users)
    assert SilvicRegressor(level_statistics=True).fit(X, y).score(X, y) > 0.95


def test_nor_from_later_rows():
    learners = rows_that_learn_from(np.arange(1000) >= 620, time_ordered=True)
    assert not learners[:621].any()
    assert learners[700:].all()


def test_new_rows_get_the_shrunk_means_of_all_training_rows():
    weights = np.random.default_rng(1).uniform(1, 3, 1000)
    model = SilvicRegressor(n_estimators=1, level_statistics=True).fit(
        X[["user", "shop"]], Y, weights
    )
    found = model.to_features(X[["user", "shop"]])[:, 2:]
    weights /= weights.mean()
    parts = X.assign(weight=weights, excess=weights * (Y - np.average(Y, weights=weights)))
    for k, key in enumerate(["user", ["user", "shop"]]):
        groups = parts.groupby(key)
        counts = groups.weight.transform("size")
        means = groups.excess.transform("sum") / (groups.weight.transform("sum") + 5)
        expected = np.c_[counts, means] * (counts.to_numpy()[:, None] >= 3)
        np.testing.assert_allclose(found[:, 2 * k : 2 * k + 2], expected, atol=1e-12)


def test_the_word_model_is_a_ridge_regression():
    flags = X.note.str.get_dummies(" ").to_numpy()
    scaled = normalize(flags * (1000 / (1 + flags.sum(axis=0))) ** 0.25)
    expected = Ridge(2, fit_intercept=False).fit(scaled, Y - Y.mean()).predict(scaled)
    model = SilvicRegressor(n_estimators=1, word_model=True).fit(X, Y)
    np.testing.assert_allclose(model.to_features(X).toarray()[:, -1], expected, atol=1e-6)


def test_a_warm_start_on_other_rows_is_refused():
    model = SilvicRegressor(n_estimators=1, warm_start=True, **BOTH).fit(X, Y)
    with pytest.raises(ValueError, match="needs the rows and the settings of the earlier fit"):
        model.set_params(n_estimators=2).fit(X, -Y)


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(2, test_size=500)])
def test_the_search_takes_them_where_they_help(cv):
    X, y = table(6000, n_users=500, n_words=600)
    auto = SilvicAutoRegressor(cv=cv).fit(X[:5000], y[:5000])
    assert auto.best_params_["word_model"]
    assert auto.best_params_.get("time_ordered", False) == (cv is not None)
    same = SilvicRegressor(**auto.best_params_).fit(X[:5000], y[:5000])
    assert model_bytes(same) == model_bytes(auto.best_estimator_)
    without = SilvicRegressor(max_cat_threshold=32).fit(X[:5000], y[:5000])
    assert auto.score(X[5000:], y[5000:]) > without.score(X[5000:], y[5000:]) + 0.1


def test_noise_stays_noise():
    X, _ = table(4000, n_users=400, n_words=600)
    y = np.random.default_rng(2).random(4000) < 0.3
    found = SilvicAutoClassifier().fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1]
    assert log_loss(y[3000:], found) < 1.01 * log_loss(y[3000:], [0.3] * 1000)
