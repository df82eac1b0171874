"""Binned training rows, with all that their bins depend on. Fits can share them."""

from dataclasses import dataclass, replace

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.core_params import core_params
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads


@dataclass(frozen=True, eq=False)
class Bins:
    problem: Problem  # whose training rows these are
    params: _core.BinParams
    seed: int
    data: _core.Dataset

    @classmethod
    def learn(cls, settings: Settings, problem: Problem) -> "Bins":
        sample, schema = problem.training, problem.schema
        params = core_params(_core.BinParams, settings, schema)
        data = _core.Dataset(
            problem.table,
            sample.rows,
            sample.ids,
            is_categorical=schema.is_categorical.tolist() + [False] * len(schema.derived_features),
            params=params,
            seed=settings.seed_of_bins,
            n_threads=count_threads(settings.n_jobs),
            shards=sample.shards.collective,
        )
        return cls(problem, params, settings.seed_of_bins, data)

    def check(self, settings: Settings, problem: Problem) -> None:
        """Raise ValueError unless a fit with these settings can use the bins for its rows."""
        own, wanted = self.problem, core_params(_core.BinParams, settings, problem.schema)
        # Columns that could never fill such a leaf have no bins, so a higher limit does no harm.
        is_met = {
            name: getattr(wanted, name) == getattr(self.params, name) for name in wanted.names
        } | {
            "min_child_samples": wanted.min_child_samples >= self.params.min_child_samples,
            "random_state": settings.seed_of_bins == self.seed,
            "columns": problem.schema.levels is own.schema.levels
            and problem.schema.derived == own.schema.derived,
            "rows": problem.training.X is own.training.X
            and np.array_equal(problem.training.rows, own.training.rows)
            and np.array_equal(problem.training.ids, own.training.ids),
        }
        if unmet := [name for name, value in is_met.items() if not value]:
            raise ValueError(f"The data was binned for a fit with other {' and '.join(unmet)}.")

    def of_rows(self, sample: Sample, table: _core.Table, n_threads: int) -> _core.Dataset | None:
        """Bin any rows alike. Return None if they have a missing value that has no bin."""
        return self.data.alike(table, sample.rows, sample.ids, n_threads, sample.shards.collective)

    def subset(self, sample: Sample, data: _core.Dataset | None) -> "Bins":
        """Return the same bins, for a fit on some of the training rows, as `of_rows` gave them."""
        if data is None or sample.X is not self.problem.training.X:
            raise ValueError("These rows are not among those that were binned.")
        return replace(self, problem=replace(self.problem, training=sample), data=data)
