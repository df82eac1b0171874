"""What a model's pair features are found to do, shared equally between the two columns of each."""

import numpy as np

from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._types import Floats


def credit_columns(values: Floats, schema: Schema, axis: int = 0) -> Floats:
    """`axis` has an entry for each feature. Any further entries stay at its end."""
    if not schema.pairs:
        return values
    kept = [*range(schema.n_columns), *range(schema.n_features, values.shape[axis])]
    credited = values.take(kept, axis)
    for feature, (first, _, second) in enumerate(schema.pairs, schema.n_columns):
        half = values.take(feature, axis) / 2
        credited.swapaxes(0, axis)[[first, second]] += np.expand_dims(half, axis).swapaxes(0, axis)
    return credited
