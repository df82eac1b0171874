"""LightGBM's Booster: where its model comes from, and how it is trained and stored."""

import io
import os
import re
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from sklearn_silvic._estimators.loading import estimator_of
from sklearn_silvic._fitting.refit import refit_leaves
from sklearn_silvic._formats.lightgbm.given import parse
from sklearn_silvic._formats.lightgbm.load import read_file, read_text
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.losses import CUSTOM
from sklearn_silvic.lightgbm._dataset import Dataset, of_bins
from sklearn_silvic.lightgbm._model_methods import ModelMethods
from sklearn_silvic.lightgbm._parameters import Parameters, merged
from sklearn_silvic.lightgbm._reporting import LightGBMError, as_lightgbm_errors, log_warning
from sklearn_silvic.lightgbm._training import Objective, Trainer, read_problem
from sklearn_silvic.lightgbm.callback import EvalResult

_OF_TRAINING = ("train_set", "valid_sets", "name_valid_sets", "_trainer")
_WORKED_OUT = ("_model", "_part", "_converted")


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def check_dataset(data: Any, name: str) -> Dataset:
    if not isinstance(data, Dataset):
        raise TypeError(f"{name} must be a Dataset, not {type(data).__name__}.")
    return data


def _listed_params(text: str) -> dict[str, Any]:
    lines = re.findall(r"^\s*\[(\w+): (.+)\]\s*$", text[text.rfind("parameters:") :], re.MULTILINE)
    return {name: parse(name, value) for name, value in lines if value.strip()}


class Booster(ModelMethods):
    """A model with the methods of LightGBM's Booster.

    Parameters
    ----------
    params : dict, default=None
        LightGBM's parameters, for training.
    train_set : Dataset, default=None
        The rows on which `update` grows trees.
    model_file : str or path, default=None
        Or a model.txt to read.
    model_str : str, default=None
        Or its text.

    Attributes
    ----------
    estimator : SilvicRegressor, SilvicClassifier or SilvicRanker
        The model behind it. A classifier's classes are 0, 1 and so on.
    best_iteration : int
        Where early stopping ended. It is 0 after `train` without that, and otherwise -1.
    best_score : dict
        The metrics at that iteration or at the last one, by set and by name.
    params : dict
        The parameters, or those that its file lists.
    """

    _train_data_name = "training"
    _model: FittedModel | None = None  # None while the trainer has a newer one
    _trainer: Trainer | None = None
    _n_retries = 0

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: str | os.PathLike[str] | None = None,
        model_str: str | None = None,
    ) -> None:
        self.best_iteration = -1
        self.best_score: dict[str, dict[str, float]] = {}
        if train_set is not None:
            self._begin(deepcopy(params or {}), train_set, None)
            return
        if model_file is not None:
            with as_lightgbm_errors():
                self._model = read_file(model_file, derives=False)
            text = Path(model_file).read_text(encoding="utf-8-sig")
        elif model_str is not None:
            self.model_from_string(text := model_str)
        else:
            raise TypeError("A Booster needs a train_set, a model_file or a model_str.")
        if params:
            log_warning("A Booster that is read has the parameters of its file, and no others.")
        self.params = _listed_params(text)

    @classmethod
    def _continuing(cls, params: dict[str, Any], data: Dataset, start: FittedModel | None) -> Self:
        booster = object.__new__(cls)
        booster.best_score = {}
        booster._begin(params, data, start)
        return booster

    def _begin(self, params: dict[str, Any], data: Dataset, start: FittedModel | None) -> None:
        check_dataset(data, "train_set")._construct()
        self.params = merged(data.get_params(), params)
        parameters = Parameters.read(self.params)
        parameters.report(self.params)
        self._trainer = Trainer(parameters, data, start)
        data.params = merged(data.params or {}, of_bins(params))  # it stays binned so
        self.train_set, self._names = data, data._names
        self.valid_sets: list[Dataset] = []
        self.name_valid_sets: list[str] = []

    def _whole(self) -> FittedModel:
        if self._model is None:
            model = self._training().run.grown.model()
            settings = model.settings.replace(n_estimators=max(model.trees.n_iterations, 1))
            self._model = replace(model, settings=settings)
        return self._model

    def _training(self) -> Trainer:
        if self._trainer is None:
            raise LightGBMError(
                "This Booster has no training data. Pass keep_training_booster=True to train, or "
                "continue it as init_model."
            )
        return self._trainer

    def _restart(self, parameters: Parameters, data: Dataset, model: FittedModel) -> None:
        self._trainer = Trainer(parameters, data, model if model.trees.n_iterations else None)
        self.train_set, self._model = data, None

    def _replace_model(self, model: FittedModel) -> Self:
        if self._trainer is None:
            self._model = model
        else:
            self._restart(self._trainer.parameters, self.train_set, model)
        return self

    def current_iteration(self) -> int:
        """Return the number of iterations."""
        if self._trainer is None:
            return super().current_iteration()
        return self._trainer.run.grown.n_iterations

    def update(self, train_set: Dataset | None = None, fobj: Objective | None = None) -> bool:
        """Add an iteration, and return whether it found no split.

        `fobj(raw_scores, train_set)` returns the gradients and the Hessians, weights included.
        """
        trainer = self._training()
        data = trainer.data if train_set is None else check_dataset(train_set, "train_set")
        if data is not trainer.data or data.version != trainer.version:
            self._restart(trainer.parameters, data._construct(), self._whole())
        if fobj is not None and trainer.parameters.objective != CUSTOM:
            self.reset_parameter({"objective": "none", "metric": trainer.parameters.metrics})
        elif fobj is None and trainer.parameters.objective == CUSTOM:
            raise LightGBMError("This Booster has no objective of its own, so update needs fobj.")
        self._model = None
        return not self._training().advance(fobj)

    def rollback_one_iter(self) -> Self:
        """Remove the last iteration."""
        model = self._whole().first(max(self.current_iteration() - 1, 0))
        if self._trainer is None:
            return self._replace_model(model)
        self._n_retries += 1
        self._restart(Parameters.read(self.params, self._n_retries), self.train_set, model)
        return self

    def reset_parameter(self, params: dict[str, Any]) -> Self:
        """Change parameters for the iterations to come."""
        changed = merged(self.params, params)
        if self._trainer is not None:
            new = Parameters.read(changed, self._n_retries)
            if not self._trainer.retune(new):
                self._restart(new, self.train_set, self._whole())
        self.params = changed
        return self

    def set_leaf_output(self, tree_id: int, leaf_id: int, value: float) -> Self:
        """Replace a leaf's value."""
        model = self._whole()
        values = self._leaf_values(trees := model.trees.without_intercept(), tree_id)
        values[leaf_id] = value
        return self._replace_model(replace(model, trees=trees.with_leaf_values({tree_id: values})))

    def add_valid(self, data: Dataset, name: str) -> Self:
        """Add a set of rows for `eval_valid`."""
        self._training()
        self.valid_sets.append(check_dataset(data, "data")._construct())
        self.name_valid_sets.append(name)
        return self

    def set_train_data_name(self, name: str) -> Self:
        """Name the training rows in results."""
        self._train_data_name = name
        return self

    def _evaluate(self, data: Dataset, name: str, feval: Any) -> list[EvalResult]:
        functions = [function for function in as_list(feval) if function is not None]
        return [EvalResult(name, *own) for own in self._training().evaluate(data, functions)]

    def eval(self, data: Dataset, name: str, feval: Any = None) -> list[EvalResult]:
        """Measure some rows. New ones become a validation set.

        `feval(predictions, data)` returns a name, a value and whether higher is better, or a list
        of those. It may be a list of such functions.
        """
        if data is not self._training().data and data not in self.valid_sets:
            self.add_valid(data, name)
        return self._evaluate(data, name, feval)

    def eval_train(self, feval: Any = None) -> list[EvalResult]:
        """Measure the training rows."""
        return self._evaluate(self._training().data, self._train_data_name, feval)

    def eval_valid(self, feval: Any = None) -> list[EvalResult]:
        """Measure every validation set."""
        sets = zip(self.valid_sets, self.name_valid_sets, strict=True) if self._trainer else ()
        return [result for own in sets for result in self._evaluate(*own, feval)]

    def free_dataset(self) -> Self:
        """Let go of the Datasets and of all that training needs."""
        self._whole()
        for name in _OF_TRAINING:
            vars(self).pop(name, None)
        return self

    def refit(
        self,
        data: Any,
        label: Any,
        decay_rate: float = 0.9,
        reference: Dataset | None = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        dataset_params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Self:
        """Return a Booster with the same splits, whose leaves have moved towards these rows.

        Each leaf keeps the share `decay_rate` of its value.
        """
        if validate_features:
            self._check_names(data)
        model = self._whole()
        loss = {
            "objective": model.lightgbm_objective,
            "num_class": model.trees.n_outputs,
            "metric": "none",
        }
        parameters = Parameters.read(merged(self.params, (dataset_params or {}) | loss))
        if parameters.objective == CUSTOM or self._is_raw:
            raise LightGBMError("A model with a callable objective cannot be refitted.")
        rows = Dataset(data, label, None, weight, group, init_score)._construct()
        with as_lightgbm_errors():
            settings, problem, _ = read_problem(rows, parameters, model)
            trees = refit_leaves(model.trees_for(problem.schema), problem, settings, decay_rate)
        twin = deepcopy(self)
        twin.best_iteration, twin.best_score = -1, {}
        return twin._replace_model(replace(model, schema=problem.schema, trees=trees))

    @as_lightgbm_errors()
    def model_from_string(self, model_str: str) -> Self:
        """Replace the model by the text of a model.txt."""
        text = io.StringIO(model_str.removeprefix("\ufeff"), newline=None).read()
        model = read_text(text, derives=False)
        self._model, self._names, self._is_raw = model, None, False
        return self.free_dataset()

    def __copy__(self) -> Self:
        return deepcopy(self)

    def __getstate__(self) -> dict[str, Any]:
        kept = {k: own for k, own in vars(self).items() if k not in _OF_TRAINING + _WORKED_OUT}
        return kept | {"estimator": estimator_of(self._whole())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A state without an estimator is that of LightGBM's own Booster, which has its text."""
        state = {"params": {}, "best_score": {}} | state
        if "estimator" in state:
            self._model = state.pop("estimator")._fitted()
            vars(self).update(state)
        else:
            self.model_from_string(state.get("_handle") or state["handle"])
            vars(self).update({k: state[k] for k in ("params", "best_iteration", "best_score")})


def starting_point(init_model: Any) -> FittedModel | None:
    if init_model is None:
        return None
    if isinstance(init_model, str | os.PathLike):
        return Booster(model_file=init_model)._whole()
    if isinstance(init_model, Booster):
        return init_model._whole()
    if not hasattr(init_model, "dump_model"):
        raise TypeError(f"init_model must be a Booster or a path, not {type(init_model).__name__}.")
    return Booster(model_str=init_model.model_to_string(-1))._whole()  # LightGBM's own
