"""Trees as rows of nodes, with the user's names for columns and levels."""

from collections.abc import Iterator
from typing import Any

from sklearn_silvic import _core
from sklearn_silvic._inputs.times import from_seconds
from sklearn_silvic._model.fitted_model import FittedModel

# LightGBM's, in its order.
_NAMES = """tree_index node_depth node_index left_child right_child parent_index split_feature
split_gain threshold decision_type missing_direction missing_type value weight count"""
COLUMNS = _NAMES.split()


def _values(tree: _core.Tree) -> list[float]:
    """By a node's number, which for leaves is negative."""
    return [own.value for own in (*(own.summary for own in tree.branches), *tree.leaves[::-1])]


class TreeTable:
    def __init__(self, model: FittedModel) -> None:
        self._trees = model.trees.without_intercept()
        self._titles = model.schema.feature_titles()
        self._levels, self._kind_of = model.schema.levels, model.schema.kind_of
        self.n_trees = model.trees.n_trees

    def _threshold(self, branch: _core.Branch, ordered: list[Any]) -> Any:
        if (kind := self._kind_of(branch.feature)) != "numbers":
            return from_seconds(branch.threshold, kind)
        if ordered and branch.threshold >= 0:
            return str(ordered[int(min(branch.threshold, len(ordered) - 1))])
        return branch.threshold

    def _describe_split(self, branch: _core.Branch) -> dict[str, Any]:
        known = self._levels[branch.feature].values if branch.feature in self._levels else []
        levels = [str(known[code] if code < len(known) else code) for code in branch.levels]
        return {
            "split_feature": self._titles[branch.feature],
            "split_gain": branch.gain,
            "threshold": "||".join(levels) if levels else self._threshold(branch, known),
            "decision_type": "==" if levels else "<=",
            "missing_direction": "left" if branch.goes_left(float("nan")) else "right",
            "missing_type": ("None", "Zero", "NaN")[branch.missing_type],
            "levels": levels,
        }

    def nodes(self, index: int) -> Iterator[dict[str, Any]]:
        """Yield one tree's nodes, each before its left and then its right subtree."""

        def name(node: int) -> str:
            return f"{index}-S{node}" if node >= 0 else f"{index}-L{~node}"

        tree = self._trees.tree(index)
        branches, leaves = tree.branches, tree.leaves
        width = self._trees.n_outputs if self._trees.has_vector_leaves else 0
        by_output = [_values(tree.output(k)) for k in range(width)]
        stack: list[tuple[int, int, str | None]] = [(0 if branches else ~0, 1, None)]
        while stack:
            node, depth, parent = stack.pop()
            summary = branches[node].summary if node >= 0 else leaves[~node]
            row: dict[str, Any] = dict.fromkeys(COLUMNS)
            row.update(tree_index=index, node_depth=depth, node_index=name(node))
            row.update(parent_index=parent, value=[own[node] for own in by_output] or summary.value)
            row.update(weight=summary.weight, count=summary.count)
            if node >= 0:
                branch = branches[node]
                row.update(self._describe_split(branch))
                row.update(left_child=name(branch.left), right_child=name(branch.right))
                stack += [(child, depth + 1, name(node)) for child in (branch.right, branch.left)]
            yield row
