"""Estimators that fit on a Dask cluster, and give the same model as on one machine."""

from importlib.util import find_spec as _find_spec

if _find_spec("distributed") is None:
    raise ImportError(
        'sklearn_silvic.dask needs Dask and its cluster package: pip install "sklearn-silvic[dask]"'
    )

from sklearn_silvic.dask._estimators import (
    DaskSilvicClassifier,
    DaskSilvicRanker,
    DaskSilvicRegressor,
)

__all__ = ["DaskSilvicClassifier", "DaskSilvicRanker", "DaskSilvicRegressor"]
