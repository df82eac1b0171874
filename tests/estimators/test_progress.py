"""`verbose`, and scikit-learn's callback objects."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import GridSearchCV
from support.data import numerical

from sklearn_silvic import SilvicRegressor
from sklearn_silvic._compat import SKLEARN
from sklearn_silvic._estimators.callbacks import _has_callbacks

X, y = numerical(400)
WEIGHTS = np.arange(len(y)) % 3
# Before 1.10 a callback needs no base class.
Base = sklearn.callback.FitCallback if SKLEARN >= (1, 10) else object


@pytest.fixture
def callbacks():
    if SKLEARN < (1, 9):
        pytest.skip("needs scikit-learn 1.9")
    return sklearn.callback


class Recorder(Base):
    def __init__(self, stop_at=None, fail=False):
        self.events, self.checkpoints, self.stop_at, self.fail = [], [], stop_at, fail

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(f"+{context.task_name}")

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        if self.fail:
            raise KeyError("from the callback")
        self.events.append(f"-{context.task_name}")
        self.checkpoints.append(fitted_estimator)
        return context.task_id == self.stop_at


@pytest.mark.parametrize("verbose", [0, -1])
def test_silence(verbose, capfd):
    SilvicRegressor(n_estimators=3, verbose=verbose).fit(X, y)
    assert tuple(capfd.readouterr()) == ("", "")


def test_verbose_shows_the_score_and_the_time_left(capsys):
    model = SilvicRegressor(n_estimators=5, verbose=2, early_stopping=True).fit(X, y)
    lines = re.findall(
        r"\[(\d)/5\] validation squared_error (\S+), training squared_error \S+, \d:\d\d:\d\d left",
        capsys.readouterr().out,
    )
    expected = list(enumerate(-2 * model.validation_score_))[1:]
    np.testing.assert_allclose(np.array(lines, dtype=float), expected, rtol=1e-5)
    SilvicRegressor(n_estimators=5, verbose=1).fit(X, y)
    assert re.match(r"(?s)\[1/5\] .*\[5/5\] .*Kept 5 of 5", capsys.readouterr().out)


def test_a_callback_sees_each_iteration_and_can_stop_the_fit(callbacks):
    recorder = Recorder(stop_at=1)
    model = SilvicRegressor().set_callbacks(recorder).fit(X, y)
    assert model.n_iter_ == 2
    assert recorder.events == [
        "setup",
        "+fit",
        *["+iteration", "-iteration"] * 2,
        "-fit",
        "teardown",
    ]
    stages = [*model.staged_predict(X), model.predict(X)]
    for checkpoint, expected in zip(recorder.checkpoints, stages, strict=True):
        restored = pickle.loads(pickle.dumps(checkpoint.set_callbacks()))
        np.testing.assert_array_equal(restored.predict(X), expected)


def test_a_checkpoint_never_answers_from_stale_scores(callbacks):
    recorder, rows = Recorder(), X.copy()
    SilvicRegressor(n_estimators=2).set_callbacks(recorder).fit(rows, y)
    first, second, _ = (checkpoint.set_callbacks() for checkpoint in recorder.checkpoints)
    refitted = SilvicRegressor(n_estimators=2).fit(rows, -y)
    np.testing.assert_array_equal(first.fit(rows, -y).predict(rows), refitted.predict(rows))
    rows[:] = rows[::-1]
    np.testing.assert_array_equal(second.predict(rows), second.predict(rows.copy()))


def test_a_checkpoint_has_nothing_of_an_earlier_fit(callbacks):
    recorder = Recorder()
    model = SilvicRegressor(n_estimators=2).fit(pd.DataFrame(X).rename(columns=str), y)
    model.set_callbacks(recorder).fit(X, y, X_val=X, y_val=y)
    first = recorder.checkpoints[0]
    assert not hasattr(first, "feature_names_in_")
    np.testing.assert_array_equal(first.validation_score_, model.validation_score_[:2])


def test_callbacks_are_found_wherever_scikit_learn_keeps_them(callbacks):
    class Moved(SilvicRegressor):
        def set_callbacks(self, *given):
            self.elsewhere = list(given)
            return self

    assert _has_callbacks(Moved().set_callbacks(Recorder()))
    assert not _has_callbacks(SilvicRegressor().set_callbacks(Recorder()).set_callbacks())


def test_a_failing_callback_is_torn_down_and_leaves_the_estimator_unfitted(callbacks):
    recorder = Recorder(fail=True)
    model = SilvicRegressor().set_callbacks(recorder)
    before = set(vars(model))
    with pytest.raises(KeyError, match="from the callback"):
        model.fit(X, y)
    assert (recorder.events[-1], set(vars(model))) == ("teardown", before)


def assert_logged(rows, model, X, y, weights):
    logged = [row["r2"] for row in rows if row["task_name"] == "iteration"]
    expected = [r2_score(y, stage, sample_weight=weights) for stage in model.staged_predict(X)]
    np.testing.assert_allclose(logged, expected)


def test_scoring_monitor(callbacks):
    option, field = ("scoring_train", "train_scores") if SKLEARN >= (1, 10) else ("scoring", "data")
    monitor = callbacks.ScoringMonitor(**{option: "r2"})
    model = SilvicRegressor(n_estimators=4).set_callbacks(monitor).fit(X, y, WEIGHTS)
    assert_logged(getattr(monitor.get_logs(), field), model, X, y, WEIGHTS)


@pytest.mark.skipif(SKLEARN < (1, 10), reason="needs scikit-learn 1.10")
@sklearn.config_context(enable_metadata_routing=True)
def test_weights_and_validation_rows_are_routed_to_callbacks(callbacks):
    def r2(name):
        return {"r2": make_scorer(r2_score).set_score_request(sample_weight=name)}

    monitor = callbacks.ScoringMonitor(scoring_train=r2(True), scoring_val=r2("sample_weight_val"))
    monitor.set_on_fit_task_end_request(X_val=True, y_val=True)
    train, held_out = ([part[rows] for part in (X, y, WEIGHTS)] for rows in np.s_[:300, 300:])
    model = SilvicRegressor(n_estimators=4, early_stopping=False)
    model.set_callbacks(monitor, Recorder())
    model.fit(*train, X_val=held_out[0], y_val=held_out[1], sample_weight_val=held_out[2])
    assert_logged(monitor.get_logs().train_scores, model, *train)
    assert_logged(monitor.get_logs().val_scores, model, *held_out)


def test_progress_bar_alone_and_in_a_search(callbacks, capsys):
    model = SilvicRegressor(n_estimators=4)
    search = GridSearchCV(model, {"num_leaves": [3, 4]}, cv=2)
    search.set_callbacks(callbacks.ProgressBar(max_propagation_depth=None)).fit(X, y)
    assert "SilvicRegressor" in capsys.readouterr().out
    model.set_callbacks(callbacks.ProgressBar()).fit(X, y)
    assert re.search("SilvicRegressor.*100%", capsys.readouterr().out)
