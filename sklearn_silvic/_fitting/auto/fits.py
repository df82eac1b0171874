"""Runs the many fits of a search: side by side if they are small, and on shared bins."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import fmean
from threading import Event
from typing import Any, TypeVar

from sklearn_silvic import _core
from sklearn_silvic._fitting.boosting import Listener, boost
from sklearn_silvic._fitting.progress import Caller, Printer
from sklearn_silvic._fitting.training import Scorer, Training, bin_rows
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.schema import Pair
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats

_T = TypeVar("_T")

Choice = dict[str, Any]  # values of some parameters
# From this many rows on, each thread gains about as much from a share of one fit.
_ROWS_FOR_ALL_THREADS = 100_000


@dataclass(frozen=True)
class Recipe:
    choice: Choice
    pairs: tuple[Pair, ...] = ()

    def __str__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self.choice.items())
        return (listed or "the defaults") + f" and {len(self.pairs)} pair features" * bool(
            self.pairs
        )

    def changed(self, change: Choice) -> "Recipe":
        return Recipe(self.choice | change, self.pairs)


@dataclass(frozen=True)
class Trial:
    """A recipe, fitted on each fold up to its best iteration there."""

    recipe: Recipe
    models: list[FittedModel]

    @property
    def score(self) -> float:
        return fmean(own.history.validation_scores[own.trees.n_iterations] for own in self.models)

    @property
    def n_iterations(self) -> float:
        return fmean(own.trees.n_iterations for own in self.models)


class Fitter:
    def __init__(self, settings: Settings, folds: list[Problem], scorer: Scorer) -> None:
        self.folds, self._settings, self._scorer = folds, settings, scorer
        self._bins: dict[tuple[int, tuple[Pair, ...]], _core.Dataset] = {}
        self._judges: dict[int, Callable[[Floats], float]] = {}
        self._is_cancelled = Event()

    def _map(self, job: Callable[[Any, Settings], _T], items: Sequence[Any]) -> list[_T]:
        """Users' functions stay on their own thread, and a GPU takes one fit at a time."""
        settings, n_threads = self._settings, count_threads(self._settings.n_jobs)
        if (
            min(n_threads, len(items)) < 2
            or len(self.folds[0].training.rows) >= _ROWS_FOR_ALL_THREADS
            or callable(settings.objective)
            or settings.scoring != "loss"
            or settings.device not in ("auto", "cpu")
        ):
            return [job(item, settings) for item in items]
        alone = settings.replace(n_jobs=1, verbose=0)
        with ThreadPoolExecutor(min(n_threads, len(items))) as pool:
            try:
                return list(pool.map(lambda item: job(item, alone), items))
            except BaseException:  # Ctrl-C too
                self._is_cancelled.set()
                raise

    def _boost(self, settings: Settings, run: Training, listeners: list[Listener]) -> FittedModel:
        return boost(settings, run, [Caller(lambda *_: self._is_cancelled.is_set()), *listeners])

    @staticmethod
    def _with(settings: Settings, choice: Choice) -> Settings:
        is_refused = choice.get("linear_tree") and settings.device == "cuda"
        return settings.replace(**choice, **{"device": "cpu"} if is_refused else {})

    def try_out(self, recipes: list[Recipe], schedule: Choice) -> list[Trial]:
        """`schedule` has the learning rate, and says when to stop."""
        n_folds = len(self.folds)

        def bin_fold(key: tuple[int, tuple[Pair, ...]], settings: Settings) -> _core.Dataset:
            fold = self.folds[key[0]].with_pairs(key[1])
            return bin_rows(settings.replace(min_child_samples=2), fold)

        def fit(job: tuple[Recipe, int], settings: Settings) -> FittedModel:
            (recipe, k), stops = job, {"early_stopping": True, "score_training": False}
            settings = self._with(settings, recipe.choice | schedule | stops)
            fold, bins = self.folds[k].with_pairs(recipe.pairs), self._bins[k, recipe.pairs]
            run = Training(settings, fold, None, self._scorer, bins)
            if recipe is recipes[0]:
                self._judges.setdefault(k, run.score_validation)
            return self._boost(settings, run, [])

        jobs = [(recipe, k) for recipe in recipes for k in range(n_folds)]
        new = list({(k, recipe.pairs) for recipe, k in jobs} - self._bins.keys())
        self._bins.update(zip(new, self._map(bin_fold, new), strict=True))
        models = self._map(fit, jobs)
        return [Trial(own, models[i * n_folds :][:n_folds]) for i, own in enumerate(recipes)]

    def score(self, raw_by_fold: Sequence[Floats]) -> float:
        """Score raw predictions of each fold's validation rows, as the trials are scored."""
        return fmean(self._judges[k](raw) for k, raw in enumerate(raw_by_fold))

    def fit(self, problem: Problem, recipes: list[Recipe]) -> list[FittedModel]:
        """Fit without validation. It frees the folds' bins, which a later trial would need."""
        self._bins.clear()

        def fit(recipe: Recipe, settings: Settings) -> FittedModel:
            settings, own = self._with(settings, recipe.choice), problem.with_pairs(recipe.pairs)
            listeners: list[Listener] = [Printer(settings)] if settings.verbose > 0 else []
            return self._boost(settings, Training(settings, own, None), listeners)

        return self._map(fit, recipes)
