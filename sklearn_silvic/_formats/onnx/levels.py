"""From categories to their codes, for many columns at once."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any, Literal

import numpy as np

from sklearn_silvic._formats.onnx.graph import Graph, refuse
from sklearn_silvic._inputs.levels import Levels

Holds = Literal["text", "integers", "floats"]
_ANY_KEY = {"strings": "", "int64s": 0, "floats": 0.5}


def _is_whole(value: Any) -> bool:
    is_integer = isinstance(value, Integral | np.bool_) or (
        isinstance(value, float | np.floating) and float(value).is_integer()
    )
    return is_integer and abs(int(value)) < 2**63


def _is_fraction(value: Any) -> bool:
    return (
        isinstance(value, float | np.floating)
        and abs(float(value)) < 2**22
        and not _is_whole(value)
    )


def check_levels(label: Any, levels: Levels, holds: Holds) -> None:
    for value in levels.values:
        if not (isinstance(value, str) or _is_whole(value) or _is_fraction(value)):
            refuse(
                f"column {label!r} has the level {value!r}, which ONNX cannot look up. Fit with "
                "the levels as text"
            )
        is_cut_off = holds == "integers" and _is_fraction(value)
        if is_cut_off or isinstance(value, str) != (holds == "text"):
            refuse(
                f"column {label!r} has levels such as {value!r}, but its input holds "
                f"{holds}. Give its type in initial_types"
            )
    fractions = list(filter(_is_fraction, levels.values))
    if len(set(map(np.float32, fractions))) < len(fractions):
        refuse(f"column {label!r} has levels that are equal in float32. Fit with them as text")


def _look_up(graph: Graph, block: str, key_type: str, columns: list[dict[Any, int]]) -> str:
    """Return float64 codes, with NaN for other values. Each column has its own dict of codes."""
    # The operator needs a key.
    keys = list(dict.fromkeys(key for own in columns for key in own)) or [_ANY_KEY[key_type]]
    numbers, n = {key: i for i, key in enumerate(keys)}, len(keys) + 1
    starts = graph.constant(np.arange(len(columns)) * n + 1, np.int64)
    in_column = graph.add("Add", graph.find(block, key_type, keys), starts)
    codes = {
        j * n + 1 + numbers[key]: code for j, own in enumerate(columns) for key, code in own.items()
    }
    places = graph.find(in_column, "int64s", list(codes) or [0])
    return graph.add("Gather", graph.constant([*codes.values(), math.nan]), places)


def add_codes(graph: Graph, block: str, holds: Holds, columns: list[dict[Any, int]]) -> str:
    """Match as `Levels.code_of` does: text and whole numbers exactly, and fractions in float32."""

    def some(is_wanted: Callable[[Any], bool], convert: type) -> list[dict[Any, int]]:
        return [
            {convert(value): code for value, code in own.items() if is_wanted(value)}
            for own in columns
        ]

    if holds == "text":
        return _look_up(graph, block, "strings", columns)
    integers = graph.cast(block, np.int64)
    codes = _look_up(graph, integers, "int64s", some(_is_whole, int))
    if holds == "integers":
        return codes
    fractions = some(_is_fraction, np.float32)
    others = _look_up(graph, graph.cast(block, np.float32), "floats", fractions)
    is_whole = graph.add("Equal", *(graph.cast(own, np.float64) for own in (block, integers)))
    return graph.add("Where", is_whole, codes, others)
