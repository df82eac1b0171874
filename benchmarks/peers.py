"""Each library at matched settings: 100 trees, rate 0.1, 255 bins, leaf-wise, no early stopping.

Libraries are imported on use, so that a measuring process holds only one of them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

# (classification, leaves, threads) -> estimator
Factory = Callable[[bool, int, int | None], Any]


def silvic(
    classify: bool, leaves: int, threads: int | None, isa: str | None = None, **extra: Any
) -> Any:
    from sklearn_silvic import SilvicClassifier, SilvicRegressor, _core

    _core.use_isa(isa or _core.supported_isas()[-1])
    kind = SilvicClassifier if classify else SilvicRegressor
    return kind(num_leaves=leaves, n_jobs=threads, **extra)


def lightgbm(classify: bool, leaves: int, threads: int | None, **extra: Any) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if classify else LGBMRegressor
    return kind(num_leaves=leaves, n_jobs=threads, verbose=-1, **extra)


_LEAF_WISE = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "max_bin": 255,
    "max_depth": 0,
    "grow_policy": "lossguide",
    "tree_method": "hist",
}
# The share of rows that GOSS keeps by default.
_BY_GRADIENT = {"sampling_method": "gradient_based", "subsample": 0.3}


def xgboost(classify: bool, leaves: int, threads: int | None, **extra: Any) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    kind = XGBClassifier if classify else XGBRegressor
    return kind(max_leaves=leaves, n_jobs=threads, enable_categorical=True, **_LEAF_WISE, **extra)


def xgboost_by_depth(classify: bool, leaves: int, threads: int | None) -> Any:
    """XGBoost's default growth, a level at a time, to the depth that has about as many leaves."""
    model = xgboost(classify, 0, threads)
    return model.set_params(grow_policy="depthwise", max_depth=leaves.bit_length())


def censored_matrix(X: Any, events: Any, times: Any) -> Any:
    """For both of XGBoost's survival losses."""
    from xgboost import DMatrix

    bounds = {"label_lower_bound": times, "label_upper_bound": np.where(events, times, np.inf)}
    return DMatrix(X, np.where(events, times, -times), **bounds)


def hessboost(classify: bool, leaves: int, threads: int | None, **extra: Any) -> Any:
    from hessboost.sklearn import HessboostClassifier, HessboostRegressor

    kind = HessboostClassifier if classify else HessboostRegressor
    return kind(max_leaves=leaves, n_jobs=threads, **_LEAF_WISE, **extra)


def hist_gradient_boosting(classify: bool, leaves: int, threads: int | None) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    threadpool_limits(threads, user_api="openmp")
    kind = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    return kind(max_leaf_nodes=leaves, early_stopping=False)


def catboost_defaults(classify: bool, X: Any, threads: int) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    categorical = list(X.select_dtypes("category")) if hasattr(X, "columns") else None
    return (CatBoostClassifier if classify else CatBoostRegressor)(
        cat_features=categorical, thread_count=threads, verbose=0, allow_writing_files=False
    )


def chimeraboost_defaults(classify: bool, X: Any, threads: int) -> Any:
    from chimeraboost import ChimeraBoostClassifier, ChimeraBoostRegressor

    categorical = [j for j, own in enumerate(getattr(X, "dtypes", ())) if own == "category"]
    return (ChimeraBoostClassifier if classify else ChimeraBoostRegressor)(
        cat_features=categorical or None, thread_count=threads, random_state=0
    )


PEERS: dict[str, Factory] = {
    "silvic": silvic,
    "silvic-avx2": partial(silvic, isa="avx2"),
    "silvic-all-rows": partial(silvic, split_sample=1),
    "lightgbm": lightgbm,
    "lightgbm-quantized": partial(lightgbm, use_quantized_grad=True),
    "lightgbm-goss": partial(lightgbm, data_sample_strategy="goss"),
    "xgboost": xgboost,
    "xgboost-sampled": partial(xgboost, **_BY_GRADIENT),
    "hist-gradient-boosting": hist_gradient_boosting,
    "hessboost": hessboost,
    "hessboost-sampled": partial(hessboost, **_BY_GRADIENT),
}


def grid_search(model: Any, n_jobs: int) -> GridSearchCV:
    """12 settings on 5 folds."""
    (leaves,) = {"num_leaves", "max_leaves", "max_leaf_nodes"} & set(model.get_params())
    grid = {"learning_rate": [0.05, 0.1, 0.2], leaves: [7, 15, 31, 63]}
    return GridSearchCV(model, grid, n_jobs=n_jobs, error_score="raise")


def held_out_loss(model: Any, X: Any, y: Any) -> float:
    """Log loss for a classifier, and mean squared error for a regressor."""
    if is_classifier(model):
        return float(log_loss(y, model.predict_proba(X), labels=model.classes_))
    return float(mean_squared_error(y, model.predict(X)))
