"""One tree as nodes that all ask `value <= threshold`.

Runtimes have had bugs in their tests for membership of a set, and in trees without a split. So a
set of levels becomes a search among the ranges of its codes, and every tree starts with a split.
"""

import math
from typing import NamedTuple

import numpy as np

from sklearn_silvic import _core

_ZERO_IS_MISSING = 1  # see Missing in native/model/tree.hpp
_NEAR_ZERO = float(np.float32(1e-35))  # kNearZero in native/numeric/math.hpp
# Up to this many ranges are tried in turn, which takes fewer nodes than halving them.
_FEW_RANGES = 8


class Node(NamedTuple):
    is_leaf: bool = True
    feature: int = 0
    threshold: float = 0.0
    if_true: int = 0
    if_false: int = 0
    is_true_for_nan: bool = False


class Range(NamedTuple):
    """The values above the previous range, up to and including `end`, go to the node `child`."""

    end: float
    child: int


def _ranges(branch: _core.Branch, left: int, right: int) -> list[Range]:
    if levels := branch.levels:
        # A code's fraction is cut off, so every value above -1 and below 1 has the code 0.
        ends = {
            math.nextafter(edge, -math.inf) if edge else -1.0
            for code in levels
            for edge in (code, code + 1)
        }
    else:
        ends = {math.nextafter(-_NEAR_ZERO, -math.inf), _NEAR_ZERO, branch.threshold}
    ranges: list[Range] = []
    for end in sorted(ends | {math.inf}):
        child = left if branch.goes_left(end) else right
        if ranges and ranges[-1].child == child:
            ranges.pop()
        ranges.append(Range(end, child))
    return ranges


class TreeNodes:
    """A node's id is its position in `nodes`. Leaf i has the id `first_leaf + i`."""

    def __init__(self, branches: list[_core.Branch]) -> None:
        self.first_leaf = max(len(branches), 1)
        self.nodes = [Node()] * (self.first_leaf + len(branches) + 1)
        if not branches:
            self.nodes[0] = self._jump(0, self.first_leaf, self.first_leaf)
        for index, branch in enumerate(branches):
            self.nodes[index] = self._split(branch)

    def _append(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def _split(self, branch: _core.Branch) -> Node:
        left, right = (c if c >= 0 else self.first_leaf + ~c for c in (branch.left, branch.right))
        is_nan_left = branch.goes_left(math.nan)
        if not branch.levels and branch.missing_type != _ZERO_IS_MISSING:
            return Node(False, branch.feature, branch.threshold, left, right, is_nan_left)
        ranges = _ranges(branch, left, right)
        if len(ranges) == 1:  # keep the other child in the tree, though no number reaches it
            ranges.append(Range(math.inf, left + right - ranges[0].child))
        return self._search(branch.feature, ranges, left if is_nan_left else right)

    def _search(self, feature: int, ranges: list[Range], for_nan: int) -> Node:
        if len(ranges) == 1:
            return self._jump(feature, ranges[0].child, for_nan)
        n_lower = 1 if len(ranges) <= _FEW_RANGES else len(ranges) // 2
        lower, upper = ranges[:n_lower], ranges[n_lower:]
        if_true = (
            lower[0].child if n_lower == 1 else self._append(self._search(feature, lower, for_nan))
        )
        if_false = self._append(self._search(feature, upper, for_nan))
        return Node(False, feature, lower[-1].end, if_true, if_false, if_true == for_nan)

    def _jump(self, feature: int, child: int, for_nan: int) -> Node:
        """Return a node that every number passes.

        onnxruntime lets several nodes share a child only as their `if_true`.
        """
        if child == for_nan:
            return Node(False, feature, math.inf, child, self._append(Node()), True)
        return Node(
            False, feature, math.inf, child, self._append(self._jump(feature, for_nan, for_nan))
        )
