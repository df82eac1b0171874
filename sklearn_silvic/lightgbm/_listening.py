"""LightGBM-style callbacks as a listener of the boosting loop."""

import sys
from collections.abc import Callable
from functools import cache
from operator import getitem
from typing import Any

from sklearn_silvic._fitting.boosting import Listener
from sklearn_silvic.lightgbm._parameters import is_verbose, main_values
from sklearn_silvic.lightgbm.callback import CallbackEnv, EvalResult, early_stopping


@cache
def _of_both(ours: type, theirs: type) -> type:
    def reduce(self: Any, _: int) -> Any:
        return getitem, ([self._original], 0)

    members = {"__slots__": ("_original",), "__reduce_ex__": reduce, "__del__": lambda _: None}
    return type(ours.__name__, (ours, theirs), members)


def _passing_for_lightgbms(model: Any) -> Any:
    """LightGBM's own callbacks ask `isinstance` what they have been given, and trust the answer.

    If that library is imported, return a twin of its class too, with the very same attributes.
    """
    ours: Any = type(model)
    theirs = getattr(sys.modules.get("lightgbm"), ours.__name__, ours)
    if isinstance(model, theirs):
        return model
    twin: Any = object.__new__(_of_both(ours, theirs))
    twin.__dict__, twin._original = vars(model), model
    return twin


class Callbacks(Listener):
    def __init__(
        self,
        model: Any,
        params: dict[str, Any],
        iterations: range,
        callbacks: Any,
        evaluate: Callable[[], list[EvalResult]],
    ) -> None:
        listed, given = list(dict.fromkeys(callbacks or ())), main_values(params)
        if "early_stopping_round" in given:
            first_only = bool(given.get("first_metric_only"))
            options = first_only, is_verbose(params), given.get("early_stopping_min_delta", 0.0)
            listed.append(early_stopping(given["early_stopping_round"], *options))
        listed.sort(key=lambda own: getattr(own, "order", -1))
        self._before = [own for own in listed if getattr(own, "before_iteration", False)]
        self._after = [own for own in listed if own not in self._before]
        self._model, self._params = _passing_for_lightgbms(model), params
        self._iterations, self._iteration, self._evaluate = iterations, iterations.start, evaluate
        self.results: list[Any] = []  # of the best iteration, or else of the last

    def _call(self, callbacks: list[Any], results: list[EvalResult] | None) -> None:
        span = self._iterations.start, self._iterations.stop
        env = CallbackEnv(self._model, self._params, self._iteration, *span, results)
        for callback in callbacks:
            callback(env)

    def begin_iteration(self) -> None:
        self._call(self._before, None)

    def end_iteration(self, n_done: int, score: float | None) -> bool:
        self.results = self._evaluate()
        try:
            self._call(self._after, self.results)
        except Exception as stop:
            # By name, since other libraries' callbacks raise LightGBM's own class.
            if all(kind.__name__ != "EarlyStopException" for kind in type(stop).__mro__):
                raise
            self.best = vars(stop)["best_iteration"] + 1
            self.results = vars(stop)["best_score"]
            return True
        self._iteration = n_done
        return False
