"""A column of many levels is learnt if it decides the target, and not by heart if it doesn't."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss
from support.core import model_bytes, trees_of
from support.data import REGRESSION_LOSSES, in_range

from sklearn_silvic import SilvicClassifier, SilvicRegressor

RNG = np.random.default_rng(0)
IDS, SIGNAL = RNG.integers(1500, size=16_000), RNG.normal(size=16_000)
X = pd.DataFrame({"id": pd.Categorical(IDS), "signal": SIGNAL, "noise": RNG.random(16_000)})
CHANCE, NOISE = RNG.random(16_000), RNG.normal(size=16_000)
FIT, NEW = slice(8000), slice(8000, None)


@pytest.mark.parametrize("shift", [0, -2, -3.5])
def test_an_idle_id_leaves_a_classifier_better_than_a_constant(shift):
    y = expit(1.2 * SIGNAL + shift) > CHANCE
    found = SilvicClassifier().fit(X[FIT], y[FIT]).predict_proba(X[NEW])
    assert log_loss(y[NEW], found) < log_loss(y[NEW], np.full(8000, y[FIT].mean()))


def test_and_a_regressor():
    y = SIGNAL / 3 + NOISE
    assert SilvicRegressor().fit(X[FIT], y[FIT]).score(X[NEW], y[NEW]) > 0


@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (SilvicClassifier, IDS % 33 == 0),
        (SilvicClassifier, IDS % 5),
        (SilvicRegressor, np.sin(IDS) + NOISE / 10),
        (SilvicRegressor, np.c_[NOISE, np.sin(IDS)]),
    ],
    ids=["rare class", "classes", "amounts", "second target"],
)
def test_an_id_that_decides_the_target_gets_large_sets(kind, y):
    auto, large = (kind(n_estimators=2, max_cat_threshold=own).fit(X, y) for own in ("auto", 32))
    assert model_bytes(auto) == model_bytes(large)


def test_a_number_is_taken_as_given():
    def largest_set(**parameters):
        model = SilvicRegressor(n_estimators=2, **parameters).fit(X[["id"]], NOISE)
        return max(len(own.levels) for tree in trees_of(model) for own in tree.branches)

    assert (largest_set(), largest_set(max_cat_threshold=9)) == (4, 9)


@pytest.mark.parametrize(
    "y",
    [
        3 * SIGNAL + np.sin(IDS) + NOISE / 10,
        np.sin(IDS) + 1e5 * (np.arange(16_000) == SIGNAL.argmax()),
        np.c_[np.tile(NOISE, (8, 1)).T, np.sin(IDS)],
    ],
    ids=["a stronger column", "an outlier", "eight other targets"],
)
def test_nothing_hides_what_an_id_explains(y):
    auto, large = (SilvicRegressor(n_estimators=50, max_cat_threshold=own) for own in ("auto", 32))
    assert model_bytes(auto.fit(X, y)) == model_bytes(large.fit(X, y))


@pytest.mark.parametrize(("effect", "limit"), [(6, 32), (0, 4)])
@pytest.mark.parametrize("scale", [1, 1e-3])
def test_a_table_of_counts_is_judged_by_its_weights(effect, limit, scale):
    ids = np.arange(8000) // 8
    events = np.random.default_rng(0).binomial(20, expit(effect * np.sin(ids[::2])))
    counts = scale * (np.c_[20 - events, events].ravel() + 1)
    data = pd.DataFrame({"id": pd.Categorical(ids)}), np.arange(8000) % 2, counts
    auto, fixed = (
        SilvicClassifier(n_estimators=2, max_cat_threshold=own) for own in ("auto", limit)
    )
    assert model_bytes(auto.fit(*data)) == model_bytes(fixed.fit(*data))


@pytest.mark.parametrize("loss", [*REGRESSION_LOSSES, {"objective": "normal"}], ids=str)
def test_measuring_the_limit_leaves_no_trace_in_the_fit(loss):
    y = in_range(SIGNAL + NOISE, loss)
    auto, small = (
        SilvicRegressor(n_estimators=5, max_cat_threshold=own, **loss) for own in ("auto", 4)
    )
    fits = (own.fit(X[FIT], y[FIT], X_val=X[NEW], y_val=y[NEW]) for own in (auto, small))
    assert len(set(map(model_bytes, fits))) == 1
