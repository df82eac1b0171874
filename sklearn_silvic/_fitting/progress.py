"""Who hears of each iteration: `verbose`, `callback`, and scikit-learn's callback objects."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING, Any

from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from sklearn_silvic._compat import SKLEARN

try:
    from sklearn.callback import CallbackSupportMixin as CallbackSupport
    from sklearn.callback import with_callbacks
except ImportError:  # before scikit-learn 1.9

    class CallbackSupport:  # type: ignore[no-redef]
        pass


if TYPE_CHECKING:
    from sklearn_silvic._estimators.base import BaseSilvic

__all__ = ["Callback", "CallbackSupport", "HookArguments", "Progress", "watch"]

Callback = Callable[[int, float | None], object]


@dataclass(frozen=True)
class HookArguments:
    """What scikit-learn's hooks may ask for, as functions: a fit without hooks computes none."""

    X: Callable[[], Any]
    y: Callable[[], Any]
    metadata: Callable[[], dict[str, Any]]
    validation: Callable[[], dict[str, Any]]  # by the names that `fit` has for them
    attributes: Callable[[], dict[str, Any]]


def _hook_metadata(estimator: "BaseSilvic", arguments: HookArguments) -> tuple[Any, Any]:
    """Return the metadata for the start of a task and for its end."""
    if SKLEARN < (1, 10):
        return arguments.metadata, arguments.metadata
    metadata = arguments.metadata()
    if not get_config()["enable_metadata_routing"]:
        return metadata, metadata
    routed = process_routing(estimator, "fit", **metadata, **arguments.validation())["callback"]
    return routed["on_fit_task_begin"], routed["on_fit_task_end"]


class Progress:
    def __init__(self, estimator: "BaseSilvic", callback: Callback | None) -> None:
        self._estimator = estimator
        self._callback = callback
        self._at_begin: dict[str, Any] = {}
        self._at_end: dict[str, Any] = {}
        self._fit_task: Any = None
        self._iteration_task: Any = None
        self._first = self._printed = self._latest = 0
        self._score: float | None = None
        self._started = self._printed_at = 0.0

    def start(self, n_done: int, arguments: HookArguments) -> None:
        estimator = self._estimator
        self._first = self._printed = self._latest = n_done
        self._started = monotonic()
        if getattr(estimator, "_skl_callbacks", None):
            common = {
                "estimator": estimator,
                "X": arguments.X,
                "y": arguments.y,
                "reconstruction_attributes": arguments.attributes,
            }
            self._at_begin, self._at_end = (
                common | {"metadata": metadata} for metadata in _hook_metadata(estimator, arguments)
            )
            self._fit_task = estimator._init_callback_context(
                max_subtasks=estimator.n_estimators - n_done
            )
            self._fit_task.call_on_fit_task_begin(**self._at_begin)

    def begin_iteration(self) -> None:
        if self._fit_task is not None:
            self._iteration_task = self._fit_task.subcontext(task_name="iteration")
            self._iteration_task.call_on_fit_task_begin(**self._at_begin)

    def end_iteration(self, score: float | None) -> bool:
        """Return whether anyone asks to stop."""
        self._latest += 1
        self._score = score
        verbose = self._estimator.verbose
        if verbose > 1 or (verbose > 0 and monotonic() - self._printed_at >= 1):
            self._print()
        stop = self._callback is not None and bool(self._callback(self._latest, score))
        if self._iteration_task is not None:
            stop |= self._iteration_task.call_on_fit_task_end(**self._at_end)
        return stop

    def finish(self, n_kept: int, arguments: HookArguments) -> None:
        if self._estimator.verbose > 0:
            if self._printed < self._latest:
                self._print()
            print(f"Kept {n_kept} of {self._latest} iterations, {self._elapsed():.1f} s.")
        if self._fit_task is not None:
            final = {"reconstruction_attributes": arguments.attributes}
            self._fit_task.call_on_fit_task_end(**self._at_end | final)

    def _elapsed(self) -> float:
        return monotonic() - self._started

    def _print(self) -> None:
        total = self._estimator.n_estimators
        left = self._elapsed() / (self._latest - self._first) * (total - self._latest)
        score = "" if self._score is None else f"validation score {self._score:.6g}, "
        print(f"[{self._latest}/{total}] {score}{timedelta(seconds=round(left))} left", flush=True)
        self._printed, self._printed_at = self._latest, monotonic()


def watch(
    estimator: "BaseSilvic", callback: Callback | None, fit: Callable[[Progress], None]
) -> None:
    """Call `fit`, and tear down scikit-learn's callbacks however it ends."""

    def run(_: object) -> None:
        fit(Progress(estimator, callback))

    (with_callbacks(run) if getattr(estimator, "_skl_callbacks", None) else run)(estimator)
