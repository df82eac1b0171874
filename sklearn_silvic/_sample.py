"""The rows that take part in a fit, for training or for validation."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._types import Floats, Rows


@dataclass(frozen=True)
class Sample:
    """A selection of the rows of an X, which is never copied. Arrays have one entry a row."""

    X: Any
    rows: Rows  # positions in X
    ids: Rows  # ranks among X's rows of positive weight; every random draw is keyed by them
    y: Floats  # class numbers, for classification
    weights: Floats | None  # of the loss: sample weight times class weight
    sample_weight: Floats | None  # what scorers are given

    @classmethod
    def of_weighted_rows(
        cls, X: Any, y: Floats, weights: Floats | None, sample_weight: Floats | None
    ) -> "Sample":
        rows = np.arange(len(y), dtype=np.uint32)
        # Weights of 1 take the unweighted path, so that they give the very same model.
        sample = cls(X, rows, rows, y, weights, sample_weight)
        if weights is not None and not weights.all():
            sample = sample.take(weights > 0)
            sample = replace(sample, ids=rows[: len(sample.rows)])
        if sample.weights is not None and (sample.weights == 1).all():
            sample = replace(sample, weights=None)
        return sample

    def take(self, which: NDArray[Any]) -> "Sample":
        return Sample(
            self.X,
            self.rows[which],
            self.ids[which],
            self.y[which],
            None if self.weights is None else self.weights[which],
            None if self.sample_weight is None else self.sample_weight[which],
        )

    def draw(self, share: float, seed: int, *, stratify: bool, leave: int = 0) -> NDArray[np.bool_]:
        """Mark a random share of the rows, or of each class, sparing at least `leave` of each."""
        strata = self.y.astype(np.uint32) if stratify else np.zeros(len(self.y), np.uint32)
        wanted = [
            max(min(math.ceil(share * n), n - leave), 0) for n in np.bincount(strata).tolist()
        ]
        drawn = np.zeros(len(self.y), dtype=bool)
        drawn[_core.hold_out(self.ids, strata, np.array(wanted, dtype=np.int64), seed)] = True
        return drawn

    def split(self, fraction: float, seed: int, *, stratify: bool) -> tuple["Sample", "Sample"]:
        """Return the training and the validation rows. Every class keeps a row for training."""
        held_out = self.draw(fraction, seed, stratify=stratify, leave=1)
        if not held_out.any():
            raise ValueError(
                f"early_stopping=True cannot hold out validation rows from n_samples="
                f"{len(self.y)}. Pass X_val and y_val, or turn it off."
            )
        return self.take(~held_out), self.take(held_out)
