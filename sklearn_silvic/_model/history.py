"""The scores that a fit recorded along the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sklearn_silvic._settings.scorings import HIDDEN_LOSS, TRAINING
from sklearn_silvic._types import Floats

_Values = TypeVar("_Values", bound=Sequence[float])


class Series(NamedTuple):
    """One score on one set of rows. Its values are recorded so that higher is better."""

    rows: str
    score: str
    factor: float  # which gives the values their usual sign and unit


def first_curve(curves: Mapping[Series, _Values], *, of_training: bool = False) -> _Values | None:
    """That of the first score on the first validation set decides when a fit stops."""
    return next((own for key, own in curves.items() if (key.rows == TRAINING) == of_training), None)


def loss_curve(curves: Mapping[Series, _Values], scorers: list[Any]) -> _Values:
    """Of the first validation set. The loss comes after the `scorers`, unless it is among them."""
    return list(curves.values())[[*scorers, "loss"].index("loss")]


@dataclass(frozen=True)
class History:
    n_iterations: int  # that were run; early stopping keeps fewer
    device: str = "cpu"  # that of the last iteration
    curves: Mapping[Series, tuple[float, ...]] = field(default_factory=dict)  # from iteration 0 on

    @property
    def validation_scores(self) -> tuple[float, ...]:
        return first_curve(self.curves) or ()

    @property
    def training_scores(self) -> tuple[float, ...]:
        return first_curve(self.curves, of_training=True) or ()

    def by_set_and_score(self) -> dict[str, dict[str, Floats]]:
        found: dict[str, dict[str, Floats]] = {}
        for (rows, score, factor), values in self.curves.items():
            if score != HIDDEN_LOSS:
                found.setdefault(rows, {})[score] = factor * np.array(values)
        return found
