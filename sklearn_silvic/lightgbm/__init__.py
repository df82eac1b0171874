"""LightGBM's scikit-learn interface on Silvic's estimators: import sklearn_silvic.lightgbm as lgb.

It does not need LightGBM. What it cannot do is refused, with one error that lists it.
"""

from typing import NoReturn

from sklearn_silvic.lightgbm._booster import Booster
from sklearn_silvic.lightgbm._callbacks import (
    EarlyStopException,
    early_stopping,
    log_evaluation,
    record_evaluation,
)
from sklearn_silvic.lightgbm._estimators import LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor
from sklearn_silvic.lightgbm._plotting import plot_importance

__all__ = [
    "Booster",
    "EarlyStopException",
    "LGBMClassifier",
    "LGBMModel",
    "LGBMRanker",
    "LGBMRegressor",
    "early_stopping",
    "log_evaluation",
    "plot_importance",
    "record_evaluation",
]

# Pickles name a class by its module, and must still open when private modules have moved.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"{__name__} has no {name!r}. Of LightGBM it has: {', '.join(__all__)}.")
