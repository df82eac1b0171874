"""Write the folder of a new format: PYTHONPATH=tests python tests/stored/write.py

A folder that has been released is never written again. It stands for the files that users have.
"""

import json
import pickle
import warnings
from pathlib import Path

import joblib
import lightgbm
import numpy as np
from distributed import Client
from support.cluster import LOOPBACK, on_cluster, place
from support.data import classes, mixed_frame, with_order_and_dates, with_raw_columns
from support.formulas import fit_with_formulas, sum_of
from support.stored import describe, describe_booster, describe_drop_in

import sklearn_silvic.lightgbm as lgb
from sklearn_silvic import (
    SilvicAutoClassifier,
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRanker,
    SilvicRegressor,
    SilvicSurvival,
    from_lightgbm,
)
from sklearn_silvic._formats.pickles import FORMAT

SMALL = {"n_estimators": 3, "num_leaves": 5, "min_data_per_group": 10}


def fit_models(X, y):
    labels = np.array(["low", "médium", "high"])[classes(y, 3)]
    calls = {
        "regressor": (SilvicRegressor(**SMALL, monotone_constraints={"age": 1}), {"y": y}),
        "classifier": (SilvicClassifier(**SMALL, early_stopping=True), {"y": labels}),
        "ranker": (SilvicRanker(**SMALL), {"y": classes(y, 4), "qid": np.arange(len(y)) // 20}),
    }
    models = {name: model.fit(X, **arguments) for name, (model, arguments) in calls.items()}
    with Client(n_workers=1, **LOOPBACK) as client:
        for name, (model, arguments) in calls.items():
            models[f"dask_{name}"] = on_cluster(model).fit(place(client, X, [1], [0]), **arguments)
    # Noise keeps the Auto estimators' models small.
    noisy = y + 14 * np.random.default_rng(1).normal(size=len(y))
    theirs = lightgbm.LGBMRegressor(linear_tree=True, verbose=-1, **SMALL)
    return models | {
        "binary": SilvicClassifier(**SMALL, extra_trees=True, path_smooth=5).fit(X, y > 4),
        "poisson": SilvicRegressor(**SMALL, objective="poisson").fit(X, np.exp(y / 4)),
        "two_targets": SilvicRegressor(**SMALL).fit(X, np.c_[y, -y]),
        "quantiles": SilvicRegressor(**SMALL, objective="quantile", quantile=[0.1, 0.9]).fit(X, y),
        "auto_regressor": SilvicAutoRegressor().fit(X, noisy),
        "auto_classifier": SilvicAutoClassifier().fit(X, noisy > 4),
        "linear": SilvicRegressor(**SMALL, linear_tree=True).fit(X, y),
        "mape": SilvicRegressor(**SMALL, objective="mape").fit(X, y),
        "multilabel": SilvicClassifier(**SMALL).fit(X, np.c_[y > 4, y > 5, X.age > 40]),
        "order_and_dates": SilvicRegressor(**SMALL).fit(with_order_and_dates(X), y),
        "raw_columns": SilvicRegressor(
            **SMALL | {"n_estimators": 9}, level_statistics=True, word_model=True
        ).fit(with_raw_columns(X), y),
        "vector_leaves": SilvicClassifier(**SMALL, multi_strategy="multi_output_tree").fit(
            X, labels
        ),
        "normal": SilvicRegressor(**SMALL, objective="normal").fit(X, y),
        "cox": SilvicSurvival(**SMALL).fit(X, np.c_[X.age < 50, np.exp(y / 4).round(1)]),
        "aft": SilvicSurvival(**SMALL, objective="aft").fit(X, np.c_[X.age < 50, np.exp(y / 4)]),
        "dart": SilvicRegressor(**SMALL, boosting_type="dart", skip_drop=0).fit(X, y),
        "offset_column": SilvicRegressor(**SMALL, offset_column="age").fit(X, y + X.age),
        "init_score": SilvicRegressor(**SMALL).fit(X, y + X.age, init_score=X.age),
        "high_effort": SilvicAutoRegressor(effort="high").fit(X, noisy),
        "weighted_sum": fit_with_formulas(
            SilvicRegressor(**SMALL), X, y, sum_of({0: 1.0, 2: -0.5})
        ),
        "from_lightgbm": from_lightgbm(theirs.fit(X.astype({"city": "category"}), y)),
    }


def write_drop_ins(folder, X, y):
    (folder / "drop_in").mkdir()
    calls = {
        lgb.LGBMRegressor: (y, {}),
        lgb.LGBMClassifier: (np.where(y > 4, "high", "low"), {}),
        lgb.LGBMRanker: (classes(y, 4), {"group": [20] * (len(y) // 20)}),
    }
    for kind, (target, arguments) in calls.items():
        model = kind(**SMALL).fit(X, target, eval_set=[(X, target)], **arguments)
        path = folder / "drop_in" / kind.__name__
        path.with_suffix(".pkl").write_bytes(pickle.dumps(model, protocol=4))
        path.with_suffix(".json").write_text(json.dumps(describe_drop_in(model, folder)) + "\n")
    booster = lgb.train({"num_leaves": 5}, lgb.Dataset(X, y), 3)
    path = folder / "drop_in" / "Booster"
    path.with_suffix(".pkl").write_bytes(pickle.dumps(booster, protocol=4))
    path.with_suffix(".json").write_text(json.dumps(describe_booster(booster, folder)) + "\n")


def main():
    folder = Path(__file__).parent / f"format_{FORMAT}"
    folder.mkdir()
    X, y = mixed_frame(300)
    rows = X[:8].assign(y=y[:8])
    rows.loc[0, "city"], rows.loc[1, "income"] = "unseen", np.nan
    (folder / "rows.json").write_text(json.dumps(rows.to_dict("list")) + "\n")
    warnings.filterwarnings("ignore", "To predict with this model")
    models = fit_models(X, y)
    for name, model in models.items():
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(model, protocol=4))
        if name not in ("quantiles", "high_effort", "offset_column", "normal", "cox", "aft"):
            getattr(model, "best_estimator_", model).save_model(folder / f"{name}.txt")
        (folder / f"{name}.json").write_text(json.dumps(describe(model, folder)) + "\n")
    joblib.dump(models["classifier"], folder / "classifier.joblib")
    write_drop_ins(folder, X, y)


if __name__ == "__main__":
    main()
