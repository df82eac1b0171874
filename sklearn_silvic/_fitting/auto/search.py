"""Which models the Auto estimators try, and which they keep.

Trials run at a high learning rate. A final model then covers a little more distance, learning rate
times iterations, in smaller steps and on all rows.
"""

import math
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.auto.blending import blend
from sklearn_silvic._fitting.auto.calibration import calibrate
from sklearn_silvic._fitting.auto.fits import Choice, Fitter, Recipe, Trial
from sklearn_silvic._fitting.auto.folds import MIN_ROWS, can_validate, count_rows, look_ahead
from sklearn_silvic._fitting.auto.high_effort import BlendSearch
from sklearn_silvic._fitting.auto.trials import (
    EFFORTS,
    MANY_OUTPUTS,
    ORDINARY,
    ROWS_FOR_LARGE_TREES,
    VECTORS,
    Trials,
    late_gain,
    leaves_less_than,
)
from sklearn_silvic._fitting.boosting import warn_if_never_improved, warn_of_another_loss
from sklearn_silvic._fitting.training import Scorer, obstacle_to_vector_leaves
from sklearn_silvic._inputs.derived.level_statistics import choose_sets
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads

_FINAL_ITERATIONS = 600  # and up to four times as many if there is little noise
_LARGE_GAIN = 0.12
_SMALL_SETS = {"max_cat_threshold": 4}
_HIGH_KURTOSIS = 30
# If as few rows as this have the error, a comparison of trials shows only which rows were held out.
_TOO_FEW_ROWS = 6


@dataclass(frozen=True)
class Outcome:
    model: FittedModel
    members: list[tuple[Recipe, float]]  # as fitted on all rows, with their weights
    params: Choice  # for an ordinary estimator
    best_trial: Trial | None


class Search:
    def __init__(
        self,
        settings: Settings,
        effort: str,
        problem: Problem,
        folds: list[Problem],
        scorer: Scorer,
    ) -> None:
        settings = settings.replace(time_ordered=bool(folds) and look_ahead(folds))
        folds = folds if can_validate(problem) else []
        # If so, it fits the ordinary defaults.
        self._is_tiny = not folds or count_rows(problem) < MIN_ROWS
        self._settings, self._problem = settings, replace(problem, validation={})
        self._is_high, self._effort = effort == "high", EFFORTS[effort]
        self._n_rows = len(problem.training.rows)
        # On fewer rows, four of so many levels would be too small a set to split off.
        self._has_many_levels = self._n_rows >= 2000 and bool(choose_sets(problem.schema))
        fitter = Fitter(settings, folds, scorer)
        self._trials = Trials(settings, self._effort, self._problem, fitter)

    def _first_recipes(self) -> tuple[Recipe, Recipe]:
        """Return one that searches every split, and one that draws them at random."""
        loss, weights = self._problem.loss, self._problem.training.weights
        weights = np.ones(1) if weights is None else weights
        typical = float(np.median(weights))
        has_own_penalty = loss.kind.hessian == "varying" or loss.custom is not None
        is_refitted = loss.kind.hessian == "refitted"  # a quantile of a few rows is biased
        shared = {
            # Smoothing is in rows of the mean weight. If most rows are far lighter than that, the
            # full amount would keep their leaves from learning.
            "path_smooth": float(round(10 * min(typical / fmean(weights), 1))),
            "reg_lambda": "auto" if has_own_penalty else typical,
            "min_child_samples": "auto" if is_refitted else 3,
        }
        is_wide = self._problem.schema.n_columns >= 30
        searched = {"num_leaves": 16} | ({"colsample_bytree": 0.5} if is_wide else {})
        drawn = {"num_leaves": 31, "extra_trees": True} | (
            _SMALL_SETS if self._has_many_levels else {}
        )
        return Recipe(shared | searched), Recipe(shared | drawn)

    def _try_first(self) -> tuple[Recipe, Recipe]:
        """Return the first recipes, with the better strategy for several outputs."""
        problem, plain = self._problem, self._first_recipes()
        n_outputs = problem.loss.count_outputs(problem.training.y)
        if n_outputs == 1 or obstacle_to_vector_leaves(
            self._settings.replace(device="cpu"), problem
        ):
            self._trials.run(*plain)
            return plain
        vector = plain[0].changed(VECTORS), plain[1].changed(VECTORS)
        first, other = (vector, plain) if n_outputs >= MANY_OUTPUTS else (plain, vector)
        self._trials.run(*first)
        k = first.index(self._trials.best().recipe)
        if self._trials.run(other[k])[0] is self._trials.best():
            self._trials.run(other[1 - k])
        return vector if self._trials.best().recipe in vector else plain

    def _is_ruled_by_few_rows(self) -> bool:
        """Whether a few rows may dominate the loss, judging by the weights and the kind of loss."""
        is_usual = self._problem.loss.n_classes or self._problem.loss.kind.name == "squared_error"
        return self._problem.training.weights is not None or not is_usual

    def _count_missed_rows(self, trial: Trial) -> float:
        """Return about how many rows have most of a regressor's error, if they are few.

        They may follow a rare rule, which smoothing and random thresholds would hide.
        """
        loss = self._problem.loss
        if (
            self._settings.task != "regressor"
            or loss.kind.curve != _core.Curve.identity
            or loss.kind.shape
        ):
            return math.inf
        n_threads = count_threads(self._settings.n_jobs)
        errors = self._trials.fitter.folds[0].errors(trial.models[0], n_threads)
        squares = np.square(errors / (np.abs(errors).max() or 1))
        n_missed = math.fsum(squares) ** 2 / (math.fsum(squares * squares) or 1)
        return n_missed if n_missed * _HIGH_KURTOSIS < len(errors) else math.inf

    def _learned_features(self) -> list[Choice]:
        """Return a change for each kind that the columns allow."""
        schema, settings = self._problem.schema, self._settings
        is_possible = {
            "level_statistics": settings.derive_features and self._has_many_levels,
            "word_model": bool(schema.texts),
        }
        return [{name: True} for name, own in is_possible.items() if own]

    def _refine(self, misses_few_rows: bool) -> Choice:
        """Try a few changes to the best recipe. Return those that help."""
        best, changes = self._trials.best(), []
        distance = best.n_iterations * self._effort.trial_rate
        # A trial that kept improving for this long has more signal to fit than its trees can hold.
        if self._n_rows >= ROWS_FOR_LARGE_TREES and distance >= 10:
            changes.append({"num_leaves": 3 * best.recipe.choice["num_leaves"]})
        elif self._is_ruled_by_few_rows():
            changes.append({"num_leaves": 8, "min_child_samples": 10, "subsample": 0.8})
        if self._has_many_levels and best.recipe.changed(_SMALL_SETS) != best.recipe:
            changes.append(_SMALL_SETS)
        if "path_smooth" in best.recipe.choice and misses_few_rows:
            changes.append({"path_smooth": 0.0})
        changes += self._learned_features()
        trials = self._trials.run(*map(best.recipe.changed, changes))
        helpful = (own for own, t in zip(changes, trials, strict=True) if t.score > best.score)
        return {name: value for change in helpful for name, value in change.items()}

    def _finished(self, trial: Trial, change: Choice) -> Recipe:
        effort = self._effort
        # The final fit has more rows and smaller steps, so it can go further before it overfits.
        # `unfinished` is near 1 if the trial ran out of iterations while it was still improving
        # quickly. Such data has little noise, and many more steps pay.
        unfinished = fmean(
            min(late_gain(model) / _LARGE_GAIN, 1)
            * (model.history.n_iterations == model.settings.n_estimators)
            for model in trial.models
        )
        recipe = trial.recipe.changed(change)
        most = _FINAL_ITERATIONS * recipe.slowness * (1 + 3 * unfinished)
        if self._settings.task == "classifier":  # its larger reg_lambda="auto" slows the trials
            further, least_rate = 1 + unfinished, effort.classifier_rate
            n_leaves = recipe.choice["num_leaves"]
        else:  # a smooth target is fitted better by more and smaller trees
            further, least_rate = 1.3 + 3.7 * unfinished, effort.regressor_rate
            n_leaves = round(recipe.choice["num_leaves"] * (1 - unfinished / 3))
        distance = further * trial.n_iterations * effort.trial_rate
        rate = round(max(distance / most, least_rate), 3)
        steps = {"learning_rate": rate, "n_estimators": max(math.ceil(distance / rate), 1)}
        return recipe.changed({"num_leaves": n_leaves} | steps)

    def run(self) -> Outcome:
        if self._is_tiny:
            return self._finish([(Recipe({}), 1)], None)
        warn_of_another_loss(self._settings)
        searched, drawn = self._try_first()
        n_missed = self._count_missed_rows(self._trials.best())
        if n_missed < _TOO_FEW_ROWS and leaves_less_than(0.5, self._trials.best().models[0]):
            self._trials.all = []  # which leaves the ordinary settings, below, without a rival
        if n_missed < math.inf:
            self._trials.run(ORDINARY)
        change = self._refine(n_missed < math.inf)
        curves = (own.history.validation_scores for own in self._trials.best().models)
        warn_if_never_improved(self._settings, curves)
        if not self._is_high:
            return self._finish(
                [(self._finished(self._trials.best(), change), 1)], self._trials.best()
            )
        blending = BlendSearch(self._settings, self._problem, self._trials)
        shares = blending.run(searched.changed(change), drawn.changed(change))
        return self._finish(
            [(self._finished(t, {}), share) for t, share in shares], self._trials.best()
        )

    def _finish(self, members: list[tuple[Recipe, float]], best: Trial | None) -> Outcome:
        order = {"time_ordered": True} if self._settings.time_ordered else {}  # for `best_params_`
        members = [(own.changed(order), weight) for own, weight in members]
        for recipe, weight in members:
            self._trials.say(f"fitting all rows, at a weight of {weight:g}, with {recipe}")
        recipes, weights = [own for own, _ in members], [weight for _, weight in members]
        folds = self._trials.fitter.folds if self._problem.loss.quantiles else []
        stand_ins = [
            blend(own, weights) for own in self._trials.fitter.fit_on_folds(folds, recipes)
        ]
        model = blend(self._trials.fitter.fit(self._problem, recipes), weights)
        if folds:
            model = calibrate(model, stand_ins, folds, count_threads(self._settings.n_jobs))
        # Trees that follow an additive start would be far too few without it.
        plain = [own for own in recipes if not own.effects]
        params = self._finished(best, order).choice if best and not plain else plain[0].choice
        return Outcome(model, members, params, best)
