"""Default fits never end worse than a constant, learn from hard data, and follow its units."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit, ndtri
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, mean_pinball_loss
from sklearn.model_selection import train_test_split
from support.core import assert_close, raw_scores, trees_of
from support.data import (
    REGRESSION_LOSSES,
    allow_rare_levels,
    classes,
    in_range,
    mixed_frame,
    numerical,
    queries,
)
from support.kinds import KINDS, for_each, scores
from support.naive import resolve_auto

from sklearn_silvic import SilvicClassifier, SilvicRanker, SilvicRegressor

UNBOUNDED = {
    "max_delta_step": 0,
    "reg_lambda": 0,
    "min_child_weight": 1e-3,
    "min_child_samples": 20,
}


def long_tailed_classes():
    rng = np.random.default_rng(3)
    share = 1 / np.arange(1, 16) ** 2
    y = rng.choice(15, 6000, p=share / share.sum())
    y[:15] = np.arange(15)
    return rng.standard_normal((15, 8))[y] * 1.3 + rng.standard_normal((6000, 8)), y


@st.composite
def hard_fits(draw):
    """An estimator at its defaults but for the rate, and data that invites it to diverge."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.sampled_from([30, 100, 500, 2000]))
    X, signal = numerical(n_rows, 3, seed=rng)
    X[:, 2] = rng.integers(draw(st.sampled_from([3, 40])), size=n_rows)
    signal = draw(st.sampled_from([0, 1, 4])) * signal + rng.normal(size=n_rows)
    arguments = {}
    match draw(st.sampled_from(["rare", "long tail", "regression", "regression", "ranking"])):
        case "rare":
            model, y = SilvicClassifier(), signal >= np.sort(signal)[-draw(st.integers(1, 12))]
        case "long tail":
            model = SilvicClassifier()
            ranks = 1 + signal.argsort().argsort()
            y = np.floor(draw(st.sampled_from([1, 3])) * np.log(ranks))
        case "ranking":
            model, y = SilvicRanker(), np.digitize(signal, np.quantile(signal, [0.9, 0.99]))
            arguments["qid"] = np.arange(n_rows) // 15
        case _:
            model, y = SilvicRegressor(**draw(st.sampled_from(REGRESSION_LOSSES))), np.exp(signal)
            if model.objective != "gamma":
                y = y * (signal >= np.quantile(signal, draw(st.sampled_from([0, 0.7, 0.99]))))
            y = y / (1 + y) if model.objective == "cross_entropy" else y
    model.set_params(learning_rate=draw(st.sampled_from([0.1, 0.3, 1])), categorical_features=[2])
    weights = rng.lognormal(0, draw(st.sampled_from([0, 1, 4])), n_rows)
    return model, X, y, weights, arguments


@allow_rare_levels
@given(hard_fits())
@settings(max_examples=settings().max_examples * 3)
def test_no_default_fit_ends_worse_than_a_constant(drawn):
    model, X, y, weights, arguments = drawn
    validation = {"X": X, "y": y, "sample_weight": weights, **arguments}
    arguments |= {f"{name}_val": values for name, values in validation.items()}
    model.set_params(early_stopping=False).fit(X, y, weights, **arguments)
    start, end = model.validation_score_[[0, -1]]
    assert end >= start - 1e-9 * abs(start)


def test_long_tailed_classes():
    X, y = long_tailed_classes()
    assert SilvicClassifier().fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) > 0.94


def test_a_rare_class_that_can_be_told_apart():
    X, y = make_classification(
        30000, 12, n_informative=8, weights=[0.997], flip_y=0.0005, class_sep=1.2, random_state=1
    )
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)
    assert log_loss(y_test, SilvicClassifier().fit(X, y).predict_proba(X_test)) < 0.0125


def test_a_rare_class_that_is_mostly_noise():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((40000, 10))
    y = rng.random(40000) < expit(-7.5 + 1.5 * X[:, 0] + X[:, 1])
    model = SilvicClassifier().fit(X[:20000], y[:20000])
    assert log_loss(y[20000:], model.predict_proba(X[20000:])) < 0.02


@pytest.mark.parametrize("objective", ["poisson", "tweedie", "gamma"])
@pytest.mark.parametrize("learning_rate", [0.1, 1])
def test_a_log_link_does_not_overshoot(objective, learning_rate):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((8000, 4))
    busy = X[:, 0] > 2.3
    y = rng.poisson(np.where(busy, 200, 0.5) * np.exp(0.2 * X[:, 1])) + (objective == "gamma")
    model = SilvicRegressor(objective=objective, learning_rate=learning_rate)
    model.fit(X[:4000], y[:4000], np.where(busy, 1, 100)[:4000])
    assert y.max() / 4 < model.predict(X[4000:]).max() < 2 * y.max()


def test_a_tree_without_splits_takes_a_bounded_step_too():
    X, y = np.c_[:100], np.arange(100) == 0
    model = SilvicClassifier(n_estimators=1, min_child_samples=100, learning_rate=1).fit(X, y)
    # Offsets throw the warm start far off, where the Newton step is in the millions.
    model.set_params(warm_start=True, n_estimators=2, reg_lambda=0)
    with pytest.warns(ConvergenceWarning):
        model.fit(X, y, init_score=np.full(100, 20.0))
    assert [leaf.value for leaf in trees_of(model)[1].leaves] == [pytest.approx(-1)]


@pytest.mark.parametrize("scale", [0.002, 3000])
def test_a_log_links_penalty_follows_the_counts(scale):
    X, signal = numerical(3000)
    y = np.random.default_rng(0).poisson(scale * np.exp(signal / 2))
    model = SilvicRegressor(
        objective="poisson", n_estimators=3, min_child_samples=20, min_child_weight=0
    )
    start = y.mean() - y, np.full(3000, y.mean() * np.exp(0.7))
    numbers = resolve_auto(model.get_params(), np.ones(3000), *start)
    del numbers["unit"], numbers["auto"]
    assert_close(model.fit(X, y).predict(X), SilvicRegressor(**numbers).fit(X, y).predict(X), 1e-9)


def test_converted_lightgbm_settings_do_not_collapse():
    X, y = long_tailed_classes()
    model = SilvicClassifier.from_lightgbm_params({"num_iterations": 30}).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 0.94


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (SilvicClassifier(n_estimators=30, **UNBOUNDED), long_tailed_classes()[1]),
        (SilvicRegressor(n_estimators=10, learning_rate=2.5), long_tailed_classes()[0][:, 0]),
    ],
)
def test_a_fit_that_diverges_warns_and_names_the_remedy(model, y):
    with pytest.warns(ConvergenceWarning, match="Lower learning_rate.*max_delta_step") as caught:
        model.fit(long_tailed_classes()[0], y)
    assert [warning.filename for warning in caught] == [__file__]


# test_more_targets.py has the same for shares.
@pytest.mark.parametrize(
    "loss", [own for own in REGRESSION_LOSSES if own["objective"] != "cross_entropy"], ids=str
)
@pytest.mark.parametrize("value", [0.1, 1, 7e5])
def test_a_target_that_is_already_fitted_gets_no_warning(loss, value):
    X, offsets = numerical(300)
    model = SilvicRegressor(n_estimators=5, **loss)
    assert_close(model.fit(X, np.full(300, value)).predict(X), value)
    y = value + offsets if in_range(offsets, loss) is offsets else value * np.exp(offsets)
    found = model.fit(X, y, init_score=offsets).predict(X, init_score=offsets)
    assert_close(found.T - y, 0, 1e-12 * y.max())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@for_each(KINDS[:3])
@pytest.mark.parametrize("subsample", [1e-9, 0.1])
def test_a_sample_without_rows_changes_nothing(kind, subsample):
    X = np.random.default_rng(0).random((30, 2))
    model = kind.fit(X, kind.target(X[:, 0]), subsample=subsample)
    assert any(tree.leaves[0].count == 0 for tree in trees_of(model))
    assert_close(model.predict_contributions(X).sum(axis=1), scores(model, X))


def assert_weights_have_no_unit(model, X, y, weights, **arguments):
    plain = scores(model.fit(X, y, weights, **arguments), X)
    for factor in (1e-7, 30):
        scaled = factor * (np.ones(len(y)) if weights is None else weights)
        assert_close(scores(model.fit(X, y, scaled, **arguments), X), plain, 1e-6)


UNEVEN = pytest.mark.parametrize("spread", [None, 1.5])


def draw_weights(spread, n_rows):
    return spread and np.random.default_rng(0).lognormal(0, spread, n_rows)


@UNEVEN
@pytest.mark.parametrize("loss", REGRESSION_LOSSES, ids=str)
def test_scaling_the_weights_of_a_regressor(loss, spread):
    X, y = mixed_frame(800)
    model = SilvicRegressor(n_estimators=12, **loss)
    assert_weights_have_no_unit(model, X, in_range(y, loss), draw_weights(spread, 800))


@UNEVEN
@for_each(KINDS[1:])
def test_scaling_the_weights_of_the_other_estimators(kind, spread):
    X, y = mixed_frame(400)
    model, weights = kind.make(n_estimators=12), draw_weights(spread, 400)
    assert_weights_have_no_unit(model, X, kind.target(y), weights, **kind.metadata(400))


def test_scaling_the_weights_where_the_precision_follows_the_gradients():
    X, signal = numerical(17_000)
    y, weights = classes(signal, 100) == 0, draw_weights(1.5, 17_000)
    assert_weights_have_no_unit(SilvicClassifier(n_estimators=40), X, y, weights)


@pytest.mark.parametrize("objective", ["poisson", "tweedie", "gamma"])
def test_each_target_of_a_log_link_may_have_its_own_unit(objective):
    X, signal = mixed_frame(800)
    y, model = np.exp(signal / 2), SilvicRegressor(objective=objective, n_estimators=12)
    units = np.array([1e-9, 1, 1e6])
    together = clone(model).fit(X, np.outer(y, units)).predict(X)
    assert_close(together / units, np.tile(model.fit(X, y).predict(X), (3, 1)).T, 1e-6)


def test_a_warm_start_is_compared_with_the_constant_model():
    X, y, qid = queries(30)
    model = SilvicRanker(warm_start=True, num_leaves=4)
    ndcg = [
        model.set_params(n_estimators=n).fit(X, y, qid=qid).score(X, y, qid=qid)
        for n in range(1, 30)
    ]
    assert min(np.diff(ndcg)) < 0  # and yet there was no warning


def test_a_ranker_stays_bounded_at_a_high_rate():
    X, y, qid = queries(100)
    model = SilvicRanker(learning_rate=1).fit(X, y, qid=qid)
    assert abs(raw_scores(model, X)).max() < 30


@pytest.mark.parametrize(
    ("n_rows", "n_levels"), [(50, 4), (50, 6), (190, 6), (200, 40), (1000, 250), (6000, 1000)]
)
def test_levels_of_few_rows_are_learned(n_rows, n_levels):
    rng = np.random.default_rng(0)
    level = np.arange(2 * n_rows) % n_levels
    X = pd.DataFrame({"level": pd.Categorical(level), "x": rng.standard_normal(2 * n_rows)})
    effects = rng.permutation(np.linspace(-5, 5, n_levels))
    y = effects[level] + X.x + 0.3 * rng.standard_normal(2 * n_rows)
    assert SilvicRegressor().fit(X[:n_rows], y[:n_rows]).score(X[n_rows:], y[n_rows:]) > 0.85


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_levels_count_all_rows_and_not_the_binning_sample(form):
    level = np.r_[np.zeros(99_000), np.repeat(np.arange(1, 51), 20)]
    model = SilvicRegressor(subsample_for_bin=5000, min_data_per_group=1, categorical_features=[0])
    model.fit(form(level[:, None]), 10 * (level % 2))
    assert_close(model.predict(np.c_[:51]) - 10 * (np.arange(51) % 2), 0, 1)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("quantile", [None, 0.01, 0.1, 0.5, 0.9, 0.99])
def test_quantiles_where_most_targets_tie(quantile, sign):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((8000, 5))
    y = sign * np.minimum(100, 110 + 25 * X[:, 0] + 5 * rng.standard_normal(8000))
    loss = {"objective": "quantile", "quantile": quantile} if quantile else {"objective": "l1"}
    predicted = SilvicRegressor(**loss).fit(X[:4000], y[:4000]).predict(X[4000:])
    q = quantile or 0.5
    true = sign * np.minimum(100, 110 + 25 * X[4000:, 0] + 5 * sign * ndtri(q))
    found, best, constant = (
        mean_pinball_loss(y[4000:], p, alpha=q)
        for p in (predicted, true, np.full(4000, np.quantile(y, q)))
    )
    assert found < min((1.15 if q == 0.5 else 1.7) * best, (best + constant) / 2)


@pytest.mark.parametrize("quantile", [0.01, 0.99, [0.01, 0.99]], ids=str)
def test_extreme_quantiles_converge(quantile):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (8000, 2))
    y = 8 * np.cos(X[:, 0]) + 3 * X[:, 1] + rng.standard_normal(8000)
    model = SilvicRegressor(objective="quantile", quantile=quantile).fit(X[:4000], y[:4000])
    for q, column in zip(
        np.ravel(quantile), model.predict(X[4000:]).reshape(4000, -1).T, strict=True
    ):
        assert mean_pinball_loss(y[4000:], column, alpha=q) < 0.05
