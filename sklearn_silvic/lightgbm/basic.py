"""The names that scripts import from `lightgbm.basic`."""

from sklearn_silvic.lightgbm._booster import Booster
from sklearn_silvic.lightgbm._dataset import Dataset
from sklearn_silvic.lightgbm._reporting import (
    LGBMDeprecationWarning,
    LightGBMError,
    register_logger,
)
from sklearn_silvic.lightgbm.callback import EvalResult

__all__ = [
    "Booster",
    "Dataset",
    "EvalResult",
    "LGBMDeprecationWarning",
    "LightGBMError",
    "register_logger",
]
