"""Shares, percentage errors, several labels, and a ranker's gains."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss, ndcg_score
from support.core import model_bytes
from support.data import numerical, queries

from sklearn_silvic import SilvicClassifier, SilvicRanker, SilvicRegressor, load_model

X, Y = numerical(600)
LABELS = np.column_stack([Y > 0, X[:, 1] > 1, X[:, 2] < 0]).astype(int)


def fit(kind, y, *others, **parameters):
    return kind(n_estimators=5, **parameters).fit(X, y, *others)


def test_cross_entropy_of_zeros_and_ones_is_the_classifiers_loss():
    shares = fit(SilvicRegressor, LABELS[:, 0], objective="cross_entropy", reg_lambda=1)
    expected = fit(SilvicClassifier, LABELS[:, 0], reg_lambda=1).predict_proba(X)[:, 1]
    np.testing.assert_allclose(shares.predict(X), expected, atol=1e-6)


def test_a_share_is_a_weighted_one_and_a_weighted_zero():
    y, settings = expit(Y), {"objective": "cross_entropy", "reg_lambda": 0, "num_leaves": 4}
    settings |= {"min_child_samples": 1, "min_data_in_bin": 1, "min_child_weight": 5}
    model = SilvicRegressor(n_estimators=3, score_training=True, **settings).fit(X.round(1), y)
    doubled = np.tile(X.round(1), (2, 1)), np.repeat([1, 0], 600), np.r_[y, 1 - y]
    oracle = clone(model).fit(*doubled)
    np.testing.assert_allclose(model.predict(X), oracle.predict(X), atol=1e-6)
    expected = log_loss(doubled[1], oracle.predict(doubled[0]), sample_weight=doubled[2])
    assert model.history_["training"]["cross_entropy"][-1] == pytest.approx(expected)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_constant_share_and_offsets(share):
    y = np.full(600, share)
    model = fit(SilvicRegressor, y, objective="cross_entropy")
    np.testing.assert_allclose(model.predict(X), y, atol=1e-9)
    model.set_params(n_estimators=1).fit(X, expit(Y + 1), init_score=Y)
    np.testing.assert_allclose(model.predict(X, init_score=Y), expit(Y + 1), atol=1e-6)


def test_a_leaf_of_mape_is_the_median_with_each_row_weighted_by_its_size():
    y, weights = 10 * Y, 1.0 + np.arange(600) % 3
    model = SilvicRegressor(
        objective="mape", n_estimators=1, learning_rate=1, min_child_samples=20, max_delta_step=0
    ).fit(X, y, weights)
    leaves, found = model.apply(X)[:, 0], model.predict(X)
    assert leaves.max() > 9
    for rows in (leaves == leaf for leaf in set(leaves)):
        losses = abs(y[rows, None] - y[rows]) @ (weights / np.maximum(abs(y), 1))[rows]
        loss = abs(found - y)[rows] @ (weights / np.maximum(abs(y), 1))[rows]
        assert loss == pytest.approx(losses.min())


def test_mape_samples_rows_only_if_asked_to():
    X = np.random.default_rng(0).normal(size=(40_000, 8))
    y = 100 * np.exp(X[:, 0] + X[:, 1] * X[:, 2] / 4)
    model = SilvicRegressor(objective="mape", n_estimators=3)
    default, whole, sampled = (
        model.set_params(split_sample=share).fit(X, y).predict(X) for share in ("auto", 1, 0.3)
    )
    assert np.array_equal(default, whole)
    assert not np.array_equal(default, sampled)


def test_mapes_penalties_do_not_depend_on_the_unit_of_large_targets():
    y, settings = 1 + np.exp(Y), {"objective": "mape", "min_child_weight": 9, "reg_lambda": 5}
    small, large = (fit(SilvicRegressor, y * unit, **settings) for unit in (1, 2.0**30))
    assert len(set(small.predict(X))) > 9
    np.testing.assert_allclose(large.predict(X) / 2.0**30, small.predict(X))


def test_validation_targets_in_another_order_are_refused():
    y = pd.DataFrame(LABELS, columns=list("abc"))
    with pytest.raises(ValueError, match=r"y_val has the columns \['c', 'b', 'a'\]"):
        SilvicClassifier().fit(X, y, X_val=X, y_val=y.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("objective", "y"), [("mape", 10 * Y), ("xentropy", expit(Y))], ids=range(2)
)
def test_they_export(objective, y, tmp_path):
    model = fit(SilvicRegressor, y, objective=objective)
    model.save_model(tmp_path / "model.txt")
    for other in (model.to_lightgbm(), load_model(tmp_path / "model.txt")):
        np.testing.assert_allclose(other.predict(X), model.predict(X))


@pytest.mark.parametrize("n_labels", [2, 3])
@pytest.mark.parametrize("convert", [np.array, sparse.csr_array, lambda y: (y > 0).tolist()])
def test_each_label_gets_the_model_that_it_would_alone(convert, n_labels, tmp_path):
    y = LABELS[:, :n_labels]
    model = fit(SilvicClassifier, convert(y), reg_lambda=1)
    alone = [fit(SilvicClassifier, own, reg_lambda=1) for own in y.T]
    model.save_model(tmp_path / "model.txt")
    for own in (model, load_model(tmp_path / "model.txt"), pickle.loads(pickle.dumps(model))):
        for method in ("predict", "decision_function"):
            expected = np.column_stack([getattr(one, method)(X) for one in alone])
            np.testing.assert_allclose(getattr(own, method)(X), expected, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(X), expit(model.decision_function(X)))
    np.testing.assert_allclose(model.to_lightgbm().predict(X), model.predict_proba(X))
    assert model.score(X, convert(y)) == (model.predict(X) == y).all(axis=1).mean()


def test_labels_that_never_occur_and_early_stopping_on_a_scorer():
    y = np.c_[LABELS, np.zeros(600)]
    model = fit(SilvicClassifier, y, early_stopping=True, scoring=["accuracy", "loss"])
    assert model.predict_proba(X)[:, 3].max() < 1e-9
    assert np.diff(model.history_["validation"]["cross_entropy"]).max() < 0


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (SilvicClassifier(), 2 * LABELS, "only 0 and 1"),
        (SilvicClassifier(objective="multiclass"), LABELS, "one column of classes"),
        (SilvicClassifier(class_weight="balanced"), LABELS, "class_weight"),
        (SilvicRegressor(objective="cross_entropy"), Y, "y from 0 to 1"),
        (SilvicRegressor(objective="mape"), LABELS, "one target"),
    ],
)
def test_bad_targets(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize("cut_off", [1, 5, 50])
@pytest.mark.parametrize("gains", ["linear", [0, 7, 7, 40.5, 1000]], ids=str)
def test_gains_and_the_cut_off_of_ndcg(gains, cut_off):
    X, y, qid = queries(30)
    y, worth = (40 * y, 40 * y) if gains == "linear" else (y, np.take(gains, y.astype(int)))
    model = SilvicRanker(n_estimators=3, label_gain=gains, ndcg_at=cut_off).fit(X, y, qid=qid)
    scores = model.predict(X)
    expected = [
        ndcg_score([worth[rows]], [scores[rows]], k=cut_off)
        if worth[rows].any() and rows.sum() > 1
        else 1
        for rows in (qid == q for q in np.unique(qid))
    ]
    assert model.score(X, y, qid=qid) == pytest.approx(np.mean(expected))


def test_listed_gains_train_as_the_equal_grades_do():
    X, y, qid = queries(30)
    models = [SilvicRanker(n_estimators=3, label_gain=g) for g in ("exponential", [0, 1, 3, 7, 15])]
    assert len({model_bytes(model.fit(X, y, qid=qid)) for model in models}) == 1
    for grades, message in ((y + 1, "from 0 to 4"), (y / 2, "whole numbers")):
        with pytest.raises(ValueError, match=message):
            models[1].fit(X, grades, qid=qid)
