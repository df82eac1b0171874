"""An estimator holds one fitted model, which nothing changes and a refit replaces whole."""

import itertools
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score
from support.data import numerical

from sklearn_silvic import (
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRegressor,
    _core,
    load_model,
)

X, Y = numerical(400)
FRAME = pd.DataFrame(X).rename(columns=str)


def at_every_line(work, look):
    """Call `look` before each line of the package that `work` runs, as another thread might."""

    def trace(frame, event, argument):
        if frame.f_globals.get("__name__", "").startswith("sklearn_silvic"):
            look()
            return trace
        return None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        return work()
    finally:
        sys.settrace(before)


def two_problems():
    """The level "b" has another code and another label in each, so a mix would answer wrongly."""
    first, second = (pd.DataFrame({"k": list(levels) * 40}) for levels in ("bcd", "abc"))
    return (first, np.where(first.k == "b", "B", "other")), (second, second.k.to_numpy())


def test_a_prediction_during_a_refit_is_the_old_models_or_the_new_ones():
    old, new = two_problems()
    model = SilvicClassifier(n_estimators=1, learning_rate=1).fit(*old)
    asked, seen = pd.DataFrame({"k": ["b", "c"]}), set()
    at_every_line(lambda: model.fit(*new), lambda: seen.add(tuple(model.predict(asked))))
    assert seen == {("B", "other"), ("b", "c")}


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_contributions"])
def test_a_refit_during_a_prediction_leaves_it_to_one_model(method):
    fitted = [SilvicClassifier(n_estimators=1, learning_rate=1).fit(*own) for own in two_problems()]
    model, asked = clone(fitted[0]), pd.DataFrame({"k": ["b", "c"]})
    expected = [getattr(own, method)(asked).tolist() for own in fitted]
    for period in range(1, 8):
        states = itertools.cycle([vars(own) for own in fitted for _ in range(period)])
        swap = lambda states=states: setattr(model, "__dict__", next(states))  # noqa: E731
        assert at_every_line(lambda: getattr(model, method)(asked), swap).tolist() in expected


@pytest.mark.parametrize("kind", [SilvicRegressor, SilvicAutoRegressor])
def test_a_refit_forgets_the_column_names(kind):
    model = kind().fit(FRAME[:100], Y[:100]).fit(X[:100], Y[:100])
    assert not hasattr(model, "feature_names_in_")
    assert model.predict(X).shape == Y.shape


def test_assigned_classes_and_names_take_effect_and_are_saved():
    model = SilvicClassifier(n_estimators=2).fit(FRAME, Y > 0)
    expected = np.where(model.predict(FRAME), "high", "low")
    model.classes_ = np.array(["low", "high"])
    del model.feature_names_in_
    for own in pickle.loads(pickle.dumps(model)), model:
        np.testing.assert_array_equal(own.predict(X), expected)


class WithExtra(SilvicRegressor):
    def __init__(self, extra=1, learning_rate=0.1):
        self.extra = extra
        super().__init__(learning_rate=learning_rate, num_leaves=4, n_estimators=3)


def test_a_subclass_saves_and_loads(tmp_path):
    model = clone(WithExtra(extra=2, learning_rate=0.3)).fit(X, Y)
    model.save_model(tmp_path / "model.txt")
    loaded = load_model(tmp_path / "model.txt")
    np.testing.assert_allclose(loaded.predict(X), model.predict(X))
    assert (loaded.learning_rate, loaded.num_leaves) == (0.3, 4)
    assert pickle.loads(pickle.dumps(model)).extra == 2
    assert WithExtra.from_lightgbm_params({"eta": 0.5}).learning_rate == 0.5


def test_a_file_loads_despite_a_parameter_that_we_dont_know(tmp_path):
    text = SilvicRegressor(n_estimators=2).fit(X, Y).model_to_string()
    assert '"params": {' in text
    (tmp_path / "model.txt").write_text(text.replace('"params": {', '"params": {"extra": 2, '))
    assert load_model(tmp_path / "model.txt").n_estimators == 2


def test_an_export_lists_the_parameters_that_were_fitted():
    directions = [1] + [0] * (X.shape[1] - 1)
    model = SilvicRegressor(n_estimators=2, monotone_constraints=directions).fit(X, Y)
    before = model.model_to_string()
    directions[0] = -1
    model.set_params(num_leaves=5, objective="huber")
    assert model.model_to_string() == before
    assert pickle.loads(pickle.dumps(model)).model_to_string() == before


@pytest.mark.parametrize("has_bins", [False, True])
def test_a_scorer_walks_through_each_tree_at_most_once(monkeypatch, has_bins):
    sizes, make = [], _core.Predictor
    monkeypatch.setattr(_core, "Predictor", lambda t: sizes.append(t.n_iterations) or make(t))
    model = SilvicRegressor(n_estimators=30, scoring="explained_variance", early_stopping=False)
    X_val = X[300:] if has_bins else np.where(X[300:] > 1, np.nan, X[300:])
    model.fit(X[:300], Y[:300], X_val=X_val, y_val=Y[300:])
    assert sizes == ([] if has_bins else [1] * 30)


class CountingScorer:
    def __init__(self):
        self.n_calls = 0

    def __call__(self, estimator, X, y):
        self.n_calls += 1
        return r2_score(y, estimator.predict(X))


@pytest.mark.parametrize("change", [None, "training rows", "validation rows", "first validation"])
def test_a_warm_start_scores_its_history_again_only_if_that_has_changed(change):
    scorer = CountingScorer()
    model = SilvicRegressor(n_estimators=20, scoring=scorer, early_stopping=False, warm_start=True)
    validation = {} if change == "first validation" else {"X_val": X[300:], "y_val": Y[300:]}
    model.fit(X[:300], Y[:300], **validation)
    train = slice(250 if change == "training rows" else 300)
    held_out = slice(320 if change == "validation rows" else 300, None)
    scorer.n_calls = 0
    model.set_params(n_estimators=22).fit(X[train], Y[train], X_val=X[held_out], y_val=Y[held_out])
    assert (scorer.n_calls == 2 * (2 + 2)) == (change is None)
    for rows, history in (train, model.train_score_), (held_out, model.validation_score_):
        expected = [r2_score(Y[rows], stage) for stage in model.staged_predict(X[rows])]
        np.testing.assert_array_equal(history[1:], expected)


def test_other_rows_with_the_same_first_and_last_scores_get_their_own_history():
    def middle_only(estimator, X, y):
        return r2_score(y, estimator.predict(X)) if 0 < estimator.n_iter_ < 5 else 0.0

    model = SilvicRegressor(
        n_estimators=5, scoring=middle_only, early_stopping=False, warm_start=True
    )
    model.fit(X[:300], Y[:300], X_val=X[300:350], y_val=Y[300:350])
    model.set_params(n_estimators=6).fit(X[:300], Y[:300], X_val=X[350:], y_val=Y[350:])
    expected = [r2_score(Y[350:], stage) for stage in model.staged_predict(X[350:])]
    np.testing.assert_array_equal(model.validation_score_[1:5], expected[:4])


def test_writing_into_an_attribute_leaves_the_model_as_it_is():
    model = SilvicRegressor(n_estimators=2).fit(FRAME, Y)
    model.is_categorical_[0] = True
    assert not model._model.schema.is_categorical.any()
