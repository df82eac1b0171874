"""The boosting loop. Iterations are separate calls, so Ctrl-C and callbacks act in between."""

from contextlib import closing
from typing import TYPE_CHECKING, Protocol

from sklearn.exceptions import ConvergenceWarning

from sklearn_silvic import _core
from sklearn_silvic._fitting.monitor import Patience
from sklearn_silvic._fitting.progress import HookArguments, Progress
from sklearn_silvic._warnings import warn

if TYPE_CHECKING:
    from sklearn_silvic._estimators.base import BaseSilvic

_ANOTHER_LOSS = (
    'A callable objective gives no loss to stop on, so scoring="loss" follows the squared error of '
    "the raw scores, or a classifier's log loss. That may stop far too soon. Give SilvicRegressor "
    "or SilvicClassifier a `scoring` that suits the objective."
)
_DIVERGED = (
    "The training loss ended higher than a constant's, so the trees do more harm than good. Lower "
    'learning_rate or raise subsample, or limit the steps: max_delta_step="auto" does so for a '
    "built-in loss, and a callable one may need a number."
)


class Run(Protocol):
    """One run of boosting, in this process or on a cluster."""

    # Entry i is the score after i iterations. They grow in place, or are empty without validation.
    training_scores: list[float]
    validation_scores: list[float]
    device: str  # that of the last iteration

    def start(self) -> None: ...
    def advance(self) -> _core.Model:
        """Grow an iteration, and return its trees."""

    def has_diverged(self) -> bool:
        """Whether the training loss is above the constant model's. It ends the run."""

    def close(self) -> None:
        """Free what `start` took, even if that failed."""

    def current_model(self) -> _core.Model: ...
    def hook_arguments(self, final: _core.Model | None = None) -> HookArguments:
        """Describe the training rows, and the model so far or the `final` one."""


def boost(estimator: "BaseSilvic", run: Run, progress: Progress) -> tuple[_core.Model, int]:
    """Return the iterations to keep, and the number that were run."""
    with closing(run):
        run.start()
        n_done = run.current_model().n_iterations
        history = run.validation_scores
        patience = None
        if history and estimator.early_stopping:
            patience = Patience(history, max(n_done, 1), estimator.n_iter_no_change, estimator.tol)
            if callable(estimator.objective) and estimator.scoring == "loss":
                warn(_ANOTHER_LOSS)
        progress.start(n_done, run.hook_arguments())
        stop = False
        while n_done < estimator.n_estimators and not stop:
            progress.begin_iteration()
            run.advance()
            n_done += 1
            stop = patience is not None and patience.is_exhausted()
            stop |= progress.end_iteration(history[-1] if history else None)
        if run.has_diverged():
            warn(_DIVERGED, ConvergenceWarning)

    model = run.current_model()
    if patience is not None:
        model = model.first(patience.best)
    progress.finish(model.n_iterations, run.hook_arguments(model))
    return model, n_done
