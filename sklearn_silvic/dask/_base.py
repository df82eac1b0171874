"""What the Dask estimators add to the local ones."""

from copy import copy
from typing import Any, ClassVar, Self

from distributed import Client, get_client

from sklearn_silvic import _core
from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._fitting.boosting import Run
from sklearn_silvic._inputs.sample import Inputs
from sklearn_silvic.dask._collections import is_collection
from sklearn_silvic.dask._prediction import lazy
from sklearn_silvic.dask._training import ClusterTraining


class DaskSilvic(BaseSilvic):
    _local_kind: ClassVar[type[BaseSilvic]]
    client: Client | None

    apply = lazy(BaseSilvic.apply)
    predict_contributions = lazy(BaseSilvic.predict_contributions)

    def to_local(self) -> Any:
        """Return the ordinary estimator with the same settings and trees. It needs no Dask."""
        local = object.__new__(self._local_kind)
        local.__dict__.update(
            {name: value for name, value in vars(self).items() if name != "client"}
        )
        return local

    def _portable(self) -> BaseSilvic:
        """Return what workers get. Callbacks and metadata routing are the client's business."""
        local: BaseSilvic = self.to_local()
        for name in ("_skl_callbacks", "_metadata_request"):
            local.__dict__.pop(name, None)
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

    def _prepare(self, data: Inputs, validation: Inputs | None, start: _core.Model | None) -> Run:
        inputs = {"": data} if validation is None else {"": data, "_val": validation}
        for suffix, own in inputs.items():
            if not is_collection(own.X):
                raise TypeError(
                    f"X{suffix} must be a Dask array or data frame, not {type(own.X).__name__}. "
                    f"For data in memory, {self._local_kind.__name__} gives the same model."
                )
        if self.scoring != "loss" and (validation is not None or self._asks_for_validation()):
            raise ValueError(
                f'On a cluster, validation needs scoring="loss", not {self.scoring!r}: other '
                "scores cannot be added up from the workers' own."
            )
        return ClusterTraining(
            self, self._portable(), self._find_client(), inputs, is_warm=start is not None
        )

    def model_to_string(self) -> str:
        """Return the model in LightGBM's text format. Raise ValueError if that cannot hold it."""
        return str(self.to_local().model_to_string())

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"client": None}

    def __sklearn_clone__(self) -> Self:
        # A client cannot be copied.
        detached = copy(self).set_params(client=None)
        twin: Self = super(DaskSilvic, detached).__sklearn_clone__()
        twin.client = self.client
        return twin
