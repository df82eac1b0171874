"""Scores that would silently stop a fit on imbalanced classes at the wrong place."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from sklearn_silvic import SilvicAutoClassifier, SilvicClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 4))
IS_RARE = RNG.random(len(X)) < np.where(X[:, 0] > 0, 0.09, 0.01)
MAKERS = [
    lambda **given: SilvicClassifier(early_stopping=True, n_iter_no_change=10, **given),
    SilvicAutoClassifier,
]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("scoring", ["f1", "recall", "balanced_accuracy", "accuracy"])
def test_a_score_that_never_improves_gives_a_warning(make, scoring):
    with pytest.warns(ConvergenceWarning, match="never beat"):
        make(scoring=scoring).fit(X[:, :1] > 0, IS_RARE)


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("labels", [("bad", "good"), (1, 2), (2, 3)])
def test_the_average_precision_of_the_common_class_gives_a_warning(make, labels):
    with pytest.warns(UserWarning, match=f"class {labels[1]!r}, which is the more common"):
        make(scoring="average_precision").fit(X, np.where(IS_RARE, *labels))


@pytest.mark.parametrize("y", [np.where(IS_RARE, "yes", "no"), ~IS_RARE, 1 - IS_RARE])
def test_average_precision_is_silent_where_the_positive_class_is_plain(y):
    assert MAKERS[0](scoring="average_precision").fit(X, y).best_score_ > np.mean(y == max(y))
