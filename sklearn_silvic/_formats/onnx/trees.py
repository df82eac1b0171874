"""From the table to the raw scores, through one TreeEnsembleRegressor.

That operator compares in float64, but returns float32. So each leaf's value is written as a few
whole numbers of ever smaller units. Their sums are exact in float32, and are joined in float64.
"""

import math
from typing import Any

import numpy as np
from onnx.numpy_helper import from_array

from sklearn_silvic import _core
from sklearn_silvic._formats.onnx.graph import ML, Graph, Table
from sklearn_silvic._formats.onnx.nodes import TreeNodes
from sklearn_silvic._types import Floats

_N_PARTS = 3
_BITS = 23  # of float32's 24, which leaves room for rounding up


def _in_parts(values: list[Floats]) -> tuple[list[Floats], list[float]]:
    """Take one output's trees. Return their counts, of shape (leaves, parts), and the units."""
    counts, units = [], []
    for _ in range(_N_PARTS):
        largest_sum = sum(np.abs(own).max() for own in values)
        unit = max(math.ldexp(1, math.frexp(largest_sum)[1] - _BITS), math.ulp(0))
        whole = [np.rint(own / unit) for own in values]
        values = [own - unit * taken for own, taken in zip(values, whole, strict=True)]
        counts.append(whole)
        units.append(unit)
    return [np.column_stack(own) for own in zip(*counts, strict=True)], units


def _node_attributes(trees: list[TreeNodes], positions: dict[int, int]) -> dict[str, Any]:
    nodes = [node for tree in trees for node in tree.nodes]
    return {
        "nodes_treeids": [t for t, tree in enumerate(trees) for _ in tree.nodes],
        "nodes_nodeids": [i for tree in trees for i in range(len(tree.nodes))],
        "nodes_modes": ["LEAF" if node.is_leaf else "BRANCH_LEQ" for node in nodes],
        "nodes_featureids": [positions[node.feature] for node in nodes],
        "nodes_values_as_tensor": from_array(np.array([node.threshold for node in nodes])),
        "nodes_truenodeids": [node.if_true for node in nodes],
        "nodes_falsenodeids": [node.if_false for node in nodes],
        "nodes_missing_value_tracks_true": [int(node.is_true_for_nan) for node in nodes],
    }


def _leaf_attributes(trees: list[TreeNodes], counts: list[Floats], n: int) -> dict[str, Any]:
    """With n outputs, tree t adds to the parts of output t modulo n."""
    entries = [(t, *where) for t, own in enumerate(counts) for where in np.ndindex(own.shape)]
    return {
        "n_targets": n * _N_PARTS,
        "target_treeids": [t for t, _, _ in entries],
        "target_nodeids": [trees[t].first_leaf + leaf for t, leaf, _ in entries],
        "target_ids": [t % n * _N_PARTS + part for t, _, part in entries],
        "target_weights": np.concatenate(counts).ravel().tolist(),
    }


def add_scores(graph: Graph, ensemble: _core.Ensemble, table: Table) -> str:
    """Return float64 scores of shape (rows, outputs)."""
    n = ensemble.n_outputs
    fitted = [ensemble.tree(t) for t in range(ensemble.n_trees)]
    # The operator needs a tree, even if early stopping kept none.
    trees = [TreeNodes(tree.branches) for tree in fitted] or [TreeNodes([])] * n
    values = [np.array([leaf.value for leaf in own.leaves]) for own in fitted] or [np.zeros(1)] * n
    by_output, units = zip(*(_in_parts(values[k::n]) for k in range(n)), strict=True)
    counts = [by_output[t % n][t // n] for t in range(len(trees))]

    attributes = _node_attributes(trees, table.positions) | _leaf_attributes(trees, counts, n)
    sums = graph.add(
        "TreeEnsembleRegressor", table.whole(), op_domain=ML, op_version=3, **attributes
    )
    parts = graph.reshape(graph.cast(sums, np.float64), 0, n, _N_PARTS)
    parts = graph.add("Mul", parts, graph.constant(units))
    scores = graph.add("ReduceSum", parts, graph.constant([2], np.int64), keepdims=0)
    return graph.add("Add", scores, graph.constant(ensemble.intercept))
