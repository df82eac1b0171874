"""The boosting loop. Iterations are separate calls, so Ctrl-C and callbacks act in between."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace

from sklearn.exceptions import ConvergenceWarning

from sklearn_silvic import _core
from sklearn_silvic._fitting.patience import Patience
from sklearn_silvic._inputs.sample import Inputs, SampleInputs
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.history import History, Series, first_curve, loss_curve
from sklearn_silvic._settings.scorings import listed_scorers
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._warnings import warn

_ANOTHER_LOSS = (
    'A callable objective gives no loss to stop on, so scoring="loss" follows the squared error of '
    "the raw scores, or a classifier's log loss. That may stop far too soon. Give the estimator "
    "a `scoring` that suits the objective."
)
_NEVER_IMPROVED = (
    "The validation score never beat its value before the first tree, so it shows little about "
    "when to stop. A score of predicted labels, such as F1 or accuracy, does that if a class is "
    'rare. Use scoring="loss", and choose a threshold afterwards.'
)
_DIVERGED = (
    "The training loss ended higher than a constant's, so the trees do more harm than good. Lower "
    'learning_rate or raise subsample, or limit the steps: max_delta_step="auto" does so for a '
    "built-in loss, and a callable one may need a number."
)


class GrowingModel:
    """A model to which a fit appends iterations and their scores."""

    def __init__(self, start: FittedModel) -> None:
        self._start, self._trees = start, start.trees.first(0)
        self._steps: list[_core.Ensemble] = []  # not yet part of _trees
        self.factors: dict[int, float] = {}  # by which DART has since shrunk some iterations
        self.n_iterations = 0
        self.curves: dict[Series, list[float]] = {}
        self.add_scored(start.trees, start.history)

    def add(self, trees: _core.Ensemble, device: str = "cpu") -> None:
        self._steps.append(trees)
        self.latest = trees  # ends with the last iteration
        self.n_iterations += trees.n_iterations
        self.device = device

    def add_scored(self, trees: _core.Ensemble, history: History) -> None:
        self.add(trees, history.device)
        for series, values in history.curves.items():
            self.curves.setdefault(series, []).extend(values)

    def history(self, first: int = 0) -> History:
        curves = {series: tuple(values[first:]) for series, values in self.curves.items()}
        return History(self.n_iterations, self.device, curves)

    def unshrunk(self) -> _core.Ensemble:
        self._trees, self._steps = self._trees.extended(self._steps), []
        return self._trees

    def fold_intercept(self) -> None:
        """Make it a part of the first iteration."""
        self._trees = self.unshrunk().without_intercept()

    def model(self, history: History | None = None) -> FittedModel:
        trees = self.unshrunk()
        if self.factors:
            factors = [(i, self.factors.get(i, 1)) for i in range(self.n_iterations)]
            trees = trees.first(0).extended([trees.picked(factors)])
        return replace(self._start, trees=trees, history=history or self.history())


class Run(ABC):
    """One run of boosting, in this process or on a cluster."""

    training_rows: Inputs | SampleInputs
    validation_rows: Inputs | SampleInputs | None = None  # the first set
    grown: GrowingModel  # from `start` on

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def advance(self) -> _core.Ensemble:
        """Add an iteration to `grown`, and return its trees."""

    @abstractmethod
    def has_diverged(self) -> bool:
        """Whether the training loss is above the constant model's. It ends the run."""

    @abstractmethod
    def close(self) -> None:
        """Free what `start` took, even if that failed."""

    def checkpoint(self) -> FittedModel:
        return self.grown.model()

    def finished(self, n_kept: int) -> FittedModel:
        """Return the model of so many iterations. The run may be closed."""
        return self.grown.model().first(n_kept)


class Listener:
    """Hears of a run's progress."""

    best: int | None = None  # if it names an iteration, the model is cut to that

    def start(self, run: Run) -> None:
        pass

    def begin_iteration(self) -> None:
        pass

    def end_iteration(self, n_done: int, score: float | None) -> bool:
        """Take the validation score, and return whether to stop."""
        return False

    def finish(self, model: FittedModel) -> None:
        pass


def warn_of_another_loss(settings: Settings) -> None:
    is_unscored = callable(settings.objective) and not hasattr(settings.objective, "links")
    if is_unscored and listed_scorers(settings.scoring)[0] == "loss":
        warn(_ANOTHER_LOSS)


def warn_if_never_improved(settings: Settings, curves: Iterable[Sequence[float]]) -> None:
    """Each curve has the validation scores of a fit that stopped early."""
    if (
        settings.task == "classifier"
        and listed_scorers(settings.scoring)[0] != "loss"
        and all(max(scores) <= scores[0] for scores in curves)
    ):
        warn(_NEVER_IMPROVED, ConvergenceWarning)


class _EarlyStopping(Listener):
    def __init__(self, settings: Settings, run: Run, *, warns: bool, slack: float) -> None:
        curves = run.grown.curves
        self._settings, self._warns = settings, warns
        self._scores = first_curve(curves) or []
        losses = loss_curve(curves, listed_scorers(settings.scoring))
        self.best = max(run.grown.n_iterations, 1)
        rounds, tol = settings.n_iter_no_change, settings.tol
        self._patience = Patience(self._scores, losses, self.best, rounds, tol=tol, slack=slack)
        if warns:
            warn_of_another_loss(settings)

    def end_iteration(self, n_done: int, score: float | None) -> bool:
        stop = self._patience.is_exhausted()
        self.best = self._patience.best
        if stop and self._warns:
            warn_if_never_improved(self._settings, [self._scores])
        return stop


def warn_if_diverged(run: Run) -> None:
    if run.has_diverged():
        warn(_DIVERGED, ConvergenceWarning)


def iterate(
    advance: Callable[[], object],
    iterations: range,
    listeners: Sequence[Listener],
    scores: Sequence[float] | None = None,
) -> None:
    """`advance` appends to the validation `scores`, if there are any."""
    for iteration in iterations:
        for listener in listeners:
            listener.begin_iteration()
        advance()
        stop = False
        for listener in listeners:
            stop |= listener.end_iteration(iteration + 1, scores[-1] if scores else None)
        if stop:
            return


def boost(
    settings: Settings,
    run: Run,
    listeners: Sequence[Listener],
    *,
    warns: bool = True,
    slack: float = 0,
) -> FittedModel:
    """`slack` is that of `Patience`."""
    with closing(run):
        run.start()
        scores = first_curve(run.grown.curves)
        if scores and settings.stops_early:
            listeners = [_EarlyStopping(settings, run, warns=warns, slack=slack), *listeners]
        for listener in listeners:
            listener.start(run)
        left = range(run.grown.n_iterations, settings.n_estimators)
        iterate(run.advance, left, listeners, scores)
        if warns:
            warn_if_diverged(run)

    n_kept = next((own.best for own in listeners if own.best), run.grown.n_iterations)
    model = run.finished(n_kept)
    for listener in listeners:
        listener.finish(model)
    return model
