"""`Dataset`, `train`, `cv` and `Booster` give what LightGBM's do."""

import copy
import inspect
import logging
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from support.both import (
    BASE,
    FIT,
    GROUP,
    HELD,
    SIGNAL,
    WEIGHTS,
    X,
    assert_close,
    fit,
    under_both,
)
from support.data import classes

import sklearn_silvic.lightgbm as ours
from sklearn_silvic.lightgbm import _reporting

TWO, THREE = classes(SIGNAL, 2), classes(SIGNAL, 3)
RARE = (np.quantile(SIGNAL, 0.8) < SIGNAL).astype(int)


def squared(raw, data):
    weights = data.get_weight()
    return weights * (raw - data.get_label()), weights


def softmax(raw, data):
    p = np.exp(raw) / np.exp(raw).sum(axis=1, keepdims=True)
    return p - np.eye(3)[data.get_label().astype(int)], 2 * p * (1 - p)


def bias(predicted, data):
    return "bias", abs(np.mean(predicted.reshape(data.num_data(), -1).T - data.get_label())), False


def test_the_signatures_are_lightgbms():
    def outline(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    for name in set(ours.__all__) & set(lightgbm.__all__):
        member, theirs = getattr(ours, name), getattr(lightgbm, name)
        if inspect.isfunction(member):
            assert outline(member) == outline(theirs), name
        elif name in ("Booster", "CVBooster", "Dataset"):
            for own, method in inspect.getmembers(member, inspect.isfunction):
                if own == "__init__" or own[0] != "_":
                    assert outline(method) == outline(getattr(theirs, own)), own


CASES = {
    "fair": (SIGNAL, {"objective": "fair", "fair_c": 3}),
    "huber": (SIGNAL * 9, {"objective": "huber", "alpha": 2}),
    "no average": (SIGNAL + 9, {"boost_from_average": False}),
    "unbalanced": (RARE, {"objective": "binary", "is_unbalance": True}),
    "positive weight": (RARE, {"objective": "binary", "scale_pos_weight": 3}),
    "one class": (0 * TWO, {"objective": "binary", "metric": "auc,binary_error"}),
    "labels of -1 and 1": (2 * TWO - 1, {"objective": "binary"}),
    "two outputs": (TWO, {"objective": "softmax", "num_class": 2, "metric": "auc_mu"}),
    "one against all": (THREE, {"objective": "ova", "num_class": 3}),
    "callable": (SIGNAL, {"objective": squared, "metric": "l1,fair"}),
    "callable on classes": (THREE, {"objective": softmax, "num_class": 3, "metric": "multi_error"}),
    "shares": (TWO * 0.8 + 0.1, {"objective": "xentropy", "metric": "kldiv,xentropy"}),
    "deviance": (np.exp(SIGNAL / 4), {"objective": "poisson", "metric": "gamma_deviance"}),
    "many bins": (SIGNAL, {"max_bin": 10**6}),
    "weighed pairs": (
        THREE,
        {"objective": "multiclass", "num_class": 3, "metric": "auc_mu"}
        | {"auc_mu_weights": [0, 1, 5, 2, 0, 1, 1, 3, 0]},
    ),
    # Every earlier iteration is dropped, so no random draw decides anything.
    "dart": (
        SIGNAL + 3,
        {"boosting": "dart", "drop_rate": 1, "skip_drop": 0, "uniform_drop": True},
    ),
    "dart as in XGBoost": (
        THREE,
        {"objective": "multiclass", "num_class": 3, "boosting": "dart", "xgboost_dart_mode": True}
        | {"drop_rate": 1, "skip_drop": 0, "uniform_drop": True},
    ),
    "forest": (TWO, {"objective": "binary", "boosting": "rf", "feature_fraction": 0.99}),
}


@pytest.mark.parametrize("case", CASES)
def test_objectives_modes_and_metrics(case):
    y, params = CASES[case]

    def script(lgb):
        rows, history = lgb.Dataset(X[FIT], y[FIT], weight=WEIGHTS[FIT]), {}
        sets = [rows, rows.create_valid(X[HELD], y[HELD], WEIGHTS[HELD])]
        record = [lgb.record_evaluation(history)]
        booster = lgb.train(BASE | params, rows, 5, sets, ["a", "b"], bias, callbacks=record)
        in_lightgbm = lightgbm.Booster(model_str=booster.model_to_string())
        return {"history": history, "best": booster.best_score, "n": booster.num_trees()} | {
            "predicted": pickle.loads(pickle.dumps(booster)).predict(X),
            "raw": booster.predict(X, raw_score=True),
            "exported": in_lightgbm.predict(X),
        }

    assert_close(*under_both(script), 1e-3)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize("share", [0.6, 0.07])
def test_zeros_as_missing_values(form, share):
    rng = np.random.default_rng(0)
    table = rng.integers(-2, 6, (2000, 30)) * (rng.random((2000, 30)) < share).astype(float)
    table[::50, 1] = np.nan
    # The zeros belong with the highest values of one column, and with the lowest of another.
    y = 3 * ((table[:, 0] > 2) | (table[:, 0] == 0)) + 2 * (table[:, 1] > 0) + (table[:, 1] < -1)
    y = y + 0.1 * rng.normal(size=2000)

    def script(lgb):
        booster = fit(lgb, y, 3, form(table), zero_as_missing=True)
        return booster.predict(table), lightgbm.Booster(
            model_str=booster.model_to_string()
        ).predict(table)

    assert_close(*under_both(script))


def test_each_class_has_its_own_share_of_the_bag():
    shares = {"bagging_freq": 1, "pos_bagging_fraction": 0.9, "neg_bagging_fraction": 0.2}
    booster = fit(ours, RARE, 20, objective="binary", **shares)
    counts = [
        tree["tree_structure"]["internal_count"] for tree in booster.dump_model()["tree_info"]
    ]
    assert np.mean(counts) == pytest.approx(0.9 * RARE.sum() + 0.2 * (1 - RARE).sum(), rel=0.03)
    assert booster.predict(X).mean() > 1.4 * RARE.mean()


def test_goss_says_what_it_does(capsys):
    booster = fit(ours, boosting="goss", top_rate=0.3, verbose=1)
    assert "40% of the rows" in capsys.readouterr().out
    assert booster.estimator.split_sample == pytest.approx(0.4)


def test_offsets_get_no_intercept_and_rows_of_no_weight_are_still_shown():
    weights = WEIGHTS - 1

    def script(lgb):
        rows = lgb.Dataset(X, SIGNAL, weight=weights, init_score=X[:, 0] + 4)
        booster = lgb.train(BASE, rows, 3, rows, feval=bias)
        return {"predicted": booster.predict(X[weights > 0]), "best": booster.best_score}

    assert_close(*under_both(script), 0.01)


def test_ranking_metrics_on_the_same_trees():
    y = classes(SIGNAL, 4) * (np.arange(900) >= 10)  # the first query has no relevant row
    text = fit(lightgbm, y, fields={"group": GROUP}, objective="lambdarank").model_to_string()
    params = {"objective": "lambdarank", "metric": "map,ndcg", "eval_at": [15, 1, 4]}

    def script(lgb):
        rows = lgb.Dataset(X, y, group=GROUP, init_score=lgb.Booster(model_str=text).predict(X))
        return {own[1]: own[2] for own in lgb.Booster(BASE | params, rows).eval_train()}

    assert_close(*under_both(script), 1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"nfold": 3, "eval_train_metric": True},
        {"nfold": 2, "stratified": False, "seed": 4, "metrics": "auc", "feval": bias},
        {"nfold": 2, "stratified": False, "shuffle": False},
        {"folds": TimeSeriesSplit(2)},
        {"folds": [(range(300, 900), range(300))]},
        {"nfold": 2, "fpreproc": lambda a, b, params: (a, b, params | {"num_leaves": 2})},
    ],
    ids=lambda options: ",".join(options),
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_cv(options):
    def script(lgb):
        history = {}
        rows = lgb.Dataset(X, TWO, weight=WEIGHTS)
        callbacks = [lgb.record_evaluation(history)]
        found = lgb.cv(BASE | {"objective": "binary"}, rows, 4, callbacks=callbacks, **options)
        return found | history

    assert_close(*under_both(script), 2e-3)


@pytest.mark.parametrize("source", [ours, lightgbm], ids=["our callbacks", "LightGBM's"])
def test_cv_stops_early_and_its_boosters_are_stored(source, tmp_path):
    noisy = SIGNAL + 4 * np.random.default_rng(0).normal(size=900)

    def script(lgb):
        own = lightgbm if lgb is lightgbm else source
        callbacks = [own.early_stopping(3, verbose=False), own.reset_parameter(eta=lambda i: 0.5)]
        options = {"stratified": False, "eval_train_metric": True, "return_cvbooster": True}
        rows = lgb.Dataset(X, noisy)
        params = BASE | {"min_child_samples": 20}
        found = lgb.cv(params, rows, 50, nfold=2, callbacks=callbacks, **options)
        team = pickle.loads(pickle.dumps(found.pop("cvbooster")))
        team.save_model(tmp_path / "folds.json")
        assert 0 < team.best_iteration < 20
        stored = [kind.CVBooster(tmp_path / "folds.json").predict(X) for kind in (ours, lightgbm)]
        return found | {"at": team.best_iteration, "predicted": team.predict(X), "stored": stored}

    assert_close(*under_both(script))


def test_cv_keeps_queries_whole():
    rows = ours.Dataset(X, classes(SIGNAL, 4), group=GROUP)
    params = BASE | {"objective": "lambdarank", "eval_at": 3}
    found = ours.cv(params, rows, 2, nfold=3, return_cvbooster=True)
    sizes = [own.valid_sets[0].get_group() for own in found.pop("cvbooster").boosters]
    assert sorted(np.concatenate(sizes)) == sorted(GROUP)
    assert found == ours.cv(params, rows, 2, folds=GroupKFold(3))


def test_a_booster_step_by_step():
    def script(lgb):
        rows = lgb.Dataset(X[FIT], SIGNAL[FIT], free_raw_data=False)
        held_out = rows.create_valid(X[HELD], SIGNAL[HELD])
        booster, seen = lgb.Booster(BASE | {"metric": "l1"}, rows).add_valid(held_out, "held"), {}
        steps = {
            "grown": lambda: [booster.update() for _ in range(3)],
            "back": booster.rollback_one_iter,
            "changed": lambda: booster.reset_parameter({"num_leaves": 3, "eta": 0.7}).update(),
            "labels": lambda: (rows.set_label(-SIGNAL[FIT]), booster.update()),
            "rows": lambda: booster.update(rows.create_valid(X, SIGNAL, WEIGHTS)),
        }
        for name, step in steps.items():
            step()
            results = booster.eval_train(bias) + booster.eval_valid()
            seen[name] = {f"{own[0]} {own[1]}": own[2] for own in results} | {
                "n": booster.current_iteration(),
                "predicted": booster.predict(X),
            }
        booster.update(fobj=squared)
        return seen | {"custom": booster.predict(X)}

    assert_close(*under_both(script))


@pytest.mark.parametrize("source", [ours, lightgbm], ids=["our callback", "LightGBM's"])
def test_a_schedule(source):
    def script(lgb):
        plan = (lightgbm if lgb is lightgbm else source).reset_parameter
        callbacks = [plan(learning_rate=[0.5, 0.1, 0.9], lambda_l2=lambda i: 50 * i)]
        booster = fit(lgb, n=3, options={"callbacks": callbacks})
        return {"predicted": booster.predict(X), "rate": booster.params["learning_rate"]}

    assert_close(*under_both(script))


def test_a_model_that_a_callback_stores_is_an_ordinary_one():
    stored = []
    fit(ours, n=2, options={"callbacks": [lambda env: stored.append(pickle.dumps(env.model))]})
    models = [pickle.loads(own) for own in stored]
    assert [(type(own), own.num_trees()) for own in models] == [
        (ours.Booster, 1),
        (ours.Booster, 2),
    ]


@pytest.mark.parametrize("y", [SIGNAL, THREE], ids=["amounts", "classes"])
def test_parts_of_a_model_and_new_leaves(y):
    params = {"objective": "multiclass", "num_class": 3} if y is THREE else {}

    def script(lgb):
        booster = fit(lgb, y, lambda_l2=2, **params)
        part = {"start_iteration": 2, "num_iteration": 3}
        flags = ("raw_score", "pred_leaf", "pred_contrib")
        found = {flag: booster.predict(X, **part, **{flag: True}) for flag in flags}
        by_class = booster.predict(sparse.csr_matrix(X), pred_contrib=True)
        found |= {
            "sparse": [own.toarray() for own in (by_class if params else [by_class])],
            "rest": booster.predict(X, start_iteration=5),
            "saved": lgb.Booster(model_str=booster.model_to_string(**part)).predict(X),
            "refitted": booster.refit(X[HELD], y[HELD][::-1], 0.6, weight=WEIGHTS[HELD]).predict(X),
            "bounds": (booster.lower_bound(), booster.upper_bound()),
            "leaf": booster.get_leaf_output(0, 1),
        }
        return found | {"set": copy.copy(booster).set_leaf_output(0, 1, 7).predict(X)}

    assert_close(*under_both(script))


@pytest.mark.parametrize(
    "params",
    [{"monotone_constraints": [0, 1, 0, 0, 0, 0]}, {"linear_tree": True}, {"min_split_gain": 1e9}],
    ids=str,
)
def test_the_dump_is_that_of_lightgbm_for_the_same_file(params):
    table = pd.DataFrame(X, columns=list("abcde")).assign(f=pd.Categorical(classes(SIGNAL, 40)))
    table.loc[::7, "a"] = np.nan
    booster = fit(ours, data=table, min_data_per_group=5, **params)
    found = booster.dump_model()
    expected = lightgbm.Booster(model_str=booster.model_to_string()).dump_model()
    for first, second in zip(found.pop("tree_info"), expected.pop("tree_info"), strict=True):
        assert_close(first, second)
    assert found == expected


def test_a_file_lists_its_parameters():
    text = fit(ours, TWO, objective="binary", metric=["auc"], eta=0.25).model_to_string()
    for lgb in (ours, lightgbm):
        params = lgb.Booster(model_str=text).params
        found = [params[name] for name in ("objective", "metric", "learning_rate", "num_leaves")]
        assert found == ["binary", ["auc"], 0.25, 5]


@pytest.mark.parametrize(
    ("y", "params", "cause"),
    [
        (None, {}, "no label"),
        (SIGNAL[1:], {}, "label has 899 entries"),
        (THREE, {"objective": "multiclass"}, "needs num_class"),
        (THREE + 1, {"objective": "multiclass", "num_class": 3}, "class from 0 to 2"),
        (TWO, {"objective": "binary", "metric": "multi_error"}, "doesn't suit"),
        (THREE, {"objective": "lambdarank"}, "needs group"),
        (SIGNAL, {"boosting": "rf"}, "all trees would be the same"),
        (SIGNAL, {"objective": lambda raw, _: (raw[1:], raw[1:])}, "899 gradients"),
        (SIGNAL, {"categorical_feature": "name:z"}, "names no column"),
        (
            SIGNAL,
            {"objective": "xendcg", "cegb_penalty_split": 1, "metric": "xentlambda"},
            "support: cegb_penalty_split=1, objective='rank_xendcg', the metric 'cross_entropy_l",
        ),
    ],
)
def test_what_cannot_be_trained_is_named(y, params, cause):
    with pytest.raises(ours.basic.LightGBMError, match=cause):
        fit(ours, y, **params)


def test_the_logger_and_the_plot_of_metrics(monkeypatch, caplog):
    monkeypatch.setattr(_reporting, "_outlets", dict(_reporting._outlets))
    ours.register_logger(logging.getLogger("trees"), "error")
    rows, history = ours.Dataset(X, SIGNAL), {}
    callbacks = [ours.log_evaluation(2), ours.record_evaluation(history)]
    ours.train({"leaves": 3}, rows, 3, rows, callbacks=callbacks)
    levels, texts = zip(*((own.levelname, own.message) for own in caplog.records), strict=True)
    assert levels == ("WARNING", "ERROR")
    assert texts[1] == f"[2]\ttraining's l2: {history['training']['l2'][1]:g}"
    ax = ours.plot_metric(history, ax=Figure().subplots())
    assert (ax.get_ylabel(), list(ax.lines[0].get_ydata())) == ("l2", history["training"]["l2"])


def test_an_iteration_that_is_taken_back_is_tried_with_other_draws():
    booster, roots = ours.Booster(BASE | {"feature_fraction": 0.2}, ours.Dataset(X, SIGNAL)), set()
    for _ in range(8):
        booster.reset_parameter({"learning_rate": 0.2}).update()
        roots.add(booster.feature_importance().argmax())
        booster.rollback_one_iter()
    assert len(roots) > 1


def test_a_saved_model_lists_its_interaction_constraints():
    text = fit(ours, interaction_constraints=[[0, 1], [2]]).model_to_string()
    found = under_both(lambda lgb: lgb.Booster(model_str=text).params["interaction_constraints"])
    assert found == ([[0, 1], [2]], [[0, 1], [2]])
