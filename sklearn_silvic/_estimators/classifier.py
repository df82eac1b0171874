"""SilvicClassifier."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from sklearn_silvic._estimators.base import BaseSilvic, given_offsets
from sklearn_silvic._inputs.targets import labels_for_metrics
from sklearn_silvic._model import outputs
from sklearn_silvic._settings.declaration import with_parameters
from sklearn_silvic._settings.other_names import explaining_other_names
from sklearn_silvic._settings.parameters import ClassifierParameters
from sklearn_silvic._types import Floats


@with_parameters
class SilvicClassifier(ClassifierMixin, ClassifierParameters, BaseSilvic):  # type: ignore[misc]
    """Gradient boosted trees for classification.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels of the rows whose sample weight is positive. If y has a column for each
        label, the positions of those columns.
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

    @explaining_other_names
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
            Labels from `classes_`. If y had a column for each label, then such columns of 0 and 1.
        """
        return self._compute(outputs.labels, X, init_score=init_score)

    @explaining_other_names
    def predict_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Predict each class's probability, with a column for each of `classes_`."""
        return self._compute(outputs.probabilities, X, init_score=init_score)

    def predict_log_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return the logarithm of `predict_proba`, which stays finite where that underflows."""
        return self._compute(outputs.log_probabilities, X, init_score=init_score)

    def decision_function(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return the raw scores.

        With two classes they are the log-odds of `classes_[1]`, of shape (n_samples,). Otherwise
        they are the inputs of the softmax, of shape (n_samples, n_classes). If y had a column for
        each label, they are each label's log-odds.
        """
        return self._compute(outputs.decisions, X, init_score=init_score)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, init_score: Any = None) -> float:
        """Return the accuracy: the weighted share of the rows whose class is predicted rightly.

        A model that was fitted with `init_score` needs it here too.
        """
        predicted = self.predict(X, **given_offsets(init_score))
        return float(accuracy_score(labels_for_metrics(y), predicted, sample_weight=sample_weight))

    def staged_predict(self, X: Any, *, init_score: Any = None) -> Iterator[NDArray[Any]]:
        """Yield the result of `predict` after each iteration."""
        return self._compute_stages(outputs.labels, X, init_score=init_score)

    def staged_predict_proba(self, X: Any, *, init_score: Any = None) -> Iterator[Floats]:
        """Yield the result of `predict_proba` after each iteration."""
        return self._compute_stages(outputs.probabilities, X, init_score=init_score)

    def staged_predict_log_proba(self, X: Any, *, init_score: Any = None) -> Iterator[Floats]:
        """Yield the result of `predict_log_proba` after each iteration."""
        return self._compute_stages(outputs.log_probabilities, X, init_score=init_score)

    def staged_decision_function(self, X: Any, *, init_score: Any = None) -> Iterator[Floats]:
        """Yield the result of `decision_function` after each iteration."""
        return self._compute_stages(outputs.decisions, X, init_score=init_score)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.class_weight is None and self.scale_pos_weight == 1
        return tags
