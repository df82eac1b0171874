"""Optuna's stepwise tuner, and then a study that prunes its trials."""

import lightgbm as lgb
import optuna
from optuna_integration.lightgbm import LightGBMPruningCallback, LightGBMTunerCV

from benchmarks.lightgbm_scripts import report
from benchmarks.real_data import REAL_DATA

data = REAL_DATA["lending club"]()
rows = lgb.Dataset(data.X, data.y)
params = {"objective": "binary", "metric": "binary_logloss", "verbosity": -1}
optuna.logging.set_verbosity(optuna.logging.ERROR)


def work() -> float:
    options = {"nfold": 3, "optuna_seed": 0, "show_progress_bar": False}
    stop = lgb.early_stopping(5, verbose=False)
    tuner = LightGBMTunerCV(params, rows, num_boost_round=60, callbacks=[stop], **options)
    tuner.run()

    def objective(trial: optuna.Trial) -> float:
        own = tuner.best_params | {"learning_rate": trial.suggest_float("rate", 0.01, 1, log=True)}
        prune = LightGBMPruningCallback(trial, "binary_logloss")
        found = lgb.cv(own, rows, 40, nfold=3, callbacks=[prune])
        return float(min(found["valid binary_logloss-mean"]))

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=12)
    if not any(trial.state == optuna.trial.TrialState.PRUNED for trial in study.trials):
        raise RuntimeError("no trial was pruned")
    return min(study.best_value, tuner.best_score)


report(work)
