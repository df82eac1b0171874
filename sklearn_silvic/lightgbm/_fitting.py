"""One call of LightGBM's `fit`, carried out by one of Silvic's estimators."""

import os
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import column_or_1d

from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._estimators.loading import from_lightgbm, load_model
from sklearn_silvic._inputs.targets import read_labels
from sklearn_silvic._settings.aliases import DROPPED, MAIN_NAMES
from sklearn_silvic._settings.losses import Task
from sklearn_silvic.lightgbm._arguments import (
    EvalSets,
    Parameters,
    as_list,
    query_ids,
    with_unnamed_categories_ordered,
)
from sklearn_silvic.lightgbm._booster import Booster
from sklearn_silvic.lightgbm._callbacks import CallbackEnv, early_stopping, record_evaluation
from sklearn_silvic.lightgbm._evaluation import Evaluation
from sklearn_silvic.lightgbm._refusal import refuse


def _starting_point(init_model: Any, kind: type[BaseSilvic]) -> Any:
    if init_model is None:
        return kind()
    if isinstance(init_model, str | os.PathLike):
        start = load_model(init_model)
    else:
        booster = init_model.booster_ if hasattr(type(init_model), "booster_") else init_model
        start = booster.estimator if isinstance(booster, Booster) else from_lightgbm(booster)
    if type(start) is not kind:
        raise ValueError(f"init_model is a {start._task}, and cannot go on as a {kind._task}.")
    return copy(start).set_params(**kind(warm_start=True).get_params())


def _callbacks(parameters: Parameters, listed: Any) -> list[Any]:
    callbacks, given = as_list(listed), parameters.given
    if any(getattr(callback, "before_iteration", False) for callback in callbacks):
        parameters.lacking.append("callbacks that run before an iteration")
    if given.get("early_stopping_round", 0) > 0:
        options = given.get("first_metric_only", False), False
        least = given.get("early_stopping_min_delta", 0.0)
        callbacks.append(early_stopping(given["early_stopping_round"], *options, least))
    return callbacks


def _times(first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else np.multiply(first, second)


def _validation(
    sets: EvalSets, given: dict[str, Any], encode: Callable[[Any], Any], own: dict[str, Any]
) -> dict[str, Any]:
    """Return the `_val` arguments. A set that is the training data has its `own` arguments."""
    found: dict[str, dict[str, Any]] = {f"{name}_val": {} for name in ("X", *own)}
    lists = ("eval_sample_weight", "eval_class_weight", "eval_init_score", "eval_group")
    extras = zip(*(sets.entries(given.get(name)) for name in lists), strict=True)
    for i, ((X, y), (weights, by_class, offsets, group)) in enumerate(
        zip(sets.pairs, extras, strict=True)
    ):
        rows = own
        if sets.names[i] != sets.training_name:
            weights = _times(weights, by_class and compute_sample_weight(by_class, y))
            rows = {"y": encode(y), "sample_weight": weights, "init_score": offsets}
            if offsets is None and own["init_score"] is not None:
                rows["init_score"] = np.zeros((len(y), *np.shape(own["init_score"])[1:]))
            if "qid" in own:
                rows["qid"] = query_ids(group, "eval_group", len(y))
        for name, value in {"X": X, **rows}.items():
            found[f"{name}_val"][f"valid_{i}"] = value
    return found if sets.pairs else {}


def _find_classes(y: Any, init_model: Any) -> Any:
    """A batch of further rows for `init_model` may lack some of its classes."""
    classes, known = read_labels(y, "y", len(y))[0], getattr(init_model, "classes_", ())
    return np.asarray(known) if {*classes} < {*known} else classes


def _read_parameters(
    params: dict[str, Any], task: Task, n_classes: int, given: dict[str, Any]
) -> Parameters:
    """Some arguments of `fit` count as parameters too. Their values are added to `params`."""
    of_classifier = "binary" if n_classes <= 2 else "multiclass"
    objective = {"regressor": "regression", "ranker": "lambdarank"}.get(task, of_classifier)
    if not (isinstance(named := given["categorical_feature"], str) and named == "auto"):
        params["categorical_feature"] = named
    parameters = Parameters.read(params, task, objective)
    if not isinstance(named, str) and not np.size(named if named is not None else []):
        parameters.arguments["categorical_features"] = []
    parameters.given.setdefault("eval_at", given.get("eval_at"))
    return parameters


def _fit(
    estimator: Any, X: Any, names: list[str] | None, evaluation: Evaluation, **arguments: Any
) -> Any:
    """Return the fitted estimator, cut to its best iteration. `names` are for X's columns."""
    if names and not isinstance(chosen := estimator.categorical_features, str):
        estimator.categorical_features = [names.index(j) if j in names else j for j in chosen]
    estimator.set_params(early_stopping=False, score_training=False, scoring=evaluation.note)
    X = with_unnamed_categories_ordered(X, estimator.categorical_features)
    estimator.fit(X, **arguments, callback=evaluation.end_iteration)
    estimator.set_params(scoring="loss", warm_start=False)
    # LightGBM's methods take no offsets, and leave it to the caller to add them.
    estimator = estimator._with(replace(estimator._fitted(), needs_init_score=False))
    if names is not None and len(names) != estimator.n_features_in_:
        raise ValueError(
            f"feature_name has {len(names)} names for {estimator.n_features_in_} columns."
        )
    return estimator.truncate(evaluation.best_iteration) if evaluation.best_iteration else estimator


def _attributes(estimator: Any, evaluation: Evaluation, names: list[str] | None) -> dict[str, Any]:
    best: dict[str, dict[str, float]] = {}
    for rows, metric, value, _ in evaluation.results:
        best.setdefault(rows, {})[metric] = value
    return {
        "_booster": Booster._of(estimator, best_iteration=evaluation.best_iteration, _names=names),
        "best_iteration_": evaluation.best_iteration,
        "best_score_": best,
        **dict.fromkeys(["n_estimators_", "n_iter_"], estimator.best_iteration_),
        **dict.fromkeys(["n_features_in_", "n_features_"], estimator.n_features_in_),
    }


def fit_like_lightgbm(
    model: Any, kind: type[BaseSilvic], X: Any, y: Any, given: dict[str, Any]
) -> dict[str, Any]:
    """Return the fitted attributes. `given` has the arguments of `fit` by name."""
    # A subclass's own parameters are none of LightGBM's.
    own_names = set(model._get_param_names()) - {*MAIN_NAMES, *DROPPED}
    params, fitted = {k: v for k, v in model.get_params().items() if k not in own_names}, {}
    sets = EvalSets.read(X, y, given)
    weights, class_weight = given["sample_weight"], params.pop("class_weight")
    encode: Callable[[Any], Any] = np.asarray
    if kind._task == "classifier":
        y, encoder = column_or_1d(y, warn=True), LabelEncoder()
        classes = encoder.classes_ = _find_classes(y, given["init_model"])
        fitted, encode = {"classes_": classes, "n_classes_": len(classes)}, encoder.transform
        weights = _times(weights, class_weight and compute_sample_weight(class_weight, y))
        y = encode(y)

    parameters = _read_parameters(params, kind._task, fitted.get("n_classes_", 0), given)
    metrics = parameters.metrics(given["eval_metric"]) if sets.pairs else []
    history: dict[str, dict[str, list[float]]] = {}
    callbacks = [*_callbacks(parameters, given["callbacks"]), record_evaluation(history)]
    if callable(parameters.given["objective"]) and weights is not None:
        parameters.lacking.append("weights together with a callable objective")
    refuse(parameters.lacking + ["class_weight"] * (class_weight is not None and not fitted))

    estimator = _starting_point(given["init_model"], kind).set_params(**parameters.arguments)
    begin = getattr(estimator, "best_iteration_", 0)
    estimator.n_estimators += begin
    env = CallbackEnv(None, params, begin, begin, estimator.n_estimators, [], sets.training_name)
    evaluation = Evaluation(sets.names, metrics, parameters.given, callbacks, env)
    names = None if isinstance(listed := given["feature_name"], str | None) else list(listed)
    own = {"y": y, "sample_weight": weights, "init_score": given["init_score"]}
    if "group" in given:
        own["qid"] = query_ids(given["group"], "group", len(y))
    estimator = _fit(estimator, X, names, evaluation, **own | _validation(sets, given, encode, own))
    fitted |= {"evals_result_": history, "objective_": parameters.given["objective"]}
    return fitted | _attributes(estimator, evaluation, names)
