"""What LightGBM's Booster does with its trees: predict, describe and save."""

import os
import re
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from sklearn_silvic import _core
from sklearn_silvic._estimators.loading import estimator_of
from sklearn_silvic._formats.files import write_atomically
from sklearn_silvic._formats.lightgbm.columns import category_lists
from sklearn_silvic._formats.lightgbm.dump import dump_text
from sklearn_silvic._formats.lightgbm.export import model_text
from sklearn_silvic._inputs.columns import is_number
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.scores import RunningScores, by_row
from sklearn_silvic._settings.aliases import MAIN_NAMES
from sklearn_silvic._threads import count_threads
from sklearn_silvic.lightgbm._parameters import main_values, n_jobs_of, warn_of_unknown
from sklearn_silvic.lightgbm._reporting import LightGBMError, as_lightgbm_errors, refuse
from sklearn_silvic.lightgbm._tables import labels_of, plain_name, read_like

# Other spellings of `predict`'s own arguments.
_CHANGES_RESULT = re.compile("raw_?score|leaf_index|contrib$|iteration_predict")
_BLOCK_VALUES = 2**20  # that are dense at once
_LISTED_WORDS = ("boosting", "data_sample_strategy", "metric")


def _by_gain(importance_type: str) -> bool:
    if importance_type not in ("split", "gain"):
        raise ValueError(f'importance_type must be "split" or "gain", not {importance_type!r}.')
    return importance_type == "gain"


def _listed(params: dict[str, Any]) -> dict[str, str]:
    """Return those that are plain numbers or words, as model.txt lists them."""
    listed = {}
    for name, value in sorted(main_values(params).items()):
        items = value if isinstance(value, list) else [value]
        if name in MAIN_NAMES and items and all(map(is_number, items)):
            listed[name] = ",".join(repr(float(own)).removesuffix(".0") for own in items)
        elif name == "interaction_constraints" and items:
            listed[name] = ",".join(f"[{','.join(map(str, group))}]" for group in items)
        elif name in _LISTED_WORDS and all(str(own).isidentifier() for own in items):
            listed[name] = ",".join(items)
    return listed


class ModelMethods:
    # Models that were stored before an attribute existed have its value here.
    best_iteration = -1
    params: dict[str, Any]
    # True only in pickles of 0.2.0, where a classifier with a callable objective had a link.
    _is_raw = False
    _names: list[str] | None = None  # given in place of the table's own
    # Both are worked out from the model, and keep it so as to notice a new one.
    _part: tuple[FittedModel, range, FittedModel] | None = None
    _converted: tuple[FittedModel, Any] | None = None

    def _whole(self) -> FittedModel:
        raise NotImplementedError

    def _cut(self, n_iterations: int | None, start: int = 0) -> FittedModel:
        """None means up to the best iteration, and 0 or less means all."""
        model = self._whole()
        n = self.best_iteration if n_iterations is None else n_iterations
        kept = range(model.trees.n_iterations)[max(start, 0) :][: n if n > 0 else None]
        if len(kept) == model.trees.n_iterations:
            return model
        if (part := self._part) is None or part[:2] != (model, kept):
            trees = model.trees.picked([(i, 1) for i in kept])
            trees = trees if start > 0 else model.trees.first(len(kept))
            part = self._part = model, kept, replace(model, trees=trees)
        return part[2]

    def _named(self, n_iterations: int | None, start: int = 0) -> FittedModel:
        model = self._cut(n_iterations, start)
        if self._names is None:
            return model
        return replace(model, schema=replace(model.schema, names=np.array(self._names, object)))

    @property
    def estimator(self) -> Any:
        model = self._whole()
        if (converted := self._converted) is None or converted[0] is not model:
            converted = self._converted = model, estimator_of(model)
        return converted[1]

    @property
    def pandas_categorical(self) -> list[list[Any]] | None:
        return category_lists(self._whole().schema) or None

    def _check_names(self, data: Any) -> None:
        names = list(map(plain_name, labels_of(data) or self.feature_name()))
        if names != self.feature_name():
            raise LightGBMError(f"The data has the columns {names}, not {self.feature_name()}.")

    def predict(
        self,
        data: Any,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        data_has_header: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Return predictions, raw scores, leaves or SHAP values, in LightGBM's shapes."""
        if hasattr(data, "construct"):
            raise TypeError("predict takes the table itself, not a Dataset.")
        refuse([name for name, value in kwargs.items() if value and _CHANGES_RESULT.search(name)])
        warn_of_unknown(kwargs)
        if validate_features:
            self._check_names(data)
        is_all = num_iteration is None and start_iteration > 0
        model = self._cut(0 if is_all else num_iteration, start_iteration)
        trees = model.trees
        n_threads = count_threads(n_jobs_of(kwargs) or n_jobs_of(self.params))
        with as_lightgbm_errors():
            table = read_like(data, model.schema)
        rows = np.arange(table.n_rows, dtype=np.uint32)
        if pred_leaf:
            return model.predictor.find_leaves(table, rows, n_threads)
        if pred_contrib:
            return _contributions(model, table, data, n_threads)
        scores = RunningScores(
            trees, table, rows, n_threads, model.with_column_offsets(None, table, rows)
        )
        scores.add(model.predictor)
        if not (raw_score or self._is_raw):
            trees.link.apply(scores.values, max(trees.n_iterations, 1), n_threads)
        return by_row(scores.values)

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """Return the text of model.txt."""
        model = self._named(num_iteration, start_iteration)
        return model_text(model, _listed(self.params), by_gain=_by_gain(importance_type))

    def save_model(
        self,
        filename: str | os.PathLike[str],
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Self:
        """Write model.txt, which LightGBM reads too."""
        text = self.model_to_string(num_iteration, start_iteration, importance_type)
        write_atomically(filename, text)
        return self

    def dump_model(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
        object_hook: Any = None,
    ) -> dict[str, Any]:
        """Return the model as nested dicts. `object_hook` replaces each, from the inside out."""
        totals = self._cut(num_iteration, start_iteration).trees.importances(
            _by_gain(importance_type)
        )
        dumped = dump_text(self.model_to_string(num_iteration, start_iteration), totals.tolist())
        return dumped if object_hook is None else _hooked(dumped, object_hook)

    def trees_to_dataframe(self) -> Any:
        """Return a pandas frame with a row for each node."""
        return estimator_of(self._named(None)).trees_to_dataframe()

    def feature_importance(
        self, importance_type: str = "split", iteration: int | None = None
    ) -> Any:
        """Return each feature's number of splits, or with "gain" their total gain."""
        totals = self._cut(iteration).trees.importances(by_gain := _by_gain(importance_type))
        return totals if by_gain else totals.astype(np.int32)

    def feature_name(self) -> list[str]:
        """Return the columns' names, with underscores for spaces."""
        schema = self._whole().schema
        return list(map(plain_name, self._names or schema.labels or schema.titles()))

    def num_feature(self) -> int:
        """Return the number of columns."""
        return self._whole().schema.n_columns

    def current_iteration(self) -> int:
        """Return the number of iterations."""
        return self._whole().trees.n_iterations

    def num_model_per_iteration(self) -> int:
        """Return the number of trees in an iteration."""
        return self._whole().trees.n_outputs

    def num_trees(self) -> int:
        """Return the number of trees."""
        return self.current_iteration() * self.num_model_per_iteration()

    def _leaf_values(self, trees: _core.Ensemble, index: int) -> list[float]:
        if not 0 <= index < self.num_trees():
            raise LightGBMError(f"There is no tree {index}.")
        return [leaf.value for leaf in trees.tree(index).leaves]

    def get_leaf_output(self, tree_id: int, leaf_id: int) -> float:
        """Return a leaf's value. Those of the first iteration include the intercept."""
        return self._leaf_values(self._whole().trees.without_intercept(), tree_id)[leaf_id]

    def upper_bound(self) -> float:
        """Return the sum of each tree's highest leaf."""
        trees = self._whole().trees.without_intercept()
        return sum(max(self._leaf_values(trees, index)) for index in range(self.num_trees()))

    def lower_bound(self) -> float:
        """Return the sum of each tree's lowest leaf."""
        trees = self._whole().trees.without_intercept()
        return sum(min(self._leaf_values(trees, index)) for index in range(self.num_trees()))


def _contributions(model: FittedModel, table: _core.Table, data: Any, n_threads: int) -> Any:
    """Sparse data gets a sparse matrix, or a list with one for each class."""
    trees = model.trees
    width = trees.n_outputs * (trees.n_features + 1)
    if not sparse.issparse(data):
        return model.contributions(table, n_threads, None).reshape(table.n_rows, width)
    n_blocks = table.n_rows * width // _BLOCK_VALUES + 1
    blocks = [
        list(map(_sparse_rows, trees.contributions(table, rows, n_threads).transpose(1, 0, 2)))
        for rows in np.array_split(np.arange(table.n_rows, dtype=np.uint32), n_blocks)
    ]
    form = "csc" if data.format == "csc" else "csr"
    by_class = [sparse.vstack(own, form) for own in zip(*blocks, strict=True)]
    return by_class if len(by_class) > 1 else by_class[0]


def _sparse_rows(values: Any) -> Any:
    """Several times quicker than SciPy's own conversion."""
    places = np.flatnonzero(values != 0)
    return sparse.csr_matrix(
        (values.flat[places], np.divmod(places, values.shape[1])), values.shape
    )


def _hooked(value: Any, hook: Any) -> Any:
    if isinstance(value, dict):
        return hook({key: _hooked(own, hook) for key, own in value.items()})
    return [_hooked(own, hook) for own in value] if isinstance(value, list) else value
