"""Adding nodes and constants to the graph that skl2onnx is building."""

from collections.abc import Iterable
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

    def require_opset(self, least: int, cause: str) -> None:
        if self._container.target_opset_any_domain("") < least:
            refuse(f"{cause}, which needs a target_opset of at least {least}")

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

    def columns(self, tensor: str, places: Iterable[int]) -> str:
        return self.add("Gather", tensor, self.constant(list(places), np.int64), axis=1)

    def find(self, tensor: str, key_type: str, keys: list[Any]) -> str:
        """Return each value's place among the keys, or -1."""
        table = {f"keys_{key_type}": keys, "values_int64s": list(range(len(keys)))}
        return self.add(
            "LabelEncoder", tensor, op_domain=ML, op_version=2, default_int64=-1, **table
        )


class Table:
    """A float64 tensor that grows by some features at a time."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._parts = graph, list[str]()
        self.positions: dict[int, int] = {}  # of the features

    def add(self, tensor: str, features: Iterable[int]) -> None:
        self._parts.append(tensor)
        self.positions |= {j: i for i, j in enumerate(features, len(self.positions))}

    def whole(self) -> str:
        if len(self._parts) > 1:
            self._parts = [self._graph.add("Concat", *self._parts, axis=1)]
        return self._parts[0]

    def read(self, features: Iterable[int]) -> str:
        return self._graph.columns(self.whole(), (self.positions[j] for j in features))
