"""What a model that LightGBM fitted keeps of its file, and of LightGBM's way of reading X."""

from typing import Any, TypedDict

from sklearn_silvic._inputs.features import Features
from sklearn_silvic._inputs.levels import Levels


class Origin(TypedDict):
    header: dict[str, str]  # the lines that describe features
    parameters: dict[str, str]
    # The levels of each pandas category column. The file doesn't say which columns those were.
    category_lists: list[list[Any]]


def place_levels(
    origin: Origin, likely: dict[int, Levels], features: Features
) -> dict[int, Levels]:
    """Find the columns that the lists of levels belong to. `likely` follows from the file alone."""
    lists = origin["category_lists"]
    if not lists or features.is_numeric_matrix:
        return {}
    positions = features.find_pandas_categories()
    if len(positions) == len(lists) and positions != list(likely):
        return {j: Levels(own, "pandas") for j, own in zip(positions, lists, strict=True)}
    if not likely:
        raise ValueError(
            f"LightGBM fitted this model on a pandas frame with {len(lists)} category columns, "
            f"and its file doesn't say which they were. X has {len(positions)}. Give the same "
            "columns the category dtype."
        )
    return likely
