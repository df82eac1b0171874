"""A slow tree grower in floating point, written from the rules in docs/algorithm.md."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Node:
    rows: np.ndarray
    output: float
    depth: int = 0


class NaiveTree:
    """`bounds` maps numerical columns to their thresholds; `p` is an estimator's parameters."""

    def __init__(self, X, g, h, bounds, p, categorical=()):
        self.X, self.g, self.h, self.p = X, g, h, p
        self.bounds, self.categorical = bounds, categorical
        everything = np.arange(len(X))
        self.leaves = [Node(everything, self._raw(everything, 0))]
        self.gains = []
        best = [self._best_split(self.leaves[0])]
        while len(self.leaves) < p["num_leaves"]:
            i = max(range(len(best)), key=lambda i: best[i][0])
            gain, children = best[i]
            if not children:
                break
            self.gains.append(gain)
            self.leaves[i : i + 1] = children
            best[i : i + 1] = map(self._best_split, children)

    def per_row(self):
        """Return each row's leaf and that leaf's value."""
        leaf, value = np.zeros((2, len(self.X)))
        for i, node in enumerate(self.leaves):
            leaf[node.rows], value[node.rows] = i, node.output * self.p["learning_rate"]
        return leaf, value

    def _terms(self, rows, l2):
        G = self.g[rows].sum()
        shrunk = np.sign(G) * max(abs(G) - self.p["reg_alpha"], 0)
        return shrunk, self.h[rows].sum() + self.p["reg_lambda"] + l2

    def _raw(self, rows, l2):
        shrunk, curvature = self._terms(rows, l2)
        limit = self.p["max_delta_step"] or np.inf
        return np.clip(-shrunk / curvature, -limit, limit)

    def _blend(self, rows, n, parent, l2=0):
        """Return a node's output and its score."""
        s = self.p["path_smooth"]
        w = (self._raw(rows, l2) * n + parent * s) / (n + s) if s else self._raw(rows, l2)
        shrunk, curvature = self._terms(rows, l2)
        return w, -(2 * shrunk * w + curvature * w * w)

    def _best_split(self, node):
        p, n = self.p, len(node.rows)
        best = (p["min_split_gain"], None)
        if node.depth == p["max_depth"]:
            return (0, None)
        shift = self._blend(node.rows, n, node.output)[1]
        for goes_left, l2 in self._candidates(node.rows):
            sides = node.rows[goes_left], node.rows[~goes_left]
            if not all(map(self._large_enough, sides)):
                continue
            n_left = round(n * self.h[sides[0]].sum() / self.h[node.rows].sum())
            left = self._blend(sides[0], n_left, node.output, l2)
            right = self._blend(sides[1], n - n_left, node.output, l2)
            if left[1] + right[1] - shift > best[0] + 1e-9:
                children = zip(sides, (left[0], right[0]), strict=True)
                best = (left[1] + right[1] - shift, [Node(*c, node.depth + 1) for c in children])
        return best if best[1] else (0, None)

    def _large_enough(self, rows):
        enough_rows = len(rows) >= max(self.p["min_child_samples"], 1)
        return enough_rows and self.h[rows].sum() >= self.p["min_child_weight"]

    def _candidates(self, rows):
        for j, x in enumerate(self.X[rows].T):
            if j in self.categorical:
                yield from self._level_sets(j, x, rows)
                continue
            for threshold in self.bounds[j]:
                yield x <= threshold, 0
                if np.isnan(x).any():
                    yield ~(x > threshold), 0

    def _level_sets(self, j, x, rows):
        p = self.p
        levels = [level for level in np.unique(self.X[:, j]) if level >= 0]
        if len(levels) <= p["max_cat_to_onehot"]:
            yield from ((x == level, 0) for level in levels)
            return
        members = {level: rows[x == level] for level in levels}
        order = sorted(
            (level for level in levels if len(members[level]) >= max(p["cat_smooth"], 1)),
            key=lambda v: self.g[members[v]].sum() / (self.h[members[v]].sum() + p["cat_smooth"]),
        )
        for end in (order, order[::-1]):
            tried = 0
            for length in range(1, min(p["max_cat_threshold"], (len(end) + 1) // 2) + 1):
                left = np.isin(x, end[:length])
                groups = left.sum() - tried, (~left).sum()
                if min(groups) >= p["min_data_per_group"] and self._large_enough(rows[left]):
                    tried = left.sum()
                    yield left, p["cat_l2"]
