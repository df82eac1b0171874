"""An ordinary estimator that holds only an additive start."""

from sklearn.base import clone

from sklearn_silvic._fitting.auto.additive import additive_start
from sklearn_silvic._inputs.problem import Reader
from sklearn_silvic._inputs.sample import Inputs


def with_additive_start(model, X, y, columns, sample_weight=None, init_score=None):
    """Its next `fit` adds the model's own number of trees."""
    settings = model._settings()
    problem = Reader(settings).read(Inputs(X, y, sample_weight, init_score))
    start = additive_start(settings, problem, tuple(map(X.columns.get_loc, columns)))
    n_estimators = model.n_estimators + len(columns)
    return clone(model).set_params(warm_start=True, n_estimators=n_estimators)._with(start)
