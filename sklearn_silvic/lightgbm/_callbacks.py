"""LightGBM's callbacks. Each is called with a CallbackEnv after every iteration."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

TRAINING = "training"  # an entry of eval_set that is the training data, unless it is named


class Result(NamedTuple):
    dataset_name: str
    metric_name: str
    metric_value: float
    maximize: bool

    # For LightGBM's own callbacks.
    @property
    def metric_std_dev(self) -> None:
        return None

    def is_cv_result(self) -> bool:
        return False


class CallbackEnv(NamedTuple):
    model: Any  # a Booster of the trees so far, or None without an eval_set
    params: dict[str, Any]
    iteration: int  # from 0
    begin_iteration: int
    end_iteration: int
    evaluation_result_list: list[Result]
    training_name: str | None = None  # of the set that is the training data


Callback = Callable[[CallbackEnv], None]


class EarlyStopException(Exception):
    """Raise it in a callback to stop the fit, and keep the trees up to `best_iteration`."""

    def __init__(self, best_iteration: int, best_score: list[Any]) -> None:
        super().__init__()
        self.best_iteration, self.best_score = best_iteration, best_score


def _line(iteration: int, results: list[Result]) -> str:
    cells = (f"{own.dataset_name}'s {own.metric_name}: {own.metric_value:g}" for own in results)
    return "\t".join([f"[{iteration + 1}]", *cells])


@dataclass(eq=False)
class _Log:
    period: int
    order = 10

    def __call__(self, env: CallbackEnv) -> None:
        if (
            self.period > 0
            and env.evaluation_result_list
            and (env.iteration + 1) % self.period == 0
        ):
            print(_line(env.iteration, env.evaluation_result_list))


@dataclass(eq=False)
class _Record:
    history: dict[str, dict[str, list[float]]]
    order = 20

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self.history.clear()
        for rows, metric, value, _ in env.evaluation_result_list:
            self.history.setdefault(rows, {}).setdefault(metric, []).append(value)


@dataclass(eq=False)
class _Stop:
    rounds: int
    first_metric_only: bool
    verbose: bool
    min_delta: float | list[float]
    order = 30
    # For each position among the results: the best iteration, and all of its results.
    _best: dict[int, tuple[int, list[Result]]] = field(default_factory=dict)

    def _margins(self, results: list[Result]) -> dict[str, float]:
        metrics = list(dict.fromkeys(own.metric_name for own in results))
        given = self.min_delta if isinstance(self.min_delta, list) else [self.min_delta]
        if len(given) not in (0, 1, len(metrics)) or min(given, default=0) < 0:
            raise ValueError("min_delta must be one number from 0 up, or one for each metric.")
        margins = dict(zip(metrics, (given or [0]) * len(metrics), strict=False))
        return {metrics[0]: margins[metrics[0]]} if self.first_metric_only else margins

    def __call__(self, env: CallbackEnv) -> None:
        if not (results := env.evaluation_result_list):
            raise ValueError("early_stopping needs an eval_set and a metric.")
        if env.iteration == env.begin_iteration:
            self._best = {}
        margins = self._margins(results)
        deciding = [
            (i, own)
            for i, own in enumerate(results)
            if own.metric_name in margins and own.dataset_name != env.training_name
        ]
        for i, (_, metric, value, maximize) in deciding:
            record = self._best[i][1][i].metric_value if i in self._best else None
            if record is None or (value - record if maximize else record - value) > margins[metric]:
                self._best[i] = env.iteration, results
            iteration, best = self._best[i]
            has_stalled = env.iteration - iteration >= self.rounds
            if has_stalled or env.iteration + 1 == env.end_iteration:
                if self.verbose:
                    how = "Stopped early" if has_stalled else "Ran to the end"
                    print(f"{how}. The best iteration is:\n{_line(iteration, best)}")
                raise EarlyStopException(iteration, best)


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: float | list[float] = 0.0,
) -> Callback:
    """Stop once any metric on any validation set has not improved for `stopping_rounds`.

    An improvement must exceed `min_delta`. An entry of `eval_set` that is the training data does
    not count. The trees after that metric's best iteration are dropped.
    """
    if stopping_rounds <= 0:
        return _Log(period=0)
    return _Stop(stopping_rounds, first_metric_only, verbose, min_delta)


def log_evaluation(period: int = 1, show_stdv: bool = True) -> Callback:
    """Print the metrics every `period` iterations."""
    return _Log(period)


def record_evaluation(eval_result: dict[str, dict[str, list[float]]]) -> Callback:
    """Fill the dict with a list of values for each set and metric."""
    if not isinstance(eval_result, dict):
        raise TypeError(f"eval_result must be a dict, not {type(eval_result).__name__}.")
    return _Record(eval_result)
