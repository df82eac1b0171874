"""SilvicClassifier."""

import math
from collections.abc import Iterator
from itertools import starmap
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import Interval, StrOptions

from sklearn_silvic import _core
from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._estimators.docs import with_shared_docs
from sklearn_silvic._fitting.losses import Differentiate, Loss, by_row
from sklearn_silvic._fitting.params import CONSTRAINTS
from sklearn_silvic._inputs.targets import MAX_OUTPUTS, read_labels, read_weights
from sklearn_silvic._types import Floats


@with_shared_docs
class SilvicClassifier(ClassifierMixin, BaseSilvic):  # type: ignore[misc]
    """Gradient boosted trees for classification.

    Parameters
    ----------
    objective : {"log_loss", "binary", "multiclass"} or callable, default="log_loss"
        The loss. All three names mean log loss; "binary" refuses more than two classes. A callable
        `(y, raw) -> (gradient, hessian)` gets positions in `classes_` and `decision_function`'s
        scores, and returns unweighted values in the shape of `raw`.
    class_weight : dict, "balanced" or None, default=None
        Factors on the weights of each class's rows. "balanced" gives all classes the same total.
    scale_pos_weight : float, default=1.0
        A further factor on the weights of `classes_[1]`, if there are two classes.
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels of the rows whose sample weight is positive.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_silvic import SilvicClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> SilvicClassifier(extra_trees=True).fit(X, y).predict_proba(X).shape
    (150, 3)
    """

    _task = "classifier"
    _parameter_constraints: ClassVar = {
        **CONSTRAINTS,
        "objective": [StrOptions({"log_loss", "binary", "multiclass"}), callable],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "scale_pos_weight": [Interval(Real, 0, None, closed="neither")],
    }

    objective: str | Differentiate
    class_weight: dict[Any, float] | str | None
    scale_pos_weight: float

    def __init__(
        self,
        *,
        objective: str | Differentiate = "log_loss",
        class_weight: dict[Any, float] | str | None = None,
        scale_pos_weight: float = 1.0,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        max_depth: int | None = None,
        min_child_samples: int = 20,
        min_child_weight: float | str = "auto",
        min_split_gain: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float | str = "auto",
        max_delta_step: float | str = "auto",
        extra_trees: bool = False,
        extra_seed: int = 6,
        path_smooth: float = 0.0,
        subsample: float = 1.0,
        subsample_freq: int = 1,
        colsample_bytree: float = 1.0,
        colsample_bynode: float = 1.0,
        max_bin: int = 255,
        min_data_in_bin: int = 3,
        subsample_for_bin: int = 200_000,
        categorical_features: Any = "from_dtype",
        cat_smooth: float | str = "auto",
        cat_l2: float | str = "auto",
        max_cat_threshold: int = 32,
        max_cat_to_onehot: int = 4,
        min_data_per_group: int | str = "auto",
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        gradient_bits: int | str = "auto",
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 50,
        tol: float = 1e-7,
        scoring: Any = "loss",
        warm_start: bool = False,
        importance_type: str = "gain",
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self._store_params(locals())

    def _read_targets(
        self, y: Any, n_rows: int, sample_weight: Floats | None, *, name: str, reset: bool
    ) -> Floats:
        labels, positions = read_labels(y, name, n_rows)
        present = np.bincount(positions, sample_weight) > 0
        if reset:
            found = np.concatenate([own for own in self._shards.share(labels[present]) if len(own)])
            self.classes_ = read_labels(found, name, len(found))[0]
        self._check_class_count()
        number_of = {label: k for k, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in labels[present].tolist() if label not in number_of]:
            raise ValueError(
                f"{name} has the label {unknown[0]!r}, which is not among the classes that the "
                "model is trained on."
            )
        return np.array([number_of.get(label, 0) for label in labels.tolist()], float)[positions]

    def _training_weights(self, y: Floats, sample_weight: Floats | None) -> Floats | None:
        if self.class_weight is None and self.scale_pos_weight == 1:
            return sample_weight
        numbers = y.astype(np.intp)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        weights = weights * self._class_factors(numbers, weights)[numbers]
        return read_weights(weights, "class_weight times sample weight", len(y), self._shards)

    def _check_class_count(self) -> None:
        n_classes = len(self.classes_)
        if n_classes < 2:
            raise ValueError(
                f"y has only one class, {self.classes_.tolist()[0]!r}, among the rows of "
                "positive weight. A classifier needs at least two."
            )
        if n_classes > MAX_OUTPUTS:
            raise ValueError(
                f"y has {n_classes:,} classes, and the limit is {MAX_OUTPUTS:,}. If it holds "
                "amounts, use SilvicRegressor."
            )
        if n_classes > 2 and self.objective == "binary":
            raise ValueError(f'objective="binary" needs two classes, but y has {n_classes}.')
        if n_classes > 2 and self.scale_pos_weight != 1:
            raise ValueError(
                f"scale_pos_weight needs two classes, but y has {n_classes}. Use class_weight."
            )

    def _class_factors(self, numbers: NDArray[np.intp], weights: Floats) -> Floats:
        n_classes = len(self.classes_)
        if isinstance(self.class_weight, str):
            # Exact sums, since NumPy's depend on the processor.
            totals = self._shards.exact_sums(
                weights[numbers == k].tolist() for k in range(n_classes)
            )
            share = math.fsum(totals) / n_classes
            factors = np.array([share / total if total else 0.0 for total in totals])
        else:
            given, labels = dict(self.class_weight or {}), self.classes_.tolist()
            # A key may name a class that this fold lacks, unless it looks like a misspelt one.
            left_out = [label for label in labels if label not in given]
            if left_out and given.keys() - set(labels):
                raise ValueError(f"The classes, {left_out}, are not in class_weight.")
            factors = np.array([given.get(label, 1) for label in labels], dtype=np.float64)
        factors[1] *= self.scale_pos_weight
        return factors

    def _decode_targets(self, y: Floats) -> NDArray[Any]:
        return self.classes_.take(y.astype(np.intp))

    def _describe_loss(self) -> Loss:
        n_classes = len(self.classes_)
        name = "binary_log_loss" if n_classes == 2 else "multiclass_log_loss"
        return Loss(name, n_classes, custom=self.objective if callable(self.objective) else None)

    def _labels(self, scores: Floats) -> NDArray[Any]:
        best = (scores[0] > 0).astype(np.intp) if len(scores) == 1 else scores.argmax(axis=0)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def _probabilities(self, scores: Floats, n_iterations: int = 0) -> Floats:
        return np.ascontiguousarray(self._linked(_one_row_a_class(scores), n_iterations).T)

    def _log_probabilities(self, scores: Floats, n_iterations: int = 0) -> Floats:
        link = self._model.link
        linear_part = _core.Link(_core.Curve.identity, link.scale, link.averages)
        scores = self._linked(_one_row_a_class(scores), n_iterations, linear_part)
        is_softmax = link.curve == _core.Curve.softmax
        return np.ascontiguousarray((log_softmax(scores, 0) if is_softmax else log_expit(scores)).T)

    def predict(self, X: Any, *, init_score: Any = None) -> NDArray[Any]:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        init_score : array-like, default=None
            Offsets to the raw scores, as in `fit`.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        return self._labels(self._raw_scores(X, init_score))

    def predict_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Predict each class's probability.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        init_score : array-like, default=None
            Offsets to the raw scores, as in `fit`.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return self._probabilities(self._raw_scores(X, init_score))

    def predict_log_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return the logarithm of `predict_proba`, which stays finite where that underflows."""
        return self._log_probabilities(self._raw_scores(X, init_score))

    def decision_function(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return the raw scores.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        init_score : array-like, default=None
            Offsets to the raw scores, as in `fit`.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, the log-odds of `classes_[1]`. Otherwise the inputs of the softmax.
        """
        return _decisions(self._raw_scores(X, init_score))

    def staged_predict(self, X: Any, *, init_score: Any = None) -> Iterator[NDArray[Any]]:
        """Yield the result of `predict` after each iteration."""
        for scores, _ in self._staged_raw_scores(X, init_score):
            yield self._labels(scores)

    def staged_predict_proba(self, X: Any, *, init_score: Any = None) -> Iterator[Floats]:
        """Yield the result of `predict_proba` after each iteration."""
        yield from starmap(self._probabilities, self._staged_raw_scores(X, init_score))

    def staged_predict_log_proba(self, X: Any, *, init_score: Any = None) -> Iterator[Floats]:
        """Yield the result of `predict_log_proba` after each iteration."""
        yield from starmap(self._log_probabilities, self._staged_raw_scores(X, init_score))

    def staged_decision_function(self, X: Any, *, init_score: Any = None) -> Iterator[Floats]:
        """Yield the result of `decision_function` after each iteration."""
        for scores, _ in self._staged_raw_scores(X, init_score):
            yield _decisions(scores)


def _one_row_a_class(scores: Floats) -> Floats:
    """Give a binary model the log-odds of both classes, so that neither tail loses precision."""
    return np.concatenate([-scores, scores]) if len(scores) == 1 else scores


def _decisions(scores: Floats) -> Floats:
    if len(scores) == 2:  # LightGBM can fit two classes with a score for each
        scores = scores[1:] - scores[:1]
    return by_row(scores)
