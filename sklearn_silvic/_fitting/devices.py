"""Which device grows each iteration.

The device cannot change a tree, and a booster keeps no state between iterations. So "auto" can
time both devices on real iterations, and a fit can move to the CPU at any point.
"""

from collections.abc import Callable
from time import perf_counter

from sklearn_silvic import _core
from sklearn_silvic._fitting import metal_access
from sklearn_silvic._fitting.boosting import GrowingModel
from sklearn_silvic._types import Floats
from sklearn_silvic._warnings import warn

# Below this many values in a tree, or in a whole fit, starting Metal costs more than it can save.
MIN_TREE_VALUES = 4_000_000
MIN_FIT_VALUES = 2_000_000_000
# Each device gets this many iterations. The quickest counts, since the first touches new memory.
TRIAL_ITERATIONS = 3

MakeBooster = Callable[[_core.MetalOptions | None], _core.Booster]


def _warn(cause: object) -> None:
    message = f'Metal failed, so the fit runs on the CPU: {cause}. device="cpu" silences this.'
    warn(message, RuntimeWarning)


class DeviceBooster:
    def __init__(self, make: MakeBooster, device: str, tree_values: int, n_trees: int) -> None:
        self._make = make
        self._insists = self._on_metal = device == "metal"
        self._booster: _core.Booster | None = None
        self._trial: list[float] | None = None
        self.device = "cpu"  # that of the last iteration
        large = tree_values >= MIN_TREE_VALUES and tree_values * n_trees >= MIN_FIT_VALUES
        if device == "auto" and large:
            status = metal_access.status()
            self._trial = [] if status.works else None
            if status.is_present and not status.works:
                _warn(status.detail)

    def close(self) -> None:
        """Free the device's memory, even if a traceback outlives the fit."""
        self._booster = None

    def grow(
        self, grown: GrowingModel, scores: Floats, restore: Callable[[], None]
    ) -> _core.Ensemble:
        """Add an iteration to `scores`. `restore` undoes what a failed attempt has added."""
        try:
            return self._attempt(grown, scores)
        except _core.DeviceError as error:
            if self._insists:
                raise RuntimeError(
                    f'device="metal" cannot be used: {error}. device="auto" and device="cpu" '
                    "give the same model."
                ) from None
            _warn(error)
        self._on_metal, self._booster, self._trial = False, None, None
        restore()
        return self._attempt(grown, scores)

    def _attempt(self, grown: GrowingModel, scores: Floats) -> _core.Ensemble:
        if self._booster is None:
            options = metal_access.options(self_test=self._insists) if self._on_metal else None
            self._booster = self._make(options)
        start = perf_counter()
        step = self._booster.grow(grown.n_iterations, grown.latest, scores)
        self.device = "metal" if self._booster.has_used_gpu else "cpu"
        if self._trial is not None:
            self._continue_trial(self._trial, perf_counter() - start)
        return step

    def _continue_trial(self, seconds: list[float], latest: float) -> None:
        seconds.append(latest)
        if len(seconds) == TRIAL_ITERATIONS:
            self._on_metal, self._booster = True, None
        elif len(seconds) == 2 * TRIAL_ITERATIONS:
            self._trial = None
            if min(seconds[:TRIAL_ITERATIONS]) <= min(seconds[TRIAL_ITERATIONS:]):
                self._on_metal, self._booster = False, None
