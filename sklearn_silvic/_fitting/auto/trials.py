"""The trials of one search: how long each runs, and which is the best."""

import math
from dataclasses import dataclass
from statistics import fmean

from sklearn_silvic._fitting.auto.fits import Fitter, Recipe, Trial
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.losses import has_shape
from sklearn_silvic._settings.settings import Settings

ORDINARY = Recipe({"num_leaves": 31})
VECTORS = {"multi_strategy": "multi_output_tree"}
MANY_OUTPUTS = 8  # from which vector leaves are tried first
ROWS_FOR_LARGE_TREES = 10_000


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


def late_gain(model: FittedModel) -> float:
    """By how much of its final value the validation loss fell in the last third of the trees."""
    *_, losses = model.history.curves.values()
    kept = model.trees.n_iterations
    if has_shape(model.lightgbm_objective):
        # The fall in a variance, for that change in a log-likelihood.
        return max(2 * (losses[kept] - losses[2 * kept // 3]), 0)
    return max(losses[2 * kept // 3] / losses[kept] - 1, 0) if losses[kept] else 0


def leaves_less_than(share: float, model: FittedModel) -> bool:
    """Whether its validation loss ends below this share of the first."""
    *_, losses = model.history.curves.values()
    return losses[model.trees.n_iterations] > share * losses[0]  # they are negated


def validation_loss(trial: Trial) -> float:
    """Return its validation loss, whatever the search's score is."""
    return -fmean(
        [*own.history.curves.values()][-1][own.trees.n_iterations] for own in trial.models
    )


class Trials:
    def __init__(
        self, settings: Settings, effort: Effort, problem: Problem, fitter: Fitter
    ) -> None:
        self._settings, self._effort, self._problem = settings, effort, problem
        self.fitter = fitter
        self.all: list[Trial] = []

    def say(self, text: str) -> None:
        if self._settings.verbose > 0:
            print(text, flush=True)

    def run(self, *recipes: Recipe) -> list[Trial]:
        effort = self._effort
        trials = self.fitter.try_out(
            list(recipes), effort.trial_rate, effort.trial_iterations, effort.patience
        )
        for trial in trials:
            (_, name, factor), *_ = trial.models[0].history.curves
            self.say(f"validation {name} {factor * trial.score:.6g} with {trial.recipe}")
        self.all += trials
        return trials

    def best(self) -> Trial:
        """Return the trial with the best score, after a bonus for `extra_trees`.

        Such trees overfit less. The bonus is about the size of the score's noise, and so is larger
        if few rows are held out. The ordinary settings get it too, if they were tried. A trial with
        an additive start doesn't count, since no ordinary estimator can repeat it.
        """
        n_held_out = sum(len(own.held_out.rows) for own in self.fitter.folds)

        def merit(trial: Trial) -> float:
            is_safe = "extra_trees" in trial.recipe.choice or trial.recipe == ORDINARY
            is_favoured = is_safe and self._settings.scoring == "loss"
            size = 0.5 if self._problem.loss.kind.shape else abs(trial.score)  # as in late_gain
            return trial.score + is_favoured * size / math.sqrt(max(n_held_out, 400))

        return max((own for own in self.all if not own.recipe.effects), key=merit)
