"""LightGBM's estimators. Each calls `train`, and keeps the result in `booster_`."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_silvic._settings.losses import Task
from sklearn_silvic.lightgbm._booster import Booster
from sklearn_silvic.lightgbm._fitting import attributes_of, fit_by_training
from sklearn_silvic.lightgbm._parameters import THREADS
from sklearn_silvic.lightgbm._reporting import log_warning

__all__ = ["LGBMClassifier", "LGBMModel", "LGBMRanker", "LGBMRegressor"]


class LGBMModel(BaseEstimator):  # type: ignore[misc]
    """The base of the three estimators. With an `objective`, it fits that loss on y as it is."""

    _task: ClassVar[Task | None] = None

    def __init__(
        self,
        *,
        boosting_type: str = "gbdt",
        num_leaves: int = 31,
        max_depth: int = -1,
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample_for_bin: int = 200_000,
        objective: Any = None,
        class_weight: Any = None,
        min_split_gain: float = 0.0,
        min_child_weight: float = 1e-3,
        min_child_samples: int = 20,
        subsample: float = 1.0,
        subsample_freq: int = 0,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        importance_type: str = "split",
        **kwargs: Any,
    ) -> None:
        self.__dict__.update(
            {name: own for name, own in locals().items() if name not in ("self", "kwargs")}
        )
        self._other_names: tuple[str, ...] = ()
        self.set_params(**kwargs)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with any that were given beyond the constructor's own."""
        names = *LGBMModel._get_param_names(), *self._get_param_names(), *self._other_names
        return {name: getattr(self, name) for name in names}

    def set_params(self, **params: Any) -> Self:
        """Set any of LightGBM's parameters. `fit` checks them."""
        known = {*LGBMModel._get_param_names(), *self._other_names}
        self._other_names += tuple(name for name in params if name not in known)
        self.__dict__.update(params)
        return self

    def _fit(self, X: Any, y: Any, given: dict[str, Any]) -> Self:
        self.__dict__.update(fit_by_training(self, self._task, X, y, given))
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Fit the model. The arguments mean what they do in LightGBM."""
        return self._fit(X, y, locals())

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Return predictions, or raw scores, leaves or SHAP values."""
        options = start_iteration, num_iteration, raw_score, pred_leaf, pred_contrib
        threads = {name: vars(self)[name] for name in THREADS if name in vars(self)}
        return self.booster_.predict(
            X, *options, validate_features=validate_features, **threads | kwargs
        )

    @property
    def booster_(self) -> Booster:
        check_is_fitted(self)
        booster: Booster = self._booster
        return booster

    @property
    def feature_importances_(self) -> Any:
        return self.booster_.feature_importance(self.importance_type)

    @property
    def feature_name_(self) -> list[str]:
        return self.booster_.feature_name()

    @property
    def feature_names_in_(self) -> Any:
        if (names := self.booster_._named(0).schema.names) is None:
            raise AttributeError("feature_names_in_ is absent, since the columns had no names.")
        return names.astype(str)

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_"):
            check_is_fitted(self)  # its error is an AttributeError too
        return object.__getattribute__(self, name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_other_params" in state:  # LightGBM's own estimator wrote it
            state = _from_lightgbms_state(state)
        self.__dict__.update(state)

    def __sklearn_is_fitted__(self) -> bool:
        return "_booster" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags


def _from_lightgbms_state(state: dict[str, Any]) -> dict[str, Any]:
    attributes = {name: own for name, own in state.items() if "_" not in (name[0], name[-1])}
    named = LGBMModel._get_param_names()
    attributes["_other_names"] = tuple(own for own in state["_other_params"] if own not in named)
    if state["_Booster"] is not None:
        attributes |= attributes_of(state["_Booster"])
        attributes |= {"evals_result_": state["_evals_result"], "objective_": state["_objective"]}
    if state["_classes"] is not None:
        attributes |= {"classes_": state["_classes"], "n_classes_": len(state["_classes"])}
    return attributes


class LGBMRegressor(RegressorMixin, LGBMModel):  # type: ignore[misc]
    """A regressor with the parameters, methods and attributes of LightGBM's."""

    _task = "regressor"

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Fit the model. The arguments mean what they do in LightGBM."""
        return self._fit(X, y, locals())


class LGBMClassifier(ClassifierMixin, LGBMModel):  # type: ignore[misc]
    """A classifier with the parameters, methods and attributes of LightGBM's."""

    _task = "classifier"

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Fit the model. The arguments mean what they do in LightGBM."""
        return self._fit(X, y, locals())

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Return the most probable classes, or raw scores, leaves or SHAP values."""
        options = raw_score, start_iteration, num_iteration, pred_leaf, pred_contrib
        found = self.predict_proba(X, *options, validate_features, **kwargs)
        if raw_score or pred_leaf or pred_contrib or callable(self.objective_):
            return found
        return np.asarray(self.classes_.take(found.argmax(axis=1)))

    def predict_proba(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Return each class's probability, or raw scores, leaves or SHAP values."""
        options = raw_score, start_iteration, num_iteration, pred_leaf, pred_contrib
        found = super().predict(X, *options, validate_features, **kwargs)
        if raw_score or pred_leaf or pred_contrib:
            return found
        if callable(self.objective_):
            log_warning("With a callable objective these are raw scores, as they are in LightGBM.")
            return found
        return np.column_stack([1 - found, found]) if found.ndim == 1 else found

    def decision_function(self, X: Any, **kwargs: Any) -> Any:
        """Return the raw scores."""
        return self.predict_proba(X, raw_score=True, **kwargs)


class LGBMRanker(LGBMModel):
    """A ranker with the parameters, methods and attributes of LightGBM's."""

    _task = "ranker"

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
        eval_at: Any = (1, 2, 3, 4, 5),
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Fit the model. The arguments mean what they do in LightGBM."""
        return self._fit(X, y, locals())
