"""Models of every kind that LightGBM writes. As a script, it is the end that LightGBM 3 runs."""

import pickle
import sys

import lightgbm
import numpy as np
import pandas as pd

ZERO = float(np.float32(1e-35))
_BAGS = {"bagging_fraction": 0.7, "bagging_freq": 1}
SETTINGS = {
    **{
        name: {"objective": name}
        for name in (
            *("regression", "regression_l1", "huber", "fair", "quantile", "mape", "poisson"),
            *("gamma", "tweedie", "binary", "cross_entropy", "cross_entropy_lambda"),
            *("lambdarank", "rank_xendcg"),
        )
    },
    "square root": {"objective": "regression", "reg_sqrt": True},
    "steep sigmoid": {"objective": "binary", "sigmoid": 2.5},
    "multiclass": {"objective": "multiclass", "num_class": 3},
    "softmax of two": {"objective": "multiclass", "num_class": 2},
    "one against all": {"objective": "multiclassova", "num_class": 3, "sigmoid": 0.7},
    "zero as missing": {"zero_as_missing": True},
    "no missing": {"use_missing": False},
    "dart": {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0},
    "goss": {"boosting": "goss", "learning_rate": 0.5},
    "forest": {"boosting": "rf", **_BAGS},
    "forest of classes": {"objective": "multiclass", "num_class": 3, "boosting": "rf", **_BAGS},
    "linear": {"linear_tree": True},
    "linear classes": {"objective": "binary", "linear_tree": True},
    "monotone": {"monotone_constraints": [1, 0, -1, 0, 0]},
    "one leaf": {"min_gain_to_split": 1e9},
}


def training_data(as_frame):
    """Numbers, NaN, many zeros, and two categorical columns."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(1200, 3)), rng.integers([40, 3], size=(1200, 2))])
    X[rng.random(1200) < 0.3, 2] = 0
    signal = X[:, 0] + X[:, 1] * X[:, 2] + (X[:, 2] == 0) + np.sin(X[:, 3]) + (X[:, 4] == 1)
    X[rng.random(1200) < 0.1, 1] = np.nan
    X[rng.random(1200) < 0.05, 3] = np.nan
    if as_frame:
        X = pd.DataFrame(X, columns=["a", "with gaps", "größe", "shop", "size"])
        X["shop"] = (10 * X["shop"]).astype("category")
        X["size"] = pd.Categorical.from_codes(X["size"].astype(int), ["s", "m", "l"])
    return X, signal


def train(name, as_frame=False):
    X, signal = training_data(as_frame)
    params = {"objective": "regression", "num_leaves": 12, "verbose": -1, **SETTINGS[name]}
    objective, ranks = params["objective"], signal.argsort().argsort() / len(signal)
    if objective.startswith("cross"):
        y = ranks
    elif objective in ("binary", "multiclass", "multiclassova", "lambdarank", "rank_xendcg"):
        y = (ranks * params.get("num_class", 2)).astype(int)
    else:
        y = np.exp(signal / 2)
    data = lightgbm.Dataset(
        X,
        y,
        group=[40] * 30 if "rank" in objective else None,
        categorical_feature="auto" if as_frame else [3, 4],
    )
    return lightgbm.train(params | {"min_data_per_group": 20}, data, 6)


def awkward_rows(X, text):
    """X, with cells replaced by extremes, and by the model's thresholds and their neighbours."""
    lines = [line[10:] for line in text.splitlines() if line.startswith("threshold=")]
    thresholds = np.array(" ".join(lines).split(), dtype=float)
    special = [np.nan, np.inf, -np.inf, 0, -0.0, 1e-40, -1e-40, ZERO, -ZERO, -1, 77, 1e308]
    with np.errstate(over="ignore"):
        pool = [*thresholds, *np.nextafter(thresholds, np.inf), *np.nextafter(thresholds, -np.inf)]
    rng = np.random.default_rng(1)
    rows = np.array(X, dtype=float)
    for values, share in ((pool or [0], 0.4), (special, 0.15)):
        changed = rng.random(rows.shape) < share
        rows[changed] = rng.choice(values, changed.sum())
    return rows


def _answer(jobs):
    """Train each named model, and predict with it or with the model text given."""
    answers = []
    for model, X in jobs:
        if model in SETTINGS:
            booster = train(model, as_frame=isinstance(X, pd.DataFrame))
        else:
            booster = lightgbm.Booster(model_str=model)
        predictions = booster.predict(X, raw_score=True), booster.predict(X)
        answers.append((booster.model_to_string(), *predictions))
    return lightgbm.__version__, answers


if __name__ == "__main__":
    # LightGBM 3 predates NumPy 2, in which copy=False forbids a copy.
    _array = np.array
    np.array = lambda *args, copy=True, **kwargs: (_array if copy else np.asarray)(*args, **kwargs)
    np.find_common_type = lambda types, _: np.result_type(*types)  # noqa: NPY201
    with open(sys.argv[1], "rb") as file:
        _result = _answer(pickle.load(file))
    with open(sys.argv[1], "wb") as file:
        pickle.dump(_result, file)
