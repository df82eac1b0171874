"""The further kinds of model that high effort tries, and their shares of its blend."""

from dataclasses import replace

import numpy as np

from sklearn_silvic._fitting.auto.additive import choose_effects, suits_additive_start
from sklearn_silvic._fitting.auto.blending import weigh
from sklearn_silvic._fitting.auto.fits import Recipe, Trial
from sklearn_silvic._fitting.auto.pairs import LUCKY_ROWS, choose_pairs
from sklearn_silvic._fitting.auto.sums import choose_sum
from sklearn_silvic._fitting.auto.trials import (
    MANY_OUTPUTS,
    ROWS_FOR_LARGE_TREES,
    VECTORS,
    Trials,
    leaves_less_than,
    validation_loss,
)
from sklearn_silvic._fitting.training import obstacle_to_linear_leaves
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._settings.losses import has_shape
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats

_LEAST_GAIN_OF_SUM = 0.02
_ADDITIVE_TRIALS = 3  # enough to take all of a blend's weight


def _sampled(recipe: Recipe) -> Recipe:
    share = round(0.6 * recipe.choice.get("colsample_bytree", 1), 2)
    return recipe.changed({"colsample_bytree": share, "subsample": 0.8})


class BlendSearch:
    def __init__(self, settings: Settings, problem: Problem, trials: Trials) -> None:
        self._settings, self._problem, self._trials = settings, problem, trials
        self._n_rows = len(problem.training.rows)

    def _allows_linear_leaves(self) -> bool:
        return not obstacle_to_linear_leaves(self._settings.replace(device="cpu"), self._problem)

    def _gains_by_column(self) -> Floats:
        n_columns = self._problem.schema.n_columns
        models = (
            own for trial in self._trials.all if not trial.recipe.effects for own in trial.models
        )
        return np.asarray(sum(own.trees.importances(by_gain=True)[:n_columns] for own in models))

    def _try_more_kinds(self, searched: Recipe, drawn: Recipe) -> None:
        largest = max(
            (own.problem for own in self._trials.fitter.folds),
            key=lambda own: len(own.training.rows),
        )
        settings = self._settings.replace(**searched.choice)
        pairs = choose_pairs(settings, largest, self._gains_by_column())
        recipes = [drawn.with_formulas(pairs)] if pairs else []
        recipes.append(searched.changed({"num_leaves": 4}))
        if self._n_rows >= ROWS_FOR_LARGE_TREES:
            n_leaves, smoothing = 4 * drawn.choice["num_leaves"], 5 * drawn.choice["path_smooth"]
            deep = {"num_leaves": n_leaves, "path_smooth": smoothing, "colsample_bytree": 0.7}
            recipes.append(drawn.changed(deep))
        # Linear leaves need a tree for each output, which seldom pays for many classes.
        is_futile = (
            "multi_strategy" in drawn.choice and self._problem.loss.n_classes >= MANY_OUTPUTS
        )
        if is_futile or not self._allows_linear_leaves():
            recipes += [searched.with_formulas(pairs)] if pairs else []
        else:
            for recipe, leaves in ((searched, 0.75), (drawn, 0.5)):
                n_leaves = round(leaves * recipe.choice["num_leaves"])
                linear = {"linear_tree": "bounded", "num_leaves": n_leaves, "min_child_samples": 10}
                choice = {name: own for name, own in recipe.choice.items() if name not in VECTORS}
                lined = replace(recipe, choice=choice | linear)
                recipes += [lined, lined.with_formulas(pairs)] if pairs else [lined]
        # In much noise, a blend gains more from trees that differ than it loses in each of them.
        is_noisy = not any(
            has_shape(own.lightgbm_objective) or leaves_less_than(0.4, own)
            for own in self._trials.best().models
        )
        is_sampled = is_noisy and self._problem.schema.n_columns >= 8
        self._trials.run(*map(_sampled, recipes) if is_sampled else recipes)
        if suits_additive_start(self._problem) and self._allows_linear_leaves():
            self._try_additive_start(self._blendable(searched))

    def _try_additive_start(self, trials: list[Trial]) -> None:
        """Try the best of these again from an additive model."""
        plain = (own for own in trials if not own.recipe.effects)
        best = sorted(plain, key=lambda own: -own.score)[:_ADDITIVE_TRIALS]
        recipes = [replace(own.recipe, effects=choose_effects(own.models)) for own in best]
        self._trials.run(*(own for own in recipes if own.effects))

    def _try_sum(self, searched: Recipe, drawn: Recipe) -> None:
        """If a weighted sum beats all other kinds of model, try those again with it."""
        settings = self._settings.replace(path_smooth=searched.choice["path_smooth"])
        if not (found := choose_sum(settings, self._problem, self._gains_by_column())):
            return
        rival = min(map(validation_loss, self._trials.all))
        searched, drawn = searched.with_formulas((found,)), drawn.with_formulas((found,))
        (trial,) = self._trials.run(searched)
        # Its factors were fitted to the held-out rows too.
        if validation_loss(trial) < rival * (1 - _LEAST_GAIN_OF_SUM - LUCKY_ROWS / self._n_rows):
            # Pairs come after the sum from now on, so the trials with pairs alone can't be blended.
            self._trials.all = [own for own in self._trials.all if not own.recipe.formulas]
            self._trials.all.append(trial)
            self._try_more_kinds(searched, drawn)
        else:
            self._trials.all.pop()

    def _blendable(self, widest: Recipe) -> list[Trial]:
        """The features of each part of a blend must be the first ones of the widest part."""
        allowed = (False, False), widest.features[:2]
        return [own for own in self._trials.all if own.recipe.features[:2] in allowed]

    def run(self, searched: Recipe, drawn: Recipe) -> list[tuple[Trial, float]]:
        """Take a recipe that searches every split, and one that draws them at random."""
        self._try_more_kinds(searched, drawn)
        self._try_sum(searched, drawn)
        n_threads = count_threads(self._settings.n_jobs)
        return weigh(self._blendable(searched), self._trials.fitter.folds, n_threads)
