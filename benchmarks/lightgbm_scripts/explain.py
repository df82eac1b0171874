"""shap's TreeExplainer, which asks the Booster itself or walks its dumped trees."""

import lightgbm as lgb
import numpy as np
import shap

from benchmarks.lightgbm_scripts import report
from benchmarks.real_data import REAL_DATA

data = REAL_DATA["churn"]()
X, y = data.X, data.y
numbers = X.select_dtypes("number").to_numpy(float)


def check(explainer: shap.TreeExplainer, rows: object, raw: object) -> np.ndarray:
    found = explainer(rows)
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base_values, raw, atol=1e-5)
    return np.asarray(found.values)


def work() -> float:
    model = lgb.LGBMClassifier(n_estimators=30, verbosity=-1).fit(X, y)
    values = check(shap.TreeExplainer(model), X, model.predict(X, raw_score=True))
    booster = lgb.train({"objective": "binary", "verbosity": -1}, lgb.Dataset(numbers, y), 30)
    raw = booster.predict(numbers[:50], raw_score=True)
    check(shap.TreeExplainer(booster, numbers[:100]), numbers[:50], raw)
    pairs = shap.TreeExplainer(booster).shap_interaction_values(numbers[:50])
    expected = booster.predict(numbers[:50], pred_contrib=True)[:, :-1]
    np.testing.assert_allclose(pairs.sum(axis=2), expected, atol=1e-6)
    return float(np.abs(values).sum(axis=1).mean())  # stands in for a loss


report(work)
