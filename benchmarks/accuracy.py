"""Held-out loss at default settings beside LightGBM: python -m benchmarks.accuracy [--quick]."""

import argparse
from statistics import geometric_mean

import numpy as np

from benchmarks.peers import PEERS, held_out_loss
from benchmarks.real_data import REAL_DATA, Problem


def mean_loss(peer: str, problem: Problem, n_splits: int, extra_trees: bool) -> float:
    losses = []
    for X, X_test, y, y_test in problem.splits(n_splits):
        model = PEERS[peer](problem.is_classification, 31, 2)
        model.set_params(extra_trees=extra_trees).fit(X, y)
        losses.append(held_out_loss(model, X_test, y_test))
    return float(np.mean(losses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one split instead of ten")
    parser.add_argument("--extra-trees", action="store_true", help="in both libraries")
    options = parser.parse_args()
    n_splits = 1 if options.quick else 10

    print("| data | rows x columns | loss | Silvic | LightGBM | ratio |")
    print("|---|--:|---|--:|--:|--:|")
    ratios = []
    for name, load in REAL_DATA.items():
        problem = load()
        ours, theirs = (
            mean_loss(peer, problem, n_splits, options.extra_trees)
            for peer in ("silvic", "lightgbm")
        )
        ratios.append(ours / theirs)
        shape = "{:,} x {}".format(*problem.X.shape)
        loss = "log" if problem.is_classification else "squared"
        row = f"| {name} | {shape} | {loss} | {ours:.5g} | {theirs:.5g} | {ratios[-1]:.4f} |"
        print(row, flush=True)
    print(f"| geometric mean | | | | | {geometric_mean(ratios):.4f} |")


if __name__ == "__main__":
    main()
