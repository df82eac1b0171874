"""boosting_type="dart" on Silvic's own estimators."""

import pickle

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import log_loss
from support.core import model_bytes
from support.data import classes, numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor, load_model

X, Y = numerical(600)
DART = {"boosting_type": "dart", "n_estimators": 12, "num_leaves": 6, "drop_rate": 0.4}


def test_without_drops_it_is_plain_boosting():
    plain = SilvicRegressor(n_estimators=12, num_leaves=6).fit(X, Y)
    assert model_bytes(SilvicRegressor(**DART, skip_drop=1).fit(X, Y)) == model_bytes(plain)


def test_an_iteration_stands_in_for_the_one_that_it_drops():
    """With the first tree left out, the second is the same tree. Each then counts for half."""
    always = DART | {"n_estimators": 2, "drop_rate": 1, "skip_drop": 0}
    one = SilvicRegressor(n_estimators=1, num_leaves=6).fit(X, Y)
    both = SilvicRegressor(**always).fit(X, Y)
    np.testing.assert_allclose(both.predict(X), one.predict(X))
    np.testing.assert_allclose(both.truncate(1).predict(X), (one.predict(X) + Y.mean()) / 2)


def test_max_drop_limits_the_iterations_that_shrink():
    def first_values(n):
        settings = DART | {"n_estimators": n, "drop_rate": 1, "skip_drop": 0, "max_drop": 2}
        table = SilvicRegressor(**settings).fit(X, Y - Y.mean()).trees_to_dataframe()
        return table[table.node_index.str.endswith("L0")].value.to_numpy()

    assert np.sum(first_values(12)[:11] != first_values(11)) == 2


@pytest.mark.parametrize("linear_tree", [False, True])
def test_the_history_follows_the_model_and_never_stops_it(linear_tree):
    y = classes(Y, 3)
    model = SilvicClassifier(**DART, linear_tree=linear_tree, n_iter_no_change=1, learning_rate=1)
    model.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    assert model.best_iteration_ == 12
    for name, rows in {"training": slice(400), "validation": slice(400, None)}.items():
        expected = log_loss(y[rows], model.predict_proba(X[rows]))
        assert model.history_[name]["log_loss"][-1] == pytest.approx(expected, rel=1e-9)


def test_the_model_depends_on_the_seed_alone_and_is_stored_whole(tmp_path):
    y = classes(Y, 2)
    model = SilvicClassifier(**DART, n_jobs=1).fit(X, y)
    watched = SilvicClassifier(**DART, n_jobs=3).fit(X, y, X_val=X, y_val=y)
    assert model_bytes(watched) == model_bytes(model)
    assert model_bytes(SilvicClassifier(**DART, random_state=1).fit(X, y)) != model_bytes(model)
    model.save_model(tmp_path / "model.txt")
    expected = model.predict_proba(X)[:, 1]
    for stored in (load_model(tmp_path / "model.txt"), pickle.loads(pickle.dumps(model))):
        assert stored.boosting_type == "dart"
        np.testing.assert_allclose(stored.predict_proba(X)[:, 1], expected)
    np.testing.assert_allclose(
        lightgbm.Booster(model_file=tmp_path / "model.txt").predict(X), expected
    )


def test_a_shift_of_y_only_shifts_the_predictions():
    found = SilvicRegressor(**DART).fit(X, Y + 1000).predict(X)
    np.testing.assert_allclose(
        found - 1000, SilvicRegressor(**DART).fit(X, Y).predict(X), atol=1e-6
    )


@pytest.mark.parametrize(
    "other", [{"early_stopping": True}, {"warm_start": True}, {"device": "cuda"}], ids=str
)
def test_what_it_cannot_be_combined_with_is_named(other):
    with pytest.raises(ValueError, match=f'"dart" cannot be combined with {next(iter(other))}'):
        SilvicRegressor(**DART, **other).fit(X, Y)
