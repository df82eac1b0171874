"""Out-of-fold predictions from `train`, with early stopping on each fold."""

import lightgbm as lgb
import numpy as np
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import KFold

from benchmarks.lightgbm_scripts import report
from benchmarks.real_data import REAL_DATA

data = REAL_DATA["doctor visits"]()
params = {"learning_rate": 0.1, "feature_fraction": 0.8, "metric": "rmse", "verbosity": -1}


def work() -> float:
    predicted = np.empty(len(data.y))
    for fit, held in KFold(5, shuffle=True, random_state=0).split(data.X):
        rows = lgb.Dataset(data.X.iloc[fit], data.y[fit])
        held_out = lgb.Dataset(data.X.iloc[held], data.y[held], reference=rows)
        stop = lgb.early_stopping(50, verbose=False)
        booster = lgb.train(params, rows, 3000, [rows, held_out], callbacks=[stop])
        predicted[held] = booster.predict(data.X.iloc[held], num_iteration=booster.best_iteration)
    return float(mean_squared_error(data.y, predicted))


report(work)
