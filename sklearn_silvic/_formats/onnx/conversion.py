"""The three steps in which skl2onnx converts a model: name its outputs, type them, add nodes."""

from typing import Any

import numpy as np
from skl2onnx.common import data_types as types
from skl2onnx.common._registration import RegisteredConverter

from sklearn_silvic._formats.onnx import outputs
from sklearn_silvic._formats.onnx.columns import Input, add_table
from sklearn_silvic._formats.onnx.derived import add_derived
from sklearn_silvic._formats.onnx.graph import ML, Graph, refuse
from sklearn_silvic._formats.onnx.trees import add_scores
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.losses import has_shape


def _check(model: FittedModel) -> None:
    trees, schema = model.trees, model.schema
    is_classifier = model.settings.task == "classifier"
    if is_classifier and model.lightgbm_objective == "cross_entropy" and trees.n_outputs > 1:
        refuse("it was fitted on multilabel y. Fit and convert a classifier for each label")
    if has_shape(model.lightgbm_objective):
        refuse(f"it was fitted with the loss {model.lightgbm_objective!r}")
    for j, kind in schema.times.items():
        refuse(
            f"column {schema.label(j)!r} holds {kind}, for which ONNX has no type. Fit with the "
            "column as numbers"
        )
    if trees.has_linear_leaves:
        refuse("it has linear leaves, and the leaves of ONNX's trees are constants")


def _read_input(graph: Graph, variable: Any, width_if_unknown: int) -> Input:
    kind, label = variable.type, str(variable.raw_name)
    if not isinstance(kind, types.TensorType) or len(kind.shape or ()) > 2:
        refuse(f"the input {label!r} is not a tensor of one or two dimensions")
    width = 1 if len(kind.shape or ()) == 1 else kind.shape and kind.shape[1]
    width = width if isinstance(width, int) and width > 0 else width_if_unknown
    tensor = variable.full_name
    if list(kind.shape or ())[1:] != [width]:
        tensor = graph.reshape(tensor, 0, width)  # which fails on a wrong width
    if isinstance(kind, types.StringTensorType):
        return Input(tensor, label, type(kind), "text", width)
    is_integer = isinstance(kind, types.Int64TensorType | types.Int32TensorType)
    return Input(tensor, label, type(kind), "integers" if is_integer else "floats", width)


def _is_double(inputs: Any) -> bool:
    return any(isinstance(own.type, types.DoubleTensorType) for own in inputs)


class Conversion:
    """`estimator` is only the key under which skl2onnx keeps the user's options."""

    def __init__(self, estimator: object, model: FittedModel) -> None:
        self._estimator, self._model = estimator, model
        self._labels = None if model.classes is None else outputs.class_labels(model.classes)
        self._defaults = {"raw_scores": False} | ({} if model.classes is None else {"zipmap": True})

    def _options(self, holder: Any) -> dict[str, Any]:
        return dict(holder.get_options(self._estimator, dict(self._defaults)))

    def _allow_options(self, scope: Any) -> None:
        """skl2onnx refuses any option for a class outside its tables, even one that it adds itself.

        The class joins copies of them, which last only for this conversion.
        """
        tables, kind = scope.registered_models, type(self._estimator)
        alias = f"{kind.__module__}.{kind.__qualname__}"
        allowed = {name: [False, True] for name in self._defaults}
        tables["aliases"] = tables["aliases"] | {kind: alias}
        tables["conv"] = tables["conv"] | {alias: RegisteredConverter(self.convert, allowed)}

    def _output_types(self, inputs: Any, *, has_zipmap: bool) -> dict[str, Any]:
        """By the names that skl2onnx gives to the outputs of scikit-learn's own models."""
        floats = types.DoubleTensorType if _is_double(inputs) else types.FloatTensorType
        if self._labels is None:
            return {"variable": floats([None, self._model.trees.n_outputs])}
        label = types.StringTensorType if self._labels.dtype == object else types.Int64TensorType
        if not has_zipmap:
            return {"label": label([None]), "probabilities": floats([None, len(self._labels)])}
        row = types.DictionaryType(label([None]), types.FloatTensorType())
        return {"output_label": label([None]), "output_probability": types.SequenceType(row)}

    def parse(self, scope: Any, inputs: Any) -> list[Any]:
        _check(self._model)
        self._allow_options(scope)
        has_zipmap = bool(self._options(scope).get("zipmap"))
        declared = self._output_types(inputs, has_zipmap=has_zipmap)
        return [scope.declare_local_variable(name, kind) for name, kind in declared.items()]

    def calculate_shapes(self, operator: Any) -> None:
        """Only now are the types known that a pipeline's earlier steps give."""
        if not isinstance(operator.outputs[-1].type, types.SequenceType):
            kinds = self._output_types(operator.inputs, has_zipmap=False).values()
            for variable, kind in zip(operator.outputs, kinds, strict=True):
                variable.type = kind

    def convert(self, scope: Any, operator: Any, container: Any) -> None:
        graph, trees, schema = Graph(scope, container), self._model.trees, self._model.schema
        usual_width = schema.n_columns if len(operator.inputs) == 1 else 1
        inputs = [_read_input(graph, own, usual_width) for own in operator.inputs]
        table = add_table(graph, schema, inputs)
        add_derived(graph, table, schema)
        for j in np.setdiff1d(np.flatnonzero(trees.importances(by_gain=False)), [*table.positions]):
            refuse(
                f"its trees read the feature {schema.feature_titles()[j]!r}, which ONNX cannot "
                "work out. Fit without that column, or with derive_features=False"
            )
        values = add_scores(graph, trees.separated(), table)
        if schema.offset_column is not None:
            values = graph.add("Add", values, table.read([schema.offset_column]))
        if self._labels is not None:
            values = outputs.one_column_a_class(graph, values, trees)
            labels = outputs.add_labels(graph, values, self._labels)
            graph.add_into([operator.outputs[0].full_name], "Identity", labels)
        if not self._options(scope)["raw_scores"]:
            values = outputs.add_link(graph, values, trees)

        last = operator.outputs[-1]
        values = graph.cast(values, np.float64 if _is_double([last]) else np.float32)
        if self._labels is not None and isinstance(last.type, types.SequenceType):
            kind = "strings" if self._labels.dtype == object else "int64s"
            keys = {f"classlabels_{kind}": self._labels.tolist()}
            graph.add_into([last.full_name], "ZipMap", values, op_domain=ML, **keys)
        else:
            graph.add_into([last.full_name], "Identity", values)
