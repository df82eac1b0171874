"""Each library at matched settings: 100 trees, rate 0.1, 255 bins, leaf-wise, no early stopping.

Libraries are imported on use, so that a measuring process holds only one of them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.base import is_classifier
from sklearn.metrics import log_loss, mean_squared_error

# (classification, leaves, threads) -> estimator
Factory = Callable[[bool, int, int | None], Any]


def silvic(classify: bool, leaves: int, threads: int | None) -> Any:
    from sklearn_silvic import SilvicClassifier, SilvicRegressor

    return (SilvicClassifier if classify else SilvicRegressor)(num_leaves=leaves, n_jobs=threads)


def lightgbm(classify: bool, leaves: int, threads: int | None, **extra: Any) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if classify else LGBMRegressor
    return kind(num_leaves=leaves, n_jobs=threads, verbose=-1, **extra)


def catboost_defaults(classify: bool, X: Any, threads: int) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    categorical = list(X.select_dtypes("category")) if hasattr(X, "columns") else None
    return (CatBoostClassifier if classify else CatBoostRegressor)(
        cat_features=categorical, thread_count=threads, verbose=0, allow_writing_files=False
    )


PEERS: dict[str, Factory] = {
    "silvic": silvic,
    "lightgbm": lightgbm,
    "lightgbm-quantized": partial(lightgbm, use_quantized_grad=True),
}


def held_out_loss(model: Any, X: Any, y: Any) -> float:
    """Log loss for a classifier, and mean squared error for a regressor."""
    if is_classifier(model):
        return float(log_loss(y, model.predict_proba(X), labels=model.classes_))
    return float(mean_squared_error(y, model.predict(X)))
