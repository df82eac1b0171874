"""LightGBM's interface on Silvic's trees: import sklearn_silvic.lightgbm as lgb.

It does not need LightGBM. What it cannot do is refused, with one error that lists it.
"""

from typing import NoReturn

from sklearn_silvic.lightgbm._install import install
from sklearn_silvic.lightgbm.basic import (
    Booster,
    Dataset,
    EvalResult,
    register_logger,
)
from sklearn_silvic.lightgbm.callback import (
    EarlyStopException,
    early_stopping,
    log_evaluation,
    record_evaluation,
    reset_parameter,
)
from sklearn_silvic.lightgbm.engine import CVBooster, cv, train
from sklearn_silvic.lightgbm.plotting import plot_importance, plot_metric
from sklearn_silvic.lightgbm.sklearn import LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor

# That of the interface, since scripts and frameworks choose their calls by it.
__version__ = "4.7.0"

__all__ = [
    "Booster",
    "CVBooster",
    "Dataset",
    "EarlyStopException",
    "EvalResult",
    "LGBMClassifier",
    "LGBMModel",
    "LGBMRanker",
    "LGBMRegressor",
    "cv",
    "early_stopping",
    "install",
    "log_evaluation",
    "plot_importance",
    "plot_metric",
    "record_evaluation",
    "register_logger",
    "reset_parameter",
    "train",
]

# Pickles name a class by its module, and must still open when private modules have moved.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"{__name__} has no {name!r}. Of LightGBM it has: {', '.join(__all__)}.")
