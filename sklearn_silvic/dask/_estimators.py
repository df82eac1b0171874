"""DaskSilvicRegressor, DaskSilvicClassifier and DaskSilvicRanker."""

from sklearn_silvic._estimators.classifier import SilvicClassifier
from sklearn_silvic._estimators.ranker import SilvicRanker
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic._settings.declaration import with_parameters
from sklearn_silvic.dask._base import DaskSilvic, gathering


@with_parameters
class DaskSilvicRegressor(DaskSilvic, SilvicRegressor):
    """A `SilvicRegressor` that fits on Dask arrays or data frames, and predicts lazily.

    Parameters
    ----------
    {parameters}
    """

    _local_kind = SilvicRegressor
    score = gathering(SilvicRegressor.score)


@with_parameters
class DaskSilvicClassifier(DaskSilvic, SilvicClassifier):
    """A `SilvicClassifier` that fits on Dask arrays or data frames, and predicts lazily.

    Parameters
    ----------
    {parameters}
    """

    _local_kind = SilvicClassifier
    score = gathering(SilvicClassifier.score)


@with_parameters
class DaskSilvicRanker(DaskSilvic, SilvicRanker):
    """A `SilvicRanker` that fits on Dask arrays or data frames, and predicts lazily.

    Each query's rows must lie on one worker, so keep them in one partition.

    Parameters
    ----------
    {parameters}
    """

    _local_kind = SilvicRanker
    score = gathering(SilvicRanker.score)
