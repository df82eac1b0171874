"""Errors that give our name for an argument of LightGBM or XGBoost."""

import inspect
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import ParamSpec, TypeVar

from sklearn_silvic._settings.aliases import MAIN_NAMES

_P = ParamSpec("_P")
_T = TypeVar("_T")

# By LightGBM's main name, or else XGBoost's. Those that are a spelling of ours need no entry.
_ADVICE = {
    name: advice
    for names, advice in {
        "eval_set eval_X eval_y": "X_val and y_val, in fit",
        "eval_names": "dicts of X_val and y_val, in fit",
        "eval_sample_weight sample_weight_eval_set": "sample_weight_val",
        "eval_init_score base_margin_eval_set": "init_score_val",
        "eval_group eval_qid": "qid_val, with an id for each row",
        "group": "qid, with an id for each row",
        "base_margin": "init_score",
        "metric eval_metric": "the parameter scoring",
        "eval_at": "the parameter ndcg_at",
        "callbacks": "callback in fit, set_callbacks, or the parameter n_iter_no_change",
        "early_stopping_round": "the parameter n_iter_no_change",
        "categorical_feature enable_categorical feature_types": "categorical_features",
        "init_model xgb_model": "the parameter warm_start",
        "feature_name": "a data frame with those names",
        "is_unbalance": 'class_weight="balanced"',
        "alpha": "quantile or huber_delta, or reg_alpha for XGBoost's",
        "quantile_alpha": "quantile",
        "huber_slope": "huber_delta",
        "gamma min_split_loss": "min_split_gain",
        "colsample_bylevel": "colsample_bynode",
        "num_threads nthread": "n_jobs",
        "verbosity verbose silent": "the constructor's verbose",
        "device_type tree_method": "device",
        "num_iteration iteration_range ntree_limit": "truncate(n_iterations) before predicting",
        "raw_score output_margin": "decision_function, or a regressor's raw_score",
        "pred_leaf": "the method apply",
        "pred_contrib pred_contribs": "the method predict_contributions",
    }.items()
    for name in names.split()
}


def advise(unknown: Iterable[str], known: Collection[str]) -> str:
    """Return sentences on those of the unknown names that a peer has."""
    spellings = {MAIN_NAMES[name]: name for name in known if name in MAIN_NAMES}
    sentences = []
    for name in unknown:
        main = MAIN_NAMES.get(name, name)
        if advice := _ADVICE.get(name) or _ADVICE.get(main) or spellings.get(main):
            sentences.append(f"In place of {name}, use {advice}.")
        elif name in MAIN_NAMES:
            sentences.append(f"LightGBM's {name} has no counterpart here.")
    closing = ["sklearn_silvic.lightgbm has estimators that take LightGBM's names."]
    return " ".join(sentences + closing) if sentences else ""


def explaining_other_names(function: Callable[_P, _T]) -> Callable[_P, _T]:
    known = inspect.signature(function).parameters

    @wraps(function)
    def call(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        if keywords and (unknown := [name for name in keywords if name not in known]):
            owner = f"{type(arguments[0]).__name__}.{function.__name__}"
            message = f"{owner}() got an unexpected keyword argument {unknown[0]!r}."
            raise TypeError(f"{message} {advise(unknown, known)}".strip())
        return function(*arguments, **keywords)

    return call
