"""A slow tree grower in floating point, written from the rules in docs/algorithm.md."""

from dataclasses import dataclass

import numpy as np


def typical(values):
    values = values[values > 0]
    return np.minimum(values, np.quantile(values, 0.95, method="averaged_inverted_cdf")).mean()


def resolve_auto(p, weights, g=None, h=None, n_classes=0):
    """Return `p` with numbers for "auto", apart from those that differ by feature.

    `g` and `h` are one output's weighted derivatives at the constant model, if Hessians can vanish.
    """
    unit = typical(weights)
    auto = {"min_child_weight": 1e-3 * unit, "reg_lambda": 0, "max_delta_step": 0}
    if g is not None:
        unit = max(typical(g) + typical(-g), unit if n_classes else 0)
        rarity = np.interp(h.mean() / unit, [0.03, 0.08], [1, 0])
        strength = max(2.5 / max(n_classes - 1, 1), 2.5 * rarity, 0.3)
        auto = {
            "min_child_weight": max(1e-3 * unit, min(rarity * unit, h.sum() / 10)),
            "reg_lambda": unit * strength * max(p["learning_rate"] / 0.1, 1),
            "max_delta_step": min(10, 1 / p["learning_rate"]),
        }
    auto |= {"cat_l2": 10 * unit, "min_child_samples": 20}
    auto = {name: value for name, value in auto.items() if p[name] == "auto"}
    return p | auto | {"unit": unit, "auto": set(auto)}


def most_levels(x, labels, weights):
    """Return max_cat_threshold="auto" for one column, by comparing all pairs of rows."""
    x, labels, weights = x[x >= 0], labels[x >= 0], weights[x >= 0]
    if len(np.unique(x)) <= 32:
        return 32
    are_mates = (x[:, None] == x) & ~np.eye(len(x), dtype=bool)
    pairs = np.outer(weights, weights) * are_mates / np.maximum(are_mates.sum(axis=1), 1)
    pairs /= pairs.sum()
    by_chance = sum(pairs[labels == own].sum() ** 2 for own in np.unique(labels))
    kappa = (pairs[labels[:, None] == labels].sum() - by_chance) / (1 - by_chance)
    return np.clip(round(64 * kappa), 4, 32)


@dataclass
class Node:
    rows: np.ndarray
    output: float
    depth: int = 0


class NaiveTree:
    """`bounds` maps numerical columns to their thresholds, and `categorical` the others to their
    `max_cat_threshold`. `p` comes from `resolve_auto`.
    """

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
        for goes_left, l2, is_strong in self._candidates(node.rows):
            sides = node.rows[goes_left], node.rows[~goes_left]
            if not all(self._large_enough(side, is_strong) for side in sides):
                continue
            n_left = round(n * self.h[sides[0]].sum() / self.h[node.rows].sum())
            left = self._blend(sides[0], n_left, node.output, l2)
            right = self._blend(sides[1], n - n_left, node.output, l2)
            if left[1] + right[1] - shift > best[0] + 1e-9:
                children = zip(sides, (left[0], right[0]), strict=True)
                best = (left[1] + right[1] - shift, [Node(*c, node.depth + 1) for c in children])
        return best if best[1] else (0, None)

    def _large_enough(self, rows, is_strong=False):
        least_rows, least_weight = (
            0 if is_strong and name in self.p["auto"] else self.p[name]
            for name in ("min_child_samples", "min_child_weight")
        )
        return len(rows) >= max(least_rows, 1) and self.h[rows].sum() >= least_weight

    def _is_strong(self, rows, left, bits, n_levels=1):
        g, h = self.g[rows], self.h[rows]
        excess = g[left].sum() - g.sum() * h[left].sum() / h.sum()
        doubt = min(4 * (1 - len(rows) / len(self.g)), 1)
        return abs(excess) > abs(self.g).max() * (0.8 + bits * doubt / 2) * np.sqrt(n_levels)

    def _candidates(self, rows):
        for j, x in enumerate(self.X[rows].T):
            if j in self.categorical:
                yield from self._level_sets(j, x, rows)
                continue
            bits = np.ceil(np.log2(len(self.bounds[j]) + np.isnan(self.X[:, j]).any()))
            for threshold in self.bounds[j]:
                for left in [x <= threshold, ~(x > threshold)][: 1 + np.isnan(x).any()]:
                    yield left, 0, self._is_strong(rows, left, bits)

    def _level_sets(self, j, x, rows):
        p = self.p
        levels = [level for level in np.unique(self.X[:, j]) if level >= 0]
        is_strong = {level: self._is_strong(rows, x == level, 2) for level in levels}
        if len(levels) <= p["max_cat_to_onehot"]:
            yield from ((x == level, 0, is_strong[level]) for level in levels)
            return
        level_rows = np.isin(self.X[:, j], levels).sum() / len(levels)
        least, prior, group = p["cat_smooth"], p["cat_smooth"], p["min_data_per_group"]
        if least == "auto":
            least = min(10, level_rows / 2)
            prior = least * p["unit"]
        if group == "auto":
            group = min(100, level_rows * len(levels) / 20, 8 * level_rows)
        members = {level: rows[x == level] for level in levels}
        order = sorted(
            (
                level
                for level in levels
                if len(members[level]) >= max(least, 1)
                or (is_strong[level] and p["cat_smooth"] == "auto")
            ),
            key=lambda v: self.g[members[v]].sum() / (self.h[members[v]].sum() + prior),
        )
        for end in (order, order[::-1]):
            tried = 0
            for length in range(1, min(self.categorical[j], (len(end) + 1) // 2) + 1):
                left = np.isin(x, end[:length])
                groups = left.sum() - tried, (~left).sum()
                is_due = min(groups) >= group and self._large_enough(rows[left])
                tried = left.sum() if is_due else tried
                strong = self._is_strong(rows, left, 2, length)
                if is_due or (strong and p["min_data_per_group"] == "auto"):
                    yield left, 0 if length == 1 and "cat_l2" in p["auto"] else p["cat_l2"], strong
