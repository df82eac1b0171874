"""What every fitted estimator can do, however it got its trees: score, explain and be saved."""

import os
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from sklearn_silvic._estimators.stored import StoredEstimator
from sklearn_silvic._formats.files import write_atomically
from sklearn_silvic._formats.lightgbm.columns import exported_features, exported_levels
from sklearn_silvic._formats.lightgbm.export import model_text
from sklearn_silvic._formats.pickles import to_state
from sklearn_silvic._model import outputs
from sklearn_silvic._model.explanation import explanation
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.tree_table import COLUMNS, TreeTable
from sklearn_silvic._settings.parameters import SharedParameters
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats

_ATTRIBUTES = """\
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of shape (n_features_in_,)
    The names of those columns. Present only if X had column names that are all strings.
is_categorical_ : ndarray of shape (n_features_in_,)
    True for each categorical feature. False for an ordered category, which is split like a number.
categories_ : dict
    The list of categories of each categorical or ordered column, in the order of their codes in
    the file that `save_model` writes. The keys are column labels, or positions if X had none.
feature_importances_ : ndarray of shape (n_features_in_,)
    Each feature's share of the total gain, or of all splits with `importance_type="split"`. The
    shares add up to 1, or are all zero if no tree has a split.
device_ : {"cpu", "metal", "cuda"}
    The device on which the last iteration ran.
n_iter_ : int
    The number of iterations that were run, including any that early stopping then discarded.
best_iteration_ : int
    The number of iterations that the model kept. Use it as `n_estimators` to refit on all rows.
best_score_ : float or None
    The entry of `validation_score_` at `best_iteration_`, so higher is better. None without a
    validation set.
history_ : dict
    Every recorded score, by set and by name, such as `history_["validation"]["log_loss"]`. Entry i
    of each array is the score after i iterations, from 0 on. Errors are positive and in their
    usual units. The sets are "validation", or your names for them, and "training".
validation_score_ : ndarray of shape (n_iter_ + 1,)
    The score that early stopping follows, before the first tree and after each iteration: the
    first of `scoring`, on the first validation set. Higher is better, so errors are negated. With
    `scoring="loss"`, a squared error or a deviance is also halved. Empty without a validation set.
train_score_ : ndarray of shape (n_iter_ + 1,)
    The same score as `validation_score_`, measured on the training rows. The loss is measured on
    all of them, and any other score on a random sample of about 10,000. By default it is empty
    without a validation set: pass `score_training=True` to record it then too."""


class FittedEstimator(StoredEstimator, SharedParameters):
    """Holds one fitted model as `_model`. Each method takes it from `_fitted` once."""

    _attribute_docs = _ATTRIBUTES

    def _attributes_with(self, model: FittedModel) -> dict[str, Any]:
        return self._attributes_after_fit(model.attributes() | {"_model": model})

    def _with(self, model: FittedModel) -> Self:
        """Return a copy that has this model."""
        twin = copy(self)
        twin.__dict__ = self._attributes_with(model)
        return twin

    def _fitted(self) -> FittedModel:
        attributes = self.__dict__
        if "_model" not in attributes:  # far quicker than scikit-learn's check
            check_is_fitted(self)
            return self._fitted()  # another thread has just fitted it
        model: FittedModel = attributes["_model"]
        # People assign to these two, to rename classes or columns.
        classes, names = attributes.get("classes_"), attributes.get("feature_names_in_")
        if classes is not model.classes or names is not model.schema.names:
            model = replace(model, classes=classes, schema=replace(model.schema, names=names))
            attributes["_model"] = model
        return model

    def _compute(self, output: outputs.Output, X: Any, **options: Any) -> NDArray[Any]:
        return output(self._fitted(), X, count_threads(self.n_jobs), **options)

    def _compute_stages(
        self, output: outputs.Output, X: Any, **options: Any
    ) -> Iterator[NDArray[Any]]:
        n_threads = count_threads(self.n_jobs)
        for stage in self._fitted().stages(X, n_threads, options.pop("init_score")):
            yield output(stage, X, n_threads, **options)

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Return the leaf that each row reaches in each tree.

        The shape is (n_samples, n_trees), and leaves are numbered from 0. With K outputs, tree
        `iteration * K + k` is output k's, unless each iteration is one tree with vector leaves.
        """
        return self._compute(outputs.leaves, X)

    def predict_contributions(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return exact SHAP values: each feature's part in each row's raw score.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        init_score : array-like, default=None
            Offsets, which are added to the last column.

        Returns
        -------
        contributions : ndarray of shape (n_samples, n_features + 1)
            The last column is the mean raw score of the training rows, and each row adds up to
            its raw score. With K outputs the shape is (n_samples, K, n_features + 1).
        """
        return self._compute(outputs.contributions, X, init_score=init_score)

    def predict_interactions(self, X: Any) -> Floats:
        """Return exact SHAP interaction values: each pair of features' part in each raw score.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.

        Returns
        -------
        interactions : ndarray of shape (n_samples, n_features, n_features)
            A symmetric matrix for each sample, with main effects on the diagonal. Its row i adds
            up to feature i's SHAP value. K outputs add a last axis of length K, as in shap.
        """
        return self._compute(outputs.interactions, X)

    def explain(self, X: Any, *, init_score: Any = None) -> Any:
        """Return SHAP values as a `shap.Explanation`, for shap's plots. Needs the shap package.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features, in memory. A Dask collection is refused.
        init_score : array-like, default=None
            Offsets, which are added to the base values.

        Returns
        -------
        explanation : shap.Explanation of shape (n_samples, n_features)
            Each feature's part in the raw score, with the names of the columns and the values to
            display. K outputs add a last axis of length K, which a classifier names by class.
        """
        return explanation(self._fitted(), X, count_threads(self.n_jobs), init_score)

    def truncate(self, n_iterations: int) -> Self:
        """Return a fitted copy that has only the first `n_iterations`."""
        model = self._fitted()
        check_scalar(
            n_iterations, "n_iterations", Integral, min_val=1, max_val=model.trees.n_iterations
        )
        return self._with(model.first(n_iterations))

    @property
    def history_(self) -> dict[str, dict[str, Floats]]:
        return self._fitted().history.by_set_and_score()

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        schema = self._fitted().schema
        return {schema.label(j): exported_levels(own) for j, own in schema.levels.items()}

    @property
    def feature_importances_(self) -> Floats:
        totals = self._fitted().importances(by_gain=self.importance_type == "gain")
        return totals / totals.sum() if totals.any() else totals

    def trees_to_dataframe(self) -> Any:
        """Return a pandas frame with a row for each node, and LightGBM's columns.

        A categorical split's threshold lists the levels that go left, joined by "||". That of an
        ordered category is the last level that does, and that of dates is a date. The first
        iteration's values include the intercept. A linear leaf shows its constant, without slopes.
        With vector leaves, each value is a list.
        """
        import pandas as pd

        table = TreeTable(self._fitted())
        rows = [row for index in range(table.n_trees) for row in table.nodes(index)]
        return pd.DataFrame(rows, columns=COLUMNS)

    def to_features(self, X: Any) -> Any:
        """Return the numerical matrix that the trees of `save_model`'s file read.

        Its first columns are those of X, with categories as their codes and dates as seconds. Any
        derived features follow, in the order of the file's `feature_names`. It holds float64, and
        is a sparse matrix of compressed rows if X is sparse or if the model reads words.
        """
        return exported_features(self._fitted(), X)

    def model_to_string(self) -> str:
        """Return the model in LightGBM's text format. Raise ValueError if that cannot hold it."""
        return model_text(self._fitted())

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Write `model_to_string()` to a file. If that fails, an existing file stays as it was."""
        write_atomically(path, self.model_to_string())

    def to_lightgbm(self) -> Any:
        """Return the model as a `lightgbm.Booster`. Needs the lightgbm package."""
        import lightgbm

        return lightgbm.Booster(model_str=self.model_to_string())

    def __getstate__(self) -> dict[str, Any]:
        twin = copy(self)  # which a refit in another thread can't change
        return to_state(
            twin._lasting_attributes(), twin._fitted() if "_model" in vars(twin) else None
        )

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags
