"""LightGBM's parameters and the arguments of its `fit`, in the forms that Silvic takes."""

import inspect
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np
from narwhals.dependencies import is_pandas_dataframe

from sklearn_silvic._formats.lightgbm.given import by_main_name
from sklearn_silvic._formats.lightgbm.metrics import main_metric
from sklearn_silvic._formats.lightgbm.params import translate
from sklearn_silvic._settings.aliases import DROPPED, MAIN_NAMES
from sklearn_silvic._settings.losses import Task
from sklearn_silvic._warnings import warn
from sklearn_silvic.lightgbm import _metrics
from sklearn_silvic.lightgbm._callbacks import TRAINING

# The layer carries these out itself.
_OF_EVALUATION = (
    *("metric", "eval_at", "multi_error_top_k"),
    *("early_stopping_round", "first_metric_only", "early_stopping_min_delta"),
)
_OF_CLASSES = ("binary", "multiclass", "softmax", "cross_entropy", "xentropy")
_SEEDS = ("bagging_seed", "bagging_fraction_seed", "feature_fraction_seed", "data_random_seed")
_THREADS = ("num_threads", "num_thread", "nthread", "nthreads", "n_jobs")


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


@dataclass
class Parameters:
    given: dict[str, Any]  # by LightGBM's main names
    arguments: dict[str, Any]  # of Silvic's constructor
    lacking: list[str]
    default_objective: str

    @classmethod
    def read(cls, params: dict[str, Any], task: Task, default_objective: str) -> "Parameters":
        if unknown := [name for name in params if name not in {*MAIN_NAMES, *DROPPED}]:
            warn(f"These are no parameters of LightGBM, and have no effect: {', '.join(unknown)}.")
        found = by_main_name({name: params[name] for name in params if name not in unknown})
        given = {main: value for main, (_, value) in found.items()}
        rest = {key: params[key] for main, (key, _) in found.items() if main not in _OF_EVALUATION}
        # As in LightGBM, the number of classes overrules a classifier's objective.
        key, objective = found.get("objective", ("objective", None))
        if objective is None or (task == "classifier" and objective in _OF_CLASSES):
            rest[key] = given["objective"] = default_objective
        drawn = rest.pop("random_state") if hasattr(rest.get("random_state"), "random") else None
        translation = translate(rest, task)
        arguments = translation.arguments | ({} if drawn is None else {"random_state": drawn})
        # Silvic has one seed for all draws, so a change in any of LightGBM's changes them all.
        if seeds := [params[name] for name in _SEEDS if params.get(name) is not None]:
            arguments["random_state"] = crc32(repr([given.get("seed"), *map(int, seeds)]).encode())
        arguments["n_jobs"] = next((params[name] for name in _THREADS if params.get(name)), None)
        lacking = translation.refused + translation.left_out
        if callable(loss := given["objective"]) and len(inspect.signature(loss).parameters) != 2:
            lacking.append("an objective that takes weights or groups")
        return cls(given, arguments, lacking, default_objective)

    def metrics(self, eval_metric: Any) -> list[Any]:
        """The names in `eval_metric` come first, then the parameter's, then the callables."""
        objective = self.given["objective"]
        own = self.given.get(
            "metric", [self.default_objective if callable(objective) else objective]
        )
        names = [name.lower() for name in as_list(eval_metric) if isinstance(name, str)]
        kind = {"binary": "binary", "multiclass": "multi"}.get(self.default_objective)
        if kind:
            short = (name.removeprefix("binary_").removeprefix("multi_") for name in names)
            pairs = zip(names, short, strict=True)
            names = [
                f"{kind}_{end}" if end in ("logloss", "error") else name for name, end in pairs
            ]
        ordered = [name for name in names if name not in own] + own
        known = [name for name in dict.fromkeys(map(main_metric, ordered)) if name != "custom"]
        self.lacking += [f"the metric {name!r}" for name in known if not self._suits(name)]
        return known + [metric for metric in as_list(eval_metric) if callable(metric)]

    def _suits(self, name: str) -> bool:
        if name == "ndcg":
            return self.default_objective == "lambdarank"
        is_multiclass = self.default_objective == "multiclass"
        return name in _metrics.NAMES and name.startswith("multi_") == is_multiclass


def query_ids(group: Any, name: str, n_rows: int) -> Any:
    if group is None or np.sum(group) != n_rows:
        raise ValueError(f"{name} must list the sizes of the queries, which add up to {n_rows}.")
    return np.repeat(np.arange(len(group)), np.asarray(group, dtype=np.intp))


def with_unnamed_categories_ordered(X: Any, categorical: Any) -> Any:
    """LightGBM splits the codes of a category column that is not among those named."""
    if not is_pandas_dataframe(X) or categorical is None or isinstance(categorical, str):
        return X
    X = X.copy(deep=False)
    for j, (label, column) in enumerate(X.items()):
        if column.dtype == "category" and not {j, label} & set(categorical):
            X.isetitem(j, column.cat.as_ordered())
    return X


@dataclass
class EvalSets:
    pairs: list[tuple[Any, Any]]
    names: list[str]
    training_name: str | None

    @classmethod
    def read(cls, X: Any, y: Any, given: dict[str, Any]) -> "EvalSets":
        """`given` has the arguments of `fit`."""
        pairs, tables, targets = given["eval_set"], given["eval_X"], given["eval_y"]
        if (tables is None) != (targets is None) or not (pairs is None or tables is None):
            raise ValueError("Give either eval_set, or eval_X and eval_y.")
        if tables is not None:
            many = isinstance(tables, tuple)
            pairs = list(zip(tables, targets, strict=True)) if many else [(tables, targets)]
        pairs = [pairs] if isinstance(pairs, tuple) else list(pairs or [])
        is_training = [table is X and target is y for table, target in pairs]
        names = [TRAINING if same else f"valid_{i}" for i, same in enumerate(is_training)]
        chosen = as_list(given["eval_names"])[: len(names)]
        names[: len(chosen)] = chosen
        if len(set(chosen)) < len(chosen):
            raise ValueError(f"eval_names must differ, but are {chosen}.")
        return cls(pairs, names, names[is_training.index(True)] if any(is_training) else None)

    def entries(self, values: Any) -> list[Any]:
        """Take a list, or a dict by position, that may leave sets out."""
        listed = values if isinstance(values, dict) else dict(enumerate(as_list(values)))
        return [listed.get(i) for i in range(len(self.pairs))]
