"""No default limit keeps a fit from learning a rule that is plain, but lies in few rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import f1_score, log_loss, mean_squared_error
from support.core import trees_of
from support.data import allow_rare_levels

from sklearn_silvic import (
    SilvicAutoClassifier,
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRegressor,
)

ENCODINGS = {
    "flags": lambda kinds: pd.get_dummies(kinds, prefix="is", dtype=float),
    "inverted flags": lambda kinds: 1 - pd.get_dummies(kinds, prefix="is", dtype=float),
    "gaps": lambda kinds: pd.get_dummies(kinds, prefix="is", dtype=float).replace(
        {1: np.nan, 0: 1}
    ),
    "levels": lambda kinds: pd.DataFrame({"kind": pd.Categorical(kinds)}),
    "steps": lambda kinds: pd.DataFrame({"amount": 1.5**kinds}),
}


def over_constant(model, X, y, new_X):
    """The loss on new rows with the same targets, as a share of a constant's."""
    models = model, DummyClassifier() if is_classifier(model) else DummyRegressor()
    own, constant = (
        log_loss(y, own.fit(X, y).predict_proba(new_X))
        if is_classifier(model)
        else mean_squared_error(y, own.fit(X, y).predict(new_X))
        for own in models
    )
    return own / constant


@settings(max_examples=40)
@given(
    kind=st.sampled_from(
        [SilvicClassifier, SilvicRegressor] * 2 + [SilvicAutoClassifier, SilvicAutoRegressor]
    ),
    encoding=st.sampled_from(list(ENCODINGS)),
    n_kinds=st.integers(2, 20),
    least_rows=st.integers(10, 20),
    n_common=st.sampled_from([0, 100, 1500]),
    seed=st.integers(0, 2**32),
)
def test_a_rule_without_noise_is_learned(kind, encoding, n_kinds, least_rows, n_common, seed):
    rng = np.random.default_rng(seed)
    sizes = least_rows + rng.integers(5, size=n_kinds)
    sizes[rng.integers(n_kinds)] += n_common
    kinds = rng.permutation(np.repeat(np.arange(n_kinds), sizes))
    X, new_X = (ENCODINGS[encoding](kinds).assign(z=rng.normal(size=len(kinds))) for _ in "ab")
    y = kinds if is_classifier(kind()) else rng.normal(size=n_kinds)[kinds]
    assert over_constant(kind(), X, y, new_X) < 0.05


@pytest.mark.parametrize(("n_classes", "n_rows"), [(40, 30), (40, 4), (3, 5)])
def test_classes_that_each_have_a_flag(n_classes, n_rows):
    y = np.tile(np.arange(n_classes), n_rows)
    X = np.eye(n_classes)[y]
    assert SilvicClassifier(n_estimators=20).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "model", [SilvicClassifier(), SilvicRegressor(objective="poisson")], ids=str
)
def test_a_flag_that_marks_a_rare_event(model):
    y = (np.arange(100_000) % 700 == 0).astype(int)
    X = np.c_[np.random.default_rng(0).integers(3, size=len(y)), y]
    assert model.fit(X, y).predict(X[y == 1]).min() > 0.9


@pytest.mark.parametrize("kind", [SilvicRegressor, SilvicAutoRegressor])
@pytest.mark.parametrize("n_rows", [15, 30])
def test_a_tiny_table(kind, n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    y = 3 * X[:, 0] + rng.normal(0, 0.3, 1000)
    assert kind().fit(X[:n_rows], y[:n_rows]).score(X[30:], y[30:]) > 0.75


@allow_rare_levels
def test_small_levels_that_decide_the_class():
    rng = np.random.default_rng(0)
    shares = np.arange(1, 601) ** -0.8
    level = rng.choice(600, 4000, p=shares / shares.sum())
    X, new_X = (pd.DataFrame({"level": level.astype(str), "z": rng.random(4000)}) for _ in "ab")
    is_known = np.bincount(level)[level] >= 3
    model = SilvicClassifier(n_estimators=30).fit(X, level % 40)
    assert model.score(new_X[is_known], level[is_known] % 40) > 0.95


@pytest.mark.parametrize("sign", [1, -1])
def test_a_limit_far_out_in_a_tail(sign):
    X = np.random.default_rng(0).lognormal(4, 1.2, (120_000, 2))
    y = X[:, 0] > 2200
    model = SilvicClassifier().fit(sign * X[:60_000], y[:60_000])
    assert f1_score(y[60_000:], model.predict(sign * X[60_000:])) > 0.85


@pytest.mark.parametrize("limit", [{"min_child_samples": 20}, {"min_child_weight": 20}], ids=str)
def test_a_number_holds_against_any_evidence(limit):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = 100.0 * (X[:, 0] > 2)
    smallest = [
        min(leaf.count for tree in trees_of(model.fit(X, y)) for leaf in tree.leaves)
        for model in (SilvicRegressor(n_estimators=3), SilvicRegressor(n_estimators=3, **limit))
    ]
    assert smallest[0] < 20 <= smallest[1]


@pytest.mark.parametrize(
    "loss",
    [{"objective": "absolute_error"}, {"objective": "huber"}, {"objective": "quantile"}],
    ids=str,
)
def test_the_sample_misses_no_rare_flag(loss):
    rng, n = np.random.default_rng(0), 30_000
    X = (rng.random((2 * n, 10)) < 80 / n).astype(np.float32)
    y = X @ rng.normal(0, 20, 10) + rng.normal(0, 0.03, 2 * n)
    predicted = SilvicRegressor(**loss).fit(X[:n], y[:n]).predict(X[n:])
    assert np.abs(predicted - y[n:]).mean() < 0.05


def test_the_sample_misses_no_rare_flag_beside_dense_columns():
    rng, n = np.random.default_rng(0), 100_000
    dense, flags = rng.normal(size=(n, 8)), np.arange(n)[:, None] % 2500 == np.arange(10)
    y = dense[:, 0] + np.sin(2 * dense[:, 1]) + dense[:, 2] * dense[:, 3] / 2 + flags.sum(axis=1)
    model = SilvicRegressor().fit(np.c_[dense, flags], y + rng.normal(0, 0.1, n))
    raised, plain = (
        model.predict(np.c_[dense[:1000], own])
        for own in (np.tile(np.eye(10), (100, 1)), np.zeros((1000, 10)))
    )
    assert np.mean(raised - plain) > 0.7


@pytest.mark.parametrize(("usual", "rare"), [(0, 1), (1, 0), (3, -2)])
def test_a_flag_outside_the_binning_sample_gets_its_bins(usual, rare):
    y = np.arange(20_000) % 4000 == 7
    X = np.where(y, rare, usual)[:, None]
    predicted = SilvicRegressor(subsample_for_bin=50).fit(X, y).predict(X)
    np.testing.assert_allclose(predicted, y, atol=1e-3)
