"""From the graph's inputs to one float64 table, in which levels are replaced by their codes."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np

from sklearn_silvic._formats.onnx.graph import ML, Graph, refuse
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Schema


@dataclass(frozen=True)
class Input:
    """A tensor with one or more of the model's columns."""

    tensor: str
    label: str  # the name that the user gave it
    holds: Literal["text", "integers", "floats"]
    width: int


def add_table(graph: Graph, schema: Schema, inputs: list[Input]) -> tuple[str, list[int]]:
    """Return the table, and each feature's column in it. The codes come after all the numbers."""
    _check_layout(schema, inputs)
    levels = _place_levels(schema, inputs)
    numbers: list[str] = []
    codes: list[str] = []
    positions = [0] * schema.n_columns
    n_numbers = sum(own.width for own in inputs if own.holds != "text")
    first_feature = first_number = 0
    for own in inputs:
        tensor = graph.reshape(own.tensor, 0, own.width)  # which fails on a wrong width
        for i, j in enumerate(range(first_feature, first_feature + own.width)):
            if j in levels:
                _check_levels(schema.label(j), levels[j], own)
                column = graph.add("Gather", tensor, graph.constant([i], np.int64), axis=1)
                positions[j] = n_numbers + len(codes)
                codes.append(_add_codes(graph, column, own, levels[j]))
            elif own.holds == "text":
                refuse(f"column {schema.label(j)!r} holds numbers, but its input holds text")
            else:
                positions[j] = first_number + i
        first_feature += own.width
        if own.holds != "text":
            numbers.append(graph.cast(tensor, np.float64))
            first_number += own.width
    return graph.add("Concat", *numbers, *codes, axis=1), positions


def _check_layout(schema: Schema, inputs: list[Input]) -> None:
    if (width := sum(own.width for own in inputs)) != schema.n_columns:
        refuse(f"it has {schema.n_columns} features, but its inputs have {width} columns")
    if schema.names is None or len(inputs) != width:
        return
    # LightGBM writes spaces as underscores.
    given = [own.label.replace(" ", "_") for own in inputs]
    known = [str(name).replace(" ", "_") for name in schema.names]
    for j, label in enumerate(given):
        if label != known[j] and label in known:
            refuse(f"the input {inputs[j].label!r} is not in the position that it had in fit")


def _place_levels(schema: Schema, inputs: list[Input]) -> dict[int, Levels]:
    """LightGBM's file lists the levels of pandas categories, but not which columns had them."""
    if schema.origin is None:
        return schema.levels
    lists = schema.origin["category_lists"]
    holds = [own.holds for own in inputs for _ in range(own.width)]
    texts = [j for j, own in enumerate(holds) if own == "text"]
    if len(texts) == len(lists):
        return {j: Levels(own, "pandas") for j, own in zip(texts, lists, strict=True)}
    if len(inputs) == 1 and not texts and all(map(_leaves_codes_clear, lists)):
        return {}  # the inputs are codes, as in an array for `predict`
    if len(inputs) != schema.n_columns or len(schema.levels) != len(lists):
        refuse(
            f"LightGBM fitted it on {len(lists)} pandas category columns, and it is not clear "
            "which inputs hold their levels. Give each column an input of its own, with text "
            "levels as strings. If that fails too, fit with text levels or with integer codes"
        )
    return schema.levels


def _leaves_codes_clear(values: list[Any]) -> bool:
    """Whether numbers in place of these levels have only one meaning."""
    return all(isinstance(own, str) for own in values) or values == list(range(len(values)))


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


def _check_levels(label: Any, levels: Levels, source: Input) -> None:
    for value in levels.values:
        if not (isinstance(value, str) or _is_whole(value) or _is_fraction(value)):
            refuse(
                f"column {label!r} has the level {value!r}, which ONNX cannot look up. Fit with "
                "the levels as text"
            )
        is_cut_off = source.holds == "integers" and _is_fraction(value)
        if is_cut_off or isinstance(value, str) != (source.holds == "text"):
            refuse(
                f"column {label!r} has levels such as {value!r}, but its input holds "
                f"{source.holds}. Give its type in initial_types"
            )
    fractions = list(filter(_is_fraction, levels.values))
    if len(set(map(np.float32, fractions))) < len(fractions):
        refuse(f"column {label!r} has levels that are equal in float32. Fit with them as text")


def _look_up(graph: Graph, column: str, key_type: str, codes: dict[Any, int]) -> str:
    """Return float32 codes, with NaN for other values."""
    table: dict[Any, Any] = dict(codes)
    if not table:  # the operator needs a key
        table["" if key_type == "strings" else 0] = math.nan
    attributes = {
        f"keys_{key_type}": list(table),
        "values_floats": list(map(float, table.values())),
        "default_float": math.nan,
    }
    return graph.add("LabelEncoder", column, op_domain=ML, op_version=2, **attributes)


def _add_codes(graph: Graph, column: str, source: Input, levels: Levels) -> str:
    """Match as `Levels.code_of` does: text and whole numbers exactly, and fractions in float32."""
    if source.holds == "text":
        return graph.cast(_look_up(graph, column, "strings", levels.codes), np.float64)
    integers = graph.cast(column, np.int64)
    whole = {int(value): code for value, code in levels.codes.items() if _is_whole(value)}
    codes = _look_up(graph, integers, "int64s", whole)
    if source.holds == "floats":
        fractions = {float(own): code for own, code in levels.codes.items() if _is_fraction(own)}
        others = (
            _look_up(graph, graph.cast(column, np.float32), "floats", fractions)
            if fractions
            else graph.constant(math.nan, np.float32)
        )
        is_whole = graph.add("Equal", *(graph.cast(own, np.float64) for own in (column, integers)))
        codes = graph.add("Where", is_whole, codes, others)
    return graph.cast(codes, np.float64)
