"""Adding nodes and constants to the graph that skl2onnx is building."""

from typing import Any, NoReturn

import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype

ML = "ai.onnx.ml"
_LEAST_OPSETS = {"": 13, ML: 3}


def refuse(cause: str) -> NoReturn:
    raise ValueError(f"This model cannot be converted to ONNX: {cause}.")


class Graph:
    """Tensors are known by their names, and each method returns the name of its result."""

    def __init__(self, scope: Any, container: Any) -> None:
        if any(container.target_opset_any_domain(own) < n for own, n in _LEAST_OPSETS.items()):
            refuse(f"it needs a target_opset of at least {_LEAST_OPSETS}")
        self._scope, self._container = scope, container

    def new_name(self, stem: str) -> str:
        return str(self._scope.get_unique_variable_name(f"silvic_{stem}"))

    def add_into(self, outputs: list[str], op: str, *inputs: str, **attributes: Any) -> None:
        name = self._scope.get_unique_operator_name(f"Silvic{op}")
        self._container.add_node(op, list(inputs), outputs, name=name, **attributes)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        output = self.new_name(op.lower())
        self.add_into([output], op, *inputs, **attributes)
        return output

    def constant(self, values: Any, dtype: Any = np.float64) -> str:
        array, name = np.asarray(values, dtype), self.new_name("constant")
        kind = np_dtype_to_tensor_dtype(array.dtype)
        self._container.add_initializer(name, kind, list(array.shape), array.ravel().tolist())
        return name

    def cast(self, tensor: str, dtype: Any) -> str:
        return self.add("Cast", tensor, to=np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, tensor: str, *shape: int) -> str:
        """A 0 keeps the length of its axis."""
        return self.add("Reshape", tensor, self.constant(shape, np.int64))
