"""What a model knows of the columns that it was fitted on."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._inputs.levels import Levels


class Origin(TypedDict):
    """What a model that LightGBM fitted keeps of its file."""

    header: dict[str, str]  # the lines that describe features
    parameters: dict[str, str]
    # The levels of each pandas category column. The file doesn't say which columns those were.
    category_lists: list[list[Any]]


@dataclass(frozen=True, eq=False)
class Schema:
    names: NDArray[Any] | None  # if X was a data frame whose column names are strings
    is_categorical: NDArray[np.bool_]
    levels: dict[int, Levels]  # by the column's position
    origin: Origin | None = None

    @property
    def n_columns(self) -> int:
        return len(self.is_categorical)

    def labels(self) -> list[str]:
        """Return the names, or LightGBM's for unnamed columns."""
        if self.names is None:
            return [f"Column_{j}" for j in range(self.n_columns)]
        return list(self.names)
