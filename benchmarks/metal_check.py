"""Test and time this Mac's GPU, and print a report to paste into a bug: make metal-check."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.peers import PEERS
from benchmarks.workloads import WORKLOADS
from sklearn_silvic import show_versions
from sklearn_silvic._fitting import gpu_access


def _seconds(model: Any, X: Any, y: Any) -> float:
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def _time_workload(name: str, share: float) -> bool:
    """Print one row of the table. Return whether every device gave the same model."""
    problem = WORKLOADS[name].make(share)
    settings = problem.is_classification, WORKLOADS[name].leaves, None
    ours = [PEERS["silvic"](*settings).set_params(device=d) for d in ("metal", "cpu", "auto")]
    models = [*ours, PEERS["lightgbm"](*settings)]
    rounds = [[_seconds(model, problem.X, problem.y) for model in models] for _ in range(3)]
    times = " | ".join(f"{median(seconds):.2f}" for seconds in zip(*rounds, strict=True))
    same = len({model._model.trees.to_bytes() for model in ours}) == 1
    print(f"| {name} | {times} | {ours[2].device_} | {'yes' if same else 'NO'} |", flush=True)
    return same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of each workload's rows")
    share = parser.parse_args().share

    print("```")
    show_versions()
    if not gpu_access.status("metal").is_present:
        print("```\nThere is no Metal device to check.")
        return 1
    tests = Path(__file__).parents[1] / "tests" / "gpu"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=line", "--real-gpu=apple", str(tests)]
    sys.stdout.flush()
    failed = subprocess.run(command).returncode
    print("```\n")
    if failed:
        return 1
    print("| workload | Metal, s | CPU, s | auto, s | LightGBM, s | auto chose | same model |")
    print("|---|--:|--:|--:|--:|---|---|")
    same = [_time_workload(name, share) for name in ("tall", "deep", "wide", "regression")]
    return 0 if all(same) else 1


if __name__ == "__main__":
    sys.exit(main())
