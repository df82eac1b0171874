"""How an estimator is built, copied and pickled. The format is described in docs/persistence.md."""

import zlib
from typing import Any, Self

from sklearn.base import BaseEstimator

from sklearn_silvic import _core
from sklearn_silvic._inputs.levels import Levels

FORMAT = 1
# Only on the snapshots that scorers and callbacks are given.
_DURING_FIT = ("_known_scores", "_callback_fit_ctx", "_skl_callbacks_to_teardown")


class StoredEstimator(BaseEstimator):  # type: ignore[misc]
    def _store_params(self, arguments: dict[str, Any]) -> None:
        """Take a constructor's `locals()`."""
        self.__dict__.update(
            {name: value for name, value in arguments.items() if value is not self}
        )

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return _to_stored(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(_from_stored(state))


def _to_stored(attributes: dict[str, Any]) -> dict[str, Any]:
    """Replace the private objects by plain values, so that a pickle names no private class."""
    state = {**attributes, "_format": FORMAT}
    if "_model" in state:
        state["_model"] = state["_model"].to_bytes()
        state["_checksum"] = zlib.crc32(state["_model"])
        state["_levels"] = {j: (own.values, own.source) for j, own in state["_levels"].items()}
    for name in _DURING_FIT:
        state.pop(name, None)
    return state


def _from_stored(state: dict[str, Any]) -> dict[str, Any]:
    attributes = dict(state)
    found = attributes.pop("_format", None)
    if isinstance(found, int) and found > FORMAT:
        raise ValueError(
            f"This estimator was saved in format {found}, and this version of sklearn_silvic "
            f"reads up to format {FORMAT}. Upgrade sklearn_silvic."
        )
    try:
        if found != FORMAT:
            raise ValueError("its format is unknown")
        if "_model" in attributes or "n_iter_" in attributes:
            _restore_fitted(attributes)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"The saved estimator is damaged: {cause}.") from error
    return attributes


def _restore_fitted(attributes: dict[str, Any]) -> None:
    if zlib.crc32(attributes["_model"]) != attributes.pop("_checksum"):
        raise ValueError("its trees don't match their checksum")
    model = attributes["_model"] = _core.Model.from_bytes(attributes["_model"])
    levels = {index: Levels(*stored) for index, stored in attributes["_levels"].items()}
    attributes["_levels"] = levels

    mask = attributes["is_categorical_"]
    n_names = len(attributes.get("feature_names_in_", mask))
    if not model.n_features == attributes["n_features_in_"] == len(mask) == n_names:
        raise ValueError("its parts disagree on the number of features")
    # A model from LightGBM may take a categorical feature's values as its codes.
    unlisted = set(mask.nonzero()[0].tolist()) - set(levels)
    if not all(mask[index] for index in levels) or (unlisted and not attributes.get("_origin")):
        raise ValueError("its levels don't match its categorical features")
    if "classes_" in attributes and len(attributes["classes_"]) != max(model.n_outputs, 2):
        raise ValueError("its trees don't match its classes")
