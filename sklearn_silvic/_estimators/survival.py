"""SilvicSurvival."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import Tags

from sklearn_silvic import _core
from sklearn_silvic._estimators.base import BaseSilvic, given_offsets
from sklearn_silvic._inputs.survival import read_bounds
from sklearn_silvic._inputs.targets import read_numbers, read_weights
from sklearn_silvic._model import outputs, survival
from sklearn_silvic._model.offsets import refuse_score
from sklearn_silvic._settings.declaration import with_parameters
from sklearn_silvic._settings.other_names import explaining_other_names
from sklearn_silvic._settings.parameters import SurvivalParameters
from sklearn_silvic._types import Floats


@with_parameters
class SilvicSurvival(SurvivalParameters, BaseSilvic):
    """Gradient boosted trees for the time to an event, which some rows have not had yet.

    `y` has two columns or fields: whether the event happened, and the time of it or of the row's
    censoring. With `objective="aft"`, columns named "lower" and "upper" give bounds on each time.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_silvic import SilvicSurvival
    >>> X = np.random.default_rng(0).random((600, 3))
    >>> y = np.column_stack([X[:, 0] < 0.8, np.minimum(X[:, 0], 0.8)])
    >>> SilvicSurvival().fit(X, y).predict_survival(X, [0.2, 0.5]).shape
    (600, 2)
    """

    _task = "survival"

    @explaining_other_names
    def predict(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return each row's risk, which is higher if its event should come sooner.

        With "cox" it is the logarithm of a relative hazard, and with "aft" the negated logarithm of
        a typical time.
        """
        return self._compute(outputs.predictions, X, init_score=init_score)

    def staged_predict(self, X: Any, *, init_score: Any = None) -> Iterator[Floats]:
        """Yield the result of `predict` after each iteration."""
        return self._compute_stages(outputs.predictions, X, init_score=init_score)

    def predict_survival(self, X: Any, times: Any, *, init_score: Any = None) -> Floats:
        """Return the chance of having no event up to each time, of shape (n_samples, n_times).

        With "cox" it stays level after the last event of the training rows.
        """
        times = np.atleast_1d(times)
        if (times := read_numbers(times, "times", len(times))).min(initial=0) < 0:
            raise ValueError("times has a negative time.")
        return self._compute(survival.survival, X, times=times, init_score=init_score)

    def predict_median(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return the time by which each row has an even chance of its event.

        With "cox" it is infinite if that would be after the last event of the training rows.
        """
        return self._compute(survival.medians, X, init_score=init_score)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, init_score: Any = None) -> float:
        """Return the concordance index: 1 for the right order of events, and 0.5 for chance.

        It is the share of the pairs of rows with a known order whose sooner row has the higher
        risk. Equal risks count half, and a pair weighs the product of its rows' weights.
        """
        if init_score is None and self._fitted().needs_init_score:
            refuse_score()
        risks = self.predict(X, **given_offsets(init_score))
        weights = read_weights(sample_weight, "sample_weight", len(risks))
        bounds = np.ascontiguousarray(read_bounds(y, "y", len(risks)).T)
        if math.isnan(found := _core.concordance(bounds, weights, risks)):
            raise ValueError("y has no event that is known to come before another row's.")
        return found

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
