"""Boosting on a cluster. The client holds the trees, so other workers can take over."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from distributed import Client

from sklearn_silvic import _core
from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._fitting.progress import HookArguments
from sklearn_silvic._inputs.sample import Inputs
from sklearn_silvic.dask._link import WorkerLost
from sklearn_silvic.dask._team import PersistedInputs, Team
from sklearn_silvic.dask._worker import Report, Session

T = TypeVar("T")

# A step that kills worker after worker, as a lack of memory would, is not tried for ever.
_MOST_ATTEMPTS = 4


class ClusterTraining:
    """A `Run`. Starting it sets the estimator's fitted attributes that describe the inputs."""

    def __init__(
        self,
        estimator: BaseSilvic,
        local: BaseSilvic,
        client: Client,
        inputs: dict[str, Inputs],
        *,
        is_warm: bool,
    ) -> None:
        self._estimator = estimator
        self._local = local  # what the workers get
        self._client = client
        self._is_warm = is_warm
        self._data = PersistedInputs(client, inputs)
        self._team: Team | None = None
        self._models: list[_core.Model] = []  # a start, then steps
        self._checksum = 0
        self.training_scores: list[float] = []
        self.validation_scores: list[float] = []
        self.device = "cpu"

    def start(self) -> None:
        self._persevere(self._started_team)

    def advance(self) -> _core.Model:
        self._persevere(lambda: self._take(self._started_team().run(Session.advance)))
        return self._models[-1]

    def has_diverged(self) -> bool:
        return self._persevere(lambda: self._started_team().run(Session.has_diverged)[0])

    def _persevere(self, step: Callable[[], T]) -> T:
        attempt = 0
        while True:
            attempt += 1
            try:
                return step()
            except WorkerLost as error:
                self._disband()
                if attempt == _MOST_ATTEMPTS:
                    raise RuntimeError(
                        f"Workers were lost {attempt} times in a row, and last {error}. They may "
                        "be running out of memory, or be unable to reach each other."
                    ) from error
                logging.getLogger(__package__).warning("%s. The fit resumes.", error)

    def _started_team(self) -> Team:
        if self._team is not None:
            return self._team
        self._team = Team(self._client, self._data)
        self._team.assemble()
        resumed = self.current_model().to_bytes() if self._models else None
        reports = self._team.run(Session.start, self._local, self._is_warm, resumed)
        if resumed is None:
            self._estimator.__dict__.pop("feature_names_in_", None)
            self._estimator.__dict__.update(reports[0].attributes)
            self._take(reports)
        elif _checksum(reports) != self._checksum:
            raise RuntimeError(
                "A worker was lost, and the partitions that Dask computed again differ from those "
                "it held. Build the data without unseeded random steps, or write it to files first."
            )
        return self._team

    def _take(self, reports: list[Report]) -> None:
        self._models.append(_core.Model.from_bytes(reports[0].model))
        self.training_scores += reports[0].training_scores
        self.validation_scores += reports[0].validation_scores
        self.device = reports[0].device
        self._checksum = _checksum(reports)

    def _disband(self) -> None:
        team, self._team = self._team, None
        if team is not None:
            team.disband()

    def close(self) -> None:
        self._disband()
        self._data.release()

    def current_model(self) -> _core.Model:
        self._models = [self._models[0].extended(self._models[1:])]
        return self._models[0]

    def hook_arguments(self, final: _core.Model | None = None) -> HookArguments:
        inputs = self._data.inputs

        def given(suffix: str, *names: str) -> dict[str, Any]:
            values = {name + suffix: getattr(inputs.get(suffix), name, None) for name in names}
            return {name: value for name, value in values.items() if value is not None}

        def attributes() -> dict[str, Any]:
            model = final or self.current_model()
            return self._estimator._snapshot(model, None, np.empty(0)).__dict__

        return HookArguments(
            X=lambda: inputs[""].X,
            y=lambda: inputs[""].y,
            metadata=lambda: given("", "sample_weight", "qid"),
            validation=lambda: given("_val", "X", "y", "sample_weight", "qid"),
            attributes=attributes,
        )


def _checksum(reports: list[Report]) -> int:
    return sum(report.checksum for report in reports) % 2**64
