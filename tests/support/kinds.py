"""One way to fit any of the local estimators, so that a test can cover them all."""

import inspect
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import is_classifier

import sklearn_silvic
from support.data import classes


@dataclass(frozen=True)
class Kind:
    name: str

    @property
    def is_auto(self):
        return self.name.startswith("Auto")

    def make(self, **settings):
        """An Auto estimator gets only the settings that it doesn't choose."""
        cls = getattr(sklearn_silvic, f"Silvic{self.name}")
        if self.is_auto:
            own = inspect.signature(cls).parameters
            settings = {name: value for name, value in settings.items() if name in own}
        return cls(**settings)

    def target(self, signal):
        """Turn a real signal into a y that rises with it."""
        if is_classifier(self.make()):
            return (signal > (np.median(signal) + np.mean(signal)) / 2).astype(int)
        return classes(signal, 4) if self.name == "Ranker" else signal

    def metadata(self, n_rows):
        return {"qid": np.arange(n_rows) // 25} if self.name == "Ranker" else {}

    def fit(self, X, y, weights=None, **settings):
        return self.make(**settings).fit(X, y, weights, **self.metadata(len(y)))


REGRESSORS = [Kind("Regressor"), Kind("AutoRegressor")]
CLASSIFIERS = [Kind("Classifier"), Kind("AutoClassifier")]
ORDINARY = [REGRESSORS[0], CLASSIFIERS[0], Kind("Ranker")]
KINDS = [*ORDINARY, REGRESSORS[1], CLASSIFIERS[1]]


def for_each(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.name)


def scores(model, X):
    """Through the public method that gives real numbers."""
    return getattr(model, "decision_function", model.predict)(X)
