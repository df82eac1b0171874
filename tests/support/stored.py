"""What a stored model must still say and do, as plain values."""

import json

import pandas as pd

from support.data import with_order_and_dates, with_raw_columns

METHODS = ["predict", "predict_proba", "decision_function", "apply", "predict_contributions"]


def _rows(folder):
    X = pd.DataFrame(json.loads((folder / "rows.json").read_text()))
    return X.drop(columns="y").astype({"city": "category", "size": "category"}), X.y


def results(model, folder):
    X, y = _rows(folder)
    X = with_order_and_dates(X) if "born" in model.feature_names_in_ else X
    X = with_raw_columns(X) if "note" in model.feature_names_in_ else X
    methods = [name for name in METHODS if hasattr(model, name)]
    if getattr(model, "best_estimator_", model)._model.schema.origin:  # 0.1.0 gave it none
        methods.remove("predict_contributions")
    found = {name: getattr(model, name)(X).tolist() for name in methods}
    if getattr(model, "objective", None) == "normal":
        found["deviations"] = model.predict(X, return_std=True)[1].tolist()
    if hasattr(model, "predict_median"):
        found["medians"] = model.predict_median(X).round(9).tolist()
    if isinstance(getattr(model, "quantile", None), list):
        found["score"] = model.score(X, y)
    return found


def _plain(value):
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))


def describe_drop_in(model, folder):
    """For the estimators of sklearn_silvic.lightgbm."""
    X, _ = _rows(folder)
    names = ["evals_result_", "best_iteration_", "best_score_", "feature_importances_", "n_iter_"]
    found = {name: getattr(model, name) for name in [*names, "feature_name_", "objective_"]}
    found |= {"predictions": model.predict(X), "raw": model.booster_.predict(X, raw_score=True)}
    return _plain(found | model.get_params())


def describe_booster(booster, folder):
    X, _ = _rows(folder)
    return _plain([booster.params, booster.feature_name(), booster.predict(X)])


def describe(model, folder):
    fitted = [name for name in vars(model) if name.endswith("_") and name != "best_estimator_"]
    return {
        "class": type(model).__name__,
        "parameters": model.get_params(),
        "attributes": {name: _plain(getattr(model, name)) for name in fitted},
        "results": results(model, folder),
    }
