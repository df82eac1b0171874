"""FLAML's search. Its trials are drawn at random, so that both libraries get the same ones."""

import lightgbm  # noqa: F401
from flaml import AutoML, tune
from sklearn.metrics import mean_squared_error

from benchmarks.lightgbm_scripts import report
from benchmarks.real_data import REAL_DATA

X, X_test, y, y_test = next(REAL_DATA["lecture ratings"]().splits(1))
space = {
    "n_estimators": {"domain": tune.lograndint(50, 500)},
    "num_leaves": {"domain": tune.lograndint(8, 128)},
}


def work() -> float:
    search = AutoML(task="regression", estimator_list=["lgbm"], metric="mse", seed=0, verbose=0)
    options = {"hpo_method": "random", "eval_method": "holdout", "custom_hp": {"lgbm": space}}
    search.fit(X, y, max_iter=20, time_budget=-1, **options)
    return float(mean_squared_error(y_test, search.predict(X_test)))


report(work)
