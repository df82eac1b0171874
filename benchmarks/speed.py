"""Time `fit` beside the peers: python -m benchmarks.speed [--quick] [--workloads tall wide].

Libraries take turns, each fit in a fresh process, and the medians over the rounds are reported.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np

from benchmarks.peers import PEERS, held_out_loss


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def _measure(peer: str, path: Path, threads: int) -> tuple[float, float, float]:
    """Return the seconds of one fit, what it adds to the peak memory, and its held-out loss."""
    classify, leaves, X, y, X_test, y_test = joblib.load(path)
    # A tiny fit pays for lazy imports and for counting cores, which a user pays only once.
    PEERS[peer](classify, leaves, threads).fit(np.arange(100.0)[:, None], np.arange(100) % 2)
    model = PEERS[peer](classify, leaves, threads)
    before = _peak_megabytes()
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    return seconds, _peak_megabytes() - before, held_out_loss(model, X_test, y_test)


def _in_fresh_process(peer: str, path: Path, threads: int) -> tuple[float, float, float]:
    # A process forked from a small server starts without this one's memory peak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measure, peer, path, threads).result()


def main() -> None:
    # Imported here to keep the data libraries out of the measuring processes.
    from benchmarks.workloads import WORKLOADS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the rows, one round")
    options = parser.parse_args()

    print("| workload | library | fit, s | time / first | added peak, MB | held-out loss |")
    print("|---|---|--:|--:|--:|--:|")
    for name in options.workloads:
        problem = WORKLOADS[name].make(0.05 if options.quick else 1)
        n = round(len(problem.y) / 1.2)
        parts = (problem.X[:n], problem.y[:n], problem.X[n:], problem.y[n:])
        with TemporaryDirectory() as folder:
            path = Path(folder, "data")
            joblib.dump((problem.is_classification, WORKLOADS[name].leaves, *parts), path)
            rounds = [
                [_in_fresh_process(peer, path, options.threads) for peer in options.peers]
                for _ in range(1 if options.quick else options.rounds)
            ]
        medians = np.median(rounds, axis=0)
        for peer, (seconds, memory, loss) in zip(options.peers, medians, strict=True):
            ratio = seconds / medians[0, 0]
            row = f"| {name} | {peer} | {seconds:.3f} | {ratio:.2f} | {memory:.0f} | {loss:.5f} |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
