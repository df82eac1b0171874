"""scikit-learn's callback objects, which it has from version 1.9 on."""

from collections.abc import Callable
from copy import copy
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from sklearn_silvic._compat import SKLEARN
from sklearn_silvic._fitting.boosting import Listener, Run
from sklearn_silvic._inputs.sample import metadata_of
from sklearn_silvic._model.fitted_model import FittedModel

if SKLEARN >= (1, 9):
    from sklearn.callback import CallbackSupportMixin as CallbackSupport
    from sklearn.callback import with_callbacks
else:

    class CallbackSupport:  # type: ignore[no-redef]
        pass


__all__ = ["CallbackSupport", "fit_with_hooks"]


def _has_callbacks(estimator: Any) -> bool:
    """scikit-learn has no public way to list them, so see whether clearing them changes a copy."""
    if SKLEARN < (1, 9):
        return False
    cleared = vars(copy(estimator).set_callbacks())
    return any(cleared.get(name) is not value for name, value in vars(estimator).copy().items())


def fit_with_hooks(estimator: Any, fit: Callable[[list[Listener]], FittedModel]) -> FittedModel:
    """Call `fit` with a listener for any callbacks, and tear them down however it ends."""
    if not _has_callbacks(estimator):
        return fit([])
    model: FittedModel = with_callbacks(lambda _: fit([_Hooks(estimator)]))(estimator)
    return model


class _Hooks(Listener):
    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def start(self, run: Run) -> None:
        # scikit-learn calls these functions only for a hook that asks for their result.
        common = {
            "estimator": self._estimator,
            "X": lambda: run.training_rows.X,
            "y": lambda: run.training_rows.y,
            "reconstruction_attributes": lambda: self._attributes(run.checkpoint()),
        }
        self._at_begin, self._at_end = (common | {"metadata": own} for own in self._metadata(run))
        n_left = self._estimator.n_estimators - run.grown.n_iterations
        self._fit_task = self._estimator._init_callback_context(max_subtasks=n_left)
        self._fit_task.call_on_fit_task_begin(**self._at_begin)

    def _attributes(self, model: FittedModel) -> dict[str, Any]:
        """scikit-learn assigns these to a copy. Replacing all drops those of an earlier fit."""
        return {"__dict__": self._estimator._attributes_with(model)}

    def _metadata(self, run: Run) -> tuple[Any, Any]:
        """Return the metadata for the start of a task and for its end."""
        metadata = metadata_of(run.training_rows)
        if SKLEARN < (1, 10) or not get_config()["enable_metadata_routing"]:
            return metadata, metadata
        if (rows := run.validation_rows) is not None:
            arrays = {"X": rows.X, "y": rows.y} | metadata_of(rows)
            metadata |= {f"{name}_val": array for name, array in arrays.items()}
        routed = process_routing(self._estimator, "fit", **metadata)["callback"]
        return routed["on_fit_task_begin"], routed["on_fit_task_end"]

    def begin_iteration(self) -> None:
        self._iteration_task = self._fit_task.subcontext(task_name="iteration")
        self._iteration_task.call_on_fit_task_begin(**self._at_begin)

    def end_iteration(self, n_done: int, score: float | None) -> bool:
        return bool(self._iteration_task.call_on_fit_task_end(**self._at_end))

    def finish(self, model: FittedModel) -> None:
        final = {"reconstruction_attributes": lambda: self._attributes(model)}
        self._fit_task.call_on_fit_task_end(**self._at_end | final)
