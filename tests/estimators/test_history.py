"""Several scores on several sets, and errors that translate other libraries' arguments."""

import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from support.core import model_bytes
from support.data import classes, numerical, queries

from sklearn_silvic import SilvicAutoRegressor, SilvicClassifier, SilvicRanker, SilvicRegressor

X, Y = numerical(900)
SETS = {"near": slice(500, 700), "far": slice(700, None)}


def fit(model, y, sets=SETS, **others):
    tables, targets = ({name: own[rows] for name, rows in sets.items()} for own in (X, y))
    return model.fit(X[:500], y[:500], X_val=tables, y_val=targets, **others)


@pytest.mark.parametrize(
    ("objective", "name", "oracle"),
    [
        ("squared_error", "squared_error", metrics.mean_squared_error),
        ("absolute_error", "absolute_error", metrics.mean_absolute_error),
        ("quantile", "pinball_loss", metrics.mean_pinball_loss),
        ("poisson", "poisson_deviance", metrics.mean_poisson_deviance),
        ("gamma", "gamma_deviance", metrics.mean_gamma_deviance),
        ("tweedie", "tweedie_deviance", lambda *a: metrics.mean_tweedie_deviance(*a, power=1.5)),
        ("mape", "mape", metrics.mean_absolute_percentage_error),
    ],
)
def test_the_history_has_the_usual_signs_and_units(objective, name, oracle):
    y = 1 + np.exp(Y / 3)
    worst = metrics.make_scorer(metrics.max_error, greater_is_better=False)
    scoring = ["loss", "neg_median_absolute_error", None, worst]
    model = fit(SilvicRegressor(n_estimators=3, objective=objective, scoring=scoring), y)
    oracles = {name: oracle, "median_absolute_error": metrics.median_absolute_error}
    oracles |= {"r2": metrics.r2_score, "max_error": metrics.max_error}
    history = pickle.loads(pickle.dumps(model)).history_
    assert list(history) == ["near", "far", "training"]
    for rows, curves in zip([*SETS.values(), slice(500)], history.values(), strict=True):
        assert list(curves) == list(oracles)
        for score, own in oracles.items():
            expected = [own(y[rows], stage) for stage in model.staged_predict(X[rows])]
            np.testing.assert_allclose(curves[score][1:], expected)


def test_the_first_score_on_the_first_set_stops_the_fit():
    y = classes(Y + 2 * np.random.default_rng(0).normal(size=900), 2)
    scoring = {"area": "roc_auc", "cost": "loss"}
    model = SilvicClassifier(scoring=scoring, n_iter_no_change=4, learning_rate=0.3)
    fit(model, y, sample_weight_val={"far": np.arange(200.0)})
    alone = clone(model).set_params(scoring="roc_auc")
    alone.fit(X[:500], y[:500], X_val=X[500:700], y_val=y[500:700])
    assert model_bytes(model) == model_bytes(alone)
    assert model.n_iter_ < 100
    np.testing.assert_array_equal(model.history_["near"]["area"], alone.validation_score_)
    expected = metrics.log_loss(y[700:], model.predict_proba(X[700:]), sample_weight=range(200))
    assert model.history_["far"]["cost"][model.best_iteration_] == pytest.approx(expected)


def test_training_scores_without_validation_and_the_reverse(capsys):
    model = SilvicRegressor(n_estimators=3, score_training=True, verbose=2).fit(X, Y)
    (last,) = model.history_["training"]["squared_error"][3:]
    assert last == pytest.approx(metrics.mean_squared_error(Y, model.predict(X)))
    assert f"training squared_error {last:.6g}" in capsys.readouterr().out
    assert (model.best_score_, len(model.validation_score_)) == (None, 0)
    assert list(fit(SilvicRegressor(n_estimators=1, score_training=False), Y).history_) == [*SETS]
    assert SilvicRegressor(n_estimators=1).fit(X, Y).history_ == {}


def test_a_warm_start_continues_every_curve_and_fills_in_new_ones():
    whole = fit(SilvicRegressor(n_estimators=5, scoring=["r2", "loss"], warm_start=True), Y)
    for first_sets in (SETS, {"near": slice(600, 700)}):
        model = fit(clone(whole).set_params(n_estimators=2), Y, first_sets)
        np.testing.assert_equal(fit(model.set_params(n_estimators=5), Y).history_, whole.history_)


def test_a_rankers_sets():
    X, y, qid = queries(30)
    sets = {f"{name}_val": {"all": own} for name, own in {"X": X, "y": y, "qid": qid}.items()}
    model = SilvicRanker(n_estimators=2, early_stopping=False).fit(X, y, qid=qid, **sets)
    assert model.history_["all"]["ndcg"][2] == model.score(X, y, qid=qid)


@pytest.mark.parametrize(
    ("scoring", "arguments", "message"),
    [
        (["loss", "nonsense"], {}, "scoring contains 'nonsense'"),
        (["r2", None], {}, "its own text name"),
        ([], {}, "at least one"),
        ("loss", {"X_val": X, "y_val": {"a": Y}}, "X_val must be a dict"),
        ("loss", {"X_val": {"training": X}, "y_val": {"training": Y}}, "other than 'training'"),
        ("loss", {"X_val": {"a": X}, "y_val": {"a": Y[1:]}}, r"y_val\['a'\] has 899"),
    ],
)
def test_bad_sets_and_scores(scoring, arguments, message):
    with pytest.raises(ValueError, match=message):
        SilvicRegressor(scoring=scoring).fit(X, Y, **arguments)


def test_truncate_gives_a_stage():
    model = SilvicRegressor(n_estimators=4).fit(X, Y)
    np.testing.assert_array_equal(model.truncate(2).predict(X), list(model.staged_predict(X))[1])
    with pytest.raises(ValueError, match="n_iterations"):
        model.truncate(5)


def test_a_generator_seeds_the_fit():
    def fitted(seed):
        model = SilvicRegressor(
            n_estimators=2, subsample=0.5, random_state=np.random.default_rng(seed)
        )
        return model_bytes(pickle.loads(pickle.dumps(model.fit(X, Y))))

    assert fitted(1) == fitted(1) != fitted(2)


@pytest.mark.parametrize(
    ("call", "ours"),
    [
        (lambda: SilvicRegressor(min_data_in_leaf=5), "use min_child_samples"),
        (lambda: SilvicClassifier(gamma=1), "use min_split_gain"),
        (lambda: SilvicRegressor(early_stopping_rounds=5), "n_iter_no_change"),
        (lambda: SilvicRegressor(zero_as_missing=True), "no counterpart"),
        (lambda: SilvicRegressor().set_params(eta=0.1), "use learning_rate"),
        (lambda: SilvicAutoRegressor(nthread=2), "use n_jobs"),
        (lambda: SilvicRegressor().fit(X, Y, eval_set=[]), "use X_val and y_val"),
        (lambda: SilvicRanker().fit(X, Y, group=[900]), "use qid"),
        (lambda: SilvicClassifier().predict_proba(X, num_iteration=2), "truncate"),
        (lambda: SilvicRegressor(colour=1), r"argument 'colour'\.$"),
    ],
)
def test_a_peers_argument_gets_our_name(call, ours):
    with pytest.raises((TypeError, ValueError), match=ours):
        call()
