"""Data on which a search by validation could end up worse than the ordinary estimator."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit

from sklearn_silvic import SilvicAutoClassifier, SilvicAutoRegressor, SilvicRegressor


def test_a_rare_flag_is_not_given_up_on():
    rng, y = np.random.default_rng(0), np.arange(10_000) % 400 == 0
    model = SilvicAutoClassifier().fit(np.c_[rng.normal(size=(10_000, 3)), y], y)
    assert model.predict(np.c_[rng.normal(size=(200, 3)), np.ones(200)]).all()


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_a_score_that_saturates_does_not_cut_the_fit_short(scoring):
    X = np.random.default_rng(0).normal(size=(1000, 4)).round()
    y = (X[:, 0] > 0) & (X[:, 1] > 0)
    assert SilvicAutoClassifier(scoring=scoring).fit(X, y).predict_proba(X[y])[:, 1].min() > 0.9


@pytest.mark.parametrize(("form", "cv"), [(np.asarray, None), (sparse.csr_array, 3)])
def test_copies_of_a_row_stay_on_one_side(form, cv):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 8))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + abs(X[:, 3]) + rng.normal(0, 2, 5000) > 0.8
    rows = rng.permutation(np.arange(600).repeat(5))
    model = SilvicAutoClassifier(cv=cv).fit(form(X[rows]), y[rows])
    assert log_loss(y[600:], model.predict_proba(X[600:])) < 0.66


def test_copies_of_very_few_rows_get_the_ordinary_defaults():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 5)).repeat(20, axis=0), rng.integers(2, size=40).repeat(20)
    assert SilvicAutoClassifier().fit(X, y).best_params_ == {}


def test_rows_that_are_equal_by_chance_are_no_copies():
    X = np.random.default_rng(0).integers(12, size=(3000, 2))
    y = np.random.default_rng(1).normal(size=(12, 12))[X[:, 0], X[:, 1]]
    assert SilvicAutoRegressor().fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize("objective", ["squared_error", "absolute_error"])
def test_smoothing_does_not_hide_a_regressors_rare_flags(objective):
    rng = np.random.default_rng(0)
    X = np.c_[rng.permutation(4000)[:, None] % 400 == np.arange(12), rng.normal(size=4000)]
    y = X[:, :12] @ rng.normal(0, 20, 12)
    model = SilvicAutoRegressor(objective=objective).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.95


def test_no_pair_makes_the_model_depend_on_an_irrelevant_column():
    rng = np.random.default_rng(2)
    X = pd.DataFrame({"area": rng.uniform(30, 200, 2000), "rooms": rng.integers(1, 7, 2000)})
    X["pressure"], y = rng.normal(1013, 5, 2000), 3 * X.area + 10 * X.rooms
    model = SilvicAutoRegressor(effort="high").fit(X[:1000], y[:1000] + rng.normal(0, 20, 1000))
    whole, with_gaps = (
        root_mean_squared_error(y[1000:], model.predict(rows))
        for rows in (X[1000:], X[1000:].assign(pressure=np.nan))
    )
    assert with_gaps < 1.5 * whole


def test_the_choice_of_pairs_does_not_depend_on_the_units_of_a_normal_target():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3)) * [1, 0.01, 0.01]
    y = X[:, 0] + 0.3 * rng.normal(size=600)
    model = SilvicAutoRegressor(effort="high", objective="normal", cv=2)
    small, large = (
        {own for part in model.fit(X, unit * y).blend_ for own in part["pair_features"]}
        for unit in (2.0**-20, 2.0**20)
    )
    assert small == large


def test_a_text_may_be_empty_in_all_rows_of_an_early_split():
    rng = np.random.default_rng(0)
    words = rng.integers(300, size=(1800, 8))
    X = pd.DataFrame({"a": rng.normal(size=1800), "b": [" w".join(map(str, w)) for w in words]})
    y = rng.normal(size=300)[words].sum(axis=1) + X.a
    X.loc[:550, "b"] = None
    model = SilvicAutoRegressor(effort="high", cv=TimeSeriesSplit(2), text_features=["b"])
    assert model.fit(X[:1500], y[:1500]).best_params_["word_model"]
    assert model.score(X[1500:], y[1500:]) > 0.4


@pytest.mark.parametrize(("n_rows", "margin"), [(150, 0.07), (1500, 0.03)])
def test_an_interval_holds_its_share_of_new_rows(n_rows, margin):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 6))
    y = 3 * np.sin(2 * X[:, 0]) + 2 * X[:, 1] * X[:, 2] + rng.normal(size=12_000)
    model = SilvicAutoRegressor(objective="quantile", quantile=[0.05, 0.95])
    low, high = model.fit(X[:n_rows], y[:n_rows]).predict(X[2000:]).T
    assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) == pytest.approx(0.9, abs=margin)


@pytest.mark.parametrize("seed", range(4))
def test_a_search_does_not_smooth_away_the_top_of_a_skewed_trend(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.lognormal(size=22_000), rng.normal(size=(22_000, 3))]
    y = X[:, 0] * rng.lognormal(0, 0.03, len(X))
    auto, plain = (
        1 - model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for model in (SilvicAutoRegressor(), SilvicRegressor())
    )
    assert auto < 1.1 * plain
