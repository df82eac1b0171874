"""Test and time this machine's NVIDIA GPU, and print a report: make gpu-check.

Without a GPU, the tests run on the emulator and only the CPU is timed. Whatever has not ended when
the time is up is stopped, and reported as such.
"""

import argparse
import json
import multiprocessing
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from benchmarks.peers import PEERS, held_out_loss
from benchmarks.workloads import EXTRA_WORKLOADS, WORKLOADS, Workload, dense
from sklearn_silvic import show_versions
from sklearn_silvic._fitting import gpu_access
from sklearn_silvic._threads import count_threads

TESTS = Path(__file__).parents[1] / "tests" / "gpu"
SHORT_TEST = f"{TESTS}/test_same_model.py::test_several_targets[cuda]"
DATA = {
    "1M x 28": WORKLOADS["tall"],
    "10M x 28": EXTRA_WORKLOADS["very-tall"],
    "400k x 2,000": Workload(dense(400_000, 2_000, 2)),
}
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

    def run(self) -> tuple[float, float, str]:
        """Return the seconds with binning, the held-out loss, and a digest of our own models."""
        classify, X, y, X_test, y_test = _parts[self.data]
        model = PEERS[self.library](classify, self.leaves, self.threads)
        # Starting the driver is not timed.
        model.set_params(device=self.device, n_estimators=1).fit(X[:1000], y[:1000])
        if self.library == "xgboost":
            config = json.loads(model.get_booster().save_config())["learner"]["generic_param"]
            if not config["device"].startswith(self.device):
                raise ImportError("this XGBoost cannot use the GPU")
        start = time.perf_counter()
        model.set_params(n_estimators=self.trees).fit(X, y)
        seconds = time.perf_counter() - start
        trees = model._model.trees.to_bytes() if self.library == "silvic" else b""
        digest = sha256(trees).hexdigest()[:8] if trees else ""
        return seconds, held_out_loss(model, X_test[:100_000], y_test[:100_000]), digest


def _plan(has_gpu: bool) -> list[Fit]:
    """The slowest come last, where the end of the time costs least."""
    shapes = [(data, 500, leaves) for data in list(DATA)[1:] for leaves in (63, 255)]
    on_gpu = [Fit(*shape, name, "cuda") for shape in shapes for name in ("silvic", "xgboost")]
    cores = count_threads(None)
    counts = sorted({min(2**k, cores) for k in range(cores.bit_length() + 1)})
    libraries = ("silvic", "lightgbm", "xgboost")
    scaling = [Fit("1M x 28", 100, 31, name, threads=n) for name in libraries for n in counts]
    return [*(on_gpu if has_gpu else []), *scaling, *(Fit(*shape, "silvic") for shape in shapes)]


def _time_fits(fits: list[Fit], share: float, deadline: float) -> bool:
    """Print a table. Return whether all that ended gave the same model on any device."""
    print("| data | trees | leaves | library | device | threads | seconds | loss | model |")
    print("|---|--:|--:|---|---|--:|--:|--:|---|")
    models: dict[tuple[str, int], str] = {}
    agree = True
    for fit in fits:
        try:
            if time.time() > deadline:
                raise multiprocessing.TimeoutError
            if fit.data not in _parts:
                _parts[fit.data] = DATA[fit.data].parts(share)
            with multiprocessing.get_context("fork").Pool(1) as pool:
                seconds, loss, digest = pool.apply_async(fit.run).get(deadline - time.time())
            result = f"{seconds:.2f} | {loss:.4f} | {digest}"
            agree &= not digest or models.setdefault((fit.data, fit.leaves), digest) == digest
        except multiprocessing.TimeoutError:
            result = "out of time | | "
        except ImportError as error:
            result = f"{error} | | "
        settings = " | ".join(str(value or "all") for value in vars(fit).values())
        print(f"| {settings} | {result} |", flush=True)
    return agree


def _passes(title: str, command: list[str], deadline: float) -> bool:
    print(f"\n{title}:", flush=True)
    try:
        return subprocess.run(command, timeout=deadline - time.time()).returncode == 0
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
    options = parser.parse_args()
    deadline = options.start + options.seconds

    print("```")
    show_versions()
    has_gpu = gpu_access.status("cuda").is_present
    passed = _test(has_gpu, deadline)
    print("```\n")
    agree = _time_fits(_plan(has_gpu), options.share, deadline)
    print(f"\nThe tests {'passed' if passed else 'FAILED'}.")
    print(f"The models that were finished {'agree' if agree else 'DIFFER'}.")
    if not has_gpu:
        print("Nothing ran on a GPU, since there is none.")
    return 0 if has_gpu and passed and agree else 1


if __name__ == "__main__":
    sys.exit(main())
