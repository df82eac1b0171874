"""Test and time this machine's NVIDIA GPU, and print a report: make gpu-check.

Without a GPU, the tests run on the emulator and only the CPU is timed. Whatever has not ended when
the time is up is stopped, and reported as such.
"""

import argparse
import json
import math
import multiprocessing
import shutil
import subprocess
import sys
import time
from dataclasses import astuple, dataclass, replace
from hashlib import sha256
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.peers import PEERS, held_out_loss, xgboost_by_depth
from benchmarks.workloads import EXTRA_WORKLOADS, WORKLOADS, Workload, dense
from sklearn_silvic import show_versions
from sklearn_silvic._fitting import gpu_access
from sklearn_silvic._threads import count_threads

TESTS = Path(__file__).parents[1] / "tests" / "gpu"
SHORT_TEST = f"{TESTS}/test_same_model.py::test_several_targets[cuda]"
LIBRARIES = PEERS | {"xgboost-by-depth": xgboost_by_depth}
DATA = {
    "100k x 28": Workload(dense(100_000, 28, 2)),
    "1M x 28": WORKLOADS["tall"],
    "10M x 28": EXTRA_WORKLOADS["very-tall"],
    "400k x 2,000": Workload(dense(400_000, 2_000, 2)),
}
_MOST_SECONDS_A_STEP = 180
_SECONDS_FOR_DATA = 30
# A short fit is repeated, up to five times, until it has taken this long in all.
_SECONDS_TO_REPEAT = 3
# The seconds with binning, the held-out loss, and a digest of the model if it is ours.
Result = tuple[float, float, str]
# Each fit has a forked process of its own, which finds the data here.
_parts: dict[str, tuple[bool, Any, Any, Any, Any]] = {}


@dataclass(frozen=True)
class Fit:
    data: str
    trees: int
    leaves: int
    library: str
    device: str = "cpu"
    threads: int | None = None

    def run(self) -> Result:
        classify, X, y, X_test, y_test = _parts[self.data]
        model = LIBRARIES[self.library](classify, self.leaves, self.threads)
        # Starting the driver is not timed.
        model.set_params(device=self.device, n_estimators=1).fit(X[:1000], y[:1000])
        if self.library.startswith("xgboost"):
            config = json.loads(model.get_booster().save_config())["learner"]["generic_param"]
            if not config["device"].startswith(self.device):
                raise RuntimeError("this XGBoost cannot use the GPU")
        times: list[float] = []
        while len(times) < 5 and sum(times) < _SECONDS_TO_REPEAT:
            start = time.perf_counter()
            model.set_params(n_estimators=self.trees).fit(X, y)
            times.append(time.perf_counter() - start)
        trees = model._model.trees.to_bytes() if self.library.startswith("silvic") else b""
        digest = sha256(trees).hexdigest()[:8] if trees else ""
        return median(times), held_out_loss(model, X_test[:100_000], y_test[:100_000]), digest


def _plan(has_gpu: bool) -> list[Fit]:
    """The most telling come first, in case the time runs out."""
    large = list(DATA)[2:]
    cores = count_threads(None)
    counts = sorted({min(2**k, cores) for k in range(cores.bit_length() + 1)}, reverse=True)

    def scaling(data: str, *libraries: str) -> list[Fit]:
        return [Fit(data, 100, 31, name, threads=n) for n in counts for name in libraries]

    def long_fits(device: str, *libraries: str) -> list[Fit]:
        shapes = [(data, 500, leaves) for leaves in (63, 255) for data in large]
        return [Fit(*shape, name, device) for shape in shapes for name in libraries]

    fits = [
        *(Fit(data, 5, 255, "silvic", device) for data in large for device in ("cuda", "cpu")),
        *scaling("1M x 28", "silvic"),
        *scaling("100k x 28", "silvic-all-rows"),
        *long_fits("cuda", "silvic", "silvic-all-rows", "xgboost-by-depth"),
        *scaling("1M x 28", "lightgbm", "xgboost"),
        *long_fits("cpu", "silvic"),
        *long_fits("cuda", "xgboost"),
    ]
    return [fit for fit in fits if has_gpu or fit.device == "cpu"]


def _reply(fit: Fit, pipe: Connection) -> None:
    try:
        pipe.send(fit.run())
    except Exception as error:
        pipe.send(f"failed: {' '.join(str(error).split())[:300]}")


def _attempt(fit: Fit, share: float, deadline: float) -> Result | str:
    """Return the result, or why there is none."""
    if fit.data not in _parts and time.time() < deadline - _SECONDS_FOR_DATA * share:
        _parts[fit.data] = DATA[fit.data].parts(share)
    if fit.data not in _parts or time.time() > deadline:
        return "out of time"
    here, there = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_reply, args=(fit, there))
    process.start()
    there.close()
    try:
        seconds = min(deadline - time.time(), _MOST_SECONDS_A_STEP)
        return here.recv() if here.poll(seconds) else "out of time"
    except EOFError:
        return "failed: its process died"
    finally:
        process.kill()
        process.join()


def _time_fits(fits: list[Fit], share: float, deadline: float) -> bool:
    """Print a table. Return whether our fits worked, and a GPU was seen to give the CPU's model."""
    print("| data | trees | leaves | library | device | threads | s | over ours | loss | model |")
    print("|---|--:|--:|---|---|--:|--:|--:|--:|---|")
    results: dict[Fit, Result] = {}
    verdicts = []
    for fit in fits:
        result = _attempt(fit, share, deadline)
        if isinstance(result, str):
            cells = f"{result} | | |"
            verdicts += [False] * (result.startswith("failed") and "silvic" in fit.library)
        else:
            seconds, loss, digest = results[fit] = result
            ours = results.get(replace(fit, library="silvic"), [math.nan])[0]
            cells = f"{seconds:.2f} | {seconds / ours:.2f} | {loss:.4f} | {digest}"
            twin = results.get(replace(fit, device="cuda"))
            verdicts += [twin[2] == digest] if twin and fit.device == "cpu" else []
        print(f"| {' | '.join(str(own or 'all') for own in astuple(fit))} | {cells} |", flush=True)
    print("\nOnly silvic-all-rows and the peers search all rows for their splits.")
    return bool(verdicts) and all(verdicts)


def _passes(title: str, command: list[str], deadline: float) -> bool:
    print(f"\n{title}:", flush=True)
    seconds = min(deadline - time.time(), _MOST_SECONDS_A_STEP)
    try:
        return subprocess.run(command, timeout=seconds).returncode == 0
    except (OSError, subprocess.TimeoutExpired) as error:
        print(error)
        return False


def _test(has_gpu: bool, deadline: float) -> bool:
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short"]
    if not has_gpu:
        return _passes("Both sets of kernels on the emulator", [*pytest, str(TESTS)], deadline)
    pytest += ["--real-gpu=nvidia", f"--ignore={TESTS}/test_nvcc.py"]
    verdicts = [_passes("CUDA's and Metal's kernels on the GPU", [*pytest, str(TESTS)], deadline)]
    sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    for tool in ("memcheck", "racecheck"):
        command = [sanitizer, f"--tool={tool}", "--error-exitcode=1", *pytest, SHORT_TEST]
        verdicts.append(_passes(tool, command, min(deadline, time.time() + 60)))
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of each data set's rows")
    parser.add_argument("--seconds", type=float, default=560, help="from the start to the end")
    parser.add_argument("--start", type=float, default=time.time(), help="as Unix time")
    parser.add_argument("--only", choices=["tests", "times"])
    options = parser.parse_args()
    deadline = options.start + options.seconds

    print("```")
    show_versions()
    has_gpu = gpu_access.status("cuda").is_present
    verdicts = {}
    if options.only != "times":
        verdicts["The tests passed"] = _test(has_gpu, deadline)
    print("```\n")
    if options.only != "tests":
        agree = _time_fits(_plan(has_gpu), options.share, deadline)
        verdicts["The GPU's large models were shown to be the CPU's"] = agree
    verdicts["There is a GPU"] = has_gpu
    for question, answer in verdicts.items():
        print(f"{question}: {'yes' if answer else 'NO'}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
