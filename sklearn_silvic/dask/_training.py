"""Boosting on a cluster. The client holds the trees, so other workers can take over."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from distributed import Client

from sklearn_silvic import _core
from sklearn_silvic._fitting.boosting import GrowingModel, Run
from sklearn_silvic._inputs.sample import Inputs, suffix_of
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._warnings import Caught, warn
from sklearn_silvic.dask._channel import WorkerLost
from sklearn_silvic.dask._persisting import PersistedInputs
from sklearn_silvic.dask._team import Team
from sklearn_silvic.dask._worker import Session

T = TypeVar("T")

# A step that kills worker after worker, as a lack of memory would, is not tried for ever.
_MOST_ATTEMPTS = 4


class ClusterTraining(Run):
    def __init__(
        self,
        settings: Settings,
        client: Client,
        data: Inputs,
        validation: dict[str, Inputs],
        start: FittedModel | None,
    ) -> None:
        self._settings, self._client, self._start = settings, client, start
        self.training_rows, self.validation_rows = data, next(iter(validation.values()), None)
        self._set_names = list(validation)
        inputs = {"": data} | {suffix_of(name): rows for name, rows in validation.items()}
        self._data = PersistedInputs(client, inputs)
        self._team: Team | None = None
        self._checksum: int | None = None  # of the workers' rows and scores, once they have started
        self._warned: set[Caught] = set()

    def start(self) -> None:
        self._data.check_alignment()
        self._persevere(self._started_team)

    def advance(self) -> _core.Ensemble:
        results = self._run(Session.advance)
        step, self._checksum = results[0][0], _total_checksum(results)
        self.grown.add_scored(*step)
        return step[0]

    def has_diverged(self) -> bool:
        return self._run(Session.has_diverged)[0]

    def _run(self, step: Callable[..., T], *arguments: Any) -> list[T]:
        return self._persevere(lambda: self._ask(self._started_team(), step, *arguments))

    def _ask(self, team: Team, step: Callable[..., T], *arguments: Any) -> list[T]:
        """Return each worker's result, and repeat each of their warnings once a fit."""
        replies = team.run(step, *arguments)
        for caught in (caught for _, warnings in replies for caught in warnings):
            if caught not in self._warned:
                self._warned.add(caught)
                warn(*caught)
        return [result for result, _ in replies]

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
        # A new team continues as a warm start would.
        start = self._start if self._checksum is None else self.grown.model()
        results = self._ask(self._team, Session.start, self._settings, start, self._set_names)
        if self._checksum is None:
            model, self._checksum = results[0][0], _total_checksum(results)
            assert model is not None
            self.grown = GrowingModel(replace(model, settings=self._settings.recorded()))
        elif _total_checksum(results) != self._checksum:
            raise RuntimeError(
                "A worker was lost, and the partitions that Dask computed again differ from those "
                "it held. Build the data without unseeded random steps, or write it to files first."
            )
        return self._team

    def _disband(self) -> None:
        team, self._team = self._team, None
        if team is not None:
            team.disband()

    def close(self) -> None:
        self._disband()
        self._data.release()


def _total_checksum(results: list[tuple[T, int]]) -> int:
    return sum(checksum for _, checksum in results) % 2**64
