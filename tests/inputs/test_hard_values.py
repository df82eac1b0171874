"""Valid data that is hard on integer histograms: outliers, extreme weights and units, many ids."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from support.core import model_bytes, rows_of_nodes, trees_of
from support.data import numerical
from support.kinds import KINDS, ORDINARY, REGRESSORS, for_each, scores

from sklearn_silvic import SilvicRegressor


@for_each(ORDINARY)
@pytest.mark.parametrize("bits", [2, 3, 4])
def test_coarse_gradients_leave_every_nodes_totals_exact(kind, bits):
    X, signal = numerical(1000, 20)
    X[:, 3] = X[:, 0] > 0
    y = kind.target(signal)
    settings = {"colsample_bytree": 0.3, "min_child_samples": 2, "categorical_features": [3]}
    model = kind.fit(X, y, n_estimators=4, reg_lambda=0, gradient_bits=bits, **settings)
    staged = getattr(model, "staged_predict_proba", model.staged_predict)
    before = [np.full(1000, y.mean()), *(p[:, 1] if p.ndim == 2 else p for p in staged(X))]
    for tree, mean in zip(trees_of(model), before, strict=False):
        assert tree.branches
        hessians = mean * (1 - mean) if is_classifier(model) else np.ones(1000)
        for node, rows in rows_of_nodes(tree, X).items():
            summary = tree.branches[node].summary if node >= 0 else tree.leaves[~node]
            assert summary.count == len(rows) >= 2
            if kind.name != "Ranker":
                weight, residual = hessians[rows].sum(), (y - mean)[rows].sum()
                assert summary.weight == pytest.approx(weight)
                assert summary.value == pytest.approx(0.1 * residual / weight, abs=1e-9)


@pytest.mark.parametrize("n_rows", [3000, 300_000])
def test_one_outlier_does_not_flatten_the_other_gradients(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    y = np.r_[1e4, X[1:, 0]]
    with_floats = lightgbm.LGBMRegressor(verbose=-1)
    alike = {"n_estimators": 40, "max_bin": 255}
    ours, floats, coarse = (
        np.median(abs(model.set_params(**alike).fit(X, y).predict(X[:9999]) - y[:9999]))
        for model in (SilvicRegressor(), with_floats, SilvicRegressor(gradient_bits=4))
    )
    assert ours < 1.1 * floats < coarse


@for_each(KINDS)
def test_a_heavy_row_does_not_count_as_many(kind):
    y = np.arange(600) % 2
    model = kind.fit(y[:, None], y, np.r_[1e6, np.ones(599)])
    low, high = scores(model, [[0], [1]])
    assert low < high
    if kind.name != "Ranker":
        np.testing.assert_allclose(model.predict([[0], [1]]), [0, 1], atol=1e-3)


@for_each(ORDINARY)
def test_leaves_keep_their_rows_however_small_the_hessians_get(kind):
    X, signal = numerical(600)
    leaves = kind.fit(X, kind.target(signal), learning_rate=0.5, min_child_samples=20).apply(X)
    assert min(np.bincount(of_tree).min() for of_tree in leaves.T) == 20


@for_each(KINDS)
def test_rows_of_weight_zero_are_as_if_absent(kind):
    X, signal = numerical(400, missing=0.1)
    y, weights = kind.target(signal), np.random.default_rng(0).integers(3, size=400)
    kept, metadata = weights > 0, kind.metadata(400)
    X[~kept] = 1e9
    model = kind.make(n_estimators=5, subsample=0.7, gradient_bits=4, early_stopping=True)
    with_zeros = model_bytes(model.fit(X, y, weights, **metadata))
    metadata = {name: values[kept] for name, values in metadata.items()}
    assert with_zeros == model_bytes(model.fit(X[kept], y[kept], weights[kept], **metadata))


@for_each(KINDS)
def test_the_units_of_features_do_not_matter(kind):
    X, signal = numerical(190)
    plain, *scaled = (
        scores(kind.fit(X * unit, kind.target(signal)), X * unit) for unit in (1, 1e-49, 1e200)
    )
    np.testing.assert_array_equal(scaled, [plain, plain])


@pytest.mark.parametrize(
    ("kind", "objective"),
    [(REGRESSORS[0], "absolute_error"), *((kind, "squared_error") for kind in REGRESSORS)],
    ids=str,
)
def test_the_units_of_y_do_not_matter(kind, objective):
    X, y = numerical(6000)
    plain, *others = (
        kind.fit(X[:1000], t[:1000], objective=objective, n_estimators=20).score(X[1000:], t[1000:])
        for t in (y, y * 1e-6, y * 1e40, y + 1.7e9)
    )
    np.testing.assert_allclose(others, plain, rtol=1e-3)


@for_each(KINDS)
def test_infinity_stays_with_the_numbers(kind):
    values = np.c_[[-np.inf, 0, 1, np.inf, np.nan]]
    X, y = np.tile(values, (38, 1)), np.tile([1, 0, 0, 1, 0], 38)
    model = kind.fit(X, y)
    found = scores(model, values)
    assert found[[0, 3]].min() > found[[1, 2, 4]].max()
    assert scores(model, [[1e308]]) == found[2]


@for_each(KINDS)
@pytest.mark.parametrize("value", [np.nan, 7.0, np.inf, "only level", None])
def test_a_column_that_never_varies_is_ignored(kind, value):
    X, signal = numerical(190)
    X, y = pd.DataFrame(X).add_prefix("x"), kind.target(signal)
    wider = X.assign(idle=value)
    model = kind.fit(wider, y, n_estimators=5)
    expected = scores(kind.fit(X, y, n_estimators=5), X)
    np.testing.assert_array_equal(scores(model, wider), expected)
    assert np.ptp(scores(kind.fit(wider[["idle"]], y), wider[["idle"]])) == 0


@for_each(ORDINARY)
def test_thousands_of_large_ids_keep_their_signal(kind):
    rng = np.random.default_rng(0)
    item = rng.integers(3000, size=70_000)
    effect = rng.normal(size=3000)
    y = kind.target(effect[item] + 0.5 * rng.normal(size=70_000))
    ids = 2**31 + 1_000_003 * np.arange(3000)[:, None]
    ours = kind.fit(ids[item], y, categorical_features=[0])
    theirs = getattr(lightgbm, f"LGBM{kind.name}")(verbose=-1)
    groups = {"group": [25] * 2800} if kind.name == "Ranker" else {}
    theirs.fit(item[:, None], y, categorical_feature=[0], **groups)
    their_scores = theirs.booster_.predict(np.c_[:3000], raw_score=True)
    _, our_fit, their_fit = np.corrcoef([effect, scores(ours, ids), their_scores])[0]
    assert our_fit > their_fit - 0.01 > 0.8
