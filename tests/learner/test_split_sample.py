"""Splits from a sample of the rows, and everything else from all of them."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import log_loss, mean_pinball_loss, mean_squared_error
from support.core import model_bytes, trees_of

from sklearn_silvic import SilvicClassifier, SilvicRegressor, load_model

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40_000, 12))
X[RNG.random(X.shape) < 0.02] = np.nan
KNOWN = np.nan_to_num(X)
SIGNAL = KNOWN[:, 0] + np.sin(2 * KNOWN[:, 1]) + KNOWN[:, 2] * (KNOWN[:, 3] > 0)
Y = SIGNAL + 0.5 * RNG.normal(size=len(X))
WEIGHTS = RNG.lognormal(size=len(X))
FIT, HELD_OUT = slice(30_000), slice(30_000, None)


def next_shares(model):
    return np.ravel(
        [model._model.trees.picked([(i, 1)]).sample_advice for i in range(model.n_iter_)]
    )


@pytest.mark.parametrize("leaves", [8, 300])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_outputs_counts_and_limits_hold_on_all_rows(leaves, form):
    rng = np.random.default_rng(1)
    levels = rng.integers([9, 400], size=(len(X), 2))
    rare = rng.normal(size=(len(X), 24)) * (rng.random((len(X), 24)) < 0.05)
    table = form(np.column_stack([levels, X, rare]))
    y = Y + levels[:, 0] % 3 + levels[:, 1] % 2 + 4 * rare[:, 0]
    model = SilvicRegressor(
        split_sample=0.2, n_estimators=1, learning_rate=1, num_leaves=leaves, min_child_samples=60
    )
    model.set_params(cat_l2=0, categorical_features=[0, 1]).fit(table, y, WEIGHTS)
    leaf_of_row, (tree,) = model.apply(table).ravel(), trees_of(model)
    counts, weights = np.bincount(leaf_of_row), np.bincount(leaf_of_row, WEIGHTS)
    assert counts.tolist() == [leaf.count for leaf in tree.leaves]
    assert counts.min() >= 60
    assert len(counts) > 0.6 * leaves
    np.testing.assert_allclose([leaf.weight for leaf in tree.leaves], weights)
    means = np.bincount(leaf_of_row, WEIGHTS * y) / weights
    np.testing.assert_allclose(model.predict(table), means[leaf_of_row], atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "absolute_error"},
        {"objective": "huber"},
        {"objective": "poisson"},
        {"objective": "gamma"},
        {"objective": "tweedie"},
        {"objective": lambda y, raw: (raw - y, np.ones_like(y))},
        {"subsample": 0.7},
        {"extra_trees": True},
        {"path_smooth": 50},
    ],
)
def test_a_sample_loses_little_on_held_out_rows(options):
    y = Y - Y.min() + 1
    sampled, full = (
        SilvicRegressor(split_sample=share, **options).fit(X[FIT], y[FIT]) for share in (0.25, 1)
    )
    assert model_bytes(sampled) != model_bytes(full)
    ours, best = (mean_squared_error(y[HELD_OUT], m.predict(X[HELD_OUT])) for m in (sampled, full))
    assert ours < 1.04 * best


def test_a_sample_loses_little_of_a_quantile():
    model = SilvicRegressor(objective="quantile", quantile=0.9)
    ours, best = (
        mean_pinball_loss(
            Y[HELD_OUT],
            model.set_params(split_sample=share).fit(X[FIT], Y[FIT]).predict(X[HELD_OUT]),
            alpha=0.9,
        )
        for share in (0.25, 1)
    )
    assert best != ours < 1.02 * best


def test_monotone_constraints_hold():
    model = SilvicRegressor(split_sample=0.05, n_estimators=20, monotone_constraints={1: 1})
    line = np.repeat(KNOWN[:50], 40, axis=0)
    line[:, 1] = np.tile(np.linspace(-3, 3, 40), 50)
    assert np.diff(model.fit(X, Y).predict(line).reshape(50, 40)).min() >= 0


def test_a_few_huge_gradients_and_a_rare_class_are_always_drawn():
    marked = np.arange(len(X)) % 1600 == 0  # 25 rows, of which a uniform sample would have one
    table = np.column_stack([X, marked])
    amounts = SilvicRegressor(split_sample=0.04, n_estimators=1, learning_rate=1)
    assert amounts.fit(table, Y + 1e3 * marked).predict(table[marked]).min() > 990
    events = SilvicClassifier(split_sample=0.04, n_estimators=20, min_child_weight=1e-3)
    events.fit(table, marked)
    assert log_loss(marked, events.predict_proba(table)) < 0.1 * log_loss(
        marked, marked.mean() + 0 * Y
    )


def test_auto_samples_a_strong_signal_and_gives_up_on_noise():
    assert next_shares(SilvicRegressor(n_estimators=10).fit(X, Y)).max() < 0.5
    assert next_shares(SilvicRegressor(n_estimators=10).fit(X, Y - SIGNAL))[2:].min() == 1


@pytest.mark.parametrize("table", [X[:16_384], X[:, :3]])
def test_auto_searches_all_of_small_or_narrow_data(table):
    auto, full = (
        SilvicRegressor(n_estimators=3, split_sample=share).fit(table, Y[: len(table)])
        for share in ("auto", 1)
    )
    np.testing.assert_array_equal(auto.predict(table), full.predict(table))


@pytest.mark.usefixtures("eager_threads")
def test_the_share_carries_over_a_warm_start_on_other_threads():
    classes = np.digitize(Y, [-0.5, 0.5])
    whole = SilvicClassifier(n_estimators=8, n_jobs=1).fit(X, classes)
    parts = SilvicClassifier(n_estimators=3, n_jobs=2, warm_start=True).fit(X, classes)
    assert len(set(next_shares(whole))) > 3
    assert model_bytes(parts.set_params(n_estimators=8, n_jobs=5).fit(X, classes)) == model_bytes(
        whole
    )


def test_the_share_carries_over_model_txt(tmp_path):
    SilvicRegressor(n_estimators=4).fit(X, Y).save_model(tmp_path / "model.txt")
    loaded = load_model(tmp_path / "model.txt").set_params(n_estimators=8, warm_start=True)
    whole = SilvicRegressor(n_estimators=8).fit(X, Y)
    np.testing.assert_array_equal(loaded.fit(X, Y).predict(X), whole.predict(X))


@pytest.mark.parametrize("limit", [{"min_child_samples": 400}, {"min_child_weight": 3}])
@pytest.mark.parametrize("share", [0.1, "auto"])
def test_splits_that_only_the_sample_allows_do_not_stall_a_fit(share, limit):
    is_rare = np.quantile(Y, 0.995) < Y
    sampled, full = (
        SilvicClassifier(split_sample=own, n_estimators=20, **limit).fit(X, is_rare)
        for own in (share, 1)
    )
    assert log_loss(is_rare, sampled.predict_proba(X)) < 1.1 * log_loss(
        is_rare, full.predict_proba(X)
    )
