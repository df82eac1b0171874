"""LightGBM's callbacks. Each is called with a CallbackEnv in every iteration."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple, Self

from sklearn_silvic._fitting.patience import Patience
from sklearn_silvic.lightgbm._parameters import main_values
from sklearn_silvic.lightgbm._reporting import log_info, log_warning

__all__ = [
    "CallbackEnv",
    "EarlyStopException",
    "early_stopping",
    "log_evaluation",
    "record_evaluation",
    "reset_parameter",
]


class EvalResult(tuple[Any, ...]):
    """One metric on one set: a tuple of four. In `cv`, the standard deviation is a fifth."""

    __slots__ = ()
    dataset_name, metric_name, metric_value, maximize = (property(itemgetter(i)) for i in range(4))

    def __new__(
        cls,
        dataset_name: str,
        metric_name: str,
        metric_value: float,
        maximize: bool,
        metric_std_dev: float | None = None,
    ) -> Self:
        spread = () if metric_std_dev is None else (metric_std_dev,)
        return super().__new__(cls, (dataset_name, metric_name, metric_value, maximize, *spread))

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    @property
    def metric_std_dev(self) -> float | None:
        return self[4] if self.is_cv_result() else None

    def is_cv_result(self) -> bool:
        """Return whether it is a mean over folds."""
        return len(self) > 4


class CallbackEnv(NamedTuple):
    model: Any  # the Booster or the CVBooster
    params: dict[str, Any]
    iteration: int  # from 0
    begin_iteration: int
    end_iteration: int
    evaluation_result_list: Any  # None before an iteration


Callback = Callable[[CallbackEnv], None]


class EarlyStopException(Exception):
    """Raise it in a callback to stop the fit, and keep the trees up to `best_iteration`."""

    def __init__(self, best_iteration: int, best_score: list[Any]) -> None:
        super().__init__()
        self.best_iteration, self.best_score = best_iteration, best_score


def _line(iteration: int, results: list[Any], shows_spread: bool = True) -> str:
    cells = [f"[{iteration + 1}]"]
    for rows, metric, value, _, *spread in results:
        tail = f" + {spread[0]:g}" if spread and shows_spread else ""
        cells.append(f"{rows}'s {metric}: {value:g}{tail}")
    return "\t".join(cells)


@dataclass(eq=False)
class _Log:
    period: int
    show_stdv: bool
    order: int = 10
    before_iteration: bool = False

    def __call__(self, env: CallbackEnv) -> None:
        is_due = self.period > 0 and (env.iteration + 1) % self.period == 0
        if is_due and env.evaluation_result_list:
            log_info(_line(env.iteration, env.evaluation_result_list, self.show_stdv))


@dataclass(eq=False)
class _Record:
    eval_result: dict[str, dict[str, list[float]]]
    order: int = 20
    before_iteration: bool = False

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self.eval_result.clear()
        for rows, metric, value, _, *spread in env.evaluation_result_list:
            new = (
                {f"{metric}-mean": value, f"{metric}-stdv": spread[0]}
                if spread
                else {metric: value}
            )
            for name, own in new.items():
                self.eval_result.setdefault(rows, {}).setdefault(name, []).append(own)


@dataclass(eq=False)
class _Schedule:
    kwargs: dict[str, Any]
    order: int = 10
    before_iteration: bool = True

    def __call__(self, env: CallbackEnv) -> None:
        step, n_steps = env.iteration - env.begin_iteration, env.end_iteration - env.begin_iteration
        changes = {}
        for name, plan in self.kwargs.items():
            if not callable(plan) and not (isinstance(plan, list) and len(plan) == n_steps):
                raise ValueError(f"{name} must be a function, or a list of {n_steps} values.")
            if (value := plan(step) if callable(plan) else plan[step]) != env.params.get(name):
                changes[name] = value
        if changes:
            env.model.reset_parameter(changes)
            env.params.update(changes)


class _Followed(NamedTuple):
    position: int  # among an iteration's results
    scores: list[float]
    patience: Patience


@dataclass(eq=False)
class _Stop:
    """Puts each metric that may stop the fit before a `Patience`."""

    stopping_rounds: int
    first_metric_only: bool
    verbose: bool
    min_delta: float | list[float]
    order: int = 30
    before_iteration: bool = False
    _followed: list[_Followed] = field(default_factory=list)
    _results: list[list[Any]] = field(default_factory=list)  # by iteration

    @property
    def enabled(self) -> bool:
        """False if it can never stop the present fit."""
        return self.stopping_rounds > 0 and bool(self._followed or not self._results)

    def _margins(self, results: list[Any]) -> dict[str, float]:
        metrics = list(dict.fromkeys(own[1] for own in results))
        given = self.min_delta if isinstance(self.min_delta, list) else [self.min_delta]
        if len(given) not in (0, 1, len(metrics)) or min(given, default=0) < 0:
            raise ValueError("min_delta must be one number from 0 up, or one for each metric.")
        margins = dict(zip(metrics, (given or [0]) * len(metrics), strict=False))
        return {metrics[0]: margins[metrics[0]]} if self.first_metric_only else margins

    def _begin(self, env: CallbackEnv) -> None:
        self._followed, self._results = [], []
        if not (results := env.evaluation_result_list):
            raise ValueError("Early stopping needs a validation set and a metric.")
        if main_values(env.params).get("boosting") == "dart":
            log_warning("DART never stops early, since later iterations change the earlier ones.")
            return
        training = "train" if len(results[0]) > 4 else env.model._train_data_name
        margins = self._margins(results)
        for position, (rows, metric, *_) in enumerate(results):
            if metric in margins and rows != training:
                scores: list[float] = []
                own = Patience(scores, scores, 0, self.stopping_rounds, min_delta=margins[metric])
                self._followed.append(_Followed(position, scores, own))
        if not self._followed:
            log_warning("The fit cannot stop early, since only the training set is measured.")

    def __call__(self, env: CallbackEnv) -> None:
        if self.stopping_rounds <= 0:
            return
        if env.iteration == env.begin_iteration:
            self._begin(env)
        self._results.append(env.evaluation_result_list)
        for position, scores, patience in self._followed:
            _, _, value, maximize, *_ = env.evaluation_result_list[position]
            scores.append(-math.inf if math.isnan(value) else value if maximize else -value)
            if (has_stalled := patience.is_exhausted()) or env.iteration + 1 == env.end_iteration:
                best = env.begin_iteration + patience.last_progress
                results = self._results[patience.last_progress]
                if self.verbose:
                    how = "Stopped early" if has_stalled else "Ran to the end"
                    log_info(f"{how}. The best iteration is:\n{_line(best, results)}")
                raise EarlyStopException(best, results)


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: float | list[float] = 0.0,
) -> Callback:
    """Stop once any metric on any validation set has not improved for `stopping_rounds`.

    An improvement must exceed `min_delta`. A set that is the training data does not count. The
    trees after that metric's best iteration are dropped.
    """
    if not hasattr(stopping_rounds, "__index__"):
        raise TypeError(
            f"The rounds of early stopping must be an integer, not {stopping_rounds!r}."
        )
    return _Stop(stopping_rounds, first_metric_only, verbose, min_delta)


def log_evaluation(period: int = 1, show_stdv: bool = True) -> Callback:
    """Print the metrics every `period` iterations."""
    return _Log(period, show_stdv)


def record_evaluation(eval_result: dict[str, dict[str, list[float]]]) -> Callback:
    """Fill the dict with a list of values for each set and metric."""
    if not isinstance(eval_result, dict):
        raise TypeError(f"eval_result must be a dict, not {type(eval_result).__name__}.")
    return _Record(eval_result)


def reset_parameter(**kwargs: Any) -> Callback:
    """Change parameters before each iteration. Give each a list, or a function of the iteration."""
    return _Schedule(kwargs)
