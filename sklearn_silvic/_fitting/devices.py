"""Which device grows each iteration, and with how many threads.

The device cannot change a tree, and the boosters of the CPU and of Metal keep no state between
iterations. So "auto" can time both on real iterations, and a fit can move to the CPU at any point.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

from sklearn_silvic import _core
from sklearn_silvic._fitting import gpu_access
from sklearn_silvic._fitting.boosting import GrowingModel
from sklearn_silvic._fitting.pace import Pace
from sklearn_silvic._types import Floats
from sklearn_silvic._warnings import warn

# "auto" tries Metal from this many searched values for each of the CPU's threads, in one tree and
# in the rest of the fit. docs/gpus.md has the estimate behind them.
MIN_TREE_VALUES = 2_000_000
MIN_FIT_VALUES = 1_500_000_000
# Each device gets this many iterations. The quickest counts, since the first touches new memory.
TRIAL_ITERATIONS = 3

MakeBooster = Callable[[_core.GpuOptions | None, int], _core.Booster]


def _warn(cause: object) -> None:
    message = f'Metal failed, so the fit runs on the CPU: {cause}. device="cpu" silences this.'
    warn(message, RuntimeWarning)


class DeviceBooster:
    def __init__(
        self, make: MakeBooster, device: str, pace: Pace, n_values: int, n_iterations: int
    ) -> None:
        """`n_values` counts dense values, and `n_iterations` those of the whole model."""
        self._pace, self._n_threads = pace, next(pace)
        self._make, self._n_iterations = make, n_iterations
        self._values = n_values / self._n_threads
        self._insists = device != "auto"
        self._chosen = device if self._insists else "cpu"
        self._may_try = device == "auto"
        self._booster: _core.Booster | None = None
        self._trial: list[float] | None = None
        self.device = "cpu"  # that of the last iteration

    def close(self) -> None:
        """Free the device's memory, even if a traceback outlives the fit."""
        self._booster = None

    def grow(
        self, grown: GrowingModel, scores: Floats, restore: Callable[[], None]
    ) -> _core.Ensemble:
        """Add an iteration to `scores`, or to the device's copy if it keeps one.

        `restore` undoes what a failed attempt has added.
        """
        if self._insists:
            with self._explaining():
                return self._attempt(grown, scores)
        if self._may_try:
            self._consider_trial(grown)
        try:
            return self._attempt(grown, scores)
        except _core.DeviceError as error:
            _warn(error)
        self._chosen, self._booster, self._trial = "cpu", None, None
        restore()
        return self._attempt(grown, scores)

    def fetch_scores(self, scores: Floats) -> None:
        """Bring the scores that `grow` was given up to date."""
        if self._booster is not None and self._booster.keeps_scores:
            with self._explaining():
                self._booster.fetch_scores(scores)

    def keeps_scores(self) -> bool:
        with self._explaining():
            return self._open().keeps_scores

    def watch(self, rows: _core.Dataset, scores: Floats, losses: list[_core.Objective]) -> None:
        """Have a device that keeps scores follow these validation rows too."""
        with self._explaining():
            self._open().watch(rows, scores, *losses)

    def mean_losses(self) -> list[float]:
        """Of the rows that it watches, and of the training rows."""
        with self._explaining():
            return self._open().mean_losses()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except _core.DeviceError as error:
            raise RuntimeError(
                f'device="{self._chosen}" cannot be used: {error}. device="auto" and device="cpu" '
                "give the same model."
            ) from None

    def _open(self) -> _core.Booster:
        if self._booster is None and self._chosen == "cpu":
            self._booster = self._make(None, self._n_threads)
        elif self._booster is None:
            gpu = gpu_access.options(self._chosen, self_test=self._insists)
            self._booster = self._make(gpu, self._n_threads)
        return self._booster

    def _attempt(self, grown: GrowingModel, scores: Floats) -> _core.Ensemble:
        self._open()  # before the clock starts
        start = perf_counter()
        # No variable holds the booster, since a traceback would keep it alive.
        step = self._open().grow(grown.n_iterations, grown.latest, scores)
        self.device = self._chosen if self._open().has_used_gpu else "cpu"
        seconds = perf_counter() - start
        if self._trial is not None:
            self._continue_trial(self._trial, seconds)
        elif self._chosen == "cpu" and (wanted := self._pace.send(seconds)) != self._n_threads:
            self._n_threads, self._booster = wanted, None
        return step

    def _consider_trial(self, grown: GrowingModel) -> None:
        """Start timing Metal once trees search enough rows. A sample may take a while to grow."""
        n_trees = max(self._n_iterations - grown.n_iterations, 1) * len(grown.latest.sample_advice)
        needed = max(MIN_TREE_VALUES, MIN_FIT_VALUES / n_trees)
        self._may_try = self._values >= needed
        if not self._may_try or self._values * self._open().next_share(grown.latest) < needed:
            return
        self._may_try = False
        status = gpu_access.status("metal")
        self._trial = [] if status.works and status.shares_memory else None
        if status.is_present and not status.works:
            _warn(status.detail)

    def _continue_trial(self, seconds: list[float], latest: float) -> None:
        seconds.append(latest)
        if len(seconds) == TRIAL_ITERATIONS:
            self._chosen, self._booster = "metal", None
        elif len(seconds) == 2 * TRIAL_ITERATIONS:
            self._trial = None
            if min(seconds[:TRIAL_ITERATIONS]) <= min(seconds[TRIAL_ITERATIONS:]):
                self._chosen, self._booster = "cpu", None
