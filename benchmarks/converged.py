"""Time fits that run until they converge, on real data: python -m benchmarks.converged.

A quarter of the rows is held out for the loss, and 15% of the rest is the validation set. Each
library has a rate of 0.05 and 31 leaves, and stops after 50 iterations without progress, within
3,000. Each round has another split. Times are medians over the rounds, and losses are means.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path
from statistics import fmean, median
from typing import Any

from sklearn.model_selection import train_test_split

from benchmarks.measure import is_outrun
from benchmarks.peers import PEERS, held_out_loss
from benchmarks.real_data import MORE_DATA, REAL_DATA, Problem
from benchmarks.report import Figures, draw_chart, print_table, print_times

RATE, PATIENCE, MOST_ITERATIONS = 0.05, 50, 3000
DATA = REAL_DATA | MORE_DATA
SETS = (
    *("late flights", "fertility", "lecture ratings", "diamonds", "doctor visits", "hotel rates"),
    *("storm pressure", "deliveries", "loans", "lending club", "churn", "hpc jobs", "digits"),
)


def fit_until_converged(peer: str, model: Any, X: Any, y: Any, X_val: Any, y_val: Any) -> None:
    """Call each library as its manual says."""
    model.set_params(learning_rate=RATE)
    if peer.startswith(("silvic", "hist")):
        most = {"n_estimators" if "silvic" in peer else "max_iter": MOST_ITERATIONS}
        model.set_params(early_stopping=True, n_iter_no_change=PATIENCE, **most)
        model.fit(X, y, X_val=X_val, y_val=y_val)
    elif peer.startswith("lightgbm"):
        from lightgbm import early_stopping

        stop = early_stopping(PATIENCE, verbose=False)
        model.set_params(n_estimators=MOST_ITERATIONS)
        model.fit(X, y, eval_set=[(X_val, y_val)], callbacks=[stop])
    else:
        model.set_params(n_estimators=MOST_ITERATIONS, early_stopping_rounds=PATIENCE)
        model.fit(X, y, eval_set=[(X_val, y_val)], verbose=False)


def measure(
    problem: Problem, peers: list[str], threads: int, rounds: int
) -> tuple[dict[str, float], dict[str, float]]:
    """Return each library's seconds and loss. A far slower peer runs only on the first split."""
    seconds: dict[str, list[float]] = {}
    losses: dict[str, list[float]] = {}
    for done, (X, X_test, y, y_test) in enumerate(problem.splits(rounds)):
        strata = y if problem.is_classification else None
        X, X_val, y, y_val = train_test_split(X, y, test_size=0.15, random_state=0, stratify=strata)
        first = {peer: own[0] for peer, own in seconds.items()}
        for peer in peers if done == 0 else list(first):
            if done and peer != "lightgbm" and is_outrun(peer, first):
                continue
            model = PEERS[peer](problem.is_classification, 31, threads)
            time.sleep(0.05)  # lets the last library's threads stop spinning
            start = time.perf_counter()
            try:
                fit_until_converged(peer, model, X, y, X_val, y_val)
            except (TypeError, ValueError) as error:
                print(f"{peer} cannot run: {str(error)[:100]}", file=sys.stderr)
                continue
            seconds.setdefault(peer, []).append(time.perf_counter() - start)
            losses.setdefault(peer, []).append(held_out_loss(model, X_test, y_test))
    return (
        {peer: median(own) for peer, own in seconds.items()},
        {peer: fmean(own) / fmean(losses["lightgbm"][: len(own)]) for peer, own in losses.items()},
    )


def main() -> None:
    others = [peer for peer in PEERS if peer not in ("silvic", "silvic-all-rows", "lightgbm")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=DATA, default=SETS)
    parser.add_argument("--peers", nargs="*", choices=others, default=others)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="where to save a picture")
    options = parser.parse_args()
    peers = ["silvic", "lightgbm", *options.peers]
    warnings.simplefilter("ignore")

    measure(DATA["credit"](), peers, options.threads, 1)  # pays for imports and threads
    seconds: Figures = {}
    losses: Figures = {}
    for name in options.sets:
        seconds[name], losses[name] = measure(DATA[name](), peers, options.threads, options.rounds)
        print(name, *(f"{peer} {own:.3g} s," for peer, own in seconds[name].items()), flush=True)
    print_times("seconds", seconds, with_mean=True)
    print_table("held-out loss over LightGBM's", losses, ".3f")
    if options.chart:
        draw_chart(seconds, options.chart)


if __name__ == "__main__":
    main()
