"""LightGBM's models here."""

import pickle
import re

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.core import assert_batches_equal_walks, assert_close, linked_scores, raw_scores
from support.data import classes, numerical
from support.lightgbm_models import SETTINGS, awkward_rows, train, training_data

from sklearn_silvic import SilvicClassifier, from_lightgbm


def hard_rows(text, as_frame):
    X, _ = training_data(as_frame)
    if as_frame:
        X["size"] = (
            X["size"].cat.rename_categories({"l": "xl"}).cat.reorder_categories(["xl", "m", "s"])
        )
        return X
    rows = awkward_rows(X, text)
    rows[::9, 3] = -0.5
    # Infinities and overflow in linear leaves give NaN, and our exponential saturates.
    return np.clip(rows, -50, 50) if "is_linear=1" in text else rows


def trees_in(text):
    return text[text.index("Tree=0") : text.index("end of trees")]


def numbers_in(text):
    return [float(word) for word in re.findall(r"[= ](-?[\d.]+(?:e[-+]\d+)?|inf)", trees_in(text))]


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("name", SETTINGS)
def test_we_predict_what_lightgbm_does_and_save_the_same_trees(name, as_frame, load_text):
    booster = train(name, as_frame)
    text = booster.model_to_string()
    X = hard_rows(text, as_frame)
    model = pickle.loads(pickle.dumps(load_text(text)))
    assert is_classifier(model) == bool(re.search("^objective=(binary|multi)", text, re.MULTILINE))
    assert_close(raw_scores(model, X), booster.predict(X, raw_score=True))
    assert_close(linked_scores(model, X), booster.predict(X))
    np.testing.assert_array_equal(model.apply(X), booster.predict(X, pred_leaf=True))
    assert_batches_equal_walks(model, X)
    if not as_frame:
        assert_batches_equal_walks(model, sparse.csr_array(X))

    saved = model.model_to_string()
    assert trees_in(saved) == trees_in(text)
    assert load_text(saved).model_to_string() == saved
    np.testing.assert_array_equal(model.to_lightgbm().predict(X), booster.predict(X))
    np.testing.assert_array_equal(linked_scores(load_text(saved), X), linked_scores(model, X))


def test_we_predict_what_lightgbm_3_does(lightgbm3, load_text):
    jobs = [(name, hard_rows("is_linear=1", as_frame)) for name in SETTINGS for as_frame in (0, 1)]
    for (_, X), (text, raw, linked) in zip(jobs, lightgbm3(jobs), strict=True):
        assert "version=v3" in text
        model = load_text(text)
        assert_close(raw_scores(model, X), raw)
        assert_close(linked_scores(model, X), linked)
        if "num_leaves=1\n" not in text:
            assert numbers_in(model.model_to_string()) == numbers_in(text)


@pytest.mark.parametrize("has_parameters", [False, True])
@pytest.mark.parametrize("name", ["multiclass", "cross_entropy", "one leaf"])
def test_files_of_lightgbm_2(name, has_parameters, load_text):
    text = re.sub(
        r"(?m)^(\w+_weight|is_linear|tree_sizes|pandas_categorical)[=:].*\n",
        "",
        train(name).model_to_string(),
    )
    text = text.replace("=v4", "=v2").replace("=cross_entropy", "=xentropy")
    text = text.replace("feature_importances", "feature importances")
    if not has_parameters:  # as in 2.1
        text = text.partition("\nparameters:")[0].replace("end of trees\n", "")
    model, X = load_text(text), training_data(False)[0]
    assert_close(linked_scores(model, X), lightgbm.Booster(model_str=text).predict(X))
    assert_close(linked_scores(model, X), model.to_lightgbm().predict(X))
    with pytest.raises(ValueError, match="cut off"):
        load_text(text[: text.rindex("shrinkage")])


def test_linear_leaves_with_nan():
    X, y = numerical(600)
    X[X[:, 0] > 2, 0] = np.inf
    booster = lightgbm.train({"linear_tree": True, "verbose": -1}, lightgbm.Dataset(X, y), 3)
    assert "nan" in trees_in(booster.model_to_string())
    model, expected = pickle.loads(pickle.dumps(from_lightgbm(booster))), booster.predict(X)
    for found in (model.predict(X), model.to_lightgbm().predict(X)):
        np.testing.assert_allclose(found, expected, atol=1e-12, equal_nan=True)


@pytest.mark.parametrize("name", ["forest of classes", "steep sigmoid", "one against all"])
def test_stages_and_logarithms_follow_the_link(name):
    booster, X = train(name), training_data(False)[0]
    model = from_lightgbm(booster)
    stages = zip(model.staged_predict_proba(X), model.staged_predict_log_proba(X), strict=True)
    for n, (probabilities, logs) in enumerate(stages, 1):
        expected = booster.predict(X, num_iteration=n)
        assert_close(probabilities[:, 1] if expected.ndim == 1 else probabilities, expected)
        assert_close(np.exp(logs), probabilities)


def test_two_softmax_outputs_score_as_a_binary_classifier():
    X, y = training_data(False)
    assert get_scorer("roc_auc")(from_lightgbm(train("softmax of two")), X, classes(y, 2)) > 0.9


def test_sparse_rows_with_zero_as_missing():
    booster, X = train("zero as missing"), sparse.csr_matrix(training_data(False)[0])
    assert_close(from_lightgbm(booster).predict(X), booster.predict(X))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_frames_in_other_forms():
    booster, X = train("regression", as_frame=True), training_data(True)[0]
    model, expected = from_lightgbm(booster), booster.predict(X)
    plain = X.astype({"shop": float, "size": str})
    codes = X.assign(shop=X["shop"].cat.codes, size=X["size"].cat.codes).to_numpy()
    for form in (plain, pl.from_pandas(plain), codes):
        assert_close(model.predict(form), expected)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(X.iloc[:, ::-1])


def test_ordered_categories_and_integer_columns_are_told_apart_by_the_frame():
    X, y = training_data(True)
    X["size"] = X["size"].cat.as_ordered()
    X.loc[::9, "size"] = np.nan
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y), 9)
    assert booster.feature_importance()[4] > 0
    assert_close(from_lightgbm(booster).predict(X), booster.predict(X))
    with pytest.raises(ValueError, match="2 category columns"):
        from_lightgbm(booster).predict(X.astype({"size": str}))

    X["shop"] = X["shop"].cat.codes % 3
    data = lightgbm.Dataset(X, y, categorical_feature=["shop"])
    booster = lightgbm.train({"verbose": -1}, data, 9)
    assert_close(from_lightgbm(booster).predict(X), booster.predict(X))


def test_an_estimator_brings_its_labels_parameters_and_best_iteration():
    X, y = numerical(600)
    X, y = pd.DataFrame(X).add_prefix("x "), np.array([10, 20, 30])[classes(y, 3)]
    theirs = lightgbm.LGBMClassifier(num_leaves=9, learning_rate=0.9, reg_lambda=2, verbose=-1)
    stop = [lightgbm.early_stopping(3, verbose=False)]
    theirs.fit(X[:400], y[:400], eval_X=X[400:], eval_y=y[400:], callbacks=stop)
    ours = from_lightgbm(theirs)
    assert ours.best_iteration_ == ours.n_estimators == theirs.best_iteration_ < 100
    assert (ours.num_leaves, ours.learning_rate, ours.reg_lambda) == (9, 0.9, 2)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    gains = theirs.booster_.feature_importance("gain")
    assert_close(ours.feature_importances_, gains / gains.sum(), 1e-5)
    assert clone(ours).fit(X, y).feature_names_in_[0] == "x 0"


def test_a_custom_loss_gives_raw_scores_or_probabilities():
    X, y = numerical(300)

    def loss(y, raw):
        return 1 / (1 + np.exp(-raw)) - y, np.full(len(y), 0.25)

    theirs = lightgbm.LGBMClassifier(objective=loss, n_estimators=5, verbose=-1).fit(X, y > 0)
    raw = theirs.predict(X, raw_score=True)
    assert_close(from_lightgbm(theirs.booster_).predict(X), raw)
    assert_close(from_lightgbm(theirs).predict_proba(X)[:, 1], 1 / (1 + np.exp(-raw)))


def test_a_loaded_model_ends_a_pipeline():
    X, y = numerical(300)
    scaler = StandardScaler().fit(X)
    theirs = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1).fit(scaler.transform(X), y)
    expected = theirs.booster_.predict(scaler.transform(X))
    assert_close(make_pipeline(scaler, from_lightgbm(theirs)).predict(X), expected)


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("name", ["regression", "multiclass", "dart", "linear classes"])
def test_warm_start_adds_to_lightgbms_trees(name, as_frame):
    booster = train(name, as_frame)
    X, signal = training_data(as_frame)
    model = from_lightgbm(booster)
    is_classes = isinstance(model, SilvicClassifier)
    y = classes(signal, len(model.classes_)) if is_classes else np.exp(signal / 2)
    before = model.score(X, y)
    model.set_params(warm_start=True, n_estimators=30).fit(X, y)
    assert model.score(X, y) > before
    again = model.to_lightgbm()
    assert_close(again.predict(X, num_iteration=6), booster.predict(X))
    assert_close(again.predict(X), linked_scores(model, X))


@pytest.mark.parametrize(
    ("name", "cause"), [("fair", "objective"), ("forest", "forest"), ("square root", "reg_sqrt")]
)
def test_warm_start_refuses_scores_that_it_would_misread(name, cause):
    model = from_lightgbm(train(name)).set_params(warm_start=True, n_estimators=9)
    with pytest.raises(ValueError, match=cause):
        model.fit(*training_data(False))


def test_from_lightgbm_names_what_it_takes():
    with pytest.raises(TypeError, match="load_model"):
        from_lightgbm("model.txt")
    with pytest.raises(NotFittedError):
        from_lightgbm(lightgbm.LGBMRegressor())
