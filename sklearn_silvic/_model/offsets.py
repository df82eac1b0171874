"""Keeps a model that was fitted with `init_score` from being scored without it."""

import inspect
from typing import NoReturn

# `score` methods have the first name. Scorers, searches and our own fits use the second.
_SCORING_FUNCTIONS = ("score", "_score")


def refuse_score() -> NoReturn:
    raise ValueError(
        "This model was fitted with init_score, so a score without those offsets would be wrong. "
        "Put them in a column of X and name it as offset_column, which works with every scorer. Or "
        "pass init_score to score()."
    )


def refuse_if_scored() -> None:
    """Call for a prediction that lacks its offsets.

    Someone who calls `predict` may mean to leave them out, to get a rate for example. A score or a
    calibration of such predictions is always wrong. scikit-learn's scorers can't pass offsets on,
    and show themselves to an estimator in no other way than by being among its callers.
    """
    frame = inspect.currentframe()
    while frame is not None:
        module, name = frame.f_globals.get("__name__", ""), frame.f_code.co_name
        if name == "transform":  # the prediction is a feature of another model
            return
        is_known = module.partition(".")[0] in ("sklearn", "sklearn_silvic")
        if (is_known and name in _SCORING_FUNCTIONS) or module == "sklearn.calibration":
            refuse_score()
        frame = frame.f_back
