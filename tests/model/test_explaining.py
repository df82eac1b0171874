"""SHAP values, the table of trees, and scikit-learn's inspection tools."""

from inspect import signature
from itertools import combinations
from math import comb

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import sparse
from sklearn.inspection import partial_dependence, permutation_importance
from support.core import assert_close, raw_scores, trees_of
from support.data import allow_rare_levels, mixed_frame, numerical, problems
from support.lightgbm_models import SETTINGS, awkward_rows, train, training_data

from sklearn_silvic import SilvicRegressor, from_lightgbm


@pytest.mark.parametrize("name", [name for name in SETTINGS if "linear" not in name])
def test_contributions_equal_lightgbms(name):
    booster = train(name)
    X = awkward_rows(training_data(False)[0][:201], booster.model_to_string())
    ours = from_lightgbm(booster).predict_contributions(X)
    assert_close(ours.reshape(len(X), -1), booster.predict(X, pred_contrib=True), 1e-9)


def deep_model(max_depth):
    X = np.random.default_rng(0).exponential(size=(3000, 40)) ** 3
    model = SilvicRegressor(n_estimators=3, num_leaves=300, min_child_samples=1, n_jobs=3)
    model.set_params(max_depth=max_depth).fit(X, X.sum(axis=1))
    assert model.trees_to_dataframe().node_depth.max() == max_depth + 1
    return model, X[:70]


def test_contributions_of_deep_trees_equal_lightgbms(isa, eager_threads):
    model, X = deep_model(16)
    ours = model.predict_contributions(X)
    assert_close(ours, model.to_lightgbm().predict(X, pred_contrib=True), 1e-9)
    np.testing.assert_array_equal(model.predict_contributions(sparse.csr_array(X[5:6])), ours[5:6])


def test_contributions_of_very_deep_trees_add_up():
    # LightGBM is no oracle here: its own sums miss the score by about 0.1.
    model, X = deep_model(60)
    assert_close(model.predict_contributions(X).sum(axis=1), model.predict(X))


def test_contributions_are_shapley_values_by_the_definition():
    X, y = numerical(500, 4, missing=0.1)
    model = SilvicRegressor(n_estimators=1).fit(X, y)
    (tree,) = trees_of(model)

    def summary(node):
        return tree.leaves[~node] if node < 0 else tree.branches[node].summary

    def worth(known, row, node=0):
        if node < 0:
            return summary(node).value
        branch = tree.branches[node]
        if branch.feature in known:
            return worth(
                known, row, branch.left if branch.goes_left(row[branch.feature]) else branch.right
            )
        children = (branch.left, branch.right)
        return sum(summary(c).count * worth(known, row, c) for c in children) / summary(node).count

    for row, ours in zip(X[:4], model.predict_contributions(X[:4]), strict=True):
        for i in range(4):
            others = [s for size in range(4) for s in combinations({0, 1, 2, 3} - {i}, size)]
            terms = [(worth((*s, i), row) - worth(s, row)) / (4 * comb(3, len(s))) for s in others]
            assert_close(ours[i], sum(terms))


@allow_rare_levels
@given(problems())
def test_contributions_add_up_to_the_raw_score(problem):
    model, X, y, weights = problem
    contributions = model.fit(X, y, weights).predict_contributions(X)
    assert_close(contributions.sum(axis=-1), raw_scores(model, X), 1e-9)


@pytest.mark.parametrize("name", ["linear", "linear classes"])
def test_contributions_of_lightgbms_linear_leaves_add_up(name):
    booster, X = train(name), training_data(False)[0]
    found = from_lightgbm(booster).predict_contributions(X)
    assert_close(found.sum(axis=1), booster.predict(X, raw_score=True), 1e-9)


@pytest.mark.parametrize("name", ["multiclass", "zero as missing"])
def test_the_table_of_trees_equals_lightgbms(name):
    booster = lightgbm.Booster(model_str=train(name).model_to_string())
    ours, theirs = from_lightgbm(booster).trees_to_dataframe(), booster.trees_to_dataframe()
    # Where NaN is read as zero, LightGBM shows a side that it never uses.
    theirs.loc[theirs.missing_type == "None", "missing_direction"] = ours.missing_direction
    ours["threshold"] = ours.threshold.replace(np.inf, 1e300)
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)


def test_the_table_of_trees_names_columns_and_levels():
    X = pd.DataFrame({"the city": np.tile(["Oslo", "Rome", "Bern"], 100)})
    model = SilvicRegressor(n_estimators=1, learning_rate=1).fit(X, 5.0 + (X["the city"] == "Rome"))
    table = model.trees_to_dataframe()
    assert table.loc[0, ["split_feature", "threshold"]].tolist() == ["the city", "Rome"]
    assert_close(table.value[1:], [6, 5])


@pytest.fixture(scope="module")
def frame_model():
    X, y = mixed_frame(1500)
    X["noise"] = np.random.default_rng(1).normal(size=len(X))
    return SilvicRegressor(n_estimators=40).fit(X, y), X, y


@pytest.mark.parametrize("column", ["age", "city", "size"])
def test_partial_dependence_averages_predictions(frame_model, column):
    model, X, _ = frame_model
    result = partial_dependence(
        model, X, [column], categorical_features=["city", "size"], grid_resolution=8
    )
    expected = [model.predict(X.assign(**{column: at})).mean() for at in result.grid_values[0]]
    assert_close(result.average[0], expected)
    assert np.ptp(expected) > 0.9


@pytest.mark.skipif(
    "custom_values" not in signature(partial_dependence).parameters, reason="needs scikit-learn 1.7"
)
def test_partial_dependence_on_text_with_gaps_takes_custom_values(frame_model):
    model, X, _ = frame_model
    X = X.assign(city=X.city.mask(X.index % 9 == 0))
    cities = ["city 1", "city 2"]
    result = partial_dependence(
        model, X, ["city"], categorical_features=["city"], custom_values={"city": cities}
    )
    assert_close(result.average[0], [model.predict(X.assign(city=c)).mean() for c in cities])


def test_permutation_importance_finds_the_columns_that_matter(frame_model):
    model, X, y = frame_model
    found = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    assert found[:4].min() > 0.05 > 10 * abs(found[4])
