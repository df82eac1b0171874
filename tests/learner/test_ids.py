"""A column of many levels is learnt if it decides the target, and not by heart if it doesn't."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss
from support.core import model_bytes, trees_of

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
