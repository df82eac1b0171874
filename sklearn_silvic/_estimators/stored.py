"""How an estimator's attributes are replaced, copied and pickled."""

from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator

from sklearn_silvic._estimators.onnx_hooks import OnnxHooks
from sklearn_silvic._formats.pickles import from_state, to_state
from sklearn_silvic._model.offsets import refuse_if_columns_move
from sklearn_silvic._settings.declaration import Declared
from sklearn_silvic._settings.losses import Task

# scikit-learn sets these during a fit, so the copies that scorers and callbacks get have them.
_DURING_FIT = ("_callback_fit_ctx", "_skl_callbacks_to_teardown")


class StoredEstimator(OnnxHooks, BaseEstimator, Declared):  # type: ignore[misc]
    _task: ClassVar[Task]

    def _lasting_attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).copy().items() if name not in _DURING_FIT}

    def _attributes_after_fit(self, fitted: dict[str, Any]) -> dict[str, Any]:
        """Assign the result to `__dict__`, so that other threads see all of a fit or none of it."""
        attributes = self._lasting_attributes()
        attributes.pop("feature_names_in_", None)
        return attributes | fitted

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self).copy()
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return to_state(self._lasting_attributes(), None)

    def __setstate__(self, state: dict[str, Any]) -> None:
        absent = {name: declared.if_absent for name, declared in self._declared.items()}
        self.__dict__.update(absent | from_state(state, self._task))

    def __sklearn_clone__(self) -> Self:
        if getattr(self, "offset_column", None) is not None:
            refuse_if_columns_move()
        twin: Self = super().__sklearn_clone__()
        return twin
