"""Which models the Auto estimators try, and which they keep.

Trials run at a high learning rate. A final model then covers a little more distance, learning rate
times iterations, in smaller steps and on all rows.
"""

import math
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.auto.additive import choose_effects, suits_additive_start
from sklearn_silvic._fitting.auto.blending import blend, weigh
from sklearn_silvic._fitting.auto.calibration import calibrate
from sklearn_silvic._fitting.auto.fits import Choice, Fitter, Recipe, Trial
from sklearn_silvic._fitting.auto.folds import MIN_ROWS, can_validate, count_rows, look_ahead
from sklearn_silvic._fitting.auto.pairs import LUCKY_ROWS, choose_pairs
from sklearn_silvic._fitting.auto.sums import choose_sum
from sklearn_silvic._fitting.boosting import warn_if_never_improved, warn_of_another_loss
from sklearn_silvic._fitting.training import (
    Scorer,
    obstacle_to_linear_leaves,
    obstacle_to_vector_leaves,
)
from sklearn_silvic._inputs.derived.level_statistics import choose_sets
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.losses import has_shape
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats

_FINAL_ITERATIONS = 600  # and up to four times as many if there is little noise
_LARGE_GAIN = 0.12
_SMALL_SETS = {"max_cat_threshold": 4}
_ORDINARY = Recipe({"num_leaves": 31})
_VECTORS = {"multi_strategy": "multi_output_tree"}
_MANY_OUTPUTS = 8  # from which vector leaves are tried first
_HIGH_KURTOSIS = 30
_ROWS_FOR_LARGE_TREES = 10_000
_LEAST_GAIN_OF_SUM = 0.02
_ADDITIVE_TRIALS = 3  # enough to take all of a blend's weight
# If as few rows as this have the error, a comparison of trials shows only which rows were held out.
_TOO_FEW_ROWS = 6


@dataclass(frozen=True)
class Effort:
    validated_rows: int  # random splits are added until about this many rows are held out
    most_splits: int
    trial_rate: float
    trial_iterations: int
    patience: int
    # The final fit's learning rates, unless they would take too many iterations.
    regressor_rate: float
    classifier_rate: float

    def count_splits(self, problem: Problem) -> int:
        # It takes more rows to calibrate a quantile than to choose between trials.
        own = EFFORTS["high"] if problem.loss.quantiles else self
        return min(math.ceil(5 * own.validated_rows / len(problem.training.rows)), own.most_splits)


EFFORTS = {
    "normal": Effort(800, 3, 0.25, 80, 10, 0.04, 0.08),
    "high": Effort(3000, 5, 0.2, 200, 15, 0.04, 0.04),
}


@dataclass(frozen=True)
class Outcome:
    model: FittedModel
    members: list[tuple[Recipe, float]]  # as fitted on all rows, with their weights
    params: Choice  # for an ordinary estimator
    best_trial: Trial | None


def _late_gain(model: FittedModel) -> float:
    """By how much of its final value the validation loss fell in the last third of the trees."""
    *_, losses = model.history.curves.values()
    kept = model.trees.n_iterations
    if has_shape(model.lightgbm_objective):
        # The fall in a variance, for that change in a log-likelihood.
        return max(2 * (losses[kept] - losses[2 * kept // 3]), 0)
    return max(losses[2 * kept // 3] / losses[kept] - 1, 0) if losses[kept] else 0


def _leaves_less_than(share: float, model: FittedModel) -> bool:
    """Whether its validation loss ends below this share of the first."""
    *_, losses = model.history.curves.values()
    return losses[model.trees.n_iterations] > share * losses[0]  # they are negated


def _loss(trial: Trial) -> float:
    """Return its validation loss, whatever the search's score is."""
    return -fmean(
        [*own.history.curves.values()][-1][own.trees.n_iterations] for own in trial.models
    )


def _sampled(recipe: Recipe) -> Recipe:
    share = round(0.6 * recipe.choice.get("colsample_bytree", 1), 2)
    return recipe.changed({"colsample_bytree": share, "subsample": 0.8})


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
        self._fitter = Fitter(settings, folds, scorer)
        self._trials: list[Trial] = []

    def _say(self, text: str) -> None:
        if self._settings.verbose > 0:
            print(text, flush=True)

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
            self._try(*plain)
            return plain
        vector = plain[0].changed(_VECTORS), plain[1].changed(_VECTORS)
        first, other = (vector, plain) if n_outputs >= _MANY_OUTPUTS else (plain, vector)
        self._try(*first)
        k = first.index(self._best().recipe)
        if self._try(other[k])[0] is self._best():
            self._try(other[1 - k])
        return vector if self._best().recipe in vector else plain

    def _try(self, *recipes: Recipe) -> list[Trial]:
        effort = self._effort
        trials = self._fitter.try_out(
            list(recipes), effort.trial_rate, effort.trial_iterations, effort.patience
        )
        for trial in trials:
            (_, name, factor), *_ = trial.models[0].history.curves
            self._say(f"validation {name} {factor * trial.score:.6g} with {trial.recipe}")
        self._trials += trials
        return trials

    def _best(self) -> Trial:
        """Return the trial with the best score, after a bonus for `extra_trees`.

        Such trees overfit less. The bonus is about the size of the score's noise, and so is larger
        if few rows are held out. The ordinary settings get it too, if they were tried. A trial with
        an additive start doesn't count, since no ordinary estimator can repeat it.
        """
        n_held_out = sum(len(own.held_out.rows) for own in self._fitter.folds)

        def merit(trial: Trial) -> float:
            is_safe = "extra_trees" in trial.recipe.choice or trial.recipe == _ORDINARY
            is_favoured = is_safe and self._settings.scoring == "loss"
            size = 0.5 if self._problem.loss.kind.shape else abs(trial.score)  # as in _late_gain
            return trial.score + is_favoured * size / math.sqrt(max(n_held_out, 400))

        return max((own for own in self._trials if not own.recipe.effects), key=merit)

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
        errors = self._fitter.folds[0].errors(trial.models[0], n_threads)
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
        best, changes = self._best(), []
        distance = best.n_iterations * self._effort.trial_rate
        # A trial that kept improving for this long has more signal to fit than its trees can hold.
        if self._n_rows >= _ROWS_FOR_LARGE_TREES and distance >= 10:
            changes.append({"num_leaves": 3 * best.recipe.choice["num_leaves"]})
        elif self._is_ruled_by_few_rows():
            changes.append({"num_leaves": 8, "min_child_samples": 10, "subsample": 0.8})
        if self._has_many_levels and best.recipe.changed(_SMALL_SETS) != best.recipe:
            changes.append(_SMALL_SETS)
        if "path_smooth" in best.recipe.choice and misses_few_rows:
            changes.append({"path_smooth": 0.0})
        changes += self._learned_features()
        trials = self._try(*map(best.recipe.changed, changes))
        helpful = (own for own, t in zip(changes, trials, strict=True) if t.score > best.score)
        return {name: value for change in helpful for name, value in change.items()}

    def _allows_linear_leaves(self) -> bool:
        return not obstacle_to_linear_leaves(self._settings.replace(device="cpu"), self._problem)

    def _gains_by_column(self) -> Floats:
        n_columns = self._problem.schema.n_columns
        models = (own for trial in self._trials if not trial.recipe.effects for own in trial.models)
        return np.asarray(sum(own.trees.importances(by_gain=True)[:n_columns] for own in models))

    def _try_more_kinds(self, searched: Recipe, drawn: Recipe) -> None:
        largest = max(
            (own.problem for own in self._fitter.folds), key=lambda own: len(own.training.rows)
        )
        settings = self._settings.replace(**searched.choice)
        pairs = choose_pairs(settings, largest, self._gains_by_column())
        recipes = [drawn.with_formulas(pairs)] if pairs else []
        recipes.append(searched.changed({"num_leaves": 4}))
        if self._n_rows >= _ROWS_FOR_LARGE_TREES:
            n_leaves, smoothing = 4 * drawn.choice["num_leaves"], 5 * drawn.choice["path_smooth"]
            deep = {"num_leaves": n_leaves, "path_smooth": smoothing, "colsample_bytree": 0.7}
            recipes.append(drawn.changed(deep))
        # Linear leaves need a tree for each output, which seldom pays for many classes.
        is_futile = (
            "multi_strategy" in drawn.choice and self._problem.loss.n_classes >= _MANY_OUTPUTS
        )
        if is_futile or not self._allows_linear_leaves():
            recipes += [searched.with_formulas(pairs)] if pairs else []
        else:
            for recipe, leaves in ((searched, 0.75), (drawn, 0.5)):
                n_leaves = round(leaves * recipe.choice["num_leaves"])
                linear = {"linear_tree": "bounded", "num_leaves": n_leaves, "min_child_samples": 10}
                choice = {name: own for name, own in recipe.choice.items() if name not in _VECTORS}
                lined = replace(recipe, choice=choice | linear)
                recipes += [lined, lined.with_formulas(pairs)] if pairs else [lined]
        # In much noise, a blend gains more from trees that differ than it loses in each of them.
        is_noisy = not any(
            has_shape(own.lightgbm_objective) or _leaves_less_than(0.4, own)
            for own in self._best().models
        )
        is_sampled = is_noisy and self._problem.schema.n_columns >= 8
        self._try(*map(_sampled, recipes) if is_sampled else recipes)
        if suits_additive_start(self._problem) and self._allows_linear_leaves():
            plain = (own for own in self._blendable(searched) if not own.recipe.effects)
            best = sorted(plain, key=lambda own: -own.score)[:_ADDITIVE_TRIALS]
            recipes = [replace(own.recipe, effects=choose_effects(own.models)) for own in best]
            self._try(*(own for own in recipes if own.effects))

    def _try_sum(self, searched: Recipe, drawn: Recipe) -> None:
        """If a weighted sum beats all other kinds of model, try those again with it."""
        settings = self._settings.replace(path_smooth=searched.choice["path_smooth"])
        if not (found := choose_sum(settings, self._problem, self._gains_by_column())):
            return
        rival = min(map(_loss, self._trials))
        searched, drawn = searched.with_formulas((found,)), drawn.with_formulas((found,))
        (trial,) = self._try(searched)
        # Its factors were fitted to the held-out rows too.
        if _loss(trial) < rival * (1 - _LEAST_GAIN_OF_SUM - LUCKY_ROWS / self._n_rows):
            self._trials = [own for own in self._trials if not own.recipe.formulas] + [trial]
            self._try_more_kinds(searched, drawn)
        else:
            self._trials.pop()

    def _blendable(self, widest: Recipe) -> list[Trial]:
        """The features of each part of a blend must be the first ones of the widest part."""
        allowed = (False, False), widest.features[:2]
        return [own for own in self._trials if own.recipe.features[:2] in allowed]

    def _finished(self, trial: Trial, change: Choice) -> Recipe:
        effort = self._effort
        # The final fit has more rows and smaller steps, so it can go further before it overfits.
        # `unfinished` is near 1 if the trial ran out of iterations while it was still improving
        # quickly. Such data has little noise, and many more steps pay.
        unfinished = fmean(
            min(_late_gain(model) / _LARGE_GAIN, 1)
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
        n_missed = self._count_missed_rows(self._best())
        if n_missed < _TOO_FEW_ROWS and _leaves_less_than(0.5, self._best().models[0]):
            self._trials = []  # which leaves the ordinary settings, below, without a rival
        if n_missed < math.inf:
            self._try(_ORDINARY)
        change = self._refine(n_missed < math.inf)
        curves = (own.history.validation_scores for own in self._best().models)
        warn_if_never_improved(self._settings, curves)
        if not self._is_high:
            return self._finish([(self._finished(self._best(), change), 1)], self._best())
        searched, drawn = searched.changed(change), drawn.changed(change)
        self._try_more_kinds(searched, drawn)
        self._try_sum(searched, drawn)
        n_threads = count_threads(self._settings.n_jobs)
        shares = weigh(self._blendable(searched), self._fitter.folds, n_threads)
        return self._finish([(self._finished(t, {}), share) for t, share in shares], self._best())

    def _finish(self, members: list[tuple[Recipe, float]], best: Trial | None) -> Outcome:
        order = {"time_ordered": True} if self._settings.time_ordered else {}  # for `best_params_`
        members = [(own.changed(order), weight) for own, weight in members]
        for recipe, weight in members:
            self._say(f"fitting all rows, at a weight of {weight:g}, with {recipe}")
        recipes, weights = [own for own, _ in members], [weight for _, weight in members]
        folds = self._fitter.folds if self._problem.loss.quantiles else []
        stand_ins = [blend(own, weights) for own in self._fitter.fit_on_folds(folds, recipes)]
        model = blend(self._fitter.fit(self._problem, recipes), weights)
        if folds:
            model = calibrate(model, stand_ins, folds, count_threads(self._settings.n_jobs))
        # Trees that follow an additive start would be far too few without it.
        plain = [own for own in recipes if not own.effects]
        params = self._finished(best, order).choice if best and not plain else plain[0].choice
        return Outcome(model, members, params, best)
