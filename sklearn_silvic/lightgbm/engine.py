"""LightGBM's `train` and `cv`."""

import json
import math
import os
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold

from sklearn_silvic._fitting.boosting import iterate, warn_if_diverged
from sklearn_silvic._formats.files import write_atomically
from sklearn_silvic._formats.lightgbm.given import by_main_name
from sklearn_silvic._settings.aliases import MAIN_NAMES
from sklearn_silvic._settings.losses import CUSTOM
from sklearn_silvic.lightgbm._booster import Booster, as_list, check_dataset, starting_point
from sklearn_silvic.lightgbm._dataset import Dataset, of_bins
from sklearn_silvic.lightgbm._listening import Callbacks
from sklearn_silvic.lightgbm._parameters import main_values, merged, objective_of
from sklearn_silvic.lightgbm._reporting import log_warning
from sklearn_silvic.lightgbm._training import Objective
from sklearn_silvic.lightgbm.callback import EvalResult

__all__ = ["CVBooster", "cv", "train"]


def _settled(params: dict[str, Any], n_rounds: int) -> tuple[dict[str, Any], Objective | None]:
    """Return a copy that has three settings under their main names, and any callable objective."""
    found = by_main_name(params)
    names = ("objective", "num_iterations", "early_stopping_round")
    chosen = {name: params[found[name][0]] for name in names if name in found}
    chosen["num_iterations"] = found.get("num_iterations", ("", n_rounds))[1]
    if chosen["num_iterations"] <= 0:
        raise ValueError(f"There must be at least one round, not {chosen['num_iterations']}.")
    spelt = {own for key, own in params.items() if MAIN_NAMES.get(key) == "num_iterations"}
    if len(spelt - {None}) > 1:
        log_warning(f"The spellings of num_iterations differ: {chosen['num_iterations']} counts.")
    function = chosen["objective"] if callable(chosen.get("objective")) else None
    settled = merged(params, chosen | ({"objective": "none"} if function else {}))
    if settled.get("early_stopping_round", 0) is None:
        del settled["early_stopping_round"]
    return deepcopy(settled), function


def train(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    valid_sets: Any = None,
    valid_names: Any = None,
    feval: Any = None,
    init_model: Any = None,
    keep_training_booster: bool = False,
    callbacks: Any = None,
) -> Booster:
    """Fit a Booster. The arguments mean what they do in LightGBM."""
    check_dataset(train_set, "train_set")
    sets = [check_dataset(own, "Each of valid_sets") for own in as_list(valid_sets)]
    params, function = _settled(params, num_boost_round)
    booster = Booster._continuing(params, train_set, starting_point(init_model))
    names = as_list(valid_names)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"valid_names must hold text, not {names!r}.")
    for i, data in enumerate(sets):
        if data is not train_set:
            booster.add_valid(data, names[i] if i < len(names) else f"valid_{i}")
        elif i < len(names):
            booster.set_train_data_name(names[i])

    def evaluate() -> list[EvalResult]:
        return (booster.eval_train(feval) if train_set in sets else []) + booster.eval_valid(feval)

    booster.best_iteration, first = 0, booster.current_iteration()
    iterations = range(first, first + params["num_iterations"])
    listener = Callbacks(booster, params, iterations, callbacks, evaluate)
    are_empty: list[bool] = []
    iterate(lambda: are_empty.append(booster.update(fobj=function)), iterations, [listener])
    trainer, n_kept = booster._training(), booster.current_iteration()
    settings = trainer.parameters.settings
    if settings.boosting_type == "gbdt" and first == 0 and trainer.parameters.objective != CUSTOM:
        warn_if_diverged(trainer.run)
    if settings.boosting_type == "gbdt" and settings.mutes_stumps:
        n_kept -= sum(takewhile(bool, reversed(are_empty)))  # they add nothing
    booster.best_iteration = listener.best or 0
    for rows, metric, value, *_ in listener.results:
        booster.best_score.setdefault(rows, {})[metric] = value
    if not keep_training_booster:
        booster.free_dataset()._replace_model(
            booster._cut(max(min(listener.best or n_kept, n_kept), 1))
        )
    return booster


class CVBooster:
    """The Boosters of `cv`. Any other method is called on each of them, and returns a list.

    Parameters
    ----------
    model_file : str or path, default=None
        A file that `save_model` wrote.

    Attributes
    ----------
    boosters : list of Booster
        One for each fold.
    best_iteration : int
        Where early stopping ended, or -1.
    """

    def __init__(self, model_file: str | os.PathLike[str] | None = None) -> None:
        self.boosters: list[Booster] = []
        self.best_iteration = -1
        if model_file is not None:
            self.model_from_string(Path(model_file).read_text(encoding="utf-8-sig"))

    def __getattr__(self, name: str) -> Callable[..., list[Any]]:
        if name.startswith("__") or name == "boosters":
            raise AttributeError(name)
        return lambda *a, **options: [getattr(own, name)(*a, **options) for own in self.boosters]

    def model_from_string(self, model_str: str) -> Self:
        """Replace the Boosters by those in the text of `model_to_string`."""
        stored = json.loads(model_str)
        self.boosters = [Booster(model_str=text) for text in stored["boosters"]]
        self.best_iteration = stored["best_iteration"]
        return self

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """Return JSON with the text of each Booster, which LightGBM reads too."""
        options = num_iteration, start_iteration, importance_type
        texts = [own.model_to_string(*options) for own in self.boosters]
        return json.dumps({"boosters": texts, "best_iteration": self.best_iteration})

    def save_model(
        self,
        filename: str | os.PathLike[str],
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Self:
        """Write `model_to_string()` to a file."""
        text = self.model_to_string(num_iteration, start_iteration, importance_type)
        write_atomically(filename, text)
        return self


def _split(splitter: Any, data: Dataset) -> Any:
    n, sizes = data.num_data(), data.get_group()
    queries = np.zeros(n, int) if sizes is None else np.repeat(np.arange(len(sizes)), sizes)
    uses_groups = sizes is not None or not isinstance(splitter, StratifiedKFold)
    return splitter.split(np.empty(n), data.get_label(), queries if uses_groups else None)


def _default_folds(data: Dataset, n_folds: int, stratified: bool, seed: int | None) -> Any:
    """Without a seed, the rows keep their order."""
    if stratified:
        return _split(StratifiedKFold(n_folds, shuffle=seed is not None, random_state=seed), data)
    n = data.num_data()
    rows = np.arange(n) if seed is None else np.random.RandomState(seed).permutation(n)
    return [(np.setdiff1d(rows, part), part) for part in np.array_split(rows, n_folds)]


def _mean_over_folds(by_fold: Iterable[list[EvalResult]]) -> list[EvalResult]:
    means = []
    for results in zip(*by_fold, strict=True):
        (rows, metric, _, maximize), values = results[0], [own[2] for own in results]
        mean = sum(values) / len(values)
        spread = math.sqrt(sum((own - mean) * (own - mean) for own in values) / len(values))
        means.append(EvalResult(rows, metric, float(mean), maximize, spread))
    return means


def cv(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    folds: Any = None,
    nfold: int = 5,
    stratified: bool = True,
    shuffle: bool = True,
    metrics: Any = None,
    feval: Any = None,
    init_model: Any = None,
    fpreproc: Any = None,
    seed: int = 0,
    callbacks: Any = None,
    eval_train_metric: bool = False,
    return_cvbooster: bool = False,
) -> dict[str, Any]:
    """Cross-validate, with the folds in step. The arguments mean what they do in LightGBM.

    It returns a list by iteration for each of such keys as "valid auc-mean" and "valid auc-stdv".
    """
    data = check_dataset(train_set, "train_set")._construct()
    params, function = _settled(params, num_boost_round)
    params = params if metrics is None else merged(params, {"metric": metrics})
    if folds is None and objective_of(main_values(params)) == "lambdarank":
        folds = GroupKFold(nfold)
    if folds is None:
        folds = _default_folds(data, nfold, stratified, seed if shuffle else None)
    elif hasattr(folds, "split"):
        folds = _split(folds, data)

    data.params = merged(data.params or {}, of_bins(params))  # it stays binned so
    team, start = CVBooster(), starting_point(init_model)
    for rows in folds:
        (training, held_out), own = map(data.subset, rows), params
        if fpreproc is not None:
            training, held_out, own = fpreproc(training, held_out, dict(params))
        team.boosters.append(booster := Booster._continuing(own, training, start))
        if eval_train_metric:
            booster.add_valid(training, "train")
        booster.add_valid(held_out, "valid")
    history: dict[str, Any] = {}

    def evaluate() -> list[EvalResult]:
        results = _mean_over_folds(team.eval_valid(feval))
        for rows, metric, mean, _, spread in results:
            history.setdefault(f"{rows} {metric}-mean", []).append(mean)
            history.setdefault(f"{rows} {metric}-stdv", []).append(spread)
        return results

    iterations = range(params["num_iterations"])
    listener = Callbacks(team, params, iterations, callbacks, evaluate)
    iterate(partial(team.update, fobj=function), iterations, [listener])
    if listener.best is not None:
        team.best_iteration = listener.best
        history = {name: values[: listener.best] for name, values in history.items()}
        for booster in team.boosters:
            booster.best_iteration = listener.best + (start.trees.n_iterations if start else 0)
    return history | ({"cvbooster": team} if return_cvbooster else {})
