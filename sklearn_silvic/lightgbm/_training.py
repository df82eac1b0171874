"""A Booster's fit: its Datasets as a `Problem`, and the `Training` that grows its trees."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.bins import Bins
from sklearn_silvic._fitting.metrics import scoring_objective
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.targets import read_amounts, read_matrix, read_relevance, read_weights
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.scores import by_row
from sklearn_silvic._settings.losses import CUSTOM, LOSSES, Loss
from sklearn_silvic._settings.scorings import TRAINING
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats
from sklearn_silvic.lightgbm._dataset import Dataset
from sklearn_silvic.lightgbm._metrics import NAMES, Measurer
from sklearn_silvic.lightgbm._parameters import MULTICLASS, Parameters
from sklearn_silvic.lightgbm._reporting import LightGBMError, as_lightgbm_errors

Objective = Callable[[Floats, Dataset], tuple[Any, Any]]


def _labels(data: Dataset, parameters: Parameters) -> Floats:
    y: Floats | None = data._fields["label"]
    if y is None and parameters.objective != CUSTOM:
        raise ValueError("The Dataset has no label.")
    y, n = np.zeros(data.num_data()) if y is None else y, parameters.n_outputs
    if parameters.objective in MULTICLASS and not np.isin(y, np.arange(n)).all():
        raise ValueError(f"With num_class={n}, each label must be a class from 0 to {n - 1}.")
    return y


def _offsets(data: Dataset, n_outputs: int) -> Floats | None:
    given = data._fields["init_score"]
    return None if given is None else read_matrix(given, "init_score", data.num_data(), n_outputs)


def _class_factors(y: Floats, settings: Settings) -> Any:
    """`is_unbalance` raises the weights of the class with fewer rows."""
    counts = np.bincount(y.astype(np.intp), minlength=2)
    is_unbalanced = settings.class_weight == "balanced" and counts.all()
    return (counts.max() / counts if is_unbalanced else 1) * np.array(
        [1, settings.scale_pos_weight]
    )


def _training_rows(data: Dataset, parameters: Parameters) -> Sample:
    y, n, loss = _labels(data, parameters), data.num_data(), parameters.loss
    given = weights = read_weights(data._fields["weight"], "weight", n)
    queries = None
    match parameters.objective:
        case "custom":  # the function applies the weights
            y, given, weights = np.zeros((n, parameters.n_outputs)), None, None
        case "binary":
            y = (y > 0).astype(float)
            if ((factors := _class_factors(y, parameters.settings)) != 1).any():
                weights = factors[y.astype(np.intp)] * (1 if given is None else given)
        case "multiclassova":
            y = (y[:, None] == np.arange(parameters.n_outputs)).astype(float)
        case "lambdarank":
            if (sizes := data._fields["group"]) is None:
                raise ValueError("Ranking needs group, the sizes of the queries.")
            y = read_relevance(y, "label", n, weights, loss)
            queries = np.repeat(np.arange(len(sizes)), sizes)
        case _:
            y = read_amounts(y, "label", n, weights, loss)
    fields = {"offsets": _offsets(data, parameters.n_outputs), "queries": queries}
    X = data._constructed().data
    sample = Sample.of_weighted_rows(X, y, weights=weights, sample_weight=given, **fields)
    return replace(sample, rows=data._rows[sample.rows])


def _intercept(problem: Problem, parameters: Parameters) -> Floats:
    """LightGBM's knows nothing of `is_unbalance` and `scale_pos_weight`."""
    sample, objective = problem.training, parameters.objective
    is_wanted = parameters.given.get("boost_from_average", True)
    if objective in (CUSTOM, "lambdarank") or sample.offsets is not None or not is_wanted:
        return np.zeros(parameters.n_outputs)
    if objective == "fair":
        problem = replace(problem, loss=Loss(LOSSES["squared_error"]))
    scored = scoring_objective(sample, problem, count_threads(parameters.settings.n_jobs))
    return scored.best_constant(1, np.zeros((parameters.n_outputs, len(sample.rows)))).intercept


def _with_bags(parameters: Parameters, y: Floats, settings: Settings) -> Settings:
    given = parameters.given
    shares = tuple(given.get(f"{kind}_bagging_fraction", 1) for kind in ("neg", "pos"))
    if parameters.objective != "binary" or given.get("bagging_freq", 0) <= 0 or min(shares) == 1:
        return settings
    positive = np.count_nonzero(y) / len(y)
    mean = shares[0] * (1 - positive) + shares[1] * positive
    return settings.replace(subsample=mean, subsample_by_class=shares)


def _continued(start: FittedModel, problem: Problem, parameters: Parameters) -> FittedModel:
    """As in LightGBM, the earlier trees' raw scores count, whatever loss they came from."""
    trees, is_forest = start.trees, parameters.settings.boosting_type == "rf"
    if trees.n_outputs != parameters.n_outputs:
        raise ValueError(
            f"init_model has {trees.n_outputs} trees an iteration, and the classes of this fit "
            f"need {parameters.n_outputs}."
        )
    if trees.link.averages != is_forest:
        raise ValueError('Only boosting="rf" continues a random forest, and it continues no other.')
    link = _core.Link(problem.loss.kind.curve, 1, is_forest)
    relinked = _core.Ensemble(trees.n_features, link, trees.intercept.tolist()).extended([trees])
    return replace(start, trees=relinked)


def read_problem(
    data: Dataset, parameters: Parameters, start: FittedModel | None
) -> tuple[Settings, Problem, Bins]:
    """The bins are those of the Dataset's whole source."""
    categorical = data._categorical(parameters.given)
    settings = parameters.settings.replace(categorical_features=categorical)
    sample = _training_rows(data, parameters)
    bins = data._constructed().bins(settings, start.schema if start else None)
    classes = np.arange(max(parameters.n_outputs, 2)) if settings.task == "classifier" else None
    problem = replace(bins.problem, classes=classes, loss=parameters.loss, training=sample)
    return _with_bags(parameters, sample.y, settings), problem, bins


class Trainer:
    """`start` is the model to continue."""

    @as_lightgbm_errors()
    def __init__(self, parameters: Parameters, data: Dataset, start: FittedModel | None) -> None:
        self.parameters, self.data, self.version = parameters, data, data.version
        settings, problem, self._bins = read_problem(data, parameters, start)
        sample, self._n_threads = problem.training, count_threads(settings.n_jobs)
        if sample.offsets is not None and settings.boosting_type == "rf":
            raise ValueError('boosting="rf" cannot be combined with init_score.')
        bins = self._bins
        if not np.array_equal(sample.rows, bins.problem.training.rows):
            bins = bins.subset(sample, data._binned(bins, sample, self._n_threads))
        # The custom objective and its Dataset. Holding `self` instead would delay freeing memory.
        self._call: dict[str, Any] = {"data": data}
        if parameters.objective == CUSTOM:
            problem = replace(problem, loss=replace(problem.loss, custom=_caller(self._call)))
        self._problem = replace(problem, intercept=_intercept(problem, parameters))
        self._settings = settings
        if start is not None:
            start = _continued(start, problem, parameters)
            settings = settings.replace(
                n_estimators=settings.n_estimators + start.trees.n_iterations
            )
        self.run = Training(settings, self._problem, start, bins=bins)
        self.run.start()
        self._link = self.run.grown.unshrunk().link
        # By each Dataset and its version: its name on the scoreboard, and its metrics.
        self._watched: dict[tuple[Dataset, int], str] = {}
        self._measurers: dict[tuple[Dataset, int], Measurer] = {}
        if len(sample.rows) == data.num_data():
            self._watched[data, data.version] = TRAINING

    @as_lightgbm_errors()
    def retune(self, parameters: Parameters) -> bool:
        """Return False if these parameters need another Trainer."""
        old, new = self.parameters, parameters
        fixed = ("boosting", "is_unbalance", "scale_pos_weight", "categorical_feature", "num_class")
        if old.loss != new.loss or any(old.given.get(key) != new.given.get(key) for key in fixed):
            return False
        settings = new.settings.replace(categorical_features=self._settings.categorical_features)
        if not self.data._constructed().bins_alike(self._settings, settings):
            return False
        self.run.retune(_with_bags(new, self._problem.training.y, settings))
        self.parameters, self._measurers = new, {}
        return True

    def advance(self, objective: Objective | None) -> bool:
        """Return whether any of the new trees has a split."""
        self._call["objective"] = objective
        return bool(self.run.advance().importances(by_gain=False).any())

    @as_lightgbm_errors()
    def _watch(self, data: Dataset, name: str) -> None:
        n = data.num_data()
        X, ids = data._constructed().data, np.arange(n, dtype=np.uint32)
        rows = Sample(
            X, data._rows, ids, np.empty(n), offsets=_offsets(data, self.parameters.n_outputs)
        )
        table = data._constructed().table(self._problem.schema)
        binned = data._binned(self._bins, rows, self._n_threads)
        self.run.scoreboard.watch(name, (rows, table), binned, self.run.grown.model().trees)

    @as_lightgbm_errors()
    def _measurer(self, data: Dataset) -> Measurer:
        y, fields = _labels(data, self.parameters), data._fields
        weights = read_weights(fields["weight"], "weight", len(y))
        return Measurer(y, weights, fields["group"], self.parameters.given, self._n_threads)

    def evaluate(self, data: Dataset, functions: list[Any]) -> Iterator[tuple[str, float, bool]]:
        key = data, data.version
        if key not in self._watched:
            self._watch(data, name := str(len(self._watched)))
            self._watched[key] = name
        if key not in self._measurers:
            self._measurers[key] = self._measurer(data)
        raw, link = self.run.scoreboard.raw(self._watched[key]), self._link

        @cache
        def predict() -> Floats:
            link.apply(values := raw.copy(), max(self.run.grown.n_iterations, 1), self._n_threads)
            return values

        for metric in self.parameters.metrics:
            if metric in NAMES:
                yield from self._measurers[key].measure(metric, raw, link, predict)
        for function in functions:
            found = function(by_row(predict()).copy(), data)
            yield from found if isinstance(found, list) else [found]


def _caller(call: dict[str, Any]) -> Callable[[Floats, Floats], tuple[Any, Any]]:
    def differentiate(_: Floats, raw: Floats) -> tuple[Any, Any]:
        gradients, hessians = map(np.asarray, call["objective"](raw, call["data"]))
        if not gradients.size == hessians.size == raw.size:
            raise LightGBMError(
                f"The objective returned {gradients.size} gradients and {hessians.size} Hessians "
                f"for raw scores of the shape {raw.shape}."
            )
        # A flat array has one class after another.
        gradients, hessians = (own.reshape(raw.shape, order="F") for own in (gradients, hessians))
        return gradients, np.maximum(hessians, 0)

    return differentiate
