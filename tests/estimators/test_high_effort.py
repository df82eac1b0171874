"""The Auto estimators with effort="high": pair features, linear leaves and their blend."""

import itertools
import pickle
import signal
import time

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from support.additive import with_additive_start
from support.core import assert_close, model_bytes, trees_of
from support.data import classes

from sklearn_silvic import SilvicAutoClassifier, SilvicAutoRegressor, SilvicRegressor, _core
from sklearn_silvic._fitting.training import Training

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, (2400, 4)), columns=["mass", "volume", "heat", "noise"])
SIGNAL = (np.sin(2 * X.mass / X.volume) + 0.3 * X.heat).to_numpy()
Y = SIGNAL + 0.1 * RNG.normal(size=len(X))
TRAIN, TEST = slice(400), slice(400, None)


@pytest.fixture(scope="module")
def high():
    return SilvicAutoRegressor(effort="high", cv=2, n_jobs=2).fit(X[TRAIN], Y[TRAIN])


def test_it_finds_the_ratio_and_beats_the_normal_effort(high):
    assert high.blend_[0]["pair_features"][0] == "mass / volume"
    normal = SilvicAutoRegressor().fit(X[TRAIN], Y[TRAIN])
    assert 1 - high.score(X[TEST], SIGNAL[TEST]) < 0.8 * (1 - normal.score(X[TEST], SIGNAL[TEST]))


def test_the_blend_is_the_weighted_mean_of_ordinary_models_on_added_columns(high):
    expected = 0
    for part in high.blend_:
        wider = X.assign(**{name: X.eval(name) for name in part["pair_features"]})
        model = SilvicRegressor(**part["params"])
        if effects := part.get("additive_start"):
            model = with_additive_start(model, wider[TRAIN], Y[TRAIN], effects)
        model.fit(wider[TRAIN], Y[TRAIN])
        expected += part["weight"] * model.predict(wider)
    assert len(high.blend_) > 2
    assert any("linear_tree" in part["params"] for part in high.blend_)
    assert_close(high.predict(X), expected)
    assert_close(high.predict(X[:2].to_dict("records")), expected[:2])


def test_it_is_the_same_on_any_threads_from_sparse_rows_and_after_a_pickle(high):
    rows = sparse.csr_array(X[TRAIN].to_numpy())
    assert model_bytes(clone(high).set_params(n_jobs=1).fit(rows, Y[TRAIN])) == model_bytes(high)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(high)).predict(X), high.predict(X))


def test_pairs_of_zeros_and_missing_values_are_the_same_in_a_sparse_table():
    values = np.array([[a, 7, b] for a in (0, -2, np.nan, np.inf) for b in (0, -0.0, 3, np.inf)])
    rows, ids = sparse.csr_array(values), np.arange(len(values), dtype=np.uint32)
    tables = (
        _core.Table.from_matrix(values),
        _core.Table.from_sparse_rows(rows.data, rows.indices, rows.indptr, 3),
    )
    a, b = values[:, 0], values[:, 2] + 0.0
    with np.errstate(all="ignore"):
        wider = np.column_stack([values, a + b, a - b, a * b, a / b])
    settings = {"min_child_samples": 1, "min_data_in_bin": 1, "colsample_bytree": 0.3}
    model = SilvicRegressor(**settings).fit(wider, np.arange(16.0))
    assert model.feature_importances_[3:].all()
    for table in tables:
        paired = table.with_pairs([(0, operation, 2) for operation in "+-*/"])
        found = model._model.predictor.find_leaves(paired, ids, 1)
        np.testing.assert_array_equal(found, model.apply(wider))


def test_the_original_columns_get_the_credit(high):
    contributions, interactions = (
        high.predict_contributions(X[:9]),
        high.predict_interactions(X[:9]),
    )
    assert_close(contributions.sum(axis=1), high.predict(X[:9]), 1e-9)
    assert_close(interactions.sum(axis=2), contributions[:, :4], 1e-9)
    shares = dict(zip(X, high.feature_importances_, strict=True))
    assert min(shares["mass"], shares["volume"]) > 0.3 > shares["heat"] > shares["noise"]
    assert "mass / volume" in set(high.best_estimator_.trees_to_dataframe().split_feature)


def test_values_far_outside_the_training_range_give_tame_predictions(high):
    far = np.random.default_rng(0).choice([0, 1e-300, 2, 1e9, -1e300, np.inf, np.nan], (500, 4))
    found = high.predict(pd.DataFrame(far, columns=X.columns))
    assert np.all(abs(found - Y.mean()) < np.ptp(Y))


def test_what_cannot_be_exported_says_why(high):
    with pytest.raises(ValueError, match=r"linear leaves are bounded, .* pickle"):
        high.model_to_string()


def test_constraints_hold():
    groups = [["mass", "volume"], ["heat", "noise"]]
    auto = SilvicAutoClassifier(
        effort="high", cv=2, monotone_constraints={"noise": 1}, interaction_constraints=groups
    ).fit(X[TRAIN], classes(Y + X.heat * X.noise * X.mass / 20, 2)[TRAIN])
    assert any(
        branch.feature > 3 for tree in trees_of(auto.best_estimator_) for branch in tree.branches
    )
    rows = X[TEST]
    by_noise = [auto.decision_function(rows.assign(noise=at)) for at in np.linspace(1, 3, 9)]
    assert np.diff(by_noise, axis=0).min() >= -1e-12
    cold, hot = (auto.decision_function(rows.assign(heat=at, noise=2)) for at in (1, 3))
    rise = hot - cold
    assert np.ptp(rise) < 1e-9 < abs(rise[0])


def test_ctrl_c_stops_the_fits_on_other_threads(monkeypatch, heeds_ctrl_c):
    advance, calls = Training.advance, itertools.count()

    def interrupting(run):
        if next(calls) == 5:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.03)
        return advance(run)

    monkeypatch.setattr(Training, "advance", interrupting)
    auto = SilvicAutoRegressor(effort="high", n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        auto.fit(X, Y)
    assert next(calls) < 100
    assert not hasattr(auto, "best_estimator_")


def test_the_only_pair_feature_with_a_date_is_the_time_between_two():
    start, end = (pd.Timestamp("2020") + pd.to_timedelta(X[name], "D") for name in X.columns[:2])
    table = X[["heat", "noise"]].assign(start=start, end=end)
    y = np.sin(3 * (X.mass - X.volume)) + X.heat * X.mass
    model = SilvicAutoRegressor(effort="high", cv=2).fit(table[:600], y[:600])
    pairs = {pair for part in model.blend_ for pair in part["pair_features"]}
    assert {pair for pair in pairs if "start" in pair or "end" in pair} == {"start - end"}
