"""Refuses scikit-learn's tools that would drop a model's offsets without a word.

They show themselves to an estimator in no other way than by being among its callers.
"""

import inspect
from collections.abc import Iterator
from typing import NoReturn

# `score` methods have the first name. Scorers, searches and our own fits use the second.
_SCORING_FUNCTIONS = ("score", "_score")
_COLUMN_DROPPERS = ("sklearn.feature_selection._rfe", "sklearn.feature_selection._sequential")


def refuse_score() -> NoReturn:
    raise ValueError(
        "This model was fitted with init_score, so a score without those offsets would be wrong. "
        "Put them in a column of X and name it as offset_column, which works with every scorer. Or "
        "pass init_score to score()."
    )


def _callers() -> Iterator[tuple[str, str]]:
    """Yield each one's module and name, from the nearest on."""
    frame = inspect.currentframe()
    while frame is not None:
        yield frame.f_globals.get("__name__", ""), frame.f_code.co_name
        frame = frame.f_back


def refuse_if_scored() -> None:
    """Call for a prediction that lacks its offsets.

    Someone who calls `predict` may mean to leave them out, to get a rate for example. A score or a
    calibration of such predictions is always wrong.
    """
    for module, name in _callers():
        if name == "transform":  # the prediction is a feature of another model
            return
        is_known = module.partition(".")[0] in ("sklearn", "sklearn_silvic")
        if (is_known and name in _SCORING_FUNCTIONS) or module == "sklearn.calibration":
            refuse_score()


def refuse_if_columns_move() -> None:
    """Call when an estimator with an `offset_column` is cloned. Its fit may be in a worker."""
    if any(module in _COLUMN_DROPPERS for module, _ in _callers()):
        raise ValueError(
            "RFE and SequentialFeatureSelector refit on some of the columns, so offset_column "
            "would be dropped or would point at another column. Select the features without it."
        )
