"""The warning for weights or rates so small that a mere safeguard has shaped the trees."""

import warnings

from sklearn.base import BaseEstimator

from sklearn_silvic import _core


def warn_of_tiny_hessians(estimator: BaseEstimator, model: _core.Model) -> None:
    least = estimator.min_child_weight
    # The largest of the first iteration, since a class may have no weight by design.
    total, n_rows = max(
        (sum(leaf.weight for leaf in leaves), sum(leaf.count for leaf in leaves))
        for leaves in (model.tree(k).leaves for k in range(model.n_outputs))
    )
    # Any other value is the user's choice.
    if least == 1e-3 and least > total * max(1 / 30, estimator.min_child_samples / n_rows) > 0:
        warnings.warn(
            f"min_child_weight={least} keeps the trees small, since the Hessians of all rows add "
            f"up to only {total:.2g}. That comes from tiny weights, tiny rates in y, or nearly "
            "all the weight on one class. Rescale them, or lower min_child_weight.",
            stacklevel=7,  # the caller of fit
        )
