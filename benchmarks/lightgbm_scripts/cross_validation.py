"""`cv` with the log loss and the AUC, stopped early."""

import lightgbm as lgb

from benchmarks.lightgbm_scripts import report
from benchmarks.real_data import REAL_DATA

data = REAL_DATA["late flights"]()
X, y = data.X.iloc[::5], data.y[::5]
params = {"objective": "binary", "metric": ["binary_logloss", "auc"], "learning_rate": 0.05}


def work() -> float:
    stop = lgb.early_stopping(30, first_metric_only=True, verbose=False)
    found = lgb.cv(params | {"verbosity": -1}, lgb.Dataset(X, y), 2000, callbacks=[stop])
    return float(found["valid binary_logloss-mean"][-1])


report(work)
