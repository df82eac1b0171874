"""Each loss held out beside LightGBM's with the same objective: python -m benchmarks.losses."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from lightgbm import LGBMRanker, LGBMRegressor
from scipy.special import expit, huber
from scipy.stats import rankdata
from sklearn import metrics

from benchmarks.real_data import REAL_DATA, Problem
from benchmarks.workloads import ranking_queries
from sklearn_silvic import SilvicRanker, SilvicRegressor, from_lightgbm
from sklearn_silvic._formats.lightgbm.metrics import percentage_error

Metric = Callable[[Any, Any], float]


def _losses(y: Any) -> dict[str, tuple[dict[str, Any], Metric]]:
    """Return LightGBM's parameters and the metric, for each loss that can take this target."""
    found: dict[str, tuple[dict[str, Any], Metric]] = {
        "absolute": ({"objective": "l1"}, metrics.mean_absolute_error)
    }
    for name, delta in (("Huber 1", 1.0), ("Huber SD", float(y.std()))):
        params = {"objective": "huber", "alpha": delta}
        found[name] = params, lambda y, p, delta=delta: huber(delta, y - p).mean()
    for q in (0.1, 0.9):
        params = {"objective": "quantile", "alpha": q}
        found[f"quantile {q}"] = params, partial(metrics.mean_pinball_loss, alpha=q)
    for name, power in (("Poisson", 1), ("Tweedie", 1.5), ("gamma", 2)):
        if y.min() > 0 or (y.min() == 0 and power < 2):
            deviance = partial(metrics.mean_tweedie_deviance, power=power)
            found[name] = {"objective": name.lower()}, deviance
    found["MAPE"] = {"objective": "mape"}, percentage_error
    return found


def _cross_entropy(y: Any, predicted: Any) -> float:
    return float(-np.mean(y * np.log(predicted) + (1 - y) * np.log1p(-predicted)))


def _ratio(
    problem: Problem,
    params: dict[str, Any],
    metric: Metric,
    n_splits: int,
    make: Callable[[dict[str, Any]], Any] = SilvicRegressor.from_lightgbm_params,
) -> float:
    models = make(params), LGBMRegressor(verbose=-1, **params)
    ours, theirs = np.mean(
        [
            [metric(y_test, model.fit(X, y).predict(X_test)) for model in models]
            for X, X_test, y, y_test in problem.splits(n_splits)
        ],
        axis=0,
    )
    return float(ours / theirs)


def _hard_targets() -> dict[str, tuple[Problem, dict[str, Any], Metric]]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 5))
    signal = X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=len(X))
    amounts = Problem(X, 1e6 * np.exp(3 * signal), False)
    shares = Problem(X, rng.binomial(5, expit(1.5 * signal - 7)) / 5, False)
    return {
        "MAPE on heavy tails": (amounts, {"objective": "mape"}, percentage_error),
        "Cross-entropy on rare shares": (shares, {"objective": "cross_entropy"}, _cross_entropy),
    }


def _ndcg(seed: int, gains: list[int]) -> list[float]:
    X, y, qid = ranking_queries(4000, seed)
    train, test = qid < 2000, qid >= 2000
    ours = SilvicRanker(label_gain=gains).fit(X[train], y[train], qid=qid[train])
    theirs = LGBMRanker(verbose=-1, label_gain=gains).fit(
        X[train], y[train], group=np.bincount(qid[train])
    )
    return [model.score(X[test], y[test], qid=qid[test]) for model in (ours, from_lightgbm(theirs))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one split instead of three")
    n_splits = 1 if parser.parse_args().quick else 3

    ratios: dict[str, dict[str, float]] = {}
    for data, load in REAL_DATA.items():
        if not (problem := load()).is_classification:
            for name, (params, metric) in _losses(problem.y).items():
                ratios.setdefault(name, {})[data] = _ratio(problem, params, metric, n_splits)
            shares = replace(problem, y=rankdata(problem.y) / len(problem.y))
            ratio = _ratio(shares, {"objective": "cross_entropy"}, _cross_entropy, n_splits)
            ratios.setdefault("cross-entropy, on the targets' ranks", {})[data] = ratio
    print("| loss | data sets | geometric mean | best | worst |")
    print("|---|--:|--:|---|---|")
    for name, by_data in ratios.items():
        ends = [pick(by_data, key=by_data.__getitem__) for pick in (min, max)]
        best, worst = (f"{by_data[data]:.3f} ({data})" for data in ends)
        mean = geometric_mean(by_data.values())
        print(f"| {name} | {len(by_data)} | {mean:.3f} | {best} | {worst} |")
    for name, case in _hard_targets().items():
        default = _ratio(*case, n_splits, lambda params: SilvicRegressor(**params))
        print(f"{name}: {_ratio(*case, n_splits):.3f}, and {default:.3f} with Silvic's defaults.")
    for gains in ([0, 1, 3, 7, 15], [0, 1, 2, 3, 4]):
        ours, theirs = np.mean([_ndcg(seed, gains) for seed in range(n_splits)], axis=0)
        print(f"NDCG at 10 with the gains {gains}: {ours:.4f}, and {theirs:.4f} for LightGBM.")


if __name__ == "__main__":
    main()
