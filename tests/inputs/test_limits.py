"""Input past a limit is refused before any work or memory is spent on it."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from support.kinds import CLASSIFIERS, KINDS, ORDINARY, REGRESSORS, for_each

from sklearn_silvic import SilvicClassifier, SilvicRegressor

MOST_OUTPUTS = 10_000


@pytest.fixture
def _little_memory():
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@for_each(KINDS)
@pytest.mark.usefixtures("_little_memory")
@pytest.mark.parametrize(
    ("shape", "message"),
    [((2**31, 2), "2,147,483,647 rows"), ((2, 2**25 + 1), "33,554,432 columns")],
)
@pytest.mark.parametrize(
    "form", [lambda shape: np.broadcast_to(np.float16(0), shape), sparse.coo_array]
)
def test_rows_and_columns(kind, form, shape, message):
    with pytest.raises(ValueError, match=f"X has .* limit is {message}"):
        kind.fit(form(shape), [0, 1])


@for_each(CLASSIFIERS)
@pytest.mark.usefixtures("_little_memory")
def test_classes(kind):
    y = np.arange(MOST_OUTPUTS + 1)
    with pytest.raises(ValueError, match=r"10,001 classes.* 10,000.*SilvicRegressor"):
        kind.fit(y[:, None], y)


@for_each(REGRESSORS)
@pytest.mark.usefixtures("_little_memory")
def test_targets_and_quantiles(kind):
    with pytest.raises(ValueError, match=r"10,001 outputs.* 10,000"):
        kind.fit([[0], [1]], np.zeros((2, MOST_OUTPUTS + 1)))
    quantiles = np.linspace(0.1, 0.9, MOST_OUTPUTS + 1)
    with pytest.raises(ValueError, match=r"10,001 outputs.* 10,000"):
        kind.fit([[0], [1]], [0, 1], objective="quantile", quantile=quantiles)


@for_each(ORDINARY)
def test_leaves(kind):
    with pytest.raises(ValueError, match=r"num_leaves.*131072"):
        kind.fit([[0], [1]], [0, 1], num_leaves=131_073)
    assert kind.fit([[0], [1]], [0, 1], num_leaves=131_072, n_estimators=1).n_iter_ == 1


def test_the_most_outputs_fit():
    y = np.arange(MOST_OUTPUTS)
    model = SilvicRegressor(n_estimators=1).fit([[0], [1]], [y, y])
    np.testing.assert_array_equal(model.predict([[0]]), [y])
    weights = y < 3  # only classes with weight count
    assert len(SilvicClassifier(n_estimators=1).fit(np.c_[y], y, weights).classes_) == 3
