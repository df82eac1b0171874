"""Runs the many fits of a search: side by side if they are small, and on shared bins."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean
from threading import Event, Lock
from typing import Any, TypeVar

import numpy as np

from sklearn_silvic._fitting.auto.additive import additive_start
from sklearn_silvic._fitting.bins import Bins
from sklearn_silvic._fitting.boosting import Listener, boost
from sklearn_silvic._fitting.progress import Caller, Printer
from sklearn_silvic._fitting.training import Scorer, Training
from sklearn_silvic._inputs.derived.kinds import Formula, LevelStatistics, WordModel
from sklearn_silvic._inputs.derived.learned import with_learned
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.device_support import Feature, obstacle
from sklearn_silvic._settings.scorings import VALIDATION
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats
from sklearn_silvic._warnings import warn

_T = TypeVar("_T")

Choice = dict[str, Any]  # values of some parameters
# From this many rows on, threads that share one fit are as efficient as separate fits.
_ROWS_FOR_ALL_THREADS = 100_000
# A trial's score counts as saturated within this share of its gain. See Patience.
_SLACK = 0.01
_NOT_ON_ALL: tuple[Feature, ...] = ("linear_tree", "multi_strategy")  # devices


@dataclass(frozen=True)
class Recipe:
    choice: Choice
    formulas: tuple[Formula, ...] = ()
    effects: tuple[int, ...] = ()  # the features of an additive model that the trees start from

    def __str__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self.choice.items())
        formulas = f" and {len(self.formulas)} pairs or sums" if self.formulas else ""
        start = ", from an additive start" if self.effects else ""
        return (listed or "the defaults") + formulas + start

    @property
    def features(self) -> tuple[bool, bool, tuple[Formula, ...]]:
        """All that decides which features it adds."""
        return "level_statistics" in self.choice, "word_model" in self.choice, self.formulas

    @property
    def slowness(self) -> int:
        """Vector leaves need about this many times the iterations, which are far cheaper."""
        return 3 if "multi_strategy" in self.choice else 1

    def changed(self, change: Choice) -> "Recipe":
        return replace(self, choice=self.choice | change)

    def with_formulas(self, more: tuple[Formula, ...]) -> "Recipe":
        return replace(self, formulas=self.formulas + more)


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
        """Without those of an additive start."""
        return fmean(own.trees.n_iterations for own in self.models) - len(self.recipe.effects)


class Variants:
    """A problem with any of the features that recipes add. Each is worked out once."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._problem, self._settings = problem, settings
        self._learned: dict[tuple[bool, bool], Problem] = {}
        self._lock = Lock()

    def _with(self, statistics: bool, word_model: bool, formulas: tuple[Formula, ...]) -> Problem:
        with self._lock:
            if (statistics, word_model) not in self._learned:
                own = self._settings.replace(level_statistics=statistics, word_model=word_model)
                self._learned[statistics, word_model] = with_learned(self._problem, own)
        return self._learned[statistics, word_model].with_formulas(formulas)

    def of_recipe(self, recipe: Recipe) -> Problem:
        return self._with(*recipe.features)

    def of_schema(self, schema: Schema) -> Problem:
        kinds = set(map(type, schema.derived))
        return self._with(LevelStatistics in kinds, WordModel in kinds, schema.formulas)


class Fold:
    """One split of the rows, with what its trials share."""

    # Scores raw predictions of the validation rows. The first trial sets it.
    score: Callable[[Floats], float]

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.variants = problem, Variants(problem, settings)
        self._bins: dict[object, Bins] = {}
        self._lock = Lock()

    @property
    def held_out(self) -> Sample:
        return self.problem.validation[VALIDATION][0]

    def predict(self, model: FittedModel, n_threads: int) -> Floats:
        """Return the raw scores of the held-out rows."""
        held_out = self.variants.of_schema(model.schema).validation[VALIDATION]
        return model.raw_scores_of(*held_out, n_threads)

    def errors(self, model: FittedModel, n_threads: int) -> Floats:
        """Return raw score minus target, for the training rows and the held-out ones."""
        problem = self.variants.of_schema(model.schema)
        sets = (problem.training, problem.table), problem.validation[VALIDATION]
        return np.concatenate(
            [(model.raw_scores_of(*own, n_threads) - own[0].y.T).ravel() for own in sets]
        )

    def start(self, settings: Settings, recipe: Recipe, scorer: Scorer) -> Training:
        problem, key = self.variants.of_recipe(recipe), recipe.features
        start = additive_start(settings, problem, recipe.effects)
        with self._lock:
            if key not in self._bins:
                self._bins[key] = Bins.learn(settings.replace(min_child_samples="auto"), problem)
            run = Training(settings, problem, start, scorer, self._bins[key])
            vars(self).setdefault("score", run.scoreboard.score_validation)
        return run


class Fitter:
    def __init__(self, settings: Settings, folds: list[Problem], scorer: Scorer) -> None:
        self.folds = [Fold(own, settings) for own in folds]
        self._settings, self._scorer = settings, scorer
        self._n_rows = max((len(own.training.rows) for own in folds), default=0)
        self._has_tried = False
        self._stop = Event()
        self._stopper: Listener = Caller(lambda *_: self._stop.is_set())

    def _map(self, job: Callable[[Any, Settings], _T], items: Sequence[Any]) -> list[_T]:
        """Users' functions stay on their own thread, and a GPU takes one fit at a time."""
        settings, n_threads = self._settings, count_threads(self._settings.n_jobs)
        if (
            min(n_threads, len(items)) < 2
            or self._n_rows >= _ROWS_FOR_ALL_THREADS
            or callable(settings.objective)
            or settings.scoring != "loss"
            or settings.device not in ("auto", "cpu")
        ):
            return [job(item, settings) for item in items]
        alone = settings.replace(n_jobs=1, verbose=0)
        with ThreadPoolExecutor(min(n_threads, len(items))) as pool:
            try:
                futures = [pool.submit(job, item, alone) for item in items]
                # On Windows, Ctrl-C would not end a wait that has no time limit.
                while wait(futures, timeout=0.1).not_done:
                    pass
                return [future.result() for future in futures]
            except BaseException:  # Ctrl-C too
                self._stop.set()
                raise

    @staticmethod
    def _with(settings: Settings, recipe: Recipe) -> Settings:
        choice = recipe.choice
        is_refused = any(name in choice and obstacle(settings.device, name) for name in _NOT_ON_ALL)
        settings = settings.replace(**choice, **{"device": "cpu"} if is_refused else {})
        return settings.replace(n_estimators=settings.n_estimators + len(recipe.effects))

    def try_out(
        self, recipes: list[Recipe], rate: float, n_iterations: int, patience: int
    ) -> list[Trial]:
        def fit(job: tuple[Recipe, Fold], settings: Settings) -> FittedModel | ValueError:
            (recipe, fold), stops = job, {"early_stopping": True, "score_training": False}
            schedule = {
                "learning_rate": rate,
                "n_estimators": n_iterations * recipe.slowness,
                "n_iter_no_change": patience * recipe.slowness,
            }
            settings = self._with(settings, recipe.changed(schedule | stops))
            try:
                run = fold.start(settings, recipe, self._scorer)
                return boost(settings, run, [self._stopper], warns=False, slack=_SLACK)
            except ValueError as error:
                if self._has_tried:
                    raise
                return error

        results = self._map(fit, list(product(recipes, self.folds)))
        by_fold = [results[k :: len(self.folds)] for k in range(len(self.folds))]
        models = self._drop_failed_folds(by_fold)
        self._has_tried = True
        return [Trial(own, [row[i] for row in models]) for i, own in enumerate(recipes)]

    def _drop_failed_folds(self, by_fold: list[list[Any]]) -> list[list[FittedModel]]:
        """A split may lack what the loss or the scorer needs, such as the rows of a rare class."""
        failed = {
            k: own for k, row in enumerate(by_fold) for own in row if isinstance(own, ValueError)
        }
        if len(failed) == len(by_fold):
            raise ValueError(
                "The search failed on every split into training and validation rows. Another cv or "
                f"scoring may help. The first split's error was: {failed[0]}"
            ) from failed[0]
        for k, error in failed.items():
            warn(f"The search leaves out split {k + 1} of the rows, on which it failed: {error}")
        self.folds = [fold for k, fold in enumerate(self.folds) if k not in failed]
        return [row for k, row in enumerate(by_fold) if k not in failed]

    def fit_on_folds(self, folds: list[Fold], recipes: list[Recipe]) -> list[list[FittedModel]]:
        """Return the recipes' models for each fold, without early stopping or additive starts."""

        def fit(job: tuple[Fold, Recipe], settings: Settings) -> FittedModel:
            fold, recipe = job
            settings = self._with(settings, recipe)
            own = replace(fold.variants.of_recipe(recipe), validation={})
            return boost(settings, Training(settings, own, None), [self._stopper], warns=False)

        models = self._map(fit, list(product(folds, recipes)))
        return [models[i : i + len(recipes)] for i in range(0, len(models), len(recipes))]

    def fit(self, problem: Problem, recipes: list[Recipe]) -> list[FittedModel]:
        """Fit without validation. This frees the folds, so no trial can follow."""
        self.folds, variants = [], Variants(problem, self._settings)

        def fit(recipe: Recipe, settings: Settings) -> FittedModel:
            settings, own = self._with(settings, recipe), variants.of_recipe(recipe)
            printers = [Printer(settings)] if settings.verbose > 0 else []
            run = Training(settings, own, additive_start(settings, own, recipe.effects))
            return boost(settings, run, [self._stopper, *printers])

        return self._map(fit, recipes)
