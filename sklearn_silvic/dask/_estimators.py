"""DaskSilvicRegressor, DaskSilvicClassifier and DaskSilvicRanker."""

from typing import Any, ClassVar

import numpy as np
from distributed import Client

from sklearn_silvic._estimators.classifier import SilvicClassifier
from sklearn_silvic._estimators.docs import with_docs_of
from sklearn_silvic._estimators.ranker import SilvicRanker
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic._fitting.losses import Differentiate
from sklearn_silvic.dask._base import DaskSilvic
from sklearn_silvic.dask._prediction import gathering, lazy, lazy_stages


@with_docs_of(SilvicRegressor)
class DaskSilvicRegressor(DaskSilvic, SilvicRegressor):
    """A `SilvicRegressor` that fits on Dask arrays or data frames, and predicts lazily.

    Parameters
    ----------
    client : distributed.Client, default=None
        The cluster to fit on. None means the current client. Pickles leave it out.
    {parameters}
    """

    _local_kind = SilvicRegressor
    _parameter_constraints: ClassVar = SilvicRegressor._parameter_constraints | {
        "client": [Client, None]
    }

    def __init__(
        self,
        *,
        client: Client | None = None,
        objective: str | Differentiate = "squared_error",
        quantile: Any = 0.5,
        huber_delta: float = 1.0,
        tweedie_variance_power: float = 1.5,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        max_depth: int | None = None,
        min_child_samples: int = 20,
        min_child_weight: float | str = "auto",
        min_split_gain: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float | str = "auto",
        max_delta_step: float | str = "auto",
        extra_trees: bool = False,
        extra_seed: int = 6,
        path_smooth: float = 0.0,
        subsample: float = 1.0,
        subsample_freq: int = 1,
        colsample_bytree: float = 1.0,
        colsample_bynode: float = 1.0,
        max_bin: int = 255,
        min_data_in_bin: int = 3,
        subsample_for_bin: int = 200_000,
        categorical_features: Any = "from_dtype",
        cat_smooth: float | str = "auto",
        cat_l2: float | str = "auto",
        max_cat_threshold: int = 32,
        max_cat_to_onehot: int = 4,
        min_data_per_group: int | str = "auto",
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        gradient_bits: int | str = "auto",
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 50,
        tol: float = 1e-7,
        scoring: Any = "loss",
        warm_start: bool = False,
        importance_type: str = "gain",
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self._store_params(locals())

    predict = lazy(SilvicRegressor.predict)
    staged_predict = lazy_stages(SilvicRegressor.staged_predict, SilvicRegressor.predict)
    score = gathering(SilvicRegressor.score)


@with_docs_of(SilvicClassifier)
class DaskSilvicClassifier(DaskSilvic, SilvicClassifier):
    """A `SilvicClassifier` that fits on Dask arrays or data frames, and predicts lazily.

    Parameters
    ----------
    client : distributed.Client, default=None
        The cluster to fit on. None means the current client. Pickles leave it out.
    {parameters}
    """

    _local_kind = SilvicClassifier
    _parameter_constraints: ClassVar = SilvicClassifier._parameter_constraints | {
        "client": [Client, None]
    }

    def __init__(
        self,
        *,
        client: Client | None = None,
        objective: str | Differentiate = "log_loss",
        class_weight: dict[Any, float] | str | None = None,
        scale_pos_weight: float = 1.0,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        max_depth: int | None = None,
        min_child_samples: int = 20,
        min_child_weight: float | str = "auto",
        min_split_gain: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float | str = "auto",
        max_delta_step: float | str = "auto",
        extra_trees: bool = False,
        extra_seed: int = 6,
        path_smooth: float = 0.0,
        subsample: float = 1.0,
        subsample_freq: int = 1,
        colsample_bytree: float = 1.0,
        colsample_bynode: float = 1.0,
        max_bin: int = 255,
        min_data_in_bin: int = 3,
        subsample_for_bin: int = 200_000,
        categorical_features: Any = "from_dtype",
        cat_smooth: float | str = "auto",
        cat_l2: float | str = "auto",
        max_cat_threshold: int = 32,
        max_cat_to_onehot: int = 4,
        min_data_per_group: int | str = "auto",
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        gradient_bits: int | str = "auto",
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 50,
        tol: float = 1e-7,
        scoring: Any = "loss",
        warm_start: bool = False,
        importance_type: str = "gain",
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self._store_params(locals())

    predict = lazy(SilvicClassifier.predict)
    predict_proba = lazy(SilvicClassifier.predict_proba)
    predict_log_proba = lazy(SilvicClassifier.predict_log_proba)
    decision_function = lazy(SilvicClassifier.decision_function)
    staged_predict = lazy_stages(SilvicClassifier.staged_predict, SilvicClassifier.predict)
    staged_predict_proba = lazy_stages(
        SilvicClassifier.staged_predict_proba, SilvicClassifier.predict_proba
    )
    staged_predict_log_proba = lazy_stages(
        SilvicClassifier.staged_predict_log_proba, SilvicClassifier.predict_log_proba
    )
    staged_decision_function = lazy_stages(
        SilvicClassifier.staged_decision_function, SilvicClassifier.decision_function
    )
    score = gathering(SilvicClassifier.score)


@with_docs_of(SilvicRanker)
class DaskSilvicRanker(DaskSilvic, SilvicRanker):
    """A `SilvicRanker` that fits on Dask arrays or data frames, and predicts lazily.

    Each query's rows must lie on one worker, so keep them in one partition.

    Parameters
    ----------
    client : distributed.Client, default=None
        The cluster to fit on. None means the current client. Pickles leave it out.
    {parameters}
    """

    _local_kind = SilvicRanker
    _parameter_constraints: ClassVar = SilvicRanker._parameter_constraints | {
        "client": [Client, None]
    }

    def __init__(
        self,
        *,
        client: Client | None = None,
        objective: str = "lambdarank",
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        max_depth: int | None = None,
        min_child_samples: int = 20,
        min_child_weight: float | str = "auto",
        min_split_gain: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float | str = "auto",
        max_delta_step: float | str = "auto",
        extra_trees: bool = False,
        extra_seed: int = 6,
        path_smooth: float = 0.0,
        subsample: float = 1.0,
        subsample_freq: int = 1,
        colsample_bytree: float = 1.0,
        colsample_bynode: float = 1.0,
        max_bin: int = 255,
        min_data_in_bin: int = 3,
        subsample_for_bin: int = 200_000,
        categorical_features: Any = "from_dtype",
        cat_smooth: float | str = "auto",
        cat_l2: float | str = "auto",
        max_cat_threshold: int = 32,
        max_cat_to_onehot: int = 4,
        min_data_per_group: int | str = "auto",
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        gradient_bits: int | str = "auto",
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 50,
        tol: float = 1e-7,
        scoring: Any = "loss",
        warm_start: bool = False,
        importance_type: str = "gain",
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self._store_params(locals())

    predict = lazy(SilvicRanker.predict)
    staged_predict = lazy_stages(SilvicRanker.staged_predict, SilvicRanker.predict)
    score = gathering(SilvicRanker.score)
