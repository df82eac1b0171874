"""Scripts with LightGBM's estimators give the same results under both imports."""

import inspect
import pickle
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from support.both import FIT, HELD, SIGNAL, SMALL, X, assert_close, under_both
from support.data import classes, mixed_frame, queries

import sklearn_silvic.lightgbm as ours

pytestmark = pytest.mark.filterwarnings("ignore:.*(eval_set.* deprecated|valid feature names)")

TARGETS = {
    "regression": SIGNAL,
    "tweedie": np.exp(SIGNAL / 4),
    "binary": np.array(["no", "yes"])[classes(SIGNAL, 2)],
    "multiclass": classes(SIGNAL, 3) * 10,
}


def make(lgb, objective, **settings):
    if objective in ("binary", "multiclass"):
        return lgb.LGBMClassifier(**SMALL | settings)
    return lgb.LGBMRegressor(objective=objective, **SMALL | settings)


def largest_error(y, predicted, weights):
    errors = abs(y - (predicted if predicted.ndim == 1 else predicted.argmax(axis=1)))
    return [
        ("largest", errors.max(), False),
        ("weighted", np.average(errors, weights=weights), False),
    ]


@pytest.mark.parametrize("name", ["LGBMModel", "LGBMRegressor", "LGBMClassifier", "LGBMRanker"])
def test_the_signatures_are_lightgbms(name):
    def outline(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in found if p.name not in ("eval_X", "eval_y")]

    for method in ("__init__", "fit", "predict"):
        first, second = under_both(lambda lgb, method=method: getattr(getattr(lgb, name), method))
        assert outline(first) == outline(second)


@pytest.mark.parametrize(
    ("objective", "metrics"),
    [
        ("regression", ["MAE", "rmse", "quantile", "huber", "mape"]),
        ("tweedie", ["poisson", "gamma"]),
        ("binary", ["auc", "error", "average_precision", "cross_entropy", "l2"]),
        ("multiclass", ["error"]),
    ],
)
def test_metrics_on_several_sets(objective, metrics):
    y, weights = TARGETS[objective], 1.0 + np.arange(900) % 3
    training = X[FIT], y[FIT]

    def script(lgb):
        history = {}
        model = make(lgb, objective).fit(
            *training,
            weights[FIT],
            eval_set=[training, (X[HELD], y[HELD]), (X[700:], y[700:])],
            eval_sample_weight=[None, weights[HELD], None],
            eval_metric=[*metrics, largest_error],
            callbacks=[lgb.record_evaluation(history)],
        )
        assert history == model.evals_result_
        return {"history": history, "best": model.best_score_, "at": model.best_iteration_}

    assert_close(*under_both(script))


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, {"stopping_rounds": 3}),
        ({}, {"stopping_rounds": 3, "first_metric_only": True}),
        ({}, {"stopping_rounds": 2, "min_delta": [0.05, 0.01]}),
        ({}, {"stopping_rounds": 90}),
        ({"early_stopping_rounds": 3, "metric": "None"}, {"stopping_rounds": 0}),
    ],
    ids=str,
)
def test_early_stopping(settings, options):
    noisy = SIGNAL + 2 * np.random.default_rng(0).normal(size=900)
    training = X[FIT], noisy[FIT]

    def script(lgb):
        stop = [lgb.early_stopping(**options, verbose=False)] * (options["stopping_rounds"] > 0)
        model = make(lgb, "regression", n_estimators=60, learning_rate=0.3, **settings)
        model.set_params(min_child_samples=20).fit(
            *training,
            eval_set=[training, (X[HELD], noisy[HELD])],
            eval_names=["fit", "held"],
            eval_metric="l1",
            callbacks=stop,
        )
        assert 0 < model.best_iteration_ < 60
        facts = {"at": model.best_iteration_, "kept": model.n_estimators_, "y": model.predict(X)}
        return facts | {"best": model.best_score_, "history": model.evals_result_}

    assert_close(*under_both(script))


@pytest.mark.parametrize("objective", TARGETS)
def test_predictions_importances_and_files(objective, tmp_path):
    def script(lgb):
        model = make(lgb, objective).fit(X, TARGETS[objective], feature_name=list("abcde"))
        model = pickle.loads(pickle.dumps(model))
        model.booster_.save_model(tmp_path / "model.txt", num_iteration=5)
        predict = getattr(model, "predict_proba", model.predict)
        flags = ("raw_score", "pred_leaf", "pred_contrib")
        assert model.feature_name_ == list("abcde")
        return {flag: model.predict(X, **{flag: True}, num_iteration=3) for flag in flags} | {
            "score": model.score(X, TARGETS[objective]),
            "all": predict(X),
            "booster": model.booster_.predict(X),
            "splits": model.feature_importances_,
            "gains": model.booster_.feature_importance("gain"),
            "file": lgb.Booster(model_file=tmp_path / "model.txt").predict(X),
            "in LightGBM": lightgbm.Booster(model_file=tmp_path / "model.txt").predict(X),
        }

    assert_close(*under_both(script))


@pytest.mark.parametrize("source", ["estimator", "booster", "file", "LightGBM's"])
def test_init_model(source, tmp_path):
    y = TARGETS["binary"]

    def script(lgb):
        first = make(lightgbm if source == "LightGBM's" else lgb, "binary").fit(X[FIT], y[FIT])
        first.booster_.save_model(tmp_path / "model.txt")
        start = {"estimator": first, "file": tmp_path / "model.txt"}.get(source, first.booster_)
        model = make(lgb, "binary", n_estimators=3, class_weight={"no": 1, "yes": 2})
        model.fit(X, y, eval_set=(X[HELD], y[HELD]), init_model=start)
        sizes = first.booster_.num_trees(), model.booster_.num_trees()
        return {"sizes": sizes, "p": model.predict_proba(X), "history": model.evals_result_}

    assert_close(*under_both(script))


@pytest.mark.parametrize("settings", [{}, {"label_gain": [0, 1, 2, 3, 9]}], ids=str)
def test_ranking(settings):
    X, y, qid = queries(60)
    order = np.argsort(qid, kind="stable")
    X, y, group = X[order].round(1), y[order], np.unique(qid, return_counts=True)[1]

    def script(lgb):
        model = lgb.LGBMRanker(**SMALL, **settings).fit(
            X, y, group=group, eval_set=[(X.copy(), y)], eval_group=[group], eval_at=[3, 10]
        )
        return model.evals_result_

    assert_close(*under_both(script), 0.02)


@pytest.mark.parametrize("named", ["auto", ["size"], []], ids=str)
def test_categorical_columns_in_a_search(named):
    frame, y = mixed_frame(900)
    frame = frame.astype({"city": "category"})

    def script(lgb):
        model = clone(lgb.LGBMRegressor(**SMALL, min_data_per_group=10))
        search = GridSearchCV(model, {"lambda_l2": [0, 300]}, cv=2, error_score="raise")
        return search.fit(frame, y, categorical_feature=named).cv_results_["mean_test_score"]

    assert_close(*under_both(script), 0.02)


def test_log_lines_and_the_plot(capsys):
    def script(lgb):
        frame = pd.DataFrame(X, columns=["a b", *"cdef"])
        model = make(lgb, "regression")
        model.fit(frame, SIGNAL, eval_set=[(frame, SIGNAL)], callbacks=[lgb.log_evaluation(4)])
        ax = lgb.plot_importance(model, Figure().subplots(), max_num_features=2)
        bars = [
            (t.get_text(), b.get_width())
            for t, b in zip(ax.get_yticklabels(), ax.patches, strict=True)
        ]
        return [line[:-2] for line in capsys.readouterr().out.splitlines()], bars

    found, expected = under_both(script)
    assert found == expected
    assert len(found[0]) == len(found[1]) == 2


def test_one_error_lists_what_is_lacking():
    model = ours.LGBMRegressor(monotone_penalty=2, cegb_penalty_split=1)
    with pytest.raises(ValueError, match="does not support") as error:
        model.fit(X, SIGNAL, eval_set=[(X, SIGNAL)], eval_metric="xentlambda")
    for word in ("monotone_penalty", "cegb_penalty_split", "cross_entropy_lambda"):
        assert word in str(error.value)
    with pytest.raises(ValueError, match="predict_raw_score, leaf_index"):
        make(ours, "regression").fit(X, SIGNAL).predict(X, predict_raw_score=True, leaf_index=True)
    with pytest.raises(AttributeError, match="has no 'plot_tree'"):
        _ = ours.plot_tree


@pytest.mark.parametrize(("n_classes", "present"), [(4, [0, 2, 3]), (2, [1])])
def test_continuing_without_a_class(n_classes, present):
    y = classes(SIGNAL, n_classes)
    first, rows = make(ours, "binary").fit(X, y), np.isin(y, present)
    with pytest.raises(ValueError, match="doesn't know their labels"):
        make(ours, "binary").fit(X[rows], y[rows], init_model=first.booster_)
    with pytest.raises(ValueError, match="init_model has"):
        make(ours, "binary").fit(X, y + 1, init_model=first)
    more = make(ours, "binary").fit(X[rows], y[rows], init_model=first)
    assert list(more.classes_) == list(range(n_classes))
    assert more.score(X[rows], y[rows]) >= first.score(X[rows], y[rows])


@pytest.mark.parametrize(
    ("settings", "y", "arguments"),
    [
        ({}, ["only"] * 900, {}),
        ({"objective": "multiclass", "num_class": 2}, TARGETS["binary"], {}),
        ({"objective": "ovr"}, TARGETS["multiclass"], {}),
        ({"class_weight": {}}, TARGETS["multiclass"], {"init_score": np.arange(2700) / 900}),
        ({"class_weight": {"1": 3}}, classes(SIGNAL, 3).astype(str), {}),
    ],
)
def test_classifiers_of_every_shape(settings, y, arguments):
    def script(lgb):
        model = make(lgb, "binary").set_params(**settings).fit(X, y, **arguments)
        return {"p": model.predict_proba(X), "y": model.predict(X).tolist(), "n": model.n_iter_}

    assert_close(*under_both(script))


def test_a_callable_objective_applies_the_weights_itself():
    def squared(y, raw, weights):
        return weights * (raw - y), weights

    def script(lgb):
        return make(lgb, squared).fit(X, SIGNAL + 5, 1.0 + np.arange(900) % 3).predict(X)

    assert_close(*under_both(script))


def test_lightgbms_own_early_stopping_passes_over_the_training_set():
    noisy = SIGNAL + 4 * np.random.default_rng(0).normal(size=900)
    sets = [(X[FIT], noisy[FIT]), (X[HELD], noisy[HELD])]
    model = make(ours, "regression", n_estimators=40, learning_rate=0.5)
    model.fit(*sets[0], eval_set=sets, callbacks=[lightgbm.early_stopping(99, verbose=False)])
    assert model.best_iteration_ == 1 + np.argmin(model.evals_result_["valid_1"]["l2"]) < 20


def test_lightgbms_own_callbacks_and_one_that_uses_the_model(capsys):
    def script(lgb):
        seen, pair = [], (X[HELD], SIGNAL[HELD])
        callbacks = [
            lightgbm.early_stopping(2, min_delta=0.2, verbose=False),
            lightgbm.log_evaluation(),
        ]
        callbacks.append(lambda env: seen.append(env.model.predict(X[:3])))
        model = make(lgb, "regression").fit(X, SIGNAL, eval_set=[pair], callbacks=callbacks)
        return {"at": model.best_iteration_, "seen": seen[:2]}

    assert_close(*under_both(script))


def test_a_subclass_with_parameters_of_its_own():
    class Own(ours.LGBMRegressor):
        def __init__(self, colour=1, **others):
            self.colour = colour
            super().__init__(**others)

    model = clone(Own(colour=2, n_estimators=3, min_data=5)).fit(X, SIGNAL)
    assert (model.colour, model.n_estimators_, model.booster_.estimator.min_child_samples) == (
        2,
        3,
        5,
    )


def test_a_classifier_with_a_callable_objective_gives_raw_scores():
    def logistic(y, raw):
        p = 1 / (1 + np.exp(-raw))
        return p - y, p * (1 - p)

    model = make(ours, "binary").set_params(objective=logistic).fit(X, TARGETS["binary"])
    with pytest.warns(UserWarning, match="raw scores"):
        np.testing.assert_array_equal(model.predict(X), model.predict(X, raw_score=True))


def test_other_seeds_count_and_unknown_parameters_are_named():
    fits = (
        make(ours, "regression", subsample=0.5, subsample_freq=1, bagging_seed=k) for k in (1, 1, 2)
    )
    assert len({model.fit(X, SIGNAL).predict(X).tobytes() for model in fits}) == 2
    with pytest.warns(UserWarning, match="no effect: num_leafs"):
        make(ours, "regression", num_leafs=3).fit(X, SIGNAL)


def test_it_fits_without_lightgbm():
    script = """
import sys; sys.modules["lightgbm"] = None
import sklearn_silvic.lightgbm as lgb
model = lgb.LGBMClassifier(min_child_samples=1, min_data_in_bin=1)
model.fit([[0], [1]], ["a", "b"], eval_X=[[0]], eval_y=["a"], callbacks=[lgb.early_stopping(5)])
print(model.predict([[1]])[0], model.booster_.model_to_string()[:4])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("b tree\n")
