"""The listeners behind `verbose` and `fit`'s `callback`."""

from collections.abc import Callable
from datetime import timedelta
from time import monotonic

from sklearn_silvic._fitting.boosting import Listener, Run
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.scorings import HIDDEN_LOSS
from sklearn_silvic._settings.settings import Settings

Callback = Callable[[int, float | None], object]


class Caller(Listener):
    def __init__(self, callback: Callback) -> None:
        if not callable(callback):
            raise TypeError(f"callback must be callable, not {callback!r}.")
        self._callback = callback

    def end_iteration(self, n_done: int, score: float | None) -> bool:
        return bool(self._callback(n_done, score))


class Printer(Listener):
    def __init__(self, settings: Settings) -> None:
        self._total = settings.n_estimators
        self._pause = 1 if settings.verbose == 1 else 0  # seconds between lines
        self._printed_at = float("-inf")
        self._unprinted = ""

    def start(self, run: Run) -> None:
        self._first, self._started = run.grown.n_iterations, monotonic()
        self._run = run

    def end_iteration(self, n_done: int, score: float | None) -> bool:
        now = monotonic()
        left = round((now - self._started) / (n_done - self._first) * (self._total - n_done))
        scored = "".join(
            f"{rows} {name} {factor * values[-1]:.6g}, "
            for (rows, name, factor), values in self._run.grown.curves.items()
            if name != HIDDEN_LOSS
        )
        self._unprinted = f"[{n_done}/{self._total}] {scored}{timedelta(seconds=left)} left\n"
        if now - self._printed_at >= self._pause:
            print(self._unprinted, end="", flush=True)
            self._unprinted, self._printed_at = "", now
        return False

    def finish(self, model: FittedModel) -> None:
        kept = f"Kept {model.trees.n_iterations} of {model.history.n_iterations} iterations"
        print(f"{self._unprinted}{kept}, {monotonic() - self._started:.1f} s.")
