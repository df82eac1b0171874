"""Offsets reach every prediction and score, or the call says that they are missing."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, RFECV, SequentialFeatureSelector
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer, r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support.core import assert_close
from support.kinds import KINDS, ORDINARY, for_each, scores

from sklearn_silvic import SilvicAutoRegressor, SilvicClassifier, SilvicRegressor, load_model

RNG = np.random.default_rng(0)
X, OFFSET = RNG.normal(size=(500, 3)), 5 * RNG.normal(size=500)
Y = OFFSET + X[:, 0]
FRAME = pd.DataFrame(X, columns=list("abc")).assign(base=OFFSET)


@for_each(ORDINARY)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_column_does_what_init_score_does(kind, form):
    y, rest = kind.target(Y), kind.metadata(500)
    settings = {"n_estimators": 8, "early_stopping": True}
    given = kind.make(**settings).fit(X, y, init_score=OFFSET, **rest)
    table = form(FRAME.to_numpy())
    named = kind.make(**settings, offset_column=3).fit(table, y, **rest)
    expected = getattr(given, "decision_function", given.predict)(X, init_score=OFFSET)
    np.testing.assert_array_equal(scores(named, table), expected)
    np.testing.assert_array_equal(named.validation_score_, given.validation_score_)
    assert named.score(table, y, **rest) == given.score(X, y, init_score=OFFSET, **rest)
    assert named.feature_importances_[3] == 0


@for_each(KINDS)
def test_the_column_survives_a_pickle(kind):
    model = kind.fit(FRAME, kind.target(Y), n_estimators=5, offset_column="base")
    loaded = pickle.loads(pickle.dumps(model))
    assert_close(scores(loaded, FRAME.assign(base=OFFSET + 2)), scores(model, FRAME) + 2)


def test_the_column_works_in_searches_and_pipelines():
    model = SilvicRegressor(offset_column="base", n_estimators=40)
    search = GridSearchCV(model, {"num_leaves": [3, 5]}, cv=2, scoring="r2")
    assert (
        cross_val_score(make_pipeline(FunctionTransformer(), search), FRAME, Y, cv=2).min() > 0.99
    )


def test_the_column_works_for_one_record_and_in_explanations():
    model = SilvicRegressor(offset_column="base", n_estimators=5).fit(FRAME, Y)
    predicted = model.predict(FRAME)
    assert model.predict(FRAME.iloc[0].to_dict()) == predicted[0]
    assert_close(list(model.staged_predict(FRAME))[-1], predicted)
    parts = model.predict_contributions(FRAME)
    assert_close(parts.sum(axis=1), predicted)
    assert_close(parts[:, 3], OFFSET)
    assert_close(model.predict_interactions(FRAME).sum(axis=2), parts[:, :-1], 1e-9)


@pytest.mark.parametrize(
    ("model", "table", "y", "message"),
    [
        (SilvicRegressor(offset_column="typo"), FRAME, Y, "offset_column.*typo"),
        (SilvicRegressor(offset_column="base"), FRAME.assign(base="x"), Y, "must hold numbers"),
        (
            SilvicRegressor(offset_column="base"),
            FRAME.assign(base=np.nan),
            Y,
            "offset_column 'base'",
        ),
        (SilvicClassifier(offset_column="base"), FRAME, np.arange(500) % 3, "all 3 classes"),
    ],
)
def test_a_column_that_cannot_be_an_offset_is_refused(model, table, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(table, y)


@pytest.mark.parametrize("kind", [SilvicRegressor, SilvicAutoRegressor])
@pytest.mark.parametrize("selector", [RFE, RFECV, partial(SequentialFeatureSelector, n_jobs=2)])
def test_a_selector_cannot_put_another_column_in_its_place(selector, kind):
    with pytest.raises(ValueError, match="would point at another column"):
        selector(kind(offset_column=0)).fit(np.c_[OFFSET, X], Y)


def test_a_model_file_cannot_drop_the_column():
    with pytest.raises(ValueError, match="offset_column"):
        SilvicRegressor(offset_column="base", n_estimators=1).fit(FRAME, Y).model_to_string()


@for_each(KINDS)
def test_a_score_without_the_offsets_is_refused(kind):
    y, rest = kind.target(Y), kind.metadata(500)
    model = kind.make(n_estimators=3).fit(X, y, init_score=OFFSET, **rest)
    for own in (model, pickle.loads(pickle.dumps(model))):
        with pytest.raises(ValueError, match="init_score"):
            own.score(X, y, **rest)
        with pytest.raises(ValueError, match="init_score"):
            get_scorer("neg_mean_absolute_error")(own, X, y)
        assert len(own.predict(X)) == 500  # a rate, say


def test_a_calibration_without_the_offsets_is_refused():
    with pytest.raises(ValueError, match="init_score"):
        CalibratedClassifierCV(SilvicClassifier(n_estimators=3), cv=2).fit(
            X, Y > 0, init_score=OFFSET
        )


def test_a_prediction_without_offsets_can_be_another_models_feature():
    model = SilvicRegressor().fit(X, Y, init_score=OFFSET)
    rate = FunctionTransformer(lambda rows: model.predict(rows)[:, None])
    assert make_pipeline(rate, Ridge()).fit(X, X[:, 0]).score(X, X[:, 0]) > 0.9


def test_a_model_file_remembers_that_it_needs_offsets(tmp_path):
    SilvicRegressor(n_estimators=3).fit(X, Y, init_score=OFFSET).save_model(tmp_path / "model.txt")
    with pytest.raises(ValueError, match="init_score"):
        load_model(tmp_path / "model.txt").score(X, Y)


def test_a_scorer_that_copies_its_rows_cannot_drop_the_offsets():
    model = SilvicRegressor(scoring=lambda own, X, y: r2_score(y, own.predict(X.copy())))
    with pytest.raises(ValueError, match="init_score"):
        model.fit(X, Y, init_score=OFFSET, X_val=X, y_val=Y, init_score_val=OFFSET)
    model.set_params(offset_column="base", n_estimators=30).fit(FRAME, Y, X_val=FRAME, y_val=Y)
    assert model.best_score_ > 0.99
