"""One tree for all outputs: its leaves against a naive sum, and all that a model can do."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import expit, softmax
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from support.core import model_bytes
from support.data import classes, every_storage, numerical

from sklearn_silvic import (
    SilvicAutoClassifier,
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRegressor,
    _core,
    load_model,
)
from sklearn_silvic.plotting import plot_tree

VECTORS = {"multi_strategy": "multi_output_tree"}
X, SIGNAL = numerical(1300, missing=0.1)
LABELS = classes(SIGNAL, 19)
TARGETS = np.column_stack([SIGNAL, 1000 * np.nan_to_num(X[:, 0]), np.sin(SIGNAL)])
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(X))


def classifier(**parameters):
    return SilvicClassifier(**VECTORS | {"n_estimators": 11} | parameters)


def regressor(**parameters):
    return SilvicRegressor(**VECTORS | {"n_estimators": 11} | parameters)


def raw(model, X):
    return (
        model.predict(X, raw_score=True)
        if hasattr(model, "quantile")
        else model.decision_function(X)
    )


def of_classes(scores, y):
    p = softmax(scores, axis=1)
    return p - np.eye(19)[y], p * (1 - p) * 19 / 18


CASES = {
    "classes": (classifier, {}, LABELS, of_classes),
    "labels": (
        classifier,
        {},
        1 * (TARGETS > 0),
        lambda s, y: (expit(s) - y, expit(s) * expit(-s)),
    ),
    "targets": (regressor, {}, TARGETS, lambda s, y: (s - y, np.ones_like(s))),
    "counts": (
        regressor,
        {"objective": "poisson"},
        np.abs(TARGETS),
        lambda s, y: (np.exp(s) - y, np.exp(s + 0.7)),
    ),
}


@pytest.mark.parametrize("options", [{}, {"split_sample": 0.3}, {"extra_trees": True}], ids=str)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("case", CASES)
def test_leaves_take_each_outputs_newton_step(case, weights, options):
    make, loss, y, differentiate = CASES[case]
    model = make(n_estimators=3, reg_lambda=2, max_delta_step=0, **loss, **options).fit(
        X, y, weights
    )
    before, leaves = raw(model.truncate(2), X), model.apply(X)
    assert leaves.shape == (len(X), 3)
    members = (leaves[:, 2, None] == leaves[:, 2]) * (1 if weights is None else weights)
    assert len(set(leaves[:, 2])) > 5
    gradients, hessians = (members @ own for own in differentiate(before, y))
    np.testing.assert_allclose(
        raw(model, X) - before, -0.1 * gradients / (hessians + 2), 1e-5, 1e-8
    )


def test_leaves_take_each_quantile_of_their_residuals():
    levels = [0.2, 0.5, 0.9]
    model = regressor(objective="quantile", quantile=levels, n_estimators=3).fit(X, SIGNAL)
    before, leaves = raw(model.truncate(2), X), model.apply(X)[:, 2]
    left = SIGNAL[:, None] - before - 10 * (raw(model, X) - before)
    for own in (left[leaves == leaf] for leaf in set(leaves)):
        assert ((own < -1e-9).mean(axis=0) <= levels).all()
        assert ((own <= 1e-9).mean(axis=0) >= levels).all()


def test_path_smoothing_draws_each_output_towards_the_parents():
    model = regressor(n_estimators=1, num_leaves=2, learning_rate=1, path_smooth=500).fit(
        X, TARGETS
    )
    left = model.apply(X)[:, 0] == 0
    excess = (TARGETS[left] - TARGETS.mean(axis=0)).sum(axis=0) / (left.sum() + 500)
    np.testing.assert_allclose(model.predict(X[left])[0], TARGETS.mean(axis=0) + excess)


def test_only_the_rows_in_the_bag_count():
    model = regressor(subsample=0.5, n_estimators=1, learning_rate=1).fit(
        X, np.c_[X[:, 1] > 0, X[:, 1] > 0] * [1, 5]
    )
    assert model.trees_to_dataframe()["count"][0] == pytest.approx(650, abs=50)
    assert np.median(np.abs(model.predict(X)[:, 1] - 5 * (X[:, 1] > 0))) < 1e-9


def test_the_units_of_a_target_do_not_matter():
    factors = [2.0**-300, 1, 2.0**300]
    found = regressor().fit(X, TARGETS * factors).predict(X) / factors
    np.testing.assert_allclose(found, regressor().fit(X, TARGETS).predict(X), rtol=1e-9)


@pytest.mark.parametrize(
    "others", [SIGNAL, -SIGNAL, 0 * SIGNAL], ids=["equal", "opposite", "constant"]
)
def test_a_second_target_blocks_nothing(others):
    found = regressor(n_estimators=30).fit(X, np.c_[SIGNAL, others]).predict(X)
    alone = SilvicRegressor(n_estimators=30).fit(X, SIGNAL).predict(X)
    assert np.mean((found[:, 0] - SIGNAL) ** 2) < 1.1 * np.mean((alone - SIGNAL) ** 2)


def test_a_rare_class_is_learnt():
    flag = np.arange(len(X)) % 130 == 0
    y = np.where(flag, 19, LABELS)
    model = classifier(n_estimators=100).fit(np.c_[X, flag][:1000], y[:1000])
    np.testing.assert_array_equal(model.predict(np.c_[X, flag][1000:]) == 19, flag[1000:])


def test_one_output_is_fitted_as_ever():
    assert model_bytes(classifier().fit(X, SIGNAL > 2)) == model_bytes(
        SilvicClassifier(n_estimators=11).fit(X, SIGNAL > 2)
    )


def test_the_same_bytes_on_any_threads_and_instructions_and_through_a_warm_start(tmp_path):
    X, signal, categorical = every_storage(3000)
    y, settings = (
        classes(signal, 13),
        {"categorical_features": categorical, "subsample": 0.8, "split_sample": 0.5},
    )
    whole = classifier(n_jobs=1, **settings).fit(X, y)
    for isa in _core.supported_isas():
        _core.use_isa(isa)
        model = classifier(
            n_jobs=3, n_estimators=4, warm_start=True, score_training=True, **settings
        ).fit(X, y)
        assert model_bytes(model.set_params(n_estimators=11).fit(X, y)) == model_bytes(whole)
        np.testing.assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize("options", [{}, {"boosting_type": "dart", "skip_drop": 0}], ids=str)
def test_few_rows_many_rows_and_the_fits_own_scores_agree(options):
    model = classifier(**options).fit(X[:900], LABELS[:900], X_val=X[900:], y_val=LABELS[900:])
    found = model.predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(X[:7]), found[:7])
    assert -model.validation_score_[-1] == pytest.approx(log_loss(LABELS[900:], found[900:]))
    np.testing.assert_array_equal(list(model.staged_predict_proba(X))[-1], found)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_large_batches_of_many_trees_agree_with_small_batches(n_jobs):
    model = classifier(n_estimators=205, num_leaves=4, n_jobs=n_jobs).fit(X, LABELS)
    expected = np.vstack([model.decision_function(own) for own in np.split(X, 13)])
    found = model.decision_function(np.tile(X, (4, 1)))
    np.testing.assert_array_equal(found, np.tile(expected, (4, 1)))


def test_lightgbm_reads_trees_of_one_shape_and_we_read_one_tree(tmp_path):
    model = classifier().fit(X, LABELS)
    theirs = model.to_lightgbm()
    np.testing.assert_allclose(theirs.predict(X), model.predict_proba(X))
    np.testing.assert_array_equal(
        theirs.predict(X, pred_leaf=True), model.apply(X).repeat(19, axis=1)
    )
    found = model.predict_contributions(X[:40])
    np.testing.assert_allclose(
        found.reshape(40, -1), theirs.predict(X[:40], pred_contrib=True), atol=1e-12
    )
    np.testing.assert_allclose(
        model.predict_interactions(X[:40]).sum(axis=2),
        found[..., :-1].transpose(0, 2, 1),
        atol=1e-12,
    )
    model.save_model(tmp_path / "model.txt")
    further = classifier(n_estimators=13).fit(X, LABELS).predict_proba(X)
    for loaded in (load_model(tmp_path / "model.txt"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(loaded.apply(X), model.apply(X))
        np.testing.assert_allclose(loaded.feature_importances_, model.feature_importances_)
        loaded.set_params(warm_start=True, n_estimators=13).fit(X, LABELS)
        np.testing.assert_allclose(loaded.predict_proba(X), further, atol=1e-6)


def test_the_table_the_plot_and_one_output():
    model = regressor(n_estimators=1).fit(X, TARGETS)
    table = model.trees_to_dataframe().set_index("node_index")
    np.testing.assert_allclose(table.value["0-S0"], TARGETS.mean(axis=0))
    np.testing.assert_allclose(table.value[f"0-L{model.apply(X)[0, 0]}"], model.predict(X)[0])
    assert table.split_gain.sum() == pytest.approx(
        100 * ((model.predict(X) - TARGETS.mean(axis=0)) ** 2).sum()
    )
    assert any("[2] " in own.get_text() for own in plot_tree(model, ax=Figure().subplots()).texts)
    np.testing.assert_array_equal(model.select_output(1).predict(X), model.predict(X)[:, 1])


@pytest.mark.parametrize(
    "other", [{"linear_tree": True}, {"monotone_constraints": {0: 1}}, {"device": "cuda"}], ids=str
)
def test_what_they_cannot_be_combined_with(other):
    with pytest.raises(ValueError, match="cannot be combined with") as error:
        regressor(**other).fit(X, TARGETS)
    assert all(name in str(error.value) for name in ("multi_strategy", *other))


def test_a_warm_start_keeps_its_strategy():
    model = regressor(warm_start=True).fit(X, TARGETS)
    with pytest.raises(ValueError, match="another multi_strategy"):
        model.set_params(multi_strategy="one_output_per_tree", n_estimators=12).fit(X, TARGETS)


def test_the_search_takes_them_for_many_classes():
    X, y = make_classification(1500, 10, n_informative=8, n_classes=12, random_state=0)
    auto = SilvicAutoClassifier().fit(X[:1000], y[:1000])
    assert auto.best_params_.items() >= VECTORS.items()
    same = SilvicClassifier(**auto.best_params_).fit(X[:1000], y[:1000])
    assert model_bytes(same) == model_bytes(auto.best_estimator_)


def test_but_not_for_unrelated_targets():
    X = np.random.default_rng(0).normal(size=(600, 8))
    auto = SilvicAutoRegressor().fit(
        X, np.sign(X) + np.random.default_rng(1).normal(0, 0.2, X.shape)
    )
    assert "multi_strategy" not in auto.best_params_


@pytest.mark.parametrize("limit", [{"min_split_gain": 0.01}, {"reg_alpha": 1}], ids=str)
@pytest.mark.parametrize("other", [1e-4 * X[:, 1], np.full(len(X), 0.1)], ids=["small", "constant"])
def test_a_limit_in_the_units_of_one_target_does_not_stop_another(other, limit):
    found = regressor(n_estimators=60, **limit).fit(X, np.c_[SIGNAL, other], WEIGHTS).predict(X)
    assert np.mean((found[:, 0] - SIGNAL) ** 2) < 0.2 * SIGNAL.var()


def test_a_heavy_tail_in_one_target_does_not_take_all_splits():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(4000, 6)), rng.normal(size=4000)
    clean = np.sin(3 * X[:, 0])
    usual, heavy = (
        regressor(n_estimators=150).fit(X[:2000], np.c_[clean, own][:2000]).predict(X[2000:])[:, 0]
        for own in (noise, np.exp(3 * noise))
    )
    assert np.std(heavy - clean[2000:]) < 1.3 * np.std(usual - clean[2000:])


def test_high_effort_still_tries_linear_leaves():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = X @ rng.normal(size=(3, 8)) + 0.1 * rng.normal(size=(400, 8))
    auto = SilvicAutoRegressor(effort="high", cv=[(range(300), range(300, 400))]).fit(X, y)
    assert "linear_tree" in auto.best_params_


@pytest.mark.parametrize(("n_classes", "first"), [(10, 3), (40, 1)])
def test_the_first_steps_are_short_with_many_classes(n_classes, first):
    y = np.arange(2000) % n_classes
    flags = np.eye(n_classes)[y]
    model = classifier(n_estimators=2)
    model.fit(flags, y)
    one = raw(model.truncate(1), flags)
    steps = [np.abs(own).max() for own in (one + np.log(n_classes), raw(model, flags) - one)]
    np.testing.assert_allclose(steps, [0.1 * first, 0.1 * (first + 0.04)])
    model.set_params(max_delta_step=10, n_estimators=1).fit(flags, y)
    assert (raw(model, flags) + np.log(n_classes)).max() > 0.5
