"""The C++ core. Private: it changes without notice.

Scores are C-contiguous float64 arrays of shape (outputs, rows), changed in place. Long calls
release the GIL.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

MAX_ROWS: int
MAX_LEAVES: int
MAX_THREADS: int
METAL_SOURCE: str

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
    @property
    def n_rows(self) -> int: ...

class Dataset:
    """The binned `rows` of a table. `ids` are their numbers among the rows of all shards."""

    def __init__(
        self,
        table: Table,
        rows: NDArray[np.uint32],
        ids: NDArray[np.uint32],
        *,
        is_categorical: list[bool],
        max_bin: int,
        min_data_in_bin: int,
        subsample_for_bin: int,
        seed: int,
        n_threads: int,
        shards: Collective | None = None,
    ) -> None: ...
    @property
    def n_dense_values(self) -> int: ...

def hold_out(
    ids: NDArray[np.uint32],
    strata: NDArray[np.uint32],
    wanted: NDArray[np.int64],
    seed: int,
    shards: Collective | None = None,
) -> NDArray[np.uint32]:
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

    def __init__(self, curve: Curve, scale: float = 1, averages: bool = False) -> None: ...
    @property
    def curve(self) -> Curve: ...
    @property
    def scale(self) -> float: ...
    @property
    def averages(self) -> bool: ...
    def apply(self, scores: NDArray[np.float64], n_iterations: int, n_threads: int) -> None: ...

class NodeSummary:
    @property
    def value(self) -> float: ...
    @property
    def weight(self) -> float: ...
    @property
    def count(self) -> int: ...

class Branch:
    """A split. A child c >= 0 is another branch, and a child c < 0 is leaf ~c."""

    @property
    def feature(self) -> int: ...
    @property
    def threshold(self) -> float: ...
    @property
    def levels(self) -> list[int]: ...
    @property
    def missing_type(self) -> int: ...
    @property
    def left(self) -> int: ...
    @property
    def right(self) -> int: ...
    @property
    def gain(self) -> float: ...
    @property
    def summary(self) -> NodeSummary: ...
    def goes_left(self, value: float, /) -> bool: ...

class Tree:
    @property
    def branches(self) -> list[Branch]: ...
    @property
    def leaves(self) -> list[NodeSummary]: ...

class Model:
    """An intercept and trees. Immutable."""

    @staticmethod
    def from_bytes(state: bytes, /) -> Model: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_lightgbm(
        trees: str, first_line: int, n_features: int, n_outputs: int, link: Link, /
    ) -> Model: ...
    def to_lightgbm(self) -> list[str]:
        """Return each tree's block of model.txt. The first iteration includes the intercept."""

    @property
    def link(self) -> Link: ...
    @property
    def n_features(self) -> int: ...
    @property
    def n_outputs(self) -> int: ...
    @property
    def n_iterations(self) -> int: ...
    @property
    def intercept(self) -> NDArray[np.float64]: ...
    def tree(self, index: int, /) -> Tree: ...
    def first(self, n_iterations: int, /) -> Model: ...
    def step(self, iteration: int, /) -> Model: ...
    def output(self, k: int, /) -> Model: ...
    def extended(self, steps: list[Model], /) -> Model: ...
    def without_intercept(self) -> Model: ...
    def recoded(self, codes: dict[int, dict[int, int]], /) -> Model:
        """Give the levels of some features new codes."""

    def threshold_ranges(self) -> dict[int, tuple[float, float]]: ...
    def importances(self, by_gain: bool) -> NDArray[np.float64]: ...
    def add_scores(
        self, table: Table, rows: NDArray[np.uint32], scores: NDArray[np.float64], n_threads: int
    ) -> None:
        """Add the trees' outputs, without the intercept."""

    def find_leaves(
        self, table: Table, rows: NDArray[np.uint32], n_threads: int, /
    ) -> NDArray[np.int32]: ...
    def contributions(
        self, table: Table, rows: NDArray[np.uint32], n_threads: int, /
    ) -> NDArray[np.float64]:
        """Return SHAP values of shape (rows, outputs, features + 1)."""

class Units: ...

class Objective:
    """A loss on fixed targets. Several targets have the shape (targets, rows)."""

    def __init__(
        self,
        name: str,
        y: NDArray[np.float64],
        weights: NDArray[np.float64] | None = None,
        *,
        n_classes: int = 0,
        parameters: tuple[float, ...] = (),
        query_ends: NDArray[np.uint32] | None = None,
        n_threads: int = 1,
        shards: Collective | None = None,
    ) -> None: ...
    @property
    def link(self) -> Link: ...
    @property
    def n_outputs(self) -> int: ...
    def take_derivatives_from(
        self, function: Callable[[NDArray[np.float64], bool], NDArray[np.float64]], /
    ) -> None:
        """`function(scores, is_probe)` returns the shape (2, outputs, rows), or NaN for a probe."""

    def units(self, start: NDArray[np.float64], /) -> list[Units]:
        """Measure what "auto" penalties are multiples of, at the constant model's scores."""

    def has_risen(
        self, before: NDArray[np.float64], after: NDArray[np.float64], margin: float, /
    ) -> bool:
        """Whether the loss is higher at the later scores, by more than the share `margin`."""

    def derivatives(self, scores: NDArray[np.float64], /) -> NDArray[np.float64]:
        """Return unweighted gradients and Hessians, of shape (2, outputs, rows)."""

    def constant_model(self, n_features: int, offsets: NDArray[np.float64], /) -> Model: ...
    def mean_loss(self, scores: NDArray[np.float64], /) -> float: ...
    def roc_auc(self, scores: NDArray[np.float64], /) -> float: ...
    def average_precision(self, scores: NDArray[np.float64], /) -> float: ...

class TreeParams:
    """Has the fields of native/learner/params.hpp."""

    seed: int
    subsample: float
    subsample_freq: int
    def __init__(self) -> None: ...

class DeviceError(RuntimeError): ...
class NoDeviceError(DeviceError): ...

class MetalOptions:
    """See native/backend/metal/metal_backend.hpp."""

    stand_in: str
    cpu_cutoff: int
    slice_rows: int
    def __init__(self) -> None: ...

def metal_self_test(options: MetalOptions, /) -> str:
    """Return the GPU's name if it agrees with the CPU, and raise DeviceError otherwise."""

class Booster:
    """Runs on its objective's threads and shards. It keeps no state between iterations."""

    def __init__(
        self,
        dataset: Dataset,
        objective: Objective,
        units: list[Units],
        params: TreeParams,
        metal: MetalOptions | None = None,
    ) -> None: ...
    @property
    def has_used_gpu(self) -> bool: ...
    def grow(self, iteration: int, scores: NDArray[np.float64]) -> Model:
        """Add one iteration's trees to `scores`, and return them."""

# For tests.

def supported_isas() -> list[str]: ...
def active_isa() -> str: ...
def use_isa(name: str, /) -> None: ...
def exchange_thread_grain(nanoseconds: int, /) -> int: ...
def portable_exp(x: float, /) -> float: ...
def portable_log(x: float, /) -> float: ...
def describe_features(dataset: Dataset, /) -> list[dict[str, Any]]: ...
def trace_backend(
    dataset: Dataset,
    gradients: NDArray[np.int32],
    hessians: NDArray[np.uint32],
    bits: int,
    features: list[int],
    in_bag: NDArray[np.bool_],
    splits: list[tuple[int, int, list[int]]],
    n_threads: int,
    metal: MetalOptions | None = None,
) -> tuple[list[NDArray[np.int64]], NDArray[np.uint32]]:
    """Return the root's histogram, then both children's of each split, and each row's leaf.

    A split is (leaf, feature, whether each bin goes left). Empty `hessians` are all 1.
    """
