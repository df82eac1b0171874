"""The Dask estimators: what they add to the local ones."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any, ClassVar, Self

from distributed import Client, get_client

from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._estimators.classifier import SilvicClassifier
from sklearn_silvic._estimators.ranker import SilvicRanker
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic._fitting.boosting import Run
from sklearn_silvic._inputs.sample import Inputs, suffix_of
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.offsets import refuse_score
from sklearn_silvic._model.outputs import Output
from sklearn_silvic._model.scores import KnownScores
from sklearn_silvic._settings.declaration import parameter, with_parameters
from sklearn_silvic._settings.device_support import obstacle
from sklearn_silvic._settings.scorings import listed_scorers
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic.dask._collections import is_collection
from sklearn_silvic.dask._prediction import map_rows, raw_scores_by_row
from sklearn_silvic.dask._training import ClusterTraining


@with_parameters
class DaskSilvic(BaseSilvic):
    _local_kind: ClassVar[type[BaseSilvic]]

    client: Client | None = parameter(
        [Client, None],
        default=None,
        doc="The cluster to fit on. None means the current client. Pickles leave it out.",
    )

    def to_local(self) -> Any:
        """Return the ordinary estimator with the same settings and trees. It needs no Dask."""
        local = object.__new__(self._local_kind)
        local.__dict__ = self._lasting_attributes()
        del local.__dict__["client"]
        return local

    def _find_client(self) -> Client:
        try:
            client = self.client or get_client()
        except ValueError:
            raise ValueError(
                f"{type(self).__name__} needs a cluster. Start a distributed.Client first, or pass "
                "one as client=."
            ) from None
        if client.asynchronous or client.status != "running":
            raise ValueError("The client must be running, and not be asynchronous.")
        return client

    def _run(
        self,
        settings: Settings,
        data: Inputs,
        validation: dict[str, Inputs],
        start: FittedModel | None,
    ) -> Run:
        others = {f"X{suffix_of(name)}": rows for name, rows in validation.items()}
        for name, rows in ({"X": data} | others).items():
            if not is_collection(rows.X):
                raise TypeError(
                    f"{name} must be a Dask array or data frame, not {type(rows.X).__name__}. "
                    f"For data in memory, {self._local_kind.__name__} gives the same model."
                )
        is_scored = (
            validation or settings.holds_out_rows or settings.score_training not in ("auto", False)
        )
        if is_scored and listed_scorers(settings.scoring) != ["loss"]:
            raise ValueError(
                f'On a cluster, validation needs scoring="loss", not {settings.scoring!r}: other '
                "scores cannot be added up from the workers' own."
            )
        if device := obstacle(settings.device, "a cluster"):
            local = self._local_kind.__name__
            raise ValueError(f"{device}, cannot be used on a cluster. {local} can use one GPU.")
        if settings.task == "regressor" and settings.loss().kind.shape:
            raise ValueError(
                f"objective={settings.objective!r} cannot be used on a cluster, since it needs all "
                f"rows in one process. {self._local_kind.__name__} can use it."
            )
        if settings.boosting_type == "dart":
            raise ValueError(
                'boosting_type="dart" cannot be used on a cluster, since the fit could not resume '
                f"after losing a worker. {self._local_kind.__name__} can use it."
            )
        return ClusterTraining(settings, self._find_client(), data, validation, start)

    def _compute(self, output: Output, X: Any, **options: Any) -> Any:
        if not is_collection(X):
            return super()._compute(output, X, **options)
        return map_rows(output, self._fitted(), X, self.n_jobs, self.client, **options)

    def _compute_stages(self, output: Output, X: Any, **options: Any) -> Iterator[Any]:
        if not is_collection(X):
            return super()._compute_stages(output, X, **options)
        model = self._fitted()
        stages = map(model.first, range(1, model.trees.n_iterations + 1))
        return (map_rows(output, own, X, self.n_jobs, self.client, **options) for own in stages)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"client": None}

    def __sklearn_clone__(self) -> Self:
        # A client cannot be copied.
        detached = copy(self)
        detached.client = None
        twin: Self = super(DaskSilvic, detached).__sklearn_clone__()
        twin.client = self.client
        return twin


def _gathering(score: Callable[..., float]) -> Any:
    """Wrap a `score` method. The workers predict, and the client gets raw scores and targets."""

    @wraps(score)
    def on_client(self: DaskSilvic, X: Any, *arguments: Any, **options: Any) -> float:
        if not is_collection(X):
            return score(self, X, *arguments, **options)

        def computed(value: Any) -> Any:
            return value.compute(scheduler=self.client) if is_collection(value) else value

        model = self._fitted()
        offsets = options.pop("init_score", None)
        if offsets is None and model.needs_init_score:
            refuse_score()
        scores = computed(
            map_rows(raw_scores_by_row, model, X, self.n_jobs, self.client, offsets)
        ).T
        local = self.to_local()._with(replace(model, known_scores=KnownScores(X, scores)))
        options = {name: computed(value) for name, value in options.items()}
        return score(local, X, *map(computed, arguments), **options)

    return on_client


@with_parameters
class DaskSilvicRegressor(DaskSilvic, SilvicRegressor):
    """A `SilvicRegressor` that fits on Dask arrays or data frames, and predicts lazily.

    Parameters
    ----------
    {parameters}
    """

    _local_kind = SilvicRegressor
    score = _gathering(SilvicRegressor.score)


@with_parameters
class DaskSilvicClassifier(DaskSilvic, SilvicClassifier):
    """A `SilvicClassifier` that fits on Dask arrays or data frames, and predicts lazily.

    Parameters
    ----------
    {parameters}
    """

    _local_kind = SilvicClassifier
    score = _gathering(SilvicClassifier.score)


@with_parameters
class DaskSilvicRanker(DaskSilvic, SilvicRanker):
    """A `SilvicRanker` that fits on Dask arrays or data frames, and predicts lazily.

    Each query's rows must lie on one worker, so keep them in one partition.

    Parameters
    ----------
    {parameters}
    """

    _local_kind = SilvicRanker
    score = _gathering(SilvicRanker.score)
