"""At full precision, the trees are LightGBM's."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from support.core import same_partition
from support.data import classes, numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor


def assert_same_trees(ours, theirs, X, y):
    ours.fit(X, y)
    theirs.fit(X, y)
    pairs = zip(ours.apply(X).T, theirs.predict(X, pred_leaf=True).T, strict=True)
    assert all(same_partition(a, b) for a, b in pairs)
    scores = getattr(ours, "decision_function", ours.predict)(X)
    np.testing.assert_allclose(scores, theirs.predict(X, raw_score=True), rtol=0, atol=1e-6)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"path_smooth": 1},
        {"path_smooth": 10},
        {"path_smooth": 50},
        {"reg_lambda": 4, "max_depth": 5},
    ],
    ids=str,
)
def test_regression(settings, missing):
    ours = SilvicRegressor(
        n_estimators=20, gradient_bits=24, max_bin=255, min_child_samples=20, **settings
    )
    theirs = LGBMRegressor(n_estimators=20, verbose=-1, **settings)
    assert_same_trees(ours, theirs, *numerical(3000, missing=missing))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classification(n_classes):
    X, y = numerical(3000, missing=0.1)
    y = classes(y + np.random.default_rng(1).normal(size=3000), n_classes)
    # LightGBM estimates row counts from Hessians, so only a limit on those means the same to both.
    settings = {"n_estimators": 10, "min_child_samples": 0, "min_child_weight": 10.1}
    ours = SilvicClassifier(
        gradient_bits=24, reg_lambda=0, max_delta_step=0, max_bin=255, **settings
    )
    assert_same_trees(ours, LGBMClassifier(verbose=-1, **settings), X, y)
