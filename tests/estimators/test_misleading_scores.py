"""Scores that would silently stop a fit on imbalanced classes at the wrong place."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score

from sklearn_silvic import SilvicAutoClassifier, SilvicClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 4))
IS_RARE = RNG.random(len(X)) < np.where(X[:, 0] > 0, 0.09, 0.01)
MAKERS = [
    lambda **given: SilvicClassifier(
        early_stopping=True, n_iter_no_change=10, n_estimators=500, **given
    ),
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


@pytest.mark.parametrize(
    "weights", [{"class_weight": "balanced"}, {"scale_pos_weight": 20}], ids=str
)
def test_early_stopping_comes_before_overfitting_undoes_class_weights(weights):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 10))
    y = rng.random(20_000) < 1 / (1 + np.exp(3.5 - X[:, 0] - X[:, 1] / 2))
    model = SilvicClassifier(n_estimators=1000, **weights)
    model.fit(X[:6000], y[:6000], X_val=X[6000:8000], y_val=y[6000:8000])
    assert model.predict(X[8000:])[y[8000:]].mean() > 0.45
    assert roc_auc_score(y[8000:], model.decision_function(X[8000:])) > 0.735


def test_the_loss_decides_where_a_score_is_perfect_at_once():
    y = X[:, 0] > 1
    model = SilvicClassifier(early_stopping=True, n_iter_no_change=5, scoring="roc_auc")
    assert model.fit(y[:, None], y).predict_proba([[1]])[0, 1] > 0.95
