"""Estimators that fit on a Dask cluster, and give the same model as on one machine."""

from importlib.util import find_spec as _find_spec

if _find_spec("distributed") is None:
    raise ImportError(
        'sklearn_silvic.dask needs Dask and its cluster package: pip install "dask[complete]"'
    )

from sklearn_silvic.dask._estimators import (
    DaskSilvicClassifier,
    DaskSilvicRanker,
    DaskSilvicRegressor,
)

__all__ = ["DaskSilvicClassifier", "DaskSilvicRanker", "DaskSilvicRegressor"]

# Pickles name a class by its module, and must still open when private modules have moved.
for _name in __all__:
    globals()[_name].__module__ = __name__
