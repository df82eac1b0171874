"""Fits on Windows have the bytes of those on Linux.

As a script on Linux, this writes the fits with their data to the path in LINUX_FITS. Windows can't
generate the same data, since NumPy's own functions differ in the last bit between systems.
"""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from support.core import model_bytes
from support.data import REGRESSION_LOSSES, classes, every_storage, in_range, numerical, queries

from sklearn_silvic import (
    SilvicAutoClassifier,
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRanker,
    SilvicRegressor,
)

PATH = Path(os.environ["LINUX_FITS"])


def calls():
    X, y = numerical(3000, missing=0.1)
    weights = {"sample_weight": np.random.default_rng(0).lognormal(size=len(y))}
    for loss in REGRESSION_LOSSES:
        yield SilvicRegressor(n_estimators=10, **loss), X, in_range(y, loss), weights
    for settings in ({"linear_tree": True}, {"extra_trees": True, "path_smooth": 5}):
        yield SilvicClassifier(n_estimators=10, subsample=0.7, **settings), X, classes(y, 3), {}
    yield SilvicAutoRegressor(effort="high"), X[:500], y[:500], {}
    total = np.nan_to_num(X[:800, :4]) @ [1, 0.8, -0.6, 0.5]  # which a weighted sum suits
    yield SilvicAutoClassifier(effort="high", cv=2), X[:800], total > 0.5, {}
    yield SilvicAutoClassifier(), X, y > 0, weights
    X, y, categorical = every_storage(40_000)
    yield SilvicClassifier(n_estimators=10, categorical_features=categorical), X, y > 0, {}
    X, y, qid = queries(100)
    yield SilvicRanker(n_estimators=10), X, y, {"qid": qid}


def results(model, X, y, arguments):
    model = clone(model).fit(X, y, **arguments)
    predictions = getattr(model, "predict_proba", model.predict)(X)
    contributions = model.predict_contributions(X[:50])
    has_one_quantile = np.ndim(getattr(model, "quantile", 0)) == 0
    can_export = getattr(model, "effort", "") != "high" and has_one_quantile
    text = can_export and model.model_to_string()
    return model_bytes(model), predictions.tobytes(), contributions.tobytes(), text


@pytest.fixture(scope="module")
def linux_fits():
    return pickle.loads(PATH.read_bytes())


@pytest.mark.parametrize("k", range(len(REGRESSION_LOSSES) + 7))
def test_trees_predictions_and_exports(linux_fits, k, isa):
    call, expected = linux_fits[k]
    assert results(*call) == expected


if __name__ == "__main__":
    PATH.write_bytes(pickle.dumps([(call, results(*call)) for call in calls()]))
