"""What the readers of one data set's parts need to know of each other."""

import math
from collections.abc import Iterable
from itertools import chain
from typing import TypeVar

from sklearn_silvic import _core

T = TypeVar("T")


class Shards:
    """This class is the whole data set. Every shard makes the same calls in the same order."""

    @property
    def collective(self) -> "_core.Collective | None":
        return None

    def share(self, value: T) -> list[T]:
        """Return every shard's value, in one order on all shards."""
        return [value]

    def any(self, flag: object) -> bool:
        return any(self.share(bool(flag)))

    def exact_sums(self, groups: Iterable[list[float]]) -> list[float]:
        """Add up each group over all shards, and round only the totals."""
        shared = self.share([_condense(values) for values in groups])
        return [math.fsum(chain(*terms)) for terms in zip(*shared, strict=True)]


def _condense(values: list[float]) -> list[float]:
    """Return a few numbers with exactly the same sum."""
    terms: list[float] = []
    while rest := math.fsum(chain(values, (-term for term in terms))):
        terms.append(rest)
    return terms


WHOLE = Shards()
