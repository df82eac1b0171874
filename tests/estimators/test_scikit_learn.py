"""The estimators among scikit-learn's own tools."""

import doctest
import inspect
import re

import numpy as np
import pytest
import sklearn
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support.core import model_bytes
from support.data import mixed_frame, numerical

from sklearn_silvic import (
    SilvicAutoClassifier,
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRanker,
    SilvicRegressor,
)

AUTO = [SilvicAutoRegressor, SilvicAutoClassifier]
KINDS = [SilvicRegressor, SilvicClassifier, SilvicRanker, *AUTO]
SETTINGS = [{}, {"extra_trees": True}, {"path_smooth": 5}]


@pytest.mark.parametrize(
    "estimator",
    [kind(**settings) for kind in KINDS[:2] for settings in SETTINGS] + [kind() for kind in AUTO],
    ids=str,
)
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_skip=None)
    not_passed = {result["check_name"] for result in results if result["status"] != "passed"}
    # That one runs only if SCIPY_ARRAY_API is set.
    assert not_passed <= {"check_array_api_input"}
    assert len(results) > 50


@pytest.mark.parametrize("one_hot", [False, True])
def test_pipeline_with_column_transformer(one_hot):
    X, y = mixed_frame(2000)
    steps = [("scale", StandardScaler(), ["age", "income"])]
    if one_hot:
        columns = ColumnTransformer(steps, remainder=OneHotEncoder(), sparse_threshold=1)
    else:
        columns = ColumnTransformer(steps, remainder="passthrough").set_output(transform="pandas")
    pipeline = make_pipeline(columns, SilvicRegressor()).fit(X, y)
    assert pipeline[-1].is_categorical_.sum() == (0 if one_hot else 2)
    assert pipeline.score(*mixed_frame(1000, seed=1)) > 0.95


def test_grid_search_in_two_processes_scores_as_in_one():
    X, y = mixed_frame(600)
    grid = {"extra_trees": [False, True], "path_smooth": [0, 20]}
    one, two = (
        GridSearchCV(SilvicRegressor(n_estimators=20), grid, cv=3, n_jobs=n).fit(X, y)
        for n in (1, 2)
    )
    scores = one.cv_results_["mean_test_score"]
    assert len(set(scores)) == 4
    np.testing.assert_array_equal(two.cv_results_["mean_test_score"], scores)


def test_pipeline_transforms_and_routes_validation_data():
    X, y = numerical(800)
    X = 100 * X + 5
    scaled = StandardScaler().fit(X[:600]).transform(X)
    direct = SilvicRegressor().fit(scaled[:600], y[:600], X_val=scaled[600:], y_val=y[600:])
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [("scale", StandardScaler()), ("model", SilvicRegressor())]
        pipeline = Pipeline(steps, transform_input=["X_val"])
        pipeline.fit(X[:600], y[:600], X_val=X[600:], y_val=y[600:])
    np.testing.assert_array_equal(pipeline[-1].validation_score_, direct.validation_score_)


def test_cross_validation_routes_sample_weights():
    X, y = numerical(400)
    weights = np.random.default_rng(0).lognormal(size=400)
    train, test = np.arange(300), np.arange(300, 400)
    with sklearn.config_context(enable_metadata_routing=True):
        model = SilvicRegressor(n_estimators=5).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=False)
        result = cross_validate(
            model,
            X,
            y,
            cv=[(train, test)],
            params={"sample_weight": weights},
            return_estimator=True,
        )
    expected = model_bytes(model.fit(X[train], y[train], weights[train]))
    assert model_bytes(result["estimator"][0]) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_every_parameter_is_checked_and_documented_with_its_default(kind):
    documented = dict(re.findall(r"^\s*(\w+) : .*default=(.+)$", kind.__doc__, re.MULTILINE))
    defaults = {name: p.default for name, p in inspect.signature(kind).parameters.items()}
    assert {name: eval(text) for name, text in documented.items()} == defaults
    assert kind in AUTO or set(kind._parameter_constraints) == set(defaults)


@pytest.mark.parametrize("kind", KINDS)
def test_docstring_examples(kind):
    example = doctest.DocTestParser().get_doctest(kind.__doc__, {}, kind.__name__, None, None)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted > 0
    assert outcome.failed == 0
