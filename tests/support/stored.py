"""What a stored model must still say and do, as plain values."""

import json

import pandas as pd

METHODS = ["predict", "predict_proba", "decision_function", "apply", "predict_contributions"]


def results(model, folder):
    X = pd.DataFrame(json.loads((folder / "rows.json").read_text()))
    X = X.astype({"city": "category", "size": "category"})
    y = X.pop("y")
    methods = [name for name in METHODS if hasattr(model, name)]
    if getattr(model, "best_estimator_", model)._model.schema.origin:  # 0.1.0 gave it none
        methods.remove("predict_contributions")
    found = {name: getattr(model, name)(X).tolist() for name in methods}
    if isinstance(getattr(model, "quantile", None), list):
        found["score"] = model.score(X, y)
    return found


def _plain(value):
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))


def describe(model, folder):
    fitted = [name for name in vars(model) if name.endswith("_") and name != "best_estimator_"]
    return {
        "class": type(model).__name__,
        "parameters": model.get_params(),
        "attributes": {name: _plain(getattr(model, name)) for name in fitted},
        "results": results(model, folder),
    }
