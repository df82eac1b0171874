"""The C++ core. Private: it changes without notice.

Scores are C-contiguous float64 arrays of shape (outputs, rows), changed in place. Long calls
release the GIL. An editable build also has the tests' probes, from native/bindings/probes.cpp.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, ClassVar, Final, Protocol

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._types import Floats, Rows

MAX_ROWS: int
MAX_LEAVES: int
MAX_THREADS: int

class Collective(Protocol):
    """Joins shards. Each one makes the same calls in the same order, and gets the same answers.

    The next call may overwrite both `values` and the result.
    """

    def sum(self, values: NDArray[np.int64]) -> NDArray[np.int64]: ...
    def max(self, values: NDArray[np.int64]) -> NDArray[np.int64]: ...
    def gather(self, data: bytes) -> bytes: ...

class Table:
    """A view of arrays whose types `core_dtype` allows. Categorical columns hold level codes."""

    @staticmethod
    def from_matrix(matrix: NDArray[Any], /) -> Table: ...
    @staticmethod
    def from_columns(columns: list[NDArray[Any]], /) -> Table: ...
    @staticmethod
    def from_sparse_rows(
        data: NDArray[Any], indices: NDArray[Any], indptr: NDArray[Any], n_columns: int, /
    ) -> Table: ...
    @staticmethod
    def stack(tables: list[Table], n_columns: int, /) -> Table: ...
    @staticmethod
    def beside(tables: list[Table], /) -> Table: ...
    def with_pairs(self, pairs: Sequence[tuple[int, str, int]], /) -> Table:
        """Add a column for each of the pairs, such as (0, "/", 3). Nothing is copied."""

    def column(self, index: int, rows: Rows, /) -> Floats: ...
    def nonzero(self) -> tuple[Floats, NDArray[np.int64], NDArray[np.int64]]:
        """Return compressed rows: the values, their columns, and where each row starts."""

    n_rows: Final[int]
    is_sparse: Final[bool]

def calendar_parts(seconds: Floats, /) -> NDArray[np.float32]:
    """Return a row for each part that native/data/calendar.hpp lists."""

def concordance(bounds: Floats, weights: Floats | None, risks: Floats, /) -> float: ...
def hash_rows(table: Table, rows: Rows, /) -> NDArray[np.uint64]: ...
def chance_of_equal_rows(table: Table, rows: Rows, /) -> float:
    """That two of the rows would be equal if the columns were independent."""

class BinParams:
    """Has the fields of native/data/bin_mapper.hpp."""

    names: ClassVar[list[str]]
    min_child_samples: int
    def __init__(self) -> None: ...

class Dataset:
    """The binned `rows` of a table. `ids` are their numbers among the rows of all shards."""

    def __init__(
        self,
        table: Table,
        rows: Rows,
        ids: Rows,
        *,
        is_categorical: list[bool],
        params: BinParams,
        seed: int,
        n_threads: int,
        shards: Collective | None = None,
    ) -> None: ...
    n_dense_values: Final[int]
    def alike(
        self, table: Table, rows: Rows, ids: Rows, n_threads: int, shards: Collective | None, /
    ) -> Dataset | None:
        """Return other rows in these bins, or None if they have a NaN that has no bin."""

    def add_scores(self, trees: Ensemble, scores: Floats, n_threads: int) -> None:
        """Add trees that were grown on these bins, and have no linear leaves."""

def hold_out(
    ids: Rows, strata: Rows, wanted: NDArray[np.int64], seed: int, shards: Collective | None = None
) -> Rows:
    """Return the positions of `wanted[s]` random rows of each stratum s, ascending."""

class Curve(Enum):
    identity = 0
    sigmoid = 1
    softmax = 2
    exp = 3
    softplus = 4
    signed_square = 5
    sorted = 6

class Link:
    """From scores to predictions: curve(scale * score), after any averaging over iterations."""

    def __init__(
        self, curve: Curve, scale: float = 1, averages: bool = False, curves: Sequence[Curve] = ()
    ) -> None: ...
    curve: Final[Curve]
    scale: Final[float]
    averages: Final[bool]
    curves: Final[list[Curve]]
    def apply(self, scores: Floats, n_iterations: int, n_threads: int) -> None: ...

class NodeSummary:
    value: Final[float]
    weight: Final[float]
    count: Final[int]

class Branch:
    """A split. A child c >= 0 is another branch, and a child c < 0 is leaf ~c."""

    feature: Final[int]
    threshold: Final[float]
    levels: Final[list[int]]
    missing_type: Final[int]
    left: Final[int]
    right: Final[int]
    gain: Final[float]
    summary: Final[NodeSummary]
    def goes_left(self, value: float, /) -> bool: ...

class Tree:
    branches: Final[list[Branch]]
    leaves: Final[list[NodeSummary]]
    shrinkage: Final[float]
    def output(self, k: int, /) -> Tree:
        """Of a tree with vector leaves."""

class Ensemble:
    """An intercept and trees. Immutable."""

    def __init__(self, n_features: int, link: Link, intercept: list[float], /) -> None: ...
    @staticmethod
    def from_bytes(state: bytes, /) -> Ensemble: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_lightgbm(
        trees: str, first_line: int, n_features: int, n_outputs: int, link: Link, /
    ) -> Ensemble: ...
    def to_lightgbm(self) -> list[str]:
        """Return each tree's block of model.txt. The first iteration includes the intercept."""

    link: Final[Link]
    n_features: Final[int]
    n_outputs: Final[int]
    n_iterations: Final[int]
    n_trees: Final[int]
    has_vector_leaves: Final[bool]
    def separated(self) -> Ensemble:
        """Return the same scores from a tree for each output. `joined` undoes it."""

    def joined(self) -> Ensemble: ...
    intercept: Final[Floats]
    def tree(self, index: int, /) -> Tree: ...
    def first(self, n_iterations: int, /) -> Ensemble: ...
    def picked(self, factors: Sequence[tuple[int, float]], /) -> Ensemble:
        """Return these iterations' trees, each times its factor, with an intercept of zero."""

    def with_leaf_values(self, by_tree: dict[int, list[float]], /) -> Ensemble: ...
    def output(self, k: int, /) -> Ensemble: ...
    def extended(self, steps: list[Ensemble], /) -> Ensemble: ...
    def without_intercept(self) -> Ensemble: ...
    @property
    def sample_advice(self) -> list[float]:
        """For each last tree, the share of rows that split_sample="auto" wants next, or 0."""

    def with_sample_advice(self, advice: list[float], /) -> Ensemble: ...
    has_linear_leaves: Final[bool]
    @property
    def centres(self) -> list[float]:
        """For each term of the linear leaves, the value from which contributions are measured."""

    def with_centres(self, centres: list[float], /) -> Ensemble: ...
    @staticmethod
    def blend(models: list[Ensemble], weights: list[float], /) -> Ensemble:
        """Return the weighted sum. It has as many features as the widest of the models."""

    def recoded(self, codes: dict[int, dict[int, int]], /) -> Ensemble:
        """Give the levels of some features new codes. Ordered levels must keep their order."""

    def threshold_ranges(self) -> dict[int, tuple[float, float]]: ...
    def importances(self, by_gain: bool) -> Floats: ...
    def contributions(self, table: Table, rows: Rows, n_threads: int, /) -> Floats:
        """Return SHAP values of shape (rows, outputs, features + 1)."""

    def interactions(self, table: Table, rows: Rows, n_threads: int, /) -> Floats:
        """Return SHAP interaction values of shape (rows, features, features, outputs)."""

class Predictor:
    """An ensemble's trees, laid out for speed."""

    def __init__(self, trees: Ensemble, /) -> None: ...
    def add_scores(self, table: Table, rows: Rows, scores: Floats, n_threads: int) -> None:
        """Add the trees' outputs, without the intercept."""

    def find_leaves(self, table: Table, rows: Rows, n_threads: int, /) -> NDArray[np.int32]: ...

def portable_log(x: float, /) -> float:
    """The same on every machine. For positive normal numbers."""

def dropout_draws(seed: int, iteration: int, n: int, /) -> Floats:
    """Return numbers that are uniform from 0 to 1."""

def fit_additive(
    table: Table,
    rows: Rows,
    targets: Floats,
    weights: Floats,
    features: list[tuple[int, bool]],
    params: TreeParams,
    /,
) -> Ensemble:
    """Return a tree for each of `features`, which are pairs of a number and is_categorical."""

def rank_in_queries(scores: Floats, query_ends: Rows, /) -> Rows:
    """Return each query's rows from the highest score down. Equal scores keep their order."""

class Units: ...

class Objective:
    """A loss on fixed targets. Several targets have the shape (targets, rows)."""

    def __init__(
        self,
        name: str,
        y: Floats,
        weights: Floats | None = None,
        *,
        n_classes: int = 0,
        parameters: tuple[float, ...] = (),
        query_ends: Rows | None = None,
        n_threads: int = 1,
        shards: Collective | None = None,
    ) -> None: ...
    link: Final[Link]
    n_outputs: Final[int]
    def take_derivatives_from(self, function: Callable[[Floats, bool], Floats], /) -> None:
        """`function(scores, is_probe)` returns the shape (2, outputs, rows), or NaN for a probe."""

    def baseline_hazard(self, risks: Floats, /) -> list[list[float]]: ...
    def units(self, start: Floats, with_spreads: bool = False) -> list[Units]:
        """Measure what "auto" penalties are multiples of, at the constant model's scores."""

    def has_risen(self, before: Floats, after: Floats, margin: float, /) -> bool:
        """Whether the loss is higher at the later scores, by more than the share `margin`."""

    def best_constant(self, n_features: int, offsets: Floats, /) -> Ensemble: ...
    def mean_loss(self, scores: Floats, /) -> float: ...
    def mean_loss_ahead(self, scores: Floats, /) -> float:
        """The same, and quicker on the whole if the next iteration starts from these scores."""

    def derivatives(self, scores: Floats, /) -> Floats:
        """Return the unweighted gradients and Hessians, in the shape (2, outputs, rows)."""

    def metric(self, name: str, scores: Floats, /) -> float:
        """See native/objective/metrics.hpp."""

class TreeParams:
    """Has the fields of native/learner/params.hpp."""

    names: ClassVar[list[str]]
    level_set_limits: dict[int, int]
    def __init__(self) -> None: ...

class DeviceError(RuntimeError): ...
class NoDeviceError(DeviceError): ...

class GpuOptions:
    """See native/backend/gpu.hpp."""

    stand_in: str
    wanted_blocks: int
    cpu_cutoff: int
    shelf_bytes: int
    updates_per_command: int
    def __init__(self, device: str, stand_in: str = "") -> None: ...

# The major version of the toolkit that compiled the CUDA kernels, or 0 if none are built in.
CUDA_VERSION: Final[int]

def is_forked_on_macos(stand_in: str, /) -> bool: ...
def gpu_self_test(options: GpuOptions, /) -> tuple[str, bool]:
    """Return the GPU's name and whether it shares the CPU's memory, or raise DeviceError."""

class Booster:
    """Runs on its objective's shards."""

    def __init__(
        self,
        dataset: Dataset,
        objective: Objective,
        units: list[Units],
        params: TreeParams,
        gpu: GpuOptions | None = None,
        n_threads: int = 1,
    ) -> None: ...
    has_used_gpu: Final[bool]
    keeps_scores: Final[bool]
    def grow(self, iteration: int, earlier: Ensemble, scores: Floats) -> Ensemble:
        """Add one iteration's trees to `scores`, or to a copy that it keeps, and return them."""

    def next_share(self, earlier: Ensemble, /) -> float:
        """The share of the rows on which the next trees' splits are searched."""

    # These are for a booster that keeps scores. See KeptScores in native/learner/engine.hpp.
    def fetch_scores(self, out: Floats) -> None: ...
    def watch(
        self, rows: Dataset, scores: Floats, of_these: Objective, of_own: Objective, /
    ) -> None: ...
    def mean_losses(self) -> list[float]: ...

def supported_isas() -> list[str]: ...
def active_isa() -> str: ...
def use_isa(name: str, /) -> None: ...
def exchange_thread_grain(nanoseconds: int, /) -> int: ...
