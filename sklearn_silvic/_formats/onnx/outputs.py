"""From raw scores of shape (rows, outputs) to predictions and labels, as in `_model/outputs.py`."""

from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._core import Curve, Ensemble
from sklearn_silvic._formats.onnx.graph import Graph, refuse


def class_labels(classes: NDArray[Any]) -> NDArray[Any]:
    """Return them as text or as int64, which are the types that ONNX has for labels."""
    values = classes.tolist()
    if all(isinstance(own, str) for own in values):
        return np.array(values, object)
    for own in values:
        is_number = classes.dtype.kind not in "mM" and isinstance(own, int | float | np.integer)
        if not (is_number and abs(own) < 2**63 and own == int(own)):
            refuse(f"its class {own!r} is neither text nor an integer of 64 bits")
    return np.array(values, np.int64)


def one_column_a_class(graph: Graph, scores: str, trees: Ensemble) -> str:
    if trees.n_outputs > 1:
        return scores
    return graph.add("Concat", graph.add("Neg", scores), scores, axis=1)


def add_labels(graph: Graph, class_scores: str, labels: NDArray[Any]) -> str:
    best = graph.add("ArgMax", class_scores, axis=1, keepdims=0)
    return graph.add("Gather", graph.constant(labels, labels.dtype), best)


def _softplus(graph: Graph, x: str) -> str:
    """onnxruntime lacks this one in float64."""
    small = graph.add("Exp", graph.add("Neg", graph.add("Abs", x)))
    logarithm = graph.add("Log", graph.add("Add", small, graph.constant(1)))
    # Adding 1 loses the digits of a tiny number, which is nearly its own log1p.
    is_tiny = graph.add("Less", small, graph.constant(1e-8))
    log1p = graph.add("Where", is_tiny, small, logarithm)
    return graph.add("Add", graph.add("Max", x, graph.constant(0)), log1p)


def add_link(graph: Graph, scores: str, trees: Ensemble) -> str:
    link, x = trees.link, scores
    if link.averages:
        x = graph.add("Div", x, graph.constant(trees.n_iterations))
    if link.scale != 1:
        x = graph.add("Mul", x, graph.constant(link.scale))
    match link.curve:
        case Curve.identity:
            return x
        case Curve.sigmoid:  # the operator of that name rounds small probabilities to zero
            odds_against = graph.add("Exp", graph.add("Neg", x))
            return graph.add("Reciprocal", graph.add("Add", odds_against, graph.constant(1)))
        case Curve.softmax:
            return graph.add("Softmax", x, axis=1)
        case Curve.exp:
            return graph.add("Exp", x)
        case Curve.softplus:
            return _softplus(graph, x)
        case Curve.signed_square:
            return graph.add("Mul", x, graph.add("Abs", x))
        case Curve.sorted:
            results = [graph.new_name("sorted"), graph.new_name("order")]
            count = graph.constant([trees.n_outputs], np.int64)
            graph.add_into(results, "TopK", x, count, axis=1, largest=0)
            return results[0]
        case _:
            assert_never(link.curve)
