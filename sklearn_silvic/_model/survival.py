"""From a survival model's risks to the chance of lasting until some time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.memory import check_room
from sklearn_silvic._types import Floats

_LOG_HALVING = float(np.log(np.log(2)))  # the cumulative hazard that half of the rows outlast


def _outlasting(log_hazards: Floats) -> Floats:
    return np.exp(-np.exp(np.minimum(log_hazards, 10)))


# For each error: its share above a value, and its median.
_ERRORS: dict[str, tuple[Callable[[Floats], Floats], float]] = {
    "normal": (lambda z: ndtr(-z), 0),
    "logistic": (lambda z: expit(-z), 0),
    "extreme": (_outlasting, _LOG_HALVING),
}


def _baseline(model: FittedModel) -> Floats:
    if model.baseline is None:
        raise ValueError(
            'With objective="cox", this needs the baseline hazard, which a fit measures after its '
            "last iteration. A truncated model, or one in the middle of a fit, has none."
        )
    return model.baseline


def survival(model: FittedModel, X: Any, n_threads: int, times: Floats, init_score: Any) -> Floats:
    risks, *log_scales = model.raw_scores(X, n_threads, init_score)[:, :, None]
    check_room("Survival probabilities", (len(risks), len(times)))
    if model.lightgbm_objective == "cox":
        known, logs = _baseline(model)
        return _outlasting(risks + np.append(-np.inf, logs)[known.searchsorted(times, "right")])
    with np.errstate(divide="ignore"):
        errors = (np.log(times) + risks) / np.exp(log_scales[0])
    return _ERRORS[model.settings.aft_error][0](errors)


def medians(model: FittedModel, X: Any, n_threads: int, init_score: Any) -> Floats:
    risks, *log_scales = model.raw_scores(X, n_threads, init_score)
    if model.lightgbm_objective == "cox":
        known, logs = _baseline(model)
        return np.asarray(np.append(known, np.inf)[logs.searchsorted(_LOG_HALVING - risks)])
    return np.asarray(np.exp(np.exp(log_scales[0]) * _ERRORS[model.settings.aft_error][1] - risks))
