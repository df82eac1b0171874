"""Training with `linear_tree`."""

import pickle
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from support.core import assert_close, model_bytes, raw_scores, rows_of_nodes, trees_of
from support.data import classes, numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor, load_model

X, Y = numerical(1500)
WEIGHTS = 1.0 + np.arange(len(Y)) % 3
HOLES = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X * (abs(X) > 0.3))
HOLES[::50, 0], HOLES[1::50, 1] = np.inf, -np.inf


def linear(kind=SilvicRegressor, **settings):
    return kind(**{"linear_tree": True, "n_estimators": 6, "num_leaves": 6} | settings)


@pytest.mark.parametrize("penalty", [0, 300])
def test_a_leaf_is_a_ridge_regression_on_the_standardized_features_of_its_path(penalty, isa):
    model = linear(n_estimators=2, linear_lambda=penalty).fit(X, Y, WEIGHTS)
    first, second = model.staged_predict(X)
    assert len(set(first)) == 6
    tree = trees_of(model)[1]
    rows = rows_of_nodes(tree, X)
    for leaf in (rows[~k] for k in range(6)):
        path = [own.feature for b, own in enumerate(tree.branches) if leaf[0] in rows[b]]
        standard = (X / X.std(axis=0))[np.ix_(leaf, sorted(set(path)))]
        ridge = Ridge(penalty).fit(standard, (Y - first)[leaf], WEIGHTS[leaf])
        assert_close((second - first)[leaf], 0.1 * ridge.predict(standard), 1e-9)


@pytest.mark.parametrize("objective", ["regression", "binary"])
def test_on_the_same_splits_it_equals_lightgbm(objective):
    grid = np.clip(X.round(1), -1.5, 1.5)
    grid = ((grid - grid.mean(axis=0)) / grid.std(axis=0)).astype(np.float32)
    params = {"objective": objective, "linear_tree": True, "linear_lambda": 5, "num_leaves": 4}
    y, kind = (Y, SilvicRegressor) if objective == "regression" else (Y > 0, SilvicClassifier)
    ours = kind.from_lightgbm_params(params).set_params(n_estimators=4, gradient_bits=24)
    theirs = lightgbm.train(params | {"verbose": -1}, lightgbm.Dataset(grid, y), 4)
    assert_close(raw_scores(ours.fit(grid, y), grid), theirs.predict(grid, raw_score=True), 1e-5)


@pytest.mark.parametrize(("unit", "zero"), [(1e-25, 0), (1e200, 0), (3600, 1.7e9)])
def test_a_columns_units_do_not_matter(unit, zero):
    grid = np.clip(X.round(1), -1.5, 1.5) + 2
    other = grid * unit + zero
    assert_close(linear().fit(other, Y).predict(other), linear().fit(grid, Y).predict(grid), 1e-7)


@pytest.mark.parametrize("form", [True, "bounded"])
def test_the_model_is_the_same_however_it_is_fitted(form, isa, eager_threads):
    model, y = linear(SilvicClassifier, linear_tree=form, subsample=0.8), classes(Y, 3)
    expected = model_bytes(model.set_params(n_jobs=1).fit(HOLES, y))
    assert model_bytes(model.set_params(n_jobs=2).fit(sparse.csr_array(HOLES), y)) == expected
    model.set_params(n_estimators=3, n_jobs=5).fit(HOLES, y)
    assert model_bytes(model.set_params(n_estimators=6, warm_start=True).fit(HOLES, y)) == expected
    assert model_bytes(pickle.loads(pickle.dumps(model))) == expected


def test_a_missing_or_infinite_value_gets_the_constant_of_its_leaf():
    model = linear().fit(HOLES, Y)
    rows = np.full((3, X.shape[1]), [[np.nan], [np.inf], [-np.inf]])
    trees = trees_of(model)
    expected = [
        sum(t.leaves[k].value for t, k in zip(trees, own, strict=True)) for own in model.apply(rows)
    ]
    assert_close(model.predict(rows), model._model.trees.intercept + expected)
    assert model.score(HOLES, Y) > linear(linear_tree=False).fit(HOLES, Y).score(HOLES, Y)


def test_only_bounded_leaves_stop_at_the_end_of_the_training_range():
    x = X[:, :1]
    free, bounded = (
        linear(linear_tree=form, n_estimators=60, num_leaves=2).fit(x, 3 * x[:, 0])
        for form in (True, "bounded")
    )
    assert_close(free.predict(x), bounded.predict(x))
    assert free.predict([[100]]) > 200
    assert bounded.predict([[1e30]]) == bounded.predict([[x.max()]])
    with pytest.raises(ValueError, match="linear leaves are bounded"):
        bounded.model_to_string()


def test_it_exports_and_comes_back_whole(tmp_path):
    finite = np.where(np.isinf(HOLES), 9, HOLES)
    model = linear(SilvicClassifier).fit(finite, classes(Y, 3))
    assert_close(model.to_lightgbm().predict(finite), model.predict_proba(finite))
    model.save_model(tmp_path / "model.txt")
    again = load_model(tmp_path / "model.txt")
    assert_close(again.predict_contributions(finite), model.predict_contributions(finite))
    assert again.linear_tree is True


def test_the_largest_floats_leave_no_subnormal_slope_for_lightgbm_to_abort_on():
    model = linear().fit(np.nan_to_num(HOLES), Y)
    lines = re.findall(r"leaf_coeff=(.*)", model.model_to_string())
    assert abs(np.array(" ".join(lines).split(), float)).min() >= np.finfo(float).tiny


def test_contributions_recover_the_terms_of_a_linear_target():
    terms = X[:, :3] * [3, -2, 1]
    errors = []
    for form in (False, "bounded"):
        model = linear(n_estimators=150, num_leaves=4, linear_tree=form)
        found = model.fit(X[:, :3] + 100, terms.sum(axis=1)).predict_contributions(X[:, :3] + 100)
        errors.append(abs(found[:, :3] - (terms - terms.mean(axis=0))).mean())
    assert errors[1] < errors[0] < 0.1 * abs(terms).mean()
    for rows in (HOLES[:, :3] + 100, X[:, :3] * 1e9):
        assert_close(model.predict_contributions(rows).sum(axis=1), model.predict(rows), 1e-9)


def test_codes_of_levels_get_no_slope():
    codes = classes(Y, 12)
    frame = pd.DataFrame(
        {"rank": pd.Categorical(codes, ordered=True), "name": pd.Categorical(codes % 5)}
    )
    constant = linear(linear_tree=False).fit(frame, Y)
    assert_close(linear().fit(frame, Y).predict(frame), constant.predict(frame))


def test_a_rare_class_does_not_make_slopes_run_away():
    X, signal = numerical(12_000)
    y = signal + np.random.default_rng(1).normal(size=len(signal)) > np.quantile(signal, 0.997)
    found, constant = (
        log_loss(y[4000:], model.fit(X[:4000], y[:4000]).predict_proba(X[4000:]))
        for model in (SilvicClassifier(linear_tree=True), SilvicClassifier())
    )
    assert found < 1.1 * constant


@pytest.mark.parametrize(
    ("name", "value"),
    [("monotone_constraints", {0: 1}), ("objective", "absolute_error"), ("device", "cuda")],
)
def test_what_cannot_work_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"linear_tree cannot be combined with {name}"):
        linear(**{name: value}).fit(X, Y)


def test_a_stray_value_does_not_switch_the_slopes_off():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (4000, 3))
    y = X @ [3.0, 2.0, 1.0]
    X[[0, 1, 2], [0, 1, 2]] = 999_999
    model = SilvicRegressor(linear_tree=True).fit(X[:2000], y[:2000] + rng.normal(size=2000))
    assert np.std(model.predict(X[2000:]) - y[2000:]) < 3


def test_a_clean_trend_is_followed_to_its_edge_and_beyond():
    x = np.random.default_rng(0).uniform(0, 100, (2000, 1))
    model = SilvicRegressor(linear_tree=True).fit(x, 3 * x[:, 0])
    assert_close(model.predict([[0], [100], [110]]) + 1000, [1000, 1300, 1330], 1e-3)


@pytest.mark.parametrize("left_out_by", ["a missing flag", "the bag"])
def test_the_limit_on_a_step_holds_for_rows_that_the_slopes_were_not_fitted_to(left_out_by):
    x, flag = X[:, 0].copy(), 1.0 * (X[:, 1] > 0)
    y = x + 9 * flag
    x[:3] = 1e9, -1e9, 1e12
    if left_out_by == "a missing flag":
        flag[:3] = np.nan
    table, share = np.c_[x, flag], 0.3 if left_out_by == "the bag" else 1
    model = linear(max_delta_step=10, subsample=share, n_estimators=3).fit(table, y)
    assert np.abs(model.predict(table) - y.mean()).max() <= 5


def test_bounded_leaves_clip_a_stray_value_outside_the_bag():
    table = np.random.default_rng(2).uniform(0, 10, (2000, 2))
    y, stray = table @ [3, 2], table[:, 0].argmax()
    table[stray, 0] = 99_999
    model = SilvicRegressor(linear_tree="bounded", subsample=0.5).fit(table, y)
    assert np.abs(model.predict(table) - y).max() < 5


@pytest.mark.parametrize("form", [True, "bounded"])
@pytest.mark.parametrize("n_copies", [1, 5])
def test_a_plane_that_fits_a_few_rows_by_chance_gives_no_wild_prediction(form, n_copies):
    rng = np.random.default_rng(0)
    common, own = rng.uniform(size=(3000, 1)), rng.normal(size=(3000, 4))
    rows, y = np.arange(300).repeat(n_copies), rng.normal(size=300)
    model = SilvicRegressor(linear_tree=form, n_estimators=300, min_child_samples=4 * n_copies)
    model.fit((common + 1e-4 * own)[rows], y[rows])
    assert np.abs(model.predict(common + 1e-2 * own)).max() < 2 * np.abs(y).max()
