"""Early stopping, callbacks, warm starts and class weights."""

import copy

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer, log_loss, mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.utils.class_weight import compute_sample_weight
from support.core import model_bytes, trees_of
from support.data import classes, mixed_frame, numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor

X, Y = numerical(600, missing=0.1)
X_VAL, Y_VAL = numerical(300, missing=0.1, seed=1)
VALIDATION = {"X_val": X_VAL, "y_val": Y_VAL}


def test_early_stopping_keeps_the_best_iteration():
    model = SilvicRegressor(n_estimators=999, learning_rate=0.5, n_iter_no_change=7)
    model.fit(X, Y, **VALIDATION)
    assert model.best_iteration_ == model.validation_score_.argmax() == model.n_iter_ - 7
    assert len(model.validation_score_) == len(model.train_score_) == model.n_iter_ + 1
    assert model.best_score_ == pytest.approx(-mean_squared_error(Y_VAL, model.predict(X_VAL)) / 2)
    again = clone(model).set_params(n_estimators=model.best_iteration_).fit(X, Y)
    assert model_bytes(again) == model_bytes(model)


@pytest.mark.parametrize(
    ("settings", "odds"),
    [
        ({"scale_pos_weight": 40}, 40),
        ({"class_weight": "balanced"}, 1 / np.mean(Y > 1) - 1),
        ({"class_weight": {0: 1, 1: 0}}, 1),
    ],
    ids=str,
)
@pytest.mark.parametrize("weights", [None, np.arange(300) % 4])
def test_scores_take_sample_weights_and_no_class_weights(settings, odds, weights):
    model = SilvicClassifier(n_estimators=5, early_stopping=False, **settings)
    model.fit(X, Y > 1, X_val=X_VAL, y_val=Y_VAL > 1, sample_weight_val=weights)
    assert model.best_score_ == pytest.approx(shifted_loss(model, X_VAL, Y_VAL > 1, weights, odds))


def shifted_loss(model, X, y, sample_weight=None, odds=40):
    """Minus the least log loss, with all, two thirds or a third of the shift taken off."""
    raw = model.decision_function(X)
    shifted = (raw - part * np.log(odds) for part in (1, 2 / 3, 1 / 3))
    return -min(np.average(np.logaddexp(0, z) - y * z, weights=sample_weight) for z in shifted)


def test_the_loss_is_measured_without_the_shift_of_the_class_weights():
    model = SilvicClassifier(n_estimators=5, early_stopping=True, scale_pos_weight=40)
    own, by_scorer = (
        clone(model).set_params(scoring=scoring).fit(X, Y > 1, 1 + np.arange(600) % 4)
        for scoring in ("loss", shifted_loss)
    )
    np.testing.assert_allclose(own.validation_score_, by_scorer.validation_score_)
    np.testing.assert_allclose(own.train_score_, by_scorer.train_score_)


def test_class_weights_do_not_stop_the_fit_too_soon():
    X, y = make_classification(
        24000, 12, n_informative=8, weights=[0.98], flip_y=0.005, random_state=1
    )
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0, test_size=0.5)
    X, X_val, y, y_val = train_test_split(X, y, stratify=y, random_state=0)
    model = SilvicClassifier(n_estimators=400, scale_pos_weight=40)
    model.fit(X, y, X_val=X_val, y_val=y_val)
    assert get_scorer("average_precision")(model, X_test, y_test) > 0.6


def test_without_early_stopping_validation_data_is_only_scored():
    model = SilvicRegressor(learning_rate=0.5, n_iter_no_change=2, early_stopping=False)
    model.fit(X, Y, **VALIDATION)
    assert model.validation_score_.argmax() < model.best_iteration_ == model.n_iter_ == 100


def test_by_default_nothing_is_held_out():
    model = SilvicRegressor(n_estimators=3).fit(X, Y)
    assert trees_of(model)[0].branches[0].summary.count == len(X)
    assert model.best_score_ is None
    assert model.validation_score_.size == 0


def test_the_internal_split_is_stratified_and_leaves_each_class_a_row():
    y = np.repeat([0, 1, 2], [499, 100, 1])
    model = SilvicClassifier(n_estimators=1, early_stopping=True, validation_fraction=0.2).fit(X, y)
    np.testing.assert_allclose(np.exp(model._model.trees.intercept), np.array([399, 80, 1]) / 480)


def test_tol_does_not_depend_on_the_units_of_y():
    model = SilvicRegressor(early_stopping=True, tol=0.02, n_iter_no_change=3)
    assert model.fit(X, Y).n_iter_ == model.fit(X, Y * 1e-6).n_iter_ < 50


@pytest.mark.parametrize(
    "scoring", ["loss", "roc_auc", "average_precision", "f1", "neg_brier_score", None]
)
def test_validation_scores_equal_scikit_learns(scoring):
    y, y_val = (Y > 0).astype(int), (Y_VAL > 0).astype(int)
    weights = np.random.default_rng(0).integers(4, size=len(y_val))
    model = SilvicClassifier(n_estimators=4, num_leaves=3, scoring=scoring, early_stopping=False)
    model.fit(X, y, X_val=X_VAL, y_val=y_val, sample_weight_val=weights)
    scorer = get_scorer({"loss": "neg_log_loss", None: "accuracy"}.get(scoring, scoring))
    for n in (1, 4):
        shorter = clone(model).set_params(n_estimators=n).fit(X, y)
        expected = scorer(shorter, X_VAL, y_val, sample_weight=weights)
        assert model.validation_score_[n] == pytest.approx(expected, rel=1e-12)
        assert model.train_score_[n] == pytest.approx(scorer(shorter, X, y), rel=1e-12)


def test_the_multiclass_loss_is_log_loss():
    y = classes(Y, 4)
    model = SilvicClassifier(n_estimators=5).fit(X, y, X_val=X[:99], y_val=y[:99])
    assert model.best_score_ == pytest.approx(-log_loss(y[:99], model.predict_proba(X[:99])))


def test_a_callable_scorer_gets_the_users_columns_and_a_working_model():
    frame, y = mixed_frame(400)

    def on_large(model, X, y):
        large = (X["size"] == "large").to_numpy()
        return model.score(X[large], y[large])

    model = SilvicRegressor(n_estimators=5, scoring=on_large).fit(frame, y, X_val=frame, y_val=y)
    assert model.best_score_ == on_large(model, frame, y)


def test_a_callback_sees_each_score_and_can_stop_the_fit():
    seen = []

    def callback(iteration, score):
        seen.append((iteration, score))
        return iteration == 4

    model = SilvicRegressor().fit(X, Y, **VALIDATION, callback=callback)
    assert seen == list(enumerate(model.validation_score_))[1:]
    assert model.n_iter_ == 4


@pytest.mark.parametrize("warm_start", [False, True])
def test_a_failed_fit_leaves_the_estimator_as_it_was(warm_start):
    def fail(iteration, score):
        raise ZeroDivisionError

    model = SilvicRegressor(n_estimators=3, warm_start=warm_start)
    with pytest.raises(ZeroDivisionError):
        model.fit(X, Y, callback=fail)
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X, Y).predict(X)
    with pytest.raises(ZeroDivisionError):
        model.set_params(n_estimators=6).fit(X if warm_start else X[:, :3], -Y, callback=fail)
    np.testing.assert_array_equal(model.predict(X), before)


def test_a_refit_keeps_nothing_of_the_earlier_one():
    model = SilvicRegressor(n_estimators=3)
    frame, y = mixed_frame(200)
    model.fit(frame, y, X_val=frame, y_val=y).fit(X, Y)
    fresh = clone(model).fit(X, Y)
    assert vars(model).keys() == vars(fresh).keys()
    assert (model_bytes(model), model.best_score_) == (model_bytes(fresh), None)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_a_warm_start_equals_one_unbroken_fit(early_stopping):
    y = classes(Y, 3)
    whole = SilvicClassifier(
        n_estimators=9, subsample=0.7, subsample_freq=3, early_stopping=early_stopping
    )
    parts = clone(whole).set_params(n_estimators=4, warm_start=True).fit(X, y)
    early = copy.deepcopy(parts)
    parts.set_params(n_estimators=9).fit(X, y)
    assert model_bytes(parts) == model_bytes(whole.fit(X, y))
    np.testing.assert_array_equal(parts.validation_score_, whole.validation_score_)
    assert early.best_iteration_ == 4


def test_a_warm_start_cannot_shrink_the_model():
    model = SilvicRegressor(n_estimators=5, warm_start=True).fit(X, Y)
    with pytest.raises(ValueError, match="n_estimators=2 is less than the 5"):
        model.set_params(n_estimators=2).fit(X, Y)


@pytest.mark.parametrize(
    ("settings", "as_class_weight"),
    [
        ({"class_weight": {"no": 0.5, "yes": 3}}, {"no": 0.5, "yes": 3}),
        ({"class_weight": "balanced"}, "balanced"),
        ({"scale_pos_weight": 4}, {"no": 1, "yes": 4}),
    ],
)
def test_class_weights_act_as_sample_weights(settings, as_class_weight):
    y = np.where(Y > 1, "yes", "no")
    weighted = SilvicClassifier(n_estimators=5).fit(X, y, compute_sample_weight(as_class_weight, y))
    model = SilvicClassifier(n_estimators=5, **settings).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), weighted.predict_proba(X))
