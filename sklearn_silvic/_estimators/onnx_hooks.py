"""The methods that skl2onnx looks for on an estimator that it doesn't know."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from sklearn_silvic._formats.onnx.conversion import Conversion


def _conversion(estimator: Any) -> "Conversion":
    from sklearn_silvic._formats.onnx.conversion import Conversion  # which imports skl2onnx

    check_is_fitted(estimator)
    return Conversion(estimator, getattr(estimator, "best_estimator_", estimator)._fitted())


class OnnxHooks:
    def onnx_parser(self) -> Callable[..., list[Any]]:
        """Return the function with which `skl2onnx.to_onnx` declares the model's outputs."""
        return _conversion(self).parse

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """Return the function with which `skl2onnx.to_onnx` finds their types and shapes."""
        return _conversion(self).calculate_shapes

    def onnx_converter(self) -> Callable[..., None]:
        """Return the function with which `skl2onnx.to_onnx` adds the model to its graph."""
        return _conversion(self).convert
