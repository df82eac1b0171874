"""Measures `eval_set` during a fit, and hands the results to LightGBM-style callbacks."""

from collections import deque
from typing import Any

import numpy as np

from sklearn_silvic.lightgbm._booster import Booster, predictions, raw_scores
from sklearn_silvic.lightgbm._callbacks import CallbackEnv, Result
from sklearn_silvic.lightgbm._metrics import Scored


class Evaluation:
    """`note` serves as the estimator's `scoring`, and `end_iteration` as its `callback`."""

    def __init__(
        self,
        names: list[str],
        metrics: list[Any],
        given: dict[str, Any],
        callbacks: list[Any],
        env: CallbackEnv,
    ) -> None:
        self._names, self._metrics, self._given, self._env = names, metrics, given, env
        self._callbacks = sorted(callbacks, key=lambda callback: getattr(callback, "order", -1))
        self._latest: deque[Scored] = deque(maxlen=len(names))  # the sets are scored in order
        self._model: Booster | None = None
        self.best_iteration = 0
        self.results: list[Result] = []

    def note(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, qid: Any = None
    ) -> float:
        self._model = Booster._of(estimator)
        raw = raw_scores(estimator, X) if callable(self._given.get("objective")) else None
        self._latest.append(
            Scored(np.asarray(y, float), predictions(estimator, X), sample_weight, qid, raw)
        )
        return 0

    def end_iteration(self, n_done: int, score: float | None) -> bool:
        self.results = [
            Result(name, *found)
            for name, rows in zip(self._names, self._latest, strict=True)
            for metric in self._metrics
            for found in rows.measure(metric, self._given)
        ]
        env = self._env._replace(
            model=self._model, iteration=n_done - 1, evaluation_result_list=self.results
        )
        try:
            for callback in self._callbacks:
                callback(env)
        except Exception as stop:
            # By name, since other libraries' callbacks raise LightGBM's own class.
            if type(stop).__name__ != "EarlyStopException":
                raise
            self.best_iteration = vars(stop)["best_iteration"] + 1
            self.results = [Result(*own[:4]) for own in vars(stop)["best_score"]]
            return True
        return False
