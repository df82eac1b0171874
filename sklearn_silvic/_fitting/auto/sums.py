"""Finds a weighted sum of numerical columns that the target depends on, such as a total bill.

This is projection pursuit (Friedman and Stuetzle, 1981). The sum starts as one important column. A
few trees are fitted to it, and a Gauss-Newton step then asks which change of the factors would
suit those trees best. The trees also get the columns that no sum may hold, since a rule about a
total often applies to only some categories.
"""

from dataclasses import replace

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.boosting import boost
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.constraints import directions_by_column, interaction_groups
from sklearn_silvic._inputs.derived.kinds import Sum, add_up
from sklearn_silvic._inputs.derived.out_of_fold import total
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats

_MOST_STARTS, _MOST_TERMS = 2, 6
_SCREENED_COLUMNS, _SCREENED_ROWS = 24, 10_000
# Step by step, the trees' slope is taken over these shares of the sum's range. Wide ones see the
# way from afar, and narrow ones are exact.
_WIDTHS = (0.5, 0.5, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05)
_SIGNIFICANT = 12  # as a chi-squared statistic
_LEAST_TERM = 0.05  # its spread, over that of the largest
_FEW_TREES = {
    "n_estimators": 15,
    "learning_rate": 0.4,
    "num_leaves": 12,
    "min_child_samples": 10,
    "max_cat_threshold": 4,
    "scoring": "loss",
    "monotone_constraints": None,
    "interaction_constraints": None,
    "device": "cpu",
}


def _ends(values: Floats, share: float) -> Floats:
    """Return the two values that have this share of the finite ones beyond them."""
    finite = np.sort(values[np.isfinite(values)])
    k = int(share * len(finite))
    return finite[[k, -1 - k]]


def _regress(design: Floats, errors: Floats, n_given: int) -> Floats:
    """Return coefficients for the first `n_given` columns, and one more if it is significant.

    The test takes each row's own error as its variance, so a few wild rows can't pass it.
    """
    basis, solution = np.eye(design.shape[1]), np.zeros(design.shape[1])
    least = 1e-6 * total(design * design)  # under which a column is a copy of earlier ones
    for k in range(min(n_given + 1, len(solution))):
        squares, products = total(design * design), design * errors[:, None]
        sums, variances = total(products), total(products * products)
        is_open = (squares > least) & (variances > 0)
        statistics = is_open * sums * sums / np.where(is_open, variances, 1)
        j = k if k < n_given else int(statistics.argmax())
        if is_open[j] and (k < n_given or statistics[j] > _SIGNIFICANT):
            solution += basis[:, j] * (sums[j] / squares[j])
            errors = errors - design[:, j] * (sums[j] / squares[j])
            overlaps = total(design * design[:, [j]]) / squares[j]
            design, basis = design - design[:, [j]] * overlaps, basis - basis[:, [j]] * overlaps
    return solution


class _Column:
    """One that may be in a sum. Its outer hundredths are pulled in, and its gaps filled."""

    def __init__(self, values: Floats) -> None:
        is_known = np.isfinite(values)
        kept = np.clip(values[is_known], *_ends(values, 0.01))
        self.centre = float(total(kept) / len(kept))
        self.spread = float(np.sqrt(total(np.square(kept - self.centre)) / len(kept)))
        self.deviations = np.zeros(len(values))
        self.deviations[is_known] = kept - self.centre

    @staticmethod
    def suits(values: Floats) -> bool:
        is_usable = np.abs(values) < 1e50  # which leaves room for fourth powers
        if 10 * is_usable.sum() < 9 * len(values):
            return False
        low, high = _ends(values, 0.01)
        return bool(1e-50 < high - low < 1e50 and ((low < values) & (values < high)).any())


class _Pursuit:
    def __init__(self, settings: Settings, problem: Problem, ranked: list[int]) -> None:
        schema, sample = problem.schema, problem.training
        share, is_classes = _SCREENED_ROWS / len(sample.rows), problem.loss.n_classes > 0
        sample = sample.take(sample.draw(share, settings.seed, stratify=is_classes))
        values = {j: problem.table.column(j, sample.rows) for j in ranked}
        monotone = directions_by_column(settings.monotone_constraints, schema)
        barred = {*schema.levels, *schema.times, *monotone}
        self.columns = {
            j: _Column(own) for j, own in values.items() if j not in barred and _Column.suits(own)
        }
        self._others = {j: own for j, own in values.items() if j not in self.columns}
        self._settings = settings.replace(**_FEW_TREES)
        self._problem = replace(
            problem,
            schema=Schema(None, np.append(False, schema.is_categorical[[*self._others]]), {}),
            training=replace(sample, rows=np.arange(len(sample.rows), dtype=np.uint32)),
        )

    def _table(self, values: Floats) -> _core.Table:
        return _core.Table.from_columns([values, *self._others.values()])

    def _linearize(self, values: Floats, width: float) -> tuple[Floats, Floats]:
        """Fit trees to a sum. Return each row's slope and error, as least squares takes them."""
        problem = replace(self._problem, table=self._table(values))
        model = boost(self._settings, Training(self._settings, problem, None), [], warns=False)
        sample = problem.training
        below, scores, above = (
            model.raw_scores_of(sample, self._table(values + own * width), 1)
            for own in (-0.5, 0, 0.5)
        )
        gradients, hessians = sample.objective(problem.loss, 1).derivatives(scores)[:, 0]
        weights = 1 if sample.weights is None else sample.weights
        roots = np.sqrt(hessians * weights)
        errors = -gradients * weights / np.where(roots > 0, roots, np.inf)
        scale = np.abs(errors).max() or 1  # which keeps their powers in range
        return roots * (above - below)[0] / scale / width, errors / scale

    def _tidied(self, factors: dict[int, float]) -> dict[int, float]:
        """Put the largest term first, at a factor of 1. Round the others, or drop them if small."""
        sizes = {j: abs(own) * self.columns[j].spread for j, own in factors.items()}
        ranked = sorted(sizes, key=lambda j: -sizes[j])
        kept = (j for j in ranked if sizes[j] > _LEAST_TERM * sizes[ranked[0]])
        return {j: float(f"{factors[j] / factors[ranked[0]]:.3g}") for j in kept}

    def grow(self, first: int, groups: list[list[int]]) -> Sum | None:
        """Start from the column `first`. Return a sum within one of the groups, if any fits."""
        factors = {first: 1.0}
        for share in _WIDTHS:
            allowed = {j for own in groups if factors.keys() <= set(own) for j in own} - {*factors}
            free = [j for j in self.columns if j in allowed and len(factors) < _MOST_TERMS]
            whole = add_up(factors.values(), (self.columns[j].deviations for j in factors))
            width = share * float(np.ptp(_ends(whole, 0.1)) or np.ptp(whole) or 1)
            slopes, errors = self._linearize(whole, width)
            # The trees can shift or scale the whole sum, so those two changes are not kept.
            _, *changing = *factors, *free
            terms = [np.ones(len(whole)), whole, *(self.columns[j].deviations for j in changing)]
            changes = _regress(np.column_stack(terms) * slopes[:, None], errors, 1 + len(factors))
            for j, change in zip(changing, changes[2:], strict=True):
                factors[j] = factors.get(j, 0) + change
            factors = self._tidied(factors)
            if len(factors) == 1:
                return None
        centres = tuple(self.columns[j].centre for j in factors)
        spreads = tuple(self.columns[j].spread for j in factors)
        return Sum(tuple(factors), tuple(factors.values()), centres, spreads)


def choose_sum(settings: Settings, problem: Problem, gains: Floats) -> Sum | None:
    """`gains` is by column. Like a pair, a sum keeps to the constraints."""
    loss = problem.loss
    if loss.count_outputs(problem.training.y) > 1 or loss.custom or loss.kind.hessian == "refitted":
        return None
    if settings.unseen_missing == "zero":  # but a sum reads a missing value as the mean
        return None
    ranked = sorted(np.flatnonzero(gains).tolist(), key=lambda j: -gains[j])[:_SCREENED_COLUMNS]
    pursuit = _Pursuit(settings, problem, ranked)
    groups = interaction_groups(settings.interaction_constraints, problem.schema) or [ranked]
    for first in list(pursuit.columns)[:_MOST_STARTS]:
        if found := pursuit.grow(first, groups):
            return found
    return None
