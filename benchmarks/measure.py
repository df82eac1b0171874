"""One fit's time, memory and loss, measured in a process of its own."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from benchmarks.peers import PEERS, grid_search, held_out_loss


@dataclass(frozen=True)
class Fit:
    peer: str
    data: Path  # what Workload.parts returns, saved by joblib
    leaves: int = 31
    threads: int = 2
    is_grid: bool = False
    params: dict[str, Any] = field(default_factory=dict)

    def _make(self, classify: bool) -> Any:
        threads = 1 if self.is_grid else self.threads
        model = PEERS[self.peer](classify, self.leaves, threads).set_params(**self.params)
        return grid_search(model, self.threads) if self.is_grid else model

    def _run(self) -> tuple[float, float, float]:
        classify, X, y, X_test, y_test = joblib.load(self.data)
        # A tiny fit pays for lazy imports and for starting workers, which a user pays only once.
        self._make(classify).fit(np.arange(100.0)[:, None], np.arange(100) % 2)
        model = self._make(classify)
        before = _peak_megabytes()
        start = time.perf_counter()
        try:
            model.fit(X, y)
        finally:
            seconds = time.perf_counter() - start
            joblib.externals.loky.get_reusable_executor().shutdown()
        return seconds, _peak_megabytes() - before, held_out_loss(model, X_test, y_test)

    def measure(self) -> tuple[float, float, float]:
        """Return the seconds, what the fit adds to the peak memory, and its held-out loss."""
        # A process forked from a small server starts without this one's memory peak.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            return pool.submit(self._run).result()


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def is_outrun(peer: str, seconds: dict[str, float]) -> bool:
    """Whether it is clearly not the fastest peer."""
    rivals = [own for name, own in seconds.items() if "silvic" not in name and own > 0]
    return "silvic" not in peer and seconds[peer] > 1.3 * min(rivals, default=0)


def medians(fits: list[Fit], rounds: int) -> list[list[float]]:
    """The fits take turns. One that refuses its data gives NaN, and a far slower peer runs once."""
    results: list[list[tuple[float, float, float]]] = [[] for _ in fits]
    first: dict[str, float] = {}
    for done in range(rounds):
        for fit, own in zip(fits, results, strict=True):
            if done and is_outrun(fit.peer, first):
                continue
            try:
                own.append(fit.measure())
            except (TypeError, ValueError) as error:
                print(f"{fit.peer} cannot run: {str(error)[:100]}", file=sys.stderr)
                own.append((np.nan, np.nan, np.nan))
            first.setdefault(fit.peer, own[0][0])
    for fit, own in zip(fits, results, strict=True):
        print(f"  {fit.peer}:", *(f"{seconds:.3g}" for seconds, _, _ in own), file=sys.stderr)
    return [np.median(own, axis=0).tolist() for own in results]
