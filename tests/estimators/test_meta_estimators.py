"""The estimators inside scikit-learn's wrappers, each against the same steps taken by hand."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import HalvingGridSearchCV, cross_val_predict
from support.core import model_bytes
from support.data import classes, mixed_frame, numerical
from support.kinds import KINDS, for_each, scores

from sklearn_silvic import SilvicClassifier, SilvicRegressor

FRAME, Y = mixed_frame(600)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_calibration_repairs_an_overconfident_model(method, n_classes):
    X, signal = mixed_frame(3000)
    noisy = signal + np.random.default_rng(1).normal(size=3000)
    y = np.array(["a", "b", "c"])[classes(noisy, n_classes)]
    model = SilvicClassifier(n_estimators=30, learning_rate=0.8, reg_lambda=0, max_delta_step=0)
    plain, calibrated = (
        log_loss(y[1500:], each.fit(X[:1500], y[:1500]).predict_proba(X[1500:]))
        for each in (model, CalibratedClassifierCV(model, method=method, cv=3))
    )
    assert calibrated < 0.9 * plain


@pytest.mark.parametrize(
    ("stacking", "model", "final", "y", "method"),
    [
        (StackingRegressor, SilvicRegressor(), Ridge(), Y, "predict"),
        (
            StackingClassifier,
            SilvicClassifier(),
            LogisticRegression(),
            classes(Y, 3),
            "predict_proba",
        ),
    ],
)
def test_stacking(stacking, model, final, y, method):
    members = [clone(model).set_params(n_estimators=10, extra_trees=flag) for flag in (False, True)]
    stack = stacking(list(zip("ab", members, strict=True)), final, cv=3).fit(FRAME, y)
    held_out = [cross_val_predict(member, FRAME, y, cv=3, method=method) for member in members]
    np.testing.assert_allclose(
        stack.final_estimator_.coef_, final.fit(np.column_stack(held_out), y).coef_
    )
    assert stack.score(FRAME, y) > 0.8


def test_a_transformed_target_with_weights():
    model, weights = SilvicRegressor(n_estimators=10), np.arange(600) % 3
    wrapped = TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)
    expected = np.exp(model.fit(FRAME, np.log(Y), weights).predict(FRAME))
    np.testing.assert_allclose(
        wrapped.fit(FRAME, Y, sample_weight=weights).predict(FRAME), expected
    )


@for_each(KINDS)
@pytest.mark.parametrize(
    "selector",
    [
        lambda model: RFE(model, n_features_to_select=2, step=2),
        lambda model: SelectFromModel(model, max_features=2, threshold=-np.inf),
    ],
    ids=["RFE", "SelectFromModel"],
)
def test_feature_selection_finds_the_columns_that_matter(kind, selector):
    X, _ = numerical(190, 6, missing=0.05)
    y = kind.target(X[:, 1] + np.nan_to_num(X[:, 4]))
    model = kind.make(n_estimators=10)
    fitted = selector(model).fit(X, y, **kind.metadata(190))
    assert fitted.get_support(indices=True).tolist() == [1, 4]
    np.testing.assert_array_equal(fitted.transform(X), X[:, [1, 4]])
    if isinstance(fitted, RFE):
        by_hand = model.fit(X[:, [1, 4]], y, **kind.metadata(190))
        np.testing.assert_array_equal(scores(fitted, X), scores(by_hand, X[:, [1, 4]]))


@pytest.mark.parametrize(
    "budget", [{}, {"resource": "n_estimators", "min_resources": 5, "max_resources": 20}]
)
def test_a_halving_search(budget):
    grid = {"learning_rate": [1e-3, 0.3], "path_smooth": [0, 1e6]}
    model = SilvicRegressor(n_estimators=20)
    search = HalvingGridSearchCV(model, grid, factor=2, cv=3, random_state=0, **budget).fit(
        FRAME, Y
    )
    assert search.n_candidates_ == [4, 2, 1]
    assert model_bytes(search) == model_bytes(model.set_params(learning_rate=0.3).fit(FRAME, Y))
