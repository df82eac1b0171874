"""Shards of one data set as threads of this process."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np

from sklearn_silvic._inputs.shards import Shards


class Shard(Shards):
    def __init__(self, index, slots, barrier):
        self._index, self._slots, self._barrier = index, slots, barrier
        self.n_exchanges = 0

    @property
    def collective(self):
        return self

    def share(self, own):
        self.n_exchanges += 1
        self._slots[self._index] = own
        self._barrier.wait()
        everyone = list(self._slots)
        self._barrier.wait()
        return everyone

    def sum(self, values):
        return np.sum(self.share(values.copy()), axis=0)

    def max(self, values):
        return np.max(self.share(values.copy()), axis=0)

    def gather(self, data):
        return b"".join(self.share(data))


def run_shards(work, parts):
    """Return `work(part, collective)` for each part, run side by side."""
    slots, barrier = [None] * len(parts), Barrier(len(parts), timeout=60)
    with ThreadPoolExecutor(len(parts)) as pool:
        shards = [Shard(i, slots, barrier) for i in range(len(parts))]
        return list(pool.map(work, parts, shards))
