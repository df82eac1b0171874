"""Reads a small table's whole weights as counts.

Bins and leaves count rows whatever they weigh, and such a table would have too few.
"""

import math
from dataclasses import replace

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._types import Floats

_MOST_ROWS = 200


def with_repeated_rows(sample: Sample, table: _core.Table) -> Sample:
    """Repeat each row by its weight, in units of the weights' greatest common divisor.

    Large weights may not be counts at all. But they are if some rows differ only in their targets,
    and then fewer copies stand for them.
    """
    given, shards = sample.sample_weight, sample.shards
    if given is None or sample.weights is None:
        return sample
    is_few = len(given) < _MOST_ROWS and not (given % 1).any()
    shared = shards.share(
        (sample.ids, given, _core.hash_rows(table, sample.rows)) if is_few else None
    )
    if any(own is None for own in shared):
        return sample
    ids, weights, hashes = map(np.concatenate, zip(*filter(None, shared), strict=True))
    unit, total = float(math.gcd(*map(int, weights))), math.fsum(weights)
    if total >= _MOST_ROWS * unit:
        if len(ids) >= _MOST_ROWS or len(set(hashes)) == len(hashes):
            return sample
        unit = 2 * total / _MOST_ROWS
    counts, all_counts = (np.ceil(own / unit).astype(np.intp) for own in (given, weights))
    if all_counts.max() == 1:
        return sample

    def per_copy(own: Floats) -> Floats | None:
        return own / counts if shards.any((own != counts).any()) else None

    once = replace(sample, weights=per_copy(sample.weights), sample_weight=per_copy(given))
    repeated = once.take(np.repeat(np.arange(len(counts)), counts))
    # A row's copies are numbered from the count of all copies of the rows before it.
    first = np.sort(ids.repeat(all_counts)).searchsorted(repeated.ids)
    copy = np.arange(len(first)) - first.searchsorted(first)
    return replace(repeated, ids=(first + copy).astype(np.uint32))
