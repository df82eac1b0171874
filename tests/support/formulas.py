"""An ordinary estimator that is fitted with given pairs or sums."""

from sklearn_silvic._fitting.boosting import boost
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.derived.kinds import Sum
from sklearn_silvic._inputs.problem import Reader
from sklearn_silvic._inputs.sample import Inputs


def fit_with_formulas(model, X, y, *formulas):
    settings = model._settings()
    problem = Reader(settings).read(Inputs(X, y)).with_formulas(formulas)
    return model._with(boost(settings, Training(settings, problem, None), []))


def sum_of(factors):
    """Take a factor by column. The columns' centres and spreads are made up."""
    n = len(factors)
    return Sum(tuple(factors), tuple(map(float, factors.values())), (0.5,) * n, (1.0,) * n)
